package cluster

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/journal"
	rt "github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/server"
)

func TestAnyServerStreamsAndCancels(t *testing.T) {
	words := strings.Repeat("Größer als eine Meldung. ", 2000)
	l := newLab(t, rt.Reply(rt.Text(words), rt.Text("And more."), rt.Stall()))
	first, second := l.server(), l.server()
	l.awaitListeners(2)
	count(l.role.Journal, `SELECT pg_terminate_backend(pid, 60000) `+listeners)
	l.awaitListeners(2)

	id := first.ask("Go.")
	events := second.events(id, 0)
	l.worker("w", WorkerConfig{})
	var live strings.Builder
	var last reckon.Event
	for last = range events {
		if last.Kind == reckon.EventText {
			if live.WriteString(last.Text); live.Len() >= len(words) && live.Len()-len(last.Text) < len(words) {
				second.ok("POST", "/"+id+"/cancel", nil)
			}
		}
	}
	if !strings.HasPrefix(live.String(), words) || last.Kind != reckon.EventEnd || last.Result.Status != reckon.Cancelled {
		t.Errorf("got %d bytes of deltas, want %d, and at last %+v", live.Len(), len(words), last)
	}
}

// Each request comes as soon as the run before it has ended, which is before its workflow has.
func TestApprovalsAndFollowUps(t *testing.T) {
	l := newLab(t, rt.Script(func(r *rt.Request) rt.Turn {
		if r.Round == 0 {
			return calling("guarded", r.Question)
		}
		return rt.Say(r.Results[0].Text)
	}))
	sites := []*site{l.server(), l.server()}
	l.worker("w", WorkerConfig{MaxRuns: 1})
	parked := sites[0].ask("parked")
	sites[0].await(parked, reckon.AwaitingApproval) // and leaves the worker's one place free

	id := sites[0].ask("question 0")
	seen := 0
	follow := func(s *site) (r *reckon.Result) {
		for e := range s.events(id, seen) {
			seen, r = max(seen, e.Seq), e.Result
		}
		return r
	}
	for i := range 4 {
		one, other, question := sites[i%2], sites[1-i%2], fmt.Sprint("question ", i)
		if i > 0 {
			one.ok("POST", "/"+id+"/messages", object{"question": question})
		}
		r := follow(one)
		if l.wantActors(question); r.Status != reckon.AwaitingApproval {
			t.Fatalf("got %+v", r)
		}
		other.ok("POST", "/"+id+"/approvals", object{"call": r.Pending[0].ID, "approve": true})
		if r = follow(other); r.Status != reckon.Done || r.Answer != "did "+question {
			t.Fatalf("got %+v", r)
		}
		l.wantActors(question, "w")
	}
	sites[1].ok("POST", "/"+parked+"/cancel", nil)
	sites[0].await(parked, reckon.Cancelled)
	l.wantActors("parked")
}

func TestCancelWithNoWorkerAndResume(t *testing.T) {
	l := newLab(t, calling("save", "large.txt"), echo)
	s := l.server()
	id := s.ask("Go.")
	if r := s.ok("POST", "/"+id+"/cancel", nil); r.Status != reckon.Cancelled {
		t.Fatalf("got %+v", r)
	}
	s.ok("POST", "/"+id+"/resume", nil)
	w := l.worker("w", WorkerConfig{}) // it gets the cancelled workflow too, which must leave the resumed run alone
	s.await(id, reckon.Done)
	w.kill()
	if _, file := s.send("GET", "/"+id+"/files/large.txt", nil); file != largeFile() {
		t.Errorf("the file has %d bytes", len(file))
	}
}

