package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/reckon/reckon/reckontest"
)

var (
	savedFile = regexp.MustCompile("(?s)Save this as `([^`]+)`[^\n]*\n\n```\\w*\n(.*?)```")
	console   = regexp.MustCompile("(?s)```console\n(.*?)```")
	// varying matches what differs from one run to the next: ids, times and costs.
	varying = regexp.MustCompile(`\b[a-z2-7]{12}\b|[\d.]+ ?(?:[µm]?s)\b|\$0\.\d+|[\d,]+ (?:in|out|thinking)\b|\d+% cached`)
)

// The commands that the manual shows, run in their order, print what it shows.
func TestTheManualShowsRealOutput(t *testing.T) {
	t.Parallel()
	const tutorial = "../../docs/tutorial-analyst.md"
	read := func(path string) string {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	for _, page := range []string{tutorial, "../../README.md"} {
		dir, srv := t.TempDir(), reckontest.Start(t, turns(read("testdata/tutorial.turns"))...)
		for _, file := range savedFile.FindAllStringSubmatch(read(tutorial), -1) {
			if err := os.WriteFile(filepath.Join(dir, file[1]), []byte(file[2]), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		text := console.ReplaceAllStringFunc(read(page), func(shown string) string {
			got := "```console\n"
			for line := range strings.Lines(shown) {
				if command, ok := strings.CutPrefix(line, "$ "); ok {
					cmd := exec.CommandContext(t.Context(), "sh", "-c", command)
					cmd.Dir, cmd.Env = dir, append(environment(dir, srv.URL), "RECKON_CODE=off")
					output, err := cmd.CombinedOutput()
					if got += line + strings.ReplaceAll(string(output), dir+"/", ""); err != nil {
						t.Errorf("%s: %v\n%s", command, err, output)
					}
				}
			}
			if got += "```"; varying.ReplaceAllString(got, "") == varying.ReplaceAllString(shown, "") {
				return shown
			} else if !*update {
				t.Errorf("%s shows\n%s\nbut the output is\n%s\nRun: go test ./cmd/reckon -run Manual -update", page, shown, got)
			}
			return got
		})
		if len(srv.Requests()) == 0 {
			t.Errorf("%s shows no run", page)
		}
		if *update {
			if err := os.WriteFile(page, []byte(text), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
}
