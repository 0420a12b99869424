package reckon_test

import (
	"context"
	"fmt"
	"iter"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/corpus"
	rt "github.com/reckon/reckon/reckontest"
)

// simulate runs a test on virtual time, against a stand-in that counts four bytes a token.
func simulate(t *testing.T, cfg rt.Config, test func(t *testing.T, srv *rt.Server)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		cfg.InMemory, cfg.BytesPerToken = true, 4
		test(t, cfg.Start(t))
	})
}

// agentOn returns an agent with the default waits that talks to a simulated server.
func agentOn(t *testing.T, srv *rt.Server, cfg reckon.Config) *reckon.Agent {
	t.Helper()
	cfg.BaseURL = srv.URL
	if cfg.HTTPClient == nil {
		cfg.HTTPClient = srv.Client()
	}
	agent, err := reckon.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return agent
}

// crowd does n runs at once, which must all finish, and returns how long they took.
func crowd(t *testing.T, n int, run func(i int) (*reckon.Result, error)) time.Duration {
	t.Helper()
	began := time.Now()
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() {
			if result, _ := run(i); result.Status != reckon.Done {
				t.Errorf("run %d ended as %s: %s", i, result.Status, result.Error)
			}
		})
	}
	wg.Wait()
	return time.Since(began)
}

func withStatus(srv *rt.Server, status int) []*rt.Request {
	return slices.DeleteFunc(srv.Requests(), func(r *rt.Request) bool { return r.Status != status })
}

func TestRunsKeepToTheLimit(t *testing.T) {
	for name, limits := range map[string]rt.Limits{
		"requests by the second": {Requests: 1200, Burst: time.Second},
		"requests by the minute": {Requests: 100},
		"input by the second":    {Requests: 4000, Input: 600_000, Output: 1_000_000, Burst: time.Second},
		"input by the minute":    {Requests: 4000, Input: 100_000, Output: 1_000_000},
		"output by the second":   {Requests: 4000, Input: 9_000_000, Output: 180_000, Burst: time.Second},
		"output by the minute":   {Requests: 4000, Input: 9_000_000, Output: 40_000},
	} {
		for _, workers := range []int{1, 3} {
			for seed := range uint64(corpus.Size(1, 10)) {
				t.Run(fmt.Sprint(name, "/", workers, "/", seed), func(t *testing.T) {
					simulate(t, rt.Config{Limits: limits}, func(t *testing.T, srv *rt.Server) { keepsToLimit(t, srv, limits, workers, seed) })
				})
			}
		}
	}
}

