// Package documents lets an agent search and read the user's documents: Markdown,
// text, YAML, logs, source files, HTML, Word and PDF.
//
// The model is given their names and outlines, and short ones whole. It finds the
// rest with search_documents and read_document, which give pages or lines to cite.
//
// A document of up to 24,000 bytes is given whole, until 48,000 bytes are used. A
// search gives the eight best passages. It matches words, knows English endings,
// and finds Chinese and Japanese without spaces. A read gives the model up to
// 40,000 bytes, and a script the whole range.
//
// In HTML and Word, headings, lists and tables become Markdown, and lines count in
// that text. Clauses keep their numbers, and tracked changes are accepted. A PDF is
// read by page, with its bookmarks as the outline.
//
// A PDF or Word file may have 100 MiB, and a PDF 10,000 pages. A document may have
// 16 MiB of text, and all together 128 MiB. The first 1,000 in a folder are read,
// and one that is added later is found at the next start.
package documents

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/reckon/reckon/internal/datafile"
)

// Limits, in bytes.
const (
	maxFile    = 100 << 20 // of a PDF or a Word file
	maxText    = 16 << 20  // of any other file, and of the text of one of those
	maxLibrary = 128 << 20 // of the text of all documents
)

// Config says which documents to read.
type Config struct {
	// Files has the path of each file by the name that the model is to know it by.
	// Those that are not documents, going by the ending of the name, are passed over.
	Files map[string]string
	// Found lists those of the names that were only found in a folder. Such a file
	// is left out with a note if it cannot be read, where another is an error. And
	// unless it is prose, the model must ask for it, since it may hold anything.
	Found []string
	// Screened lists those of the names that are not to be read if their text seems to
	// hold passwords or keys. That is a problem of the document, and never an error.
	Screened []string
	// Encoding is that of text files which are not Unicode, such as "gbk". Without it they are refused.
	Encoding string
	// CacheDir, if set, keeps the text of PDFs, which are slow to read. A new version
	// of a file replaces the old one, and [Open] removes what has been unused for a week.
	CacheDir string
}

// A Library is a set of documents. It is safe for concurrent use. A file that has
// changed is read again when it is next needed.
type Library struct {
	entries []*entry // sorted by name
	pdf     *pdfReader
}

// Open reads the documents.
func Open(ctx context.Context, cfg Config) (*Library, error) {
	empty := &Library{pdf: &pdfReader{codeCache: cfg.CacheDir}}
	lib, err := empty.With(ctx, cfg)
	if err != nil {
		return nil, errors.Join(err, empty.Close())
	}
	textCache(cfg.CacheDir).Sweep()
	return lib, nil
}

// With returns a library of these documents and more, such as one user's uploads,
// which replace any of the same name. It lasts until l is closed, and needs no closing itself.
func (l *Library) With(ctx context.Context, cfg Config) (*Library, error) {
	byName := map[string]*entry{}
	for _, e := range l.entries {
		byName[e.name] = e
	}
	var added []*entry
	for _, name := range slices.Sorted(maps.Keys(cfg.Files)) {
		if datafile.IsDocument(name) {
			byName[name] = &entry{
				name: name, path: cfg.Files[name], found: slices.Contains(cfg.Found, name), screened: slices.Contains(cfg.Screened, name),
				encoding: cfg.Encoding, cacheDir: cfg.CacheDir, pdf: l.pdf,
			}
			added = append(added, byName[name])
		}
	}
	// Those that were named come first, so that what was only found cannot take their room.
	slices.SortStableFunc(added, byRank)
	if err := load(ctx, added); err != nil {
		return nil, err
	}
	with := &Library{pdf: l.pdf}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		with.entries = append(with.entries, byName[name])
	}
	return with, nil
}

// load reads new entries, as many as fit in maxLibrary.
func load(ctx context.Context, entries []*entry) error {
	var total int
	counted := make(chan struct{}) // closed when the entries so far are in total, so that the same ones always fit
	close(counted)
	group, reading := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, e := range entries {
		earlier, done := counted, make(chan struct{})
		counted = done
		group.Go(func() error {
			defer close(done)
			doc, err := e.document(reading)
			<-earlier
			if err == nil && total+len(doc.text) > maxLibrary {
				err = fmt.Errorf("%s: the documents have more than %d MiB of text in all", e.name, maxLibrary>>20)
				e.doc, e.err = nil, err
			} else if err == nil {
				total += len(doc.text)
			}
			if e.found || errors.Is(err, errSecrets) {
				return nil
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}

// Close frees what reading PDFs takes.
func (l *Library) Close() error { return l.pdf.close() }

// Text returns the whole of a document as it was last read.
func (l *Library) Text(name string) (string, error) {
	i := slices.IndexFunc(l.entries, func(e *entry) bool { return e.name == name })
	if i < 0 {
		return "", fmt.Errorf("there is no document %s", name)
	}
	doc, err := l.entries[i].last()
	if err != nil {
		return "", err
	}
	return doc.text, nil
}

var errSecrets = errors.New("it seems to hold passwords or keys: to use it, name it as a source of its own")

// Withheld returns the names of the screened documents that seemed to hold
// passwords or keys when they were last read. No other tool should get their files.
func (l *Library) Withheld() (names []string) {
	for _, e := range l.entries {
		if _, err := e.last(); errors.Is(err, errSecrets) {
			names = append(names, e.name)
		}
	}
	return names
}

// An Info describes a document.
type Info struct {
	Name    string    `json:"name"`
	Pages   int       `json:"pages,omitempty"` // of a PDF
	Lines   int       `json:"lines,omitempty"` // of any other
	Outline []Heading `json:"outline,omitempty"`
	// Problem says why the document cannot be read, if it cannot.
	Problem string `json:"problem,omitempty"`
}

// A Heading starts a section, at a page of a PDF or at a line of another document. Levels count from 1.
type Heading struct {
	Title string `json:"title"`
	Level int    `json:"level"`
	Page  int    `json:"page,omitempty"`
	Line  int    `json:"line,omitempty"`
}

// List describes the documents as they were last read, in the order of their names.
func (l *Library) List() []Info {
	list := make([]Info, len(l.entries))
	for i, e := range l.entries {
		list[i].Name = e.name
		switch doc, err := e.last(); {
		case err != nil:
			list[i].Problem = err.Error()
		case doc.paged:
			list[i].Outline, list[i].Pages = slices.Clone(doc.outline), doc.parts()
		default:
			list[i].Outline, list[i].Lines = slices.Clone(doc.outline), doc.parts()
		}
	}
	return list
}

// An entry is a file of the library, with what was last read from it.
type entry struct {
	name, path string
	found      bool
	screened   bool
	encoding   string
	cacheDir   string
	pdf        *pdfReader

	mu   sync.Mutex
	file os.FileInfo // when it was read
	doc  *document
	err  error
}

func (e *entry) last() (*document, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.doc, e.err
}

// document returns the file's content as it is now.
func (e *entry) document(ctx context.Context) (*document, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	now, err := os.Stat(e.path)
	if err == nil && os.SameFile(e.file, now) && e.file.Size() == now.Size() && e.file.ModTime().Equal(now.ModTime()) {
		return e.doc, e.err
	}
	var doc *document
	if err == nil {
		doc, err = e.read(ctx, now)
	}
	if err == nil && e.screened && datafile.TextHoldsSecrets(e.name, doc.text) {
		doc, err = nil, errSecrets
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if pathErr, ok := errors.AsType[*os.PathError](err); ok {
		err = pathErr.Err // the name is enough
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", e.name, err)
	}
	e.file, e.doc, e.err = now, doc, err
	return doc, err
}
