//go:build unix

package main

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"

	"github.com/reckon/reckon/internal/corpus"
	"github.com/reckon/reckon/reckontest"
)

// A terminal is the command on a pseudo-terminal of 80 columns, with a scripted model.
type terminal struct {
	*testing.T
	model *reckontest.Server
	cmd   *exec.Cmd
	tty   *os.File
	ended chan struct{}

	mu      sync.Mutex
	written strings.Builder
	seen    int // of its text, by expect
}

func startTerminal(t *testing.T, script []reckontest.Turn, env []string, args ...string) *terminal {
	t.Parallel()
	term := &terminal{T: t, model: reckontest.Start(t, script...), cmd: exec.Command("reckon", args...), ended: make(chan struct{})}
	term.cmd.Dir = t.TempDir()
	term.cmd.Env = append(append(environment(term.cmd.Dir, term.model.URL), "TERM=xterm-256color", "TMPDIR="+term.cmd.Dir, "RECKON_CODE=off", "RECKON_TOOLS=json"), env...)
	var err error
	if term.tty, err = pty.StartWithSize(term.cmd, &pty.Winsize{Cols: 80, Rows: 24}); err != nil {
		t.Fatal(err)
	}
	go func() {
		defer close(term.ended)
		_, _ = io.Copy(term, term.tty) // it ends with an error when the command does
		_ = term.cmd.Wait()            // exits reads the code
	}()
	t.Cleanup(func() {
		_ = term.cmd.Process.Kill()
		term.tty.Close()
		<-term.ended
	})
	return term
}

func (t *terminal) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.written.Write(p)
}

func (t *terminal) raw() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.written.String()
}

// expect waits for each text to be written, after the one before.
func (t *terminal) expect(texts ...string) {
	t.Helper()
	for _, text := range texts {
		found := eventually(func() bool {
			i := strings.Index(ansi.Strip(t.raw())[t.seen:], text)
			if i >= 0 {
				t.seen += i + len(text)
			}
			return i >= 0
		})
		if !found {
			t.Fatalf("%q never came:\n%s", text, ansi.Strip(t.raw()))
		}
	}
}

// answer types once the editor has shown a prompt, so that the terminal is in raw mode.
func (t *terminal) answer(prompt, keys string) {
	t.Helper()
	t.expect(prompt)
	t.press(keys)
}

func (t *terminal) press(keys string) {
	t.Helper()
	if _, err := t.tty.WriteString(keys); err != nil {
		t.Fatal(err)
	}
}

func (t *terminal) exits(code int) {
	t.Helper()
	ended := eventually(func() bool {
		select {
		case <-t.ended:
			return true
		default:
			return false
		}
	})
	if !ended || t.cmd.ProcessState.ExitCode() != code {
		t.Fatalf("ended: %v, want exit code %d:\n%s", ended, code, ansi.Strip(t.raw()))
	}
}

const hostile = `think Now \e]0;title\e\ and \e[2J.
call validate_json {"json_string": "\u001b[2J"}

say # Totals\n\n| Name | Sum |\n|---|--:|\n| **a** | 1,200 |\n\nDone \e[2J \u009b2J &#27;[2J`

func TestTerminalRendersAndObeysNothing(t *testing.T) {
	term := startTerminal(t, turns(hostile), nil, "ask", "--verify=off", "Sum it")
	term.expect("∴ Now ␛]0;title", "validate_json", "Totals", "Name    Sum", "a     1,200", "Done ␛[2J", "2 rounds · 1 call · $0.0")
	term.exits(0)
	// Colours, erasing the progress and moving over it are all that is ever sent.
	ours := regexp.MustCompile(`\x1b\[([\d;]*m|J|\d+A)`)
	if rest := ours.ReplaceAllString(term.raw(), ""); strings.ContainsAny(rest, "\x1b\u009b") {
		t.Errorf("the terminal got %q", rest)
	}
	if !strings.Contains(term.raw(), "\x1b[32m") {
		t.Error("there is no colour")
	}
}

func TestAWaitCountsDown(t *testing.T) {
	script := []reckontest.Turn{reckontest.Fail(529, "Overloaded").Times(2), reckontest.Fail(529, "Overloaded").RetryAfter(5 * time.Minute)}
	term := startTerminal(t, script, nil, "ask", "Sum it")
	term.expect("Overloaded: trying again in 29")
	term.press("\x03")
	term.exits(130)
	if n := strings.Count(term.raw(), "HTTP 529"); n != 1 {
		t.Errorf("the error was spelled out %d times", n)
	}
}

