package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/internal/schema"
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
// The API's own search has no limit on its uses, so no cap could allow for it.
func (c *Catalog) deferTools(cfg *Config) (string, error) {
	var deferred []*Tool
	var names []string
	size := 0
	for _, t := range c.all {
		if !t.Pinned && !t.RunsCode() {
			deferred, names = append(deferred, t), append(names, t.Name)
			size += len(t.Name) + len(t.Description) + len(t.Declared)
		}
	}
	if cfg.DeferAbove < 0 || size <= cfg.DeferAbove {
		return "", nil
	}
	for _, t := range deferred {
		t.deferred = true
	}

	search, how := searchTool(deferred, cfg.Model.IsClaude(), cfg.HostedCode), "Find one with "+searchName+" before you call it"
	if !cfg.Model.IsClaude() {
		how += ", through " + useName
		if err := c.add(useTool()); err != nil {
			return "", err
		}
	}
	guidance := fmt.Sprintf("%d more tools are available than are defined here. %s.", len(deferred), how)
	if list := strings.Join(names, ", "); len(list) <= listedNames {
		guidance += " Their names: " + list + "."
	}
	return guidance, c.add(search)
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
func searchTool(deferred []*Tool, references, hosted bool) *Tool {
	index := sync.OnceValue(func() *toolsearch.Index {
		docs := make([]toolsearch.Doc, len(deferred))
		for i, t := range deferred {
			docs[i] = toolsearch.Doc{Name: t.Name, Description: t.Description, Schema: t.Declared}
		}
		return toolsearch.New(docs)
	})
	t := &Tool{Name: searchName, ReadOnly: true, searches: true, Description: "Finds tools whose definitions are not loaded. It gives the best few, with their name, description and input_schema."}
	t.Schema, _ = schema.Infer(reflect.TypeFor[searchInput]()) // it has one
	t.Run = func(_ context.Context, input json.RawMessage, fromCode bool) (out Output, err error) {
		found := []foundTool{}
		for _, i := range index().Search(gjson.GetBytes(input, "query").Str, searchHits) {
			if t := deferred[i]; fromCode && t.Callers != DirectOnly || !fromCode && (t.Callers != CodeOnly || hosted) {
				found = append(found, foundTool{t.Name, t.Description, t.Declared})
				out.Blocks = append(out.Blocks, wire.ReferenceBlock(t.Name))
			}
		}
		switch {
		case fromCode:
		case len(found) == 0:
			return Output{Text: "No tool matches. Try other words."}, nil
		case references:
			return out, nil
		}
		value, err := Encode(found)
		return Output{Value: value}, err
	}
	return t
}

func useTool() *Tool {
	return &Tool{
		Name: useName, Description: "Calls a tool that " + searchName + " has found.", Callers: DirectOnly,
		Schema: json.RawMessage(`{"type":"object","properties":{"name":{"type":"string"},"input":{"type":"object"}},"required":["name","input"]}`),
		Run: func(context.Context, json.RawMessage, bool) (Output, error) { // Resolve takes every well-formed call
			return Output{}, errors.New("give the name of another tool")
		},
		forwards: true,
	}
}

// Resolve returns the tool and input that a call means. The tool is nil if there is none of that name.
func (c *Catalog) Resolve(name string, input json.RawMessage) (*Tool, string, json.RawMessage) {
	if t := c.byName[name]; t != nil && t.forwards && t.check.Validate(input) == nil {
		name, input = gjson.GetBytes(input, "name").Str, json.RawMessage(gjson.GetBytes(input, "input").Raw)
	}
	return c.byName[name], name, input
}
