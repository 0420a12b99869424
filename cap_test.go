package reckon_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/corpus"
	"github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/record"
)

const threeSearches = `{"type":"web_search_20250305","name":"web_search","max_uses":3}`

// A spree is a random set of concurrent runs that try to spend more than their caps.
type spree struct {
	cfg    reckon.Config
	model  claude.Model
	runs   int
	limit  float64 // of the budget that they share, or of each if cfg.MaxCost is set
	faulty bool
	clock  movableClock
	began  time.Time

	mu     sync.Mutex
	random *rand.Rand
}

func newSpree(seed uint64) *spree {
	random := rand.New(rand.NewPCG(seed, 3))
	models := slices.DeleteFunc(claude.Models(), func(m claude.Model) bool { return m.Retired(tableDay()) })
	s := &spree{began: time.Now(), random: random, model: models[random.IntN(len(models))], runs: 1 + random.IntN(4), faulty: random.IntN(2) == 0}
	s.limit = s.model.Price.Output / 1e6 * math.Pow(10, 3+2.3*random.Float64()) // 1,000 to 200,000 tokens of output
	s.cfg = reckon.Config{
		Model: s.model.ID, Now: s.now, MaxRounds: 1000, Retries: 50, Plan: random.IntN(4) == 0,
		Depth: []reckon.Depth{reckon.Auto, reckon.Off, reckon.Quick, reckon.Maximum}[random.IntN(4)],
		Cache: []claude.Cache{claude.Cache5m, claude.Cache1h, claude.CacheOff}[random.IntN(3)],
		Tools: []reckon.Tool{pageOf(1 << random.IntN(16))}, CompactAt: []int{0, 20_000}[random.IntN(2)],
	}
	switch random.IntN(6) {
	case 0:
		s.cfg.Advisor, s.limit = "claude-fable-5-2", s.limit+random.Float64()*2
	case 1:
		s.cfg.ServerTools, s.limit = serverTools(threeSearches), s.limit+s.model.Price.Output/20
	}
	if seed%3 == 0 { // its calls outlast the cache, so reckon renews that and chooses its lifetime
		page := s.cfg.Tools[0].Run
		s.cfg.Cache, s.cfg.System, s.cfg.ToolTimeout = "", longSystem[:6000], time.Hour
		s.cfg.Tools[0].Run = func(ctx context.Context, input json.RawMessage) (any, error) {
			time.Sleep(time.Duration(5+seed%30) * time.Minute)
			return page(ctx, input)
		}
	}
	if random.IntN(3) == 0 {
		s.cfg.MaxCost = s.limit
	} else {
		s.cfg.MaxCost, s.cfg.Budget = 1000, reckon.NewBudget(s.limit)
	}
	return s
}

func (s *spree) now() time.Time { return s.clock.now().Add(time.Since(s.began)) }

// turn is the model. It never finishes, thinks at 400 tokens a second, and often to its limit.
func (s *spree) turn(r *reckontest.Request) reckontest.Turn {
	s.mu.Lock()
	defer s.mu.Unlock()
	var parts []reckontest.Part
	think := func() {
		tokens := 1 + s.random.IntN([]int{300, 3000, r.MaxTokens}[s.random.IntN(3)])
		parts = append(parts, reckontest.Think("Hm.").Tokens(tokens))
		parts = slices.Insert(parts, 0, reckontest.Do(func() { s.clock.advance(time.Duration(tokens) * time.Second / 400) }))
	}
	think()
	for use := range s.random.IntN(4) {
		if s.cfg.Advisor != "" && len(parts) < 8 {
			parts = append(parts, reckontest.Advise("Look again.").Tokens(4096))
			think()
		} else if s.cfg.ServerTools != nil && !strings.Contains(r.Body(), fmt.Sprintf(`"max_uses":%d`, use-1)) { // it gives up once a search is refused
			parts = append(parts, reckontest.WebSearch("it", reckontest.Page{URL: "https://example.com", Title: "It", Text: longSystem[:s.random.IntN(20_000)]}))
			think()
		}
	}
	parts = append(parts, reckontest.Text("So. "+longSystem[:s.random.IntN(1500)]))
	if !strings.Contains(r.Note, "all no tool") {
		parts = append(parts, reckontest.Call("page", nil))
	}
	if !s.faulty || s.random.IntN(4) > 0 {
		return reckontest.Reply(parts...)
	}
	fault := []reckontest.Part{reckontest.Cut(), reckontest.End(), reckontest.ErrorEvent(529, "Overloaded")}[s.random.IntN(3)]
	if at := s.random.IntN(len(parts) + 2); at <= len(parts) {
		return reckontest.Reply(slices.Insert(parts, at, fault)...)
	}
	return reckontest.Fail(529, "Overloaded")
}

