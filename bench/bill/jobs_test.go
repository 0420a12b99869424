package bill

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	rt "github.com/reckon/reckon/reckontest"
)

const (
	model         = "claude-opus-5-5"
	bytesPerToken = 4
	latency       = 1500 * time.Millisecond // of each reply, which begins after a third of that
	batchHitRate  = 0.8
)

// A job is the same work for every runtime. Its exported fields go to the Python driver too.
type job struct {
	name     string
	limits   rt.Limits
	overload time.Duration
	rounds   int           // replies that call the tool, before each answer
	lingers  time.Duration // how long a chat stays open after its last answer

	Model, System string
	Text          string          // of each question, after its number
	Result        string          // of each call, after its key; "" for no tool
	Answer        string          // JSON, if the answer is Typed
	Typed         bool            // as an invoice
	Runs          int             // conversations
	AtOnce        int             // as the application starts them
	Pauses        []time.Duration // between a conversation's questions

	Tuned tuning
}

// A tuning is what someone who knows the job would set, by the docs of the API and the runtime.
type tuning struct {
	Lifetime   string // of the cache
	PrefixOnly bool   // only the system prompt is cached
	AtOnce     int    // runs, to stay under the rate limit
	Retries    int
}

// A mode is how a runtime is set up.
type mode string

const (
	plain   mode = "as it comes"
	tuned   mode = "tuned"
	batched mode = "with batches"
)

type invoice struct {
	Vendor  string  `json:"vendor"`
	Total   float64 `json:"total"`
	Summary string  `json:"summary"`
}

type lookupInput struct {
	Key string `json:"key"`
}

const lookupDescription = "Returns the record with a key."

// jobs returns the set, with so many extractions, and so many rounds in the long run.
func jobs(seed uint64, rows, rounds int) []*job {
	random := rand.New(rand.NewPCG(seed, 18))
	prose := func(tokens int) string {
		words := strings.Fields("the sales of each region rose fell by half in March after a late order was paid and shipped")
		var text strings.Builder
		for text.Len() < tokens*bytesPerToken {
			text.WriteString(words[random.IntN(len(words))] + " ")
		}
		return text.String() + "so."
	}
	pauses := make([]time.Duration, 19)
	for i := range pauses {
		pauses[i] = time.Minute + time.Duration(random.Int64N(int64(39*time.Minute)))
	}
	all := []*job{
		{name: "300 runs at once, 20 requests a second", Runs: 300, rounds: 1, System: prose(1500), Result: prose(250),
			limits: rt.Limits{Requests: 1200, Burst: time.Second}, Tuned: tuning{AtOnce: 30}},
		{name: "20 runs in 40 s of overload", Runs: 20, rounds: 1, System: prose(1500), Result: prose(250), overload: 40 * time.Second},
		{name: "200 runs at once on one prompt", Runs: 200, rounds: 1, System: prose(3000), Result: prose(250)},
		{name: fmt.Sprint(rows, " typed extractions"), Runs: rows, AtOnce: 50, System: prose(1000), Text: prose(1000), Typed: true,
			Answer: fmt.Sprintf(`{"vendor":"Acme","total":12.5,"summary":%q}`, prose(100)), Tuned: tuning{PrefixOnly: true}},
		{name: fmt.Sprint("One run of ", rounds, " rounds"), Runs: 1, rounds: rounds, System: prose(1500), Result: prose(2000)},
		{name: "A chat of 20 questions, 1 to 40 minutes apart", Runs: 1, rounds: 2, System: prose(3000), Result: prose(1000), Pauses: pauses,
			Tuned: tuning{Lifetime: "1h"}},
	}
	for _, j := range all {
		j.Model, j.Tuned.Retries = model, 20
		if !j.Typed {
			j.Text, j.Answer = prose(30), prose(150)
		}
		if j.AtOnce == 0 {
			j.AtOnce = j.Runs
		}
		if j.Tuned.AtOnce == 0 {
			j.Tuned.AtOnce = j.AtOnce
		}
		if j.Tuned.Lifetime == "" {
			j.Tuned.Lifetime = "5m"
		}
	}
	return all
}

func (j *job) question(run, turn int) string {
	return fmt.Sprintf("Case %d, question %d: %s", run, turn, j.Text)
}

// turn is the model.
func (j *job) turn(r *rt.Request) rt.Turn {
	part := rt.Text(j.Answer)
	if r.Round < j.rounds {
		part = rt.Call("lookup", lookupInput{fmt.Sprint("record ", r.Replies)})
	} else if r.Offers("final_result") { // Pydantic AI may take a typed answer as a call
		part = rt.Call("final_result", j.Answer)
	}
	if r.Batch != "" {
		return rt.Reply(part)
	}
	return rt.Reply(rt.Sleep(latency*2/3), part).Before(rt.Sleep(latency / 3))
}

// each does the runs from first up to last, so many at a time, and returns how many got their answers.
func each(first, last, atOnce int, run func(int) bool) int {
	var next, finished atomic.Int64
	var wg sync.WaitGroup
	for range atOnce {
		wg.Go(func() {
			for i := first + int(next.Add(1)) - 1; i < last; i = first + int(next.Add(1)) - 1 {
				if run(i) {
					finished.Add(1)
				}
			}
		})
	}
	wg.Wait()
	return int(finished.Load())
}
