package journal

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/journal/journaltest"
	rt "github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/record"
	"github.com/reckon/reckon/redact"
)

// TestContract holds SQLite and PostgreSQL to the same behaviour.
func TestContract(t *testing.T) {
	for name, test := range map[string]func(*testing.T, string){
		"exact bytes": testExactBytes, "all or none": testAllOrNone, "one claim": testOneClaim, "contention": testContention,
		"first opens": testFirstOpens, "newer format": testNewerFormat, "paging": testPaging, "statuses": testStatuses,
		"redaction": testRedaction, "owners": testOwners, "delete": testDelete, "stats": testStats,
		"approvals": testApprovals, "unwritable": testUnwritable, "odd ids": testOddIDs, "serving": testServing,
		"any journal": testAsAnyJournal,
	} {
		t.Run(name, func(t *testing.T) { inEach(t, test) })
	}
}

func testAsAnyJournal(t *testing.T, where string) {
	wantErr(t, "the contract", journaltest.Check(t.Context(), open(t, where), open(t, where)), nil)
}

func testExactBytes(t *testing.T, where string) {
	const raw = "{ \"z\" : \"<b>&\\u0000\\ud800\\/\u2028\xff\",\n\t\"a\":1.50, \"a\":9007199254740993e0 }"
	const text = "NUL \x00, <markup> & \u2028"
	want := numbered(0, noon.Add(123456789),
		record.Entry{Settings: &record.Settings{Prefix: claude.Prefix{System: json.RawMessage(raw), Tools: []json.RawMessage{[]byte(`{}`), []byte(raw)}}}},
		record.Entry{Question: &record.Question{Text: text, Model: text, Format: json.RawMessage(`{}`), Meta: json.RawMessage(`null`)}},
		record.Entry{Request: &record.Request{Model: text}},
		record.Entry{Reply: &record.Reply{Blocks: []claude.Block{claude.ParseBlock([]byte(`{"type":"tool_use","input":` + raw + `}`))}, Spend: record.Spend{USD: 0.1 + 1e-16}}},
		record.Entry{Approval: &record.Approval{Call: record.Call{Input: json.RawMessage(raw)}}},
		record.Entry{Result: &record.Result{Text: strings.Repeat(text, 100_000), Took: 1, Files: []string{"caf\xe9"}}},
	)
	c := take(t, open(t, where), "a")
	put(t, c, want)
	c.Release()
	want[5].Result.Files[0] = "caf\uFFFD" // JSON has no other way to say it

	s := open(t, where)
	if got := must(s.Entries(t.Context(), "a", 0)); !reflect.DeepEqual(got, want) {
		t.Errorf("got %.2000s", asJSON(got))
	}
	if _, got, err := s.Claim(t.Context(), "a", 4); err != nil || !reflect.DeepEqual(got, want[4:]) {
		t.Errorf("a claim got %d entries after the fourth, and %v", len(got), err)
	}
	if got := must(s.Get(t.Context(), "a")).Question; got != text {
		t.Errorf("the question is %q", got)
	}
}

func testAllOrNone(t *testing.T, where string) {
	s := open(t, where)
	c := take(t, s, "a")
	put(t, c, opening(noon))
	must(s.pool.ExecContext(t.Context(), `INSERT INTO entries VALUES ('a', 4, '2027-01-02', '', '{}', NULL)`))
	for name, entries := range map[string][]record.Entry{
		"a gap":       note(3),
		"a repeat":    note(1),
		"a clash":     append(note(2), note(3)...),
		"broken JSON": numbered(2, noon, record.Entry{Call: &record.Call{Input: json.RawMessage(`{`)}}),
	} {
		if c.Append(t.Context(), entries, nil) == nil {
			t.Errorf("%s was stored", name)
		}
	}
	put(t, c, note(2)) // which clashes if any of those was
}

func testOneClaim(t *testing.T, where string) {
	first, second := open(t, where), open(t, where)
	c := take(t, first, "a")
	wantErr(t, "the same store", tryClaim(first, "a", 0), reckon.ErrBusy)
	wantErr(t, "another store", tryClaim(second, "a", 0), reckon.ErrBusy)
	wantErr(t, "another conversation", tryClaim(second, "b", 0), nil)
	wantErr(t, "a claim alone", errOf(second.Get(t.Context(), "a")), reckon.ErrNotFound)
	put(t, c, opening(noon))
	c.Release()

	later := take(t, second, "a")
	wantErr(t, "a released claim", c.Append(t.Context(), note(2), nil), ErrClaimLost)
	c.Release()
	wantErr(t, "after a stale release", tryClaim(first, "a", 0), reckon.ErrBusy)
	second.Close()
	wantErr(t, "after a close", tryClaim(first, "a", 0), nil)
	if later.Append(t.Context(), note(2), nil) == nil || tryClaim(second, "c", 0) == nil {
		t.Error("a closed store still writes")
	}
	later.Release()
	if rows := must(first.heads(t.Context(), "")); len(rows) != 1 {
		t.Errorf("%d rows for one conversation", len(rows))
	}
}

