package setup

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/reckon/reckon/server"
)

// ReadTokens reads a server's named tokens. One without a cap of its own gets daily.
func ReadTokens(path string, daily float64) (tokens []server.Token, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("--tokens: %w", err)
	}
	defer file.Close()
	var rows map[string]struct {
		Token string   `yaml:"token"`
		Daily *float64 `yaml:"daily-cost"`
	}
	decoder := yaml.NewDecoder(file)
	decoder.KnownFields(true)
	if decoder.Decode(&rows) != nil || len(rows) == 0 { // the parser's words may quote a token
		return nil, fmt.Errorf("%s must have a line for each name, such as: ada: {token: SECRET, daily-cost: 20}", path)
	}
	for _, name := range slices.Sorted(maps.Keys(rows)) {
		row := rows[name]
		if row.Daily != nil && *row.Daily <= 0 {
			return nil, fmt.Errorf("%s: the daily-cost of %s must be above 0; to shut a token out, remove it", path, name)
		}
		tokens = append(tokens, server.Token{Name: name, Secret: row.Token, Daily: *cmp.Or(row.Daily, &daily)})
	}
	return tokens, nil
}
