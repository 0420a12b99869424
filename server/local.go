package server

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/fair"
)

// local is the Driver that runs tickets in this process, with a fair share for each user.
type local struct {
	runner  *Runner
	publish func(id string, e reckon.Event)
	log     *slog.Logger
	slots   *fair.Queue

	draining context.Context // once it ends, nothing more begins
	drain    context.CancelFunc
	working  sync.WaitGroup

	mu      sync.Mutex
	tickets map[Ticket]context.CancelCauseFunc
}

func newLocal(s *Server) *local {
	l := &local{
		runner: s.runner, publish: s.Publish, log: s.cfg.Log,
		slots: fair.New(s.cfg.MaxRuns), tickets: map[Ticket]context.CancelCauseFunc{},
	}
	l.draining, l.drain = context.WithCancel(context.Background())
	return l
}

// Start implements [Driver].
func (l *local) Start(ctx context.Context, t Ticket) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.tickets[t] != nil || l.draining.Err() != nil {
		return nil
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	l.tickets[t] = cancel
	l.working.Go(func() {
		if release, err := l.await(ctx, t.User); err == nil {
			l.drive(ctx, t)
			release()
		}
		cancel(nil)
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.tickets, t)
	})
	return nil
}

// await takes a slot, unless the ticket is cancelled or the server stops first.
func (l *local) await(ctx context.Context, user string) (release func(), err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(l.draining, cancel)()
	return l.slots.Acquire(ctx, user, nil)
}

// drive leaves a ticket that it cannot finish to the server's next sweep.
func (l *local) drive(ctx context.Context, t Ticket) {
	err := whileBusy(ctx, func() error {
		return l.runner.Drive(ctx, t, func(e reckon.Event) { l.publish(t.ID, e) })
	})
	if err != nil && ctx.Err() == nil && !errors.Is(err, reckon.ErrBusy) {
		l.log.Error("a run stopped, and will be resumed", "run", t.ID, "error", err)
	}
}

// Cancel implements [Driver].
func (l *local) Cancel(_ context.Context, t Ticket) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if cancel := l.tickets[t]; cancel != nil {
		cancel(nil)
	}
	return nil
}

// stop lets the runs in progress go on until ctx ends, and then interrupts them.
func (l *local) stop(ctx context.Context) {
	l.mu.Lock()
	l.drain()
	l.mu.Unlock()
	defer context.AfterFunc(ctx, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		for _, cancel := range l.tickets {
			cancel(reckon.ErrInterrupted)
		}
	})()
	l.working.Wait()
}

// whileBusy tries again while a conversation is claimed, as it is during any request that changes it,
// during a renewal of its cache and just after any run. The time that the first try takes does not count.
func whileBusy(ctx context.Context, try func() error) error {
	err := try()
	deadline := time.Now().Add(patience)
	for pause := 2 * time.Millisecond; errors.Is(err, reckon.ErrBusy) && time.Now().Before(deadline); pause = min(2*pause, 200*time.Millisecond) {
		select {
		case <-time.After(pause):
			err = try()
		case <-ctx.Done():
			return err
		}
	}
	return err
}
