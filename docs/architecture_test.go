package docs

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestTheDiagramHasEveryPackage(t *testing.T) {
	page, err := os.ReadFile("architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	_, diagram, _ := strings.Cut(string(page), "```text")
	diagram, _, _ = strings.Cut(diagram, "```")
	err = filepath.WalkDir("..", func(path string, d fs.DirEntry, err error) error {
		if err != nil || !d.IsDir() || path == ".." {
			return err
		}
		name := d.Name()
		if name[0] == '.' || name == "bench" || name == "docs" || name == "examples" || name == "testdata" {
			return fs.SkipDir
		}
		if sources, _ := filepath.Glob(filepath.Join(path, "*.go")); sources != nil && !regexp.MustCompile(`(?m)(^|  |[/\[])`+name+`\b`).MatchString(diagram) {
			t.Errorf("the diagram lacks %s", path)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
