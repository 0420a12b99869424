package journal

import (
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"slices"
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

// BenchmarkSearch searches 100,000 conversations of one user for a page of 50. Each has a question
// of 12 words and an answer of 80, drawn by Zipf's law from 50,000 words, of which w0x is the commonest.
func BenchmarkSearch(b *testing.B) {
	for name, where := range map[string]func(testing.TB) string{"sqlite": inSQLite, "postgres": inPostgres} {
		b.Run(name, func(b *testing.B) {
			store := open(b, where(b))
			jobs := JobsOf(store).For("ada")
			fillForSearch(b, jobs, 100_000)
			must(store.pool.Exec(`ANALYZE`)) // as PostgreSQL does by itself within a minute
			for _, c := range []struct{ name, text, owner string }{
				{"commonest", "w0x", "ada"}, {"rare", "w40000x", "ada"}, {"three", "w0x w50x w900x", "ada"}, {"begun", "w12", "ada"},
				{"absent", "w0x absent", "ada"}, {"another_user", "w0x", "bob"},
			} {
				b.Run(c.name, func(b *testing.B) {
					var found []Listing
					for b.Loop() {
						found = must(jobs.For(c.owner).Search(b.Context(), c.text, 50))
					}
					b.ReportMetric(float64(len(found)), "found")
				})
			}
			b.Run("indexing", func(b *testing.B) { // what a further question and its answer cost the writer
				for b.Loop() {
					rows := batch{head: head{id: rand.Text(), owner: "ada"}}
					rows.addPassage(2, "A question", "w0x w1x w2x w50x w900x")
					rows.extendPassage("w0x w3x w4x w60x w800x")
					must(0, jobs.write(b.Context(), rows.run))
				}
			})
		})
	}
}

// fillForSearch stores so many conversations' listings and passages, as a server would, without their entries.
func fillForSearch(b testing.TB, jobs Jobs, n int) {
	zipf := mathrand.NewZipf(mathrand.New(mathrand.NewPCG(1, 2)), 1.1, 1, 50_000)
	words := func(n int) string {
		var text strings.Builder
		for range n {
			fmt.Fprintf(&text, "w%dx ", zipf.Uint64())
		}
		return text.String()
	}
	const atOnce = 1000 // a statement for each would take many minutes
	for group := 0; group < n; group += atOnce {
		var rows batch
		var conversations, listings, passages []string
		for i := group; i < group+atOnce; i++ {
			id, question := fmt.Sprintf("c%011d", i), words(12)
			indexed := strings.Join(slices.Concat(wordsOf(question), []string{ownerWord(jobs.owner)}, wordsOf(words(80))), " ")
			conversations = append(conversations, fmt.Sprintf(`('%s', '%s', 0, 0, 'done', '%v')`, id, jobs.owner, stamp(noon.Add(time.Duration(i)*time.Minute))))
			listings = append(listings, fmt.Sprintf(`('%s', '%s')`, id, question))
			passages = append(passages, fmt.Sprintf(`('%s', 2, '%s', '%s')`, id, question, indexed))
		}
		rows.do(`INSERT INTO conversations (id, owner, holder, token, status, started) VALUES ` + strings.Join(conversations, ","))
		rows.do(`INSERT INTO listings (conversation, title) VALUES ` + strings.Join(listings, ","))
		rows.do(`INSERT INTO passages (conversation, seq, excerpt, words) VALUES ` + strings.Join(passages, ","))
		must(0, jobs.write(b.Context(), rows.run))
	}
}
