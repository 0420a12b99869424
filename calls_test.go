package reckon_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/reckon/reckon"
	rt "github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/redact"
)

type nilError struct{ text string }

func (e *nilError) Error() string { return e.text }

func TestOneBadCallDoesNotStopTheOthers(t *testing.T) {
	fails := func(name string, value any, err error) reckon.Tool {
		return tool(name, func(context.Context) (any, error) { return value, err })
	}
	slow := tool("slow", func(ctx context.Context) (any, error) { <-ctx.Done(); return nil, ctx.Err() })
	stuck := deaf(t, "stuck", func() {})
	slow.Timeout, stuck.Timeout = time.Millisecond, time.Millisecond
	picky := fails("picky", "", nil)
	picky.NeedsApproval = func(json.RawMessage) bool { panic("in the check") }
	tools := []reckon.Tool{
		echo, readOnly(slow), stuck, picky, fails("fails", nil, errors.New("no such ticker")), fails("mute", nil, errors.New("")),
		fails("nan", math.NaN(), nil), fails("nil_error", nil, (*nilError)(nil)), fails("bad_value", reckon.Output{Value: []byte("{")}, nil),
		tool("panics", func(context.Context) (any, error) { panic("boom") }),
		tool("exits", func(context.Context) (any, error) { runtime.Goexit(); return nil, nil }),
	}
	cases := []struct {
		call rt.Part
		says string
	}{
		{rt.Call("fails", nil), "no such ticker"},
		{rt.Call("mute", nil), "gave no reason"},
		{rt.Call("panics", nil), "crashed (boom)"},
		{rt.Call("picky", nil), "crashed (in the check)"},
		{rt.Call("nil_error", nil), "crashed"},
		{rt.Call("exits", nil), "without returning"},
		{rt.Call("slow", nil), "timed out after 1ms"},
		{rt.Call("stuck", nil), "outcome is unknown"},
		{rt.Call("nan", nil), "cannot be written as JSON"},
		{rt.Call("bad_value", nil), "not valid JSON"},
		{rt.Call("ecko", nil), "did you mean echo?"},
		{rt.Call("qqqqqqqqqqqq", nil), "the tools are echo, slow"},
		{rt.Call("echo", nil), "text"},
		{rt.Call("echo", `{"text":5}`), "/text"},
		{rt.Call("echo", `{"text":"a","TEXT":"b"}`), "TEXT"},
		{rt.Call("echo", `{"text":"a","text":"b"}`), "same key twice"},
		{rt.Call("echo", `{"text":"a`), "not a complete JSON object"},
		{rt.Call("echo", `["a"]`), "not a complete JSON object"},
	}
	var parts []rt.Part
	for _, c := range cases {
		parts = append(parts, c.call)
	}
	agent, srv := start(t, reckon.Config{Tools: tools}, rt.Reply(append(parts, callEcho("fine"))...), rt.Say("Done."))
	got := ask(t, agent, "Go.", reckon.Done)
	results := srv.Last().Results
	for i, c := range cases {
		equal(t, c.says+" is an error", results[i].IsError, true)
		mentions(t, results[i].Text, c.says)
	}
	equal(t, "last result", results[len(cases)].Text, "fine")
	equal(t, "errors", got.ToolErrors, len(cases))
	equal(t, "call events", len(got.of(reckon.EventCall)), len(cases)+1)
	equal(t, "output events", len(got.of(reckon.EventOutput)), len(cases)+1)
}

