package reckontest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/redact"
)

// A Recording keeps a test's traffic with the real API in a file, and plays it
// back with no key and no network.
//
//	var record = flag.Bool("record", false, "ask the real API, and rewrite testdata")
//
//	client := reckontest.Recording{File: "testdata/price.json", Record: *record}.Client(t)
//	agent, err := reckon.New(reckon.Config{HTTPClient: client, APIKey: cmp.Or(os.Getenv("ANTHROPIC_API_KEY"), "test")})
//
// A request that differs from every recorded one fails the test, as does a
// recorded one that is never made. Their order is free, so runs may be concurrent.
//
// The file has no host, no query and no header but the API's version and betas.
// Bodies lose the credentials of the requests' headers and queries, and what
// package redact finds. Read the file before you publish it all the same.
type Recording struct {
	File string
	// Record sends the requests on, and replaces File when the test ends.
	Record bool
	// Redact adds secrets and patterns to remove. They are also removed from a
	// request before it is compared, so a pattern can stand for a date or an id
	// that differs between runs.
	Redact redact.Config
	// Transport sends the requests that are recorded; by default, [http.DefaultTransport].
	Transport http.RoundTripper
}

// Client returns an HTTP client that records or plays back until the test ends.
func (r Recording) Client(t TB) *http.Client {
	t.Helper()
	p := &player{Recording: r, fail: t.Errorf}
	if !r.Record {
		data, err := os.ReadFile(r.File)
		if err == nil {
			err = json.Unmarshal(data, &p.takes)
		}
		if err != nil {
			t.Fatalf("reckontest: record %s first: %v", r.File, err)
		}
	}
	t.Cleanup(func() {
		if err := p.close(); err != nil {
			t.Errorf("reckontest: %s: %v", r.File, err)
		}
	})
	return &http.Client{Transport: p}
}

// A take is a request and its response, without their secrets.
type take struct {
	Request  json.RawMessage `json:"request"`
	Response response        `json:"response"`
}

type player struct {
	Recording
	fail func(format string, args ...any)

	mu    sync.Mutex
	takes []take // recorded so far, or still to be played
}

func (p *player) RoundTrip(r *http.Request) (*http.Response, error) {
	var body []byte
	if r.Body != nil {
		var err error
		body, err = io.ReadAll(r.Body)
		if err := errors.Join(err, r.Body.Close()); err != nil {
			return nil, fmt.Errorf("reckontest: reading the request: %w", err)
		}
	}
	config := p.Redact
	config.Secrets = append(credentialsOf(r), config.Secrets...)
	hide := redact.New(config)
	request, err := describeRequest(r, body, hide)
	if err != nil {
		return p.refuse(r, err)
	}
	if p.Record {
		return p.record(r, body, request, hide)
	}
	return p.play(r, request)
}

// credentialsOf returns what may be secret in a request's headers and query. A
// short value, such as the placeholder for a key during playback, is an ordinary word.
func credentialsOf(r *http.Request) (found []string) {
	for name, values := range r.Header {
		name = strings.ToLower(name)
		if strings.Contains(name, "key") || strings.Contains(name, "token") || strings.Contains(name, "auth") {
			found = append(found, values[0][strings.LastIndexByte(values[0], ' ')+1:]) // after a scheme, such as Bearer
		}
	}
	for _, values := range r.URL.Query() {
		found = append(found, values...)
	}
	const shortest = 16
	return slices.DeleteFunc(found, func(s string) bool { return len(s) < shortest })
}

// describeRequest returns all that counts of a request, as JSON.
func describeRequest(r *http.Request, body []byte, hide *redact.Redactor) (json.RawMessage, error) {
	path := r.URL.Path
	if i := strings.LastIndex(path, "/v1/"); i > 0 { // what comes before belongs to a gateway, and may hold a key
		path = path[i:]
	}
	if len(body) > 0 && !json.Valid(body) {
		return nil, fmt.Errorf("the body of %s %s is not JSON", r.Method, hide.String(path))
	}
	betas := slices.DeleteFunc(betasOf(r.Header), func(beta string) bool { return strings.HasPrefix(beta, "oauth-") }) // a login adds it, and playback has none
	return json.Marshal(struct {
		Method  string          `json:"method"`
		Path    string          `json:"path"`
		Version string          `json:"version"`
		Betas   []string        `json:"betas,omitempty"`
		Body    json.RawMessage `json:"body,omitempty"`
	}{r.Method, hide.String(path), r.Header.Get("Anthropic-Version"), slices.Sorted(slices.Values(betas)), hide.JSON(body)})
}

