package wire

import "slices"

// BeforeLastReply returns a copy of the history as the request for its last reply had it, or nil if it has no reply.
func (h *History) BeforeLastReply() *History {
	for i, m := range slices.Backward(h.messages) {
		if m.role != assistant || i == 0 {
			continue
		}
		before := &History{messages: slices.Clone(h.messages[:i]), compacted: h.compacted, off: h.off}
		before.facts = slices.DeleteFunc(slices.Clone(h.facts), func(f told) bool { return f.messages > i+1 })
		before.measure()
		return before
	}
	return nil
}
