package ingest

import (
	"slices"
	"strings"
)

// fence stands around a table that was copied from a chat or a README.
const fence = "```"

var remark = pattern(`(?i)^(\*|©|\(c\)|#\s|[¹²³⁴-⁹†※]|[(\[]?\d[)\]]\s|_{3}|` +
	`(sources?|notes?|legend|key|quelle|stand|fuente|notas?|fonte|bron|źródło|источник|注|注释|备注|说明|资料来源|数据来源|資料來源|出典|資料|자료|출처|주)\s*[:：]|` +
	`(generated|exported|printed|downloaded|data extracted|copyright|confidential|end of)\b|page \d|\(?\d+ (rows?|records?)\b)`)

// footerStart returns the index of the first of a body's last lines that are
// remarks. Its rows have the given shape, and fill up to so many cells.
func footerStart(body []*line, s shape, width int, csv bool) int {
	longest := 0 // of the labels of records
	for _, l := range body[:min(len(body), headRows)] {
		if s.fits(l) {
			longest = max(longest, len(l.label()))
		}
	}
	start, strays := len(body), false
	for i := len(body) - 1; i > 0; i-- {
		l, label := body[i], body[i].label()
		values, labels := s.match(l)
		unpadded := csv && len(l.cells) == 1
		// A record may begin as a remark does: "End of year review,Ann,".
		thin := l.filled < width && (l.filled == 1 || l.filled*2 <= width || csv && len(l.cells) != len(body[0].cells))
		switch {
		case label == fence, (thin || l.gap > 0) && (values == 0 || l.filled == 1) && remark().MatchString(label), isRule(l.row) && len(label) > 2,
			(l.gap > 0 && labels > 0 || labels == l.filled && labels > 1) && !l.hasValues():
			start = i
		case l.filled >= width || values > 0 || l.class(l.first) != text:
			return start
		case l.filled == 1 && (labels > 0 || isSentence(label) && (unpadded || longest > 0 && len(label) > 2*longest)), l.gap > 0 && l.filled*2 <= width:
			start = i
		case strays && start == i+1 && body[start].gap == 0 && thin:
			start = i
		}
		// Any other thin row is a remark only if one above it turns out to be, or
		// if those below it stray across the columns.
		strays = strays || start == i && l.first > body[0].first
	}
	return start
}

func isSentence(s string) bool { return strings.Count(s, " ") > 2 || strings.Contains(s, ": ") }

func all[T any](items []T, is func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !is(item) })
}
