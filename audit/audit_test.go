package audit_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/audit"
	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/wire"
	rt "github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/record"
	"github.com/reckon/reckon/redact"
)

// outline returns the shape of a run: its rounds, their steps, and what is inside each call.
func outline(run *audit.Run) string {
	var call func(c *audit.Call) string
	call = func(c *audit.Call) string {
		text := c.Tool + ":" + string(c.State)
		for _, inner := range c.Calls {
			text += "(" + call(inner) + ")"
		}
		if c.Report != nil {
			text += "{" + outline(c.Report.Runs[0]) + "}"
		}
		return text
	}
	var rounds []string
	for _, round := range run.Timeline {
		text := fmt.Sprint(round.Number)
		if round.Discarded != "" {
			text += " discarded"
		}
		for _, step := range round.Steps {
			if step.Call != nil {
				text += " " + call(step.Call)
			} else {
				text += " " + string(step.Type)
			}
		}
		rounds = append(rounds, text)
	}
	return strings.Join(rounds, "; ")
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func TestTimeline(t *testing.T) {
	r := analysisReport(t, "", "", audit.Options{})
	equal(t, "first run", outline(r.Runs[0]), "1 thinking text query_database:failed; 2 discarded; "+
		"2 thinking query_database:done checker:done{1 thinking ledger:done; 2 text}; "+
		"3 thinking run_python_code:done"+strings.Repeat("(exchange_rate:done)", 3)+"; 4 thinking text")
	equal(t, "second run", outline(r.Runs[1]), "1 send_email:awaiting_approval")

	var usage claude.Usage
	for _, run := range append(r.Runs, r.Runs[0].Timeline[2].Steps[2].Call.Report.Runs...) {
		for _, round := range run.Timeline {
			usage = usage.Add(round.Spend.Usage)
		}
	}
	equal(t, "total", r.Total.Usage, usage)
	equal(t, "the subagent's thinking", r.Runs[0].Thinking.OtherTokens, 70)

	var result reckon.Result
	all := forms(r)
	must(0, json.Unmarshal([]byte(all["json"]), &result))
	equal(t, "the JSON as a result", result.Status, reckon.AwaitingApproval)
	for form, text := range all {
		for _, want := range []string{"EMEA grew fastest", "Did you mean", "9007199254740993", "Total booked", "JPY", "day first", "Overloaded", "growth.png", "_mail"} {
			if !strings.Contains(text, want) {
				t.Errorf("%s lacks %q", form, want)
			}
		}
	}
}

func TestHostedCodeAndServerTools(t *testing.T) {
	page := rt.Page{URL: "https://example.com/dice", Title: "Dice", Text: "Six sides."}
	r := reportOf(t, reckon.Config{HostedCode: true, Tools: []reckon.Tool{tool("roll", 3)}},
		rt.Reply(rt.Think("Roll."), rt.Code("print(await roll({}) + await roll({}))"), rt.CodeCall("roll", nil)),
		rt.Reply(rt.CodeCall("roll", nil)),
		rt.Reply(rt.CodeResult("6"), rt.Text("Six.")))
	equal(t, "hosted code", outline(r.Runs[0]), "1 thinking code_execution:done(roll:done)(roll:done); 2 text")
	equal(t, "its output", r.Runs[0].Timeline[0].Steps[1].Call.Output, "6")

	r = reportOf(t, reckon.Config{ServerTools: []json.RawMessage{[]byte(`{"type":"web_search_20250305","name":"web_search","max_uses":1}`)}},
		rt.Reply(rt.WebSearch("dice", page), rt.Text("A die has "), rt.Cite("six sides.", page)))
	equal(t, "search", outline(r.Runs[0]), "1 web_search:done text")
	equal(t, "its output", r.Runs[0].Timeline[0].Steps[0].Call.Output, "Dice\nhttps://example.com/dice")
}

func TestDecisionsAndWaits(t *testing.T) {
	now := time.Now()
	pay := tool("pay", "paid")
	pay.NeedsApproval = func(json.RawMessage) bool { return true }
	c := converse(t, reckon.Config{Tools: []reckon.Tool{pay}, Now: func() time.Time { return now }},
		rt.Reply(rt.Call("pay", `{"n":1}`).ID("toolu_a"), rt.Call("pay", `{"n":2}`).ID("toolu_b")), rt.Say("Done."))
	must(c.Run(t.Context(), "Pay."))
	now = now.Add(12 * time.Hour)
	must(0, errors.Join(c.Approve(t.Context(), "toolu_a"), c.Deny(t.Context(), "toolu_b", "Too much.")))
	must(c.Resume(t.Context()))
	run := audit.New(c.ID(), c.Entries(), audit.Options{}).Runs[0]
	equal(t, "outline", outline(run), "1 pay:done pay:denied; 2 text")
	equal(t, "reason", run.Timeline[0].Steps[1].Call.Reason, "Too much.")
	if run.Took > time.Hour {
		t.Errorf("the wait counts as work: %v", run.Took)
	}
}

func TestLostReplyTakesNoTime(t *testing.T) {
	now := time.Now()
	agent := must(reckon.New(reckon.Config{BaseURL: rt.Start(t, rt.Say("Done.").Times(2)).URL, Now: func() time.Time { return now }}))
	whole := agent.NewConversation()
	must(whole.Run(t.Context(), "Go."))
	entries := whole.Entries()
	for entries[len(entries)-1].Request == nil {
		entries = entries[:len(entries)-1]
	}
	now = now.Add(12 * time.Hour)
	resumed := must(agent.Restore("a", entries))
	must(resumed.Resume(t.Context()))
	run := audit.New("a", resumed.Entries(), audit.Options{}).Runs[0]
	equal(t, "outline and time", fmt.Sprint(outline(run), ", ", run.Took), "1 discarded; 1 text, 0s")
}

func TestThinkingPositions(t *testing.T) {
	think, call := func(tokens int) rt.Part { return rt.Think("Hm.").Tokens(tokens) }, rt.Call("look", nil)
	for name, c := range map[string]struct {
		cfg   reckon.Config
		turns []rt.Turn
		want  string
	}{
		"no calls": {turns: []rt.Turn{rt.Reply(think(9), rt.Text("A."))}, want: "1 before_answer 9;"},
		"each place": {
			turns: []rt.Turn{rt.Reply(think(1), rt.Text("Looking."), call), rt.Reply(think(2), call), rt.Reply(think(3), rt.Text("A."))},
			want:  "1 before_first_call 1;2 after_results 2;3 before_answer 3;",
		},
		"a plan is no answer": {
			cfg:   reckon.Config{Plan: true},
			turns: []rt.Turn{rt.Reply(think(1), rt.Text("1. Say it.")), rt.Reply(think(2), rt.Text("A."))},
			want:  "1 before_first_call 1;2 before_answer 2;",
		},
		"within one reply": {
			cfg: reckon.Config{HostedCode: true},
			turns: []rt.Turn{rt.Reply(rt.Think("a").Tokens(40), rt.Code("1"), rt.CodeResult("1"), rt.Think("bb").Tokens(10),
				rt.Code("2"), rt.CodeResult("2"), rt.Think("cccccc").Tokens(10), rt.Redacted().Tokens(60), rt.Text("A."))},
			want: "1 before_first_call 10;1 after_results 20;1 before_answer 60;1 before_answer 30;",
		},
	} {
		c.cfg.Tools = []reckon.Tool{tool("look", "seen")}
		got := ""
		for _, thought := range reportOf(t, c.cfg, c.turns...).Runs[0].Thinking.Log {
			got += fmt.Sprint(thought.Round, " ", thought.Position, " ", thought.Tokens, ";")
		}
		equal(t, name, got, c.want)
	}
}

// oneReply returns the report of a record that is made by hand.
func oneReply(tokens int, blocks ...claude.Block) *audit.Report {
	return audit.New("a", []record.Entry{
		{Question: &record.Question{}}, {Request: &record.Request{}},
		{Reply: &record.Reply{Blocks: blocks, Spend: record.Spend{Usage: claude.Usage{Thinking: tokens}}}},
	}, audit.Options{})
}

func TestTalliesAddUp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tokens, blocks, chars := rapid.IntRange(0, 1<<30).Draw(t, "tokens"), []claude.Block{}, 0
		for _, n := range rapid.SliceOfN(rapid.IntRange(0, 500), 1, 8).Draw(t, "lengths") {
			blocks, chars = append(blocks, claude.Block{Type: claude.TypeThinking, Text: strings.Repeat("é", n)}), chars+n
		}
		got := oneReply(tokens, append(blocks, wire.TextBlock("A."))...).Runs[0].Thinking
		n := float64(len(blocks))
		if want := (audit.Tally{Count: len(blocks), Chars: chars, AverageChars: float64(chars) / n, Tokens: tokens, AverageTokens: float64(tokens) / n}); got.BeforeAnswer != want || got.OtherTokens != 0 {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	})
}

