package layout

import "github.com/reckon/reckon/tools/data/internal/literal"

// A shape is what each column of a table mostly holds; text if nothing stands out.
type shape []literal.Class

// shapeOf leaves out the first third of the lines, where a header may be.
func shapeOf(lines []*Line) shape {
	var counts [][literal.Classes]int
	for _, l := range lines[min(len(lines)/3, searchRows):] {
		for len(counts) < len(l.Cells) {
			counts = append(counts, [literal.Classes]int{})
		}
		for i := range l.Cells {
			counts[i][l.Class(i)]++
		}
	}
	s := make(shape, len(counts))
	for i, count := range counts {
		s[i] = literal.Text
		for c := literal.Number; c < literal.Classes; c++ {
			if count[c] > 0 && count[c] >= count[s[i]] {
				s[i] = c
			}
		}
	}
	for len(s) > 0 && s[len(s)-1] == literal.Text {
		s = s[:len(s)-1]
	}
	return s
}

// typed reports whether any column holds something other than text.
func (s shape) typed() bool { return len(s) > 0 }

func (s shape) isText(i int) bool { return i >= len(s) || s[i] == literal.Text }

// values counts the cells of a line that are the numbers, dates or the like that their columns hold.
func (s shape) values(l *Line) (n int) {
	for i, want := range s {
		if want != literal.Text && l.Class(i) == want {
			n++
		}
	}
	return n
}

// labels counts the cells that are something else in such columns, as their names are.
func (s shape) labels(l *Line) (n int) {
	for i, want := range s {
		if got := l.Class(i); want != literal.Text && got >= literal.Text && got != want {
			n++
		}
	}
	return n
}

func (s shape) fits(l *Line) bool      { return s.values(l) > 0 && s.labels(l) == 0 }
func (s shape) isNamedBy(l *Line) bool { return s.labels(l) > 0 && s.values(l) == 0 }
