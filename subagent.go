package reckon

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/record"
	"github.com/reckon/reckon/redact"
)

type subagentInput struct {
	Task string `json:"task" jsonschema:"the whole task: the agent sees nothing else of this conversation"`
}

// AsTool returns a tool that hands a task to the agent, in a conversation of
// its own, and gives back the answer. The agent spends under its caller's caps
// as well as its own, hides its caller's secrets, is cancelled with it, and uses
// its approver and journal if it has none. Its events reach the caller's stream
// with [Event.Parent] set, and its cost is part of the caller's. The tool's
// timeout is an hour. If it is marked ReadOnly it may run again after a crash,
// but it never starts before its reply is complete.
func (a *Agent) AsTool(name, description string) Tool {
	t := NewTool(name, description, func(ctx context.Context, in subagentInput) (Output, error) {
		var result *Result
		if caller := ScopeOf(ctx).call; caller == nil {
			result, _ = a.Run(ctx, in.Task)
		} else {
			var err error
			if result, err = caller.delegate(ctx, a, in.Task); err != nil {
				return Output{}, err
			}
		}
		out := Output{Text: result.Answer, Files: result.Files}
		if result.Status != Done {
			return out, fmt.Errorf("the agent ended as %s: %s\nIts answer so far: %s", result.Status, result.Error, cmp.Or(result.Answer, "(none)"))
		}
		return out, nil
	})
	t.Timeout = time.Hour
	return t
}

// delegate runs a subagent inside the call, which does not finish before it
// has, so that all that it spends gets into the caller's record.
func (c *call) delegate(ctx context.Context, a *Agent, task string) (result *Result, err error) {
	if c.early { // money is not to be spent on a reply that may yet be discarded
		select {
		case <-c.adopted:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	model := a.lookUpModel(ctx)
	if model.Price == nil && c.run.capped {
		return nil, fmt.Errorf("not run: the dollar cap cannot hold, because the price of %s is unknown", model.ID)
	}
	conv := a.under(c.run.Agent, model).unseenConversation()
	conv.caller = c

	c.mu.Lock()
	if c.closed {
		c.mu.Unlock()
		return nil, context.Canceled
	}
	c.subagent = conv.id
	c.nested.Add(1)
	c.mu.Unlock()
	defer c.nested.Done()

	// A crash or a cancel may leave the call without a result to name the conversation.
	c.run.note(record.Note{Topic: record.TopicSubagent, Subagent: conv.id, Call: c.ID})
	if err := c.run.commit(); err != nil {
		return nil, err
	}

	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(c.ctx, func() { cancel(context.Cause(c.ctx)) })()
	for event := range conv.Stream(ctx, task) { //nolint:errcheck // the result says it too
		result = event.Result
		c.forward(event)
	}
	return result, nil
}

// under returns the agent as it works for another.
func (a *Agent) under(caller *Agent, model *claude.Model) *Agent {
	sub := &Agent{cfg: a.cfg, client: a.client, tools: a.tools, capped: a.capped || caller.capped, guess: *model}
	sub.model.Store(model)
	own, outer := &sub.cfg, &caller.cfg
	if own.Journal == nil {
		own.Journal = outer.Journal
	}
	own.Credentials = slices.Concat(own.Credentials, outer.Credentials)
	if !outer.Raw {
		own.Redact = redact.Config{
			Secrets:     slices.Concat(own.Redact.Secrets, outer.Redact.Secrets),
			Patterns:    slices.Concat(own.Redact.Patterns, outer.Redact.Patterns),
			OnlySecrets: (own.Raw || own.Redact.OnlySecrets) && outer.Redact.OnlySecrets,
		}
		own.Raw = false
	}
	sub.makeRedactors()
	return sub
}

// forward passes a subagent's event to its caller's stream, behind any that wait to be stored.
func (c *call) forward(e Event) {
	if e.Seq = 0; e.Parent == "" {
		e.Parent = c.ID
	}
	r := c.run
	r.conv.mu.Lock()
	if r.events = append(r.events, e); r.stored == len(r.events)-1 {
		r.stored++
	}
	r.conv.mu.Unlock()
	r.signal()
}

// account records a subagent's request in each run around the call: its worst
// case before it is sent, and then its cost. Neither can wait for the call's
// result: a cancel or a crash may leave none. Outside a subagent, c is nil.
func (c *call) account(n record.Note) {
	for n.Topic = record.TopicSubagent; c != nil; c = c.run.conv.caller {
		if s := n.Spend; s != nil && *s != (record.Spend{}) {
			c.mu.Lock()
			c.spend = new(cmp.Or(c.spend, &record.Spend{}).Add(*s))
			c.mu.Unlock()
		}
		c.run.note(n)
		c.run.alert()
		_ = c.run.commit() // a failure has ended the run's context
	}
}
