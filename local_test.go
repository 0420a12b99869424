package reckon_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/reckontest"
)

// These tests repeat what llama.cpp's server was seen to do.

var localServer = reckontest.Config{Models: []claude.Model{claude.Guess("local")}, BytesPerToken: 4}

func TestLocalWindowIsLearned(t *testing.T) {
	for name, full := range map[string]reckontest.Turn{
		"from a refusal": reckontest.Replay(http.StatusBadRequest, `{"error":{"code":400,"type":"exceed_context_size_error","n_prompt_tokens":5000,"n_ctx":4096,`+
			`"message":"request (5000 tokens) exceeds the available context size (4096 tokens), try increasing it"}}`),
		"from a reply that fills it": reckontest.Replay(http.StatusOK, `{"id":"chatcmpl-1","type":"message","role":"assistant","model":"local","content":[{"type":"text","text":"Once"}],`+
			`"stop_reason":"max_tokens","usage":{"cache_read_input_tokens":0,"input_tokens":4058,"output_tokens":38}}`),
	} {
		t.Run(name, func(t *testing.T) {
			srv := localServer.Start(t, full, reckontest.Reply(reckontest.Call("dump", nil)), reckontest.Say("Done."))
			dump := tool("dump", func(context.Context) (any, error) { return strings.Repeat("row\n", 3000), nil })
			agent := agentFor(t, srv, reckon.Config{Model: "local", Depth: reckon.Off, Tools: []reckon.Tool{dump}})
			result, _ := agent.Run(t.Context(), "Tell a story.")
			mentions(t, result.Error, "context")

			ask(t, agent, "Dump it.", reckon.Done)
			if size := len(srv.Last().Results[0].Text); size > 4096 {
				t.Errorf("a result of %d bytes was sent to a window of 4096 tokens", size)
			}
		})
	}
}

// slowReader is silent for ten minutes before it lets a server answer.
type slowReader struct{ server http.Handler }

func (s slowReader) RoundTrip(r *http.Request) (*http.Response, error) {
	select {
	case <-time.After(10 * time.Minute):
	case <-r.Context().Done():
		return nil, r.Context().Err()
	}
	w := httptest.NewRecorder()
	s.server.ServeHTTP(w, r)
	return w.Result(), nil
}

func TestLocalServerMayReadSlowly(t *testing.T) {
	srv := localServer.Start(t, reckontest.Say("Hello."))
	synctest.Test(t, func(t *testing.T) {
		for model, want := range map[string]reckon.Status{"local": reckon.Done, claude.DefaultModel: reckon.Failed} {
			agent, err := reckon.New(reckon.Config{Model: model, BaseURL: srv.URL, Retries: -1, HTTPClient: &http.Client{Transport: slowReader{srv}}})
			if err != nil {
				t.Fatal(err)
			}
			ask(t, agent, "Hello?", want)
		}
	})
}
