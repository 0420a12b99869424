package figures

import (
	"maps"
	"path/filepath"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/internal/pynames"
)

// AskModel is the tool by which a script asks a model. A rerun gives its recorded answers, so no subagent shows that it did.
const AskModel = "ask_model"

// modelAnswers follows what other models have said through the scripts of a
// conversation. Where it is in doubt, it takes an output for a model's.
type modelAnswers struct {
	calls     map[string]bool // in progress, that have asked a model or whose code has
	variables map[string]bool // that may hold its answers
	files     map[string]bool // the same, by their base names
}

func newModelAnswers() modelAnswers {
	return modelAnswers{map[string]bool{}, map[string]bool{}, map[string]bool{}}
}

// reach reports whether they reach the output of a call that has ended, and notes where they go from there.
func (m modelAnswers) reach(s *Source) bool {
	reached := m.calls[s.Call]
	delete(m.calls, s.Call)
	if !reached && len(m.variables)+len(m.files) == 0 {
		return false
	}
	code := gjson.Get(s.Input, "code").Str
	names := pynames.Read(code)
	for name := range names.Free {
		reached = reached || m.variables[name]
	}
	for file := range m.files {
		reached = reached || pynames.ReadsFile(code, file)
	}
	if reached {
		maps.Copy(m.variables, names.Assigns)
		maps.Copy(m.variables, names.Changes)
		for _, file := range s.Files {
			m.files[filepath.Base(file)] = true
		}
	} else if !s.Failed { // or it may not have got as far as setting them anew
		maps.DeleteFunc(m.variables, func(name string, _ bool) bool { return names.Defines[name] })
	}
	return reached
}
