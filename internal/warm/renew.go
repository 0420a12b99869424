package warm

import (
	"context"
	"fmt"
	"time"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/spell"
	"github.com/reckon/reckon/internal/spend"
	"github.com/reckon/reckon/internal/transcript"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/record"
)

const (
	// margin is how long before an entry expires it is renewed.
	margin = 20 * time.Second
	// longestWait is the time from the last request after which nothing is renewed.
	longestWait = 2 * time.Hour
)

// period returns the time from one renewal to the next.
func period(life claude.Cache) time.Duration { return life.TTL() - margin }

// reach returns the time from a request until its entry expires, after so many renewals.
func reach(life claude.Cache, renewals int) time.Duration {
	return time.Duration(renewals)*period(life) + life.TTL()
}

// mostRenewals returns how many renewals together cost no more than some share of a rewriting of the prompt.
func mostRenewals(p *claude.Price, life claude.Cache, share float64) (n int) {
	for n < int(longestWait/period(life)) && float64(n+1)*p.CacheRead <= share*(p.Write5m-p.CacheRead) {
		n++
	}
	return n
}

// The chances that a conversation goes on.
const (
	AfterCall   = 1   // which surely ends
	AfterPerson = 0.5 // who may have left
)

// A Renewer keeps one conversation's cache warm during one wait.
type Renewer struct {
	Chance float64 // of the conversation going on at all
	Model  *claude.Model
	Models []claude.Model // the application's own
	Sender wire.Sender
	Caps   spend.Caps
	Now    func() time.Time
	// Read calls its argument while nothing is appended.
	Read func(func(*transcript.Transcript))
	// Record appends an entry and stores it.
	Record func(record.Entry) error
}

// due returns how long it is until the cache should be renewed, if it should.
// Renewals stop once they have cost what they stand to save: the rewriting of
// what would expire, times the chance that it will be read in time.
func (r *Renewer) due() (wait time.Duration, ok bool) {
	r.Read(func(t *transcript.Transcript) {
		if !t.Renewable() || r.Model.MinCache == 0 || t.ThinkingModel() != r.Model.ID { // each model has its own cache
			return
		}
		cached, at := t.Cached()
		p, life := spend.Rates(r.Model, cached), t.CachedFor()
		next := at.Add(period(life))
		wait = next.Sub(r.Now())
		missed := wait < -margin/2 // as on a machine that has slept
		expiring := 1 - float64(t.Readable(next.Add(life.TTL())))/float64(cached)
		ok = t.Renewals() < mostRenewals(p, life, expiring*r.chanceInTime(p, life, t.LongPauses())) && !missed
	})
	return wait, ok
}

// chanceInTime returns the chance that the conversation goes on within reach of renewals.
// For a person it falls with each earlier wait that went beyond, as a night does.
func (r *Renewer) chanceInTime(p *claude.Price, life claude.Cache, pauses []transcript.Pause) float64 {
	if r.Chance == AfterCall {
		return r.Chance
	}
	inTime, all := 1.0, 2.0 // Laplace's rule of succession
	limit := reach(life, mostRenewals(p, life, r.Chance))
	for _, pause := range pauses {
		if pause.Length < period(life) {
			continue
		}
		all++
		if pause.Length < limit {
			inTime++
		}
	}
	return min(r.Chance, inTime/all)
}

// Step renews the cache if that is due, and then returns how long it is until the next renewal, if there is one.
// A request that has left is followed to its end, unless ctx ends. One that
// still waits is given up when needless ends.
func (r *Renewer) Step(ctx, needless context.Context) (wait time.Duration, again bool) {
	wait, ok := r.due()
	if !ok || wait > 0 {
		return wait, ok
	}
	if !r.renew(ctx, needless) {
		return 0, false
	}
	return r.due()
}

// renew reports whether the request did nothing but read.
func (r *Renewer) renew(ctx, needless context.Context) bool {
	var req *wire.Request
	var size transcript.Size
	r.Read(func(t *transcript.Transcript) { req, size = t.Renewal(r.Model), t.Size() })
	if req == nil {
		return false
	}
	// The size as counted covers the prompt and its reply, which is more than is sent.
	size.Bound = spend.CountBound(size.Counted)
	tariff := &spend.Tariff{Model: r.Model, Cache: req.Cache, Models: r.Models}
	waiting, cancel := context.WithTimeout(needless, margin/2) // later than that, it would write and not read
	defer cancel()
	hold, err := r.Caps.Reserve(waiting, spend.Demand{Tariff: tariff, Request: req, Size: size})
	if err != nil {
		return false
	}
	sending, abandon := context.WithTimeout(ctx, margin) // the conversation cannot go on until it has ended
	defer abandon()
	trip := &trip{renewer: r, worst: tariff.Worst(hold.Prompt, 0), commit: context.AfterFunc(waiting, abandon)}
	reply, err := r.Sender.Send(sending, req, trip)

	var cost record.Spend
	if reply.Final {
		cost, _ = tariff.Of(reply)
		cost.SavedUSD = -cost.USD // without a cache there would be no such request
	} else if trip.left && (reply.Started || sending.Err() != nil) {
		cost = trip.worst
	}
	hold.Settle(cost)
	if !trip.left {
		return false
	}
	text := fmt.Sprintf("%d cached tokens were renewed for %s", cost.Usage.CacheRead+cost.Usage.CacheWrite, spell.Cost(cost.USD, cost.Estimated))
	if err != nil {
		text = fmt.Sprintf("the cache could not be renewed: %v", err)
	}
	recorded := r.Record(record.Entry{Renewal: &record.Renewal{Model: r.Model.ID, Spend: &cost}, Note: &record.Note{Topic: record.TopicRenewal, Text: text}})
	return err == nil && recorded == nil && cost.Usage.CacheRead > cost.Usage.CacheWrite && cost.Usage.Output == 0
}

// A trip records a renewal as it leaves.
type trip struct {
	renewer *Renewer
	worst   record.Spend
	commit  func() bool // false if it is too late to leave
	left    bool
}

func (t *trip) Leaving() error {
	if !t.commit() {
		return context.Canceled
	}
	t.left = true
	return t.renewer.Record(record.Entry{Renewal: &record.Renewal{Model: t.renewer.Model.ID, Worst: &t.worst}})
}

func (*trip) Waiting(string, time.Duration) {}
func (*trip) Began(*wire.Reply)             {}
func (*trip) Delta(_, _ string)             {}
func (*trip) Input(_, _, _ string)          {}
func (*trip) Closed(claude.Block)           {}
