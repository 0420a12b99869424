package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/reckon/reckon"
)

// A Question is what a server asks the user in the middle of a call. Its text
// is the server's own: show it as such, and as text.
type Question struct {
	Server  string
	Message string
	// Schema is the JSON Schema of the answer: an object of strings, numbers,
	// Booleans and choices. It is nil if there is a URL.
	Schema json.RawMessage
	// URL, if set, is a web page on which the user is asked to go on. Show it
	// whole, and open it only if they agree.
	URL string
}

// answer puts a server's question to the user of the call that it belongs to.
func (s *session) answer(ctx context.Context, r *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
	calls, err := s.askers(ctx)
	if err != nil {
		return nil, err
	}
	l := s.link
	q := Question{Server: l.name, Message: l.secrets.String(l.tokens.hide(r.Params.Message)), URL: r.Params.URL}
	if q.URL != "" && !isWebAddress(q.URL) {
		return nil, errors.New("the URL is not a web address")
	} else if r.Params.RequestedSchema != nil {
		q.Schema, _ = json.Marshal(r.Params.RequestedSchema) // it came as JSON
	}
	for _, call := range calls {
		defer reckon.ScopeOf(call).Pause()()
	}
	call, cancel := context.WithCancel(calls[0])
	defer cancel()
	defer context.AfterFunc(ctx, cancel)() // the server may withdraw its question

	content, err := l.opts.Ask(call, q)
	switch {
	case call.Err() != nil:
		return &sdk.ElicitResult{Action: "cancel"}, nil
	case err != nil:
		return &sdk.ElicitResult{Action: "decline"}, nil //nolint:nilerr // that is how Ask declines
	case content == nil && q.URL == "":
		content = map[string]any{}
	}
	return &sdk.ElicitResult{Action: "accept", Content: content}, nil
}

// askers returns the contexts of the calls that a question may belong to. Before
// the protocol of 2026 a question does not name its call, so it is refused
// unless all the calls in progress are of one conversation.
func (s *session) askers(ctx context.Context) (calls []context.Context, err error) {
	if ctx.Value(exchangeKey{}) != nil {
		return []context.Context{ctx}, nil
	}
	conversations := map[string]bool{}
	for _, value := range s.calls.Range {
		call := value.(context.Context)
		calls, conversations[reckon.ScopeOf(call).Conversation] = append(calls, call), true
	}
	if len(conversations) != 1 {
		return nil, fmt.Errorf("calls of %d conversations are in progress, so it is not known whom to ask", len(conversations))
	}
	return calls, nil
}
