package reckon_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/corpus"
	rt "github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/record"
)

// threading returns a letter for each request: n for a new thread, c for a continued one and - for none.
func threading(srv *rt.Server) (letters string) {
	for _, r := range generated(srv) {
		letters += map[string]string{"": "-", "create": "n", "continue": "c"}[r.Thread]
	}
	return letters
}

func TestThreads(t *testing.T) {
	read := rt.Reply(rt.Think("Hm."), rt.Call("page", nil))
	continued := func(r *rt.Request) bool { return r.Thread == "continue" }
	for name, c := range map[string]struct {
		threads *bool
		server  rt.Config
		prepare func(*rt.Server)
		want    string // of two conversations
	}{
		"on request":           {threads: new(true), want: "--nccc--nccc"},
		"not elsewhere":        {want: "------------"},
		"not for this account": {threads: new(true), server: rt.Config{Without: rt.Threads}, want: "--n----------"},
		"an older gateway":     {threads: new(true), server: rt.Config{UnknownBetas: []string{"message-threads-2026-08-12"}, AllowRefusals: true}, want: "--n----------"},
		"always lost": {threads: new(true), want: "--ncncn---ncncn-", prepare: func(srv *rt.Server) {
			srv.Intercept(continued, rt.Fail(404, "").ErrorCode("thread_not_found"))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			simulate(t, c.server, func(t *testing.T, srv *rt.Server) {
				srv.Add(rt.Rounds(read, read, read, read, read, rt.Say("So.")))
				if c.prepare != nil {
					c.prepare(srv)
				}
				agent := agentOn(t, srv, reckon.Config{Threads: c.threads, Tools: []reckon.Tool{pageOf(20_000)}})
				for range 2 {
					o := ask(t, agent, "Read on.", reckon.Done)
					equal(t, "discards and misses", len(o.of(reckon.EventDiscard))+len(o.notes(record.TopicCacheMiss)), 0)
				}
				// A request that an older gateway refuses is logged before its thread is read.
				equal(t, "threads", strings.Replace(threading(srv), "n", "-", len(c.server.UnknownBetas)), strings.Replace(c.want, "n", "-", len(c.server.UnknownBetas)))
			})
		})
	}
}

// Whatever happens to a conversation, the model reads the same with threads as without, and for the same price.
func TestThreadsChangeNothingButTheUpload(t *testing.T) {
	converse := func(seed uint64, threads bool) (prompts []string, uploaded int64) {
		simulate(t, rt.Config{Seed: seed}, func(t *testing.T, srv *rt.Server) {
			random := rand.New(rand.NewPCG(seed, 7))
			srv.Add(rt.Script(func(r *rt.Request) rt.Turn {
				call := rt.Call("echo", words{fmt.Sprint(random.Int(), longSystem[:random.IntN(2000)])})
				switch n := random.IntN(16); {
				case strings.Contains(r.Note, "all no tool") || n < 3:
					return rt.Reply(rt.Think("Hm."), rt.Text("So."))
				case n == 3:
					return rt.Reply(rt.Think("Hm."), call, rt.Cut())
				case n == 4:
					return rt.Fail(529, "")
				case n == 5:
					return rt.Reply(rt.Text(""), call, rt.Call("echo", `{"text":`))
				case n == 6:
					return rt.Reply(rt.Call("nap", nil))
				case n == 7:
					return rt.Reply(rt.Do(func() { srv.Advance(6 * time.Minute) }), call) // the server forgets the thread
				}
				return rt.Reply(rt.Think("Hm."), call)
			}))
			conv := agentOn(t, srv, reckon.Config{
				Threads: &threads, System: longSystem + longSystem, Thinking: byName, MaxRounds: 6, MaxCost: 100, Tools: []reckon.Tool{echo, napOf(6 * time.Minute)},
			}).NewConversation()
			for range 5 {
				_, _ = conv.With(reckon.Options{Plan: new(random.IntN(4) == 0)}).Run(t.Context(), []string{"quick", "deep"}[random.IntN(2)])
			}
			for _, r := range withStatus(srv, 200) {
				prompts = append(prompts, fmt.Sprint(len(r.Messages), r.Prompt, r.Usage, r.Note))
			}
			uploaded = srv.Uploaded()
		})
		return prompts, uploaded
	}
	var with, without int64
	for seed := range uint64(corpus.Size(8, 200)) {
		got, threaded := converse(seed, true)
		want, whole := converse(seed, false)
		with, without = with+threaded, without+whole
		if !slices.Equal(got, want) {
			t.Errorf("seed %d: with threads the requests were\n%q\nand without\n%q", seed, got, want)
		}
	}
	equal(t, "a third of the upload is saved", with < without*2/3, true)
}
