package wire

import (
	"fmt"
	"hash/maphash"
	"slices"
)

// A Prefix is a beginning of a first request that other conversations may have too.
type Prefix struct {
	Key   uint64 // equal, within a process, where the cache would be shared
	Bytes int
	Part  Part
	End   Mark // zero for the tools and the system prompt
}

// A Part is what a [Prefix] ends with.
type Part int

// The parts of a first request, in order.
const (
	Settings    Part = iota // the tools, or the system prompt
	Examples                // the messages before the question
	Attachments             // of the question
	Question
)

var seed = maphash.MakeSeed()

// Prefixes returns those of at least so many bytes, the shortest first.
func (r *Request) Prefixes(least int) (prefixes []Prefix) {
	if r.Size() < least {
		return nil
	}
	var h maphash.Hash
	h.SetSeed(seed)
	bytes := 0
	add := func(piece []byte) {
		n, _ := h.Write(piece) // it cannot fail
		bytes += n
	}
	cut := func(part Part, end Mark) {
		if n := len(prefixes); bytes >= least && (n == 0 || prefixes[n-1].Bytes < bytes) {
			prefixes = append(prefixes, Prefix{h.Sum64(), bytes, part, end})
		}
	}
	for _, tool := range r.Prefix.Tools {
		add(tool)
	}
	cut(Settings, Mark{})
	add(r.Prefix.System)
	cut(Settings, Mark{})
	fmt.Fprint(&h, r.Thinking, r.ForbidCall, string(r.Format))
	messages := r.History.messages
	for i, m := range messages {
		for j, b := range m.blocks {
			add(b.Raw)
			switch end, left := (Mark{i + 1, j + 1}), len(m.blocks)-1-j; {
			case b.IsThinking(): // which takes no marker
			case i == len(messages)-2 && left == 0:
				cut(Examples, end)
			case i == len(messages)-1 && left == 1:
				cut(Attachments, end)
			case i == len(messages)-1 && left == 0:
				cut(Question, end)
			}
		}
	}
	return prefixes
}

// Size returns the bytes of the request's tools, system prompt and messages.
func (r *Request) Size() int {
	n := len(r.Prefix.System) + r.History.size
	for _, tool := range r.Prefix.Tools {
		n += len(tool)
	}
	return n
}

// Kind returns a key that is equal, within a process, for requests with the same tools, system prompt and format.
func (r *Request) Kind() uint64 {
	key := maphash.Bytes(seed, r.Prefix.System) + 3*maphash.Bytes(seed, r.Format)
	for _, tool := range r.Prefix.Tools {
		key = 31*key + maphash.Bytes(seed, tool)
	}
	return key
}

// HasReply reports whether any message is the model's.
func (h *History) HasReply() bool {
	return slices.ContainsFunc(h.messages, func(m message) bool { return m.role == assistant })
}
