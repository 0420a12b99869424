package reckontest_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon"
	rt "github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/redact"
)

// A spy is a test that keeps its failures.
type spy struct {
	*testing.T
	failures []string
	cleanup  func()
}

func (s *spy) Errorf(format string, args ...any) {
	s.failures = append(s.failures, fmt.Sprintf(format, args...))
}
func (s *spy) Cleanup(f func()) { s.cleanup = f }

func TestRecording(t *testing.T) {
	const key, listed = "the-key-of-this-organization", "a listed secret, long enough to be split between the deltas of a stream, wherever it may begin in a block"
	token := "ghp_" + strings.Repeat("a1B2", 9)
	live := rt.Config{Key: key}.Start(t,
		rt.Fail(529, ""),
		rt.Reply(rt.Think("I saw "+listed), rt.Call("look", map[string]string{"z": "<" + listed, "password": "hunter2hunter2"})),
		rt.Say("It is 7. "+key+" "+token+" "+listed))
	recording := rt.Recording{
		File:   filepath.Join(t.TempDir(), "testdata", "run.json"),
		Redact: redact.Config{Secrets: []string{listed}, Patterns: []*regexp.Regexp{regexp.MustCompile(`order-\d+`)}},
	}
	run := func(url, key, question, found string) (answer, failures string) {
		s := &spy{T: t}
		look := reckon.Tool{Name: "look", Description: "Looks.", Schema: []byte(`{"type":"object"}`), Run: func(context.Context, json.RawMessage) (any, error) { return found, nil }}
		agent, err := reckon.New(reckon.Config{
			BaseURL: url, APIKey: key, HTTPClient: recording.Client(s), Tools: []reckon.Tool{look}, RetryDelay: time.Millisecond,
			Now: func() time.Time { return time.Date(2027, 1, 2, 0, 0, 0, 0, time.UTC) },
		})
		if err != nil {
			t.Fatal(err)
		}
		if question != "" {
			result, _ := agent.Run(t.Context(), question)
			answer = result.Answer
		}
		s.cleanup()
		return answer, strings.Join(s.failures, "\n")
	}

	recording.Record = true
	if answer, failures := run(live.URL, key, "How many in order-1?", "Seven. "+token); !strings.HasPrefix(answer, "It is 7.") || failures != "" {
		t.Fatalf("recording gave %q, %s", answer, failures)
	}
	live.Close()
	if _, failures := run(live.URL, key, "", ""); !strings.Contains(failures, "left as it was") {
		t.Errorf("an empty recording: %s", failures)
	}
	file, _ := os.ReadFile(recording.File)
	for _, secret := range []string{key, "a listed", "in a block", token[:12], "hunter2", "127.0.0.1"} {
		if strings.Contains(string(file), secret) {
			t.Errorf("the file holds %q", secret)
		}
	}

	recording.Record = false
	if answer, failures := run(live.URL, "test", "How many in order-22?", "Seven. "+token); !strings.HasPrefix(answer, "It is 7.") || failures != "" {
		t.Errorf("playback gave %q, %s", answer, failures)
	}
	for _, test := range [][3]string{
		{"How many in shop order-1?", "Seven. " + token, `body.messages.0.content.0.text is "How many in shop`},
		{"How many in order-1?", "Eight.", `is "Eight.", and was "Seven.`},
		{"", "", "3 recorded requests were not made"},
	} {
		if answer, failures := run(live.URL, "test", test[0], test[1]); answer != "" || !strings.Contains(failures, test[2]) {
			t.Errorf("got %q and the failures %s, want %s", answer, failures, test[2])
		}
	}
}
