package eval_test

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/eval"
	"github.com/reckon/reckon/reckontest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, name, content string) string {
	t.Helper()
	if !filepath.IsAbs(name) {
		name = filepath.Join(t.TempDir(), name)
	}
	if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return name
}

// fromKey is a model that looks each answer up.
func fromKey(suite *eval.Suite) func(*reckontest.Request) reckontest.Turn {
	return func(r *reckontest.Request) reckontest.Turn {
		task := suite.Tasks[slices.IndexFunc(suite.Tasks, func(t eval.Task) bool { return strings.HasPrefix(r.Question, t.Question+"\n") })]
		return reckontest.Reply(reckontest.Think("I know this."), reckontest.Text(fmt.Sprintf("Here it is.\nANSWER: %s", must(json.Marshal(task.Answer)))))
	}
}

// configFor has an agent with one plain tool and one that stands for code.
func configFor(srv *reckontest.Server, modes ...eval.Mode) eval.Config {
	idle := func(context.Context, json.RawMessage) (any, error) { return "", nil }
	return eval.Config{
		Modes: modes,
		Equip: func(context.Context, *reckon.Config, []string) (func(), error) { return nil, nil },
		Agent: reckon.Config{BaseURL: srv.URL, APIKey: "dummy", Retries: -1, Tools: []reckon.Tool{
			{Name: "look", Description: "Looks.", Run: idle},
			{Name: "script", Description: "Runs.", Run: idle, Describe: func([]reckon.Tool, int) string { return "Runs code." }},
		}},
	}
}

func sums(n int) *eval.Suite {
	suite := &eval.Suite{Name: "sums"}
	for i := range n {
		suite.Tasks = append(suite.Tasks, eval.Task{Question: fmt.Sprintf("What is %d + 1?", i), Answer: i + 1})
	}
	return suite
}

// checkExtremes holds a suite to 100% for a model that has the key, and to near zero for any that always says the same.
func checkExtremes(t *testing.T, suite *eval.Suite, constants ...string) {
	t.Helper()
	score := func(model reckontest.Turn) eval.Summary {
		return must(eval.Run(t.Context(), suite, configFor(reckontest.Start(t, model), eval.Tools))).Modes[0]
	}
	if s := score(reckontest.Script(fromKey(suite))); s.Correct != len(suite.Tasks) {
		t.Errorf("the key scores %d of %d", s.Correct, len(suite.Tasks))
	}
	for _, reply := range constants {
		if s := score(reckontest.Rounds(reckontest.Say(reply))); s.Tasks != len(suite.Tasks) || s.Accuracy > 0.07 {
			t.Errorf("%q scores %d of %d", reply, s.Correct, s.Tasks)
		}
	}
}

func TestBuiltInSuites(t *testing.T) {
	for _, suite := range []*eval.Suite{eval.JSON100(), must(eval.Sales(t.TempDir()))} {
		checkExtremes(t, suite, "ANSWER: 5", "ANSWER: []", "0 1 2 3 4 5 6 7 8 9 Lyon Fez Cycling Footwear")
	}
}

func TestWhatEachModeSends(t *testing.T) {
	suite := sums(1)
	suite.Tasks[0].Data = []string{"stock=" + write(t, "s.csv", "item\nlantern\n")}
	for mode, want := range map[eval.Mode]string{
		eval.Tools: "low [look] false", eval.Thinking: "high [] true", eval.Both: "high [look] false",
		eval.Code: "high [look script] false", eval.Auto: "max [look script] false",
	} {
		srv := reckontest.Start(t, reckontest.Say("1"))
		cfg := configFor(srv, mode)
		cfg.Depths = []reckon.Depth{reckon.Deep}
		cfg.Agent.Thinking.Policy = func(question string, _ int) (reckon.Depth, string) {
			if strings.Contains(question, "ANSWER:") {
				t.Errorf("the policy read more than the question: %q", question)
			}
			return reckon.Maximum, ""
		}
		must(eval.Run(t.Context(), suite, cfg))
		var tools []string
		for _, tool := range srv.Last().Tools {
			tools = append(tools, tool.Name)
		}
		if got := fmt.Sprint(srv.Last().Effort, " ", tools, " ", strings.Contains(srv.Last().System, "lantern")); got != want {
			t.Errorf("%s sends effort, tools and data of %q, want %q", mode, got, want)
		}
	}
}

