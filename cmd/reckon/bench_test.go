package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/reckon/reckon/reckontest"
)

// BenchmarkStart times whole processes, with warm caches and the journal on.
// The CPU time includes their children. For ask it also reports the time until the model has the first request.
func BenchmarkStart(b *testing.B) {
	dir := b.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "n.csv"), []byte("n\n1\n2\n"), 0o600); err != nil {
		b.Fatal(err)
	}
	for _, c := range []struct {
		name string
		args []string
	}{
		{"version", []string{"--version"}},
		{"ask", []string{"ask", "Hello"}},
		{"ask-data", []string{"ask", "--data", "n.csv", "Hello"}},
		{"query", []string{"tool", "query_database", "--data", "n.csv", `{"sql": "SELECT sum(n) FROM n"}`}},
		{"runs", []string{"runs"}},
	} {
		b.Run(c.name, func(b *testing.B) {
			model := reckontest.Start(b, reckontest.Rounds(reckontest.Say("Hello.")))
			var cpu time.Duration
			run := func() (untilRequest time.Duration) {
				cmd := exec.Command("reckon", c.args...)
				cmd.Dir, cmd.Env = dir, environment(dir, model.URL)
				started := time.Now()
				if out, err := cmd.CombinedOutput(); err != nil {
					b.Fatalf("%v: %s", err, out)
				}
				cpu += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
				return model.Last().Time.Sub(started)
			}
			run()
			cpu = 0
			var untilRequests time.Duration
			for b.Loop() {
				untilRequests += run()
			}
			b.ReportMetric(cpu.Seconds()*1000/float64(b.N), "cpu-ms/op")
			if c.args[0] == "ask" {
				b.ReportMetric(untilRequests.Seconds()*1000/float64(b.N), "ms-to-request")
			}
		})
	}
}
