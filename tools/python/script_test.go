package python

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"

	"github.com/reckon/reckon"
)

func TestOutput(t *testing.T) {
	c := newChat(t, Config{})
	for code, want := range map[string]string{
		"print('a'); print('b', end=''); 1 + 1": "a\nb2",
		"'plain\\ntext'":                        "plain\ntext",
		"x = 1":                                 "[The script ran and printed nothing.]",
		"":                                      "[The script ran and printed nothing.]",
		"import sys; print('e', file=sys.stderr); print('o')":                  "e\no",
		"print('日本 \\ud800')":                                                  `日本 \ud800`,
		"import sys; _ = sys.stdout.buffer.write(b'\\xff')":                    "\uFFFD",
		"import sys; print(1); sys.exit(0)":                                    "1",
		"import sys; print(1); sys.stdout.close()":                             "1",
		"if __name__ == '__main__': print('main')":                             "main",
		"import os; os.write(1, b'stray'); 'framed'":                           "framed",
		"async def main(): return 7\nasyncio.run(main())":                      "7",
		"async def main(): return 8\nmain()":                                   "8",
		"await asyncio.sleep(0)\nawait asyncio.sleep(0, 9)":                    "9",
		"import pickle\nclass A: n = 3\npickle.loads(pickle.dumps(A())).n":     "3",
		"import shutil; open('a','w').write('x'); shutil.copy2('a', 'b')":      "b",
		"import sqlite3; sqlite3.connect('db').execute('create table t(a)');1": "1",
		"import tempfile; f = tempfile.TemporaryFile(); f.write(b'ab')":        "2",
		"await asyncio.to_thread(pow, 2, 70)":                                  "1180591620717411303424",
		"import hashlib, uuid, mimetypes; mimetypes.guess_type('a.csv')[0]":    "text/csv",
	} {
		c.is(code, want)
	}
}

func TestTracebackShowsOnlyTheScripts(t *testing.T) {
	c := newChat(t, Config{})
	c.ok("def parse(s):\n    return json.loads(s)")
	got := c.fails("print('before')\nawait asyncio.sleep(0)\nparse('{')",
		"before\nTraceback", `"<script 2>", line 3`, `"<script 1>", line 2, in parse`, "return json.loads(s)", "JSONDecodeError")
	if strings.Contains(got, ".py") {
		t.Errorf("a library's frames are shown:\n%s", got)
	}
	c.fails("x = 1\ndef (", "line 2", "SyntaxError")
	c.fails("import sys; sys.exit('no data')", "SystemExit: no data")
	c.fails("input()", "EOFError")
	c.fails("raise KeyboardInterrupt", "KeyboardInterrupt")
	if got := c.fails("def f(): f()\nf()", "RecursionError"); len(got) > 1500 {
		t.Errorf("the traceback has %d bytes", len(got))
	}
	c.is("parse('1')", "1")
}

func TestLongOutputKeepsItsEnds(t *testing.T) {
	got := newChat(t, Config{}).fails("print('first'); print('é' * 5_000_000); print('last'); 1/0",
		"first", "bytes of output are left out", "last\nTraceback", "ZeroDivisionError")
	if len(got) > clipHead+clipTail+1000 || !utf8.ValidString(got) {
		t.Errorf("%d bytes, valid UTF-8: %v", len(got), utf8.ValidString(got))
	}
}

func TestLongOutputIsCutBetweenWords(t *testing.T) {
	var c clip
	_, _ = c.Write([]byte(strings.Repeat("123456789012 ", 5000)))
	head, rest, _ := strings.Cut(c.String(), "[")
	_, tail, _ := strings.Cut(rest, "]")
	if left := strings.Fields(strings.ReplaceAll(head+tail, "123456789012", "")); len(left) > 0 || tail == "" {
		t.Errorf("pieces of words: %q", left)
	}
}

func TestCalls(t *testing.T) {
	c := newChat(t, Config{}, echo,
		tool("get-text", func(context.Context, json.RawMessage) (any, error) { return reckon.Output{Text: "[1]"}, nil }),
		tool("list", func(context.Context, json.RawMessage) (any, error) { return nil, errors.New("no shelf") }),
		tool("pay", func(context.Context, json.RawMessage) (any, error) {
			return nil, fmt.Errorf("pay: %w", reckon.ErrApprovalRequired)
		}))
	for code, want := range map[string]string{
		"await echo(a=2**70 + 1, b=[0.1, None, 'é\\n'])":                  `{'a': 1180591620717411303425, 'b': [0.1, None, 'é\n']}`,
		"await echo({'from': 1}, self=2)":                                 "{'from': 1, 'self': 2}",
		"await echo(1, 2)":                                                "{'a': 1, 'b': 2}",
		"import datetime; await echo(a=datetime.date(2024, 1, 2), b={1})": "{'a': '2024-01-02', 'b': [1]}",
		"repr(await get_text())":                                          "'[1]'",
		"try: await list_()\nexcept ToolError as e: print(list(e.args))":  "['no shelf']",
		"echo = 1; del echo; await echo()":                                "{}",
		"asyncio.run(echo(a=1))":                                          "{'a': 1}",

		"rs = await asyncio.gather(*(echo(a=i) for i in range(3000))); [r['a'] for r in rs] == list(range(3000))": "True",
		"rs = await asyncio.gather(*(echo(a='x' * 2**20) for _ in range(20))); sum(len(r['a']) for r in rs)":      "20971520",
		"from concurrent.futures import ThreadPoolExecutor as P\n" +
			"sum(P(4).map(lambda i: asyncio.run(echo(a=i))['a'], range(100)))": "4950",
	} {
		c.is(code, want)
	}
	c.fails("await pay()", "ApprovalRequired: pay")
	c.fails("await echo(1, 2, 3)", "TypeError", "by name")
	c.fails("await echo(a=float('nan'))", "ValueError")
	c.fails("await echo(a=object())", "cannot take a value of type object")
}

