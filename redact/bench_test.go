package redact

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/corpus"
)

// thought returns n bytes of words such as a model thinks in.
func thought(n int) string {
	words := strings.Fields(`the of and to in is that it for on with as this we need look up value first then
		check result so next step table entry which should give answer because from each key record list,
		compare both "quoted" a<b café naïve → 数据 dir\name if not but maybe now call tool again before after. done.`)
	r := rand.New(rand.NewPCG(1, 2))
	var b strings.Builder
	for b.Len() < n {
		b.WriteString(words[r.IntN(len(words))] + " ")
	}
	return b.String()
}

// files are ordinary texts of the public corpus.
var files = [][2]string{
	{"prose", "data/licenses/ppasupat-WikiTableQuestions.txt"},
	{"csv", "data/csv/birdstrikes.csv"},
	{"prices", "data/csv/stocks-daily.csv"},
	{"json", "data/sec/companyfacts-CIK0001045810.json"},
	{"questions", "data/questions/wikitablequestions-subset.json"},
}

func TestOrdinaryFilesAreLeftAlone(t *testing.T) {
	r := New(Config{Secrets: []string{apiKey}})
	if s := thought(1 << 18); streamed(r, s, 16) != s {
		t.Error("thought was changed")
	}
	for _, f := range files {
		if data := corpus.Read(t, f[1]); r.String(string(data)) != string(data) || !slices.Equal(r.JSON(data), data) {
			t.Errorf("%s was changed", f[1])
		}
	}
}

func BenchmarkString(b *testing.B) {
	r := New(Config{Secrets: []string{apiKey}})
	run := func(b *testing.B, s string) {
		b.SetBytes(int64(len(s)))
		b.ReportAllocs()
		for b.Loop() {
			r.String(s)
		}
	}
	b.Run("thought", func(b *testing.B) { run(b, thought(1<<20)) })
	b.Run("camelCase", func(b *testing.B) {
		run(b, strings.Repeat(`{"customerId":1207,"lastOrderDate":"2026-01-02","totalRevenueUsd":12.5,"accountManagerName":"Ada"},`, 10_000))
	})
	b.Run("base64", func(b *testing.B) { run(b, strings.Join(keyBody(1, 1<<20, 76), "\n")) })
	for _, f := range files {
		b.Run(f[0], func(b *testing.B) { run(b, string(corpus.Read(b, f[1]))) })
	}
}

func BenchmarkManySecrets(b *testing.B) {
	s := thought(1 << 20)
	for _, n := range []int{10, 100, 1000} {
		r := New(Config{Secrets: keyBody(1, 24*n, 32)})
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			b.SetBytes(int64(len(s)))
			for b.Loop() {
				r.String(s)
			}
		})
	}
}

func BenchmarkJSON(b *testing.B) {
	r := New(Config{Secrets: []string{apiKey}})
	run := func(b *testing.B, doc []byte) {
		b.SetBytes(int64(len(doc)))
		b.ReportAllocs()
		for b.Loop() {
			r.JSON(doc)
		}
	}
	for _, n := range []int{24, 200_000} {
		doc, err := json.Marshal(map[string]any{"key": thought(n), "size": 1024})
		if err != nil {
			b.Fatal(err)
		}
		b.Run(fmt.Sprint("input", n), func(b *testing.B) { run(b, doc) })
	}
	b.Run("file", func(b *testing.B) { run(b, corpus.Read(b, files[3][1])) })
}

func BenchmarkWrite(b *testing.B) {
	s := thought(1 << 20)
	for _, c := range []struct {
		name   string
		size   int
		config Config
	}{
		{"thinking40", 40, Config{Secrets: []string{apiKey}}},
		{"thinking16", 16, Config{Secrets: []string{apiKey}}},
		{"answer16", 16, Config{Secrets: []string{apiKey}, OnlySecrets: true}},
		{"pattern40", 40, Config{Patterns: []*regexp.Regexp{regexp.MustCompile(`EMP-\d+`)}}},
	} {
		b.Run(c.name, func(b *testing.B) {
			st := New(c.config).Stream()
			b.ReportAllocs()
			for i := 0; b.Loop(); i = (i + c.size) & (1<<19 - 1) {
				st.Write(s[i : i+c.size])
			}
		})
	}
}

// BenchmarkHostile repeats the beginnings of secrets. The speed must not fall as the size grows.
func BenchmarkHostile(b *testing.B) {
	r := New(Config{Secrets: []string{apiKey}})
	for _, unit := range []string{
		"a", "sk-a-", "-eyJ", "-eyJaaaaaaaa.", "token=", "token=/", `token="`, `token=\"`, "cookie: ", "password=${", "Bearer a", "a://b:", "redis://",
		"/etc/", "a.internal-", "10.0.0.", "fd00:", "@tcp(", "aB", "aaaaaaBaaaaaa\n", "aaaaaaBaaaaaa b c ", "-----BEGIN PRIVATE" + " KEY",
	} {
		for _, size := range []int{1 << 16, 1 << 20} {
			s := strings.Repeat(unit, size/len(unit))
			b.Run(fmt.Sprintf("%.13s,%d", unit, size), func(b *testing.B) {
				b.SetBytes(int64(len(s)))
				for b.Loop() {
					streamed(r, s, 16)
				}
			})
		}
	}
}

func BenchmarkNew(b *testing.B) {
	for b.Loop() {
		New(Config{Secrets: []string{apiKey}})
	}
}
