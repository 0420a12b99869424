package reckon_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/corpus"
	rt "github.com/reckon/reckon/reckontest"
)

// TestRandomFaults loses replies, cancels runs, crashes them and changes the
// question, all at seeded points. The stand-in fails the test if it refuses a request.
func TestRandomFaults(t *testing.T) {
	models := []string{"claude-opus-5-5", "claude-fable-5-2", "claude-sonnet-4-6", "claude-haiku-4-5"}
	for seed := range uint64(corpus.Size(24, 1000)) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			var l tally
			cfg, script := errands(&l)
			cfg.Model, cfg.MaxParallel, cfg.Retries, cfg.MaxCost = models[random.IntN(len(models))], 1+random.IntN(4), 30, 1e6
			srv := rt.Config{Seed: seed, FaultRate: 0.25}.Start(t)
			for range random.IntN(4) {
				odd := []string{claude.StopMaxTokens, claude.StopSchemaFailed, claude.StopEndTurn, claude.StopRefusal, claude.StopContext, "new"}
				srv.Add(rt.Reply(rt.Think("Odd."), rt.Call("look", nil), rt.Call("pay", nil)).Stop(odd[random.IntN(len(odd))]))
			}
			srv.Add(script)
			agent := agentFor(t, srv, cfg)

			conv := agent.NewConversation()
			equal(t, "submit", conv.Submit(t.Context(), "Run the errands."), nil)
			for range 12 {
				before := conv.Entries()
				ctx, cancel := context.WithCancel(t.Context())
				stream := conv.ResumeStream(ctx)
				if random.IntN(5) == 0 {
					stream = conv.Stream(ctx, "And this one.")
				}
				left := random.IntN(40)
				for _, err := range stream {
					if left--; left < 0 {
						cancel()
					}
					if err != nil && !errors.Is(err, context.Canceled) {
						mentions(t, err.Error(), `"new"`)
					}
				}
				cancel()
				after := conv.Entries()
				checkEffects(t, before, l.take())
				if random.IntN(2) == 0 { // a crash, of which the record keeps some of what was added
					conv = restore(t, agent, throughJSON(t, after[:len(before)+random.IntN(len(after)-len(before)+1)]))
				}
			}
			before := conv.Entries()
			for range 3 { // any odd reply that is left
				_, _ = conv.Resume(t.Context())
			}
			equal(t, "answer", watch(t, conv.ResumeStream(t.Context()), reckon.Done).Answer, "All done.")
			checkNothingRepeats(t, before, conv.Entries(), l.take())
		})
	}
}

// whimsical is a model that picks each reply at random, among all that the request allows, until calm is set.
func whimsical(random *rand.Rand, calm *bool) rt.Turn {
	think := rt.Think("Hm.")
	return rt.Script(func(r *rt.Request) rt.Turn {
		switch n := random.IntN(9); {
		case strings.Contains(r.Note, "replaced by your summary"):
			return rt.Say("A summary.")
		case len(r.Results) > 0 && r.Results[0].FromCode:
			return hostedEnd
		case *calm:
		case n == 0:
			return rt.Reply(think, rt.Text("Bad."))
		case n == 1:
			return rt.Reply(think, rt.Call("pay", nil), rt.Call("ship", nil), rt.Call("look", nil))
		case n == 2 && r.HasTool("web_search"):
			return rt.Reply(think, rt.WebSearch("q", peru)).Stop(claude.StopPause)
		case n == 3 && r.HasTool("code_execution"):
			return rt.Reply(think, hostedScript, rt.CodeCall("ship", nil))
		case n == 4:
			return rt.Reply(think, rt.Call("nope", nil))
		case n == 5:
			return rt.Reply()
		case n == 6 && random.IntN(3) == 0:
			return rt.Reply().Refuse("bio", "")
		}
		return rt.Reply(think, rt.Text("Good."))
	})
}

func randomOptions(random *rand.Rand) reckon.Options {
	return reckon.Options{
		Depth: []reckon.Depth{"", reckon.Off, reckon.Deep, reckon.Quick}[random.IntN(4)], MaxRounds: random.IntN(4),
		Tools:   [][]string{nil, nil, nil, {}, {"pay", "ship"}, {"web_search"}}[random.IntN(6)],
		Context: []string{"", "", "Gold.", "Silver."}[random.IntN(4)],
		Plan:    new(random.IntN(4) == 0), ReviewPlan: random.IntN(2) == 0,
	}
}

// TestRandomUse asks, steers, decides, cancels, forks and resumes in a seeded order, with changing
// options and with crashes between any two entries. The stand-in fails the test if it refuses a request.
func TestRandomUse(t *testing.T) {
	models := []string{"claude-opus-5-5", "claude-fable-5-2", "claude-sonnet-4-6", "claude-sonnet-5-5", "claude-sonnet-5-5"}
	strict := reckon.Hooks{CheckAnswer: func(_ context.Context, a reckon.Answer) error {
		if a.Text == "Bad." && !a.Last {
			return errors.New("it is bad")
		}
		return nil
	}}
	for seed := range uint64(corpus.Size(30, 1000)) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random, ctx := rand.New(rand.NewPCG(seed, 0)), t.Context()
			var l tally
			var calm bool
			cfg, _ := errands(&l)
			cfg.Model, cfg.CompactAt = models[random.IntN(len(models))], []int{0, 0, 1500}[random.IntN(3)]
			cfg.Approve, cfg.MaxCost, cfg.Hooks = nil, 1e6, []reckon.Hooks{strict}
			cfg.Tools, cfg.ServerTools, cfg.HostedCode = cfg.Tools[:3], serverTools(threeSearches), random.IntN(2) == 0
			agent, _ := start(t, cfg, whimsical(rand.New(rand.NewPCG(seed, 1)), &calm))
			ended := func(r *reckon.Result, err error) {
				if err != nil {
					mentions(t, err.Error(), "gave no answer")
				}
				equal(t, "something awaits a decision", len(r.Pending) > 0 || r.PlanPending, r.Status == reckon.AwaitingApproval)
			}

			conv := agent.NewConversation()
			equal(t, "submit", conv.Submit(ctx, "Go."), nil)
			for range 14 {
				before := conv.Entries()
				switch random.IntN(9) {
				case 0, 1, 2:
					ended(conv.With(randomOptions(random)).Run(ctx, "And this."))
				case 3:
					_ = conv.Steer(ctx, "Also this.") // unless the run has ended
				case 4:
					for _, call := range must(conv.Pending(ctx)) {
						equal(t, "decide", conv.Decide(ctx, call.ID, reckon.Decision{Approve: random.IntN(2) == 0}), nil)
					}
					_ = conv.DecidePlan(ctx, reckon.Decision{Approve: random.IntN(3) > 0}) // if there is one
				case 5:
					equal(t, "cancel", conv.Cancel(ctx), nil)
				case 6:
					conv = must(conv.Fork(ctx, -1))
				default:
					ended(conv.With(randomOptions(random)).Resume(ctx))
				}
				checkEffects(t, before, l.take())
				if after := conv.Entries(); random.IntN(2) == 0 {
					conv = restore(t, agent, throughJSON(t, after[:len(before)+random.IntN(len(after)-len(before)+1)]))
				}
			}
			calm = true
			ask(t, conv, "The last one.", reckon.Done)
		})
	}
}