func TestCallsRunInParallelWithinABound(t *testing.T) {
	const bound, calls = 3, 12
	for _, reads := range []bool{false, true} {
		var now, most atomic.Int32
		var groups [calls / bound]sync.WaitGroup
		for i := range groups {
			groups[i].Add(bound)
		}
		meet := reckon.NewTool("meet", "", func(_ context.Context, in struct{ N int }) (int, error) {
			if n := now.Add(1); n > bound {
				most.Store(n)
			}
			defer now.Add(-1)
			groups[in.N/bound].Done()
			groups[in.N/bound].Wait()
			time.Sleep(time.Duration(bound-in.N%bound) * time.Millisecond) // the first ends last
			return in.N, nil
		})
		meet.ReadOnly = reads
		var parts []rt.Part
		for n := range calls {
			parts = append(parts, rt.Call("meet", map[string]int{"N": n}))
		}
		agent, srv := start(t, reckon.Config{Tools: []reckon.Tool{meet}, MaxParallel: bound}, rt.Reply(parts...), rt.Say("Done."))
		ask(t, agent, "Go.", reckon.Done)
		equal(t, "calls at once, if over the bound", most.Load(), 0)
		for n, result := range srv.Last().Results {
			equal(t, "result", result.Text, fmt.Sprint(n))
		}
	}
}

func TestOneCallAtATimeKeepsTheOrder(t *testing.T) {
	write, writes := counted("write")
	read := readOnly(tool("read", func(context.Context) (any, error) { return writes.Load(), nil }))
	agent, srv := start(t, reckon.Config{Tools: []reckon.Tool{write, read}, MaxParallel: 1},
		rt.Reply(rt.Call("read", nil), rt.Call("write", nil), rt.Call("read", nil), rt.Sleep(20*time.Millisecond)), rt.Say("Done."))
	ask(t, agent, "Go.", reckon.Done)
	equal(t, "reads", srv.Last().Results[0].Text+srv.Last().Results[2].Text, "01")
}

func TestOnlyReadOnlyCallsStartEarly(t *testing.T) {
	started := make(chan struct{})
	read := readOnly(tool("read", func(context.Context) (any, error) { close(started); return "read", nil }))
	write, writes := counted("write")
	guarded, guardedRuns := counted("guarded")
	var early atomic.Int32
	agent, srv := start(t, reckon.Config{
		Tools:   []reckon.Tool{read, write, readOnly(needsApproval(guarded))},
		Approve: func(context.Context, reckon.Call) error { return nil },
	}, rt.Reply(rt.Call("write", nil), rt.Call("guarded", nil), rt.Call("read", nil), rt.Wait(started), rt.Sleep(20*time.Millisecond),
		rt.Do(func() { early.Store(writes.Load() + guardedRuns.Load()) })), rt.Say("Done."))
	got := ask(t, agent, "Go.", reckon.Done)
	equal(t, "others started early", early.Load(), 0)
	equal(t, "errors", got.ToolErrors, 0)
	equal(t, "result", srv.Last().Results[2].Text, "read")
}

func TestAnEarlyCallIsDroppedWithItsReply(t *testing.T) {
	started, stopped := make(chan struct{}), make(chan struct{})
	var runs atomic.Int32
	read := readOnly(tool("read", func(ctx context.Context) (any, error) {
		if runs.Add(1) == 1 {
			close(started)
			<-ctx.Done()
			close(stopped)
			return "stale", nil
		}
		return "fresh", nil
	}))
	call := rt.Call("read", nil).ID("toolu_1")
	agent, srv := start(t, reckon.Config{Tools: []reckon.Tool{read}, MaxParallel: 1},
		rt.Reply(call, rt.Wait(started), rt.Cut()), rt.Reply(rt.Wait(stopped), call), rt.Say("Done."))
	got := ask(t, agent, "Go.", reckon.Done)
	equal(t, "result", srv.Last().Results[0].Text, "fresh")
	equal(t, "calls in the record", got.ToolCalls, 1)
}

