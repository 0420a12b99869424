package outdir_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/reckon/reckon/internal/outdir"
)

func TestANameIsNotTrusted(t *testing.T) {
	for name, want := range map[string]string{
		"chart.png": "chart.png", "../../up.csv": "up.csv", "/": "file", "..": "file", "": "file", ".bashrc": "bashrc",
		`..\a:b` + "\x1b.txt": "_a_b_.txt", strings.Repeat("é", 300) + "x.csv": strings.Repeat("é", 97) + "x.csv",
	} {
		dir := filepath.Join(t.TempDir(), "new")
		if got, err := outdir.Save(dir, name, strings.NewReader("content")); err != nil || got != filepath.Join(dir, want) {
			t.Errorf("%q: got %q, %v; want %q", name, got, err, want)
		}
	}
}

func TestNothingIsOverwritten(t *testing.T) {
	dir, own := t.TempDir(), filepath.Join(t.TempDir(), "own.csv")
	if err := errors.Join(os.WriteFile(own, []byte("own"), 0o600), os.Symlink(own, filepath.Join(dir, "a.csv"))); err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{"a-2.csv", "a-3.csv"} {
		got, err := outdir.Save(dir, "a.csv", strings.NewReader(want))
		if content, _ := os.ReadFile(got); err != nil || filepath.Base(got) != want || string(content) != want {
			t.Errorf("got %q with %q, %v; want %s", got, content, err, want)
		}
	}
	if content, _ := os.ReadFile(own); string(content) != "own" {
		t.Errorf("the link's target now holds %q", content)
	}
}

func TestHalfAFileIsNotKept(t *testing.T) {
	dir := t.TempDir()
	_, err := outdir.Save(dir, "a.csv", iotest.TimeoutReader(strings.NewReader("half")))
	if left, _ := os.ReadDir(dir); !errors.Is(err, iotest.ErrTimeout) || len(left) > 0 {
		t.Errorf("got %v, and %v is left", err, left)
	}
}
