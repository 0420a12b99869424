package layout

import (
	"strings"

	"github.com/reckon/reckon/tools/data/internal/literal"
	"github.com/reckon/reckon/tools/data/internal/table"
)

// fence stands around a table that was copied from a chat or a README.
const fence = "```"

var remark = table.Pattern(`(?i)^(\*|©|\(c\)|#\s|[¹²³⁴-⁹†※]|[(\[]?\d[)\]]\s|_{3}|` +
	`(sources?|notes?|legend|key|quelle|stand|fuente|notas?|fonte|bron|źródło|источник|注|注释|备注|说明|资料来源|数据来源|資料來源|出典|資料|자료|출처|주)\s*[:：]|` +
	`(generated|exported|printed|downloaded|data extracted|copyright|confidential|end of)\b|page \d|\(?\d+ (rows?|records?)\b)`)

// footerStart returns the index of the first of a body's last lines that are
// remarks. Its rows fill up to so many cells.
func (s *section) footerStart(body []*Line, width int) int {
	longest := 0 // of the labels of records
	for _, l := range firstOf(body, headRows) {
		if s.shape.fits(l) {
			longest = max(longest, len(l.Label()))
		}
	}
	start := len(body)
	strays := false // some remarks do not start in the first column
	for i := len(body) - 1; i > 0; i-- {
		l := body[i]
		thin := l.Filled < width && (l.Filled == 1 || l.Filled*2 <= width || s.csv && len(l.Cells) != len(body[0].Cells))
		switch {
		case s.isRemark(l, thin):
			start = i
		case l.Filled >= width || s.shape.values(l) > 0 || l.Class(l.First) != literal.Text: // a record
			return start
		case l.Filled == 1 && s.isProse(l, longest), l.Gap > 0 && l.Filled*2 <= width:
			start = i
		case thin && strays && start == i+1 && body[start].Gap == 0:
			start = i
		}
		// Any other thin row is a remark only if one above it turns out to be.
		strays = strays || start == i && l.First > body[0].First
	}
	return start
}

// isRemark reports whether a line is surely no record. One may begin as a remark
// does, "End of year review,Ann,", so that counts only in a thin line or after a gap.
func (s *section) isRemark(l *Line, thin bool) bool {
	label, labels := l.Label(), s.shape.labels(l)
	worded := (thin || l.Gap > 0) && (s.shape.values(l) == 0 || l.Filled == 1) && remark().MatchString(label)
	misplaced := !l.HasValues() && (l.Gap > 0 && labels > 0 || labels == l.Filled && labels > 1)
	return worded || misplaced || label == fence || isRule(l.Row) && len(label) > 2
}

// isProse reports whether the one cell of a line is unlike the labels of records, of which the longest has so many bytes.
func (s *section) isProse(l *Line, longest int) bool {
	unpadded := s.csv && len(l.Cells) == 1
	return s.shape.labels(l) > 0 || isSentence(l.Label()) && (unpadded || longest > 0 && len(l.Label()) > 2*longest)
}

func isSentence(s string) bool { return strings.Count(s, " ") > 2 || strings.Contains(s, ": ") }
