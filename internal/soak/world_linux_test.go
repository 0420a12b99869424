package soak

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/record"
	"github.com/reckon/reckon/tools/data"
	"github.com/reckon/reckon/tools/mcp"
	"github.com/reckon/reckon/tools/python"
)

// TestMain lets the test binary be the MCP server.
func TestMain(m *testing.M) {
	if os.Getenv("SOAK_ROLE") != "mcp" {
		os.Exit(m.Run())
	}
	double := reckon.NewTool("double", "Doubles n.", func(_ context.Context, in number) (int, error) { return 2 * in.N, nil })
	double.ReadOnly = true
	if err := mcp.Serve(context.Background(), must(reckon.New(reckon.Config{Tools: []reckon.Tool{double}})), os.Stdin, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

type number struct {
	N int `json:"n"`
}

// A setup is how one of the agents differs from the others.
type setup struct {
	model          string
	depth          reckon.Depth
	plan, approver bool
	tight          bool // it has no cache, and a cap that pays for about three replies
}

var (
	tightCaps = map[string]float64{"claude-opus-5-5": 0.05, "claude-sonnet-5-5": 0.025, "claude-haiku-4-5": 0.016}
	depths    = []reckon.Depth{reckon.Auto, reckon.Off, reckon.Quick, reckon.Standard, reckon.Deep, reckon.Maximum}
	began     = time.Now()
)

func (s setup) cap() float64 {
	if s.tight {
		return tightCaps[s.model]
	}
	return 100
}

// now is a day on which none of the models has retired.
func now() time.Time { return time.Date(2026, 10, 1, 0, 0, 0, 0, time.UTC).Add(time.Since(began)) }

// A world is what all the runs share, as they would in a service.
type world struct {
	store     *journal.Store
	agents    map[setup]*reckon.Agent
	transport *http.Transport
	standIns  sync.Map // each run has its own, which keeps its bill
}

// newWorld returns a world that lasts as long as t.
func newWorld(t *testing.T, dir string) *world {
	w := &world{agents: map[setup]*reckon.Agent{}, transport: &http.Transport{MaxIdleConnsPerHost: atOnce}}
	t.Cleanup(w.transport.CloseIdleConnections)
	api := httptest.NewServer(w)
	t.Cleanup(api.Close)
	w.store = must(journal.Open(t.Context(), filepath.Join(dir, "journal.db")))
	t.Cleanup(func() { w.store.Close() })

	var csv strings.Builder
	csv.WriteString("id,n\n")
	for n := range largest + 1 {
		fmt.Fprintf(&csv, "row%d,%d\n", n, n)
	}
	path := filepath.Join(dir, "numbers.csv")
	must(0, os.WriteFile(path, []byte(csv.String()), 0o600))
	db := must(data.Open(t.Context(), data.Config{Sources: []data.Source{must(data.ParseSource(path))}, CacheDir: filepath.Join(dir, "cache")}))
	t.Cleanup(func() { db.Close() })
	servers := must(mcp.Connect(t.Context(), mcp.Config{"maths": {
		Command: must(os.Executable()), Env: map[string]string{"SOAK_ROLE": "mcp"}, Trusted: true,
	}}, nil))
	t.Cleanup(func() { servers.Close() })
	sandbox := must(python.New(python.Config{Python: os.Getenv("RECKON_PYTHON"), MaxInterpreters: 2}))
	t.Cleanup(func() { sandbox.Close() })

	pay := reckon.NewTool("pay", "Pays invoice n.", func(ctx context.Context, in number) (string, error) {
		scenarioOf(ctx).pay(in.N)
		return "paid", nil
	})
	pay.NeedsApproval = func(json.RawMessage) bool { return true }

	base := reckon.Config{
		BaseURL: api.URL, APIKey: "soak", HTTPClient: &http.Client{Transport: w}, Journal: w, Now: now, Threads: new(true),
		Retries: 20, RetryDelay: time.Millisecond, StallTimeout: time.Second, Tools: []reckon.Tool{db.Tool()},
	}
	for model := range tightCaps {
		base.Model = model
		cfg := base
		subagent := must(reckon.New(base))
		consult := subagent.AsTool("consult", "Works out a sum.")
		consult.ReadOnly = true
		cfg.Tools = append(servers.Tools(), db.Tool(), sandbox.Tool(), pay, consult, subagent.AsTool("delegate", "Works out a sum."), reckon.Tool{Name: "ask", External: true})
		cfg.Verify = reckon.VerifyFlag
		cfg.Fallback = []string{map[bool]string{false: "claude-sonnet-5-5", true: "claude-haiku-5-5"}[model == "claude-sonnet-5-5"]}
		cfg.Hooks = []reckon.Hooks{{
			BeforeSend: func(_ context.Context, text string) (string, error) {
				return strings.ReplaceAll(text, private, "[masked]"), nil
			},
		}}
		for _, depth := range depths {
			for bits := range 8 {
				s := setup{model, depth, bits&1 != 0, bits&2 != 0, bits&4 != 0}
				cfg.Depth, cfg.Plan, cfg.MaxCost, cfg.Approve = depth, s.plan, s.cap(), nil
				cfg.Cache, cfg.System = base.Cache, ""
				if s.tight {
					cfg.Cache = claude.CacheOff
				} else if depth == reckon.Auto || depth == reckon.Quick {
					cfg.System = strings.Repeat("Be exact. ", 3500) // which is long enough for a thread
				}
				if s.approver {
					cfg.Approve = func(_ context.Context, call reckon.Call) error { return decide(call) }
				}
				w.agents[s] = must(reckon.New(cfg))
			}
		}
	}
	return w
}

// private is masked by a hook, so the model must never read it.
const private = "4111-1111"

// decide approves the payment of even invoices.
func decide(call reckon.Call) error {
	var in number
	must(0, json.Unmarshal(call.Input, &in))
	if in.N%2 != 0 {
		return errors.New("it is odd")
	}
	return nil
}

// RoundTrip marks a request with its run, for ServeHTTP.
func (w *world) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	s := scenarioOf(r.Context())
	r.Header.Set("Soak-Run", s.id)
	if strings.Contains(r.URL.Path, "/batches") {
		return s.aboutBatch(w.transport, r)
	}
	return w.transport.RoundTrip(r)
}

func (w *world) ServeHTTP(out http.ResponseWriter, r *http.Request) {
	if standIn, ok := w.standIns.Load(r.Header.Get("Soak-Run")); ok { // or the client has long since left
		standIn.(http.Handler).ServeHTTP(out, r)
	}
}

// Claim makes the world a journal that stores nothing for a run that has crashed.
func (w *world) Claim(ctx context.Context, id string, known int) (reckon.Claim, []record.Entry, error) {
	claim, entries, err := w.store.Claim(ctx, id, known)
	return fragile{claim, &scenarioOf(ctx).crashed}, entries, err
}

var errCrashed = errors.New("crashed")

type fragile struct {
	reckon.Claim
	crashed *atomic.Bool
}

func (f fragile) Append(ctx context.Context, entries []record.Entry, ended *reckon.Result) error {
	if f.crashed.Load() {
		return errCrashed
	}
	return f.Claim.Append(ctx, entries, ended)
}