const apiKey = "sk-ant-api03-Zx9Qw8Er7Ty6Ui5Op4As3Df2Gh1Jk0LmNbVcXz"

func TestPreviewIsRedactedBeforeItIsCut(t *testing.T) {
	for at := 260; at < 305; at++ {
		thought := claude.Block{Type: claude.TypeThinking, Text: strings.Repeat("é", at) + " " + apiKey + strings.Repeat(" and so on", 10)}
		preview := oneReply(1, thought).Runs[0].Thinking.Log[0].Preview
		if strings.Contains(preview, "sk") || utf8.RuneCountInString(preview) != 300 || !strings.HasSuffix(preview, " [cut]") {
			t.Errorf("at %d: %s", at, preview)
		}
	}
}

func TestRedaction(t *testing.T) {
	store, id := analysis(t, "", " "+apiKey+" EMP4711")
	own := redact.New(redact.Config{Patterns: []*regexp.Regexp{regexp.MustCompile(`EMP\d+`)}})
	for _, c := range []struct {
		opts         audit.Options
		key, pattern bool
	}{{audit.Options{}, false, true}, {audit.Options{Redactor: own}, false, false}, {audit.Options{Raw: true}, true, true}} {
		for form, text := range forms(must(audit.Load(t.Context(), store, id, c.opts))) {
			equal(t, form+" shows the key and the pattern", [2]bool{strings.Contains(text, "Zx9Qw8"), strings.Contains(text, "EMP4711")}, [2]bool{c.key, c.pattern})
		}
	}

	r := analysisReport(t, " 10.1.2.3", "", audit.Options{Live: true})
	sub := string(must(json.Marshal(r.Runs[0].Timeline[2].Steps[2].Call)))
	equal(t, "a live answer and a subagent's keep an address", [2]bool{strings.Contains(r.Runs[0].Answer, "10.1.2.3"), strings.Contains(sub, "10.1.2.3")}, [2]bool{true, false})
}

