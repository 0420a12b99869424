package toolrun

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reckon/reckon/internal/catalog"
	"github.com/reckon/reckon/internal/cut"
	"github.com/reckon/reckon/internal/transcript"
	"github.com/reckon/reckon/record"
)

const (
	// hostedBytes is the largest result for hosted code, which travels in every later request.
	hostedBytes = 4 << 20
	// mostAttachments is how many images and documents of one result the model sees.
	mostAttachments = 10
)

// result returns the call's outcome as it is recorded, which for the model's own call is what it reads.
func (c *Call) result(out catalog.Output, failure error) *record.Result {
	c.mu.Lock()
	res := &record.Result{
		ID: c.ID, Tool: c.Tool, Parent: c.Parent, Took: c.took, Files: out.Files, Notes: slices.Clone(out.Notes),
		IsError: failure != nil, Subagent: c.subagent, Spend: c.spend,
	}
	made := c.made
	c.mu.Unlock()

	text := cut.Valid(c.textOf(out, failure))
	if c.parent != nil {
		if c.keepsWhole(len(text)) {
			c.limit = len(text)
		}
		res.Text = strings.Clone(c.clip(text, "")) // not to keep the whole alive
		return res
	}
	if c.approval != nil && c.approval.Edited {
		text = "[The user changed the input to " + string(c.approval.Input) + "]\n" + text
	}
	text, err := c.runner.Outgoing(c.runner.ctx, text)
	var lost string
	if failure != nil && err == nil {
		lost, err = c.runner.Outgoing(c.runner.ctx, c.lostScript(failure, made))
	}
	switch {
	case err != nil:
		res.Text, res.IsError = withheld(c.ran, err).Error(), true
	case c.hosted && len(text) > hostedBytes:
		res.Text, res.IsError = fmt.Sprintf("the result has %d bytes, and hosted code can get %d: ask for it in parts", len(text), hostedBytes), true
	case c.hosted:
		res.Text = text
	default:
		res.Text = c.clip(text, c.adviceOnSize()) + lost
		c.attach(res, out)
		if strings.TrimSpace(res.Text) == "" && len(res.Blocks) == 0 {
			res.Text = "(no output)"
		}
	}
	return res
}

// withheld returns what the model reads when a hook refuses a result. It must not take a call that ran for one that did not.
func withheld(ran bool, reason error) error {
	if ran {
		return fmt.Errorf("the call ran, but its result is withheld: %w", reason)
	}
	return fmt.Errorf("the result is withheld: %w", reason)
}

func (c *Call) textOf(out catalog.Output, failure error) string {
	switch {
	case failure != nil && strings.TrimSpace(failure.Error()) == "":
		return "the tool failed, and gave no reason"
	case failure != nil:
		return failure.Error()
	case out.Value != nil && (out.Text == "" || c.FromCode()):
		return string(out.Value)
	case out.Table != "" && out.Text == "":
		return "(a table)"
	}
	return out.Text
}

// lostScript returns what the model must know of a script that failed or was lost.
func (c *Call) lostScript(failure error, made []transcript.Made) string {
	if c.tool.RunsCode() && errors.Is(failure, errUnknownOutcome) {
		return "\nThe interpreter's variables are gone." + transcript.Recount(made)
	}
	return transcript.Recount(made)
}

// clip cuts the middle out of text that is over the call's limit, and says so.
// The end stays because errors and totals stand there.
func (c *Call) clip(text, advice string) string {
	if len(text) > c.limit {
		text = c.runner.Credentials.String(text)
	}
	if len(text) <= c.limit {
		return text
	}
	head, tail := cut.Head(text[:c.limit-c.limit/5]), cut.Tail(text[len(text)-c.limit/5:])
	return fmt.Sprintf("%s\n[Clipped: %d of %d bytes are left out here.%s]\n%s", head, len(text)-len(head)-len(tail), len(text), advice, tail)
}

func (c *Call) adviceOnSize() string {
	if c.runner.Tools().HasCode() && c.tool != nil && c.tool.Callers != catalog.DirectOnly {
		return " Ask for less, or call the tool from code, which gets all of it."
	}
	return " To see the rest, ask for less at a time."
}

// attach adds the output's images and documents, or says why it cannot.
func (c *Call) attach(res *record.Result, out catalog.Output) {
	if res.IsError { // the API takes only text in an error
		return
	}
	res.Blocks = slices.Clone(out.Blocks)
	for i, file := range out.Attachments {
		if i == mostAttachments {
			res.Text += fmt.Sprintf("\n[%d more attachments are not shown.]", len(out.Attachments)-i)
			break
		}
		if block, err := file.Block(c.runner.ctx, c.runner.Model()); err != nil {
			res.Text += fmt.Sprintf("\n[Not shown: %v.]", err)
		} else {
			res.Blocks = append(res.Blocks, block)
		}
	}
}
