package toolrun

import (
	"cmp"
	"sync"
	"time"
)

// A clock is a timeout that can stand still.
type clock struct {
	mu     sync.Mutex
	timer  *time.Timer // nil unless it runs or is paused
	left   time.Duration
	since  time.Time
	pauses int
}

func (k *clock) start(timeout time.Duration, expire func()) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.timer, k.left, k.since = time.AfterFunc(timeout, expire), timeout, time.Now()
}

func (k *clock) pause() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.pauses++
	if k.pauses == 1 && k.timer != nil {
		k.timer.Stop()
		k.left -= time.Since(k.since)
	}
}

func (k *clock) resume() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.pauses--
	if k.pauses == 0 && k.timer != nil {
		k.timer.Reset(k.left)
		k.since = time.Now()
	}
}

func (k *clock) stop() {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.timer != nil {
		k.timer.Stop()
		k.timer = nil
	}
}

// Pause stops the call's timeout, and those of the scripts and subagents around it, until resume is called.
func (c *Call) Pause() (resume func()) {
	c.clock.pause()
	_, resumeOuter := c.pauseOuter()
	return sync.OnceFunc(func() {
		c.clock.resume()
		resumeOuter()
	})
}

// pauseOuter stops the timeouts of the scripts and subagents around the call, and returns the outermost call.
func (c *Call) pauseOuter() (top *Call, resume func()) {
	outer := cmp.Or(c.parent, c.runner.Caller)
	if outer == nil {
		return c, func() {}
	}
	outer.clock.pause()
	top, resumeRest := outer.pauseOuter()
	return top, func() {
		outer.clock.resume()
		resumeRest()
	}
}

// waitFor takes a slot. The wait counts against no timeout.
func (c *Call) waitFor(slots chan<- struct{}) error {
	_, resume := c.pauseOuter()
	defer resume()
	select {
	case slots <- struct{}{}:
		return nil
	case <-c.ctx.Done():
		return c.ctx.Err()
	}
}
