package rerun

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/internal/cut"
	"github.com/reckon/reckon/internal/figures"
	"github.com/reckon/reckon/record"
)

// shownRows is how many rows of a new result the answer shows. The report has more.
const shownRows = 25

// savedNote begins the line that names a script's files, after its output.
const savedNote = "[Saved for the user"

// write returns the answer, and adds its new figures to the end.
func (r *Run) write(end *record.End, found []record.Figure, results []*figures.Source) string {
	var text strings.Builder
	fmt.Fprintf(&text, "The calls behind the answer of run %s were made again, with no model. Its words are not repeated, as they may no longer hold.\n", escape(r.Plan.Of))
	if slices.ContainsFunc(r.Plan.Quotes, func(q record.Quote) bool { return q.Sentence == "" }) {
		text.WriteString("\n| Row | Column | Was | Now |\n|---|---|--:|--:|\n")
	}
	var apart strings.Builder
	for i, change := range end.Rerun.Changes {
		if sentence := r.Plan.Quotes[i].Sentence; sentence != "" {
			fmt.Fprintf(&apart, "- %s, in “%s”\n", change.Was, escape(cut.Runes(r.Shown.String(sentence), 200)))
			continue
		}
		row := escape(change.Row)
		if change.NowRow != "" {
			row += " → " + escape(change.NowRow)
		}
		fmt.Fprintf(&text, "| %s | %s | %s | ", row, escape(change.Column), change.Was)
		if f := found[i]; f.Traced {
			f.Start = text.Len()
			end.Figures = append(end.Figures, f)
		}
		text.WriteString(cmp.Or(change.Now, escape(change.Why)) + " |\n")
	}
	if apart.Len() > 0 {
		text.WriteString("\nThese figures have no new value, as they came from no call that can be made again:\n\n" + apart.String())
	}
	if len(end.Rerun.Warnings) > 0 {
		text.WriteString("\n**Check before you use these**\n\n")
	}
	for _, warning := range end.Rerun.Warnings {
		text.WriteString("- " + escape(warning) + "\n")
	}
	for _, result := range results { // which may have rows that the old answer had no cause to quote
		switch {
		case result.Failed:
		case isTable(result.Text):
			writeTable(&text, string(r.Shown.JSON([]byte(result.Text))))
		case slices.ContainsFunc(found, func(f record.Figure) bool { return f.Call == result.Call }):
			writeOutput(&text, r.Shown.String(result.Text))
		}
	}
	return text.String()
}

// writeOutput shows a result of several lines, as a block of code.
func writeOutput(text *strings.Builder, result string) {
	lines := strings.FieldsFunc(result, func(r rune) bool { return r == '\n' || r == '\r' })
	lines = slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, savedNote) })
	if len(lines) < 2 {
		return
	}
	text.WriteString("\n**An output as it is now**\n\n")
	for _, line := range lines[:min(len(lines), shownRows)] {
		text.WriteString("    " + cut.Runes(line, 200) + "\n")
	}
	if len(lines) > shownRows {
		text.WriteString("\nIt has more lines.\n")
	}
}

// writeTable shows a result of several rows.
func writeTable(text *strings.Builder, result string) {
	columns, rows := gjson.Get(result, "columns"), gjson.Get(result, "rows").Array()
	if len(rows) < 2 {
		return
	}
	writeRow := func(row gjson.Result) {
		for _, cell := range row.Array() {
			value := cell.String()
			if cell.Type == gjson.Number && len(value) > 12 && strings.Contains(value, ".") {
				value = shortened(cell.Num)
			}
			text.WriteString("| " + escape(cut.Runes(value, 200)) + " ")
		}
		text.WriteString("|\n")
	}
	text.WriteString("\n**A result as it is now**\n\n")
	writeRow(columns)
	for _, cell := range rows[0].Array() {
		if cell.Type == gjson.Number {
			text.WriteString("|--:")
		} else {
			text.WriteString("|---")
		}
	}
	text.WriteString("|\n")
	for _, row := range rows[:min(len(rows), shownRows)] {
		writeRow(row)
	}
	if len(rows) > shownRows {
		text.WriteString("\nIt has more rows.\n")
	}
}

// shortened writes a number with four decimals at most, or a small one with four digits.
func shortened(value float64) string {
	if math.Abs(value) < 1 {
		return fmt.Sprintf("%.4g", value)
	}
	return strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%.4f", value), "0"), ".")
}

var escaper = strings.NewReplacer(`\`, `\\`, "`", "\\`", "*", `\*`, "[", `\[`, "]", `\]`, "<", `\<`, "|", `\|`, "&", `\&`, " _", ` \_`)

// escape keeps text from the data text in Markdown.
func escape(text string) string {
	return escaper.Replace(" " + strings.Join(strings.Fields(text), " "))[1:]
}
