package table

import (
	"encoding/hex"
	"encoding/json"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/reckon/reckon/internal/spell"
)

// A Page is a [Sink] that encodes rows as JSON, up to its limits.
type Page struct {
	Limits
	Columns []string
	// Full is set if rows were left out, Clipped if a long value was.
	Full, Clipped bool
	// Count is the number of rows on the page.
	Count int
	// Data is those rows, with commas between them.
	Data []byte
}

// Limits bound a [Page].
type Limits struct {
	MaxRows  int
	MaxBytes int
	MaxCell  int // bytes of one value
}

// Begin implements [Sink].
func (p *Page) Begin(names []string, _ []Kind) { p.Columns = names }

// Row implements [Sink].
func (p *Page) Row(cells []Cell) error {
	if p.Count == p.MaxRows {
		p.Full = true
		return ErrEnough
	}
	b, clipped := p.Data, false
	if p.Count > 0 {
		b = append(b, ',')
	}
	b = append(b, '[')
	for i, c := range cells {
		if i > 0 {
			b = append(b, ',')
		}
		if len(c.Text) > p.MaxCell {
			c, clipped = clipCell(c, p.MaxCell), true
		}
		b = appendJSON(b, c)
	}
	b = append(b, ']')
	if len(b) > p.MaxBytes {
		p.Full = true
		return ErrEnough
	}
	p.Data, p.Clipped = b, p.Clipped || clipped
	p.Count++
	return nil
}

// Rows returns the rows as an array of arrays.
func (p *Page) Rows() json.RawMessage {
	return append(append([]byte{'['}, p.Data...), ']')
}

func clipCell(c Cell, n int) Cell {
	if c.Kind == Blob {
		return Cell{Text, fmt.Sprintf("(%s of binary data)", spell.Count(len(c.Text), "byte"))}
	}
	return Cell{Text, Clip(c.Text, n)}
}

// appendJSON writes numbers with all their digits. What JSON has no spelling
// for, such as NaN, becomes a string, and binary an object, unlike any text.
func appendJSON(b []byte, c Cell) []byte {
	switch c.Kind {
	case Null:
		return append(b, "null"...)
	case Blob:
		b = append(b, `{"hex":"`...)
		return append(hex.AppendEncode(b, []byte(c.Text)), `"}`...)
	case Bool, Int, Decimal, Float, JSON:
		if value := jsontext.Value(c.Text); value.IsValid() {
			_ = value.Compact() // cannot fail on a valid value
			return append(b, value...)
		}
	}
	b, _ = jsontext.AppendQuote(b, c.Text) // reports broken UTF-8, which it has replaced
	return b
}