func TestWhatTheModelReads(t *testing.T) {
	for want, value := range map[string]any{
		"plain <text>":     "plain <text>",
		`{"a":"<b>"}`:      map[string]string{"a": "<b>"},
		"null":             nil,
		"(no output)":      " ",
		"bro\uFFFDken":     "bro\xffken",
		"the text":         reckon.Output{Text: "the text", Value: []byte("1")},
		"[1]":              reckon.Output{Value: []byte("[1]"), Notes: []string{"for the user"}},
		"9007199254740993": uint64(1<<53 + 1),
	} {
		give := tool("give", func(context.Context) (any, error) { return value, nil })
		agent, srv := start(t, reckon.Config{Tools: []reckon.Tool{give}}, rt.Reply(rt.Call("give", nil)), rt.Say("Done."))
		ask(t, agent, "Go.", reckon.Done)
		equal(t, "result", srv.Last().Results[0].Text, want)
		out, err := agent.CallTool(t.Context(), "give", nil)
		equal(t, "called directly", out.Text, want)
		equal(t, "error", err, nil)
	}
}

func TestBigIntegersSurvive(t *testing.T) {
	type ids struct {
		Typed int64 `json:"typed"`
		Loose any   `json:"loose"`
	}
	const input = `{"typed":9007199254740993,"loose":[123456789012345678901234567890,0.10]}`
	same := reckon.NewTool("same", "", func(_ context.Context, in ids) (ids, error) { return in, nil })
	agent, srv := start(t, reckon.Config{Tools: []reckon.Tool{same}}, rt.Reply(rt.Call("same", input)), rt.Say("Done."))
	got := ask(t, agent, "Go.", reckon.Done)
	equal(t, "input sent back", srv.Last().Results[0].Input, input)
	equal(t, "result", srv.Last().Results[0].Text, input)
	equal(t, "event", string(got.of(reckon.EventOutput)[0].Call.Input), input)
}

func TestAWholeNumberMayBeWrittenAsAFloat(t *testing.T) {
	type order struct {
		Count int     `json:"count"`
		Sizes []int64 `json:"sizes"`
	}
	same := reckon.NewTool("same", "", func(_ context.Context, in order) (order, error) { return in, nil })
	agent, _ := start(t, reckon.Config{Tools: []reckon.Tool{same}})
	out, err := agent.CallTool(t.Context(), "same", []byte(`{"count":3.0,"sizes":[1e3,-9007199254740993.00]}`))
	equal(t, "error", err, nil)
	equal(t, "result", out.Text, `{"count":3,"sizes":[1000,-9007199254740993]}`)
	_, err = agent.CallTool(t.Context(), "same", []byte(`{"count":1e30,"sizes":[]}`))
	mentions(t, fmt.Sprint(err), "invalid input", "count")
}

func TestARawSchemaIsHeldInFull(t *testing.T) {
	either := reckon.Tool{
		Name:   "either",
		Schema: []byte(`{"oneOf":[{"required":["a"]},{"required":["b"]}],"properties":{"a":{"type":"integer","minimum":1}}}`),
		Run:    func(_ context.Context, in json.RawMessage) (any, error) { return in, nil },
	}
	agent, srv := start(t, reckon.Config{Tools: []reckon.Tool{either}},
		rt.Reply(rt.Call("either", `{"a":1}`), rt.Call("either", `{"a":0}`), rt.Call("either", `{"a":1,"b":1}`)), rt.Say("Done."))
	ask(t, agent, "Go.", reckon.Done)
	for i, result := range srv.Last().Results {
		equal(t, result.Input+" is refused", result.IsError, i > 0)
	}
}

func TestLongOutputIsClipped(t *testing.T) {
	long := "start " + strings.Repeat("é", 2_000_000) + " end"
	for _, limit := range []int{0, 1, 1001} {
		big := tool("big", func(context.Context) (any, error) { return long, nil })
		bad := tool("bad", func(context.Context) (any, error) { return nil, errors.New(long) })
		agent, srv := start(t, reckon.Config{Tools: []reckon.Tool{big, bad}, MaxOutput: limit}, rt.Reply(rt.Call("big", nil), rt.Call("bad", nil)), rt.Say("Done."))
		ask(t, agent, "Go.", reckon.Done)
		for _, result := range srv.Last().Results {
			mentions(t, result.Text, "Clipped", fmt.Sprint(len(long), " bytes"), "ask for less")
			equal(t, "within the limit", len(result.Text) < cmp.Or(limit, 50_000)+200, true)
			equal(t, "whole characters", !strings.ContainsRune(result.Text, utf8.RuneError), true)
			if limit != 1 {
				mentions(t, result.Text, "start ", " end")
			}
		}
	}
}

