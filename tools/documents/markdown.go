package documents

import (
	"bytes"
	"strconv"
	"strings"
)

// A markdown is the text of an HTML or Word document, with its headings, lists and tables.
type markdown struct {
	done  strings.Builder
	line  bytes.Buffer
	mark  string // what starts the paragraph, once that has text
	cells int    // how many table cells are open
}

func (m *markdown) write(text string) {
	if text != "" {
		m.line.WriteString(m.mark + text)
		m.mark = ""
	}
}

// endLine ends a paragraph, unless that is in a table, whose rows stay on one line.
func (m *markdown) endLine() {
	if m.cells > 0 {
		if !bytes.HasSuffix(m.line.Bytes(), []byte(" ")) {
			m.line.WriteByte(' ')
		}
		return
	}
	if line := strings.TrimRight(m.line.String(), " "); strings.Trim(line, "#-| ") != "" {
		m.done.WriteString(line + "\n")
	}
	m.line.Reset()
}

// columns reads how many columns a table cell spans.
func columns(span string) int {
	n, _ := strconv.Atoi(span)
	return min(max(n, 1), 100)
}

func (m *markdown) endCell(columns int) {
	m.cells--
	m.line.Truncate(len(bytes.TrimRight(m.line.Bytes(), " ")))
	m.line.WriteString(strings.Repeat(" |", columns) + " ")
}

func (m *markdown) size() int { return m.done.Len() + m.line.Len() }

func (m *markdown) text() (string, error) {
	m.endLine()
	if m.size() > maxText {
		return "", errTooMuchText
	}
	return m.done.String(), nil
}
