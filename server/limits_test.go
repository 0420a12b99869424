package server

import (
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/reckontest"
)

func TestRequestsCannotRaiseOrNameAnything(t *testing.T) {
	model := echo(t)
	s := serve(t, model, options{agent: reckon.Config{MaxCost: 2, MaxRounds: 7}})
	for body, want := range map[string]string{
		`{"question":"q","max_cost":2.01}`:          "at most 2",
		`{"question":"q","max_cost":0}`:             "above 0",
		`{"question":"q","max_rounds":8}`:           "1 to 7",
		`{"question":"q","max_rounds":-1}`:          "1 to 7",
		`{"question":"q","max_rounds":1.5}`:         "max_rounds",
		`{"question":"q","data":"sales.csv"}`:       "data",
		`{"question":"q","base_url":"http://x"}`:    "base_url",
		`{"question":"q","model":"claude-haiku-4"}`: "model",
		`{"question":" "}`:                          "empty",
		`{}`:                                        "question",
		`{"question":"q"`:                           "not valid",
		``:                                          "not valid",
	} {
		s.post("/v1/runs", body).is(http.StatusBadRequest, want)
	}
	if s.get("/v1/runs").is(http.StatusOK, `"runs":[]`); len(model.Requests()) > 0 {
		t.Error("a refused request reached the model")
	}
}

// busy returns a model that never stops calling a tool, and that tool.
func busy(t testing.TB) (*reckontest.Server, reckon.Tool) {
	type step struct {
		N int `json:"n"`
	}
	model := reckontest.Start(t, reckontest.Script(func(r *reckontest.Request) reckontest.Turn {
		return reckontest.Reply(reckontest.Text(strings.Repeat("Still working. ", 200)), reckontest.Call("step", step{r.Round}))
	}))
	return model, reckon.NewTool("step", "Takes a step.", func(_ context.Context, s step) (int, error) { return s.N, nil })
}

func TestRequestsCanLowerLimits(t *testing.T) {
	model, tool := busy(t)
	s := serve(t, model, options{agent: reckon.Config{Tools: []reckon.Tool{tool}, MaxRounds: 8}})
	run := s.post("/v1/runs", `{"question":"go","max_rounds":2}`).run()
	if r := s.await(run, reckon.MaxRounds); r.Rounds != 3 { // with the last answer
		t.Errorf("%d rounds", r.Rounds)
	}
	s.post(run+"/resume", "").is(http.StatusAccepted)
	if r := s.await(run, reckon.MaxRounds); r.Rounds != 9 {
		t.Errorf("%d rounds after the resume", r.Rounds)
	}
	s.post(run+"/resume", "").is(http.StatusConflict, "8 rounds")
	if r := s.await(s.post("/v1/runs", `{"question":"go","max_cost":0.08}`).run(), reckon.MaxCost); *r.CostUSD > 0.08 || r.Rounds == 0 {
		t.Errorf("%d rounds cost $%f", r.Rounds, *r.CostUSD)
	}
}

func TestBodiesAreBounded(t *testing.T) {
	s := serve(t, echo(t), options{Config: Config{MaxUpload: 2 << 20}, equip: reader})
	long := `{"question":"` + strings.Repeat("a", maxBody) + `"}`
	s.post("/v1/runs", long).is(http.StatusRequestEntityTooLarge, "1.0 MiB")
	unsized := s.send("POST", "/v1/runs", io.MultiReader(strings.NewReader(long)))
	if unsized.Body.Close(); unsized.StatusCode != http.StatusRequestEntityTooLarge {
		t.Errorf("a chunked body got %d", unsized.StatusCode)
	}
	s.upload("/v1/runs", long).is(http.StatusRequestEntityTooLarge, "1.0 MiB")
	s.upload("/v1/runs", "q", "a.csv", strings.Repeat("a", 2<<20)).is(http.StatusRequestEntityTooLarge, "2.0 MiB")
	s.upload("/v1/runs", "q", strings.Fields(strings.Repeat("a.csv 1 ", maxFiles+1))...).is(http.StatusRequestEntityTooLarge, "20 files")
	s.with("Content-Type", "multipart/form-data; boundary=b").
		post("/v1/runs", "--b\r\nContent-Disposition: form-data; name=\"file\"; filename=\"a.csv\"\r\n\r\ncut short").is(http.StatusBadRequest, "form")
	s.get("/v1/runs").is(http.StatusOK, `"runs":[]`)
}

func TestQueueIsBounded(t *testing.T) {
	model, gate := held(t)
	s := serve(t, model, options{Config: Config{MaxRuns: 1, MaxQueue: 2}})
	runs := []string{s.ask("1"), s.ask("2"), s.ask("3")}
	if s.post("/v1/runs", `{"question":"4"}`).is(http.StatusTooManyRequests, "queue").Header.Get("Retry-After") == "" {
		t.Error("no Retry-After")
	}
	if eventually(t, "a run began", func() bool { return len(model.Requests()) > 0 }); len(model.Requests()) != 1 {
		t.Errorf("%d runs at once", len(model.Requests()))
	}
	close(gate)
	for _, run := range runs {
		s.await(run, reckon.Done)
	}
	s.await(s.ask("4"), reckon.Done)
}

