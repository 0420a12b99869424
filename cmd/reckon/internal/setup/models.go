package setup

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/yamlfile"
)

// readModels reads a list of rows for the table of models. A row needs only
// an id and the fields that differ from what is known or guessed of that id.
func readModels(path string) (models []claude.Model, _ error) {
	if path == "" {
		return nil, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("--models: %w", err)
	}
	docs, err := yamlfile.Documents(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	for _, doc := range docs {
		var rows []map[string]any
		if err := doc.Decode(&rows); err != nil {
			return nil, fmt.Errorf("%s must be a list of models, each with an id: %w", path, err)
		}
		for i, row := range rows {
			m, err := modelOf(row)
			if err == nil && slices.ContainsFunc(models, func(o claude.Model) bool { return o.ID == m.ID }) {
				err = fmt.Errorf("%s is given twice", m.ID)
			}
			if err != nil {
				return nil, fmt.Errorf("%s:%d: %w", path, doc.Content[i].Line, err)
			}
			models = append(models, m)
		}
	}
	return models, nil
}

func modelOf(row map[string]any) (claude.Model, error) {
	id, _ := row["id"].(string)
	if id == "" {
		return claude.Model{}, errors.New("the model has no id")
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
	err = d.Decode(to)
	if e, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s takes a value of type %s, not a %s", e.Field, e.Type.Kind(), e.Value)
	} else if e, ok := errors.AsType[*time.ParseError](err); ok {
		return fmt.Errorf("write the date %q like 2030-01-15, without quotes", e.Value)
	}
	return err
}
