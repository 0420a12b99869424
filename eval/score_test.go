package eval

import (
	"math/rand/v2"
	"os"
	"reflect"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/reckon/reckon/internal/corpus"
)

func readText(t *testing.T, name, text string) (*Suite, error) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Read(name)
}

func TestScoring(t *testing.T) {
	for _, c := range []struct {
		task         string
		right, wrong []string
	}{
		{"answer: Head torch", []string{"head  TORCH.", "x\n**ANSWER:** Head torch\nBye", "**Final answer**: `Head torch`", "ANSWER: a\nANSWER: \"Head torch\"", "ANSWER:\nHead torch"},
			[]string{"", "Head torch or Lantern", "Head torch\nANSWER: Lantern", "not Head torch"}},
		{"answer: 007", []string{"007"}, []string{"7"}},
		{"answer: no", []string{"No."}, []string{"false", "not"}},
		{"answer: 2026-01-02", []string{"2026-01-02"}, []string{"2026"}},
		{"answer: '1,234.50'", []string{"1234.5"}, []string{"1.2345"}},
		{"answer: 1.10, match: exact", []string{"1.10"}, []string{"1.1"}},
		{"answer: a, also: [b]", []string{"a", "b"}, []string{"a b"}},
		{"answer: -1234.5", []string{"-$1,234.50", "−1234.5", "-1.2345e3", "**-1234.5**."}, []string{"1234.5", "-1234.51", "-1234.5 or 3", "-1234.5 million", "-12,34.5", "1e999999999"}},
		{"answer: 9007199254740993", []string{"9007199254740993"}, []string{"9007199254740992"}},
		{"answer: 0.3, tolerance: 0.1", []string{"0.4", ".2", "0.3%"}, []string{"0.4001", "NaN"}},
		{"answer: 200, tolerance: 1%", []string{"202", "198"}, []string{"202.1"}},
		{"answer: [a, 2]", []string{`[2.0, "A"]`, "2, a", "ANSWER:\n```json\n[\"a\",\n2]\n```\nDone."}, []string{`["a"]`, `["a",2,3]`, "[]", `["a",2] or [3]`}},
		{"answer: [a, 2], ordered: true", []string{`["A", 2.0]`, "a, 2"}, []string{`[2, "a"]`, "2, a", `["a", 2, 2]`}},
		{"answer: []", []string{"[]"}, []string{"", "[0]", "null"}},
		{"answer: [[a, 1], [a, 1], [b, 2]]", []string{`[["b","2"],["a",1],["A",1]]`}, []string{`[["a",1],["b",2],["b",2]]`, `[["a",1],["b",2]]`, `[[1,"a"],[1,"a"],[2,"b"]]`}},
		{"answer: [[a], [b]], ordered: true", []string{`[["a"],["b"]]`}, []string{`[["b"],["a"]]`}},
		{"answer: [[2], [1]], tolerance: 1", []string{`[[1.5],[3]]`}, []string{`[[3],[3]]`}},
		{"answer: {answer: [1, x], b: null}", []string{`ANSWER: {"b": null, "answer": [1.0, "x"]}`}, []string{`{"answer":[1,"x"]}`, `{"answer":["1","x"],"b":null}`, `{"answer":[1,"X"],"b":null}`, `{"answer":[1,{}],"b":[]}`}},
		{"answer: null, match: json", []string{"null"}, []string{"", "what?"}},
	} {
		suite, err := readText(t, "s.yaml", "- {question: q, "+c.task+"}")
		if err != nil {
			t.Fatal(err)
		}
		task := suite.Tasks[0]
		for want, replies := range map[bool][]string{true: c.right, false: c.wrong} {
			for _, reply := range replies {
				if task.accepts(task.given(reply)) != want {
					t.Errorf("%s: %q should score %v", c.task, reply, want)
				}
			}
		}
	}
}

// A right table is right in any order, and wrong with any one cell changed.
func TestShuffledTables(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, size := range []int{1, 2, 7, 50, corpus.Size(300, 3000)} {
		var rows []any
		for range size {
			rows = append(rows, []any{"n" + strconv.Itoa(random.IntN(size)), random.IntN(1000)})
		}
		task := Task{Question: "q", Answer: rows, Tolerance: 0.5}
		if err := task.prepare(); err != nil {
			t.Fatal(err)
		}
		random.Shuffle(size, reflect.Swapper(rows))
		right := task.accepts(plain(rows))
		rows[0].([]any)[1] = -1
		if !right || task.accepts(plain(rows)) {
			t.Errorf("%d rows are scored wrongly", size)
		}
	}
}

func TestFormsOfASuiteAgree(t *testing.T) {
	const list = "- question: Où?\n  answer: 1.50\n- question: b\n  answer: [x]\n"
	const one, two = `{"question": "Où?", "answer": 1.50}`, `{"question": "b", "answer": ["x"]}`
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(list)
	want, _ := readText(t, "s.yaml", list)
	for _, file := range [][2]string{
		{"s.yml", "tasks:\n" + list + "---\n"}, {"s.yaml", wide}, {"s.JSON", "[" + one + "," + two + "]"}, {"s.jsonl", "\ufeff" + one + "\r\n\r\n" + two},
	} {
		if got, err := readText(t, file[0], file[1]); err != nil || !reflect.DeepEqual(got.Tasks, want.Tasks) {
			t.Errorf("%q: %+v, %v", file, got, err)
		}
	}
}

func TestFaultsInASuiteAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"":                                                          "no tasks",
		"tasks:\n\t- question: q":                                   `has "\t"`,
		"# nothing":                                                 "no tasks",
		"- question: q":                                             "task 1: it has no answer",
		"- {id: a, answer: 1}":                                      "task a: it has no question",
		"- {question: q, anwser: 1}":                                `"anwser" is not a key`,
		"- {question: q, answer: 1, answer: 2}":                     `line 1: "answer" is given twice`,
		"- {question: q, answer: x, match: set}":                    "a set must be a list",
		"- {question: q, answer: 1, tolerance: -1}":                 "zero or more",
		"- {question: q, answer: 1, data: lost.csv}":                "lost.csv",
		"- &a {id: a, question: q, answer: 1}\n- *a":                "two tasks have the id",
		"- &a {question: q, answer: *a}":                            "line 1",
		"- question: caf\xe9\n  answer: 1":                          "save it as UTF-8",
		"{\"question\": \"q\", \"answer\": 1}\n{\"question\": q}\n": "line 2",
	} {
		name := "s.yaml"
		if strings.HasPrefix(text, "{") {
			name = "s.jsonl"
		}
		if _, err := readText(t, name, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: error %v, want %q", text, err, want)
		}
	}
}
