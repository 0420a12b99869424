package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

// reference returns the help of every command. A group of flags stands once, and is named after that.
func reference(t *testing.T) string {
	root := newRoot()
	var page strings.Builder
	firstUnder := map[string]string{}
	for _, cmd := range append([]*cobra.Command{root}, root.Commands()...) {
		var help strings.Builder
		fresh := newRoot()
		fresh.SetOut(&help)
		fresh.SetArgs(append(strings.Fields(cmd.CommandPath())[1:], "--help"))
		if err := fresh.Execute(); err != nil {
			t.Fatal(err)
		}
		var sections, shared []string
		for section := range strings.SplitSeq(strings.TrimSpace(help.String()), "\n\n") {
			heading, _, isList := strings.Cut(section, ":\n  -")
			switch {
			case firstUnder[section] == "", heading == "Flags":
				sections, firstUnder[section] = append(sections, section), cmd.Name()
			case isList:
				shared = append(shared, heading)
			}
		}
		for line := range strings.Lines(help.String()) {
			if len([]rune(line)) > 81 {
				t.Errorf("the help of %s is wider than 80 columns: %s", cmd.Name(), line)
			} else if strings.HasSuffix(line, "--\n") {
				t.Errorf("the help of %s breaks the name of a flag: %s", cmd.Name(), line)
			}
		}
		fmt.Fprintf(&page, "\n## %s\n\n```text\n%s\n```\n", cmd.CommandPath(), strings.Join(sections, "\n\n"))
		if len(shared) > 0 {
			fmt.Fprintf(&page, "\nIt also takes these groups of flags: %s.\n", strings.Join(shared, "; "))
		}
	}
	return page.String()
}

func TestReferenceIsTheHelp(t *testing.T) {
	const path, heading = "../../docs/flags.md", "\n## reckon\n"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	intro, _, _ := strings.Cut(string(page), heading)
	want := intro + reference(t)
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if string(page) != want {
		t.Error("docs/flags.md differs from --help; run: go test ./cmd/reckon -run Reference -update")
	}
}
