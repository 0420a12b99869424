package cluster

import (
	"encoding/json"
	"math"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/reckon/reckon"
	rt "github.com/reckon/reckon/reckontest"
)

// The first reply takes so long, by the processes' clock, that a renewal is due as soon as the run parks.
// A signal reaches the worker while the renewal is in flight, and another worker gets the approved run.
func TestAParkedRunIsRenewed(t *testing.T) {
	const untilDue = 4*time.Minute + 40*time.Second
	for name, loss := range map[string]syscall.Signal{"by a worker that stays": 0, "by one that is killed": syscall.SIGKILL, "by one that freezes": syscall.SIGSTOP} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t)
			clock := clock(t.TempDir())
			clock.set(time.Now().Truncate(24 * time.Hour))
			pass := func(d time.Duration) { clock.set(clock.now().Add(d)) }
			l.model = rt.Config{Now: clock.now}.Start(t, rt.Reply(rt.Do(func() { pass(untilDue) }), rt.Call("guarded", keyed{"pay"})), echo)
			l.role.Model, l.role.Clock, l.role.Daily = l.model.URL, clock, 100
			arrived, renewing := mark()
			gate := make(chan struct{})
			l.model.Intercept(func(r *rt.Request) bool { return r.MaxTokens == 0 }, rt.Reply().Stop("max_tokens").Before(arrived).Before(rt.Wait(gate)))

			s, first := l.server(), l.worker("first", WorkerConfig{})
			id := s.ask(strings.Repeat("Pay each bill once. ", 2000))
			parked := s.await(id, reckon.AwaitingApproval)
			receive(t, "the renewal", renewing)
			switch loss {
			case syscall.SIGKILL:
				first.kill()
			case syscall.SIGSTOP:
				first.freeze()
			}
			close(gate)
			if loss == 0 {
				eventually(t, "the renewal's entry", func() bool { return s.ok("GET", id, nil).Usage.CacheRead > 0 })
				stop(t, first)
			}
			l.worker("other", WorkerConfig{})
			pass(time.Minute) // so that the cache has lapsed unless it was renewed
			s.ok("POST", id+"/approvals", object{"call": parked.Pending[0].ID, "approve": true})
			s.await(id, reckon.Done)
			if loss == syscall.SIGSTOP { // it wakes to its reply, which it must not record
				first.signal(syscall.SIGCONT)
				stop(t, first)
			}

			l.wantActors("pay", "other")
			requests := l.model.Requests()
			if len(requests) != 3 || loss != syscall.SIGKILL && requests[2].Usage.CacheRead < requests[0].Usage.CacheWrite5m {
				t.Fatalf("the last of %d requests used %+v", len(requests), l.model.Last().Usage)
			}
			var day struct {
				USD float64 `json:"spent_today_usd"`
			}
			_, me := s.send("GET", "../me", nil)
			check(json.Unmarshal([]byte(me), &day))
			r, billed, doubt := s.await(id, reckon.Done), l.model.Cost(), 1e-9
			if loss != 0 { // the worst case stands, once: about that of writing the prompt again
				billed, doubt = billed+*parked.CostUSD, *parked.CostUSD/2
			}
			if math.Abs(*r.CostUSD-billed) > doubt || math.Abs(day.USD-*r.CostUSD) > 1e-9 || r.CostEstimated != (loss != 0) {
				t.Errorf("the run has $%f (estimated: %v) and the day $%f, want $%f", *r.CostUSD, r.CostEstimated, day.USD, billed)
			}
		})
	}
}
