package transcript

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/cut"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/record"
)

// A Call is a call of the last reply, with what the record knows of it. Callers must not change it.
type Call struct {
	claude.Block
	Malformed bool             // its input was no JSON object
	Approval  *record.Approval // the latest request or decision
	Begun     *record.Call     // nil until its start is recorded
	Nested    []Made           // the calls that its code has made
	Result    *record.Result
}

// Waits reports whether the call waits for a decision or an answer from outside.
func (c *Call) Waits() bool {
	return c.Result == nil && c.Approval != nil && c.Approval.State == record.Asked
}

// Made is a call that a script made, as the model is told of it when the script is lost.
type Made struct {
	Call         *record.Call
	Done, Failed bool
}

// Calls returns the calls of the last reply, until all have their results.
func (t *Transcript) Calls() []*Call { return t.calls }

// Call returns a call of the last reply by its id, or nil.
func (t *Transcript) Call(id string) *Call {
	for _, c := range t.calls {
		if c.ID == id {
			return c
		}
	}
	return nil
}

// Uses returns how often the conversation has called a tool.
func (t *Transcript) Uses(tool string) int { return t.uses[tool] }

// Files returns the paths of the files that the conversation's calls have made, the oldest first.
func (t *Transcript) Files() []string { return t.files }

// HostedCalls returns how many calls the hosted script in progress has made.
func (t *Transcript) HostedCalls() int { return t.hostedCalls }

// SinceServerCall returns our calls since the server began a call that is still open.
func (t *Transcript) SinceServerCall() []Made { return t.sinceServer }

func (t *Transcript) applyCall(c *record.Call) {
	if script := t.Call(c.Parent); script != nil {
		script.Nested = append(script.Nested, Made{Call: c})
	} else if open := t.Call(c.ID); open != nil {
		open.Begun = c
	}
	if t.uses == nil {
		t.uses = map[string]int{}
	}
	t.uses[c.Tool]++
}

func (t *Transcript) applyResult(r *record.Result) {
	t.hasResults, t.files = true, append(t.files, r.Files...)
	if script := t.Call(r.Parent); script != nil {
		for i, made := range slices.Backward(script.Nested) {
			if made.Call.ID == r.ID {
				script.Nested[i].Done, script.Nested[i].Failed = true, r.IsError
				t.countEffect(made.Call, r)
				break
			}
		}
		return
	}
	if c := t.Call(r.ID); c != nil {
		c.Result = r
		t.countEffect(c.Begun, r)
	}
	if len(t.calls) > 0 && !slices.ContainsFunc(t.calls, func(c *Call) bool { return c.Result == nil }) {
		t.finishRound()
	}
}

// finishRound adds the results to the history, in the order of the calls.
func (t *Transcript) finishRound() {
	blocks, direct := make([]claude.Block, len(t.calls)), false
	for i, c := range t.calls {
		blocks[i] = wire.ResultBlock(c.Block, c.Result.Text, c.Result.Blocks, c.Result.IsError)
		if c.FromCode {
			t.hostedCalls++
		} else {
			direct = true
			t.size.addResult(c.Result, &t.settings.Prefix)
		}
		if c.Begun != nil && len(t.serverCalls) > 0 {
			asked := *c.Begun
			asked.Input = c.Input // what a hook has put in its place is not for the provider
			t.sinceServer = append(t.sinceServer, Made{&asked, true, c.Result.IsError})
		}
	}
	t.history.User(blocks...)
	if direct {
		denied := slices.ContainsFunc(t.calls, func(c *Call) bool { return c.Approval != nil && c.Approval.State == record.Denied })
		t.failedRound = t.breaker.add(t.calls) && !denied && t.plan.Phase == PlanSettled // more thought does not undo a refusal
		if t.lastRound && t.active {
			t.outcome = record.MaxRounds
		}
	}
	t.calls = nil
}

// Recount tells the model which calls a script that it has lost had made: those
// with effects one by one, and the others by number.
func Recount(calls []Made) string {
	const most = 20
	var lines, readOnly []string
	reads, unlisted := map[string]int{}, 0
	for _, f := range calls {
		outcome := "finished"
		switch {
		case f.Call.ReadOnly:
			if f.Done && !f.Failed {
				reads[f.Call.Tool]++
				if reads[f.Call.Tool] == 1 {
					readOnly = append(readOnly, f.Call.Tool)
				}
			}
			continue
		case len(lines) == most:
			unlisted++
			continue
		case !f.Done:
			outcome = "outcome unknown"
		case f.Failed:
			outcome = "failed or was cut short"
		}
		lines = append(lines, fmt.Sprintf("%s(%s): %s", f.Call.Tool, cut.Runes(string(f.Call.Input), 200), outcome))
	}
	if unlisted > 0 {
		lines = append(lines, fmt.Sprintf("%d more calls with effects", unlisted))
	}
	for _, tool := range readOnly {
		lines = append(lines, fmt.Sprintf("%s: %d finished", tool, reads[tool]))
	}
	if len(lines) == 0 {
		return ""
	}
	return "\nCalls that the code had made:\n- " + strings.Join(lines, "\n- ")
}
