package recovery

import (
	"cmp"
	"fmt"
	"time"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/record"
)

const defaultRetries = 5

func (a *Attempt) retries() int { return max(cmp.Or(a.Retries, defaultRetries), 0) }

// PatienceLeft returns how much longer the request may wait out faults that
// pass. It has none while there is a model to fall back to.
func (a *Attempt) PatienceLeft() time.Duration {
	if a.Next != "" || a.Patience <= 0 {
		return 0
	}
	return max(a.Patience-a.Attempts().Waited, time.Nanosecond) // so that waitOut says why it gives up
}

// waitOut answers a fault that passes and costs nothing.
func (a *Attempt) waitOut(e *claude.Error) Verdict {
	tried, left := a.Attempts(), a.PatienceLeft()-a.Reply.Held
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
	v := tryAgain(e, min(max(e.RetryAfter, least), left))
	v.Waited = a.Reply.Held + v.Wait
	return v
}

func tryAgain(e *claude.Error, wait time.Duration) Verdict {
	brief := *e
	brief.Hint = ""
	return Verdict{Discard: fmt.Sprintf("%v; trying again in %v", &brief, wait.Round(time.Millisecond)), Wait: wait, Why: e.Message}
}
