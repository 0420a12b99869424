package audit

import (
	"bufio"
	"fmt"
	"io"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/reckon/reckon/internal/termtext"
)

// Text writes the report for a terminal, with no escape sequences. Long inputs and outputs are cut.
func (r *Report) Text(w io.Writer) error {
	out := bufio.NewWriter(w)
	r.write(plain{out: out})
	return out.Flush()
}

// plain is a document for a terminal. Every line that came from outside is
// indented or behind a bar, so that it cannot pass for a line of the report.
type plain struct {
	out    *bufio.Writer
	indent string
}

const (
	proseWidth = 84
	labelWidth = 9
)

func (p plain) nested() document { return plain{p.out, p.indent + "  "} }

func (p plain) heading(level int, title, detail string) {
	if level > 1 && p.indent == "" {
		fmt.Fprintln(p.out)
	}
	p.line(join(title, detail))
}

func (p plain) line(text string) {
	fmt.Fprintln(p.out, p.indent+termtext.Clean(oneLine(text)))
}

func (p plain) quote(label, text string) {
	p.code(label, source{Text: ansi.Wrap(termtext.Clean(strings.TrimSpace(text)), proseWidth, "")})
}

func (p plain) code(label string, s source) {
	p.lines(fmt.Sprintf("%-*s│ ", labelWidth, label), strings.Repeat(" ", labelWidth)+"│ ", s.Text)
}

func (p plain) answer(text string) { p.lines("", "", strings.TrimSpace(text)) }

func (p plain) lines(prefix, later, text string) {
	for line := range strings.SplitSeq(termtext.Clean(text), "\n") {
		fmt.Fprintln(p.out, strings.TrimRight(p.indent+prefix+line, " "))
		prefix = later
	}
}

func (p plain) table(rows [][]string) {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], len(cell))
		}
	}
	for _, row := range rows {
		line := fmt.Appendf(nil, "%-*s", widths[0], row[0])
		for i := 1; i < len(row); i++ {
			line = fmt.Appendf(line, "  %*s", widths[i], row[i])
		}
		p.lines("", "", string(line))
	}
	fmt.Fprintln(p.out)
}