func keepsToLimit(t *testing.T, srv *rt.Server, limits rt.Limits, workers int, seed uint64) {
	const runs, rounds, slowest = 200, 3, 3 * time.Second
	var mu sync.Mutex
	random := rand.New(rand.NewPCG(seed, 5))
	srv.Add(rt.Script(func(r *rt.Request) rt.Turn {
		mu.Lock()
		defer mu.Unlock()
		last := callEcho(longSystem[:200+random.IntN(1200)])
		if r.Round == rounds-1 {
			last = rt.Text("So.")
		}
		first, rest := time.Duration(200+random.IntN(800))*time.Millisecond, time.Duration(random.IntN(2000))*time.Millisecond
		return rt.Reply(rt.Sleep(rest), rt.Think("Hm.").Tokens(20+random.IntN(300)), last).Before(rt.Sleep(first))
	}))
	agents := make([]*reckon.Agent, workers)
	for i := range agents { // as in separate processes, since they share no HTTP client
		agents[i] = agentOn(t, srv, reckon.Config{Tools: []reckon.Tool{echo}, HTTPClient: &http.Client{Transport: srv.Client().Transport}})
	}
	began := time.Now()
	took := crowd(t, runs, func(i int) (*reckon.Result, error) {
		return agents[i%workers].Run(t.Context(), fmt.Sprint(i, longSystem[:400+i*31%2400]))
	})

	var dictated time.Duration
	b, burst := srv.Billed(), limits.Burst
	if burst == 0 {
		burst = time.Minute
	}
	for limit, used := range map[int]int{limits.Requests: runs * rounds, limits.Input: b.Input + b.CacheWrite5m + b.CacheWrite1h, limits.Output: b.Output} {
		if limit > 0 {
			dictated = max(dictated, time.Duration(used)*time.Minute/time.Duration(limit)-burst+slowest)
		}
	}
	// All runs start before any response has told of a limit.
	later := slices.DeleteFunc(srv.Requests(), func(r *rt.Request) bool { return r.Time.Equal(began) })
	refused := len(later) - len(slices.DeleteFunc(slices.Clone(later), func(r *rt.Request) bool { return r.Status == 429 }))
	ratio, share := float64(took)/float64(dictated), float64(refused)/float64(len(later))
	t.Logf("simulated: %.2f times the %v that the limit dictates; %.1f%% refused", ratio, dictated.Round(time.Second), 100*share)
	// The bounds are for one attempt, and leave room for the order in which the scheduler lets requests go.
	mostTime, mostRefused := 1.15, 0.04
	switch {
	case workers == 1:
		mostTime, mostRefused = 1.12, 0.01
	case limits.Output < 1_000_000 && limits.Output > 0 && burst == time.Second:
		// This misses the target. The others' replies under way, which no header shows, are more than such a bucket holds.
		mostTime, mostRefused = 1.4, 0.08
	}
	if ratio > mostTime || share >= mostRefused {
		t.Error("that is too slow, or too many")
	}
}

// steadily answers with so many tokens, made at 80 a second.
func steadily(tokens int) rt.Turn {
	var parts []rt.Part
	for ; tokens > 0; tokens -= 500 {
		n := min(tokens, 500)
		parts = append(parts, rt.Sleep(time.Duration(n)*time.Second/80), rt.Think("Hm.").Tokens(n))
	}
	return rt.Reply(append(parts, rt.Text("So."))...)
}

func TestAStreamThatIsNotReadHoldsNobodyBack(t *testing.T) {
	simulate(t, rt.Config{Limits: rt.Limits{Output: 8000}}, func(t *testing.T, srv *rt.Server) {
		srv.Add(rt.Rounds(rt.Reply(rt.Think("Hm.").Tokens(5000), rt.Text("So."))))
		agent := agentOn(t, srv, reckon.Config{})
		ask(t, agent, "Go.", reckon.Done)
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
		defer cancel()
		for i := range 5 {
			next, stop := iter.Pull2(agent.Stream(ctx, "Go."))
			defer stop()
			for e, _, ok := next(); e.Kind != reckon.EventText; e, _, ok = next() {
				if !ok {
					t.Fatalf("no reply beside %d streams that are not read", i)
				}
			}
		}
	})
}

func TestAProbeThatIsNotReadHoldsNobodyBack(t *testing.T) {
	simulate(t, rt.Config{}, func(t *testing.T, srv *rt.Server) {
		srv.Add(rt.Rounds(rt.Say("So.")))
		srv.Overload("", time.Minute)
		agent := agentOn(t, srv, reckon.Config{})
		next, stop := iter.Pull2(agent.Stream(t.Context(), "Go."))
		defer stop()
		for e, _, ok := next(); e.Kind != reckon.EventRequest || len(withStatus(srv, 529)) < 3; e, _, ok = next() { // three make an outage
			if !ok {
				t.Fatal("the run sent no probe")
			}
		}
		if took := crowd(t, 5, func(int) (*reckon.Result, error) { return agent.Run(t.Context(), "Go.") }); took > 2*time.Minute {
			t.Errorf("an overload of a minute held the others for %v", took)
		}
	})
}

