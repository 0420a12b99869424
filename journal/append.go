package journal

import (
	"cmp"
	"context"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/record"
)

// A batch is the statements of one Append. They are made before the
// transaction begins, so that other runs do not wait for the encoding.
type batch struct {
	head       // as it will be
	statements []statement
	usage      []Stat
}

type statement struct {
	query string
	args  []any
}

func (b *batch) do(query string, args ...any) {
	b.statements = append(b.statements, statement{query, args})
}

func (b *batch) run(exec tx) error {
	for _, s := range b.statements {
		if _, err := exec(s.query, s.args...); err != nil {
			return err
		}
	}
	return nil
}

// Append implements [reckon.Claim].
func (c *claim) Append(ctx context.Context, entries []record.Entry, ended *reckon.Result) error {
	return c.append(ctx, entries, ended, nil)
}

// append calls also, if it is set, at the end of its transaction.
func (c *claim) append(ctx context.Context, entries []record.Entry, ended *reckon.Result, also func(tx) error) error {
	if len(entries) == 0 {
		return nil
	}
	b := batch{head: c.head}
	for i := range entries {
		if err := b.add(ctx, c.database, &entries[i]); err != nil {
			return fmt.Errorf("entry %d: %w", entries[i].Seq, err)
		}
	}
	for _, s := range b.usage {
		b.do(addUsage, append([]any{b.id, b.owner}, s.columns()...)...)
	}
	var result *string
	if ended != nil {
		text, err := encode(ended)
		if err != nil {
			return fmt.Errorf("the result: %w", err)
		}
		result = new(storable(text))
	}
	if b.status != c.status || b.model != c.model {
		b.do(`UPDATE conversations SET status = $2, model = $3 WHERE id = $1`, b.id, string(b.status), b.model)
	}

	err := c.write(ctx, func(exec tx) error {
		// This comes first, as it locks the row against a takeover.
		n, err := exec(`UPDATE conversations SET seq = $4, result = $5 WHERE id = $1 AND token = $2 AND seq = $3`, c.id, c.token, c.seq, b.seq, result)
		if err != nil || n == 0 {
			return cmp.Or(err, ErrClaimLost)
		}
		if err := b.run(exec); err != nil || also == nil {
			return err
		}
		return also(exec)
	})
	if err == nil {
		c.head = b.head
	}
	return err
}

func (b *batch) add(ctx context.Context, d *database, e *record.Entry) error {
	if e.Seq != b.seq+1 {
		return fmt.Errorf("it cannot follow entry %d", b.seq)
	}
	b.seq = e.Seq
	body, err := encode(e)
	if err != nil {
		return err
	}
	var exact any
	if !utf8.ValidString(body) {
		body, exact = storable(body), []byte(body)
	}
	b.do(`INSERT INTO entries (conversation, seq, time, kind, body, exact) VALUES ($1, $2, $3, $4, $5, $6)`, b.id, e.Seq, stamp(e.Time), e.Kind(), body, exact)

	switch {
	case e.Settings != nil && e.Settings.Parent != "":
		// A subagent whose caller keeps no record here stands by itself.
		parent, err := d.head(ctx, e.Settings.Parent)
		if err != nil || parent.seq == 0 {
			return err
		}
		b.parent, b.owner = parent.id, parent.owner
		b.do(`UPDATE conversations SET parent = $2, owner = $3 WHERE id = $1`, b.id, b.parent, b.owner)
	case e.Question != nil:
		b.status, b.model = reckon.Running, storable(e.Question.Model)
		started := e.Time
		if e.Copied { // so that a fork is listed as new
			started = time.Now()
		}
		b.do(`UPDATE conversations SET asked = $2, started = $3, question = $4 WHERE id = $1`,
			b.id, e.Seq, stamp(started), storable(fmt.Sprintf("%.200s", e.Question.Text)))
		if b.parent == "" && !e.Copied {
			b.tally(e.Time, b.model).Runs++
		}
	case e.Resume != nil:
		b.status = reckon.Running
	case e.End != nil:
		b.status = reckon.Status(e.End.Status)
	case e.Request != nil:
		b.model = storable(e.Request.Model)
	case e.Copied: // the original has been counted
	case e.Reply != nil:
		for model, spend := range e.Reply.ByModel(b.model) {
			b.tally(e.Time, storable(model)).addRequest(spend)
		}
		b.charge(e.Time, e.Reply.Spend)
	case e.Renewal != nil:
		if e.Renewal.Spend != nil {
			b.tally(e.Time, storable(e.Renewal.Model)).addRequest(*e.Renewal.Spend)
		}
		b.chargeRenewal(e)
	case e.Subagent != nil && e.Subagent.Spend != nil:
		b.charge(e.Time, *e.Subagent.Spend)
	case e.Result != nil: // what a subagent spent is in its own replies
		s := b.tally(e.Time, b.model)
		s.ToolCalls++
		if e.Result.IsError {
			s.ToolErrors++
		}
	}
	return nil
}

// tally returns what the batch adds to the day of t and a model.
func (b *batch) tally(t time.Time, model string) *Stat {
	day := dayOf(t)
	if n := len(b.usage); n == 0 || b.usage[n-1].Day != day || b.usage[n-1].Model != model {
		b.usage = append(b.usage, Stat{Day: day, Model: model})
	}
	return &b.usage[len(b.usage)-1]
}
