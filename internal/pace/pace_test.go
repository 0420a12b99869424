package pace_test

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/pace"
	"github.com/reckon/reckon/internal/wire"
)

type overloaded struct{}

func (overloaded) Send(context.Context, *wire.Request, wire.Listener) (*wire.Reply, error) {
	return new(wire.Reply), &claude.Error{Status: wire.StatusOverloaded, Retryable: true}
}

type deaf struct{ wire.Listener }

func (deaf) Waiting(string, time.Duration) {}

// A fuse is a context that ends right after it has been looked at so many times.
type fuse struct {
	context.Context
	cancel func()
	looks  int
}

func (f *fuse) Err() error {
	err := f.Context.Err()
	f.looks--
	if f.looks == 0 {
		f.cancel()
	}
	return err
}

func TestACancelAtAnyMomentLeavesNoProbeBehind(t *testing.T) {
	for looks := 1; looks <= 4; looks++ {
		synctest.Test(t, func(t *testing.T) {
			sender := pace.New(wire.Account{}, fmt.Sprint(&looks), 30*time.Second, overloaded{})
			send := func(ctx context.Context) {
				_, _ = sender.Send(ctx, &wire.Request{Outlook: wire.Outlook{Patience: time.Hour}}, deaf{})
			}
			for range 3 { // which makes an outage
				send(t.Context())
			}
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			send(&fuse{ctx, cancel, looks})
			if n := pace.Places(sender); n != 0 {
				t.Errorf("after a cancel at look %d, %d places are taken", looks, n)
			}
		})
	}
}

// wordy answers with twenty seconds' worth of its output limit.
type wordy struct{}

func (wordy) Send(_ context.Context, _ *wire.Request, l wire.Listener) (*wire.Reply, error) {
	reply := &wire.Reply{Final: true, Passes: []wire.Pass{{Usage: claude.Usage{Output: 20_000}}}, Header: http.Header{
		"Anthropic-Ratelimit-Output-Tokens-Limit":     {"60000"},
		"Anthropic-Ratelimit-Output-Tokens-Remaining": {"1000"},
	}}
	l.Began(reply)
	return reply, nil
}

func (deaf) Began(*wire.Reply) {}

// A quitter cancels its request once that has had its turn.
type quitter struct {
	deaf
	cancel func()
}

func (q quitter) Waiting(string, time.Duration) {
	time.Sleep(time.Minute)
	q.cancel()
}

func TestARequestThatIsCancelledAsItLeavesHoldsNobodyBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sender := pace.New(wire.Account{}, fmt.Sprintf("%p", t), time.Second, wordy{})
		for range 30 { // the request sees either its turn or its end first
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
			if _, err := sender.Send(ctx, new(wire.Request), deaf{}); err != nil {
				t.Fatal(err)
			}
			_, _ = sender.Send(ctx, new(wire.Request), quitter{cancel: cancel})
			cancel()
			if n := pace.Places(sender); n != 0 {
				t.Fatalf("%d places are taken", n)
			}
		}
	})
}

// A fainter panics while its request is in line.
type fainter struct{ deaf }

func (fainter) Waiting(string, time.Duration) { panic("faint") }

func TestAPanicInLineHoldsNobodyBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sender := pace.New(wire.Account{}, fmt.Sprintf("%p", t), 30*time.Second, overloaded{})
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
		defer cancel()
		req := &wire.Request{Outlook: wire.Outlook{Patience: time.Hour}}
		for range 3 { // which makes an outage
			_, _ = sender.Send(ctx, req, deaf{})
		}
		func() {
			defer func() {
				if recover() == nil {
					t.Error("the request did not wait")
				}
			}()
			_, _ = sender.Send(ctx, req, fainter{})
		}()
		if n := pace.Places(sender); n != 0 {
			t.Errorf("%d places are taken", n)
		}
	})
}
