package soak

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/bulk"
	"github.com/reckon/reckon/claude"
	rt "github.com/reckon/reckon/reckontest"
)

const rowID = "row"

// driveJob runs the scenario as the row of a job in batches. It stops the job at some
// point, by a crash or else by its context, and runs it again until the row has ended.
func (s *scenario) driveJob(ctx context.Context, agent *reckon.Agent, stop string, random *rand.Rand) (*reckon.Result, error) {
	left := 1 + random.IntN(12)
	for range 100 {
		try, cancel := context.WithCancel(ctx)
		given := 0
		results, err := bulk.Map(try, agent.With(s.options()), bulk.Job{
			ID: s.job, MaxCost: 1000, Batch: true, NoWait: true, // so that a fault in asking about a batch costs no wait
			Each: func(int, *reckon.Result) { given++ },
			Progress: func(bulk.Progress) {
				left--
				if left == 0 && stop == "crash" {
					s.crashed.Store(true)
				} else if left == 0 && stop != "" {
					cancel()
				}
			},
		}, []bulk.Item{{ID: rowID, Question: s.question()}})
		stopped := s.crashed.Swap(false) || try.Err() != nil
		cancel()

		_, ofRow := errors.AsType[*bulk.ItemError](err)
		switch fault, _ := errors.AsType[*claude.Error](err); {
		case results != nil && given != 1:
			return nil, fmt.Errorf("the row has %d results, after %w", given, err)
		case stopped:
			s.tally.add("job: stopped")
		case fault != nil && fault.Retryable:
		case err == nil || ofRow:
			s.tally.add("job: " + string(results[0].Status))
			return results[0], nil
		default:
			return nil, err
		}
	}
	return nil, errors.New("the job does not end")
}

// inBatch returns the turn, or one time in five what a batch gives in its place. The caller holds the lock.
func (s *scenario) inBatch(turn rt.Turn) rt.Turn {
	switch s.faults.IntN(10) {
	case 0:
		s.tally.add("batch: expired")
		return rt.Expire()
	case 1:
		s.tally.add("batch: errored")
		return rt.Fail(pick(s.faults, 500, 529), "")
	}
	return turn
}

// aboutBatch sends a request to create or read a batch, and one time in five spoils it.
func (s *scenario) aboutBatch(next http.RoundTripper, r *http.Request) (*http.Response, error) {
	s.mu.Lock()
	roll := s.faults.IntN(10)
	s.mu.Unlock()
	if roll == 0 {
		s.tally.add("batch: 429")
		return &http.Response{StatusCode: http.StatusTooManyRequests, Header: http.Header{"Retry-After-Ms": {"2"}}, Body: http.NoBody, Request: r}, nil
	}
	resp, err := next.RoundTrip(r)
	if err != nil || roll != 1 {
		return resp, err
	}
	defer resp.Body.Close()
	switch {
	case r.Method == http.MethodPost:
		s.tally.add("batch: answer lost")
	case strings.HasSuffix(r.URL.Path, "/results"):
		s.tally.add("batch: cut")
		return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody, Request: r}, nil
	}
	return nil, io.ErrUnexpectedEOF
}