func TestDataThatCannotBeInlinedIsSkipped(t *testing.T) {
	suite := sums(3)
	suite.Tasks[0].Data = []string{write(t, "a.sqlite", "SQLite")}
	suite.Tasks[1].Data = []string{write(t, "a.csv", strings.Repeat("1\n", 300_000))}
	report := must(eval.Run(t.Context(), suite, configFor(reckontest.Start(t, reckontest.Script(fromKey(suite))), eval.Thinking, eval.Both)))
	if s := report.Modes[0]; s.Skipped != 2 || s.Tasks != 1 || s.Recommended || !report.Complete || len(report.Gaps()) != 1 {
		t.Errorf("%+v, gaps %q", s, report.Gaps())
	}
}

func TestCacheIsWarmedAndCostsAddUp(t *testing.T) {
	suite := sums(16)
	srv := reckontest.Start(t, reckontest.Script(fromKey(suite)))
	cfg := configFor(srv, eval.Both)
	cfg.Agent.System = strings.Repeat("Be careful. ", 1000)
	s := must(eval.Run(t.Context(), suite, cfg)).Modes[0]
	for _, r := range srv.Requests()[1:] {
		if r.Usage.CacheRead == 0 {
			t.Errorf("%q missed the cache", r.Question)
		}
	}
	if math.Abs(*s.CostUSD-srv.Cost()) > 1e-9 || *s.CostPerCorrectUSD != *s.CostUSD/16 || s.CacheHitRate < 0.8 || s.MeanRounds != 1 || s.MeanThinking == 0 {
		t.Errorf("%+v, billed $%f", s, srv.Cost())
	}
}

func TestRunsAreConcurrent(t *testing.T) {
	var arrived atomic.Int32
	all := make(chan struct{})
	srv := reckontest.Start(t, reckontest.Script(func(*reckontest.Request) reckontest.Turn {
		if arrived.Add(1) == 4 {
			close(all)
		}
		return reckontest.Reply(reckontest.Text("ANSWER: "), reckontest.Wait(all), reckontest.Text("1"))
	}))
	must(eval.Run(t.Context(), sums(4), configFor(srv, eval.Tools))) // it would never end otherwise
}

func TestCapHoldsAcrossSittings(t *testing.T) {
	suite := sums(30)
	srv := reckontest.Start(t, reckontest.Script(func(*reckontest.Request) reckontest.Turn {
		return reckontest.Reply(reckontest.Think("Hm.").Tokens(400), reckontest.Text("ANSWER: 1"))
	}))
	cfg := configFor(srv, eval.Both)
	cfg.Dir, cfg.MaxCost = t.TempDir(), 0.1
	for range 2 {
		report, err := eval.Run(t.Context(), suite, cfg)
		if s := report.Modes[0]; !errors.Is(err, eval.ErrMaxCost) || srv.Cost() > 0.1 || s.Tasks == 0 || s.Pending == 0 || report.Complete {
			t.Fatalf("error %v after $%f: %+v", err, srv.Cost(), s)
		}
	}
	cfg.MaxCost = 5
	if report := must(eval.Run(t.Context(), suite, cfg)); !report.Complete || math.Abs(report.SpentUSD-srv.Cost()) > 1e-9 {
		t.Errorf("complete %v after $%f; billed $%f", report.Complete, report.SpentUSD, srv.Cost())
	}
}

