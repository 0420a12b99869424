// Package uistream serves an agent to chat front ends that speak AG-UI or the
// UI message stream of Vercel's AI SDK.
//
//	open := func(r *http.Request, thread string) (*reckon.Conversation, error) {
//		return agent.Conversation(userOf(r) + "/" + thread), nil // the agent has a journal
//	}
//	http.Handle("POST /api/chat", uistream.AISDK(open))
//	http.Handle("POST /api/agui", uistream.AGUI(open))
//
// The conversation on the server is the truth. Of the history that a front end
// sends, only its last user message counts, or else its decisions on the calls
// that are waiting. So it cannot forge a result or an earlier answer.
//
// A message can carry images and PDFs as base64. A waiting call shows its real
// input, and all else is redacted as events are. A reply that is retried or refused
// is taken back. A run that fails or stops at a limit ends the stream with an
// error.
package uistream

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"mime"
	"net/http"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon"
)

// An Opener returns the conversation of a request. The front end chooses the
// thread's id, so the Opener must check that it is this user's, or make it so
// with a prefix. An error refuses the request with status 403 and the error's text.
type Opener func(r *http.Request, thread string) (*reckon.Conversation, error)

// largestRequest allows for the attachments that a front end sends again with each message.
const largestRequest = 64 << 20

// A request is what a front end asks for.
type request struct {
	thread      string
	question    string
	attachments []reckon.Attachment
	decisions   map[string]reckon.Decision // by call, if there is no question
	shown       map[string]bool            // the calls that the front end can take a result for
}

// answer takes the result that the front end has for a call, or its failure. It needs no copy back.
func (t *request) answer(call, result, failure string) {
	if failure != "" {
		t.decisions[call] = reckon.Decision{Reason: failure}
	} else {
		t.decisions[call] = reckon.Decision{Answer: cmp.Or(result, "null")}
	}
	delete(t.shown, call)
}

// attach adds a file that came as base64.
func (t *request) attach(name, encoded string) error {
	data, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || len(data) == 0 {
		return errors.New("an attachment must be in the message, as base64, and not behind a link")
	}
	t.attachments = append(t.attachments, reckon.Attachment{Name: name, Data: data})
	return nil
}

type object = map[string]any

// A protocol reads one request, and writes the answer to it.
type protocol interface {
	read(body gjson.Result, t *request) error
	start(header http.Header)
	// step begins a reply; discard takes back all that came since.
	step()
	discard()
	// open, delta and close stream a block of text or, if thinking, of thought.
	open(id string, thinking bool)
	delta(id string, thinking bool, text string)
	close(id string, thinking bool)
	call(c reckon.Call)
	output(c reckon.Call, denied bool)
	note(topic, text string)
	end(result *reckon.Result, waiting []reckon.Call)
}

func handler(open Opener, speak func(send func(any)) protocol) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		p := speak(func(event any) { send(w, event) })
		t, err := readRequest(w, r, p)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		conv, err := open(r, t.thread)
		if err != nil {
			http.Error(w, err.Error(), http.StatusForbidden)
			return
		}
		events, err := t.begin(r.Context(), conv)
		if err != nil {
			http.Error(w, err.Error(), http.StatusConflict)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		w.Header().Set("Cache-Control", "no-cache")
		w.Header().Set("X-Accel-Buffering", "no")
		p.start(w.Header())
		(&relay{to: p, request: t}).follow(r.Context(), conv, events)
	})
}

func readRequest(w http.ResponseWriter, r *http.Request, p protocol) (*request, error) {
	// A form on another site cannot send this type, so it cannot act with the user's cookies.
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind != "application/json" {
		return nil, errors.New("the request must be application/json")
	}
	var body json.RawMessage
	if err := json.NewDecoder(http.MaxBytesReader(w, r.Body, largestRequest)).Decode(&body); err != nil {
		return nil, fmt.Errorf("reading the request: %w", err)
	}
	t := &request{decisions: map[string]reckon.Decision{}, shown: map[string]bool{}}
	switch err := p.read(gjson.ParseBytes(body), t); {
	case err != nil:
		return nil, err
	case t.thread == "":
		return nil, errors.New("the request has no id of a thread")
	case !t.asks() && len(t.decisions) == 0:
		return nil, errors.New("the request has neither a new user message nor a decision")
	}
	return t, nil
}

func (t *request) asks() bool { return t.question != "" || len(t.attachments) > 0 }

// begin asks the question, or else records the decisions and resumes.
func (t *request) begin(ctx context.Context, conv *reckon.Conversation) (iter.Seq2[reckon.Event, error], error) {
	if t.asks() {
		return conv.Stream(ctx, t.question, t.attachments...), nil
	}
	waiting, err := conv.Pending(ctx)
	if err != nil {
		return nil, err
	}
	decided := false
	for _, call := range waiting {
		if d, ok := t.decisions[call.ID]; ok {
			if err := conv.Decide(ctx, call.ID, d); err != nil {
				return nil, err
			}
			decided = true
		}
	}
	if !decided {
		return nil, errors.New("none of these calls is waiting: it may have been decided elsewhere")
	}
	return conv.ResumeStream(ctx), nil
}

// send writes one server-sent event. It ignores errors: when a client leaves, its request's context ends the run.
func send(w http.ResponseWriter, event any) {
	data, raw := event.([]byte)
	if !raw {
		data, _ = json.Marshal(event)
	}
	fmt.Fprintf(w, "data: %s\n\n", data)
	_ = http.NewResponseController(w).Flush()
}
