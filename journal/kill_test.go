//go:build unix

package journal

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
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
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/corpus"
	rt "github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/record"
)

// A job is what the test binary does when it is run as a victim.
type job struct {
	Journal, ID, Model, Effects string
	Point                       int64         // at which it is killed; 0 is never
	Delay                       time.Duration // after that point, so that some kills land inside a commit
	Freeze                      bool
	InRenewal                   bool // it is killed once a renewal has been answered, and before that is recorded
}

func TestMain(m *testing.M) {
	var j job
	switch {
	case json.Unmarshal([]byte(os.Getenv("JOURNAL_TEST_JOB")), &j) != nil:
		os.Exit(m.Run())
	case j.Freeze:
		j.freeze()
	default:
		j.run()
	}
}

func (j job) command(t *testing.T) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), "JOURNAL_TEST_JOB="+asJSON(j), "GORACE=atexit_sleep_ms=0"), os.Stderr
	return cmd
}

// mortal is a journal that passes a point before and after each append.
type mortal struct {
	store *Store
	point func()
}

type mortalClaim struct {
	reckon.Claim
	point func()
}

func (m mortal) Claim(ctx context.Context, id string, known int) (reckon.Claim, []record.Entry, error) {
	c, entries, err := m.store.Claim(ctx, id, known)
	return mortalClaim{c, m.point}, entries, err
}

func (c mortalClaim) Append(ctx context.Context, entries []record.Entry, ended *reckon.Result) error {
	c.point()
	defer c.point()
	return c.Claim.Append(ctx, entries, ended)
}

type roundTrip func(*http.Request) (*http.Response, error)

func (f roundTrip) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// run asks the question or resumes it, and prints how many points it passed.
func (j job) run() {
	ctx := context.Background()
	lease = time.Hour // so only the kill can free the claim
	var passed atomic.Int64
	point := func() {
		if passed.Add(1) != j.Point {
			return
		}
		kill := func() { _ = syscall.Kill(os.Getpid(), syscall.SIGKILL) }
		if j.Delay == 0 {
			kill()
		}
		time.AfterFunc(j.Delay, kill)
	}
	effects := must(os.OpenFile(j.Effects, os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600))
	pay := tool("pay", func(_ context.Context, input json.RawMessage) (any, error) {
		point()
		defer point()
		return fmt.Fprintf(effects, "%s\n", input)
	})
	var c *reckon.Conversation
	var ahead atomic.Int64 // each reply takes until the cache is due for renewal
	client := &http.Client{Transport: roundTrip(func(r *http.Request) (*http.Response, error) {
		resp, err := http.DefaultTransport.RoundTrip(r)
		if j.InRenewal && err == nil && resp.StatusCode == http.StatusOK && resp.Header.Get("Content-Type") == "application/json" {
			_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
		}
		return resp, err
	})}
	look := tool("look", func(ctx context.Context, _ json.RawMessage) (any, error) {
		point()
		if j.InRenewal {
			time.Sleep(time.Minute)
		}
		return "seen", c.Steer(ctx, "Use the card.")
	})
	look.ReadOnly = true
	script := tool("script", func(ctx context.Context, _ json.RawMessage) (any, error) {
		_, first := reckon.ScopeOf(ctx).Call(ctx, "pay", []byte(`{"n":"s1"}`))
		_, second := reckon.ScopeOf(ctx).Call(ctx, "pay", []byte(`{"n":"s2"}`))
		return "ran", errors.Join(first, second)
	})
	script.Describe = func([]reckon.Tool, int) string { return "Runs code." }

	c = must(reckon.New(reckon.Config{
		Journal: mortal{must(Open(ctx, j.Journal)), point}, BaseURL: j.Model, Depth: reckon.Deep, MaxCost: 100, Verify: reckon.VerifyRepair,
		System: strings.Repeat("Pay each bill once. ", 400), HTTPClient: client, Now: func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) },
		Tools: []reckon.Tool{pay, look, script, {Name: "ask", External: true}}, Fallback: []string{"claude-sonnet-5-5"},
		Hooks: []reckon.Hooks{{CheckAnswer: func(_ context.Context, a reckon.Answer) error {
			if point(); a.Text != "Paid." {
				return errors.New("be brief")
			}
			return nil
		}}},
		Observe: func(context.Context, string) func(reckon.Event) {
			return func(e reckon.Event) {
				switch e.Kind {
				case reckon.EventThinking:
					point()
				case reckon.EventReply:
					ahead.Add(int64(280 * time.Second))
				}
			}
		},
	})).Conversation(j.ID)
	result, err := c.Resume(ctx)
	if errors.Is(err, reckon.ErrNotFound) {
		result, err = c.With(reckon.Options{Context: "It is the first of the month.", Plan: new(true), ReviewPlan: true}).Run(ctx, "Pay the bills.")
	}
	for result.Status == reckon.AwaitingApproval {
		if result.PlanPending {
			must(0, c.DecidePlan(ctx, reckon.Decision{Approve: true, Plan: "Pay the oldest first."}))
		} else {
			must(0, c.Decide(ctx, result.Pending[0].ID, reckon.Decision{Answer: "Go ahead."}))
		}
		result, err = c.Resume(ctx)
	}
	if err == nil {
		_, err = c.Fork(ctx, -1)
	}
	if j.Point > 0 && passed.Load() >= j.Point {
		time.Sleep(time.Hour)
	}
	fmt.Print(must(passed.Load(), err))
}

