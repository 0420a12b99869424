package ingest

import (
	"context"
	"errors"
	"io"
	"strings"
)

// CSV reads a file whose values are parted by commas, semicolons, tabs or bars.
// It fails with [ErrTooLarge] if it unpacks to more than limit bytes.
func CSV(ctx context.Context, path string, limit int64) ([]*Table, error) {
	return readText(path, limit, func(file textFile) ([]*Table, error) {
		delimiter, err := findDelimiter(file)
		if err != nil {
			return nil, err
		}
		var stray, swallowed tally
		t, err := analyze(ctx, grid{unit: "line", delimiter: delimiter, scan: func(yield func(row) error) error {
			return file.read(func(r io.Reader) error {
				s := splitter{delimiter: delimiter}
				defer func() { stray, swallowed = s.stray, s.swallowed }()
				return s.split(r, yield)
			})
		}})
		if err != nil {
			return nil, err
		}
		t.noteTally(stray, "value", "Quotation marks that do not enclose a whole value were kept as text in %s (%s).")
		t.noteTally(swallowed, "value", "Lines that look like rows stand inside quotation marks and were read as part of %s (%s).")
		return []*Table{t}, nil
	})
}

// oneColumn is the delimiter of a file that has none.
const oneColumn = '\n'

var (
	sepLine     = pattern(`^"?(?i:sep)=([,;\t|])"?\s`)
	commaNumber = pattern(`^[-+]?[\d.]+(,\d+)*(\.\d+)?$`)
	unlikeProse = pattern(`[\t;|"]|,($|\S)|(^|, +)[-+\d.]+(,|$)`)
)

// findDelimiter picks the delimiter that gives most rows the same width. On a
// tie the comma loses, since it is the one that also stands inside numbers.
func findDelimiter(file textFile) (byte, error) {
	const sampleSize = 256 << 10
	var head []byte
	if err := file.read(func(r io.Reader) (err error) {
		head, err = io.ReadAll(io.LimitReader(r, sampleSize))
		return err
	}); err != nil {
		return 0, err
	}
	text := string(head)
	if err := checkText(text); err != nil {
		return 0, err
	}
	if m := sepLine().FindStringSubmatch(text); m != nil {
		return m[1][0], nil
	}
	if end := strings.LastIndexAny(text, "\r\n"); len(text) == sampleSize && end > 0 {
		text = text[:end]
	}
	if isOneColumn(text) {
		return oneColumn, nil
	}
	best, bestScore := byte(oneColumn), 0.0
	for _, delimiter := range []byte("\t;|,") {
		if score := evenness(text, delimiter); score > bestScore {
			best, bestScore = delimiter, score
		}
	}
	return best, nil
}

// checkText refuses what has only the name of a CSV file.
func checkText(head string) error {
	start := strings.ToLower(trim(head[:min(len(head), 200)]))
	switch {
	case start == "" && trim(head) == "":
		return ErrEmpty
	case strings.HasPrefix(head, "PK\x03\x04"):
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
		line = trim(line)
		numbers = numbers && (commaNumber().MatchString(line) || isMissing(line))
		words = words && !unlikeProse().MatchString(line)
	}
	return (numbers || words) && !strings.ContainsAny(lines[0], "\t;|,")
}

// evenness scores a delimiter by the share of rows that it splits, and by the
// share that it splits alike. It is zero if the file seems not to use it.
func evenness(text string, delimiter byte) float64 {
	rows, split, commonest, widths := 0, 0, 0, map[int]int{}
	splitsFirst := false
	s := splitter{delimiter: delimiter}
	_ = s.split(strings.NewReader(text), func(r row) error { // a strings.Reader does not fail
		if r.filled() == 0 || rows == 0 && isComment(r) {
			return nil
		}
		if rows++; len(r.cells) > 1 {
			splitsFirst = splitsFirst || rows == 1
			split++
			widths[len(r.cells)]++
			commonest = max(commonest, widths[len(r.cells)])
		}
		return nil
	})
	// Under a title, a table has a header and rows, to the end or nearly.
	if !splitsFirst && (commonest < 2 || split*2 < rows && commonest < rows-searchRows || split*4 < rows) {
		return 0
	}
	return max(0.01, float64(split+commonest-s.stray.n)/float64(rows))
}
