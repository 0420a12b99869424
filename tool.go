package reckon

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"time"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/schema"
)

// A Tool is something that the model can call. Make one from a typed function
// with [NewTool], or fill in Name, Description, Schema and Run yourself.
type Tool struct {
	// Name is 1 to 128 letters, digits, underscores and hyphens.
	Name string
	// Description tells the model what the tool does and when to use it.
	Description string
	// Schema is the JSON Schema of the input, which must be an object. Nil
	// means that the tool takes none.
	Schema json.RawMessage
	// ResultSchema, if set, shows code what shape of result to expect.
	ResultSchema json.RawMessage
	// Run is called, concurrently, with input that has passed Schema, and
	// which it must not change. The model reads a string result as it is, an
	// [Output] as that type says, and anything else as JSON. An error goes to
	// the model too, so it should say how to do better. [ScopeOf] tells Run
	// about its call.
	Run func(ctx context.Context, input json.RawMessage) (any, error)

	// ReadOnly promises that a call has no effect. It may then start while the
	// reply still streams, and run again after a retry or a crash.
	ReadOnly bool
	// NeedsApproval reports whether a call, whose input has passed Schema, must
	// be approved first: by [Config.Approve], or else later through
	// [Conversation.Approve]. Without it, none must.
	NeedsApproval func(input json.RawMessage) bool
	// Timeout replaces [Config.ToolTimeout] for this tool.
	Timeout time.Duration
	// Callers says whether the model, its code or both may call the tool.
	Callers Callers
	// Pinned keeps the definition in the prompt, however many tools there are.
	Pinned bool

	// Describe marks a tool that runs the model's code, which calls the other
	// tools through [Scope.Call]. It is given those tools, less any that are
	// loaded on demand, and their number; its result replaces Description.
	Describe func(callable []Tool, deferred int) string
	// Warm, if set, is called in the background at the start of each run, so
	// that the tool can get ready while the model thinks.
	Warm func()

	err      error // from NewTool, for New to report
	forwards bool  // its input names the tool that is meant
}

// Callers says who may call a tool.
type Callers uint8

// The zero Callers allows both.
const (
	DirectOrCode Callers = iota
	DirectOnly
	CodeOnly
)

// NewTool makes a tool of a typed function. Its schema is inferred from In,
// which is a struct or a map: a field is required unless it is tagged
// omitempty or omitzero, its jsonschema tag is its description, and a tag such
// as enum:"buy,sell" lists the strings that it may hold. For other constraints,
// replace the tool's Schema. A type that has no schema is reported by [New].
func NewTool[In, Out any](name, description string, run func(context.Context, In) (Out, error)) Tool {
	t := Tool{Name: name, Description: description}
	t.Schema, t.err = schema.Infer(reflect.TypeFor[In]())
	if out := reflect.TypeFor[Out](); out != reflect.TypeFor[Output]() && out.Kind() != reflect.Interface {
		t.ResultSchema, _ = schema.Infer(out) // only a hint, so a recursive result goes without
	}
	t.Run = func(ctx context.Context, input json.RawMessage) (any, error) {
		var in In
		if err := schema.Decode(input, &in); err != nil {
			return nil, fmt.Errorf("invalid input: %w", err)
		}
		return run(ctx, in)
	}
	return t
}

// An Output is a tool's result in full. Most tools return a plain value instead.
type Output struct {
	// Text is what the model reads. If it is empty, the model reads Value.
	Text string
	// Value is the result as JSON, which code gets in preference to Text.
	Value json.RawMessage
	// Attachments are images or PDFs for the model to look at.
	Attachments []Attachment
	// Files are the paths of files made for the user. They join [Result.Files].
	Files []string
	// Notes are remarks for the user, such as what was assumed about their
	// data. Each becomes an event; the model does not see them.
	Notes []string
	// Table is the path of a temporary Parquet file that holds the result, for
	// a call with [Scope.WantsTable]. The caller removes it.
	Table string

	blocks []claude.Block // for the model, as they are
}
