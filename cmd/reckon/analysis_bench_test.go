package main

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/reckontest"
)

// orders returns a CSV file with that many rows, in 400 shops.
func orders(rows int) string {
	var text strings.Builder
	text.WriteString("id,shop,amount\n")
	for i := range rows {
		fmt.Fprintf(&text, "%d,shop %c%c,%d.%02d\n", i, 'a'+i%20, 'a'+i/20%20, i*7919%1000, i%100)
	}
	return text.String()
}

// reporting is a model that queries the revenue of each shop, and states it all.
func reporting(b *testing.B) *reckontest.Server {
	return reckontest.Config{Keep: 1}.Start(b, reckontest.Script(func(r *reckontest.Request) reckontest.Turn {
		if r.Round == 0 {
			return reckontest.Reply(reckontest.Call("query_database", `{"sql":"SELECT shop, sum(amount) AS revenue FROM orders GROUP BY 1 ORDER BY 1"}`))
		}
		answer := "| Shop | Revenue |\n|---|--:|\n"
		for _, row := range gjson.Get(r.Results[0].Text, "rows").Array() {
			answer += fmt.Sprintf("| %s | $%s |\n", row.Get("0").Str, row.Get("1").Raw)
		}
		return reckontest.Say(answer)
	}))
}

// BenchmarkAnalysis takes an answer of 400 figures from its question to its deliverables.
func BenchmarkAnalysis(b *testing.B) {
	for _, rows := range []int{100_000, 1_000_000} {
		b.Run(fmt.Sprint(rows, "rows"), func(b *testing.B) {
			dir, model, file := b.TempDir(), reporting(b), orders(rows)
			writeIn(b, dir, "orders.csv", file)
			ask := []string{"ask", "--code=off", "--data=orders.csv", "Revenue by shop?"}
			first := exec.Command("reckon", append(ask, "--json")...)
			first.Dir, first.Env = dir, environment(dir, model.URL)
			result, err := first.Output()
			if check(b, err); len(gjson.GetBytes(result, "figures.#(traced==true)#").Array()) != 400 {
				b.Fatalf("%.2000s", result)
			}
			id := gjson.GetBytes(result, "id").Str
			for _, c := range [][]string{
				append([]string{"ask"}, ask...), {"rerun", "rerun", id}, {"answer", "show", id, "--answer"}, {"ipynb", "show", id, "--ipynb"}, {"fork", "fork", id},
			} {
				b.Run(c[0], timed{dir: dir, model: model, args: c[1:]}.measure)
			}

			h := startHost(b, serveCommand(b, b.TempDir(), model.URL, "--code=off")).signIn()
			var run string
			overHTTP := func(name string, start func() string) {
				b.Run(name, func(b *testing.B) {
					for b.Loop() {
						if r := h.outcome(start()); r.Get("status").Str != "done" {
							b.Fatal(r.Get("error"))
						}
					}
				})
			}
			overHTTP("http-upload", func() string { run = h.ask("/v1/runs", "Revenue by shop?", "orders.csv", file); return run })
			overHTTP("http-again", func() string { return h.ask(run+"/messages", "And now?") })
			overHTTP("http-rerun", func() string { return h.ask(run+"/reruns", "", "orders.csv", file) })
		})
	}
}

func BenchmarkMap(b *testing.B) {
	for _, rows := range []int{2000, 20_000} {
		b.Run(fmt.Sprint(rows, "rows"), func(b *testing.B) {
			dir, model := b.TempDir(), saying(b, "Yes.")
			writeIn(b, dir, "orders.csv", orders(rows))
			for job := 0; b.Loop(); job++ {
				cmd := exec.Command("reckon", "map", "--data=orders.csv", "--max-cost=100", fmt.Sprint("--job=", job), "Is {amount} large?")
				cmd.Dir, cmd.Env = dir, environment(dir, model.URL)
				check(b, cmd.Run())
			}
		})
	}
}
