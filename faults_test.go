package reckon_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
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
