package reckon_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/recording"
	"github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/record"
)

// costs fails the test unless two amounts agree to a billionth of a dollar.
func costs(t testing.TB, what string, got, want float64) {
	t.Helper()
	if math.Abs(got-want) > 1e-9 {
		t.Errorf("%s: got $%.9f, want $%.9f", what, got, want)
	}
}

// pageOf is a tool named page that returns about n bytes, never the same twice.
func pageOf(n int) reckon.Tool {
	return tool("page", func(ctx context.Context) (any, error) {
		return fmt.Sprint(reckon.ScopeOf(ctx).Earlier, strings.Repeat(" and so on", n/10)), nil
	})
}

func nothing[In any](context.Context, In) (string, error) { return "ok", nil }

func serverTools(definitions ...string) (all []json.RawMessage) {
	for _, d := range definitions {
		all = append(all, json.RawMessage(d))
	}
	return all
}

// billedAs is an answer with that usage.
func billedAs(usage string) reckontest.Turn {
	return reckontest.Replay(200, `{"id":"msg_1","type":"message","role":"assistant","content":[{"type":"text","text":"So."}],"stop_reason":"end_turn","usage":{`+usage+`}}`)
}

func TestPublishedPrices(t *testing.T) {
	const usage = `"input_tokens":1,"output_tokens":20,"cache_creation_input_tokens":4300,"cache_read_input_tokens":50000,` +
		`"cache_creation":{"ephemeral_5m_input_tokens":300,"ephemeral_1h_input_tokens":4000}`
	for models, p := range map[string][5]float64{ // in, out, 5m write, 1h write, read
		"fable-5-2":                    {8, 40, 10, 16, 0.20},
		"fable-5-1":                    {10, 50, 12.50, 20, 0.25},
		"fable-5":                      {10, 50, 12.50, 20, 1},
		"opus-5-6 opus-5-5":            {4, 20, 5, 8, 0.20},
		"opus-5 opus-4-8 opus-4-7":     {5, 25, 6.25, 10, 0.50},
		"opus-4-6 opus-4-5-20251101":   {5, 25, 6.25, 10, 0.50},
		"sonnet-5-5 sonnet-5-6":        {2, 10, 2.50, 4, 0.10},
		"sonnet-5":                     {2, 10, 2.50, 4, 0.20},
		"sonnet-4-6":                   {3, 15, 3.75, 6, 0.30},
		"haiku-5-5":                    {0.10, 0.50, 0.125, 0.20, 0.01},
		"haiku-4-5 haiku-4-5-20251001": {1, 5, 1.25, 2, 0.10},
	} {
		for model := range strings.FieldsSeq(models) {
			agent, _ := startThen(t, reckon.Config{Model: "claude-" + model}, billedAs(usage))
			o := ask(t, agent, "Why?", reckon.Done)
			costs(t, model, *o.CostUSD, (p[0]+20*p[1]+300*p[2]+4000*p[3]+50_000*p[4])/1e6)
			equal(t, "hit rate", o.CacheHitRate, 50_000.0/54_301)
		}
	}
}

func TestSurcharges(t *testing.T) {
	for usage, want := range map[string]float64{
		`"input_tokens":100000,"output_tokens":1000`:                                        0.0105,
		`"input_tokens":1,"cache_read_input_tokens":100000,"output_tokens":1000`:            0.0075005,
		`"input_tokens":100000,"output_tokens":1000,"inference_geo":"us"`:                   0.01155,
		`"input_tokens":1000,"output_tokens":2,"server_tool_use":{"web_search_requests":3}`: 0.030101,
	} {
		agent, _ := start(t, reckon.Config{Model: "claude-haiku-5-5"}, billedAs(usage))
		costs(t, usage, *ask(t, agent, "Why?", reckon.Done).CostUSD, want)
	}
}

func TestCostOfRecordedReplies(t *testing.T) {
	for _, c := range []struct {
		name, model string
		micros      float64 // the recorded counts at the published prices
	}{
		{"pydantic--advisor-tool-stream", "sonnet-5", (1128+1283)*2 + (135+10)*10 + 2543*5 + 18*25},
		{"vercel--advisor-20250301-1-chunks", "sonnet-4-6", (1051+3676)*3 + (35+3356)*15 + 2728*5 + 3880*25},
		{"vercel--compaction-1-chunks", "opus-4-6", (60385+612)*5 + (522+2819)*25},
		{"pydantic--compaction-usage-cache-streaming", "sonnet-4-6", (100+181)*3 + 55096*0.30 + (83+8)*15},
		{"chatlas--web-search-streaming", "haiku-4-5", 2254*1 + 17269*1.25 + 110*5 + 10_000},
		{"genai--opus-5-thinking-genstream-tools-websearch", "opus-5", 12177*5 + 84*25 + 10_000},
	} {
		x := recording.Load(t, c.name).Exchanges[0].Response
		agent, _ := startThen(t, reckon.Config{Model: "claude-" + c.model}, reckontest.Replay(x.Status, x.Body))
		o := ask(t, agent, "Why?", reckon.Done)
		costs(t, c.name, *o.CostUSD, c.micros/1e6)
		equal(t, "estimated", o.CostEstimated, false)
	}
}

