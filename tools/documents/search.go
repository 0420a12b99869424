package documents

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/reckon/reckon/internal/cut"
	"github.com/reckon/reckon/internal/toolsearch"
)

const (
	passageSize   = 1200 // bytes, at most
	saturation    = 1.2  // BM25's k1
	lengthPenalty = 0.75 // BM25's b
)

// A passage is what a search finds: some lines within one section and one page.
type passage struct {
	start, end int
	section    string
	terms      int
}

// An index has the passages of one document. Rarity is worked out at each
// search, so that libraries with different documents can share it.
type index struct {
	passages []passage
	postings map[string][]posting
	terms    int
}

type posting struct{ passage, count int32 }

// terms also has each Chinese character alone, since many are words.
func terms(text string) []string {
	text = norm.NFKC.String(text) // PDFs have ligatures, and radicals in place of characters
	list := toolsearch.Terms(text)
	for _, r := range text {
		if r > unicode.MaxLatin1 && unicode.Is(unicode.Han, r) {
			list = append(list, string(r))
		}
	}
	return list
}

func newIndex(d *document) *index {
	x := &index{passages: split(d), postings: map[string][]posting{}}
	for i := range x.passages {
		p := &x.passages[i]
		words := terms(p.section + "\n" + d.text[p.start:p.end])
		p.terms = len(words)
		x.terms += p.terms
		for _, term := range words {
			if list := x.postings[term]; len(list) > 0 && list[len(list)-1].passage == int32(i) {
				list[len(list)-1].count++
			} else {
				x.postings[term] = append(list, posting{int32(i), 1})
			}
		}
	}
	return x
}

// split cuts a document at its headings and pages, and then between lines where it can.
func split(d *document) (passages []passage) {
	var section string
	outline := d.outline
	for first := 1; first <= d.parts(); {
		for ; len(outline) > 0 && outline[0].part() <= first; outline = outline[1:] {
			section = outline[0].Title
		}
		last := d.parts()
		if d.paged {
			last = first
		} else if len(outline) > 0 {
			last = outline[0].part() - 1
		}
		for start, stop := int(d.starts[first-1]), int(d.starts[last]); start < stop; {
			text := d.text[start:min(stop, start+passageSize)]
			if line := strings.LastIndexByte(text, '\n'); start+len(text) < stop && line > passageSize/3 {
				text = text[:line+1]
			} else if start+len(text) < stop {
				text = cut.Head(text)
			}
			if strings.TrimSpace(text) != "" {
				passages = append(passages, passage{start: start, end: start + len(text), section: section})
			}
			start += len(text)
		}
		first = last + 1
	}
	return passages
}

// A hit is a passage of one of the documents that were searched.
type hit struct {
	document, passage int
	score             float64
}

// search ranks the passages that have any of the query's words by BM25, best first.
func search(docs []*document, query string) (hits []hit) {
	var passages, length float64
	scores := make([][]float64, len(docs))
	for i, d := range docs {
		x := d.index()
		passages, length, scores[i] = passages+float64(len(x.passages)), length+float64(x.terms), make([]float64, len(x.passages))
	}
	for _, term := range slices.Compact(slices.Sorted(slices.Values(terms(query)))) {
		var having float64
		for _, d := range docs {
			having += float64(len(d.index().postings[term]))
		}
		rarity := math.Log(1 + (passages-having+0.5)/(having+0.5))
		for i, d := range docs {
			x := d.index()
			for _, p := range x.postings[term] {
				n, relative := float64(p.count), float64(x.passages[p.passage].terms)*passages/length
				scores[i][p.passage] += rarity * n / (n + saturation*(1-lengthPenalty+lengthPenalty*relative))
			}
		}
	}
	for i := range docs {
		for p, score := range scores[i] {
			if score > 0 {
				hits = append(hits, hit{i, p, score})
			}
		}
	}
	slices.SortFunc(hits, func(a, b hit) int {
		return cmp.Or(cmp.Compare(b.score, a.score), a.document-b.document, a.passage-b.passage)
	})
	return hits
}
