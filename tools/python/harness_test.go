package python

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reckon/reckon"
)

var testPython = sync.OnceValues(func() (*installation, error) {
	return locate(context.Background(), cmp.Or(os.Getenv("RECKON_PYTHON"), "python3"))
})

// needs skips a test that the interpreter lacks a package for.
func needs(t testing.TB, packages ...string) *installation {
	t.Helper()
	py, err := testPython()
	if err != nil {
		t.Skip(err)
	}
	for _, name := range packages {
		if py.Packages[name] == "" {
			t.Skipf("needs %s: set RECKON_PYTHON to a Python that has requirements.txt installed", name)
		}
	}
	return py
}

func newSandbox(t testing.TB, cfg Config) *Sandbox {
	t.Helper()
	if _, err := cfg.confinement(); err != nil {
		t.Skip(err)
	}
	if cfg.InstallDir == "" {
		cfg.Python = cmp.Or(cfg.Python, needs(t).Executable)
	}
	s, err := New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return s
}

// plainTools runs tools with none of the agent's checks. agent_test.go goes
// through a real agent.
type plainTools []reckon.Tool

func (d plainTools) Tools() []reckon.Tool { return d }

func (d plainTools) Call(ctx context.Context, name string, input json.RawMessage) (reckon.Output, error) {
	i := slices.IndexFunc(d, func(t reckon.Tool) bool { return t.Name == name })
	if i < 0 {
		return reckon.Output{}, errors.New("no such tool")
	}
	result, err := d[i].Run(ctx, input)
	if out, ok := result.(reckon.Output); ok || err != nil {
		return out, err
	}
	value, err := json.Marshal(result)
	return reckon.Output{Value: value}, err
}

func (d plainTools) CallForTable(ctx context.Context, name string, input json.RawMessage) (reckon.Output, error) {
	return d.Call(ctx, name, input)
}

func tool(name string, run func(ctx context.Context, input json.RawMessage) (any, error)) reckon.Tool {
	return reckon.Tool{Name: name, Run: run, Schema: json.RawMessage(`{"type":"object","properties":{"a":{},"b":{}}}`)}
}

var echo = tool("echo", func(_ context.Context, input json.RawMessage) (any, error) { return input, nil })

// A chat sends the scripts of one conversation.
type chat struct {
	t     testing.TB
	box   *Sandbox
	turn  caller
	tools plainTools

	uploads  map[string]string
	made     []string
	patience time.Duration
}

func newChat(t testing.TB, cfg Config, tools ...reckon.Tool) *chat {
	t.Helper()
	return &chat{t: t, box: newSandbox(t, cfg), turn: caller{conversation: "first"}, tools: tools}
}

func (c *chat) other(id string) *chat {
	return &chat{t: c.t, box: c.box, turn: caller{conversation: id}, tools: c.tools}
}

func (c *chat) job() job {
	return job{c.turn, c.tools, c.box.cfg.inputs(c.uploads), func() []string { return c.made }}
}

func (c *chat) send(ctx context.Context, code string) (reckon.Output, error) {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(c.patience, 2*time.Minute))
	defer cancel()
	defer func() { c.turn.earlier++ }()
	out, err := c.box.run(ctx, c.job(), code)
	c.made = append(c.made, out.Files...)
	return out, err
}

// ok runs a script that must succeed and say each of want.
func (c *chat) ok(code string, want ...string) reckon.Output {
	c.t.Helper()
	out, err := c.send(c.t.Context(), code)
	if err != nil {
		c.t.Fatalf("script:\n%s\nfailed:\n%v", code, err)
	}
	contains(c.t, out.Text, want...)
	return out
}

// fails runs a script that must fail and say each of want.
func (c *chat) fails(code string, want ...string) string {
	c.t.Helper()
	out, err := c.send(c.t.Context(), code)
	if err == nil {
		c.t.Fatalf("script:\n%s\ndid not fail:\n%s", code, out.Text)
	}
	contains(c.t, err.Error(), want...)
	return err.Error()
}

// is runs a script whose whole result must be want.
func (c *chat) is(code, want string) {
	c.t.Helper()
	if got := c.ok(code).Text; got != want {
		c.t.Errorf("script:\n%s\ngave:\n%s\nwant:\n%s", code, got, want)
	}
}

func (c *chat) pid() int {
	c.t.Helper()
	var pid int
	if _, err := fmt.Sscan(c.ok("import os; os.getpid()").Text, &pid); err != nil {
		c.t.Fatal(err)
	}
	return pid
}

func contains(t testing.TB, got string, want ...string) {
	t.Helper()
	for _, w := range want {
		if !strings.Contains(got, w) {
			t.Errorf("%q is missing from:\n%.3000s", w, got)
		}
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("timed out waiting until", what)
		}
	}
}

func writeFile(t testing.TB, path, content string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func holds(t testing.TB, path, want string) {
	t.Helper()
	if got, err := os.ReadFile(path); string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
	}
}
