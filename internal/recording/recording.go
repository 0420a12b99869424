// Package recording gives tests the recorded Messages API traffic of the
// public corpus. A test that asks for it is skipped where the corpus is absent.
package recording

import (
	"encoding/json"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/corpus"
	"github.com/reckon/reckon/internal/recording/events"
)

// A Recording is the traffic of one test of an open-source project.
type Recording struct {
	Name      string // the file's name without .json
	Tags      []string
	Exchanges []Exchange
}

// An Exchange is a request and its response.
type Exchange struct {
	Request  Request
	Response Response
}

// A Request is what the client sent.
type Request struct {
	Betas []string        // empty also where they were not recorded
	Body  json.RawMessage // nil where only the response was recorded
}

// A Response is what the API answered.
type Response struct {
	Status      int
	ContentType string `json:"content_type"`
	Body        string // JSON, or server-sent events
}

// Streamed reports whether the body is server-sent events.
func (r Response) Streamed() bool { return strings.HasPrefix(r.ContentType, "text/event-stream") }

// Stream returns the body that a streaming request would have got: a JSON
// message becomes events, while events and errors stay as they are.
func (r Response) Stream() string {
	if r.Streamed() || r.Status != http.StatusOK {
		return r.Body
	}
	return events.Join(events.Of(r.Body, nil))
}

// Load returns the recording of that name.
func Load(t testing.TB, name string) Recording {
	t.Helper()
	r := Recording{Name: name}
	if err := json.Unmarshal(corpus.Read(t, "recordings/"+name+".json"), &r); err != nil {
		t.Fatalf("recording %s: %v", name, err)
	}
	for i := range r.Exchanges {
		if request := &r.Exchanges[i].Request; string(request.Body) == "null" {
			request.Body = nil
		}
	}
	return r
}

// All returns, in order of name, the recordings that have every one of the
// tags. It fails the test if there are none.
func All(t testing.TB, tags ...string) []Recording {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(corpus.Path(t, "recordings"), "*.json"))
	if err != nil {
		t.Fatal(err)
	}
	var all []Recording
	for _, file := range files {
		r := Load(t, strings.TrimSuffix(filepath.Base(file), ".json"))
		if !slices.ContainsFunc(tags, func(tag string) bool { return !slices.Contains(r.Tags, tag) }) {
			all = append(all, r)
		}
	}
	if len(all) == 0 {
		t.Fatalf("no recording has the tags %q", tags)
	}
	return all
}
