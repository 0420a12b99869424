package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/fair"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/redact"
)

// A Ticket names one stretch of work on a conversation: from the request that
// set a run going until the run next ends or parks. No two are the same.
type Ticket struct {
	ID  string `json:"id"`
	Seq int    `json:"seq"`
	// User stands for the run's owner in a queue, and is not their name. It is empty on a server with one user.
	User string `json:"user,omitempty"`
}

// A Driver has [Runner.Drive] called for tickets, in this process or in others.
type Driver interface {
	// Start sees to it that Drive is called until it returns nil. It does not
	// wait for that, and it may be called again for a ticket that is under way.
	Start(ctx context.Context, t Ticket) error
	// Cancel ends the context of the ticket's Drive, if there is one.
	Cancel(ctx context.Context, t Ticket) error
}

// RunnerConfig describes the operator's agent.
type RunnerConfig struct {
	// Journal holds all that a run needs and makes. It is required.
	Journal *journal.Store
	// Agent is every run's agent. Requests can lower its MaxCost and MaxRounds.
	// Its Journal and OutDir are replaced. Without Approve, runs park for approval.
	Agent reckon.Config
	// Interactive are further tools, for the questions whose client says that a person
	// is there, as the page does. An External one lets the model ask that person.
	Interactive []reckon.Tool
	// Equip returns the tools for a conversation's data files, and what frees the
	// resources that they hold. Each replaces the agent's own tool of its name. The user
	// who uploaded the files reads its error. Without Equip, only images and PDFs can be uploaded.
	Equip func(ctx context.Context, w Workspace) (tools []reckon.Tool, release func(), err error)
	// Describe, if set, returns what the agent has to work with, given a
	// conversation's uploads or none. The page shows it, and its error; a notebook gets its tables.
	Describe func(ctx context.Context, w Workspace) (Catalog, error)
	// Forget, if set, drops what the tools hold for a conversation, such as its
	// interpreter, after any process has deleted the conversation or its files.
	Forget func(conversation string)
	// MaxEquipped bounds the runs with data files that go on at once, as each
	// may have processes of its own. Others wait their turn. The default is 16.
	MaxEquipped int
	// Dir is a folder for working copies, which no other Runner uses. It is required.
	Dir string
}

// A Runner drives runs. It needs nothing but the journal to do so, so a Runner
// in any process can take any ticket. It is safe for concurrent use.
type Runner struct {
	cfg         RunnerConfig
	store       journal.Jobs
	shown       *redact.Redactor
	agent       *reckon.Agent // for conversations without data files
	interactive *reckon.Agent // the same, with the tools for a person who is there
	workspaces  *workspaces
	equipped    *fair.Queue
	renewals    renewals
	uncappable  error         // why the agent cannot be held to a dollar cap, if it cannot
	importTime  time.Duration // the most that a request waits for Equip
}

// NewRunner returns a runner, or an error if the agent is not valid.
func NewRunner(cfg RunnerConfig) (*Runner, error) {
	if cfg.Journal == nil || cfg.Dir == "" {
		return nil, errors.New("a runner needs a journal and a folder")
	}
	r := &Runner{cfg: cfg, equipped: fair.New(cmp.Or(max(cfg.MaxEquipped, 0), 16)), importTime: 10 * time.Minute}
	r.renewals.ctx, r.renewals.stop = context.WithCancel(context.Background())
	r.cfg.Agent.Journal, r.cfg.Agent.OutDir = nil, OutDir(cfg.Dir)
	if cfg.Agent.Now == nil {
		r.cfg.Agent.Now = time.Now
	}
	var err error
	if r.agent, err = reckon.New(r.cfg.Agent); err != nil {
		return nil, err
	}
	if r.interactive, err = r.agent.WithTools(cfg.Interactive...); err != nil {
		return nil, err
	}
	r.shown = r.agent.Redactor()
	r.store = journal.JobsOf(cfg.Journal.Redacting(r.shown))
	r.workspaces = newWorkspaces(cfg.Dir, r.store, cfg.Forget)
	_, r.uncappable = r.agent.With(reckon.Options{MaxCost: 1}).Estimate("Can this be capped?")
	return r, nil
}

