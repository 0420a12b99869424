package reckontest

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/internal/recording/events"
)

// An offer says which tools the model has at some point in a conversation: the
// request's own, as messages have since added to them or taken from them.
type offer struct {
	declared *toolset
	defined  map[string]*Tool // inline, by a message
	changed  map[string]bool  // true if added or found, false if removed
}

// Offers reports whether the model can see a tool when it replies: the tool is
// declared and not deferred, or a search has found it, or a message has added
// it, and no later message has removed it.
func (r *Request) Offers(name string) bool { return r.offer.has(name) }

func (o *offer) has(name string) bool {
	if offered, changed := o.changed[name]; changed {
		return offered
	}
	t := o.tool(name)
	return t != nil && !t.Deferred
}

// tool returns the definition that holds for a name, or nil.
func (o *offer) tool(name string) *Tool {
	if o.declared == nil {
		return nil
	}
	return cmp.Or(o.defined[name], o.declared.named[name])
}

// apply moves the offer past a block.
func (o *offer) apply(b *Block) error {
	for i := range b.changes {
		if err := o.apply(&b.changes[i]); err != nil {
			return err
		}
	}
	if t := b.defines; t != nil {
		if o.has(t.Name) && o.tool(t.Name).Type != t.Type {
			return coded("tool_name_conflict", "Tool name '%s' is held by an available tool of another kind", t.Name)
		}
		if o.defined == nil {
			o.defined = map[string]*Tool{}
		}
		o.defined[t.Name] = t
		o.set(t.Name, true)
	}
	for _, name := range b.refs {
		if err := o.change(name, true); err != nil {
			return err
		}
	}
	if b.removes != "" {
		return o.change(b.removes, false)
	}
	return nil
}

func (o *offer) change(name string, offered bool) error {
	if o.tool(name) == nil {
		return coded("tool_reference_unresolved", "Tool reference '%s' not found in available tools", name)
	}
	o.set(name, offered)
	return nil
}

func (o *offer) set(name string, offered bool) {
	if o.changed == nil {
		o.changed = map[string]bool{}
	}
	o.changed[name] = offered
}

// changes returns, as a JSON list, the blocks that take the declared tools to
// this offer, or "" if none are needed. A compaction block carries them.
func (o *offer) changes() string {
	var blocks []string
	for _, name := range slices.Sorted(maps.Keys(o.changed)) {
		kind, tool := "tool_addition", `{"type":"tool_reference","name":`+events.Quote(name)+"}"
		switch t := o.defined[name]; {
		case !o.changed[name] && o.declared.named[name] == nil:
			continue
		case !o.changed[name]:
			kind = "tool_removal"
		case t != nil:
			tool = `{"type":"tool_definition","definition":` + t.JSON + "}"
		}
		blocks = append(blocks, `{"type":"`+kind+`","tool":`+tool+"}")
	}
	if len(blocks) == 0 {
		return ""
	}
	return "[" + strings.Join(blocks, ",") + "]"
}

// toolChange reads the tool of a tool_addition or tool_removal block.
func (p *parser) toolChange(b *Block, tool gjson.Result) error {
	switch kind := tool.Get("type").Str; {
	case kind == "tool_definition" && b.Type == "tool_addition":
		if err := checkFields(tool, "type:s! definition:d!", false); err != nil {
			return err
		}
		t, err := p.tool(tool.Get("definition"), new(schemaLoad))
		b.defines, b.tokens = &t, t.tokens
		return under("definition", err)
	case kind != "tool_reference":
		return cmp.Or(checkFields(tool, "type:s!", true), oneOf("type", tool.Get("type"), "tool_reference", "mcp_tool_reference", "mcp_toolset_reference"))
	case b.Type == "tool_addition":
		b.refs = []string{tool.Get("name").Str}
	default:
		b.removes = tool.Get("name").Str
	}
	return checkFields(tool, "type:s! name:s!", false)
}