func TestManyLongResultsFitTheWindow(t *testing.T) {
	big := tool("big", func(context.Context) (any, error) { return strings.Repeat("0123456789 ", 10_000), nil })
	srv := rt.Config{BytesPerToken: 2}.Start(t, rt.Reply(slices.Repeat([]rt.Part{rt.Call("big", nil)}, 40)...), rt.Say("Done."))
	ask(t, agentFor(t, srv, reckon.Config{Model: "claude-haiku-4-5", Tools: []reckon.Tool{big}}), "Go.", reckon.Done)
	equal(t, "results", len(srv.Last().Results), 40)
}

func TestFilesAndNotesReachTheUser(t *testing.T) {
	draw := tool("draw", func(context.Context) (any, error) {
		return reckon.Output{Text: "drawn", Files: []string{"/home/ada/chart.png"}, Notes: []string{"dates are day first"}}, nil
	})
	agent, srv := start(t, reckon.Config{Tools: []reckon.Tool{draw}}, rt.Reply(rt.Call("draw", nil), rt.Call("draw", nil)), rt.Say("Done."))
	got := ask(t, agent, "Go.", reckon.Done)
	equal(t, "files", fmt.Sprint(got.Files), "[/home/ada/chart.png]")
	equal(t, "notes", fmt.Sprint(got.of(reckon.EventOutput)[0].Call.Notes), "[dates are day first]")
	equal(t, "result", srv.Last().Results[0].Text, "drawn")
}

func TestCallToolHasTheChecksOfAnyCall(t *testing.T) {
	guarded, runs := counted("guarded")
	agent, _ := start(t, reckon.Config{Tools: []reckon.Tool{echo, needsApproval(guarded)}})
	for _, c := range [][3]string{
		{"eco", "{}", "did you mean echo?"}, {"echo", `{"text":`, "not JSON"}, {"echo", "{\"text\":\"\xff\"}", "not JSON"},
		{"echo", "[]", "invalid input"}, {"guarded", "", "needs approval"},
	} {
		_, err := agent.CallTool(t.Context(), c[0], []byte(c[1]))
		mentions(t, fmt.Sprint(err), c[2])
	}
	equal(t, "runs without approval", runs.Load(), 0)
}

func TestEachCallOfAReplyCountsThoseBeforeIt(t *testing.T) {
	for _, early := range []bool{false, true} {
		count := tool("count", func(ctx context.Context) (any, error) { return reckon.ScopeOf(ctx).Earlier, nil })
		count.ReadOnly = early
		three := rt.Reply(rt.Call("count", nil), rt.Call("count", nil), rt.Call("count", nil))
		agent, srv := start(t, reckon.Config{Tools: []reckon.Tool{count}, MaxParallel: 2}, three, three, rt.Say("Done."))
		ask(t, agent, "Go.", reckon.Done)
		var got string
		for _, r := range slices.Concat(srv.Requests()[1].Results, srv.Last().Results) {
			got += r.Text
		}
		equal(t, "earlier calls", got, "012345")
	}
}

// A logged is a writer that passes on each line of a log.
type logged chan string

func (l logged) Write(line []byte) (int, error) {
	l <- string(line)
	return len(line), nil
}