// Stores fight over a few conversations, while failing writes share their commits.
func testContention(t *testing.T, where string) {
	stores := []*Store{open(t, where), open(t, where), open(t, where)}
	const each, workers, conversations = 10, 12, 3
	var inside [conversations]atomic.Int32
	var group sync.WaitGroup
	for w := range workers {
		group.Go(func() {
			s, n := stores[w/conversations%len(stores)], w%conversations
			for done := 0; done < each; {
				c, entries, err := s.Claim(t.Context(), fmt.Sprint(n), 0)
				if errors.Is(err, reckon.ErrBusy) {
					time.Sleep(time.Millisecond)
					continue
				} else if err != nil {
					t.Error(err)
					return
				}
				if inside[n].Add(1) != 1 {
					t.Error("two claims at once")
				}
				wantErr(t, "append", c.Append(t.Context(), note(len(entries)), nil), nil)
				inside[n].Add(-1)
				c.Release()
				wantErr(t, "stale append", c.Append(t.Context(), note(len(entries)+1), nil), ErrClaimLost)
				done++
			}
		})
	}
	group.Wait()
	for n := range conversations {
		if got := len(must(stores[0].Entries(t.Context(), fmt.Sprint(n), 0))); got != each*workers/conversations {
			t.Errorf("conversation %d has %d entries", n, got)
		}
	}
}

func testFirstOpens(t *testing.T, where string) {
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			s, err := Open(t.Context(), where)
			if wantErr(t, "open", err, nil); err == nil {
				wantErr(t, "claim", tryClaim(s, fmt.Sprint(i), 0), nil)
				wantErr(t, "close", s.Close(), nil)
			}
		})
	}
	group.Wait()
	if !must(current(t.Context(), open(t, where).pool)) {
		t.Error("format is not the number of the last migration")
	}
}

func testNewerFormat(t *testing.T, where string) {
	must(open(t, where).pool.ExecContext(t.Context(), `INSERT INTO journal_versions (version_id, is_applied) VALUES (99, true)`))
	if _, err := Open(t.Context(), where); err == nil || !strings.Contains(err.Error(), "format 99") {
		t.Errorf("got %v", err)
	}
}

func ids(results []*reckon.Result) string {
	var all []string
	for _, r := range results {
		all = append(all, r.ID)
	}
	return strings.Join(all, " ")
}

func testPaging(t *testing.T, where string) {
	s := open(t, where)
	if got := asJSON(must(s.List(t.Context(), Filter{}))); got != "[]" {
		t.Errorf("an empty journal lists %s", got)
	}
	east := time.FixedZone("", 9*3600)
	noon := noon.AddDate(-10, 0, 0) // before any clock's now
	for id, at := range map[string]time.Time{
		"a": noon, "B": noon, "c": noon.Add(999), "d": noon.Add(-time.Hour).In(east), "e": noon.Add(time.Millisecond), "f": noon.Add(-48 * time.Hour),
	} {
		put(t, take(t, s, id), opening(at))
	}
	old := opening(noon.Add(-72 * time.Hour))
	old[1].Copied = true
	put(t, take(t, s, "fork"), old) // which is listed as new
	for limit := 1; limit < 9; limit++ {
		var all []*reckon.Result
		for f := (Filter{Limit: limit}); ; f.Before = Cursor(all[len(all)-1]) {
			page := must(s.List(t.Context(), f))
			if all = append(all, page...); len(page) < limit {
				break
			}
		}
		if got := ids(all); got != "fork e c a B d f" {
			t.Errorf("pages of %d give %s", limit, got)
		}
	}
	for _, bad := range []string{"x", "MjAyNw", Cursor(&reckon.Result{ID: "\x00", Started: noon})} {
		wantErr(t, bad, errOf(s.List(t.Context(), Filter{Before: bad})), ErrBadCursor)
	}
}

