package workbook

import (
	"encoding/binary"
	"io"
	"unicode/utf16"
)

// A record is one of an xls file, with the records that continue it. Reading
// past its end gives zeros and sets short.
type record struct {
	kind  int
	data  []byte
	more  [][]byte
	short bool
}

// nextRecord takes a record off a stream.
func nextRecord(stream []byte) (r record, rest []byte, err error) {
	const header, continues = 4, 0x3C
	for first := true; first || len(stream) >= header && binary.LittleEndian.Uint16(stream) == continues; first = false {
		if len(stream) < header {
			return r, nil, io.ErrUnexpectedEOF
		}
		end := header + int(binary.LittleEndian.Uint16(stream[2:]))
		if end > len(stream) {
			return r, nil, io.ErrUnexpectedEOF
		}
		if first {
			r.kind, r.data = int(binary.LittleEndian.Uint16(stream)), stream[header:end]
		} else {
			r.more = append(r.more, stream[header:end])
		}
		stream = stream[end:]
	}
	return r, stream, nil
}

// advance moves on to the next continuation, if all before it has been read.
func (r *record) advance() (moved bool) {
	for len(r.data) == 0 && len(r.more) > 0 {
		r.data, r.more, moved = r.more[0], r.more[1:], true
	}
	return moved
}

// uint reads a little-endian integer of so many bytes.
func (r *record) uint(size int) (n uint64) {
	for i := range size {
		r.advance()
		if len(r.data) == 0 {
			r.short = true
			return 0
		}
		n, r.data = n|uint64(r.data[0])<<(8*i), r.data[1:]
	}
	return n
}

func (r *record) int(size int) int { return int(r.uint(size)) }

func (r *record) skip(size int) *record {
	for ; size > 0 && !r.short; size-- {
		r.uint(1)
	}
	return r
}

// characters reads UTF-16, which has one byte a unit unless it is wide. Each
// continuation says anew whether it is.
func (r *record) characters(count int, wide bool) []uint16 {
	var units []uint16
	for len(units) < count && !r.short {
		if r.advance() {
			wide = r.int(1)&1 != 0
		}
		if wide {
			units = append(units, uint16(r.uint(2)))
		} else {
			units = append(units, uint16(r.uint(1)))
		}
	}
	return units
}

// text reads a string whose length takes so many bytes. raised tells the fonts
// of superscripts, in a string with several fonts.
func (r *record) text(lengthSize int, raised map[int]bool) string {
	const isWide, hasGuide, hasRuns = 1, 4, 8
	count := r.int(lengthSize)
	if count == 0 && len(r.data)+len(r.more) == 0 {
		return ""
	}
	flags, runs, guide := r.int(1), 0, 0
	if flags&hasRuns != 0 {
		runs = r.int(2)
	}
	if flags&hasGuide != 0 {
		guide = r.int(4)
	}
	units := r.characters(count, flags&isWide != 0)
	var text []byte
	from, isRaised := 0, false
	for i := 0; i < runs && !r.short; i++ {
		to, font := min(max(from, r.int(2)), len(units)), r.int(2)
		text, from, isRaised = appendRun(text, string(utf16.Decode(units[from:to])), isRaised), to, raised[font]
	}
	r.skip(guide)
	return string(appendRun(text, string(utf16.Decode(units[from:])), isRaised))
}
