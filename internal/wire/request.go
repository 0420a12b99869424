package wire

import (
	"encoding/json"
	"slices"
	"strconv"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/record"
)

// A Request asks for the next reply in a History.
type Request struct {
	Model     claude.Model // its ID is sent
	MaxTokens int
	Thinking  claude.Thinking
	Cache     claude.Cache
	Prefix    *claude.Prefix
	History   *History

	Format     json.RawMessage // the schema of a structured answer
	Container  string
	User       string // the end user's id, for the API's metadata
	DropBound  bool   // have the API drop thinking whose prefix differs, rather than refuse
	Compact    bool   // ask for the server's summary
	Aside      string // user text for this request alone
	ForbidCall bool   // tool_choice none, which loses the cached messages
	Renewal    bool   // only read the prompt, which keeps it in the cache

	Outlook Outlook

	// Senders set these.
	Shared   Mark  // where a beginning ends that other conversations have too
	ReadOnce bool  // what follows that is not written to the cache
	Link     *Link // the thread to begin or continue, if any

	batched bool // it goes into a Message Batch
}

// Caches reports whether the request uses the prompt cache.
func (r *Request) Caches() bool { return r.Cache != claude.CacheOff && r.Model.MinCache > 0 }

// sendsEffort reports whether messages that set the effort are legal here. If not, they are left out.
func (r *Request) sendsEffort() bool {
	return r.Model.MessageEffort && r.Thinking.Mode == claude.Adaptive
}

func (r *Request) dropsBound() bool { return r.DropBound && r.Thinking.On() && r.Model.IsClaude() }

func (r *Request) showsThinking() bool {
	return r.Thinking.On() && r.Model.IsClaude() && r.History.Allows(record.ThinkingDisplay)
}

func (r *Request) betas() []string {
	betas := slices.Clip(r.Prefix.Betas)
	if r.Thinking.Mode == claude.Enabled && r.Model.Interleaves {
		betas = append(betas, "interleaved-thinking-2025-05-14")
	}
	if r.sendsEffort() && r.History.Effort() != "" {
		betas = append(betas, "mid-conversation-output-config-2026-07-01")
	}
	if r.dropsBound() {
		betas = append(betas, "thinking-binding-controls-2026-08-01")
	}
	if m := r.History.messages; r.Compact || len(m) > 0 && m[0].role == assistant {
		betas = append(betas, "compact-2026-09-04")
	}
	if r.addsToolsInline() {
		betas = append(betas, "mid-conversation-tool-changes-2026-07-01", "inline-tools-2026-09-15")
	}
	if r.History.compacted {
		betas = append(betas, "compact-2026-01-12")
	}
	if r.Link != nil {
		betas = append(betas, betaThreads)
	}
	return betas
}

// appendHead encodes the settings, which is all of a request that is encoded anew.
func (r *Request) appendHead(b []byte, generate bool) []byte {
	b = quote(append(b, `{"model":`...), r.Model.ID)
	if generate {
		if !r.batched {
			b = strconv.AppendBool(append(b, `,"stream":`...), !r.Renewal)
		}
		b = strconv.AppendInt(append(b, `,"max_tokens":`...), int64(r.MaxTokens), 10)
		if r.Link != nil {
			b = r.Link.appendTo(b)
		}
		if r.Container != "" {
			b = quote(append(b, `,"container":`...), r.Container)
		}
		if r.User != "" && r.Model.IsClaude() {
			b = append(quote(append(b, `,"metadata":{"user_id":`...), r.User), '}')
		}
		if r.Compact {
			b = append(b, `,"compaction":{"type":"summarize"}`...)
		}
	}
	if t := r.Thinking; t.Mode != "" {
		b = quote(append(b, `,"thinking":{"type":`...), t.Mode)
		if t.Mode == claude.Enabled {
			b = strconv.AppendInt(append(b, `,"budget_tokens":`...), int64(t.Budget), 10)
		}
		if r.showsThinking() {
			b = append(b, `,"display":"summarized"`...)
		}
		if r.dropsBound() {
			b = append(b, `,"block_binding":{"prefix_mismatch_behavior":"drop_block"}`...)
		}
		b = append(b, '}')
	}
	if r.Thinking.Effort != "" || r.Format != nil {
		b = append(b, `,"output_config":{`...)
		if r.Thinking.Effort != "" {
			b = append(quote(append(b, `"effort":`...), r.Thinking.Effort), ',')
		}
		if r.Format != nil {
			b = append(append(append(b, `"format":{"type":"json_schema","schema":`...), r.Format...), "},"...)
		}
		b[len(b)-1] = '}'
	}
	if r.ForbidCall && len(r.Prefix.Tools) > 0 {
		b = append(b, `,"tool_choice":{"type":"none"}`...)
	}
	return b
}

