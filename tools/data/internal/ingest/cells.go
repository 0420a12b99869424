package ingest

import (
	"cmp"
	"maps"
	"slices"

	"github.com/reckon/reckon/tools/data/internal/columnar"
	"github.com/reckon/reckon/tools/data/internal/layout"
	"github.com/reckon/reckon/tools/data/internal/literal"
	"github.com/reckon/reckon/tools/data/internal/table"
	"github.com/reckon/reckon/tools/data/internal/workbook"
)

// cellFields are those of [File.Cells]. A CSV file has the first three.
var cellFields = []table.Field{
	{Name: "row", Kind: table.Int, Digits: 18}, {Name: "col", Kind: table.Int}, {Name: "value", Kind: table.Text},
	{Name: "comment", Kind: table.Text}, {Name: "cell", Kind: table.Text}, {Name: "sheet", Kind: table.Text},
}

// writeCells writes a table with a row for each cell that fill adds.
func (r *reading) writeCells(fields []table.Field, fill func(add func(at workbook.Position, value, comment, sheet string) error) error) (*Table, error) {
	t := &Table{Path: r.newPath()}
	w, err := columnar.Create(t.Path, fields)
	if err != nil {
		return nil, err
	}
	left := r.Limit
	err = fill(func(at workbook.Position, value, comment, sheet string) error {
		left -= int64(len(value) + len(comment))
		if left < 0 {
			return ErrTooLarge
		}
		t.Rows++
		w.Column(0).Int(int64(at.Row + 1))
		w.Column(1).Int(int64(at.Column + 1))
		for i, text := range []string{value, comment, at.String(), sheet}[:len(fields)-2] {
			if text == "" {
				w.Column(2 + i).Nulls(1)
			} else {
				w.Column(2 + i).Text(text)
			}
		}
		return w.EndRows(1)
	})
	for _, f := range fields {
		t.Columns = append(t.Columns, table.Column{Name: f.Name, Type: columnar.TypeName(f)})
	}
	return t, cmp.Or(err, w.Close())
}

// cellsOfLines writes the cells of a CSV file's outline.
func (r *reading) cellsOfLines(lines []*layout.Line) (*Table, error) {
	var elided []*layout.Line
	t, err := r.writeCells(cellFields[:3], func(add func(workbook.Position, string, string, string) error) error {
		for _, l := range lines {
			if l.IsElided() {
				elided = append(elided, l)
				continue
			}
			for i, c := range l.Cells {
				if c.Text == "" {
					continue
				} else if err := add(workbook.Position{Row: l.Number - 1, Column: i}, c.Text, "", ""); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err == nil && elided != nil {
		t.notef("It has the lines at the ends of each table, but not those in the middle of a long one, such as %d to %d.", elided[0].Number, elided[0].Last)
	}
	return t, err
}

func (r *reading) cellsOfSheets(sheets []*workbook.Sheet) (*Table, error) {
	return r.writeCells(cellFields, func(add func(workbook.Position, string, string, string) error) error {
		for _, s := range sheets {
			comments := maps.Clone(s.Comments)
			for n, cells := range s.Rows {
				for i, c := range cells {
					at := workbook.Position{Row: n, Column: i}
					if c.Text == "" {
						continue
					} else if err := cmp.Or(add(at, c.Text, literal.Trim(comments[at]), s.Name), r.ctx.Err()); err != nil {
						return err
					}
					delete(comments, at)
				}
			}
			for _, at := range commented(comments) { // those on empty cells
				if err := add(at, "", literal.Trim(comments[at]), s.Name); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// commented returns the places of comments, from the top left.
func commented(comments map[workbook.Position]string) []workbook.Position {
	return slices.SortedFunc(maps.Keys(comments), func(a, b workbook.Position) int { return cmp.Or(a.Row-b.Row, a.Column-b.Column) })
}
