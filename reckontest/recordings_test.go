package reckontest

import (
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/recording"
)

func recordedChat(t *testing.T, srv *Server, x recording.Exchange) *chat {
	c := newChat(t, srv).with("Anthropic-Version", "2023-06-01", "Anthropic-Beta", strings.Join(x.Request.Betas, ","))
	c.body = string(x.Request.Body)
	return c
}

func TestAgreesWithTheRecordedAPI(t *testing.T) {
	config := Config{AllowRefusals: true, SkipSignatures: true, SkipBetas: true, SkipRetirement: true}
	for _, id := range []string{"claude-3-5-haiku-20241022", "claude-3-5-sonnet-20240620", "claude-3-7-sonnet-20250219", "claude-sonnet-4-0"} {
		old, _ := claude.Lookup("claude-sonnet-4-20250514") // the table lacks these ids, and they are like this one
		old.ID = id
		config.Models = append(config.Models, old)
	}
	srv := config.Start(t, Rounds(Say("Yes.")))
	var accepted, refused int
	var missed []string
	for _, r := range recording.All(t) {
		for i, x := range r.Exchanges {
			if x.Request.Body == nil {
				continue
			}
			status, body, err := recordedChat(t, srv, x).post()
			got, want := gjson.Get(body, "error.message").Str, gjson.Get(x.Response.Body, "error.message").Str
			switch {
			case err != nil:
				t.Fatal(err)
			case x.Response.Status == http.StatusOK && status == http.StatusOK:
				accepted++
			case x.Response.Status == http.StatusBadRequest && status == http.StatusOK:
				missed = append(missed, r.Name)
			case !slices.Contains([]int{200, 400, 404}, x.Response.Status): // about the account, not the request
			case status != x.Response.Status || got != want:
				t.Errorf("%s #%d:\n got %d %s\nwant %d %s", r.Name, i, status, got, x.Response.Status, want)
			case status == http.StatusBadRequest:
				refused++
			}
		}
	}
	equal(t, "requests accepted", accepted, 162)
	equal(t, "400s refused", refused, 13)
	equal(t, "400s missed", strings.Join(missed, " "),
		// The first was recorded with a placeholder for its long text; the second needs the network.
		"rubyllm--real-error-scenarios-haiku-4-5-handles-context-length-exceeded-errors "+
			"rubyllm--vision-3-5-haiku-20241022-raises-missingextensionerror-for-urls-without-extension")
}

func TestReplaysEveryRecordedResponse(t *testing.T) {
	srv := Start(t)
	c := newChat(t, srv).with("stream", "true")
	for _, r := range recording.All(t) {
		for i, x := range r.Exchanges {
			srv.Add(Replay(x.Response.Status, x.Response.Body))
			if status, body, err := c.post(); err != nil || status != x.Response.Status || body != x.Response.Stream() {
				t.Errorf("%s #%d: got status %d, error %v and %d bytes", r.Name, i, status, err, len(body))
			}
		}
	}
}

func TestRealStreamsSurviveRecording(t *testing.T) {
	for _, r := range recording.All(t) {
		for _, x := range r.Exchanges {
			if !x.Response.Streamed() || x.Response.Status != http.StatusOK {
				continue
			}
			played := x.Response
			played.Body = string(must(io.ReadAll(response{Events: must(keepEvents(played.Body, nil))}.http(nil).Body)))
			if !reflect.DeepEqual(played.Message(t), x.Response.Message(t)) {
				t.Errorf("%s is another message when it is played back", r.Name)
			}
		}
	}
}