func TestAPanicLeavesItsStackInTheLog(t *testing.T) {
	lines := make(logged, 2)
	log.SetOutput(lines)
	defer log.SetOutput(os.Stderr)
	faulty := tool("faulty", func(context.Context) (any, error) { panic("in the call") })
	faulty.Warm = func() { panic("in the warm-up") }
	agent, srv := start(t, reckon.Config{Tools: []reckon.Tool{faulty}}, rt.Reply(rt.Call("faulty", nil)), rt.Say("Done."))
	ask(t, agent, "Go.", reckon.Done)
	mentions(t, <-lines, "panicked", "calls_test.go")
	mentions(t, <-lines, "panicked", "calls_test.go")
	equal(t, "the model reads the stack", strings.Contains(srv.Last().Body(), "calls_test.go"), false)
}

func TestAToolLimitsItsOwnCallsOverAllRuns(t *testing.T) {
	var now, most atomic.Int32
	scarce := tool("scarce", func(context.Context) (any, error) {
		defer now.Add(-1)
		if n := now.Add(1); n > most.Load() {
			most.Store(n)
		}
		time.Sleep(5 * time.Millisecond)
		return "ok", nil
	})
	scarce.MaxParallel = 2
	agent, _ := start(t, reckon.Config{Tools: []reckon.Tool{scarce}}, rt.Rounds(rt.Reply(slices.Repeat([]rt.Part{rt.Call("scarce", nil)}, 4)...), rt.Say("Done.")))
	var runs sync.WaitGroup
	for range 3 {
		runs.Go(func() { equal(t, "errors", must(agent.Run(t.Context(), "Go.")).ToolErrors, 0) })
	}
	runs.Wait()
	equal(t, "more than two at once", most.Load() > 2, false)
}

func TestProgressAndInputAreEvents(t *testing.T) {
	const secret = "project-nightjar"
	seen := make(chan struct{})
	slow := tool("slow", func(ctx context.Context) (any, error) {
		reckon.ScopeOf(ctx).Progress("half of " + secret)
		<-seen
		return "ok", nil
	})
	agent, _ := start(t, reckon.Config{Tools: []reckon.Tool{slow}, StreamInput: true, Redact: redact.Config{Secrets: []string{secret}}},
		rt.Reply(rt.Call("slow", words{"all about " + secret + " and more"})), rt.Say("Done."))
	var input, progress string
	for event := range agent.Stream(t.Context(), "Go.") { //nolint:errcheck // the end event says it too
		switch event.Kind {
		case reckon.EventInput:
			input += event.Text
		case reckon.EventProgress:
			progress = event.Call.Tool + ": " + event.Text
			close(seen)
		}
	}
	equal(t, "input", input, `{"text":"all about [REDACTED_CREDENTIAL] and more"}`)
	equal(t, "progress", progress, "slow: half of [REDACTED_CREDENTIAL]")
}

func TestALimitOnOneToolOutlastsAChangeOfTheOthers(t *testing.T) {
	simulate(t, rt.Config{}, func(t *testing.T, srv *rt.Server) {
		srv.Add(rt.Rounds(rt.Reply(rt.Call("nap", nil)), rt.Say("Done.")))
		nap := napOf(time.Minute)
		nap.MaxParallel = 1
		agent := agentOn(t, srv, reckon.Config{Tools: []reckon.Tool{nap}, MoreTools: func(context.Context) []reckon.Tool { return []reckon.Tool{echo} }})
		took := crowd(t, 3, func(int) (*reckon.Result, error) { return agent.Run(t.Context(), "Rest.") })
		equal(t, "minutes", took/time.Minute, 3)
	})
}

func TestACancelledDirectCallIsNoEmptySuccess(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	chart := picture(t, "png", 4, 4, false)
	draw := readOnly(tool("draw", func(context.Context) (any, error) {
		cancel()
		return reckon.Output{Text: "drawn", Attachments: []reckon.Attachment{chart}}, nil
	}))
	agent, _ := start(t, reckon.Config{Tools: []reckon.Tool{draw}})
	_, err := agent.CallTool(ctx, "draw", nil)
	equal(t, "cancelled", errors.Is(err, context.Canceled), true)
}