func TestTheCapHoldsAndIsUsed(t *testing.T) {
	renewed := 0
	for seed := range uint64(corpus.Size(40, 2000)) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { renewed += len(renewals(newSpree(seed).run(t, seed))) })
		})
	}
	t.Logf("%d renewals", renewed)
	if renewed == 0 {
		t.Error("no run renewed its cache")
	}
}

func (s *spree) run(t *testing.T, seed uint64) *reckontest.Server {
	srv := reckontest.Config{Seed: seed, Now: s.now, InMemory: true}.Start(t, reckontest.Script(s.turn))
	s.cfg.HTTPClient = srv.Client()
	agent := agentFor(t, srv, s.cfg)
	results := make([]*reckon.Result, s.runs)
	var wg sync.WaitGroup
	for i := range results {
		wg.Go(func() { results[i], _ = agent.Run(t.Context(), fmt.Sprintf("Job #%d#: read on.", i)) })
	}
	wg.Wait()

	if s.cfg.Budget != nil && srv.Cost() > s.limit {
		t.Errorf("spent $%.6f of a budget of $%.6f", srv.Cost(), s.limit)
	}
	for i, result := range results {
		s.check(t, result, slices.DeleteFunc(srv.Requests(), func(r *reckontest.Request) bool {
			return !strings.Contains(r.Body(), fmt.Sprintf("#%d#", i))
		}))
	}
	return srv
}

// check holds one run to the server's log of its requests.
func (s *spree) check(t *testing.T, result *reckon.Result, sent []*reckontest.Request) {
	t.Helper()
	var billed float64
	for _, r := range sent {
		billed += r.Cost
	}
	charged := *result.CostUSD - float64(result.Usage.WebSearches)*0.01 // the stand-in bills only tokens
	if billed > charged+1e-9 || !result.CostEstimated && charged > billed+1e-9 || *result.CostUSD > s.limit+1e-9 {
		t.Errorf("billed $%.6f and charged $%.6f (estimated: %v), under a cap of $%.6f", billed, charged, result.CostEstimated, s.limit)
	}
	if result.Status == reckon.Truncated || result.Status == reckon.Stuck { // at the model's own limit, or planning for ever
		return
	}
	equal(t, "status ("+result.Error+")", result.Status, reckon.MaxCost)
	if s.cfg.Advisor != "" || s.cfg.ServerTools != nil {
		return
	}

	// The least useful reply is 1,024 tokens beyond any budget. It must fit even if the cache misses and
	// the US surcharge applies. The last request, a count or a reply that was cut, has the prompt's size.
	last, left := sent[len(sent)-1], s.limit-*result.CostUSD
	if s.cfg.Budget != nil {
		left = s.limit - s.cfg.Budget.Spent()
	}
	prompt := last.Prompt*102/100 + 16
	p, output := s.model.PriceAt(prompt), 1024.0
	if last.Thinking == claude.Enabled {
		output += 1024
	}
	rate := map[claude.Cache]float64{"": p.Write5m, claude.Cache5m: p.Write5m, claude.Cache1h: p.Write1h, claude.CacheOff: p.Input}[s.cfg.Cache]
	if need := 1.1 * (float64(prompt)*rate + output*p.Output) / 1e6; need < left && last.StopReason != "max_tokens" {
		t.Errorf("stopped with $%.6f left, when a reply needs $%.6f: %s", left, need, result.Error)
	}
}

func TestTheCapLowersTheReplyAndItsBudget(t *testing.T) {
	agent, srv := start(t, reckon.Config{Model: "claude-haiku-4-5", Depth: reckon.Maximum, MaxCost: 0.022}, reckontest.Say("So."))
	ask(t, agent, "Why?", reckon.Done)
	if r := srv.Last(); r.MaxTokens < 3950 || r.MaxTokens > 4000 || r.Budget != r.MaxTokens-1024 { // $5.50 a million at most
		t.Errorf("got max_tokens %d and a budget of %d", r.MaxTokens, r.Budget)
	}
}

