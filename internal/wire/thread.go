package wire

import (
	"fmt"
	"slices"
	"time"

	"github.com/reckon/reckon/claude"
)

const (
	betaThreads = "message-threads-2026-08-12"

	// lookback is how many positions before a breakpoint the cache searches.
	lookback = 20
)

// A Thread is what a conversation knows of its thread on the server. Losing it costs only an upload.
type Thread struct {
	End  *Link // nil if there is nothing to continue
	Used time.Time
	Lost int // threads in a row that the server would not continue
}

// A Link is a reply that ends a thread on the server. The zero Link begins a thread.
type Link struct {
	id       string
	settings string         // those that are fixed for the thread
	at       int            // the reply's place in the history
	blocks   []claude.Block // the reply's
}

// fixed returns the settings that cannot change within a thread. It keeps the breakpoints of its prefix, and so their lifetime.
func (r *Request) fixed() string {
	betas := slices.DeleteFunc(slices.Clone(r.betas()), func(beta string) bool { return beta == betaThreads })
	return fmt.Sprint(r.Model.ID, r.Thinking, r.showsThinking(), r.ForbidCall, r.Cache, r.Kind(), betas, len(r.listedTools()))
}

// LinkTo returns the end of r's thread once it has had this reply.
func (r *Request) LinkTo(reply *Reply) *Link {
	return &Link{reply.ID, r.fixed(), len(r.History.messages) + len(r.History.tail()), reply.Blocks}
}

// Continues reports whether r is what l's thread holds, with messages added.
// A history keeps a reply's own list of blocks until it changes any message, so
// that list shows that the reply was kept whole and nothing was edited.
func (r *Request) Continues(l *Link) bool {
	messages := r.History.messages
	if l.id == "" || len(l.blocks) == 0 || l.at+1 >= len(messages) {
		return false
	}
	if kept := messages[l.at].blocks; len(kept) != len(l.blocks) || &kept[0] != &l.blocks[0] {
		return false
	}
	return r.fixed() == l.settings && (!r.Caches() || positions(messages[l.at:])+positions(r.History.tail()) < lookback)
}

// positions counts the steps that the cache's search takes through messages, until they are beyond
// its reach. A thread cannot mark the end of the request before, so that must be within it.
func positions(messages []message) (n int) {
	for _, m := range messages {
		if n >= lookback {
			break
		}
		for j, b := range m.blocks {
			if j == 0 || b.Type != m.blocks[j-1].Type || b.Type != claude.TypeToolUse && b.Type != claude.TypeToolResult {
				n++
			}
		}
	}
	return n
}

// WithinLookback reports whether the cache's search from the history's end gets back to m.
func (h *History) WithinLookback(m Mark) bool {
	return m.messages <= len(h.messages) && positions(h.messages[m.messages:]) < lookback
}

// Summarized reports whether the history begins with, or holds, a summary by the server.
func (h *History) Summarized() bool {
	return h.compacted || len(h.messages) > 0 && h.messages[0].role == assistant
}

// held returns how many of the messages the request's thread has already.
func (r *Request) held() int {
	if r.Link == nil || r.Link.id == "" {
		return 0
	}
	return r.Link.at + 1
}

func (l *Link) appendTo(b []byte) []byte {
	if l.id == "" {
		return append(b, `,"thread":{"type":"create"}`...)
	}
	return append(quote(append(b, `,"thread":{"type":"continue","previous_message_id":`...), l.id), '}')
}
