package reckontest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/recording/events"
)

// A reply is a turn being written out for one request.
type reply struct {
	*exchange
	server *Server
	parser *parser
	chain  chain

	blocks []Block
	flaws  map[int]events.Flaw
	cues   []cue
	bills  [][]Pass // the passes so far, before the first block and after each
	passes []Pass

	sampling bool // the last pass is the model's own, and still running
	context  int  // tokens in the window
	room     int  // tokens that the pass may still put out
	limit    string
	stop     string
	details  string

	running   string // the id of the hosted code that has not ended
	container string // as JSON
	uses      map[string]int
}

// A cue is something that happens before a block, or in the middle of it.
type cue struct {
	block  int
	midway bool
	what   Part
}

func (s *Server) compose(x *exchange, turn Turn) (*reply, error) {
	r := &reply{
		exchange: x, server: s, parser: &s.parser, chain: chain{prefix: x.prompt.prefix, previous: x.prompt.previous},
		flaws: map[int]events.Flaw{}, uses: map[string]int{}, context: x.Prompt, running: x.code,
	}
	if r.running == "" { // code that resumes runs no model until it ends
		r.sample()
	}
	r.bills = append(r.bills, slices.Clone(r.passes))
	for _, part := range turn.parts {
		first := len(r.blocks)
		if part.act != nil {
			r.cues = append(r.cues, cue{block: first, what: part})
		} else if r.stop == "" && part.write != nil {
			if err := part.write(r, part); err != nil {
				return nil, err
			}
		}
		if len(r.blocks) == first {
			continue
		}
		for _, what := range part.midway {
			r.cues = append(r.cues, cue{first, true, what})
		}
		if part.unclosed {
			r.flaws[first] = events.Flaw{Input: r.flaws[first].Input, Unclosed: true}
		}
	}
	r.finish(turn)
	return r, nil
}

func (r *reply) finish(turn Turn) {
	r.stop, r.details = cmp.Or(r.stop, turn.stop, "end_turn"), "null"
	switch {
	case r.stop == "refusal":
		r.details = cmp.Or(turn.stopDetails, `{"type":"refusal","category":null,"explanation":null}`)
	case r.stop == "pause_turn" && len(r.blocks) > 0:
		r.server.paused.Store(r.blocks[len(r.blocks)-1].digest, true)
	case r.stop == "end_turn" && r.Compact:
		r.summarize()
	case r.stop == "end_turn" && turn.stop == "" && slices.ContainsFunc(r.blocks, func(b Block) bool { return b.Type == "tool_use" }):
		r.stop = "tool_use"
	}
	if r.running != "" {
		r.container = r.server.containers.pause(r)
	}
}

// sample makes sure that a pass of the model is running. Each pass after the
// first reads the prompt again, with all that has been added to it.
func (r *reply) sample() {
	if r.sampling {
		return
	}
	pass := Pass{Type: "message", Model: r.Model}
	if r.Compact {
		pass.Type = "compaction"
	}
	if len(r.passes) == 0 {
		pass.Usage = r.server.cache.use(r.exchange, r.server.ledger.serial.Load())
	} else {
		pass.CacheRead = r.passes[0].prompt() - r.passes[0].Input
	}
	pass.Input += r.context - pass.prompt()
	r.passes, r.sampling = append(r.passes, pass), true
	r.room, r.limit = r.MaxTokens, "max_tokens"
	if r.model.Context-r.context < r.room {
		r.room, r.limit = max(0, r.model.Context-r.context), "model_context_window_exceeded"
	}
}

// spend bills output, as much of it as fits, and returns as much of the text.
func (r *reply) spend(tokens int, text string) (int, string) {
	r.sample()
	if tokens > r.room {
		tokens, text, r.stop = r.room, strings.ToValidUTF8(text[:len(text)*r.room/tokens], ""), r.limit
	}
	r.room, r.context = r.room-tokens, r.context+tokens
	r.passes[len(r.passes)-1].Output += tokens
	return tokens, text
}

// add appends a block whose output has been billed.
func (r *reply) add(b Block) Block {
	r.context += r.chain.bind("assistant", &b, r.toolset)
	r.blocks, r.bills = append(r.blocks, b), append(r.bills, slices.Clone(r.passes))
	return b
}

// addWhole bills and appends a block that is never cut.
func (r *reply) addWhole(raw string) Block {
	b := r.parser.block(raw)
	if b.isServerResult() {
		r.context, r.sampling = r.context+b.tokens, false
	} else if b.caller == "" {
		r.spend(b.tokens, "")
	}
	return r.add(b)
}

func (r *reply) text(text string) {
	_, text = r.spend(r.parser.tokens(text), text)
	if text != "" || r.stop == "" {
		r.add(r.parser.block(textBlock(text)))
	}
}

func (r *reply) think(summary string, tokens int, redacted bool) {
	afterResults := len(r.Results) > 0
	if r.Thinking == claude.Disabled || r.Thinking == claude.BetweenTools && !afterResults || afterResults && !r.server.interleaves(r.Request) ||
		redacted && !r.model.IsClaude() {
		return
	}
	r.sample()
	if r.Thinking == claude.Enabled && r.model.IsClaude() {
		tokens = min(tokens, r.Budget-r.passes[len(r.passes)-1].Thinking)
		if tokens <= 0 {
			return
		}
	}
	tokens, summary = r.spend(tokens, summary)
	r.passes[len(r.passes)-1].Thinking += tokens
	if display := r.get("thinking.display").Str; display == "omitted" || display == "" && r.model.HidesThinking {
		summary = ""
	}
	signature := ""
	if r.model.IsClaude() {
		signature = seal(thought{r.chain.prefix, r.chain.previous, r.chain.after, digestOf(summary), tokens, r.prompt.release})
	}
	block := fmt.Sprintf(`{"type":"thinking","thinking":%s,"signature":%q}`, events.Quote(summary), signature)
	if redacted {
		block = fmt.Sprintf(`{"type":"redacted_thinking","data":%q}`, signature)
	}
	r.add(r.parser.block(block))
}

