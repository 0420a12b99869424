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
// Renewals stop once they have cost what they stand to save, so a wait of any
// length costs at most twice the least possible.
func (r *Renewer) due() (wait time.Duration, ok bool) {
	r.Read(func(t *transcript.Transcript) {
		if !t.Renewable() || r.Model.MinCache == 0 || t.ThinkingModel() != r.Model.ID { // each model has its own cache
			return
		}
		cached, at := t.Cached()
		done, since := t.Renewals()
		p, next := spend.Rates(r.Model, cached), at.Add(period(t.CachedFor()))
		wait = next.Sub(r.Now())
		missed := wait < -margin/2 // as on a machine that has slept
		ok = float64(done+1)*p.CacheRead <= r.Chance*(p.Write5m-p.CacheRead) && next.Sub(since) <= longestWait && !missed
	})
	return wait, ok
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
