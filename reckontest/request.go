package reckontest

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"
	"unique"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/claude"
)

const maxRequestBytes = 32 << 20

// A Request is what a client asked and, in the log, what became of it. Requests
// share their messages and tools: do not change them.
type Request struct {
	Path   string
	Header http.Header
	Betas  []string
	Time   time.Time // by the server's clock
	Bytes  int       // of the body, as it was uploaded

	Thread          string // create or continue, if it has one
	Batch, CustomID string // if it is one of a batch's requests

	Model     string
	MaxTokens int
	Stream    bool
	Thinking  claude.Mode   // in force: the model's default if none was sent
	Budget    int           // budget_tokens
	Effort    claude.Effort // in force: by default, from output_config or from a message
	System    string
	Tools     []Tool
	Messages  []*Message // as sent, not merged; with those that its thread holds
	Container string
	Compact   bool // it asks for a summary
	Prompt    int  // tokens, cached or not

	// Question is the last user text, apart from notes: user messages that directly
	// follow another. It and the two counts last through a compaction by the server.
	Question string
	Round    int      // assistant messages since the question: 0 at first
	Replies  int      // assistant messages in all
	Results  []Result // the tool results since the last assistant message
	Note     string   // user and system text since then, such as the question itself
	// CodeTimedOut says that hosted code has waited too long for these results.
	CodeTimedOut bool

	Status     int
	Refusal    string  // the error's message, if the request was refused
	Fault      string  // the fault that it was given, such as "cut" or "status 529"
	StopReason string  // empty unless a Reply was sent to its end
	Dropped    int     // thinking blocks that were kept from the model
	Passes     []Pass  // as far as they got: each block is billed as it begins
	Usage      Usage   // the sum of the passes
	Cost       float64 // in US dollars, at the model table's prices; 0 where it has none

	head, tail unique.Handle[string] // the body, around its messages if spliced
	spliced    bool
	fields     map[string]gjson.Result
	model      claude.Model
	toolset    *toolset
	offer      offer
	held       int // how many of the messages come from its thread
	prompt     prompt
	code       string // the id of the hosted code that is waiting for results
}

// A Result is a tool result beside the call that it answers.
type Result struct {
	ID, Name string
	Input    string // JSON
	Text     string
	IsError  bool
	Images   int
	FromCode bool // hosted code made the call
}

// Body returns the request's body, byte for byte.
func (r *Request) Body() string {
	if r.head == (unique.Handle[string]{}) {
		return ""
	}
	if !r.spliced {
		return r.head.Value()
	}
	messages := make([]string, len(r.Messages)-r.held)
	for i, m := range r.Messages[r.held:] {
		messages[i] = m.JSON
	}
	return r.head.Value() + strings.Join(messages, ",") + r.tail.Value()
}

// Field returns the JSON at a dotted path in the body, such as
// "output_config.format" or "messages.0.content", or "" if there is none.
func (r *Request) Field(path string) string { return gjson.Get(r.Body(), path).Raw }

// HasTool reports whether the request declares a tool of that name, among its
// tools or in a message. See also [Request.Offers].
func (r *Request) HasTool(name string) bool { return r.offer.tool(name) != nil }

// get returns the value at a dotted path, without reading through the messages.
func (r *Request) get(path string) gjson.Result {
	field, rest, nested := strings.Cut(path, ".")
	if nested {
		return r.fields[field].Get(rest)
	}
	return r.fields[field]
}

// accept reads a request to create or count a message, and applies every rule.
func (s *Server) accept(x *exchange) error {
	body, err := x.read(maxRequestBytes)
	if err != nil {
		return err
	}
	return s.check(x, body)
}

func (x *exchange) read(limit int64) (string, error) {
	var body strings.Builder
	body.Grow(int(max(0, min(x.http.ContentLength, limit))))
	_, err := io.Copy(&body, http.MaxBytesReader(x.w, x.http.Body, limit))
	x.Bytes = body.Len()
	if _, large := errors.AsType[*http.MaxBytesError](err); large {
		return "", refuse(http.StatusRequestEntityTooLarge, "Request exceeds the maximum size")
	} else if err != nil {
		return "", unforeseen(invalid("The request body was cut short"))
	}
	return body.String(), nil
}