func TestNoColor(t *testing.T) {
	term := startTerminal(t, turns(hostile), []string{"NO_COLOR=1"}, "ask", "--verify=off", "Sum it")
	term.exits(0)
	if colour := regexp.MustCompile(`\x1b\[(\d+;)*3\d[;m]`).FindString(term.raw()); colour != "" {
		t.Errorf("the terminal got %q", colour)
	}
}

func TestCtrlCWhileThinking(t *testing.T) {
	term := startTerminal(t, turns("think Weighing it all up \nstall"), nil, "ask", "Why?")
	term.expect("Weighing it all", "Thinking · round 1")
	term.press("\x03")
	term.expect("cancelled", "To go on: reckon resume ")
	term.exits(130)
}

func TestApprovals(t *testing.T) {
	term := startTerminal(t, turns(`call validate_json {"json_string": "/etc/passwd"}

call validate_json {"json_string": "2"}

call validate_json {"json_string": "3"}

call validate_json {"json_string": "4"}

say Checked.`), nil, "ask", "--confirm", "validate_json", "Check")
	term.expect("validate_json needs approval", `json_string: "/etc/passwd"`) // not redacted
	term.answer("Run it?", "n\r")
	term.answer("Tell the model why", "Not that file\r")
	term.expect(`json_string: "2"`)
	term.answer("Run it?", "y\r")
	term.expect(`json_string: "3"`)
	term.answer("Run it?", "a\r")
	term.expect("Checked.")
	term.exits(0)
	for i, want := range []string{"refused this call: Not that file", `"valid":true`, `"valid":true`, `"valid":true`} {
		if got := term.model.Requests()[i+1].Results[0].Text; !strings.Contains(got, want) {
			t.Errorf("call %d gave %s", i+1, got)
		}
	}
}

func TestTypingAheadApprovesNothing(t *testing.T) {
	typed := make(chan struct{})
	script := []reckontest.Turn{reckontest.Reply(reckontest.Wait(typed), reckontest.Call("validate_json", `{"json_string": "1"}`))}
	term := startTerminal(t, script, nil, "ask", "--confirm", "validate_json", "Check")
	term.press("yes\r")
	term.expect("yes")
	close(typed)
	term.answer("Run it?", "\x04")
	term.exits(4)
}

func TestCtrlDLeavesACallWaiting(t *testing.T) {
	term := startTerminal(t, turns(`call validate_json#toolu_1 {"json_string": "1"}`), nil, "ask", "--confirm", "validate_json", "Check")
	term.answer("Run it?", "\x04")
	term.expect("--approve toolu_1")
	term.exits(4)
}

func TestPlanIsEdited(t *testing.T) {
	term := startTerminal(t, turns("say 1. Count the apples.\n\nsay Seven."), []string{"EDITOR=sed -i.old s/apples/pears/"}, "ask", "--plan", "How many?")
	term.expect("Plan", "Count the apples.")
	term.answer("Carry it out?", "e\r")
	term.expect("Count the pears.")
	term.answer("Carry it out?", "y\r")
	term.expect("Seven.")
	term.exits(0)
	if note := term.model.Last().Note; !strings.Contains(note, "Count the pears.") {
		t.Errorf("the model was told %q", note)
	}
}

func TestPlanIsRejected(t *testing.T) {
	term := startTerminal(t, turns("say 1. Count."), nil, "ask", "--plan", "How many?")
	term.answer("Carry it out?", "no\r")
	term.expect("the plan was rejected")
	term.exits(130)
}

func TestTypingSteersARun(t *testing.T) {
	typed := make(chan struct{})
	script := []reckontest.Turn{reckontest.Reply(reckontest.Think("Adding it up "), reckontest.Wait(typed), reckontest.Text("Forty.")), reckontest.Say("Thirty.")}
	term := startTerminal(t, script, nil, "chat")
	term.answer("›", "How many?\r")
	term.answer("Adding it", "Not this\x15Leave out 北京x\x7f\r")
	term.expect("› Leave out 北京", "The model reads this")
	term.press("/tab")
	term.expect("A command waits")
	close(typed)
	term.expect("Thirty.", "2 rounds", "› /tab")
	if sent := term.model.Last().Body(); !strings.Contains(sent, "Leave out 北京") || strings.Contains(sent, "Not this") || strings.Contains(sent, "北京x") {
		t.Errorf("the model got %s", sent)
	}
}

