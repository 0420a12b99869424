package difficulty

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// A shape is what is left of a question without its words of grammar. No list
// can hold every word that calls for a second step, but each such word adds to
// the shape, and a lookup has room for next to none.
type shape struct {
	phrases int  // runs of words that carry meaning
	size    int  // of such words, other than names
	named   bool // it has a name, a number or a quotation
}

// wordSize is the size of a word, where a Chinese character has 1. That is
// lenient, since Chinese has no capitals to tell names by.
const wordSize = 3

// isLookup reports whether the shape is that of one property of one thing.
func (s shape) isLookup() bool {
	return s.phrases <= 2 && s.size <= 3*wordSize
}

// grammar lists the words that open a lookup, or tie a property to its thing.
// Those that bring a clause, a condition or a comparison are not among them.
const grammar = `what whats who when where which how many much is are was were do does did has have there
	give tell show list name get fetch look up need can could would please hi hello hey thanks thank
	i me we you our my it this the a an s of in at on for to into as
	多少 什么 什麼 时候 時候 哪里 哪裡 哪些 是否 列出 查询 查詢 查看 显示 顯示 告诉 告訴 一下 请问 請問 麻烦 麻煩 你好 现在 現在 我们 我們 这个 這個
	哪 谁 誰 几 幾 吗 嗎 呢 了 的 是 有 在 里 裡 请 請 帮 幫 给 給 我 查 看 把 成`

var grammarWords = sync.OnceValue(func() []string { return strings.Fields(grammar) })

// token matches a word of Chinese grammar, a quotation, a word or a Chinese character.
var token = sync.OnceValue(func() *regexp.Regexp {
	chinese := strings.Fields(grammar[strings.IndexFunc(grammar, isHan):])
	return regexp.MustCompile(strings.Join(chinese, "|") + `|"[^"]*"|“[^”]*”|《[^》]*》|[{\[].*[}\]]|\w[\w./-]*|\pL`)
})

func shapeOf(question string) (s shape) {
	inPhrase := false
	for i, word := range token().FindAllString(question, -1) {
		first, _ := utf8.DecodeRuneInString(word)
		if slices.Contains(grammarWords(), strings.ToLower(strings.TrimRight(word, "."))) {
			inPhrase = false
			continue
		}
		if !inPhrase {
			s.phrases++
		}
		inPhrase = true
		switch {
		case isHan(first):
			s.size++
		case !unicode.IsLetter(first), i > 0 && unicode.IsUpper(first), strings.ContainsAny(word, "0123456789"):
			s.named = true
		default:
			s.size += wordSize
		}
	}
	return s
}

// reformats reports whether a request for another format is short, and brings
// the thing to be changed: a number, a quotation, or whatever follows a colon.
func reformats(question string) bool {
	end := strings.IndexAny(question, ":：\n")
	if end < 0 {
		end = len(question)
	}
	s := shapeOf(question[:min(end, ends)])
	return s.phrases <= 3 && s.size <= 4*wordSize && (s.named || end < len(question))
}
