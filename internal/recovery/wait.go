package recovery

import (
	"cmp"
	"fmt"
	"time"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/rules"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/record"
)

const defaultRetries = 5

func (a *Attempt) retries() int { return max(cmp.Or(a.Retries, defaultRetries), 0) }

// revisitEvery is how long a request waits for the last model before it tries the earlier ones again.
const revisitEvery = 30 * time.Second

// PatienceInLine returns how long the request may be held back during an
// outage of its model. That is not at all while there is a model to fall back to.
func (a *Attempt) PatienceInLine() time.Duration {
	switch {
	case a.Next != "" || a.Patience <= 0:
		return 0
	case a.Earlier != "":
		return min(a.patienceLeft(), revisitEvery)
	}
	return a.patienceLeft()
}

func (a *Attempt) patienceLeft() time.Duration {
	return max(a.Patience-a.Attempts().Waited, time.Nanosecond) // so that waitOut says why it gives up
}

// waitOut answers a fault that ends by itself.
func (a *Attempt) waitOut(e *claude.Error) Verdict {
	tried, left := a.Attempts(), a.patienceLeft()-a.Reply.Held
	switch failures := tried.Errors + tried.Waits; {
	case a.Retries != 0 && failures >= a.retries():
		return stop(record.Failed, fmt.Errorf("gave up after %d attempts: %w", failures+1, e))
	case left <= time.Nanosecond:
		return stop(record.Failed, fmt.Errorf("gave up after waiting %v: %w", a.Patience, e))
	case e.RetryAfter > a.Patience:
		return stop(record.Failed, fmt.Errorf("the server asks for a wait of %v: %w", e.RetryAfter.Round(time.Second), e))
	}
	// The least wait keeps a server that asks for none from being asked without pause.
	least := wire.Backoff(&claude.Error{}, tried.Waits, a.RetryDelay)
	if a.Reply.Started { // such a try is billed, so the wait goes on doubling, to about a minute
		least <<= min(max(tried.Waits-4, 0), 3)
	}
	v := tryAgain(e, min(max(e.RetryAfter, least), left))
	v.Waited = a.Reply.Held + v.Wait
	if a.Earlier != "" && (tried.Waited+v.Waited)/revisitEvery > tried.Waited/revisitEvery {
		v.Then = []record.Entry{{
			Fallback: &record.Fallback{Model: a.Earlier},
			Note:     rules.Note(record.TopicFallback, "%s does not answer either, so %s is tried again", a.Model().ID, a.Earlier),
		}}
	}
	return v
}

func tryAgain(e *claude.Error, wait time.Duration) Verdict {
	brief := *e
	brief.Hint = ""
	return Verdict{Discard: fmt.Sprintf("%v; trying again in %v", &brief, wait.Round(time.Millisecond)), Wait: wait, Why: e.Message}
}
