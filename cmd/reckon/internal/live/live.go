// Package live checks, against the API itself, the facts that reckon takes from
// documentation. It spends a little money, under a cap.
//
// The checks ask:
//
//   - Replay, Binding, Other model: Is signed thinking accepted when it is sent
//     back: unchanged, after the system prompt has changed, and to Haiku?
//   - Cache: Is a prompt just over the table's minimum written and read back?
//   - Turn effort, Top effort: How much of the cache survives a change of effort,
//     by a message and by the request?
//   - Hosted calls, Hosted text: Can hosted code call a tool, what usage does its
//     pause report, and may text go with the result?
//   - Tool search, Large schema, Counting: Are a reference to a deferred tool, a
//     schema with 24 optional fields, and a count of tokens with a server tool
//     accepted?
//   - Bad image: Does the refusal of a damaged image say which it is?
//   - Task budget, Threads, Gzip: Are they accepted?
//   - Sampling, System first, Cache order, Output limit: In what words are these
//     mistakes refused?
//
// Each line says holds, differs (exit code 1), learned for a fact that reckon does
// not rely on, or "not settled" when the model did not play its part or the cap was
// reached. Prices, asynchronous and inline tools, effort within a thread and the
// cloud platforms are not checked.
package live

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/cmd/reckon/internal/doctor"
	"github.com/reckon/reckon/internal/spell"
)

// A verdict is what a check found: Works if the fact holds or was only to be
// learned, Broken if reckon relies on something false, and otherwise Limited.
type verdict struct {
	state doctor.State
	text  string
}

func holds(format string, args ...any) verdict {
	return verdict{doctor.Works, "holds: " + fmt.Sprintf(format, args...)}
}

func learned(format string, args ...any) verdict {
	return verdict{doctor.Works, "learned: " + fmt.Sprintf(format, args...)}
}

func differs(format string, args ...any) verdict {
	return verdict{doctor.Broken, "differs: " + fmt.Sprintf(format, args...)}
}

func unsettled(why any) verdict { return verdict{doctor.Limited, fmt.Sprint("not settled: ", why)} }

// Examine runs the checks one by one on the model and endpoint of base, and spends at most maxCost dollars.
func Examine(ctx context.Context, base reckon.Config, maxCost float64) (found []doctor.Finding, err error) {
	model, _ := claude.Lookup(cmp.Or(base.Model, claude.DefaultModel), base.Models...)
	switch {
	case base.Platform != nil:
		return nil, errors.New("--live checks the Claude API, not a cloud's")
	case !model.IsClaude() || model.Price == nil:
		return nil, errors.New("--live needs a Claude model whose price is known, so that its cap can hold")
	case !(maxCost > 0):
		return nil, errors.New("--max-cost must be more than zero")
	}
	p := &prober{model: model, base: reckon.Config{
		Model: base.Model, APIKey: base.APIKey, BaseURL: base.BaseURL, Workspace: base.Workspace, Budget: reckon.NewBudget(maxCost),
		Depth: reckon.Off, MaxTokens: 2500, MaxRounds: 3, Retries: -1, // a retry would be taken for the next request
	}}
	// Unless a plain request works, no refusal says anything about what was added to it.
	if t := p.try(ctx, p.base, change{}, sayOK); t.err != nil {
		return []doctor.Finding{{Subject: "Live", State: doctor.Broken, Text: "a plain request failed, so nothing was checked: " + t.err.Error()}}, nil
	}
	for _, check := range checks {
		v := check.run(p, ctx)
		found = append(found, doctor.Finding{Subject: check.subject, State: v.state, Text: v.text})
	}
	spent := fmt.Sprintf("%s under a cap of %s, on %s, at the prices of %s", spell.Cost(p.base.Budget.Spent(), p.estimated), spell.Dollars(maxCost), model.ID, claude.TableDate)
	return append(found, doctor.Finding{Subject: "Spent", State: doctor.Works, Text: spent}), ctx.Err()
}

type prober struct {
	model     claude.Model
	base      reckon.Config
	estimated bool // what has been spent is a ceiling
}

// A change alters one request of a trial into something that reckon would not send.
type change struct {
	request int // counted from 0
	beta    string
	edit    func(body []byte, header http.Header) []byte
	schema  json.RawMessage // of the answers
}

// A trial is a short conversation, seen on the wire.
type trial struct {
	change
	exchanges []*exchange
	replies   []*reckon.Reply
	err       error // why a question was not answered
}

type exchange struct {
	status   int
	sent     []byte
	received bytes.Buffer
}

func (x *exchange) refusal() string { return gjson.GetBytes(x.received.Bytes(), "error.message").Str }

// try asks the questions in one conversation.
func (p *prober) try(ctx context.Context, cfg reckon.Config, c change, questions ...string) *trial {
	t := &trial{change: c}
	cfg.HTTPClient = &http.Client{Transport: t, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	if cfg.Models == nil {
		cfg.Models = []claude.Model{p.model}
	}
	var agent *reckon.Agent
	agent, t.err = reckon.New(cfg)
	if t.err != nil {
		return t
	}
	conv := agent.With(reckon.Options{Schema: c.schema}).NewConversation()
	for _, question := range questions {
		for event, err := range conv.Stream(ctx, question) {
			p.estimated = p.estimated || event.Reply != nil && event.Reply.Spend.Estimated
			if event.Kind == reckon.EventReply {
				t.replies = append(t.replies, event.Reply)
			} else if event.Kind == reckon.EventEnd && event.Result.Status != reckon.Done {
				t.err = cmp.Or(err, errors.New(event.Result.Error))
				return t
			}
		}
	}
	return t
}

// RoundTrip makes the trial's change, and keeps each request for a message with its response.
func (t *trial) RoundTrip(r *http.Request) (*http.Response, error) {
	if !strings.HasSuffix(r.URL.Path, "/v1/messages") {
		return http.DefaultTransport.RoundTrip(r)
	}
	body, err := io.ReadAll(r.Body)
	r.Body.Close()
	if err != nil {
		return nil, err
	}
	r = r.Clone(r.Context())
	if t.edit != nil && t.request == len(t.exchanges) {
		body = t.edit(body, r.Header)
		if t.beta != "" {
			r.Header.Set("anthropic-beta", strings.Trim(r.Header.Get("anthropic-beta")+","+t.beta, ","))
		}
	}
	r.Body, r.ContentLength, r.GetBody = io.NopCloser(bytes.NewReader(body)), int64(len(body)), nil
	resp, err := http.DefaultTransport.RoundTrip(r)
	if err != nil {
		return nil, err
	}
	x := &exchange{status: resp.StatusCode, sent: body}
	t.exchanges = append(t.exchanges, x)
	resp.Body = struct {
		io.Reader
		io.Closer
	}{io.TeeReader(resp.Body, &x.received), resp.Body}
	return resp, nil
}

// assess gives request number n to accepted or to refused. Any other end of it settles nothing.
func (t *trial) assess(n int, accepted func(*exchange) verdict, refused func(message string) verdict) verdict {
	if n < len(t.exchanges) {
		switch x := t.exchanges[n]; x.status {
		case http.StatusOK:
			if len(t.replies) > n {
				return accepted(x)
			}
		case http.StatusBadRequest, http.StatusUnsupportedMediaType:
			return refused(x.refusal())
		}
	}
	return unsettled(cmp.Or(t.err, errors.New("the model did not do as it was asked")))
}
