package reckontest

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// closingTokens open the reply's turn. They follow every breakpoint, so plain
// input is never 0.
const closingTokens = 3

// A prompt is a request as the model sees it.
type prompt struct {
	chain
	head      digest // the chain's prefix before the first message
	release   int
	hasImages bool
	dropped   []string // input_transformations, as JSON

	key       digest // of all so far, as the cache sees it
	tokens    int
	positions []position
	markable  int // how many positions there are up to the last that can be a breakpoint
	marks     []mark
}

// A position is a place at which the cache can hold a prefix.
type position struct {
	key    digest
	tokens int
	step   int // a run of calls, or of results, is one step of the lookback
}

// A mark is a cache breakpoint.
type mark struct {
	position int
	ttl      time.Duration
}

func (p *prompt) add(d digest, tokens int, marks []time.Duration, sameStep bool) {
	p.key, p.tokens = p.key.with(d), p.tokens+tokens
	step := 0
	if n := len(p.positions); n > 0 {
		step = p.positions[n-1].step
		if !sameStep {
			step++
		}
	}
	for _, ttl := range marks {
		p.marks = append(p.marks, mark{len(p.positions), ttl})
	}
	p.positions = append(p.positions, position{p.key, p.tokens, step})
}

// vary makes the cache miss from here on if any of the settings changes.
func (p *prompt) vary(settings ...any) { p.key = p.key.with(digestOf(fmt.Sprintln(settings...))) }

// readPrompt counts a request's tokens, checks its thinking and finds its places
// in the cache.
func (s *Server) readPrompt(r *Request) error {
	p := &r.prompt
	p.release, p.positions = release(r.model), make([]position, 0, len(r.Tools)+2*len(r.Messages))
	p.readHead(r)
	p.vary(cmp.Or(r.get("tool_choice.type").Str, "auto"), r.get("tool_choice.name").Str, p.hasImages, r.Thinking, r.Budget,
		r.topEffort(), digestJSON(r.get("output_config.format")), digestJSON(r.get("output_config.task_budget")))
	if err := s.readMessages(r); err != nil {
		return err
	}
	r.Prompt, r.Dropped = p.tokens+closingTokens, len(p.dropped)
	return p.checkMarks(r)
}

func (p *prompt) readHead(r *Request) {
	p.vary(r.model.ID, r.Header.Get("Anthropic-Workspace-Id"))
	if len(r.Tools) > 0 {
		p.tokens += toolsOverhead
	}
	if r.toolset.hosted || r.HasTool(codeTool) {
		p.tokens += codeOverhead
	}
	for i := range r.Tools {
		if t := &r.Tools[i]; !t.Deferred {
			p.prefix = p.prefix.with(t.digest)
			p.add(t.digest.with(t.order), t.tokens, t.marks, false)
		}
	}
	p.vary(cmp.Or(r.get("speed").Str, "standard"))
	for i := range r.toolset.system.Blocks {
		b := &r.toolset.system.Blocks[i]
		p.prefix = p.prefix.with(b.digest)
		p.add(b.digest, b.tokens, b.marks, false)
	}
	p.head, p.markable = p.prefix, len(p.positions)
}

func (s *Server) readMessages(r *Request) error {
	lastReply, lastUser, lastQuestion := -1, -1, -1
	for i, m := range r.Messages {
		switch {
		case m.Role == "assistant":
			lastReply = i
		case m.Role == "user" && m.results == 0:
			lastUser, lastQuestion = i, i
		case m.Role == "user":
			lastUser = i
		}
	}
	p := &r.prompt
	forgets := len(r.model.Efforts) == 0 // the models from before effort drop earlier turns' thinking
	fromCode := map[string]bool{}
	previous := ""
	for i, m := range r.Messages {
		for j := range m.Blocks {
			b := &m.Blocks[j]
			tokens := b.tokens
			switch {
			case b.isThinking():
				reason, err := s.verify(r, b, i == lastReply)
				if err != nil {
					return invalid("messages.%d.content.%d: %v", i, j, err)
				}
				if reason != "" {
					p.dropped = append(p.dropped, fmt.Sprintf(`{"type":"thinking_dropped","path":"messages.%d.content.%d","reason":%q}`, i, j, reason))
					continue
				}
				if b.thought != nil {
					tokens = b.thought.Tokens
				}
			case b.caller != "":
				fromCode[b.ID], tokens = true, 0
			case b.Type == "tool_result" && fromCode[b.ID]:
				tokens = 0
			}
			if err := r.offer.apply(b); err != nil {
				return reworded(err, "messages.%d.content.%d: %v", i, j, err)
			}
			tokens += p.bind(m.Role, b, r.toolset)
			if b.Type == "compaction" {
				if err := s.resume(r, b, i+j == 0); err != nil {
					return err
				}
			}
			if b.isThinking() && forgets && i < lastQuestion || m.clears && i < lastUser {
				continue
			}
			marks := b.marks
			if i < r.held { // a thread keeps no breakpoint of an earlier request
				marks = nil
			}
			p.add(digest(m.Role[0]).with(b.digest).with(b.order), tokens, marks, b.Type == previous && strings.HasPrefix(b.Type, "tool_"))
			previous = b.Type
			if !b.isThinking() {
				p.markable = len(p.positions)
			}
		}
	}
	return nil
}
