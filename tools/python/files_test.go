package python

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/reckon/reckon"
)

func outIn(dir string) func(string) string { return func(string) string { return dir } }

func TestFilesNeverReplaceTheUsers(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out")
	c := newChat(t, Config{Out: outIn(out)})
	c.ok("import os, tempfile; t = tempfile.mkstemp()\ndef put(name, text):\n  with open(name, 'w') as f: f.write(text)")
	if _, err := os.Stat(out); err == nil {
		t.Error("the folder was made with nothing to put in it")
	}

	got := c.ok("os.mkdir('sub'); put('sub/a.csv', 'one')", "Saved for the user: sub/a.csv")
	mine := filepath.Join(out, "sub", "a.csv")
	if !slices.Equal(got.Files, []string{mine}) {
		t.Errorf("files = %q", got.Files)
	}
	if got := c.ok("pass"); got.Files != nil {
		t.Errorf("unchanged files came again: %q", got.Files)
	}
	c.ok("put('sub/a.csv', 'second')")
	holds(t, mine, "second")

	writeFile(t, mine, "edited by the user")
	c.fails("put('sub/a.csv', 'the third'); 1/0", "Saved for the user: sub/a-2.csv")
	holds(t, mine, "edited by the user")
	holds(t, filepath.Join(out, "sub", "a-2.csv"), "the third")
}

func TestFilesLeftOpenAreWrittenOut(t *testing.T) {
	out := t.TempDir()
	c := newChat(t, Config{Out: outIn(out)})
	c.ok("import csv; w = csv.writer(open('rows.csv', 'w')); w.writerow([1, 2])", "rows.csv is still open")
	holds(t, filepath.Join(out, "rows.csv"), "1,2\r\n")
	c.is("w.writerow([3]); del w", "[Saved for the user: rows.csv]")
	holds(t, filepath.Join(out, "rows.csv"), "1,2\r\n3\r\n")
}

func TestFilesFollowNoLinkAndStayInside(t *testing.T) {
	top := t.TempDir()
	out, canary := filepath.Join(top, "out"), writeFile(t, filepath.Join(top, "canary"), "safe")
	if err := os.MkdirAll(filepath.Join(out, "inner"), 0o755); err != nil {
		t.Fatal(err)
	}
	for name, target := range map[string]string{"link": canary, "up": top, "alias": "inner", "dangling": filepath.Join(top, "new")} {
		if err := os.Symlink(target, filepath.Join(out, name)); err != nil {
			t.Fatal(err)
		}
	}
	c := newChat(t, Config{Out: outIn(out)}, echo)
	got := c.ok(fmt.Sprintf(`
for name in ['link', 'dangling', 'up/canary', 'alias/x', '../canary', %q, '.bashrc', 'a/.git/config', 'a\x1b[2J', '', 'a//b']:
    echo._host.send(b'f', b'bad', name.encode())`, canary))
	if want := []string{filepath.Join(out, "link-2"), filepath.Join(out, "dangling-2")}; !slices.Equal(got.Files, want) {
		t.Errorf("files = %q, want %q", got.Files, want)
	}
	holds(t, canary, "safe")
	if beside, _ := os.ReadDir(top); len(beside) != 2 {
		t.Errorf("beside the folder: %v", beside)
	}
}

func TestSavingIsBounded(t *testing.T) {
	c := newChat(t, Config{Out: outIn(t.TempDir()), Disk: 1 << 20})
	c.ok("import os; open('a', 'wb').write(bytes(700_000))", "Saved")
	c.ok("os.rename('a', 'b')", "b was not saved", "may save 1 MiB")
	if got := c.ok("for i in range(300): open(f'n{i}', 'w').close()", "Only the first"); len(got.Files) != maxFiles || len(got.Notes) != 1 {
		t.Errorf("%d files, and the notes %q", len(got.Files), got.Notes)
	}
}

func TestFigures(t *testing.T) {
	needs(t, "matplotlib")
	c := newChat(t, Config{Out: outIn(t.TempDir())})
	for _, step := range []struct {
		code string
		want []string
	}{
		{"import matplotlib.pyplot as plt; _ = plt.plot([1, 2])", []string{"figure-1.png"}},
		{"pass", nil},
		{"plt.plot([1]); plt.show(); plt.close(); plt.plot([2]); plt.show()", []string{"figure-2.png", "figure-3.png"}},
		{"plt.plot([1]); plt.savefig('sales.png'); plt.show()", []string{"sales.png"}},
		{"plt.plot([1]); plt.savefig('closed.png'); plt.close()", []string{"closed.png"}},
		{"import matplotlib; matplotlib.use('Agg'); plt.plot([1]); plt.savefig('agg.png')", []string{"agg.png"}},
		{"matplotlib.use('Agg'); plt.plot([1]); plt.show(); plt.close()", []string{"figure-4.png"}},
	} {
		got := c.ok(step.code)
		var names []string
		for _, a := range got.Attachments {
			names = append(names, a.Name)
			if _, err := png.Decode(bytes.NewReader(a.Data)); err != nil {
				t.Errorf("%s: %v", a.Name, err)
			}
		}
		if !slices.Equal(names, step.want) || len(got.Files) != len(names) {
			t.Errorf("%s\nshows %q and saves %q, want %q", step.code, names, got.Files, step.want)
		}
	}
	if out, err := c.send(t.Context(), "plt.plot([1]); 1/0"); err == nil || out.Files != nil {
		t.Errorf("a failed script's figure: %q, %v", out.Files, err)
	}
}

