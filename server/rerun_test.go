package server

import (
	"archive/zip"
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/reckontest"
)

// totaller equips an agent with a query whose table has a row for each file: its name without the ending, and its content.
func totaller(_ context.Context, w Workspace) ([]reckon.Tool, func(), error) {
	query := reckon.NewTool("query_database", "Queries.", func(context.Context, struct {
		SQL string `json:"sql"`
	}) (string, error) {
		var rows []string
		for _, path := range w.Files {
			content, err := os.ReadFile(path)
			if err != nil {
				return "", err
			}
			rows = append(rows, fmt.Sprintf("[%q,%s]", stemOf(filepath.Base(path)), content))
		}
		return `{"columns":["source","total"],"rows":[` + strings.Join(rows, ",") + `],"truncated":false}`, nil
	})
	query.ReadOnly = true
	return []reckon.Tool{query}, func() {}, nil
}

// totals is a site whose model quotes two totals, and makes up a third figure.
func totals(t testing.TB, o options) (*site, *reckontest.Server) {
	model := reckontest.Start(t, reckontest.Rounds(
		reckontest.Reply(reckontest.Call("query_database", `{"sql":"SELECT source, total FROM totals"}`)),
		reckontest.Say("Orders came to $1,250 and refunds to $310, from 7,777 customers."),
	))
	o.equip, o.agent.Verify = totaller, reckon.VerifyFlag
	return serve(t, model, o), model
}

func TestARerunReadsTheNewFileUnderTheOldName(t *testing.T) {
	s, model := totals(t, options{Config: Config{Tokens: []Token{{"ada", ada, 0.5}}}})
	run := s.upload("/v1/runs", "Totals?", "orders.csv", "1250", "refunds.csv", "310").run()
	s.await(run, reckon.Done)
	s.upload(run+"/messages", "And now?", "refunds.csv", "999").is(http.StatusAccepted)
	s.await(run, reckon.Done)
	asked := len(model.Requests())

	rerun := func(replaces string, files ...string) answer {
		return s.form(run+"/reruns?run=0", map[string]string{"replaces": replaces}, files...)
	}
	again := rerun(`["orders.csv"]`, "april.tsv", "1400").run()
	r := s.await(again, reckon.Done)
	if got := fmt.Sprint(r.Rerun.Changes[0].Now, r.Rerun.Changes[1].Now); got != "$1,400$310" || *r.CostUSD != 0 || len(model.Requests()) != asked {
		t.Errorf("the rerun gave %s: %+v", got, r)
	}
	s.get(again+"/files/orders.tsv").is(http.StatusOK, "1400")
	s.get(again+"/events").is(http.StatusOK, "orders.tsv now holds the file that was uploaded as april.tsv")
	s.post(again+"/messages", `{"question":"Why?"}`).is(http.StatusAccepted)
	if s.get(again + "/events"); !strings.Contains(model.Last().Body(), "uploaded as april.tsv") {
		t.Error("the model does not know what the file holds")
	}

	swapped := s.await(rerun(`["refunds.csv","orders.csv"]`, "orders.csv", "1", "refunds.csv", "2").run(), reckon.Done)
	if got := swapped.Rerun.Changes[0].Now + swapped.Rerun.Changes[1].Now; got != "$2$1" {
		t.Errorf("files that swap names gave %s", got)
	}
	s.await(s.post(run+"/reruns?run=0", "").run(), reckon.Done)
	s.form(run+"/reruns", nil, "april.csv", "1").is(http.StatusBadRequest, "would not read april.csv")
	rerun(`["orders.csv","orders.csv"]`, "a.csv", "1", "b.csv", "2").is(http.StatusBadRequest, "two files")
	rerun(`["orders.csv"]`).is(http.StatusBadRequest, "one name for each file")
	if left, _ := filepath.Glob(filepath.Join(s.runner.cfg.Dir, "incoming-*")); len(left) > 0 {
		t.Errorf("left behind: %q", left)
	}

	s.upload(run+"/messages", "More?", "orders.arrow", "5").is(http.StatusAccepted)
	s.await(run, reckon.Done)
	s.post(run+"/reruns", `{}`).is(http.StatusConflict, "mix up")

	plain := serve(t, echo(t), options{})
	plain.post("/v1/runs/"+plain.converse("Hello")+"/reruns", `{}`).is(http.StatusConflict, "no call")
}

func TestARerunNeedsNothingOfTheDailyCap(t *testing.T) {
	where, now := filepath.Join(t.TempDir(), "journal.db"), func() time.Time { return time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC) }
	s, _ := totals(t, options{journal: where, agent: reckon.Config{Now: now}})
	run := s.upload("/v1/runs", "Totals?", "orders.csv", "1250").run()
	s.await(run, reckon.Done)
	s.stop()
	s, _ = totals(t, options{journal: where, agent: reckon.Config{Now: now}, Config: Config{Tokens: []Token{{"ada", ada, 1e-6}}}})
	s.post("/v1/runs", `{"question":"More?"}`).is(http.StatusTooManyRequests)
	s.await(s.form(run+"/reruns", nil, "orders.csv", "1400").run(), reckon.Done)
}

