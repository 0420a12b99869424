package batch_test

import (
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/batch"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/record"
)

// A scale takes any batch, and notes its size without reading it.
type scale struct{ sizes []int64 }

func (s *scale) RoundTrip(r *http.Request) (*http.Response, error) {
	s.sizes = append(s.sizes, r.ContentLength)
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(`{"id":"msgbatch_1"}`))}, nil
}

// All the rows that are running add their requests before the job can see that a batch is full.
func TestNoBatchPassesTheLimitOfTheAPI(t *testing.T) {
	const rows, each, limit = 64, 5 << 20, 256_000_000
	var server scale
	client, err := wire.NewClient(wire.ClientConfig{BaseURL: "http://127.0.0.1:1", APIKey: "dummy", HTTP: &http.Client{Transport: &server}})
	if err != nil {
		t.Fatal(err)
	}
	var q batch.Queue
	seq := 0
	q.Record = func(b *record.Batch) error {
		seq++
		q.Apply(&record.Entry{Seq: seq, Batch: b})
		return nil
	}
	req := &wire.Request{Prefix: new(claude.Prefix), History: new(wire.History)}
	req.History.User(wire.TextBlock(strings.Repeat("x", each)))
	for i := range rows {
		q.Add(client, strconv.Itoa(i), req)
	}
	if err := q.Flush(t.Context()); err != nil {
		t.Fatal(err)
	}
	var total int64
	for _, size := range server.sizes {
		total += size
		if size > limit {
			t.Errorf("a batch has %d bytes", size)
		}
	}
	if total < rows*each {
		t.Errorf("only %d bytes were submitted", total)
	}
}
