package eval

import (
	"bytes"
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

// The extensions of data that can go in a prompt, and of the rest that the data tools take from a folder.
var (
	jsonFormats   = []string{".json", ".jsonl", ".ndjson"}
	textFormats   = append([]string{".csv", ".tsv", ".tab", ".psv"}, jsonFormats...)
	binaryFormats = []string{".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".pq", ".sqlite", ".sqlite3", ".db", ".db3", ".gz"}
)

func hasExt(path string, formats []string) bool {
	return slices.Contains(formats, strings.ToLower(filepath.Ext(path)))
}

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
	var all bytes.Buffer
	for _, source := range sources {
		prefix, place := splitSource(source)
		if isURL(place) {
			return "", errors.New("a database cannot be put in a prompt")
		}
		err := eachFile(place, func(file *os.File, info fs.FileInfo) error {
			plain := datafile.IsDocument(info.Name()) && !hasExt(info.Name(), []string{".docx", ".pdf"})
			if !plain && !hasExt(info.Name(), textFormats) {
				return fmt.Errorf("%s cannot be put in a prompt, since it is not CSV, JSON or other text", info.Name())
			}
			fmt.Fprintf(&all, "\n\n<data name=%q file=%q>\n", cmp.Or(strings.TrimSuffix(prefix, "="), filepath.Base(place)), info.Name())
			_, err := all.ReadFrom(io.LimitReader(decoded(file, unicode.UTF8.NewDecoder()), maxInlined+1))
			if all.WriteString("</data>"); all.Len() > maxInlined {
				return fmt.Errorf("the data is too large for a prompt, at over %d KB", maxInlined/1000)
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
	if info, err := os.Stat(root); err == nil && info.IsDir() {
		root += string(filepath.Separator) // so that a link to a folder is followed
	}
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch hidden := err == nil && datafile.Hidden(entry.Name()); {
		case err != nil:
			return err
		case path == root:
		case hidden && entry.IsDir():
			return fs.SkipDir
		case hidden, datafile.MayBeSuite(path), !hasExt(path, textFormats) && !hasExt(path, binaryFormats) && !datafile.IsDocument(path):
			return nil
		}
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
	})
}
