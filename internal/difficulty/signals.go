package difficulty

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// signals are what a question shows of its difficulty.
type signals struct {
	count     [cues]int
	evidence  []string // the distinct words that ask for reasoning
	words     int      // of prose; two Chinese characters count as one
	numbers   int
	asks      bool // it is worded as a lookup
	japanese  bool // its Chinese characters mean something else
	sentences int  // of four words or more, or items of a list
	commas    int  // that separate clauses or the members of a series
	data      bool // a table, a document or code is embedded
}

// steps estimates how many things the question asks for.
func (s *signals) steps() int {
	return max(s.sentences, 1+s.count[stepCue]+min(s.commas/2, 2), 1+min(s.count[joinCue], 1), min(s.count[actionCue], 6))
}

// sentence is the number of words from which a question is no longer short.
const sentence = 12

// simple reports whether the question is worded as a lookup, with no sign of a second step.
func (s *signals) simple() bool {
	return s.asks && !s.japanese && s.steps() == 1 && s.words < 2*sentence
}

// ends is how many bytes are read at each end of a huge question. People put
// their request before or after what they paste.
const ends = 2 << 10

func read(question string) signals {
	var s signals
	if len(question) > 2*ends {
		question = question[:ends] + "\n" + question[len(question)-ends:]
		s.data = true
	}
	fenced := false
	for line := range strings.Lines(strings.ToLower(question)) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "```") {
			fenced, s.data = !fenced, true
			continue
		}
		if fenced || isRow(line) {
			s.data = true
			continue
		}
		if open, end := strings.IndexAny(line, "{["), strings.LastIndexAny(line, "}]"); 0 <= open && open < end {
			s.data = s.data || end-open > 200
			line = line[:open] + " " + line[end+1:]
		}
		s.readLine(line)
	}
	return s
}

// isRow reports whether a line is part of a table or document, not a sentence.
func isRow(line string) bool {
	separators := strings.Count(line, ",") - strings.Count(line, ", ") + strings.Count(line, "\t") + strings.Count(line, "|")
	return separators > strings.Count(line, " ") && !strings.ContainsFunc(line, isHan) ||
		strings.HasPrefix(line, "|") || strings.HasPrefix(line, `"`) && strings.Contains(line, `":`)
}

// readLine reads prose in lower case.
func (s *signals) readLine(line string) {
	halves := 0 // of words, in the current sentence
	if marker := strings.TrimLeft(line, "0123456789"); strings.HasPrefix(line, "- ") ||
		marker != line && (strings.HasPrefix(marker, ". ") || strings.HasPrefix(marker, ") ") || strings.HasPrefix(marker, "、")) {
		halves = 8 // an item of a list is a sentence, however short
	}
	total := -halves
	endSentence := func() {
		if halves >= 8 {
			s.sentences++
		}
		total, halves = total+halves, 0
	}
	matched := 0 // the end of the last cue, so that cues do not overlap
	for i := 0; i < len(line); {
		r, size := utf8.DecodeRuneInString(line[i:])
		switch {
		case isHan(r):
			if i >= matched {
				matched = i + s.match(line[i:], line[i:i+size], halves == 0)
			}
			halves++
		case unicode.IsLetter(r):
			s.japanese = s.japanese || r > unicode.MaxLatin1 && unicode.Is(unicode.Hiragana, r)
			size = prefixLen(line[i:], isWordRune)
			if i >= matched {
				matched = i + s.match(line[i:], line[i:i+min(size, keyLen)], halves == 0)
			}
			halves += 2
		case unicode.IsDigit(r):
			size = len(strings.TrimRight(line[i:i+prefixLen(line[i:], isNumberRune)], ".,"))
			halves += 2
			s.numbers++
		case r == '，', r == '、', r == ',':
			s.commas++
		case strings.ContainsRune("。？！；", r), strings.ContainsRune(".?!;", r) && strings.HasPrefix(line[i+size:], " "):
			endSentence()
		}
		i += size
	}
	endSentence()
	s.words += total / 2
}

// match counts the longest cue that text begins with, and returns its length.
// The text opens a sentence or is inside one.
func (s *signals) match(text, key string, opens bool) int {
	for _, p := range lexicon()[key] {
		rest, ok := strings.CutPrefix(text, p.text)
		if !ok {
			continue
		}
		n := len(p.text)
		if last, _ := utf8.DecodeLastRuneInString(p.text); !isHan(last) {
			tail := prefixLen(rest, isWordRune)
			if tail > 0 && !p.stem {
				continue
			}
			n += tail
		}
		if p.cue >= analysisCue {
			if slices.Contains(s.evidence, text[:n]) {
				return n
			}
			s.evidence = append(s.evidence, text[:n])
		}
		s.count[p.cue]++
		switch {
		case p.cue == relativeCue && s.asks:
			s.count[computeCue]++
		case p.cue == lookupCue, p.cue == relativeCue, p.cue == openerCue && (opens || s.count[politeCue] > 0):
			s.asks = true
		}
		return n
	}
	return 0
}

// prefixLen returns the length of the run of runes at the start of s that satisfy f.
func prefixLen(s string, f func(rune) bool) int { return len(s) - len(strings.TrimLeftFunc(s, f)) }

func isHan(r rune) bool { return r > unicode.MaxLatin1 && unicode.Is(unicode.Han, r) }

func isWordRune(r rune) bool {
	return (unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_') && !isHan(r)
}

func isNumberRune(r rune) bool { return unicode.IsDigit(r) || strings.ContainsRune(".,:-/", r) }