func TestALooseBoundDoesNotCostTheReplyItsRoom(t *testing.T) {
	srv := reckontest.Config{BytesPerToken: 4}.Start(t, reckontest.Reply(reckontest.Think("Hm.").Tokens(4000), reckontest.Text("So.")))
	// By its 22,800 bytes the prompt could cost $0.125, which leaves 1,100 tokens. It has 5,700 tokens.
	ask(t, agentFor(t, srv, reckon.Config{MaxCost: 0.15}), longSystem, reckon.Done)
}

func TestResumeAfterALimit(t *testing.T) {
	for status, cfg := range map[reckon.Status]reckon.Config{reckon.MaxCost: {MaxCost: 0.12}, reckon.MaxRounds: {MaxRounds: 2}} {
		t.Run(string(status), func(t *testing.T) {
			cfg.Tools = []reckon.Tool{pageOf(100)}
			agent, srv := start(t, cfg, reckontest.Script(func(r *reckontest.Request) reckontest.Turn {
				if r.Replies >= 6 || strings.Contains(r.Note, "best answer") {
					return reckontest.Say(fmt.Sprint("After ", r.Replies))
				}
				return reckontest.Reply(reckontest.Think("Hm.").Tokens(900), reckontest.Call("page", nil))
			}))
			conv := agent.NewConversation()
			ask(t, conv, "Read on.", status)
			sent := len(generated(srv))
			watch(t, conv.ResumeStream(t.Context()), status)
			equal(t, "requests under the same limit", len(generated(srv)), sent)

			conv = switched(t, conv, agentFor(t, srv, reckon.Config{Tools: cfg.Tools}))
			o := watch(t, conv.ResumeStream(t.Context()), reckon.Done)
			equal(t, "answer", o.Answer, "After 6")
			costs(t, "the whole run", *o.CostUSD, srv.Cost())
		})
	}
}

// With -v, it prints how long the runs take.
func TestRunsShareATightBudget(t *testing.T) {
	for name, c := range map[string]struct {
		usd    float64
		runs   int
		long   int64 // the reply that thinks for longer than a short limit allows, or 0
		within time.Duration
	}{
		"a few worst cases": {2, 100, 0, 15 * time.Second},
		"less than one":     {0.30, 20, 0, 30 * time.Second},
		"one long thought":  {2, 100, 20, time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, reckontest.Config{}, func(t *testing.T, srv *reckontest.Server) {
				var replies atomic.Int64
				srv.Add(reckontest.Script(func(r *reckontest.Request) reckontest.Turn {
					thought := reckontest.Think("Hm.").Tokens(100)
					if replies.Add(1) == c.long {
						thought = thought.Tokens(5000)
					}
					return reckontest.Reply(reckontest.Sleep(1500*time.Millisecond), thought, []reckontest.Part{callEcho("a"), reckontest.Text("So.")}[r.Round])
				}))
				budget := reckon.NewBudget(c.usd)
				agent := agentOn(t, srv, reckon.Config{Budget: budget, Depth: reckon.Standard, Tools: []reckon.Tool{echo}})
				took := crowd(t, c.runs, func(int) (*reckon.Result, error) { return agent.Run(t.Context(), "Why?") })
				t.Logf("simulated: %d runs of two 1.5 s replies took %v", c.runs, took)
				equal(t, "in time", took <= c.within, true)
				equal(t, "replies that were asked for again", len(generated(srv))-2*c.runs, int(min(c.long, 1)))
				costs(t, "spent", budget.Spent(), srv.Cost())
			})
		})
	}
}

func TestAWaitForABudgetIsShownAndUsesNoTimeout(t *testing.T) {
	simulate(t, reckontest.Config{}, func(t *testing.T, srv *reckontest.Server) {
		srv.Add(reckontest.Reply(reckontest.Sleep(time.Minute), reckontest.Text("Slow.")),
			reckontest.Reply(reckontest.Call("helper", `{"task":"Help."}`)), reckontest.Say("Helped."), reckontest.Say("So."))
		tight := agentOn(t, srv, reckon.Config{Budget: reckon.NewBudget(0.30)})
		var wg sync.WaitGroup
		defer wg.Wait()
		wg.Go(func() { _, _ = tight.Run(t.Context(), "Take all of it.") })
		synctest.Wait()
		helper := tight.AsTool("helper", "Helps.")
		helper.Timeout = 10 * time.Second
		o := ask(t, agentOn(t, srv, reckon.Config{Tools: []reckon.Tool{helper}}), "Go.", reckon.Done)
		equal(t, "result", srv.Last().Results[0].Text, "Helped.")
		equal(t, "waits", len(o.of(reckon.EventWait)), 1)
	})
}

