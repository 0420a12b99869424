package catalog

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/record"
)

// Changes are how a catalog differs from the tools and instructions that a conversation knows.
type Changes struct {
	// Tools and System tell the model what is gone or different. Their Digest is empty where nothing is.
	Tools, System record.Fact
	// Added has a fact with the definition of each new tool.
	Added []record.Fact
	// Summary tells people.
	Summary string
}

// Compare returns the changes since a conversation's prefix and the tools that it was offered later.
func (c *Catalog) Compare(then *claude.Prefix, added []json.RawMessage) Changes {
	var forPeople, forModel []string
	now, known := slices.Concat(c.prefix.Tools, c.prefix.Deferred), map[string]bool{}
	current := make(map[string]json.RawMessage, len(now))
	for _, t := range now {
		current[wire.ToolName(t)] = t
	}
	for _, old := range slices.Concat(then.Tools, then.Deferred, added) {
		name := wire.ToolName(old)
		known[name] = true
		switch t, ok := current[name]; {
		case !ok:
			forPeople = append(forPeople, name+" is gone")
			forModel = append(forModel, "The tool "+name+" is no longer available.")
		case !SameJSON(old, t):
			forPeople = append(forPeople, name+" has changed")
			forModel = append(forModel, "The tool "+name+" has changed. Its definition is now: "+string(t))
		}
	}
	changes := Changes{
		Tools:  change("tools", strings.Join(forModel, "\n\n"), "The tools are again as they were defined."),
		System: change("system", "", "The instructions are again those that this conversation began with."),
	}
	for _, t := range now {
		switch name := wire.ToolName(t); {
		case known[name]:
		case wire.IsServerTool(t):
			forPeople = append(forPeople, name+" is new, and needs a new conversation")
		default:
			forPeople = append(forPeople, name+" is new")
			changes.Added = append(changes.Added, record.Fact{Key: "tool:" + name, Digest: "offered", Tool: t})
		}
	}
	if system := gjson.GetBytes(c.prefix.System, "text").Str; system != gjson.GetBytes(then.System, "text").Str {
		forPeople = append(forPeople, "the system prompt has changed")
		changes.System = change("system", "Your instructions have changed. They are now:\n"+cmp.Or(system, "(none)"), "")
	}
	if len(forPeople) > 0 {
		changes.Summary = "the agent has changed since this conversation began: " + strings.Join(forPeople, "; ")
	}
	return changes
}

// IsNew reports whether the catalog has a tool of that name which a conversation has not been offered.
func (c *Catalog) IsNew(name string, then *claude.Prefix, added []json.RawMessage) bool {
	return !c.Is(then) && slices.ContainsFunc(c.Compare(then, added).Added, func(f record.Fact) bool { return wire.ToolName(f.Tool) == name })
}

// change returns the fact that says text or, if that is empty, that an earlier change is undone.
func change(key, text, undone string) record.Fact {
	return record.Fact{Key: key, Digest: Digest(text), Text: cmp.Or(text, undone)}
}

// Digest returns the digest of a fact's state, which is empty for none.
func Digest(state string) string {
	if state == "" {
		return ""
	}
	return fmt.Sprintf("%.8x", sha256.Sum256([]byte(state)))
}

// Is reports whether the catalog has exactly this prefix, which is quicker than [Catalog.Compare].
func (c *Catalog) Is(p *claude.Prefix) bool {
	same := func(a, b json.RawMessage) bool { return bytes.Equal(a, b) }
	return same(p.System, c.prefix.System) && slices.EqualFunc(p.Tools, c.prefix.Tools, same) && slices.EqualFunc(p.Deferred, c.prefix.Deferred, same)
}

// SameJSON reports whether a and b differ at most in spacing and escapes.
func SameJSON(a, b json.RawMessage) bool {
	if bytes.Equal(a, b) {
		return true
	}
	x, y := jsontext.Value(a).Clone(), jsontext.Value(b).Clone()
	return x.Format() == nil && y.Format() == nil && bytes.Equal(x, y)
}
