package figures

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/record"
)

// Evidence folds the entries of a conversation into the sources of its figures:
// what the model was given, and what its calls returned. The zero value has none.
type Evidence struct {
	sources  []Source
	size     int                    // of their texts
	open     map[string]record.Call // the calls that have no result yet
	sentBack bool                   // the latest question has had its finding

	answers modelAnswers

	current   versions            // of the user's files
	reading   map[string]versions // what each script in progress has read
	variables versions            // what the scripts so far have read
}

// mostEvidence bounds the bytes that are kept. Beyond it the oldest results are forgotten.
const mostEvidence = 128 << 20

// Add takes the next entry.
func (v *Evidence) Add(e *record.Entry) {
	if v.open == nil {
		v.open, v.current, v.reading, v.variables = map[string]record.Call{}, versions{}, map[string]versions{}, versions{}
		v.answers = newModelAnswers()
	}
	switch {
	case e.Settings != nil:
		v.add(Source{Text: gjson.GetBytes(e.Settings.System, "text").Str, Standing: true})
		for _, tool := range e.Settings.Tools {
			v.add(Source{Tool: gjson.GetBytes(tool, "name").Str, Text: gjson.GetBytes(tool, "description").Str, Standing: true})
		}
	case e.Question != nil:
		v.sentBack = false
		for _, x := range e.Question.History {
			v.add(Source{Text: x.User})
		}
		v.add(Source{Text: e.Question.Context})
		v.add(Source{Text: e.Question.Text, Image: len(e.Question.Attachments) > 0})
	case e.Steer != nil:
		v.add(Source{Text: e.Steer.Text})
	case e.Prompt != nil:
		v.sentBack = v.sentBack || e.Prompt.Reason == record.Correction && strings.Contains(e.Prompt.Text, Advice)
	case e.Fact != nil:
		v.addFact(e.Fact)
	case e.Reply != nil && e.Reply.Discarded == "":
		v.addServerBlocks(e.Reply.Blocks)
	case e.Call != nil:
		v.open[e.Call.ID] = *e.Call
	case e.Result != nil:
		v.addResult(e.Result)
	case e.Note != nil && len(e.Note.Files) > 0:
		if i := len(v.sources) - 1; i >= 0 && v.sources[i].Call != "" { // the result of hosted code that named them
			v.sources[i].Files = append(slices.Clip(v.sources[i].Files), e.Note.Files...)
		}
	}
}

func (v *Evidence) add(s Source) {
	if s.Text == "" && s.Call == "" {
		return
	}
	s.FromModel = s.Call != "" && v.answers.reach(&s)
	v.sources, v.size = append(v.sources, s), v.size+len(s.Text)
	for i := 0; v.size > mostEvidence; i++ {
		v.size, v.sources[i].Text = v.size-len(v.sources[i].Text), ""
	}
}

func (v *Evidence) addFact(f *record.Fact) {
	tool, isState := strings.CutPrefix(f.Key, record.StateOf(""))
	if !isState {
		tool = ""
	}
	// A tool that has read files and now lists none has lost them all.
	readFiles := func(s Source) bool { return s.Tool == tool && !isScript(&s) && len(s.read) > 0 }
	if listed := versionsIn(f.Text); isState && (len(listed) > 0 || slices.ContainsFunc(v.sources, readFiles)) {
		v.current = listed
	}
	v.add(Source{Tool: tool, Text: f.Text + gjson.GetBytes(f.Tool, "description").Str, Standing: true})
}

// addServerBlocks takes what hosted code printed, and the passages that a reply cites.
func (v *Evidence) addServerBlocks(blocks []claude.Block) {
	for _, b := range blocks {
		switch {
		case b.IsServerCall():
			v.open[b.ID] = record.Call{Tool: b.Name, Input: b.Input}
		case b.IsServerResult():
			call, content := v.open[b.ID], gjson.GetBytes(b.Raw, "content")
			delete(v.open, b.ID)
			text := content.Get("stdout").Str + content.Get("content.source.data").Str
			v.add(Source{Call: b.ID, Tool: call.Tool, Input: string(call.Input), Text: text, Failed: content.Get("return_code").Int() != 0})
		}
		for _, c := range b.Citations() {
			v.add(Source{Text: c.Quote})
		}
	}
}

func (v *Evidence) addResult(r *record.Result) {
	call, read := v.open[r.ID], versionsRead(r)
	delete(v.open, r.ID)
	maps.Copy(v.current, read)
	if r.Subagent != "" || r.Spend != nil || r.Tool == AskModel || v.answers.calls[r.ID] {
		delete(v.answers.calls, r.ID)
		v.answers.calls[cmp.Or(r.Parent, r.ID)] = true
	}
	if r.Parent != "" { // the model sees only what the script prints
		if len(read) > 0 {
			maps.Copy(read, v.reading[r.Parent])
			v.reading[r.Parent] = read
		}
		return
	}
	s := Source{Call: r.ID, Tool: r.Tool, Input: string(call.Input), Text: r.Text, Files: r.Files, Failed: r.IsError, read: read}
	for _, b := range r.Blocks {
		s.Image = s.Image || b.Type == claude.TypeImage
		if b.Type == claude.TypeText {
			s.Text += "\n" + b.Text
		}
	}
	if isScript(&s) {
		s.read = v.readByScript(&s)
	}
	v.add(s)
}

// readByScript returns the files that a script read by a query or by name. One that read none works on earlier variables.
func (v *Evidence) readByScript(s *Source) versions {
	read := versions{}
	for name, version := range v.current {
		if strings.Contains(s.Input, "data/"+name) {
			read[name] = version
		}
	}
	maps.Copy(read, v.reading[s.Call])
	delete(v.reading, s.Call)
	maps.Copy(v.variables, read)
	if len(read) == 0 && !strings.Contains(s.Input, "await ") {
		return maps.Clone(v.variables)
	}
	return read
}

// versions has a checksum for each file's name. The data tools write them as sales@3f9a1c20.
type versions map[string]string

var version = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?m)([\pL\d_]+)@([0-9a-f]{8,})(?:[",]|\.?$)`) })

func versionsIn(text string) versions {
	found := versions{}
	if strings.Contains(text, "@") {
		for _, m := range version().FindAllStringSubmatch(text, -1) {
			found[m[1]] = m[2]
		}
	}
	return found
}

// versionsRead returns those that a query's result lists, or that its text does if the rows went to a script.
func versionsRead(r *record.Result) versions {
	if i := strings.LastIndex(r.Text, `],"versions":[`); i >= 0 {
		return versionsIn(r.Text[i:])
	} else if r.Parent != "" && strings.HasPrefix(r.Text, "The result went to the code") {
		return versionsIn(r.Text)
	}
	return nil
}

// Sources returns the sources, oldest first. The caller must not change them.
func (v *Evidence) Sources() []Source {
	for i := range v.sources {
		s := &v.sources[i]
		s.Stale = false
		for name, version := range s.read {
			s.Stale = s.Stale || v.current[name] != version
		}
	}
	return v.sources
}

// HasResults reports whether any call has been made.
func (v *Evidence) HasResults() bool {
	return slices.ContainsFunc(v.sources, func(s Source) bool { return s.Call != "" })
}

// SentBack reports whether the model has had a [Finding] on the latest question.
func (v *Evidence) SentBack() bool { return v.sentBack }
