package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/record"
	"github.com/reckon/reckon/redact"
)

// A Ticket names one stretch of work on a conversation: from the request that
// set a run going until the run next ends or parks. No two are the same.
type Ticket struct {
	ID  string `json:"id"`
	Seq int    `json:"seq"`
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
	// Equip fits a copy of Agent to a conversation that has data files, and
	// returns what frees the resources that it took. It must not write to the
	// slices in the copy. The user who uploaded the files reads its error.
	// Without Equip, only images and PDFs can be uploaded.
	Equip func(ctx context.Context, agent *reckon.Config, w Workspace) (release func(), err error)
	// MaxEquipped bounds the runs with data files that go on at once, as each
	// may have processes of its own. Others wait their turn. The default is 16.
	MaxEquipped int
	// Dir is a folder for working copies, which no other Runner uses. It is required.
	Dir string
}

// A Runner drives runs. It needs nothing but the journal to do so, so a Runner
// in any process can take any ticket. It is safe for concurrent use.
type Runner struct {
	cfg        RunnerConfig
	store      *journal.Store
	shown      *redact.Redactor
	clerk      *reckon.Agent // writes the entries that need none of a conversation's own tools
	workspaces *workspaces
	equipped   *semaphore.Weighted
	importTime time.Duration // the most that a request waits for Equip
}

// NewRunner returns a runner, or an error if the agent is not valid.
func NewRunner(cfg RunnerConfig) (*Runner, error) {
	if cfg.Journal == nil || cfg.Dir == "" {
		return nil, errors.New("a runner needs a journal and a folder")
	}
	r := &Runner{cfg: cfg, workspaces: newWorkspaces(cfg.Dir), equipped: semaphore.NewWeighted(int64(cmp.Or(max(cfg.MaxEquipped, 0), 16)))}
	r.importTime = 10 * time.Minute
	r.cfg.Agent.Journal, r.cfg.Agent.OutDir = nil, OutDir(cfg.Dir)
	if cfg.Agent.Now == nil {
		r.cfg.Agent.Now = time.Now
	}
	if !cfg.Agent.Raw {
		r.shown = redact.New(cfg.Agent.Redact)
	}
	r.store = cfg.Journal.Redacting(r.shown)
	var err error
	if r.clerk, err = reckon.New(r.cfg.Agent); err != nil {
		return nil, err
	}
	return r, nil
}

// Drive runs a ticket's run until it ends or parks, and passes its events to
// publish, which must not block. It returns nil once the ticket needs no more
// work, whatever the run's status, and does nothing for one that needed none.
// After an error, such as [reckon.ErrBusy], call it again, here or elsewhere.
//
// The end of ctx cancels the run, unless its cause is [reckon.ErrInterrupted].
func (r *Runner) Drive(ctx context.Context, t Ticket, publish func(reckon.Event)) error {
	editor, entries, job, err := r.take(context.WithoutCancel(ctx), t)
	if editor == nil {
		return err
	}
	kept := &keeper{editor: editor, entries: entries, id: t.ID, runner: r, names: map[string]string{}}
	defer kept.Release()
	defer r.workspaces.use(t.ID)()

	cfg := r.cfg.Agent
	cfg.Journal = kept
	if job.MaxCost > 0 {
		cfg.MaxCost = min(job.MaxCost, r.maxCost())
	}
	if job.MaxRounds > 0 {
		cfg.MaxRounds = min(job.MaxRounds, r.maxRounds())
	}
	w, err := r.workspace(ctx, t.ID)
	if err != nil && ctx.Err() == nil {
		return err
	}
	if len(w.Files) > 0 && r.equipped.Acquire(ctx, 1) == nil { // else ctx has ended, which equip reports
		defer r.equipped.Release(1)
	}
	agent, release, err := r.equip(ctx, cfg, w)
	if err != nil {
		if errors.Is(context.Cause(ctx), reckon.ErrInterrupted) {
			return reckon.ErrInterrupted
		} else if ctx.Err() != nil {
			err = nil
		}
		err = r.end(context.WithoutCancel(ctx), editor, t.ID, entries, err)
		kept.Release()
		publish(reckon.Event{Kind: reckon.EventEnd})
		return err
	}
	defer release()
	for event, err := range agent.Conversation(t.ID).ResumeStream(ctx) {
		publish(event)
		if event.Kind == reckon.EventEnd && event.Parent == "" && event.Seq == 0 { // the record has no such end
			return err
		}
	}
	return nil
}

// Abandon ends a ticket's run if it has not ended: as failed with the reason
// that is given, and as cancelled without one. The error is [reckon.ErrBusy]
// while the run is being driven.
func (r *Runner) Abandon(ctx context.Context, t Ticket, reason error) error {
	editor, entries, _, err := r.take(ctx, t)
	if editor == nil {
		return err
	}
	defer editor.Release()
	return r.end(ctx, editor, t.ID, entries, reason)
}

// take claims a ticket's conversation. It returns no editor if the ticket needs no work.
func (r *Runner) take(ctx context.Context, t Ticket) (*journal.Editor, []record.Entry, journal.Job, error) {
	editor, entries, busy := r.store.Edit(ctx, t.ID)
	job, err := r.store.Job(ctx, t.ID)
	if errors.Is(err, reckon.ErrNotFound) || err == nil && (job.Ended || job.Seq != t.Seq) {
		err, busy = nil, nil
	} else if err == nil && busy == nil {
		return editor, entries, job, nil
	}
	if editor != nil {
		editor.Release()
	}
	return nil, nil, job, cmp.Or(busy, err)
}

// end cancels the open or parked run of a conversation, or fails it if there is a reason.
func (r *Runner) end(ctx context.Context, editor *journal.Editor, id string, entries []record.Entry, reason error) error {
	conv, err := r.clerk.Restore(id, entries)
	if err == nil {
		err = conv.Cancel(ctx)
	}
	if err != nil {
		return err
	}
	added := conv.Entries()[len(entries):]
	if len(added) == 0 {
		return nil
	}
	if end := added[len(added)-1].End; reason != nil && end.Status == string(reckon.Cancelled) {
		end.Status, end.Error = string(reckon.Failed), r.reword(reason.Error())
	}
	return editor.Commit(ctx, journal.Change{Entries: added, Ended: replayed(id, append(entries, added...), r.shown)})
}

// equip returns the agent for a workspace.
func (r *Runner) equip(ctx context.Context, cfg reckon.Config, w Workspace) (*reckon.Agent, func(), error) {
	release := func() {}
	switch {
	case ctx.Err() != nil:
		return nil, nil, ctx.Err()
	case len(w.Files) == 0:
	case r.cfg.Equip == nil:
		return nil, nil, errors.New("this server takes images and PDFs, but no data files")
	default:
		var err error
		if release, err = r.cfg.Equip(ctx, &cfg, w); err != nil {
			return nil, nil, fmt.Errorf("the files cannot be used: %w", err)
		}
	}
	agent, err := reckon.New(cfg)
	if err != nil {
		release()
		return nil, nil, err
	}
	return agent, release, nil
}

// reword fits a text for a user, who knows files by their names alone and must see no credential.
func (r *Runner) reword(text string) string {
	credentials := redact.New(redact.Config{Secrets: r.cfg.Agent.Credentials, OnlySecrets: true})
	return r.shown.String(credentials.String(r.workspaces.withoutFolders(text)))
}

func (r *Runner) maxCost() float64 { return cmp.Or(r.cfg.Agent.MaxCost, reckon.DefaultMaxCost) }
func (r *Runner) maxRounds() int   { return cmp.Or(r.cfg.Agent.MaxRounds, reckon.DefaultMaxRounds) }
