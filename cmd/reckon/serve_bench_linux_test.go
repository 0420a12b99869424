package main

import (
	"bytes"
	"database/sql"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/record"
)

// A recorder is a server whose journal a benchmark fills, with copies of what real runs left there.
type recorder struct {
	*host
	journal string
}

// startRecorder starts a server whose model answers after one query, with "nth" in each place that a copy is to number.
func startRecorder(b *testing.B) recorder {
	model := reckontest.Config{SkipSignatures: true, BytesPerToken: 20, Keep: -1}.Start(b, reckontest.Script(func(r *reckontest.Request) reckontest.Turn {
		if r.Round > 0 {
			return reckontest.Say("The **sum** is 3.")
		}
		return reckontest.Reply(reckontest.Think(strings.Repeat("Part nth needs a closer look. ", 8)),
			reckontest.Call("query_database", `{"sql":"SELECT 'nth' AS part, n FROM n"}`).ID(fmt.Sprint("toolu_nth_", r.Replies)))
	}))
	dir := b.TempDir()
	writeIn(b, dir, "n.csv", "n\n1\n2\n")
	cmd := serveCommand(b, dir, model.URL)
	cmd.Env = append(cmd.Env, "RECKON_JOURNAL=journal.db", "RECKON_DATA=n.csv", "RECKON_CODE=off", "RECKON_VERIFY=flag", "RECKON_MAX_ROUNDS=20000", "RECKON_MAX_COST=1000", "RECKON_DAILY_COST=1e9")
	return recorder{startHost(b, cmd).signIn(), filepath.Join(dir, "journal.db")}
}

func (r recorder) check(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

// start starts a run, and returns its path.
func (r recorder) start() string {
	status, text := r.do("POST", "/v1/runs", "application/json", strings.NewReader(`{"question":"What is the sum?"}`))
	if status != http.StatusAccepted {
		r.t.Fatal(text)
	}
	return "/v1/runs/" + gjson.Get(text, "id").Str
}

// serving times a request, and reports the server's own CPU time for it.
func (r recorder) serving(b *testing.B, name string, request func() string) {
	used := func() (ms float64) {
		stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", r.Process.Pid))
		r.check(err)
		for _, field := range strings.Fields(string(stat))[13:15] {
			ticks, _ := strconv.Atoi(field)
			ms += 10 * float64(ticks)
		}
		return ms
	}
	b.Run(name, func(b *testing.B) {
		before, size := used(), 0
		for b.Loop() {
			size = len(request())
		}
		b.ReportMetric((used()-before)/float64(b.N), "cpu-ms/op")
		b.ReportMetric(float64(size)/1000, "kB")
	})
}

func (r recorder) getting(b *testing.B, name, path string) {
	r.serving(b, name, func() string { return r.get(path) })
}

// running times a command on the server's journal, each time with the arguments that prepare returns.
func (r recorder) running(b *testing.B, name string, prepare func() []string) {
	b.Run(name, func(b *testing.B) {
		var cpu time.Duration
		for b.Loop() {
			b.StopTimer()
			cmd := exec.Command("reckon", prepare()...)
			cmd.Dir, cmd.Env = r.Dir, r.Env
			b.StartTimer()
			if out, err := cmd.CombinedOutput(); err != nil {
				b.Fatalf("%v: %.2000s", err, out)
			}
			cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		}
		b.ReportMetric(cpu.Seconds()*1000/float64(b.N), "cpu-ms/op")
	})
}

// BenchmarkManyRuns lists runs, and takes one of two requests and a query from
// its POST to its result. All the stored runs are of today and of one token, which has a daily cap.
func BenchmarkManyRuns(b *testing.B) {
	for _, runs := range []int{100, 100_000} {
		b.Run(fmt.Sprint(runs), func(b *testing.B) {
			r := startRecorder(b)
			r.outcome(r.start())
			db, err := sql.Open("sqlite", r.journal+"?_pragma=busy_timeout(30000)")
			r.check(err)
			defer db.Close()
			for table, change := range map[string]string{
				"conversations": "id = id || n, result = replace(result, id, id || n), holder = 0",
				"usage":         "conversation = conversation || n", "jobs": "conversation = conversation || n",
			} { // entries are left out, as nothing here may read them
				_, err := db.Exec(fmt.Sprintf(`
					CREATE TEMP TABLE copies AS WITH RECURSIVE count(n) AS (VALUES (2) UNION ALL SELECT n + 1 FROM count WHERE n < %d) SELECT * FROM %s, count;
					UPDATE copies SET %s; ALTER TABLE copies DROP n; INSERT INTO %[2]s SELECT * FROM copies; DROP TABLE copies`, runs, table, change))
				r.check(err)
			}
			r.running(b, "runs", func() []string { return []string{"runs"} })
			r.running(b, "stats", func() []string { return []string{"runs", "--stats"} })
			r.getting(b, "list", "/v1/runs")
			r.getting(b, "me", "/v1/me")
			r.serving(b, "post-to-result", func() string { return r.outcome(r.start()).Raw })
		})
	}
}

// lengthen adds a run to a conversation, in which its first round comes
// so many times. Unless it is to end, it is left as a crash would leave it.
func (r recorder) lengthen(id string, rounds int, end bool) {
	store, err := journal.Open(r.t.Context(), r.journal)
	r.check(err)
	defer store.Close()
	claim, old, err := store.Claim(r.t.Context(), id, 0)
	r.check(err)
	defer claim.Release()
	first := slices.IndexFunc(old, func(e record.Entry) bool { return e.Request != nil })
	round, err := json.Marshal(old[first : first+4])
	r.check(err)
	added := []record.Entry{old[1]}
	for n := range rounds - 1 {
		var entries []record.Entry
		r.check(json.Unmarshal(bytes.ReplaceAll(round, []byte("nth"), []byte(strconv.Itoa(n))), &entries))
		added = append(added, entries...)
	}
	if end {
		added = append(added, old[len(old)-3:]...)
	}
	replay := reckon.NewReplay(id, nil)
	var last reckon.Event
	for i := range added {
		added[i].Seq = len(old) + i + 1
		last, _ = replay.Add(added[i])
	}
	r.check(claim.Append(r.t.Context(), added, last.Result))
}

// BenchmarkLongRun reads and resumes a run in which each round thinks and makes a query.
func BenchmarkLongRun(b *testing.B) {
	for _, rounds := range []int{10, 1000, 10_000} {
		b.Run(fmt.Sprint(rounds), func(b *testing.B) {
			r := startRecorder(b)
			run := r.start()
			r.outcome(run)
			r.lengthen(filepath.Base(run), rounds, true)
			r.getting(b, "get", run)
			r.getting(b, "events", run+"/events")
			r.getting(b, "view", run+"/view")
			r.getting(b, "report", run+"/report")

			run = r.start()
			r.outcome(run)
			r.lengthen(filepath.Base(run), rounds, true)
			r.serving(b, "follow-up", func() string { return r.outcome(r.ask(run+"/messages", "And now?")).Raw })

			r.lengthen(filepath.Base(run), rounds, false)
			store, err := journal.Open(b.Context(), r.journal)
			r.check(err)
			defer store.Close()
			_, _, err = store.Claim(b.Context(), filepath.Base(run), 0) // so that the server does not resume it
			r.check(err)
			r.getting(b, "get-running", run)

			r.running(b, "resume", func() []string {
				id := gjson.Get(r.beside("ask", "--json", "--quiet", "What is the sum?"), "id").Str
				r.lengthen(id, rounds, false)
				return []string{"resume", id}
			})
		})
	}
}
