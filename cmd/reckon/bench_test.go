//go:build unix

package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/reckontest"
)

// A timed command is run as a whole process, with warm caches and the journal on.
type timed struct {
	dir, stdin string
	model      *reckontest.Server
	args       []string
	terminal   bool // for its output
}

// measure reports the CPU time, with that of children and without the model's,
// and for ask the time until the model has the request.
func (c timed) measure(b *testing.B) {
	var cpu, untilRequest time.Duration
	run := func() {
		cmd := exec.Command("reckon", c.args...)
		cmd.Dir, cmd.Env, cmd.Stdin = c.dir, environment(c.dir, c.model.URL), strings.NewReader(c.stdin)
		var said strings.Builder
		if cmd.Stderr = &said; c.terminal {
			screen, tty, err := pty.Open()
			check(b, err)
			defer screen.Close()
			defer tty.Close()
			go io.Copy(io.Discard, screen) //nolint:errcheck // it ends with an error when the terminal closes
			cmd.Stdout, cmd.Stderr = tty, tty
		}
		check(b, os.RemoveAll(filepath.Join(c.dir, "reckon-out")))
		started := time.Now()
		if err := cmd.Run(); err != nil {
			b.Fatalf("%v: %.2000s", err, said.String())
		}
		if cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime(); c.args[0] == "ask" {
			untilRequest += c.model.Last().Time.Sub(started)
		}
	}
	run()
	cpu, untilRequest = 0, 0
	for b.Loop() {
		run()
	}
	if b.ReportMetric(cpu.Seconds()*1000/float64(b.N), "cpu-ms/op"); c.args[0] == "ask" {
		b.ReportMetric(untilRequest.Seconds()*1000/float64(b.N), "ms-to-request")
	}
}

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func saying(b *testing.B, text string) *reckontest.Server {
	return reckontest.Config{Keep: 1, BytesPerToken: 4}.Start(b, reckontest.Rounds(reckontest.Say(text)))
}

func BenchmarkStart(b *testing.B) {
	dir := b.TempDir()
	check(b, os.WriteFile(filepath.Join(dir, "n.csv"), []byte("n\n1\n2\n"), 0o600))
	for _, c := range [][]string{
		{"version", "--version"},
		{"ask", "ask", "Hello"},
		{"ask-data", "ask", "--data", "n.csv", "Hello"},
		{"query", "tool", "query_database", "--data", "n.csv", `{"sql": "SELECT sum(n) FROM n"}`},
		{"runs", "runs"},
	} {
		b.Run(c[0], timed{dir: dir, model: saying(b, "Hello."), args: c[1:]}.measure)
	}
}

func BenchmarkQuestion(b *testing.B) {
	for _, kb := range []int{1, 200, 2000} {
		question := strings.Repeat("Why did the north's sales fall?\n", 32*kb)
		b.Run(fmt.Sprint(kb, "KB"), timed{dir: b.TempDir(), stdin: question, model: saying(b, "Rain."), args: []string{"ask", "-"}}.measure)
	}
}

// BenchmarkAnswer streams an answer to a pipe by ask, and to a terminal by chat.
func BenchmarkAnswer(b *testing.B) {
	for _, shape := range [][3]string{
		{"prose", "", "Revenue in the **north** fell by -4.5%, to `1,204`, in the quarter.\n\n"},
		{"table", "| Region | Revenue | Note |\n|---|--:|---|\n", "| North | -1,204,555 | rose in **May** |\n"},
		{"line", "", "Revenue fell, "},
	} {
		for _, kb := range []int{2, 40, 400} {
			model := saying(b, shape[1]+strings.Repeat(shape[2], 1000*kb/len(shape[2])))
			b.Run(fmt.Sprint(shape[0], "/", kb, "KB/pipe"), timed{dir: b.TempDir(), model: model, args: []string{"ask", "--max-tokens=128000", "Why?"}}.measure)
			b.Run(fmt.Sprint(shape[0], "/", kb, "KB/terminal"), timed{dir: b.TempDir(), stdin: "Why?\n", model: model, args: []string{"chat", "--max-tokens=128000"}, terminal: true}.measure)
		}
	}
}

// BenchmarkShow reports on a run whose every round has a thought, a query and ten rows.
func BenchmarkShow(b *testing.B) {
	type input struct {
		SQL string `json:"sql"`
	}
	query := reckon.NewTool("query", "Queries.", func(_ context.Context, in input) (string, error) {
		return fmt.Sprintf(`{"columns":["region","revenue"],"rows":[%s[%q,1]]}`, strings.Repeat(`["North",1204.5],`, 9), in.SQL), nil
	})
	for _, rounds := range []int{10, 1000, 10_000} {
		b.Run(fmt.Sprint(rounds, "rounds"), func(b *testing.B) {
			day := 0
			model := reckontest.Config{Keep: -1}.Start(b, reckontest.Script(func(*reckontest.Request) reckontest.Turn {
				if day++; day == rounds {
					return reckontest.Say("Done.")
				}
				return reckontest.Reply(reckontest.Think(strings.Repeat("I need the next day's revenue. ", 12)),
					reckontest.Call("query", input{fmt.Sprint("SELECT region, sum(revenue) FROM sales WHERE day = ", day, " GROUP BY 1")}))
			}))
			dir := b.TempDir()
			store, err := journal.Open(b.Context(), filepath.Join(dir, "runs.db"))
			check(b, err)
			agent, err := reckon.New(reckon.Config{BaseURL: model.URL, APIKey: testKey, Tools: []reckon.Tool{query}, Journal: store, MaxRounds: 2 * rounds, MaxCost: 1e4, CompactAt: 30_000})
			check(b, err)
			if result, err := agent.Run(b.Context(), "Why?"); err != nil || result.Status != reckon.Done {
				b.Fatal(result.Status, err)
			}
			check(b, store.Close())
			for _, form := range [][]string{{"text"}, {"markdown", "--markdown"}, {"html", "--html"}, {"json", "--json"}} {
				b.Run(form[0], timed{dir: dir, model: model, args: append([]string{"show", "last", "--journal=runs.db"}, form[1:]...)}.measure)
			}
		})
	}
}

// BenchmarkEval puts each task to all five modes.
func BenchmarkEval(b *testing.B) {
	for _, data := range []string{"shared", "own"} {
		for _, tasks := range []int{100, 1000} {
			b.Run(fmt.Sprint(tasks, "tasks/", data, "-data"), func(b *testing.B) {
				dir := b.TempDir()
				var suite []byte
				for i := range tasks {
					file := "n.csv"
					if data == "own" {
						file = fmt.Sprint("n", i, ".csv")
					}
					check(b, os.WriteFile(filepath.Join(dir, file), []byte("n\n1\n2\n"), 0o600))
					suite = fmt.Appendf(suite, "- {question: 'What is %d + 1?', answer: %d, data: %s}\n", i, i+1, file)
				}
				check(b, os.WriteFile(filepath.Join(dir, "suite.yaml"), suite, 0o600))
				timed{dir: dir, model: saying(b, "ANSWER: 5"), args: []string{"eval", "suite.yaml", "--max-cost=1000"}}.measure(b)
			})
		}
	}
}
