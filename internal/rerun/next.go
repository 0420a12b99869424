package rerun

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/cut"
	"github.com/reckon/reckon/internal/figures"
	"github.com/reckon/reckon/internal/wire"
	"github.com/reckon/reckon/record"
	"github.com/reckon/reckon/redact"
)

// Model stands in the record where a run has the id of its model.
const Model = "none"

// A Run is a rerun in progress.
type Run struct {
	Plan         *record.Rerun
	Conversation string
	Rounds       int              // that it has had
	Sources      []figures.Source // of its conversation
	Shown        *redact.Redactor // for what its answer quotes of the results
	Rewrites     bool             // hooks may rewrite the calls' input, which must not happen twice
}

// callID is unique, as tools take it for an idempotency key.
func (r *Run) callID(place int) string {
	return fmt.Sprintf("toolu_%.10x", sha256.Sum256(fmt.Appendln(nil, r.Conversation, place)))
}

// Next returns the entries of the next round: its calls, or after the last the comparison and the end.
func (r *Run) Next() []record.Entry {
	reply := &record.Reply{StopReason: claude.StopToolUse}
	entries := []record.Entry{{Request: &record.Request{Model: Model}}, {Reply: reply}}
	for i, c := range r.Plan.Calls {
		if c.Round == r.Rounds {
			if r.Rewrites && c.Proposed != nil {
				c.Input = c.Proposed
			}
			name, _ := json.Marshal(c.Tool) // a string always encodes
			reply.Blocks = append(reply.Blocks, claude.ParseBlock(fmt.Appendf(nil, `{"type":"tool_use","id":%q,"name":%s,"input":%s}`, r.callID(i), name, c.Input)))
		}
	}
	if reply.Blocks != nil {
		return entries
	}
	answer, end := r.conclude()
	reply.StopReason, reply.Blocks = claude.StopEndTurn, []claude.Block{wire.TextBlock(answer)}
	return append(entries, record.Entry{End: end})
}

// results returns the source of each call. One that has no result counts as failed.
func (r *Run) results() []*figures.Source {
	results := make([]*figures.Source, len(r.Plan.Calls))
	for i := range results {
		results[i] = &figures.Source{Failed: true}
		id := r.callID(i)
		if at := slices.IndexFunc(r.Sources, func(s figures.Source) bool { return s.Call == id }); at >= 0 {
			results[i] = &r.Sources[at]
		}
	}
	return results
}

// conclude compares the figures. A call that failed fails the run, and no later script is trusted, as it may use older variables.
func (r *Run) conclude() (answer string, end *record.End) {
	results, end := r.results(), &record.End{Status: record.Done, Figures: []record.Figure{}}
	end.Rerun = &record.Comparison{Of: r.Plan.Of, Changes: []record.Change{}}
	warnings := slices.Concat(changedColumns(r.Plan, columnsIn(r.Sources)), fixedValues(r.Plan), fixedWords(r.Plan, results))
	readers, scriptFailed := map[int]figures.Reader{}, false
	for i, result := range results {
		call := r.Plan.Calls[i]
		isScript := gjson.GetBytes(call.Input, "code").Exists()
		if result.Failed && !call.Failed {
			failure := fmt.Sprintf("%s failed: %s", call.Tool, causeOf(result.Text, isScript))
			end.Status, end.Error, scriptFailed = record.Failed, cmp.Or(end.Error, failure), scriptFailed || isScript
			warnings = append(warnings, failure)
		} else if !result.Failed && (!isScript || !scriptFailed) {
			readers[i] = figures.NewReader(result)
		}
	}
	for _, warning := range warnings {
		end.Rerun.Warnings = append(end.Rerun.Warnings, r.Shown.String(warning))
	}
	var found []record.Figure
	for _, q := range r.Plan.Quotes {
		change, f := record.Change{Row: r.Shown.String(q.Row), Column: r.Shown.String(cmp.Or(q.Column, q.Header)), Was: figures.Rewrite(q, q.Value), Why: "its call failed"}, record.Figure{}
		if q.Call < 0 {
			change.Why = "it came from no call that can be made again"
		} else if reader, ok := readers[q.Call]; ok {
			var err error
			if f, err = reader.Follow(q); err != nil {
				change.Why = err.Error()
			} else if change.Now, change.Value, change.Why = f.Text, f.Value, ""; f.Row != q.Row {
				change.NowRow = r.Shown.String(f.Row)
			}
		}
		end.Rerun.Changes, found = append(end.Rerun.Changes, change), append(found, f)
	}
	return r.write(end, found, results), end
}

// causeOf returns the line of an error that says what went wrong, which in a traceback is the last.
func causeOf(text string, isScript bool) string {
	lines := slices.DeleteFunc(strings.Split(strings.TrimSpace(text), "\n"), func(line string) bool { return strings.HasPrefix(line, "[") })
	if i := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "Error: ") }); isScript && i >= 0 {
		lines = lines[i:]
	}
	return cut.Runes(append(lines, text)[0], 300)
}

// shownRows is how many rows of a new result the answer shows. The report has more.
const shownRows = 25

// write returns the answer, and adds its new figures to the end.
func (r *Run) write(end *record.End, found []record.Figure, results []*figures.Source) string {
	var text strings.Builder
	fmt.Fprintf(&text, "The calls behind the answer of run %s were made again, with no model. Its words are not repeated, as they may no longer hold.\n", escape(r.Plan.Of))
	if len(found) > 0 {
		text.WriteString("\n| Row | Column | Was | Now |\n|---|---|--:|--:|\n")
	}
	for i, change := range end.Rerun.Changes {
		row := escape(change.Row)
		if change.NowRow != "" {
			row += " → " + escape(change.NowRow)
		}
		fmt.Fprintf(&text, "| %s | %s | %s | ", row, escape(change.Column), change.Was)
		if f := found[i]; f.Traced {
			f.Start = text.Len()
			end.Figures = append(end.Figures, f)
		}
		text.WriteString(cmp.Or(change.Now, change.Why) + " |\n")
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
		case strings.HasPrefix(result.Text, `{"columns":`):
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
	if lines = slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, "[Saved for the user") }); len(lines) < 2 {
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
				value = strings.TrimRight(strings.TrimRight(fmt.Sprintf("%.4f", cell.Num), "0"), ".")
			}
			text.WriteString("| " + escape(cut.Runes(value, 200)) + " ")
		}
		text.WriteString("|\n")
	}
	text.WriteString("\n**A result as it is now**\n\n")
	writeRow(columns)
	for _, cell := range rows[0].Array() {
		text.WriteString(map[bool]string{true: "|--:", false: "|---"}[cell.Type == gjson.Number])
	}
	text.WriteString("|\n")
	for _, row := range rows[:min(len(rows), shownRows)] {
		writeRow(row)
	}
	if len(rows) > shownRows {
		text.WriteString("\nIt has more rows.\n")
	}
}

var escaper = strings.NewReplacer(`\`, `\\`, "`", "\\`", "*", `\*`, "[", `\[`, "]", `\]`, "<", `\<`, "|", `\|`, "&", `\&`, " _", ` \_`)

// escape keeps text from the data text in Markdown.
func escape(text string) string {
	return escaper.Replace(" " + strings.Join(strings.Fields(text), " "))[1:]
}
