package figures

import (
	"math/bits"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

func set(words string) map[string]bool {
	m := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		m[word] = true
	}
	return m
}

// fillers name nothing.
var fillers = set("a an the of and or in on at to for by with from is was are were it its as s t 的 年 月 日")

var months = func() map[string]string {
	m := map[string]string{"sept": "@9"}
	for i, name := range strings.Fields("january february march april may june july august september october november december") {
		m[name], m[name[:3]] = monthWords[i+1], monthWords[i+1]
	}
	return m
}()

// monthWords stand for the months, however they are written.
var monthWords = [13]string{1: "@1", "@2", "@3", "@4", "@5", "@6", "@7", "@8", "@9", "@10", "@11", "@12"}

// eachWord calls yield with the words of a sentence or a label, in a form in
// which "March 2024", "2024年3月" and "2024-03-01 00:00" have the same ones.
func eachWord(text string, yield func(string)) {
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		end := i + size
		switch {
		case isDigit(text[i]):
			i = numberWords(text, i, yield)
			continue
		case !unicode.IsLetter(r):
			i = end
			continue
		case !isHan(r):
			for end < len(text) {
				r, size = utf8.DecodeRuneInString(text[end:])
				if !unicode.IsLetter(r) && !unicode.IsDigit(r) || isHan(r) {
					break
				}
				end += size
			}
		}
		word := strings.ToLower(text[i:end])
		if month := months[word]; month != "" && (text[i:end] != "may" || at(text, i-1) != ' ') { // or it is the verb
			yield(month)
		} else if len(word) > 4 || !fillers[word] {
			yield(singular(word))
		}
		i = end
	}
}

func isHan(r rune) bool { return r >= 0x2E80 && unicode.Is(unicode.Han, r) }

func singular(word string) string {
	if len(word) > 3 {
		return strings.TrimSuffix(word, "s")
	}
	return word
}

// numberWords yields the words of the number or date at i, and returns its end.
func numberWords(text string, i int, yield func(string)) int {
	end := digitsEnd(text, i)
	if strings.HasPrefix(strings.TrimPrefix(text[end:], " "), "月") && monthOf(text[i:end]) != "" {
		yield(monthOf(text[i:end]))
		return end
	}
	if c := at(text, end); isYear(text[i:end]) && (c == '-' || c == '/') {
		if monthEnd := digitsEnd(text, end+1); monthOf(text[end+1:monthEnd]) != "" {
			yield(text[i:end])
			yield(monthOf(text[end+1 : monthEnd]))
			end = monthEnd
			if at(text, end) == c {
				end = digitsEnd(text, end+1)
				if day := strings.TrimLeft(text[monthEnd+1:end], "0"); day != "1" && day != "" { // the first stands for its month
					yield(day)
				}
			}
			if strings.HasPrefix(text[min(end+1, len(text)):], "00:00") {
				end = identifierEnd(text, end+1)
			}
			return end
		}
	}
	for (at(text, end) == '.' || at(text, end) == ',') && isDigit(at(text, end+1)) {
		end = digitsEnd(text, end+1)
	}
	yield(text[i:end])
	return end
}

func monthOf(digits string) string {
	if n := int(readDigits(digits, 0).value); len(digits) <= 2 && n < len(monthWords) {
		return monthWords[n]
	}
	return ""
}

// A wordSet has a bit for each word of a context. Past the 64th, words share bits.
type wordSet uint64

func (s wordSet) count() int { return bits.OnesCount64(uint64(s)) }

// A context is the words around a figure.
type context map[string]wordSet

func contextOf(texts ...string) context {
	c := context{}
	for _, text := range texts {
		eachWord(text, func(word string) {
			if c[word] == 0 {
				c[word] = 1 << (len(c) % 64)
			}
		})
	}
	return c
}

// find returns those of the words that the context has, and whether it has all.
func (c context) find(words []string) (found wordSet, all bool) {
	all = len(words) > 0
	for _, word := range words {
		found, all = found|c[word], all && c[word] != 0
	}
	return found, all
}

func wordsOf(text string) (words []string) {
	eachWord(text, func(word string) { words = append(words, word) })
	return words
}

// nameWords returns the words of a column's name, which may be in camel case.
func nameWords(name string) []string {
	var spaced []byte
	for i := range len(name) {
		if name[i]-'A' < 26 && at(name, i-1)-'a' < 26 {
			spaced = append(spaced, ' ')
		}
		spaced = append(spaced, name[i])
	}
	return wordsOf(string(spaced))
}

var keyNames = set("id key code sku zip year yr fy quarter month week day hour date rank 编号 年份 排名 序号")

// keyPrefixes may come before a period in the name of a key. Others make a measure, as in "per day" and "last year".
var keyPrefixes = set("order invoice fiscal calendar cohort birth hire release")

// isKey reports whether a column of this name tells rows apart, and measures nothing.
func isKey(name string) bool {
	words := nameWords(name)
	if len(words) == 0 || keyNames[name] {
		return name == "#" || keyNames[name]
	}
	last := words[len(words)-1]
	if !keyNames[last] || !strings.HasSuffix(strings.ToLower(name), last) { // a plural measures: days
		return false
	}
	return strings.EqualFold(strings.Trim(name, "_ "), last) || isID(name) || keyPrefixes[words[0]]
}

func isID(column string) bool {
	words := nameWords(column)
	return len(words) > 0 && slices.Contains([]string{"id", "code", "key", "sku"}, words[len(words)-1])
}

func isRank(column string) bool {
	return slices.Contains([]string{"rank", "#", "排名", "序号"}, strings.ToLower(column))
}

// wordBefore returns, in lower case, the Latin word that ends at i or before the spaces there.
func wordBefore(text string, i int) string {
	end := len(strings.TrimRight(text[:i], " "))
	start := end
	for isLetter(at(text, start-1)) {
		start--
	}
	return strings.ToLower(text[start:end])
}

// wordAfter returns, in lower case, the Latin word that text starts with, after any one space or hyphen.
func wordAfter(text string) string {
	if c := at(text, 0); c == ' ' || c == '-' {
		text = text[1:]
	}
	return strings.ToLower(text[:lettersEnd(text, 0)])
}

// endsWith reports whether text ends with one of the phrases, but for spaces and case.
func endsWith(text string, phrases ...string) bool {
	text = strings.TrimRight(text, " ")
	return slices.ContainsFunc(phrases, func(p string) bool {
		start := len(text) - len(p)
		return start >= 0 && strings.EqualFold(text[start:], p) && (!isLetter(p[0]) || !isLetter(at(text, start-1)))
	})
}

// startsWith reports whether text starts with one of the phrases, but for spaces.
func startsWith(text string, phrases ...string) bool {
	text = strings.TrimLeft(text, " ")
	return slices.ContainsFunc(phrases, func(p string) bool { return strings.HasPrefix(text, p) })
}
