// Package definitions keeps what a user has asked to be remembered about their
// data, in one Markdown file that they can edit:
//
//	## /data/orders.csv
//	## postgres://shop.example/shop
//
//	- An active customer has ordered in the last 90 days.
//
// A definition holds in a conversation that has any of the sources in the block of
// headings above it, even as part of a folder or a pattern, or a file of such a folder
// or pattern. Those above all headings always hold.
package definitions

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/reckon/reckon/internal/textfile"
)

const (
	heading  = "## "
	preamble = "# Definitions that reckon remembers. Each holds for the data named above it. Edit them freely.\n"
	maxSize  = 2000 // bytes of one definition
)

var (
	title      = regexp.MustCompile(`^#+ `)
	pastedMark = regexp.MustCompile(`^([-*+#]+)\x{A0}`) // text from a web page has no-break spaces
	bullet     = regexp.MustCompile(`^[-*+][ \t]+`)
)

// A File is the path of a file of definitions, which need not exist.
type File string

func (f File) read() ([]byte, error) {
	data, err := os.ReadFile(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return data, err
}

// For returns the definitions that hold for any of the sources, each once.
func (f File) For(sources []string) ([]string, error) {
	data, err := f.read()
	if err != nil {
		return nil, err
	}
	text, err := textfile.Decode(data, "")
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f, err)
	}
	var all []string
	holds, afterHeading, inDefinition := true, false, false
	for line := range strings.Lines(text) {
		line = pastedMark.ReplaceAllString(line, "$1 ")
		content := strings.TrimSpace(line)
		switch name, isHeading := strings.CutPrefix(content, heading); {
		case isHeading:
			name = strings.TrimSuffix(strings.TrimSpace(name), "/")
			matches := slices.ContainsFunc(sources, func(s string) bool { return covers(name, s) || filepath.IsAbs(s) && covers(s, name) })
			holds, afterHeading, inDefinition = matches || holds && afterHeading, true, false
		case !holds || content == "" || title.MatchString(content):
			// A heading whose definitions were deleted must not join the next.
			afterHeading, inDefinition = false, false
		case inDefinition && !bullet.MatchString(line):
			all[len(all)-1] += " " + content
		default:
			all, afterHeading, inDefinition = append(all, bullet.ReplaceAllString(content, "")), false, true
		}
	}
	var distinct []string
	for _, definition := range all {
		if !slices.Contains(distinct, definition) {
			distinct = append(distinct, definition)
		}
	}
	return distinct, nil
}

// covers reports whether a source is the other, or a folder or a pattern that has it.
func covers(source, other string) bool {
	matches, _ := filepath.Match(source, other) // a name that is no pattern matches nothing
	return source == other || strings.HasPrefix(other, source+"/") || matches && filepath.IsAbs(source)
}

// Add keeps a definition for the sources. It only appends, so nothing that the user or another process wrote is lost.
func (f File) Add(sources []string, definition string) error {
	definition = strings.Join(strings.Fields(definition), " ")
	switch {
	case len(sources) == 0:
		return errors.New("a definition is remembered with the data that it is about, and there is none: add --data")
	case definition == "" || len(definition) > maxSize:
		return fmt.Errorf("a definition has 1 to %d bytes; give a longer text with --context", maxSize)
	}
	existing, err := f.read()
	if err != nil {
		return err
	} else if !utf8.Valid(existing) {
		return fmt.Errorf("%s is not in UTF-8, so nothing can be added: save it as UTF-8", f)
	}
	var headings, addition string
	for _, source := range sources {
		headings += heading + strings.ReplaceAll(source, "\n", " ") + "\n"
	}
	if len(existing) == 0 {
		addition = preamble
	} else if existing[len(existing)-1] != '\n' {
		addition = "\n"
	}
	// The file's last section may be for just these sources.
	if i := strings.LastIndex(string(existing), "\n\n"+headings+"\n"); i < 0 || strings.Contains(string(existing[i+len(headings):]), "\n"+heading) {
		addition += "\n" + headings + "\n"
	}
	if err := os.MkdirAll(filepath.Dir(string(f)), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(string(f), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(addition + "- " + definition + "\n")
	return errors.Join(err, file.Close())
}
