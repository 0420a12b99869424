package journal

import (
	"context"
	"fmt"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/record"
)

// Jobs is what packages server and cluster keep beside a journal's records: the
// runs that they owe, and each conversation's files, messages and listing.
// A program that only records its conversations needs none of it.
type Jobs struct{ *Store }

// JobsOf returns the jobs of the conversations that a store sees.
func JobsOf(s *Store) Jobs { return Jobs{s} }

// For is [Store.For] for jobs.
func (s Jobs) For(owner string) Jobs { return Jobs{s.Store.For(owner)} }

// Terms are what a server allows a run.
type Terms struct {
	// MaxCost and MaxRounds are its limits. Zero leaves the agent's own.
	MaxCost   float64
	MaxRounds int
	// AskedCost is MaxCost as it was asked for, before a daily cap lowered it.
	AskedCost float64
	// Interactive says that a person is there to answer the model.
	Interactive bool
	// SetAside is the most that it can still spend. That counts against Daily,
	// its owner's cap, until it is spent or the run ends. A Daily of zero is no cap.
	SetAside, Daily float64
}

// A Job is a run that a server has accepted, and owes work for as long as it has not ended.
type Job struct {
	ID    string // of the conversation
	Owner string
	Seq   int // of the entry that set it going

	// These are its [Terms].
	MaxCost, AskedCost, Daily float64
	MaxRounds                 int
	Interactive               bool

	Ended  bool
	Parked bool      // it has ended, to await a decision
	Seen   time.Time // the last that [Jobs.See] was given
	Purges int       // how often the conversation's files have been deleted
}

// Asked returns the terms that the job's question asked for.
func (j Job) Asked() Terms {
	return Terms{AskedCost: j.AskedCost, MaxRounds: j.MaxRounds, Interactive: j.Interactive}
}

// admit makes a job of the run that the transaction has just set going.
func (c *claim) admit(exec tx, t *Terms, last record.Entry) error {
	_, err := exec(`
		INSERT INTO jobs (conversation, seq, max_cost, max_rounds, set_aside, asked_cost, interactive, daily)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT (conversation) DO UPDATE
		SET seq = excluded.seq, max_cost = excluded.max_cost, max_rounds = excluded.max_rounds, set_aside = excluded.set_aside,
			asked_cost = excluded.asked_cost, interactive = excluded.interactive, daily = excluded.daily`,
		c.id, last.Seq, t.MaxCost, t.MaxRounds, t.SetAside, t.AskedCost, t.Interactive, t.Daily)
	if err != nil || t.Daily == 0 || t.SetAside <= rounding {
		return err
	}
	return checkCap(exec, c.owner, last.Time, t.Daily)
}

// See records that the owner's page had a conversation in sight at t.
func (s Jobs) See(ctx context.Context, id string, t time.Time) error {
	return s.do(ctx, `UPDATE jobs SET seen = $2 WHERE conversation = $1`, id, t.Unix())
}

// Job returns the latest job of a conversation. The error is [reckon.ErrNotFound] if it has had none.
func (s Jobs) Job(ctx context.Context, id string) (Job, error) {
	var where conditions
	s.within(&where, id)
	jobs, err := s.jobs(ctx, where)
	if err != nil {
		return Job{}, err
	} else if len(jobs) == 0 {
		return Job{}, fmt.Errorf("conversation %s: %w", id, reckon.ErrNotFound)
	}
	return jobs[0].Job, nil
}

// IdleJobs returns the jobs, of all owners, that have not ended and that nothing is driving, oldest first.
func (s Jobs) IdleJobs(ctx context.Context) (idle []Job, err error) {
	var where conditions
	where.add("status = 'running'")
	jobs, err := s.jobs(ctx, where)
	claimed := map[int64]bool{}
	for _, j := range jobs {
		if _, asked := claimed[j.heldBy]; !asked {
			if claimed[j.heldBy], err = s.claimed(ctx, &head{heldBy: j.heldBy}); err != nil {
				return nil, err
			}
		}
		if !claimed[j.heldBy] {
			idle = append(idle, j.Job)
		}
	}
	return idle, err
}

// Backlog counts the jobs that have not ended: those of all owners, and those of this view's.
func (s Jobs) Backlog(ctx context.Context) (all, own int, err error) {
	const query = `SELECT count(*), count(*) FILTER (WHERE owner = $1) FROM conversations JOIN jobs ON conversation = id WHERE status = 'running'`
	err = s.pool.QueryRowContext(ctx, query, s.owner).Scan(&all, &own)
	return all, own, err
}

type heldJob struct {
	Job
	heldBy int64
}

func (d *database) jobs(ctx context.Context, where conditions) ([]heldJob, error) {
	const query = `SELECT id, owner, jobs.seq, max_cost, asked_cost, daily, max_rounds, interactive, status, seen, coalesce(purges, 0), holder
		FROM conversations JOIN jobs ON jobs.conversation = id LEFT JOIN listings ON listings.conversation = id `
	return collect(ctx, d.pool, query+where.text+` ORDER BY started`, where.args, func(scan scanner, j *heldJob) error {
		var status reckon.Status
		var seen int64
		err := scan(&j.ID, &j.Owner, &j.Seq, &j.MaxCost, &j.AskedCost, &j.Daily, &j.MaxRounds, &j.Interactive, &status, &seen, &j.Purges, &j.heldBy)
		j.Ended, j.Parked, j.Seen = status != reckon.Running, status == reckon.AwaitingApproval, time.Unix(seen, 0)
		return err
	})
}
