package audit

import (
	"bufio"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"

	"github.com/reckon/reckon/internal/termtext"
)

// Markdown writes the report as GitHub-flavoured Markdown. Long inputs and
// outputs are cut. An answer keeps its formatting, unless it has HTML, an image
// or a link that is not to the web: then it is shown as its source.
func (r *Report) Markdown(w io.Writer) error {
	out := bufio.NewWriter(w)
	r.write(markdown{out})
	return out.Flush()
}

type markdown struct{ out *bufio.Writer }

func (m markdown) nested() document { return m }

func (m markdown) heading(level int, title, detail string) {
	fmt.Fprintf(m.out, "%s %s\n\n", strings.Repeat("#", min(level, 6)), escape(title))
	if detail != "" {
		m.line(detail)
	}
}

func (m markdown) line(text string) { fmt.Fprintf(m.out, "%s\n\n", escape(text)) }

func (m markdown) quote(label, text string) {
	fmt.Fprintf(m.out, "> **%s:**", label)
	separator := " "
	for line := range strings.Lines(text) {
		line = escape(line)
		if line != "" {
			fmt.Fprint(m.out, separator+line)
			separator = "\\\n> "
		}
	}
	fmt.Fprint(m.out, "\n\n")
}

// active matches what could load or run something in some viewer. It does not
// parse, as viewers disagree on what is code and what is not.
var active = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`!\[|<[A-Za-z/!?]|\]\(|\]:|&#?\w+;|(?i:mermaid|plantuml)`)
})

func (m markdown) answer(text string) {
	text = termtext.Clean(strings.TrimSpace(text))
	if active().MatchString(strings.NewReplacer("](https://", " ", "](http://", " ").Replace(text)) {
		m.code("", source{Text: text})
		return
	}
	// The quote ends whatever the answer leaves open.
	fmt.Fprintf(m.out, "> %s\n\n", strings.ReplaceAll(text, "\n", "\n> "))
}

// InertMarkdown returns Markdown as a quotation that loads and runs nothing, or else as its source.
func InertMarkdown(text string) string {
	var inert strings.Builder
	out := bufio.NewWriter(&inert)
	markdown{out}.answer(text)
	_ = out.Flush() // a builder takes everything
	return strings.TrimSpace(inert.String())
}

// fileLink matches a link to a file of the run, which with ! places a chart.
var fileLink = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(!?)\[([^\]\n]*)\]\([^):\n]*\)`) })

// AnswerWithoutCharts returns the answer with each chart that it places as the chart's title, and each
// link to a file as its text, for a form that has neither.
func (r *Run) AnswerWithoutCharts() string {
	return fileLink().ReplaceAllStringFunc(r.Answer, func(link string) string {
		m := fileLink().FindStringSubmatch(link)
		if m[1] == "" {
			return m[2]
		}
		return "(Chart: " + m[2] + ")"
	})
}

func (m markdown) code(label string, s source) {
	longest, run := 2, 0
	for _, c := range []byte(s.Text) {
		run++
		if c != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	if label != "" && s.Language == "" {
		m.line(label + ":")
	}
	fence := strings.Repeat("`", longest+1)
	fmt.Fprintf(m.out, "%s%s\n%s\n%s\n\n", fence, s.Language, termtext.Clean(s.Text), fence)
}

func (m markdown) table(rows [][]string) {
	for i, row := range rows {
		fmt.Fprintf(m.out, "| %s |\n", strings.Join(row, " | "))
		if i == 0 {
			fmt.Fprintf(m.out, "|---|%s\n", strings.Repeat("--:|", len(row)-1))
		}
	}
	fmt.Fprintln(m.out)
}

// escape returns text on one line, with a backslash before all that could be markup.
func escape(text string) string {
	text = termtext.Clean(oneLine(text))
	digits := len(text) - len(strings.TrimLeft(text, "0123456789"))
	var out strings.Builder
	for i, c := range []byte(text) {
		opensBlock := i == 0 && strings.IndexByte("-+=", c) >= 0 || i == digits && (c == '.' || c == ')') && strings.HasPrefix(text[i+1:]+" ", " ")
		if opensBlock || strings.IndexByte("\\`*_[]<>&#|~$", c) >= 0 {
			out.WriteByte('\\')
		}
		out.WriteByte(c)
	}
	return out.String()
}
