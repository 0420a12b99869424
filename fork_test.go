package reckon_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
	rt "github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/record"
)

func TestAForkKeepsThinkingAndTheCache(t *testing.T) {
	for name, journal := range map[string]reckon.Journal{"in memory": nil, "in a journal": &shelf{entries: map[string][]record.Entry{}}} {
		t.Run(name, func(t *testing.T) {
			agent, srv := start(t, reckon.Config{Model: "claude-fable-5-2", Depth: reckon.Deep, Tools: []reckon.Tool{echo}, Journal: journal},
				rt.Rounds(rt.Reply(rt.Think("Look."), callEcho(strings.Repeat("data ", 2000))), rt.Reply(rt.Think("So."), rt.Text("Done."))))
			conv, ctx := agent.NewConversation(), t.Context()
			ask(t, conv, "First.", reckon.Done)
			shared := srv.Last().Prompt
			ask(t, conv, "Second.", reckon.Done)

			sent, before := len(srv.Requests()), srv.Cost()
			fork := must(conv.Fork(ctx, 1))
			equal(t, "what the fork took over", *watch(t, fork.ResumeStream(ctx), reckon.Done).CostUSD, 0)
			got := ask(t, fork, "Other.", reckon.Done)
			first := srv.Requests()[sent]
			equal(t, "history", fmt.Sprint(first.Replies, first.Dropped, strings.Contains(first.Body(), "Second.")), "2 0 false")
			equal(t, "read from the cache", first.Usage.CacheRead >= shared-shared/20, true)
			equal(t, "cost", math.Abs(*got.CostUSD-(srv.Cost()-before)) < 1e-9, true)

			ask(t, conv, "Third.", reckon.Done)
			equal(t, "the original has the fork's question", strings.Contains(srv.Last().Body(), "Other."), false)
			for n, replies := range map[int]int{0: 1, 3: 7, -1: 7} {
				ask(t, must(conv.Fork(ctx, n)), "More.", reckon.Done)
				equal(t, "replies", srv.Last().Replies, replies)
			}
			_, err := conv.Fork(ctx, 4)
			mentions(t, fmt.Sprint(err), "since it has 3")
			_, err = agent.NewConversation().Fork(ctx, -1)
			equal(t, "of nothing", errors.Is(err, reckon.ErrNotFound), true)
		})
	}
}

func TestNoCallIsMadeInBothBranches(t *testing.T) {
	var l tally
	cfg, script := errands(&l)
	agent, _ := start(t, cfg, script)
	conv := agent.NewConversation()
	ask(t, conv, "Run the errands.", reckon.Done)
	entries := conv.Entries()
	for n := 2; n <= len(entries); n++ {
		l.take()
		fork := must(restore(t, agent, entries[:n]).Fork(t.Context(), -1))
		watch(t, fork.ResumeStream(t.Context()), reckon.Done)
		for id := range l.take() {
			if slices.ContainsFunc(entries[:n], func(e record.Entry) bool {
				return e.Reply != nil && slices.ContainsFunc(e.Reply.Blocks, func(b claude.Block) bool { return b.ID == id })
			}) {
				t.Errorf("the fork at entry %d made the original's call %s", n, id)
			}
		}
	}
}

func TestAConversationStartsFromAnEarlierChat(t *testing.T) {
	agent, srv := start(t, reckon.Config{Depth: reckon.Quick}, rt.Fail(400, "no"), rt.Rounds(rt.Reply(rt.Think("Hm."), rt.Text("Blue."))))
	history := []reckon.Exchange{{Assistant: "Welcome."}, {User: "I like blue."}, {User: " "}, {User: strings.Repeat("Really. ", 1000), Assistant: "Noted.\n"}}
	conv := agent.With(reckon.Options{History: history}).NewConversation()
	ask(t, conv, "This one fails.", reckon.Failed)
	ask(t, conv, "What do I like?", reckon.Done)
	equal(t, "roles", roles(srv.Last()), "[user,assistant,user,assistant,user]")
	ask(t, conv, "Sure?", reckon.Done)
	equal(t, "times imported", strings.Count(srv.Last().Body(), "I like blue."), 1)

	ask(t, agent.With(reckon.Options{History: history}), "Another user's question.", reckon.Done)
	equal(t, "example turns are read from the cache", srv.Last().Usage.CacheRead > 1000, true)
}

func TestAnotherModelGoesOnWithAForkOfADeclinedRun(t *testing.T) {
	agent, srv := start(t, reckon.Config{Tools: []reckon.Tool{echo}}, rt.Reply(callEcho("a")), rt.Say("No.").Refuse("cyber", ""), rt.Say("Yes."))
	conv := agent.NewConversation()
	ask(t, conv, "Scan it.", reckon.Refused)
	other := agentFor(t, srv, reckon.Config{Model: "claude-sonnet-5-5", Tools: []reckon.Tool{echo}})
	watch(t, restore(t, other, must(conv.Fork(t.Context(), -1)).Entries()).ResumeStream(t.Context()), reckon.Done)
	mentions(t, srv.Last().Body(), "Scan it.")
}
