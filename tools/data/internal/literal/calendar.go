package literal

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"

	"github.com/reckon/reckon/tools/data/internal/table"
)

// monthNames are in English, German, French, Spanish, Italian, Portuguese, Dutch,
// the Scandinavian languages, Polish and Russian, where they differ.
var monthNames = [...]string{
	"january januar jänner janvier enero gennaio janeiro januari stycznia styczeń января январь",
	"february februar février febrero febbraio fevereiro februari lutego luty февраля февраль",
	"march märz maerz mrz mars marzo março maart mrt marts marca marzec марта",
	"april avril abril aprile kwietnia kwiecień апреля апрель",
	"may mai mayo maggio maio mei maj maja мая май",
	"june juni juin junio giugno junho czerwca czerwiec июня июнь",
	"july juli juillet julio luglio julho lipca lipiec июля июль",
	"august août agosto augustus augusti sierpnia sierpień августа",
	"september septembre septiembre setiembre settembre setembro września wrzesień сентября сентябрь",
	"october oktober octobre octubre ottobre outubro października październik октября октябрь",
	"november novembre noviembre novembro listopada ноября ноябрь",
	"december dezember décembre diciembre dicembre dezembro desember grudnia grudzień декабря декабрь",
}

const weekdayNames = "monday tuesday wednesday thursday friday saturday sunday montag dienstag mittwoch donnerstag freitag samstag sonntag " +
	"lundi mardi mercredi jeudi vendredi samedi dimanche lunes martes miércoles jueves viernes sábado domingo " +
	"lunedì martedì mercoledì giovedì venerdì sabato domenica segunda terça quarta quinta sexta feira " +
	"maandag dinsdag woensdag donderdag vrijdag zaterdag zondag"

var (
	months   = sync.OnceValue(func() map[string]int { return abbreviations(3, monthNames[:]...) })
	weekdays = sync.OnceValue(func() map[string]int { return abbreviations(2, weekdayNames) })
)

// abbreviations numbers lists of names from 1, and maps each name and each of its
// beginnings, with or without accents, to that number: to 0 if two lists share it.
func abbreviations(shortest int, lists ...string) map[string]int {
	numbers := map[string]int{}
	for i, names := range lists {
		apart := norm.NFD.String(names)
		bare := string(slices.DeleteFunc([]rune(apart), func(r rune) bool { return unicode.Is(unicode.Mn, r) }))
		for name := range strings.FieldsSeq(names + " " + apart + " " + bare) {
			letters := []rune(name)
			for n := shortest; n <= len(letters); n++ {
				if other, ok := numbers[string(letters[:n])]; ok && other != i+1 {
					numbers[string(letters[:n])] = 0
				} else {
					numbers[string(letters[:n])] = i + 1
				}
			}
		}
	}
	return numbers
}

// LookUp finds a word whatever its case, without allocating.
func LookUp[V any](words map[string]V, word string) (none V) {
	lower := make([]byte, 0, 32)
	for _, r := range word {
		if len(lower) > cap(lower)-utf8.UTFMax {
			return none
		}
		lower = utf8.AppendRune(lower, unicode.ToLower(r))
	}
	return words[string(lower)]
}

// monthOf returns the number of the month with this name, or 0.
func monthOf(word string) int {
	if len(word) < 3 || word[0] <= '9' {
		return 0
	}
	return LookUp(months(), word)
}

// isFiller reports whether a word adds nothing to a date, of which so many parts
// have been read and the rest follows.
func isFiller(word string, parts int, rest string) bool {
	switch {
	case word == "" || word[0] <= '9':
		return false
	case parts > 0:
		return word == "de" || word == "del" || word == "of" || parts == 3 && (word == "г" || word == "года" || word == "r")
	}
	// "mar" is a Tuesday only if a month follows.
	return LookUp(weekdays(), word) > 0 &&
		(monthOf(word) == 0 || len(strings.FieldsFunc(rest, func(r rune) bool { return strings.ContainsRune(" ,./-", r) })) > 2)
}

// eras give the year before the first of each.
var eras = map[string]int{"令和": 2018, "平成": 1988, "昭和": 1925, "民國": 1911, "民国": 1911}

var (
	eastAsianDate = table.Pattern(`^(令和|平成|昭和|民國|民国)? ?(\d{1,4}|元) ?[年년./-] ?(\d\d?) ?(?:[月월]|[月월./-] ?(\d\d?) ?[日号號일.]?)` +
		` ?(?:\(.\)|.曜日|星期.|[周週].|.요일)? ?(?:(上午|下午|午前|午後|오전|오후)? ?(\d\d?) ?[:時时点點시] ?(\d\d?) ?[分분]? ?(?::?(\d\d?) ?[秒초]?)?)?$`)
	afternoon = map[string]string{"上午": " am", "午前": " am", "오전": " am", "下午": " pm", "午後": " pm", "오후": " pm"}
)

// fromEastAsian spells a date of China, Japan or Korea with its year first, and
// reports whether it lacks a day. It returns any other text as it is.
func fromEastAsian(s string) (iso string, noDay bool) {
	if first, _ := utf8.DecodeRuneInString(s); !strings.ContainsRune("12１２令平昭民", first) {
		return s, false
	}
	m := eastAsianDate().FindStringSubmatch(width.Fold.String(s))
	if m == nil || m[1] == "" && len(m[2]) != 4 {
		return s, false
	}
	number := func(i int) int {
		n, _ := strconv.Atoi(m[i]) // a part that is missing is 0
		return n
	}
	year := eras[m[1]] + max(1, number(2)) // 元 is the first year
	iso = fmt.Sprintf("%04d-%02d-%02d", year, number(3), number(4))
	if m[4] == "" {
		iso = iso[:len(iso)-1] + "1"
	}
	if m[6] != "" {
		iso += fmt.Sprintf(" %d:%02d:%02d%s", number(6), number(7), number(8), afternoon[m[5]])
	}
	return iso, m[4] == ""
}
