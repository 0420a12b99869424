package bulk_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/bulk"
	"github.com/reckon/reckon/internal/corpus"
	"github.com/reckon/reckon/journal"
	rt "github.com/reckon/reckon/reckontest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func near(t testing.TB, what string, got, want float64) {
	t.Helper()
	if math.Abs(got-want) > 1e-6 {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func numbered(n int) (items []bulk.Item) {
	for i := range n {
		items = append(items, bulk.Item{Question: fmt.Sprint("q", i)})
	}
	return items
}

func openJournal(t testing.TB) *journal.Store {
	store := must(journal.Open(t.Context(), filepath.Join(t.TempDir(), "journal.db")))
	t.Cleanup(func() { store.Close() })
	return store
}

func newAgent(srv *rt.Server, cfg reckon.Config) *reckon.Agent {
	cfg.BaseURL, cfg.APIKey, cfg.RetryDelay = srv.URL, "test", time.Millisecond
	if cfg.HTTPClient == nil {
		cfg.HTTPClient = srv.Client()
	}
	return must(reckon.New(cfg))
}

var echo = rt.Script(func(r *rt.Request) rt.Turn { return rt.Say("re " + r.Question) })

var upper = reckon.NewTool("upper", "Capitals.", func(_ context.Context, in struct{ Text string }) (string, error) {
	return strings.ToUpper(in.Text), nil
})

// viaTool answers after one round of tools.
func viaTool(r *rt.Request) rt.Turn {
	if r.Round == 0 {
		return rt.Reply(rt.Think("I need capitals."), rt.Call("upper", map[string]string{"Text": r.Question}))
	}
	return rt.Say("re " + strings.ToLower(r.Results[0].Text))
}

func allEchoed(t testing.TB, items []bulk.Item, results []*reckon.Result) (usd float64) {
	t.Helper()
	equal(t, "results", len(results), len(items))
	for i, r := range results {
		equal(t, fmt.Sprint("answer ", i, " ", r.Error), r.Answer, "re "+items[i].Question)
		usd += *r.CostUSD
	}
	return usd
}

// replies counts the requests that were answered, and the batches that they were in.
func replies(srv *rt.Server) (n, batches int) {
	seen := map[string]bool{"": true}
	for _, r := range srv.Requests() {
		if r.Path == "/v1/messages" && r.Cost > 0 {
			n++
			seen[r.Batch] = true
		}
	}
	return n, len(seen) - 1
}

func TestTypedAnswersComeInOrderAndFailuresAreNamed(t *testing.T) {
	srv := rt.Start(t, rt.Script(func(r *rt.Request) rt.Turn {
		if r.Question == "q3" {
			return rt.Fail(400, "no")
		}
		return rt.Say(`{"answer":` + r.Question[1:] + `}`).Before(rt.Sleep(time.Duration(rand.N(5)) * time.Millisecond))
	}))
	var order []int
	items := append(numbered(30), bulk.Item{Question: "q30", Files: []string{"gone.png"}, Name: "the scan"})
	answers, _, err := bulk.MapAs[int](t.Context(), newAgent(srv, reckon.Config{}), bulk.Job{Each: func(i int, _ *reckon.Result) { order = append(order, i) }}, items)
	equal(t, "answers", fmt.Sprint(answers[:6], answers[29]), "[0 1 2 0 4 5] 29")
	equal(t, "in order", len(order) == 31 && slices.IsSorted(order), true)
	if item, ok := errors.AsType[*bulk.ItemError](err); !ok || item.Name != "row 4" || !strings.Contains(err.Error(), "the scan: ") {
		t.Errorf("got %v", err)
	}
}

func TestAJobRepeatsNothingWhereverItsRowsMove(t *testing.T) {
	srv, store := rt.Start(t, echo), openJournal(t)
	agent, job := newAgent(srv, reckon.Config{Journal: store}), bulk.Job{ID: "j", Title: "Echo"}
	items := append(numbered(5), bulk.Item{Question: "q0"}) // the same question twice is asked twice
	allEchoed(t, items, must(bulk.Map(t.Context(), agent, job, items)))
	items = append(items, bulk.Item{Question: "new"})
	slices.Reverse(items)
	equal(t, "left", must(job.Estimate(t.Context(), agent, items)).Left, 1)
	near(t, "cost", allEchoed(t, items, must(bulk.Map(t.Context(), agent, job, items))), srv.Cost())
	equal(t, "requests", len(srv.Requests()), 7)

	runs := must(store.List(t.Context(), journal.Filter{}))
	equal(t, "the job is one run", fmt.Sprint(len(runs), runs[0].Question, runs[0].Status), "1Echodone")
	near(t, "its cost", *runs[0].CostUSD, srv.Cost())
	if _, err := agent.Conversation("j").Resume(t.Context()); err == nil || len(srv.Requests()) != 7 {
		t.Errorf("the job was resumed as a conversation: %v", err)
	}
}

func TestAFailedRowIsTriedAgainThoughThatTryIsStopped(t *testing.T) {
	srv, items := rt.Start(t, rt.Fail(400, "no"), echo), numbered(1)
	agent := newAgent(srv, reckon.Config{Journal: openJournal(t)})
	_, err := bulk.Map(t.Context(), agent, bulk.Job{ID: "j"}, items)
	equal(t, "the first try fails", err != nil, true)
	ctx, cancel := context.WithCancel(t.Context())
	_, err = bulk.Map(ctx, agent, bulk.Job{ID: "j", Progress: func(bulk.Progress) { cancel() }}, items)
	equal(t, "the second is stopped", errors.Is(err, context.Canceled), true)
	results, _ := bulk.Map(t.Context(), agent, bulk.Job{ID: "j"}, items)
	allEchoed(t, items, results)
}

func TestRowsReserveWhatTheOthersHaveNeeded(t *testing.T) {
	srv := rt.Start(t, rt.Script(func(r *rt.Request) rt.Turn {
		if r.Question == "q2" {
			return rt.Reply(rt.Think("Hard.").Tokens(3000), rt.Text("re q2"))
		}
		return rt.Say("re " + r.Question)
	}))
	items := numbered(3)
	allEchoed(t, items, must(bulk.Map(t.Context(), newAgent(srv, reckon.Config{}), bulk.Job{Parallel: 1}, items)))
	sent := srv.Requests()
	equal(t, "the limits after a short reply, and after a cut", fmt.Sprint(len(sent), sent[1].MaxTokens, sent[2].MaxTokens, sent[3].MaxTokens > sent[0].MaxTokens), "4 1024 1024 true")
}

func TestABadKeyStopsTheJob(t *testing.T) {
	srv := rt.Config{Key: "other", AllowRefusals: true}.Start(t, echo)
	results, err := bulk.Map(t.Context(), newAgent(srv, reckon.Config{}), bulk.Job{Parallel: 2}, numbered(100))
	if err == nil || len(srv.Requests()) > 4 || results[99].Status != reckon.Interrupted {
		t.Errorf("%d requests, and %v", len(srv.Requests()), err)
	}
}

func TestABatchCostsHalfWithToolsAndExpiry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var expire atomic.Bool
		script := rt.Script(func(r *rt.Request) rt.Turn {
			if r.Question == "q7" && expire.Swap(false) {
				return rt.Expire()
			}
			return viaTool(r)
		})
		items, cfg := numbered(40), reckon.Config{Tools: []reckon.Tool{upper}, Cache: "off"}
		direct, batched := rt.Config{InMemory: true}.Start(t, script), rt.Config{InMemory: true, BatchTime: time.Hour}.Start(t, script)
		full := allEchoed(t, items, must(bulk.Map(t.Context(), newAgent(direct, cfg), bulk.Job{}, items)))
		expire.Store(true)
		half := allEchoed(t, items, must(bulk.Map(t.Context(), newAgent(batched, cfg), bulk.Job{Batch: true, MaxCost: 50}, items)))
		near(t, "cost as billed", half, batched.Cost())
		equal(t, fmt.Sprint("half of ", full, " is ", half), math.Abs(half/full-0.5) < 0.01, true)
		equal(t, "replies and batches", fmt.Sprint(replies(batched)), "80 3")
	})
}