func TestDailyCapHoldsAcrossProcesses(t *testing.T) {
	const daily = 1.0
	l := newLab(t, rt.Script(func(r *rt.Request) rt.Turn {
		return rt.Reply(rt.Text(strings.Repeat("word ", 1000)), rt.Call("act", keyed{fmt.Sprint(r.Question, r.Round)}))
	}))
	l.role.Daily = daily
	sites := []*site{l.server(), l.server()}
	var ids []string
	for i := range 4 {
		ids = append(ids, sites[i%2].ok("POST", "", object{"question": fmt.Sprint("run ", i), "max_cost": daily / 4}).ID)
	}
	if status, answer := sites[0].send("POST", "", object{"question": "one too many"}); status != http.StatusTooManyRequests {
		t.Errorf("got %d %s", status, answer)
	}
	l.worker("w1", WorkerConfig{MaxRuns: 1})
	l.worker("w2", WorkerConfig{MaxRuns: 1})
	for _, id := range ids {
		sites[1].await(id, reckon.MaxCost)
	}
	if cost := l.model.Cost(); cost > daily || cost < daily/4 {
		t.Errorf("the runs cost $%.2f under a cap of $%.2f", cost, daily)
	}
}

// Either would resume the other's runs with its own tools.
func TestClusterAndPlainServerKeepApart(t *testing.T) {
	l := newLab(t)
	store := must(journal.Open(t.Context(), l.role.Journal))
	defer store.Close()
	runner := must(server.NewRunner(server.RunnerConfig{Journal: store, Agent: reckon.Config{BaseURL: l.model.URL}, Dir: t.TempDir()}))
	plain := server.Config{Runner: runner, Tokens: []server.Token{{Name: "ada", Secret: token}}}

	w := l.worker("w", WorkerConfig{})
	if _, err := server.New(plain); !errors.Is(err, journal.ErrInUse) {
		t.Fatalf("a plain server beside a worker: %v", err)
	}
	w.kill()
	var s *server.Server
	eventually(t, "the journal to be free", func() bool { s, _ = server.New(plain); return s != nil })
	part := Config{Temporal: reach(l.role.Temporal, "default"), Journal: store}
	if _, err := Join(t.Context(), part); !errors.Is(err, journal.ErrInUse) {
		t.Errorf("a cluster beside a plain server: %v", err)
	}
	s.Shutdown(t.Context())
	must(Join(t.Context(), part)).Close()
}

func TestJoin(t *testing.T) {
	l := newLab(t)
	join := func(namespace, where string) (*Cluster, error) {
		store := must(journal.Open(t.Context(), where))
		defer store.Close()
		c, err := Join(t.Context(), Config{Temporal: reach(l.role.Temporal, namespace), Journal: store})
		if err == nil {
			c.Close()
		}
		return c, err
	}
	one, same, other := must(join("default", l.role.Journal)), must(join("default", l.role.Journal+"&connect_timeout=60")), must(join("default", newSchema(t)))
	if one.Queue() != same.Queue() || one.Queue() == other.Queue() {
		t.Errorf("one journal has the queues %s and %s, and another %s", one.Queue(), same.Queue(), other.Queue())
	}
	if _, err := join("misspelt", l.role.Journal); err == nil || !strings.Contains(err.Error(), "misspelt") {
		t.Errorf("a wrong namespace: %v", err)
	}
	if _, err := join("default", filepath.Join(t.TempDir(), "journal.db")); err == nil || !strings.Contains(err.Error(), "PostgreSQL") {
		t.Errorf("a SQLite journal: %v", err)
	}
}

