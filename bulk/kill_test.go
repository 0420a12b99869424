//go:build unix

package bulk_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/bulk"
	"github.com/reckon/reckon/internal/corpus"
	"github.com/reckon/reckon/journal"
	rt "github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/record"
)

const killedRows = 4

func TestMain(m *testing.M) {
	var v victim
	if _, err := fmt.Sscanf(os.Getenv("BULK_TEST_VICTIM"), "%q %q %d", &v.url, &v.journal, &v.point); err != nil {
		os.Exit(m.Run())
	}
	v.run()
}

// A victim runs a job, and kills itself at a point: there is one before and after each append and each request.
type victim struct {
	url, journal string
	point        int64
	passed       atomic.Int64
	store        *journal.Store
}

func (v *victim) pass() {
	if v.passed.Add(1) == v.point {
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		select {}
	}
}

func (v *victim) RoundTrip(r *http.Request) (*http.Response, error) {
	v.pass()
	defer v.pass()
	return http.DefaultTransport.RoundTrip(r)
}

func (v *victim) Claim(ctx context.Context, id string, known int) (reckon.Claim, []record.Entry, error) {
	claim, entries, err := v.store.Claim(ctx, id, known)
	return mortalClaim{claim, v}, entries, err
}

type mortalClaim struct {
	reckon.Claim
	v *victim
}

func (c mortalClaim) Append(ctx context.Context, entries []record.Entry, ended *reckon.Result) error {
	c.v.pass()
	defer c.v.pass()
	return c.Claim.Append(ctx, entries, ended)
}

func (v *victim) run() {
	ctx := context.Background()
	v.store = must(journal.Open(ctx, v.journal))
	cfg := reckon.Config{BaseURL: v.url, APIKey: "test", HTTPClient: &http.Client{Transport: v}, Journal: v}
	cheap := cfg
	cheap.Model = "claude-haiku-5-5"
	cfg.Tools = []reckon.Tool{script(), bulk.AskModel(must(reckon.New(cheap)))}
	var usd float64
	for _, r := range must(bulk.Map(ctx, must(reckon.New(cfg)), bulk.Job{ID: "j", Batch: true}, numbered(killedRows))) {
		fmt.Print(r.Answer, ",")
		usd += *r.CostUSD
	}
	fmt.Println("", usd, v.passed.Load())
}

// After a kill at any point, no request is in two batches, no question is put
// to the cheap model twice, and the job has counted all that was billed.
func TestAKillSubmitsNothingTwice(t *testing.T) {
	t.Parallel()
	finish := func(t *testing.T, killAt int64) (points int64) {
		srv := rt.Start(t, rt.Script(func(r *rt.Request) rt.Turn {
			if r.Round == 0 && r.Batch != "" {
				return rt.Reply(rt.Think("Ask."), rt.Call("script", map[string]string{"question": "about " + r.Question}))
			}
			return rt.Say(r.Question)
		}))
		path := filepath.Join(t.TempDir(), "journal.db")
		run := func(point int64) ([]byte, error) {
			cmd := exec.CommandContext(t.Context(), os.Args[0])
			cmd.Env, cmd.Stderr = append(os.Environ(), fmt.Sprintf("BULK_TEST_VICTIM=%q %q %d", srv.URL, path, point), "GORACE=atexit_sleep_ms=0"), os.Stderr
			return cmd.Output()
		}
		if killAt > 0 {
			if _, err := run(killAt); err == nil || !strings.Contains(err.Error(), "killed") {
				t.Fatalf("the kill: %v", err)
			}
		}
		var answers string
		var usd float64
		must(fmt.Sscan(string(must(run(0))), &answers, &usd, &points))
		equal(t, "answers", answers, "q0,q1,q2,q3,")
		equal(t, fmt.Sprint("counted ", usd, " of ", srv.Cost()), usd >= srv.Cost()-1e-9, true)
		seen := map[string]bool{}
		for _, r := range srv.Requests() {
			if key := fmt.Sprint(r.Question, " in round ", r.Round); r.Path == "/v1/messages" {
				equal(t, "a repeat of "+key, seen[key], false)
				seen[key] = true
			}
		}
		return points
	}
	points := finish(t, 0)
	kills := rand.New(rand.NewPCG(1, 2)).Perm(int(points) * 3 / 4)      // appends that share a commit make the count vary
	kills = append([]int{2*killedRows + 3, 2*killedRows + 5}, kills...) // just before the first submission, and just after
	for _, point := range kills[:min(len(kills), corpus.Size(8, 100))] {
		t.Run(fmt.Sprint("point ", point+1), func(t *testing.T) {
			t.Parallel()
			finish(t, int64(point+1))
		})
	}
}
