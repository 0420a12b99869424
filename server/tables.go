package server

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/audit"
	"github.com/reckon/reckon/record"
	"github.com/reckon/reckon/redact"
	"github.com/reckon/reckon/server/internal/sheet"
)

var errNoTable = refuse(http.StatusNotFound, "there is no such table")

// table gives the whole of a table that a run's answer or one of its calls has.
func (s *Server) table(c *call) error {
	extension := cmp.Or(c.FormValue("format"), "csv")
	format, ok := sheet.Formats[extension]
	if !ok {
		return refuse(http.StatusBadRequest, "format must be csv, tsv or xlsx")
	}
	chosen, err := c.chooseRun()
	if err != nil {
		return err
	}
	run := audit.New(c.id, chosen.entries, s.pageOptions(c)).Runs[chosen.n]
	err = s.sendMade(c, "table."+extension, format.Media, func(out io.Writer) error {
		return s.withTable(c, run, chosen.upToEnd(), func(rows sheet.Rows) error { return format.Write(out, rows) })
	})
	if unfit, ok := errors.AsType[sheet.UnfitError](err); ok {
		return refuse(http.StatusUnprocessableEntity, "%s", unfit)
	}
	return err
}

// withTable passes the rows of the table in the path to use. The entries end with the run.
func (s *Server) withTable(c *call, run *audit.Run, entries []record.Entry, use func(sheet.Rows) error) error {
	name := c.PathValue("table")
	if place, ok := strings.CutPrefix(name, "answer-"); ok {
		n, _ := strconv.Atoi(place) // there is no table 0
		if rows := sheet.FromHTML(string(audit.Prose(run.Answer)), n); rows != nil {
			return use(rows)
		}
		return errNoTable
	}
	output := outputOf(run, name)
	rows := sheet.FromJSON(output)
	if rows == nil {
		return errNoTable
	}
	if !gjson.Get(output, "truncated").Bool() {
		return use(rows)
	}
	for _, e := range slices.Backward(entries) {
		if e.Call != nil && e.Call.ID == name && e.Call.ReadOnly {
			return s.callForTable(c, e, use)
		}
	}
	return errCutTable
}

// outputOf returns the output of a run's finished call, by the model or by a script, or "".
func outputOf(run *audit.Run, id string) (output string) {
	for _, round := range run.Timeline {
		for _, step := range round.Steps {
			if step.Call == nil {
				continue
			}
			for _, made := range append([]*audit.Call{step.Call}, step.Call.Calls...) {
				if made.ID == id && made.State == audit.CallDone {
					output = made.Output
				}
			}
		}
	}
	return output
}

var errCutTable = refuse(http.StatusConflict, "the record has only the start of this table, and its tool cannot give the rest")

// callForTable makes a read-only call again for the whole of its table, on the uploads that it had at the time.
func (s *Server) callForTable(c *call, called record.Entry, use func(sheet.Rows) error) error {
	return s.withWorkspace(c, called.Seq, func(w Workspace) error {
		var out reckon.Output
		agent, release, err := s.runner.equip(c.Context(), w, false)
		if err == nil {
			defer release()
			out, err = agent.With(reckon.Options{User: s.queueKey(c.user.Name)}).Conversation(c.id).CallForTable(c.Context(), called.Call.Tool, called.Call.Input)
		}
		switch {
		case errors.Is(err, reckon.ErrApprovalRequired):
			return refuse(http.StatusConflict, "the rest of this table takes a call that needs approval: ask for it as a file")
		case err != nil && w.purged:
			return refuse(http.StatusConflict, "the table cannot be made again, since the conversation's files have been deleted")
		case err != nil:
			return refuse(http.StatusConflict, "the table cannot be made again: %s", s.runner.reword(err.Error()))
		case out.Table == "":
			return errCutTable
		}
		defer os.Remove(out.Table)
		return use(redacted(sheet.FromParquet(out.Table), s.runner.shown))
	})
}

// redacted hides in rows what the page would. Each goes through the redactor as an object, which tells it the columns' names.
func redacted(rows sheet.Rows, shown *redact.Redactor) sheet.Rows {
	return func(yield func([]sheet.Cell, error) bool) {
		var keys [][]byte
		var object []byte
		for row, err := range rows {
			if keys == nil {
				for _, name := range row {
					key, _ := jsontext.AppendQuote(nil, name.Text) // it replaces broken UTF-8
					keys = append(keys, append(key, ':'))
				}
			} else if err == nil {
				object = append(object[:0], '{')
				for i, cell := range row {
					object, _ = jsontext.AppendQuote(append(object, keys[i]...), cell.Text)
					object = append(object, ',')
				}
				object[len(object)-1] = '}'
				if clean := shown.JSON(object); string(clean) != string(object) {
					for i, value := range gjson.GetBytes(clean, "@values").Array() {
						row[i] = sheet.Cell{Text: value.Str, Number: row[i].Number && row[i].Text == value.Str}
					}
				}
			}
			if !yield(row, err) {
				return
			}
		}
	}
}
