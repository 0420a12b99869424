package eval_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/eval"
	"github.com/reckon/reckon/internal/corpus"
	"github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/tools/jsondoc"
)

// A second solver, in Python and SQL, has only the questions and the files.
func TestBuiltInAnswersAreRight(t *testing.T) {
	if _, err := exec.LookPath("python3"); err != nil {
		t.Skip("needs python3")
	}
	for _, suite := range []*eval.Suite{eval.JSON100(), must(eval.Sales(t.TempDir()))} {
		solved := &eval.Suite{}
		for _, task := range suite.Tasks {
			solved.Tasks = append(solved.Tasks, eval.Task{ID: task.ID, Question: task.Question, Data: task.Data})
		}
		solver := exec.Command("python3", "testdata/solve.py")
		solver.Stdin, solver.Stderr = strings.NewReader(string(must(json.Marshal(solved.Tasks)))), os.Stderr
		if err := json.Unmarshal(must(solver.Output()), &solved.Tasks); err != nil {
			t.Fatal(err)
		}
		for _, trial := range must(eval.Run(t.Context(), suite, configFor(reckontest.Start(t, reckontest.Script(fromKey(solved))), eval.Tools))).Trials {
			if !trial.Correct {
				t.Errorf("%s expects %s, but the solver has %s", trial.Task, trial.Expected, trial.Answer)
			}
		}
	}
}

type fields = map[string]any

// converted saves tasks as JSON Lines in dir, and reads them as a suite.
func converted(t *testing.T, dir string, tasks []fields) *eval.Suite {
	var lines []byte
	for _, task := range tasks {
		lines = append(append(lines, must(json.Marshal(task))...), '\n')
	}
	return must(eval.Read(write(t, filepath.Join(dir, "suite.jsonl"), string(lines))))
}

func readCorpus(t *testing.T, name string, into any) {
	if err := json.Unmarshal(corpus.Read(t, "data/questions/"+name), into); err != nil {
		t.Fatal(err)
	}
}

func TestWikiTableQuestions(t *testing.T) {
	var tables []struct {
		Columns   []string
		Rows      [][]string
		Questions []struct {
			ID, Question string
			Answer       []string
		}
	}
	readCorpus(t, "wikitablequestions-subset.json", &tables)
	var tasks []fields
	dir := t.TempDir()
	for i, table := range tables {
		var text strings.Builder
		if err := csv.NewWriter(&text).WriteAll(append([][]string{table.Columns}, table.Rows...)); err != nil {
			t.Fatal(err)
		}
		name := filepath.Base(write(t, filepath.Join(dir, fmt.Sprintf("table%d.csv", i)), text.String()))
		for _, q := range table.Questions {
			tasks = append(tasks, fields{"id": q.ID, "question": "In " + name + ", " + q.Question, "data": name, "answer": q.Answer})
		}
	}
	checkExtremes(t, converted(t, dir, tasks), "ANSWER: 2", "ANSWER: yes")
}

func TestSpider(t *testing.T) {
	var questions []struct {
		ID, DB, Question string
		IgnoreOrder      bool                        `json:"ignore_order"`
		Accepted         []struct{ Rows [][]string } `json:"accepted_answers"`
		Extra            *struct {
			Name string
			Rows json.RawMessage
		} `json:"extra_table"`
	}
	readCorpus(t, "spider2-chinook-northwind.json", &questions)
	var tasks []fields
	dir := t.TempDir()
	for _, q := range questions {
		data := []string{corpus.Path(t, "data/sales/"+q.DB+".sqlite")}
		if q.Extra != nil {
			data = append(data, write(t, filepath.Join(dir, q.Extra.Name+".json"), string(q.Extra.Rows)))
		}
		var answers []any
		for _, accepted := range q.Accepted {
			answers = append(answers, accepted.Rows)
		}
		tasks = append(tasks, fields{"id": q.ID, "question": q.Question, "data": data, "answer": answers[0], "also": answers[1:], "tolerance": 0.01, "ordered": !q.IgnoreOrder})
	}
	checkExtremes(t, converted(t, dir, tasks), "ANSWER: [[0]]")
}

// A real model is held to the protocol, not to right answers.
func TestLocalModel(t *testing.T) {
	url := os.Getenv("RECKON_TEST_LOCAL_MODEL")
	if url == "" {
		t.Skip("needs a llama.cpp server: set RECKON_TEST_LOCAL_MODEL to its URL")
	}
	suite := eval.JSON100()
	suite.Tasks = suite.Tasks[:2]
	report, err := eval.Run(t.Context(), suite, eval.Config{
		Agent: reckon.Config{Model: "local", BaseURL: url, APIKey: "none", MaxTokens: 200, MaxRounds: 4, Tools: jsondoc.Tools(nil)},
		Modes: []eval.Mode{eval.Tools, eval.Thinking}, Depths: []reckon.Depth{reckon.Off}, Parallel: 1,
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, trial := range report.Trials {
		if trial.State != eval.Scored || trial.Rounds == 0 || trial.Usage.Prompt() == 0 || trial.Usage.Output == 0 {
			t.Errorf("%+v", trial)
		}
	}
	if with, without := report.Trials[0].Usage.Prompt(), report.Trials[1].Usage.Prompt(); with <= without {
		t.Errorf("the prompt has %d tokens with tools and %d without, so the chat template leaves them out", with, without)
	}
}
