package mcp

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/reckon/reckon"
)

// Serve offers the agent's tools to one MCP client, which writes to in and
// reads from out: usually standard input and output. It returns when ctx ends,
// or when in has ended and its requests are answered. No model is asked.
//
// All calls belong to one conversation, so code keeps its variables, and scripts
// run in the order in which they came. Calls are checked and bounded as a
// model's are, and one that needs approval is refused unless the agent's
// [reckon.Config.Approve] allows it.
func Serve(ctx context.Context, agent *reckon.Agent, in io.Reader, out io.Writer) error {
	conversation, order := agent.NewConversation(), newOrder()
	handle := func(call context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		call, cancel := context.WithCancel(call)
		defer cancel()
		defer context.AfterFunc(ctx, cancel)() // the SDK would wait for the call
		order.wait(call, r)
		input := r.Params.Arguments
		if string(input) == "null" {
			input = nil
		}
		return resultOf(conversation.CallTool(call, r.Params.Name, input)), nil
	}

	tools := agent.Tools()
	server := sdk.NewServer(identity(), &sdk.ServerOptions{
		Capabilities: &sdk.ServerCapabilities{Tools: &sdk.ToolCapabilities{}}, PageSize: len(tools) + 1,
	})
	// AddTool panics on schemas that the SDK dislikes, so the real ones go straight into the listing.
	listing := make([]*sdk.Tool, len(tools))
	for i, t := range tools {
		order.scripts[t.Name] = t.Describe != nil
		server.AddTool(&sdk.Tool{Name: t.Name, InputSchema: json.RawMessage(`{"type":"object"}`)}, handle)
		listing[i] = &sdk.Tool{Name: t.Name, Description: t.Description, InputSchema: t.Schema, Annotations: &sdk.ToolAnnotations{ReadOnlyHint: t.ReadOnly}}
	}
	server.AddReceivingMiddleware(func(next sdk.MethodHandler) sdk.MethodHandler {
		return func(ctx context.Context, method string, r sdk.Request) (sdk.Result, error) {
			result, err := next(ctx, method, r)
			if list, ok := result.(*sdk.ListToolsResult); ok && err == nil {
				list.Tools = listing
			}
			return result, err
		}
	})
	return server.Run(ctx, drain(in, out, order))
}

// resultOf is built from the output's Text, which is bounded and free of credentials, as its Value is not.
func resultOf(out reckon.Output, err error) *sdk.CallToolResult {
	if err != nil {
		return &sdk.CallToolResult{IsError: true, Content: []sdk.Content{&sdk.TextContent{Text: err.Error()}}}
	}
	result := &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: out.Text}}}
	if out.Value != nil && strings.HasPrefix(out.Text, "{") && json.Valid([]byte(out.Text)) {
		result.StructuredContent = json.RawMessage(out.Text)
	}
	for _, a := range out.Attachments {
		if kind := http.DetectContentType(a.Data); strings.HasPrefix(kind, "image/") {
			result.Content = append(result.Content, &sdk.ImageContent{MIMEType: kind, Data: a.Data})
		} else {
			uri := (&url.URL{Scheme: "attachment", Path: "/" + a.Name}).String()
			result.Content = append(result.Content, &sdk.EmbeddedResource{Resource: &sdk.ResourceContents{URI: uri, MIMEType: kind, Blob: a.Data}})
		}
	}
	remarks := slices.Clone(out.Notes)
	for _, path := range out.Files {
		remarks = append(remarks, "Saved "+path)
	}
	if len(remarks) > 0 {
		result.Content = append(result.Content, &sdk.TextContent{Text: strings.Join(remarks, "\n")})
	}
	return result
}