func TestABatchNeedsNoProcessWhileItWaits(t *testing.T) {
	srv, store, items := rt.Config{BatchTime: time.Hour}.Start(t, rt.Script(viaTool)), openJournal(t), numbered(10)
	job, day := bulk.Job{ID: "j", Batch: true, NoWait: true}, time.Now()
	run := func() ([]*reckon.Result, error) {
		day = day.Add(24 * time.Hour) // a new date must not get between a request and its reply
		return bulk.Map(t.Context(), newAgent(srv, reckon.Config{Journal: store, Tools: []reckon.Tool{upper}, TellDate: true, Now: func() time.Time { return day }}), job, items)
	}
	for range 2 {
		for range 2 {
			if _, err := run(); !errors.Is(err, bulk.ErrWaiting) {
				t.Fatal(err)
			}
		}
		srv.Advance(time.Hour)
	}
	job.Batch = false // what is in a batch is fetched all the same
	near(t, "cost", allEchoed(t, items, must(run())), srv.Cost())
	equal(t, "replies and batches", fmt.Sprint(replies(srv)), "20 2")
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// submitting returns a client of srv that leaves each submission of a batch, counted from 1, to submit.
func submitting(srv *rt.Server, submit func(n int, r *http.Request) (*http.Response, error)) *http.Client {
	n := 0
	return &http.Client{Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
		if r.Method != http.MethodPost || !strings.HasSuffix(r.URL.Path, "/batches") {
			return srv.Client().Transport.RoundTrip(r)
		}
		n++
		return submit(n, r)
	})}
}