// check parses the body of a request for a message, and applies every rule.
func (s *Server) check(x *exchange, body string) error {
	r := x.Request
	if err := s.parse(r, body); err != nil {
		return err
	}
	for _, check := range []func(*Request) error{
		checkBatched, s.checkModel, s.checkGates, func(*Request) error { return s.enterThread(x) }, s.checkFeatures, checkSettings, s.checkEdits,
		s.checkThinking, s.checkTools, s.checkMessages, checkPairs, checkCompaction, s.readPrompt,
	} {
		if err := check(r); err != nil {
			return err
		}
	}
	r.readTurn()
	if r.counting() {
		return nil
	}
	if r.Prompt > r.model.Context {
		return invalid("prompt is too long: %d tokens > %d maximum", r.Prompt, r.model.Context)
	}
	return s.containers.enter(r)
}

// parseObject also refuses broken UTF-8, and half of a surrogate pair.
func parseObject(body string) (gjson.Result, error) {
	root := gjson.Parse(body)
	if !root.IsObject() || !jsontext.Value(body).IsValid(jsontext.AllowDuplicateNames(true)) {
		return gjson.Result{}, invalid("The request body is not valid JSON")
	}
	return root, nil
}

func (r *Request) setTools(set *toolset) {
	r.toolset, r.offer, r.Tools, r.System = set, offer{declared: set}, set.tools, set.system.Text()
}

func (s *Server) parse(r *Request, body string) error {
	defer func() {
		if !r.spliced {
			r.head = unique.Make(body)
		}
	}()
	root, err := parseObject(body)
	if err != nil {
		return err
	}
	r.fields = map[string]gjson.Result{}
	var outline strings.Builder // the body with its long values emptied, which is quick to check
	root.ForEach(func(key, value gjson.Result) bool {
		r.fields[key.Str] = value
		if value.IsArray() {
			value.Raw = "[]"
		}
		outline.WriteString("," + key.Raw + ":" + value.Raw)
		return true
	})
	// Strings are cloned, or a request in the log would keep its whole body alive.
	r.Model, r.Container = strings.Clone(r.get("model").Str), strings.Clone(r.get("container").Str)
	r.MaxTokens, r.Budget = int(r.get("max_tokens").Int()), int(r.get("thinking.budget_tokens").Int())
	r.Stream, r.Compact = r.get("stream").Bool(), present(r.get("compaction"))
	if err := checkFields(gjson.Parse("{"+strings.TrimPrefix(outline.String(), ",")+"}"), r.shape(), false); err != nil {
		return err
	}

	s.parser.makeRoom(len(body))
	r.setTools(s.parser.toolset(r.get("tools").Raw, r.get("system").Raw))
	list, size := r.get("messages"), 1
	list.ForEach(func(_, message gjson.Result) bool {
		r.Messages, size = append(r.Messages, s.parser.message(message.Raw)), size+len(message.Raw)+1
		return true
	})
	// A long conversation's requests share their messages, rather than each keeping a copy.
	r.spliced = size == len(list.Raw)
	if r.spliced {
		r.head, r.tail = unique.Make(body[:list.Index+1]), unique.Make(body[list.Index+size-1:])
	}
	return nil
}

func (r *Request) counting() bool { return strings.HasSuffix(r.Path, "/count_tokens") }

func (r *Request) shape() string {
	const shared = "model:s! messages:l! system:ls tools:l tool_choice:d thinking:d output_config:d cache_control:d " +
		"compaction:d context_management:d mcp_servers:l speed:s billing_policy:d"
	if r.counting() {
		return shared
	}
	return shared + " max_tokens:i! stream:b temperature:n top_p:n top_k:i stop_sequences:l metadata:d service_tier:s " +
		"inference_geo:s container:sd diagnostics:d fallbacks:ls fallback_credit_token: thread:d"
}

// readTurn works out where the conversation stands, for scripts.
func (r *Request) readTurn() {
	var notes []string
	for i, m := range r.Messages {
		switch {
		case m.Role == "assistant":
			notes = notes[:0]
			if len(m.Blocks) > 0 && m.Blocks[0].Type == "compaction" {
				was := recall(&m.Blocks[0])
				r.Question, r.Round, r.Replies = cmp.Or(was.Question, r.Question), was.Round, was.Replies
				if len(m.Blocks) == 1 {
					continue
				}
			}
			r.Round, r.Replies = r.Round+1, r.Replies+1
			continue
		case m.Role == "user" && m.text != "" && (i == 0 || r.Messages[i-1].Role != "user"):
			r.Question, r.Round = m.text, 0
		}
		if m.text != "" {
			notes = append(notes, m.text)
		}
	}
	r.Note = strings.Join(notes, "\n")
}
