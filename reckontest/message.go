package reckontest

import (
	"cmp"
	"math"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/recording/events"
)

// A Message is one entry of a request's messages.
type Message struct {
	Role   string
	Blocks []Block // content that is a string is one text block
	JSON   string

	text    string
	results int
	others  int // blocks that are not text
	effort  claude.Effort
	clears  bool // at the next user message
	err     error
}

// Text returns the text of the message's text blocks, with newlines between.
func (m *Message) Text() string { return m.text }

// A Block is a content block.
type Block struct {
	Type string
	Text string // of text, of thinking, or in a tool result
	ID   string // of a call, or of the call that a result answers
	Name string // of the tool that is called
	JSON string

	digest    digest // as parsed
	order     digest // of the keys in a call's input
	tokens    int
	marks     []time.Duration // the lifetimes of its cache breakpoints
	caller    string          // the id of the hosted code that made this call
	refs      []string        // the tools that it loads
	defines   *Tool           // inline, in a tool_addition
	removes   string          // the tool of a tool_removal
	changes   []Block         // the tool changes that a compaction block carries
	media     media
	sources   []source // its images and documents, nested or not
	cites     bool
	rich      bool // a result with more than text
	documents bool // a result with a document
	thought   *thought
	err       error
	extra     error // a field that is unknown here
}

func (b *Block) isThinking() bool { return b.Type == "thinking" || b.Type == "redacted_thinking" }

func (b *Block) isServerCall() bool { return b.Type == "server_tool_use" || b.Type == "mcp_tool_use" }

func (b *Block) isServerResult() bool { return strings.HasSuffix(b.Type, "_tool_result") }

// A parser reads each distinct message and tool list once, since a conversation
// sends them again with every request.
type parser struct {
	bytesPerToken float64

	mu       sync.Mutex
	messages map[string]*Message
	toolsets map[[2]string]*toolset
	held     int // bytes
}

// makeRoom forgets everything once far more is held than a request needs.
func (p *parser) makeRoom(requestBytes int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.messages == nil || p.held > 1<<20+3*requestBytes {
		p.messages, p.toolsets, p.held = map[string]*Message{}, map[[2]string]*toolset{}, 0
	}
}

func (p *parser) tokens(text string) int { return int(math.Ceil(float64(len(text)) / p.bytesPerToken)) }

func (p *parser) message(raw string) *Message {
	p.mu.Lock()
	m := p.messages[raw]
	p.mu.Unlock()
	if m != nil {
		return m
	}
	v := gjson.Parse(strings.Clone(raw))
	m = p.content(v.Get("content"))
	m.JSON, m.Role = v.Raw, v.Get("role").Str
	m.effort, m.clears = claude.Effort(v.Get("output_config.effort").Str), present(v.Get("clear_at"))
	shape := "role:s! content:ls!"
	if m.Role == "system" {
		shape += " output_config:d clear_at:s"
	}
	m.err = cmp.Or(
		checkFields(v, shape, false),
		oneOf("role", v.Get("role"), "user", "assistant", "system"),
		oneOf("clear_at", v.Get("clear_at"), "next_user_message"),
		under("output_config", checkFields(v.Get("output_config"), "effort:s", false)),
	)
	p.mu.Lock()
	defer p.mu.Unlock()
	p.messages[m.JSON], p.held = m, p.held+len(raw)
	return m
}

// content reads a string or a list of blocks.
func (p *parser) content(v gjson.Result) *Message {
	m := new(Message)
	if v.Str != "" {
		m.Blocks = []Block{p.block(textBlock(v.Str))}
	} else if v.IsArray() {
		for _, b := range v.Array() {
			m.Blocks = append(m.Blocks, p.block(b.Raw))
		}
	}
	var texts []string
	for i := range m.Blocks {
		switch b := &m.Blocks[i]; b.Type {
		case "text":
			texts = append(texts, b.Text)
		case "tool_result":
			m.results++
		}
	}
	m.text, m.others = strings.Join(texts, "\n"), len(m.Blocks)-len(texts)
	return m
}

// blockList returns blocks as a JSON list.
func blockList(blocks []Block) string {
	raw := make([]string, len(blocks))
	for i, b := range blocks {
		raw[i] = b.JSON
	}
	return "[" + strings.Join(raw, ",") + "]"
}

func textBlock(text string) string { return `{"type":"text","text":` + events.Quote(text) + "}" }

// blockShape returns the fields of a type of block, or "" if they are not known.
func blockShape(kind string) string {
	const common = "type:s cache_control:d "
	switch kind {
	case "text":
		return common + "text:s! citations:l"
	case "image":
		return common + "source:d!"
	case "document":
		return common + "source:d! title:s context:s citations:d"
	case "tool_use", "server_tool_use":
		return common + "id:s! name:s! input:d! caller:d toolset_name:s"
	case "tool_result":
		return common + "tool_use_id:s! content:ls is_error:b toolset_name:s"
	case "tool_reference":
		return common + "tool_name:s!"
	case "tool_addition", "tool_removal":
		return common + "tool:d!"
	case "thinking":
		return "type:s thinking:s! signature:s!"
	case "redacted_thinking":
		return "type:s data:s!"
	}
	return ""
}