func TestLongRepliesDoNotSlowTheShortOnesAfterThem(t *testing.T) {
	simulate(t, rt.Config{Limits: rt.Limits{Output: 8000}}, func(t *testing.T, srv *rt.Server) {
		srv.Add(steadily(30_000).Times(3), rt.Rounds(steadily(200)))
		agent := agentOn(t, srv, reckon.Config{})
		took := crowd(t, 4, func(int) (result *reckon.Result, err error) {
			for range 30 {
				result, err = agent.Run(t.Context(), "Go.")
			}
			return result, err
		})
		dictated := time.Duration(srv.Billed().Output-8000) * time.Minute / 8000
		t.Logf("simulated: %v where the limit dictates %v", took.Round(time.Second), dictated.Round(time.Second))
		if took > dictated*3/2 {
			t.Error("that is too slow")
		}
	})
}

func TestOneRefusalDoesNotHalveTheOutputForLong(t *testing.T) {
	simulate(t, rt.Config{Limits: rt.Limits{Output: 400_000, Burst: time.Second}}, func(t *testing.T, srv *rt.Server) {
		srv.Add(steadily(1500), rt.Fail(429, "").RetryAfter(time.Second), rt.Rounds(steadily(1500)))
		agent := agentOn(t, srv, reckon.Config{})
		ask(t, agent, "Go.", reckon.Done)
		ask(t, agent, "Go.", reckon.Done)
		took := crowd(t, 500, func(i int) (*reckon.Result, error) {
			time.Sleep(time.Duration(i) * 300 * time.Millisecond) // which asks for three quarters of the limit
			return agent.Run(t.Context(), "Go.")
		})
		t.Logf("simulated: %v where no limit would take 2m49s", took.Round(time.Second))
		if took > 190*time.Second {
			t.Error("that is too slow")
		}
	})
}

func TestRunsKeepToALimitThatNoHeaderShows(t *testing.T) {
	simulate(t, rt.Config{Limits: rt.Limits{Requests: 600, Burst: time.Second}, Without: rt.RateHeaders}, func(t *testing.T, srv *rt.Server) {
		// The rate is learnt from replies, so the first must come before the refusals' wait of a second ends, and not at the same instant.
		slow := rt.Sleep(900 * time.Millisecond)
		srv.Add(rt.Rounds(rt.Reply(callEcho("a")).Before(slow), rt.Say("So.").Before(slow)))
		agent := agentOn(t, srv, reckon.Config{Tools: []reckon.Tool{echo}})
		began := time.Now()
		took := crowd(t, 300, func(int) (*reckon.Result, error) { return agent.Run(t.Context(), "Go.") })
		// The limit is known from the second wave of refusals on. How many leave in the first two is up to the scheduler.
		refused := len(slices.DeleteFunc(withStatus(srv, 429), func(r *rt.Request) bool { return r.Time.Sub(began) < 2*time.Second }))
		t.Logf("simulated: %v where the limit dictates 1m0s; %d refused after the start", took.Round(time.Second), refused)
		if took > 90*time.Second || refused > 60 {
			t.Error("that is too slow, or too many")
		}
	})
}

func TestALightUserDoesNotWaitBehindAHeavyOne(t *testing.T) {
	simulate(t, rt.Config{Limits: rt.Limits{Requests: 120, Burst: time.Second}}, func(t *testing.T, srv *rt.Server) {
		srv.Add(rt.Rounds(rt.Say("So.")))
		var wg sync.WaitGroup
		wg.Go(func() {
			heavy := agentOn(t, srv, reckon.Config{}).With(reckon.Options{User: "heavy"})
			crowd(t, 100, func(int) (*reckon.Result, error) { return heavy.Run(t.Context(), "Go.") })
		})
		time.Sleep(10 * time.Second)
		began := time.Now()
		ask(t, agentOn(t, srv, reckon.Config{}).With(reckon.Options{User: "light"}), "Go.", reckon.Done)
		equal(t, "served within two turns", time.Since(began) <= 2*time.Second, true)
		equal(t, "refusals of the light user", slices.ContainsFunc(withStatus(srv, 429), func(r *rt.Request) bool { return strings.Contains(r.Body(), "light") }), false)
		wg.Wait()
	})
}

