package eval

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"

	"github.com/reckon/reckon/internal/datafile"
)

var sourceName = regexp.MustCompile(`^[A-Za-z_]\w*=`)

// splitSource returns a source's "NAME=", if it has one, and the rest.
func splitSource(source string) (prefix, place string) {
	prefix = sourceName.FindString(source)
	return prefix, source[len(prefix):]
}

func isURL(place string) bool { return strings.Contains(place, "://") }

// digestSource covers the names and contents of files, but only the URL of a
// server. It refuses data among which is one of the files that have the answers.
func digestSource(source string, answers ...fs.FileInfo) (string, error) {
	prefix, place := splitSource(source)
	if isURL(place) {
		return digest(source), nil
	}
	h := sha256.New()
	err := eachFile(place, func(file *os.File, info fs.FileInfo) error {
		if slices.ContainsFunc(answers, func(a fs.FileInfo) bool { return os.SameFile(a, info) }) {
			return fmt.Errorf("the model could read the answers, since %s is among the data: keep the suite and its results outside the data's folder", file.Name())
		}
		fmt.Fprintln(h, info.Name())
		_, err := io.Copy(h, file)
		return err
	})
	return digest(prefix, h.Sum(nil)), err
}

const maxInlined = 500_000 // bytes

// inline returns the data as text for a prompt, or says why it cannot be.
func inline(sources []string) (string, error) {
	var all strings.Builder
	for _, source := range sources {
		prefix, place := splitSource(source)
		if isURL(place) {
			return "", errors.New("a database cannot be put in a prompt")
		}
		err := eachFile(place, func(file *os.File, info fs.FileInfo) error {
			if !datafile.IsPlainText(info.Name()) {
				return fmt.Errorf("%s cannot be put in a prompt, since it is not CSV, JSON or other text", info.Name())
			}
			fmt.Fprintf(&all, "\n\n<data name=%q file=%q>\n", cmp.Or(strings.TrimSuffix(prefix, "="), filepath.Base(place)), info.Name())
			text, err := io.ReadAll(io.LimitReader(decoded(file, unicode.UTF8.NewDecoder()), maxInlined+1))
			fmt.Fprintf(&all, "%s</data>", text)
			if all.Len() > maxInlined {
				return fmt.Errorf("the data is too large for a prompt, at over %d KB", maxInlined/1000)
			}
			// A large file of a folder has not been searched whole, and a prompt shows all of it.
			if file.Name() != place && datafile.TextHoldsSecrets(info.Name(), string(text)) {
				return fmt.Errorf("%s cannot be put in a prompt, since it seems to hold passwords or keys", info.Name())
			}
			return err
		})
		if err != nil {
			return "", err
		}
	}
	return all.String(), nil
}

// eachFile reads a file, or those of a folder that the data tools would, so that every mode has the same data.
func eachFile(root string, read func(*os.File, fs.FileInfo) error) error {
	readFile := func(path string) error {
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() {
			return err
		}
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		return read(file, info)
	}
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return readFile(root)
	}
	return datafile.Walk(root, func(path string, err error) error {
		if format, _ := datafile.FormatOf(path); err != nil || datafile.MayBeSuite(path) || format == datafile.Unknown && !datafile.IsDocument(path) {
			return err
		}
		label, _ := filepath.Rel(root, path) // path is below root
		if secret, err := datafile.HoldsSecrets(path, label); secret || err != nil {
			return err
		}
		return readFile(path)
	})
}
