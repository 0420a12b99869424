package reckon_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
	rt "github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/record"
)

// slowly is a turn whose reply takes a second to begin, as does its cache entry.
func slowly(parts ...rt.Part) rt.Turn { return rt.Reply(parts...).Before(rt.Sleep(time.Second)) }

// napOf returns a tool that takes so long.
func napOf(d time.Duration) reckon.Tool {
	nap := tool("nap", func(ctx context.Context) (any, error) {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
		return "Rested.", nil
	})
	nap.Timeout = 24 * time.Hour
	return nap
}

func renewals(srv *rt.Server) []*rt.Request {
	return slices.DeleteFunc(generated(srv), func(r *rt.Request) bool { return r.MaxTokens > 0 })
}

// writers returns how many requests wrote at least a thousand tokens to the cache.
func writers(srv *rt.Server) int {
	return len(slices.DeleteFunc(srv.Requests(), func(r *rt.Request) bool { return r.Usage.CacheWrite5m+r.Usage.CacheWrite1h < 1000 }))
}

func TestOneRunWritesAColdPrefix(t *testing.T) {
	examples := reckon.Options{History: []reckon.Exchange{{User: longSystem, Assistant: "Noted."}}}
	for name, c := range map[string]struct {
		cfg      reckon.Config
		opts     reckon.Options
		question string
		first    []rt.Turn
		writers  int
	}{
		"a system prompt":        {cfg: reckon.Config{System: longSystem}, question: "Why %d?", writers: 1},
		"a writer that fails":    {cfg: reckon.Config{System: longSystem}, question: "Why %d?", first: []rt.Turn{rt.Fail(500, "").Before(rt.Sleep(time.Second))}, writers: 1},
		"examples":               {opts: examples, question: "Why %d?", writers: 2}, // nothing tells the first that they are shared
		"the whole of a request": {question: longSystem + "%.0d", writers: 1},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, rt.Config{}, func(t *testing.T, srv *rt.Server) {
				srv.Add(append(c.first, rt.Rounds(slowly(rt.Sleep(time.Minute), rt.Text("So."))))...)
				agent := agentOn(t, srv, c.cfg).With(c.opts)
				took := crowd(t, 20, func(i int) (*reckon.Result, error) {
					if len(c.question) > 100 {
						i = 0
					}
					return agent.Run(t.Context(), fmt.Sprintf(c.question, i))
				})
				if n := writers(srv); n == 0 || n > c.writers || took > time.Minute+4*time.Second {
					t.Errorf("%d runs wrote the prefix, and all took %v", n, took)
				}
			})
		})
	}
}

func TestWhatIsReadOnceIsNotWritten(t *testing.T) {
	simulate(t, rt.Config{}, func(t *testing.T, srv *rt.Server) {
		srv.Add(rt.Fail(529, ""), rt.Rounds(rt.Say("So.")))
		agent := agentOn(t, srv, reckon.Config{System: longSystem})
		for i := range 3 {
			ask(t, agent, fmt.Sprint(i, longSystem), reckon.Done)
		}
		last := srv.Last().Usage
		equal(t, "tokens written, which are those of the system prompt", srv.Billed().CacheWrite5m, last.CacheRead)
		equal(t, "the document is plain input", last.Input > 5000, true)
	})
}

func TestFirstRequestsAreWrittenIfOthersHaveGoneOn(t *testing.T) {
	for _, goOn := range []bool{false, true} {
		simulate(t, rt.Config{}, func(t *testing.T, srv *rt.Server) {
			srv.Add(rt.Rounds(rt.Say("So.")))
			agent := agentOn(t, srv, reckon.Config{})
			var first *rt.Request
			for i := range 40 {
				conv := agent.NewConversation()
				ask(t, conv, fmt.Sprint(i, longSystem[:8000]), reckon.Done)
				first = srv.Last()
				if goOn {
					ask(t, switched(t, conv, agent), "And?", reckon.Done) // through another handle, as in a server
				}
			}
			equal(t, "written", first.Usage.CacheWrite5m > 0, goOn)
		})
	}
}

