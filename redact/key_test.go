package redact

import (
	b64 "encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/corpus"
)

// keyBody returns random bytes as lines of base64.
func keyBody(seed byte, size, width int) (lines []string) {
	raw := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(raw) // it never fails
	for line := range slices.Chunk([]byte(b64.StdEncoding.EncodeToString(raw)), width) {
		lines = append(lines, string(line))
	}
	return lines
}

// leak returns n characters in a row of the lines that s shows, if there are any.
func leak(s string, lines []string, n int) string {
	for _, line := range lines {
		for i := 0; i+n <= len(line); i++ {
			if strings.Contains(s, line[i:i+n]) {
				return line[i : i+n]
			}
		}
	}
	return ""
}

// layouts are the ways in which tools print the lines of a file.
var layouts = map[string]func(n int, line string) string{
	"plain":    func(_ int, s string) string { return s + "\n" },
	"CRLF":     func(_ int, s string) string { return s + "\r\n" },
	"escaped":  func(_ int, s string) string { return s + `\n` },
	"twice":    func(_ int, s string) string { return s + `\\n` },
	"indented": func(_ int, s string) string { return "        " + s + "\n" },
	"spaces":   func(_ int, s string) string { return s + " " },
	"numbered": func(n int, s string) string { return fmt.Sprintf("%6d\t%s\n", n, s) },
	"grep":     func(n int, s string) string { return fmt.Sprintf("deploy/tls.key:%d:%s\n", n, s) },
	"added":    func(_ int, s string) string { return "+" + s + "\n" },
	"removed":  func(_ int, s string) string { return "-" + s + "\n" },
	"list":     func(_ int, s string) string { return strconv.Quote(s) + ",\n    " },
	"Python":   func(_ int, s string) string { return "'" + s + `\n', ` },
}

// A cut may leave too little of a line to tell from a word, but no more.
func TestClippedKeys(t *testing.T) {
	r := New(Config{})
	for seed, k := range []struct {
		label       string
		size, width int
	}{{"", 48, 64}, {"EC ", 121, 64}, {"RSA ", 290, 64}, {"OPENSSH ", 234, 70}} {
		body := keyBody(byte(seed), k.size, k.width)
		for name, layout := range layouts {
			var key string
			for n, line := range strings.Split(pemKey(k.label+"PRIVATE"+" KEY", strings.Join(body, "\n")), "\n") {
				key += layout(n+1, line)
			}
			hidden := func(s string) {
				t.Helper()
				got := r.String(s + "\nThe end.")
				if shown := leak(got, body, 18); shown != "" || !strings.HasSuffix(got, "The end.") || streamed(r, s+"\nThe end.", 7) != got {
					t.Fatalf("%skey, %s: %q shows in\n%s\nof\n%s", k.label, name, shown, got, s)
				}
			}
			first, last := strings.Index(key, body[0])+k.width, strings.Index(key, body[len(body)-1])+len(body[len(body)-1])
			for i := 0; i < last; i += corpus.Size(3, 1) {
				hidden(key[:i])
				hidden(key[i:])
				if i > first+k.width+len(layout(1, ""))+2 && i < last-k.width {
					hidden(key[first-i%40 : i+i%30]) // neither end, but a whole line
				}
			}
		}
	}
}

func TestKeyAsJSONLines(t *testing.T) {
	body := keyBody(9, 121, 64)
	doc, err := json.Marshal(map[string]any{"lines": strings.Split(pemKey("EC PRIVATE"+" KEY", strings.Join(body, "\n")), "\n"), "name": "serverKeyOfTheShop"})
	if err != nil {
		t.Fatal(err)
	}
	if got := string(New(Config{}).JSON(doc)); leak(got, body, 8) != "" || !strings.Contains(got, "serverKeyOfTheShop") {
		t.Error(got)
	}
}

func TestOtherBase64IsLeftAlone(t *testing.T) {
	r := New(Config{})
	lines := keyBody(7, 300, 64)
	certificate := pemKey("CERTIFICATE", strings.Join(lines, "\n"))
	for _, s := range []string{
		certificate, strconv.Quote(certificate), certificate[100:], pemKey("PUBLIC KEY", lines[0]),
		strings.Join(lines, ""), strings.Join(keyBody(7, 300, 76), "\n"), strings.Join(keyBody(7, 300, 20), "\n"),
		`integrity="sha384-` + lines[0] + `"`, "https://example.com/" + lines[0][4:],
		strings.Repeat("9f86D081", 8), strings.Repeat("GATtacAcgT", 7),
		"IncomeLossFromContinuingOperationsBeforeIncomeTaxesMinorityShare",
	} {
		check(t, r, s, s)
	}
	check(t, r, lines[1]+"\n"+certificate, placeholders[privateKey]+"\n"+certificate)
	check(t, r, "API_KEY="+lines[0], "API_KEY="+placeholders[credential])
}
