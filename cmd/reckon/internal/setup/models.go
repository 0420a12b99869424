package setup

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"go.yaml.in/yaml/v4"

	"github.com/reckon/reckon/claude"
)

// readModels reads a list of rows for the table of models. A row needs only
// an id and the fields that differ from what is known or guessed of that id.
func readModels(path string) ([]claude.Model, error) {
	if path == "" {
		return nil, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("--models: %w", err)
	}
	var rows []map[string]any
	if err := yaml.Unmarshal(text, &rows); err != nil {
		return nil, fmt.Errorf("%s must be a list of models, each with an id: %w", path, err)
	}
	models := make([]claude.Model, len(rows))
	for i, row := range rows {
		if models[i], err = modelOf(row); err != nil {
			return nil, fmt.Errorf("%s, model %d: %w", path, i+1, err)
		}
	}
	return models, nil
}

func modelOf(row map[string]any) (claude.Model, error) {
	id, _ := row["id"].(string)
	if id == "" {
		return claude.Model{}, errors.New("it has no id")
	}
	base, known := claude.Lookup(id)
	if !known {
		base = claude.Guess(id)
	}
	// Merging as JSON leaves the table's own row untouched, and replaces a price as a whole.
	var merged map[string]any
	if err := convert(base, &merged); err != nil {
		return base, err
	}
	for key, value := range row {
		if price, ok := value.(map[string]any); ok {
			if err := completePrice(price, base.IsClaude()); err != nil {
				return base, fmt.Errorf("%s: %w", key, err)
			}
		}
		merged[key] = value
	}
	var m claude.Model
	err := convert(merged, &m)
	return m, err
}

// completePrice adds the cache's prices where they are left out, lest cached tokens count as free.
func completePrice(given map[string]any, isClaude bool) error {
	var p claude.Price
	if err := convert(given, &p); err != nil {
		return err
	}
	if given["input"] == nil || given["output"] == nil || min(p.Input, p.Output, p.Write5m, p.Write1h, p.CacheRead) < 0 {
		return errors.New("give input and output, in dollars for a million tokens")
	}
	write5m, write1h, read := 1.0, 1.0, 1.0
	if isClaude {
		write5m, write1h, read = 1.25, 2, 0.1
	}
	for key, factor := range map[string]float64{"cache_write_5m": write5m, "cache_write_1h": write1h, "cache_read": read} {
		given[key] = cmp.Or(given[key], any(p.Input*factor))
	}
	return nil
}

func convert(from, to any) error {
	text, err := json.Marshal(from)
	if err != nil {
		return err
	}
	d := json.NewDecoder(bytes.NewReader(text))
	d.DisallowUnknownFields()
	return d.Decode(to)
}
