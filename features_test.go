package reckon_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/journal"
	rt "github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/record"
)

// A gateway refuses every request that holds a marker, in the words of its schema check.
func TestARefusedFeatureStaysOff(t *testing.T) {
	broken := tool("broken", func(context.Context) (any, error) { return nil, errors.New("it is broken") })
	for name, c := range map[string]struct {
		marker, refusal string
		cfg             reckon.Config
		told            string // in the last request
	}{
		"effort":           {marker: `"content":[],"output_config"`, refusal: "messages.4.output_config: Extra inputs are not permitted"},
		"a gateway's beta": {marker: `"content":[],"output_config"`, refusal: "Unexpected value(s) `per-turn-control-2026-07-01` for the `anthropic-beta` header."},
		"a nameless one":   {marker: `"content":[],"output_config"`, refusal: "invalid beta flag"},
		"system role":      {marker: `"role":"system"`, refusal: "messages.1.role: Input should be 'user' or 'assistant'", told: `<system-reminder>\nToday is Monday.`},
		"pydantic":         {marker: `"role":"system"`, refusal: "[{'type': 'literal_error', 'loc': ('body', 'messages', 1, 'role')}]"},
		"added tool":       {marker: "tool_addition", refusal: "messages.7.content.0: Input tag 'tool_addition' found using 'type' does not match", told: `"name":"late"`},
		"deferred tools":   {marker: "defer_loading", refusal: "tools.1.custom.defer_loading: Extra inputs are not permitted", cfg: reckon.Config{DeferAbove: 1}},
		"references":       {marker: "tool_reference", refusal: "Input tag 'tool_reference' does not match", cfg: reckon.Config{DeferAbove: 1}, told: "can be called: echo"},
		"display":          {marker: `"display"`, refusal: "thinking.adaptive.display: Extra inputs are not permitted"},
		"metadata":         {marker: `"metadata"`, refusal: "metadata: Extra inputs are not permitted"},
		"cache":            {marker: "cache_control", refusal: "system.0.cache_control: Extra inputs are not permitted"},
		"compaction":       {marker: `"compaction"`, refusal: "compaction: Extra inputs are not permitted", cfg: reckon.Config{CompactAt: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			srv := rt.Start(t, rt.Script(func(r *rt.Request) rt.Turn {
				switch {
				case strings.Contains(r.Note+r.Question, "your summary"), r.Round > 1:
					return rt.Reply(rt.Think("Enough."), rt.Text("Yes."))
				case r.Round == 1 && r.HasTool("search_tools"):
					return rt.Reply(rt.Think("Search."), rt.Call("search_tools", `{"query":"echo"}`))
				case r.Round == 1:
					return rt.Say("Yes.")
				}
				return rt.Reply(rt.Think("Try."), rt.Call("broken", nil))
			}))
			refusals := 0
			srv.Intercept(func(r *rt.Request) bool {
				holds := r.Path == "/v1/messages" && strings.Contains(r.Body(), c.marker)
				if holds {
					refusals++
				}
				return holds
			}, rt.Fail(400, c.refusal))
			store, err := journal.Open(t.Context(), t.TempDir()+"/journal.db")
			if err != nil {
				t.Fatal(err)
			}
			defer store.Close()
			broken.Pinned = true
			c.cfg.System, c.cfg.Tools, c.cfg.Journal, c.cfg.Retries = "Be brief.", []reckon.Tool{broken, echo}, store, -1
			options := reckon.Options{Context: "Today is Monday.", User: "u1"}
			first := ask(t, agentFor(t, srv, c.cfg).With(options), "Go.", reckon.Done)

			// Another process goes on, with a further tool.
			c.cfg.Tools = append(c.cfg.Tools, tool("late", func(context.Context) (any, error) { return "late", nil }))
			second := ask(t, agentFor(t, srv, c.cfg).With(options).Conversation(first.ID), "Again.", reckon.Done)
			equal(t, "refusals", refusals, 1)
			equal(t, "notes", len(first.notes(record.TopicFeatureOff))+len(second.notes(record.TopicFeatureOff)), 1)
			mentions(t, srv.Last().Body(), c.told)
		})
	}
}

func TestADepthThatWasAskedForOutlivesItsRefusedMessage(t *testing.T) {
	srv := rt.Config{UnknownBetas: []string{"mid-conversation-output-config-2026-07-01"}}.Start(t, rt.Rounds(rt.Reply(rt.Think("Hm."), rt.Text("Yes."))))
	conv := agentFor(t, srv, reckon.Config{Depth: reckon.Quick}).NewConversation()
	ask(t, conv, "One.", reckon.Done)
	quick := srv.Last().Effort
	got := ask(t, conv.With(reckon.Options{Depth: reckon.Deep}), "Two.", reckon.Done)
	equal(t, "notes", len(got.notes(record.TopicFeatureOff)), 1)
	equal(t, "the effort has changed", srv.Last().Effort != quick, true)
}

func TestAnotherRefusalTurnsNothingOff(t *testing.T) {
	agent, srv := start(t, reckon.Config{}, rt.Fail(400, "metadata: Extra inputs are not permitted"))
	ask(t, agent, "Go.", reckon.Failed)
	equal(t, "requests", len(srv.Requests()), 1)
}