func TestWaitingInLineIsFreeAndOutlastsPatience(t *testing.T) {
	simulate(t, rt.Config{Limits: rt.Limits{Requests: 1}}, func(t *testing.T, srv *rt.Server) {
		srv.Add(rt.Rounds(rt.Say("So.")))
		agent := agentOn(t, srv, reckon.Config{Patience: 10 * time.Second, StallTimeout: time.Second})
		ask(t, agent, "Go.", reckon.Done)

		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		defer cancel()
		o := watch(t, agent.Stream(ctx, "Go."), reckon.Cancelled)
		costs(t, "the wait", *o.CostUSD, 0)
		equal(t, "requests that are recorded", len(o.of(reckon.EventRequest)), 0)
		mentions(t, o.of(reckon.EventWait)[0].Text, "Rate limit")

		crowd(t, 5, func(int) (*reckon.Result, error) { return agent.Run(t.Context(), "Go.") })
		equal(t, "requests", len(srv.Requests()), 6)
	})
}

func TestOverloadIsWaitedOutWithOneProbeAtATime(t *testing.T) {
	simulate(t, rt.Config{}, func(t *testing.T, srv *rt.Server) {
		srv.Add(rt.Rounds(rt.Say("So.").Before(rt.Sleep(time.Second))))
		srv.Overload("", 5*time.Minute)
		agent := agentOn(t, srv, reckon.Config{})
		var waits atomic.Int32
		took := crowd(t, 100, func(int) (*reckon.Result, error) {
			o := ask(t, agent, "Go.", reckon.Done)
			if slices.ContainsFunc(o.of(reckon.EventWait)[1:], func(e reckon.Event) bool { return e.Wait > 0 && e.Text != "" }) {
				waits.Add(1)
			}
			return o.Result, nil
		})
		equal(t, "runs with a countdown", waits.Load(), 100)
		if probes := len(withStatus(srv, 529)) - 100; probes > 55 || took > 5*time.Minute+20*time.Second {
			t.Errorf("%d probes, and done after %v", probes, took)
		}
	})
}

func TestLoadThatShowsAfterHTTP200IsWaitedOut(t *testing.T) {
	bedrocks := rt.Send(`event: error` + "\n" + `data: {"type":"error","error":{"type":"throttlingException","message":"Slow down."}}` + "\n\n")
	for name, c := range map[string]struct {
		fault     rt.Turn
		mostTries int
		free      bool
	}{
		"before the message":  {rt.Say("Lost.").At(0, rt.ErrorEvent(529, "Overloaded")), 55, true},
		"within the message":  {rt.Reply(rt.Text("Lost."), rt.ErrorEvent(529, "Overloaded")), 14, false},
		"as a rate limit":     {rt.Reply(rt.Text("Lost."), rt.ErrorEvent(429, "Slow down.")), 14, false},
		"as Bedrock words it": {rt.Reply(rt.Text("Lost."), bedrocks), 14, false},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, rt.Config{}, func(t *testing.T, srv *rt.Server) {
				over := time.Now().Add(5 * time.Minute)
				srv.Intercept(func(r *rt.Request) bool { return r.Time.Before(over) }, c.fault)
				srv.Add(rt.Say("So."))
				o := ask(t, agentOn(t, srv, reckon.Config{System: longSystem}), "Go.", reckon.Done)
				if tries := len(srv.Requests()); tries > c.mostTries || *o.CostUSD < srv.Cost()-1e-9 || o.CostEstimated == c.free {
					t.Errorf("%d tries cost $%.4f (estimated: %v), and $%.4f was billed", tries, *o.CostUSD, o.CostEstimated, srv.Cost())
				}
			})
		})
	}
}