func TestOnlyWhatChangedRunsAgain(t *testing.T) {
	suite, data := sums(6), write(t, "a.csv", "n\n1\n")
	suite.Tasks[5].Data = []string{data}
	srv := reckontest.Start(t, reckontest.Script(fromKey(sums(6))))
	cfg := configFor(srv, eval.Tools)
	cfg.Dir, cfg.Parallel = t.TempDir(), 1
	ctx, cancel := context.WithCancel(t.Context())
	cfg.Progress = func(p eval.Progress) {
		if p.Done == 2 {
			cancel()
		}
	}
	if _, err := eval.Run(ctx, suite, cfg); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	log := filepath.Join(cfg.Dir, "log.jsonl")
	for _, step := range []struct {
		name              string
		change            func()
		requests, correct int
	}{
		{"a crash", func() { write(t, log, string(must(os.ReadFile(log)))+`{"key":"cut`) }, 4, 6},
		{"nothing", func() {}, 0, 6},
		{"an expected answer", func() { suite.Tasks[0].Answer = 99 }, 0, 5},
		{"data", func() { write(t, data, "n\n2\n") }, 1, 5},
		{"the system prompt", func() { cfg.Agent.System = "Be brief." }, 6, 5},
		{"a tool that comes with the data", func() {
			cfg.Equip = func(_ context.Context, agent *reckon.Config, _ []string) (func(), error) {
				agent.Tools[0].Description = "Looks at one table."
				return nil, nil
			}
		}, 1, 5},
		{"the description of code", func() { cfg.Agent.Tools[1].Describe = func([]reckon.Tool, int) string { return "Runs R." } }, 6, 5},
	} {
		before := len(srv.Requests())
		step.change()
		if s := must(eval.Run(t.Context(), suite, cfg)).Modes[0]; len(srv.Requests())-before != step.requests || s.Correct != step.correct {
			t.Errorf("after %s: %d requests and %d right", step.name, len(srv.Requests())-before, s.Correct)
		}
	}
}

func TestFailuresAreNotWrongAnswers(t *testing.T) {
	suite := sums(5)
	srv := reckontest.Start(t, reckontest.Fail(http.StatusUnauthorized, "invalid x-api-key"), reckontest.Fail(529, "Overloaded"), reckontest.Script(fromKey(suite)))
	cfg := configFor(srv, eval.Tools)
	cfg.Dir = t.TempDir()
	for i, want := range []string{"0 1 4 true", "4 1 0 true", "5 0 0 false"} {
		report, err := eval.Run(t.Context(), suite, cfg)
		if s := report.Modes[0]; fmt.Sprint(s.Correct, s.Failed, s.Pending, err != nil) != want || s.Tasks != s.Correct {
			t.Errorf("sitting %d: %+v, error %v", i+1, s, err)
		}
	}
}

func TestRecommendation(t *testing.T) {
	for misses, want := range map[int]string{0: "within noise on 40 tasks", 5: "within noise on 40 tasks", 6: `Use "both"`} {
		suite := sums(40)
		srv := reckontest.Start(t, reckontest.Script(func(r *reckontest.Request) reckontest.Turn {
			var n int
			_, _ = fmt.Sscanf(r.Question, "What is %d", &n)
			if r.Effort != "low" {
				return reckontest.Reply(reckontest.Think("Hm.").Tokens(500), reckontest.Text(fmt.Sprint(n+1)))
			} else if n < misses {
				n = -7
			}
			return reckontest.Say(fmt.Sprint(n + 1))
		}))
		// Six losses to none have a chance of 1 in 32, and five of 1 in 16.
		report := must(eval.Run(t.Context(), suite, configFor(srv, eval.Tools, eval.Both)))
		if !strings.Contains(report.Recommendation, want) || report.Modes[0].Recommended != (misses < 6) {
			t.Errorf("%d misses: %s", misses, report.Recommendation)
		}
		if s := report.Modes[0]; misses == 5 && fmt.Sprintf("%.4f %.4f", s.Low, s.High) != "0.7389 0.9454" {
			t.Errorf("35 of 40 gives %f to %f", s.Low, s.High)
		}
	}
}