func TestASubmissionWhoseAnswerIsLostIsNotMadeTwice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		srv, items := rt.Config{InMemory: true, BatchTime: time.Hour}.Start(t, echo), numbered(10)
		must(bulk.Map(t.Context(), newAgent(srv, reckon.Config{}), bulk.Job{Batch: true}, items)) // another job, of the same size
		lossy := submitting(srv, func(n int, r *http.Request) (*http.Response, error) {
			if n > 1 { // the first is lost before the server has it, and the others after
				must(srv.Client().Transport.RoundTrip(r)).Body.Close()
			}
			return nil, context.DeadlineExceeded
		})
		allEchoed(t, items, must(bulk.Map(t.Context(), newAgent(srv, reckon.Config{HTTPClient: lossy}), bulk.Job{Batch: true}, items)))
		equal(t, "replies and batches", fmt.Sprint(replies(srv)), "20 2")
	})
}

func TestASubmissionWaitsOutOverload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		srv, items := rt.Config{InMemory: true, BatchTime: time.Minute}.Start(t, rt.Script(viaTool)), numbered(3)
		busy := submitting(srv, func(n int, r *http.Request) (*http.Response, error) {
			if 1 < n && n < 12 { // the batch of the second round, which looks like that of the first
				return &http.Response{StatusCode: 529, Body: http.NoBody}, nil
			}
			return srv.Client().Transport.RoundTrip(r)
		})
		agent := newAgent(srv, reckon.Config{Tools: []reckon.Tool{upper}, HTTPClient: busy})
		allEchoed(t, items, must(bulk.Map(t.Context(), agent, bulk.Job{Batch: true}, items)))
		equal(t, "replies and batches", fmt.Sprint(replies(srv)), "6 2")
	})
}

func TestAWrongAddressStopsAJobInBatches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		nobody := &http.Client{Transport: roundTripper(func(*http.Request) (*http.Response, error) {
			return nil, &net.OpError{Op: "dial", Err: syscall.ECONNREFUSED}
		})}
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err := bulk.Map(ctx, newAgent(rt.Config{InMemory: true}.Start(t), reckon.Config{HTTPClient: nobody}), bulk.Job{Batch: true}, numbered(2))
		equal(t, fmt.Sprint(err), strings.Contains(fmt.Sprint(err), "cannot reach"), true)
	})
}