func TestTheCacheIsRenewedWhileARunWaits(t *testing.T) {
	const wait = 20 * time.Minute
	call := rt.Reply(rt.Think("Hm."), rt.Call("nap", nil))
	for name, prepare := range map[string]func(*testing.T, *rt.Server) reckon.Config{
		"a tool": func(_ *testing.T, srv *rt.Server) reckon.Config {
			srv.Add(call)
			return reckon.Config{Tools: []reckon.Tool{napOf(wait)}}
		},
		"an approval": func(_ *testing.T, srv *rt.Server) reckon.Config {
			srv.Add(call)
			return reckon.Config{Tools: []reckon.Tool{needsApproval(napOf(0))}, Approve: func(context.Context, reckon.Call) error { time.Sleep(wait); return nil }}
		},
		"a plan": func(_ *testing.T, srv *rt.Server) reckon.Config {
			srv.Add(rt.Say("1. Think."))
			return reckon.Config{Plan: true, ReviewPlan: func(_ context.Context, plan string) (string, error) { time.Sleep(wait); return plan, nil }}
		},
		"a subagent": func(t *testing.T, srv *rt.Server) reckon.Config {
			srv.Add(rt.Reply(rt.Call("helper", `{"task":"Help."}`)), call, rt.Say("Helped."))
			helper := agentOn(t, srv, reckon.Config{System: "Help. " + longSystem, Tools: []reckon.Tool{napOf(wait)}})
			return reckon.Config{Tools: []reckon.Tool{helper.AsTool("helper", "Helps.")}}
		},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, rt.Config{}, func(t *testing.T, srv *rt.Server) {
				cfg := prepare(t, srv)
				cfg.System = longSystem
				srv.Add(rt.Say("So."))
				o := ask(t, agentOn(t, srv, cfg), "Why?", reckon.Done)
				readsAllOf(t, srv.Last(), generated(srv)[0])
				equal(t, "renewals of each conversation", len(renewals(srv)), 4*writers(srv))
				equal(t, "notes", len(o.notes(record.TopicRenewal)), len(renewals(srv)))
				costs(t, "the run", *o.CostUSD, srv.Cost())
			})
		})
	}
}

func TestRenewalsAreBounded(t *testing.T) {
	for name, c := range map[string]struct {
		cfg      reckon.Config
		from, to int
	}{
		"by what they save": {reckon.Config{Model: "claude-sonnet-4-6"}, 11, 11}, // a read costs 0.1 and saves 1.15
		"by the cap":        {reckon.Config{MaxCost: 0.07}, 1, 10},
		"by a set lifetime": {reckon.Config{Cache: claude.Cache5m}, 0, 0},
		"by a budget":       {reckon.Config{Model: "claude-haiku-4-5", Depth: reckon.Deep}, 0, 0}, // with which the API takes none
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, rt.Config{}, func(t *testing.T, srv *rt.Server) {
				srv.Add(rt.Reply(rt.Call("nap", nil)), rt.Say("So."))
				c.cfg.System, c.cfg.Tools = longSystem, []reckon.Tool{napOf(10 * time.Hour)}
				result, _ := agentOn(t, srv, c.cfg).Run(t.Context(), "Why?")
				if n := len(renewals(srv)); n < c.from || n > c.to || c.cfg.MaxCost > 0 && srv.Cost() > c.cfg.MaxCost {
					t.Errorf("%d renewals, and $%.4f in all", n, srv.Cost())
				}
				costs(t, "the run", *result.CostUSD, srv.Cost())
			})
		})
	}
}

func TestARefusedRenewalIsNotTriedAgain(t *testing.T) {
	simulate(t, rt.Config{}, func(t *testing.T, srv *rt.Server) {
		srv.Add(rt.Reply(rt.Call("nap", nil)), rt.Say("So."))
		srv.Intercept(func(r *rt.Request) bool { return r.MaxTokens == 0 }, rt.Fail(400, "max_tokens must be positive"))
		o := ask(t, agentOn(t, srv, reckon.Config{System: longSystem, Tools: []reckon.Tool{napOf(time.Hour)}}), "Why?", reckon.Done)
		equal(t, "tries", len(renewals(srv)), 1)
		mentions(t, strings.Join(o.notes(record.TopicRenewal), ""), "could not be renewed")
	})
}

func TestAChatLearnsItsLifetime(t *testing.T) {
	for _, keepWarm := range []bool{false, true} {
		simulate(t, rt.Config{}, func(t *testing.T, srv *rt.Server) {
			srv.Add(rt.Rounds(rt.Say("So.")))
			conv := agentOn(t, srv, reckon.Config{System: longSystem}).NewConversation()
			var spent float64
			for range 5 {
				spent += *ask(t, conv, "Why?", reckon.Done).CostUSD
				stop := func() float64 { return 0 }
				if keepWarm {
					stop = conv.KeepWarm(t.Context())
				}
				time.Sleep(30 * time.Minute)
				spent += stop()
			}
			// The first pause takes renewals or a second write. An hour's lifetime covers the rest.
			equal(t, "renewals and writes", [2]int{len(renewals(srv)), writers(srv)}, map[bool][2]int{false: {0, 2}, true: {6, 1}}[keepWarm])
			costs(t, "the chat", spent, srv.Cost())
		})
	}
}

// chat asks a question before each pause, in which it may keep the cache warm. It returns each pause's renewals.
func chat(t *testing.T, srv *rt.Server, conv *reckon.Conversation, keepWarm bool, pauses ...time.Duration) (renewed []int) {
	for _, pause := range pauses {
		ask(t, conv, "Why?", reckon.Done)
		before, stop := len(renewals(srv)), func() float64 { return 0 }
		if keepWarm {
			stop = conv.KeepWarm(t.Context())
		}
		time.Sleep(pause)
		stop()
		renewed = append(renewed, len(renewals(srv))-before)
	}
	return renewed
}