func TestPageTracesFiguresAndReruns(t *testing.T) {
	t.Parallel()
	s, _ := totals(t, options{})
	p := openTab(t)
	p.opens(s)
	p.drops("#welcome", fileOf(t, "orders_march.csv", "1250"), fileOf(t, "refunds.csv", "310"))
	p.shows("#attached", "refunds.csv")
	p.asks("Totals?")
	p.shows("a.figure.untraced", "7,777")
	p.lacks(".trace pre", "SELECT")
	p.clicks("a.figure", "$310")
	p.shows("td.chosen", "310")
	p.shows(".trace pre", "SELECT source, total")
	p.audits("figure")
	p.presses("a.figure", "7,777")
	p.shows(".doubts .chosen", "is not traced")

	april := fileOf(t, "orders_april.csv", "1400")
	p.drops(".answer > .prose", april)
	p.holds("#replacements select", "orders_march.csv")
	p.audits("rerunning")
	p.clicks("#rerunning button", "Add to a question")
	p.shows("#attached", "orders_april.csv")
	p.drops(".answer > .prose", april)
	p.clicks("#rerunning button", "Rerun")
	p.shows(".answer td", "$1,400")
	p.shows(".remarks", "uploaded as orders_april.csv")
	p.shows("#conversations", "Rerun: Totals?")
	p.audits("rerun")

	p.presses(".bill a", "original")
	p.shows(".answer", "Orders came to")
	p.picks("[data-rerun]", "", fileOf(t, "may.csv", "77"))
	p.tabsTo("#replacements select", "")
	p.types("r")
	p.presses("#rerunning button", "Rerun")
	p.until(find(".answer tr", "refunds") + `.textContent.includes("$77")`)
}

func TestPageTakesACorrectedFile(t *testing.T) {
	t.Parallel()
	model := reckontest.Start(t, reckontest.Script(func(r *reckontest.Request) reckontest.Turn {
		if r.Round == 0 {
			return reckontest.Reply(reckontest.Call("query_database", `{"sql":"SELECT source, total FROM totals"}`))
		}
		return reckontest.Say("The totals are " + gjson.Get(r.Results[0].Text, "rows.#.1").Raw)
	}))
	p := openTab(t)
	p.opens(serve(t, model, options{equip: totaller}))
	p.drops("#welcome", fileOf(t, "orders.csv", "1250"), fileOf(t, "refunds.csv", "310"))
	p.shows("#attached", "refunds.csv")
	p.asks("Totals?")
	p.shows(".answer", "[1250,310]")

	p.drops(".answer > .prose", fileOf(t, "orders.csv", "1520"))
	p.clicks("#rerunning button", "Add to a question")
	p.shows("#attached", "orders.csv")
	p.asks("Corrected")
	p.shows("[data-run='1'] .answer", "[1520,310]")
	p.shows("[data-run='1'] .replaced", "older version of orders.csv.")
	p.audits("corrected")
	p.clicks("#question", "")
	p.asks("Sure?")
	p.shows("[data-run='2'] .answer", "[1520,310]")
	p.lacks("[data-run='0'] .replaced, [data-run='2'] .replaced", "")

	p.clicks("[data-run='0'] .chip", "orders.csv")
	if old := p.saved("orders.csv"); old != "1250" {
		t.Errorf("the first question's file has %s", old)
	}
}

func TestANotebookWarnsOfDataThatHasChanged(t *testing.T) {
	s, _ := totals(t, options{})
	run := s.upload("/v1/runs", "Totals?", "orders.csv", "1250", "refunds.csv", "310").run()
	intro := func() string {
		s.await(run, reckon.Done)
		body := s.get(run + "/notebook").is(http.StatusOK).body
		archive, err := zip.NewReader(strings.NewReader(body), int64(len(body)))
		if err != nil {
			t.Fatal(err)
		}
		book, err := fs.ReadFile(archive, "notebook.ipynb")
		if err != nil {
			t.Fatal(err)
		}
		return gjson.GetBytes(book, "cells.0.source").Str
	}
	s.await(run, reckon.Done)
	s.upload(run+"/messages", "More?", "fees.csv", "5").is(http.StatusAccepted)
	if got := intro(); strings.Contains(got, "changed") {
		t.Errorf("with a further file: %s", got)
	}
	s.upload(run+"/messages", "And now?", "refunds.csv", "999").is(http.StatusAccepted)
	if got := intro(); !strings.Contains(got, "refunds.csv was replaced at question 3") || strings.Contains(got, "orders.csv") {
		t.Errorf("with a corrected file: %s", got)
	}
	s.do("DELETE", run+"/files", "").is(http.StatusOK)
	if got := intro(); !strings.Contains(got, "files were deleted") {
		t.Errorf("with no files: %s", got)
	}
}
