package table

import (
	"slices"
	"strings"
)

// SampleRows is how many of a table's first rows its samples come from.
const SampleRows = 100

// Samples is a [Sink] that keeps the first few values of each column.
type Samples [][]string

// Begin implements [Sink].
func (*Samples) Begin([]string, []Kind) {}

// Row implements [Sink].
func (s *Samples) Row(cells []Cell) error {
	if cells = cells[:min(len(cells), ListedColumns)]; *s == nil {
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
