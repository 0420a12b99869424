package figures

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/reckon/reckon/record"
)

// A Reader finds cells in one result by their labels.
type Reader struct{ o *output }

// NewReader returns a reader of the source.
func NewReader(s *Source) Reader {
	o := newOutput(s)
	if o.scan(&index{}, nil); !o.json {
		o.namePrintedColumns()
	}
	return Reader{o}
}

// Quote returns what it takes to find the like of a figure, which was traced to this result, in another.
func (rd Reader) Quote(f Figure) record.Quote {
	o, q := rd.o, record.Quote{Text: f.Text, Value: f.Value, Row: f.Row, Column: f.Column}
	if f.Offset < 0 {
		return q
	}
	offset := f.Offset + len(f.Value) - len(strings.TrimPrefix(f.Value, "-"))
	for i, start := range slices.Backward(o.starts) { // the innermost row that holds it starts last
		if start > offset || o.row(start).place(offset) < 0 {
			continue
		}
		r := o.row(start)
		q.Place, q.Width = r.place(offset), len(r.cells)
		q.Labels, q.Column = o.keyOf(r, q.Place), r.cells[q.Place].column
		twins := o.rowsLike(q, slices.Equal)
		q.Twins, q.Before = len(twins), slices.Index(twins, i)
		break
	}
	return q
}

// keyOf returns a row's labels. Where a table has none, its first column stands in, as in a count by hour or by size.
func (o *output) keyOf(r *row, place int) (labels []string) {
	for _, l := range r.labels {
		labels = append(labels, strings.Join(strings.Fields(l.text), " "))
	}
	if labels == nil && place > 0 && o.columns != nil && len(o.starts) > 1 {
		labels = []string{o.text[r.cells[0].start:r.cells[0].end]}
	}
	return labels
}

// placeIn returns where a row has the quote's column, or -1.
func placeIn(r *row, q record.Quote) int {
	if q.Column == "" && len(r.cells) == q.Width || q.Column != "" && q.Place < len(r.cells) && r.cells[q.Place].column == q.Column {
		return q.Place
	}
	return slices.IndexFunc(r.cells, func(c cell) bool { return q.Column != "" && c.column == q.Column })
}

// rowsLike returns the places of the rows that have the quote's column, and labels that are alike.
func (o *output) rowsLike(q record.Quote, alike func(a, b []string) bool) (rows []int) {
	for i, start := range o.starts {
		if r := o.row(start); placeIn(r, q) >= 0 && alike(o.keyOf(r, placeIn(r, q)), q.Labels) {
			rows = append(rows, i)
		}
	}
	return rows
}

// butForDates reports whether two rows have the same labels, apart from any dates.
func butForDates(a, b []string) bool {
	return withoutDates(a) == withoutDates(b)
}

// withoutDates joins labels, less their dates. A measure that has grown to look like a year goes too.
func withoutDates(labels []string) string {
	var kept []byte
	label := strings.Join(labels, "\n")
	for i := 0; i < len(label); i++ {
		if end := digitsEnd(label, i); isYear(label[i:end]) {
			i = max(identifierEnd(label, i), end) - 1
		} else {
			kept = append(kept, label[i])
		}
	}
	return strings.Join(strings.Fields(string(kept)), " ")
}

// Follow returns the figure that stands where the quote did: in the same column, and in the
// row with the same labels. Only a row that is alone of its kind may have other dates.
func (rd Reader) Follow(q record.Quote) (Figure, error) {
	o := rd.o
	f := Figure{Traced: true, Call: o.Call, Column: q.Column}
	if q.Column == rowCount {
		count, whole := o.rowCount()
		if !whole {
			return Figure{}, errors.New("the result is cut short")
		}
		f.Text, f.Value, f.Offset = humanize.Comma(int64(count)), strconv.Itoa(count), -1
		return f, nil
	}
	if o.columns != nil && !slices.Contains(o.columns, q.Column) {
		return Figure{}, errors.New("the result has no such column")
	}
	rows := o.rowsLike(q, slices.Equal)
	if len(rows) == 0 {
		if rows = o.rowsLike(q, butForDates); len(rows) > 1 || q.Twins > 1 {
			rows = nil
		}
	}
	switch _, whole := o.rowCount(); {
	case len(rows) == 0 && o.columns != nil && !whole:
		return Figure{}, errors.New("the result is cut short before any such row")
	case len(rows) == 0 && o.columns == nil && q.Column != "":
		return Figure{}, errors.New("the result has no such row and column")
	case len(rows) == 0:
		return Figure{}, errors.New("the result has no such row")
	case len(rows) != q.Twins, q.Twins > 1 && (o.json || q.Labels == nil): // only printed lines repeat in a fixed order
		return Figure{}, errors.New("no label tells its row from the others")
	}
	start := o.starts[rows[q.Before]]
	r := o.row(start)
	place := placeIn(r, q)
	c := r.cells[place]
	offset := c.start + strings.IndexAny(o.text[c.start:c.end], "0123456789")
	if !c.number {
		return Figure{}, errors.New("its cell holds no number")
	}
	o.describe(&f, offset, start, place)
	f.Text = Rewrite(q, f.Value)
	return f, nil
}

// Rewrite writes a value in the unit and with the decimals of a quoted figure, and with its sign.
func Rewrite(q record.Quote, value string) string {
	var in prose
	in.add(q.Text, 0, len(q.Text))
	text := string(in.text)
	start := strings.IndexAny(text, "0123456789")
	if start > 0 && text[start-1] == '.' {
		start--
	}
	written, old, now := readNumeral(text, max(start, 0), true), valueOf(q.Value), valueOf(value)
	r, factor := written.readings[0], 1/cmp.Or(written.scale, 1)
	if r.value != 0 && old != 0 {
		factor = math.Pow10(int(math.Round(math.Log10(r.value / math.Abs(old)))))
	}
	size := math.Abs(now) * factor
	if size < 1e15 { // people round a half up, and strconv to even
		size = math.Nextafter(size, math.Inf(1))
	}
	whole, fraction, _ := strings.Cut(formatFixed(size, max(int(math.Round(-math.Log10(r.step))), 0)), ".")
	for i := len(whole) - 3; i > 0; i -= 3 {
		whole = whole[:i] + "," + whole[i:]
	}
	sign := ""
	if now < 0 {
		sign = "-"
	} else if strings.HasPrefix(text, "+") || strings.Contains(text[:max(start, 0)], "-") && old < 0 && now > 0 {
		sign = "+"
	}
	suffix := text[strings.LastIndexAny(text, "0123456789")+1:]
	if strings.ContainsFunc(text[max(start, 0):len(text)-len(suffix)], isHan) || strings.ContainsAny(text[max(start, 0):len(text)-len(suffix)], "eE") { // 1亿2000万, 3.2e5
		return value
	}
	return sign + strings.Trim(text[:max(start, 0)], "+-") + strings.TrimSuffix(whole+"."+fraction, ".") + suffix
}

// valueOf returns the number that a result writes, without any scale.
func valueOf(text string) float64 {
	digits := strings.TrimPrefix(text, "-")
	if !isDigit(at(digits, 0)) {
		return 0
	}
	value := readNumeral(digits, 0, false).readings[0].value
	if digits != text {
		return -value
	}
	return value
}