func testStatuses(t *testing.T, where string) {
	s, crashed := open(t, where), open(t, where)
	put(t, take(t, open(t, where), "live"), opening(noon))
	for i := range 3 {
		put(t, take(t, crashed, fmt.Sprint("lost", i)), opening(noon.Add(time.Second)))
	}
	crashed.Close()
	agent := agentOf(t, reckon.Config{Journal: s, Now: func() time.Time { return noon.Add(time.Hour) }}, rt.Say("One."), rt.Say("Two."))
	must(agent.Conversation("over").Run(t.Context(), "First?"))
	want := must(agent.Conversation("over").Run(t.Context(), "Second?"))
	if got := must(s.Get(t.Context(), "over")); asJSON(got) != asJSON(want) {
		t.Errorf("got %s\nwant %s", asJSON(got), asJSON(want))
	}
	for _, c := range []struct {
		filter Filter
		want   string
	}{
		{Filter{Limit: -1}, "over lost2 lost1 lost0 live"},
		{Filter{Limit: 1, Status: []reckon.Status{reckon.Running}}, "live"},
		{Filter{Status: []reckon.Status{reckon.Interrupted}}, "lost2 lost1 lost0"},
		{Filter{Limit: 2, Status: []reckon.Status{reckon.Done, reckon.Running}}, "over live"},
		{Filter{Status: []reckon.Status{"\x00"}}, ""},
	} {
		if got := ids(must(s.List(t.Context(), c.filter))); got != c.want {
			t.Errorf("%v lists %q, want %q", c.filter, got, c.want)
		}
	}
}

func testRedaction(t *testing.T, where string) {
	const question, key = "Is 10.1.2.3 up, Gertrude?", "given-credential-8f3a61"
	s := open(t, where)
	agent := agentOf(t, reckon.Config{Journal: s, Raw: true, Credentials: []string{key}}, rt.Say("Yes."))
	must(agent.Conversation("ended").Run(t.Context(), question+key))
	wantErr(t, "submit", agent.Conversation("open").Submit(t.Context(), question+key), nil)
	for view, want := range map[*Store]string{
		s: "Is [REDACTED_IP] up, Gertrude?", s.Redacting(nil): question,
		s.Redacting(redact.New(redact.Config{Secrets: []string{"Gertrude"}})): "Is [REDACTED_IP] up, [REDACTED_CREDENTIAL]?",
	} {
		for _, r := range must(view.List(t.Context(), Filter{})) {
			if r.Question != want+"[REDACTED_CREDENTIAL]" {
				t.Errorf("%s: got %q, want %q", r.ID, r.Question, want)
			}
		}
	}
	if stored := asJSON(must(s.Entries(t.Context(), "ended", 0))); !strings.Contains(stored, question) || strings.Contains(stored, key) {
		t.Errorf("the record is %s", stored)
	}
}

// delegate runs a question that a subagent on another model helps with, and returns both ids.
func delegate(t *testing.T, s, subStore *Store) (result *reckon.Result, sub string) {
	helper := agentOf(t, reckon.Config{Journal: subStore, Now: atNoon, Model: "claude-sonnet-5-5"}, rt.Say("Found."))
	agent := agentOf(t, reckon.Config{Journal: s, Now: atNoon, Tools: []reckon.Tool{helper.AsTool("helper", "Helps.")}},
		rt.Reply(rt.Call("helper", `{"task":"Find it."}`)), rt.Say("Done."))
	for event, err := range agent.Stream(t.Context(), "Go.") {
		wantErr(t, "run", err, nil)
		if result = event.Result; event.Kind == reckon.EventOutput {
			sub = event.Call.Subagent
		}
	}
	return result, sub
}

func testOwners(t *testing.T, where string) {
	ctx, all := t.Context(), open(t, where)
	ann, bob := all.For("ann"), all.For("bob")
	result, sub := delegate(t, ann, all)
	held := take(t, ann, result.ID) // others must not learn even that it is busy
	for _, id := range []string{result.ID, sub} {
		for _, other := range []*Store{bob, all.For("")} {
			wantErr(t, "get", errOf(other.Get(ctx, id)), reckon.ErrNotFound)
			wantErr(t, "entries", errOf(other.Entries(ctx, id, 0)), reckon.ErrNotFound)
			wantErr(t, "claim", tryClaim(other, id, 0), reckon.ErrNotFound)
			wantErr(t, "delete", other.Delete(ctx, id), reckon.ErrNotFound)
		}
	}
	held.Release()
	wantErr(t, "claim by all", tryClaim(all, result.ID, 0), nil)
	wantErr(t, "own subagent", errOf(ann.Get(ctx, sub)), nil)
	for view, want := range map[*Store]string{all: result.ID, ann: result.ID, bob: ""} {
		if got, stats := ids(must(view.List(ctx, Filter{}))), must(view.Stats(ctx, time.Time{})); got != want || (len(stats) == 2) != (want != "") {
			t.Errorf("%q lists %q and has %d stats", view.owner, got, len(stats))
		}
	}
}