func TestRenewalsFollowTheUsersPauses(t *testing.T) {
	for name, c := range map[string]struct {
		pause time.Duration
		want  string
	}{
		"one an hour is enough for a pause of 90 minutes": {90 * time.Minute, "[11 1 1 1 1]"},
		"fewer are tried after each day away":             {24 * time.Hour, "[11 7 5 4 3]"},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, rt.Config{}, func(t *testing.T, srv *rt.Server) {
				srv.Add(rt.Rounds(rt.Say("So.")))
				conv := agentOn(t, srv, reckon.Config{System: longSystem}).NewConversation()
				equal(t, "renewals", fmt.Sprint(chat(t, srv, conv, true, slices.Repeat([]time.Duration{c.pause}, 5)...)), c.want)
			})
		})
	}
}

// As on a server, when the page is no longer in sight.
func TestTheLifetimeDoesNotCountOnRenewalsThatHaveStopped(t *testing.T) {
	simulate(t, rt.Config{}, func(t *testing.T, srv *rt.Server) {
		srv.Add(rt.Rounds(rt.Say(longSystem[:4000])))
		conv := agentOn(t, srv, reckon.Config{System: longSystem}).NewConversation()
		chat(t, srv, conv, true, 6*time.Minute)
		chat(t, srv, conv, false, 6*time.Minute, 6*time.Minute)
		before := srv.Last()
		ask(t, conv, "Why?", reckon.Done)
		readsAllOf(t, srv.Last(), before)
	})
}

func TestTheLongLifetimeGoesWhereThePausesAre(t *testing.T) {
	simulate(t, rt.Config{}, func(t *testing.T, srv *rt.Server) {
		srv.Add(rt.Rounds(rt.Reply(rt.Call("look", nil)), rt.Say("So.")))
		look := tool("look", func(context.Context) (any, error) { return longSystem[:4000], nil })
		conv := agentOn(t, srv, reckon.Config{System: longSystem, Tools: []reckon.Tool{look}}).NewConversation()
		equal(t, "renewals", fmt.Sprint(chat(t, srv, conv, true, slices.Repeat([]time.Duration{30 * time.Minute}, 4)...)), "[6 0 0 0]")
		for _, r := range generated(srv) {
			if r.Round == 0 && r.Usage.CacheWrite1h > 0 {
				t.Errorf("a request that a quick call follows used %+v", r.Usage)
			}
		}
	})
}

// Quick calls leave little to lose beyond the hour's entry, until they have put that out of the cache's reach.
func TestWhatLastsAnHourIsNotRenewed(t *testing.T) {
	for calls, want := range map[int]int{1: 0, 12: 6} {
		simulate(t, rt.Config{}, func(t *testing.T, srv *rt.Server) {
			call := rt.Reply(rt.Call("look", nil))
			srv.Add(call, rt.Say("So."), rt.Say("So."))
			srv.Add(append(slices.Repeat([]rt.Turn{call}, calls), rt.Say("So."), rt.Say("So."))...)
			looks := 0
			look := tool("look", func(context.Context) (any, error) { looks++; return looks, nil })
			conv := agentOn(t, srv, reckon.Config{System: longSystem, Tools: []reckon.Tool{look}}).NewConversation()
			renewed := chat(t, srv, conv, true, time.Minute, 30*time.Minute, 30*time.Minute, 0)
			equal(t, "renewals in the last pause", renewed[2], want)
			equal(t, "requests that wrote the prompt", writers(srv), 1)
		})
	}
}

// All of it is then new to the cache, and so all of it would bear the higher price.
func TestARarePauseDoesNotHaveThePromptRewrittenForAnHour(t *testing.T) {
	simulate(t, rt.Config{}, func(t *testing.T, srv *rt.Server) {
		srv.Add(rt.Rounds(rt.Say("So.")))
		conv := agentOn(t, srv, reckon.Config{System: longSystem}).NewConversation()
		chat(t, srv, conv, false, time.Minute, time.Minute, time.Minute, 30*time.Minute, time.Minute, 30*time.Minute, 0)
		equal(t, "requests that wrote the prompt", writers(srv), 2)
		if n := srv.Billed().CacheWrite1h; n > 1000 {
			t.Errorf("%d tokens were written for an hour", n)
		}
	})
}

func TestOldPausesAreForgotten(t *testing.T) {
	simulate(t, rt.Config{}, func(t *testing.T, srv *rt.Server) {
		srv.Add(rt.Rounds(rt.Say("So.")))
		conv := agentOn(t, srv, reckon.Config{System: longSystem}).NewConversation()
		chat(t, srv, conv, false, slices.Repeat([]time.Duration{24 * time.Hour}, 100)...)
		chat(t, srv, conv, false, slices.Repeat([]time.Duration{30 * time.Minute}, 40)...)
		before := srv.Last()
		ask(t, conv, "Why?", reckon.Done)
		readsAllOf(t, srv.Last(), before)
	})
}
