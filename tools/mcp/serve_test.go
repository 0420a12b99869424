package mcp_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/png"
	"io"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/tools/mcp"
	"github.com/reckon/reckon/tools/python"
)

func picture() []byte {
	var b bytes.Buffer
	_ = png.Encode(&b, image.NewGray(image.Rect(0, 0, 8, 8)))
	return b.Bytes()
}

const credential = "cred-7c1e0b9a4d2f6358"

func servedAgent(more ...reckon.Tool) *reckon.Agent {
	returning := func(name string, v any) reckon.Tool {
		return reckon.Tool{Name: name, Run: func(context.Context, json.RawMessage) (any, error) { return v, nil }}
	}
	guarded := func(name string) reckon.Tool {
		t := returning(name, "done")
		t.NeedsApproval = func(json.RawMessage) bool { return true }
		return t
	}
	return agentFor(append(more, guarded("allowed"), guarded("erase"),
		returning("draw", reckon.Output{Text: "A square.", Attachments: []reckon.Attachment{{Data: picture()}}, Files: []string{"square.png"}}),
		returning("settings", map[string]string{"login": credential}),
		reckon.Tool{
			Name: "echo", ReadOnly: true, Run: func(_ context.Context, input json.RawMessage) (any, error) { return input, nil },
			Schema: json.RawMessage(`{"type":"object","properties":{"id":{"type":"integer","maximum":9007199254740993,"x-mcp-header":7}}}`),
		},
	), func(c *reckon.Config) {
		c.Credentials = []string{credential}
		c.Approve = func(_ context.Context, call reckon.Call) error {
			if call.Tool == "allowed" {
				return nil
			}
			return reckon.ErrApprovalRequired
		}
	})
}

func serveAnAgent() {
	var more []reckon.Tool
	if interpreter, ok := os.LookupEnv("PYTHON"); ok {
		sandbox, err := python.New(python.Config{Python: interpreter})
		if err != nil {
			panic(err)
		}
		defer sandbox.Close()
		more = append(more, sandbox.Tool())
	}
	if err := mcp.Serve(context.Background(), servedAgent(more...), os.Stdin, os.Stdout); err != nil {
		panic(err)
	}
}

func TestServe(t *testing.T) {
	server := self("reckon")
	server.Trusted = true
	tools := connect(t, mcp.Config{"r": server}, nil).Tools()
	echo := tools[slices.Index(names(tools), "r__echo")]
	if len(tools) != 5 || !echo.ReadOnly || !strings.Contains(string(echo.Schema), "9007199254740993") {
		t.Errorf("got %q, and echo has ReadOnly %v and the schema %s", names(tools), echo.ReadOnly, echo.Schema)
	}
	agent := agentFor(tools)
	if out := call(t, agent, "r__echo", exact); out.Text != exact || string(out.Value) != exact {
		t.Errorf("the echo is %s and %s", out.Text, out.Value)
	}
	if out := call(t, agent, "r__draw", ""); len(out.Attachments) != 1 || !bytes.Equal(out.Attachments[0].Data, picture()) || !strings.Contains(out.Text, "Saved square.png") {
		t.Errorf("draw gave %+v", out)
	}
	if out := call(t, agent, "r__settings", ""); out.Value == nil || strings.Contains(out.Text+string(out.Value), credential) {
		t.Errorf("settings gave %s and %s", out.Text, out.Value)
	}
	call(t, agent, "r__allowed", "")
	_, err := agent.CallTool(t.Context(), "r__erase", nil)
	wantError(t, err, "needs approval")
	_, err = echo.Run(t.Context(), json.RawMessage(`{"id":"seven"}`)) // past this side's check
	wantError(t, err, "invalid input for echo")
}

const greeting = `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
`

func callOf(tool, input string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%q,"method":"tools/call","params":{"name":%[1]q,"arguments":%s}}`+"\n", tool, input)
}

func TestServeAnswersAllThatAPipeBrings(t *testing.T) {
	cancelled := callOf("wait", "{}") + callOf("wait", "{}") + // with the same id, as by a slip
		`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"wait"}}` + "\n"
	var out strings.Builder
	err := mcp.Serve(t.Context(), servedAgent(waitTool(func() {})), strings.NewReader(greeting+cancelled+callOf("missing", "{}")+callOf("allowed", "null")+callOf("echo", exact)), &out)
	for _, want := range []string{`"structuredContent":` + exact, `"text":"done"`, `"id":"missing","error"`} {
		if err != nil || !strings.Contains(out.String(), want) {
			t.Errorf("got %v, and no %s in:\n%s", err, want, &out)
		}
	}
	wantError(t, mcp.Serve(t.Context(), servedAgent(), strings.NewReader("hello\n"), io.Discard), "reading from the MCP client")
}

func TestPipedScriptsRunInOrder(t *testing.T) {
	var next atomic.Int64
	script := reckon.NewTool("script", "", func(_ context.Context, in struct{ N int64 }) (bool, error) {
		if !next.CompareAndSwap(in.N, in.N+1) {
			t.Errorf("script %d ran in place of %d", in.N, next.Load())
		}
		return true, nil
	})
	script.Describe = func([]reckon.Tool, int) string { return "Runs code." }
	requests := greeting
	for n := range 300 {
		requests += fmt.Sprintf(`{"jsonrpc":"2.0","id":"%d","method":"tools/call","params":{"name":"script","arguments":{"N":%[1]d}}}`+"\n", n)
	}
	if err := mcp.Serve(t.Context(), servedAgent(script), strings.NewReader(requests), io.Discard); err != nil || next.Load() != 300 {
		t.Errorf("%d scripts ran, %v", next.Load(), err)
	}
}

func waitTool(began func()) reckon.Tool {
	return reckon.Tool{Name: "wait", Timeout: time.Hour, Run: func(ctx context.Context, _ json.RawMessage) (any, error) {
		began()
		<-ctx.Done()
		return nil, ctx.Err()
	}}
}

func TestServeEndsItsCallsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if err := mcp.Serve(ctx, servedAgent(waitTool(cancel)), strings.NewReader(greeting+callOf("wait", "{}")), io.Discard); err != nil && !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
	if ctx.Err() == nil {
		t.Error("the call was never made")
	}
}
