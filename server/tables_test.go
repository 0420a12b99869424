package server

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"runtime"
	"runtime/metrics"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/reckontest"
)

// querier returns a tool whose table has so many rows, of which the model gets the first three.
func querier(t testing.TB, rows int) reckon.Tool {
	type row struct {
		Drink    string `parquet:"drink"`
		Cups     int64  `parquet:"cups"`
		Password string `parquet:"password,optional"`
	}
	dir := t.TempDir()
	return reckon.Tool{Name: "query", Description: "Queries.", Schema: json.RawMessage(`{"type":"object"}`), ReadOnly: true, Run: func(ctx context.Context, _ json.RawMessage) (any, error) {
		if !reckon.ScopeOf(ctx).WantsTable {
			return fmt.Sprintf(`{"columns":["drink","cups"],"rows":[["tea",0],["=1+1",1],["007",2]],"truncated":%t}`, rows > 3), nil
		}
		file, err := os.CreateTemp(dir, "")
		if err != nil {
			return nil, err
		}
		defer file.Close()
		w := parquet.NewGenericWriter[row](file, parquet.MaxRowsPerRowGroup(100_000))
		for i := 0; i < rows && err == nil; i++ {
			r := row{Drink: fmt.Sprint("drink ", i), Cups: int64(i)}
			if i == 1 {
				r.Password = "x9!kQ2-vv81-Lm0z"
			}
			_, err = w.Write([]row{r})
		}
		if err == nil {
			err = w.Close()
		}
		return reckon.Output{Table: file.Name()}, err
	}}
}

// querying is a model that makes one query, and answers with two tables.
func querying(t testing.TB) *reckontest.Server {
	return reckontest.Start(t, reckontest.Rounds(
		reckontest.Reply(reckontest.Call("query", `{"sql":"SELECT drink, cups FROM sales"}`).ID("toolu_q")),
		reckontest.Say("Tea **sells** best, by a long way.\n\n| Drink | Growth |\n|---|--:|\n| **Tea** | +4.5% |\n\n| Code |\n|---|\n| @home |"),
	))
}

func TestTablesComeWhole(t *testing.T) {
	s := serve(t, querying(t), options{agent: reckon.Config{Tools: []reckon.Tool{querier(t, 3)}}})
	run := s.ask("q")
	s.await(run, reckon.Done)
	for path, want := range map[string]string{
		"toolu_q":                   "\uFEFFdrink,cups\ntea,0\n'=1+1,1\n007,2\n",
		"answer-1?format=tsv":       "Drink\tGrowth\nTea\t+4.5%\n",
		"answer-2?format=tsv&run=0": "Code\n'@home\n",
	} {
		if got := s.get(run + "/tables/" + path).is(http.StatusOK).body; got != want {
			t.Errorf("%s: %q", path, got)
		}
	}
	for path, status := range map[string]int{"answer-3": 404, "answer-0": 404, "answer-x": 404, "toolu_x": 404, "toolu_q?run=1": 400, "toolu_q?format=pdf": 400} {
		s.get(run + "/tables/" + path).is(status)
	}

	s = serve(t, querying(t), options{agent: reckon.Config{Tools: []reckon.Tool{querier(t, 1000)}}})
	run = s.ask("q")
	s.await(run, reckon.Done)
	got := s.get(run+"/tables/toolu_q").is(http.StatusOK, "drink,cups,password\ndrink 0,0,\ndrink 1,1,[", "\ndrink 999,999,\n").body
	if strings.Count(got, "\n") != 1001 || strings.Contains(got, "vv81") {
		t.Errorf("the table that was cut: %.200q", got)
	}
}

func TestACallWithEffectsIsNotRepeatedForItsTable(t *testing.T) {
	tool := querier(t, 1000)
	tool.ReadOnly = false
	s := serve(t, querying(t), options{agent: reckon.Config{Tools: []reckon.Tool{tool}}})
	run := s.ask("q")
	s.await(run, reckon.Done)
	s.get(run+"/tables/toolu_q").is(http.StatusConflict, "only the start")
}

func TestATableOfDeletedFilesSaysSo(t *testing.T) {
	s := serve(t, querying(t), options{equip: func(context.Context, Workspace) ([]reckon.Tool, func(), error) {
		return []reckon.Tool{querier(t, 1000)}, func() {}, nil
	}})
	run := s.upload("/v1/runs", "q", "sales.csv", "1").run()
	s.await(run, reckon.Done)
	s.get(run+"/tables/toolu_q").is(http.StatusOK, "drink 999")
	s.do("DELETE", run+"/files", "").is(http.StatusOK)
	s.get(run+"/tables/toolu_q").is(http.StatusConflict, "files have been deleted")
}

// BenchmarkTable downloads a table of three columns, and reports by how much the live heap grew at most.
// That and the time include the tool's writing of the table.
func BenchmarkTable(b *testing.B) {
	live := func() float64 {
		sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(sample)
		return float64(sample[0].Value.Uint64())
	}
	for _, rows := range []int{200_000, 1_000_000} {
		s := serve(b, querying(b), options{agent: reckon.Config{Tools: []reckon.Tool{querier(b, rows)}}})
		run := s.ask("q")
		s.await(run, reckon.Done)
		for _, format := range []string{"csv", "xlsx"} {
			b.Run(fmt.Sprint(format, "/", rows), func(b *testing.B) {
				runtime.GC()
				before, most, size := live(), 0.0, int64(0)
				for b.Loop() {
					done := make(chan int)
					go func() {
						resp := s.send("GET", run+"/tables/toolu_q?format="+format, nil)
						defer resp.Body.Close()
						size, _ = io.Copy(io.Discard, resp.Body)
						done <- resp.StatusCode
					}()
					for status, tick := 0, time.Tick(5*time.Millisecond); status != http.StatusOK; {
						select {
						case <-tick:
							most = max(most, live()-before)
						case status = <-done:
							if status != http.StatusOK {
								b.Fatalf("status %d", status)
							}
						}
					}
				}
				b.ReportMetric(most/1e6, "heap-MB")
				b.ReportMetric(float64(size)/1e6, "file-MB")
			})
		}
	}
}
