package eval_test

import (
	"errors"
	"math"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon/eval"
	"github.com/reckon/reckon/journal"
	rt "github.com/reckon/reckon/reckontest"
)

func batchConfig(t *testing.T, srv *rt.Server, modes ...eval.Mode) eval.Config {
	cfg := configFor(srv, modes...)
	cfg.Dir, cfg.Batch, cfg.NoWait = t.TempDir(), true, true
	store := must(journal.Open(t.Context(), filepath.Join(cfg.Dir, "journal.db")))
	t.Cleanup(func() { store.Close() })
	cfg.Agent.Journal, cfg.Agent.Cache = store, "off"
	return cfg
}

// untilFetched repeats an evaluation, an hour apart, for as long as it waits.
func untilFetched(t *testing.T, srv *rt.Server, suite *eval.Suite, cfg eval.Config) (*eval.Report, error) {
	for {
		if report, err := eval.Run(t.Context(), suite, cfg); !errors.Is(err, eval.ErrWaiting) {
			return report, err
		}
		srv.Advance(time.Hour)
	}
}

func TestAllModesShareBatchesAtHalfPrice(t *testing.T) {
	suite := sums(3)
	suite.Tasks[0].Calls, suite.Tasks[1].Data = []eval.CallCheck{{Tool: "look"}}, []string{write(t, "a.csv", "n\n1\n")}
	model := rt.Script(func(r *rt.Request) rt.Turn {
		if r.Round == 0 && strings.HasPrefix(r.Question, "What is 0") {
			return rt.Reply(rt.Call("look", "{}"))
		}
		return fromKey(suite)(r)
	})
	srv := rt.Config{BatchTime: time.Hour}.Start(t, model)
	cfg := batchConfig(t, srv, eval.Tools, eval.Both)
	cfg.MaxCost, cfg.Models = 50, []string{"claude-haiku-5-5", "claude-opus-5-5"}
	var report *eval.Report
	for range 2 { // the second time repeats nothing
		report = must(untilFetched(t, srv, suite, cfg))
	}
	batches := map[string]int{}
	for _, r := range srv.Requests() {
		if r.Cost > 0 {
			batches[r.Batch]++
		}
	}
	if len(batches) != 2 || batches[""] > 0 || math.Abs(report.SpentUSD-srv.Cost()) > 1e-9 {
		t.Errorf("requests by batch %v; spent $%f, billed $%f", batches, report.SpentUSD, srv.Cost())
	}
	cfg.Batch, cfg.NoWait = false, false
	for i, direct := range must(eval.Run(t.Context(), suite, cfg)).Modes {
		if s := report.Modes[i]; s.Correct != 3 || math.Abs(*s.CostUSD / *direct.CostUSD - 0.5) > 0.02 {
			t.Errorf("%s: %d right for $%f, against $%f", s.Name, s.Correct, *s.CostUSD, *direct.CostUSD)
		}
	}
}

func TestTheCapCoversBatchesThatAreLeftBehind(t *testing.T) {
	srv := rt.Config{BatchTime: time.Hour}.Start(t, rt.Rounds(rt.Reply(rt.Think("Hm.").Tokens(3000), rt.Text("ANSWER: 1"))))
	cfg := batchConfig(t, srv, eval.Both, eval.Code)
	cfg.MaxCost, cfg.Agent.MaxTokens = 0.3, 3200
	if _, err := eval.Run(t.Context(), sums(8), cfg); !errors.Is(err, eval.ErrWaiting) {
		t.Fatal(err)
	}
	for _, system := range []string{"Be brief.", ""} { // other runs, and then the first again
		cfg.Agent.System = system
		if _, err := untilFetched(t, srv, sums(8), cfg); !errors.Is(err, eval.ErrMaxCost) {
			t.Fatal(err)
		}
	}
	if bill := srv.Cost(); bill > cfg.MaxCost || bill < cfg.MaxCost/2 {
		t.Errorf("billed $%f of $%f", bill, cfg.MaxCost)
	}
	cfg.MaxCost = 5
	if report := must(untilFetched(t, srv, sums(8), cfg)); !report.Complete || math.Abs(report.SpentUSD-srv.Cost()) > 1e-9 {
		t.Errorf("spent $%f, billed $%f", report.SpentUSD, srv.Cost())
	}
}

func TestInABatchAFailureIsNotAWrongAnswer(t *testing.T) {
	srv := rt.Config{BatchTime: time.Hour}.Start(t, rt.Fail(400, "no"), rt.Reply().Refuse("general_harms", ""), missing())
	cfg := batchConfig(t, srv, eval.Tools)
	if report, err := untilFetched(t, srv, sums(3), cfg); err == nil || report.Modes[0].Failed != 1 || report.Modes[0].Tasks != 2 {
		t.Fatalf("%+v, error %v", report.Modes[0], err)
	}
	if s := must(untilFetched(t, srv, sums(3), cfg)).Modes[0]; s.Tasks != 3 || s.Correct != 2 {
		t.Errorf("%+v", s)
	}
}
