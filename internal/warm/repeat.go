package warm

import (
	"context"
	"time"
)

// Repeat calls step in the background, first after a wait and then after each
// that it returns, until it returns false. Stop ends step's context and waits for it.
func Repeat(ctx context.Context, first time.Duration, step func(context.Context) (time.Duration, bool)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	timer := time.AfterFunc(first, func() { // most waits end before this, and so cost no goroutine
		defer close(done)
		for ctx.Err() == nil {
			wait, again := step(ctx)
			if !again {
				return
			}
			select {
			case <-time.After(wait):
			case <-ctx.Done():
			}
		}
	})
	return func() {
		cancel()
		if timer.Stop() {
			close(done)
		}
		<-done
	}
}
