package cluster

import (
	"time"

	"go.temporal.io/sdk/temporal"
	"go.temporal.io/sdk/workflow"

	"github.com/reckon/reckon/server"
)

// The names in Temporal's histories.
const (
	runWorkflow    = "reckon.Run"
	driveActivity  = "reckon.Drive"
	cancelActivity = "reckon.Cancel"
)

const (
	// beat is how often a worker tells Temporal that it has a run, and so learns of a cancel.
	beat = 2 * time.Second
	// silence is how long Temporal waits for that. A frozen worker's lease in
	// the journal is as long, so an earlier retry would find the run still claimed.
	silence = 8 * time.Second
)

// retries go on for ever. Most wait for a claim, which is held for a moment or until a lease ends.
var retries = &temporal.RetryPolicy{InitialInterval: 250 * time.Millisecond, MaximumInterval: time.Second}

// run is the workflow of a ticket. Temporal replays it, so a change to its steps needs [workflow.GetVersion].
func run(ctx workflow.Context, t server.Ticket) error {
	driving := workflow.WithActivityOptions(ctx, workflow.ActivityOptions{
		HeartbeatTimeout: silence, RetryPolicy: retries, WaitForCancellation: true,
		StartToCloseTimeout: 30 * 24 * time.Hour, // Temporal needs one, but a run has its own limits
	})
	err := workflow.ExecuteActivity(driving, driveActivity, t).Get(ctx, nil)
	if err == nil || ctx.Err() == nil {
		return err
	}

	// It was cancelled, and no worker has said that it recorded that.
	ending, _ := workflow.NewDisconnectedContext(ctx)
	ending = workflow.WithActivityOptions(ending, workflow.ActivityOptions{StartToCloseTimeout: silence, RetryPolicy: retries})
	if err := workflow.ExecuteActivity(ending, cancelActivity, t).Get(ending, nil); err != nil {
		return err
	}
	return ctx.Err()
}
