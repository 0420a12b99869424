package audit

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

// A grid is a result of the form {"columns": […], "rows": [[…]]}.
type grid struct {
	Columns []cell
	Rows    [][]cell
	Caption string
}

type cell struct{ Text, Class string }

const gridRows = 100

// grid returns the call's output as a table, or nil if it is none.
func (c *Call) grid() *grid {
	if !strings.HasPrefix(c.Output, "{") || !json.Valid([]byte(c.Output)) {
		return nil
	}
	output := gjson.Parse(c.Output)
	columns, rows := output.Get("columns"), output.Get("rows")
	if !columns.IsArray() || !rows.IsArray() {
		return nil
	}
	g := &grid{}
	for _, name := range columns.Array() {
		g.Columns = append(g.Columns, cell{Text: name.String()})
	}
	all := rows.Array()
	for _, row := range all[:min(len(all), gridRows)] {
		values := row.Array()
		if !row.IsArray() || len(values) != len(g.Columns) {
			return nil
		}
		cells := make([]cell, len(values))
		for i, v := range values {
			switch cells[i].Text = v.Raw; v.Type { // so that no digit is lost
			case gjson.String:
				cells[i].Text = v.Str
			case gjson.Number:
				cells[i].Class, g.Columns[i].Class = "amount", "amount"
			case gjson.Null:
				cells[i].Class = "null"
			}
		}
		g.Rows = append(g.Rows, cells)
	}
	caption := []string{when(len(all) > gridRows, "The first "+number(gridRows)+" of ") + plural(len(all), "row")}
	output.ForEach(func(key, value gjson.Result) bool {
		if key.Str != "columns" && key.Str != "rows" && value.Raw != "false" && value.Raw != "null" && value.Raw != "[]" {
			caption = append(caption, key.Str+": "+value.String())
		}
		return true
	})
	g.Caption = join(caption...)
	return g
}

// aligned reports whether the output seems laid out in columns, which wrapping would break.
func (c *Call) aligned() bool {
	first, _, several := strings.Cut(c.Output, "\n")
	return several && strings.Contains(first, "  ")
}

// indented returns s laid out on lines, if it is JSON that is too long for one.
func indented(s source) source {
	if s.Language != "" && s.Language != "json" || !strings.ContainsAny(s.Text[:min(len(s.Text), 1)], "{[") || !json.Valid([]byte(s.Text)) {
		return s
	}
	s.Language = "json"
	// Each level of nesting indents all that is inside it, so deep JSON stays as it is.
	shallow := strings.Count(s.Text, "{")+strings.Count(s.Text, "[") < 200
	if len(s.Text) > 80 && len(s.Text) < mostHighlighted/4 && shallow {
		var out bytes.Buffer
		_ = json.Indent(&out, []byte(s.Text), "", "  ") // it is valid
		s.Text = out.String()
	}
	return s
}
