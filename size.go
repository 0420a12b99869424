package reckon

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/record"
)

// Upper bounds, in tokens, for what is not text. No token is shorter than a byte.
const (
	blockOverhead  = 16
	toolsOverhead  = 1000 // the API's own instructions for tools
	serverOverhead = 5000 // and for each tool of its own
	imageTokens    = 6000 // at 2,000 pixels a side
)

// promptSize follows the size of the next prompt without counting it again.
type promptSize struct {
	known   int  // tokens that the API has counted
	fresh   int  // at most this many have been added since
	unsure  bool // the bound may be far off: a PDF is in fresh, messages have been removed, or the model has changed
	images  int
	summary int  // tokens in the latest summary
	floor   load // right after it, which another cannot lower

	cached   int       // tokens that the next request should read from the cache
	cachedAt time.Time // when the request that put them there was sent
	sending  time.Time // when the latest request was sent
}

// A load is how much a request holds, in each measure that the API limits.
type load struct{ tokens, bytes, images int }

// bound returns the most tokens that the prompt can have.
func (z *promptSize) bound() int { return z.known + z.fresh }

// estimate errs on the large side for most text, but less than bound.
func (z *promptSize) estimate() int {
	if z.unsure {
		return z.known
	}
	return z.known + z.fresh/2
}

func (z *promptSize) begin(p *claude.Prefix) {
	*z = promptSize{fresh: len(p.System), summary: z.summary}
	if len(p.Tools) > 0 {
		z.fresh += toolsOverhead
	}
	for _, tool := range p.Tools {
		if z.fresh += len(tool); isServerTool(tool) {
			z.fresh += serverOverhead
		}
	}
}

func isServerTool(definition json.RawMessage) bool {
	return !gjson.GetBytes(definition, "input_schema").Exists()
}

func (z *promptSize) add(blocks ...claude.Block) {
	for _, b := range blocks {
		if b.Type == claude.TypeImage {
			z.fresh += imageTokens
			z.images++
			continue
		}
		tokens := len(b.Raw)
		if b.Type == claude.TypeDocument {
			tokens, z.unsure = cmp.Or(pdfPages(b)*pageTokens, tokens), true
		}
		z.fresh += tokens + blockOverhead
	}
}

func (z *promptSize) addResult(r *record.Result, p *claude.Prefix) {
	z.fresh += len(r.Text) + len(r.Text)/8 + len(r.ID) + 4*blockOverhead
	z.add(r.Blocks...)
	for _, b := range r.Blocks {
		z.fresh += loadedBy(gjson.GetBytes(b.Raw, "tool_name"), p)
	}
}

// loadedBy returns the bytes of the deferred definitions that have the name or names.
func loadedBy(names gjson.Result, p *claude.Prefix) (n int) {
	for _, name := range names.Array() {
		if i := slices.IndexFunc(p.Deferred, func(t json.RawMessage) bool { return toolName(t) == name.Str }); i >= 0 {
			n += len(p.Deferred[i])
		}
	}
	return n
}

// report takes the API's count for a reply that is kept.
func (z *promptSize) report(r *record.Reply, p *claude.Prefix) {
	u := r.Last
	var all, unread int // bytes that the output did not count, and those that no pass has read either
	for i, b := range r.Blocks {
		n := blockOverhead
		switch {
		case b.FromCode && b.Type == claude.TypeToolUse:
			n = 0 // the model never reads these
		case b.IsServerResult():
			n += len(b.Raw) + loadedBy(gjson.GetBytes(b.Raw, "content.tool_references.#.tool_name"), p)
		case u.Prompt() == 0 || !b.IsThinking() && b.Type != claude.TypeText:
			n += len(b.Raw) - min(len(b.Input), u.Output)
		}
		if i > 0 && r.Blocks[i-1].IsServerResult() && !b.IsServerResult() && !b.FromCode && u.Prompt() > 0 {
			unread = 0 // the model went on from there
		}
		all, unread = all+n, unread+n
	}
	if u.Prompt() == 0 { // no model ran, or the server counts nothing
		z.fresh += all
		return
	}
	if z.floor.bytes > 0 && z.floor.tokens == 0 { // the first count since a summary
		z.floor.tokens = cmp.Or(r.First.Prompt(), u.Prompt())
	}
	// The output comes back as input, with thinking in full and not as it was summarised.
	z.known, z.fresh, z.unsure = u.Prompt()+u.Output, unread, false
	z.cached, z.cachedAt = u.CacheRead+u.CacheWrite, z.sending
	if first := r.First.Prompt(); first > 0 { // the last pass is at most the sum less the first
		z.known, z.fresh = first+u.Output, min(all, max(u.Prompt()-2*first, 0)+unread)
		z.cached = r.First.CacheRead + r.First.CacheWrite
	} else if all > unread {
		z.cached = 0 // the last pass read entries of the server's own making
	}
}

// forget notes that messages were removed. The bound still holds.
func (z *promptSize) forget() {
	z.known, z.fresh, z.unsure, z.cached = 0, z.bound(), true, 0
}

// changeModel allows for a tokenizer that makes more of the same text.
func (z *promptSize) changeModel() {
	z.fresh += z.known / 2
	z.unsure, z.cached = true, 0
}
