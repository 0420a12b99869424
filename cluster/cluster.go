package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"go.temporal.io/api/enums/v1"
	"go.temporal.io/api/serviceerror"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/log"
	"go.temporal.io/sdk/temporal"
	"google.golang.org/grpc"

	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/server"
)

// Config says what a cluster's processes share. It needs Journal.
type Config struct {
	// Temporal says how to reach the cluster's namespace. Its Logger is Log by default.
	Temporal client.Options
	// Journal is the one that the process's [server.Runner] has. It must be in PostgreSQL.
	Journal *journal.Store
	// Log gets the faults that are the operator's to fix. The default is [slog.Default].
	Log *slog.Logger
}

// A Cluster is one process's part in a cluster. A server has it as its
// [server.Driver] and calls [Cluster.Listen]; a worker calls [Cluster.Work].
type Cluster struct {
	temporal client.Client
	channel  *journal.Channel
	leave    func() // the journal
	reports  reports
	log      *slog.Logger
}

// Join connects to Temporal, and returns the journal's cluster for the caller to close.
// The error is [journal.ErrInUse] if a server that drives its own runs has the journal.
func Join(ctx context.Context, cfg Config) (*Cluster, error) {
	if cfg.Journal == nil {
		return nil, errors.New("a cluster needs a journal")
	}
	c := &Cluster{reports: reports{byWorker: map[string]*report{}}, log: cmp.Or(cfg.Log, slog.Default())}
	var err error
	if c.channel, err = journal.JobsOf(cfg.Journal).Channel(ctx); err != nil {
		return nil, err
	}
	options := cfg.Temporal
	if options.Logger == nil {
		options.Logger = log.NewStructuredLogger(c.log)
	}
	dial := &options.ConnectionOptions.DialOptions
	*dial = append(slices.Clip(*dial), grpc.WithChainUnaryInterceptor(shortenPolls))
	if c.temporal, err = client.DialContext(ctx, options); err != nil {
		return nil, fmt.Errorf("no connection to Temporal at %s: %w", cmp.Or(options.HostPort, client.DefaultHostPort), err)
	}
	// Else a server with a wrong namespace would accept runs that never start.
	if _, err := c.temporal.DescribeTaskQueue(ctx, c.Queue(), enums.TASK_QUEUE_TYPE_WORKFLOW); err != nil {
		c.temporal.Close()
		return nil, fmt.Errorf("asking Temporal for the task queue: %w", err)
	}
	if c.leave, err = journal.JobsOf(cfg.Journal).Serve(ctx, false); err != nil {
		c.temporal.Close()
		return nil, err
	}
	return c, nil
}

// shortenPolls has a frozen worker's polls end before its runs are retried.
// They would last a minute, and each could swallow a retry.
func shortenPolls(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	switch method {
	case workflowservice.WorkflowService_PollActivityTaskQueue_FullMethodName, workflowservice.WorkflowService_PollWorkflowTaskQueue_FullMethodName:
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, silence-beat)
		defer cancel()
	}
	return invoke(ctx, method, request, reply, conn, options...)
}

// Close ends the process's part in the cluster.
func (c *Cluster) Close() {
	c.temporal.Close()
	c.leave()
}

// Queue returns the name of the Temporal task queue. It derives from the
// journal, so a worker never gets a run that its journal does not have.
func (c *Cluster) Queue() string { return c.channel.Name() }

// workflowID differs for each ticket, so an approval or a follow-up need not wait for the workflow before it to close.
func (c *Cluster) workflowID(t server.Ticket) string {
	return fmt.Sprintf("%s/%d/%s", t.ID, t.Seq, c.Queue())
}

// patience bounds what a server asks of Temporal, whose client would retry for much longer.
const patience = 5 * time.Second

// Start implements [server.Driver].
func (c *Cluster) Start(ctx context.Context, t server.Ticket) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	_, err := c.temporal.ExecuteWorkflow(ctx, client.StartWorkflowOptions{
		ID: c.workflowID(t), TaskQueue: c.Queue(), WorkflowTaskTimeout: silence,
		Priority:                 temporal.Priority{FairnessKey: t.User}, // which its activities inherit
		WorkflowIDConflictPolicy: enums.WORKFLOW_ID_CONFLICT_POLICY_USE_EXISTING,
	}, runWorkflow, t)
	if err != nil {
		return fmt.Errorf("starting a workflow in Temporal: %w", err)
	}
	return nil
}

// Cancel implements [server.Driver].
func (c *Cluster) Cancel(ctx context.Context, t server.Ticket) error {
	// Another server may be about to start the workflow, which would then know of no cancel.
	if err := c.Start(ctx, t); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := c.temporal.CancelWorkflow(ctx, c.workflowID(t), ""); err != nil && !isGone(err) {
		return fmt.Errorf("cancelling a workflow in Temporal: %w", err)
	}
	return nil
}

// isGone reports whether Temporal has closed the workflow, or the attempt at an activity, that it was asked about.
func isGone(err error) bool {
	_, ok := errors.AsType[*serviceerror.NotFound](err)
	return ok
}
