package ingest

import (
	"context"
	"encoding/xml"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/reckon/reckon/tools/data/internal/table"
)

const (
	maxSheetRows = 1 << 20 // as in Excel
	maxCells     = 50_000_000
)

// A sheet is a worksheet in memory.
type sheet struct {
	*workbook
	rows  []row // rows[i].number is i+1
	cells int

	uncomputed, zeros, hidden, merged, amounts, durations tally
	formulas                                              int

	// Of the cell being read.
	column  int
	kind    string
	format  format
	formula bool
	valued  bool
}

func (w *workbook) readSheet(ctx context.Context, entry sheetEntry) (*Table, error) {
	s := sheet{workbook: w}
	open := func(e xml.StartElement) error {
		if e.Name.Local == "row" && ctx.Err() != nil {
			return ctx.Err()
		}
		return s.open(e)
	}
	if err := w.walk(entry.part, open, s.shut); err != nil {
		return nil, err
	}
	t, err := analyze(ctx, grid{unit: "row", scan: scanOf(s.rows)})
	if err != nil {
		return nil, err
	}
	if entry.State != "" && entry.State != "visible" {
		t.notef("The sheet is hidden in the workbook.")
	}
	t.noteTally(s.uncomputed, "cell", "NULL because the workbook has a formula but not its result: %s (%s). Open it in a spreadsheet and save it again.")
	if s.zeros.n == s.formulas { // as some libraries write them
		t.noteTally(s.zeros, "cell", "Every formula has the result 0, so may never have been computed: %s (%s). Open it in a spreadsheet and save it again.")
	}
	t.noteTally(s.hidden, "row", "Included although hidden or filtered out in the sheet: %s (%s).")
	t.noteTally(s.merged, "cell", "Labels in cells merged across rows were repeated in each row: %s (%s).")
	t.noteTally(s.amounts, "cell", "Numbers in cells merged across rows stand in the first row alone, lest they count twice, and the others are NULL: %s (%s).")
	t.noteTally(s.durations, "cell", "Durations are numbers of days: %s (%s).")
	return t, nil
}

