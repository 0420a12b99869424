package eval_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/eval"
	rt "github.com/reckon/reckon/reckontest"
)

func suiteOf(t *testing.T, yaml string) *eval.Suite {
	return must(eval.Read(write(t, "suite.yaml", yaml)))
}

func TestAScorerDecidesAndCanBeChangedForNothing(t *testing.T) {
	srv := rt.Start(t, rt.Rounds(rt.Reply(rt.Call("look", `{"at":"sky"}`)), rt.Say("It is blue.")))
	cfg, outage := configFor(srv, eval.Tools), errors.New("no grader")
	cfg.Dir = t.TempDir()
	for _, c := range []struct {
		scorer eval.Scorer
		want   string
	}{
		{func(context.Context, eval.Response) (eval.Score, error) { return eval.Score{Correct: true}, outage }, "failed false  true"},
		{func(context.Context, eval.Response) (eval.Score, error) { panic("oops") }, "failed false  true"},
		{func(_ context.Context, r eval.Response) (eval.Score, error) {
			return eval.Score{Correct: strings.Contains(r.Text, r.Task.Answer.(string)), Reason: string(r.Calls[0].Input)}, nil
		}, `scored true {"at":"sky"} false`},
		{func(context.Context, eval.Response) (eval.Score, error) { return eval.Score{Reason: "curt"}, nil }, "scored false curt false"},
	} {
		report, err := eval.Run(t.Context(), &eval.Suite{Tasks: []eval.Task{{Question: "Which colour?", Answer: "blue", Scorer: c.scorer}}}, cfg)
		if r := report.Trials[0]; fmt.Sprintf("%s %t %s %t", r.State, r.Correct, r.Reason, err != nil) != c.want {
			t.Errorf("want %s, got %+v and %v", c.want, r, err)
		}
	}
	if len(srv.Requests()) != 2 || srv.Last().Question != "Which colour?" {
		t.Errorf("%d requests for %q", len(srv.Requests()), srv.Last().Question)
	}
}

func TestChecksOnCalls(t *testing.T) {
	srv := rt.Start(t, rt.Rounds(
		rt.Reply(rt.Call("look", `{"order":17,"sql":["SELECT\n\"a\""]}`), rt.Call("refund", `{"order":1}`), rt.Call("broken", "{}")),
		rt.Reply(rt.Call("refund", `{"order":17.0}`), rt.Call("script", "{}")), rt.Say("ANSWER: 1")))
	cfg := configFor(srv, eval.Code)
	cfg.Dir = t.TempDir()
	idle := cfg.Agent.Tools[0].Run
	cfg.Agent.Tools[1].Run = func(ctx context.Context, _ json.RawMessage) (any, error) {
		_, err := reckon.ScopeOf(ctx).Call(ctx, "look", json.RawMessage(`{"order":99}`))
		return "", err
	}
	cfg.Agent.Tools = append(cfg.Agent.Tools, reckon.Tool{Name: "refund", Run: idle}, reckon.Tool{Name: "erase", Run: idle},
		reckon.Tool{Name: "broken", Run: func(context.Context, json.RawMessage) (any, error) { return nil, errors.New("down") }})
	for check, want := range map[string]string{
		`look`:                                 "",
		`erase`:                                "erase had 0 successful calls, and needs at least 1",
		`broken`:                               "broken had 0 successful calls, and needs at least 1",
		`{tool: erase, max: 0}`:                "",
		`{tool: broken, max: 0}`:               "broken had 1 call, and may have at most 0",
		`{tool: refund, min: 2, max: 2}`:       "",
		`{max: 5}`:                             "the run had 6 calls, and may have at most 5",
		`{tool: look, input: {order: 99}}`:     "",
		`{tool: refund, input: {order: "17"}}`: `refund with {"order":"17"} had 0 successful calls, and needs at least 1`,
		`{tool: look, contains: "select\n\"A\""}`: "",
		`{contains: order, max: 0}`:               "",
		`{tool: refund, after: look}`:             "refund was called before look had a result",
		`{tool: script, after: broken}`:           "script was called before broken had a result",

		`{tool: refund, input: {order: 17}, min: 1, after: look}`: "",
	} {
		trial := must(eval.Run(t.Context(), suiteOf(t, "question: Go.\nanswer: 1\ncalls:\n- "+check), cfg)).Trials[0]
		if trial.Reason != want || trial.Correct != (want == "") {
			t.Errorf("%s: right is %t, because %q", check, trial.Correct, trial.Reason)
		}
	}
	if len(srv.Requests()) != 3 {
		t.Errorf("changing the checks took %d requests", len(srv.Requests()))
	}
	if must(eval.Run(t.Context(), suiteOf(t, "{question: Go., answer: 2, calls: look}"), cfg)).Trials[0].Correct {
		t.Error("the right calls made up for a wrong answer")
	}
	cfg.Modes = []eval.Mode{eval.Code, eval.Both, eval.Thinking}
	if r := must(eval.Run(t.Context(), suiteOf(t, "{question: Go., calls: script}"), cfg)).Trials; !r[0].Correct || r[1].State != eval.Skipped || r[2].State != eval.Skipped {
		t.Errorf("%+v", r)
	}
}