func TestAnswersStayText(t *testing.T) {
	cfg := configFor(reckontest.Start(t, reckontest.Rounds(reckontest.Say("ANSWER: =1+1;@A1<b>"))), eval.Tools)
	cfg.Dir = t.TempDir()
	report := must(eval.Run(t.Context(), &eval.Suite{Name: "<b>", Tasks: []eval.Task{{ID: "+x", Question: "<b>?", Answer: -3}}}, cfg))
	read := func(name string) string { return string(must(os.ReadFile(filepath.Join(cfg.Dir, name)))) }
	if row := must(csv.NewReader(strings.NewReader(read("trials.csv"))).ReadAll())[1]; row[0] != "'+x" || row[6] != "-3" || row[7] != "'=1+1;'@A1<b>" {
		t.Errorf("row %q", row)
	}
	link := report.Trials[0].Report
	if page := read(eval.Page); strings.Contains(page, "<b>") || !strings.Contains(page, `href="`+link+`"`) || !strings.Contains(read(link), "=1") {
		t.Errorf("page:\n%s", page)
	}
}

// A kill leaves the log as it stood, which a copy taken during a run shows.
func TestTheFolderIsGuardedDuringARun(t *testing.T) {
	srv := reckontest.Start(t, reckontest.Rounds(reckontest.Reply(reckontest.Call("look", "{}")), reckontest.Say("1")))
	cfg := configFor(srv, eval.Tools)
	cfg.Dir = t.TempDir()
	rival, killed := cfg, configFor(reckontest.Start(t, reckontest.Say("1")), eval.Tools)
	killed.Dir = t.TempDir()
	var paid float64
	var refusal error
	cfg.Agent.Tools = slices.Clone(cfg.Agent.Tools)
	cfg.Agent.Tools[0].Run = func(context.Context, json.RawMessage) (any, error) {
		paid = srv.Cost()
		_, refusal = eval.Run(t.Context(), sums(1), rival)
		return "", os.CopyFS(killed.Dir, os.DirFS(cfg.Dir))
	}
	if report := must(eval.Run(t.Context(), sums(1), cfg)); math.Abs(report.SpentUSD-srv.Cost()) > 1e-9 {
		t.Errorf("spent $%f, billed $%f", report.SpentUSD, srv.Cost())
	}
	if refusal == nil || !strings.Contains(refusal.Error(), "another evaluation") {
		t.Errorf("a second evaluation in the folder gave %v", refusal)
	}
	if report := must(eval.Run(t.Context(), sums(1), killed)); math.Abs(report.SpentUSD-*report.Modes[0].CostUSD-paid) > 1e-9 {
		t.Errorf("spent $%f in all, though the killed run had cost $%f", report.SpentUSD, paid)
	}
}

func TestTheAnswersAreNotAmongTheData(t *testing.T) {
	const task = `{"question": "How many?", "data": ".", "answer": 4711}`
	for _, c := range []struct{ suite, results, want string }{
		{"suite.yaml", "reckon-out/eval", ""}, {"suite.jsonl", "reckon-out/eval", "suite.jsonl"}, {"suite.yaml", "results", "log.jsonl"},
	} {
		dir := filepath.Dir(write(t, "stock.csv", "item\nlantern\n"))
		write(t, filepath.Join(dir, "README.md"), "Count the lamps.")
		write(t, filepath.Join(dir, "login.json"), `{"password": "pw4711"}`)
		srv := reckontest.Start(t, reckontest.Rounds(reckontest.Say("1")))
		cfg := configFor(srv, eval.Thinking)
		cfg.Dir = filepath.Join(dir, c.results)
		_, err := eval.Run(t.Context(), must(eval.Read(write(t, filepath.Join(dir, c.suite), task))), cfg)
		if c.want != "" && (err == nil || !strings.Contains(err.Error(), c.want) || len(srv.Requests()) > 0) {
			t.Errorf("%v: error %v", c, err)
		} else if c.want == "" && (err != nil || len(srv.Requests()) != 1 || !strings.Contains(srv.Last().System, "lantern") || !strings.Contains(srv.Last().System, "lamps") || strings.Contains(srv.Last().System, "4711")) {
			t.Errorf("%v: error %v after %d requests", c, err, len(srv.Requests()))
		}
	}
}

