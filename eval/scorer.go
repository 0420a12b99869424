package eval

import (
	"context"
	"fmt"
	"strings"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/safely"
)

// A Scorer decides whether a response is right. It also gets the runs that are
// reused from [Config.Dir], so changing it repeats no request. It may be called
// concurrently. An error means that it cannot tell: the trial is then [Failed], not wrong.
type Scorer func(ctx context.Context, r Response) (Score, error)

// A Response is what a finished run made of a task.
type Response struct {
	Task  Task
	Text  string // the whole of the model's last reply
	Calls []Call
}

// A Score is a [Scorer]'s decision.
type Score struct {
	Correct bool
	Reason  string // for the reports
}

// score fills in a trial from its run. It is right if the run finished, and the answer and all the checks pass.
func (t *Trial) score(ctx context.Context, task *Task, a attempt) error {
	t.Outcome, t.Answer, t.tagged = a.Outcome, a.Reply, a.Tagged
	if task.isMatched() {
		t.Answer = task.given(a.Reply)
	}
	if a.State != Scored || a.Status != reckon.Done && a.Status != reckon.MaxRounds {
		return nil
	}
	score := Score{Correct: !task.isMatched() || task.accepts(t.Answer)}
	if task.Scorer != nil {
		var err error
		score, err = safely.Await(ctx, "the scorer", func() (Score, error) { return task.Scorer(ctx, Response{*task, a.Reply, a.Calls}) })
		if err != nil {
			t.State, t.Error = Failed, "scoring: "+err.Error()
			return fmt.Errorf("task %s: scoring: %w", task.ID, err)
		}
	}
	var reasons []string
	if score.Reason != "" {
		reasons = append(reasons, score.Reason)
	}
	for _, check := range task.Calls {
		if fault := check.fault(a.Calls); fault != "" {
			score.Correct, reasons = false, append(reasons, fault)
		}
	}
	t.Correct, t.Reason = score.Correct, strings.Join(reasons, "; ")
	return nil
}
