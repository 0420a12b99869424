package rerun

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/internal/cut"
	"github.com/reckon/reckon/internal/figures"
	"github.com/reckon/reckon/record"
	"github.com/reckon/reckon/redact"
)

// A row is one of a table, or a line of output that has a number.
type row struct {
	label      string // its words, without the numbers and dates, which new data is bound to change
	start, end int    // in the result
}

func (r row) digest() string { return fmt.Sprintf("%.6x", sha256.Sum256([]byte(r.label))) }

// numeric matches a number or a date, with any signs around it.
var numeric = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\PL*\d(?:\PL|[TQHWe]\PL)*[ZKMBk]?\PL*$`) })

func isTable(result string) bool { return strings.HasPrefix(result, `{"columns":`) }

func rowsOf(result string) (rows []row) {
	if isTable(result) {
		columns := gjson.Get(result, "columns").Array()
		gjson.Get(result, "rows").ForEach(func(_, cells gjson.Result) bool {
			if label := labelOfCells(columns, cells.Array()); label != "" {
				rows = append(rows, row{label, cells.Index, cells.Index + len(cells.Raw)})
			}
			return true
		})
		return rows
	}
	start := 0
	for line := range strings.Lines(result) {
		if label := labelOfLine(line); label != "" {
			rows = append(rows, row{label, start, start + len(line)})
		}
		start += len(line)
	}
	return rows
}

var secrets = sync.OnceValue(func() *redact.Redactor { return redact.New(redact.Config{}) })

// labelOfCells returns a row's texts, or else its first cell, as in a count by year. It leaves out those of secret columns.
func labelOfCells(columns, cells []gjson.Result) string {
	var first string
	var texts []string
	for i, cell := range cells[:min(len(cells), len(columns))] {
		isText := cell.Str != "" && !numeric().MatchString(cell.Str)
		if !isText && i > 0 {
			continue
		}
		switch field := columns[i].Raw + ":" + cell.Raw; {
		case secrets().String(field) != field:
		case isText:
			texts = append(texts, cell.Str)
		default:
			first = cell.String()
		}
	}
	return cmp.Or(strings.Join(texts, " / "), first)
}

// labelOfLine returns the words of a line that has a number, or else "".
func labelOfLine(line string) string {
	words := strings.Fields(line)
	if !slices.ContainsFunc(words, numeric().MatchString) || strings.HasPrefix(line, savedNote) {
		return ""
	}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool {
		return word == "|" || word == "NaN" || numeric().MatchString(word)
	}), " ")
}

func rowDigests(result string) (digests []string) {
	for _, r := range rowsOf(result) {
		digests = append(digests, r.digest())
	}
	return digests
}

// newRows warns of the rows that a call did not give before, unless one of the figures was found in them.
func (r *Run) newRows(call record.RerunCall, result *figures.Source, found []record.Figure) []string {
	if call.Rows == nil {
		return nil
	}
	var labels []string
	for _, now := range rowsOf(result.Text) {
		isInRow := func(f record.Figure) bool {
			return f.Call == result.Call && now.start <= f.Offset && f.Offset < now.end
		}
		if !slices.Contains(call.Rows, now.digest()) && !slices.ContainsFunc(found, isInRow) {
			labels = append(labels, cut.Runes(r.Shown.String(now.label), 60))
		}
	}
	if labels == nil {
		return nil
	}
	return []string{"A result has new rows, which the comparison leaves out: " + listed(labels) + "."}
}