func TestChecksThatCouldNotWorkAreRefused(t *testing.T) {
	cfg := configFor(rt.Start(t), eval.Tools)
	cfg.Agent.Redact.Secrets = []string{"open-sesame-4711"}
	for check, want := range map[string]string{
		`{tool: lok, max: 0}`: "tools are: look, script", `{tool: look, after: x}`: `"x"`, `{min: 2, max: 1}`: "less than min", `{max: few}`: "whole number",
		`{never: look}`: "not a key", `{after: look}`: "needs a tool", `{input: 3}`: "input must", `3`: "a tool's name", `{contains: open-sesame-4711, max: 0}`: "redaction",
	} {
		suite, err := eval.Read(write(t, "suite.yaml", "question: Go.\ncalls:\n- "+check))
		if err == nil {
			_, err = eval.Run(t.Context(), suite, cfg)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", check, err)
		}
	}
}

func TestAllThatIsAddedIsReported(t *testing.T) {
	for _, c := range []struct {
		modes    []eval.Mode
		verbatim bool
		added    int
	}{{eval.Modes(), false, 8}, {[]eval.Mode{eval.Auto}, false, 2}, {nil, true, 0}} {
		srv := rt.Start(t, rt.Rounds(rt.Say("1")))
		cfg := configFor(srv, c.modes...)
		cfg.Verbatim, cfg.Agent.System = c.verbatim, "Be brief."
		report := must(eval.Run(t.Context(), suiteOf(t, "[{question: Go., answer: 1}, {question: Go., answer: [1]}]"), cfg))
		if len(report.Added) != c.added || report.Modes[0].Correct != 2 {
			t.Errorf("%v: %d right, and added %q", c, report.Modes[0].Correct, report.Added)
		}
		for _, r := range srv.Requests() {
			sent := r.System + r.Question
			for _, tool := range r.Tools {
				sent += tool.Description
			}
			for _, a := range report.Added {
				sent = strings.ReplaceAll(sent, "\n\n"+a.Text, "")
			}
			if own := "Be brief.Go.Looks.Runs code."; !strings.HasPrefix(own, sent) {
				t.Errorf("%v: less what is reported, it sent %q", c, sent)
			}
		}
	}
}

func TestFiguresAreSentBackAsOutsideAnEvaluation(t *testing.T) {
	srv := rt.Start(t, rt.Reply(rt.Call("look", "{}")), rt.Say("ANSWER: 382,068"), rt.Say("ANSWER: 328,068"))
	cfg := configFor(srv, eval.Auto)
	cfg.Agent.Verify, cfg.Agent.Tools[0].Run = reckon.VerifyRepair, func(context.Context, json.RawMessage) (any, error) { return 328068, nil }
	if r := must(eval.Run(t.Context(), suiteOf(t, "{question: Total?, answer: 328068}"), cfg)).Trials[0]; !r.Correct || r.Traced != 1 {
		t.Errorf("%+v", r)
	}
}

// missing is a model that answers sums, but gets those of some numbers wrong.
func missing(numbers ...int) rt.Turn {
	return rt.Script(func(r *rt.Request) rt.Turn {
		var n int
		if _, _ = fmt.Sscanf(r.Question, "What is %d", &n); slices.Contains(numbers, n) {
			n = -7
		}
		return rt.Say(fmt.Sprint(n + 1))
	})
}

