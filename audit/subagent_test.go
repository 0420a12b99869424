package audit_test

import (
	"context"
	"encoding/json"
	"errors"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/audit"
	"github.com/reckon/reckon/journal"
	rt "github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/record"
)

// A fragile journal stores nothing once its context has ended, as after a crash.
type fragile struct {
	*journal.Store
	alive context.Context
}

type fragileClaim struct {
	reckon.Claim
	alive context.Context
}

func (f *fragile) Claim(ctx context.Context, id string, known int) (reckon.Claim, []record.Entry, error) {
	claim, entries, err := f.Store.Claim(ctx, id, known)
	return fragileClaim{claim, f.alive}, entries, err
}

func (c fragileClaim) Append(ctx context.Context, entries []record.Entry, ended *reckon.Result) error {
	if c.alive.Err() != nil {
		return errors.New("crashed")
	}
	return c.Claim.Append(ctx, entries, ended)
}

func TestSubagentCutOffByACrash(t *testing.T) {
	for readOnly, want := range map[bool]string{false: "failed:interrupted ", true: "begun:interrupted done:done "} {
		store := must(journal.Open(t.Context(), filepath.Join(t.TempDir(), "journal.db")))
		defer store.Close()
		ctx, crash := context.WithCancel(t.Context())
		defer crash()
		crashing := &fragile{store, ctx}
		checker := must(reckon.New(reckon.Config{BaseURL: rt.Start(t, rt.Reply(rt.Do(crash), rt.Stall()), rt.Say("Checked.")).URL})).AsTool("checker", "Checks.")
		checker.ReadOnly = readOnly
		c := converse(t, reckon.Config{Journal: crashing, Tools: []reckon.Tool{checker}}, rt.Reply(rt.Call("checker", in{"task": "Check."})), rt.Say("Done."))
		subagents := func() (found string) {
			for _, round := range must(audit.Load(t.Context(), store, c.ID(), audit.Options{})).Runs[0].Timeline {
				for _, step := range round.Steps {
					if step.Call != nil && step.Call.Report != nil {
						found += string(step.Call.State) + ":" + string(step.Call.Report.Status) + " "
					}
				}
			}
			return found
		}

		if _, err := c.Run(ctx, "Go."); err == nil {
			t.Fatal("the run did not crash")
		}
		equal(t, "after the crash", subagents(), "begun:interrupted ")
		crashing.alive = t.Context()
		must(c.Resume(t.Context()))
		equal(t, "after the resume", subagents(), want)
	}
}

func TestManySubagentsOfOneCall(t *testing.T) {
	const n = 20
	labeller := must(reckon.New(reckon.Config{BaseURL: rt.Start(t, rt.Say("Good.").Times(n)).URL})).AsTool("labeller", "Labels.")
	many := reckon.NewTool("many", "Labels all.", func(ctx context.Context, _ struct{}) (string, error) {
		for range n {
			must(labeller.Run(ctx, json.RawMessage(`{"task":"Label."}`)))
		}
		return "ok", nil
	})
	c := converse(t, reckon.Config{Tools: []reckon.Tool{many}}, rt.Reply(rt.Call("many", in{})), rt.Say("Done."))
	must(c.Run(t.Context(), "Go."))

	reads := 0
	report := audit.New(c.ID(), nil, audit.Options{Subagent: func(string) ([]record.Entry, error) { reads++; return nil, nil }})
	for _, e := range c.Entries() { // as a page follows a run
		before := reads
		if report.Add(e); reads > before+1 {
			t.Fatalf("entry %d took %d reads of the journal", e.Seq, reads-before)
		}
	}
	var text strings.Builder
	if err := report.Text(&text); err != nil || !regexp.MustCompile(`many · 20 subagents · \$0\.0*[1-9]`).MatchString(text.String()) {
		t.Errorf("%v\n%s", err, &text)
	}
}