func TestCancelWhileWaitingForABudget(t *testing.T) {
	holding, release := make(chan struct{}), make(chan struct{})
	agent, _ := start(t, reckon.Config{Budget: reckon.NewBudget(0.30)},
		reckontest.Reply(reckontest.Do(func() { close(holding) }), reckontest.Wait(release), reckontest.Text("So.")), reckontest.Say("So."))
	var wg sync.WaitGroup
	wg.Go(func() { _, _ = agent.Run(t.Context(), "Why?") })
	<-holding
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	costs(t, "the wait", *watch(t, agent.Stream(ctx, "Why?"), reckon.Cancelled).CostUSD, 0)
	close(release)
	wg.Wait()
	ask(t, agent, "Why?", reckon.Done)
}

func TestTokensStandInForAnUnknownPrice(t *testing.T) {
	srv := reckontest.Config{Models: []claude.Model{claude.Guess("qwen3")}}.Start(t, reckontest.Rounds(reckontest.Reply(reckontest.Call("page", nil))))
	o := ask(t, agentFor(t, srv, reckon.Config{Model: "qwen3", TokenCap: 30_000, Tools: []reckon.Tool{pageOf(2000)}}), "Read on.", reckon.MaxCost)
	mentions(t, o.Error, "30000 tokens")
	equal(t, "cost", o.CostUSD, nil)
	if b := srv.Billed(); b.Input+b.Output > 30_000 || b.Input+b.Output < 18_000 {
		t.Errorf("used %+v", b)
	}
}

func TestTheDefaultCapHoldsForAClaudeWithNoPrice(t *testing.T) {
	served, _ := claude.Lookup(claude.DefaultModel)
	served.ID, served.Price = "claude-opus-9", &claude.Price{Input: 15, Output: 75, Write5m: 18.75, Write1h: 30, CacheRead: 1.5}
	srv := reckontest.Config{Models: []claude.Model{served}}.Start(t, reckontest.Script(func(r *reckontest.Request) reckontest.Turn {
		return reckontest.Reply(reckontest.Think("Hm.").Tokens(r.MaxTokens/2), reckontest.Call("page", nil))
	}))
	cfg := reckon.Config{Model: served.ID, Depth: reckon.Deep, Tools: []reckon.Tool{pageOf(100)}}
	o := ask(t, agentFor(t, srv, cfg), "Read on.", reckon.MaxCost)
	mentions(t, o.Error, "price is unknown", "token cap")
	if o.CostUSD != nil || srv.Cost() > reckon.DefaultMaxCost || srv.Cost() < reckon.DefaultMaxCost/2 {
		t.Errorf("$%.2f was billed, and %v is reported", srv.Cost(), o.CostUSD)
	}
	cfg.TokenCap = 1_000_000
	mentions(t, ask(t, agentFor(t, srv, cfg), "Read on.", reckon.MaxCost).Error, "1000000 tokens")
}

func TestTheCapTakesSearchesBeforeItShortensTheReply(t *testing.T) {
	cfg := reckon.Config{ServerTools: serverTools(`{"type":"web_search_20250305","name":"web_search","max_uses":5}`), Depth: reckon.Deep}
	agent, srv := start(t, cfg, reckontest.Rounds(reckontest.Reply(reckontest.Think("Hm."), reckontest.WebSearch("Peru", peru), reckontest.Text("Lima."))))
	conv := agent.NewConversation()
	for _, c := range []struct {
		cap  float64
		uses string
	}{{1, "1"}, {50, "5"}, {1, "1"}} {
		o := ask(t, conv.With(reckon.Options{MaxCost: c.cap}), "What is the capital of Peru?", reckon.Done)
		equal(t, "searches", srv.Last().Field("tools.0.max_uses"), c.uses)
		mentions(t, strings.Join(o.notes(record.TopicWebUses), ""), c.uses+" of 5")
		if srv.Last().MaxTokens < 10_000 {
			t.Errorf("under $%v the reply may have only %d tokens", c.cap, srv.Last().MaxTokens)
		}
	}
}

func TestAFetchedPageIsBounded(t *testing.T) {
	agent, srv := start(t, reckon.Config{ServerTools: serverTools(`{"type":"web_fetch_20250910","name":"web_fetch","max_uses":1}`)}, reckontest.Say("So."))
	ask(t, agent, "Why?", reckon.Done)
	equal(t, "limit", srv.Last().Field("tools.0.max_content_tokens"), "20000")
}