func TestABrokenReplyIsChargedASafeEstimate(t *testing.T) {
	var clock movableClock
	slowly := reckontest.Do(func() { clock.advance(30 * time.Second) })
	for name, turn := range map[string]reckontest.Turn{
		"in text":         reckontest.Reply(reckontest.Text(longSystem).Midway(reckontest.Cut())),
		"after thinking":  reckontest.Reply(slowly, reckontest.Think("Hm.").Tokens(6000), reckontest.ErrorEvent(529, "Overloaded")),
		"after an advice": reckontest.Reply(reckontest.Advise("Look again.").Tokens(4000), reckontest.Text("So"), reckontest.End()),
	} {
		srv := reckontest.Config{BytesPerToken: 3}.Start(t, turn, reckontest.Fail(529, "Overloaded"), reckontest.Say("So."))
		o := ask(t, agentFor(t, srv, reckon.Config{System: longSystem, Advisor: "claude-fable-5-2", Now: clock.now}), "Why?", reckon.Done)
		if !o.CostEstimated || *o.CostUSD < srv.Cost() || *o.CostUSD > 3*srv.Cost() {
			t.Errorf("%s: charged $%.4f (estimated: %v) for $%.4f", name, *o.CostUSD, o.CostEstimated, srv.Cost())
		}
		costs(t, "an HTTP error", o.of(reckon.EventDiscard)[1].Reply.Spend.USD, 0)
	}
}

func TestABrokenReplyIsChargedForEveryServerCall(t *testing.T) {
	const search = `{"type":"web_search_20250305","name":"web_search","max_uses":1}`
	parts := slices.Repeat([]reckontest.Part{reckontest.WebSearch("Peru", peru)}, 9) // all but the first are refused
	agent, srv := start(t, reckon.Config{System: longSystem, Cache: claude.CacheOff, Retries: -1, ServerTools: serverTools(search)},
		reckontest.Reply(append(parts, reckontest.Text("So"), reckontest.End())...))
	if o := ask(t, agent, "Why?", reckon.Failed); *o.CostUSD < srv.Cost() {
		t.Errorf("charged at most $%.4f for $%.4f", *o.CostUSD, srv.Cost())
	}
}

func TestAlertsAreRaisedOnce(t *testing.T) {
	agent, _ := start(t, reckon.Config{Tools: []reckon.Tool{pageOf(10)}, Alerts: reckon.Alerts{USD: 0.05, ThinkingTokens: 1500, Rounds: 4}},
		reckontest.Reply(reckontest.Think("Hm.").Tokens(800), reckontest.Call("page", nil)).Times(6), reckontest.Say("So."))
	notes := ask(t, agent, "Why?", reckon.Done).notes(record.TopicAlert)
	if len(notes) != 3 {
		t.Fatalf("got the alerts %q", notes)
	}
	mentions(t, notes[0], "1600 tokens")
	mentions(t, notes[1], "$0.0")
	mentions(t, notes[2], "4 rounds")
}

