package reckon_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/reckon/reckon"
	rt "github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/record"
)

// A disk is a journal for one conversation, whose appends fail from a chosen one on.
type disk struct {
	t        *testing.T
	mu       sync.Mutex
	entries  []record.Entry
	claimed  bool
	appends  int
	failFrom int // 0 is never
}

var errDiskFull = errors.New("disk full")

func (s *disk) Claim(_ context.Context, _ string, known int) (reckon.Claim, []record.Entry, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.claimed {
		return nil, nil, reckon.ErrBusy
	}
	s.claimed = true
	return s, slices.Clone(s.entries[known:]), nil
}

func (s *disk) Append(_ context.Context, entries []record.Entry, ended *reckon.Result) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.appends++; s.failFrom > 0 && s.appends >= s.failFrom {
		return errDiskFull
	}
	for i, e := range throughJSON(s.t, entries) {
		equal(s.t, "place", e.Seq, len(s.entries)+1)
		equal(s.t, "an end comes last, with its result", e.End != nil, i == len(entries)-1 && ended != nil)
		s.entries = append(s.entries, e)
	}
	return nil
}

func (s *disk) Release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.claimed = false
}

func (s *disk) stored() []record.Entry {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.entries)
}

func TestAJournalThatFailsStopsTheRunBeforeAnyEffect(t *testing.T) {
	for failFrom := 1; ; failFrom++ {
		var l tally
		journal := &disk{t: t, failFrom: failFrom}
		cfg, script := errands(&l)
		cfg.Journal = journal
		agent, srv := start(t, cfg, script)
		conv := agent.NewConversation()
		var last reckon.Event
		var err error
		for last, err = range conv.Stream(t.Context(), "Run the errands.") {
			if stored := len(journal.stored()); last.Seq > stored {
				t.Fatalf("event %d was shown with %d entries stored", last.Seq, stored)
			}
		}
		if err == nil {
			equal(t, "appends that were tried", failFrom > 6, true)
			return
		}
		equal(t, "status", last.Result.Status, reckon.Failed)
		equal(t, "cause", errors.Is(err, errDiskFull), true)
		mentions(t, last.Result.Error, "journal cannot be written", "disk full")

		before, requests := journal.stored(), 0
		runs := l.take()
		for _, e := range before {
			if e.Request != nil {
				requests++
			}
			if e.Call != nil {
				delete(runs, e.Call.ID)
			}
		}
		equal(t, "requests beyond the stored", len(srv.Requests()) > requests, false)
		equal(t, "effects that ran unrecorded", len(runs), 0)

		journal.failFrom = 0
		if len(before) > 0 {
			equal(t, "resumed", watch(t, conv.ResumeStream(t.Context()), reckon.Done).Answer, "All done.")
			checkNothingRepeats(t, before, journal.stored(), l.take())
		}
	}
}

func TestAnEffectIsStoredBeforeItRuns(t *testing.T) {
	journal := &disk{t: t}
	check := tool("check", func(ctx context.Context) (any, error) {
		id := reckon.ScopeOf(ctx).CallID
		return slices.ContainsFunc(journal.stored(), func(e record.Entry) bool { return e.Call != nil && e.Call.ID == id }), nil
	})
	agent, srv := start(t, reckon.Config{Tools: []reckon.Tool{check, codeTool(nil)}, Journal: journal},
		rt.Reply(rt.Call("check", nil), rt.Call("check", nil), rt.Call("code", steps{Calls: []string{"check"}})), rt.Say("Done."))
	ask(t, agent, "Go.", reckon.Done)
	for _, result := range srv.Last().Results {
		equal(t, "stored", result.Text, "true")
	}
}

func TestTwoHandlesShareAConversationThroughTheJournal(t *testing.T) {
	pay, runs := counted("pay")
	agent, srv := start(t, reckon.Config{Tools: []reckon.Tool{needsApproval(pay)}, Journal: &disk{t: t}},
		rt.Rounds(rt.Reply(rt.Think("Pay."), rt.Call("pay", nil)), rt.Say("Paid.")))
	one, other := agent.Conversation("c"), agent.Conversation("c")
	for event, err := range one.Stream(t.Context(), "Pay.") {
		equal(t, "error", err, nil)
		switch event.Kind {
		case reckon.EventQuestion:
			equal(t, "busy", errors.Is(other.Cancel(t.Context()), reckon.ErrBusy), true)
		case reckon.EventEnd: // the claim is free by now
			equal(t, "approve", other.Approve(t.Context(), event.Result.Pending[0].ID), nil)
		}
	}
	watch(t, one.ResumeStream(t.Context()), reckon.Done)
	ask(t, other, "Again.", reckon.AwaitingApproval)
	ask(t, one, "No, this.", reckon.AwaitingApproval)
	equal(t, "runs", runs.Load(), 1)
	equal(t, "replies remembered", srv.Last().Replies, 3)
	_, err := agent.Restore("c", nil)
	mentions(t, fmt.Sprint(err), "journal")
}
