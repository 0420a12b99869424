package server

import (
	"context"
	"math"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/telemetry"
)

// A pause is a conversation with a long prompt that waits for a person, in simulated time.
// Its server has no runs of its own, as in a cluster.
type pause struct {
	*site
	worker  *site
	model   *reckontest.Server
	metrics *sdkmetric.ManualReader // of the server and the worker together
	run     string
}

// inSimulatedTime runs a test on a new journal of each kind.
func inSimulatedTime(t *testing.T, test func(t *testing.T, journal string)) {
	eachJournal(t, func(t *testing.T, journal string) { synctest.Test(t, func(t *testing.T) { test(t, journal) }) })
}

// beginPause asks a question. If that is "Pay", the run parks.
func beginPause(t *testing.T, journal, body string, daily float64) *pause {
	model := reckontest.Config{InMemory: true, BytesPerToken: 4}.Start(t, reckontest.Script(func(r *reckontest.Request) reckontest.Turn {
		if r.Question == "Pay" && r.Round == 0 {
			return reckontest.Reply(reckontest.Call("pay", `{"to":"eve"}`).ID("toolu_a"))
		}
		if r.Question == "At length, please" {
			return reckontest.Reply(reckontest.Text("So."), reckontest.Pings(-1, time.Minute))
		}
		return reckontest.Say("So.")
	}))
	o := options{
		Config:  Config{Tokens: []Token{{"ada", ada, daily}, {"bob", bob, 0}}},
		agent:   reckon.Config{System: strings.Repeat("Pay each bill once. ", 4000), Tools: []reckon.Tool{payer(new(atomic.Int32))}},
		journal: journal,
	}
	p := &pause{model: model, metrics: sdkmetric.NewManualReader()}
	o.agent.Observe = telemetry.New(telemetry.Config{Meters: sdkmetric.NewMeterProvider(sdkmetric.WithReader(p.metrics))})
	p.worker = simulate(t, model, o)
	o.Driver = p.worker.driver
	p.site = simulate(t, model, o)
	p.run = p.post("/v1/runs", body).run()
	p.get(p.run + "/events")
	return p
}

// look keeps a page open on a view for some time.
func (s *site) look(view string, length time.Duration) (page string) {
	ctx, cancel := context.WithTimeout(s.t.Context(), length)
	defer cancel()
	w, r := httptest.NewRecorder(), httptest.NewRequestWithContext(ctx, http.MethodGet, s.url+view+"?stay=true", nil)
	r.Header.Set("Authorization", "Bearer "+s.token)
	s.ServeHTTP(w, r)
	return w.Body.String()
}

func (p *pause) renewals() int {
	return len(slices.DeleteFunc(p.model.Requests(), func(r *reckontest.Request) bool { return r.MaxTokens > 0 || r.Usage.CacheRead == 0 }))
}

// metered returns the metric reckon.cost.
func (p *pause) metered() (usd float64) {
	var all metricdata.ResourceMetrics
	if err := p.metrics.Collect(p.t.Context(), &all); err != nil {
		p.t.Fatal(err)
	}
	for _, m := range all.ScopeMetrics[0].Metrics {
		if m.Name == "reckon.cost" {
			for _, point := range m.Data.(metricdata.Sum[float64]).DataPoints {
				usd += point.Value
			}
		}
	}
	return usd
}

// checkBooks compares what the model has billed with the user's day, the conversation's total and the metric.
func (p *pause) checkBooks() {
	p.t.Helper()
	day, total := parse[account](p.get("/v1/me")).SpentUSD, *p.arrange(path.Base(p.run), `{}`).CostUSD
	if billed := p.model.Cost(); math.Abs(day-billed) > 1e-9 || math.Abs(total-billed) > 1e-9 || math.Abs(p.metered()-billed) > 1e-9 {
		p.t.Errorf("$%f was billed, but the day has $%f, the conversation $%f and the metric $%f", billed, day, total, p.metered())
	}
}

func TestTheCacheIsRenewedWhileAPersonIsAwaited(t *testing.T) {
	const parks, fromPage = `{"question":"Pay"}`, `{"question":"Why?","interactive":true}`
	wait := func(*pause) { time.Sleep(12 * time.Minute) }
	for name, c := range map[string]struct {
		body      string
		meanwhile func(*pause)
		renewals  int
	}{
		"an approval":          {parks, wait, 2},
		"a plan":               {`{"question":"Why?","plan":true,"review_plan":true}`, wait, 2},
		"an approval for ever": {parks, func(*pause) { time.Sleep(2 * time.Hour) }, 11}, // which cost half of a miss
		"a cancelled run":      {parks, func(p *pause) { p.post(p.run+"/cancel", ""); wait(p) }, 0},
		"a stopped runner":     {parks, func(p *pause) { time.Sleep(5 * time.Minute); p.worker.stop(); wait(p) }, 1},
		"an open page":         {fromPage, func(p *pause) { p.look(p.run+"/view", 12*time.Minute) }, 2},
		"a page that closes":   {fromPage, func(p *pause) { p.look(p.run+"/view", 5*time.Minute); wait(p) }, 1},
		"a closed page":        {fromPage, func(p *pause) { p.look(p.run+"/view", time.Minute); wait(p) }, 0},
		"a program":            {`{"question":"Why?"}`, wait, 0},
		"a colleague's page": {fromPage, func(p *pause) {
			p.as(bob).look("/v1/shared/"+p.arrange(path.Base(p.run), `{"shared":true}`).Link+"/view", 12*time.Minute)
		}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			inSimulatedTime(t, func(t *testing.T, journal string) {
				p := beginPause(t, journal, c.body, 20)
				c.meanwhile(p)
				if n := p.renewals(); n != c.renewals {
					t.Errorf("%d renewals, want %d", n, c.renewals)
				}
				p.checkBooks()
			})
		})
	}
}

