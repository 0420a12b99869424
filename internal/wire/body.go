package wire

import (
	"io"
	"slices"
	"sync"
)

// A body is a request in pieces, none of which is ever changed.
type body struct {
	parts  [][]byte
	size   int
	marker []byte // nil if nothing is cached
	head   []byte // the first part
	joined []byte
}

var bodies = sync.Pool{New: func() any { return new(body) }}

// release lets another request reuse the room of a small body that has been
// sent. net/http may go on asking a large one for more after the reply has begun.
func (b *body) release() {
	if b.size <= smallBody {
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

type bodyReader struct {
	*body
	part, offset int
}

func (r *bodyReader) Read(p []byte) (n int, err error) {
	for n < len(p) && r.part < len(r.parts) {
		copied := copy(p[n:], r.parts[r.part][r.offset:])
		n += copied
		r.offset += copied
		if r.offset == len(r.parts[r.part]) {
			r.part, r.offset = r.part+1, 0
		}
	}
	if r.part == len(r.parts) {
		err = io.EOF
	}
	return n, err
}

func (*bodyReader) Close() error { return nil }
