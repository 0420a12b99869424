package figures

import (
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	imageExtensions = set("png jpg jpeg gif webp svg")
	fileExtensions  = set("png jpg jpeg gif webp svg csv tsv xlsx xls ods docx pptx pdf html json jsonl parquet md txt ipynb zip")
)

var (
	// making words say that a file is the run's own work, so the user's mention of its name does not show that it exists.
	making = set("saved save wrote written created exported attached generated produced made built download see 存 成 导")
	// doubting words say that a file or a chart is not there.
	doubting = set("not no cannot unable failed missing if would without need upload provide 未 无 没 不 请")
)

// traceFiles returns the files and charts that the passages name.
func traceFiles(passages []*passage, sources []Source) (all []Figure) {
	for _, p := range passages {
		last := "" // a link has its file's name twice
		for start, end := range p.fileNames {
			f := p.figure(start, end)
			if f.Text == last {
				continue
			}
			last = f.Text
			f.File, f.Call = true, makerOf(p.text[:end], p.text[start:end], sources)
			switch name := p.text[start:end]; {
			case f.Call != "":
				f.Traced = true
			case p.doubts() || isGiven(name, sources, p.saysMade(start, end) || imageExtensions[extensionOf(name)] && p.code[start]):
				continue
			default:
				f.Why = whyNoFile
			}
			all = append(all, f)
		}
		if start, end := p.chartMention(); start < end && !p.doubts() && !slices.ContainsFunc(sources, hasImage) {
			f := p.figure(start, end)
			f.File, f.Why = true, whyNoChart
			all = append(all, f)
		}
	}
	return all
}

func (p *passage) doubts() bool { return p.words.hasAny(doubting) || strings.Contains(p.text, "n't") }

// saysMade reports whether the file at text[start:end] is presented as the run's work, and not as what that was made from.
func (p *passage) saysMade(start, end int) bool {
	before, after := p.text[:start], p.text[end:]
	if p.cell || startsWith(after, "is ", "was ", "has been ", "已") {
		return p.words.hasAny(making)
	}
	return contextOf(before).hasAny(making) && !endsWith(before, "from", "of", "using", "on", "for", "data/")
}

func (c context) hasAny(words map[string]bool) bool {
	for word := range words {
		if c[singular(word)] != 0 {
			return true
		}
	}
	return false
}

// fileNames yields where the passage has the name of a file, without its folder. Addresses on the web are left out.
func (p *passage) fileNames(yield func(start, end int) bool) {
	inName := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_-.%", r) }
	last := 0
	for dot := range len(p.text) {
		if p.text[dot] != '.' {
			continue
		}
		end := lettersEnd(p.text, dot+1)
		if !fileExtensions[strings.ToLower(p.text[dot+1:end])] || at(p.text, end) == '(' || at(p.text, end) == '_' || isDigit(at(p.text, end)) || at(p.text, end) == '.' && isLetter(at(p.text, end+1)) {
			continue
		}
		start := last + len(strings.TrimRightFunc(p.text[last:dot], inName))
		// Chinese has no spaces, so a Latin name starts after the last Chinese character.
		if i := strings.LastIndexFunc(p.text[start:dot], isHan); i >= 0 && !p.code[dot] {
			if _, size := utf8.DecodeRuneInString(p.text[start+i:]); start+i+size < dot {
				start += i + size
			}
		}
		word := p.text[strings.LastIndexByte(p.text[:start], ' ')+1 : start]
		last = end
		if start < dot && !strings.Contains(word, "://") && !yield(start, end) {
			return
		}
	}
}

func extensionOf(name string) string { return strings.ToLower(strings.TrimPrefix(path.Ext(name), ".")) }

// makerOf returns the latest call that made the file whose name ends the text.
func makerOf(text, name string, sources []Source) string {
	if plain, err := url.PathUnescape(name); err == nil {
		name = plain
	}
	for _, s := range slices.Backward(sources) {
		for _, file := range s.Files {
			// A name with spaces, or in Chinese, starts earlier or later than it seems to.
			if base := path.Base(strings.ReplaceAll(file, `\`, "/")); base == name || strings.HasSuffix(text, base) && (len(base) > len(name) || base[0] >= utf8.RuneSelf) {
				return s.Call
			}
		}
	}
	return ""
}

// isGiven reports whether a file is known to be there without a call having made it.
// A script's word for a name that it was given is worth nothing: it may only print it.
func isGiven(name string, sources []Source, saidMade bool) bool {
	stem := strings.TrimSuffix(name, path.Ext(name))
	return slices.ContainsFunc(sources, func(s Source) bool {
		switch {
		case s.Failed:
			return false
		case s.Standing && s.Tool != "" && strings.Contains(s.Text, name+`"`): // a tool lists it among the user's files
			return true
		case s.Call == "":
			return !saidMade && (strings.Contains(s.Text, name) || s.Standing && strings.Contains(s.Text, stem))
		case isScript(&s):
			return !saidMade && strings.Contains(s.Text+s.Input, name)
		}
		return strings.Contains(s.Text, name) || strings.Contains(s.Input, name)
	})
}

// chartMention returns where the passage points the reader to a chart.
func (p *passage) chartMention() (start, end int) {
	for _, phrase := range []string{"chart below", "chart above", "chart shows", "attached chart", "see the chart", "plot below", "plot above", "plot shows", "graph below", "graph above", "graph shows", "下图", "上图", "如图"} {
		for i := 0; i+len(phrase) <= len(p.text); i++ {
			if p.text[i]|0x20 == phrase[0]|0x20 && strings.EqualFold(p.text[i:i+len(phrase)], phrase) {
				return i, i + len(phrase)
			}
		}
	}
	return 0, 0
}

func hasImage(s Source) bool {
	return s.Image || slices.ContainsFunc(s.Files, func(file string) bool {
		return imageExtensions[extensionOf(file)] || slices.Contains([]string{"xlsx", "html", "pdf", "docx", "pptx"}, extensionOf(file)) // which can hold one
	})
}