func TestEveryPrefixHasAReport(t *testing.T) {
	store, id := analysis(t, "", "")
	entries := must(store.Entries(t.Context(), id, 0))
	followed := audit.New(id, nil, audit.Options{})
	for n := range len(entries) + 1 {
		equal(t, fmt.Sprint("after entry ", n), forms(followed), forms(audit.New(id, entries[:n], audit.Options{})))
		followed.Add(entries[n:min(n+1, len(entries))]...)
	}
	if fragment := written(followed.Runs[0].Timeline[0].HTML); len(fragment) < 500 || !strings.Contains(written(followed.HTML), fragment) {
		t.Errorf("the page does not have this fragment: %s", fragment)
	}
}

func TestLoad(t *testing.T) {
	store, id := analysis(t, "", "")
	must(0, must(reckon.New(reckon.Config{Journal: store, BaseURL: rt.Start(t).URL})).Conversation(id).Submit(t.Context(), "More?"))
	r := must(audit.Load(t.Context(), store, id, audit.Options{Subagent: func(string) ([]record.Entry, error) { return nil, context.DeadlineExceeded }}))
	equal(t, "statuses", fmt.Sprint(r.Runs[1].Status, " ", r.Runs[2].Status, " ", r.Status), "cancelled interrupted interrupted")
	if text := written(r.Text); !strings.Contains(text, "record cannot be read") {
		t.Errorf("nothing says that the subagent is missing:\n%s", text)
	}
	if _, err := audit.Load(t.Context(), store, "other", audit.Options{}); !errors.Is(err, reckon.ErrNotFound) {
		t.Errorf("got %v", err)
	}
}