func TestDailyCapIsSetAsideAcrossServers(t *testing.T) {
	eachJournal(t, func(t *testing.T, journal string) {
		model, gate := held(t)
		o := options{Config: Config{Tokens: []Token{{"ada", ada, 3.5}, {"bob", bob, 1}}}, agent: reckon.Config{MaxCost: 1}, journal: journal}
		s := serve(t, model, o)
		o.Driver = s.driver
		servers := []*site{s, serve(t, model, o)}
		accepted := make(chan string, 12)
		var all sync.WaitGroup
		for i := range cap(accepted) {
			all.Go(func() {
				if a := servers[i%2].post("/v1/runs", `{"question":"q"}`); a.StatusCode == http.StatusAccepted {
					accepted <- a.run()
				} else {
					a.is(http.StatusTooManyRequests, "set aside")
				}
			})
		}
		all.Wait()
		if me := parse[account](s.get("/v1/me")); len(accepted) != 3 || me.SetAsideUSD != 3 {
			t.Fatalf("%d runs were accepted, with $%f set aside", len(accepted), me.SetAsideUSD)
		}
		accepted <- s.post("/v1/runs", `{"question":"q","max_cost":0.5}`).run()
		others := s.as(bob).ask("q")
		close(gate)
		close(accepted)
		s.as(bob).await(others, reckon.Done)
		cost := 0.0
		for run := range accepted {
			cost += *s.await(run, reckon.Done).CostUSD
		}
		if me := parse[account](s.get("/v1/me")); me.SetAsideUSD != 0 || fmt.Sprintf("%.8f", me.SpentUSD) != fmt.Sprintf("%.8f", cost) {
			t.Errorf("after runs of $%f: %+v", cost, me)
		}
	})
}

// The subagent's replies are in no record that the server has.
func TestDailyCapCountsEverySubagentOnce(t *testing.T) {
	for _, own := range []reckon.Journal{nil, openJournal(t, "")} {
		helper, err := reckon.New(reckon.Config{BaseURL: echo(t).URL, Journal: own})
		if err != nil {
			t.Fatal(err)
		}
		gate := make(chan struct{})
		model := reckontest.Start(t, reckontest.Reply(reckontest.Call("helper", `{"task":"Help."}`)), reckontest.Reply(reckontest.Text("Helped. "), reckontest.Wait(gate)))
		s := serve(t, model, options{Config: Config{Tokens: []Token{{"ada", ada, 20}}}, agent: reckon.Config{MaxCost: 5, Tools: []reckon.Tool{helper.AsTool("helper", "Helps.")}}})
		run := s.ask("q")
		eventually(t, "the second request", func() bool { return len(model.Requests()) == 2 })
		during := parse[account](s.get("/v1/me"))
		close(gate)
		cost := *s.await(run, reckon.Done).CostUSD
		if after := parse[account](s.get("/v1/me")); math.Abs(during.SpentUSD+during.SetAsideUSD-5) > 1e-9 || math.Abs(after.SpentUSD-cost) > 1e-9 {
			t.Errorf("during a run of $%f: %+v; after it: %+v", cost, during, after)
		}
	}
}

func TestDailyCapStopsSpendingUntilMidnight(t *testing.T) {
	const daily = 0.3
	model, tool := busy(t)
	var days atomic.Int64
	now := func() time.Time { return time.Date(2027, 1, 2+int(days.Load()), 23, 0, 0, 0, time.UTC) }
	s := serve(t, model, options{Config: Config{Tokens: []Token{{"ada", ada, daily}}}, agent: reckon.Config{Tools: []reckon.Tool{tool}, Now: now}})
	run := s.ask("go")
	s.await(run, reckon.MaxCost)
	for _, again := range [][2]string{{run + "/resume", ""}, {run + "/messages", `{"question":"go"}`}, {"/v1/runs", `{"question":"go"}`}} {
		if a := s.post(again[0], again[1]); a.StatusCode == http.StatusAccepted {
			s.await(a.run(), reckon.MaxCost)
		} else if a.is(http.StatusTooManyRequests, "is spent"); a.Header.Get("Retry-After") != "3600" {
			t.Errorf("Retry-After: %s", a.Header.Get("Retry-After"))
		}
	}
	if spent := model.Cost(); spent > daily || spent < daily/2 {
		t.Errorf("$%f were spent under a cap of $%g", spent, daily)
	}
	days.Add(1)
	if r := s.await(s.ask("go"), reckon.MaxCost); *r.CostUSD < daily/2 {
		t.Errorf("the next day's run had $%f", *r.CostUSD)
	}
}

func TestAToolsLimitHoldsAcrossConversations(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var running, overlaps atomic.Int32
		slow := reckon.NewTool("slow", "Takes a while.", func(context.Context, struct{}) (string, error) {
			overlaps.Add(running.Add(1) - 1)
			defer running.Add(-1)
			time.Sleep(time.Second)
			return "done", nil
		})
		slow.MaxParallel = 1
		model := reckontest.Config{InMemory: true}.Start(t, reckontest.Rounds(reckontest.Reply(reckontest.Call("slow", nil)), reckontest.Say("Done.")))
		s := simulate(t, model, options{agent: reckon.Config{Tools: []reckon.Tool{slow}}, equip: reader, asking: []reckon.Tool{asker}})
		for _, run := range []string{
			s.ask("Plain."), s.post("/v1/runs", `{"question":"From the page.","interactive":true}`).run(),
			s.upload("/v1/runs", "With a file.", "a.csv", "1").run(), s.upload("/v1/runs", "With another.", "b.csv", "2").run(),
		} {
			s.await(run, reckon.Done)
		}
		if overlaps.Load() > 0 {
			t.Error("a tool that runs one at a time had several calls at once")
		}
	})
}
