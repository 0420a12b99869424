package cluster

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/corpus"
	rt "github.com/reckon/reckon/reckontest"
)

// A crowd is a model that has each run cause one effect after another, and notes which worker asks.
type crowd struct {
	*lab
	pause time.Duration // the mean length of a reply

	mu     sync.Mutex
	random *rand.Rand
	holder map[string]string    // by question
	since  map[string]time.Time // when that worker first asked
	over   bool
}

// Each run of a crowd gets the message, just before its worker may be struck. Some have a plan, which is edited.
const steering, editedPlan = "Keep the receipts.", "Act, but twice as carefully."

func (c *crowd) reply(r *rt.Request) rt.Turn {
	question := r.Messages[0].Blocks[0].Text
	planned := strings.HasPrefix(question, "planned")
	if planned && r.Replies == 0 {
		return rt.Say("Act.")
	}
	for _, result := range r.Results {
		key := fmt.Sprint(question, " round ", r.Replies-1)
		if result.IsError && !strings.Contains(result.Text, "outcome is unknown") && !strings.Contains(result.Text, "not run") || !result.IsError && c.actors(key) == nil {
			c.t.Errorf("%s was had by %q, and the model read: %s", key, c.actors(key), result.Text)
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.holder[question] != workerOf(r) {
		c.holder[question], c.since[question] = workerOf(r), time.Now()
	}
	if c.over {
		return rt.Say(fmt.Sprintf("End of %s, after %d message; the plan was edited: %t", question, strings.Count(r.Body(), steering), strings.Contains(r.Body(), editedPlan)))
	}
	pause := time.Duration(c.random.Int64N(int64(2 * c.pause)))
	return rt.Reply(rt.Text("Next."), rt.Sleep(pause), rt.Call("act", keyed{fmt.Sprint(question, " round ", r.Replies)}))
}

// runsOf returns the questions that each worker has.
func (c *crowd) runsOf() map[string][]string {
	c.mu.Lock()
	defer c.mu.Unlock()
	runs := map[string][]string{}
	for question, worker := range c.holder {
		runs[worker] = append(runs[worker], question)
	}
	return runs
}

// strike signals the busiest worker, waits until others have all its runs, and logs how long that took.
func (c *crowd) strike(workers map[string]*process, signal syscall.Signal, meanwhile func()) *process {
	var victim string
	runs := c.runsOf()
	for name := range workers {
		if len(runs[name]) > len(runs[victim]) {
			victim = name
		}
	}
	p, struck := workers[victim], time.Now()
	p.signal(signal)
	delete(workers, victim)
	meanwhile()
	eventually(c.t, "the takeover", func() bool { return c.runsOf()[victim] == nil })

	c.mu.Lock()
	defer c.mu.Unlock()
	var took []time.Duration
	for _, question := range runs[victim] {
		took = append(took, c.since[question].Sub(struck))
	}
	slices.Sort(took)
	c.t.Logf("a worker was %v: its %d runs were asking the model again after a median of %.1f s, and at most %.1f s",
		signal, len(took), took[len(took)/2].Seconds(), took[len(took)-1].Seconds())
	return p
}

func TestEveryRunFinishesThroughFaults(t *testing.T) {
	runs := corpus.Size(18, 300)
	c := &crowd{
		pause: corpus.Size(time.Second, 4*time.Second), random: rand.New(rand.NewPCG(1, 2)),
		holder: map[string]string{}, since: map[string]time.Time{},
	}
	c.lab = newLab(t, rt.Script(c.reply))
	workers, hired := map[string]*process{}, 0
	hire := func() {
		hired++
		name := fmt.Sprint("worker-", hired)
		// A woken worker may be given runs anew, and these never end by themselves.
		workers[name] = c.worker(name, WorkerConfig{Drain: 2 * beat})
	}
	for range 3 {
		hire()
	}
	s := c.server()
	var ids, answers []string
	accept := func(id string) {
		s.await(id, reckon.AwaitingApproval)
		s.ok("POST", id+"/plan", object{"approve": true, "plan": editedPlan})
	}
	for i := range runs + 1 { // the last waits at its plan until all the faults are over
		planned := i%3 == 2 || i == runs
		question := fmt.Sprint(map[bool]string{true: "planned "}[planned], "run ", i)
		ids = append(ids, s.ok("POST", "", object{"question": question, "plan": planned, "review_plan": true}).ID)
		answers = append(answers, fmt.Sprintf("End of %s, after 1 message; the plan was edited: %t", question, planned))
	}
	for i := 2; i < runs; i += 3 {
		accept(ids[i])
	}
	s.await(ids[runs], reckon.AwaitingApproval)
	eventually(t, "every run to begin", func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		return len(c.holder) == runs
	})

	// One client follows a run from server to server.
	var followed []int
	var following sync.WaitGroup
	follow := func() {
		events := s.events(ids[0], slices.Max(append(followed, 0)))
		following.Go(func() { followed = append(followed, places(events)...) })
	}
	follow()
	for _, id := range ids {
		s.ok("POST", id+"/messages", object{"question": steering, "steer": true})
	}
	for range corpus.Size(1, 2) {
		c.strike(workers, syscall.SIGKILL, hire)
		frozen := c.strike(workers, syscall.SIGSTOP, func() {
			s.kill()
			following.Wait()
			s = c.server()
			follow()
		})
		frozen.signal(syscall.SIGCONT)
		stop(t, frozen)
		hire()
	}
	c.mu.Lock()
	c.over = true
	c.mu.Unlock()
	accept(ids[runs])

	for i, id := range ids {
		if r := s.await(id, reckon.Done); r.Answer != answers[i] {
			t.Errorf("run %d has the answer %q", i, r.Answer)
		}
	}
	following.Wait()
	if want := places(s.events(ids[0], 0)); !slices.Equal(followed, want) {
		t.Errorf("the client got the events %v, want %v", followed, want)
	}
	c.lab.mu.Lock()
	defer c.lab.mu.Unlock()
	for key, workers := range c.effects {
		if len(workers) > 1 {
			t.Errorf("%s was repeated, by %q", key, workers)
		}
	}
	t.Logf("%d runs had %d effects", runs, len(c.effects))
}

// places returns the Seq of each event that has one.
func places(events iter.Seq[reckon.Event]) (all []int) {
	for e := range events {
		if e.Seq > 0 {
			all = append(all, e.Seq)
		}
	}
	return all
}
