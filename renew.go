package reckon

import (
	"context"
	"sync"
	"time"

	"github.com/reckon/reckon/internal/warm"
	"github.com/reckon/reckon/record"
)

// KeepWarm renews the prompt cache in the background while the application
// waits for the user's next question or decision, for as long as that is the
// cheaper bet. Call stop before using the conversation again. It waits for a
// renewal in flight and returns the dollars spent, which count towards the last
// run and its cap. Nothing is renewed if [Config.Cache] is set.
func (c *Conversation) KeepWarm(ctx context.Context) (stop func() (usd float64)) {
	var spent float64
	renewals := warm.NewRepeater(ctx, func(needless context.Context) (wait time.Duration, again bool) {
		// It fails only if there is nothing to renew, or another process has gone on with the conversation.
		err := c.editRun(ctx, func(r *run) error {
			r.aim()
			r.openCaps()
			if observe := r.cfg.Observe; observe != nil {
				r.observe = func(e Event) {
					if listen := observe(r.ctx, c.id); listen != nil {
						listen(e)
					}
				}
			}
			before := r.transcript.Spend().USD
			wait, again = r.renewer(warm.AfterPerson).Step(r.ctx, needless)
			spent += r.transcript.Spend().USD - before
			r.deliver()
			return nil
		})
		return wait, again && err == nil
	})
	renewals.Start(0)
	return sync.OnceValue(func() float64 {
		renewals.Stop()
		return spent
	})
}

// whileWarm calls wait, and renews the cache for as long as that takes.
func (r *run) whileWarm(wait func()) {
	if r.renewals == nil {
		r.renewals = warm.NewRepeater(r.ctx, func(needless context.Context) (time.Duration, bool) {
			return r.renewer(warm.AfterCall).Step(r.ctx, needless)
		})
	}
	r.renewals.Start(time.Second) // most calls have ended by then, and the next request renews the cache by itself
	defer r.renewals.Stop()
	wait()
}

func (r *run) renewer(chance float64) *warm.Renewer {
	if r.cfg.Cache != "" || r.rules.Tariff.Batch { // the next batch may be an hour away
		chance = 0
	}
	return &warm.Renewer{
		Chance: chance, Model: r.rules.Model(), Models: r.cfg.Models, Sender: r.targets[r.target].send, Caps: r.caps,
		Now: r.cfg.Now, Read: r.log.Read, Record: r.recordRenewal,
	}
}

func (r *run) recordRenewal(e record.Entry) error {
	defer r.calls.Wake()
	r.log.Append(e)
	r.conv.caller.call.Account(record.Subagent{ID: r.conv.id, Model: e.Renewal.Model, Worst: e.Renewal.Worst, Spend: e.Renewal.Spend})
	return r.log.Commit()
}
