package journal

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// These keep a passage within what PostgreSQL's tsvector holds.
const (
	maxWord    = 32     // characters; a longer word is found by its start
	maxWords   = 2000   // different ones, of a question or a reply
	maxPassage = 50_000 // characters, past which no further reply is added
)

// wordsOf returns the different words of a text, in lower case and without
// accents. Both databases index these, and so find the same. Chinese and
// Japanese, which have no spaces, give each character and each pair.
func wordsOf(text string) (words []string) {
	seen := map[string]bool{"": true}
	add := func(letters ...rune) {
		if word := string(letters[:min(len(letters), maxWord)]); !seen[word] {
			words, seen[word] = append(words, word), true
		}
	}
	var word []rune
	var previous []rune // the character before, if it is Chinese or Japanese
	for _, r := range norm.NFKD.String(text) {
		switch {
		case len(words) >= maxWords:
			return words
		case unicode.IsMark(r):
		case r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana):
			add(word...)
			add(r)
			add(append(previous, r)...)
			word, previous = word[:0], []rune{r}
		case unicode.IsLetter(r) || unicode.IsDigit(r):
			word, previous = append(word, unicode.ToLower(r)), nil
		default:
			add(word...)
			word, previous = word[:0], nil
		}
	}
	add(word...)
	return words
}

// ownerWord is in all of an owner's passages, so that the index passes over those of others.
func ownerWord(owner string) string { return fmt.Sprintf("0%.10x", sha256.Sum256([]byte(owner))) }

func (b *batch) addPassage(seq int, excerpt, text string) {
	words := strings.Join(append(wordsOf(text), ownerWord(b.owner)), " ")
	b.do(`INSERT INTO passages (conversation, seq, excerpt, words) VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`, b.id, seq, excerpt, words)
}

// extendPassage adds a text to the passage of the latest question.
func (b *batch) extendPassage(text string) {
	if words := wordsOf(text); len(words) > 0 {
		b.do(`UPDATE passages SET words = words || $2 WHERE conversation = $1 AND length(words) < $3
			AND seq = (SELECT max(seq) FROM passages WHERE conversation = $1)`, b.id, " "+strings.Join(words, " "), maxPassage)
	}
}

// Search returns up to limit listings of this view's owner, the newest first,
// that have all the words of a text in their title or in one question and its
// answer. The last word may be only begun, from its third letter on.
func (s Jobs) Search(ctx context.Context, text string, limit int) ([]Listing, error) {
	words := wordsOf(text)
	if len(words) == 0 {
		return []Listing{}, nil
	}
	begun := utf8.RuneCountInString(words[len(words)-1]) >= 3
	query, pattern := s.matching(append([]string{ownerWord(s.owner)}, words...), begun)

	// A conversation can match many times, so passages are read until there are enough that differ.
	type hit struct {
		place       int64
		id, excerpt string
	}
	const read = 200
	var ids []string
	excerpts := map[string]string{}
	for before, more := int64(1<<62), true; more && len(ids) < limit; {
		hits, err := collect(ctx, s.pool, query, []any{pattern, before, read}, func(scan scanner, h *hit) error { return scan(&h.place, &h.id, &h.excerpt) })
		if err != nil {
			return nil, err
		}
		for _, h := range hits {
			if _, seen := excerpts[h.id]; !seen && len(ids) < limit {
				ids, excerpts[h.id] = append(ids, h.id), s.shown.String(h.excerpt)
			}
			before = h.place
		}
		more = len(hits) == read
	}
	var where conditions
	where.in("id", ids)
	found, err := s.For(s.owner).listings(ctx, where, "")
	for i := range found {
		found[i].Match = excerpts[found[i].ID]
	}
	slices.SortFunc(found, func(a, b Listing) int { return slices.Index(ids, a.ID) - slices.Index(ids, b.ID) })
	return found, err
}

// The words hold only letters and digits, so quotes around them are all that either syntax needs.

func (*sqlite) matching(words []string, begun bool) (query, pattern string) {
	pattern = `"` + strings.Join(words, `" "`) + `"`
	if begun {
		pattern += "*"
	}
	return `SELECT place, conversation, excerpt FROM passage_index JOIN passages ON place = passage_index.rowid
		WHERE passage_index MATCH $1 AND passage_index.rowid < $2 ORDER BY passage_index.rowid DESC LIMIT $3`, pattern
}

func (*postgres) matching(words []string, begun bool) (query, pattern string) {
	pattern = `'` + strings.Join(words, `' & '`) + `'`
	if begun {
		pattern += ":*"
	}
	// Common words are found among the latest passages, and rare ones by the index. Left to
	// choose, the planner reads every passage for a rare word; OFFSET 0 hides the limit from it.
	return `WITH recent AS MATERIALIZED (
			SELECT place, conversation, excerpt FROM (SELECT * FROM passages WHERE place < $2 ORDER BY place DESC LIMIT 5000) latest
			WHERE lexemes @@ $1::tsquery ORDER BY place DESC LIMIT $3)
		SELECT * FROM recent WHERE (SELECT count(*) FROM recent) = $3
		UNION ALL
		SELECT * FROM (SELECT place, conversation, excerpt FROM passages WHERE lexemes @@ $1::tsquery OFFSET 0) indexed
		WHERE place < $2 AND (SELECT count(*) FROM recent) < $3
		ORDER BY place DESC LIMIT $3`, pattern
}
