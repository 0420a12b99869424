package wire

import (
	"net/http"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/claude"
)

// A Reply is what the API sent for one request.
type Reply struct {
	ID         string
	Blocks     []claude.Block // those that were finished, in order
	StopReason string
	Refusal    string // the category and explanation, with StopRefusal
	category   string // of the refusal
	detailed   bool   // the server has said what kind of refusal it is, which a gateway may not pass on
	Container  string // the id of the hosted container, if there is one
	Window     int    // the tokens that fit, if the reply has filled a local server's window

	CutCall   bool     // the reply ended inside a call
	Malformed []string // ids of calls whose input was no JSON object, and now is {}
	Dropped   string   // why the API dropped earlier thinking, if it did

	Started  bool         // the server may have done work, so the attempt may be billed
	Final    bool         // Passes is the final count
	Passes   []Pass       // empty until the server reports usage
	First    claude.Usage // as first reported, which covers the first pass alone
	USOnly   bool         // USOnlyFactor applies
	Received int          // bytes of content

	Header    http.Header   // of the response, also of an error; nil if none came
	Held      time.Duration // how long the request waited for a server that kept failing
	Transient bool          // the error is overload, a rate limit or a lost network, which is waited out
}

// Usage returns the tokens of all passes.
func (r *Reply) Usage() (u claude.Usage) {
	for _, p := range r.Passes {
		u = u.Add(p.Usage)
	}
	return u
}

// Last returns the usage of the last main pass, which gives the size of the conversation.
func (r *Reply) Last() claude.Usage {
	for _, p := range slices.Backward(r.Passes) {
		if p.Main {
			return p.Usage
		}
	}
	return claude.Usage{}
}

// Summed reports whether the one Pass adds up several, as it does when server
// tools have run and the API does not itemise. It is then more than the conversation's size.
func (r *Reply) Summed() bool {
	first := r.First.Prompt()
	return len(r.Passes) == 1 && 0 < first && first < r.Passes[0].Usage.Prompt() && slices.ContainsFunc(r.Blocks, claude.Block.IsServerResult)
}

// FreeRefusal reports whether the reply is a refusal that the API does not bill, though it reports usage.
func (r *Reply) FreeRefusal() bool {
	return r.StopReason == claude.StopRefusal && r.detailed && r.Received == 0 && len(r.Passes) == 1 &&
		!slices.Contains([]string{"bio", "frontier_llm", "reasoning_extraction"}, r.category)
}

// noticeFullWindow corrects llama.cpp, which reports a full window as
// max_tokens. Its window is a multiple of 256, and the reply ends exactly there.
func (r *Reply) noticeFullWindow(req *Request) {
	u := r.Last()
	if total := u.Prompt() + u.Output; !req.Model.IsClaude() && r.StopReason == claude.StopMaxTokens && u.Output < req.MaxTokens && total > 0 && total%256 == 0 {
		r.StopReason, r.Window = claude.StopContext, total
	}
}

// field takes one field of a message, or of its delta.
func (a *assembler) field(key, v gjson.Result) bool {
	r := a.reply
	if v.Type == gjson.Null {
		return true
	}
	switch key.Str {
	case "id":
		r.ID = v.Str
	case "stop_reason":
		r.StopReason = v.Str
	case "stop_details":
		r.category, r.detailed = v.Get("category").Str, v.IsObject()
		r.Refusal = r.category
		if why := v.Get("explanation").Str; why != "" && r.Refusal != "" {
			r.Refusal += ": " + why
		} else {
			r.Refusal += why
		}
	case "container":
		r.Container = v.Get("id").Str
	case "input_transformations":
		r.Dropped = v.Get(`#(type=="thinking_dropped").reason`).Str
	case "usage":
		a.usage(v)
	case "delta":
		v.ForEach(a.field)
	case "content": // calls from resumed code arrive whole
		for _, block := range v.Array() {
			a.stop(a.start(len(a.drafts), block))
		}
	}
	return a.err == nil
}

func (a *assembler) usage(v gjson.Result) {
	var iterations []gjson.Result
	before := a.meter
	v.ForEach(func(key, v gjson.Result) bool {
		switch key.Str {
		case "iterations":
			iterations = v.Array()
		case "inference_geo":
			a.reply.USOnly = v.Str == "us"
		default:
			a.meter.set(key.Str, v)
		}
		return true
	})
	if a.meter.Prompt() == 0 { // some gateways end on zeros where the API would leave the fields out
		a.meter.Input, a.meter.CacheRead, a.meter.CacheWrite = before.Input, before.CacheRead, before.CacheWrite
	}
	total := a.meter.usage(a.longCache)
	if len(a.reply.Passes) == 0 {
		a.reply.First = total
	}
	passes := a.reply.Passes[:0]
	if len(iterations) == 0 {
		passes = append(passes, Pass{Main: true, Usage: total})
	} else { // the totals leave out advisors and compaction
		for _, it := range iterations {
			var m meter
			it.ForEach(func(key, v gjson.Result) bool { m.set(key.Str, v); return true })
			kind := it.Get("type").Str
			passes = append(passes, Pass{it.Get("model").Str, kind == "message" || kind == "fallback_message", m.usage(a.longCache)})
		}
		// Passes do not always itemise these, so the last one takes what is missing.
		sum, last := (&Reply{Passes: passes}).Usage(), &passes[len(passes)-1].Usage
		last.Thinking += max(total.Thinking-sum.Thinking, 0)
		last.WebSearches += max(total.WebSearches-sum.WebSearches, 0)
	}
	a.reply.Passes = passes
}
