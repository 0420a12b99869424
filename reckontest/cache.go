package reckontest

import (
	"cmp"
	"iter"
	"maps"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

const (
	maxMarks = 4
	lookback = 20
	shortTTL = 5 * time.Minute
)

// readMark returns the lifetime in an object's cache_control, if it has one.
func readMark(object gjson.Result) ([]time.Duration, error) {
	control := object.Get("cache_control")
	if !present(control) {
		return nil, nil
	}
	ttl := shortTTL
	if control.Get("ttl").Str == "1h" {
		ttl = time.Hour
	}
	return []time.Duration{ttl}, under("cache_control", cmp.Or(
		checkFields(control, "type:s! ttl:s", false),
		oneOf("type", control.Get("type"), "ephemeral"),
		oneOf("ttl", control.Get("ttl"), "5m", "1h"),
	))
}

// checkMarks adds the breakpoint of a top-level cache_control, and checks them all.
func (p *prompt) checkMarks(r *Request) error {
	top, err := readMark(gjson.Parse(`{"cache_control":` + cmp.Or(r.get("cache_control").Raw, "null") + "}"))
	if err != nil {
		return err
	}
	if len(top) > 0 && p.markable > 0 {
		auto := mark{p.markable - 1, top[0]}
		switch n := len(p.marks); {
		case n == 0 || p.marks[n-1].position != auto.position:
			p.marks = append(p.marks, auto)
		case p.marks[n-1] != auto:
			return invalid("cache_control: the last block has a breakpoint with a different ttl")
		}
	}
	switch n := len(p.marks); {
	case n > 0 && !r.model.IsClaude():
		return extraInput("cache_control")
	case n > maxMarks:
		return invalid("A maximum of %d blocks with cache_control may be provided. Found %d.", maxMarks, n)
	}
	for i := 1; i < len(p.marks); i++ {
		if p.marks[i].ttl > p.marks[i-1].ttl {
			return invalid("cache_control: a ttl='1h' block must not come after a ttl='5m' block. The order is tools, system, messages.")
		}
	}
	return nil
}

type cache struct {
	mu      sync.Mutex
	entries map[digest]entry
	swept   int // how many entries the last sweep left
}

type entry struct {
	ttl   time.Duration
	used  time.Time
	after uint64 // requests up to this serial had arrived before it was written
}

func (e entry) alive(now time.Time) bool { return now.Sub(e.used) < e.ttl }

// hits yields the longest entry that each of a request's breakpoints can read.
// An entry can be read only by requests that arrive after its writer's reply
// has begun. The caller holds the lock.
func (c *cache) hits(r *exchange) iter.Seq[position] {
	return func(yield func(position) bool) {
		places := r.prompt.positions
		for _, m := range r.prompt.marks {
			for i := m.position; !r.cold && i >= 0 && places[m.position].step-places[i].step < lookback; i-- {
				if e, ok := c.entries[places[i].key]; ok && e.alive(r.Time) && e.after < r.serial {
					if !yield(places[i]) {
						return
					}
					break
				}
			}
		}
	}
}

// peek returns how many tokens a request would read, and renews nothing.
func (c *cache) peek(r *exchange) (read int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for at := range c.hits(r) {
		read = max(read, at.tokens)
	}
	return read
}

// use reads and writes the cache for a request whose response is beginning, and
// returns how its prompt is billed. Latest is the serial of the newest request.
func (c *cache) use(r *exchange, latest uint64) Usage {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil {
		c.entries = map[digest]entry{}
	}
	if len(c.entries) > 1024+2*c.swept {
		maps.DeleteFunc(c.entries, func(_ digest, e entry) bool { return !e.alive(r.Time) })
		c.swept = len(c.entries)
	}

	places := r.prompt.positions
	var read int
	for at := range c.hits(r) {
		if e := c.entries[at.key]; r.Time.After(e.used) { // a read renews the entry
			c.entries[at.key] = entry{e.ttl, r.Time, e.after}
		}
		read = max(read, at.tokens)
	}
	long, end := read, read
	for _, m := range r.prompt.marks {
		at := places[m.position]
		if r.model.MinCache == 0 || at.tokens < r.model.MinCache {
			continue
		}
		if e := c.entries[at.key]; !e.alive(r.Time) {
			c.entries[at.key] = entry{m.ttl, r.Time, latest}
		}
		end = max(end, at.tokens)
		if m.ttl > shortTTL {
			long = end
		}
	}
	return Usage{CacheRead: read, CacheWrite1h: long - read, CacheWrite5m: end - long, Input: r.Prompt - end}
}
