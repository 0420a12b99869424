package sheet

import (
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

func rowsOf(table [][]Cell) Rows {
	return func(yield func([]Cell, error) bool) {
		for _, row := range table {
			if !yield(row, nil) {
				return
			}
		}
	}
}

// FromJSON returns the rows of {"columns": […], "rows": [[…]]}, or nil for any other text.
func FromJSON(text string) Rows {
	columns, rows := gjson.Get(text, "columns"), gjson.Get(text, "rows")
	if !gjson.Valid(text) || !columns.IsArray() || !rows.IsArray() {
		return nil
	}
	var table [][]Cell
	for _, row := range append([]gjson.Result{columns}, rows.Array()...) {
		var cells []Cell
		for _, value := range row.Array() {
			cells = append(cells, cellOf(value))
		}
		table = append(table, cells)
	}
	return rowsOf(table)
}

// cellOf returns a JSON value as a cell, with every digit.
func cellOf(value gjson.Result) Cell {
	if value.Type == gjson.String || value.Type == gjson.Null {
		return Cell{Text: value.Str}
	}
	return Cell{Text: value.Raw, Number: value.Type == gjson.Number}
}

// plainNumber matches what is a number wherever its reader lives, and no code with zeros in front.
var plainNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?$`)

// FromHTML returns the rows of the nth table of a piece of HTML, from 1, as they read. It is nil if there is none.
func FromHTML(source string, n int) Rows {
	root, err := html.Parse(strings.NewReader(source))
	if err != nil {
		return nil
	}
	var table [][]Cell
	for node := range root.Descendants() {
		switch kind := node.DataAtom; {
		case kind == atom.Table:
			n--
		case n != 0:
		case kind == atom.Tr:
			table = append(table, nil)
		case kind == atom.Th, kind == atom.Td:
			var text strings.Builder
			for inner := range node.Descendants() {
				if inner.Type == html.TextNode {
					text.WriteString(inner.Data)
				}
			}
			table[len(table)-1] = append(table[len(table)-1], Cell{text.String(), kind == atom.Td && plainNumber.MatchString(text.String())})
		}
	}
	if table == nil {
		return nil
	}
	return rowsOf(table)
}
