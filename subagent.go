package reckon

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/reckon/reckon/redact"
)

type subagentInput struct {
	Task string `json:"task" jsonschema:"the whole task: the agent sees nothing else of this conversation"`
}

// AsTool returns a tool that hands a task to the agent, in a conversation of
// its own, and gives back the answer. The caller's caps, hooks and secrets hold
// for it beside its own, and it uses the caller's approver and journal if it has
// none. It is cancelled with the caller, its cost is part of the caller's, and
// its events reach the caller's stream with [Event.Parent] set.
//
// The tool's timeout is an hour. If it is marked ReadOnly it may run again after a crash,
// but it never starts before its reply is complete.
func (a *Agent) AsTool(name, description string) Tool {
	t := NewTool(name, description, func(ctx context.Context, in subagentInput) (Output, error) {
		result, err := a.workFor(ctx, ScopeOf(ctx), in.Task)
		if err != nil {
			return Output{}, err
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

// workFor runs the agent inside another's call, and passes its events to that run's stream.
func (a *Agent) workFor(ctx context.Context, caller Scope, task string) (result *Result, err error) {
	if caller.call == nil { // a program has called the tool's Run itself
		result, _ = a.Run(ctx, task) // its status says it too
		return result, nil
	}
	outer := caller.run
	a.targets[0].describe(ctx, a.client)
	if model := a.targets[0].model(); model.Price == nil && (outer.capped || outer.transcript.Limits().MaxCost > 0) {
		return nil, fmt.Errorf("not run: the dollar cap cannot hold, because the price of %s is unknown", model.ID)
	}
	conv := a.under(outer.Agent).With(Options{User: caller.User}).unseenConversation()
	conv.caller = caller
	err = caller.call.Delegate(ctx, conv.id, func(ctx context.Context) {
		for event := range conv.Stream(ctx, task) { //nolint:errcheck // the result says it too
			result = event.Result
			event.Seq, event.Parent = 0, cmp.Or(event.Parent, caller.CallID)
			outer.log.post(event)
			outer.calls.Wake()
		}
	})
	return result, err
}

// under returns the agent as it works for another.
func (a *Agent) under(caller *Agent) *Agent {
	sub := *a
	own, outer := &sub.cfg, &caller.cfg
	if own.Journal == nil {
		own.Journal = outer.Journal
	}
	if own.Approve == nil {
		own.Approve = outer.Approve
	}
	own.Hooks = slices.Concat(outer.Hooks, own.Hooks)
	for i := range outer.Hooks {
		own.Hooks[i].CheckAnswer = nil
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
	sub.capped = a.capped || caller.capped
	sub.makeRedactors()
	return &sub
}
