package journal

import (
	"context"
	"errors"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/record"
)

// ErrOverspent means that a [Change] does not fit under the owner's daily cap.
var ErrOverspent = errors.New("too little is left of the daily cap")

// Spending is what counts against an owner's daily cap, in dollars.
type Spending struct {
	Spent     float64 // on one UTC day, also in conversations that have been deleted
	Estimated bool    // Spent is a ceiling
	SetAside  float64 // for the owner's jobs that have not ended
}

// These are the fields of [Spending], for owner $1 and day $2.
const (
	spentOn     = `(SELECT coalesce(sum(usd), 0) FROM spending WHERE owner = $1 AND day = $2)`
	estimatedOn = `EXISTS (SELECT 1 FROM spending WHERE owner = $1 AND day = $2 AND estimated)`
	setAside    = `(SELECT coalesce(sum(set_aside), 0) FROM conversations JOIN jobs ON conversation = id WHERE status = 'running' AND owner = $1 AND set_aside > 0)`
)

// Spending returns how this view's owner stands on the day of t.
func (s Jobs) Spending(ctx context.Context, t time.Time) (day Spending, err error) {
	err = s.pool.QueryRowContext(ctx, `SELECT `+spentOn+`, `+estimatedOn+`, `+setAside, s.owner, dayOf(t)).Scan(&day.Spent, &day.Estimated, &day.SetAside)
	return day, err
}

// Spent returns what all the runs of a conversation cost, but for those that a fork
// took over. It sets only USD, Estimated and Unpriced, and USD leaves out each run of unknown price.
func (s *Store) Spent(ctx context.Context, id string) (record.Spend, error) {
	entries, err := s.Entries(ctx, id, 0)
	return spentIn(id, entries), err
}

func spentIn(id string, entries []record.Entry) (spent record.Spend) {
	var own bool
	replay := reckon.NewReplay(id, nil)
	for i, e := range entries {
		replay.Add(e)
		if e.Question != nil {
			own = !e.Copied
		}
		endsRun := i+1 == len(entries) || entries[i+1].Question != nil
		if !own || !endsRun {
			continue
		}
		if run := replay.Result(); run.CostUSD == nil {
			spent.Unpriced = true
		} else {
			spent = spent.Add(record.Spend{USD: *run.CostUSD, Estimated: run.CostEstimated})
		}
	}
	return spent
}

// charge counts dollars against the owner's day, and takes them from what is set aside. A
// subagent's count by its caller's notes, which are here even if its own record is not.
func (b *batch) charge(t time.Time, s record.Spend) {
	const shards = 16
	if b.owner != "" && b.parent == "" && (s.USD != 0 || s.Estimated) {
		b.do(`INSERT INTO spending VALUES ($1, $2, $3, $4, $5) ON CONFLICT (owner, day, shard) DO UPDATE
			SET usd = spending.usd + excluded.usd, estimated = spending.estimated OR excluded.estimated`,
			b.owner, dayOf(t), b.token%shards, s.USD, s.Estimated)
		b.do(`UPDATE jobs SET set_aside = set_aside - $2 WHERE conversation = $1 AND set_aside > 0`, b.id, s.USD)
		b.do(`UPDATE listings SET usd = usd + $2, estimated = estimated OR $3 WHERE conversation = $1`, b.id, s.USD, s.Estimated)
	}
}

// chargeRenewal takes either entry of a renewal. Nothing is set aside for one that follows
// the end of a run, so it is charged its worst case as it leaves, and is corrected afterwards.
func (b *batch) chargeRenewal(e *record.Entry) {
	switch r := e.Renewal; {
	case b.status == reckon.Running:
		if r.Spend != nil {
			b.charge(e.Time, *r.Spend)
		}
	case r.Worst != nil:
		b.renewal = new(*e)
		b.charge(e.Time, record.Spend{USD: r.Worst.USD})
	case r.Spend != nil && b.renewal != nil:
		b.charge(b.renewal.Time, record.Spend{USD: r.Spend.USD - b.renewal.Renewal.Worst.USD, Estimated: r.Spend.Estimated})
		b.renewal = nil
	default: // it left in a process that has died, so its worst case stands
		b.charge(e.Time, record.Spend{Estimated: true})
	}
}

// rounding is how far a sum of dollars may be off.
const rounding = 1e-8

// checkCap returns [ErrOverspent] if the transaction takes an owner past their cap for the day of t.
func checkCap(exec tx, owner string, t time.Time, daily float64) error {
	// Once the row is locked, the next statement sees what the owner's other transactions set aside.
	if _, err := exec(addStored, owner, 0); err != nil {
		return err
	}
	n, err := exec(`UPDATE owners SET stored = stored WHERE owner = $1 AND `+spentOn+` + `+setAside+` <= $3`, owner, dayOf(t), daily+rounding)
	if err == nil && n == 0 {
		return ErrOverspent
	}
	return err
}
