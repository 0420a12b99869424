package documents

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/reckon/reckon/internal/cut"
	"github.com/reckon/reckon/internal/datafile"
)

// What the model is given of the documents before it asks.
const (
	maxWhole    = 24_000 // bytes of one document
	maxAllWhole = 48_000
	maxListed   = 60     // documents
	maxHeadings = 200    // of all outlines
	maxRead     = 40_000 // bytes in one result
)

var documentTag = regexp.MustCompile(`(?i)<(/?document)`)

// The ranks of documents, the most wanted first.
const (
	named = iota
	foundProse
	foundOther
)

func (e *entry) rank() int {
	switch {
	case !e.found:
		return named
	case datafile.IsProse(e.name):
		return foundProse
	}
	return foundOther
}

func byRank(a, b *entry) int { return a.rank() - b.rank() }

// describe lists documents for the model: short ones whole, and the others with their outlines.
func describe(entries []*entry) string {
	entries = slices.SortedStableFunc(slices.Values(entries), byRank)
	listed := entries[:min(len(entries), maxListed)]
	var b strings.Builder
	room := maxAllWhole
	for _, e := range listed {
		doc, err := e.last()
		var attributes, body string
		if err == nil {
			attributes = fmt.Sprintf(" %ss=\"%d\"", doc.unit(), doc.parts())
		}
		switch {
		case err != nil:
			body = "Cannot be read: " + err.Error() + "\n"
		case e.rank() == foundOther:
		case len(doc.text) <= min(maxWhole, room) && doc.parts() <= maxWhole/10:
			attributes += ` shown="whole"`
			body, _ = render(doc, 1, doc.parts())
			room -= len(body)
		case len(doc.outline) > 0:
			attributes += ` shown="outline"`
			body = sketch(doc, max(maxHeadings/len(listed), 5))
		}
		fmt.Fprintf(&b, "\n<document name=%q%s>\n%s</document>", documentTag.ReplaceAllString(e.name, "&lt;$1"), attributes, documentTag.ReplaceAllString(body, "&lt;$1"))
	}
	if more := len(entries) - len(listed); more > 0 {
		fmt.Fprintf(&b, "\nThere are %d more, which search_documents also searches.", more)
	}
	return b.String()
}

// sketch returns up to n lines of a document's outline, without its lower levels if that helps.
func sketch(d *document, n int) string {
	outline := d.outline
	for len(outline) > n {
		deepest := slices.MaxFunc(outline, func(a, b Heading) int { return a.Level - b.Level }).Level
		upper := slices.DeleteFunc(slices.Clone(outline), func(h Heading) bool { return h.Level == deepest })
		if len(upper) < 3 {
			break
		}
		outline = upper
	}
	var b strings.Builder
	for _, h := range outline[:min(len(outline), n)] {
		fmt.Fprintf(&b, "%s %d: %s %s\n", d.unit(), h.part(), strings.Repeat("#", min(h.Level, 6)), h.Title)
	}
	if more := len(outline) - n; more > 0 {
		fmt.Fprintf(&b, "and %d more headings\n", more)
	}
	return b.String()
}

// render numbers the parts from first to last, or as many as fit in maxRead, and returns the last that did.
func render(d *document, first, last int) (text string, through int) {
	var b strings.Builder
	for n := first; n <= last; n++ {
		part := strings.TrimRight(d.span(n, n), "\n"+pageBreak)
		if b.Len()+len(part) > maxRead && n > first {
			return b.String(), n - 1
		} else if len(part) > maxRead {
			part = cut.Head(part[:maxRead]) + "[… search_documents finds the rest of this " + d.unit() + ", and a script gets all of it.]"
		}
		switch blank := strings.TrimSpace(part) == ""; {
		case d.paged && blank:
			fmt.Fprintf(&b, "[Page %d has no text. It may be a picture.]\n", n)
		case d.paged:
			fmt.Fprintf(&b, "[Page %d]\n%s\n", n, part)
		case !blank:
			fmt.Fprintf(&b, "%d\t%s\n", n, part)
		}
	}
	return b.String(), last
}
