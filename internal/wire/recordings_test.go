package wire_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/recording"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/reckontest"
)

// A transcript is a Listener that keeps what it hears.
type transcript struct{ deltas, closed strings.Builder }

func (*transcript) Waiting(string, time.Duration) {}
func (*transcript) Leaving() error                { return nil }
func (*transcript) Began(*wire.Reply)             {}
func (l *transcript) Delta(_, text string)        { l.deltas.WriteString(text) }
func (l *transcript) Input(_, _, _ string)        {}
func (l *transcript) Closed(b claude.Block)       { l.closed.WriteString(b.Text) }

func clientOf(t testing.TB, url string) *wire.Client {
	t.Helper()
	client, err := wire.NewClient(wire.ClientConfig{BaseURL: url, APIKey: "dummy"})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func question(text string) *wire.Request {
	model, _ := claude.Lookup(claude.DefaultModel)
	req := &wire.Request{Model: model, MaxTokens: 100_000, Prefix: &claude.Prefix{}, History: &wire.History{}}
	req.History.User(wire.TextBlock(text))
	return req
}

func same(t *testing.T, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %.2000v\nwant %.2000v", what, got, want)
	}
}

// billed adds up a message's usage as the API documents it.
func billed(usage recording.Object) (u claude.Usage) {
	count := func(o any, name string) int {
		object, _ := o.(recording.Object)
		number, _ := object[name].(json.Number)
		n, _ := number.Int64()
		return int(n)
	}
	passes, _ := usage["iterations"].([]any)
	if len(passes) == 0 {
		passes = []any{usage}
	}
	for _, p := range passes {
		u = u.Add(claude.Usage{
			Input: count(p, "input_tokens"), Output: count(p, "output_tokens"),
			CacheRead: count(p, "cache_read_input_tokens"), CacheWrite: count(p, "cache_creation_input_tokens"),
			CacheWrite1h: count(p.(recording.Object)["cache_creation"], "ephemeral_1h_input_tokens"),
		})
	}
	u.Thinking, u.WebSearches = count(usage["output_tokens_details"], "thinking_tokens"), count(usage["server_tool_use"], "web_search_requests")
	return u
}

func TestReadsEveryRecordedResponse(t *testing.T) {
	srv := reckontest.Start(t)
	client, read := clientOf(t, srv.URL), 0
	for _, r := range recording.All(t) {
		for i, x := range r.Exchanges {
			read++
			t.Run(fmt.Sprint(r.Name, "#", i), func(t *testing.T) {
				srv.Add(reckontest.Replay(x.Response.Status, x.Response.Body))
				var heard transcript
				reply, err := client.Send(t.Context(), question("Go."), &heard)
				want := x.Response.Message(t)
				if x.Response.Status != http.StatusOK {
					e, ok := errors.AsType[*claude.Error](err)
					if !ok {
						t.Fatalf("got %v, want an *Error", err)
					}
					detail := want["error"].(recording.Object)
					same(t, "error", []any{e.Status, e.Type, e.Message, e.Retryable, reply.Started},
						[]any{x.Response.Status, detail["type"], detail["message"], x.Response.Status == http.StatusTooManyRequests, false})
					return
				} else if err != nil {
					t.Fatal(err)
				}

				blocks := []any{}
				for _, b := range reply.Blocks {
					block, _ := recording.Decode[any](string(b.Raw))
					blocks = append(blocks, block)
					same(t, "block, once stored", claude.ParseBlock(b.Raw), b)
				}
				container, _ := want["container"].(recording.Object)
				containerID, _ := container["id"].(string)
				same(t, "blocks", blocks, want["content"])
				same(t, "message", []any{reply.ID, reply.StopReason, reply.Container, reply.Final}, []any{want["id"], want["stop_reason"], containerID, true})
				same(t, "usage", reply.Usage(), billed(want["usage"].(recording.Object)))
				same(t, "deltas", heard.deltas.String(), heard.closed.String())
			})
		}
	}
	same(t, "responses", read, 223)
}
