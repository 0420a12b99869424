package reckon_test

import (
	"cmp"
	"context"
	"encoding/json"
	"iter"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/record"
)

func TestMain(m *testing.M) {
	for _, v := range os.Environ() { // no test may find a real key or endpoint
		if name, _, _ := strings.Cut(v, "="); strings.HasPrefix(name, "ANTHROPIC_") {
			_ = os.Unsetenv(name)
		}
	}
	goleak.VerifyTestMain(m)
}

// start returns an agent that talks to a new stand-in with that script.
func start(t testing.TB, cfg reckon.Config, turns ...reckontest.Turn) (*reckon.Agent, *reckontest.Server) {
	t.Helper()
	srv := reckontest.Start(t, turns...)
	return agentFor(t, srv, cfg), srv
}

// agentFor returns an agent that talks to srv and hardly waits between retries.
func agentFor(t testing.TB, srv *reckontest.Server, cfg reckon.Config) *reckon.Agent {
	t.Helper()
	cfg.BaseURL, cfg.RetryDelay = srv.URL, cmp.Or(cfg.RetryDelay, time.Microsecond)
	agent, err := reckon.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return agent
}

// A streamer is an agent or a conversation.
type streamer interface {
	Stream(ctx context.Context, question string, attachments ...reckon.Attachment) iter.Seq2[reckon.Event, error]
}

// An outcome is all that the caller saw of a run.
type outcome struct {
	*reckon.Result
	events []reckon.Event
	err    error
}

// ask runs a question, and stops the test unless the run ends with that status.
func ask(t testing.TB, of streamer, question string, want reckon.Status) outcome {
	t.Helper()
	return watch(t, of.Stream(t.Context(), question), want)
}

// watch drains a stream, and stops the test unless the run ends with that status.
func watch(t testing.TB, stream iter.Seq2[reckon.Event, error], want reckon.Status) (o outcome) {
	t.Helper()
	for event, err := range stream {
		if o.Result != nil || o.err != nil {
			t.Fatalf("a %s event follows the end or an error", event.Kind)
		}
		if o.events, o.err = append(o.events, event), err; event.Kind == reckon.EventEnd && event.Parent == "" {
			o.Result = event.Result
		}
	}
	if o.Result == nil {
		t.Fatal("the stream has no end event")
	}
	if o.Status != want {
		t.Fatalf("the run ended as %s (%s), want %s", o.Status, o.Error, want)
	}
	return o
}

// of returns the events of one kind.
func (o outcome) of(kind reckon.EventKind) []reckon.Event {
	return slices.DeleteFunc(slices.Clone(o.events), func(e reckon.Event) bool { return e.Kind != kind })
}

// notes returns the texts of the notes on a topic.
func (o outcome) notes(topic string) (texts []string) {
	for _, e := range o.of(reckon.EventNote) {
		if e.Topic == topic {
			texts = append(texts, e.Text)
		}
	}
	return texts
}

// mentions fails the test unless text contains every part.
func mentions(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%.600q does not mention %q", text, part)
		}
	}
}

// equal fails the test unless got is want.
func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

// words is the input of echo.
type words struct {
	Text string `json:"text"`
}

// echo is a tool that returns its text.
var echo = reckon.NewTool("echo", "Returns its text.", func(_ context.Context, in words) (string, error) { return in.Text, nil })

// callEcho is a call of echo.
func callEcho(text string) reckontest.Part { return reckontest.Call("echo", words{text}) }

// tool returns a tool that takes any object.
func tool(name string, run func(ctx context.Context) (any, error)) reckon.Tool {
	return reckon.NewTool(name, "A tool for tests.", func(ctx context.Context, _ map[string]any) (any, error) { return run(ctx) })
}

// readOnly returns t, declared to have no effect.
func readOnly(t reckon.Tool) reckon.Tool {
	t.ReadOnly = true
	return t
}

// needsApproval returns t, declared to need approval for every call.
func needsApproval(t reckon.Tool) reckon.Tool {
	t.NeedsApproval = func(json.RawMessage) bool { return true }
	return t
}

// counted returns a tool with an effect, and how often it has run.
func counted(name string) (reckon.Tool, *atomic.Int32) {
	runs := new(atomic.Int32)
	return tool(name, func(context.Context) (any, error) { runs.Add(1); return "done", nil }), runs
}

// must returns v, and panics at an error.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// joined returns the deltas of one kind that no discard has voided.
func (o outcome) joined(kind reckon.EventKind) string {
	var kept, attempt string
	for _, e := range o.events {
		switch e.Kind {
		case kind:
			attempt += e.Text
		case reckon.EventReply:
			kept, attempt = kept+attempt, ""
		case reckon.EventDiscard:
			attempt = ""
		}
	}
	return kept + attempt
}

func asJSON(t testing.TB, v any) string {
	t.Helper()
	data, err := json.Marshal(v)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// throughJSON returns entries as a store would give them back.
func throughJSON(t testing.TB, entries []record.Entry) (back []record.Entry) {
	t.Helper()
	if err := json.Unmarshal([]byte(asJSON(t, entries)), &back); err != nil {
		t.Fatal(err)
	}
	return back
}

// restore returns a conversation that goes on from entries.
func restore(t testing.TB, agent *reckon.Agent, entries []record.Entry) *reckon.Conversation {
	t.Helper()
	conv, err := agent.Restore("restored", entries)
	if err != nil {
		t.Fatal(err)
	}
	return conv
}

// switched returns conv as another agent goes on with it.
func switched(t testing.TB, conv *reckon.Conversation, to *reckon.Agent) *reckon.Conversation {
	t.Helper()
	return must(to.Restore(conv.ID(), conv.Entries()))
}

// generated returns the requests for a reply, without counts and look-ups.
func generated(srv *reckontest.Server) []*reckontest.Request {
	return slices.DeleteFunc(srv.Requests(), func(r *reckontest.Request) bool { return r.Path != "/v1/messages" })
}

// longSystem is above every model's minimum for the cache.
var longSystem = strings.Repeat("Answer from the tools, and say what you could not check. ", 400)
