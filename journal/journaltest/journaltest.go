// Package journaltest checks that a store of your own keeps the contract of
// [reckon.Journal].
//
//	func TestStore(t *testing.T) {
//		if err := journaltest.Check(t.Context(), newStore(t)); err != nil {
//			t.Fatal(err)
//		}
//	}
//
// The commonest fault is to keep entries as parsed JSON, in a map or a jsonb
// column. That reorders keys, after which every resumed conversation misses the
// prompt cache. Keep the bytes that [encoding/json.Marshal] gives.
package journaltest

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/record"
)

// Check returns an error that lists each way in which a journal breaks the
// contract, or nil. It adds conversations whose ids begin with "journaltest-",
// and leaves them there.
//
// Others are further handles on the same storage, as other processes would have.
// With them, Check also sees whether entries and claims are shared.
func Check(ctx context.Context, j reckon.Journal, others ...reckon.Journal) error {
	var faults []error
	for _, check := range []struct {
		promise string
		run     func(*subject) error
	}{
		{"entries come back as they were stored", (*subject).keepsEntries},
		{"a claim returns the entries after those known", (*subject).skipsKnown},
		{"conversations are kept apart", (*subject).keepsApart},
		{"a conversation has one claim at a time", (*subject).excludes},
		{"a lost claim appends nothing", (*subject).fences},
		{"an append stores all its entries or none", (*subject).appendsWhole},
		{"claims exclude each other under contention", (*subject).contends},
	} {
		s := &subject{ctx, append([]reckon.Journal{j}, others...), "journaltest-" + rand.Text()}
		if err := check.run(s); err != nil {
			faults = append(faults, fmt.Errorf("%s: %w", check.promise, err))
		}
	}
	return errors.Join(faults...)
}

// A subject is a journal under one check, which has a conversation of its own.
type subject struct {
	ctx     context.Context
	handles []reckon.Journal
	id      string
}

// write appends through the first handle.
func (s *subject) write(id string, entries []record.Entry, ended *reckon.Result) error {
	claim, _, err := s.handles[0].Claim(s.ctx, id, entries[0].Seq-1)
	if err != nil {
		return fmt.Errorf("claiming: %w", err)
	}
	defer claim.Release()
	if err := claim.Append(s.ctx, entries, ended); err != nil {
		return fmt.Errorf("appending: %w", err)
	}
	return nil
}

// holds reports how the entries after the first known differ from want, through any handle.
func (s *subject) holds(id string, known int, want []record.Entry) error {
	for _, j := range s.handles {
		claim, got, err := j.Claim(s.ctx, id, known)
		if err != nil {
			return fmt.Errorf("claiming after a release: %w", err)
		}
		claim.Release()
		if err := compare(got, want); err != nil {
			return err
		}
	}
	return nil
}

func (s *subject) keepsEntries() error {
	if err := s.write(s.id, sample(), &reckon.Result{ID: s.id, Status: reckon.Done}); err != nil {
		return err
	}
	return s.holds(s.id, 0, sample())
}

func (s *subject) skipsKnown() error {
	const n = 12 // as text, 10 would sort before 2
	for i := 0; i < n; i += 2 {
		if err := s.write(s.id, notes(i, 2), nil); err != nil {
			return err
		}
	}
	for _, known := range []int{0, 1, 9, n} {
		if err := s.holds(s.id, known, notes(known, n-known)); err != nil {
			return fmt.Errorf("with %d known: %w", known, err)
		}
	}
	return nil
}

func (s *subject) keepsApart() error {
	ids := []string{s.id + "a", s.id + "A", s.id + "a1", s.id + "_"}
	for i, id := range ids {
		if err := s.holds(id, 0, nil); err != nil {
			return fmt.Errorf("the new conversation %s: %w", id, err)
		}
		if err := s.write(id, notes(0, i+1), nil); err != nil {
			return err
		}
	}
	return s.holds(ids[0], 0, notes(0, 1))
}

func (s *subject) excludes() error {
	claim, _, err := s.handles[0].Claim(s.ctx, s.id, 0)
	if err != nil {
		return err
	}
	defer claim.Release()
	for _, j := range s.handles {
		ctx, cancel := context.WithTimeout(s.ctx, 10*time.Second) // a store may wrongly wait for its turn
		second, _, err := j.Claim(ctx, s.id, 0)
		cancel()
		if err == nil {
			second.Release()
		}
		if !errors.Is(err, reckon.ErrBusy) {
			return fmt.Errorf("a second claim gave the error %v, want reckon.ErrBusy", err) //nolint:errorlint // it may be nil
		}
	}
	return s.holds(s.id+"-other", 0, nil)
}

func (s *subject) fences() error {
	lost, _, err := s.handles[0].Claim(s.ctx, s.id, 0)
	if err != nil {
		return err
	}
	lost.Release()
	current, _, err := s.handles[len(s.handles)-1].Claim(s.ctx, s.id, 0)
	if err != nil {
		return fmt.Errorf("claiming after a release: %w", err)
	}
	err = lost.Append(s.ctx, notes(0, 1), nil)
	current.Release()
	if err == nil {
		return errors.New("a released claim appended while another held the conversation")
	}
	return s.holds(s.id, 0, nil)
}

// appendsWhole ends an append with an entry that cannot be encoded. A store that
// does not encode may keep it, as long as it keeps them all.
func (s *subject) appendsWhole() error {
	entries := notes(0, 3)
	entries[2].Note, entries[2].Call = nil, &record.Call{Input: []byte(`{"broken`)}
	want := len(entries)
	if s.write(s.id, entries, nil) != nil {
		want = 0
	}
	claim, got, err := s.handles[0].Claim(s.ctx, s.id, 0)
	if err != nil {
		return err
	}
	claim.Release()
	if len(got) != want {
		return fmt.Errorf("it kept %d of %d entries, want %d", len(got), len(entries), want)
	}
	return nil
}

func (s *subject) contends() error {
	const workers, each = 4, 5
	ctx, cancel := context.WithTimeout(s.ctx, time.Minute)
	defer cancel()
	var inside atomic.Int32
	appendOne := func(j reckon.Journal) error {
		claim, entries, err := j.Claim(ctx, s.id, 0)
		for errors.Is(err, reckon.ErrBusy) && ctx.Err() == nil {
			time.Sleep(time.Millisecond)
			claim, entries, err = j.Claim(ctx, s.id, 0)
		}
		if err != nil {
			return err
		}
		defer claim.Release()
		defer inside.Add(-1)
		if inside.Add(1) > 1 {
			return errors.New("two claims lived at once")
		}
		return claim.Append(ctx, notes(len(entries), 1), nil)
	}
	errs := make([]error, workers)
	var group sync.WaitGroup
	for w := range workers {
		group.Go(func() {
			for i := 0; i < each && errs[w] == nil; i++ {
				errs[w] = appendOne(s.handles[w%len(s.handles)])
			}
		})
	}
	group.Wait()
	if err := cmp.Or(errs...); err != nil {
		return err
	}
	return s.holds(s.id, 0, notes(0, workers*each))
}
