package server

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"io"
	"iter"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/reckontest"
)

const ada, bob = "token-of-ada-0123456789", "token-of-bob-0123456789"

// A site is a server, seen by the bearer of one token.
type site struct {
	*Server
	t      testing.TB
	client *http.Client
	url    string
	token  string
	header http.Header
}

// options vary a site. The zero value has a new journal and two tokens.
type options struct {
	Config
	agent   reckon.Config
	equip   func(context.Context, Workspace) ([]reckon.Tool, func(), error)
	asking  []reckon.Tool
	forget  func(string)
	catalog func(context.Context, Workspace) (Catalog, error)
	journal string
	dir     string
}

func openJournal(t testing.TB, where string) *journal.Store {
	t.Helper()
	store, err := journal.Open(context.Background(), cmp.Or(where, filepath.Join(t.TempDir(), "journal.db")))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { store.Close() })
	return store
}

func newRunner(t testing.TB, model *reckontest.Server, o options) *Runner {
	t.Helper()
	o.agent.BaseURL, o.agent.APIKey = model.URL, "dummy-key-for-tests"
	r, err := NewRunner(RunnerConfig{Journal: openJournal(t, o.journal), Agent: o.agent, Interactive: o.asking, Equip: o.equip, Forget: o.forget, Describe: o.catalog, Dir: cmp.Or(o.dir, t.TempDir())})
	if err != nil {
		t.Fatal(err)
	}
	return r
}

// newSite returns a site that nothing can reach yet.
func newSite(t testing.TB, model *reckontest.Server, o options) *site {
	t.Helper()
	o.Runner = newRunner(t, model, o)
	if o.Tokens == nil {
		o.Tokens = []Token{{Name: "ada", Secret: ada}, {Name: "bob", Secret: bob}}
	}
	s, err := New(o.Config)
	if err != nil {
		t.Fatal(err)
	}
	return &site{Server: s, t: t, token: ada, header: http.Header{}}
}

// stop interrupts the site's runs, and ends its streams.
func (s *site) stop() {
	now, cancel := context.WithCancel(context.Background())
	cancel()
	s.Shutdown(now)
}

// serve returns a site on loopback.
func serve(t testing.TB, model *reckontest.Server, o options) *site {
	t.Helper()
	s := newSite(t, model, o)
	web := httptest.NewServer(s)
	t.Cleanup(web.Close)
	t.Cleanup(s.stop)
	s.client, s.url = http.DefaultClient, web.URL
	return s
}

// simulate returns a site with no socket, for [synctest.Test]. Its responses come whole, once their handler has returned.
func simulate(t testing.TB, model *reckontest.Server, o options) *site {
	t.Helper()
	o.agent.HTTPClient = model.Client()
	s := newSite(t, model, o)
	t.Cleanup(s.stop)
	s.client, s.url = &http.Client{Transport: s}, "http://localhost"
	return s
}

func (s *site) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	r.Host = r.URL.Host
	s.ServeHTTP(w, r)
	resp := w.Result()
	resp.Request = r
	return resp, nil
}

func (s site) as(token string) *site {
	s.token = token
	return &s
}

func (s site) with(name, value string) *site {
	s.header = s.header.Clone()
	s.header.Set(name, value)
	return &s
}

func (s *site) send(method, path string, body io.Reader) *http.Response {
	s.t.Helper()
	req, err := http.NewRequestWithContext(s.t.Context(), method, s.url+path, body)
	if err != nil {
		s.t.Fatal(err)
	}
	req.Header, req.Host = s.header.Clone(), s.header.Get("Host")
	if s.token != "" {
		req.Header.Set("Authorization", "Bearer "+s.token)
	}
	resp, err := s.client.Do(req)
	if err != nil {
		s.t.Fatal(err)
	}
	return resp
}

// An answer is a response that has been read.
type answer struct {
	*http.Response
	t    testing.TB
	body string
}

func (s *site) do(method, path, body string) answer {
	s.t.Helper()
	resp := s.send(method, path, strings.NewReader(body))
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	if err != nil {
		s.t.Fatal(err)
	}
	return answer{resp, s.t, string(text)}
}

func (s *site) get(path string) answer        { s.t.Helper(); return s.do("GET", path, "") }
func (s *site) post(path, body string) answer { s.t.Helper(); return s.do("POST", path, body) }

// upload posts a form with a question and files, given as names and contents in turn.
func (s *site) upload(path, question string, files ...string) answer {
	s.t.Helper()
	return s.form(path, map[string]string{"question": question}, files...)
}

func (s *site) form(path string, fields map[string]string, files ...string) answer {
	s.t.Helper()
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for name, value := range fields {
		_ = form.WriteField(name, value)
	}
	for i := 0; i < len(files); i += 2 {
		part, _ := form.CreateFormFile("file", files[i])
		_, _ = io.WriteString(part, files[i+1])
	}
	form.Close()
	return s.with("Content-Type", form.FormDataContentType()).post(path, body.String())
}