func attribute(e xml.StartElement, name string) string {
	for _, a := range e.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

// position reads a reference such as B7, counting columns from 0 and rows from 1.
func position(reference string) (column, number int) {
	for i := 0; i < len(reference) && i < 4 && reference[i] >= 'A'; i++ {
		column = column*26 + int(reference[i]&^' '-'A') + 1
	}
	number, _ = strconv.Atoi(strings.TrimLeftFunc(reference, func(r rune) bool { return r >= 'A' }))
	return column - 1, number
}

func (s *sheet) open(e xml.StartElement) error {
	switch e.Name.Local {
	case "row":
		number, err := strconv.Atoi(attribute(e, "r"))
		if err != nil {
			number = len(s.rows) + 1
		}
		if number <= len(s.rows) || number > maxSheetRows {
			return fmt.Errorf("row %d is out of place", number)
		}
		for len(s.rows) < number {
			s.rows = append(s.rows, row{number: len(s.rows) + 1})
		}
		if hidden, _ := strconv.ParseBool(attribute(e, "hidden")); hidden {
			s.hidden.add(number, "")
		}
		s.column = -1
	case "c":
		if column, _ := position(attribute(e, "r")); column >= 0 {
			s.column = column
		} else {
			s.column++
		}
		s.kind, s.format, s.formula, s.valued = attribute(e, "t"), format{}, false, false
		if style, _ := strconv.Atoi(attribute(e, "s")); style >= 0 && style < len(s.formats) {
			s.format = s.formats[style]
		}
	case "f":
		s.formula = true
		s.formulas++
	case "v":
		s.valued = true
	case "mergeCell":
		return s.merge(attribute(e, "ref"))
	}
	return nil
}

func (s *sheet) shut(text string) error {
	number := len(s.rows)
	if text == "" || number == 0 {
		if s.formula && (s.kind != "str" || !s.valued) {
			s.uncomputed.add(number, "")
		}
		return nil
	}
	if s.formula && text == "0" {
		s.zeros.add(number, "")
	}
	cell := textCell(trim(text))
	switch s.kind {
	case "s":
		i, err := strconv.Atoi(cell.Text)
		if err != nil || i < 0 || i >= len(s.strings) {
			return fmt.Errorf("row %d refers to text that the workbook lacks", number)
		}
		cell = textCell(trim(s.strings[i]))
	case "b":
		cell.Text = strconv.FormatBool(cell.Text != "0")
	case "", "n":
		if x, err := strconv.ParseFloat(cell.Text, 64); err == nil {
			cell = s.number(cell.Text, x)
		}
	}
	return s.set(number, s.column, cell)
}

func (s *sheet) set(number, column int, cell table.Cell) error {
	r := &s.rows[number-1]
	if s.cells += max(0, column+1-len(r.cells)); s.cells > maxCells {
		return fmt.Errorf("it has more than %s: save it as CSV", table.Count(maxCells, "cell"))
	}
	r.set(column, cell)
	return nil
}

// merge repeats the label of a range down its rows, as a reader of the sheet
// would. An amount is not repeated, since it would then count twice.
func (s *sheet) merge(reference string) error {
	from, to, _ := strings.Cut(reference, ":")
	column, top := position(from)
	_, bottom := position(to)
	if top < 1 || column < 0 || bottom > len(s.rows) || bottom <= top {
		return nil
	}
	cell := s.rows[top-1].cell(column)
	leads := allDigits(cell.Text) && s.rows[top-1].first() == column // as a year or an order's number does
	switch {
	case cell.Text == "":
	case cell.Kind == table.Text || leads:
		s.merged.add(top, cell.Text)
		for i := top; i < bottom; i++ {
			if err := s.set(i+1, column, cell); err != nil {
				return err
			}
		}
	default:
		s.amounts.add(top, cell.Text)
	}
	return nil
}

// number returns a numeric cell as what its format says that it is.
func (s *sheet) number(text string, x float64) table.Cell {
	const lastDay = 2958465 // 9999-12-31
	switch f := s.format; {
	case f.duration:
		s.durations.add(len(s.rows), "")
	case (f.date || f.clock) && x >= 0 && x <= lastDay:
		return textCell(s.moment(x))
	case f.zeros > len(text) && allDigits(text):
		return textCell(strings.Repeat("0", f.zeros-len(text)) + text)
	}
	if len(text) > 15 && !allDigits(strings.TrimPrefix(text, "-")) || strings.ContainsAny(text, "eE") {
		// Spreadsheets count to 15 digits: 0.30000000000000004 is their 0.3.
		x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'e', 14, 64), 64)
		if text = strconv.FormatFloat(x, 'f', -1, 64); len(text) > 24 {
			text = strconv.FormatFloat(x, 'e', -1, 64)
		}
	}
	return table.Cell{Kind: table.Float, Text: text}
}

func (s *sheet) moment(serial float64) string {
	days, fraction := math.Modf(serial)
	epoch := time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
	if s.in1904 {
		epoch = epoch.AddDate(0, 0, 1462)
	} else if days < 61 {
		epoch = epoch.AddDate(0, 0, 1) // the count includes a 29 February 1900
	}
	t := epoch.AddDate(0, 0, int(days)).Add(time.Duration(math.Round(fraction*86400e3)) * time.Millisecond)
	switch {
	case days == 0 && !s.format.date:
		return t.Format("15:04:05.999")
	case fraction == 0 && !s.format.clock:
		return t.Format(time.DateOnly)
	}
	return t.Format("2006-01-02 15:04:05.999")
}

// A format is what a number format says about the meaning of a number.
type format struct {
	date, clock, duration bool
	zeros                 int // pads to this width, as for postal codes
}

// builtInFormat covers the formats that ECMA-376 numbers in part 1, 18.8.30.
func builtInFormat(id int) format {
	return format{
		date:     id >= 14 && id <= 17 || id == 22 || id >= 27 && id <= 31 || id == 36 || id >= 50 && id <= 58,
		clock:    id >= 18 && id <= 22 || id >= 32 && id <= 35 || id == 45 || id == 47,
		duration: id == 46,
	}
}

var (
	literals = pattern(`"[^"]*"|[\\_*].|\[[^\]]*\]|general`)
	elapsed  = pattern(`\[(h+|m+|s+)\]`)
)

func parseFormat(code string) format {
	code = strings.ToLower(code)
	if strings.Trim(code, "0") == "" {
		return format{zeros: len(code)}
	}
	bare := literals().ReplaceAllString(code, "")
	f := format{duration: elapsed().MatchString(code), clock: strings.ContainsAny(bare, "hs")}
	f.date = strings.ContainsAny(bare, "yd") || !f.clock && strings.Contains(bare, "m")
	return f
}
