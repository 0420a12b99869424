package journal

import (
	"context"
	"errors"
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

// ErrOverspent means that a run's [Terms] do not fit under its owner's daily cap.
var ErrOverspent = errors.New("too little is left of the daily cap")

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
	ID          string // of the conversation
	Owner       string
	Seq         int // of the entry that set it going
	MaxCost     float64
	AskedCost   float64
	MaxRounds   int
	Interactive bool
	Ended       bool
	Purges      int // how often the conversation's files have been deleted
}

// Asked returns the terms that the job's question asked for.
func (j Job) Asked() Terms {
	return Terms{AskedCost: j.AskedCost, MaxRounds: j.MaxRounds, Interactive: j.Interactive}
}

// charge counts dollars against the owner's day, and takes them from what is set aside. A
// subagent's count by its caller's notes, which are here even if its own record is not.
func (b *batch) charge(t time.Time, s record.Spend) {
	const shards = 16
	if b.owner != "" && b.parent == "" && s.USD > 0 {
		b.do(`INSERT INTO spending VALUES ($1, $2, $3, $4, $5) ON CONFLICT (owner, day, shard) DO UPDATE
			SET usd = spending.usd + excluded.usd, estimated = spending.estimated OR excluded.estimated`,
			b.owner, dayOf(t), b.token%shards, s.USD, s.Estimated)
		b.do(`UPDATE jobs SET set_aside = set_aside - $2 WHERE conversation = $1 AND set_aside > 0`, b.id, s.USD)
		b.do(`UPDATE listings SET usd = usd + $2, estimated = estimated OR $3 WHERE conversation = $1`, b.id, s.USD, s.Estimated)
	}
}

// The dollars of owner $1: spent on day $2, and set aside for runs that have not ended.
const (
	spentOn  = `(SELECT coalesce(sum(usd), 0) FROM spending WHERE owner = $1 AND day = $2)`
	setAside = `(SELECT coalesce(sum(set_aside), 0) FROM conversations JOIN jobs ON conversation = id WHERE status = 'running' AND owner = $1 AND set_aside > 0)`
)

// admit makes a job of the run that the transaction has just set going.
func (c *claim) admit(exec tx, t *Terms, last record.Entry) error {
	const rounding = 1e-8
	_, err := exec(`
		INSERT INTO jobs VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT (conversation) DO UPDATE
		SET seq = excluded.seq, max_cost = excluded.max_cost, max_rounds = excluded.max_rounds, set_aside = excluded.set_aside,
			asked_cost = excluded.asked_cost, interactive = excluded.interactive`,
		c.id, last.Seq, t.MaxCost, t.MaxRounds, t.SetAside, t.AskedCost, t.Interactive)
	if err != nil || t.Daily == 0 || t.SetAside <= rounding {
		return err
	}
	// Once the row is locked, the next statement sees what the owner's other transactions set aside.
	if _, err := exec(addStored, c.owner, 0); err != nil {
		return err
	}
	n, err := exec(`UPDATE owners SET stored = stored WHERE owner = $1 AND `+spentOn+` + `+setAside+` <= $3`,
		c.owner, dayOf(last.Time), t.Daily+rounding)
	if err == nil && n == 0 {
		return ErrOverspent
	}
	return err
}

// Spending returns the dollars that this view's owner spent on the UTC day of
// t, also in conversations that have been deleted, and those that are set aside for their jobs.
func (s Jobs) Spending(ctx context.Context, t time.Time) (spent, held float64, err error) {
	err = s.pool.QueryRowContext(ctx, `SELECT `+spentOn+`, `+setAside, s.owner, dayOf(t)).Scan(&spent, &held)
	return spent, held, err
}

// SpendingEstimated reports whether what [Jobs.Spending] gives as spent is a ceiling.
func (s Jobs) SpendingEstimated(ctx context.Context, t time.Time) (estimated bool, err error) {
	err = s.pool.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM spending WHERE owner = $1 AND day = $2 AND estimated)`, s.owner, dayOf(t)).Scan(&estimated)
	return estimated, err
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
	const query = `SELECT id, owner, jobs.seq, max_cost, asked_cost, max_rounds, interactive, status <> 'running', coalesce(purges, 0), holder
		FROM conversations JOIN jobs ON jobs.conversation = id LEFT JOIN listings ON listings.conversation = id `
	return collect(ctx, d.pool, query+where.text+` ORDER BY started`, where.args, func(scan scanner, j *heldJob) error {
		return scan(&j.ID, &j.Owner, &j.Seq, &j.MaxCost, &j.AskedCost, &j.MaxRounds, &j.Interactive, &j.Ended, &j.Purges, &j.heldBy)
	})
}
