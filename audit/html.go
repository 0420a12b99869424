package audit

import (
	"bufio"
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"strconv"
	"sync"

	"github.com/reckon/reckon/internal/spell"
	"github.com/reckon/reckon/internal/termtext"
)

// Stylesheet styles a page and its fragments, in light and dark. They have no
// scripts and no style attributes, and their only images are data URLs.
//
//go:embed page.css
var Stylesheet string

//go:embed page.html
var pageSource string

// HTML writes the report as one page that needs nothing else. Its content
// security policy lets it run no script and load nothing.
func (r *Report) HTML(w io.Writer) error { return render(w, "page", r) }

// HTML writes the round as a <section> with the id "round-" and its Seq, for a
// page that has the [Stylesheet]. It depends on no other round.
func (r *Round) HTML(w io.Writer) error { return render(w, "round", placed{Round: r}) }

// A placed round knows its run, if it is shown within it.
type placed struct {
	*Round
	run    *Run
	Nested bool // in a subagent's run, whose ids would clash
}

// Repeats reports whether the step is the answer, which the run shows.
func (p placed) Repeats(s Step) bool { return p.run != nil && p.run.isAnswer(s) }

func render(w io.Writer, name string, data any) error {
	out := bufio.NewWriter(w)
	if err := templates().ExecuteTemplate(cleaner{out}, name, data); err != nil {
		return err
	}
	return out.Flush()
}

// A cleaner makes control characters visible, whichever value they are in. A template writes each value whole.
type cleaner struct{ *bufio.Writer }

func (c cleaner) Write(p []byte) (int, error) {
	_, err := c.WriteString(termtext.Clean(string(p)))
	return len(p), err
}

var templates = sync.OnceValue(func() *template.Template {
	css := termtext.Clean(Stylesheet)
	sum := sha256.Sum256([]byte(css))
	return template.Must(template.New("").Funcs(template.FuncMap{
		"stylesheet": func() template.CSS { return template.CSS(css) },
		"policy": func() string {
			return "default-src 'none'; img-src data:; style-src 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'; base-uri 'none'; form-action 'none'"
		},

		"describe": func(d interface{ describe() string }) string { return d.describe() },
		"words":    func(v any) string { return words(fmt.Sprint(v)) },
		"start":    func(n int, text string) string { return oneLine(fmt.Sprintf("%.*s", n, text)) },
		"percent":  func(v float64) string { return strconv.FormatFloat(v, 'f', 2, 64) + "%" },
		"withheld": func() string { return withheld },
		"duration": spell.Duration, "number": number, "plural": spell.Count[int], "onWeb": onWeb, "prose": Prose,
		"code":   func(s source) template.HTML { return highlight(indented(s)) },
		"output": func(c *Call) source { return source{Text: c.Output} },

		"anchor":      func(r *Run) int { return r.seq },
		"cost":        func(r *Run) string { return cost(r.spend()) },
		"attachments": func(r *Run) []picture { return r.attachments },
		"delivered":   func(r *Run) *delivery { return r.deliver(false) },
		"untraced":    (*Run).untraced,
		"tallies":     func(r *Run) [][]string { return r.Thinking.table() },
		"answerTitle": (*Run).answerTitle, "facts": (*Run).facts, "charts": (*Run).charts, "waterfall": (*Run).waterfall,

		"place":         func(run *Run, r *Round, nested bool) placed { return placed{r, run, nested} },
		"title":         (*Round).title,
		"roundPictures": func(r *Round) []picture { return r.pictures },

		"callPictures": func(c *Call) []picture { return c.pictures },
		"sources":      (*Call).sources, "gist": (*Call).gist, "grid": (*Call).grid, "aligned": (*Call).aligned,
	}).Parse(pageSource))
})
