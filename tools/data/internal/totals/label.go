package totals

import (
	"strings"
	"sync"
	"unicode"

	"github.com/reckon/reckon/tools/data/internal/literal"
	"github.com/reckon/reckon/tools/data/internal/table"
)

// A claim is how plainly a label calls its row a total.
type claim uint8

const (
	noClaim    claim = iota
	weakClaim        // "North Total" and "All items", but also "Total Recall"
	plainClaim       // "Total" or "Grand total:"
)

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
	wholeWords = map[string]bool{"all": true, "overall": true, "world": true}

	// A payment equals what it pays for, and a balance has a date as the rows above it do.
	payment = table.Pattern(`(?i)\b(payment|paid|transfer|refund|deposit|withdrawal|cheque|settlement|remittance|salary|wages|paycheck|bundle)\b`)
	balance = table.Pattern(`(?i)(^| )(balance|saldo|solde):?$`)
	// Such a label does not call its row a total, but confirms one that adds up.
	summing = table.Pattern(`(?i)[:：]$|^(total|gesamt|FY ?\d)|(total|summ[ae])$|` +
		`^(both|combined|consolidated|company|persons|full year|amount due|alle|ensemble|tous|todos|ambos|tutti|i alt|jumlah|ukupno|всього|разом|المجموع|全体|全国)$`)
	// Such a name is that of several countries, which may have rows of their own.
	union = table.Pattern(`(?i)^((EU|UE|EA)[-_ ]?[12]\d(\D|$)|(G7|G20|OECD|ASEAN|BRICS|OPEC|euro ?(area|zone)|european union)\b)`)
	// A profit is worked out from other rows, though seldom as their sum.
	profit = table.Pattern(`(?i)^((gross|net|operating) (profit|income|loss|margin|earnings|result)|ebit|ebitda|profit$)\b`)

	statistic = table.Pattern(`(?i)^(average|avg|mean|median|min(imum)?|max(imum)?|count):?$`)
	qualifier = table.Pattern(`(?i)^(grand|sub|общий) | (général|general|geral|generale|complessivo)$| ?[:：]$| \(.*\)$`)
)

// NamesWhole reports whether a label is such as "Grand total:" or World, and names nothing else.
func NamesWhole(label string) bool {
	return claimOf(label) == plainClaim || literal.LookUp(wholeWords, label)
}

func claimOf(label string) claim {
	if !SaysTotal(label) {
		if first, _, _ := strings.Cut(label, " "); literal.LookUp(wholeWords, first) || strings.EqualFold(label, "both sexes") {
			return weakClaim
		}
		return noClaim
	}
	if statistic().MatchString(label) { // an average is no sum, and is also a rating
		return noClaim
	}
	bare := qualifier().ReplaceAllString(qualifier().ReplaceAllString(label, ""), "")
	if isTotalWord(strings.Map(dropSpaces, bare)) {
		return plainClaim
	}
	return weakClaim
}

// SaysTotal reports whether a label starts or ends with a word such as Total.
// It is asked of every row, so it has to be quick.
func SaysTotal(label string) bool {
	const firstHanByte, twoHan = 0xE0, len("合计")
	if label == "" || label[0] <= '9' {
		return false
	}
	if label[0] >= firstHanByte && len(label) <= len("合　　计") { // which is often spaced out
		label = strings.Map(dropSpaces, label)
	}
	end := 0 // of the first word
	for end < len(label) && label[end] != ' ' && label[end] != ':' && label[end] != '(' {
		end++
	}
	if isTotalWord(label[:end]) {
		return true
	}
	if end == len(label) && label[end-1] <= unicode.MaxASCII {
		return false
	}
	label = strings.TrimRight(label, ":： ")
	last := label[strings.LastIndexByte(label, ' ')+1:]
	if n := len(last) - twoHan; n > 0 && last[n] >= firstHanByte && isTotalWord(last[n:]) { // no space comes before it
		return true
	}
	return isTotalWord(last) && !strings.EqualFold(last, "average")
}

// isTotalWord spares most words and codes the look-up, by their first and last letter.
func isTotalWord(word string) bool {
	const initials = "tsagizercyoTSAGIZERCYO"
	if word == "" || word[len(word)-1] <= '9' {
		return false
	}
	return (word[0] > unicode.MaxASCII || strings.IndexByte(initials, word[0]) >= 0) && literal.LookUp(totalWords(), word)
}

func dropSpaces(r rune) rune {
	if unicode.IsSpace(r) {
		return -1
	}
	return r
}

// kindOf returns what a label has in common with the others of a series, as "Shop 1" with "Shop 2".
func kindOf(label string) string {
	if literal.IsCode(label) {
		return "0" // for all codes
	}
	return strings.Join(strings.FieldsFunc(label, literal.IsDigit), "")
}
