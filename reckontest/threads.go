package reckontest

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/internal/recording/events"
)

const threadLife = 5 * time.Minute // from its last request

// threads holds conversations under the ids of their replies.
type threads struct {
	mu    sync.Mutex
	links map[string]*link
	swept int // how many links the last sweep left
}

// A link is a thread as it stood after one reply.
type link struct {
	fixed    map[string]digest
	toolset  *toolset
	messages []*Message // nil once it has been continued
	used     time.Time
	taken    bool // by a request that has not ended
}

// fingerprint returns the settings that cannot change within a thread.
func (r *Request) fingerprint() map[string]digest {
	fixed := map[string]digest{"anthropic-beta": digestOf(strings.Join(slices.Compact(slices.Sorted(slices.Values(r.Betas))), ","))}
	for _, path := range []string{"model", "thinking", "tool_choice", "output_config.format", "context_management", "cache_control"} {
		fixed[path] = digestJSON(r.get(path))
	}
	fixed["fallbacks"] = 0
	if present(r.get("fallbacks")) {
		fixed["fallbacks"] = 1
	}
	return fixed
}

// enterThread checks a request's thread. If the request continues one, it gains
// the thread's tools, system prompt and messages.
func (s *Server) enterThread(x *exchange) error {
	thread := x.get("thread")
	if !present(thread) {
		return nil
	}
	shape := "type:s!"
	x.Thread = strings.Clone(thread.Get("type").Str)
	if x.Thread == "continue" {
		shape += " previous_message_id:s!"
	}
	if err := cmp.Or(oneOf("type", thread.Get("type"), "create", "continue"), checkFields(thread, shape, false)); err != nil {
		return under("thread", err)
	}
	edits := func(edit gjson.Result) bool { return edit.Get("type").Str != "clear_thinking_20251015" }
	switch {
	case s.lacks(Threads):
		return unforeseen(unsupported("hipaa"))
	case x.Compact:
		return unsupported("compaction")
	case slices.ContainsFunc(x.get("context_management.edits").Array(), edits):
		return unsupported("context_management")
	case x.Thread == "create":
		return nil
	case present(x.get("system")) || present(x.get("tools")):
		return invalid("thread: `system` and `tools` cannot be sent when a thread is continued")
	}
	return s.threads.take(x, thread.Get("previous_message_id").Str)
}

func unsupported(feature string) error {
	e := coded("thread_unsupported_request", "thread: not supported with %s", feature)
	e.details = `,"unsupported":[` + events.Quote(feature) + "]"
	return e
}

func (t *threads) take(x *exchange, id string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	l := t.links[id]
	switch {
	case l == nil || x.Time.Sub(l.used) >= threadLife:
		e := coded("thread_not_found", "No thread was found for previous_message_id %s", id)
		e.status = http.StatusNotFound
		return unforeseen(e)
	case l.taken:
		return unforeseen(coded("thread_continue_in_flight", "Another request is continuing from %s", id))
	case l.messages == nil:
		return unforeseen(coded("thread_already_continued", "%s has already been continued", id))
	}
	changed := x.fingerprint()
	maps.DeleteFunc(changed, func(name string, d digest) bool { return l.fixed[name] == d })
	if len(changed) > 0 {
		return coded("thread_fingerprint_mismatch", "These differ from the thread's: %s", strings.Join(slices.Sorted(maps.Keys(changed)), ", "))
	}
	l.taken, l.used, x.link = true, x.Time, l
	x.setTools(l.toolset)
	x.held, x.Messages = len(l.messages), slices.Concat(l.messages, x.Messages)
	return nil
}

// leave ends a request's hold on the link that it continues. Once its reply has
// begun the link is used up, whether or not that reply ends.
func (t *threads) leave(x *exchange) {
	if x.link == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	x.link.taken = false
	if x.began {
		x.link.messages = nil
	}
	x.link = nil
}

// extend keeps a thread under the id of a reply that is about to end.
func (t *threads) extend(r *reply) {
	t.leave(r.exchange)
	next := &link{fixed: r.fingerprint(), toolset: r.toolset, messages: r.Messages, used: r.Time}
	// Empty text cannot be sent back, so the thread does not hold it either.
	kept := slices.DeleteFunc(slices.Clone(r.blocks), func(b Block) bool { return b.Type == "text" && b.Text == "" })
	if len(kept) > 0 {
		next.messages = append(slices.Clip(r.Messages), r.parser.message(`{"role":"assistant","content":`+blockList(kept)+"}"))
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.links == nil {
		t.links = map[string]*link{}
	}
	if len(t.links) > 1024+2*t.swept {
		maps.DeleteFunc(t.links, func(_ string, l *link) bool { return r.Time.Sub(l.used) >= threadLife })
		t.swept = len(t.links)
	}
	t.links[r.id("msg_", 0)] = next
}
