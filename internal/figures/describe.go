package figures

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/reckon/reckon/redact"
)

// signedStart returns where the number at an offset starts: at its minus, if it has one, which may stand before a currency.
func (o *output) signedStart(offset int) int {
	start := signStart(o.text, offset)
	if minus := strings.IndexByte(o.text[start:offset], '-'); minus >= 0 {
		return start + minus
	}
	return offset
}

// describe says in f where a value is.
func (o *output) describe(f *Figure, offset, start, place int) {
	r := o.row(start)
	end := r.cells[place].end
	if !r.cells[place].number || o.text[r.cells[place].start] == '"' { // the cell has more than the number
		end = readNumeral(o.text, offset, false).end
	}
	f.Offset = o.signedStart(offset)
	f.Call, f.Value, f.Column = o.Call, o.text[f.Offset:end], r.cells[place].column
	if o.columns != nil {
		index, _ := slices.BinarySearch(o.starts, start)
		f.Cell = []int{index, place}
	}
	if o.Call != "" {
		f.Row, f.Column = r.title(), cmp.Or(f.Column, r.nameOf(place))
	}
}

// nameOf returns the label before a cell, in a line that has several such pairs: "mean 4.1 median 3".
func (r *row) nameOf(place int) string {
	for i, c := range r.cells {
		if i != place && c.name != "" {
			return r.cells[place].name
		}
	}
	return ""
}

// title returns the row's first labels, but for any that its column's name marks as a secret.
func (r *row) title() string {
	var texts []string
	for _, l := range r.labels {
		if field := strconv.Quote(l.column) + ":" + strconv.Quote(l.text); len(texts) < 3 && secrets().String(field) == field && len(l.text) <= longestLabel {
			texts = append(texts, l.text)
		}
	}
	return strings.Join(texts, ", ")
}

var secrets = sync.OnceValue(func() *redact.Redactor { return redact.New(redact.Config{}) })
