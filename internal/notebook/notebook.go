// Package notebook writes a conversation as a Jupyter notebook that runs without reckon.
package notebook

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/audit"
	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/figures"
	"github.com/reckon/reckon/internal/rerun"
	"github.com/reckon/reckon/record"
)

//go:embed tools.py
var tools string

// A Notebook has the questions, queries, scripts, outputs and answers of a
// conversation, redacted as its report is. It holds none of the data.
type Notebook struct {
	// Databases are what its queries run on.
	Databases []Database
	// Files has the path of each file that a script may open as data/NAME.
	Files map[string]string
	// Cautions say, in plain text, why running it may not give the outputs that it shows.
	Cautions []string

	report *audit.Report
	images map[string][]claude.Block // of each call
	needed map[string]bool           // the inputs of scripts that failed, but set variables for later ones
	inputs string                    // of all calls, in lower case
}

// A Database is one that a notebook can query.
type Database struct {
	Name    string `json:"name"`
	Dialect string `json:"dialect"` // begins with DuckDB, SQLite, PostgreSQL, MySQL or MariaDB
	// Location is a path or a URL with no password. It is empty for DuckDB.
	Location string `json:"location"`
	// Tables has those that the calls name. For DuckDB it gives the Parquet file of each.
	Tables map[string]string `json:"tables"`
}

// New returns the notebook of a report, which was made from the entries.
func New(report *audit.Report, entries []record.Entry) *Notebook {
	n := &Notebook{report: report, images: map[string][]claude.Block{}, needed: map[string]bool{}}
	var inputs strings.Builder
	calls := map[string]string{}
	for i, e := range entries {
		switch {
		case e.Call != nil:
			inputs.Write(bytes.ToLower(e.Call.Input))
			calls[string(e.Call.Input)] = e.Call.ID
		case e.Result != nil:
			n.images[e.Result.ID] = e.Result.Blocks
		case e.End != nil:
			if plan, err := rerun.Plan(report.ID, entries[:i+1]); err == nil {
				for _, c := range plan.Calls {
					n.needed[calls[string(c.Input)]] = true
				}
			}
		}
	}
	n.inputs = inputs.String()
	return n
}

// Mentions reports whether some call names a table or a file.
func (n *Notebook) Mentions(name string) bool {
	return strings.Contains(n.inputs, strings.ToLower(name))
}

type object = map[string]any

func markdown(text string) object {
	return object{"cell_type": "markdown", "metadata": object{}, "source": text}
}

func code(text string, metadata object, outputs ...object) object {
	return object{"cell_type": "code", "metadata": metadata, "source": text, "execution_count": nil, "outputs": append([]object{}, outputs...)}
}

// Write writes the notebook in format 4.5.
func (n *Notebook) Write(w io.Writer) error {
	intro := fmt.Sprintf("This is the work of reckon's conversation %s. The outputs are those of that run, and running the notebook computes them again. "+
		"**A model wrote the code, and here nothing confines it, so read it first.**", fenced(n.report.ID, "`"))
	if len(n.Cautions) > 0 {
		intro += "\n\n**The data has changed since some of the outputs were made:**\n\n" + fenced(strings.Join(n.Cautions, "\n"), "```")
	}
	cells := []object{
		markdown(intro),
		code(n.settings(), object{}),
		code(strings.TrimSpace(tools)+"\n\n\nglobals().update(prepare(DATABASES, FILES, RECORDED))", object{"jupyter": object{"source_hidden": true}}),
	}
	for _, run := range n.report.Runs {
		cells = append(cells, markdown("## Question\n\n"+audit.InertMarkdown(run.Question)))
		for _, round := range run.Timeline {
			for _, step := range round.Steps {
				if c := step.Call; c != nil && (c.State == audit.CallDone || c.State == audit.CallFailed && n.needed[c.ID]) {
					cells = append(cells, n.cellOf(c))
				}
			}
		}
		if run.Answer != "" {
			cells = append(cells, markdown(answerOf(run)))
		}
	}
	for i, cell := range cells {
		cell["id"] = fmt.Sprint("cell-", i)
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", " ")
	return encoder.Encode(object{"nbformat": 4, "nbformat_minor": 5, "cells": cells, "metadata": object{
		"kernelspec": object{"name": "python3", "display_name": "Python 3", "language": "python"}, "language_info": object{"name": "python"},
	}})
}

func answerOf(run *audit.Run) string {
	text := "## Answer\n\n" + audit.InertMarkdown(run.AnswerWithoutCharts())
	if len(run.Figures) > 0 {
		text += "\n\n" + figures.Tally(run.Figures) + "."
	}
	if texts := figures.FromModel(run.Figures); texts != nil {
		text += " From a model's answers, not from the data alone: " + fenced(strings.Join(texts, "; "), "`") + "."
	}
	sentences := []string{text}
	for _, f := range run.Figures {
		if f.Untraced() {
			sentences = append(sentences, fmt.Sprintf("%s is not traced: %s.", fenced(f.Text, "`"), f.Why))
		}
	}
	return strings.Join(sentences, " ")
}

// fenced returns text between runs of a mark that are longer than any within it.
func fenced(text, fence string) string {
	for strings.Contains(text, fence) {
		fence += "`"
	}
	if len(fence) >= 3 {
		return fence + "\n" + text + "\n" + fence
	}
	return fence + text + fence
}

// literal returns a value of strings, lists and objects as Python, which reads them as JSON does.
func literal(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "    ")
	_ = encoder.Encode(value) // such values always encode
	return strings.TrimSpace(text.String())
}