func TestKilledRunsResume(t *testing.T) {
	inEach(t, func(t *testing.T, where string) {
		replies := []rt.Turn{
			rt.Say("Pay the largest first."),
			rt.Reply(rt.Think("First the rent."), rt.Call("look", nil), rt.Call("pay", `{"n":"1"}`)),
			rt.Reply(rt.Think("Now three at once."), rt.Call("pay", `{"n":"2"}`), rt.Call("pay", `{"n":"3"}`), rt.Call("pay", `{"n":"4"}`), rt.Call("ask", nil)),
			rt.Reply(rt.Text("And the rest."), rt.Call("script", nil), rt.Call("look", `{"again":true}`)),
			rt.Reply(rt.Think("That is all."), rt.Text("All of them are paid, $4,217 in all.")), // which is neither brief nor traced
			rt.Say("Paid."),
		}
		model := rt.Start(t, rt.Script(func(r *rt.Request) rt.Turn {
			if r.Replies == 3 && r.Model != "claude-sonnet-5-5" {
				return rt.Fail(529, "")
			}
			for _, want := range []string{"first of the month", "oldest first", "Use the card.", "Go ahead."}[:min(r.Replies+1, 4)] {
				if !strings.Contains(r.Body(), want) {
					t.Errorf("after %d replies, the model has not been told %q", r.Replies, want)
				}
			}
			return replies[r.Replies]
		}))
		s, dir := open(t, where), t.TempDir()
		newJob := func(id string) job {
			return job{Journal: where, ID: id, Model: model.URL, Effects: filepath.Join(dir, id)}
		}
		var points int64
		must(fmt.Sscan(string(must(newJob("whole").command(t).Output())), &points))

		kills, unknown, charged := 0, 0, must(s.Get(t.Context(), "whole")).CostUSD
		for seed := uint64(0); kills < corpus.Size(20, 100); seed++ {
			random, j := rand.New(rand.NewPCG(seed, 1)), newJob(fmt.Sprint("seed", seed))
			for life, killed := 0, true; killed; life++ {
				j.Point, j.Delay = 1+random.Int64N(points), time.Duration(random.IntN(2)*random.IntN(2e6))
				if life > int(seed%2) { // every other run is also killed as it resumes
					j.Point = 0
				}
				if j.InRenewal = seed == 0 && life == 0; j.InRenewal {
					j.Point = 0
				}
				err := j.command(t).Run()
				if killed = err != nil; killed && !strings.Contains(err.Error(), "killed") {
					t.Fatalf("%+v: %v", j, err)
				}
				if killed && life == 0 {
					kills++
				}
				free := func() bool { r, err := s.Get(t.Context(), j.ID); return err != nil || r.Status != reckon.Running }
				if strings.HasPrefix(where, "postgres") { // whose server must first see the connections close
					eventually(t, "the claim to end", func() bool { return free() && tryClaim(s, j.ID, 0) == nil })
				} else if !free() {
					t.Fatalf("%+v is running after its process has gone", j)
				}
			}
			unknown += checkEffects(t, s, j)
			*charged += *must(s.Get(t.Context(), j.ID)).CostUSD
			if lost := checkRenewals(t, s, j); seed == 0 && lost != 1 {
				t.Errorf("%d renewals were charged their worst case, after a kill during one", lost)
			}
		}
		if *charged < model.Cost()-1e-9 {
			t.Errorf("$%.6f was billed, and $%.6f is recorded", model.Cost(), *charged)
		}
		t.Logf("%d runs were killed, at any of %d points; %d calls had an unknown outcome", kills, points, unknown)
		if unknown == 0 {
			t.Error("no kill landed inside a call")
		}
	})
}