// Drive runs a ticket's run until it ends or parks, and passes its events to
// publish, which must not block. It returns nil once the ticket needs no more
// work, whatever the run's status, and does nothing for one that needed none.
// After an error, such as [reckon.ErrBusy], call it again, here or elsewhere.
//
// The end of ctx cancels the run, unless its cause is [reckon.ErrInterrupted].
//
// Afterwards the runner renews the prompt cache, for as long as that pays and
// the run awaits a decision or its owner's page has the conversation in sight.
func (r *Runner) Drive(ctx context.Context, t Ticket, publish func(reckon.Event)) error {
	// The wait comes before the claim, since a run that nothing has claimed is what clients are told is queued.
	files, err := r.store.Files(context.WithoutCancel(ctx), t.ID)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(files, r.isData) {
		if leave, err := r.equipped.Acquire(ctx, t.User, nil); err == nil { // else ctx has ended, which equip reports
			defer leave()
		}
	}
	e, err := r.take(context.WithoutCancel(ctx), t)
	if e == nil {
		return err
	}
	defer e.Release()
	defer r.workspaces.use(t.ID, e.job.Purges)()
	w, err := r.workspace(ctx, t.ID, files)
	if err == nil {
		err = r.restoreMade(ctx, t.ID, files)
	}
	if err != nil && ctx.Err() == nil {
		return err
	}
	agent, release, err := r.equip(ctx, w, e.job.Interactive)
	if err != nil {
		if errors.Is(context.Cause(ctx), reckon.ErrInterrupted) {
			return reckon.ErrInterrupted
		} else if ctx.Err() != nil {
			err = nil
		}
		err = r.end(context.WithoutCancel(ctx), e, err)
		e.Release()
		publish(reckon.Event{Kind: reckon.EventEnd})
		return err
	}
	defer release()
	agent = r.limited(agent, e.job, &runJournal{editor: e.Editor, entries: e.entries, id: t.ID, runner: r, names: map[string]string{}})
	e.entries = nil // the run lets go of them once it has read them

	var sent time.Time // when the last request left
	for event, err := range agent.Conversation(t.ID).ResumeStream(ctx) {
		publish(event)
		switch {
		case event.Parent != "":
		case event.Kind == reckon.EventRequest:
			sent = event.Time
		case event.Kind != reckon.EventEnd:
		case event.Seq == 0: // the record has no such end
			return err
		case e.job.Interactive || event.Result.Status == reckon.AwaitingApproval:
			r.keepWarm(e.job, sent)
		}
	}
	return nil
}

// limited returns an agent under the limits of a job, or the runner's own where those are lower.
func (r *Runner) limited(agent *reckon.Agent, job journal.Job, j reckon.Journal) *reckon.Agent {
	return agent.With(reckon.Options{Journal: j, Inbox: r.store.Inbox, MaxCost: min(job.MaxCost, r.maxCost()), MaxRounds: min(job.MaxRounds, r.maxRounds())})
}

// Abandon ends a ticket's run if it has not ended: as failed with the reason
// that is given, and as cancelled without one. The error is [reckon.ErrBusy]
// while the run is being driven.
func (r *Runner) Abandon(ctx context.Context, t Ticket, reason error) error {
	e, err := r.take(ctx, t)
	if e == nil {
		return err
	}
	defer e.Release()
	return r.end(ctx, e, reason)
}

// take claims a ticket's conversation. It returns nil if the ticket needs no work.
func (r *Runner) take(ctx context.Context, t Ticket) (*edit, error) {
	editor, entries, busy := r.store.Edit(ctx, t.ID)
	job, err := r.store.Job(ctx, t.ID)
	if errors.Is(err, reckon.ErrNotFound) || err == nil && (job.Ended || job.Seq != t.Seq) {
		err, busy = nil, nil
	} else if err == nil && busy == nil {
		return &edit{Editor: editor, id: t.ID, job: job, entries: entries}, nil
	}
	if editor != nil {
		editor.Release()
	}
	return nil, cmp.Or(busy, err)
}

// end cancels the open or parked run of a conversation, or fails it if there is a reason.
func (r *Runner) end(ctx context.Context, e *edit, reason error) (err error) {
	if conv := e.conversation(r.agent); reason == nil {
		err = conv.Cancel(ctx)
	} else {
		err = conv.Fail(ctx, errors.New(r.reword(reason.Error())))
	}
	if err != nil {
		return err
	}
	return e.Commit(ctx, e.change)
}

func (r *Runner) agentFor(interactive bool) *reckon.Agent {
	if interactive {
		return r.interactive
	}
	return r.agent
}

// equip returns the agent with the tools for a workspace.
func (r *Runner) equip(ctx context.Context, w Workspace, interactive bool) (agent *reckon.Agent, release func(), err error) {
	switch {
	case ctx.Err() != nil:
		return nil, nil, ctx.Err()
	case len(w.Files) == 0:
		return r.agentFor(interactive), func() {}, nil
	case r.cfg.Equip == nil:
		return nil, nil, errors.New("this server takes images and PDFs, but no data files")
	}
	tools, release, err := r.cfg.Equip(ctx, w)
	if err != nil {
		return nil, nil, fmt.Errorf("the files cannot be used: %w", err)
	}
	if agent, err = r.agentFor(interactive).WithTools(tools...); err != nil {
		release()
		return nil, nil, err
	}
	return agent, release, nil
}

// reword fits a text for a user, who knows files by their names alone and must see no credential.
func (r *Runner) reword(text string) string { return r.agent.Redact(r.workspaces.withoutFolders(text)) }

func (r *Runner) badRequest(err error) error {
	return refuse(http.StatusBadRequest, "%s", r.reword(err.Error()))
}

func (r *Runner) maxCost() float64 { return cmp.Or(r.cfg.Agent.MaxCost, reckon.DefaultMaxCost) }
func (r *Runner) maxRounds() int   { return cmp.Or(r.cfg.Agent.MaxRounds, reckon.DefaultMaxRounds) }
