package audit

import (
	"errors"
	"fmt"
	"html/template"
	"io"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/yuin/goldmark/ast"

	"github.com/reckon/reckon/internal/figures"
	"github.com/reckon/reckon/internal/gfm"
)

// AnswerPage writes the latest answer alone, as a page to pass on: with its
// charts in place, its files, and the sources of its figures as footnotes.
// Like [Report.HTML], it needs nothing else.
func (r *Report) AnswerPage(w io.Writer) error {
	for _, run := range slices.Backward(r.Runs) {
		if run.Answer != "" {
			return render(w, "answer page", run.deliver(true))
		}
	}
	return errors.New("the conversation has no answer")
}

// AnswerHTML returns the run's answer for a page that has the [Stylesheet]. Each
// figure links to its cell and query, which follow the answer. A chart that the
// answer places is embedded; its other charts and its files are the page's to show.
func (r *Run) AnswerHTML() (template.HTML, error) {
	var out strings.Builder
	err := render(&out, "answer", r.deliver(false))
	return template.HTML(out.String()), err
}

// A delivery is an answer with all that belongs to it.
type delivery struct {
	*Run
	Memo      bool // it stands alone
	Prose     template.HTML
	Charts    []picture // that the answer does not place
	Downloads []download
	Doubts    []doubt
	Footnotes []*footnote

	placed map[string]bool // the paths of the charts that the answer places
}

type download struct {
	Name, Size string
	URL        template.URL
}

// largestDownload is the most bytes of a file that a page embeds.
const largestDownload = 20 << 20

func (d *delivery) Tally() string { return figures.Tally(d.Figures) }

func (d *delivery) FromModel() string { return strings.Join(figures.FromModel(d.Figures), "; ") }

func (r *Run) deliver(memo bool) *delivery {
	d := &delivery{Run: r, Memo: memo, placed: map[string]bool{}}
	spans := d.traceFigures()
	d.Prose = proseWith(r.Answer, func(tree ast.Node) {
		gfm.Mark(tree, spans)
		d.placeFiles(tree)
	})
	made := latest(r.products)
	for _, p := range made {
		if len(p.picture) > 0 && !d.placed[p.path] && (!memo || !d.isDraft(p, made)) {
			d.Charts = append(d.Charts, p.picture...)
		}
		if file, ok := d.download(p); ok {
			d.Downloads = append(d.Downloads, file)
		}
	}
	return d
}

// placeFiles puts the charts that the answer links to in their places, leads its
// links to files to the list of them, and marks those to files that are missing.
func (d *delivery) placeFiles(tree ast.Node) {
	for n, target := range gfm.Targets(tree) {
		name := path.Base(strings.TrimPrefix(target, "sandbox:"))
		if plain, err := url.PathUnescape(name); err == nil {
			name = plain
		}
		if p, ok := d.productNamed(name); ok && len(p.picture) > 0 && n.Kind() == ast.KindImage {
			d.placed[p.path] = true
			tag := fmt.Sprintf(`<img src="%s" alt="%s" data-file="%s">`, p.picture[0].URL(), template.HTMLEscapeString(textOf(n, d.Answer)), template.HTMLEscapeString(name))
			n.Parent().ReplaceChild(n.Parent(), n, &gfm.Marked{Value: tags{open: tag}})
		} else if ok && d.Memo && len(p.picture) == 0 {
			gfm.Wrap(n, tags{`<a href="#files">`, "</a>"})
		} else if i := slices.IndexFunc(d.Doubts, func(f doubt) bool { return f.File && strings.HasSuffix(target, f.Text) }); i >= 0 &&
			!strings.Contains(textOf(n, d.Answer), d.Doubts[i].Text) { // or its text has the mark
			gfm.Wrap(n, d.Doubts[i].tags())
		}
	}
}

func textOf(n ast.Node, source string) (text string) {
	if t, ok := n.(*ast.Text); ok {
		return source[t.Segment.Start:t.Segment.Stop]
	}
	for child := n.FirstChild(); child != nil; child = child.NextSibling() {
		text += textOf(child, source)
	}
	return text
}

// productNamed returns the latest file of that name, from this run or an earlier one.
func (d *delivery) productNamed(name string) (product, bool) {
	for _, run := range slices.Backward(d.report.Runs) {
		for _, p := range slices.Backward(run.products) {
			if run.seq <= d.seq && p.path != "" && filepath.Base(p.path) == name {
				return p, true
			}
		}
	}
	return product{}, false
}

// isDraft reports whether a chart was given up: its script failed, or the answer names charts of a later script and not this one.
func (d *delivery) isDraft(chart product, made []product) bool {
	named := func(p product) bool { return p.path != "" && strings.Contains(d.Answer, filepath.Base(p.path)) }
	return !named(chart) && (chart.failed || slices.ContainsFunc(made, func(p product) bool { return len(p.picture) > 0 && p.seq > chart.seq && named(p) }))
}

// download returns a file as it is listed. A report gives its path. A page to pass on has
// the file itself, and leaves out its charts and what a failed script had only begun.
func (d *delivery) download(p product) (file download, ok bool) {
	if !d.Memo || p.path == "" || len(p.picture) > 0 {
		return download{Name: p.path}, !d.Memo && p.path != ""
	}
	file.Name = filepath.Base(p.path)
	if d.report.opts.ReadFile == nil {
		return file, !p.failed
	}
	data, err := d.report.opts.ReadFile(p.path, p.seq)
	if err == nil && len(data) <= largestDownload {
		file.Size, file.URL = humanize.IBytes(uint64(len(data))), dataURL("application/octet-stream", data)
	}
	return file, !p.failed || len(data) > 0 && strings.Contains(d.Answer, file.Name)
}
