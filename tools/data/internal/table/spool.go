package table

import (
	"bufio"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"
)

// A Spool is a [Sink] that writes rows as strict CSV for DuckDB to turn into
// Parquet, and finds for each column a type that holds every one of its cells.
// Text is always quoted, so NULL is the only empty field. Each row starts with
// an empty field of its own, lest a lone NULL pass for a blank line.
type Spool struct {
	Names []string
	// Rows and Bytes have been written, and Longest is the most bytes in a row.
	Rows, Bytes, Longest int

	w       *bufio.Writer
	columns []spooled
	line    []byte
}

type spooled struct {
	expected     Kind
	seen         uint16 // a bit for each Kind
	whole, scale int    // the most digits before and after the point
	wide         bool   // has an integer beyond 64 bits
}

// NewSpool returns a Spool that writes to w. Call Flush at the end.
func NewSpool(w io.Writer) *Spool { return &Spool{w: bufio.NewWriterSize(w, 1<<18)} }

// Begin implements [Sink].
func (s *Spool) Begin(names []string, kinds []Kind) {
	taken := Names{}
	for i, name := range names {
		if name == "" {
			name = fmt.Sprintf("column_%d", i+1)
		}
		s.Names = append(s.Names, taken.Take(name))
		s.columns = append(s.columns, spooled{expected: kinds[i]})
	}
}

// Row implements [Sink].
func (s *Spool) Row(cells []Cell) error {
	b := s.line[:0]
	for i, c := range cells {
		b = append(b, ',')
		column := &s.columns[i]
		column.seen |= 1 << c.Kind
		switch c.Kind {
		case Null:
		case Text, JSON:
			b = appendQuoted(b, c.Text)
		case Blob:
			b = appendBlob(b, c.Text)
		case Int, Decimal:
			column.measure(c)
			fallthrough
		default:
			b = append(b, c.Text...)
		}
	}
	b = append(b, '\n')
	s.line, s.Rows, s.Bytes, s.Longest = b, s.Rows+1, s.Bytes+len(b), max(s.Longest, len(b))
	_, err := s.w.Write(b)
	return err
}

// Flush writes what is still buffered.
func (s *Spool) Flush() error { return s.w.Flush() }

func (c *spooled) measure(number Cell) {
	whole, fraction := strings.TrimPrefix(number.Text, "-"), ""
	if number.Kind == Decimal {
		whole, fraction, _ = strings.Cut(whole, ".")
	} else if len(whole) > 18 {
		_, err := strconv.ParseInt(number.Text, 10, 64)
		c.wide = c.wide || err != nil
	}
	c.whole, c.scale = max(c.whole, len(whole)), max(c.scale, len(fraction))
}

func appendQuoted(b []byte, s string) []byte {
	if !utf8.ValidString(s) {
		s = strings.ToValidUTF8(s, "\uFFFD")
	}
	return append(append(append(b, '"'), strings.ReplaceAll(s, `"`, `""`)...), '"')
}

func appendBlob(b []byte, s string) []byte {
	const digits = "0123456789ABCDEF"
	b = append(b, '"')
	for i := range len(s) {
		b = append(b, '\\', 'x', digits[s[i]>>4], digits[s[i]&15])
	}
	return append(b, '"')
}

// Types returns the DuckDB type of each column, given the rows so far.
func (s *Spool) Types() []string {
	types := make([]string, len(s.columns))
	for i, c := range s.columns {
		types[i] = c.duckType()
	}
	return types
}

var duckTypes = map[uint16]string{
	1 << Bool: "BOOLEAN", 1 << Float: "DOUBLE", 1 << Date: "DATE", 1 << Time: "TIME", 1 << Timestamp: "TIMESTAMP",
	1 << Instant: "TIMESTAMPTZ", 1 << Blob: "BLOB", 1 << JSON: "JSON",
}

func (c spooled) duckType() string {
	const exact, maxDigits, doubleDigits = 1<<Int | 1<<Decimal, 38, 15
	seen := c.seen &^ (1 << Null)
	if seen == 0 {
		seen = 1 << c.expected
	}
	switch {
	case seen == 1<<Int && !c.wide:
		return "BIGINT"
	case seen&^exact == 0 && c.whole+c.scale <= maxDigits:
		return fmt.Sprintf("DECIMAL(%d,%d)", max(18, c.whole+c.scale), c.scale)
	case seen&^(exact|1<<Float) == 0 && c.whole <= doubleDigits:
		return "DOUBLE"
	case duckTypes[seen] != "":
		return duckTypes[seen]
	}
	return "VARCHAR"
}