func testDelete(t *testing.T, where string) {
	ctx, s := t.Context(), open(t, where)
	kept, _ := delegate(t, s, s)
	result, sub := delegate(t, s, s)
	for _, id := range []string{result.ID, sub} {
		c := take(t, open(t, where), id)
		wantErr(t, "while claimed", s.Delete(ctx, result.ID), reckon.ErrBusy)
		c.Release()
	}
	wantErr(t, "delete", s.Delete(ctx, result.ID), nil)
	wantErr(t, "again", s.Delete(ctx, result.ID), reckon.ErrNotFound)
	wantErr(t, "a conversation that remembers it", tryClaim(s, result.ID, 5), reckon.ErrNotFound)
	for _, query := range []string{"count(*) FROM conversations", "count(DISTINCT conversation) FROM entries", "count(*) FROM usage"} {
		var n int
		if err := s.pool.QueryRowContext(ctx, "SELECT "+query).Scan(&n); n != 2 {
			t.Errorf("%s is %d, %v", query, n, err)
		}
	}
	wantErr(t, "the other", errOf(s.Get(ctx, kept.ID)), nil)
}

func testStats(t *testing.T, where string) {
	ctx, s := t.Context(), open(t, where)
	delegated, _ := delegate(t, s, s)

	// A run that fails on one day, and is resumed on the next.
	day := time.Date(2026, 12, 1, 23, 0, 0, 0, time.FixedZone("", -3600*5))
	agent := agentOf(t, reckon.Config{Journal: s, Depth: reckon.Deep, Tools: []reckon.Tool{tool("echo", echo)}, Now: func() time.Time { return day }},
		rt.Reply(rt.Think("Hm.").Tokens(300), rt.Call("echo", nil), rt.Call("missing", nil)), rt.Fail(403, "No."), rt.Say("Done."))
	_, _ = agent.Conversation("a").Run(ctx, "Go.")
	day = day.Add(24 * time.Hour)
	resumed := must(agent.Conversation("a").Resume(ctx))

	stats := must(s.Stats(ctx, time.Time{}))
	var got []string
	for _, s := range stats {
		got = append(got, fmt.Sprint(s.Day, " ", s.Model, " ", s.Runs, s.Requests, s.ToolCalls, s.ToolErrors))
	}
	want := []string{"2027-01-02 claude-opus-5-5 1 2 1 0", "2027-01-02 claude-sonnet-5-5 0 1 0 0", "2026-12-03 claude-opus-5-5 0 1 0 0", "2026-12-02 claude-opus-5-5 1 2 2 1"}
	if !slices.Equal(got, want) {
		t.Fatalf("got %q\nwant %q", got, want)
	}
	total, usage := Total(stats), delegated.Usage.Add(resumed.Usage)
	if total.Usage != usage || math.Abs(total.CostUSD-*delegated.CostUSD-*resumed.CostUSD) > 1e-12 ||
		total.ThinkingShare != 300/float64(usage.Output) || total.CacheHitRate != usage.HitRate() {
		t.Errorf("the total is %+v, want the usage %+v", total, usage)
	}
	if n := len(must(s.Stats(ctx, day))); n != 3 {
		t.Errorf("%d stats since the second day", n)
	}
}

