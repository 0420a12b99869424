package table

import (
	"slices"
	"strings"
	"time"
)

// SampleRows is how many of a table's first rows its samples come from.
const SampleRows = 100

// Samples is a [Sink] that keeps the first few values of each column.
type Samples [][]string

// Begin implements [Sink].
func (*Samples) Begin([]string, []Kind) {}

// Row implements [Sink].
func (s *Samples) Row(cells []Cell) error {
	cells = cells[:min(len(cells), ListedColumns)]
	if *s == nil {
		*s = make(Samples, len(cells))
	}
	for i, c := range cells {
		most, value := 2, c.Text
		switch c.Kind {
		case Null, Blob:
			continue
		case Text:
			most, value = 4-min(len(c.Text)/12, 2), "'"+strings.ReplaceAll(Clip(c.Text, 40), "'", "''")+"'"
		case JSON:
			most, value = 1, Clip(c.Text, 160)
		}
		value = strings.Map(func(r rune) rune { return max(r, ' ') }, value)
		if values := (*s)[i]; len(values) < most && !slices.Contains(values, value) {
			(*s)[i] = append(values, strings.Clone(value))
		}
	}
	return nil
}

// Fill gives each column its samples.
func (s Samples) Fill(columns []Column) {
	for i, values := range s {
		columns[i].Samples = strings.Join(values, ", ")
	}
}

// IsDate reports whether text begins with a date, as in 2024-01-31.
func IsDate(text string) bool {
	_, err := time.Parse(time.DateOnly, text[:min(len(text), len(time.DateOnly))])
	return err == nil && (len(text) == len(time.DateOnly) || strings.ContainsRune(" T'", rune(text[len(time.DateOnly)])))
}

// HoldsDates reports whether a column has dates or timestamps, by its type or,
// since SQLite keeps them as text, by its samples.
func (c Column) HoldsDates() bool {
	kind := strings.ToUpper(c.Type)
	return (strings.HasPrefix(kind, "DATE") || strings.HasPrefix(kind, "TIMESTAMP")) && !strings.HasSuffix(kind, "]") && kind != "DATERANGE" ||
		IsDate(strings.TrimPrefix(c.Samples, "'"))
}

// EndsMidMonth reports whether a column's range of dates spans months, and stops
// well before the end of the last. Dates that are all a month's first do not.
func (c Column) EndsMidMonth() bool {
	from, to, _ := strings.Cut(c.Samples, " to ")
	if !IsDate(from) || !IsDate(to) {
		return false
	}
	first, _ := time.Parse(time.DateOnly, from[:len(time.DateOnly)])
	last, _ := time.Parse(time.DateOnly, to[:len(time.DateOnly)])
	const weekend = 3 // days at a month's end on which there may be nothing to record
	return first.AddDate(0, 1, 0).Before(last) && last.AddDate(0, 0, weekend+1).Month() == last.Month() && (first.Day() > 1 || last.Day() > 1)
}