func TestALargeFileWithSecretsIsNotPutInAPrompt(t *testing.T) {
	users := "[" + strings.Repeat(`{"name": "Ann", "town": "Leeds"},`, 10_000) + `{"name": "Bo", "password": "pw4711x9"}]`
	file := write(t, "users.json", users)
	for data, sent := range map[string]int{filepath.Dir(file): 0, file: 1} { // the user has named the second
		srv := reckontest.Start(t, reckontest.Rounds(reckontest.Say("1")))
		cfg := configFor(srv, eval.Thinking)
		cfg.Data = []string{data}
		report := must(eval.Run(t.Context(), sums(1), cfg))
		if explained := strings.Contains(string(must(json.Marshal(report))), "passwords or keys"); len(srv.Requests()) != sent || explained != (sent == 0) {
			t.Errorf("%s: %d requests, and the report is %+v", data, len(srv.Requests()), report)
		}
	}
}

func TestALateSecretInALargeTableIsNotPutInAPrompt(t *testing.T) {
	const hash = "$2b$12$R9h/cIPz0gi.URNNX3kh2OPST9/PgBkqquzi.Ss7KIUgO2t0jWMUW" // which is data in a large table
	for password, sent := range map[string]int{"pw4711x9": 0, hash: 1} {
		file := write(t, "users.csv", "name,town,password\n"+strings.Repeat("Ann,Leeds,\n", 30_000)+"Bo,York,"+password+"\n")
		srv := reckontest.Start(t, reckontest.Rounds(reckontest.Say("1")))
		cfg := configFor(srv, eval.Thinking)
		cfg.Data = []string{filepath.Dir(file)}
		must(eval.Run(t.Context(), sums(1), cfg))
		if n := len(srv.Requests()); n != sent {
			t.Errorf("%s: %d requests", password, n)
		}
	}
}

// Here the two modes ask the same, so the second would find it all in the cache of the first.
func TestNoModeProfitsFromAnother(t *testing.T) {
	suite := sums(4)
	cfg := configFor(reckontest.Config{BytesPerToken: 4}.Start(t, reckontest.Script(fromKey(suite))), eval.Code, eval.Auto)
	cfg.Agent.System, cfg.Parallel = strings.Repeat("Be careful. ", 1000), 1
	cfg.Agent.Tools[0].Description = strings.Repeat("Looks. ", 1000)
	cfg.Agent.Thinking.Policy = func(string, int) (reckon.Depth, string) { return reckon.Standard, "" }
	if m := must(eval.Run(t.Context(), suite, cfg)).Modes; *m[0].CostUSD != *m[1].CostUSD {
		t.Errorf("code costs $%f, and auto $%f", *m[0].CostUSD, *m[1].CostUSD)
	}
}

func TestACeilingIsSummedAsOne(t *testing.T) {
	suite := sums(2)
	cfg := configFor(reckontest.Start(t, reckontest.Reply(reckontest.Text("It"), reckontest.Cut()), reckontest.Script(fromKey(suite))), eval.Tools)
	cfg.Agent.Retries, cfg.Agent.RetryDelay = 1, 1
	report := must(eval.Run(t.Context(), suite, cfg))
	var page strings.Builder
	must(0, report.HTML(&page))
	if !report.SpentEstimated || !report.Modes[0].CostEstimated || strings.Count(page.String(), "at most $") < 3 {
		t.Errorf("%+v gives the page %s", report, &page)
	}
}
