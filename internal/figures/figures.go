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
)

// A Figure is a number that an answer states, or a file or chart that it names.
type Figure struct {
	Text   string `json:"text"`  // as the answer writes it
	Start  int    `json:"start"` // of Text in the answer, in bytes
	File   bool   `json:"file,omitempty"`
	Traced bool   `json:"traced"`
	// Assumed marks a threshold or a rate that the model chose for its own query
	// or script, and presents as such. It is not traced, and is no fault.
	Assumed bool `json:"assumed,omitempty"`
	// Why says why the figure is not traced.
	Why string `json:"why,omitempty"`

	Call   string `json:"call,omitempty"`   // the id of the call that gave it; none if the user did
	Value  string `json:"value,omitempty"`  // as its source writes it
	Offset int    `json:"offset,omitempty"` // of Value in the call's output, in bytes; -1 for the number of rows
	Row    string `json:"row,omitempty"`    // the labels of its row
	Column string `json:"column,omitempty"`
	Cell   []int  `json:"cell,omitempty"` // in a table, the row's and the column's place, from 0
}

// Untraced reports whether the figure should be doubted.
func (f Figure) Untraced() bool { return !f.Traced && !f.Assumed }

// The reasons for which a figure is not traced.
const (
	whyAbsent    = "no result has it"
	whyElsewhere = "a result has it only in a row that the sentence does not name"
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

	Failed bool
	Stale  bool // it read a file that has since been replaced
	// Standing marks a text that is there whatever is asked, such as a tool's
	// description. Its numbers count only where the sentence names their line.
	Standing bool
}

// Trace returns the figures of an answer in Markdown or JSON, in order. The
// sources are given oldest first. Of several that fit a figure, it takes the
// one whose row and column the sentence names, and then the latest.
func Trace(answer string, sources []Source) []Figure {
	doc := read(answer)
	traceNumbers(doc.claims, sources)
	all := traceFiles(doc.passages, sources)
	for _, c := range doc.claims {
		all = append(all, c.Figure)
	}
	slices.SortFunc(all, func(a, b Figure) int { return cmp.Compare(a.Start, b.Start) })
	return all
}

// Relocate returns those figures of an answer that are still in a redacted
// copy of it, with their places in the copy.
func Relocate(all []Figure, answer, redacted string) []Figure {
	if answer == redacted {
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
