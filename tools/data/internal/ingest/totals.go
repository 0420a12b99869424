package ingest

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/reckon/reckon/tools/data/internal/table"
)

// maxTotals is how many of a table's last rows may sum it up.
const maxTotals = 6

var (
	totalWords = sync.OnceValue(func() map[string]bool {
		words := map[string]bool{}
		for word := range strings.FieldsSeq("total totals subtotal subtotals sub-total sum average summe gesamt gesamtsumme gesamtergebnis " +
			"insgesamt zusammen zwischensumme totaal eindtotaal totale totali totales totaux totalt suma soma summa razem ogółem celkem " +
			"yhteensä összesen toplam σύνολο итого итог всего 合計 合计 总计 總計 総計 小计 小計 計 합계 총계 소계 계") {
			words[word] = true
		}
		return words
	})
	statistic = pattern(`(?i)^(average|avg|mean|median|min(imum)?|max(imum)?|count):?$`)
	qualifier = pattern(`(?i)^(grand|sub|общий) | (général|general|geral|generale|complessivo)$| ?[:：]$| \(.*\)$`)
)

// saysTotal reports whether a label starts or ends with a word such as Total.
// It is asked of every row, so it has to be quick.
func saysTotal(label string) bool {
	if label == "" || label[0] <= '9' {
		return false
	}
	if label[0] >= 0xE0 && len(label) <= len("合　　计") { // which is often spaced out
		label = strings.Map(dropSpaces, label)
	}
	from, to := 0, len(label)
	for from < to && label[from] != ' ' && label[from] != ':' && label[from] != '(' {
		from++
	}
	if isTotalWord(label[:from]) {
		return true
	} else if from == to && label[to-1] < 0x80 {
		return false
	}
	label = strings.TrimRight(label, ":： ")
	last := label[strings.LastIndexByte(label, ' ')+1:]
	const twoHan = len("合计")
	return isTotalWord(last) && last != "average" && last != "Average" || len(last) > twoHan && isTotalWord(last[len(last)-twoHan:]) && last[len(last)-twoHan] >= 0xE0
}

func dropSpaces(r rune) rune {
	if unicode.IsSpace(r) {
		return -1
	}
	return r
}

// saysOnlyTotal reports whether a label is such as Total or "Grand total:", and names nothing else.
func saysOnlyTotal(label string) bool {
	return saysTotal(label) && isTotalWord(strings.Map(dropSpaces, qualifier().ReplaceAllString(qualifier().ReplaceAllString(label, ""), "")))
}

// marksTotal reports whether a value beside the label calls its row a total. Average is also a rating.
func marksTotal(value string) bool { return saysOnlyTotal(value) && !statistic().MatchString(value) }

// totalLabel returns the cell of a line that calls it a total, or else its first.
func totalLabel(l *line) string {
	if i := slices.IndexFunc(l.cells, func(c table.Cell) bool { return marksTotal(c.Text) }); i >= 0 && !saysTotal(l.label()) {
		return l.text(i)
	}
	return l.label()
}

func isTotalWord(word string) bool {
	return word != "" && (word[0] >= 0x80 || strings.IndexByte("tsagizercyoTSAGIZERCYO", word[0]) >= 0) && lookUp(totalWords(), word)
}

// A comparison is how a row stands to the rows above it.
type comparison struct {
	sums    int // cells that are the sum of their column
	rounded int // cells that are so but for rounding, or that repeat its only number
	halves  int // cells that are half of it, as below subtotals
	others  int // other numbers
	misfits int // cells that are empty or text where the column never is
	// digits are the significant digits of the sums. Each makes chance ten times less likely.
	digits string
	counts bool // the row is a label and the number of rows
}

func (b *body) compare(l *line) (c comparison) {
	for i, column := range b.columns {
		cell, e := l.cell(i), &column.numbers
		switch class := l.class(i); {
		case cell.Text == "" && column.filled == b.count(), class == text && column.words.n == 0 && column.filled > 0:
			c.misfits++
		case class == number:
			c.add(cell, e)
			c.counts = c.counts || l.filled <= 2 && cell.Text == strconv.Itoa(b.count())
		}
	}
	return c
}