func TestBaseline(t *testing.T) {
	first := configFor(rt.Start(t, missing(0)), eval.Tools)
	first.Dir = t.TempDir()
	must(eval.Run(t.Context(), sums(10), first))
	moved := sums(11)
	slices.Reverse(moved.Tasks)
	old := write(t, "old.json", strings.ReplaceAll(string(must(os.ReadFile(filepath.Join(first.Dir, "results.json")))), "question_digest", "other"))
	for _, c := range []struct {
		name, baseline, model string
		suite                 *eval.Suite
		misses                []int
		drop                  float64
		want                  string
	}{
		{"the same", first.Dir, "", sums(10), []int{0}, 0, "10 [] [] 0 false"},
		{"a loss", first.Dir, "", sums(10), []int{0, 4}, 0, "10 [5] [] 0 true"},
		{"a loss that is allowed", first.Dir, "", sums(10), []int{0, 4}, 10, "10 [5] [] 0 false"},
		{"a loss and a gain", first.Dir, "", sums(10), []int{4}, 0, "10 [5] [1] 0 false"},
		{"another model", first.Dir, "claude-haiku-5-5", sums(10), []int{0, 4}, 9, "10 [5] [] 0 true"},
		{"moved and new tasks", first.Dir, "", moved, []int{0, 10}, 0, "10 [] [] 1 false"},
		{"the first release's results", old, "", sums(8), []int{0, 4}, 0, "8 [5] [] 2 true"},
	} {
		cfg := configFor(rt.Start(t, missing(c.misses...)), eval.Tools)
		cfg.Baseline, cfg.MaxDrop, cfg.Agent.Model = c.baseline, c.drop, c.model
		report, err := eval.Run(t.Context(), c.suite, cfg)
		if got := report.Changes[0]; fmt.Sprint(got.Tasks, got.Lost, got.Gained, got.Uncompared, got.Regressed) != c.want || errors.Is(err, eval.ErrRegressed) != got.Regressed {
			t.Errorf("%s: %v, error %v", c.name, got, err)
		}
	}

	// A gate that could not fail is refused before anything is sent.
	for want, change := range map[string]func(*eval.Config, *eval.Suite){
		"copy it elsewhere":  func(c *eval.Config, _ *eval.Suite) { c.Dir = first.Dir },
		"no one mode":        func(c *eval.Config, _ *eval.Suite) { c.Modes = []eval.Mode{eval.Tools, eval.Both} },
		"none of these":      func(_ *eval.Config, s *eval.Suite) { s.Tasks[0].Question = "Why?" },
		"not the results":    func(c *eval.Config, _ *eval.Suite) { c.Baseline = write(t, "a.json", "{}") },
		"could read the ans": func(c *eval.Config, _ *eval.Suite) { c.Baseline, c.Data = old, []string{filepath.Dir(old)} },
	} {
		cfg, suite := configFor(rt.Start(t), eval.Tools), sums(1)
		cfg.Baseline = first.Dir
		change(&cfg, suite)
		if report, err := eval.Run(t.Context(), suite, cfg); report != nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestAGateRestsOnItsOwnRuns(t *testing.T) {
	for _, batch := range []bool{false, true} {
		srv := rt.Config{BatchTime: time.Hour}.Start(t, missing().Times(3))
		cfg := batchConfig(t, srv, eval.Tools)
		cfg.Batch, cfg.NoWait, cfg.Parallel = batch, batch, 1
		must(untilFetched(t, srv, sums(3), cfg))
		accepted := write(t, "accepted.json", string(must(os.ReadFile(filepath.Join(cfg.Dir, "results.json")))))

		cfg.Baseline = accepted
		if report, _ := eval.Run(t.Context(), suiteOf(t, "{question: Why?, answer: 1}"), cfg); report != nil {
			t.Fatal("a suite that the baseline lacks was run")
		}
		for _, step := range []struct {
			name, baseline string
			turns          []rt.Turn
			want           string // replies paid for, complete, regressed
		}{
			{"no gate, after one was refused", "", nil, "0 true false"},
			{"a change that no setting shows", accepted, []rt.Turn{missing(1).Times(3)}, "3 true true"},
			{"the change undone, and a failure", accepted, []rt.Turn{rt.Fail(400, "no"), missing()}, "2 false false"},
			{"resuming", accepted, nil, "1 true false"},
			{"once more", accepted, nil, "3 true false"},
		} {
			srv.Add(step.turns...)
			before := len(srv.Requests())
			cfg.Baseline = step.baseline
			report, err := untilFetched(t, srv, sums(3), cfg)
			paid := slices.DeleteFunc(slices.Clone(srv.Requests()[before:]), func(r *rt.Request) bool { return r.Cost == 0 })
			if got := fmt.Sprint(len(paid), report.Complete, errors.Is(err, eval.ErrRegressed)); got != step.want {
				t.Errorf("batch %v, %s: got %s, want %s; error %v", batch, step.name, got, step.want, err)
			}
			if math.Abs(report.SpentUSD-*report.Modes[0].CostUSD) > 1e-9 {
				t.Errorf("batch %v, %s: $%f counts against the cap, for runs of $%f", batch, step.name, report.SpentUSD, *report.Modes[0].CostUSD)
			}
		}
	}
}

func TestAGateResumesOnlyItsOwnProgramsRuns(t *testing.T) {
	first := configFor(rt.Start(t, missing()), eval.Tools)
	first.Dir = t.TempDir()
	must(eval.Run(t.Context(), sums(3), first))

	srv := rt.Start(t, rt.Fail(400, "no"), missing().Times(2), missing(0, 1, 2))
	cfg := configFor(srv, eval.Tools)
	cfg.Dir, cfg.Baseline = t.TempDir(), first.Dir
	if report, _ := eval.Run(t.Context(), sums(3), cfg); report.Complete {
		t.Fatal("no run failed")
	}
	log := filepath.Join(cfg.Dir, "log.jsonl")
	write(t, log, strings.Replace(string(must(os.ReadFile(log))), `"program":"`, `"program":"older`, 1))
	if report, _ := eval.Run(t.Context(), sums(3), cfg); len(report.Changes[0].Lost) != 3 {
		t.Error(report.Changes)
	}
}