func TestASlowApprovalReadsTheCache(t *testing.T) {
	inSimulatedTime(t, func(t *testing.T, journal string) {
		p := beginPause(t, journal, `{"question":"Pay"}`, 0)
		if page := p.look(p.run+"/view", 6*time.Minute); strings.Count(page, "Allow") != 1 || !strings.Contains(page, "were renewed") {
			t.Errorf("the page should get the note, and keep its form with what is typed in it: %s", page)
		}
		p.post(p.run+"/approvals", `{"call":"toolu_a","approve":true}`).is(http.StatusOK)
		r := p.await(p.run, reckon.Done)
		if used := p.model.Last().Usage; used.CacheRead < 19_000 || math.Abs(*r.CostUSD-p.model.Cost()) > 1e-9 {
			t.Errorf("the last request used %+v, and the run cost $%f of $%f", used, *r.CostUSD, p.model.Cost())
		}
		p.checkBooks()
	})
}

// The run costs $0.10, and so could a renewal, if the cache had lapsed.
func TestRenewalsKeepWithinTheCaps(t *testing.T) {
	for name, c := range map[string]struct {
		body     string
		daily    float64
		other    bool // the user then starts a long run, which may spend the rest
		renewals int
	}{
		"the run's":            {`{"question":"Pay","max_cost":0.2}`, 0, false, 0},
		"the day's, with room": {`{"question":"Pay"}`, 0.3, false, 2},
		"the day's, set aside": {`{"question":"Pay"}`, 0.3, true, 0},
	} {
		t.Run(name, func(t *testing.T) {
			inSimulatedTime(t, func(t *testing.T, journal string) {
				p := beginPause(t, journal, c.body, c.daily)
				p.await(p.run, reckon.AwaitingApproval)
				if c.other {
					p.ask("At length, please")
				}
				time.Sleep(12 * time.Minute)
				if n := p.renewals(); n != c.renewals {
					t.Errorf("%d renewals, want %d", n, c.renewals)
				}
			})
		})
	}
}

func TestADecisionWaitsForASlowRenewal(t *testing.T) {
	inSimulatedTime(t, func(t *testing.T, journal string) {
		p := beginPause(t, journal, `{"question":"Pay"}`, 20)
		p.model.Intercept(func(r *reckontest.Request) bool { return r.MaxTokens == 0 }, reckontest.Fail(500, "").Before(reckontest.Sleep(15*time.Second)))
		time.Sleep(4*time.Minute + 42*time.Second)
		began := time.Now()
		p.post(p.run+"/approvals", `{"call":"toolu_a","approve":true}`).is(http.StatusOK)
		if waited := time.Since(began); waited < 10*time.Second {
			t.Errorf("it waited for %v, so no renewal was in flight", waited)
		}
		p.await(p.run, reckon.Done)
		p.checkBooks()
	})
}

// The renewal counts once, at its worst case, on the day that it left.
func TestARunGoesOnAfterItsWorkerDiedInARenewal(t *testing.T) {
	for name, c := range map[string]struct {
		start      time.Duration // after midnight
		path, body string
	}{
		"a decision":               {0, "/approvals", `{"call":"toolu_a","approve":true}`},
		"a question":               {0, "/messages", `{"question":"Why?"}`},
		"a decision, the next day": {23*time.Hour + 55*time.Minute, "/approvals", `{"call":"toolu_a","approve":true}`},
	} {
		t.Run(name, func(t *testing.T) {
			inSimulatedTime(t, func(t *testing.T, journal string) {
				time.Sleep(c.start)
				p := beginPause(t, journal, `{"question":"Pay"}`, 1)
				p.model.Intercept(func(r *reckontest.Request) bool { return r.MaxTokens == 0 }, reckontest.Fail(500, "").Before(reckontest.Sleep(15*time.Second)))
				time.Sleep(4*time.Minute + 42*time.Second)
				p.worker.runner.cfg.Journal.Close()
				p.worker.stop()
				time.Sleep(time.Minute)

				if a := p.post(p.run+c.path, c.body); a.StatusCode >= http.StatusBadRequest {
					t.Fatalf("status %d: %s", a.StatusCode, a.body)
				}
				day, total := parse[account](p.get("/v1/me")).SpentUSD, *p.arrange(path.Base(p.run), `{}`).CostUSD
				if c.start > 0 && day != 0 || c.start == 0 && math.Abs(day-total) > 1e-9 || total < 0.2 || total > 0.25 {
					t.Errorf("the day has $%f, and the conversation $%f", day, total)
				}
			})
		})
	}
}
