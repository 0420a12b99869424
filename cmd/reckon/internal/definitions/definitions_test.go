package definitions

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func (f File) expect(t *testing.T, sources, want string) {
	t.Helper()
	if got, err := f.For(strings.Fields(sources)); strings.Join(got, "|") != want || err != nil {
		t.Errorf("for %q: got %q, %v; want %q", sources, got, err, want)
	}
}

func TestDefinitionsStayWithTheirData(t *testing.T) {
	f := File(filepath.Join(t.TempDir(), "new", "definitions.md"))
	f.expect(t, "/a.csv", "")
	for _, add := range [][2]string{{"/a.csv /b.csv", "one"}, {"/a.csv /b.csv", "two\n## /c.csv"}, {"/b.csv", "three"}, {"/a.csv /b.csv", "one"}} {
		if err := f.Add(strings.Fields(add[0]), add[1]); err != nil {
			t.Fatal(err)
		}
	}
	f.expect(t, "/a.csv", "one|two ## /c.csv")
	f.expect(t, "/b.csv /d.csv", "one|two ## /c.csv|three")
	f.expect(t, "/c.csv", "")
	if text, _ := os.ReadFile(string(f)); strings.Count(string(text), "\n## /a.csv") != 2 {
		t.Errorf("the file is:\n%s", text)
	}
	if f.Add(nil, "x") == nil || f.Add([]string{"/a.csv"}, " ") == nil {
		t.Error("a definition without data or words was kept")
	}
}

func TestTheSameDataByAnotherName(t *testing.T) {
	f := File(filepath.Join(t.TempDir(), "definitions.md"))
	for _, source := range []string{"/sales/orders.csv", "/logs/day_*.csv", "postgres://host/shop"} {
		if err := f.Add([]string{source}, source); err != nil {
			t.Fatal(err)
		}
	}
	f.expect(t, "/sales", "/sales/orders.csv")
	f.expect(t, "/sales/*.csv", "/sales/orders.csv")
	f.expect(t, "/logs/day_1.csv", "/logs/day_*.csv")
	f.expect(t, "/sale /sales/returns.csv /logs/night_1.csv postgres://host", "")
}

func TestAFileThatWasEdited(t *testing.T) {
	f := File(filepath.Join(t.TempDir(), "definitions.md"))
	if err := os.WriteFile(string(f), []byte("\uFEFFAlways.\r\n\r\n## /exports/\r\n- A long\r\n  one.\r\n- Another."), 0o644); err != nil {
		t.Fatal(err)
	}
	if err := f.Add([]string{"/exports2/a.csv"}, "New."); err != nil {
		t.Fatal(err)
	}
	f.expect(t, "", "Always.")
	f.expect(t, "/exports/april.csv", "Always.|A long one.|Another.")
	f.expect(t, "/exports2/a.csv", "Always.|New.")
}

func TestAnEmptiedSectionDoesNotJoinTheNext(t *testing.T) {
	f := File(filepath.Join(t.TempDir(), "definitions.md"))
	if err := os.WriteFile(string(f), []byte("## /a.csv\n\n##\u00a0/b.csv\n\n### Money\n* One.\n* Two.\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	f.expect(t, "/a.csv", "")
	f.expect(t, "/b.csv", "One.|Two.")
}

func TestUTF16IsReadAndLeftWhole(t *testing.T) {
	f := File(filepath.Join(t.TempDir(), "definitions.md"))
	if err := os.WriteFile(string(f), []byte("\xff\xfe\xa3\x005\x00"), 0o644); err != nil {
		t.Fatal(err)
	}
	if f.Add([]string{"/a.csv"}, "New.") == nil {
		t.Error("UTF-8 was added to it")
	}
	f.expect(t, "/a.csv", "£5")
}
