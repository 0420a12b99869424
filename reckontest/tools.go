package reckontest

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// What the API's own instructions for tools count, in tokens.
const (
	toolsOverhead = 400
	codeOverhead  = 2000
)

// A Tool is one entry of a request's tools.
type Tool struct {
	Name        string
	Type        string // empty for a client's own tool
	Description string
	Deferred    bool
	Callers     []string // allowed_callers
	JSON        string

	digest, order digest
	tokens        int
	marks         []time.Duration
	strict        bool
}

func (t Tool) fromCode() bool {
	return slices.ContainsFunc(t.Callers, func(caller string) bool { return caller != "direct" })
}

// A toolset is the part of a prompt before its messages.
type toolset struct {
	tools  []Tool
	named  map[string]*Tool
	system *Message
	load   schemaLoad
	hosted bool // some tool may be called from code
	err    error
}

func (p *parser) toolset(tools, system string) *toolset {
	p.mu.Lock()
	set := p.toolsets[[2]string{tools, system}]
	p.mu.Unlock()
	if set != nil {
		return set
	}
	tools, system = strings.Clone(tools), strings.Clone(system)
	set = &toolset{named: map[string]*Tool{}, system: p.content(gjson.Parse(system))}
	for i, v := range gjson.Parse(tools).Array() {
		t, err := p.tool(v, &set.load)
		if set.named[t.Name] != nil && t.Name != "" {
			set.err = cmp.Or(set.err, invalid("tools: Tool names must be unique."))
		}
		set.err = cmp.Or(set.err, under("tools."+strconv.Itoa(i), err))
		set.tools, set.named[t.Name], set.hosted = append(set.tools, t), &t, set.hosted || t.fromCode()
	}
	set.err = cmp.Or(set.err, set.check())
	p.mu.Lock()
	defer p.mu.Unlock()
	p.toolsets[[2]string{tools, system}], p.held = set, p.held+len(tools)+len(system)
	return set
}

func (p *parser) tool(v gjson.Result, load *schemaLoad) (Tool, error) {
	schema := v.Get("input_schema")
	t := Tool{
		Name: v.Get("name").Str, Type: strings.TrimPrefix(v.Get("type").Str, "custom"), Description: v.Get("description").Str,
		Deferred: v.Get("defer_loading").Bool(), JSON: v.Raw,
		digest: digestEntry(v, false), order: digestOrder(schema), strict: v.Get("strict").Bool(),
	}
	t.tokens = blockOverhead + p.tokens(t.Name+t.Description+schema.Get("@ugly").Raw+v.Get("input_examples.@ugly").Raw)
	for _, caller := range v.Get("allowed_callers").Array() {
		t.Callers = append(t.Callers, caller.Str)
		if err := oneOf("allowed_callers", caller, "direct", "code_execution_20250825", "code_execution_20260120", "code_execution_20260521"); err != nil {
			return t, err
		}
	}
	var err error
	if t.marks, err = readMark(v); err != nil {
		return t, err
	}
	if t.Deferred && len(t.marks) > 0 {
		return t, invalid("cache_control: cannot be set on a tool with defer_loading")
	}
	if t.Type != "" {
		return t, checkServerTool(t, v)
	}
	err = cmp.Or(
		checkFields(v, "name:s! input_schema:d! type:s description:s strict:b eager_input_streaming:b defer_loading:b "+
			"allowed_callers:l input_examples:l cache_control:d", false),
		under("input_schema", checkFields(schema, "type:!", true)),
		oneOf("input_schema.type", schema.Get("type"), "object"),
	)
	switch {
	case err != nil:
		return t, under("custom", err)
	case !isName(t.Name) || len(t.Name) > 128:
		return t, invalid("custom.name: String should match pattern '^[a-zA-Z0-9_-]{1,128}$'")
	case schema.Get("[oneOf,allOf,anyOf].#").Int() > 0:
		return t, invalid("custom.input_schema: input_schema does not support oneOf, allOf, or anyOf at the top level")
	case slices.ContainsFunc(schema.Get("properties.@keys").Array(), badKey):
		return t, invalid("custom.input_schema.properties: Property keys should match pattern '^[a-zA-Z0-9_.-]{1,64}$'")
	case !wellFormed(schema):
		return t, invalid("custom.input_schema: JSON schema is invalid. It must match JSON Schema draft 2020-12")
	case t.strict && t.fromCode():
		return t, invalid("custom.strict: a tool that code may call cannot be strict")
	case t.fromCode() && circle(schema) != "":
		return t, invalid("custom.input_schema: Circular $ref detected: %s", circle(schema))
	case t.strict:
		if err := load.add(schema); err != nil {
			return t, invalid("custom: %v", err)
		}
	}
	return t, nil
}

