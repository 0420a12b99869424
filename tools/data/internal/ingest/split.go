package ingest

import (
	"fmt"
	"io"
	"strings"

	"github.com/reckon/reckon/tools/data/internal/layout"
	"github.com/reckon/reckon/tools/data/internal/literal"
	"github.com/reckon/reckon/tools/data/internal/table"
	"github.com/reckon/reckon/tools/data/internal/workbook"
)

// A splitter parts CSV into rows. encoding/csv will not do: it either refuses
// a stray quotation mark or lets it swallow the rows that follow. Here a value
// is quoted only if a quotation mark also ends it; any other is plain text.
type splitter struct {
	delimiter byte
	verbatim  bool  // quotation marks mean nothing
	stray     tally // values that open a quotation and do not end with it
	swallowed tally // quoted values with lines in them that look like rows

	window
	line  int // lines before text
	width int // of the last row
	cells []table.Cell

	padded bool // a value has had spaces before it
}

func (s *splitter) split(r io.Reader, yield func(layout.Row) error) error {
	for !s.final {
		if len(s.text) > maxRow {
			return fmt.Errorf("line %d starts a row of more than %d MB: a quotation mark may be left open", s.line+1, maxRow>>20)
		}
		if err := s.extend(r); err != nil {
			return err
		}
		for s.text != "" {
			number := s.line + 1
			if !s.next() {
				break
			}
			if err := yield(layout.Row{Number: number, Cells: s.cells}); err != nil {
				return err
			}
		}
	}
	return nil
}

// next takes one row off the text, or reports that it needs more to tell.
func (s *splitter) next() bool {
	text, at, lines := s.text, 0, 1
	stray, swallowed := s.stray, s.swallowed
	s.cells = s.cells[:0]
	for {
		for at < len(text) && s.pads(text[at]) {
			at, s.padded = at+1, true
		}
		value, end, opens := "", -1, at < len(text) && text[at] == '"' && !s.verbatim
		if opens {
			value, end = s.quoted(text, at+1)
			if end == len(text) && !s.final {
				return false
			}
		}
		if end < 0 {
			end = s.endOfValue(text, at)
			value = text[at:end]
			if opens {
				stray.add(s.line+lines, value)
			} else if strings.HasPrefix(value, `="`) && strings.HasSuffix(value[2:], `"`) {
				value = value[2 : len(value)-1] // how exports keep leading zeros from Excel
			}
		} else if strings.IndexByte(value, '\n') >= 0 || strings.IndexByte(value, '\r') >= 0 {
			value = lineEnds.Replace(value)
			if s.looksLikeRows(value) {
				swallowed.add(s.line+lines, value)
			}
			lines += strings.Count(value, "\n")
		}
		if end >= len(text)-1 && !s.final {
			return false // the value, or the \r\n after it, may go on
		}
		if len(s.cells) <= workbook.MaxColumns { // one too many gets the row refused
			s.cells = append(s.cells, textCell(literal.Trim(value)))
		}
		if end < len(text) && text[end] == s.delimiter && s.delimiter != oneColumn {
			at = end + 1
			continue
		}
		if strings.HasPrefix(text[end:], "\r\n") {
			end++
		}
		s.text, s.line, s.width = text[min(end+1, len(text)):], s.line+lines, len(s.cells)
		s.stray, s.swallowed = stray, swallowed
		return true
	}
}

// looksLikeRows reports whether a value of several lines would, without its
// quotation marks, give rows as wide as the one before. A space after each
// delimiter marks prose, unless the file writes its rows that way.
func (s *splitter) looksLikeRows(value string) bool {
	first, _, _ := strings.Cut(value, "\n")
	delimiter := string(s.delimiter)
	if !s.padded && strings.Count(value, delimiter+" ") == strings.Count(value, delimiter) {
		return false
	}
	return s.width > 1 && len(s.cells)+strings.Count(first, delimiter) == s.width-1 &&
		strings.Count(value, delimiter) == strings.Count(value, "\n")*(s.width-1)
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func textCell(s string) table.Cell {
	if s == "" {
		return table.Cell{}
	}
	return table.Cell{Kind: table.Text, Text: s}
}

func (s *splitter) pads(c byte) bool { return c == ' ' || c == '\t' && s.delimiter != '\t' }

func (s *splitter) ends(c byte) bool { return c == s.delimiter || c == '\n' || c == '\r' }

func (s *splitter) endOfValue(text string, at int) int {
	delimiter := s.delimiter
	for i, c := range []byte(text[at:]) {
		if c == delimiter || c <= '\r' && s.ends(c) {
			return at + i
		}
	}
	return len(text)
}

// quoted returns the quoted value whose content begins at start, and where its
// field ends: -1 if it is not well quoted, len(text) if more text may decide.
// A quotation mark inside is doubled or, failing that, follows a backslash.
func (s *splitter) quoted(text string, start int) (value string, end int) {
	for _, escape := range [...]string{`""`, `\"`} {
		at, escaped := start, false
		for {
			i := strings.IndexByte(text[at:], '"')
			if i < 0 && s.final {
				return "", -1
			} else if i < 0 {
				return "", len(text)
			}
			at += i + 1
			if escape[0] == '"' && at < len(text) && text[at] == '"' {
				at++
			} else if escape[0] == '"' || text[at-2] != '\\' {
				break
			}
			escaped = true
		}
		for end = at; end < len(text) && s.pads(text[end]); {
			end++
		}
		if end == len(text) || s.ends(text[end]) {
			value = text[start : at-1]
			if escaped {
				value = strings.ReplaceAll(value, escape, `"`)
			}
			return value, end
		}
	}
	return "", -1
}
