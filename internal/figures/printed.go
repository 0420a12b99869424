package figures

import (
	"strings"
	"unicode/utf8"
)

// namePrintedColumns gives the cells of printed tables the names above them. Such
// a table, as pandas prints it, has lines of one width, with numbers aligned right.
func (o *output) namePrintedColumns() {
	line := func(i int) string { return o.text[o.starts[i]:lineEnd(o.text, o.starts[i])] }
	isWords := func(i int) bool { return len(o.row(o.starts[i]).cells) == 0 }
	for first, end := 0, 0; first < len(o.starts); first = end {
		header := []rune(line(first))
		for end = first + 1; end < len(o.starts) && utf8.RuneCountInString(line(end)) == len(header); {
			end++
		}
		// A header may be numbers, such as years. Then it is indented, or the name of the index follows it.
		if end == first+1 || !isWords(first) && header[0] != ' ' && !isWords(first+1) {
			continue
		}
		for _, start := range o.starts[first+1 : end] {
			cells := o.row(start).cells
			for i, c := range cells {
				if n := utf8.RuneCountInString(o.text[start:c.end]); n == len(header) || header[n] == ' ' {
					above := string(header[:n])
					cells[i].column = above[strings.LastIndexByte(above, ' ')+1:]
				}
			}
		}
	}
}
