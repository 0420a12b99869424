package server

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/record"
)

// A rerunRequest is the body of a request for a rerun.
type rerunRequest struct {
	Replaces []string `json:"replaces,omitempty" jsonschema:"for each file in turn, the name of the upload that it replaces; by default its own name"`
}

// rerun makes the calls behind an answer again, in a new conversation that has the old uploads or what replaces them.
func (s *Server) rerun(c *call) error {
	run, err := c.chooseRun()
	if err != nil {
		return err
	}
	plan, err := reckon.PlanRerun(c.id, run.upToEnd())
	if err != nil {
		return refuse(http.StatusConflict, "%v", err)
	}
	var request rerunRequest
	m, done, err := s.receiveWith(c, func(_ *message, body []byte) (fields any, err error) {
		if len(body) > 0 { // every field is optional
			request, err = decodeRerun(body)
		}
		return request, err
	})
	defer done()
	if err != nil {
		return err
	}
	m.digest += run.String()
	m.Question, m.Plan, m.rerun = plan.Question, new(false), plan
	m.Interactive = true // the calls may be of any tool that the answer had
	files, err := c.store.Files(c.Context(), c.id)
	if err != nil {
		return err
	}
	kept, err := m.replace(s.runner.sourcesAt(files, run.asked[run.n]), request.Replaces)
	if err != nil {
		return err
	}
	for _, f := range kept {
		if err := s.addFile(c, m, f); err != nil {
			return err
		}
	}
	return s.begin(c, m, origin{})
}

// replace gives each of a message's files the place and the name of the source that it replaces, by which the old
// calls read it, and lists the other sources among them. It returns those, whose content is yet to be copied.
// A file that replaces none is refused: the calls would not read it, and would give the old figures as new.
func (m *message) replace(sources []journal.File, replaces []string) (kept []journal.File, err error) {
	if replaces == nil {
		replaces = m.names
	} else if len(replaces) != len(m.names) {
		return nil, refuse(http.StatusBadRequest, "replaces must have one name for each file")
	}
	var names []string
	for _, f := range sources {
		names = append(names, f.Name)
	}
	for i, old := range replaces {
		if !slices.Contains(names, old) {
			return nil, refuse(http.StatusBadRequest, "the answer had no upload called %.200q, so its calls would not read %s. Say in replaces which of %q it stands for", old, m.names[i], names)
		} else if slices.Index(replaces, old) < i {
			return nil, refuse(http.StatusBadRequest, "two files replace %s", old)
		}
	}

	// The files may swap names, so they move to a folder of their own.
	from, given := m.dir, m.names
	m.dir, m.names = filepath.Join(from, "renamed-"+newID()), nil
	if err := os.MkdirAll(m.dir, 0o700); err != nil {
		return nil, err
	}
	for _, f := range sources {
		i := slices.Index(replaces, f.Name)
		if i < 0 {
			kept, m.names = append(kept, f), append(m.names, f.Name)
			continue
		}
		name := stemOf(f.Name) + given[i][len(stemOf(given[i])):]
		if err := os.Rename(filepath.Join(from, given[i]), filepath.Join(m.dir, name)); err != nil {
			return nil, err
		}
		m.names = append(m.names, name)
		if name != given[i] {
			m.remarks = append(m.remarks, fmt.Sprintf("%s now holds the file that was uploaded as %s.", name, given[i]))
		}
	}
	// Of files with one stem, the first names the table. Those of one question are read in the order of their names.
	for i, name := range m.names {
		if j := slices.IndexFunc(m.names[:i], func(other string) bool { return strings.EqualFold(stemOf(other), stemOf(name)) && other >= name }); j >= 0 {
			return nil, refuse(http.StatusConflict, "a rerun would mix up the tables of %s and %s: ask the question anew", sources[j].Name, sources[i].Name)
		}
	}
	return kept, nil
}

// stemOf returns a name without the ending that says how its file is read, such as .xlsx or .csv.gz.
func stemOf(name string) string {
	ext := filepath.Ext(name)
	name = strings.TrimSuffix(name, ext)
	if strings.EqualFold(ext, ".gz") {
		return stemOf(name)
	}
	return name
}

// isRerun reports whether the latest question of a record is a rerun, which asks no model.
func isRerun(entries []record.Entry) bool {
	for _, e := range slices.Backward(entries) {
		if e.Question != nil {
			return e.Question.Rerun != nil
		}
	}
	return false
}
