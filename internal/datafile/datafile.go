// Package datafile holds what the tools and an evaluation must agree on
// about a folder of data, and the cache of its files. It is apart from the
// data tools because they need cgo.
package datafile

import (
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// Hidden reports whether a file or folder of that name is passed over: a hidden
// one, a lock file of Excel, or what an archiver, npm, Python or an earlier run has made.
func Hidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$") ||
		slices.Contains([]string{"__MACOSX", "node_modules", "__pycache__", "reckon-out"}, name)
}

// Walk calls visit for each file below a folder, less hidden ones and the side
// files of SQLite, and with an error for each subfolder that cannot be read. It
// stops when visit fails.
func Walk(folder string, visit func(path string, err error) error) error {
	folder += string(filepath.Separator) // so that a link to a folder is followed
	return filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case path == folder:
			return err
		case Hidden(entry.Name()) && entry.IsDir():
			return fs.SkipDir
		case Hidden(entry.Name()), entry.IsDir() && err == nil, strings.HasSuffix(path, "-wal"), strings.HasSuffix(path, "-shm"):
			return nil
		}
		return visit(path, err)
	})
}

var (
	proseExtensions = strings.Fields(".md .markdown .txt .text .rst .adoc .org .html .htm .docx .pdf")
	codeExtensions  = strings.Fields(`.tex .yaml .yml .toml .xml .log .sql .py .r .jl .go .js .jsx .ts .tsx .java .kt .scala
		.c .h .cc .cpp .cs .rs .rb .php .swift .sh .proto .graphql .lkml`)
)

func extension(name string) string { return strings.ToLower(filepath.Ext(name)) }

// IsDocument reports whether a file of that name is for reading rather than for
// queries: prose, settings, a log or source code.
func IsDocument(name string) bool {
	return IsProse(name) || slices.Contains(codeExtensions, extension(name))
}

// IsProse reports whether a document of that name is written for people.
func IsProse(name string) bool { return slices.Contains(proseExtensions, extension(name)) }

// IsPlainText reports whether a file of that name is data or a document whose bytes are its text.
func IsPlainText(name string) bool {
	format, zipped := FormatOf(name)
	return format.IsText() && !zipped || IsDocument(name) && extension(name) != ".docx" && extension(name) != ".pdf"
}

// MayBeSuite reports whether a file is YAML. An evaluation passes over those in a
// folder of data, since its suite or another may be among them, with the answers.
func MayBeSuite(name string) bool { return extension(name) == ".yaml" || extension(name) == ".yml" }

var plainName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\pL\pN_./()=-]+( [\pL\pN_./()=-]+){0,3}$`) })

// List quotes the first names of files, for a system message. Anyone may have
// chosen a name, so one that could be a sentence is only counted.
func List(names []string) string {
	var quoted []string
	for _, name := range names {
		if len(quoted) < 30 && len(name) <= 80 && plainName().MatchString(name) {
			quoted = append(quoted, strconv.Quote(name))
		}
	}
	if more := len(names) - len(quoted); more > 0 {
		quoted = append(quoted, strconv.Itoa(more)+" not named here")
	}
	return strings.Join(quoted, ", ")
}
