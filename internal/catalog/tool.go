package catalog

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/media"
	"github.com/reckon/reckon/internal/schema"
)

// A Tool is a reckon.Tool as the loop needs it.
type Tool struct {
	Name, Description    string
	Schema, ResultSchema json.RawMessage
	Run                  func(ctx context.Context, input json.RawMessage, fromCode bool) (Output, error)

	ReadOnly, External, Pinned bool
	NeedsApproval              func(input json.RawMessage) bool
	Timeout                    time.Duration
	MaxParallel                int
	Callers                    Callers
	// Describe is set on a tool that runs code.
	Describe func(callable []*Tool, deferred int) string
	// Source is the tool that the application gave, or nil for one of the catalog's own.
	Source any

	// The catalog fills in the rest.
	Declared json.RawMessage // Schema, in a form that the API takes
	Slots    chan struct{}   // one for each call in progress, if MaxParallel is set
	check    *schema.Schema
	deferred bool // the model must search for the definition
	searches bool // the tool finds deferred ones
	forwards bool // the input names the tool that is meant
}

// Callers says who may call a tool. Its values are those of reckon.Callers.
type Callers uint8

// The zero Callers allows both the model and its code.
const (
	DirectOrCode Callers = iota
	DirectOnly
	CodeOnly
)

// An Output is a tool's result. Its fields are those of reckon.Output.
type Output struct {
	Text         string
	Value        json.RawMessage
	Attachments  []media.File
	Files, Notes []string
	Table        string

	Blocks []claude.Block // for the model, as they are
}

// RunsCode reports whether the tool runs the model's code, which may call other tools.
func (t *Tool) RunsCode() bool { return t != nil && t.Describe != nil }

// Validate returns an error for the model unless input fits the tool's schema.
func (t *Tool) Validate(input json.RawMessage) error {
	if !jsontext.Value(input).IsValid() { // or an approver and the tool might each read another value
		return fmt.Errorf("invalid input for %s: an object has the same key twice. Give each once, and call again", t.Name)
	}
	if err := t.check.Validate(input); err != nil {
		return fmt.Errorf("invalid input for %s: %w. Correct it to match the tool's schema, and call again", t.Name, err)
	}
	return nil
}

// compile checks the tool, and fills in what follows from its fields.
func (t *Tool) compile() (err error) {
	const legal = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"
	switch {
	case t.Name == "" || len(t.Name) > 128 || strings.Trim(t.Name, legal) != "":
		return fmt.Errorf("tool name %q must be 1 to 128 letters, digits, underscores and hyphens", t.Name)
	case t.External && (t.Run != nil || t.NeedsApproval != nil || t.Describe != nil || t.Callers == CodeOnly):
		return fmt.Errorf("tool %s is answered from outside, so it takes no Run, NeedsApproval or Describe, and code cannot call it", t.Name)
	case t.Run == nil && !t.External:
		return fmt.Errorf("tool %s has no Run function", t.Name)
	case t.Timeout < 0 || t.MaxParallel < 0 || t.Callers > CodeOnly:
		return fmt.Errorf("tool %s has a negative Timeout or MaxParallel, or an unknown Callers", t.Name)
	}
	if t.RunsCode() {
		t.ReadOnly, t.Callers = false, DirectOnly
	}
	if t.External { // its answer is in the record, so the call can be made again after a crash
		t.ReadOnly, t.Callers = true, DirectOnly
	}
	if t.MaxParallel > 0 {
		t.Slots = make(chan struct{}, t.MaxParallel)
	}
	t.Declared, err = schema.ForTool(t.Schema)
	if err == nil {
		if t.Schema == nil {
			t.Schema = t.Declared
		}
		t.check, err = schema.Compile(t.Schema)
	}
	if err != nil {
		return fmt.Errorf("the input schema of tool %s: %w", t.Name, err)
	}
	return nil
}

func (t *Tool) definition(hosted bool) json.RawMessage {
	d := struct {
		Name        string          `json:"name"`
		Description string          `json:"description,omitempty"`
		Schema      json.RawMessage `json:"input_schema"`
		Callers     []string        `json:"allowed_callers,omitempty"`
		Deferred    bool            `json:"defer_loading,omitempty"`
	}{Name: t.Name, Description: t.Description, Schema: t.Declared, Deferred: t.deferred}
	if hosted && t.Callers != DirectOnly {
		d.Callers = []string{"direct", codeCaller}
		if t.Callers == CodeOnly {
			d.Callers = d.Callers[1:]
		}
		if gjson.GetBytes(t.ResultSchema, "type").Str != "string" && t.ResultSchema != nil {
			d.Description += "\nIt returns JSON of this schema: " + string(t.ResultSchema)
		}
	}
	raw, _ := Encode(d) // strings and checked JSON
	return raw
}

// Encode returns v as JSON, without the escapes meant for HTML that cost tokens.
func Encode(v any) ([]byte, error) {
	var b bytes.Buffer
	e := json.NewEncoder(&b)
	e.SetEscapeHTML(false)
	err := e.Encode(v)
	return bytes.TrimSuffix(b.Bytes(), []byte("\n")), err
}
