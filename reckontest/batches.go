package reckontest

import (
	"cmp"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

const (
	maxBatchBytes    = 256 << 20
	maxBatchRequests = 100_000
	batchLife        = 24 * time.Hour
	resultsLife      = 29 * 24 * time.Hour
)

// batches holds the Message Batches, oldest first.
type batches struct {
	mu  sync.Mutex
	all []*batch
}

type batch struct {
	id      string
	sender  *Request // for its headers
	created time.Time
	ended   time.Time

	waiting []gjson.Result // the requests, in the order in which they will run
	results []string       // lines of JSON
	counts  map[string]int // by the type of result
}

func (s *Server) routeBatches() {
	for pattern, handle := range map[string]func(*exchange, *batch) error{
		"GET /v1/messages/batches/{id}":         func(x *exchange, b *batch) error { return s.sendJSON(x, s.describeBatch(b, x.Time)) },
		"GET /v1/messages/batches/{id}/results": s.batchResults,
	} {
		s.route(pattern, s.settled(func(x *exchange) error {
			i := s.batches.index(x.http.PathValue("id"))
			if i < 0 {
				return notFound("message_batch", x.http.PathValue("id"))
			}
			return handle(x, s.batches.all[i])
		}))
	}
	s.route("GET /v1/messages/batches", s.settled(s.listBatches))
	s.route("POST /v1/messages/batches", s.createBatch)
}

func (bs *batches) index(id string) int {
	return slices.IndexFunc(bs.all, func(b *batch) bool { return b.id == id })
}

// settled returns a handler that first does the work that the clock has made
// due, in every batch. So batches need no goroutine, and follow any clock.
func (s *Server) settled(handle func(*exchange) error) func(*exchange) error {
	return func(x *exchange) error {
		s.batches.mu.Lock()
		defer s.batches.mu.Unlock()
		for _, b := range s.batches.all {
			s.settle(b, x.Time)
		}
		return handle(x)
	}
}

func (s *Server) createBatch(x *exchange) error {
	body, err := x.read(maxBatchBytes)
	if err != nil {
		return err
	}
	root, err := parseObject(body)
	if err = cmp.Or(err, checkFields(root, "requests:l!", false)); err != nil {
		return err
	}
	b := &batch{id: x.id("msgbatch_", 0), sender: x.Request, created: x.Time, waiting: root.Get("requests").Array(), counts: map[string]int{}}
	if n := len(b.waiting); n == 0 || n > maxBatchRequests {
		return invalid("requests: between 1 and %d requests are required", maxBatchRequests)
	}
	seen := map[string]bool{}
	for i, item := range b.waiting {
		id, err := item.Get("custom_id").Str, checkFields(item, "custom_id:s! params:d!", false)
		switch {
		case err != nil:
			return under("requests."+strconv.Itoa(i), err)
		case !isName(id) || len(id) > 64:
			return invalid("requests.%d.custom_id: String should match pattern '^[a-zA-Z0-9_-]{1,64}$'", i)
		case seen[id]:
			return invalid("requests.%d.custom_id: '%s' is not unique within the batch", i, id)
		}
		seen[id] = true
	}
	s.config.random(x.serial).Shuffle(len(b.waiting), func(i, j int) { b.waiting[i], b.waiting[j] = b.waiting[j], b.waiting[i] })
	s.batches.mu.Lock()
	defer s.batches.mu.Unlock()
	s.batches.all = append(s.batches.all, b)
	return s.sendJSON(x, s.describeBatch(b, x.Time))
}

func (s *Server) batchResults(x *exchange, b *batch) error {
	switch {
	case b.ended.IsZero():
		return invalid("Batch %s has no results until it has ended.", b.id)
	case b.archived(x.Time):
		return notFound("results of message_batch", b.id)
	}
	s.send(x, "application/x-jsonl", strings.Join(b.results, ""))
	return nil
}

func (b *batch) archived(now time.Time) bool { return now.Sub(b.created) >= resultsLife }

// listBatches sends a page of batches, newest first.
func (s *Server) listBatches(x *exchange) error {
	query, all := x.http.URL.Query(), s.batches.all
	limit, err := strconv.Atoi(cmp.Or(query.Get("limit"), "20"))
	if err != nil || limit < 1 || limit > 1000 {
		return invalid("limit: Input should be between 1 and 1000")
	}
	if cursor := query.Get("after_id"); cursor != "" {
		i := s.batches.index(cursor)
		if i < 0 {
			return notFound("message_batch", cursor)
		}
		all = all[:i]
	}
	page, data := object{"has_more": len(all) > limit, "first_id": nil, "last_id": nil}, []object{}
	for _, b := range slices.Backward(all[max(0, len(all)-limit):]) {
		data = append(data, s.describeBatch(b, x.Time))
		page["first_id"], page["last_id"] = all[len(all)-1].id, b.id
	}
	page["data"] = data
	return s.sendJSON(x, page)
}

// describeBatch counts every request as processing until the batch ends, as the API does.
func (s *Server) describeBatch(b *batch, now time.Time) object {
	stamp := func(t time.Time) json.Marshaler {
		if t.IsZero() {
			return nil
		}
		return t.UTC()
	}
	counts := object{"processing": len(b.waiting) + len(b.results), "succeeded": 0, "errored": 0, "canceled": 0, "expired": 0}
	info := object{
		"type": "message_batch", "id": b.id, "processing_status": "in_progress", "request_counts": counts, "results_url": nil, "archived_at": nil,
		"created_at": stamp(b.created), "expires_at": stamp(b.created.Add(batchLife)), "ended_at": stamp(b.ended), "cancel_initiated_at": nil,
	}
	if !b.ended.IsZero() {
		info["processing_status"], info["results_url"], counts["processing"] = "ended", s.URL+"/v1/messages/batches/"+b.id+"/results", 0
		for kind, n := range b.counts {
			counts[kind] = n
		}
		if b.archived(now) {
			info["archived_at"] = stamp(b.created.Add(resultsLife))
		}
	}
	return info
}

// noBatches is the answer of a server that is without them.
func noBatches(*exchange) error { return unforeseen(refuse(http.StatusNotFound, "Not found")) }
