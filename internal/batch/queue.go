package batch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/record"
)

const (
	firstPoll, longestPoll = 2 * time.Second, time.Minute
	// clockSkew is how far this machine's clock may be ahead of the API's.
	clockSkew = time.Hour
	// submitTries bounds the tries at a batch that the API is too busy to take.
	submitTries = 20
)

// A Queue submits a job's requests in batches, and fetches their results. Rows
// may use it concurrently; Apply, Flush and Wait are for the job's own goroutine.
type Queue struct {
	// Record stores an entry of the job durably, and passes it to Apply.
	Record func(*record.Batch) error

	submissions []*submission
	latest      map[string]*submission // by custom id

	mu      sync.Mutex
	client  *wire.Client  // the agent's, once a row has needed it
	unsent  []*wire.Batch // all but the last are full
	results map[string]wire.BatchResult
}

// A submission is one try at creating a batch.
type submission struct {
	seq      int
	at       time.Time
	requests []string
	settled  int      // the seq of the entry that says what came of it, or 0
	ids      []string // of the batches that may hold the requests
}

// Apply takes an entry of the job's record.
func (q *Queue) Apply(e *record.Entry) {
	switch b := e.Batch; {
	case b == nil:
	case b.Settled == 0:
		s := &submission{seq: e.Seq, at: e.Time, requests: b.Requests}
		q.submissions = append(q.submissions, s)
		if q.latest == nil {
			q.latest = map[string]*submission{}
		}
		for _, id := range b.Requests {
			q.latest[id] = s
		}
	default:
		if i := slices.IndexFunc(q.submissions, func(s *submission) bool { return s.seq == b.Settled }); i >= 0 {
			q.submissions[i].settled, q.submissions[i].ids = e.Seq, b.IDs
		}
	}
}

// Add puts a request, which its row has recorded under that id, in the next batch.
func (q *Queue) Add(client *wire.Client, id string, req *wire.Request) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.client = client
	if n := len(q.unsent); n == 0 || q.unsent[n-1].Full() {
		q.unsent = append(q.unsent, new(wire.Batch))
	}
	client.Add(q.unsent[len(q.unsent)-1], id, req)
}

// Take returns the result of a request, once, if Wait has fetched it.
func (q *Queue) Take(client *wire.Client, id string) (wire.BatchResult, bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.client = client
	result, ok := q.results[id]
	delete(q.results, id)
	return result, ok
}

// Has reports whether Take has a result for that id.
func (q *Queue) Has(id string) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	_, ok := q.results[id]
	return ok
}

// Full reports whether a batch should be submitted before more rows begin.
func (q *Queue) Full() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.unsent) > 0 && q.unsent[0].Full()
}

// Flush submits the requests that have been added.
func (q *Queue) Flush(ctx context.Context) error {
	q.mu.Lock()
	unsent, client := q.unsent, q.client
	q.unsent = nil
	q.mu.Unlock()
	for _, b := range unsent {
		if err := q.submit(ctx, client, b); err != nil {
			return err
		}
	}
	return nil
}

// submit creates a batch. It records the requests first, so that a submission
// whose answer is lost is looked for, and not made again.
func (q *Queue) submit(ctx context.Context, client *wire.Client, b *wire.Batch) error {
	if err := q.Record(&record.Batch{Requests: b.IDs}); err != nil {
		return err
	}
	s := q.latest[b.IDs[0]]
	for try := 0; ; try++ {
		id, err := client.Submit(ctx, b)
		switch {
		case err == nil:
			return q.settle(s, id)
		case ctx.Err() != nil:
			return ctx.Err()
		case err.Status == http.StatusNotFound:
			return errors.Join(fmt.Errorf("this server takes no batches: %w", err), q.settle(s))
		case err.Retryable && err.Status != http.StatusTooManyRequests:
			if ids, err := s.find(ctx, client, q.submissions); err != nil || len(ids) > 0 {
				return nil //nolint:nilerr // the batch may exist, which Wait finds out
			}
		}
		if !err.Retryable || try == submitTries || sleep(ctx, wire.Backoff(err, try, firstPoll)) != nil {
			return errors.Join(fmt.Errorf("the batch was refused: %w", err), q.settle(s))
		}
	}
}

