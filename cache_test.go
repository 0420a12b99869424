package reckon_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/record"
)

// With -v, it prints the figures in docs/cost.md.
func TestThirtyRoundsCachedAndNot(t *testing.T) {
	converse := func(cache claude.Cache) (cost, saved float64, srv *reckontest.Server) {
		srv = reckontest.Config{BytesPerToken: 4}.Start(t)
		think := reckontest.Think("Hm.").Tokens(300)
		conv := agentFor(t, srv, reckon.Config{
			Plan: true, Thinking: byName, Cache: cache, System: longSystem[:8000], Tools: []reckon.Tool{pageOf(6000)},
		}).NewConversation()
		for _, question := range []string{"deep", "quick", "standard"} {
			srv.Add(reckontest.Reply(think, reckontest.Text("1. Read eight pages.")),
				reckontest.Reply(think, reckontest.Call("page", nil)).Times(8), reckontest.Reply(think, reckontest.Text(longSystem[:2000])))
			o := ask(t, conv, question, reckon.Done)
			cost, saved = cost+*o.CostUSD, saved+o.SavedUSD
			equal(t, "unexpected misses", len(o.notes(record.TopicCacheMiss)), 0)
		}
		equal(t, "requests", len(srv.Requests()), 30)
		costs(t, "the results", cost, srv.Cost())
		b := srv.Billed()
		t.Logf("simulated, cache %-3s: $%.2f, hit rate %.0f%%", cache, cost, 100*float64(b.CacheRead)/float64(b.Input+b.CacheRead+b.CacheWrite5m+b.CacheWrite1h))
		return cost, saved, srv
	}
	uncached, _, _ := converse(claude.CacheOff)
	for _, cache := range []claude.Cache{claude.Cache5m, claude.Cache1h} {
		cost, saved, srv := converse(cache)
		sent := srv.Requests()
		for i, r := range sent[1:] {
			readsAllOf(t, r, sent[i])
		}
		costs(t, "the saving", saved, uncached-cost)
	}
}

func TestCacheOutlastsAWideRound(t *testing.T) {
	var parts []reckontest.Part
	for i := range 30 { // more positions than the cache looks back
		parts = append(parts, reckontest.Think("Hm."), callEcho(fmt.Sprint(i)))
	}
	agent, srv := start(t, reckon.Config{System: longSystem, Tools: []reckon.Tool{echo}}, reckontest.Reply(parts...).Times(2), reckontest.Say("So."))
	ask(t, agent, "Echo.", reckon.Done)
	sent := srv.Requests()
	readsAllOf(t, sent[1], sent[0])
	readsAllOf(t, sent[2], sent[1])
}

func TestTwoAgentsSendTheSameBytes(t *testing.T) {
	type input struct {
		Z, A, M string
		Extra   map[string]int
	}
	srv := reckontest.Start(t, reckontest.Say("So.").Times(8))
	for range 8 {
		tools := []reckon.Tool{echo, reckon.NewTool("t", "T.", nothing[input])}
		ask(t, agentFor(t, srv, reckon.Config{Tools: tools, Advisor: "claude-fable-5-2", HostedCode: true}), "Why?", reckon.Done)
		equal(t, "body", srv.Last().Body(), generated(srv)[0].Body())
	}
}

// A movableClock starts at tableDay.
type movableClock struct{ elapsed atomic.Int64 }

func (c *movableClock) now() time.Time { return tableDay().Add(time.Duration(c.elapsed.Load())) }

func (c *movableClock) advance(d time.Duration) { c.elapsed.Add(int64(d)) }

func TestAMissIsReportedWithItsCause(t *testing.T) {
	for _, c := range []struct {
		cache claude.Cache
		seen  bool // the client's clock moves too
		want  string
	}{{claude.Cache5m, true, "expired in the 10m0s"}, {claude.Cache5m, false, "evicted"}, {claude.Cache1h, true, ""}} {
		var clock movableClock
		srv := reckontest.Config{Now: tableDay}.Start(t, reckontest.Say("So.").Times(2))
		conv := agentFor(t, srv, reckon.Config{System: longSystem, Cache: c.cache, Now: clock.now}).NewConversation()
		ask(t, conv, "Why?", reckon.Done)
		srv.Advance(10 * time.Minute)
		if c.seen {
			clock.advance(10 * time.Minute)
		}
		o := ask(t, conv, "Why?", reckon.Done)
		notes := o.notes(record.TopicCacheMiss)
		mentions(t, strings.Join(notes, ""), c.want)
		equal(t, "no note", len(notes) == 0, c.want == "")
		equal(t, "a hit", o.CacheHitRate > 0.99, c.want == "")
	}
}
