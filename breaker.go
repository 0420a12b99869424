package reckon

import (
	"errors"
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/reckon/reckon/record"
)

const (
	repeats      = 3 // of one failure, or of one cycle of rounds
	longestCycle = 4
	failedRounds = 6
)

var hashSeed = maphash.MakeSeed()

// A breaker watches the rounds of a run for lack of progress.
type breaker struct {
	rounds  []uint64 // the latest, each a hash of its calls and their results
	failure uint64   // a hash of the last round's errors
	same    int      // rounds running with those errors
	failed  int      // rounds running with nothing but errors

	reason string // why the run looks stuck, until that has been dealt with
	warned bool
	waited int // rounds for which the reason has stood
}

// add takes a finished round, and reports whether all its calls failed.
func (b *breaker) add(calls []*pending) bool {
	var round, failure uint64
	allFailed := true
	for _, p := range calls { // sums, so that the order of calls does not matter
		outcome := maphash.Comparable(hashSeed, [2]string{p.Name, p.result.Text})
		for _, block := range p.result.Blocks {
			outcome ^= maphash.Bytes(hashSeed, block.Raw)
		}
		round += maphash.Comparable(hashSeed, [2]uint64{outcome, maphash.Bytes(hashSeed, p.Input)})
		failure += outcome
		allFailed = allFailed && p.result.IsError
	}
	if len(b.rounds) == repeats*longestCycle {
		b.rounds = slices.Delete(b.rounds, 0, 1)
	}
	b.rounds = append(b.rounds, round)
	switch {
	case !allFailed:
		b.same, b.failed = 0, 0
	case failure == b.failure:
		b.same, b.failed = b.same+1, b.failed+1
	default:
		b.same, b.failed = 1, b.failed+1
	}
	b.failure = failure
	b.waited++

	switch {
	case b.same >= repeats:
		b.reason = fmt.Sprintf("the same failure came %d times running", b.same)
	case b.failed >= failedRounds:
		b.reason = fmt.Sprintf("every call failed in the last %d rounds", b.failed)
	case b.cycles():
		b.reason = "the same calls keep giving the same results"
	default:
		b.reason, b.warned, b.waited = "", false, 0
	}
	return allFailed
}

func (b *breaker) cycles() bool {
	for period := 1; repeats*period <= len(b.rounds); period++ {
		last := b.rounds[len(b.rounds)-repeats*period:]
		if slices.Equal(last[period:], last[:len(last)-period]) {
			return true
		}
	}
	return false
}

func (b *breaker) warn() { b.reason, b.warned, b.waited = "", true, 0 }

// urgent reports whether the reason cannot wait until the model can be given a note.
func (b *breaker) urgent() bool { return b.reason != "" && (b.warned || b.waited > repeats) }

// unstick gives a model that makes no progress a note, or ends the run.
func (r *run) unstick() {
	reason := r.state.breaker.reason
	advice := "Do something different, or give your best answer with what you have and say what is missing."
	if hook := r.cfg.OnStuck; hook != nil {
		own, err := await(r.ctx, func() (string, error) { return hook(r.ctx, reason) })
		switch {
		case r.ctx.Err() != nil:
			return
		case err != nil:
			r.end(Stuck, fmt.Errorf("%s: %w", reason, err))
			return
		case !blank(own):
			advice = own
		}
	} else if r.state.breaker.warned {
		r.end(Stuck, errors.New("the model made no progress: "+reason))
		return
	}
	n := record.Note{Topic: record.TopicStuck, Text: "no progress: " + reason}
	if len(r.state.serverCalls) == 0 {
		n.Steer = "You are making no progress: " + reason + ". " + advice
	}
	r.note(n)
}
