package server

import (
	"bytes"
	"cmp"
	_ "embed"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/dustin/go-humanize"
	"github.com/tidwall/gjson"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/audit"
	"github.com/reckon/reckon/internal/spell"
	"github.com/reckon/reckon/internal/termtext"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/record"
)

// A runView is a run as the page's templates see it.
type runView struct {
	*audit.Run
	Wording     string // of its question, not redacted, for its owner to edit
	Latest      bool
	Asked, Next int    // the Seq of its question, and of the next run's
	Skipped     int    // rounds at the start of its timeline, which are not shown
	Activity    string // what it waits for, or how far a call has got
	ReadOnly    bool   // it is shown to the holder of a link
	Inherited   bool   // it came from the conversation that this one branches from, which has its cost

	since   int // the Seq of the previous run's question
	files   []journal.File
	sources []journal.File // the data files that the run had
	job     journal.Job    // of the latest run
	runner  *Runner
}

// Uploads returns the files that came with the question.
func (t runView) Uploads() []journal.File {
	return slices.DeleteFunc(slices.Clone(t.files), func(f journal.File) bool { return !f.Uploaded || f.Seq < t.since || f.Seq >= t.Asked })
}

// Replaced returns the names of the data files of which the question brought a new version.
func (t runView) Replaced() (names []string) {
	for _, f := range t.sources {
		if f.Seq >= t.since && isReplacement(f, t.files) {
			names = append(names, f.Name)
		}
	}
	return names
}

// Made returns the last version of each file that the run made.
func (t runView) Made() (made []journal.File) {
	seen := map[string]bool{}
	for _, f := range slices.Backward(t.files) {
		if !f.Uploaded && t.Asked < f.Seq && f.Seq < t.Next && !seen[f.Name] {
			made, seen[f.Name] = append(made, f), true
		}
	}
	slices.Reverse(made)
	return made
}

// Sources returns the names of the data files that the conversation had for this run, which a rerun can replace.
func (t runView) Sources() []string {
	names := []string{}
	for _, f := range t.sources {
		names = append(names, f.Name)
	}
	return names
}

// CanRerun reports whether the answer may rest on calls, other than questions to the user.
func (t runView) CanRerun() bool {
	works := func(step audit.Step) bool {
		return step.Call != nil && step.Call.State == audit.CallDone && !slices.ContainsFunc(t.runner.cfg.Interactive, func(tool reckon.Tool) bool { return tool.Name == step.Call.Tool })
	}
	return !t.ReadOnly && (slices.ContainsFunc(t.Figures, func(f record.Figure) bool { return f.Call != "" }) ||
		slices.ContainsFunc(t.Timeline, func(round *audit.Round) bool { return slices.ContainsFunc(round.Steps, works) }))
}

// Remarks returns what was said about the uploads.
func (t runView) Remarks() []audit.Note {
	return slices.DeleteFunc(slices.Clone(t.Notes), func(n audit.Note) bool { return n.Topic != record.TopicData })
}

// Messages returns what the user added while the run was going on, as far as the run has read it.
func (t runView) Messages() (texts []string) {
	add := func(notes []audit.Note) {
		for _, n := range notes {
			if n.Topic == record.TopicSteer {
				texts = append(texts, n.Text)
			}
		}
	}
	add(t.Notes)
	for _, round := range t.Timeline {
		add(round.Notes)
	}
	return texts
}

// SoFar returns the words of the reply that was being written when the run stopped, or "".
func (t runView) SoFar() string {
	if n := len(t.Timeline); n == 0 || t.Timeline[n-1].Discarded == "" || t.Status != reckon.Cancelled && t.Status != reckon.Truncated {
		return ""
	}
	return t.Answer
}

// isPlaced reports whether an answer shows a file as a chart among its words.
func isPlaced(answer template.HTML, name string) bool {
	return strings.Contains(string(answer), `data-file="`+template.HTMLEscapeString(path.Base(name))+`"`)
}

// A stop says why a run has no answer, and how its owner can go on.
type stop struct {
	Title, Detail string
	Resume        string // the label of the button that resumes it
	AskAgain      bool   // only a further question can go on
}