func TestDryRun(t *testing.T) {
	for name, question := range map[string]string{
		"English": longSystem,
		"Chinese": strings.Repeat("请比较这两家公司过去五年的收入。", 400),
	} {
		t.Run(name, func(t *testing.T) {
			agent, srv := start(t, reckon.Config{Plan: true, Tools: []reckon.Tool{echo}, MaxRounds: 1, Depth: reckon.Deep},
				reckontest.Reply(reckontest.Think("Hm.").Tokens(1e6)))
			guess, err := agent.Estimate(question)
			if err != nil || len(srv.Requests()) > 0 {
				t.Fatalf("got error %v and %d requests", err, len(srv.Requests()))
			}
			if guess.InputTokens < 4500 || guess.InputTokens > 13_000 { // 4,400 words, or 6,400 characters
				t.Errorf("guessed %d tokens", guess.InputTokens)
			}
			counted, err := agent.Count(t.Context(), question)
			if err != nil {
				t.Fatal(err)
			}
			for event, err := range agent.Stream(t.Context(), question) {
				if err != nil || event.Kind == reckon.EventDiscard {
					break
				}
			}
			first := generated(srv)[0]
			equal(t, "counted tokens", counted.InputTokens, first.Prompt)
			equal(t, "max_tokens", guess.MaxTokens, first.MaxTokens)
			equal(t, "effort", guess.Thinking.Effort, claude.High)
			if worst := *counted.WorstRequestUSD; worst < first.Cost || worst > 1.15*first.Cost || *guess.WorstRequestUSD < first.Cost {
				t.Errorf("the worst case cost $%.4f, against $%.4f counted and $%.4f guessed", first.Cost, worst, *guess.WorstRequestUSD)
			}
		})
	}
	t.Run("under a budget", func(t *testing.T) {
		agent, _ := start(t, reckon.Config{Budget: reckon.NewBudget(0.11)})
		e, _ := agent.Estimate("What is the capital of Peru?")
		equal(t, "depth", e.Depth, reckon.Quick)
		equal(t, "worst run", *e.WorstRunUSD, 0.11)
		equal(t, "max_tokens within $0.11 at $22 a million", 4900 < e.MaxTokens && e.MaxTokens < 5000, true)
	})
}

func TestTheCostOfAnIDAsCloudsAndGatewaysSpellIt(t *testing.T) {
	for id, want := range map[string]float64{
		"anthropic/claude-opus-5.5": 24, "anthropic/claude-haiku-4.5": 6, "global.anthropic.claude-opus-5-5": 24, "eu.anthropic.claude-opus-5-5": 26.4,
	} {
		agent, _ := start(t, reckon.Config{Model: id, MaxCost: 1}, billedAs(`"input_tokens":1000,"output_tokens":1000`))
		costs(t, id, *ask(t, agent, "Why?", reckon.Done).CostUSD, want/1000)
	}
	agreed, _ := claude.Lookup(claude.DefaultModel)
	agreed.Price = &claude.Price{Input: 1, Output: 2, Write5m: 1, Write1h: 2, CacheRead: 0.1}
	agent, _ := start(t, reckon.Config{Model: "eu.anthropic.claude-opus-5-5", Models: []claude.Model{agreed}}, billedAs(`"input_tokens":1000,"output_tokens":1000`))
	costs(t, "a price of one's own", *ask(t, agent, "Why?", reckon.Done).CostUSD, 0.003)
}

func TestMostRefusalsBeforeAnyOutputAreFree(t *testing.T) {
	for name, c := range map[string]struct {
		turn reckontest.Turn
		free bool
	}{
		"cyber":        {reckontest.Reply().Refuse("cyber", ""), true},
		"no category":  {reckontest.Reply().Stop("refusal"), true},
		"bio":          {reckontest.Reply().Refuse("bio", ""), false},
		"after output": {reckontest.Say("Sure, first").Refuse("cyber", ""), false},
	} {
		agent, srv := start(t, reckon.Config{}, c.turn)
		o := ask(t, agent, "Why?", reckon.Refused)
		costs(t, name, *o.CostUSD, srv.Cost())
		equal(t, name+" is free", *o.CostUSD == 0, c.free)
	}
	agent, _ := start(t, reckon.Config{}, reckontest.Replay(200, `{"content":[],"stop_reason":"refusal","usage":{"input_tokens":1000,"output_tokens":0}}`))
	costs(t, "one whose kind a gateway has left out", *ask(t, agent, "Why?", reckon.Refused).CostUSD, 0.004)
}

func TestACeilingIsKeptApartFromWhatIsKnown(t *testing.T) {
	var clock movableClock
	slowly := reckontest.Do(func() { clock.advance(25 * time.Second) })
	agent, srv := start(t, reckon.Config{Now: clock.now, Alerts: reckon.Alerts{USD: 0.1}},
		reckontest.Reply(slowly, reckontest.Text("Three words only"), reckontest.Cut()), reckontest.Say("So."))
	o := ask(t, agent, "Why?", reckon.Done)
	if known := o.ConfirmedUSD(); !o.CostEstimated || o.UnconfirmedUSD < 0.25 || known <= 0 || known > srv.Cost()+1e-9 {
		t.Errorf("$%.4f of $%.4f is confirmed, and $%.4f was billed", known, *o.CostUSD, srv.Cost())
	}
	if o.Usage.Output > srv.Billed().Output {
		t.Errorf("%d tokens are shown as written, of %d", o.Usage.Output, srv.Billed().Output)
	}
	mentions(t, strings.Join(o.notes(record.TopicAlert), ""), "at most $")
}
