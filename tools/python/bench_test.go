package python

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/tools/internal/confine"
)

const (
	usePandas = "import pandas as pd; int(pd.Series([1, 2]).sum())"
	plot      = "import matplotlib.pyplot as plt; _ = plt.plot([1, 2, 3])"
)

// firstScript times the first script of a new sandbox, after prepare.
func firstScript(b *testing.B, code string, prepare func(*Sandbox)) {
	data := map[string]string{"sales.csv": writeFile(b, filepath.Join(b.TempDir(), "sales.csv"), "total\n1\n")}
	for b.Loop() {
		b.StopTimer()
		c := newChat(b, Config{Data: data}, echo)
		prepare(c.box)
		b.StartTimer()
		c.ok(code)
		b.StopTimer()
		if err := c.box.Close(); err != nil {
			b.Fatal(err)
		}
		b.StartTimer()
	}
}

func cold(*Sandbox) {}

// thinking lasts until the spare has made its imports, which on a busy machine takes longer.
func thinking(s *Sandbox) {
	s.warm()
	time.Sleep(2 * time.Second)
	for resting := 0; resting < 3; resting++ {
		time.Sleep(20 * time.Millisecond)
		if stat, err := os.ReadFile(s.spare.interpreter.proc("stat")); err == nil && strings.Contains(string(stat), ") R ") {
			resting = 0
		}
	}
}

// Run these with a fixed count, such as -benchtime 10x: most of their time is untimed.
func BenchmarkFirstResult(b *testing.B) {
	needs(b, corePackages...)
	b.Run("cold", func(b *testing.B) { firstScript(b, "1 + 1", cold) })
	b.Run("cold_with_pandas", func(b *testing.B) { firstScript(b, usePandas, cold) })
	b.Run("cold_with_pandas_and_pyplot", func(b *testing.B) { firstScript(b, "import matplotlib.pyplot; "+usePandas, cold) })
	b.Run("spare", func(b *testing.B) { firstScript(b, "1 + 1", thinking) })
	b.Run("spare_with_pandas", func(b *testing.B) { firstScript(b, usePandas, thinking) })
	b.Run("spare_plot", func(b *testing.B) { firstScript(b, plot, thinking) })
}

func BenchmarkConfinement(b *testing.B) {
	py := needs(b)
	run := func(command func() (*exec.Cmd, error)) func(*testing.B) {
		return func(b *testing.B) {
			for b.Loop() {
				cmd, err := command()
				if err == nil {
					err = cmd.Run()
				}
				if err != nil {
					b.Fatal(err)
				}
			}
		}
	}
	b.Run("without", run(func() (*exec.Cmd, error) { return exec.Command(py.Executable, "-Ic", "pass"), nil }))
	b.Run("with", run(func() (*exec.Cmd, error) {
		return confine.Command(confine.Policy{Read: py.files()}, py.Executable, "-Ic", "pass")
	}))
}

// BenchmarkChannel leaves out the agent's checks, which BenchmarkCalls includes.
func BenchmarkChannel(b *testing.B) {
	for name, code := range thousandCalls {
		b.Run(name, func(b *testing.B) {
			c := newChat(b, Config{}, double)
			c.ok(code)
			for b.Loop() {
				c.ok(code)
			}
		})
	}
}

// BenchmarkCalls times a whole run, of two requests to the stand-in and one script.
// The journal waits for the disk around each call that has effects.
func BenchmarkCalls(b *testing.B) {
	for _, mode := range []string{"journal_off", "journal_on", "journal_on_with_effects"} {
		for name, source := range thousandCalls {
			b.Run(mode+"/"+name, func(b *testing.B) {
				cfg := reckon.Config{Tools: []reckon.Tool{double}}
				cfg.Tools[0].ReadOnly = mode != "journal_on_with_effects"
				if mode != "journal_off" {
					store, err := journal.Open(b.Context(), filepath.Join(b.TempDir(), "journal.db"))
					if err != nil {
						b.Fatal(err)
					}
					defer store.Close()
					cfg.Journal = store
				}
				agent, _ := newAgent(b, newSandbox(b, Config{}), cfg, reckontest.Rounds(reckontest.Reply(code(source)), reckontest.Say("Done.")))
				conversation := agent.NewConversation()
				run := func() {
					if result, err := conversation.Run(b.Context(), "Go."); err != nil || result.ToolCalls != 1001 || result.ToolErrors > 0 {
						b.Fatalf("%+v, %v", result, err)
					}
				}
				run()
				run() // this one starts a spare, whose imports are not the subject
				time.Sleep(2 * time.Second)
				for b.Loop() {
					run()
				}
			})
		}
	}
}

var thousandCalls = map[string]string{
	"1000_in_turn":  "for i in range(1000): await double(n=i)",
	"1000_gathered": "_ = await asyncio.gather(*(double(n=i) for i in range(1000)))",
}

func BenchmarkMillionRows(b *testing.B) {
	needs(b, "pandas", "pyarrow")
	out := b.TempDir()
	c := newChat(b, Config{Out: outIn(out)}, parquet(out))
	c.ok(`
import numpy as np, pyarrow as pa, pyarrow.parquet as pq
n, r = 10**6, np.random.default_rng(1)
pq.write_table(pa.table({
    'id': np.arange(n), 'day': np.datetime64('2020-01-01') + r.integers(0, 2000, n), 'units': r.integers(1, 50, n),
    'category': r.choice(['toys', 'garden', 'food'], n), 'weight': r.random(n),
    'price': pa.array(r.integers(1, 10**5, n) / 100).cast(pa.decimal128(12, 2)),
}), 't.parquet')`)
	for b.Loop() {
		c.ok("len(await table.df())", "1000000")
	}
}
