package transcript

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/difficulty"
	"github.com/reckon/reckon/internal/media"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/record"
)

// Upper bounds, in tokens, for what is not text. No token is shorter than a byte.
const (
	BlockOverhead  = 16   // around each block
	pageTokens     = 8000 // a page of a PDF, which the model gets both as text and as a picture
	toolsOverhead  = 1000 // the API's own instructions for tools
	serverOverhead = 5000 // and for each tool of its own
	imageTokens    = 6000 // at 2,000 pixels a side
)

// promptSize follows the size of the next prompt without counting it again.
type promptSize struct {
	known   int  // tokens that the API has counted
	fresh   int  // the most tokens that have been added since that count
	unsure  bool // the bound may be far off: a PDF is in fresh, messages have been removed, or the model has changed
	images  int  // in the history
	summary int  // tokens in the latest summary
	floor   load // what was left right after the latest summary, which another cannot lower

	cached   int       // tokens that the next request should read from the cache
	cachedAt time.Time // when the request that wrote the cache was sent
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
	*z = promptSize{fresh: prefixBound(p), summary: z.summary}
}

// prefixBound returns the most tokens that the system prompt and the loaded tools can have.
func prefixBound(p *claude.Prefix) int {
	n := len(p.System)
	if len(p.Tools) > 0 {
		n += toolsOverhead
	}
	for _, tool := range p.Tools {
		n += len(tool)
		if wire.IsServerTool(tool) {
			n += serverOverhead
		}
	}
	return n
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
			tokens, z.unsure = cmp.Or(media.Pages(b)*pageTokens, tokens), true
		}
		z.fresh += tokens + BlockOverhead
	}
}

func (z *promptSize) addResult(r *record.Result, p *claude.Prefix) {
	z.fresh += len(r.Text) + len(r.Text)/8 + len(r.ID) + 4*BlockOverhead
	z.add(r.Blocks...)
	for _, b := range r.Blocks {
		z.fresh += loadedBy(gjson.GetBytes(b.Raw, "tool_name"), p)
	}
}

// loadedBy returns the bytes of the deferred definitions that have the name or names.
func loadedBy(names gjson.Result, p *claude.Prefix) (n int) {
	for _, name := range names.Array() {
		if i := slices.IndexFunc(p.Deferred, func(t json.RawMessage) bool { return wire.ToolName(t) == name.Str }); i >= 0 {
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
		n := BlockOverhead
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

// Size is what is known of the next prompt's size, in tokens.
type Size struct {
	Counted int  // as the API last reported
	Bound   int  // the most that the prompt can have
	Unsure  bool // Bound may be far off
}

// Size returns the size of the next prompt.
func (t *Transcript) Size() Size { return Size{t.size.known, t.size.bound(), t.size.unsure} }

// Cached returns the tokens that the next request should read from the cache, and when they were last used.
func (t *Transcript) Cached() (tokens int, at time.Time) { return t.size.cached, t.size.cachedAt }

// HasFirstImage reports whether all the conversation's images were added since the last reply.
func (t *Transcript) HasFirstImage() bool {
	return t.size.images > 0 && t.size.fresh >= imageTokens*t.size.images
}

// A request may have 32 MB and, on the smaller models, 100 images.
const (
	compactAtBytes, mostBytes   = 18 << 20, 32 << 20
	compactAtImages, mostImages = 80, 100
)

// Outgrown reports whether the history needs a summary: it is past a threshold
// of tokens or near one of the API's limits, or the API has refused it.
func (t *Transcript) Outgrown(threshold, window int) bool {
	floor := t.size.floor
	return t.overflow ||
		outgrown(t.size.estimate(), threshold, floor.tokens, window) ||
		outgrown(t.history.Size(), compactAtBytes, floor.bytes, mostBytes) ||
		outgrown(t.size.images, compactAtImages, floor.images, mostImages)
}

// outgrown reports whether size is past its threshold. Where the last summary
// left it near that, as a huge question does, it must also have doubled or got
// halfway to the limit, or every round would bring another summary.
func outgrown(size, threshold, floor, limit int) bool {
	return size > max(threshold, min(2*floor, (floor+limit)/2))
}

// LikelyTokens returns the likely size of the next prompt, where [Size] gives the largest.
func (t *Transcript) LikelyTokens() int {
	if t.replies > 0 {
		return t.size.known + t.size.fresh/2
	}
	p, attachments := &t.settings.Prefix, t.question.Attachments
	n := difficulty.Tokens([]byte(t.question.Text+t.context)) + difficulty.Tokens(p.System) + BlockOverhead/2
	if len(p.Tools) > 0 {
		n += toolsOverhead / 2
	}
	for _, tool := range p.Tools {
		n += difficulty.Tokens(tool)
	}
	if slices.ContainsFunc(p.Tools, wire.IsServerTool) {
		n += serverOverhead / 2
	}
	for _, b := range attachments {
		if b.Type == claude.TypeImage {
			n += imageTokens / 3
		} else {
			n += 3000 * cmp.Or(media.Pages(b), 1+len(b.Raw)/100_000) // as a page usually is
		}
	}
	return n
}