func TestDecimalsReachToolsWithAllTheirDigits(t *testing.T) {
	c := newChat(t, Config{}, tool("raw", func(_ context.Context, input json.RawMessage) (any, error) { return string(input), nil }))
	c.is("from decimal import Decimal as D; await raw(a=[D('12345678901234567.89'), D('1E-20'), D('2.00')])", `{"a":[12345678901234567.89,1E-20,2]}`)
	c.fails("await raw(a=D('Infinity'))", "ValueError")
}

func TestTheModelHearsOfImagesThatCodeDoesNotGet(t *testing.T) {
	newChat(t, Config{}, tool("photo", func(context.Context, json.RawMessage) (any, error) {
		return reckon.Output{Text: "Taken.", Attachments: []reckon.Attachment{{Name: "a.png"}}}, nil
	})).ok("await photo()", "Taken.", "photo also returned an image")
}

func TestGatheredCallsOverlap(t *testing.T) {
	var all sync.WaitGroup
	all.Add(5)
	newChat(t, Config{}, tool("meet", func(context.Context, json.RawMessage) (any, error) {
		all.Done()
		all.Wait()
		return 1, nil
	})).is("sum(await asyncio.gather(*(meet() for _ in range(5))))", "5")
}

var hang = tool("hang", func(ctx context.Context, _ json.RawMessage) (any, error) {
	<-ctx.Done()
	return nil, ctx.Err()
})

func TestCallsLeftBehindAreCancelled(t *testing.T) {
	c := newChat(t, Config{}, echo, hang)
	c.ok("x = 1; t = asyncio.ensure_future(hang()); await echo()", "1 tool calls under way")
	c.is("x, await echo(a=2)", "(1, {'a': 2})")
}

// A power never yields, so nothing inside the process could stop it.
func TestCancellingKillsAndKeepsWhatWasPrinted(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	late := errors.New("time is up")
	c := newChat(t, Config{}, tool("stop", func(context.Context, json.RawMessage) (any, error) {
		cancel(late)
		return nil, nil
	}))
	c.ok("x = 1")
	_, err := c.send(ctx, "print('so far'); t = asyncio.ensure_future(stop()); await asyncio.sleep(0); 10**10**9")
	if !errors.Is(err, late) {
		t.Fatalf("err = %v", err)
	}
	contains(t, err.Error(), "so far", "time is up", "variables, imports and files are gone")
	c.fails("x", "NameError", "new interpreter")
}

func TestCrash(t *testing.T) {
	c := newChat(t, Config{})
	c.fails("import os; print('so far'); os._exit(3)", "so far", "crashed", "are gone")
	c.fails("import os; os.abort()", "crashed")
	c.ok("1", "new interpreter")
}

func TestForgedFrames(t *testing.T) {
	c := newChat(t, Config{}, hang)
	const host = "import struct, time; host = hang._host; "
	c.fails(host+"host.send(b'?')", "own channel")
	c.fails(host+"host._out.write(struct.pack('<cIHI', b'c', 1, 0, 2**32 - 1)); host._out.flush(); time.sleep(60)", "under way at once")
	c.fails(host+"\nwhile True: host.send(b'c', b'{}', b'hang')", "under way at once")
}

func TestWithoutConfinementOrPython(t *testing.T) {
	for want, cfg := range map[string]Config{
		"unconfined":              {without: 0xff},
		"does not work as Python": {Python: "/missing/python", Unconfined: true},
	} {
		s, err := New(cfg)
		if err != nil {
			t.Fatal(err)
		}
		s.warm()
		out, err := s.run(t.Context(), job{toolbox: plainTools{}}, "1")
		contains(t, fmt.Sprint(err), "call the tools directly", want)
		contains(t, fmt.Sprint(out.Notes), want)
		_, err = s.Check(t.Context())
		contains(t, fmt.Sprint(err), want)
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	}
}

func TestCheck(t *testing.T) {
	report, err := newSandbox(t, Config{}).Check(t.Context())
	if err != nil || report.Confinement == "none" || report.Python != needs(t).Executable || !strings.HasPrefix(report.Version, "3.") {
		t.Errorf("got %+v, %v", report, err)
	}
}

func TestWarningsOfCallsReachTheModel(t *testing.T) {
	c := newChat(t, Config{}, tool("query", func(context.Context, json.RawMessage) (any, error) {
		return reckon.Output{Value: []byte(`{"notes":["Check this \"join\"."]}`), Notes: []string{`Check this "join".`, "For the user alone."}}, nil
	}))
	c.is("for _ in range(3): await query()", `[Check this "join".]`)
}
