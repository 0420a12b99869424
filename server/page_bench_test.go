package server

import (
	"context"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"io"
	"net/http"
	"path"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/systeminfo"
	"github.com/chromedp/chromedp"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/record"
)

// A shape is the size of a conversation. Each round but a run's last thinks and makes a query, or a chart.
type shape struct {
	runs, rounds int
	charts       bool
}

// record stores a conversation of a shape, as ada's, and returns its path.
func (s *site) record(sh shape) string {
	id := newID()
	editor, _, err := s.runner.store.For("ada").Edit(context.Background(), id)
	if err != nil {
		s.t.Fatal(err)
	}
	defer editor.Release()
	change, replay := journal.Change{Terms: &journal.Terms{}}, reckon.NewReplay(id, nil)
	add := func(entries ...record.Entry) {
		for _, e := range entries {
			e.Seq, e.Time = len(change.Entries)+1, s.runner.cfg.Agent.Now()
			event, _ := replay.Add(e)
			change.Entries, change.Ended = append(change.Entries, e), event.Result
		}
	}
	reply := func(stop, blocks string) {
		r := &record.Reply{StopReason: stop}
		if err := json.Unmarshal([]byte(blocks), &r.Blocks); err != nil {
			s.t.Fatal(err)
		}
		add(record.Entry{Request: &record.Request{Model: "m"}}, record.Entry{Reply: r})
	}
	var chart strings.Builder
	_ = png.Encode(&chart, image.NewGray(image.Rect(0, 0, 800, 500)))
	add(record.Entry{Settings: &record.Settings{}})
	for run := range sh.runs {
		add(record.Entry{Question: &record.Question{Text: "What is the sum?", Model: "m"}})
		for round := range sh.rounds - 1 {
			call := &record.Call{ID: fmt.Sprint("toolu_", run, "_", round), Tool: "query", Input: fmt.Appendf(nil, `{"sql":"SELECT %d AS part"}`, round)}
			reply(claude.StopToolUse, fmt.Sprintf(`[{"type":"thinking","thinking":%q,"signature":"s"},{"type":"tool_use","id":%q,"name":"query","input":%s}]`,
				strings.Repeat("This part needs a closer look. ", 8), call.ID, call.Input))
			result := &record.Result{ID: call.ID, Tool: call.Tool, Text: `{"columns":["part","n"],"rows":[[1,1],[1,2]]}`}
			if sh.charts {
				result.Files = []string{call.ID + ".png"}
				open := func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(chart.String())), nil }
				change.Files = append(change.Files, journal.NewFile{Name: result.Files[0], Seq: len(change.Entries) + 2, Open: open})
			}
			add(record.Entry{Call: call}, record.Entry{Result: result})
		}
		reply("end_turn", fmt.Sprintf(`[{"type":"text","text":"Answer %d."}]`, run+1))
		add(record.Entry{End: &record.End{Status: string(reckon.Done)}})
	}
	if err := editor.Commit(context.Background(), change); err != nil {
		s.t.Fatal(err)
	}
	run := "/v1/runs/" + id
	s.get(run).is(http.StatusOK, "done")
	return run
}

// cpu returns the seconds that the browser's processes have used.
func (p tab) cpu() (seconds float64) {
	info, err := chromedp.CallBrowser(p.ctx, systeminfo.GetProcessInfo, cdp.Empty{})
	if err != nil {
		p.t.Fatal(err)
	}
	for _, process := range info.ProcessInfo {
		seconds += process.CPUTime
	}
	return seconds
}

// BenchmarkPage opens a past conversation in Chromium until it has the last
// answer and the pictures in sight, and then unfolds the last run's rounds.
func BenchmarkPage(b *testing.B) {
	for _, sh := range []shape{{1, 10, false}, {1, 1000, false}, {1, 10_000, false}, {1, 1000, true}, {30, 5, false}, {300, 5, false}} {
		b.Run(fmt.Sprintf("runs=%d,rounds=%d,charts=%t", sh.runs, sh.rounds, sh.charts), func(b *testing.B) {
			p, s := openTab(b), serve(b, echo(b), options{})
			run := s.record(sh)
			p.do(chromedp.Navigate(s.url + "/#token=" + ada))
			p.shows("#welcome", "")
			before := p.cpu()
			for b.Loop() {
				p.until(`(location.hash = "", !document.querySelector("#thread > article"))`)
				p.until(`location.hash = "#/runs/` + path.Base(run) + `"`)
				p.until(fmt.Sprintf(`document.querySelector("#thread > :last-child .answer")?.textContent.includes("Answer %d.")`, sh.runs))
				p.until(`[...document.querySelectorAll(".answer img")].every(i => i.naturalWidth || i.getBoundingClientRect().top > innerHeight)`)
				p.until(`(w => (w.open = true) && w.offsetHeight)(document.querySelector("#thread > :last-child .work"))`)
			}
			b.ReportMetric(1000*(p.cpu()-before)/float64(b.N), "browser-cpu-ms/op")
		})
	}
}
