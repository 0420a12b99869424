package reckon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/toolsearch"
	"github.com/reckon/reckon/internal/wire"
)

const (
	searchName = "search_tools"
	// useName is how a model that cannot load definitions calls the tools that it has found.
	useName    = "use_tool"
	searchHits = 5
	// listedNames is the most bytes of deferred tools' names in the system prompt.
	listedNames = 8000
)

// deferTools takes definitions out of the prompt when there are too many, and
// adds the way to find them. It returns what the system prompt should say of that.
func (ts *toolset) deferTools(cfg *Config, model claude.Model, platform claude.Platform, prefix *claude.Prefix) (string, error) {
	var deferred []*tool
	var names []string
	size := 0
	for _, t := range ts.all {
		if !t.Pinned && t.Describe == nil {
			deferred, names = append(deferred, t), append(names, t.Name)
			size += len(t.Name) + len(t.Description) + len(t.declared)
		}
	}
	if cfg.DeferAbove < 0 || size <= cfg.DeferAbove {
		return "", nil
	}
	for _, t := range deferred {
		t.deferred = true
	}

	search, how := searchTool(deferred, model.IsClaude(), cfg.HostedCode), "Find one with "+searchName+" before you call it"
	switch {
	case !model.IsClaude():
		how += ", through " + useName
		if err := ts.add(useTool()); err != nil {
			return "", err
		}
	case platform.ToolSearch:
		search.Callers, how = CodeOnly, "Find one with the tool search before you call it"
		prefix.Tools = append(prefix.Tools, json.RawMessage(`{"type":"tool_search_tool_bm25_20251119","name":"tool_search_tool_bm25"}`))
		ts.serverUses = append(ts.serverUses, serverUse{result: serverResult})
	}
	guidance := fmt.Sprintf("%d more tools are available than are defined here. %s.", len(deferred), how)
	if list := strings.Join(names, ", "); len(list) <= listedNames {
		guidance += " Their names: " + list + "."
	}
	return guidance, ts.add(search)
}

type searchInput struct {
	Query string `json:"query" jsonschema:"a few words on what the tool should do, or its name"`
}

type foundTool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"input_schema"`
}

// searchTool finds deferred tools. With references, the API loads the
// definitions; code and other models read them as text.
func searchTool(deferred []*tool, references, hosted bool) Tool {
	index := sync.OnceValue(func() *toolsearch.Index {
		docs := make([]toolsearch.Doc, len(deferred))
		for i, t := range deferred {
			docs[i] = toolsearch.Doc{Name: t.Name, Description: t.Description, Schema: t.declared}
		}
		return toolsearch.New(docs)
	})
	t := NewTool(searchName, "Finds tools whose definitions are not loaded. It gives the best few, with their name, description and input_schema.",
		func(ctx context.Context, in searchInput) (any, error) {
			fromCode := ScopeOf(ctx).FromCode
			found, out := []foundTool{}, Output{}
			for _, i := range index().Search(in.Query, searchHits) {
				if t := deferred[i]; fromCode && t.Callers != DirectOnly || !fromCode && (t.Callers != CodeOnly || hosted) {
					found = append(found, foundTool{t.Name, t.Description, t.declared})
					out.blocks = append(out.blocks, wire.ReferenceBlock(t.Name))
				}
			}
			switch {
			case fromCode:
			case len(found) == 0:
				return "No tool matches. Try other words.", nil
			case references:
				return out, nil
			}
			return found, nil
		})
	t.ReadOnly = true
	return t
}

func useTool() Tool {
	return Tool{
		Name: useName, Description: "Calls a tool that " + searchName + " has found.", Callers: DirectOnly,
		Schema: json.RawMessage(`{"type":"object","properties":{"name":{"type":"string"},"input":{"type":"object"}},"required":["name","input"]}`),
		Run: func(context.Context, json.RawMessage) (any, error) { // resolve takes every well-formed call
			return nil, errors.New("give the name of another tool")
		},
		forwards: true,
	}
}

// resolve returns the tool and input that a call means. The tool is nil if there is none of that name.
func (ts *toolset) resolve(name string, input json.RawMessage) (*tool, string, json.RawMessage) {
	if t := ts.byName[name]; t != nil && t.forwards && t.check.Validate(input) == nil {
		name, input = gjson.GetBytes(input, "name").Str, json.RawMessage(gjson.GetBytes(input, "input").Raw)
	}
	return ts.byName[name], name, input
}
