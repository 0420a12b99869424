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
		New(Config{Secrets: secrets, Patterns: []*regexp.Regexp{regexp.MustCompile(`\b\d+\.\d\b|^a|=$`)}}),
		New(Config{Patterns: []*regexp.Regexp{regexp.MustCompile(`"[^"]*"`)}}),
	}
}

// samples returns all the texts of the other tests.
func samples() []string {
	all := append(slices.Clone(ordinary), "open sesame", "pw")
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

func TestStreamEqualsString(t *testing.T) {
	list := redactors()
	rapid.Check(t, func(t *rapid.T) {
		s, sizes := tangle(t), rapid.SliceOfN(rapid.IntRange(1, 300), 1, 8).Draw(t, "sizes")
		for i, r := range list {
			if got, want := streamed(r, s, sizes...), r.String(s); got != want {
				t.Fatalf("redactor %d on %q\n got %q\nwant %q", i, s, got, want)
			}
		}
	})
}

func TestNoContextShieldsASecret(t *testing.T) {
	r := New(Config{Secrets: []string{"correct horse"}})
	rapid.Check(t, func(t *rapid.T) {
		const mark = "Zq9Zq9Zq9Zq9Zq9Zq9Zq9Zq9"
		secret := rapid.SampledFrom([]string{
			"correct horse", "gh" + "p_" + mark, "Bearer " + mark, "https://a:" + mark + "@b", pemKey("PRIVATE"+" KEY", mark),
		}).Draw(t, "secret")
		got := streamed(r, tangle(t)+" "+secret+" "+tangle(t), rapid.IntRange(1, 50).Draw(t, "size"))
		if strings.Contains(got, "Zq9") || strings.Contains(got, "horse") {
			t.Fatalf("%q shows in %q", secret, got)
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
		for i, r := range list {
			if got, want := streamed(r, s, int(size)+1, 1), r.String(s); got != want {
				t.Errorf("redactor %d: stream %q, String %q", i, got, want)
			}
			if got := r.JSON([]byte(s)); json.Valid([]byte(s)) && !json.Valid(got) {
				t.Errorf("redactor %d: invalid JSON %q", i, got)
			}
		}
	})
}
