package batch

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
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
	// mostUnreadable is how many answers in a row that cannot be read show that the server does not speak the API.
	mostUnreadable = 8
	// A batch whose answer is lost may not be listed yet. The API states no bound, so these allow for taking it in.
	intake, intakePerRequest = 30 * time.Second, 10 * time.Millisecond
)

// A Queue submits a job's requests in batches, and fetches their results. Rows
// may use it concurrently; Apply, Flush and Wait are for the job's own goroutine.
type Queue struct {
	// Record stores an entry of the job durably, and passes it to Apply.
	Record func(*record.Batch) error

	submissions []*submission
	latest      map[string]*submission // by custom id
	foreign     []string               // batches that have ended without the requests sought, and so hold no later submission either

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

	listedBy time.Time // after which a batch that the API does not list was never made
	others   []string  // batches that are known to hold other requests
}

// allowForIntake gives the API time to list a batch that it may have got just now.
func (s *submission) allowForIntake() {
	s.listedBy = time.Now().Add(intake + time.Duration(len(s.requests))*intakePerRequest)
}

// Apply takes an entry of the job's record.
func (q *Queue) Apply(e *record.Entry) {
	switch b := e.Batch; {
	case b == nil:
	case b.Settled == 0:
		s := &submission{seq: e.Seq, at: e.Time, requests: b.Requests, others: slices.Clip(q.foreign)}
		if time.Since(e.Time) < wire.UploadTime { // the upload may have gone on until now
			s.allowForIntake()
		}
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

// submit creates a batch. It records each try first, so that one whose answer is lost is looked for, and not made again.
func (q *Queue) submit(ctx context.Context, client *wire.Client, b *wire.Batch) error {
	for try := 0; ; try++ {
		if err := q.Record(&record.Batch{Requests: b.IDs}); err != nil {
			return err
		}
		s, tries := q.latest[b.IDs[0]], submitTries
		id, err := client.Submit(ctx, b)
		switch {
		case err == nil:
			return q.settle(s, id)
		case ctx.Err() != nil:
			return ctx.Err()
		case err.Status == http.StatusNotFound, err.Status == http.StatusNotImplemented:
			return errors.Join(fmt.Errorf("this server takes no batches: %w", err), q.settle(s))
		case neverSent(err):
			if !slices.ContainsFunc(q.submissions, func(s *submission) bool { return len(s.ids) > 0 }) {
				tries = 2 // more likely a wrong address than a passing fault
			}
		case err.Status >= http.StatusInternalServerError, err.Retryable && err.Status != http.StatusTooManyRequests:
			s.allowForIntake()
			if err.Status == wire.StatusOverloaded { // the API's own answer, so it is no longer at work on the batch
				s.listedBy = time.Now().Add(firstPoll)
			}
			if ids, _, err := q.find(ctx, client, s); err != nil || len(ids) > 0 {
				return nil //nolint:nilerr // the batch may exist, which Wait finds out
			}
		}
		if err := q.settle(s); err != nil {
			return err
		}
		if !err.Retryable || try >= tries || sleep(ctx, wire.Backoff(err, try, firstPoll)) != nil {
			return fmt.Errorf("the batch was not submitted: %w", err)
		}
	}
}

// neverSent reports whether there was no connection to send a request on.
func neverSent(e *claude.Error) bool {
	op, ok := errors.AsType[*net.OpError](e.Err)
	return ok && (op.Op == "dial" || op.Op == "proxyconnect")
}

// settle records the batches that may hold a submission, unless that has been done.
func (q *Queue) settle(s *submission, ids ...string) error {
	if s.settled != 0 {
		return nil
	}
	return q.Record(&record.Batch{Settled: s.seq, IDs: ids})
}

// Wait returns when Take has results for some of the requests. Unless patient,
// it does not wait for a batch to end, and may return with none.
func (q *Queue) Wait(ctx context.Context, requests []string, patient bool) (fetched bool, err error) {
	unreadable := 0
	for pause := firstPoll; ; pause = min(pause*3/2, longestPoll) {
		fetched, err = q.poll(ctx, requests)
		e, _ := errors.AsType[*claude.Error](err)
		if e != nil && e.Status == 0 && e.Err == nil { // neither an error of the API's nor a want of connection
			unreadable++
		} else {
			unreadable = 0
		}
		if e != nil && e.Retryable && patient && unreadable < mostUnreadable {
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

// fetch fills in results, if the batch that holds a submission has ended or there is none.
func (q *Queue) fetch(ctx context.Context, s *submission, results map[string]wire.BatchResult) (ended bool, err error) {
	ids, ended := s.ids, true
	if s.settled == 0 {
		if ids, ended, err = q.find(ctx, q.client, s); err != nil {
			return false, err
		}
	}
	var archived []string // batches whose results are gone, so that any of them may have run the requests
	for _, batch := range ids {
		switch done, err := q.client.BatchEnded(ctx, batch); {
		case notFound(err):
			return false, fmt.Errorf("batch %s is not known to this key: use a key of the workspace that began the job (%w)", batch, err)
		case err != nil:
			return false, err
		case !done:
			ended = false
			continue
		}
		ours := false
		err := q.client.BatchResults(ctx, batch, len(s.requests), func(id string, result wire.BatchResult) {
			if _, wanted := results[id]; wanted {
				results[id], ours = result, true
			}
		})
		switch {
		case notFound(err):
			archived = append(archived, batch)
		case err != nil:
			return false, err
		case ours:
			return true, q.settle(s, batch)
		default:
			s.others, q.foreign = append(s.others, batch), append(q.foreign, batch)
		}
	}
	if !ended {
		return false, nil
	}
	if archived != nil {
		for id := range results {
			results[id] = wire.LostResult
		}
	}
	return true, q.settle(s, archived...)
}

// find returns the batches that may hold a submission whose answer was lost, and whether no more can
// appear. It waits until there are some, or that is so. A batch shows its custom ids only in its
// results, so they are any of the right size and age that are not known to hold something else.
func (q *Queue) find(ctx context.Context, client *wire.Client, s *submission) (ids []string, all bool, err error) {
	for {
		all = !time.Now().Before(s.listedBy)
		ids, err = client.Batches(ctx, len(s.requests), s.at.Add(-clockSkew))
		ids = slices.DeleteFunc(ids, func(id string) bool {
			return slices.Contains(s.others, id) ||
				slices.ContainsFunc(q.submissions, func(other *submission) bool { return other.settled < s.seq && slices.Contains(other.ids, id) })
		})
		if err != nil || all || len(ids) > 0 {
			return ids, all, err
		}
		if err := sleep(ctx, firstPoll); err != nil {
			return nil, false, err
		}
	}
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
