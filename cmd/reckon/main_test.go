package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/reckontest"
)

var update = flag.Bool("update", false, "rewrite the reference in docs/flags.md")

// The test binary is also the command, because each link with DuckDB is slow.
func TestMain(m *testing.M) { testscript.Main(m, map[string]func(){"reckon": main}) }

const testKey = "dummy-key-0123456789"

// interpreter names a Python, so that no test installs one.
var interpreter = sync.OnceValue(func() string {
	path, _ := exec.LookPath(cmp.Or(os.Getenv("RECKON_PYTHON"), "python3"))
	return path
})

// environment is all that a command under test gets: a home of its own, and a model on loopback.
func environment(dir, modelURL string) []string {
	env := []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + filepath.Join(dir, "home"), "GORACE=atexit_sleep_ms=0",
		"XDG_DATA_HOME=" + filepath.Join(dir, "home", "data"), "XDG_CACHE_HOME=" + filepath.Join(dir, "home", "cache"),
		"XDG_CONFIG_HOME=" + filepath.Join(dir, "home", "config"),
		"ANTHROPIC_BASE_URL=" + modelURL, "ANTHROPIC_API_KEY=" + testKey, "RECKON_PYTHON=" + interpreter(),
	}
	if interpreter() == "" {
		env = append(env, "RECKON_CODE=off")
	}
	return env
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			srv := reckontest.Config{Key: testKey, Models: []claude.Model{claude.Guess("qwen3")}}.Start(env.T().(reckontest.TB))
			env.Values["model"] = srv
			env.Vars = append(env.Vars, environment(env.WorkDir, srv.URL)...)
			env.Setenv("CORPUS", os.Getenv("RECKON_CORPUS"))
			env.Setenv("NOTEBOOK", os.Getenv("RECKON_TEST_NOTEBOOK"))
			env.Setenv("POSTGRES", os.Getenv("RECKON_TEST_POSTGRES"))
			return nil
		},
		Condition: func(name string) (bool, error) {
			if variable, ok := strings.CutPrefix(name, "env:"); ok {
				return os.Getenv(variable) != "", nil
			} else if module, ok := strings.CutPrefix(name, "python:"); ok {
				return exec.Command(interpreter(), "-c", "import "+module).Run() == nil, nil
			}
			return false, fmt.Errorf("unknown condition %q", name)
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"model": addTurns, "exits": exits, "sent": sent, "requests": requests, "await": await, "field": field, "capture": capture,
		},
	})
}

func modelOf(ts *testscript.TestScript) *reckontest.Server {
	return ts.Value("model").(*reckontest.Server)
}

// model FILE adds the turns in a file to the stand-in's script.
func addTurns(ts *testscript.TestScript, _ bool, args []string) {
	modelOf(ts).Add(turns(ts.ReadFile(args[0]))...)
}

// turns reads replies, which blank lines divide. Each line is one part, and in
// words {results} stands for the tool results that the reply follows.
func turns(script string) (all []reckontest.Turn) {
	for block := range strings.SplitSeq(strings.TrimSpace(script), "\n\n") {
		all = append(all, reckontest.Script(func(r *reckontest.Request) reckontest.Turn { return turn(block, r) }).Times(1))
	}
	return all
}

