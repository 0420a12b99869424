package toolsearch

import (
	"strings"
	"sync"
	"unicode"
)

// Terms splits text into stemmed words, also at the humps of camelCase. Chinese
// and Japanese, which have no spaces, give their overlapping pairs of characters.
func Terms(text string) []string {
	var list []string
	add := func(word string) {
		word = strings.ToLower(word)
		if !isStopWord(word) {
			list = append(list, stem(word))
		}
	}
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !isWordRune(r) }) {
		start, previous := 0, rune(0)
		for i, r := range word {
			switch {
			case i == 0:
			case isUnspaced(previous) && isUnspaced(r):
				list = append(list, string(previous)+string(r))
				start = i
			case isUnspaced(previous) != isUnspaced(r), unicode.IsLower(previous) && unicode.IsUpper(r):
				add(word[start:i])
				start = i
			}
			previous = r
		}
		add(word[start:])
		if start > 0 && !strings.ContainsFunc(word, isUnspaced) {
			add(word) // GitHub is also github
		}
	}
	return list
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

func isUnspaced(r rune) bool {
	return r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana)
}

func isStopWord(word string) bool {
	switch word {
	case "a", "an", "the", "this", "that", "these", "those", "it", "its", "s", "i", "my", "we", "our", "you", "your",
		"is", "are", "am", "was", "be", "do", "does", "did", "have", "has", "can", "will", "please",
		"of", "to", "in", "on", "at", "as", "by", "for", "from", "with", "into", "and", "or", "if":
		return true
	}
	return false
}

// stem strips English inflections, so that the forms of a word meet. What is
// left need not be a word.
func stem(word string) string {
	const shortest = 3
	strip := func(suffixes ...string) {
		for _, suffix := range suffixes {
			if rest, ok := strings.CutSuffix(word, suffix); ok && len(rest) >= shortest {
				word = rest
				return
			}
		}
	}
	if !strings.HasSuffix(word, "ss") && !strings.HasSuffix(word, "us") {
		strip("s")
	}
	strip("ing", "ed", "ion")
	strip("er")
	strip("e")
	strip("y", "i")
	if n := len(word); n > shortest && word[n-1] == word[n-2] && unicode.IsLower(rune(word[n-1])) {
		word = word[:n-1] // running, starred
	}
	return word
}

// thesaurus has the words that people use, and after the colon those that tools
// use for the same.
const thesaurus = `
	add new make insert open register: create add put
	remove drop erase destroy purge: delete remove
	edit change modify rename set alter: update edit
	show fetch read view display retrieve download see what: get read list describe
	which all enumerate: list
	find lookup locate look: search find query
	run execute invoke launch trigger kick: run execute exec start trigger
	upload write save store: put upload write
	stop halt abort kill: stop cancel
	newest recent last: latest
	repo repos: repository
	pr prs: pull
	bug ticket: issue
	row entry: record item
	column: field
	folder dir: directory
	db: database
	k8s: kubernetes
	vm: machine
	config settings: configuration
	stats statistics: stats metrics analytics
	credential password token: secret
	expire expiry: ttl
	mail: email
	picture photo: image`

// synonyms maps a term to those that may stand for it in a tool.
var synonyms = sync.OnceValue(func() map[string][]string {
	m := map[string][]string{}
	for line := range strings.Lines(thesaurus) {
		asked, meant, _ := strings.Cut(line, ":")
		for _, term := range Terms(asked) {
			m[term] = append(m[term], Terms(meant)...)
		}
	}
	return m
})