// A request that no batch has run is no attempt, so it needs no retry.
func TestRowsOutlastBatchesThatAreRefused(t *testing.T) {
	srv, items := rt.Start(t, echo), numbered(2)
	unpaid := submitting(srv, func(n int, r *http.Request) (*http.Response, error) {
		if n <= 2 {
			return &http.Response{StatusCode: http.StatusPaymentRequired, Body: http.NoBody}, nil
		}
		return srv.Client().Transport.RoundTrip(r)
	})
	agent, job := newAgent(srv, reckon.Config{Journal: openJournal(t), HTTPClient: unpaid, Retries: -1}), bulk.Job{ID: "j", Batch: true}
	for range 2 {
		_, err := bulk.Map(t.Context(), agent, job, items)
		equal(t, fmt.Sprint(err), strings.Contains(fmt.Sprint(err), "billing"), true)
	}
	allEchoed(t, items, must(bulk.Map(t.Context(), agent, job, items)))
}

func TestARefusedBatchUsesUpNoRetry(t *testing.T) {
	srv, items := rt.Start(t, rt.Expire(), echo), numbered(1)
	unpaid := submitting(srv, func(n int, r *http.Request) (*http.Response, error) {
		if n == 1 {
			return &http.Response{StatusCode: http.StatusPaymentRequired, Body: http.NoBody}, nil
		}
		return srv.Client().Transport.RoundTrip(r)
	})
	agent, job := newAgent(srv, reckon.Config{Journal: openJournal(t), HTTPClient: unpaid, Retries: 1}), bulk.Job{ID: "j", Batch: true}
	_, err := bulk.Map(t.Context(), agent, job, items)
	equal(t, fmt.Sprint(err), strings.Contains(fmt.Sprint(err), "billing"), true)
	results, _ := bulk.Map(t.Context(), agent, job, items)
	allEchoed(t, items, results)
}

// The job can then go on without batches, or at the right address.
func TestAServerThatIsNoBatchAPIStopsAJob(t *testing.T) {
	for _, c := range []struct {
		post, get int
		want      string
	}{
		{http.StatusOK, http.StatusOK, "cannot be read"},
		{http.StatusNotImplemented, http.StatusNotFound, "takes no batches"},
	} {
		synctest.Test(t, func(t *testing.T) {
			srv, store, items := rt.Config{InMemory: true}.Start(t, echo), openJournal(t), numbered(2)
			website := &http.Client{Transport: roundTripper(func(r *http.Request) (*http.Response, error) {
				status := map[string]int{http.MethodPost: c.post, http.MethodGet: c.get}[r.Method]
				return &http.Response{StatusCode: status, Body: io.NopCloser(strings.NewReader("<html>")), Request: r}, nil
			})}
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
			defer cancel()
			_, err := bulk.Map(ctx, newAgent(srv, reckon.Config{Journal: store, HTTPClient: website}), bulk.Job{ID: "j", Batch: true}, items)
			equal(t, fmt.Sprint(err), strings.Contains(fmt.Sprint(err), c.want), true)
			allEchoed(t, items, must(bulk.Map(t.Context(), newAgent(srv, reckon.Config{Journal: store}), bulk.Job{ID: "j"}, items)))
		})
	}
}

func TestAnotherBatchOfItsSizeDoesNotKeepASubmissionTrying(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		srv, items, tries := rt.Config{InMemory: true}.Start(t, echo), numbered(2), 0
		must(bulk.Map(t.Context(), newAgent(srv, reckon.Config{}), bulk.Job{Batch: true}, items))
		busy := submitting(srv, func(n int, _ *http.Request) (*http.Response, error) {
			tries = n
			return &http.Response{StatusCode: 529, Body: http.NoBody}, nil
		})
		_, err := bulk.Map(t.Context(), newAgent(srv, reckon.Config{HTTPClient: busy}), bulk.Job{Batch: true}, items)
		equal(t, fmt.Sprint(tries, " tries: ", err), err != nil && tries < 25, true)
	})
}