func TestFigureFiles(t *testing.T) {
	files := map[string][]byte{"plot.PNG": barChart(), "page.png": []byte("<svg onload=alert(1)>")}
	r := audit.New("a", []record.Entry{
		{Question: &record.Question{}}, {Request: &record.Request{}}, {Note: &record.Note{Text: "Made.", Files: []string{"plot.PNG", "page.png", "data.csv"}}},
	}, audit.Options{ReadFile: func(path string, _ int) ([]byte, error) {
		if files[path] == nil {
			t.Errorf("%s was read", path)
		}
		return files[path], nil
	}})
	equal(t, "images in the round", strings.Count(written(r.Runs[0].Timeline[0].HTML), "<img"), 1)
}

// longRun returns the entries of a run with a thought and a query in each round.
func longRun(rounds int) []record.Entry {
	entries := []record.Entry{{Question: &record.Question{Text: "Check every table.", Model: "claude-opus-5-5"}}}
	for i := range rounds {
		id, input := fmt.Sprint("toolu_", i), []byte(fmt.Sprintf(`{"sql":"SELECT name, count(*) FROM t%d WHERE day > '2026-01-01' GROUP BY 1"}`, i))
		entries = append(entries, record.Entry{Request: &record.Request{}},
			record.Entry{Reply: &record.Reply{StopReason: "tool_use", Spend: record.Spend{USD: 0.01 + float64(i)/1e5, Usage: claude.Usage{CacheRead: 200 * i, CacheWrite: 200, Output: 150, Thinking: i % 130}}, Blocks: []claude.Block{
				{Type: claude.TypeThinking, Text: strings.Repeat("The next table may differ, so I will check it. ", 12)}, {Type: claude.TypeToolUse, ID: id, Name: "query_database", Input: input},
			}}},
			record.Entry{Call: &record.Call{ID: id, Tool: "query_database", Input: input}},
			record.Entry{Result: &record.Result{ID: id, Tool: "query_database", Took: time.Second, Text: `{"columns":["name","n"],"rows":[` + strings.Repeat(`["some name",12],`, 19) + `["last",1]]}`}})
	}
	for i, at := 0, time.Now(); i < len(entries); i++ {
		entries[i].Seq, entries[i].Time = i+1, at.Add(time.Duration(i)*time.Second)
	}
	return entries
}

func TestSizeIsLinear(t *testing.T) {
	small, large := forms(audit.New("a", longRun(100), audit.Options{})), forms(audit.New("a", longRun(1000), audit.Options{}))
	for form := range small {
		if len(large[form]) > 11*len(small[form]) {
			t.Errorf("%s: %d bytes for 100 rounds, %d for 1,000", form, len(small[form]), len(large[form]))
		}
	}
}

func TestWaterfall(t *testing.T) {
	short, long := written(audit.New("a", longRun(2), audit.Options{}).HTML), written(audit.New("a", longRun(100), audit.Options{}).HTML)
	var got []string
	for _, m := range regexp.MustCompile(`>([^<]+)</span><svg aria-hidden="true"><rect x="(.*?)" width="(.*?)"`).FindAllStringSubmatch(short+long, -1) {
		got = append(got, strings.Join(m[1:], " "))
	}
	equal(t, "lanes", got, []string{
		"Round 1 0.00% 25.00%", "query_database 25.00% 25.00%", "Round 2 50.00% 25.00%", "query_database 75.00% 25.00%",
		"Model ×100 0.00% 0.50%", "query_database ×100 0.50% 0.50%",
	})
}

func BenchmarkPage(b *testing.B) {
	for _, rounds := range []int{10, 1000, 10_000} {
		b.Run(fmt.Sprint(rounds, "rounds"), func(b *testing.B) {
			entries, size := longRun(rounds), 0
			for b.Loop() {
				size = len(written(audit.New("a", entries, audit.Options{}).HTML))
			}
			b.ReportMetric(float64(size), "bytes")
		})
	}
}
