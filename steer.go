package reckon

import (
	"context"
	"errors"
	"fmt"

	"github.com/reckon/reckon/record"
)

const (
	askForPlan = "For your next reply only: call no tool, and do not answer yet. Write your plan for this request: " +
		"the framework you will use, the steps with the tools that each needs, and the shape of the final report. " +
		"You will be told when to carry it out."
	askAgain   = "You ended your turn without a word. Go on with the request, and end with your answer in full."
	askForLast = "The limit of rounds for this request has been reached. For your next reply only: call no tool. " +
		"Give your best answer from what you have so far, and say plainly what is missing or unchecked."
)

// steer appends the next thing that is due before a request, and reports
// whether there was one. What is said as the user comes before instructions,
// which lapse when the user speaks.
func (r *run) steer() bool {
	s := r.state
	if s.model != r.model.ID {
		r.tune()
		return true
	}
	overRounds := s.rounds() >= r.cfg.MaxRounds
	if len(s.serverCalls) > 0 || s.paused() { // the API takes nothing but results now
		switch {
		case s.breaker.urgent():
			r.unstick()
		case s.rounds() > r.cfg.MaxRounds+1, s.hosted > 2*r.cfg.MaxCodeCalls:
			r.end(MaxRounds, errors.New("the limit of rounds was reached while a tool of the server was still at work"))
		default:
			return false
		}
		return true
	}
	switch {
	case s.summary != nil:
		r.adoptSummary()
	case s.silent && !s.lifted && !s.cutOff():
		r.note(record.Note{Topic: record.TopicSilent, Text: "the model ended its turn without a word, so it is asked again", Say: askAgain})
	case s.lifted || s.history.EndsOnReply():
		r.note(record.Note{Topic: record.TopicGoOn, Say: r.goOn()})
	case r.noteChangedTools():
	case !s.tuned:
		r.tune()
	case r.summaryDue():
		return false
	case s.failedRound && s.question.Why != "" && !overRounds:
		r.deepen()
	case s.breaker.reason != "" && !s.lastRound:
		r.unstick()
	case overRounds && (!s.lastRound || !s.told):
		text := fmt.Sprintf("the limit of %d rounds is reached; asking for the best answer so far", r.cfg.MaxRounds)
		r.note(record.Note{Topic: record.TopicLastRound, Text: text, Steer: askForLast})
	case s.plan == planWanted && !s.told:
		r.note(record.Note{Topic: record.TopicPlan, Steer: askForPlan})
	default:
		return false
	}
	return true
}

// goOn returns the words that start the model again after it has stopped.
func (r *run) goOn() string {
	s := r.state
	switch {
	case s.cutOff(): // only the last reply counts as the answer
		return "Your last reply was cut off. Give the whole of it again, more briefly if you can. You may call tools."
	case !s.question.Plan || s.plan != planNone || s.rounds() > s.plannedAt:
		return "Go on from where you stopped, and finish the request. You may call tools."
	case s.planEdited:
		return "The user has edited the plan. Carry out this version now, with the tools, and then give the final report:\n\n" + s.planText
	}
	return "The plan is accepted. Carry it out now, with the tools, and then give the final report."
}

// reviewPlan puts the plan forward, and then has it decided on.
func (r *run) reviewPlan() {
	s := r.state
	plan := &record.Plan{Text: s.planText, State: record.Asked}
	var err error
	if s.plan == planPutForward {
		plan.State = record.Approved
		if review := r.cfg.ReviewPlan; review != nil {
			var text string
			if text, err = await(r.ctx, func() (string, error) { return review(r.ctx, plan.Text) }); r.ctx.Err() != nil {
				return
			} else if err != nil {
				plan.State = record.Denied
			} else if !blank(text) {
				plan.Text = r.credentials.String(text)
			}
		}
	}
	r.append(record.Entry{Plan: plan})
	if err != nil {
		r.end(Cancelled, fmt.Errorf("the plan was rejected: %w", err))
	}
}

// conclude ends a run that its last reply has settled.
func (r *run) conclude() {
	switch s, sofar := r.state, &r.state.view.result; {
	case s.verdict == MaxRounds:
		r.end(MaxRounds, fmt.Errorf("it stopped early, at the limit of %d rounds", r.cfg.MaxRounds))
	case s.verdict == Truncated:
		r.end(Truncated, errors.New("the answer was cut off by "+limitName(s.stop)))
	case !s.silent:
		r.end(Done, nil)
	case sofar.Answer == "" && sofar.ToolCalls == 0:
		r.end(Failed, errors.New("the model gave no answer, though it was asked twice"))
	default: // its work may have been the calls
		r.note(record.Note{Topic: record.TopicSilent, Text: "the model has nothing to add, so the answer is what it said earlier, if anything"})
		r.end(Done, nil)
	}
}

// await calls one of the application's hooks, and gives up on it when ctx ends.
func await[T any](ctx context.Context, hook func() (T, error)) (T, error) {
	type outcome struct {
		value T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		o := outcome{err: errors.New("the hook did not return")}
		defer func() {
			if p := recover(); p != nil {
				o.err = fmt.Errorf("the hook panicked: %v", p)
			}
			done <- o
		}()
		o.value, o.err = hook()
	}()
	select {
	case o := <-done:
		return o.value, o.err
	case <-ctx.Done():
		return *new(T), ctx.Err()
	}
}