func TestTabCompletes(t *testing.T) {
	term := startTerminal(t, nil, nil, "chat")
	for _, name := range []string{"my data/sales 1.csv", "my data/sales 2.csv"} {
		path := filepath.Join(term.cmd.Dir, name)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte("n\n4200\n"), 0o600) != nil {
			t.Fatal(path)
		}
	}
	term.answer("›", "/da\tsold=my\t\t")
	term.answer("sales 1.csv sales 2.csv", "2\t\r")
	term.expect("Added sold.")
	term.answer("›", "/sql SELECT n + 1 FROM so\t\r")
	term.expect("4201")
	term.answer("›", "\x04")
	term.exits(0)
}

func TestTheModelAsksInAChat(t *testing.T) {
	const ask = `call ask_user {"question": "Net or gross?", "choices": ["Net", "Gross"]}`
	script := turns(ask + "\n\n" + `call query_database {"sql": "SELECT 'after the answer'"}` + "\n\nsay Done.\n\n" + ask)
	term := startTerminal(t, script, nil, "chat")
	term.answer("›", "Revenue?\r")
	term.expect("2. Gross")
	term.answer("Your answer ›", "2\r")
	term.expect("Done.", "3 rounds")
	term.answer("›", "/sql\r")
	term.expect("SELECT 'after the answer'")
	term.answer("›", "And costs?\r")
	term.answer("Your answer ›", "\x04")
	term.expect("/resume goes on")
	term.answer("›", "\x04")
	term.exits(0)
	if got := term.model.Requests()[1].Results[0].Text; got != "Gross" {
		t.Errorf("the model got %q", got)
	}
}

func TestAnOpenChatIsKeptWarm(t *testing.T) {
	if !corpus.Size(false, true) {
		t.Skip("it takes five minutes, so it needs RECKON_FULL")
	}
	term := startTerminal(t, turns("say Forty.\n\nsay Fifty."), nil, "chat")
	term.answer("›", "How many?\r")
	term.expect("Forty.", "1 round")
	time.Sleep(310 * time.Second)
	term.answer("›", "And now?\r")
	term.expect("Keeping the cache warm cost $0.0", "Fifty.")
	if sent := term.model.Requests(); len(sent) != 3 || sent[2].Usage.CacheRead != sent[0].Usage.CacheWrite5m {
		t.Errorf("%d requests, of which the last used %+v", len(sent), sent[len(sent)-1].Usage)
	}
}

func TestChat(t *testing.T) {
	term := startTerminal(t, turns("say Forty.\n\nthink Slowly does it \nstall\n\nsay Fifty.\n\nsay Sixty."), nil, "chat")
	term.answer("›", "\x1b[200~多少\n第二行\x1b[201~\r") // a paste of two lines is one question
	term.expect("Forty.", "1 round")
	term.answer("›", "/dep\tdeep\r")
	term.expect("The depth is deep.")
	term.answer("›", "And now?\r")
	term.answer("Slowly does", "\x03next")
	term.expect("cancelled", "› next")
	term.press("\x03/resume\r") // Ctrl-C clears the line
	term.expect("Fifty.", "in all")
	term.answer("›", "\x1b[A\x1b[A\r")
	term.expect("Sixty.", "in all")
	term.answer("›", "/report\r")
	term.expect("report.html")
	term.answer("›", "\x04")
	term.expect("To go on: reckon chat ")
	term.exits(0)

	sent := term.model.Requests()
	if first, last := sent[0], sent[3]; first.Question != "多少\n第二行" || last.Question != "And now?" || last.Effort != "high" {
		t.Errorf("asked %q, and last %q with effort %s", first.Question, last.Question, last.Effort)
	}
	if pages, _ := filepath.Glob(filepath.Join(term.cmd.Dir, "reckon-out", "*", "report.html")); len(pages) != 1 {
		t.Errorf("reports: %v", pages)
	}
}
