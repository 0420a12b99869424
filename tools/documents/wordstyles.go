package documents

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// A setting is an element such as <w:ilvl w:val="1"/>. It is empty if it is absent.
type setting struct {
	Val string `xml:"val,attr"`
}

func (s setting) number() int {
	n, _ := strconv.Atoi(s.Val)
	return n
}

// A paragraphFormat is what a paragraph, or a style of them, says about its place in the document.
type paragraphFormat struct {
	Style   setting   `xml:"pStyle"`
	Outline setting   `xml:"outlineLvl"` // counts from 0
	List    setting   `xml:"numPr>numId"`
	Level   setting   `xml:"numPr>ilvl"`
	Deleted *struct{} `xml:"rPr>del"`
}

type wordStyle struct {
	Name    setting         `xml:"name"` // the same in every language, unlike its id
	BasedOn setting         `xml:"basedOn"`
	Format  paragraphFormat `xml:"pPr"`
}

// A listScheme says how each level of some lists is numbered. Those lists count together.
type listScheme struct {
	Levels []listLevel `xml:"lvl"`

	counts [listLevels]*int // nil until a level has begun
}

const listLevels = 9

type listLevel struct {
	Level   int       `xml:"ilvl,attr"`
	Start   setting   `xml:"start"`
	Format  setting   `xml:"numFmt"`
	Text    setting   `xml:"lvlText"` // such as "%1.%2"
	Restart setting   `xml:"lvlRestart"`
	Legal   *struct{} `xml:"isLgl"` // all its numbers are digits
}

type wordList struct {
	Scheme    setting `xml:"abstractNumId"`
	Overrides []struct {
		Level int        `xml:"ilvl,attr"`
		Start setting    `xml:"startOverride"`
		With  *listLevel `xml:"lvl"`
	} `xml:"lvlOverride"`

	begun [listLevels]bool
}

// wordStyles works out the marks of headings and lists. A file does not hold
// their numbers, by which a contract refers to its own clauses.
type wordStyles struct {
	styles  map[string]*wordStyle
	schemes map[string]*listScheme
	lists   map[string]*wordList
}

// markOf returns what starts the next paragraph, such as "## " and "4.2 ".
func (w *wordStyles) markOf(p paragraphFormat) (heading, number string) {
	style := w.styles[p.Style.Val]
	for depth := 0; style != nil && depth < 20; depth, style = depth+1, w.styles[style.BasedOn.Val] { // they may form a loop
		outline := style.Format.Outline
		if level, ok := strings.CutPrefix(strings.ToLower(style.Name.Val), "heading "); ok {
			outline.Val = strconv.Itoa(setting{level}.number() - 1)
		}
		p.Outline, p.List, p.Level = cmp.Or(p.Outline, outline), cmp.Or(p.List, style.Format.List), cmp.Or(p.Level, style.Format.Level)
	}
	if level := p.Outline.number(); p.Outline.Val != "" && level >= 0 && level < 6 {
		heading = strings.Repeat("#", level+1) + " "
	}
	if list := w.lists[p.List.Val]; list != nil && p.Deleted == nil {
		number = list.next(cmp.Or(w.schemes[list.Scheme.Val], new(listScheme)), min(max(p.Level.number(), 0), listLevels-1))
	}
	return heading, number
}

var levelNumber = regexp.MustCompile(`%[1-9]`)

// next counts a paragraph of the list, and returns its mark.
func (l *wordList) next(s *listScheme, level int) string {
	var levels [listLevels]listLevel
	for _, def := range s.Levels[:min(len(s.Levels), listLevels)] {
		levels[uint(def.Level)%listLevels] = def
	}
	for _, o := range l.Overrides[:min(len(l.Overrides), listLevels)] {
		def := &levels[uint(o.Level)%listLevels]
		*def = *cmp.Or(o.With, def)
		def.Start = cmp.Or(o.Start, def.Start)
		if o.Start.Val != "" && o.Level == level && !l.begun[level] {
			s.counts[level] = nil
		}
	}
	l.begun[level] = true
	for i, def := range levels {
		switch {
		case i <= level && s.counts[i] == nil:
			s.counts[i] = new(def.Start.number())
		case i == level:
			*s.counts[i]++
		case i > level && (def.Restart.Val == "" || level < def.Restart.number()):
			s.counts[i] = nil
		}
	}
	own := levels[level]
	if own.Format.Val == "bullet" || own.Text.Val == "" && own.Format.Val != "none" {
		return "- "
	}
	mark := levelNumber.ReplaceAllStringFunc(fmt.Sprintf("%.60s", own.Text.Val), func(place string) string {
		i := int(place[1] - '1')
		if i > level {
			return ""
		} else if own.Legal != nil {
			return strconv.Itoa(*s.counts[i])
		}
		return numeral(*s.counts[i], levels[i].Format.Val)
	})
	return strings.TrimLeft(mark+" ", " ")
}

// numeral writes a number in one of Word's formats, or else in digits.
func numeral(n int, format string) string {
	if format == "none" {
		return ""
	} else if n < 1 || n > 99 {
		return strconv.Itoa(n)
	}
	nth := func(words string, i int) string { return strings.Split(words, ",")[i] }
	var text string
	switch format {
	case "lowerLetter", "upperLetter":
		text = strings.Repeat(string(rune('a'+(n-1)%26)), 1+(n-1)/26)
	case "lowerRoman", "upperRoman":
		text = nth(",x,xx,xxx,xl,l,lx,lxx,lxxx,xc", n/10) + nth(",i,ii,iii,iv,v,vi,vii,viii,ix", n%10)
	case "chineseCounting", "chineseCountingThousand", "japaneseCounting":
		text = nth(",十,二十,三十,四十,五十,六十,七十,八十,九十", n/10) + nth(",一,二,三,四,五,六,七,八,九", n%10)
	case "decimalZero":
		text = fmt.Sprintf("%02d", n)
	default:
		text = strconv.Itoa(n)
	}
	if strings.HasPrefix(format, "upper") {
		return strings.ToUpper(text)
	}
	return text
}
