package audit

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/internal/spell"
)

// A grid is a result of the form {"columns": […], "rows": [[…]]}.
type grid struct {
	Columns []cell
	Rows    [][]cell
	Caption string
}

type cell struct{ Text, Class, ID string }

const gridRows = 100

// grid returns the call's output as a table, or nil if it is none.
func (c *Call) grid() *grid { return c.gridOf(func(row int) bool { return row < gridRows }) }

// gridOf is the grid of some of the rows.
func (c *Call) gridOf(shown func(row int) bool) *grid {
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
	for i, row := range all {
		if !shown(i) {
			continue
		}
		values := row.Array()
		if !row.IsArray() || len(values) != len(g.Columns) {
			return nil
		}
		cells := make([]cell, len(values))
		for i, v := range values {
			cells[i].Text = v.Raw
			switch v.Type { // so that no digit is lost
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
	more := output.Get("truncated").Bool() && strings.HasPrefix(output.Get("notes.0").Str, "Cut after")
	caption := []string{spell.Count(len(all), "row")}
	if more {
		caption[0] = "The first " + spell.Count(len(g.Rows), "row") + "; there are more"
	} else if len(g.Rows) < len(all) {
		caption[0] = "The first " + number(len(g.Rows)) + " of " + caption[0]
	}
	for i, note := range output.Get("notes").Array() {
		if i > 0 || !more { // that one tells the model what to do about it
			caption = append(caption, note.String())
		}
	}
	output.ForEach(func(key, value gjson.Result) bool {
		if !slices.Contains([]string{"columns", "rows", "truncated", "notes", "versions"}, key.Str) && value.Raw != "false" && value.Raw != "null" && value.Raw != "[]" {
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
