package reckon

import (
	"encoding/json"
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
	unsure  bool // the bound may be far off: a PDF is in fresh, or messages have been removed
	images  int
	summary int // tokens in the latest summary

	cached   int       // tokens that the next request should read from the cache
	cachedAt time.Time // when the request that put them there was sent
	sending  time.Time // when the latest request was sent
}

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
		z.fresh += len(b.Raw) + blockOverhead
		z.unsure = z.unsure || b.Type == claude.TypeDocument
	}
}

func (z *promptSize) addResult(r *record.Result, p *claude.Prefix) {
	z.fresh += len(r.Text) + len(r.Text)/8 + len(r.ID) + 4*blockOverhead
	z.add(r.Blocks...)
	for _, b := range r.Blocks {
		if name := gjson.GetBytes(b.Raw, "tool_name").Str; name != "" { // it loads a definition
			for _, tool := range p.Deferred {
				if toolName(tool) == name {
					z.fresh += len(tool)
				}
			}
		}
	}
}

// report takes the API's count for a reply that is kept.
func (z *promptSize) report(r *record.Reply) {
	z.cachedAt = z.sending
	if u := r.Last; u.Prompt() > 0 {
		// The output comes back as input, with thinking in full and not as it was summarised.
		z.known, z.fresh, z.unsure = u.Prompt()+u.Output, 0, false
		z.cached = u.CacheRead + u.CacheWrite
	}
	for _, b := range r.Blocks {
		if b.IsServerCall() || b.IsServerResult() {
			z.cached = 0 // the counts may be sums over the server's passes
		}
		if !b.FromCode && (r.Last.Prompt() == 0 || !b.IsThinking() && b.Type != claude.TypeText) {
			z.fresh += len(b.Raw) - min(len(b.Input), r.Last.Output) // the output did not count all of it
		}
		z.fresh += blockOverhead
	}
}

// forget notes that messages were removed. The bound still holds.
func (z *promptSize) forget() {
	z.known, z.fresh, z.unsure, z.cached = 0, z.bound(), true, 0
}

// changeModel allows for a tokenizer that makes more of the same text.
func (z *promptSize) changeModel() {
	z.fresh += z.known / 2
	z.cached = 0
}
