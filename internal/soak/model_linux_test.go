package soak

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	rt "github.com/reckon/reckon/reckontest"
)

const steering = "Hurry, please."

const largest = 999 // of the numbers in the table

// A scenario is one run: the calls that its model makes, and what came of them.
type scenario struct {
	setup
	id      string
	job     string // if the run is a row, whose requests go in batches
	capped  bool   // it began with a tight cap
	rounds  [][]action
	crashed atomic.Bool
	tally   *tally

	mu          sync.Mutex
	faults      *rand.Rand
	results     map[string]rt.Result // that the model has read
	paid        map[int]int
	leaked      bool // the model has read what a hook should mask
	said, heard int  // steering messages that were accepted, and that the model has read
}

// An action is a call, and what its result must contain.
type action struct {
	id, tool, want string
	input          any
	invoice        int // that it pays, if any
}

type scenarioKey struct{}

func scenarioOf(ctx context.Context) *scenario { return ctx.Value(scenarioKey{}).(*scenario) }

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

func newScenario(n int, random *rand.Rand, withCode bool, tally *tally) *scenario {
	s := &scenario{
		id: fmt.Sprint("run", n), tally: tally, faults: rand.New(rand.NewPCG(uint64(n), 2)),
		results: map[string]rt.Result{}, paid: map[int]int{},
		setup: setup{
			model: pick(random, slices.Sorted(maps.Keys(tightCaps))...), depth: pick(random, depths...),
			plan: random.IntN(4) == 0, approver: random.IntN(2) == 0, tight: random.IntN(4) == 0,
		},
	}
	s.capped = s.tight
	if n%5 == 0 {
		s.job, s.id = s.id, s.id+"-"+rowID
	}
	numbers := random.Perm(largest - 100)
	add := func(round int, tool string) {
		a := s.action(tool, 100+numbers[0])
		numbers, s.rounds[round] = numbers[1:], append(s.rounds[round], a)
	}
	s.rounds = make([][]action, 1+random.IntN(3))
	for round := range s.rounds {
		for range 1 + random.IntN(2) {
			add(round, pick(random, "query_database", "maths__double", "maths__double", "pay", "pay", "delegate", "consult", "ask"))
		}
	}
	if withCode {
		add(random.IntN(len(s.rounds)), "run_python_code")
	}
	return s
}

func sumUpTo(n int) string { return fmt.Sprint("SELECT sum(n) FROM numbers WHERE n <= ", n) }

func (s *scenario) action(tool string, n int) action {
	a := action{id: fmt.Sprint("toolu_", n), tool: tool, input: number{n}, want: strconv.Itoa(n * (n + 1) / 2)}
	switch tool {
	case "query_database":
		a.input = map[string]string{"sql": sumUpTo(n)}
	case "delegate", "consult":
		a.input = map[string]string{"task": sumUpTo(n)}
	case "maths__double":
		a.want = strconv.Itoa(2 * n)
	case "ask":
		a.input, a.want = nil, "answer to "+a.id+" [masked]"
	case "pay":
		a.want, a.invoice = "paid", n
	case "run_python_code":
		code := fmt.Sprintf("table, twice = await asyncio.gather(query_database(sql=%q), maths__double(n=%d))\n", sumUpTo(n), n)
		if s.approver && n%2 == 0 {
			code, a.invoice = code+fmt.Sprintf("await pay(n=%d)\n", n), n
		}
		a.input, a.want = map[string]string{"code": code + "print(table['rows'][0][0], twice)"}, fmt.Sprint(a.want, " ", 2*n)
	}
	return a
}

func (s *scenario) pay(invoice int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.paid[invoice]++
}

// quoted returns the query whose result the answer quotes, or nil.
func (s *scenario) quoted() *action {
	actions := slices.Concat(s.rounds...)
	if i := slices.IndexFunc(actions, func(a action) bool { return a.tool == "query_database" }); i >= 0 && !s.capped {
		return &actions[i]
	}
	return nil
}

func (s *scenario) answer() string {
	if query := s.quoted(); query != nil {
		return "That is all of " + s.id + ". The sum is " + query.want + "."
	}
	return "That is all of " + s.id + "."
}

// turn answers a request, or one time in ten fails to.
func (s *scenario) turn(r *rt.Request) rt.Turn {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tally.add("requests")
	s.leaked = s.leaked || strings.Contains(r.Body(), private)
	heard := 0
	for _, m := range r.Messages { // the body lacks those that a thread holds
		heard += strings.Count(m.JSON, steering)
	}
	s.heard = max(s.heard, heard)
	if r.Thread != "" {
		s.tally.add("thread: " + r.Thread)
	}
	turn := rt.Reply(append([]rt.Part{rt.Think("Let me see.")}, s.reply(r)...)...)
	if r.Batch != "" {
		return s.inBatch(turn)
	}
	if s.faults.IntN(10) != 0 {
		return turn
	}
	fault, at := pick(s.faults, "429", "529", "cut", "stall", "malformed"), s.faults.IntN(16)
	s.tally.add("fault: " + fault)
	return map[string]rt.Turn{
		"429":       rt.Fail(http.StatusTooManyRequests, "").RetryAfter(2 * time.Millisecond),
		"529":       pick(s.faults, rt.Fail(529, ""), turn.At(at, rt.ErrorEvent(529, "Overloaded"))),
		"cut":       turn.At(at, pick(s.faults, rt.Cut(), rt.End())),
		"stall":     pick(s.faults, turn.At(at, rt.Stall()), turn.Before(rt.Stall())),
		"malformed": turn.At(at, rt.Malformed()),
	}[fault]
}

func (s *scenario) reply(r *rt.Request) []rt.Part {
	switch subagent := strings.HasPrefix(r.Question, "SELECT"); {
	case subagent && len(r.Results) == 0:
		return []rt.Part{rt.Call("query_database", map[string]string{"sql": r.Question})}
	case subagent:
		return []rt.Part{rt.Text(r.Results[0].Text)}
	case s.plan && r.Replies == 0:
		return []rt.Part{rt.Text("I will call the tools, and then report.")}
	}
	for _, result := range r.Results {
		s.results[result.ID] = result
	}
	for _, round := range s.rounds {
		if _, done := s.results[round[0].id]; !done {
			var calls []rt.Part
			for _, a := range round {
				calls = append(calls, rt.Call(a.tool, a.input).ID(a.id))
			}
			return calls
		}
	}
	return []rt.Part{rt.Text(s.answer())}
}
