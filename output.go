package reckon

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/reckon/reckon/record"
)

const (
	// previewBytes is what the record keeps of a result that only local code read.
	previewBytes = 2000
	// hostedBytes is the largest result for hosted code, which travels in every later request.
	hostedBytes = 4 << 20
	// mostAttachments is how many images and documents of one result the model sees.
	mostAttachments = 10
)

// outputOf turns what a tool returned into an Output.
func outputOf(value any, failure error) (Output, error) {
	if failure != nil {
		// Its Error method is the tool's code too, so call it while a panic is still caught.
		failure = &reworded{failure.Error(), failure}
	}
	switch v := value.(type) {
	case Output:
		if v.Value != nil && !json.Valid(v.Value) {
			return Output{}, errors.New("the tool's result is not valid JSON")
		}
		return v, failure
	case string:
		if failure == nil {
			return Output{Text: v}, nil
		}
	}
	if failure != nil {
		return Output{}, failure
	}
	encoded, err := encode(value)
	if err != nil {
		return Output{}, fmt.Errorf("the tool ran, but its result cannot be written as JSON: %w", err)
	}
	return Output{Value: encoded}, nil
}

// result returns the call's outcome as it is recorded, which for the model's own call is what it reads.
func (c *call) result() *record.Result {
	r, out := c.run, &c.out
	res := &record.Result{ID: c.ID, Tool: c.Tool, Parent: c.Parent, Took: c.took, Files: out.Files, IsError: c.err != nil}
	c.mu.Lock()
	res.Subagent, res.Spend = c.subagent, c.spend
	c.mu.Unlock()
	for _, note := range out.Notes {
		res.Notes = append(res.Notes, r.credentials.String(note))
	}

	text := out.Text
	switch {
	case c.err != nil:
		if text = c.err.Error(); blank(text) {
			text = "the tool failed, and gave no reason"
		}
	case out.Value != nil && (text == "" || c.hosted):
		text = string(out.Value)
	case out.Table != "" && text == "":
		text = "(a table)"
	}
	text = r.credentials.String(strings.ToValidUTF8(text, "\uFFFD"))

	switch {
	case c.parent != nil:
		res.Text = strings.Clone(clip(text, c.limit, "")) // not to keep the whole alive
	case c.hosted && len(text) > hostedBytes:
		res.Text, res.IsError = fmt.Sprintf("the result has %d bytes, and hosted code can get %d: ask for it in parts", len(text), hostedBytes), true
	case c.hosted:
		res.Text = text
	default:
		res.Text = clip(text, c.limit, c.adviceOnSize())
		c.attach(res)
		if c.err != nil {
			res.Text += c.recountScript()
		}
		if blank(res.Text) && len(res.Blocks) == 0 {
			res.Text = "(no output)"
		}
	}
	return res
}

func (c *call) adviceOnSize() string {
	if c.run.tools.hasCode && c.tool != nil && c.tool.Callers != DirectOnly {
		return " Ask for less, or call the tool from code, which gets all of it."
	}
	return " To see the rest, ask for less at a time."
}

// attach adds the output's images and documents, or says why it cannot.
func (c *call) attach(res *record.Result) {
	if res.IsError { // the API takes only text in an error
		return
	}
	res.Blocks = slices.Clone(c.out.blocks)
	for i, a := range c.out.Attachments {
		if i == mostAttachments {
			res.Text += fmt.Sprintf("\n[%d more attachments are not shown.]", len(c.out.Attachments)-i)
			break
		}
		if block, err := a.block(c.run.model); err != nil {
			res.Text += fmt.Sprintf("\n[Not shown: %v.]", err)
		} else {
			res.Blocks = append(res.Blocks, block)
		}
	}
}

// recountScript returns what the model must know of a script that failed or was lost.
func (c *call) recountScript() (text string) {
	if c.tool != nil && c.tool.Describe != nil && errors.Is(c.err, errUnknownOutcome) {
		text = "\nThe interpreter's variables are gone."
	}
	r := c.run
	r.conv.mu.Lock()
	defer r.conv.mu.Unlock()
	if p := r.state.pending(c.ID); p != nil {
		text += r.recount(p.nested)
	}
	return text
}