var (
	comma        = []byte(",")
	closeList    = []byte("]")
	closeMessage = []byte("]}")
	openTools    = []byte(`,"tools":[`)
	openSystem   = []byte(`,"system":[`)
	openMessages = []byte(`,"messages":[`)
	openMessage  = [...][]byte{
		user:      []byte(`,{"role":"user","content":[`),
		assistant: []byte(`,{"role":"assistant","content":[`),
		system:    []byte(`,{"role":"system","content":[`),
	}
	marker5m = []byte(`,"cache_control":{"type":"ephemeral"}}`)
	marker1h = []byte(`,"cache_control":{"type":"ephemeral","ttl":"1h"}}`)
)

// body lays out the request around the stored bytes. It uses all four cache
// markers: after the tools, after the system prompt, at the end, and at the
// end of the previous request, which may lie beyond the cache's look-back, or
// else of what is shared. It leaves out all that the request's thread holds.
func (r *Request) body(generate bool, extra []byte) *body {
	messages, tail := r.History.messages, r.History.tail()
	if r.Aside != "" {
		tail = []message{{role: user, blocks: []claude.Block{TextBlock(r.Aside)}}}
	}
	at := func(i int) *message {
		if i < len(messages) {
			return &messages[i]
		}
		return &tail[i-len(messages)]
	}
	held, count, blocks := r.held(), len(messages)+len(tail), 0
	for i := held; i < count; i++ {
		blocks += len(at(i).blocks)
	}

	b := bodies.Get().(*body)
	b.parts = slices.Grow(b.parts, 16+2*(len(r.Prefix.Tools)+len(r.Prefix.Deferred)+blocks)+count-held)
	end, previous := -1, -1
	if generate && r.Caches() {
		b.marker = marker5m
		if r.Cache == claude.Cache1h {
			b.marker = marker1h
		}
		for i, replied := count-1, false; i >= 0 && previous < 0; i-- {
			switch m := at(i); {
			case m.role == assistant:
				replied = end >= 0
			case len(m.blocks) == 0 || m.blocks[len(m.blocks)-1].FromCode: // the model never reads those
			case m.blocks[len(m.blocks)-1].Type == typeToolAddition: // which is not known to take a marker
			case end < 0:
				end = i
			case replied:
				previous = i
			}
		}
	}
	if r.ReadOnce || r.ForbidCall { // a request with another tool_choice cannot read these messages
		end, previous = -1, -1
	} else if r.Shared != (Mark{}) {
		previous = -1
	}

	b.head = append(r.appendHead(b.head, generate), extra...)
	b.add(b.head)
	if p, added := r.Prefix, r.listedTools(); held == 0 && len(p.Tools)+len(added) > 0 {
		b.add(openTools)
		for i, tool := range p.Tools {
			b.item(i, tool, i == len(p.Tools)-1)
		}
		for i, tool := range slices.Concat(p.Deferred, added) {
			b.item(len(p.Tools)+i, tool, false)
		}
		b.add(closeList)
	}
	if held == 0 && r.Prefix.System != nil {
		b.add(openSystem)
		b.item(0, r.Prefix.System, true)
		b.add(closeList)
	}
	b.add(openMessages)
	for i := held; i < count; i++ {
		m := at(i)
		if m.effort != "" {
			if r.sendsEffort() {
				b.add([]byte(`,{"role":"system","content":[],"output_config":{"effort":"` + m.effort + `"}}`))
			}
			continue
		}
		opening, blocks := openMessage[m.role], m.blocks
		if m.role == system && !r.Model.SystemMessages {
			opening = openMessage[user]
			blocks = slices.DeleteFunc(slices.Clone(blocks), func(b claude.Block) bool { return b.Type == typeToolAddition })
			if len(blocks) == 0 {
				continue
			}
		}
		if i == held {
			opening = opening[1:]
		}
		b.add(opening)
		for j := range blocks {
			b.item(j, blocks[j].Raw, j == len(blocks)-1 && (i == end || i == previous) || r.Shared == Mark{i + 1, j + 1})
		}
		b.add(closeMessage)
	}
	b.add(closeMessage)
	return b
}