// settle records the batches that may hold a submission.
func (q *Queue) settle(s *submission, ids ...string) error {
	return q.Record(&record.Batch{Settled: s.seq, IDs: ids})
}

// Wait returns when Take has results for some of the requests. Unless patient,
// it asks the API only once, and may return with none.
func (q *Queue) Wait(ctx context.Context, requests []string, patient bool) (fetched bool, err error) {
	for pause := firstPoll; ; pause = min(pause*3/2, longestPoll) {
		fetched, err = q.poll(ctx, requests)
		if e, ok := errors.AsType[*claude.Error](err); ok && e.Retryable && patient {
			err = nil
		}
		if fetched || err != nil || !patient {
			return fetched, err
		}
		if err := sleep(ctx, pause); err != nil {
			return false, err
		}
	}
}

// poll fetches the results of those requests whose batches have ended.
func (q *Queue) poll(ctx context.Context, requests []string) (fetched bool, err error) {
	wanted := map[*submission][]string{}
	for _, id := range requests {
		wanted[q.latest[id]] = append(wanted[q.latest[id]], id)
	}
	for s, ids := range wanted {
		results := map[string]wire.BatchResult{}
		for _, id := range ids {
			results[id] = ""
		}
		if s != nil { // else the job was stopped before it submitted them
			ended, err := q.fetch(ctx, s, results)
			if err != nil {
				return fetched, err
			}
			if !ended {
				continue
			}
		}
		q.mu.Lock()
		fetched = true
		if q.results == nil {
			q.results = map[string]wire.BatchResult{}
		}
		maps.Copy(q.results, results)
		q.mu.Unlock()
	}
	return fetched, nil
}

// fetch fills in results, if all the batches that may hold a submission have ended.
func (q *Queue) fetch(ctx context.Context, s *submission, results map[string]wire.BatchResult) (ended bool, err error) {
	if s.settled == 0 {
		ids, err := s.find(ctx, q.client, q.submissions)
		if err != nil {
			return false, err
		}
		if err := q.settle(s, ids...); err != nil {
			return false, err
		}
	}
	for _, batch := range s.ids {
		if ended, err := q.client.BatchEnded(ctx, batch); notFound(err) {
			return false, fmt.Errorf("batch %s is not known to this key: use a key of the workspace that began the job (%w)", batch, err)
		} else if !ended {
			return false, err
		}
	}
	for _, batch := range s.ids {
		err := q.client.BatchResults(ctx, batch, func(id string, result wire.BatchResult) {
			if _, wanted := results[id]; wanted {
				results[id] = result
			}
		})
		if notFound(err) {
			for id, result := range results {
				if result == "" {
					results[id] = wire.LostResult
				}
			}
		} else if err != nil {
			return false, err
		}
	}
	return true, nil
}

// find returns the batches that may hold a submission whose answer was lost. A batch shows its
// custom ids only in its results, so that is any of the right size and age which the job had not seen before.
func (s *submission) find(ctx context.Context, client *wire.Client, all []*submission) ([]string, error) {
	if err := sleep(ctx, firstPoll); err != nil { // the API may still be taking it in
		return nil, err
	}
	ids, err := client.Batches(ctx, len(s.requests), s.at.Add(-clockSkew))
	return slices.DeleteFunc(ids, func(id string) bool {
		return slices.ContainsFunc(all, func(other *submission) bool { return other.settled < s.seq && slices.Contains(other.ids, id) })
	}), err
}

func notFound(err error) bool {
	e, ok := errors.AsType[*claude.Error](err)
	return ok && e.Status == http.StatusNotFound
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