// parquet returns a tool that gives, as a table, what a script has saved as t.parquet.
func parquet(out string) reckon.Tool {
	return tool("table", func(context.Context, json.RawMessage) (any, error) {
		path := filepath.Join(out, "temporary")
		return reckon.Output{Table: path}, os.Link(filepath.Join(out, "t.parquet"), path)
	})
}

func TestDataFrames(t *testing.T) {
	needs(t, "pandas", "pyarrow")
	out := t.TempDir()
	c := newChat(t, Config{Out: outIn(out)}, parquet(out), echo,
		tool("give", func(_ context.Context, input json.RawMessage) (any, error) {
			var in struct{ A json.RawMessage }
			err := json.Unmarshal(input, &in)
			return in.A, err
		}))
	c.ok(`
import datetime, numpy as np, pandas as pd, pyarrow as pa, pyarrow.parquet as pq
from decimal import Decimal as D
pq.write_table(pa.table({
    'id': [2**53 + 1, None], 'day': [datetime.date(2024, 2, 1), None], 'price': [D('19.99'), D('0.07')],
    'total': pa.array([D(2**60 + 1), None], pa.decimal128(38, 0)), 'long': [D('12345678901234567.89'), None],
    'mass': [3750, None],
}), 't.parquet')`)
	c.is("df = await table.df(); int(df.id[0]), int(df.total[0]), df.day.dt.month.tolist()[0] == 2, df.price.tolist(), df.long[0]",
		"(9007199254740993, 1152921504606846977, True, [19.99, 0.07], Decimal('12345678901234567.89'))")
	// What NumPy cannot hold breaks a regression.
	c.is("[m.dtype == np.float64 for m in (df.mass, (await give.df(a={'m': [3750, None]})).m)]", "[True, True]")
	if _, err := os.Stat(filepath.Join(out, "temporary")); err == nil {
		t.Error("the table's file was left behind")
	}

	for value, want := range map[string]string{
		"[{'n': 2**53 + 1, 'x': 0.5}, {'x': 1}]":            "{'n': [9007199254740993, None], 'x': [0.5, 1.0]}",
		"{'columns': ['n'], 'rows': [[1]], 'notes': ['']}":  "{'n': [1]}",
		"{'columns': ['n'], 'rows': []}":                    "{'n': []}",
		"{'symbol': 'A', 'closes': [{'n': 1}], 'tags': []}": "{'n': [1]}",
		"{'n': [1, 2], 'm': [3, 4]}":                        "{'n': [1, 2], 'm': [3, 4]}",
		"{'n': 1, 's': 'a'}":                                "{'n': [1], 's': ['a']}",
		"{'n': 1, 'notes': ['a']}":                          "{'n': [1], 'notes': [['a']]}",
		"{'count': 0, 'items': []}":                         "{}",
		"[]":                                                "{}",
	} {
		c.is("(await give.df(a="+value+")).to_dict('list')", want)
	}
	c.fails("await give.df(a=1)", "no table")
	c.is("await echo(a=[np.int64(1), np.arange(2), pd.NA, np.datetime64('2024-01-02', 'ns')], b=df[['price']])",
		"{'a': [1, [0, 1], None, '2024-01-02T00:00:00.000000000'], 'b': [{'price': 19.99}, {'price': 0.07}]}")
	c.is("sums = pd.DataFrame({'k': ['a', 'b'], 'v': [1, None]}).groupby('k').max(); await echo(a=sums, b=sums.reset_index()[1:])",
		"{'a': [{'k': 'a', 'v': 1.0}, {'k': 'b', 'v': None}], 'b': [{'k': 'b', 'v': None}]}")
	c.ok("pd.DataFrame({'revenue': [215938000123.45, 12345678.91, 1 / 3, None]})", "215938000123.45", "12345678.91", "0.3333333", "NaN")
	c.is("'...' in repr(pd.DataFrame({f'column_{i}': [i] for i in range(25)}))", "False")
	c.is("str(pd.Timestamp('2024-07-01', tz='Europe/Paris').utcoffset())", "2:00:00")
}
