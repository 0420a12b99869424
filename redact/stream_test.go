package redact

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

// redactors returns one of each sort.
func redactors() []*Redactor {
	secrets := []string{"pw", "open sesame", "aaaaaaaab", "数据 dir", apiKey}
	return []*Redactor{
		New(Config{}),
		New(Config{Secrets: secrets, OnlySecrets: true}),
		New(Config{Secrets: secrets[1:], Weak: []string{"pw", "abc", "hunter2", "two words"}, OnlySecrets: true}),
		New(Config{Secrets: secrets, Patterns: []*regexp.Regexp{regexp.MustCompile(`\b\d+\.\d\b|^a|=$`)}}),
		New(Config{Patterns: []*regexp.Regexp{regexp.MustCompile(`"[^"]*"`)}}),
	}
}

// samples returns all the texts of the other tests.
func samples() []string {
	all := append(slices.Clone(ordinary), "open sesame", "pw", "db:5432:shop:al:hunter2", "mysql -phunter2")
	for _, k := range slices.Sorted(maps.Keys(secretive)) {
		for _, s := range secretive[k] {
			all = append(all, unmark(s))
		}
	}
	return all
}

// tangle draws text made of pieces of secrets, some of them repeated.
func tangle(t *rapid.T) string {
	var b strings.Builder
	all := samples()
	for range rapid.IntRange(1, 30).Draw(t, "pieces") {
		s := rapid.SampledFrom(all).Draw(t, "sample")
		if rapid.Bool().Draw(t, "cut") {
			s = s[rapid.IntRange(0, len(s)).Draw(t, "from"):]
			s = s[:rapid.IntRange(0, len(s)).Draw(t, "to")]
		}
		b.WriteString(strings.Repeat(s, rapid.SampledFrom([]int{1, 1, 1, 2, 40}).Draw(t, "times")))
		b.WriteString(rapid.SampledFrom([]string{"", " ", "\n", `\n`, `"`}).Draw(t, "joint"))
	}
	return b.String()
}

// mark is in every one of the planted secrets but the first, which is a literal one.
var (
	mark    = keyBody(3, 48, 64)[0][:24]
	planted = []string{
		"open sesame", "gh" + "p_" + mark, "Bearer " + mark, "https://a:" + mark + "@b", "\npassword=" + mark,
		pemKey("PRIVATE"+" KEY", mark), "-----BEGIN PRIVATE" + " KEY-----\n" + mark, mark + "\n-----END PRIVATE" + " KEY-----",
	}
)

// checkProperties wants of any text that:
//   - a stream gives what String does;
//   - the result is the text with some parts replaced, and nothing else changed;
//   - JSON stays valid, and has its strings redacted as text is;
//   - the text cannot shield a secret that stands in the middle of it.
func checkProperties(t interface{ Fatalf(string, ...any) }, r *Redactor, s string, n int) {
	want := r.String(s)
	if got := streamed(r, s, n+1, 1); got != want {
		t.Fatalf("%q: stream %q, String %q", s, got, want)
	}
	if rest := s; !strings.Contains(s, "[REDACTED") {
		kept := placeholder.Split(want, -1)
		if !strings.HasPrefix(s, kept[0]) || !strings.HasSuffix(s, kept[len(kept)-1]) || len(kept) == 1 && want != s {
			t.Fatalf("%q became %q", s, want)
		}
		for _, part := range kept {
			var found bool
			if _, rest, found = strings.Cut(rest, part); !found {
				t.Fatalf("%q became %q", s, want)
			}
		}
	}
	if got := r.JSON([]byte(s)); json.Valid([]byte(s)) && !json.Valid(got) {
		t.Fatalf("%q became invalid JSON: %q", s, got)
	}
	if utf8.ValidString(s) {
		doc, _ := json.Marshal(s) // a string always encodes
		var got string
		if err := json.Unmarshal(r.JSON(doc), &got); err != nil || got != want || !utf8.ValidString(want) {
			t.Fatalf("%q: as JSON %q (%v), as text %q", s, got, err, want)
		}
	}
	if r.builtin && len(r.secrets.long) > 0 && !strings.Contains(s, mark[:8]) {
		s = s[:len(s)/2] + " " + planted[n%len(planted)] + " " + s[len(s)/2:]
		if got := streamed(r, s, n+1); strings.Contains(got, mark[:8]) || strings.Contains(got, planted[0]) {
			t.Fatalf("a secret of %q shows in %q", s, got)
		}
	}
}

var placeholder = regexp.MustCompile(`\[REDACTED_[A-Z_]+\]`)

func TestProperties(t *testing.T) {
	list := redactors()
	rapid.Check(t, func(t *rapid.T) {
		s, n := tangle(t), rapid.IntRange(0, 300).Draw(t, "n")
		for _, r := range list {
			checkProperties(t, r, s, n)
		}
	})
}

func TestStreamHoldsBackLittle(t *testing.T) {
	secrets := []string{apiKey, "数据库口令"}
	for _, c := range []struct {
		config   Config
		in, held string
	}{
		{Config{}, "First look at the tab", "tab"},
		{Config{}, "The password and a token are needed. ", ""},
		{Config{}, "先看这张表", ""},
		{Config{}, strings.Repeat("x", 5000), strings.Repeat("x", maxWord)},
		{Config{Secrets: secrets, OnlySecrets: true}, "First look at the tab", ""},
		{Config{Secrets: secrets, OnlySecrets: true}, "Try sk-an", "sk-an"},
		{Config{Secrets: secrets, OnlySecrets: true}, "这是数", "数"},
		{Config{Weak: []string{"postgres"}, OnlySecrets: true}, "The key: a password for post", ""},
		{Config{Weak: []string{"postgres"}, OnlySecrets: true}, "password=post", "word=post"},
		{Config{Patterns: []*regexp.Regexp{regexp.MustCompile(`EMP \d+`)}}, "Who is EMP 12", " EMP 12"},
	} {
		st := New(c.config).Stream()
		if got := st.Write(c.in); got+c.held != c.in {
			t.Errorf("%q held back %q, want %q", c.in, strings.TrimPrefix(c.in, got), c.held)
		}
	}
}

func TestStreamKeepsCharactersWhole(t *testing.T) {
	list := redactors()
	rapid.Check(t, func(t *rapid.T) {
		st := rapid.SampledFrom(list).Draw(t, "redactor").Stream()
		for _, r := range tangle(t) {
			if out := st.Write(string(r)); !utf8.ValidString(out) {
				t.Fatalf("wrote %q", out)
			}
		}
	})
}

func TestStreamMemoryIsBounded(t *testing.T) {
	st := New(Config{Secrets: []string{apiKey}}).Stream()
	const writes = 20_000
	allocs := testing.AllocsPerRun(1, func() {
		for range writes {
			st.Write("look up the valu")
		}
	})
	if size := st.open.buf.Cap(); size > 2*block || allocs > writes/100 {
		t.Errorf("%d writes took %v allocations and left a buffer of %d bytes", writes, allocs, size)
	}
}

func FuzzRedactor(f *testing.F) {
	for _, s := range samples() {
		f.Add(s, uint8(len(s)))
	}
	list := redactors()
	f.Fuzz(func(t *testing.T, s string, size uint8) {
		for _, r := range list {
			checkProperties(t, r, s, int(size))
		}
	})
}
