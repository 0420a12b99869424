// Package table holds what files and databases have in common: cells, the
// description of a table, and the [Page] of JSON in which rows leave.
package table

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"
)

// A Kind says how to read the text of a [Cell].
type Kind uint8

// Numbers have a decimal point and no grouping; dates and times follow ISO 8601.
const (
	Null Kind = iota
	Text
	Bool // true or false
	Int
	Decimal // exact, without an exponent
	Float
	Date
	Time
	Timestamp
	Instant // a timestamp with an offset from UTC
	Blob    // raw bytes
	JSON
)

// A Cell is one value. It travels as text so that nothing is rounded on the way.
type Cell struct {
	Kind Kind
	Text string
}

// A Field is the name and the type of a column that is to be stored.
type Field struct {
	Name string
	Kind Kind
	// Digits is the most that an Int or a Decimal has, of which Places come
	// after the point. An Int must fit 64 bits, and a Decimal [MaxDigits].
	Digits, Places int
}

// MaxDigits is how many a Decimal can have.
const MaxDigits = 38

// A Sink takes the result of a query.
type Sink interface {
	// Begin is called once, before any row. A kind is what the column's cells
	// are expected to be; a cell may differ.
	Begin(names []string, kinds []Kind)
	// Row takes a row, whose slice the caller may reuse. It returns
	// [ErrEnough] when it wants no more.
	Row([]Cell) error
}

// ErrEnough stops a query without failing it.
var ErrEnough = errors.New("enough rows")

// Strings is a [Sink] that keeps the text of every cell; NULL is empty.
type Strings [][]string

// Begin implements [Sink].
func (*Strings) Begin([]string, []Kind) {}

// Row implements [Sink].
func (s *Strings) Row(cells []Cell) error {
	row := make([]string, len(cells))
	for i, c := range cells {
		if c.Kind != Blob {
			row[i] = c.Text
		}
	}
	*s = append(*s, row)
	return nil
}

// A Table is what the model is told about a table or a view.
type Table struct {
	Name    string
	Ref     string // the name as SQL must spell it
	View    bool
	Rows    int64 // -1 if unknown
	About   bool  // Rows is an estimate
	Columns []Column
	Notes   []string // what was assumed in reading it
	Comment string   // by the database's owner
	Version string   `json:"-"` // of its file, such as sales@3f9a1c20; empty on a server
}

// ListedColumns is how many of a table's columns the model is told about.
const ListedColumns = 200

// A Column is part of a [Table].
type Column struct {
	Name       string
	Ref        string // the name as SQL must spell it
	Type       string
	Key        bool   // part of the primary key
	Comment    string // by the database's owner
	References string // the table and column of a foreign key
	Samples    string // a few values, or the range of dates, which a question about "last month" needs
}

// Clip returns at most n bytes of s, with an ellipsis if that is not all.
func Clip(s string, n int) string {
	if len(s) <= n {
		return s
	}
	for n > 0 && !utf8.RuneStart(s[n]) {
		n--
	}
	return s[:n] + "…"
}

// Names hands out names that differ in more than their case, as SQL needs.
// It holds the last number that was put after each, or 1.
type Names map[string]int

// Has reports whether name is taken.
func (taken Names) Has(name string) bool { return taken[strings.ToLower(name)] > 0 }

// Take returns name, with a number after it if it has been taken before.
func (taken Names) Take(name string) string {
	free, key := name, strings.ToLower(name)
	for taken.Has(free) {
		taken[key]++
		free = fmt.Sprintf("%s_%d", name, taken[key])
	}
	taken[strings.ToLower(free)] = 1
	return free
}

// Pattern compiles a regular expression when it is first used, not each time that a program starts.
func Pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
