package redact

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"unicode"
	"unicode/utf8"
)

// patterns are the caller's regular expressions. No match can reach across a
// byte that none of them accepts, so a stream is matched between such bytes.
type patterns struct {
	list    []*regexp.Regexp
	accepts [256]bool
}

func newPatterns(list []*regexp.Regexp) patterns {
	p := patterns{list: slices.DeleteFunc(slices.Clone(list), func(re *regexp.Regexp) bool { return re == nil })}
	for _, re := range p.list {
		tree, err := syntax.Parse(re.String(), syntax.Perl)
		if err != nil { // only POSIX allows it: assume that it accepts anything
			tree = &syntax.Regexp{Op: syntax.OpAnyChar}
		}
		p.learn(tree)
	}
	return p
}

// learn notes the bytes that re accepts.
func (p *patterns) learn(re *syntax.Regexp) {
	switch re.Op {
	case syntax.OpAnyChar:
		p.accept(0, utf8.MaxRune)
	case syntax.OpAnyCharNotNL:
		p.accept(0, '\n'-1)
		p.accept('\n'+1, utf8.MaxRune)
	case syntax.OpCharClass:
		for pair := range slices.Chunk(re.Rune, 2) {
			p.accept(pair[0], pair[1])
		}
	case syntax.OpLiteral:
		for _, r := range re.Rune {
			p.accept(r, r)
			for f := unicode.SimpleFold(r); f != r && re.Flags&syntax.FoldCase != 0; f = unicode.SimpleFold(f) {
				p.accept(f, f)
			}
		}
	}
	for _, sub := range re.Sub {
		p.learn(sub)
	}
}

// accept notes a range of characters. One beyond ASCII stands for all of them.
func (p *patterns) accept(lo, hi rune) {
	if hi >= utf8.RuneSelf {
		lo, hi = min(lo, utf8.RuneSelf), 0xFF
	}
	for b := lo; b <= hi; b++ {
		p.accepts[b] = true
	}
}

// lastBreak returns the offset after the last byte of s[from:] that no pattern
// accepts, or from if there is none.
func (p *patterns) lastBreak(s string, from int) int {
	end := len(s)
	for end > from && p.accepts[s[end-1]] {
		end--
	}
	return end
}

// find appends the matches in s[from:], where from is 0 or follows a break.
func (p *patterns) find(spans []span, s string, from int) []span {
	from = max(0, from-1) // the break is in no match, but ^ and \b must see it
	for _, re := range p.list {
		for _, m := range re.FindAllStringIndex(s[from:], -1) {
			if m[0] < m[1] {
				spans = append(spans, span{from + m[0], from + m[1], custom})
			}
		}
	}
	return spans
}
