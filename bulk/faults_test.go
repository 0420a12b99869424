//go:build unix

package bulk_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	rt "github.com/reckon/reckon/reckontest"
)

const batchesPath = "/v1/messages/batches"

// foreign is the question in the batches of another application.
const foreign = "Not ours."

// creationFaults are what can become of a request to create a batch. One that is late
// is listed only some seconds after its client has lost it. A twin is a foreign batch of the same size.
var creationFaults = []string{
	"429", "529", "lost", "lost, with a twin", "answer lost", "answer lost, with a twin", "answer garbled", "500 though taken",
	"504 and late", "late, with a twin", "killed and lost", "killed and late",
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

// A faultyAPI is the stand-in behind a network that spoils requests about batches. It follows its client's clock.
type faultyAPI struct {
	*rt.Server
	count  func(string)
	clock  atomic.Pointer[time.Time]
	spoilt atomic.Bool // some creation has had a fault, as the first always does

	mu     sync.Mutex // held throughout a request about batches
	random *rand.Rand
	faults int // creations that have been spoilt, plus the place in creationFaults of the first
	client *os.Process
	late   []lateBatch

	rolling     sync.Mutex // guards the model's state
	rolls       *rand.Rand
	failures    map[string]int // by question
	doomedTries int
}

type lateBatch struct {
	due    time.Time
	header http.Header
	body   string
}

func newFaultyAPI(t *testing.T, firstFault int, random *rand.Rand, count func(string)) *faultyAPI {
	a := &faultyAPI{count: count, random: random, faults: firstFault, rolls: rand.New(rand.NewPCG(random.Uint64(), 0)), failures: map[string]int{}}
	a.clock.Store(new(time.Date(2026, 10, 1, 0, 0, 0, 0, time.UTC)))
	skew := pick(random, -20*time.Minute, 0, 20*time.Minute)
	a.Server = rt.Config{
		Seed: random.Uint64(), Now: func() time.Time { return a.now().Add(skew) }, BatchTime: pick(random, 0, time.Minute, 5*time.Minute),
	}.Start(t, rt.Script(a.turn))
	return a
}

func (a *faultyAPI) now() time.Time { return *a.clock.Load() }

// advance moves the clock on, and lets the API take in the batches that are late.
func (a *faultyAPI) advance(to time.Time) {
	if to.After(a.now()) {
		a.clock.Store(&to)
	}
	for len(a.late) > 0 && !a.late[0].due.After(to) {
		a.call(http.MethodPost, batchesPath, a.late[0].header, a.late[0].body)
		a.late = a.late[1:]
	}
}

// finish has every batch run and billed, also one that no client has looked at.
func (a *faultyAPI) finish() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for range 2 {
		a.advance(a.now().Add(time.Hour))
	}
	a.call(http.MethodGet, batchesPath, http.Header{"Anthropic-Version": {"2023-06-01"}}, "")
}

func (a *faultyAPI) call(method, target string, header http.Header, body string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(method, target, strings.NewReader(body)), httptest.NewRecorder()
	r.Header = header
	a.Server.ServeHTTP(w, r)
	return w
}

func (a *faultyAPI) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !strings.HasPrefix(r.URL.Path, batchesPath) {
		a.Server.ServeHTTP(w, r)
		return
	}
	body, err := io.ReadAll(r.Body)
	if err != nil { // its client has been killed
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.advance(must(time.Parse(time.RFC3339Nano, r.Header.Get("Clock"))))
	switch {
	case r.Method == http.MethodPost && (!a.spoilt.Swap(true) || a.random.IntN(3) == 0):
		a.spoilCreation(w, r, string(body))
	case r.Method == http.MethodGet && a.random.IntN(5) == 0:
		a.spoilAnswer(w, r)
	default:
		answer := a.call(r.Method, r.URL.String(), r.Header, string(body))
		w.WriteHeader(answer.Code)
		_, _ = answer.Body.WriteTo(w)
	}
}

func (a *faultyAPI) spoilCreation(w http.ResponseWriter, r *http.Request, body string) {
	fault := creationFaults[a.faults%len(creationFaults)]
	a.faults++
	a.count(fault)
	has := func(word string) bool { return strings.Contains(fault, word) }
	if has("twin") {
		var rows []string
		for i := range gjson.Get(body, "requests.#").Int() {
			rows = append(rows, fmt.Sprintf(`{"custom_id":"r%d","params":{"model":"claude-haiku-5-5","max_tokens":9,"messages":[{"role":"user","content":%q}]}}`, i, foreign))
		}
		a.call(r.Method, batchesPath, r.Header, `{"requests":[`+strings.Join(rows, ",")+`]}`)
	}
	if has("late") {
		a.late = append(a.late, lateBatch{a.now().Add(time.Duration(3+a.random.IntN(20)) * time.Second), r.Header, body})
	} else if has("answer") || has("taken") {
		a.call(r.Method, batchesPath, r.Header, body)
	}
	var status int
	switch _, err := fmt.Sscan(fault, &status); {
	case err == nil:
		if has("taken") {
			w.Header().Set("X-Should-Retry", "false")
		}
		w.WriteHeader(status)
	case has("garbled"):
		fmt.Fprint(w, `{"type":"message_batch","id":"msgba`)
	case has("killed"):
		_ = a.client.Kill()
		fallthrough
	default:
		panic(http.ErrAbortHandler)
	}
}

func (a *faultyAPI) spoilAnswer(w http.ResponseWriter, r *http.Request) {
	text := a.call(r.Method, r.URL.String(), r.Header, "").Body.String()
	switch {
	case a.random.IntN(3) == 0:
		w.WriteHeader(pick(a.random, 429, 500, 529))
	case strings.HasSuffix(r.URL.Path, "/results"): // as when a proxy has lost the rest
		a.count("results end early")
		lines := strings.SplitAfter(text, "\n")
		fmt.Fprint(w, strings.Join(lines[:a.random.IntN(len(lines)-1)], ""))
	case r.URL.Path == batchesPath:
		a.count("list is garbled")
		fmt.Fprint(w, pick(a.random, text[:len(text)/4], "<html>Please wait.</html>"))
	default:
		panic(http.ErrAbortHandler)
	}
}
