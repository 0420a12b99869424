// Package figures finds the figures in an answer, and traces each to the
// output of a call or to what the user gave. It calls no model.
//
// A figure is traced when some value, written as the figure is, gives the same
// digits, and the words around the figure make it unlikely that this is chance.
// Traced means that it came from the data, not that the query was right.
package figures

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/reckon/reckon/record"
)

// A Figure is as the record keeps it.
type Figure = record.Figure

// The reasons for which a figure is not traced.
const (
	whyAbsent    = "no result has it"
	whyElsewhere = "a result has it only in a row that the sentence does not name"
	whyColumn    = "a result has it only in another column than the sentence names"
	whyScale     = "it is 100 times more or less than the result that has its digits"
	whySign      = "the result that has its digits is not negative"
	whyPlain     = "a result has it only as a plain number, not as a percentage"
	whyTyped     = "it was typed into a query or script, not computed there"
	whyFailed    = "only a failed call has it"
	whyStale     = "it is from a file that has since been replaced"
	whyAssumed   = "it was chosen for a query or script"
	whyNoFile    = "no call made this file"
	whyNoChart   = "no call made a chart"
)

// A Source is a text that figures may come from.
type Source struct {
	Call  string // the call's id; none for what the user or the application gave
	Tool  string
	Input string // the call's JSON
	Text  string
	Files []string // that the call made
	Image bool     // it has an image

	// FromModel marks a text that rests on another model's words.
	FromModel bool

	Failed bool
	Stale  bool // it read a file that has since been replaced
	// Standing marks a text that is there whatever is asked, such as a tool's
	// description. Its numbers count only where the sentence names their line.
	Standing bool

	read versions // of the files that the call read
}

// Trace returns the figures of an answer in Markdown or JSON, in order. The
// sources are given oldest first. Of several that fit a figure, it takes the
// one whose row and column the sentence names, and then the latest.
func Trace(answer string, sources []Source) []Figure {
	doc := read(answer)
	traceNumbers(doc.claims, sources)
	all := slices.Grow(traceFiles(doc.passages, sources), len(doc.claims))
	for _, c := range doc.claims {
		all = append(all, c.Figure)
	}
	for _, s := range sources {
		for i := 0; s.FromModel && i < len(all); i++ {
			all[i].FromModel = all[i].FromModel || all[i].Call == s.Call
		}
	}
	slices.SortFunc(all, func(a, b Figure) int { return cmp.Compare(a.Start, b.Start) })
	return all
}

// Relocate returns those figures of an answer that are still in a redacted
// copy of it, with their places in the copy.
func Relocate(all []Figure, answer, redacted string) []Figure {
	misplaced := func(f Figure) bool {
		return f.Start < 0 || !strings.HasPrefix(answer[min(f.Start, len(answer)):], f.Text)
	}
	if len(all) == 0 || answer == redacted && !slices.ContainsFunc(all, misplaced) {
		return all
	}
	places := map[string][]int{}
	for _, f := range Trace(redacted, nil) {
		places[f.Text] = append(places[f.Text], f.Start)
	}
	var kept []Figure
	for _, f := range all {
		if free := places[f.Text]; len(free) > 0 {
			f.Start, places[f.Text] = free[0], free[1:]
			kept = append(kept, f)
		}
	}
	slices.SortFunc(kept, func(a, b Figure) int { return cmp.Compare(a.Start, b.Start) })
	return kept
}

// Headers returns the header of each figure that stands in a table of the answer, by the figure's start.
func Headers(answer string) map[int]string {
	headers := map[int]string{}
	for _, c := range read(answer).claims {
		headers[c.Start] = c.header
	}
	return headers
}

// Count returns how many figures are traced, and how many should be doubted. The rest are assumed.
func Count(all []Figure) (traced, untraced int) {
	for _, f := range all {
		if f.Traced {
			traced++
		} else if !f.Assumed {
			untraced++
		}
	}
	return traced, untraced
}

// FromModel returns the texts of the figures that rest on a model's answers.
func FromModel(all []Figure) (texts []string) {
	for _, f := range all {
		if f.FromModel {
			texts = append(texts, f.Text)
		}
	}
	return texts
}

// Tally says how many figures are traced, as in "11 of 12 figures traced".
func Tally(all []Figure) string {
	traced, untraced := Count(all)
	text := english.Plural(traced+untraced, "figure", "") + " traced"
	if untraced > 0 {
		text = strconv.Itoa(traced) + " of " + text
	}
	if n := len(FromModel(all)); n > 0 {
		text += " (" + strconv.Itoa(n) + " to a model's answers)"
	}
	if assumed := len(all) - traced - untraced; assumed > 0 {
		text += ", " + strconv.Itoa(assumed) + " assumed"
	}
	return text
}