func TestAJobStoppedAfterASlowUploadWaitsForThatBatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		srv, store, items := rt.Config{InMemory: true}.Start(t, echo), openJournal(t), numbered(2)
		ctx, cancel := context.WithCancel(t.Context())
		slow := submitting(srv, func(_ int, r *http.Request) (*http.Response, error) {
			late := r.Clone(t.Context())
			late.Body = io.NopCloser(bytes.NewReader(must(io.ReadAll(r.Body))))
			time.Sleep(5 * time.Minute)
			time.AfterFunc(10*time.Second, func() { must(srv.Client().Transport.RoundTrip(late)).Body.Close() })
			cancel()
			return nil, ctx.Err()
		})
		job := bulk.Job{ID: "j", Batch: true}
		_, err := bulk.Map(ctx, newAgent(srv, reckon.Config{Journal: store, HTTPClient: slow}), job, items)
		equal(t, "stopped", errors.Is(err, context.Canceled), true)
		noMore := submitting(srv, func(int, *http.Request) (*http.Response, error) { return nil, errors.New("a second submission") })
		results, err := bulk.Map(t.Context(), newAgent(srv, reckon.Config{Journal: store, HTTPClient: noMore}), job, items)
		equal(t, "error", err, nil)
		allEchoed(t, items, results)
	})
}

func TestASubagentHasTheCapThatBatchesHeld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		srv := rt.Config{InMemory: true}.Start(t, rt.Script(func(r *rt.Request) rt.Turn {
			switch {
			case r.Question == "Help.":
				return rt.Reply(rt.Think("Hm.").Tokens(8000), rt.Text("re q0"))
			case r.Question != "q0":
				return rt.Say("re " + r.Question)
			case r.Round == 0:
				return rt.Reply(rt.Call("helper", `{"task":"Help."}`))
			}
			return rt.Say(r.Results[0].Text)
		}))
		helper, items := newAgent(srv, reckon.Config{}).AsTool("helper", "Helps."), numbered(40)
		agent := newAgent(srv, reckon.Config{MaxTokens: 1024, Tools: []reckon.Tool{helper}})
		allEchoed(t, items, must(bulk.Map(t.Context(), agent, bulk.Job{Batch: true, MaxCost: 0.4, Parallel: 1}, items)))
	})
}

// A container keeps what code has done to it, also in a reply that is then cut off.
func TestAShortLimitNeverRunsHostedCodeTwice(t *testing.T) {
	srv := rt.Start(t,
		rt.Reply(rt.Code("await upper({'text': 'a'})"), rt.CodeCall("upper", `{"text":"a"}`)),
		rt.Reply(rt.CodeResult("A"), rt.Code("total += 1"), rt.CodeResult(""), rt.Think("Hm.").Tokens(2000), rt.Text("re q0")).Times(2))
	agent, items := newAgent(srv, reckon.Config{HostedCode: true, Tools: []reckon.Tool{upper}}), numbered(1)
	allEchoed(t, items, must(bulk.Map(t.Context(), agent, bulk.Job{}, items)))
	equal(t, "replies and batches", fmt.Sprint(replies(srv)), "2 0")
}

func TestAnEstimatePricesEachItemWithItsOwnAgent(t *testing.T) {
	srv, items := rt.Start(t), numbered(2)
	dear, cheap := newAgent(srv, reckon.Config{}), newAgent(srv, reckon.Config{Model: "claude-haiku-5-5"})
	likely := func(agent *reckon.Agent, items []bulk.Item) float64 {
		return *must(bulk.Job{}.Estimate(t.Context(), agent, items)).LikelyUSD
	}
	want := likely(dear, items[:1]) + likely(cheap, items[1:])
	items[1].Agent = cheap
	near(t, "the likely cost", likely(dear, items), want)
}

