package documents

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/reckon/reckon/internal/datafile"
	"github.com/reckon/reckon/internal/textfile"
)

// A document is a file's text, in parts: the pages of a PDF, and otherwise lines.
type document struct {
	text    string
	paged   bool
	starts  []int32 // where each part begins in text, and then its length
	outline []Heading
	index   func() *index
}

func newDocument(text string, paged bool, outline []Heading) *document {
	d := &document{text: text, paged: paged, starts: []int32{0}, outline: outline}
	separator := "\n"
	if paged {
		separator = pageBreak
	}
	var end int32
	for part := range strings.SplitAfterSeq(text, separator) {
		if end += int32(len(part)); part != "" {
			d.starts = append(d.starts, end)
		}
	}
	d.index = sync.OnceValue(func() *index { return newIndex(d) })
	return d
}

func (d *document) parts() int { return len(d.starts) - 1 }

// span returns the text from one part to another, which count from 1.
func (d *document) span(first, last int) string { return d.text[d.starts[first-1]:d.starts[last]] }

// partAt returns the number of the part that has a byte of the text.
func (d *document) partAt(offset int) int {
	i, _ := slices.BinarySearch(d.starts, int32(offset)+1)
	return i
}

func (d *document) unit() string {
	if d.paged {
		return "page"
	}
	return "line"
}

// part returns the page or the line of a heading.
func (h Heading) part() int { return h.Page + h.Line }

func extension(name string) string { return strings.ToLower(path.Ext(name)) }

var errTooMuchText = fmt.Errorf("it has more than %d MiB of text: split it", maxText>>20)

func (e *entry) read(ctx context.Context, file os.FileInfo) (*document, error) {
	ext, limit := extension(e.name), int64(maxText)
	if ext == ".pdf" || ext == ".docx" {
		limit = maxFile
	}
	if !file.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	} else if file.Size() > limit {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB for such a document: split it", limit>>20)
	}
	data, err := os.ReadFile(e.path)
	if err != nil {
		return nil, err
	}
	var text string
	switch ext {
	case ".pdf":
		content, err := e.pdf.read(ctx, e.path, data, e.cacheDir)
		if err != nil {
			return nil, err
		}
		return newDocument(content.Text, true, content.Outline), nil
	case ".docx":
		text, err = fromWord(data)
	case ".html", ".htm":
		text, err = fromHTML(data, e.encoding)
	default:
		text, err = fromText(data, ext, e.encoding)
	}
	if err != nil {
		return nil, err
	}
	if ext == ".docx" || ext == ".html" || ext == ".htm" {
		ext = ".md"
	}
	return newDocument(text, false, outlineOf(text, ext)), nil
}

func fromText(data []byte, ext, encoding string) (string, error) {
	text, err := textfile.Decode(data, encoding)
	// A log may have a stray byte, which is shown as such. In prose it would be a lost £ or ½.
	stray := ext == ".log" && strings.Count(text, "\uFFFD")+strings.Count(text, "\x00") < len(text)/200
	if err != nil && !stray {
		return "", fmt.Errorf("%w, or name its encoding", err)
	}
	return text, nil
}

var (
	markdownHeading = regexp.MustCompile(`^(#{1,6})[ \t]+(\S.*?)[ \t#]*$`)
	underline       = regexp.MustCompile(`^(={3,}|-{3,})$`)
	topKey          = regexp.MustCompile(`^[\pL_][\pL\d_ .-]*:`)
	declaration     = regexp.MustCompile(`^(?i:(?:export |pub |public |async )*(?:def|class|func|function|fn|type|struct|message|create) )[^{]*`)
)

// outlineOf finds the headings of prose, the top keys of YAML, and the declarations of source code.
func outlineOf(text, ext string) (outline []Heading) {
	var number int
	var previous string
	var fenced bool
	add := func(title string, level, line int) {
		outline = append(outline, Heading{Title: fmt.Sprintf("%.120s", strings.TrimSpace(title)), Level: level, Line: line})
	}
	for line := range strings.Lines(text) {
		number++
		switch line = strings.TrimRight(line, " \t\n"); {
		case ext == ".log":
			return nil
		case ext == ".yaml" || ext == ".yml":
			if key := topKey.FindString(line); key != "" {
				add(strings.TrimSuffix(key, ":"), 1, number)
			}
		case !datafile.IsProse(ext):
			if found := declaration.FindString(line); found != "" {
				add(found, 1, number)
			}
		case strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~"):
			fenced, line = !fenced, ""
		case fenced:
		case markdownHeading.MatchString(line):
			m := markdownHeading.FindStringSubmatch(line)
			add(m[2], len(m[1]), number)
			line = ""
		case previous != "" && underline.MatchString(line):
			add(previous, 1+strings.Count(line[:1], "-"), number-1)
			line = ""
		}
		previous = line
	}
	return outline
}
