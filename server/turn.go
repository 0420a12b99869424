package server

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"html/template"
	"io"
	"slices"
	"sync"

	"github.com/dustin/go-humanize"
	"github.com/tidwall/gjson"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/audit"
	"github.com/reckon/reckon/internal/spell"
	"github.com/reckon/reckon/internal/termtext"
	"github.com/reckon/reckon/journal"
)

// A turn is a run as the page's templates see it.
type turn struct {
	*audit.Run
	Latest      bool
	Asked, Next int           // the Seq of its question, and of the next run's
	Skipped     int           // rounds at the start of its timeline, which are not shown
	Waiting     []reckon.Call // with their real input

	since int // the Seq of the previous run's question
	files []journal.File
}

// Uploads returns the files that came with the question.
func (t turn) Uploads() []journal.File {
	return slices.DeleteFunc(slices.Clone(t.files), func(f journal.File) bool { return !f.Uploaded || f.Seq < t.since || f.Seq >= t.Asked })
}

// Made returns the last version of each file that the run made.
func (t turn) Made() (made []journal.File) {
	seen := map[string]bool{}
	for _, f := range slices.Backward(t.files) {
		if !f.Uploaded && t.Asked < f.Seq && f.Seq < t.Next && !seen[f.Name] {
			made, seen[f.Name] = append(made, f), true
		}
	}
	slices.Reverse(made)
	return made
}

// Remarks returns what was said about the uploads.
func (t turn) Remarks() []audit.Note {
	return slices.DeleteFunc(slices.Clone(t.Notes), func(n audit.Note) bool { return n.Topic != topicData })
}

// Stop says why the run has no answer, or is "".
func (t turn) Stop() string {
	return map[reckon.Status]string{
		reckon.Failed: "The run failed", reckon.Cancelled: "Cancelled", reckon.Refused: "The model declined",
		reckon.MaxRounds: "Stopped at the limit of rounds", reckon.MaxCost: "Stopped at the limit of cost",
		reckon.Stuck: "Stopped, as it made no progress", reckon.Truncated: "The answer was cut off",
	}[t.Status]
}

// CanResume reports whether it is worth offering to go on.
func (t turn) CanResume() bool {
	return t.Latest && (t.Status == reckon.Failed || t.Status == reckon.Cancelled)
}

// A field is a part of a call's input, for the person who decides on it.
type field struct{ Name, Value string }

// fields returns all of an input, with each string as it reads.
func fields(input json.RawMessage) (all []field) {
	gjson.ParseBytes(input).ForEach(func(name, value gjson.Result) bool {
		var text bytes.Buffer
		if value.Type == gjson.String {
			text.WriteString(value.Str)
		} else if len(value.Raw) > 4<<10 || json.Indent(&text, []byte(value.Raw), "", "  ") != nil {
			text.WriteString(value.Raw)
		}
		all = append(all, field{name.String(), text.String()})
		return true
	})
	return all
}

//go:embed page/turn.html
var turnSource string

var turnTemplates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"prose": audit.Prose, "clean": termtext.Clean, "fields": fields,
		"isPicture": func(name string) bool { return pictureType(name) != "" },
		"size":      func(n int64) string { return humanize.Bytes(uint64(n)) },
		"count":     func(n int) string { return humanize.Comma(int64(n)) },
		"percent":   spell.Percent, "seconds": spell.Duration, "dollars": spell.Dollars,
	}).Parse(turnSource))
})

func draw(name string, data any) func(io.Writer) error {
	return func(w io.Writer) error { return turnTemplates().ExecuteTemplate(w, name, data) }
}
