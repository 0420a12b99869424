package pace

import "github.com/reckon/reckon/internal/wire"

// Places returns how many places are taken in a sender's line, among its probes and among
// its requests under way. One that was not given back lapses, so a wait would hardly show it.
func Places(s wire.Sender) int {
	p := s.(*sender).pacer
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.queue.length + p.outage.probes.Len() + p.limits.underWay.Len()
}
