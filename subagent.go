package reckon

import (
	"context"
	"fmt"
	"time"

	"github.com/reckon/reckon/record"
)

type subagentInput struct {
	Task string `json:"task" jsonschema:"the whole task: the agent sees nothing else of this conversation"`
}

// AsTool returns a tool that hands a task to the agent, in a conversation of
// its own, and gives back the answer. The agent spends under its caller's caps
// as well as its own, is cancelled with it, and asks its approver if it has
// none. Its events reach the caller's stream with [Event.Parent] set, and its
// cost is part of the caller's. The tool's timeout is an hour.
func (a *Agent) AsTool(name, description string) Tool {
	t := NewTool(name, description, func(ctx context.Context, in subagentInput) (Output, error) {
		conv, caller := a.NewConversation(), ScopeOf(ctx).call
		if conv.caller = caller; caller != nil {
			caller.mu.Lock()
			caller.subagent = conv.id
			caller.mu.Unlock()
		}
		var result *Result
		for event := range conv.Stream(ctx, in.Task) {
			if result = event.Result; caller != nil {
				caller.forward(event)
			}
		}
		out := Output{Text: result.Answer, Files: result.Files}
		if result.Status != Done {
			return out, fmt.Errorf("the agent ended as %s: %s\nIts answer so far: %s", result.Status, result.Error, result.Answer)
		}
		return out, nil
	})
	t.Timeout = time.Hour
	return t
}

// forward passes a subagent's event to its caller's stream.
func (c *call) forward(e Event) {
	if e.Seq = 0; e.Parent == "" {
		e.Parent = c.ID
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if r := c.run; !c.closed && !c.early {
		r.conv.mu.Lock()
		if r.events = append(r.events, e); r.stored == len(r.events)-1 {
			r.stored++
		}
		r.conv.mu.Unlock()
		r.signal()
	}
}

// charge adds what a subagent spent to its call, and to those around that.
func (c *call) charge(s record.Spend) {
	c.mu.Lock()
	total := s
	if c.spend != nil {
		total = c.spend.Add(s)
	}
	c.spend = &total
	c.mu.Unlock()
	if outer := c.run.conv.caller; outer != nil {
		outer.charge(s)
	}
}
