package wire

import (
	"context"
	"io"
	"math"
	"sync/atomic"
	"time"
)

const (
	// pingsOnly is how many stall timeouts a reply may spend sending only pings.
	pingsOnly = 10
	// drainTime is how long a stream may stay open after its last event.
	drainTime = 100 * time.Millisecond
)

// A watchdog ends an attempt that has gone quiet. It counts only time spent
// waiting for the server, so a slow consumer is never taken for a stall.
type watchdog struct {
	stall  time.Duration
	began  time.Time
	ctx    context.Context
	cancel context.CancelCauseFunc
	timer  *time.Timer
	body   io.Reader
	ended  bool // body has given its last

	waitingSince atomic.Int64 // since began; negative while not waiting
	fruitless    atomic.Int64 // time waited since the last event other than a ping
	draining     atomic.Bool
}

func watch(ctx context.Context, stall time.Duration) (context.Context, *watchdog) {
	w := &watchdog{stall: stall, began: time.Now()}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	w.timer = time.AfterFunc(math.MaxInt64, w.check) // not to run before timer is set
	w.timer.Reset(stall)
	return w.ctx, w
}

func (w *watchdog) check() {
	var waited time.Duration
	if since := w.waitingSince.Load(); since >= 0 {
		waited = time.Since(w.began) - time.Duration(since)
	}
	switch {
	case w.ctx.Err() != nil:
	case w.draining.Load():
		w.cancel(nil)
	case waited >= w.stall:
		w.cancel(brokenStream("the server sent nothing for %v", w.stall))
	case (waited+time.Duration(w.fruitless.Load()))/pingsOnly >= w.stall:
		w.cancel(brokenStream("the server sent only pings for %v", pingsOnly*w.stall))
	default:
		w.timer.Reset(w.stall - waited)
	}
}

func (w *watchdog) reader(body io.Reader) io.Reader {
	w.body = body
	return w
}

func (w *watchdog) Read(p []byte) (int, error) {
	from := time.Since(w.began)
	w.waitingSince.Store(int64(from))
	n, err := w.body.Read(p)
	w.ended = err != nil
	w.waitingSince.Store(-1)
	w.fruitless.Add(int64(time.Since(w.began) - from))
	return n, err
}

func (w *watchdog) progress() { w.fruitless.Store(0) }

// Write takes any bytes for progress, for a body that has no pings.
func (w *watchdog) Write(p []byte) (int, error) {
	w.progress()
	return len(p), nil
}

// drain reads to the end of a whole reply, which frees the connection for the
// next request. A server that keeps the stream open loses the connection instead.
func (w *watchdog) drain() {
	if w.ended {
		return
	}
	w.draining.Store(true)
	w.timer.Reset(drainTime)
	_, _ = io.Copy(io.Discard, w.body)
}

func (w *watchdog) stop() {
	w.timer.Stop()
	w.cancel(nil)
}
