package reckon

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/record"
)

// answerCalls sends the open calls of the last reply through the door, in
// order and in parallel, and waits for them.
func (r *run) answerCalls() {
	s := r.state
	var queue, begun []*call
	for _, p := range s.calls {
		i := slices.IndexFunc(r.early, func(c *call) bool { return c.ID == p.ID })
		switch {
		case p.result != nil:
		case i >= 0 && s.stop == claude.StopToolUse:
			begun, r.early = append(begun, r.early[i]), slices.Delete(r.early, i, i+1)
		default:
			c := r.reopen(p)
			for _, before := range queue {
				if before.Tool == c.Tool && !before.recorded {
					c.earlier++
				}
			}
			queue = append(queue, c)
		}
	}
	r.dropEarlyCalls()
	limit := r.outputLimit(len(s.calls))
	for _, c := range begun {
		c.limit = limit
		r.running.Add(1)
		c.adopt()
	}

	// From here on the calls change the state, so it is not read until they are done.
	for len(queue) > 0 || r.running.Load() > 0 {
		var slot chan<- struct{}
		if len(queue) > 0 {
			slot = r.slots
		}
		select {
		case slot <- struct{}{}:
			c := queue[0]
			queue, c.limit = queue[1:], limit
			r.running.Add(1)
			c.start(r.ctx)
		default:
			r.deliver()
			if len(queue) > 0 || r.running.Load() > 0 {
				<-r.wake
			}
		}
	}
	if len(s.calls) > 0 && r.ctx.Err() == nil {
		r.end(AwaitingApproval, errors.New("a call awaits approval"))
	}
}

// newCall returns the call that a block of the model's reply asks for.
func (r *run) newCall(b claude.Block) *call {
	c := &call{run: r, slots: r.slots, hosted: b.FromCode}
	c.ID = b.ID
	c.tool, c.Tool, c.Input = r.tools.resolve(b.Name, b.Input)
	c.ReadOnly = c.tool != nil && c.tool.ReadOnly
	c.earlier = r.state.uses[c.Tool]
	switch s := r.state; {
	case s.lastRound && !b.FromCode:
		c.refusal = errors.New("not run: the limit of rounds has been reached")
	case s.plan == planWanted:
		c.refusal = errors.New("not run: no tool runs until the plan is accepted. Write the plan as text, and end your turn")
	case b.FromCode && s.hosted >= r.cfg.MaxCodeCalls:
		c.refusal = r.tooManyCalls()
	}
	return c
}

// reopen returns a call of the last reply, with what the record knows of it.
func (r *run) reopen(p *pending) *call {
	c := r.newCall(p.Block)
	c.approval = p.approval
	switch {
	case p.approval != nil && p.approval.State == record.Denied: // so it never ran
		c.recorded = p.begun != nil
	case p.begun != nil && (!p.begun.ReadOnly || !c.ReadOnly):
		c.refusal, c.recorded = errUnknownOutcome, true
	case r.state.stop != claude.StopToolUse:
		c.refusal = fmt.Errorf("not run: the reply ended with %s, not tool_use. Make the call again", r.state.stop)
	case p.malformed:
		c.refusal = errors.New("not run: the input was not a complete JSON object. Make the call again")
	}
	return c
}

var errUnknownOutcome = errors.New("the run was interrupted during this call, so its outcome is unknown: it may or may not have taken effect. Check before you repeat it")

// abandonCalls answers the calls that a run left open, without running them.
func (r *run) abandonCalls() {
	for _, p := range slices.Clone(r.state.calls) {
		if p.result != nil {
			continue
		}
		c := r.reopen(p)
		if c.limit = r.outputLimit(1); !errors.Is(c.refusal, errUnknownOutcome) {
			c.refusal = errors.New("not run: the user asked something else first")
		}
		c.begin()
		c.err = c.refusal
		r.append(record.Entry{Result: c.result()})
	}
}

// startEarly starts a call while its reply still streams, if it is sure to be
// harmless. It reports whether a later call may start too.
func (r *run) startEarly(b claude.Block) bool {
	c := r.newCall(b)
	if !c.ReadOnly || c.tool.NeedsApproval != nil || c.refusal != nil {
		return r.cfg.MaxParallel > 1 // one at a time means in order
	}
	select {
	case r.slots <- struct{}{}:
	default:
		return false
	}
	c.early, c.adopted, r.early = true, make(chan struct{}), append(r.early, c)
	c.start(r.ctx)
	return true
}

func (r *run) dropEarlyCalls() {
	for _, c := range r.early {
		c.cancel(context.Canceled)
	}
	r.early = r.early[:0]
}

// outputLimit returns the bytes that the model may read of each of n results.
func (r *run) outputLimit(n int) int {
	// All of them together take at most about a quarter of the window.
	return cmp.Or(r.cfg.MaxOutput, min(50_000, max(r.model.Context/2/n, 1000)))
}

func (r *run) tooManyCalls() error {
	return fmt.Errorf("not run: a script may make %d calls", r.cfg.MaxCodeCalls)
}

// callDirectly runs a call that no model made, on a scratch run.
func (r *run) callDirectly(name string, input json.RawMessage, earlier int) (Output, error) {
	input, err := ownInput(input)
	if err != nil {
		return Output{}, err
	}
	c := r.newCall(claude.Block{ID: "call_" + newID(), Name: name, Input: input})
	c.earlier, c.limit, c.direct = earlier, r.outputLimit(1), true
	r.state.settings, r.state.calls = r.tools.settings, []*pending{{Block: claude.Block{ID: c.ID}}}
	r.openBudgets()
	if _, err := c.wait(r.ctx); c.final == nil {
		return Output{}, err
	}
	c.out.Text, c.out.Value = c.final.Text, r.credentials.JSON(c.out.Value)
	if c.err != nil {
		return c.out, &reworded{c.final.Text, c.err}
	}
	return c.out, nil
}

// ownInput returns a copy of a caller's input that is fit for the record.
func ownInput(input json.RawMessage) (json.RawMessage, error) {
	if len(input) == 0 {
		return json.RawMessage("{}"), nil
	}
	own, err := jsontext.AppendFormat(nil, input, jsontext.PreserveRawStrings(true), jsontext.AllowDuplicateNames(true))
	if bad, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return nil, fmt.Errorf("the input is not JSON: %w, at byte %d", bad.Err, bad.ByteOffset)
	}
	return own, err
}

// recount tells the model which calls a script that it has lost had made: those
// with effects one by one, and the others by number.
func (r *run) recount(calls []finished) string {
	const most = 20
	var lines, readOnly []string
	reads, unlisted := map[string]int{}, 0
	for _, f := range calls {
		outcome := "finished"
		switch {
		case f.call.ReadOnly:
			if f.done && !f.failed {
				if reads[f.call.Tool]++; reads[f.call.Tool] == 1 {
					readOnly = append(readOnly, f.call.Tool)
				}
			}
			continue
		case len(lines) == most:
			unlisted++
			continue
		case !f.done:
			outcome = "outcome unknown"
		case f.failed:
			outcome = "failed or was cut short"
		}
		lines = append(lines, fmt.Sprintf("%s(%s): %s", f.call.Tool, firstRunes(string(r.credentials.JSON(f.call.Input)), 200), outcome))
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
