package reckon

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/schema"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/record"
	"github.com/reckon/reckon/redact"
)

const codeCaller = "code_execution_20260120"

// A toolset is an agent's tools, checked, with the prefix that declares them.
type toolset struct {
	byName   map[string]*tool
	all      []*tool
	callable []Tool // from local code
	warmers  []func()
	hasCode  bool

	settings   *record.Settings
	serverUses []serverUse
}

type tool struct {
	Tool
	check    *schema.Schema
	declared json.RawMessage // Schema, in a form that the API takes
	deferred bool
}

func newToolset(cfg *Config, model claude.Model, platform claude.Platform, credentials *redact.Redactor) (*toolset, error) {
	ts := &toolset{byName: map[string]*tool{}, hasCode: cfg.HostedCode}
	for _, t := range cfg.Tools {
		if err := ts.add(t); err != nil {
			return nil, err
		}
		if t.Describe != nil && cfg.HostedCode {
			return nil, fmt.Errorf("hosted code and the tool %s both run code: choose one", t.Name)
		}
		ts.hasCode = ts.hasCode || t.Describe != nil
	}
	for _, t := range ts.all {
		switch {
		case t.Callers == CodeOnly && !ts.hasCode:
			return nil, fmt.Errorf("tool %s may be called only from code, and this agent runs none", t.Name)
		case t.Callers == CodeOnly && cfg.HostedCode && schema.Recursive(t.declared):
			return nil, fmt.Errorf("tool %s has a recursive schema, which hosted code cannot call", t.Name)
		case cfg.HostedCode && schema.Recursive(t.declared):
			t.Callers = DirectOnly
		}
	}

	prefix := claude.Prefix{Betas: slices.Clone(cfg.Betas)}
	guidance, err := ts.deferTools(cfg, model, platform, &prefix)
	if err != nil {
		return nil, err
	}
	ts.describeCode()
	if err := ts.addServerTools(cfg, &prefix); err != nil {
		return nil, err
	}
	for _, t := range ts.all {
		switch {
		case t.Callers == CodeOnly && (!cfg.HostedCode || t.Name == searchName):
		case !t.deferred:
			prefix.Tools = append(prefix.Tools, credentials.JSON(t.definition(cfg.HostedCode)))
		case model.IsClaude():
			prefix.Deferred = append(prefix.Deferred, credentials.JSON(t.definition(cfg.HostedCode)))
		}
	}
	if system := strings.TrimSpace(cfg.System + "\n\n" + guidance); system != "" {
		prefix.System = wire.TextBlock(system).Raw
	}
	ts.settings = &record.Settings{Prefix: prefix}
	return ts, nil
}

func (ts *toolset) add(t Tool) error {
	const legal = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	switch {
	case t.Name == "" || len(t.Name) > 128 || strings.Trim(t.Name, legal) != "":
		return fmt.Errorf("tool name %q must be 1 to 128 letters, digits, underscores and hyphens", t.Name)
	case ts.byName[t.Name] != nil:
		return fmt.Errorf("two tools are named %s", t.Name)
	case t.err != nil:
		return fmt.Errorf("tool %s: %w", t.Name, t.err)
	case t.Run == nil:
		return fmt.Errorf("tool %s has no Run function", t.Name)
	case t.Timeout < 0 || t.Callers > CodeOnly:
		return fmt.Errorf("tool %s has a negative Timeout or an unknown Callers", t.Name)
	}
	if t.Describe != nil {
		t.ReadOnly, t.Callers = false, DirectOnly
	}
	added := &tool{Tool: t}
	var err error
	if added.declared, err = schema.ForTool(t.Schema); err == nil {
		if t.Schema == nil {
			added.Schema = added.declared
		}
		added.check, err = schema.Compile(added.Schema)
	}
	if err != nil {
		return fmt.Errorf("the input schema of tool %s: %w", t.Name, err)
	}
	ts.byName[t.Name], ts.all = added, append(ts.all, added)
	if t.Warm != nil {
		ts.warmers = append(ts.warmers, t.Warm)
	}
	return nil
}

// describeCode has each tool that runs code describe itself, now that the others are known.
func (ts *toolset) describeCode() {
	var loaded []Tool
	for _, t := range ts.all {
		// Code spells a hyphen as an underscore, and is told of a clash only between loaded tools.
		twin := ts.byName[strings.ReplaceAll(t.Name, "-", "_")]
		if t.Callers != DirectOnly && (twin == nil || twin == t || !t.deferred && !twin.deferred) {
			if ts.callable = append(ts.callable, t.Tool); !t.deferred {
				loaded = append(loaded, t.Tool)
			}
		}
	}
	for _, t := range ts.all {
		if t.Describe != nil {
			t.Description = t.Describe(loaded, len(ts.callable)-len(loaded))
		}
	}
}

func (t *tool) definition(hosted bool) json.RawMessage {
	d := struct {
		Name        string          `json:"name"`
		Description string          `json:"description,omitempty"`
		Schema      json.RawMessage `json:"input_schema"`
		Callers     []string        `json:"allowed_callers,omitempty"`
		Deferred    bool            `json:"defer_loading,omitempty"`
	}{Name: t.Name, Description: t.Description, Schema: t.declared, Deferred: t.deferred}
	if hosted && t.Callers != DirectOnly {
		if d.Callers = []string{"direct", codeCaller}; t.Callers == CodeOnly {
			d.Callers = d.Callers[1:]
		}
		if gjson.GetBytes(t.ResultSchema, "type").Str != "string" && t.ResultSchema != nil {
			d.Description += "\nIt returns JSON of this schema: " + string(t.ResultSchema)
		}
	}
	raw, _ := encode(d) // strings and checked JSON
	return raw
}

// encode returns v as JSON, without the escapes meant for HTML that cost tokens.
func encode(v any) ([]byte, error) {
	var b bytes.Buffer
	e := json.NewEncoder(&b)
	e.SetEscapeHTML(false)
	err := e.Encode(v)
	return bytes.TrimSuffix(b.Bytes(), []byte("\n")), err
}

func toolName(definition json.RawMessage) string { return gjson.GetBytes(definition, "name").Str }

// unknown returns the error for a tool that does not exist, with the nearest name.
func (ts *toolset) unknown(name string) error {
	name = firstRunes(name, 128)
	text := fmt.Sprintf("there is no tool named %q", name)
	if len(ts.all) == 0 {
		return errors.New(text + ", nor any other")
	}
	distance := func(t *tool) int {
		a, b := strings.ToLower(name), strings.ToLower(t.Name)
		if len(a) > 2 && (strings.Contains(a, b) || strings.Contains(b, a)) {
			return 1
		}
		return levenshtein.ComputeDistance(a, b)
	}
	if near := slices.MinFunc(ts.all, func(a, b *tool) int { return cmp.Compare(distance(a), distance(b)) }); distance(near) <= max(2, len(name)/2) {
		return fmt.Errorf("%s; did you mean %s?", text, near.Name)
	}
	var names []string
	for _, t := range ts.all {
		if !t.deferred {
			names = append(names, t.Name)
		}
	}
	return fmt.Errorf("%s; the tools are %s", text, strings.Join(names, ", "))
}
