package eval

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/reckon/reckon/internal/datafile"
)

// A Suite is a list of questions whose answers are known.
type Suite struct {
	Name  string
	Tasks []Task

	file fs.FileInfo // that it was read from
}

// A Task is a question with a way to tell a right answer: Answer, Scorer or Calls.
type Task struct {
	// ID names the task in reports. The default is its number.
	ID       string
	Question string
	// Data are files, folders or database URLs, each after an optional "NAME=".
	Data []string

	// Answer is a value as package json decodes it, or one that encodes as such.
	Answer any
	// Also are further answers that count as right.
	Also []any
	// Match defaults to what the type of Answer suggests.
	Match Match
	// A number is right if it is off by no more than Tolerance, or by no more
	// than Percent of the expected one.
	Tolerance, Percent float64
	// Ordered has the order of a set's items, or of a table's rows, count.
	Ordered bool

	// Scorer, if set, decides in place of Match, and nothing is added to the question.
	Scorer Scorer `json:"-"`
	// Calls must all hold as well, for the task to be right.
	Calls []CallCheck
}

// isMatched reports whether the reply is compared with Answer. The task must have been prepared.
func (t *Task) isMatched() bool { return t.Scorer == nil && t.Match != "" }

const maxSuite = 64 << 20 // bytes

// Read reads a suite from a YAML, JSON or JSON Lines file. The paths in it
// start from the file's folder.
func Read(path string) (*Suite, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(decoded(file, encoding.UTF8Validator), maxSuite+1))
	ext := filepath.Ext(path)
	suite := &Suite{Name: strings.TrimSuffix(filepath.Base(path), ext)}
	if err == nil {
		suite.file, err = file.Stat()
	}
	switch format, _ := datafile.FormatOf(path); {
	case errors.Is(err, encoding.ErrInvalidUTF8):
		err = errors.New("it is not UTF-8 text: save it as UTF-8")
	case len(text) > maxSuite:
		err = fmt.Errorf("it has more than %d MB: keep data in files of its own", maxSuite>>20)
	case err == nil && (format == datafile.JSON || format == datafile.JSONLines):
		err = suite.fill(jsonValues(text), filepath.Dir(path))
	case err == nil:
		err = suite.fill(yamlValues(text), filepath.Dir(path))
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return suite, nil
}

// decoded reads text as its byte order mark says, or else by the fallback.
func decoded(r io.Reader, fallback transform.Transformer) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(fallback))
}

// fill adds the tasks of a file's values. Each is a task, a list of them, or
// such a list under "tasks" beside the data that they share.
func (s *Suite) fill(values values, dir string) error {
	for value, err := range values {
		if err != nil {
			return err
		}
		var shared any
		if fields, ok := value.(map[string]any); ok && fields["tasks"] != nil {
			if err := checkKeys(fields, "name", "data", "tasks"); err != nil {
				return err
			}
			s.Name, shared, value = cmp.Or(plain(fields["name"]), s.Name), fields["data"], fields["tasks"]
		}
		for _, item := range asList(value) {
			task, err := taskOf(item, shared, dir)
			if err != nil {
				return fmt.Errorf("task %s: %w", cmp.Or(task.ID, strconv.Itoa(len(s.Tasks)+1)), err)
			}
			s.Tasks = append(s.Tasks, task)
		}
	}
	var err error
	s.Tasks, err = s.prepared()
	return err
}

func taskOf(value, shared any, dir string) (t Task, err error) {
	fields, ok := value.(map[string]any)
	if !ok {
		return t, errors.New("it must have a question and an answer")
	}
	t = Task{ID: plain(fields["id"]), Answer: fields["answer"], Also: asList(fields["also"]), Match: Match(plain(fields["match"]))}
	if err := checkKeys(fields, "id", "question", "data", "answer", "also", "match", "tolerance", "ordered", "calls"); err != nil {
		return t, err
	}
	if t.Question, ok = fields["question"].(string); !ok && fields["question"] != nil {
		return t, errors.New("the question must be text: put it in quotes")
	}
	if t.Ordered, ok = fields["ordered"].(bool); !ok && fields["ordered"] != nil {
		return t, errors.New("ordered must be true or false")
	}
	if given := plain(fields["tolerance"]); given != "" {
		into := &t.Tolerance
		if strings.HasSuffix(given, "%") {
			into = &t.Percent
		}
		if *into, err = strconv.ParseFloat(strings.TrimRight(given, " %"), 64); err != nil {
			return t, fmt.Errorf("the tolerance %q must look like 0.01 or 1%%", given)
		}
	}
	for _, item := range asList(fields["calls"]) {
		check, err := callCheckOf(item)
		if err != nil {
			return t, fmt.Errorf("calls: %w", err)
		}
		t.Calls = append(t.Calls, check)
	}
	for _, item := range slices.Concat(asList(shared), asList(fields["data"])) {
		prefix, place := splitSource(plain(item))
		if place == "" {
			return t, errors.New("an item of its data is empty")
		}
		if !isURL(place) {
			if !filepath.IsAbs(place) {
				place = filepath.Join(dir, place)
			}
			if _, err := os.Stat(place); err != nil {
				return t, fmt.Errorf("data: %w", err)
			}
		}
		t.Data = append(t.Data, prefix+place)
	}
	return t, nil
}

func checkKeys(fields map[string]any, known ...string) error {
	for key := range fields {
		if !slices.Contains(known, key) {
			return fmt.Errorf("%q is not a key here; the keys are %s", key, strings.Join(known, ", "))
		}
	}
	return nil
}

// prepared returns the tasks with their defaults filled in, or the first fault among them.
func (s *Suite) prepared() ([]Task, error) {
	if len(s.Tasks) == 0 {
		return nil, errors.New("the suite has no tasks")
	}
	tasks, seen := slices.Clone(s.Tasks), map[string]bool{}
	for i := range tasks {
		t := &tasks[i]
		t.ID = cmp.Or(t.ID, strconv.Itoa(i+1))
		if seen[t.ID] {
			return nil, fmt.Errorf("two tasks have the id %q", t.ID)
		}
		seen[t.ID] = true
		if err := t.prepare(); err != nil {
			return nil, fmt.Errorf("task %s: %w", t.ID, err)
		}
	}
	return tasks, nil
}

func (t *Task) prepare() error {
	t.Calls = slices.Clone(t.Calls)
	for i := range t.Calls {
		if err := t.Calls[i].prepare(); err != nil {
			return fmt.Errorf("calls: %w", err)
		}
	}
	switch {
	case strings.TrimSpace(t.Question) == "":
		return errors.New("it has no question")
	case t.Scorer != nil, t.Answer == nil && t.Match == "" && t.Also == nil && len(t.Calls) > 0:
		return nil
	case t.Answer == nil && t.Match != JSON:
		return errors.New("it has no answer")
	case !(t.Tolerance >= 0 && t.Percent >= 0 && t.Tolerance+t.Percent < 1e300):
		return errors.New("the tolerance must be a number, zero or more")
	}
	text, err := json.Marshal(append([]any{t.Answer}, t.Also...))
	if err != nil {
		return err
	}
	all, _ := firstJSON(string(text))
	answers := asList(all)
	t.Answer, t.Also = answers[0], answers[1:]
	t.Match = cmp.Or(t.Match, matchFor(t.Answer))
	for _, answer := range answers {
		if err := t.Match.check(answer); err != nil {
			return err
		}
	}
	return nil
}