func TestPatienceAndRetriesEndTheWait(t *testing.T) {
	for name, c := range map[string]struct {
		cfg      reckon.Config
		from, to time.Duration
		says     string
	}{
		"default":  {reckon.Config{}, 10 * time.Minute, 10 * time.Minute, "after waiting 10m0s"},
		"short":    {reckon.Config{Patience: time.Minute}, time.Minute, time.Minute, "after waiting 1m0s"},
		"none":     {reckon.Config{Patience: -1}, 10 * time.Second, 16 * time.Second, "after 6 attempts"},
		"retries":  {reckon.Config{Retries: 1}, 0, time.Second, "after 2 attempts"},
		"both":     {reckon.Config{Retries: 1, Patience: time.Hour}, 0, time.Minute, "after 2 attempts"},
		"fallback": {reckon.Config{Patience: time.Minute, Fallback: []string{"claude-sonnet-5-5"}}, time.Minute, time.Minute, "after waiting"},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, rt.Config{}, func(t *testing.T, srv *rt.Server) {
				srv.Overload("", 24*time.Hour)
				agent, began := agentOn(t, srv, c.cfg), time.Now()
				var wg sync.WaitGroup
				for range 5 {
					wg.Go(func() {
						mentions(t, ask(t, agent, "Go.", reckon.Failed).Error, c.says, "529")
						if took := time.Since(began); took < c.from || took > c.to+time.Second {
							t.Errorf("gave up after %v", took)
						}
					})
				}
				wg.Wait()
			})
		})
	}
}

// A cable carries requests while it is plugged in.
type cable struct {
	http.RoundTripper
	unplugged atomic.Bool
	cause     error
}

func (c *cable) RoundTrip(r *http.Request) (*http.Response, error) {
	if c.unplugged.Load() {
		return nil, &net.OpError{Op: "dial", Err: c.cause}
	}
	return c.RoundTripper.RoundTrip(r)
}

func TestALostNetworkIsWaitedOutButNotAWrongAddress(t *testing.T) {
	simulate(t, rt.Config{}, func(t *testing.T, srv *rt.Server) {
		srv.Add(rt.Rounds(rt.Say("So.")))
		line := &cable{RoundTripper: srv.Client().Transport, cause: syscall.ECONNREFUSED}
		agent, began := agentOn(t, srv, reckon.Config{HTTPClient: &http.Client{Transport: line}}), time.Now()
		line.unplugged.Store(true)
		ask(t, agent, "Go.", reckon.Failed)
		equal(t, "at once", time.Since(began) < 2*time.Second, true)

		line.unplugged.Store(false)
		ask(t, agent, "Go.", reckon.Done)
		line.unplugged.Store(true)
		time.AfterFunc(5*time.Minute, func() { line.unplugged.Store(false) })
		ask(t, agent, "Go.", reckon.Done)
	})
}

func TestLastingFaultsGetNoPatience(t *testing.T) {
	for _, fault := range []rt.Turn{
		rt.Fail(401, ""), rt.Fail(429, "").ErrorCode("enforced_spend_limit_reached"), rt.Fail(429, "").RetryAfter(time.Hour),
	} {
		simulate(t, rt.Config{}, func(t *testing.T, srv *rt.Server) {
			srv.Add(fault)
			began := time.Now()
			ask(t, agentOn(t, srv, reckon.Config{}), "Go.", reckon.Failed)
			equal(t, "time", time.Since(began), 0)
		})
	}
}

func TestWaitingUsesNoRetryAndNoTimeout(t *testing.T) {
	simulate(t, rt.Config{}, func(t *testing.T, srv *rt.Server) {
		srv.Add(rt.Reply(rt.Call("helper", `{"task":"Help."}`)), rt.Fail(529, "").Times(40), rt.Fail(500, "").Times(5), rt.Say("Helped."), rt.Say("So."))
		helper := agentOn(t, srv, reckon.Config{}).AsTool("helper", "Helps.")
		helper.Timeout = 2 * time.Minute
		ask(t, agentOn(t, srv, reckon.Config{Tools: []reckon.Tool{helper}}), "Go.", reckon.Done)
		equal(t, "result", srv.Last().Results[0].Text, "Helped.")
	})
}
