package ingest

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/reckon/reckon/tools/data/internal/layout"
	"github.com/reckon/reckon/tools/data/internal/literal"
	"github.com/reckon/reckon/tools/data/internal/table"
)

// CSV reads a file whose values are parted by commas, semicolons, tabs or bars,
// or a log, which is a table of lines.
func CSV(ctx context.Context, path string, o Options) (*File, error) {
	r := newReading(ctx, o)
	return r.readText(path, r.readCSV)
}

func (r *reading) readCSV(file textFile) (*File, error) {
	const sampleSize = 256 << 10
	head, err := file.head(sampleSize)
	if err == nil {
		err = checkText(head)
	}
	if err != nil {
		return nil, err
	}
	if end := strings.LastIndexAny(head, "\r\n"); len(head) == sampleSize && end > 0 {
		head = head[:end]
	}
	delimiter := findDelimiter(head)
	if isLog(head) || delimiter == oneColumn && strings.HasSuffix(strings.TrimSuffix(file.path, ".gz"), ".log") {
		return r.readLog(file)
	}
	var stray, swallowed tally
	g := &grid{unit: "line", delimiter: delimiter}
	g.scan = func(yield func(layout.Row) error) error {
		return file.read(func(text io.Reader) error {
			s := splitter{delimiter: g.delimiter}
			defer func() { stray, swallowed = s.stray, s.swallowed }()
			return s.split(cancellable{r.ctx, text}, yield)
		})
	}
	tables, lines, err := r.readStream(g)
	if err != nil {
		return nil, err
	}
	f := &File{Tables: tables}
	for _, t := range tables {
		t.noteTally(stray, "value", "Quotation marks that do not enclose a whole value were kept as text in %s (%s).")
		t.noteTally(swallowed, "value", "Lines that look like rows stand inside quotation marks and were read as part of %s (%s).")
	}
	if slices.ContainsFunc(tables, func(t *Table) bool { return t.Partial }) {
		f.Cells, err = r.cellsOfLines(lines)
	}
	return f, err
}

// A cancellable reader fails once its context is done.
type cancellable struct {
	ctx context.Context
	io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.Reader.Read(p)
}

// logLine starts with a level, or has a time near its start and then words with no separator between them.
var logLine = table.Pattern(`^\[?(TRACE|DEBUG|INFO|WARN|WARNING|ERROR|FATAL|CRITICAL)\]?[: ][^,;|\t]+$|` +
	`^[^,;|\t"]{0,80}\d\d:\d\d:\d\d([.,:]\d+)?[^,;|\t ]* +([AP]M +)?[^,;|\t ]+ +[^,;|\t ]`)

// isLog reports whether text starts with a line of a log, and has many more.
// The others may be the rest of a message, or a stack trace.
func isLog(text string) bool {
	const logSample = 200 // lines
	lines, entries := 0, 0
	for line := range strings.Lines(strings.TrimSpace(text)) {
		lines++
		if logLine().MatchString(line) {
			entries++
		}
		if entries == 0 || lines == logSample {
			break
		}
	}
	return entries > 0 && entries*4 >= lines
}

func (r *reading) readLog(file textFile) (*File, error) {
	l := r.newLoader("line")
	l.names = []string{"line"}
	l.table.notef("The file was read as a log, with a row for each line. Take lines apart with regexp_extract.")
	t, err := l.load(func() error {
		return file.read(func(text io.Reader) error {
			s := splitter{delimiter: oneColumn, verbatim: true}
			return s.split(text, func(r layout.Row) error {
				if r.Width() == 0 {
					return nil
				}
				return l.add(r)
			})
		})
	})
	return &File{Tables: []*Table{t}}, err
}

// oneColumn is the delimiter of a file that has none.
const oneColumn = '\n'

var (
	sepLine     = table.Pattern(`^"?(?i:sep)=([,;\t|])"?\s`)
	commaNumber = table.Pattern(`^[-+]?[\d.]+(,\d+)*(\.\d+)?$`)
	unlikeProse = table.Pattern(`[\t;|"]|,($|\S)|(^|, +)[-+\d.]+(,|$)`)
)