func (c *comparison) add(cell table.Cell, e *numbers) {
	var v value
	v.look(cell, number)
	for _, way := range []notation{point, comma} {
		if needed := e.notations(); needed&way == 0 && needed != 0 {
			continue
		}
		sum, total := e.sizes[way].sum, v.numeral.read(way)
		if cell.Kind == table.Float {
			total = v.numeral.read(point)
		}
		unit, off := math.Pow10(-min(int(total.places), amountPlaces)), math.Abs(sum-total.value)
		switch exact := min(0.006, 0.6*unit) + 1e-9*math.Abs(sum); {
		case off < exact && e.nonzero > 1 && total.value != 0:
			c.sums++
			digits := strings.Trim(strings.Replace(strconv.FormatFloat(math.Abs(total.value), 'f', int(total.scale), 64), ".", "", 1), "0")
			// Neither 12, 24, 36 nor one column that is ten times another is a second coincidence.
			if !strings.Contains(c.digits, digits) && (e.n > 2 || math.Abs(3*e.low-total.value) > exact) {
				c.digits += digits
			}
		case off < exact, off <= min(unit*math.Sqrt(float64(e.n)), math.Abs(sum)/100):
			c.rounded++
		case math.Abs(sum/2-total.value) < exact && e.nonzero > 2:
			c.halves++
		default:
			continue
		}
		return
	}
	c.others++
}

// endsAt reports whether the first of the table's last lines, and so the rest,
// sum up the rows above. It notes why, or that they may.
//
// A word is not enough, as Total is also a company. Nor is adding up, as 1, 2
// and 3 do: there must be more to it than chance would often give.
func (b *body) endsAt(tail []*line) bool {
	l, label := tail[0], totalLabel(tail[0])
	c, says, saysOnly := b.compare(l), saysTotal(label), saysOnlyTotal(label)
	if !all(tail[1:], func(l *line) bool {
		below := b.compare(l)
		return says && (saysTotal(l.label()) || below.counts) || statistic().MatchString(l.label()) || below.misfits > 0
	}) {
		return false
	}
	key := b.keyColumn()
	labelled := l.first > key || l.class(l.first) == text
	evidence := len(c.digits) + min(b.count()/3, 1)
	if l.first > key || labelled && b.columns[key].words.n == 0 { // as no row above is
		evidence++
	}
	if (l.gap == 0 || b.odd.empty.n > 0) && b.continues(l) { // it looks like one more row
		evidence, labelled = evidence-2, false
	}
	addsUp := c.sums > 0 && (c.sums+c.rounded >= c.others || len(c.digits) > 3)
	switch {
	case says && c.sums > 0 && (saysOnly || evidence+c.misfits > 1), saysOnly && c.rounded > c.others,
		addsUp && (evidence-c.others > 3 || evidence-c.others > 1 && labelled):
		b.table.noteLeftOut("as a row of totals", tail)
	case saysOnly && c.halves > c.others:
		b.table.noteLeftOut("as a row of totals, which are half the sums of the rows above, so that some of those must be subtotals", tail)
	case saysOnly && label == l.label() && c.misfits > 0 && (b.odd.totals.n == 0 || strings.HasPrefix(strings.ToLower(label), "grand")):
		b.table.noteLeftOut("as a row of totals, although the rows above do not add up to it", tail)
	case c.misfits > 0 && l.class(l.first) == text && l.filled == 2 && len(b.columns) > 2 && (c.counts || l.gap > 0 && b.odd.empty.n == 0):
		b.table.noteLeftOut("below the table", tail)
	default:
		if says && len(tail) == 1 && b.odd.totals.n == 0 && c.sums == 0 && c.others > 0 {
			b.table.notef("The last row, %q, is labelled as a total, but the rows above do not add up to it.", table.Clip(label, 60))
		} else if !says && addsUp && len(tail) == 1 && b.count() > 2 {
			b.odd.totals.add(l.number, label)
		}
		return false
	}
	return true
}

// continues reports whether a line starts as the rows above it do: with the
// next date or number, or with a label that one of them has or is built like.
func (b *body) continues(l *line) bool {
	if l.first >= len(b.columns) {
		return false
	}
	column := b.columns[l.first]
	var own comparison
	switch label := l.label(); l.class(l.first) {
	case date:
		return column.dates.n > 0
	case number:
		own.add(l.cell(l.first), &column.numbers)
		return own.others > 0 && l.first == b.keyColumn()
	default:
		return column.categories.has(label) || hasDigit(label) && skeleton(label) == skeleton(b.label)
	}
}

// keyColumn returns the first column that has any value.
func (b *body) keyColumn() (i int) {
	for i+1 < len(b.columns) && b.columns[i].filled == 0 {
		i++
	}
	return i
}