func badKey(key gjson.Result) bool {
	return len(key.Str) > 64 || !isName(strings.ReplaceAll(key.Str, ".", "_"))
}

// checkServerTool knows a tool that Anthropic defines by its family and a date.
func checkServerTool(t Tool, v gjson.Result) error {
	family := strings.TrimSuffix(strings.TrimRight(t.Type, "0123456789"), "_")
	switch family {
	case "computer", "bash", "text_editor", "memory", "mcp_toolset", "wait":
		return nil
	case "advisor":
		if limit := v.Get("max_tokens"); present(limit) && limit.Int() < 1024 {
			return invalid("%s.max_tokens: Input should be greater than or equal to 1024", t.Type)
		}
		fallthrough
	case "code_execution", "web_search", "web_fetch", "tool_search_tool_regex", "tool_search_tool_bm25":
		return under(t.Type, cmp.Or(checkFields(v, "name:s!", true), oneOf("name", v.Get("name"), family)))
	}
	return invalid("type: Input tag '%s' does not match any of the expected tags", t.Type)
}

func (set *toolset) check() error {
	var deferred, strict int
	for _, t := range set.tools {
		if t.Deferred {
			deferred++
		}
		if t.strict {
			strict++
		}
	}
	switch {
	case deferred > 0 && deferred == len(set.tools):
		return invalid("At least one tool must have defer_loading=false. All tools cannot be deferred.")
	case deferred > 10_000:
		return invalid("tools: At most 10000 tools may be deferred.")
	case strict > 20:
		return invalid("Too many strict tools (%d). The maximum number of strict tools supported is 20. Try reducing the number of tools marked as strict.", strict)
	}
	for i := range set.system.Blocks {
		b := &set.system.Blocks[i]
		err := cmp.Or(b.err, b.extra, oneOf("type", gjson.Get(b.JSON, "type"), "text"), checkText(b.Text, false))
		if err != nil {
			return under("system."+strconv.Itoa(i), err)
		}
	}
	return nil
}

func (s *Server) checkTools(r *Request) error {
	if r.toolset.err != nil {
		return r.toolset.err
	}
	load := r.toolset.load
	if schema := r.get("output_config.format.schema"); present(schema) {
		if err := load.add(schema); err != nil {
			return invalid("output_config.format.schema: %v", err)
		}
	}
	if err := cmp.Or(load.check(r.model), checkToolChoice(r)); err != nil {
		return err
	}
	if s.config.MaxOptional > 0 && load.optional > s.config.MaxOptional {
		return unforeseen(invalid(tooComplex))
	}
	if r.toolset.hosted && !r.model.HostedCode {
		return invalid("'%s' does not support programmatic tool calling.", r.Model)
	}
	for i, t := range r.Tools {
		switch {
		case !r.model.IsClaude() && (t.Type != "" || t.Deferred):
			return invalid("tools.%d: %s is not Claude: it has no server tools and defers none", i, r.Model)
		case !strings.HasPrefix(t.Type, "advisor"):
		case !s.unlocked(r, betaAdvisor):
			return invalid("tools.%d: Input tag '%s' does not match any of the expected tags", i, t.Type)
		default:
			advisor, err := s.lookUp(r, gjson.Get(t.JSON, "model").Str)
			if err != nil || r.model.Outranks(advisor) {
				return invalid("tools.%d.model: the advisor must be a model at least as capable as '%s'", i, r.Model)
			}
		}
	}
	return nil
}

func checkToolChoice(r *Request) error {
	choice := r.get("tool_choice")
	if !present(choice) {
		return nil
	}
	err := cmp.Or(
		checkFields(choice, "type:s! name:s disable_parallel_tool_use:b", false),
		oneOf("type", choice.Get("type"), "auto", "any", "tool", "none"),
	)
	named, forced := choice.Get("type").Str == "tool", r.toolset.named[choice.Get("name").Str]
	switch {
	case err != nil:
		return under("tool_choice", err)
	case r.forcesTool() && len(r.Tools) == 0:
		return invalid("tool_choice: a tool can be forced only where tools are provided")
	case named && forced == nil:
		return invalid("tool_choice.name: Tool '%s' not found in provided tools", choice.Get("name").Str)
	case named && len(forced.Callers) > 0 && !slices.Contains(forced.Callers, "direct"):
		return invalid("tool_choice.name: Tool '%s' does not allow direct calls", forced.Name)
	case r.toolset.hosted && choice.Get("disable_parallel_tool_use").Bool():
		return invalid("tool_choice.disable_parallel_tool_use: not supported with programmatic tool calling")
	}
	return nil
}