// findDelimiter picks the delimiter that gives most rows the same width. On a
// tie the comma loses, since it is the one that also stands inside numbers.
func findDelimiter(text string) byte {
	if m := sepLine().FindStringSubmatch(text); m != nil {
		return m[1][0]
	}
	if isOneColumn(text) {
		return oneColumn
	}
	best, bestScore := byte(oneColumn), 0.0
	for _, delimiter := range []byte("\t;|,") {
		if score := evenness(text, delimiter); score > bestScore {
			best, bestScore = delimiter, score
		}
	}
	return best
}

// checkText refuses what has only the name of a CSV file.
func checkText(head string) error {
	start := strings.ToLower(literal.Trim(head[:min(len(head), 200)]))
	switch {
	case start == "" && literal.Trim(head) == "":
		return ErrEmpty
	case strings.HasPrefix(head, "PK\x03\x04"), strings.HasPrefix(head, "\xd0\xcf\x11\xe0"):
		return errors.New("this is a zip archive or a workbook, not text: if it is a workbook, name it .xlsx")
	case strings.HasPrefix(start, "<!doctype html"), strings.HasPrefix(start, "<html"):
		return errors.New("this is a web page, not a table: the download may have failed")
	case strings.Count(head, "\x00") > len(head)/4:
		return errors.New("this is binary data, or UTF-16 without a byte-order mark: save it as UTF-8")
	}
	return nil
}

// isOneColumn reports whether text is one name above numbers such as 1,5 or
// words such as "Smith, John", which would otherwise pass for a title above two columns.
func isOneColumn(text string) bool {
	lines := strings.FieldsFunc(text, func(r rune) bool { return r == '\n' || r == '\r' })
	if len(lines) == 0 { // the first row is longer than the sample
		return false
	}
	numbers, words := true, true
	for _, line := range lines[1:] {
		line = literal.Trim(line)
		numbers = numbers && (commaNumber().MatchString(line) || literal.IsMissing(line))
		words = words && !unlikeProse().MatchString(line)
	}
	return (numbers || words) && !strings.ContainsAny(lines[0], "\t;|,")
}

// evenness scores a delimiter by the share of rows that it splits, and by the
// share that it splits alike. It is zero if the file seems not to use it.
func evenness(text string, delimiter byte) float64 {
	rows, split, commonest, widths := 0, 0, 0, map[int]int{}
	runs, padding, last := 0, 0, 0
	splitsFirst := false
	s := splitter{delimiter: delimiter}
	_ = s.split(strings.NewReader(text), func(r layout.Row) error { // a strings.Reader does not fail
		if r.Width() == 0 || rows == 0 && layout.IsComment(r) {
			return nil
		}
		rows++
		if len(r.Cells) > 1 {
			splitsFirst = splitsFirst || rows == 1
			split++
			widths[len(r.Cells)]++
			commonest = max(commonest, widths[len(r.Cells)])
			if len(r.Cells) == last { // as in a file of several tables
				runs++
			}
			if delimiter == '\t' && slices.ContainsFunc(r.Cells, isBesideSeparator) {
				padding++
			}
		}
		last = len(r.Cells)
		if rows == sampleRows {
			return table.ErrEnough
		}
		return nil
	})
	// Under a title, a table has a header and rows, to the end or nearly, unless others follow it.
	const titles = 40 // lines at most
	fewSplit := split*4 < rows || split*2 < rows && commonest < rows-titles
	if !splitsFirst && (commonest < 2 || split*8 < rows || fewSplit && runs < 2) {
		return 0
	}
	return max(0.01, float64(split+max(commonest, runs)-s.stray.n-padding)/float64(rows))
}

// sampleRows is how many rows decide the delimiter.
const sampleRows = 1000

// isBesideSeparator finds what is left of a row that was split at a tab which only pads a value.
func isBesideSeparator(c table.Cell) bool { return c.Text != strings.Trim(c.Text, ",;") }
