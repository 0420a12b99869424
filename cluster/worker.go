package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"go.temporal.io/sdk/activity"
	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/worker"
	"go.temporal.io/sdk/workflow"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/server"
)

// WorkerConfig describes a worker. It needs Runner.
type WorkerConfig struct {
	// Runner has the same agent as the servers'.
	Runner *server.Runner
	// MaxRuns is how many runs the worker drives at once. The default is 1,000.
	MaxRuns int
	// Drain is how long its runs may go on once it is told to stop. Other workers then resume them.
	Drain time.Duration
	// MaxLosses fails a run once so many workers were lost while they drove it,
	// since it may be what kills them. The default is 10.
	MaxLosses int
	// Metrics, if set, are sent to the servers every 5 seconds, for [Cluster.Gather].
	Metrics prometheus.Gatherer
}

// Work drives runs until ctx ends and the worker has drained, or until Temporal turns it away for good.
func (c *Cluster) Work(ctx context.Context, cfg WorkerConfig) error {
	if cfg.Runner == nil {
		return errors.New("a worker needs a runner")
	}
	if cfg.MaxRuns < 0 || cfg.Drain < 0 || cfg.MaxLosses < 0 {
		return errors.New("a worker's limits must be zero or more")
	}
	cfg.MaxLosses = cmp.Or(cfg.MaxLosses, 10)
	stopping, stop := context.WithCancel(ctx)
	defer stop()
	drained, interrupt := context.WithCancel(context.Background())
	defer interrupt()
	a := &activities{Cluster: c, cfg: cfg, outbox: c.newOutbox(), stopping: stopping, drained: drained}
	defer a.outbox.close()
	if cfg.Metrics != nil {
		defer c.reportMetrics(cfg.Metrics)()
	}

	fatal := make(chan error, 1)
	w := worker.New(c.temporal, c.Queue(), worker.Options{
		MaxConcurrentActivityExecutionSize: cmp.Or(cfg.MaxRuns, 1000),
		MaxConcurrentActivityTaskPollers:   8, // a lost worker's runs all come at once
		StickyScheduleToStartTimeout:       time.Second,
		DeadlockDetectionTimeout:           silence,
		DisableEagerActivities:             true, // they would jump the queue
		WorkerStopTimeout:                  cfg.Drain + silence,
		OnFatalError:                       func(err error) { fatal <- err },
	})
	w.RegisterWorkflowWithOptions(run, workflow.RegisterOptions{Name: runWorkflow})
	w.RegisterActivityWithOptions(a.drive, activity.RegisterOptions{Name: driveActivity})
	w.RegisterActivityWithOptions(a.cancel, activity.RegisterOptions{Name: cancelActivity})
	err := w.Start()
	if err == nil {
		select {
		case err = <-fatal:
		case <-ctx.Done():
		}
	}
	stop()
	defer time.AfterFunc(cfg.Drain, interrupt).Stop()
	w.Stop()
	cfg.Runner.StopRenewing()
	if err != nil {
		return fmt.Errorf("the worker cannot use Temporal: %w", err)
	}
	return nil
}

type activities struct {
	*Cluster
	cfg    WorkerConfig
	outbox *outbox

	stopping context.Context // once it ends, nothing more begins
	drained  context.Context // once it ends, runs are interrupted
}

// drive is one attempt at a ticket. Its heartbeats carry how many workers will
// have been lost with the ticket if no more is heard of this one.
func (a *activities) drive(ctx context.Context, t server.Ticket) error {
	if a.stopping.Err() != nil {
		return retry(reckon.ErrInterrupted)
	}
	var losses int
	_ = activity.GetHeartbeatDetails(ctx, &losses) // the first attempt has none
	if losses >= a.cfg.MaxLosses {
		return retry(a.cfg.Runner.Abandon(ctx, t, fmt.Errorf("it was stopped because too many workers (%d) were lost while they ran it", losses)))
	}

	// Temporal ends ctx for many reasons, and only a cancel is to end the run.
	running, end := context.WithCancelCause(context.WithoutCancel(ctx))
	defer end(nil)
	halt := func(why error) {
		if temporal.IsCanceledError(why) {
			end(context.Canceled)
		} else {
			end(reckon.ErrInterrupted)
		}
	}
	defer context.AfterFunc(ctx, func() { halt(context.Cause(ctx)) })()
	defer context.AfterFunc(a.drained, func() { halt(reckon.ErrInterrupted) })()

	// A task can be stale when it arrives, if the worker was frozen.
	if a.heartbeat(ctx, losses+1) != nil {
		return retry(reckon.ErrInterrupted)
	}
	beating, stopBeating := context.WithCancel(context.WithoutCancel(ctx))
	defer stopBeating()
	var heart sync.WaitGroup
	heart.Go(func() {
		for sleep(beating, beat) {
			if why := a.heartbeat(beating, losses+1); why != nil {
				halt(why)
			}
		}
	})
	err := a.cfg.Runner.Drive(running, t, a.outbox.publisher(t.ID))
	stopBeating()
	heart.Wait()
	if err != nil {
		_ = a.heartbeat(context.WithoutCancel(ctx), losses) // the attempt is over either way
	}
	return retry(err)
}

// heartbeat returns why the attempt must stop, or nil. That Temporal is slow or
// out of reach is no reason, as it would be with [activity.RecordHeartbeat]: the claim keeps the run safe.
func (a *activities) heartbeat(ctx context.Context, losses int) error {
	token := activity.GetInfo(ctx).TaskToken
	ctx, cancel := context.WithTimeout(ctx, silence)
	defer cancel()
	err := a.temporal.RecordActivityHeartbeat(ctx, token, losses)
	if temporal.IsCanceledError(err) || isGone(err) || errors.Is(err, activity.ErrActivityPaused) || errors.Is(err, activity.ErrActivityReset) {
		return err
	}
	return nil
}

// cancel records the end of a run that nothing is driving.
func (a *activities) cancel(ctx context.Context, t server.Ticket) error {
	return retry(a.cfg.Runner.Abandon(ctx, t, nil))
}

// retry tells Temporal how to take an error: a handover is tried again at once and quietly, and a fault after a pause.
func retry(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, reckon.ErrBusy), errors.Is(err, reckon.ErrInterrupted), errors.Is(err, journal.ErrClaimLost):
		return temporal.NewApplicationErrorWithOptions(err.Error(), "handover", temporal.ApplicationErrorOptions{Category: temporal.ApplicationErrorCategoryBenign})
	}
	return temporal.NewApplicationErrorWithOptions(err.Error(), "fault", temporal.ApplicationErrorOptions{NextRetryDelay: 5 * time.Second})
}

// sleep reports whether d passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
