package audit

import (
	"cmp"
	"fmt"
	"html/template"
	"slices"
	"strings"

	"github.com/reckon/reckon/internal/figures"
	"github.com/reckon/reckon/internal/gfm"
	"github.com/reckon/reckon/internal/spell"
	"github.com/reckon/reckon/record"
)

// A doubt is a figure that is not traced.
type doubt struct {
	record.Figure
	ID string
}

func (f doubt) tags() tags { return figureLink("figure untraced", f.ID, "Not traced: "+f.Why) }

// A footnote is a call that figures came from, with the rows or lines that they quote.
type footnote struct {
	Title string
	Grid  *grid
	Lines []cell
	Code  []source

	call  *Call
	cells map[[2]int]string // the ids of the quoted cells
}

func figureLink(class, id, title string) tags {
	return tags{fmt.Sprintf(`<a class="%s" href="#%s" title="%s">`, class, id, template.HTMLEscapeString(title)), "</a>"}
}

// untraced counts the figures to doubt, or is "".
func (r *Run) untraced() string {
	_, n := figures.Count(r.Figures)
	return when(n > 0, spell.Count(n, "figure")+" not traced")
}

// originOf says in words where a figure came from.
func (r *Report) originOf(f record.Figure) string {
	c := r.allCalls[f.Call]
	switch {
	case f.Assumed:
		return "assumed, as " + f.Why
	case !f.Traced:
		return "NOT TRACED, as " + f.Why
	case c == nil && f.File:
		return "made in this conversation"
	case c == nil:
		return f.Value + ", as given"
	case f.File:
		return join("made by "+c.Tool, when(f.FromModel, onModel))
	}
	return join(f.Value, f.Row, f.Column, "from "+c.Tool, when(f.FromModel, onModel))
}

const onModel = "rests on a model's answers"

// traceFigures fills in the doubts and the footnotes, and returns the links from the figures to them.
func (d *delivery) traceFigures() (spans []gfm.Span) {
	numbers := slices.DeleteFunc(slices.Clone(d.Figures), func(f record.Figure) bool { return f.File && f.Traced })
	for i, f := range numbers {
		id, link := fmt.Sprintf("figure-%d-%d", d.seq, i), tags{}
		if f.Untraced() {
			d.Doubts = append(d.Doubts, doubt{f, id})
			link = d.Doubts[len(d.Doubts)-1].tags()
		} else {
			n := d.footnoteOf(f)
			link = figureLink("figure"+when(f.FromModel, " from-model"), d.Footnotes[n].quote(f, id), d.report.originOf(f))
			if d.Memo && endsGroup(numbers[i:], d.Answer) {
				link.end += fmt.Sprintf("<sup>[%d]</sup>", n+1) // in brackets, or it would read as a power
			}
		}
		spans = append(spans, gfm.Span{Start: f.Start, End: f.Start + len(f.Text), Value: link})
	}
	for _, note := range d.Footnotes {
		note.fillGrid()
	}
	return spans
}

// endsGroup reports whether the first figure is the last from its source in its paragraph or table, and so carries the footnote's number.
func endsGroup(rest []record.Figure, answer string) bool {
	f := rest[0]
	return len(rest) == 1 || rest[1].Call != f.Call || rest[1].Traced != f.Traced || strings.Contains(answer[f.Start:rest[1].Start], "\n\n")
}

// footnoteOf returns the place of the figure's footnote, which it adds if need be.
func (d *delivery) footnoteOf(f record.Figure) int {
	note := &footnote{call: d.report.allCalls[f.Call], Title: "Given in the conversation or its instructions", cells: map[[2]int]string{}}
	if c := note.call; f.Assumed {
		note.Title = "Chosen by the model for its queries and scripts, and not from the data"
	} else if c != nil {
		note.Code = c.sources()
		note.Title = "The result of " + cmp.Or(map[string]string{"sql": "a query", "python": "a script"}[append(c.sources(), source{})[0].Language], c.Tool) +
			when(f.FromModel, ", which "+onModel)
	}
	n := slices.IndexFunc(d.Footnotes, func(other *footnote) bool { return other.call == note.call && other.Title == note.Title })
	if n < 0 {
		n, d.Footnotes = len(d.Footnotes), append(d.Footnotes, note)
	}
	return n
}

// quote adds the figure's cell or line, unless it is there, and returns its id.
func (n *footnote) quote(f record.Figure, id string) string {
	if len(f.Cell) == 2 && n.call != nil {
		at := [2]int(f.Cell)
		n.cells[at] = cmp.Or(n.cells[at], id)
		return n.cells[at]
	}
	line := join(cmp.Or(f.Value, f.Text), f.Row, f.Column)
	if n.call != nil && f.Column == "" {
		line = cmp.Or(lineWith(n.call.Output, f.Value, f.Offset), line)
	}
	i := slices.IndexFunc(n.Lines, func(c cell) bool { return c.Text == line })
	if i < 0 {
		i, n.Lines = len(n.Lines), append(n.Lines, cell{Text: line, ID: id})
	}
	return n.Lines[i].ID
}

// lineWith returns the line that has the value at the offset. Redaction may have moved it, and then it is "".
func lineWith(text, value string, offset int) string {
	if offset < 0 || offset > len(text) || !strings.HasPrefix(text[offset:], value) {
		return ""
	}
	const around = 200
	start := max(strings.LastIndexByte(text[:offset], '\n')+1, offset-around)
	line, _, _ := strings.Cut(text[start:min(offset+around, len(text))], "\n")
	return strings.ToValidUTF8(line, "")
}

func (n *footnote) fillGrid() {
	var rows []int
	for at := range n.cells {
		rows = append(rows, at[0])
	}
	slices.Sort(rows)
	rows = slices.Compact(rows)
	if len(rows) == 0 {
		return
	}
	n.Grid = n.call.gridOf(func(row int) bool { _, quoted := slices.BinarySearch(rows, row); return quoted })
	for at, id := range n.cells {
		if i, _ := slices.BinarySearch(rows, at[0]); n.Grid != nil && i < len(n.Grid.Rows) && at[1] < len(n.Grid.Columns) {
			n.Grid.Rows[i][at[1]].ID = id
		}
	}
}
