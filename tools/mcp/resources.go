package mcp

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/reckon/reckon"
)

// resourceTools returns the tools through which the model lists and reads a server's resources.
func (l *link) resourceTools() []reckon.Tool {
	type filter struct {
		Containing string `json:"containing,omitempty" jsonschema:"list only those whose URI, name or description has this text"`
	}
	type address struct {
		URI string `json:"uri" jsonschema:"from the list, from a link in a result, or a template filled in"`
	}
	list := reckon.NewTool("list_resources", fmt.Sprintf("List the documents and other resources of the MCP server %s, and its URI templates.", l.name),
		func(ctx context.Context, in filter) (any, error) { return l.listResources(ctx, in.Containing) })
	list.ReadOnly = true // the server gets nothing that the model wrote

	read := reckon.NewTool("read_resource", fmt.Sprintf("Read a resource of the MCP server %s.", l.name),
		func(ctx context.Context, in address) (reckon.Output, error) {
			result, err := l.call(ctx, func(ctx context.Context, s *sdk.ClientSession) error {
				_, err := s.ReadResource(ctx, &sdk.ReadResourceParams{URI: in.URI})
				return err
			})
			if err != nil {
				return reckon.Output{}, err
			}
			return outputOf(gjson.Parse(`{"content":` + result.Get("contents").Raw + "}"))
		})
	// A URI can carry anything to the server, as a tool's input can.
	read.ReadOnly = l.server.Trusted
	if !read.ReadOnly {
		read.NeedsApproval = always
	}
	return []reckon.Tool{list, read}
}

func (l *link) listResources(ctx context.Context, containing string) (map[string][]json.RawMessage, error) {
	found := map[string][]json.RawMessage{"resources": {}}
	for key, list := range map[string]lister{
		"resources": func(ctx context.Context, s *sdk.ClientSession, cursor string) error {
			_, err := s.ListResources(ctx, &sdk.ListResourcesParams{Cursor: cursor})
			return err
		},
		"resourceTemplates": func(ctx context.Context, s *sdk.ClientSession, cursor string) error {
			_, err := s.ListResourceTemplates(ctx, &sdk.ListResourceTemplatesParams{Cursor: cursor})
			return err
		},
	} {
		items, err := pages(ctx, l.call, key, list)
		if err != nil {
			return nil, err
		}
		for _, item := range items {
			brief := item.Get("{uri,uriTemplate,name,title,description,mimeType,size}") // without icons, which can be images
			if strings.Contains(strings.ToLower(fmt.Sprint(brief.Get("@values").Value())), strings.ToLower(containing)) {
				found[key] = append(found[key], json.RawMessage(brief.Raw))
			}
		}
	}
	return found, nil
}
