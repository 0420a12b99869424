package journal

import (
	"crypto/rand"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/record"
)

// BenchmarkAppend has 256 runs append in turn a request, a reply, a call and a
// result, each durably and by itself. A reply and a result have 2 KB of text.
func BenchmarkAppend(b *testing.B) {
	text := strings.Repeat("some words ", 186)
	kinds := []record.Entry{
		{Request: &record.Request{Model: "m"}},
		{Reply: &record.Reply{Blocks: []claude.Block{wire.TextBlock(text)}, Spend: record.Spend{USD: 0.01}}},
		{Call: &record.Call{ID: "toolu_1", Tool: "query", Input: []byte(`{"sql":"SELECT 1"}`)}},
		{Result: &record.Result{ID: "toolu_1", Tool: "query", Text: text}},
	}
	inEach(b, func(b *testing.B, where string) {
		s := open(b, where)
		claims := make([]reckon.Claim, 256)
		for i := range claims {
			claims[i] = take(b, s, rand.Text()[:12])
			put(b, claims[i], opening(noon))
		}
		var done atomic.Int64
		var runs sync.WaitGroup
		b.ResetTimer()
		for _, c := range claims {
			runs.Go(func() {
				for known := 2; done.Add(1) <= int64(b.N); known++ {
					wantErr(b, "append", c.Append(b.Context(), numbered(known, noon, kinds[(known-2)%len(kinds)]), nil), nil)
				}
			})
		}
		runs.Wait()
		b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "appends/s")
	})
}

// BenchmarkStored opens a journal of 100,000 runs, reads from it and closes it.
func BenchmarkStored(b *testing.B) {
	inEach(b, func(b *testing.B, where string) {
		s := open(b, where)
		var made atomic.Int64
		var writers sync.WaitGroup
		for range 128 {
			writers.Go(func() {
				for n := made.Add(1); n <= 100_000; n = made.Add(1) {
					id, at, words := rand.Text()[:12], noon.Add(time.Duration(n)*time.Minute), strings.Repeat("some words ", 40)
					c := take(b, s, id)
					entries := append(opening(at), numbered(2, at,
						record.Entry{Reply: &record.Reply{Blocks: []claude.Block{wire.TextBlock(words)}}}, record.Entry{End: &record.End{Status: "done"}})...)
					must(0, c.Append(b.Context(), entries, &reckon.Result{ID: id, Status: reckon.Done, Answer: words, ThinkingSummary: words, Started: at}))
					c.Release()
				}
			})
		}
		writers.Wait()
		s.Close()
		for _, c := range []struct {
			name string
			read func(*Store)
		}{
			{"open", func(*Store) {}},
			{"list", func(s *Store) { must(s.List(b.Context(), Filter{})) }},
			{"interrupted", func(s *Store) { must(s.For("").List(b.Context(), Filter{Status: []reckon.Status{reckon.Interrupted}})) }},
			{"stats", func(s *Store) { must(s.Stats(b.Context(), time.Time{})) }},
		} {
			b.Run(c.name, func(b *testing.B) {
				for b.Loop() {
					s := must(Open(b.Context(), where))
					c.read(s)
					s.Close()
				}
			})
		}
	})
}