// record passes the response on once it has arrived whole. One that breaks off is not kept.
func (p *player) record(r *http.Request, body, request []byte, hide *redact.Redactor) (*http.Response, error) {
	r = r.Clone(r.Context())
	if len(body) > 0 {
		r.Body = io.NopCloser(bytes.NewReader(body))
	}
	r.Header.Del("Accept-Encoding") // so that the transport decompresses
	live, err := cmp.Or(p.Transport, http.DefaultTransport).RoundTrip(r)
	if err != nil {
		return nil, err
	}
	defer live.Body.Close()
	data, err := io.ReadAll(live.Body)
	if err != nil {
		return nil, err
	}
	kept, err := keepResponse(live, string(data), hide)
	if err != nil {
		return p.refuse(r, err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.takes, live.Body = append(p.takes, take{request, kept}), io.NopCloser(bytes.NewReader(data))
	return live, nil
}

func (p *player) play(r *http.Request, request []byte) (*http.Response, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	nearest, most := "no recorded request is left", -1
	for i, t := range p.takes {
		d := difference{}
		d.find("", gjson.ParseBytes(request), gjson.ParseBytes(t.Request))
		if d.first == "" {
			p.takes = slices.Delete(p.takes, i, i+1)
			return t.Response.http(r), nil
		} else if d.same > most {
			nearest, most = d.first, d.same
		}
	}
	return p.refuse(r, fmt.Errorf("a request is not in the recording: %s", nearest))
}

// refuse fails the test, and answers with a status that no client tries again.
func (p *player) refuse(r *http.Request, err error) (*http.Response, error) {
	e := refuse(http.StatusBadRequest, "reckontest: %s: %v", p.File, err)
	p.fail("%v", e)
	return response{Status: e.status, Body: []byte(`{"type":"error",` + e.member() + "}")}.http(r), nil
}

func (p *player) close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case !p.Record && len(p.takes) > 0:
		return fmt.Errorf("%d recorded requests were not made", len(p.takes))
	case !p.Record:
		return nil
	case len(p.takes) == 0:
		return errors.New("nothing was recorded, so the file is left as it was")
	}
	data, err := json.MarshalIndent(p.takes, "", "\t")
	if err == nil {
		err = os.MkdirAll(filepath.Dir(p.File), 0o755)
	}
	if err == nil {
		err = os.WriteFile(p.File, append(data, '\n'), 0o644)
	}
	return err
}

// A difference compares JSON values. The order of keys counts, as it does for the cache.
type difference struct {
	first string // in words; empty if there is none
	same  int    // how many values are equal
}

func (d *difference) find(path string, got, want gjson.Result) {
	if got.Type != gjson.JSON || want.Type != gjson.JSON || got.IsArray() != want.IsArray() {
		g, w := got.Raw, want.Raw
		if got.Type == gjson.String && want.Type == gjson.String {
			g, w = got.Str, want.Str
		}
		d.note(path, g, w)
		return
	}
	if got.IsObject() {
		d.note("the keys of "+path, got.Get("@keys").Raw, want.Get("@keys").Raw)
		wanted := want.Map()
		for key, value := range got.ForEach {
			d.find(strings.TrimPrefix(path+"."+key.Str, "."), value, wanted[key.Str])
		}
		return
	}
	g, w := got.Array(), want.Array()
	for i := range min(len(g), len(w)) {
		d.find(fmt.Sprint(path, ".", i), g[i], w[i])
	}
	d.note("the length of "+path, fmt.Sprint(len(g)), fmt.Sprint(len(w)))
}

func (d *difference) note(path, got, want string) {
	if got == want {
		d.same++
		return
	}
	at := 0
	for at < min(len(got), len(want)) && got[at] == want[at] {
		at++
	}
	at = max(0, at-40)
	d.first = cmp.Or(d.first, fmt.Sprintf("%s is %.120q, and was %.120q", path, got[at:], want[at:]))
}