// settings returns the cell that says where the data is.
func (n *Notebook) settings() string {
	files := map[string]string{}
	if n.Mentions("data/") {
		maps.Copy(files, n.Files)
	}
	return "# Where the data is, from the notebook's folder. Change a path here if it has moved.\nDATABASES = " + literal(append([]Database{}, n.Databases...)) +
		"\nFILES = " + literal(files) +
		"\n# What the other tools returned to scripts, by tool and input.\nRECORDED = " + literal(n.recorded())
}

// recorded returns the results of the calls that scripts made, other than queries.
func (n *Notebook) recorded() map[string]map[string]string {
	all := map[string]map[string]string{}
	for _, run := range n.report.Runs {
		for _, round := range run.Timeline {
			for _, step := range round.Steps {
				for _, c := range cmp.Or(step.Call, &audit.Call{}).Calls {
					if c.Tool == "query_database" {
						continue
					}
					if all[c.Tool] == nil {
						all[c.Tool] = map[string]string{}
					}
					if c.State == audit.CallDone && !strings.Contains(c.Output, clipped) {
						all[c.Tool][string(c.Input)] = c.Output
					}
				}
			}
		}
	}
	return all
}

// clipped marks a result of which the record has only a part.
const clipped = "\n[Clipped: "

func (n *Notebook) cellOf(c *audit.Call) object {
	input := gjson.ParseBytes(c.Input)
	switch {
	case c.Tool == "query_database":
		call := "await query_database.df(sql=" + quoted(input.Get("sql").Str)
		if database := input.Get("database").Str; database != "" {
			call += ", database=" + literal(database)
		}
		return code(call+")", object{}, object{"output_type": "display_data", "metadata": object{}, "data": object{"text/plain": aligned(c.Output)}})
	case c.Tool == "run_python_code", c.OnServer && input.Get("code").Exists():
		metadata, outputs := object{}, []object{{"output_type": "stream", "name": "stdout", "text": c.Output + "\n"}}
		if c.IsError {
			metadata["tags"] = []string{"raises-exception"}
		}
		for _, b := range n.images[c.ID] {
			if source := gjson.GetBytes(b.Raw, "source"); b.Type == claude.TypeImage {
				outputs = append(outputs, object{"output_type": "display_data", "metadata": object{}, "data": object{source.Get("media_type").Str: source.Get("data").Str}})
			}
		}
		return code(input.Get("code").Str, metadata, outputs...)
	}
	return markdown(fenced(c.Tool, "`") + " was called, which the notebook does not repeat:\n\n" + fenced(string(c.Input), "```") + "\n\n" + fenced(c.Output, "```"))
}

// quoted returns SQL as a Python string, on its own lines where it can be.
func quoted(sql string) string {
	if strings.Contains(sql, `"""`) || strings.ContainsFunc(sql, func(r rune) bool { return r < ' ' && r != '\n' && r != '\t' }) {
		return literal(sql)
	}
	return "r\"\"\"\n" + strings.TrimSpace(sql) + "\n\"\"\""
}

// aligned lays the result of a query out in columns.
func aligned(result string) string {
	rows := slices.Insert(gjson.Get(result, "rows").Array(), 0, gjson.Get(result, "columns"))
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	for _, row := range rows {
		for _, cell := range row.Array() {
			fmt.Fprint(table, strings.Join(strings.Fields(cmp.Or(cell.Str, cell.Raw)), " "), "\t")
		}
		fmt.Fprintln(table)
	}
	_ = table.Flush() // a builder takes everything
	return text.String()
}
