package setup

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/reckon/reckon/server"
)

// People have the daily cap of each who signs in through a provider, under
// their email address or under "*@" and their domain, in lower case.
type People map[string]float64

// Admit returns the user who has an address, or nil. Each has a cap of their own, also under a domain.
func (p People) Admit(email string) *server.User {
	for _, name := range []string{email, "*" + email[max(strings.LastIndex(email, "@"), 0):]} {
		if daily, ok := p[name]; ok {
			return &server.User{Name: email, Daily: daily}
		}
	}
	return nil
}

// ReadUsers reads a server's users. One without a cap of their own gets daily.
func ReadUsers(path string, daily float64) (tokens []server.Token, people People, err error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, nil, fmt.Errorf("--tokens: %w", err)
	}
	defer file.Close()
	var rows map[string]struct {
		Token string   `yaml:"token"`
		Daily *float64 `yaml:"daily-cost"`
	}
	decoder := yaml.NewDecoder(file)
	decoder.KnownFields(true)
	if decoder.Decode(&rows) != nil || len(rows) == 0 { // the parser's words may quote a token
		return nil, nil, fmt.Errorf("%s must have a line for each name, such as: ada: {token: SECRET, daily-cost: 20}", path)
	}
	people = People{}
	for _, name := range slices.Sorted(maps.Keys(rows)) {
		row := rows[name]
		if row.Daily != nil && *row.Daily <= 0 {
			return nil, nil, fmt.Errorf("%s: the daily-cost of %s must be above 0; to shut a user out, remove the line", path, name)
		}
		if limit := *cmp.Or(row.Daily, &daily); row.Token == "" && strings.Contains(name, "@") {
			people[strings.ToLower(name)] = limit
		} else {
			tokens = append(tokens, server.Token{Name: name, Secret: row.Token, Daily: limit})
		}
	}
	return tokens, people, nil
}
