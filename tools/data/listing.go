package data

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/reckon/reckon/internal/datafile"
	"github.com/reckon/reckon/internal/spell"
	"github.com/reckon/reckon/tools/data/internal/table"
)

// maxFiles bounds the data files of a folder, and apart from those its documents.
const maxFiles = 1000

// A listing is what a source holds at one moment. Making one imports nothing.
type listing struct {
	files    []file
	withheld []file   // those whose name or text shows secrets, and were not named
	others   []string // the labels of the other files in a folder
	err      error
}

func list(sources []Source) []listing {
	listings := make([]listing, len(sources))
	for i, s := range sources {
		listings[i] = s.list()
	}
	return listings
}

func (s Source) list() (l listing) {
	switch {
	case s.location != nil:
	case s.pattern:
		l.err = l.addMatches(s.path)
	default:
		l.err = l.addPath(s)
	}
	return l
}

func (l *listing) addPath(s Source) error {
	root, err := filepath.EvalSymlinks(s.path)
	if err != nil {
		return err
	}
	if info, err := os.Stat(root); err == nil && info.IsDir() {
		return l.addFolder(s, root)
	}
	f, err := namedFile(s.path, filepath.Base(s.path), s.Name())
	if err == nil {
		l.files = []file{f}
	}
	return err
}

func (l *listing) addFolder(s Source, root string) error {
	var dataFiles, documents int
	err := datafile.Walk(root, func(path string, err error) error {
		label, _ := filepath.Rel(root, path) // both are absolute
		format, _ := datafile.FormatOf(path)
		switch {
		case err != nil:
			l.others = append(l.others, label)
			return nil
		case format != datafile.Unknown && dataFiles == maxFiles:
			return fmt.Errorf("%s has more than %d data files: name a smaller folder", s.path, maxFiles)
		case format != datafile.Unknown:
			dataFiles++
		case datafile.IsDocument(path) && documents < maxFiles:
			documents++
		default:
			l.others = append(l.others, label)
			return nil
		}
		f, err := newFile(path, label, filepath.Join(s.name, filepath.Dir(label), stem(filepath.Base(path))))
		f.optional = true
		if err != nil || l.addUnlessSecret(f.stamped()) != nil {
			l.others = append(l.others, label)
		}
		return nil
	})
	switch {
	case err != nil || l.files != nil:
		return err
	case l.withheld != nil:
		return nothingToRead(s, l.withheld)
	}
	return fmt.Errorf("%s has no document and no %s file", s.path, formatNames)
}

// searched says of each version of a file whether it holds secrets, since the sources are listed for every question.
var searched memo[bool]

// addUnlessSecret adds a file that the user has not named, or withholds it.
func (l *listing) addUnlessSecret(f file) (err error) {
	key := fmt.Sprintln(f.given, f.label, f.stamp)
	secret, known := searched.Get(key)
	if !known {
		if secret, err = datafile.HoldsSecrets(f.given, f.label); err != nil {
			return err
		}
		searched.Put(key, secret)
	}
	if secret {
		l.withheld = append(l.withheld, f)
	} else {
		l.files = append(l.files, f)
	}
	return nil
}

func nothingToRead(s Source, withheld []file) error {
	return fmt.Errorf("%s has nothing to read. %s", s.path, withheldNote(withheld))
}

func withheldNote(files []file) string {
	labels := make([]string, len(files))
	for i, f := range files {
		labels[i] = f.label
	}
	return fmt.Sprintf("Left out for seeming to hold passwords or keys: %s (%s). To use one, name it as a source of its own.",
		spell.Count(len(files), "file"), table.Clip(strings.Join(labels, ", "), 400))
}
