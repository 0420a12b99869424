package claude

import (
	"context"
	"io"
	"sync/atomic"
	"time"
)

// patience is how many stall timeouts a reply may spend sending only pings.
const patience = 10

// A watchdog ends an attempt that has gone quiet. It counts only time spent
// waiting for the server, so a slow consumer is never taken for a stall.
type watchdog struct {
	stall  time.Duration
	began  time.Time
	cancel context.CancelCauseFunc
	timer  *time.Timer
	body   io.Reader

	waitingSince atomic.Int64 // since began; negative while not waiting
	fruitless    atomic.Int64 // time waited since the last event other than a ping
}

func watch(ctx context.Context, stall time.Duration) (context.Context, *watchdog) {
	w := &watchdog{stall: stall, began: time.Now()}
	ctx, w.cancel = context.WithCancelCause(ctx)
	var check func()
	check = func() {
		var waited time.Duration
		if since := w.waitingSince.Load(); since >= 0 {
			waited = time.Since(w.began) - time.Duration(since)
		}
		switch {
		case ctx.Err() != nil:
		case waited >= stall:
			w.cancel(brokenStream("the server sent nothing for %v", stall))
		case waited+time.Duration(w.fruitless.Load()) >= patience*stall:
			w.cancel(brokenStream("the server sent only pings for %v", patience*stall))
		default:
			time.AfterFunc(stall-waited, check)
		}
	}
	w.timer = time.AfterFunc(stall, check)
	return ctx, w
}

func (w *watchdog) reader(body io.Reader) io.Reader {
	w.body = body
	return w
}

func (w *watchdog) Read(p []byte) (int, error) {
	from := time.Since(w.began)
	w.waitingSince.Store(int64(from))
	n, err := w.body.Read(p)
	w.waitingSince.Store(-1)
	w.fruitless.Add(int64(time.Since(w.began) - from))
	return n, err
}

func (w *watchdog) progress() { w.fruitless.Store(0) }

func (w *watchdog) stop() {
	w.timer.Stop()
	w.cancel(nil)
}
