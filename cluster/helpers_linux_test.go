package cluster

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	pathpkg "path"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/reckon/reckon"
	rt "github.com/reckon/reckon/reckontest"
)

// ample is how long anything may take on a loaded machine.
const ample = 2 * time.Minute

// keyPrefix and a process's name make its dummy API key, by which the model knows who asks.
const keyPrefix = "dummy-key-of-"

func workerOf(r *rt.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "+keyPrefix)
}

// A lab is one test's cluster: a journal, a model, and a world that tools act on.
type lab struct {
	t     *testing.T
	role  role // what its processes share
	model *rt.Server

	mu      sync.Mutex
	effects map[string][]string      // the workers that had each
	holds   map[string]chan struct{} // effects that do not return before these close
}

func newLab(t *testing.T, turns ...rt.Turn) *lab {
	t.Helper()
	if _, err := exec.LookPath("temporal"); err != nil {
		t.Skip("needs Temporal's command, temporal, on the PATH")
	}
	l := &lab{t: t, effects: map[string][]string{}, holds: map[string]chan struct{}{}}
	l.role.Journal = newSchema(t)
	t.Parallel()
	l.model = rt.Config{Keep: 100}.Start(t, turns...)
	world := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		key := r.FormValue("key")
		l.mu.Lock()
		l.effects[key] = append(l.effects[key], r.FormValue("worker"))
		hold := l.holds[key]
		l.mu.Unlock()
		if hold != nil {
			select {
			case <-hold:
			case <-r.Context().Done():
			}
		}
	}))
	t.Cleanup(world.Close)
	l.role.Temporal, l.role.Model, l.role.World = sharedTemporal(), l.model.URL, world.URL
	return l
}

// newSchema returns the URL of an empty journal.
func newSchema(t *testing.T) string {
	t.Helper()
	database := os.Getenv("RECKON_TEST_POSTGRES")
	if database == "" {
		t.Skip("RECKON_TEST_POSTGRES is not set; source .ci/databases")
	}
	schema := "cluster_" + strings.ToLower(rand.Text())
	t.Cleanup(func() { count(database, `DROP SCHEMA IF EXISTS `+schema+` CASCADE`) })
	u := must(url.Parse(database))
	query := u.Query()
	query.Set("search_path", schema)
	u.RawQuery = query.Encode()
	return u.String()
}

// count runs a statement, and returns how many rows it gave.
func count(database, statement string) int {
	ctx := context.Background()
	conn := must(pgx.Connect(ctx, database))
	defer conn.Close(ctx)
	return int(must(conn.Exec(ctx, statement)).RowsAffected())
}

// hold keeps an effect from returning until the channel is closed.
func (l *lab) hold(key string) chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.holds[key] = make(chan struct{})
	return l.holds[key]
}

// actors returns the workers that had an effect.
func (l *lab) actors(key string) []string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.effects[key])
}

func (l *lab) wantActors(key string, want ...string) {
	l.t.Helper()
	if got := l.actors(key); !slices.Equal(got, want) {
		l.t.Errorf("the effect %q was had by %q, want %q", key, got, want)
	}
}

func (l *lab) worker(name string, cfg WorkerConfig) *process {
	l.t.Helper()
	r := l.role
	r.Name, r.Worker = name, &cfg
	p, _ := spawn(l.t, r)
	return p
}

// A site is a server's process, and a client of it.
type site struct {
	*process
	t   *testing.T
	url string
}

func (l *lab) server() *site {
	l.t.Helper()
	r := l.role
	r.Name = "a server"
	p, url := spawn(l.t, r)
	return &site{p, l.t, url}
}

func (s *site) try(method, path string, body any, header ...string) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 3*ample)
	s.t.Cleanup(cancel)
	var content io.Reader
	if body != nil {
		content = strings.NewReader(string(must(json.Marshal(body))))
	}
	req := must(http.NewRequestWithContext(ctx, method, s.url+pathpkg.Join("/v1/runs", path), content))
	header = append(header, "Authorization", "Bearer "+token, "Content-Type", "application/json")
	for pair := range slices.Chunk(header, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	return http.DefaultClient.Do(req)
}

func (s *site) send(method, path string, body any) (status int, answer string) {
	s.t.Helper()
	resp, err := s.try(method, path, body)
	if err != nil {
		s.t.Fatal(err)
	}
	defer resp.Body.Close()
	return resp.StatusCode, string(must(io.ReadAll(resp.Body)))
}

// ok sends a request that must succeed, and returns as much of a result as its answer has.
func (s *site) ok(method, path string, body any) (r reckon.Result) {
	s.t.Helper()
	status, answer := s.send(method, path, body)
	if status > 299 {
		s.t.Fatalf("%s %s: %d %s", method, path, status, answer)
	}
	check(json.Unmarshal([]byte(answer), &r))
	return r
}

type object = map[string]any

func (s *site) ask(question string) (id string) {
	s.t.Helper()
	return s.ok("POST", "", object{"question": question}).ID
}

// await waits for a run to end or park, which it must do with the status.
func (s *site) await(id string, want reckon.Status) (r reckon.Result) {
	s.t.Helper()
	eventually(s.t, "the end of the run", func() bool {
		r = s.ok("GET", "/"+id, nil)
		return r.Status != reckon.Running
	})
	if r.Status != want {
		s.t.Fatalf("the run is %s (%s), want %s", r.Status, r.Error, want)
	}
	return r
}

// events opens a stream at once, and yields its events until it ends or breaks off.
func (s *site) events(id string, after int) iter.Seq[reckon.Event] {
	resp := must(s.try("GET", "/"+id+"/events", nil, "Last-Event-ID", fmt.Sprint(after)))
	lines := bufio.NewReader(resp.Body)
	return func(yield func(reckon.Event) bool) {
		defer resp.Body.Close()
		for {
			line, err := lines.ReadString('\n')
			if err != nil {
				return
			}
			if data, ok := strings.CutPrefix(line, "data: "); ok {
				var e reckon.Event
				if check(json.Unmarshal([]byte(data), &e)); !yield(e) {
					return
				}
			}
		}
	}
}

// awaitListeners waits until so many servers would get live events.
func (l *lab) awaitListeners(n int) {
	l.t.Helper()
	eventually(l.t, "the servers to listen", func() bool { return count(l.role.Journal, `SELECT `+listeners) == n })
}

// listeners are the sessions that listen to the journal's channel.
const listeners = `FROM pg_stat_activity WHERE state = 'idle' AND query = (SELECT 'LISTEN ' || quote_ident(name) FROM channel)`

func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(ample); !happened(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

// receive returns the next value of a channel.
func receive[T any](t *testing.T, what string, c <-chan T) (v T) {
	t.Helper()
	select {
	case v = <-c:
	case <-time.After(ample):
		t.Fatalf("waited in vain for %s", what)
	}
	return v
}

// mark returns a part of a reply, and a channel that closes when the reply gets there.
func mark() (rt.Part, <-chan struct{}) {
	reached := make(chan struct{})
	return rt.Do(sync.OnceFunc(func() { close(reached) })), reached
}

// echo answers with the result of the last call.
var echo = rt.Script(func(r *rt.Request) rt.Turn { return rt.Say(cmp.Or(r.Results[0].Text, "nothing")) })

func calling(tool, key string) rt.Turn { return rt.Reply(rt.Call(tool, keyed{key})) }
