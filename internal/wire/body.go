package wire

import (
	"io"
	"slices"
	"sync"
	"sync/atomic"
)

// A body is a request in pieces, none of which is ever changed.
type body struct {
	parts   [][]byte
	size    int
	marker  []byte // nil if nothing is cached
	head    []byte // the first part
	joined  []byte
	readers atomic.Int32 // that have not reached its end
}

var bodies = sync.Pool{New: func() any { return new(body) }}

// release lets another request reuse the room of a body whose reply has begun,
// unless net/http is still reading it.
func (b *body) release() {
	if b.readers.Load() == 0 {
		clear(b.parts)
		*b = body{parts: b.parts[:0], head: b.head[:0], joined: b.joined[:0]}
		bodies.Put(b)
	}
}

func (b *body) join() []byte {
	b.joined = slices.Grow(b.joined, b.size)
	for _, part := range b.parts {
		b.joined = append(b.joined, part...)
	}
	return b.joined
}

func (b *body) add(part []byte) {
	b.parts = append(b.parts, part)
	b.size += len(part)
}

// item adds object number i of a list, with a cache marker inside it if asked.
func (b *body) item(i int, object []byte, mark bool) {
	if i > 0 {
		b.add(comma)
	}
	if mark && b.marker != nil {
		b.add(object[:len(object)-1])
		object = b.marker
	}
	b.add(object)
}

// A bodyReader lets go of its body at the end, since net/http may ask for more even after the reply has begun.
type bodyReader struct {
	body         *body // nil once all is read
	part, offset int
}

func (b *body) reader() *bodyReader {
	b.readers.Add(1)
	return &bodyReader{body: b}
}

func (r *bodyReader) Read(p []byte) (n int, err error) {
	if r.body == nil {
		return 0, io.EOF
	}
	for parts := r.body.parts; r.part < len(parts); r.part, r.offset = r.part+1, 0 {
		copied := copy(p[n:], parts[r.part][r.offset:])
		n += copied
		r.offset += copied
		if r.offset < len(parts[r.part]) {
			return n, nil
		}
	}
	r.body.readers.Add(-1)
	r.body = nil
	return n, io.EOF
}

func (*bodyReader) Close() error { return nil }
