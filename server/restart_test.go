package server

import (
	"context"
	"errors"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/reckontest"
)

func TestShutdownDrains(t *testing.T) {
	model, gate := held(t)
	s := serve(t, model, options{Config: Config{MaxRuns: 1}})
	running := s.ask("running")
	s.untilDelta(running)
	queued := s.ask("queued")
	stopped := make(chan struct{})
	go func() {
		s.Shutdown(t.Context())
		close(stopped)
	}()
	eventually(t, "it drains", func() bool { return s.get("/healthz").StatusCode == http.StatusServiceUnavailable })
	s.post("/v1/runs", `{"question":"late"}`).is(http.StatusServiceUnavailable, "shutting down")
	close(gate)
	<-stopped
	s.await(running, reckon.Done)
	if s.await(queued, reckon.Running); len(model.Requests()) != 1 {
		t.Errorf("%d requests", len(model.Requests()))
	}
}

func TestRestartResumesOnlyItsOwnRuns(t *testing.T) {
	eachJournal(t, func(t *testing.T, journal string) {
		gate := make(chan struct{})
		model := reckontest.Start(t, reckontest.Rounds(
			reckontest.Reply(reckontest.Call("pay", `{"to":"ada"}`)),
			reckontest.Reply(reckontest.Text("Paid. "), reckontest.Wait(gate), reckontest.Text("All done.")),
		))
		var calls atomic.Int32
		pay := payer(&calls)
		pay.NeedsApproval = nil
		o := options{Config: Config{MaxRuns: 1}, agent: reckon.Config{Tools: []reckon.Tool{pay}}, journal: journal}
		first := serve(t, model, o)
		running := first.ask("running")
		first.untilDelta(running)
		queued, cancelled := first.ask("queued"), first.ask("cancelled")
		first.post(cancelled+"/cancel", "").is(http.StatusOK)
		store := openJournal(t, journal)
		command, err := reckon.New(reckon.Config{BaseURL: model.URL, Journal: store})
		if err != nil || command.Conversation("the-commands").Submit(t.Context(), "not the server's") != nil {
			t.Fatal(err)
		}
		first.stop()
		close(gate)

		second := serve(t, model, o)
		second.await(running, reckon.Done)
		second.await(queued, reckon.Done)
		second.await(cancelled, reckon.Cancelled)
		second.get("/v1/runs/the-commands").is(http.StatusNotFound)
		if r, err := store.Get(t.Context(), "the-commands"); err != nil || r.Status != reckon.Interrupted || calls.Load() != 2 {
			t.Errorf("after %d calls, the command's run is %+v: %v", calls.Load(), r, err)
		}
	})
}

// byHand is a Driver that leaves tickets to the test.
type byHand chan Ticket

func (d byHand) Start(_ context.Context, t Ticket) error { d <- t; return nil }
func (d byHand) Cancel(context.Context, Ticket) error    { return nil }

// drive has a runner drive the tickets that have come so far.
func (d byHand) drive(t *testing.T, r *Runner) {
	t.Helper()
	for len(d) > 0 {
		if err := r.Drive(t.Context(), <-d, func(reckon.Event) {}); err != nil {
			t.Fatal(err)
		}
	}
}

func TestAnotherProcessDrives(t *testing.T) {
	eachJournal(t, func(t *testing.T, journal string) {
		model, tickets := reading(t, "read"), make(byHand, 99)
		o := options{journal: journal, equip: reader}
		worker := newRunner(t, model, o)
		o.Driver = tickets
		s := serve(t, model, o)
		next := func(run string) (last Ticket) { // the first sweep may repeat one
			for len(tickets) > 0 {
				if ticket := <-tickets; ticket.ID == filepath.Base(run) {
					last = ticket
				}
			}
			return last
		}
		drive := func(r *Runner, ticket Ticket) {
			t.Helper()
			if err := r.Drive(t.Context(), ticket, func(reckon.Event) {}); err != nil {
				t.Fatal(err)
			}
		}

		run := s.upload("/v1/runs", "Read.", "a.csv", "one").run()
		events, stale := s.events(run), next(run)
		drive(worker, stale)
		all := slices.Collect(events) // with nothing published
		if last := all[len(all)-1]; last.Result == nil || last.Result.Answer != `a.csv="one"` {
			t.Fatalf("the last event: %+v", last)
		}

		// A ticket that has had its end does nothing: not to that run, and not to the next.
		s.post(run+"/messages", `{"question":"Again."}`).is(http.StatusAccepted)
		cancelled := next(run)
		drive(worker, stale)
		s.post(run+"/cancel", "").is(http.StatusOK, `"status":"cancelled"`)
		if drive(worker, cancelled); len(model.Requests()) != 2 {
			t.Errorf("%d requests", len(model.Requests()))
		}

		s.post(run+"/resume", "").is(http.StatusAccepted)
		drive(newRunner(t, model, options{journal: journal}), next(run))
		if r := s.await(run, reckon.Failed); r.Error != "this server takes images and PDFs, but no data files" {
			t.Errorf("error: %s", r.Error)
		}
		s.post(run+"/resume", "").is(http.StatusAccepted)
		if err := worker.Abandon(t.Context(), next(run), errors.New("no worker came")); err != nil || s.await(run, reckon.Failed).Error != "no worker came" {
			t.Errorf("abandoning: %v", err)
		}
	})
}

func TestAJournalHasOneServer(t *testing.T) {
	eachJournal(t, func(t *testing.T, where string) {
		model, o := echo(t), options{journal: where}
		first := serve(t, model, o)
		if _, err := New(Config{Runner: newRunner(t, model, o), Tokens: first.cfg.Tokens}); !errors.Is(err, journal.ErrInUse) {
			t.Fatalf("a second server: %v", err)
		}
		first.get("/v1/runs").is(http.StatusOK, `"runs":[]`)
		first.stop()
		second := serve(t, model, o)
		second.await(second.ask("q"), reckon.Done)
	})
}

func TestAReopenedRunIsResumedOnce(t *testing.T) {
	tickets := make(byHand, 99)
	s := serve(t, echo(t), options{Config: Config{Driver: tickets}, equip: reader, agent: reckon.Config{Meta: []byte(`{"a":"<b>"}`)}})
	for resumes, reopen := range []bool{false, true} {
		run := s.upload("/v1/runs", "Read.", "a.csv", "one").run() // with a note after the question
		if reopen {
			s.post(run+"/cancel", "").is(http.StatusOK)
			s.post(run+"/resume", "").is(http.StatusAccepted)
		}
		tickets.drive(t, s.runner)
		s.await(run, reckon.Done)
		if n := strings.Count(s.get(run+"/events").body, "event: resume"); n != resumes {
			t.Errorf("%d resumes, want %d", n, resumes)
		}
	}
}