func TestTwoItemsCannotHaveOneID(t *testing.T) {
	agent := newAgent(rt.Start(t, echo), reckon.Config{Journal: openJournal(t)})
	_, err := bulk.Map(t.Context(), agent, bulk.Job{Parallel: 1}, []bulk.Item{{ID: "a", Question: "q0"}, {ID: "a", Question: "q1"}})
	equal(t, "error", fmt.Sprint(err), `row 2: an earlier item has the ID "a" too`)
}

// script stands in for the tool that runs code: it passes its input to ask_model.
func script() reckon.Tool {
	return reckon.Tool{
		Name: "script", Schema: json.RawMessage(`{"type":"object"}`), Describe: func([]reckon.Tool, int) string { return "Runs code." },
		Run: func(ctx context.Context, input json.RawMessage) (any, error) {
			out, err := reckon.ScopeOf(ctx).Call(ctx, "ask_model", input)
			return string(out.Value) + out.Text, err
		},
	}
}

func withAskModel(srv *rt.Server, cfg reckon.Config) *reckon.Agent {
	cfg.Tools = append(cfg.Tools, script(), bulk.AskModel(newAgent(srv, reckon.Config{Model: "claude-haiku-5-5", Depth: reckon.Off})))
	return newAgent(srv, cfg)
}

func TestAskModelKeepsTheTextsOutOfTheMainWindow(t *testing.T) {
	srv := rt.Start(t, rt.Script(func(r *rt.Request) rt.Turn {
		switch {
		case strings.Contains(r.Question, "rude"):
			return rt.Reply().Refuse("general_harms", "")
		case strings.Contains(r.Question, "<text>"):
			return rt.Say(fmt.Sprintf(`{"answer":%t}`, strings.Contains(r.Question, "late")))
		case r.Round == 0:
			return rt.Reply(rt.Call("script", `{"question":"Slow?","schema":{"type":"boolean"},"texts":["late","fine","rude","so late"]}`))
		}
		return rt.Say(r.Results[0].Text)
	}))
	result := must(withAskModel(srv, reckon.Config{}).Run(t.Context(), "Count."))
	if !strings.HasPrefix(result.Answer, "[true,false,null,true]ask_model has no answer for 1 of the 4 texts") {
		t.Error(result.Answer)
	}
	near(t, "cost", *result.CostUSD, srv.Cost())
	equal(t, "the cheap model's share", result.CostByModel["claude-haiku-5-5"] > 0, true)
}

// Whatever the rows do, the bill stays under the job's cap, and most of the cap gets used.
func TestTheCapHolds(t *testing.T) {
	for seed := range uint64(corpus.Size(12, 300)) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			job := bulk.Job{Batch: seed%3 > 0, MaxCost: 0.2 + 2*random.Float64(), Parallel: 1 + random.IntN(20)}
			var mu sync.Mutex
			srv := rt.Config{InMemory: true, BatchTime: time.Hour, Seed: seed}.Start(t, rt.Script(func(r *rt.Request) rt.Turn {
				mu.Lock()
				defer mu.Unlock()
				thought := rt.Think("Hm.").Tokens(random.IntN(3000))
				switch n := random.IntN(10); {
				case n == 0 && r.Batch != "":
					return rt.Expire()
				case n == 1:
					return rt.Fail(500, "fault")
				case n < 5 && r.Round == 0 && r.Offers("script"):
					return rt.Reply(thought, rt.Call("script", map[string]any{"question": "Why?", "texts": slices.Repeat([]string{"text"}, 5)}))
				}
				return rt.Reply(thought, rt.Text("Done."))
			}))
			var last bulk.Progress
			job.Progress = func(p bulk.Progress) { last = p }
			_, err := bulk.Map(t.Context(), withAskModel(srv, reckon.Config{System: strings.Repeat("Be exact. ", 1000)}), job, numbered(200))
			if bill := srv.Cost(); !errors.Is(err, bulk.ErrMaxCost) || bill > job.MaxCost || bill < job.MaxCost-0.2 || last.SpentUSD < bill-1e-9 {
				t.Errorf("seed %d: billed $%.4f of $%.4f, counted %+v: %.200v", seed, bill, job.MaxCost, last, err)
			}
		})
	}
}

