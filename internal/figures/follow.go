package figures

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/reckon/reckon/record"
)

// A Reader finds cells in one result by their labels. Where it cannot be sure of a row, it finds none.
type Reader struct {
	o    *output
	rows []namedRow
}

// NewReader returns a reader of the source.
func NewReader(s *Source) Reader {
	o := readOutput(s)
	if o.json {
		return Reader{o, o.nameJSONRows()}
	}
	return Reader{o, o.nameLines()}
}

// Quote returns what it takes to find the like of a figure, which was traced to this result, in another.
func (rd Reader) Quote(f Figure) record.Quote {
	q := record.Quote{Text: f.Text, Value: f.Value, Row: f.Row, Column: f.Column}
	if f.Offset < 0 {
		return q
	}
	offset := f.Offset + max(strings.IndexAny(f.Value, digits), 0)
	for _, r := range slices.Backward(rd.rows) { // the innermost row that holds it starts last
		if r.place(offset) < 0 {
			continue
		}
		q.Place, q.Width = r.place(offset), len(r.cells)
		q.Labels, q.Column = r.names, r.cells[q.Place].column
		if !areDistinct(rd.rowsWithColumn(q), allNames) {
			q.Heading = rd.ownHeading(r)
		}
		peers := rd.rowsWithColumn(q)
		q.Twins, q.Key = len(matching(peers, q, allNames)), rd.keyOf(peers, r)
		q.AnyDate = len(matching(peers, q, withoutDates)) == 1
		break
	}
	return q
}

// Follow returns the figure that stands where the quote did: in the same column, and in the row with the same labels.
func (rd Reader) Follow(q record.Quote) (Figure, error) {
	o := rd.o
	f := Figure{Traced: true, Call: o.Call, Column: q.Column, FromModel: o.FromModel}
	if q.Column == rowCount {
		count, whole := o.rowCount()
		if !whole {
			return Figure{}, errors.New("the result is cut short")
		}
		f.Text, f.Value, f.Offset = humanize.Comma(int64(count)), strconv.Itoa(count), -1
		return f, nil
	}
	r, err := rd.find(q)
	if err != nil {
		return Figure{}, err
	}
	place := placeIn(r.row, q)
	c := r.cells[place]
	if !c.number {
		return Figure{}, errors.New("its cell holds no number")
	}
	o.describe(&f, c.start+strings.IndexAny(o.text[c.start:c.end], digits), r.start, place)
	f.Text = Rewrite(q, f.Value)
	return f, nil
}

// find returns the quote's row. If none has all its labels, it is the one that has its key, or differs only in its dates.
func (rd Reader) find(q record.Quote) (namedRow, error) {
	o, peers := rd.o, rd.rowsWithColumn(q)
	_, whole := o.rowCount()
	rows := matching(peers, q, allNames)
	if len(rows) > 1 || len(rows) == 1 && q.Twins != 1 {
		return namedRow{}, errors.New("no label tells its row from the others")
	}
	if key := inColumns(q.Key); len(rows) == 0 && q.Key != nil && whole && areDistinct(peers, key) {
		rows = matching(peers, q, key)
	}
	if len(rows) == 0 && q.AnyDate && (whole || o.columns == nil) {
		rows = matching(peers, q, withoutDates)
	}
	switch {
	case len(rows) == 1:
		return rows[0], nil
	case o.columns != nil && !slices.Contains(o.columns, q.Column):
		return namedRow{}, errors.New("the result has no such column")
	case o.columns != nil && !whole:
		return namedRow{}, errors.New("the result is cut short before any such row")
	case o.columns == nil && q.Column != "":
		return namedRow{}, errors.New("the result has no such row and column")
	}
	if near := matching(peers, q, firstName); len(near) == 1 && o.columns != nil {
		return namedRow{}, fmt.Errorf("the result has no such row; the nearest is %s", near[0].title())
	}
	return namedRow{}, errors.New("the result has no such row")
}

// placeIn returns where a row has the quote's column, or -1.
func placeIn(r *row, q record.Quote) int {
	if q.Column == "" && len(r.cells) == q.Width || q.Column != "" && q.Place < len(r.cells) && r.cells[q.Place].column == q.Column {
		return q.Place
	}
	return slices.IndexFunc(r.cells, func(c cell) bool { return q.Column != "" && c.column == q.Column })
}

// rowsWithColumn returns the rows that have the quote's column, and stand under its heading if it has one.
func (rd Reader) rowsWithColumn(q record.Quote) []namedRow {
	return slices.DeleteFunc(slices.Clone(rd.rows), func(r namedRow) bool {
		return placeIn(r.row, q) < 0 || q.Heading != "" && !slices.Contains(r.headings, q.Heading)
	})
}

// ownHeading returns the first heading of a line that the output has only once, or "".
func (rd Reader) ownHeading(r namedRow) string {
	count := map[string]int{}
	for _, other := range rd.rows {
		count[other.heading]++
	}
	for _, heading := range r.headings {
		if count[heading] == 1 {
			return heading
		}
	}
	return ""
}

// keyOf returns the columns that tell a table's rows apart while other labels, such as a status, may change: an id, or
// the fewest from the left. In a few rows picked from many, any column may seem to, so those have no key.
func (rd Reader) keyOf(rows []namedRow, r namedRow) []string {
	o := rd.o
	if _, whole := o.rowCount(); !whole || len(rows) < 2 || limitClause().MatchString(o.sql()) {
		return nil
	}
	var columns []string
	for _, name := range r.names {
		column := columnOf(name)
		if isID(column) && areDistinct(rows, inColumns([]string{column})) {
			return []string{column}
		}
		columns = append(columns, column)
	}
	grouped := o.groupedColumns()
	for n := 1; n < len(columns); n++ {
		dropsGroup := slices.ContainsFunc(columns[n:], func(column string) bool { return grouped[column] })
		if !dropsGroup && areDistinct(rows, inColumns(columns[:n])) {
			return columns[:n]
		}
	}
	return nil
}

// An identity is the part of a row's names by which it is compared with others.
type identity func(names []string) string

func allNames(names []string) string  { return strings.Join(names, "\n") }
func firstName(names []string) string { return allNames(names[:min(len(names), 1)]) }

func inColumns(columns []string) identity {
	return func(names []string) string {
		return allNames(slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !slices.Contains(columns, columnOf(name)) }))
	}
}

// withoutDates leaves out dates, and with them a printed measure that has grown to look like a year.
func withoutDates(names []string) string {
	return allNames(slices.DeleteFunc(slices.Clone(names), isDateName))
}

// matching returns the rows that have the quote's identity.
func matching(rows []namedRow, q record.Quote, of identity) []namedRow {
	wanted := of(q.Labels)
	return slices.DeleteFunc(slices.Clone(rows), func(r namedRow) bool { return of(r.names) != wanted })
}

func areDistinct(rows []namedRow, of identity) bool {
	seen := map[string]bool{}
	for _, r := range rows {
		seen[of(r.names)] = true
	}
	return len(seen) == len(rows)
}