// checkEffects compares what a run did with its record, and returns how many calls have an unknown outcome.
func checkEffects(t *testing.T, s *Store, j job) (unknown int) {
	if r := must(s.Get(t.Context(), j.ID)); r.Status != reckon.Done || r.Answer != "Paid." || r.Rounds != 6 {
		t.Errorf("%s ended as %s", j.ID, asJSON(r))
	}
	effects, begun := must(os.ReadFile(j.Effects)), map[string]*record.Call{}
	inputs := map[string]bool{}
	for _, e := range must(s.Entries(t.Context(), j.ID, 0)) {
		if e.Call != nil {
			begun[e.Call.ID], inputs[string(e.Call.Input)] = e.Call, true
		}
		switch r := e.Result; {
		case r == nil:
		case r.IsError && (r.Tool == "look" || !strings.Contains(r.Text, "outcome is unknown")):
			t.Errorf("%s: %s failed: %s", j.ID, r.Tool, r.Text)
		case r.IsError:
			unknown++
		case r.Tool == "pay" && !bytes.Contains(effects, begun[r.ID].Input):
			t.Errorf("%s: %s is recorded, and did not happen", j.ID, begun[r.ID].Input)
		}
	}
	for effect := range strings.FieldsSeq(string(effects)) {
		if n := bytes.Count(effects, []byte(effect)); n != 1 || !inputs[effect] {
			t.Errorf("%s: %s happened %d times; in the record: %v", j.ID, effect, n, inputs[effect])
		}
	}
	return unknown
}

// checkRenewals returns how many renewals were charged their worst case. Each must be charged once.
func checkRenewals(t *testing.T, s *Store, j job) (lost int) {
	open := 0
	for _, e := range must(s.Entries(t.Context(), j.ID, 0)) {
		switch r := e.Renewal; {
		case r == nil:
		case r.Worst != nil:
			open++
		default:
			if open--; r.Spend.Estimated {
				lost++
			}
		}
	}
	if open != 0 {
		t.Errorf("%s: %d renewals have not been charged", j.ID, open)
	}
	return lost
}

// freeze stops the process while it has a claim's row locked, and prints what it may do once it goes on.
func (j job) freeze() {
	ctx := context.Background()
	lease = time.Second
	s := must(Open(ctx, j.Journal))
	c, _, err := s.Claim(ctx, j.ID, 0)
	must(0, errors.Join(err, c.Append(ctx, opening(noon), nil)))
	_ = s.write(ctx, func(exec tx) error {
		must(exec(`UPDATE conversations SET seq = seq`))
		fmt.Println("locked")
		_, err := fmt.Scanln(new(string))
		return err
	})
	fmt.Println(errors.Is(c.Append(ctx, note(2), nil), ErrClaimLost))
	c.Release()
}

func TestFrozenHolderIsFenced(t *testing.T) {
	where := inPostgres(t)
	s := open(t, where)
	cmd := job{Journal: where, ID: "a", Freeze: true}.command(t)
	in, out := must(cmd.StdinPipe()), must(cmd.StdoutPipe())
	must(0, cmd.Start())
	must(fmt.Fscan(out, new(string)))
	must(0, cmd.Process.Signal(syscall.SIGSTOP))

	var c reckon.Claim
	eventually(t, "the lease to end", func() bool {
		var err error
		c, _, err = s.Claim(t.Context(), "a", 0)
		return err == nil
	})
	must(0, cmd.Process.Signal(syscall.SIGCONT))
	must(fmt.Fprintln(in, "go"))
	var fenced bool
	must(fmt.Fscan(out, &fenced))
	if err := cmd.Wait(); !fenced || err != nil {
		t.Errorf("fenced: %v; %v", fenced, err)
	}
	put(t, c, note(2))
}
