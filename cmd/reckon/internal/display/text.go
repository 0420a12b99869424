package display

import (
	"bytes"
	"fmt"
	"strings"
	"unicode"

	"charm.land/lipgloss/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/reckon/reckon/internal/spell"
	"github.com/reckon/reckon/internal/termtext"
)

// A style turns an attribute on and off. The colours are the terminal's own,
// which suit its background without our asking what that is.
type style [2]string

var (
	bold      = style{"1", "22"}
	faint     = style{"2", "22"}
	italic    = style{"3", "23"}
	underline = style{"4", "24"}
	red       = style{"31", "39"}
	green     = style{"32", "39"}
	yellow    = style{"33", "39"}
	cyan      = style{"36", "39"}
)

func (s style) of(text string) string { return "\x1b[" + s[0] + "m" + text + "\x1b[" + s[1] + "m" }

func (s style) each(lines []string) []string {
	for i, line := range lines {
		lines[i] = s.of(line)
	}
	return lines
}

// clean makes text safe, and of a width that can be measured.
func clean(text string) string { return strings.ReplaceAll(termtext.Clean(text), "\t", "    ") }

func oneLine(text string) string { return strings.Join(strings.Fields(clean(text)), " ") }

// Brief returns the start of a text, as one safe line.
func Brief(text string) string { return clip(oneLine(text), 100) }

// wrap breaks styled text between words. A width of 0 means any.
func wrap(text string, width int) []string {
	if width > 0 && (strings.Contains(text, "\n") || ansi.StringWidth(text) > width) {
		// The library breaks after a hyphen, which would part a minus sign from its number.
		const firmHyphen = "\u2011"
		text = lipgloss.Wrap(strings.ReplaceAll(text, "-", firmHyphen), width, "")
		text = strings.ReplaceAll(text, firmHyphen, "-")
	}
	return strings.Split(text, "\n")
}

// chop breaks lines at the width, and keeps every space.
func chop(text string, width int) []string {
	return strings.Split(ansi.Hardwrap(text, width, true), "\n")
}

// clip cuts a line to the width or, with a width of 0, to what a log can bear.
func clip(line string, width int) string {
	if width <= 0 {
		width = 300
	}
	return ansi.Truncate(line, width, "…")
}

func clipEach(lines []string, width int) []string {
	for i, line := range lines {
		lines[i] = clip(line, width)
	}
	return lines
}

func last(lines []string, n int) []string { return lines[max(len(lines)-n, 0):] }

// hang puts one prefix before the first line and another before the rest.
func hang(first, rest string, lines []string) []string {
	for i, line := range lines {
		lines[i], first = strings.TrimRight(first+line, " "), rest
	}
	return lines
}

// fold keeps the first lines, and counts the rest.
func fold(lines []string, keep int) []string {
	if len(lines) <= keep+1 {
		return lines
	}
	return append(lines[:keep], faint.of("… "+spell.Count(len(lines)-keep, "more line")))
}

// inset returns the room that is left of a width after an indent. No limit stays none.
func inset(width, indent int) int {
	if width <= 0 {
		return 0
	}
	return max(width-indent, 10)
}

// prose narrows a width to one that is easy to read.
func prose(width int) int { return min(width, 100) }

// reveal spells out the characters that take no room, such as a zero-width space or a Unicode tag.
func reveal(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.Is(unicode.Cf, r) {
			out.WriteString(strings.Trim(fmt.Sprintf("%+q", r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Cost formats a cost, which is nil if it is unknown, and may be only a ceiling.
func Cost(usd *float64, ceiling bool) string {
	if usd == nil {
		return "cost unknown"
	}
	return spell.Cost(*usd, ceiling)
}

// SafeJSON returns valid JSON with the same value, and nothing that a terminal would obey.
func SafeJSON(raw []byte) string {
	var out strings.Builder
	for _, r := range string(bytes.ReplaceAll(raw, []byte("\r"), nil)) { // a bare one can only be spacing
		if c := string(r); r >= '\x7f' && termtext.Clean(c) != c {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
