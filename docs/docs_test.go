// Package docs holds the manual, and the tests that keep it true.
package docs

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"unicode"
)

// pages returns each Markdown page by its path.
func pages(t *testing.T) map[string]string {
	t.Helper()
	paths, _ := filepath.Glob("*.md")
	all := map[string]string{}
	for _, p := range append(paths, "../README.md", "../CONTRIBUTING.md", "../CHANGELOG.md", "../examples/README.md", "../bench/race/README.md") {
		text, err := os.ReadFile(p)
		if err != nil {
			t.Fatal(err)
		}
		all[filepath.Clean(p)] = string(text)
	}
	return all
}

var (
	fence   = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```")
	link    = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`)
	heading = regexp.MustCompile(`(?m)^#+ (.+)$`)
)

func TestLinksLeadSomewhere(t *testing.T) {
	all := pages(t)
	for page, text := range all {
		for _, m := range link.FindAllStringSubmatch(fence.ReplaceAllString(text, ""), -1) {
			target := page
			if m[1] != "" {
				target = strings.TrimPrefix(filepath.Join(filepath.Dir(page), m[1]), "../docs/")
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if m[2] != "" && !anchors(all[target])[m[2]] {
				t.Errorf("%s: %s has no heading #%s", page, target, m[2])
			}
		}
	}
}

func anchors(text string) map[string]bool {
	found := map[string]bool{}
	for _, m := range heading.FindAllStringSubmatch(text, -1) {
		found[strings.Map(func(r rune) rune {
			switch {
			case r == ' ' || r == '-':
				return '-'
			case unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_':
				return unicode.ToLower(r)
			}
			return -1
		}, m[1])] = true
	}
	return found
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	all := pages(t)
	for page := range all {
		if filepath.Dir(page) == "." && !strings.Contains(all["../README.md"], "(docs/"+page) {
			t.Errorf("the README has no link to %s", page)
		}
	}
}

// A fragment may leave out its imports, its error handling, and the reader's own variables.
var excused = regexp.MustCompile(`not used|^undefined: \w+$|missing return|return values`)

func TestGoSnippetsTypeCheck(t *testing.T) {
	const module = "github.com/reckon/reckon"
	imports := []string{"context", "encoding/json", "errors", "fmt", "log", "log/slog", "net/http", "os", "regexp", "testing", "time", module}
	for p := range strings.FieldsSeq("audit bulk claude cloud cluster eval journal journal/journaltest reckontest record redact server telemetry uistream tools/data tools/documents tools/skills tools/jsondoc tools/market tools/mcp tools/python") {
		imports = append(imports, module+"/"+p)
	}
	listing, err := exec.CommandContext(t.Context(), "go", append([]string{"list", "-export", "-deps", "-f", "{{.ImportPath}}={{.Export}}"}, imports...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	compiled := map[string]string{}
	for line := range strings.Lines(string(listing)) {
		name, file, _ := strings.Cut(strings.TrimSpace(line), "=")
		compiled[name] = file
	}
	var preamble strings.Builder
	for _, p := range imports {
		fmt.Fprintf(&preamble, "import %s %q; ", path.Base(p), p)
	}
	preamble.WriteString("var (ctx context.Context; agent *reckon.Agent; conv *reckon.Conversation); ")

	files := token.NewFileSet()
	load := importer.ForCompiler(files, "gc", func(p string) (io.ReadCloser, error) { return os.Open(compiled[p]) })
	checked := 0
	for page, text := range pages(t) {
		for _, at := range fence.FindAllStringSubmatchIndex(text, -1) {
			code := text[at[4]:at[5]]
			if text[at[2]:at[3]] != "go" || page == goTutorial {
				continue
			}
			whole, opening, closing := strings.HasPrefix(code, "package "), "", ""
			if !whole {
				if opening = "package p; " + preamble.String(); !strings.HasPrefix(code, "func ") {
					opening, closing = opening+"func _() error {", "}"
				}
			}
			source := fmt.Sprintf("%s\n//line %s:%d\n%s%s", opening, page, strings.Count(text[:at[4]], "\n")+1, code, closing)
			file, err := parser.ParseFile(files, "", source, 0)
			if err != nil {
				t.Error(err)
				continue
			}
			config := types.Config{Importer: load, Error: func(err error) {
				if message := err.(types.Error).Msg; whole || !excused.MatchString(message) { //nolint:errorlint // as go/types promises
					t.Error(err)
				}
			}}
			_, _ = config.Check("p", files, []*ast.File{file}, nil) // each error has been reported
			checked++
		}
	}
	if checked < 10 {
		t.Errorf("only %d snippets were found", checked)
	}
}

const goTutorial = "tutorial-go.md"

func TestTheGoTutorialPassesItsTest(t *testing.T) {
	root, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	dir, overlay := t.TempDir(), map[string]string{}
	write := func(name string, content []byte) string {
		if err := os.WriteFile(filepath.Join(dir, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
		return filepath.Join(dir, name)
	}
	for _, file := range regexp.MustCompile("(?s)Save this as `([^`]+)`:\n\n```go\n(.*?)```").FindAllStringSubmatch(pages(t)[goTutorial], -1) {
		overlay[filepath.Join(root, "shop", file[1])] = write(file[1], []byte(file[2]))
	}
	listing, _ := json.Marshal(map[string]any{"Replace": overlay})
	binary := filepath.Join(dir, "shop.test")
	for _, command := range [][]string{{"go", "test", "-c", "-vet=off", "-o", binary, "-overlay", write("overlay.json", listing), "../shop"}, {binary, "-test.v"}} {
		output, err := exec.CommandContext(t.Context(), command[0], command[1:]...).CombinedOutput()
		if err != nil || command[0] == binary && !strings.Contains(string(output), "--- PASS") {
			t.Fatalf("%v\n%s", err, output)
		}
	}
}
