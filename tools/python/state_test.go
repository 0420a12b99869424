package python

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestModelHearsOfMissingPackagesFirst(t *testing.T) {
	c := newChat(t, Config{})
	py, err := c.box.python(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	py.Packages = map[string]string{"numpy": "2.0", "scikit_learn": "1.9", "pip": "25"}
	told := c.box.state(t.Context(), c.job(), "")
	contains(t, told, "with numpy 2.0, scikit-learn 1.9; it lacks pandas, matplotlib")
	c.is("1", "1")
	if now := c.box.state(t.Context(), c.job(), told); now != told {
		t.Errorf("nothing has changed, but the model is told %q", now)
	}
}

func TestModelHearsOfAMissingFontFirst(t *testing.T) {
	c := newChat(t, Config{InstallDir: t.TempDir()})
	for font, want := range map[string]string{"": noFont, "/fonts/cjk.ttc": ""} {
		c.box.cfg.font = font
		if got := c.box.state(t.Context(), c.job(), ""); got != want {
			t.Errorf("with the font %q, the model is told %q", font, got)
		}
	}
}

func TestANewInterpreterGetsTheEarlierFiles(t *testing.T) {
	out := t.TempDir()
	writeFile(t, filepath.Join(out, "private.txt"), "the user's own")
	before := newChat(t, Config{Out: outIn(out)})
	before.ok("import os, pathlib; os.mkdir('sub'); x = pathlib.Path('sub/a.csv').write_text('one')")

	after := newChat(t, Config{Out: outIn(out)})
	after.turn, after.made = before.turn, before.made
	after.made = append(after.made, writeFile(t, filepath.Join(t.TempDir(), "elsewhere"), ""))
	told := after.box.state(t.Context(), after.job(), "")
	contains(t, told, "Every variable, function and import", `again: "sub/a.csv".`)
	if got := after.ok("import os; sorted(os.listdir()), open('sub/a.csv').read()", "(['data', 'sub'], 'one')"); got.Files != nil {
		t.Errorf("saved again: %q", got.Files)
	}
	if now := after.box.state(t.Context(), after.job(), told); now != told {
		t.Errorf("the interpreter lives, but the model is told %q", now)
	}
	after.box.Drop("first")
	if now := after.box.state(t.Context(), after.job(), told); now == told || !strings.Contains(now, lossNotice) {
		t.Errorf("after a second loss the model is told %q", now)
	}
}

func TestRecordedPathsAreFoundAgain(t *testing.T) {
	for _, c := range []struct{ dir, path, want string }{
		{"/a/out/id", "/a/out/id/sub/x", "/a/out/id sub/x"},
		{"/a/out/id", "out/id/sub/x", "/a/out/id sub/x"},
		{"/a/out/id", "/a/out/origin/sub/x", "/a/out/origin sub/x"},
		{"/a/id/out", "sub/x", "/a/id/out sub/x"},
		{"/a/id/out", "/a/id/uploads/x", "/a/id/out /a/id/uploads/x"}, // which is no name, so it is passed over
	} {
		if folder, name := whereSaved(c.dir, "id", c.path); folder+" "+name != c.want {
			t.Errorf("%v: got %s %s", c, folder, name)
		}
	}
}
