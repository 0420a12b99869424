package reckon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/catalog"
	"github.com/reckon/reckon/internal/media"
	"github.com/reckon/reckon/internal/safely"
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
	// MaxParallel bounds the calls of this tool that run at once, over all the
	// agent's runs. Others wait, and the wait counts against no timeout.
	MaxParallel int
	// External marks a tool without Run that a person or a browser answers. A
	// call parks the run as an approval does, until [Conversation.Decide] gives the answer.
	External bool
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
	// State, if set, is called when a run begins or resumes, and returns what the
	// model must know before it uses the tool: that a file has changed, say. Text
	// that differs from what the model was last told is sent as a system message,
	// so it must not repeat untrusted words. [ScopeOf] works on ctx.
	State func(ctx context.Context, told string) string

	err error // from NewTool, for New to report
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
	// data. They reach the [EventOutput] as [Call.Notes]; the model does not see them.
	Notes []string
	// Table is the path of a temporary Parquet file that holds the result, for
	// a call with [Scope.WantsTable]. The caller removes it.
	Table string

	blocks []claude.Block // for the model, as they are
}

// toCatalog returns a tool as the loop needs it.
func toCatalog(t *Tool) (*catalog.Tool, error) {
	if t.err != nil {
		return nil, fmt.Errorf("tool %s: %w", t.Name, t.err)
	}
	own := &catalog.Tool{
		Name: t.Name, Description: t.Description, Schema: t.Schema, ResultSchema: t.ResultSchema,
		ReadOnly: t.ReadOnly, External: t.External, Pinned: t.Pinned, NeedsApproval: t.NeedsApproval,
		Timeout: t.Timeout, MaxParallel: t.MaxParallel, Callers: catalog.Callers(t.Callers), Source: t,
	}
	if t.Run != nil {
		own.Run = func(ctx context.Context, input json.RawMessage, _ bool) (catalog.Output, error) {
			return toOutput(t.Run(ctx, input))
		}
	}
	if t.Describe != nil {
		own.Describe = func(callable []*catalog.Tool, deferred int) string {
			return t.Describe(fromCatalog(callable), deferred)
		}
	}
	return own, nil
}

// fromCatalog returns tools as the application gave them, with what the catalog has filled in.
func fromCatalog(own []*catalog.Tool) (tools []Tool) {
	for _, t := range own {
		tool := Tool{Name: t.Name, Run: func(ctx context.Context, input json.RawMessage) (any, error) {
			out, err := t.Run(ctx, input, ScopeOf(ctx).FromCode)
			return fromOutput(out), err
		}}
		if given, ok := t.Source.(*Tool); ok {
			tool = *given
		}
		tool.Description, tool.Schema, tool.ReadOnly, tool.Callers = t.Description, t.Schema, t.ReadOnly, Callers(t.Callers)
		tools = append(tools, tool)
	}
	return tools
}

// toOutput turns what a tool returned into its output.
func toOutput(value any, failure error) (catalog.Output, error) {
	if failure != nil {
		// Its Error method is the tool's code too, so call it while a panic is still caught.
		failure = safely.Reword(failure.Error(), failure)
	}
	if v, ok := value.(Output); ok {
		if v.Value != nil && !json.Valid(v.Value) {
			return catalog.Output{}, errors.New("the tool's result is not valid JSON")
		}
		out := catalog.Output{Text: v.Text, Value: v.Value, Files: v.Files, Notes: v.Notes, Table: v.Table, Blocks: v.blocks}
		for _, a := range v.Attachments {
			out.Attachments = append(out.Attachments, media.File(a))
		}
		return out, failure
	}
	if failure != nil {
		return catalog.Output{}, failure
	}
	if text, ok := value.(string); ok {
		return catalog.Output{Text: text}, nil
	}
	encoded, err := catalog.Encode(value)
	if err != nil {
		return catalog.Output{}, fmt.Errorf("the tool ran, but its result cannot be written as JSON: %w", err)
	}
	return catalog.Output{Value: encoded}, nil
}

func fromOutput(own catalog.Output) Output {
	out := Output{Text: own.Text, Value: own.Value, Files: own.Files, Notes: own.Notes, Table: own.Table, blocks: own.Blocks}
	for _, f := range own.Attachments {
		out.Attachments = append(out.Attachments, Attachment(f))
	}
	return out
}
