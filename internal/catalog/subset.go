package catalog

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/wire"
)

// A Subset names the only tools that a run may use. Nil allows all.
type Subset []string

// Has reports whether the subset allows the tool of that name.
func (s Subset) Has(name string) bool { return s == nil || slices.Contains(s, name) }

// Allows reports whether a run may call t. It may always call those that only find or forward to others.
func (s Subset) Allows(t *Tool) bool { return t.searches || t.forwards || s.Has(t.Name) }

// And returns the tools that both subsets allow.
func (s Subset) And(other Subset) Subset {
	switch {
	case s == nil:
		return other
	case other == nil:
		return s
	}
	return slices.DeleteFunc(slices.Clone(s), func(name string) bool { return !other.Has(name) })
}

// Check returns an error if the subset names a tool that the catalog lacks.
func (c *Catalog) Check(s Subset) error {
	for _, name := range s {
		if c.byName[name] == nil && !slices.Contains(c.server, name) {
			return c.Unknown(name)
		}
	}
	return nil
}

// Withheld returns the names of the server's tools in a conversation's prefix
// that a run may not use: those outside its subset, and those that the catalog
// no longer has. Tool search stays, and so does the advisor, since the API
// refuses a history that has its advice unless it is declared.
func (c *Catalog) Withheld(p *claude.Prefix, s Subset) (names []string) {
	if s == nil && c.Is(p) {
		return nil
	}
	for _, definition := range p.Tools {
		if !wire.IsServerTool(definition) {
			continue
		}
		kind, name := gjson.GetBytes(definition, "type").Str, wire.ToolName(definition)
		stays := strings.HasPrefix(kind, "advisor_") || strings.HasPrefix(kind, "tool_search_") || s.Has(name) && slices.Contains(c.server, name)
		if !stays {
			names = append(names, name)
		}
	}
	return names
}