// Two calls wait while a third finishes, and each step is taken by another store.
func testApprovals(t *testing.T, where string) {
	ctx := t.Context()
	var ran sync.Map
	run := func(_ context.Context, input json.RawMessage) (any, error) {
		if _, again := ran.Swap(string(input), true); again {
			return nil, fmt.Errorf("%s ran twice", input)
		}
		return "ok", nil
	}
	pay := tool("pay", run)
	pay.NeedsApproval = func(json.RawMessage) bool { return true }
	model := rt.Start(t, rt.Reply(rt.Call("pay", `{"to": "<a>"}`).ID("toolu_a"), rt.Call("log", nil), rt.Call("pay", `{"to": "b"}`).ID("toolu_b")), rt.Say("Done."))
	next := func() *reckon.Conversation {
		return must(reckon.New(reckon.Config{Journal: open(t, where), BaseURL: model.URL, Tools: []reckon.Tool{pay, tool("log", run)}})).Conversation("a")
	}
	must(next().Run(ctx, "Pay."))
	wantErr(t, "deny", next().Deny(ctx, "toolu_b", "too much"), nil)
	if r := must(open(t, where).Get(ctx, "a")); r.Status != reckon.AwaitingApproval || len(r.Pending) != 1 || r.Pending[0].ID != "toolu_a" {
		t.Errorf("after one decision: %s", asJSON(r))
	}
	wantErr(t, "approve", next().Approve(ctx, "toolu_a"), nil)
	status, read := must(next().Resume(ctx)).Status, model.Last().Results
	if status != reckon.Done || read[0].Text != "ok" || read[1].Text != "ok" || !strings.Contains(read[2].Text, "too much") {
		t.Errorf("the run is %s, and the model read %+v", status, read)
	}
}

func testUnwritable(t *testing.T, where string) {
	s := open(t, where)
	rename := func(from, to string) { must(s.pool.ExecContext(t.Context(), "ALTER TABLE "+from+" RENAME TO "+to)) }
	var paid atomic.Int32
	pay := tool("pay", func(context.Context, json.RawMessage) (any, error) { return paid.Add(1), nil })
	c := agentOf(t, reckon.Config{Journal: s, Tools: []reckon.Tool{pay}},
		rt.Reply(rt.Do(func() { rename("entries", "gone") }), rt.Call("pay", nil)), rt.Reply(rt.Call("pay", nil)), rt.Say("Done.")).NewConversation()
	if r, err := c.Run(t.Context(), "Pay."); err == nil || r.Status != reckon.Failed || !strings.Contains(r.Error, "journal") || paid.Load() != 0 {
		t.Errorf("%s, %v, with %d payments", r.Status, err, paid.Load())
	}
	rename("gone", "entries")
	if r := must(c.Resume(t.Context())); r.Status != reckon.Done || paid.Load() != 1 {
		t.Errorf("resumed: %s, with %d payments", r.Status, paid.Load())
	}
}

func testOddIDs(t *testing.T, where string) {
	s := open(t, where)
	for _, id := range []string{"", "a\x00", "\xff", strings.Repeat("x", 5000)} {
		if err := tryClaim(s, id, 0); err == nil || !strings.Contains(err.Error(), "an id is") {
			t.Errorf("claim %.10q: %v", id, err)
		}
		wantErr(t, "get", errOf(s.Get(t.Context(), id)), reckon.ErrNotFound)
	}
	const id = `../ü '"; $1 ?`
	put(t, take(t, s, id), opening(noon))
	if list := must(s.List(t.Context(), Filter{})); ids(list) != id || len(must(s.List(t.Context(), Filter{Before: Cursor(list[0])}))) != 0 {
		t.Errorf("lists %s", ids(list))
	}
}

func testServing(t *testing.T, where string) {
	ctx, s, killed := t.Context(), open(t, where), open(t, where)
	leave := must(JobsOf(s).Serve(ctx, false))
	must(JobsOf(killed).Serve(ctx, false))
	wantErr(t, "alone beside a cluster", errOf(JobsOf(open(t, where)).Serve(ctx, true)), ErrInUse)
	leave()
	wantErr(t, "beside its last process", errOf(JobsOf(s).Serve(ctx, true)), ErrInUse)

	// Each stores an upload, and one process dies before it has recorded the question.
	upload := []NewFile{{Name: "a.csv", Open: func() (io.ReadCloser, error) { return io.NopCloser(strings.NewReader("a")), nil }}}
	must(take(t, killed, "lost").(*claim).saveFiles(ctx, upload, new(batch)))
	must(take(t, s, "coming").(*claim).saveFiles(ctx, upload, new(batch)))
	killed.Close()
	leave = must(JobsOf(s).Serve(ctx, true))
	if left := must(collect(ctx, s.pool, `SELECT conversation FROM chunks`, nil, func(scan scanner, id *string) error { return scan(id) })); asJSON(left) != `["coming"]` {
		t.Errorf("the uploads of %q are stored", left)
	}
	for _, alone := range []bool{true, false} {
		wantErr(t, "beside one that is alone", errOf(JobsOf(open(t, where)).Serve(ctx, alone)), ErrInUse)
	}
	leave()
	wantErr(t, "after it has left", errOf(JobsOf(open(t, where)).Serve(ctx, true)), nil)
}
