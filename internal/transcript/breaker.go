package transcript

import (
	"fmt"
	"hash/maphash"
	"slices"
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
	same    int      // rounds in a row with the same errors
	failed  int      // rounds in a row with nothing but errors

	reason string // why the run looks stuck, until that has been dealt with
	warned bool   // the model has been told
	waited int    // rounds for which the reason has stood
}

// add takes a finished round, and reports whether all its calls failed.
func (b *breaker) add(calls []*Call) bool {
	var round, failure uint64
	allFailed := true
	for _, p := range calls { // sums, so that the order of calls does not matter
		outcome := maphash.Comparable(hashSeed, [2]string{p.Name, p.Result.Text})
		for _, block := range p.Result.Blocks {
			outcome ^= maphash.Bytes(hashSeed, block.Raw)
		}
		round += maphash.Comparable(hashSeed, [2]uint64{outcome, maphash.Bytes(hashSeed, p.Input)})
		failure += outcome
		allFailed = allFailed && p.Result.IsError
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

// Stuck returns why the run seems to make no progress, or "", and whether the model has been warned before.
func (t *Transcript) Stuck() (reason string, warned bool) { return t.breaker.reason, t.breaker.warned }

// StuckUrgently reports whether a lack of progress must be dealt with even while the model can be given no prompt.
func (t *Transcript) StuckUrgently() bool {
	b := &t.breaker
	return b.reason != "" && (b.warned || b.waited > repeats)
}
