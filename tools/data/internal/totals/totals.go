// Package totals finds the rows of a table that sum up others, and would count
// twice in a query.
//
// A ledger (ledger.go) reduces each row to its amounts and its look, such as a
// label that says Total (label.go). The search (search.go) then proposes rows that
// equal a sum of others: of the whole table, or of the group next to them
// (groups.go), or of some anywhere in it (aggregate.go, subset.go). It accepts them
// only on evidence that rules out chance.
package totals

import (
	"math"
	"slices"

	"github.com/reckon/reckon/tools/data/internal/layout"
	"github.com/reckon/reckon/tools/data/internal/literal"
)

// A Source is a table whose last rows, the tail, have not yet been loaded.
type Source struct {
	// Head has the rows above the tail or, if Reread is set, the first of them.
	Head, Tail []*layout.Line
	// Reread gives all the rows above the tail.
	Reread func(yield func(layout.Row)) error
	// Suspect says that some of those rows are called totals.
	Suspect bool
	// Gaps says that there are empty rows among them.
	Gaps bool
	// Above describes them, and Whole describes them with the tail.
	Above, Whole Summary
}

// A Summary describes some rows.
type Summary struct {
	Rows    int
	Columns []Column
}

// A Column counts its values: all, those that are text, the numbers, and those of them that are not zero.
type Column struct {
	Filled, Words, Numbers, Nonzero int
	// Notation is [literal.Either] if the only marks are those of numbers such as 1.200.
	Notation literal.Notation
	// Sums has the sum of the numbers in each notation.
	Sums [literal.Either]float64
	// Names is how many different names it has, or 0 if they are too many to count.
	Names int
	// Periods says that it has dates or years.
	Periods bool
}

// A Result says which rows of a table are no data.
type Result struct {
	// Totals has the labels of the rows that are proved to be totals, by their numbers.
	Totals map[int]string
	// Closing are those of them that end the table.
	Closing []*layout.Line
	// Groups has, for other rows, the labels of the totals that they are part of.
	// It is empty unless only the totals name their groups.
	Groups map[int]string
	// Footer is any lines at the end that do not add up but are out of shape, as Why says.
	Footer []*layout.Line
	Why    string
	// WrongTotal is the label of a last row that is called a total, is none, and stays.
	WrongTotal string
	// Doubts are rows that stay although they may be totals.
	Doubts []Remark
	// Unmarked is a total that nothing but its amounts shows to be one. Its Row is 0 if there is none.
	Unmarked Remark
}

// A Remark is about one row.
type Remark struct {
	Row   int
	Label string
	Why   string // in whole sentences
}

// Find searches a table for totals.
func Find(t Source) (r Result, err error) {
	var s *search
	for _, guess := range []literal.Notation{literal.Point, literal.Comma} {
		if s, err = t.search(newLedger(t.Whole, guess)); err != nil {
			return r, err
		}
		if len(s.found) > 0 || all(t.Whole.Columns, func(c Column) bool { return c.Notation != literal.Either }) {
			break
		}
	}
	r.Totals, r.Groups, r.Unmarked = s.found, s.groups, s.unmarked
	footer, why := s.unproved()
	end := math.MaxInt
	for _, p := range footer {
		r.Footer, r.Why, end = append(r.Footer, p.tail), why, min(end, p.number)
	}
	r.Closing = s.closingLines(end)
	if n := len(s.rows) - 1; footer == nil && n > 0 && s.rows[n].isWrongTotal(s.rows[:n]) {
		r.WrongTotal = s.rows[n].label
	}
	if i := slices.IndexFunc(s.rows, (*posting).isProfit); i > 1 && s.doubts == nil {
		s.doubt(s.rows[i], "A profit is worked out from other rows.")
	}
	r.Doubts, _ = partition(s.doubts, func(d Remark) bool { return d.Row < end && !s.isTotal(d.Row) })
	return r, nil
}

// search searches all the rows if they are in memory. Of a longer table it has the
// first and the last, and the sum of the others. It rereads those only on a sign of subtotals.
func (t Source) search(book *ledger) (*search, error) {
	var head, tail []*posting
	for _, l := range t.Head {
		head = append(head, book.post(l))
	}
	for i, l := range t.Tail {
		tail = append(tail, book.post(l))
		tail[i].tail = l
	}
	end := ending{t.Tail, t.Above, t.Gaps}
	if t.Reread == nil {
		return findTotals(append(head, tail...), end, true), nil
	}
	sample := findTotals(head, ending{}, true)
	if signs := t.Suspect || len(sample.found) > 0 || sample.doubts != nil; signs && t.Whole.Rows <= maxLedgerRows {
		head = head[:0]
		err := t.Reread(func(r layout.Row) { head = append(head, book.post(layout.NewLine(r, 0))) })
		return findTotals(append(head, tail...), end, true), err
	}
	middle := book.remainder(slices.Concat(head, tail))
	s := findTotals(slices.Concat(head, []*posting{middle}, tail), end, false)
	if i := slices.IndexFunc(head, func(p *posting) bool {
		return (sample.isDoubted(p) || sample.isTotal(p.number)) && !s.isTotal(p.number)
	}); i >= 0 {
		s.doubt(head[i], "It seems so from the first rows, and the table is too long to search.")
	}
	return s, nil
}
