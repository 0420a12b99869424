package settings

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"go.yaml.in/yaml/v4"

	"github.com/reckon/reckon/internal/yamlfile"
)

func (s *Settings) readAgentFile(known []string) error {
	if s.Agent == "" {
		return nil
	}
	text, err := os.ReadFile(s.Agent)
	if err != nil {
		return fmt.Errorf("--agent: %w", err)
	}
	docs, err := yamlfile.Documents(text)
	if err != nil {
		return fmt.Errorf("%s: %w", s.Agent, err)
	}
	var entries []*yaml.Node
	for _, doc := range docs {
		if doc.Kind != yaml.MappingNode {
			return fmt.Errorf("%s:%d: an agent file holds lines such as \"depth: deep\"", s.Agent, doc.Line)
		}
		entries = append(entries, doc.Content...)
	}
	seen := map[string]bool{}
	for entry := range slices.Chunk(entries, 2) {
		key := entry[0]
		name := strings.ReplaceAll(key.Value, "_", "-")
		switch {
		case !slices.Contains(known, name) || name == "agent":
			err = fmt.Errorf("unknown key %q%s", key.Value, Suggest(name, known))
		case seen[name]:
			err = fmt.Errorf("%s is given twice", key.Value)
		default:
			err = s.setFromFile(name, entry[1])
		}
		seen[name] = true
		if err != nil {
			return fmt.Errorf("%s:%d: %w", s.Agent, key.Line, err)
		}
	}
	return nil
}

func (s *Settings) setFromFile(name string, node *yaml.Node) error {
	flag := s.flags.Lookup(name)
	if flag == nil || !IsSetting(flag) || isSettled(flag) || node.ShortTag() == "!!null" {
		return nil
	}
	values, err := valuesOf(node)
	if err == nil && node.Kind == yaml.MappingNode && !isList(flag) {
		err = errors.New("it takes one value")
	}
	if err == nil {
		if marked(flag, pathMark) {
			for i, v := range values {
				values[i] = anchor(name, v, filepath.Dir(s.Agent))
			}
		}
		err = s.set(flag, values, FromFile)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// valuesOf returns what would be given to a flag: a scalar as it is, a list's
// items, and a mapping's entries as KEY=VALUE.
func valuesOf(node *yaml.Node) (values []string, err error) {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if node.Kind == yaml.ScalarNode {
		return []string{node.Value}, nil
	}
	for i, item := range node.Content {
		switch {
		case item.Kind != yaml.ScalarNode:
			return nil, errors.New("its items must be plain values")
		case node.Kind == yaml.MappingNode && i%2 == 1:
			values[len(values)-1] += "=" + item.Value
		default:
			values = append(values, item.Value)
		}
	}
	return values, nil
}

var sourcePrefix = regexp.MustCompile(`^([A-Za-z_]\w*=)?(sqlite:(//)?)?`)

// anchor makes a setting's value, if it is a relative path, one from dir.
func anchor(name, value, dir string) string {
	var prefix string
	if _, err := os.Stat(filepath.Join(dir, value)); name == "data" && err != nil { // a file may be called year=2024.csv
		prefix = sourcePrefix.FindString(value)
	}
	path := ExpandHome(value[len(prefix):])
	isWord := (name == "journal" || name == "definitions") && path == "off" || name == "data" && path == "-" || name == "python" && filepath.Base(path) == path
	if isWord || path == "" || filepath.IsAbs(path) || strings.Contains(path, "://") {
		return prefix + path
	}
	path = filepath.Join(dir, path)
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	return prefix + path
}

// Suggest returns "; did you mean NAME?" if one of names is near to a mistyped one, and otherwise "".
func Suggest(typed string, names []string) string {
	best, least := "", 3
	for _, name := range names {
		if d := levenshtein.ComputeDistance(typed, name); 0 < d && d < least {
			best, least = name, d
		}
	}
	if best == "" {
		return ""
	}
	return "; did you mean " + best + "?"
}