// Each request goes to the server that did not take the one before.
func TestAnyServerSteersSharesBranchesAndDeletes(t *testing.T) {
	l := newLab(t, rt.Script(func(r *rt.Request) rt.Turn {
		if len(r.Results) == 0 && r.Replies == 0 {
			return calling("guarded", "stock")
		}
		return rt.Say("Quinces.\n\n| Fruit |\n|---|\n| Quince |")
	}))
	sites, turn := []*site{l.server(), l.server()}, 0
	next := func() *site { turn++; return sites[turn%2] }
	has := func(method, path string, body any, want string) string {
		t.Helper()
		status, answer := next().send(method, path, body)
		if status > 299 || !strings.Contains(answer, want) {
			t.Fatalf("%s %s: %d, and no %q in %.300s", method, path, status, want, answer)
		}
		return answer
	}
	approve := func(id string) {
		has("POST", id+"/approvals", object{"call": next().await(id, reckon.AwaitingApproval).Pending[0].ID, "approve": true}, "")
		next().await(id, reckon.Done)
	}
	l.worker("w", WorkerConfig{})
	id := next().ask("What is in stock?")
	next().await(id, reckon.AwaitingApproval)
	has("POST", id+"/messages", object{"question": "Only fruit.", "steer": true}, id)
	if approve(id); !strings.Contains(l.model.Last().Body(), "Only fruit.") {
		t.Error("the model did not get the message")
	}
	has("GET", "../conversations?q=quinces", nil, id)
	var listing journal.Listing
	check(json.Unmarshal([]byte(has("PATCH", "../conversations/"+id, object{"title": "Pantry", "shared": true}, "Pantry")), &listing))
	for path, want := range map[string]string{"": "Pantry", "/view": "Quince", "/tables/answer-1": "Quince", "/answer": "Quince", "/notebook": "notebook.ipynb"} {
		has("GET", "../shared/"+listing.Link+path, nil, want)
	}

	branch := next().ok("POST", id+"/branches", object{"question": "And vegetables?"}).ID
	approve(branch)
	l.wantActors("stock", "w", "w")
	has("DELETE", "../conversations/"+branch, nil, "")
	if status, _ := next().send("GET", branch, nil); status != http.StatusNotFound {
		t.Errorf("what is deleted gives %d", status)
	}
}

// The worker that wrote the plans has gone by the time that they are decided on, through another server.
func TestAnyServerDecidesAPlan(t *testing.T) {
	l := newLab(t, rt.Script(func(r *rt.Request) rt.Turn {
		switch {
		case r.Replies == 0:
			return rt.Say("Count the pears.")
		case r.Replies == 1 && strings.Contains(r.Body(), "Count the quinces."):
			return calling("act", "quinces")
		}
		return rt.Say("Counted.")
	}))
	first, second, planner := l.server(), l.server(), l.worker("planner", WorkerConfig{})
	question := object{"question": "What is in stock?", "plan": true, "review_plan": true}
	edited, rejected := first.ok("POST", "", question).ID, first.ok("POST", "", question).ID
	for _, id := range []string{edited, rejected} {
		if r := second.await(id, reckon.AwaitingApproval); !r.PlanPending || r.Plan != "Count the pears." {
			t.Fatalf("got %+v", r)
		}
	}
	stop(t, planner)
	l.worker("other", WorkerConfig{})

	second.ok("POST", edited+"/plan", object{"approve": true, "plan": "Count the quinces."})
	second.ok("POST", rejected+"/plan", object{"approve": false})
	first.await(edited, reckon.Done)
	first.await(rejected, reckon.Cancelled)
	l.wantActors("quinces", "other")
	if status, _ := first.send("POST", edited+"/plan", object{"approve": true}); status != http.StatusConflict || len(l.model.Requests()) != 4 {
		t.Errorf("a second decision got %d, after %d requests", status, len(l.model.Requests()))
	}
}

func TestAWorkerReruns(t *testing.T) {
	l := newLab(t, calling("save", "large.txt"), rt.Say("Saved."))
	first, second := l.server(), l.server()
	l.worker("w", WorkerConfig{})
	id := first.ask("Go.")
	first.await(id, reckon.Done)
	again := second.ok("POST", id+"/reruns", object{}).ID
	second.ok("POST", again+"/approvals", object{"call": first.await(again, reckon.AwaitingApproval).Pending[0].ID, "approve": true}) // it has an effect
	if r := first.await(again, reckon.Done); r.Rerun.Of != id || len(r.Files) != 1 || len(l.model.Requests()) != 2 {
		t.Errorf("after %d requests: %+v", len(l.model.Requests()), r)
	}
}