// blockOverhead is what the markup of a call or a result counts, in tokens.
const blockOverhead = 6

func (p *parser) block(raw string) Block {
	v := gjson.Parse(raw)
	b := Block{JSON: raw, Type: v.Get("type").Str, Name: v.Get("name").Str, ID: cmp.Or(v.Get("id").Str, v.Get("tool_use_id").Str)}
	b.digest = digestEntry(v, b.Type == "tool_result")
	var err error
	switch b.Type {
	case "text":
		b.Text, b.cites = v.Get("text").Str, v.Get("citations.#").Int() > 0
		b.tokens = p.tokens(b.Text)
	case "thinking", "redacted_thinking":
		b.Text = v.Get("thinking").Str
		b.thought, b.tokens = unseal[thought](cmp.Or(v.Get("signature").Str, v.Get("data").Str)), p.tokens(b.Text)
	case "tool_use", "server_tool_use":
		input := v.Get("input")
		b.order, b.caller = digestOrder(input), v.Get("caller.tool_id").Str
		b.tokens = blockOverhead + p.tokens(b.Name+input.Get("@ugly").Raw)
		if !isName(b.ID) {
			err = invalid("id: String should match pattern '^[a-zA-Z0-9_-]+$'")
		}
	case "tool_result":
		err = p.result(&b, v)
	case "image", "document":
		b.cites = v.Get("citations.enabled").Bool()
		b.media, b.tokens, err = p.source(b.Type, v.Get("source"))
		b.sources = []source{{side: b.media.longestSide, code: codeOf(err)}}
	case "tool_addition", "tool_removal":
		b.tokens = blockOverhead
		err = under("tool", p.toolChange(&b, v.Get("tool")))
	case "tool_reference":
		b.refs = []string{v.Get("tool_name").Str}
	case "tool_search_tool_result":
		for _, name := range v.Get("content.tool_references.#.tool_name").Array() {
			b.refs = append(b.refs, name.Str)
		}
	case "compaction":
		b.Text, b.changes = v.Get("content").Str, p.content(v.Get("tool_changes")).Blocks
		b.tokens = p.tokens(b.Text)
		for _, change := range b.changes {
			b.tokens, b.refs = b.tokens+change.tokens, append(b.refs, change.refs...)
		}
	default:
		b.tokens = p.tokens(v.Get("[content,tool].@ugly").Raw)
	}
	marks, markErr := readMark(v)
	b.marks = append(b.marks, marks...)
	shape := blockShape(b.Type)
	b.err = under(b.Type, cmp.Or(checkFields(v, shape, true), err, markErr))
	if b.Type == "" {
		b.err = invalid("type: Field required")
	} else if shape != "" {
		b.extra = under(b.Type, checkFields(v, shape, false))
	}
	return b
}

// result folds the content of a tool result into its block.
func (p *parser) result(b *Block, v gjson.Result) error {
	content := p.content(v.Get("content"))
	b.Text, b.tokens = content.text, blockOverhead
	if len(content.Blocks) == 0 && v.Get("is_error").Bool() {
		return invalid("content: cannot be empty if `is_error` is true")
	}
	for i, inner := range content.Blocks {
		for _, s := range inner.sources {
			s.path = ".content." + strconv.Itoa(i)
			b.sources = append(b.sources, s)
		}
	}
	for i := range content.Blocks {
		inner := &content.Blocks[i]
		err := cmp.Or(inner.err, inner.extra,
			oneOf("type", gjson.Get(inner.JSON, "type"), "text", "image", "document", "search_result", "tool_reference"))
		if err == nil && inner.Type == "text" && v.Get("content").IsArray() {
			err = under("text", checkText(inner.Text, false))
		}
		if err != nil {
			return under("content."+strconv.Itoa(i), err)
		}
		b.digest, b.tokens, b.media = b.digest.with(inner.digest), b.tokens+inner.tokens, b.media.plus(inner.media)
		b.marks, b.refs = append(b.marks, inner.marks...), append(b.refs, inner.refs...)
		b.rich, b.documents = b.rich || inner.Type != "text", b.documents || inner.Type == "document"
	}
	switch {
	case b.rich && v.Get("is_error").Bool():
		return invalid("content: all content must be type `text` if `is_error` is true")
	case len(b.refs) > 0 && len(b.refs) < len(content.Blocks):
		return invalid("content: Tool definitions/code execution functions cannot be mixed with other content")
	}
	return nil
}

func checkText(text string, mayBeBlank bool) error {
	switch {
	case text == "":
		return invalid("text: text content blocks must be non-empty")
	case !mayBeBlank && strings.TrimSpace(text) == "":
		return invalid("text: text content blocks must contain non-whitespace text")
	}
	return nil
}

// isName reports whether s matches ^[a-zA-Z0-9_-]+$.
func isName(s string) bool {
	return s != "" && strings.Trim(s, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-") == ""
}
