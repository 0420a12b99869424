package wire_test

import (
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/recording/events"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/reckontest"
)

func TestEveryFitIsAccepted(t *testing.T) {
	srv := reckontest.Config{SkipRetirement: true}.Start(t, reckontest.Rounds(reckontest.Say("Yes.")))
	client := clientOf(t, srv.URL)
	for _, model := range claude.Models() {
		for _, want := range []claude.Thinking{
			{Mode: claude.Disabled}, {Mode: claude.Adaptive, Effort: claude.XHigh, Budget: 10_000}, {Mode: claude.Enabled, Effort: claude.Max, Budget: 500_000},
		} {
			req := question("Go.")
			req.Model, req.MaxTokens = model, model.MaxOutput
			for _, req.Thinking = range []claude.Thinking{model.Fit(want), model.Deeper(model.Fit(want))} {
				if _, err := client.Send(t.Context(), req, new(transcript)); err != nil {
					t.Errorf("%s with %s: %v", model.ID, req.Thinking, err)
				}
			}
		}
	}
}

func TestALargeRequestIsSentWithItsLength(t *testing.T) {
	srv := reckontest.Start(t, reckontest.Say("Yes."))
	text := strings.Repeat("é\n", 100_000)
	if _, err := clientOf(t, srv.URL).Send(t.Context(), question(text), new(transcript)); err != nil {
		t.Fatal(err)
	}
	same(t, "question", srv.Last().Question, text)
	same(t, "length", srv.Last().Header.Get("Content-Length"), strconv.Itoa(len(srv.Last().Body())))
}

// A gateway may begin its reply before it has read all of the request.
func TestARequestThatIsStillBeingReadIsNotReused(t *testing.T) {
	var bodies []io.Reader
	early := roundTripper(func(r *http.Request) (*http.Response, error) {
		bodies = append(bodies, r.Body)
		stream := strings.NewReader(events.Frame("message_start", `"message":{"id":"msg_1"}`))
		return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"text/event-stream"}}, Body: io.NopCloser(stream)}, nil
	})
	client, err := wire.NewClient(wire.ClientConfig{BaseURL: "http://127.0.0.1:1", APIKey: "dummy", HTTP: &http.Client{Transport: early}})
	if err != nil {
		t.Fatal(err)
	}
	texts := []string{strings.Repeat("a", 100_000), strings.Repeat("b", 100_000)}
	for _, text := range texts {
		_, _ = client.Send(t.Context(), question(text), new(transcript)) // which breaks off
	}
	for i, text := range texts {
		sent, _ := io.ReadAll(bodies[i])
		same(t, "the request has its question", strings.Contains(string(sent), text), true)
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestTheWaitBeforeARetry(t *testing.T) {
	srv := reckontest.Start(t)
	client := clientOf(t, srv.URL)
	for _, c := range []struct {
		header, value string
		retry         int
		least, most   time.Duration
	}{
		{"retry-after", "3", 0, 3 * time.Second, 3 * time.Second},
		{"retry-after-ms", "1500.5", 0, 1500 * time.Millisecond, 1501 * time.Millisecond},
		{"retry-after", time.Now().Add(time.Hour).UTC().Format(http.TimeFormat), 0, 50 * time.Minute, time.Hour},
		{"retry-after", "soon", 0, 375 * time.Millisecond, 500 * time.Millisecond},
		{"retry-after", "-1", 2, 1500 * time.Millisecond, 2 * time.Second},
		{"x-none", "", 99, 6 * time.Second, 8 * time.Second},
	} {
		srv.Add(reckontest.Fail(429, "").Header(c.header, c.value))
		_, err := client.Send(t.Context(), question("Go."), new(transcript))
		e, _ := errors.AsType[*claude.Error](err)
		if wait := wire.Backoff(e, c.retry, 500*time.Millisecond); wait < c.least || wait > c.most {
			t.Errorf("%s: %s: got %v, want %v to %v", c.header, c.value, wait, c.least, c.most)
		}
	}
}

func TestWhatCameBeforeAFallbackIsLeftOut(t *testing.T) {
	var blocks []claude.Block
	for _, raw := range []string{
		`{"type":"thinking","thinking":"","signature":"a"}`, `{"type":"text","text":"So"}`, `{"type":"tool_use","id":"t1"}`,
		`{"type":"server_tool_use","id":"s1"}`, `{"type":"web_search_tool_result","tool_use_id":"s1"}`, `{"type":"server_tool_use","id":"s2"}`,
		`{"type":"fallback"}`, `{"type":"thinking","thinking":"","signature":"b"}`, `{"type":"tool_use","id":"t2"}`,
	} {
		blocks = append(blocks, claude.ParseBlock([]byte(raw)))
	}
	same(t, "blocks", wire.Replayable(blocks), []claude.Block{blocks[1], blocks[3], blocks[4], blocks[6], blocks[7], blocks[8]})
}

func TestEachWorkspaceIsAnAccount(t *testing.T) {
	account := func(workspace string) wire.Account {
		c, err := wire.NewClient(wire.ClientConfig{BaseURL: "http://127.0.0.1:1", APIKey: "dummy", HTTP: http.DefaultClient, Workspace: workspace})
		if err != nil {
			t.Fatal(err)
		}
		return c.Account()
	}
	if first, same, other := account("a"), account("a"), account("b"); first != same || first == other {
		t.Errorf("got %v, %v and %v", first, same, other)
	}
}
