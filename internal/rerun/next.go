package rerun

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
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
	warnings := slices.Concat(changedColumns(r.Plan, columnsIn(r.Sources)), fixedValues(r.Plan), r.fixedWords(results))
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
	found := make([]record.Figure, len(r.Plan.Quotes))
	for i, q := range r.Plan.Quotes {
		var err error
		switch reader, ok := readers[q.Call]; {
		case q.Call < 0:
			err = errors.New("it came from no call that can be made again")
		case !ok:
			err = errors.New("its call failed")
		default:
			found[i], err = reader.Follow(q)
		}
		end.Rerun.Changes = append(end.Rerun.Changes, r.changeOf(q, found[i], err))
	}
	for i, call := range r.Plan.Calls {
		if _, trusted := readers[i]; trusted {
			warnings = append(warnings, r.newRows(call, results[i], found)...)
		}
	}
	for _, warning := range warnings {
		end.Rerun.Warnings = append(end.Rerun.Warnings, r.Shown.String(warning))
	}
	return r.write(end, found, results), end
}

// changeOf sets a quote beside the figure that now stands in its place, or the reason why none does.
func (r *Run) changeOf(q record.Quote, now record.Figure, lost error) record.Change {
	change := record.Change{
		Row: r.Shown.String(q.Row), Column: r.Shown.String(cmp.Or(q.Column, q.Header)),
		Was: figures.Rewrite(q, q.Value), Now: now.Text, Value: now.Value,
	}
	if lost != nil {
		change.Why = r.Shown.String(lost.Error())
	} else if now.Row != q.Row {
		change.NowRow = r.Shown.String(now.Row)
	}
	return change
}

// causeOf returns the line of an error that says what went wrong, which in a traceback is the last.
func causeOf(text string, isScript bool) string {
	lines := slices.DeleteFunc(strings.Split(strings.TrimSpace(text), "\n"), func(line string) bool { return strings.HasPrefix(line, "[") })
	if i := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, "Error: ") }); isScript && i >= 0 {
		lines = lines[i:]
	}
	return cut.Runes(append(lines, text)[0], 300)
}
