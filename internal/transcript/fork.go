package transcript

import (
	"fmt"

	"github.com/reckon/reckon/record"
)

// Fork returns copies of the entries of conversation id that hold its first n
// questions, or all if n is negative. The copies cost nothing, since the original has paid.
func Fork(id string, entries []record.Entry, n int) ([]record.Entry, error) {
	var copies []record.Entry
	var check Transcript
	questions := 0
	for _, e := range entries {
		if e.Question != nil && questions == n || n == 0 {
			break
		}
		if err := check.Follows(&e); err != nil {
			return nil, err
		}
		check.Apply(&e)
		e.Copied = true
		switch {
		case e.Settings != nil:
			e.Settings = &record.Settings{Prefix: e.Settings.Prefix, ForkOf: id}
		case e.Question != nil:
			questions++
		case e.Request != nil:
			e.Request = new(*e.Request)
			e.Request.Worst = record.Spend{}
		case e.Reply != nil:
			e.Reply = new(*e.Reply)
			e.Reply.Spend, e.Reply.Shares = record.Spend{}, nil
		case e.Result != nil:
			e.Result = new(*e.Result)
			e.Result.Spend = nil
		case e.Subagent != nil:
			e.Subagent = &record.Subagent{ID: e.Subagent.ID, Call: e.Subagent.Call}
		case e.Renewal != nil:
			e.Renewal = &record.Renewal{Model: e.Renewal.Model}
		case e.Steer != nil: // the fork has an inbox of its own
			e.Steer = &record.Steer{Text: e.Steer.Text}
		}
		copies = append(copies, e)
	}
	if questions < n {
		return nil, fmt.Errorf("it cannot be forked after question %d, since it has %d", n, questions)
	}
	return copies, nil
}
