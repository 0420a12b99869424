// Package sheet writes a table for a spreadsheet, a row at a time. Text stays
// text: no cell becomes a formula, and in a workbook no code becomes a number.
package sheet

import (
	"cmp"
	"encoding/csv"
	"io"
	"iter"
	"regexp"
	"strings"
)

// A Cell is one value. That of a missing one is the zero Cell.
type Cell struct {
	Text   string
	Number bool
}

// Rows yields the names of a table's columns, and then each row. A row is valid only until the next.
type Rows = iter.Seq2[[]Cell, error]

// A Format is a kind of file.
type Format struct {
	Media string
	Write func(io.Writer, Rows) error
}

// Formats has each format under its extension. TSV is what a spreadsheet takes from the clipboard.
var Formats = map[string]Format{
	// Without the byte order mark, Excel reads CSV in a legacy encoding.
	"csv":  {"text/csv; charset=utf-8", delimited(',', "\uFEFF")},
	"tsv":  {"text/tab-separated-values; charset=utf-8", delimited('\t', "")},
	"xlsx": {"application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", writeWorkbook},
}

// amount matches text that begins with a sign and yet can be no formula.
var amount = regexp.MustCompile(`^[-+]\p{Sc}?[\d.,]*%?$`)

func delimited(comma rune, start string) func(io.Writer, Rows) error {
	return func(w io.Writer, rows Rows) error {
		if _, err := io.WriteString(w, start); err != nil {
			return err
		}
		out := csv.NewWriter(w)
		out.Comma = comma
		var fields []string
		for row, err := range rows {
			if err != nil {
				return err
			}
			fields = fields[:0]
			for _, c := range row {
				if text := strings.TrimSpace(c.Text); !c.Number && strings.IndexAny(text, "=+-@") == 0 && !amount.MatchString(text) {
					c.Text = "'" + c.Text
				}
				fields = append(fields, c.Text)
			}
			if len(fields) == 1 && fields[0] == "" { // the writer would leave an empty line, which readers pass over
				out.Flush()
				_, err = io.WriteString(w, `""`)
			}
			if err := cmp.Or(err, out.Write(fields)); err != nil {
				return err
			}
		}
		out.Flush()
		return out.Error()
	}
}
