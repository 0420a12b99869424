package workbook

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/reckon/reckon/tools/data/internal/table"
)

func textCell(s string) table.Cell { return table.Cell{Kind: table.Text, Text: s} }

var superscripts = strings.NewReplacer(
	"0", "⁰", "1", "¹", "2", "²", "3", "³", "4", "⁴", "5", "⁵", "6", "⁶", "7", "⁷", "8", "⁸", "9", "⁹", "(", "⁽", ")", "⁾", "-", "⁻")

// appendRun adds a run of a cell's text. A raised one is spelled so that it
// cannot pass for digits, or for a unit, of a number before it.
func appendRun(text []byte, run string, raised bool) []byte {
	mark := strings.TrimSpace(run)
	switch {
	case !raised || mark == "" || mark == "st" || mark == "nd" || mark == "rd" || mark == "th":
	case strings.Trim(mark, "0123456789(),- ") == "":
		run = superscripts.Replace(run)
	case len(text) > 0 && text[len(text)-1]-'0' <= 9 && mark[0] != '[':
		run = strings.Replace(run, mark, "["+mark+"]", 1)
	}
	return append(text, run...)
}

// number returns a numeric cell as what its format says that it is.
func (s *Sheet) number(at Position, text string, f format) table.Cell {
	const lastDay = 2958465 // 9999-12-31
	x, err := strconv.ParseFloat(text, 64)
	switch {
	case err != nil:
		return textCell(text)
	case f.duration:
		s.Durations.add(at)
	case (f.date || f.clock) && x >= 0 && x <= lastDay:
		return textCell(s.book.moment(x, f))
	case f.zeros > len(text) && strings.Trim(text, "0123456789") == "":
		return textCell(strings.Repeat("0", f.zeros-len(text)) + text)
	}
	if len(text) > 15 && strings.Contains(text, ".") || strings.ContainsAny(text, "eE") {
		// Spreadsheets count to 15 digits: 0.30000000000000004 is their 0.3.
		x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'e', 14, 64), 64)
		text = cellText(x)
	}
	return table.Cell{Kind: table.Float, Text: text}
}

func cellText(x float64) string {
	if text := strconv.FormatFloat(x, 'f', -1, 64); len(text) <= 24 {
		return text
	}
	return strconv.FormatFloat(x, 'e', -1, 64)
}

func (b *book) moment(serial float64, f format) string {
	days, fraction := math.Modf(serial)
	epoch := 30 // of December 1899
	if b.in1904 {
		epoch += 1462
	} else if days < 61 {
		epoch++ // the count includes a 29 February 1900
	}
	t := time.Date(1899, 12, epoch+int(days), 0, 0, 0, 0, time.UTC).Add(time.Duration(math.Round(fraction*86400e3)) * time.Millisecond)
	switch {
	case days == 0 && !f.date:
		return t.Format("15:04:05.999")
	case fraction == 0 && !f.clock:
		return t.Format(time.DateOnly)
	}
	return t.Format("2006-01-02 15:04:05.999")
}

// isoMoment spells 2024-01-31T08:26:00 as a cell does, and midnight as a date.
func isoMoment(s string) string {
	day, clock, _ := strings.Cut(s, "T")
	if strings.Trim(clock, "0:.") == "" {
		return day
	}
	return day + " " + clock
}

// A format is what a number format says about the meaning of a number.
type format struct {
	date, clock, duration bool
	zeros                 int // pads to this width, as for postal codes
}

// formats are a workbook's own number formats, by id.
type formats map[int]format

// of also covers the formats that ECMA-376 numbers in part 1, 18.8.30.
func (own formats) of(id int) format {
	if f, ok := own[id]; ok {
		return f
	}
	return format{
		date:     id >= 14 && id <= 17 || id == 22 || id >= 27 && id <= 31 || id == 36 || id >= 50 && id <= 58,
		clock:    id >= 18 && id <= 22 || id >= 32 && id <= 35 || id == 45 || id == 47,
		duration: id == 46,
	}
}

var (
	literals = table.Pattern(`"[^"]*"|[\\_*].|\[[^\]]*\]|general`)
	elapsed  = table.Pattern(`\[(h+|m+|s+)\]`)
)

func parseFormat(code string) format {
	code = strings.ToLower(code)
	if strings.Trim(code, "0") == "" {
		return format{zeros: len(code)}
	}
	bare := literals().ReplaceAllString(code, "")
	f := format{duration: elapsed().MatchString(code), clock: strings.ContainsAny(bare, "hs")}
	f.date = strings.ContainsAny(bare, "yd") || !f.clock && strings.Contains(bare, "m")
	return f
}