func turn(block string, r *reckontest.Request) reckontest.Turn {
	var results []string
	for _, result := range r.Results {
		results = append(results, result.Text)
	}
	words := strings.NewReplacer("{results}", strings.Join(results, "\n"), `\n`, "\n", `\e`, "\x1b", `\u009b`, "\u009b")
	var parts []reckontest.Part
	for line := range strings.SplitSeq(block, "\n") {
		verb, rest, _ := strings.Cut(line, " ")
		name, input, _ := strings.Cut(rest, " ")
		switch verb {
		case "think":
			parts = append(parts, reckontest.Think(words.Replace(rest)))
		case "say":
			parts = append(parts, reckontest.Text(words.Replace(rest)))
		case "call":
			tool, id, _ := strings.Cut(name, "#")
			parts = append(parts, reckontest.Call(tool, input).ID(id))
		case "search":
			page := reckontest.Page{URL: name, Title: input, Text: input}
			parts = append(parts, reckontest.WebSearch(input, page), reckontest.Cite(input, page))
		case "hosted":
			parts = append(parts, reckontest.Code(rest))
		case "hosted-call":
			parts = append(parts, reckontest.CodeCall(name, input))
		case "hosted-file":
			parts = append(parts, reckontest.CodeResult("", reckontest.File{Name: name, Data: []byte(input)}))
		case "stall":
			parts = append(parts, reckontest.Stall())
		case "cut":
			parts = append(parts, reckontest.Cut())
		case "stop":
			return reckontest.Reply(parts...).Stop(rest)
		case "fail":
			status, _ := strconv.Atoi(name)
			return reckontest.Fail(status, input)
		default:
			panic("unknown part: " + line)
		}
	}
	return reckontest.Reply(parts...)
}

// exits CODE PROGRAM... runs a program that must end with that code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	if e, ok := errors.AsType[*exec.ExitError](ts.Exec(args[1], args[2:]...)); ok {
		code = e.ExitCode()
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// sent PATH REGEXP matches a part of the latest request.
func sent(ts *testscript.TestScript, negated bool, args []string) {
	match(ts, negated, modelOf(ts).Last().Body(), args)
}

// field PATH REGEXP matches a part of the JSON on standard output.
func field(ts *testscript.TestScript, negated bool, args []string) {
	if out := ts.ReadFile("stdout"); gjson.Valid(out) {
		match(ts, negated, out, args)
	} else {
		ts.Fatalf("standard output is not JSON")
	}
}

func match(ts *testscript.TestScript, negated bool, document string, args []string) {
	if got := gjson.Get(document, args[0]).String(); regexp.MustCompile(args[1]).MatchString(got) == negated {
		ts.Fatalf("%s is %.2000q", args[0], got)
	}
}

// capture VARIABLE PATH keeps a part of the JSON on standard output.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	ts.Setenv(args[0], gjson.Get(ts.ReadFile("stdout"), args[1]).String())
}

// requests N checks how many the model has had.
func requests(ts *testscript.TestScript, _ bool, args []string) {
	if n := len(modelOf(ts).Requests()); strconv.Itoa(n) != args[0] {
		ts.Fatalf("%d requests, want %s", n, args[0])
	}
}

// await N waits until the model has had that many requests.
func await(ts *testscript.TestScript, _ bool, args []string) {
	n, err := strconv.Atoi(args[0])
	ts.Check(err)
	if !eventually(func() bool { return len(modelOf(ts).Requests()) >= n }) {
		ts.Fatalf("request %d never came", n)
	}
}

func eventually(holds func() bool) bool {
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// PowerShell saves and pipes text as UTF-16.
func TestStandardInputInUTF16(t *testing.T) {
	for _, args := range [][]string{{"ask", "-"}, {"chat"}} {
		model, cmd := reckontest.Start(t, reckontest.Say("Here.")), exec.Command("reckon", args...)
		cmd.Env, cmd.Stdin = environment(t.TempDir(), model.URL), strings.NewReader("\xff\xfeO\x00\xf9\x00?\x00")
		if out, err := cmd.CombinedOutput(); err != nil || model.Last().Question != "Où?" {
			t.Errorf("%s: %v: %s", args[0], err, out)
		}
	}
}

func TestAClosedPipeEndsTheCommandInOrder(t *testing.T) {
	t.Parallel()
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	reader.Close()
	defer writer.Close()
	dir, model := t.TempDir(), reckontest.Start(t, reckontest.Say("Here."))
	cmd := exec.Command("reckon", "ask", "Well?")
	cmd.Env, cmd.Stdout, cmd.Stderr = environment(dir, model.URL), writer, writer
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != 141 {
		t.Errorf("it ended with %v", err)
	}
	cmd = exec.Command("reckon", "runs", "--json")
	cmd.Env = environment(dir, model.URL)
	if out, _ := cmd.Output(); gjson.GetBytes(out, "0.status").Str != "done" {
		t.Errorf("the run was left as %s", out)
	}
}
