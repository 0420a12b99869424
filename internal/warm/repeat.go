package warm

import (
	"context"
	"math"
	"time"
)

// A Repeater calls a step in the background, between Start and Stop. If Stop
// comes before the first call, as it mostly does, nothing has been allocated.
type Repeater struct {
	timer *time.Timer
	ends  chan func() // has the means to end the calls, once they have begun
}

// NewRepeater returns a repeater that calls step again after each wait that it returns, until it returns false.
func NewRepeater(ctx context.Context, step func(context.Context) (time.Duration, bool)) *Repeater {
	ends := make(chan func(), 1)
	timer := time.AfterFunc(math.MaxInt64, func() {
		ctx, cancel := context.WithCancel(ctx)
		done := make(chan struct{})
		defer close(done)
		ends <- func() {
			cancel()
			<-done
		}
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
	return &Repeater{timer, ends}
}

// Start has the first call made after a wait. It must be followed by exactly one Stop.
func (r *Repeater) Start(first time.Duration) { r.timer.Reset(first) }

// Stop ends the step's context, and waits for it.
func (r *Repeater) Stop() {
	if !r.timer.Stop() {
		end := <-r.ends
		end()
	}
}