func BenchmarkMap(b *testing.B) {
	for _, batch := range []bool{false, true} {
		for _, rows := range []int{2000, 20_000} {
			b.Run(fmt.Sprintf("batch=%t/rows=%d", batch, rows), func(b *testing.B) {
				srv := rt.Config{Keep: -1}.Start(b, echo)
				for b.Loop() {
					must(bulk.Map(b.Context(), newAgent(srv, reckon.Config{Journal: openJournal(b)}), bulk.Job{Batch: batch, MaxCost: 1e4}, numbered(rows)))
				}
			})
		}
	}
}

func TestABudgetPaysForABatchOnceHoweverOftenItIsLookedAt(t *testing.T) {
	srv, budget, items := rt.Config{BatchTime: time.Hour}.Start(t, echo), reckon.NewBudget(50), numbered(3)
	cfg, job := reckon.Config{Journal: openJournal(t), Budget: budget}, bulk.Job{ID: "j", Batch: true, NoWait: true}
	var worst float64
	for i := range 3 {
		_, err := bulk.Map(t.Context(), newAgent(srv, cfg), job, items)
		equal(t, "waiting", errors.Is(err, bulk.ErrWaiting), true)
		if i == 0 {
			worst = budget.Spent()
		}
		near(t, "while the batch is out", budget.Spent(), worst)
	}
	srv.Advance(time.Hour)
	cfg.Model = "claude-haiku-5-5" // which has not written the replies
	near(t, "cost", allEchoed(t, items, must(bulk.Map(t.Context(), newAgent(srv, cfg), job, items))), srv.Cost())
	near(t, "in the end", budget.Spent(), srv.Cost())
}

func TestARowIsCorrectedWhileBatchesTakeUpTheCap(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		srv := rt.Config{InMemory: true}.Start(t, echo)
		check := func(_ context.Context, a reckon.Answer) error {
			equal(t, "the last try", a.Last, false)
			return nil
		}
		// Each request may cost less than the allowance for a correction, so one refund does not make room for that.
		agent := newAgent(srv, reckon.Config{MaxTokens: 1024, Hooks: []reckon.Hooks{{CheckAnswer: check}}})
		for items, usd := numbered(12), 0.1; usd < 0.115; usd += 0.003 {
			allEchoed(t, items, must(bulk.Map(t.Context(), agent, bulk.Job{Batch: true, MaxCost: usd, Parallel: 1}, items)))
		}
	})
}

func TestAJobNamesItsCapThoughACheaperRowFitsMeanwhile(t *testing.T) {
	dearHasEnded, cheapHasEnded := make(chan struct{}), make(chan struct{})
	endCheap := sync.OnceFunc(func() { close(cheapHasEnded) })
	observe := func(_ context.Context, id string) func(reckon.Event) {
		if id == "j-cheap" {
			<-dearHasEnded
		}
		return func(e reckon.Event) {
			if e.Kind == reckon.EventEnd && id == "j-dear" {
				close(dearHasEnded)
				<-cheapHasEnded
			} else if e.Kind == reckon.EventEnd {
				endCheap()
			}
		}
	}
	items := []bulk.Item{{ID: "dear", Question: strings.Repeat("Why? ", 50_000)}, {ID: "cheap", Question: "q1"}}
	results, err := bulk.Map(t.Context(), newAgent(rt.Start(t, echo), reckon.Config{Observe: observe}), bulk.Job{ID: "j", Batch: true, MaxCost: 0.05}, items)
	equal(t, fmt.Sprint(err), errors.Is(err, bulk.ErrMaxCost), true)
	equal(t, "the cheap row", results[1].Answer, "re q1")
}
