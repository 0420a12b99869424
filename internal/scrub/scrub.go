// Package scrub takes credentials out of the entries of a record.
package scrub

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/record"
	"github.com/reckon/reckon/redact"
)

// New returns a redactor of credentials, or nil if there are none. One that could
// be data, as the passwords "postgres" and "sales2024" could, is removed only where
// the text presents it as a secret: see [redact.Config.Weak].
func New(credentials []string) *redact.Redactor {
	config := redact.Config{OnlySecrets: true}
	for _, s := range credentials {
		switch {
		case s == "":
		case couldBeData(s):
			config.Weak = append(config.Weak, s)
		default:
			config.Secrets = append(config.Secrets, s)
		}
	}
	if config.Weak == nil && config.Secrets == nil {
		return nil
	}
	return redact.New(config)
}

// Strong returns the credentials that could not be data, and so may be hidden wherever they stand.
func Strong(credentials []string) []string {
	return slices.DeleteFunc(slices.Clone(credentials), couldBeData)
}

// couldBeData reports whether s is short, or is a number, a word, or a word and a year.
func couldBeData(s string) bool {
	return len(s) < 8 || len(s) < 16 && wordOrNumber().MatchString(s)
}

var wordOrNumber = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^(\d+|[A-Z]?[a-z_]+((19|20)\d\d)?)$`)
})

// Patterns returns the patterns of c that may be recorded: all but those that spell out a secret or a credential.
func Patterns(c redact.Config, credentials []string) (patterns []string) {
	if c.OnlySecrets || len(c.Patterns) == 0 {
		return nil
	}
	secrets := Strong(slices.Concat(c.Secrets, credentials))
	for _, re := range c.Patterns {
		if re != nil && !slices.ContainsFunc(secrets, func(s string) bool {
			return strings.Contains(re.String(), s) || strings.Contains(re.String(), regexp.QuoteMeta(s))
		}) {
			patterns = append(patterns, re.String())
		}
	}
	return patterns
}

// Entry removes credentials from a new entry, in place, and returns it as it may be stored and shown.
//
// The two differ for what the model wrote: it may have read a credential in an
// attachment or on the web. Its signed reply must go back unchanged, and an
// approval holds only for the exact input, so e keeps those while it is in
// memory. Once it has been read back, the API refuses any thinking that was
// changed, and the conversation is repaired.
func Entry(r *redact.Redactor, e record.Entry) (stored record.Entry) {
	if r == nil {
		return e
	}
	text := func(fields ...*string) {
		for _, f := range fields {
			*f = r.String(*f)
		}
	}
	if e.Note != nil {
		text(&e.Note.Text)
	}
	switch {
	case e.Settings != nil:
		e.Settings.Prefix = Prefix(r, e.Settings.Prefix)
	case e.Question != nil:
		q := e.Question
		text(&q.Text, &q.Context, &q.User)
		for i := range q.History {
			text(&q.History[i].User, &q.History[i].Assistant)
		}
		q.Meta = r.JSON(q.Meta)
	case e.Resume != nil:
		e.Resume.Meta = r.JSON(e.Resume.Meta)
	case e.Reply != nil:
		text(&e.Reply.Discarded)
		e.Reply = reply(r, e.Reply)
	case e.Approval != nil:
		text(&e.Approval.Reason, &e.Approval.Answer, &e.Approval.By)
		e.Approval = new(*e.Approval)
		e.Approval.Input, e.Approval.Proposed = r.JSON(e.Approval.Input), r.JSON(e.Approval.Proposed)
	case e.Call != nil:
		e.Call.Input = r.JSON(e.Call.Input)
	case e.Result != nil:
		text(&e.Result.Text)
		for i := range e.Result.Notes {
			text(&e.Result.Notes[i])
		}
	case e.Plan != nil:
		text(&e.Plan.Text, &e.Plan.By)
	case e.End != nil:
		text(&e.End.Error)
	case e.Steer != nil:
		text(&e.Steer.Text)
	case e.Prompt != nil:
		text(&e.Prompt.Text)
	case e.Fact != nil:
		text(&e.Fact.Text)
	case e.Repair != nil:
		text(&e.Repair.Say)
	case e.Summary != nil:
		text(&e.Summary.Say)
	}
	return e
}

// Prefix returns p without credentials. It shares p's lists unless they had one.
func Prefix(r *redact.Redactor, p claude.Prefix) claude.Prefix {
	p.System = r.JSON(p.System)
	for _, list := range []*[]json.RawMessage{&p.Tools, &p.Deferred} {
		for i, definition := range *list {
			if clean := r.JSON(definition); !bytes.Equal(clean, definition) {
				*list = slices.Clone(*list)
				(*list)[i] = clean
			}
		}
	}
	return p
}

// reply returns a copy of the reply if a block has a credential, and otherwise the reply itself.
func reply(r *redact.Redactor, reply *record.Reply) *record.Reply {
	for i, b := range reply.Blocks {
		if raw := r.JSON(b.Raw); !bytes.Equal(raw, b.Raw) {
			reply = new(*reply)
			reply.Blocks = slices.Clone(reply.Blocks)
			reply.Blocks[i] = claude.ParseBlock(raw)
		}
	}
	return reply
}
