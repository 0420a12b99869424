package ingest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/reckon/reckon/tools/data/internal/layout"
	"github.com/reckon/reckon/tools/data/internal/literal"
	"github.com/reckon/reckon/tools/data/internal/table"
	"github.com/reckon/reckon/tools/data/internal/workbook"
)

// Workbook reads an xlsx, xls or ods file, or what programs save under such a
// name: delimited text, HTML or XML.
func Workbook(ctx context.Context, path string, o Options) (*File, error) {
	r := newReading(ctx, o)
	sheets, err := workbook.Read(ctx, path, r.Limit)
	if errors.Is(err, workbook.ErrNotWorkbook) {
		return r.readText(path, r.readDisguised)
	} else if err != nil {
		return nil, err
	}
	return r.readSheets(sheets)
}

var errNoWorkbook = errors.New("this is not a workbook, nor a table as text: it may be damaged, or the download may have failed")

// readDisguised reads text that is named as a workbook.
func (r *reading) readDisguised(file textFile) (*File, error) {
	head, err := file.head(4 << 10)
	if err != nil {
		return nil, err
	}
	read := workbook.ReadHTML
	head = strings.ToLower(literal.Trim(head))
	switch {
	case strings.ContainsAny(head, "\x01\x02\x03\x04\x05\x06"):
		return nil, errNoWorkbook
	case !strings.HasPrefix(head, "<"):
		f, err := r.readCSV(file)
		if err == nil && !slices.ContainsFunc(f.Tables, func(t *Table) bool { return t.Rows > 0 }) {
			return nil, errNoWorkbook
		}
		return f, err
	case strings.Contains(head, "urn:schemas-microsoft-com:office:spreadsheet") && !strings.Contains(head, "<html"):
		read = workbook.ReadXML
	}
	var sheets []*workbook.Sheet
	if err := file.read(func(text io.Reader) (err error) {
		sheets, err = read(r.ctx, text, r.Limit)
		return err
	}); err != nil {
		return nil, err
	}
	return r.readSheets(sheets)
}

func (r *reading) readSheets(sheets []*workbook.Sheet) (f *File, err error) {
	for _, s := range sheets {
		for _, cells := range s.Rows {
			for i, c := range cells {
				if c.Kind == table.Text {
					cells[i] = textCell(literal.Trim(c.Text))
				}
			}
		}
	}
	f = new(File)
	if f.Cells, err = r.cellsOfSheets(sheets); err != nil {
		return nil, err
	}
	for _, s := range sheets {
		tables, err := r.readSheet(s)
		if err != nil {
			return nil, fmt.Errorf("sheet %q: %w", s.Name, err)
		}
		f.Tables, s.Rows = append(f.Tables, tables...), nil
	}
	if f.Tables == nil {
		return nil, ErrEmpty
	}
	return f, nil
}

func (r *reading) readSheet(s *workbook.Sheet) ([]*Table, error) {
	labels, amounts, err := repeatMerged(s)
	if err != nil {
		return nil, err
	}
	var lines []*layout.Line
	gap := 0
	for n, cells := range s.Rows {
		next := layout.Row{Number: n + 1, Cells: cells}
		if next.Width() == 0 {
			gap++
		} else {
			lines, gap = append(lines, layout.NewLine(next, gap)), 0
			lines[len(lines)-1].Hidden = s.HiddenRows[n]
		}
	}
	if lines == nil {
		return nil, nil
	}
	blocks := layout.FindBlocks(lines, s.Tables, false)
	tables, err := r.readBlocks(&grid{unit: "row"}, blocks, nil, among(lines))
	for i, t := range tables {
		t.Part = s.Name
		noteSheet(t, s, blocks[i])
		t.noteTally(mergedIn(blocks[i], labels), "cell", "Labels in cells merged across rows were repeated in each row: %s (%s).")
		t.noteTally(mergedIn(blocks[i], amounts), "cell", "Numbers in cells merged across rows stand in the first row alone, lest they count twice, and the others are NULL: %s (%s).")
	}
	return tables, err
}

// noteSheet notes what a sheet says about a table of it, beyond its cells.
func noteSheet(t *Table, s *workbook.Sheet, b *layout.Block) {
	if s.Hidden {
		t.notef("The sheet is hidden in the workbook.")
	}
	count := func(c workbook.Count) tally { return tally{n: c.N, number: c.First.Row + 1} }
	t.noteTally(count(s.Uncomputed), "cell", "NULL because the workbook has a formula but not its result: %s (%s). Open it in a spreadsheet and save it again.")
	if s.Zeros.N == s.Formulas { // as some libraries write them
		t.noteTally(count(s.Zeros), "cell", "Every formula has the result 0, so may never have been computed: %s (%s). Open it in a spreadsheet and save it again.")
	}
	t.noteTally(count(s.Durations), "cell", "Durations are numbers of days: %s (%s).")
	var hidden tally
	for n := b.Start; n < b.End && len(s.HiddenRows) > 0; n++ {
		if s.HiddenRows[n-1] {
			hidden.add(n, "")
		}
	}
	t.noteTally(hidden, "row", "Included although hidden or filtered out in the sheet: %s (%s).")

	const quoted = 3
	var comments []string
	for _, at := range commented(s.Comments) {
		if t.Block == "" || holds(b, at) {
			comments = append(comments, fmt.Sprintf("%s %q", at, table.Clip(literal.Trim(s.Comments[at]), 120)))
		}
	}
	if n := len(comments); n > quoted {
		comments = append(comments[:quoted], fmt.Sprintf("and %d more", n-quoted))
	}
	if comments != nil {
		t.notef("Cells of the sheet have comments: %s.", strings.Join(comments, ", "))
		t.Partial = true
	}
}

func holds(b *layout.Block, at workbook.Position) bool {
	return at.Row+1 >= b.Top() && at.Row+1 < b.End && at.Column >= b.Left && at.Column < b.Right
}

// A mergedCell is one that covers several rows.
type mergedCell struct {
	workbook.Position
	text string
}

func mergedIn(b *layout.Block, cells []mergedCell) (t tally) {
	for _, c := range cells {
		if holds(b, c.Position) && c.Row+1 >= b.Start {
			t.merge(tally{1, c.Row + 1, table.Clip(c.text, 60)})
		}
	}
	return t
}

// repeatMerged repeats the label of each merged range down its rows, as a reader
// of the sheet would. An amount is not repeated, since it would then count twice.
func repeatMerged(s *workbook.Sheet) (labels, amounts []mergedCell, err error) {
	for _, m := range s.Merged {
		at := m.From
		if at.Row < 0 || at.Column < 0 || m.To.Row >= len(s.Rows) || m.To.Row <= at.Row {
			continue
		}
		top := layout.Row{Cells: s.Rows[at.Row]}
		cell := top.Cell(at.Column)
		leads := literal.AllDigits(cell.Text) && top.Within(0, at.Column).Width() == 0 // as a year or an order's number does
		switch {
		case cell.Text == "":
		case cell.Kind == table.Text && literal.ClassOf(cell) != literal.Number || leads:
			labels = append(labels, mergedCell{at, cell.Text})
			for at.Row++; at.Row <= m.To.Row && err == nil; at.Row++ {
				err = s.Set(at, cell)
			}
		default:
			amounts = append(amounts, mergedCell{at, cell.Text})
		}
	}
	return labels, amounts, err
}
