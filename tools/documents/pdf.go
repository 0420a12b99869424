package documents

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/klippa-app/go-pdfium"
	pdfErrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/responses"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/reckon/reckon/internal/datafile"
)

const (
	pageBreak  = "\f" // ends each page of a PDF's text
	maxPages   = 10_000
	pdfTimeout = 2 * time.Minute
	pdfMemory  = 1 << 30
)

// A pdfReader runs PDFium as WebAssembly, so that a hostile file reaches no
// memory or file of this process. It is compiled at the first PDF.
type pdfReader struct {
	codeCache string

	mu     sync.Mutex
	pool   pdfium.Pool
	closed bool
}

type pdfContent struct {
	Text    string
	Outline []Heading
}

func (r *pdfReader) started() (pdfium.Pool, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return nil, errors.New("the documents are closed")
	} else if r.pool != nil {
		return r.pool, nil
	}
	config := wazero.NewRuntimeConfig().WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling).
		WithMemoryLimitPages(pdfMemory >> 16).WithCloseOnContextDone(true)
	if r.codeCache != "" {
		if cache, err := wazero.NewCompilationCacheWithDir(r.codeCache); err == nil { // otherwise it is only slower
			config = config.WithCompilationCache(cache)
		}
	}
	var err error
	r.pool, err = webassembly.Init(webassembly.Config{
		Context:  experimental.WithCompilationWorkers(context.Background(), runtime.GOMAXPROCS(0)),
		MaxTotal: runtime.GOMAXPROCS(0), RuntimeConfig: config, Stdout: io.Discard, Stderr: io.Discard,
		FSConfig: wazero.NewFSConfig(), // the default is the whole disk
	})
	return r.pool, err
}

func (r *pdfReader) close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	pool := r.pool
	r.pool, r.closed = nil, true
	if pool == nil {
		return nil
	}
	return pool.Close()
}

// textCache returns the texts of PDFs in a folder.
func textCache(dir string) datafile.Cache { return datafile.Cache{Path: dir, Prefix: "pdf1-"} }

// read returns the text and outline of the PDF at path, which holds data, from cacheDir if they are there.
func (r *pdfReader) read(ctx context.Context, path string, data []byte, cacheDir string) (content pdfContent, err error) {
	if cacheDir == "" {
		return r.parse(ctx, data)
	}
	// A failure of the cache only makes the next time slower.
	path, _ = filepath.Abs(path)
	cache := textCache(cacheDir)
	cached := cache.Entry([]byte(path), data)
	if saved, err := os.ReadFile(cached); err == nil && json.Unmarshal(saved, &content) == nil { // half a file is no JSON
		datafile.Touch(cached)
		return content, nil
	}
	cache.Sweep(cached)
	content, err = r.parse(ctx, data)
	if err == nil && os.MkdirAll(cacheDir, 0o700) == nil {
		saved, _ := json.Marshal(content) // it is strings and integers
		_ = os.WriteFile(cached, saved, 0o600)
	}
	return content, err
}

func (r *pdfReader) parse(ctx context.Context, data []byte) (content pdfContent, err error) {
	pool, err := r.started()
	if err != nil {
		return content, err
	}
	instance, err := pool.GetInstanceWithContext(ctx)
	if err != nil {
		return content, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, pdfTimeout, fmt.Errorf("reading it took more than %v", pdfTimeout))
	defer cancel()
	disarm := context.AfterFunc(ctx, func() { _ = instance.Kill() }) // extract then fails
	content, err = extract(instance, data)
	if !disarm() {
		return content, context.Cause(ctx)
	}
	_ = instance.Close() // its memory goes with it in any case
	return content, err
}

// PDFium ends lines as Windows does, and marks a hyphen that breaks a word.
var pdfMarks = strings.NewReplacer("\r\n", "\n", "\x02", "-", "\uFFFE", "-", pageBreak, "\n", "\x00", "")

func extract(instance pdfium.Pdfium, data []byte) (content pdfContent, err error) {
	opened, err := instance.OpenDocument(&requests.OpenDocument{File: &data})
	if errors.Is(err, pdfErrors.ErrPassword) {
		return content, errors.New("it has a password: save it without one")
	} else if err != nil {
		return content, fmt.Errorf("it cannot be read as a PDF: %w", err)
	}
	count, err := instance.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: opened.Document})
	if err != nil {
		return content, err
	} else if count.PageCount > maxPages {
		return content, fmt.Errorf("it has more than %d pages: split it", maxPages)
	}
	var text strings.Builder
	for i := range count.PageCount {
		page, err := instance.GetPageText(&requests.GetPageText{Page: requests.Page{ByIndex: &requests.PageByIndex{Document: opened.Document, Index: i}}})
		if err != nil {
			return content, fmt.Errorf("page %d cannot be read: %w", i+1, err)
		}
		text.WriteString(pdfMarks.Replace(page.Text) + pageBreak)
		if text.Len() > maxText {
			return content, errTooMuchText
		}
	}
	content.Text = text.String()
	if strings.TrimSpace(content.Text) == "" {
		return content, errors.New("it has no text, as a scan has none: attach it to a question, so that the model sees its pages")
	}
	if marks, err := instance.GetBookmarks(&requests.GetBookmarks{Document: opened.Document}); err == nil { // the text will do without
		content.Outline = slices.DeleteFunc(headings(marks.Bookmarks, 1), func(h Heading) bool { return h.Page < 1 || h.Page > count.PageCount })
		slices.SortStableFunc(content.Outline, func(a, b Heading) int { return a.Page - b.Page })
	}
	return content, nil
}

func headings(marks []responses.GetBookmarksBookmark, level int) (outline []Heading) {
	for _, m := range marks {
		if to := cmp.Or(m.DestInfo, cmp.Or(m.ActionInfo, new(responses.ActionInfo)).DestInfo); to != nil {
			outline = append(outline, Heading{Title: fmt.Sprintf("%.120s", strings.Join(strings.Fields(m.Title), " ")), Level: level, Page: to.PageIndex + 1})
		}
		outline = append(outline, headings(m.Children, level+1)...)
	}
	return outline
}
