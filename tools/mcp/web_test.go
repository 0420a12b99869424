package mcp_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/reckon/reckon/tools/mcp"
)

func echoServer(*http.Request) *sdk.Server {
	s := sdk.NewServer(&sdk.Implementation{Name: "echo"}, nil)
	s.AddTool(&sdk.Tool{Name: "echo", InputSchema: json.RawMessage(`{"type":"object"}`)},
		func(_ context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return &sdk.CallToolResult{StructuredContent: r.Params.Arguments}, nil
		})
	return s
}

func listen(t *testing.T, h http.HandlerFunc) string {
	srv := httptest.NewServer(h)
	t.Cleanup(srv.Close)
	return srv.URL
}

func TestHTTP(t *testing.T) {
	stateless := sdk.NewStreamableHTTPHandler(echoServer, &sdk.StreamableHTTPOptions{Stateless: true})
	for name, handler := range map[string]http.Handler{
		"stream": sdk.NewStreamableHTTPHandler(echoServer, nil),
		"json":   sdk.NewStreamableHTTPHandler(echoServer, &sdk.StreamableHTTPOptions{JSONResponse: true}),
		"sse":    sdk.NewSSEHandler(echoServer, nil),
		"newest only": http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Header.Get("Mcp-Protocol-Version") < "2026-07-28" {
				http.Error(w, `{"jsonrpc":"2.0","id":1,"error":{"code":-32601,"message":"no handshake"}}`, http.StatusBadRequest)
				return
			}
			stateless.ServeHTTP(w, r)
		}),
	} {
		t.Run(name, func(t *testing.T) {
			var version atomic.Value
			url := listen(t, func(w http.ResponseWriter, r *http.Request) {
				if r.Header.Get("Authorization") != "Bearer dummy" {
					w.WriteHeader(http.StatusUnauthorized)
					return
				}
				version.Store(r.Header.Get("Mcp-Protocol-Version"))
				handler.ServeHTTP(w, r)
			})
			server := mcp.Server{URL: url, SSE: name == "sse"}
			_, err := mcp.Connect(t.Context(), mcp.Config{"web": server}, nil)
			wantError(t, err, "MCP server web", "Unauthorized")

			server.Headers = map[string]string{"Authorization": "Bearer dummy"}
			out := call(t, agentFor(connect(t, mcp.Config{"web": server}, nil).Tools()), "web__echo", exact)
			if string(out.Value) != exact || version.Load() == "" {
				t.Errorf("got %s, by version %q", out.Value, version.Load())
			}
		})
	}
}

func TestHTTPServerThatRestartsOrStumbles(t *testing.T) {
	var handler atomic.Pointer[sdk.StreamableHTTPHandler]
	var status atomic.Int32
	restart := func() {
		server := echoServer(nil)
		handler.Store(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, nil))
		t.Cleanup(func() {
			for session := range server.Sessions() {
				session.Close()
			}
		})
	}
	restart()
	url := listen(t, func(w http.ResponseWriter, r *http.Request) {
		if code := status.Swap(0); code != 0 {
			w.WriteHeader(int(code))
			return
		}
		handler.Load().ServeHTTP(w, r)
	})
	agent := agentFor(connect(t, mcp.Config{"web": {URL: url}}, nil).Tools())
	restart()
	call(t, agent, "web__echo", exact)
	for _, code := range []int{http.StatusServiceUnavailable, http.StatusForbidden} {
		status.Store(int32(code))
		_, err := agent.CallTool(t.Context(), "web__echo", nil)
		wantError(t, err, http.StatusText(code))
		call(t, agent, "web__echo", exact)
	}
}

func TestHeadersFollowNoRedirectToAnotherHost(t *testing.T) {
	other := listen(t, func(http.ResponseWriter, *http.Request) { t.Error("the other host was asked") })
	url := listen(t, func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, other, http.StatusTemporaryRedirect) })
	_, err := mcp.Connect(t.Context(), mcp.Config{"web": {URL: url, Headers: map[string]string{"X-Api-Key": "dummy"}}}, nil)
	wantError(t, err, "points to "+other)
}

func TestErrorsHideTheKeyInAnAddress(t *testing.T) {
	url := listen(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	for _, sse := range []bool{false, true} {
		_, err := mcp.Connect(t.Context(), mcp.Config{"web": {URL: url + "/s/dummy4567890123456/mcp?k=dummy0987654321098", SSE: sse}}, nil)
		if wantError(t, err, url+"/s/"); strings.Contains(fmt.Sprint(err), "dummy") {
			t.Error(err)
		}
	}
}