// Stop returns nil for a run that has not stopped early.
func (t runView) Stop() *stop {
	const goOn = "Go on"
	var s stop
	switch t.Status {
	case reckon.Failed:
		s = stop{Title: "The run failed", Detail: t.Error, Resume: "Try again"}
	case reckon.Cancelled:
		s = stop{Title: "Stopped", Resume: goOn}
		if strings.HasPrefix(t.Error, "the plan was rejected") {
			s = stop{Title: "The plan was rejected", Detail: "Nothing has run. Ask again, and say what should be different."}
		}
	case reckon.Refused:
		s = stop{Title: "The model declined", Detail: t.Error}
	case reckon.Stuck:
		s = stop{Title: "Stopped, as it made no progress", Detail: t.Error}
	case reckon.Truncated:
		s = stop{Title: "The answer was cut off", AskAgain: true}
	case reckon.MaxRounds:
		s = stop{Title: "Stopped at the limit of rounds", AskAgain: true}
		if t.Rounds < t.runner.maxRounds() {
			s.Resume, s.AskAgain = goOn, false
		}
	case reckon.MaxCost:
		s.Title = "Stopped at the limit of cost"
		switch {
		case t.job.MaxCost > 0 && t.job.MaxCost < cmp.Or(t.job.AskedCost, t.runner.maxCost()):
			s = stop{Title: "Stopped at the daily cap", Detail: "Too little of it was left for the next reply. It starts anew at midnight UTC.", Resume: goOn}
		case t.job.AskedCost > 0 && t.job.AskedCost < t.runner.maxCost():
			s.Resume = goOn
		case t.Latest:
			s.Detail, s.AskAgain = "One question may cost up to "+spell.Dollars(t.runner.maxCost())+".", true
		}
	default:
		return nil
	}
	if !t.Latest || t.ReadOnly {
		s.Resume, s.AskAgain = "", false
	}
	return &s
}

// pathOf returns where a file is, under its conversation's path in the API.
func pathOf(f journal.File) string {
	return fmt.Sprintf("%s?seq=%d", (&url.URL{Path: "files/" + f.Name}).EscapedPath(), f.Seq)
}

// objectOf returns the JSON of the names and values that are given in turn.
func objectOf(pairs ...any) (string, error) {
	o := object{}
	for pair := range slices.Chunk(pairs, 2) {
		o[fmt.Sprint(pair[0])] = pair[1]
	}
	text, err := json.Marshal(o)
	return string(text), err
}

// A field is a part of a call's input, for the person who decides on it.
type field struct {
	Name, Value string
	Choices     []string // if it is a list of texts
}

// fields returns all of an input, with each string as it reads.
func fields(input json.RawMessage) (all []field) {
	gjson.ParseBytes(input).ForEach(func(name, value gjson.Result) bool {
		var text bytes.Buffer
		if value.Type == gjson.String {
			text.WriteString(value.Str)
		} else if len(value.Raw) > 4<<10 || json.Indent(&text, []byte(value.Raw), "", "  ") != nil {
			text.WriteString(value.Raw)
		}
		f := field{Name: name.String(), Value: text.String()}
		if json.Unmarshal([]byte(value.Raw), &f.Choices) != nil {
			f.Choices = nil
		}
		all = append(all, f)
		return true
	})
	return all
}

//go:embed page/run.html
var runSource string

var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"prose": audit.Prose, "clean": termtext.Clean, "fields": fields, "isPlaced": isPlaced, "path": pathOf, "base": path.Base, "json": objectOf,
		"isPicture": func(name string) bool { return pictureType(name) != "" },
		"size":      func(n int64) string { return humanize.IBytes(uint64(n)) },
		"count":     func(n int) string { return humanize.Comma(int64(n)) },
		"percent":   spell.Percent, "seconds": spell.Duration, "dollars": spell.Dollars,
	}).Parse(runSource))
})

func draw(name string, data any) func(io.Writer) error {
	return func(w io.Writer) error { return templates().ExecuteTemplate(w, name, data) }
}
