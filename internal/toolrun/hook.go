package toolrun

import (
	"context"
	"encoding/json"
	"fmt"
	"os"

	"github.com/reckon/reckon/internal/catalog"
	"github.com/reckon/reckon/internal/safely"
	"github.com/reckon/reckon/record"
)

// A Hook is the BeforeCall and AfterCall of one layer of reckon.Hooks. Either may be nil.
type Hook struct {
	Before func(context.Context, record.Call) (json.RawMessage, error)
	After  func(context.Context, record.Call, catalog.Output, error) (catalog.Output, error)
}

// Around is the [Middleware] that shows a call to the hook.
func (h Hook) Around(next Handler) Handler {
	return func(c *Call) (catalog.Output, error) {
		if err := h.before(c); err != nil {
			return catalog.Output{}, err
		}
		out, err := next(c)
		return h.after(c, out, err)
	}
}

// before lets the hook refuse the call or replace its input, which must fit the
// schema too. An input that has been put to somebody for approval stays as they saw it.
func (h Hook) before(c *Call) error {
	if h.Before == nil {
		return nil
	}
	call := c.Call
	input, err := safely.Await(c.ctx, "the hook", func() (json.RawMessage, error) { return h.Before(c.ctx, call) })
	if err != nil {
		return fmt.Errorf("not run: %w", err)
	}
	if input == nil || c.approval != nil && !c.approval.Edited {
		return nil
	}
	input, err = validInput(c.tool, input)
	if err != nil {
		return fmt.Errorf("not run: the application rewrote the input wrongly (%w)", err)
	}
	c.Input = input
	return nil
}

func (h Hook) after(c *Call, out catalog.Output, failure error) (catalog.Output, error) {
	if h.After == nil || !c.ran {
		return out, failure
	}
	ctx, call := c.runner.Scope(c.runner.ctx, c), c.Call // the call's own context has ended if it timed out
	changed, err := safely.Finish(ctx, "the hook", func(ctx context.Context) (catalog.Output, error) { return h.After(ctx, call, out, failure) })
	if err != nil && failure == nil {
		changed, err = catalog.Output{}, withheld(true, err)
	}
	if out.Table != "" && changed.Table != out.Table { // its caller never learns of the file
		_ = os.Remove(out.Table) // the hook may have done so
	}
	return changed, err
}

// validInput returns a copy of an input that replaces the model's, if it fits
// the tool. One for a tool that this agent lacks is checked when the call runs.
func validInput(tool *catalog.Tool, input json.RawMessage) (json.RawMessage, error) {
	input, err := ownInput(input)
	if err != nil || tool == nil {
		return input, err
	}
	return input, tool.Validate(input)
}