func (r *reply) call(id, name string, value any, caller string) error {
	input, err := inputText(value)
	if err != nil {
		return fmt.Errorf("the input for %s: %w", name, err)
	}
	r.use("tool_use", cmp.Or(id, r.id("toolu_", len(r.blocks))), name, input, caller)
	return nil
}

// use appends a call. One that the output limit cuts is left unclosed.
func (r *reply) use(kind, id, name, input, caller string) {
	if caller != "" && r.model.IsClaude() {
		caller = `,"caller":` + caller
	} else {
		caller = ""
	}
	block := func(input string) Block {
		return r.parser.block(fmt.Sprintf(`{"type":%q,"id":%s,"name":%s,"input":%s%s}`, kind, events.Quote(id), events.Quote(name), input, caller))
	}
	b := block("{}")
	if gjson.Valid(input) {
		b = block(input)
	}
	if b.caller == "" {
		_, input = r.spend(blockOverhead+r.parser.tokens(name+input), input)
	}
	if r.stop != "" {
		b = block("{}")
	}
	if input != "{}" || r.stop != "" {
		r.flaws[len(r.blocks)] = events.Flaw{Input: input, Unclosed: r.stop != ""}
	}
	r.add(b)
}

// bill sets what the request has cost once so many blocks have begun.
func (r *reply) bill(blocks int, ended bool) {
	r.Passes, r.Usage, r.Cost = r.bills[min(blocks, len(r.bills)-1)], Usage{}, 0
	if ended {
		r.Passes, r.StopReason = r.passes, r.stop
	}
	if r.free() {
		r.Passes = nil
	}
	for _, pass := range r.Passes {
		model := r.model
		if pass.Model != r.Model {
			model, _ = claude.Lookup(pass.Model, r.server.config.Models...)
		}
		r.Usage, r.Cost = r.Usage.plus(1, pass.Usage), r.Cost+pass.cost(model)
	}
	r.Cost *= r.surcharge()
}

// free reports whether the reply is a refusal that is not billed.
func (r *reply) free() bool {
	return r.stop == "refusal" && len(r.blocks) == 0 &&
		!slices.Contains([]string{"bio", "frontier_llm", "reasoning_extraction"}, gjson.Get(r.details, "category").Str)
}

// message returns the reply as the API's JSON.
func (r *reply) message() string {
	more := ""
	if r.container != "" {
		more += `,"container":` + r.container
	}
	if slices.Contains(r.Betas, betaBinding) {
		more += `,"input_transformations":[` + strings.Join(r.prompt.dropped, ",") + "]"
	}
	return fmt.Sprintf(`{"model":%s,"id":%q,"type":"message","role":"assistant","content":%s,"stop_reason":%s,"stop_sequence":null,"stop_details":%s%s,"usage":%s}`,
		events.Quote(r.Model), r.id("msg_", 0), blockList(r.blocks), events.Quote(r.stop), r.details, more, r.usage())
}

// usage returns the reply's usage as JSON. As in the API, its totals cover the
// model's own passes, and iterations are listed only where there are others.
func (r *reply) usage() string {
	var total Usage
	var iterations []string
	for _, pass := range r.passes {
		model := ""
		switch pass.Type {
		case "message":
			total = total.plus(1, pass.Usage)
		case "advisor_message":
			model = `,"model":` + events.Quote(pass.Model)
		}
		iterations = append(iterations, fmt.Sprintf(`{%s,"type":%q%s}`, pass.members(), pass.Type, model))
	}
	if len(r.passes) == 0 || !r.model.IsClaude() {
		return fmt.Sprintf(`{"input_tokens":%d,"output_tokens":%d}`, total.Input, total.Output)
	}
	tier := "standard"
	if r.Batch != "" {
		tier = "batch"
	}
	usage := fmt.Sprintf(`{%s,"output_tokens_details":{"thinking_tokens":%d},"service_tier":%q,"inference_geo":%q`,
		total.members(), total.Thinking, tier, cmp.Or(r.get("inference_geo").Str, "global"))
	if searches := r.uses[searchTool]; searches > 0 {
		usage += fmt.Sprintf(`,"server_tool_use":{"web_search_requests":%d,"web_fetch_requests":0}`, searches)
	}
	if slices.ContainsFunc(r.passes, func(p Pass) bool { return p.Type != "message" }) {
		usage += `,"iterations":[` + strings.Join(iterations, ",") + "]"
	}
	return usage + "}"
}

func (u Usage) members() string {
	return fmt.Sprintf(`"input_tokens":%d,"cache_creation_input_tokens":%d,"cache_read_input_tokens":%d,`+
		`"cache_creation":{"ephemeral_5m_input_tokens":%d,"ephemeral_1h_input_tokens":%d},"output_tokens":%d`,
		u.Input, u.CacheWrite5m+u.CacheWrite1h, u.CacheRead, u.CacheWrite5m, u.CacheWrite1h, u.Output)
}
