// Package difficulty estimates how much thinking a question needs, and how many
// tokens a text has, without calling a model.
package difficulty

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
)

// A Level is a depth of thinking.
type Level int

// The levels, from least thinking to most.
const (
	Quick Level = iota
	Standard
	Deep
	Maximum
)

// Rate returns the depth for a question, which the model answers with so many
// tools, and a short reason for people to read.
//
// Too little thinking costs more than too much, so Quick needs evidence: a
// question that is worded as a lookup, and has the shape of one. Where there
// are no signals, as in languages other than English and Chinese, the level is
// Standard. Of a huge question only the start and the end are read.
func Rate(question string, tools int) (Level, string) {
	s := read(question)
	steps := s.steps()
	hard, analysis := s.count[hardCue], s.count[analysisCue]
	weight := 3*hard + 2*analysis + min(steps-1, 3)
	if s.words >= sentence || s.data {
		weight++
	}
	switch {
	case weight >= 12 && hard >= 2 && (s.count[thoroughCue] > 0 || s.words > 80):
		return Maximum, "an extensive analysis" + s.quoted()
	case hard == 1 && weight == 3 && s.simple() && s.count[lookupCue] > 0 && shapeOf(question).isLookup():
		return Standard, "only mentions a hard subject" + s.quoted()
	case hard > 0, weight >= 4 && analysis > 0, s.count[thoroughCue] > 0 && weight >= 2:
		return Deep, "asks for analysis" + s.quoted()
	case steps >= 3 && tools >= 2:
		return Deep, fmt.Sprintf("about %d steps over %d tools", steps, tools)
	case analysis > 0, s.count[thoroughCue] > 0:
		return Standard, "asks for some reasoning" + s.quoted()
	case s.count[formatCue] > 0 && s.count[computeCue]+s.count[stepCue]+s.count[actionCue]+s.count[joinCue] == 0 && s.words <= 2*sentence && reformats(question):
		return Quick, "a change of format"
	case s.count[documentCue] > 0:
		return Standard, "leans on a document or a definition"
	case s.count[derivedCue] > 0, quotient().MatchString(question[:min(len(question), ends)]):
		return Standard, "asks for a derived measure"
	case steps > 1:
		return Standard, "has more than one step"
	case s.count[computeCue] > 0, s.numbers >= 3:
		return Standard, "needs some calculation"
	case s.data:
		return Standard, "comes with data"
	case s.simple() && shapeOf(question).isLookup():
		return Quick, "a one-step lookup"
	case s.asks:
		return Standard, "more than a simple lookup"
	}
	return Standard, "no clear sign of an easy or a hard question"
}

// quotient matches a measure such as P/E or EV/Sales, but no path and no pair of currencies.
var quotient = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?:^|[^\w/])(?:[A-Z]{1,2}|(?i:price|debt|ev))/[A-Za-z]+(?:$|[^\w/])`)
})

// backReference matches the words by which a question takes its subject from the one before.
var backReference = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^\W*(?:and|so|but|now|then)\b|\b(?:what|how) about\b|\b(?:it|its|that|those|these|they|them|their|this one|there\W*$|same|instead|again|above|then\W*$)\b|[那这這它其呢]|上面|刚才|剛才`)
})

// LeansOnEarlier reports whether a question makes sense only after the one before it, as "What about Spain?" does.
func LeansOnEarlier(question string) bool {
	return backReference().MatchString(question[:min(len(question), ends)])
}

// quoted returns the words that asked for reasoning, in brackets.
func (s *signals) quoted() string {
	if len(s.evidence) == 0 {
		return ""
	}
	return " (" + strings.Join(s.evidence[:min(len(s.evidence), 3)], ", ") + ")"
}
