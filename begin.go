package reckon

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reckon/reckon/internal/media"
	"github.com/reckon/reckon/internal/rerun"
	"github.com/reckon/reckon/internal/rules"
	"github.com/reckon/reckon/record"
)

// maxQuestion is the size of a question with its attachments, encoded. The API takes 32 MB in all.
const maxQuestion = 30 << 20

// An Attachment is an image (PNG, JPEG, GIF or WebP) or a PDF, of up to 20 MB.
// It is checked before it enters a conversation, a large image is scaled down,
// and a photo is turned upright.
type Attachment struct {
	Name string // for messages; optional
	Data []byte
}

// Attach reads a file as an attachment.
func Attach(path string) (Attachment, error) {
	f, err := os.Open(path)
	if err != nil {
		return Attachment{}, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, media.MaxBytes+1))
	if err != nil {
		return Attachment{}, err
	}
	a := Attachment{Name: filepath.Base(path), Data: data}
	_, err = media.File(a).Format()
	return a, err
}

// ask begins a run, first tying up whatever the last one left open.
func (r *run) ask(text string, attachments []Attachment) error {
	r.scope.User = r.opts.User
	if err := r.followTools(); err != nil && r.ctx.Err() == nil { // even a run that is cancelled at once is recorded
		return err
	}
	if err := r.rules.Tools.Check(r.opts.Tools); err != nil {
		return err
	}
	q, err := r.question(text, attachments)
	if err != nil {
		return err
	}
	if r.transcript.Settings() == nil {
		settings := &record.Settings{Prefix: r.rules.Tools.Prefix(), Parent: r.conv.caller.Conversation}
		if r.row != nil {
			settings.Parent = r.row.Job
		}
		r.log.Append(record.Entry{Settings: settings})
	} else {
		r.tieUp(errors.New("a new question was asked"))
		r.log.Append(rules.DropDeclined(r.transcript)...)
		r.cause, r.log.endedAt = nil, 0 // that end was the last question's
		r.rules.Waiting = r.transcript.Steering()
		r.log.Append(rules.Steering(&r.rules)...)
	}
	r.log.Append(record.Entry{Question: q})
	return nil
}

// question returns the entry for a question, with the options that are recorded.
func (r *run) question(text string, attachments []Attachment) (q *record.Question, err error) {
	o := &r.opts
	q = &record.Question{
		Model: r.cfg.Model, Plan: *cmp.Or(o.Plan, &r.cfg.Plan), ReviewPlan: o.ReviewPlan, Meta: r.meta(),
		User: o.User, Tools: o.Tools, Limits: o.limits(), Patterns: r.patterns,
	}
	if q.Text, err = r.userText(r.ctx, "the question", text); err != nil {
		return nil, err
	}
	if q.Context, err = r.outgoing(r.ctx, strings.TrimSpace(o.Context)); err != nil {
		return nil, fmt.Errorf("the context was refused: %w", err)
	}
	if r.transcript.Settings() == nil {
		if q.History, err = r.history(); err != nil {
			return nil, fmt.Errorf("the history was refused: %w", err)
		}
	}
	if q.Format, q.Schema, err = answerFormat(o.Schema); err != nil {
		return nil, err
	}
	size := len(q.Text) + len(q.Context)
	for _, a := range attachments {
		block, err := media.File(a).Block(r.ctx, r.targets[0].model())
		if err != nil {
			return nil, err
		}
		q.Attachments, size = append(q.Attachments, block), size+len(block.Raw)
	}
	if size > maxQuestion {
		return nil, fmt.Errorf("the question and its attachments come to %d MB, and the limit is %d MB", size>>20, maxQuestion>>20)
	}
	q.Rerun, err = r.rerunPlan()
	if err != nil || q.Rerun != nil {
		q.Model, q.Plan, q.Format, q.Schema = rerun.Model, false, nil, nil
		return q, err
	}
	q.Depth, q.Why, err = r.chooseDepth(q.Text)
	return q, err
}

func (a *Agent) meta() json.RawMessage { return or(a.opts.Meta, a.cfg.Meta) }

// userText returns what a user wrote as it may be sent, or an error that calls it what.
func (a *Agent) userText(ctx context.Context, what, text string) (string, error) {
	text, err := a.outgoing(ctx, text)
	if err != nil {
		return "", fmt.Errorf("%s was refused: %w", what, err)
	}
	if strings.TrimSpace(text) == "" {
		return "", errors.New(what + " is empty")
	}
	return text, nil
}

// history returns the imported chat in a form that the API takes.
func (r *run) history() (history []record.Exchange, err error) {
	for _, x := range r.opts.History {
		for _, text := range []*string{&x.User, &x.Assistant} {
			if *text, err = r.outgoing(r.ctx, *text); err != nil {
				return nil, err
			}
			*text = strings.TrimSpace(*text)
		}
		if x.User == "" && x.Assistant != "" && len(history) == 0 { // the user must speak first
			x.User = "(The conversation begins.)"
		}
		if x != (Exchange{}) {
			history = append(history, record.Exchange(x))
		}
	}
	return history, nil
}

// tieUp leaves the last run with nothing open: no request and no call.
func (r *run) tieUp(reason error) {
	t := r.transcript
	r.aim()
	r.log.Append(t.Unpaid()...)
	r.calls.Abandon()
	if len(t.ServerCalls()) > 0 {
		r.log.Append(rules.GiveUpContainer(t))
	}
	r.callOff(Cancelled, reason)
}

// callOff ends a run that is open with that status, unless its last reply has settled it.
func (r *run) callOff(status Status, reason error) {
	r.aim()
	switch {
	case r.settled() && r.finish():
	case r.transcript.Open():
		r.log.Append(r.transcript.Unpaid()...)
		r.end(status, reason)
	}
}

// resume reopens the last run, if there is more that this agent can do for it.
// Unless always is set, it records nothing for a run that only has yet to start.
func (r *run) resume(always bool) error {
	t, limits, meta := r.transcript, r.opts.limits(), r.meta()
	if t.Question() == nil {
		return fmt.Errorf("conversation %s: %w", r.conv.id, ErrNotFound)
	}
	r.aim()
	finished := t.Ended() == record.Done || t.Ended() == record.MaxRounds && t.Rounds() >= r.rules.MaxRounds
	yetToStart := t.OnlySubmitted() || t.Untouched() && (meta == nil || bytes.Equal(t.Meta(), meta))
	newPatterns := slices.ContainsFunc(r.patterns, func(p string) bool { return !slices.Contains(t.Question().Patterns, p) })
	newLimits := limits.Or(t.Limits()) != t.Limits()
	if finished || r.awaitsBatch() || yetToStart && !always && !newPatterns && !newLimits {
		return nil
	}
	r.log.Append(t.Unpaid()...)
	r.log.Append(record.Entry{Resume: &record.Resume{Meta: meta, Limits: limits, Patterns: r.patterns}})
	if d, asked := cmp.Or(r.opts.Depth, r.cfg.Depth), t.Question().Depth; d != "" && d != Auto && string(d) != asked {
		r.log.Append(record.Entry{Note: rules.Note(record.TopicAdjusted, "this question stays at depth %s; %s holds from the next", asked, d)})
	}
	return nil
}