// is checks the status, and that the body has each of the texts.
func (a answer) is(status int, texts ...string) answer {
	a.t.Helper()
	if a.StatusCode != status {
		a.t.Fatalf("%s %s: status %d, want %d: %.300s", a.Request.Method, a.Request.URL.Path, a.StatusCode, status, a.body)
	}
	for _, text := range texts {
		if !strings.Contains(a.body, text) {
			a.t.Fatalf("%s %s: no %q in %.500s", a.Request.Method, a.Request.URL.Path, text, a.body)
		}
	}
	return a
}

func parse[T any](a answer) (v T) {
	a.t.Helper()
	if err := json.Unmarshal([]byte(a.body), &v); err != nil {
		a.t.Fatalf("%v in %.300s", err, a.body)
	}
	return v
}

// run returns the path of the run that a request started.
func (a answer) run() string {
	a.t.Helper()
	return "/v1/runs/" + parse[started](a.is(http.StatusAccepted)).ID
}

func (s *site) ask(text string) string {
	s.t.Helper()
	return s.post("/v1/runs", `{"question":`+strconv.Quote(text)+`}`).run()
}

// events connects to a run's stream at once.
func (s *site) events(run string) iter.Seq[reckon.Event] {
	s.t.Helper()
	resp := s.send("GET", run+"/events", nil)
	if resp.StatusCode != http.StatusOK {
		s.t.Fatalf("events: status %d", resp.StatusCode)
	}
	return func(yield func(reckon.Event) bool) {
		defer resp.Body.Close()
		lines := bufio.NewScanner(resp.Body)
		lines.Buffer(nil, 1<<24)
		for id := 0; lines.Scan(); {
			switch field, value, _ := strings.Cut(lines.Text(), ": "); field {
			case "id":
				id, _ = strconv.Atoi(value)
			case "data":
				var e reckon.Event
				if err := json.Unmarshal([]byte(value), &e); err != nil || e.Seq != id {
					s.t.Errorf("event with id %d: %s: %v", id, value, err)
				}
				if id = 0; !yield(e) {
					return
				}
			}
		}
	}
}

// await follows a run to its end, and checks its status.
func (s *site) await(run string, want reckon.Status) reckon.Result {
	s.t.Helper()
	s.get(run + "/events").is(http.StatusOK)
	r := parse[reckon.Result](s.get(run).is(http.StatusOK))
	if r.Status != want {
		s.t.Fatalf("the run is %s (%s), want %s", r.Status, r.Error, want)
	}
	return r
}

// ample is how long anything may take on a loaded machine. Only a test that fails waits so long.
const ample = 2 * time.Minute

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(ample); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("never: %s", what)
		}
	}
}

// echo is a model that repeats each question.
func echo(t testing.TB) *reckontest.Server {
	return reckontest.Start(t, reckontest.Script(func(r *reckontest.Request) reckontest.Turn { return reckontest.Say("You asked: " + r.Question) }))
}

// held is a model that stops halfway through each answer until the gate is closed.
func held(t testing.TB) (*reckontest.Server, chan struct{}) {
	gate := make(chan struct{})
	return reckontest.Start(t, reckontest.Rounds(reckontest.Reply(reckontest.Text("First half. "), reckontest.Wait(gate), reckontest.Text("Second half.")))), gate
}

// untilDelta reads a run's stream up to its first delta of text, and returns the last id.
func (s *site) untilDelta(run string) (last int) {
	s.t.Helper()
	for e := range s.events(run) {
		if last = max(last, e.Seq); e.Kind == reckon.EventText {
			return last
		}
	}
	s.t.Fatal("the stream had no delta")
	return 0
}

// eachJournal runs a test on a new journal of each kind.
func eachJournal(t *testing.T, test func(t *testing.T, journal string)) {
	t.Run("sqlite", func(t *testing.T) { test(t, filepath.Join(t.TempDir(), "journal.db")) })
	t.Run("postgres", func(t *testing.T) { test(t, inPostgres(t)) })
}

// inPostgres returns the URL of a new journal.
func inPostgres(t testing.TB) string {
	where, err := url.Parse(os.Getenv("RECKON_TEST_POSTGRES"))
	if err != nil || where.Host == "" {
		t.Skip("set RECKON_TEST_POSTGRES to the URL of a PostgreSQL database")
	}
	database, schema := where.String(), "server_"+newID()
	t.Cleanup(func() { execute(t, "pgx", database, `DROP SCHEMA IF EXISTS `+schema+` CASCADE`) })
	query := where.Query()
	query.Set("search_path", schema)
	where.RawQuery = query.Encode()
	return where.String()
}

// execute changes a journal behind its server's back.
func execute(t testing.TB, driver, where, statements string) {
	t.Helper()
	if driver == "sqlite" {
		where += "?_pragma=busy_timeout(30000)"
	}
	db, err := sql.Open(driver, where)
	if err == nil {
		defer db.Close()
		_, err = db.Exec(statements)
	}
	if err != nil {
		t.Fatal(err)
	}
}
