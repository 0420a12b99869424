package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/cmd/reckon/internal/settings"
)

var (
	chatCommand = regexp.MustCompile(`(?m)^  (/\w+)`)
	sourceName  = regexp.MustCompile(`^[A-Za-z_]\w*=`)
	escaped     = regexp.MustCompile(`\\([ ()&'])`)
)

// complete returns the start of a line that is settled, and what its rest could become.
func (c *chat) complete(line string) (settled string, choices []string) {
	command, rest, hasArgument := strings.Cut(line, " ")
	if hasArgument {
		settled = command + " "
	}
	switch {
	case line == "":
	case !hasArgument:
		for _, m := range chatCommand.FindAllStringSubmatch(chatHelp, -1) {
			choices = append(choices, m[1]+" ")
		}
	case command == "/data", command == "/attach":
		settled += sourceName.FindString(rest)
		dir, _ := filepath.Split(line[len(settled):])
		settled += dir
		choices = namesIn(dir, strings.HasPrefix(line[len(settled):], "."))
	case command == "/depth":
		choices = slices.Clone(settings.Depths)
	case command == "/model":
		for _, m := range slices.Concat(claude.Models(), c.config.Models) {
			choices = append(choices, m.ID)
		}
	case (command == "/tables" || command == "/sql") && c.Data != nil:
		settled = line[:strings.LastIndexAny(line, " \n(,.")+1]
		for _, t := range c.Data.Tables() {
			choices = append(choices, t.Name)
		}
	}
	return settled, slices.DeleteFunc(choices, func(choice string) bool { return !strings.HasPrefix(choice, line[len(settled):]) })
}

// namesIn returns what is in a folder, with a slash after each folder.
func namesIn(dir string, hidden bool) (names []string) {
	dir = typedPath(dir + ".")
	entries, _ := os.ReadDir(dir) // what cannot be listed has nothing to offer
	for _, e := range entries {
		name := e.Name()
		if info, err := os.Stat(filepath.Join(dir, name)); err == nil && info.IsDir() {
			name += "/"
		}
		if hidden || name[0] != '.' {
			names = append(names, name)
		}
	}
	return names
}

// typedPath returns the path that a line means. No shell has read it, and a
// terminal quotes or escapes the name of a file that is dropped on it.
func typedPath(text string) string {
	if _, err := os.Stat(text); err == nil {
		return text
	}
	name := sourceName.FindString(text)
	return name + settings.ExpandHome(escaped.ReplaceAllString(strings.Trim(text[len(name):], `'"`), "$1"))
}
