package redact

import (
	"bytes"
	b64 "encoding/base64"
	"strings"
)

// pem matches a private key from its BEGIN line to its END line or, if that was
// cut off, to its last base64. Headers, line numbers and quotes may lie between.
func (t *text) pem(i int) span {
	const (
		minLine = 20  // base64 of this length is a line of the key, whatever it looks like
		maxGap  = 160 // the most other text between two lines
	)
	start := i - len("-----BEG")
	i, private := t.boundary(start, "-----BEGIN ")
	if !private {
		return span{}
	}
	var found span
	for last := i; i < last+maxGap && t.at(i) != 0; {
		if end, _ := t.boundary(i, "-----END "); end > i {
			return span{start, end, privateKey}
		}
		end := t.run(i, base64, unbounded)
		if end-i >= minLine || isPiece(t.s[i:end]) {
			last, found = end, span{start, end, privateKey}
		}
		i = max(end, i+1)
	}
	return found
}

// boundary returns the end of the BEGIN or END line at i, or i if there is
// none, and whether it is that of a private key.
func (t *text) boundary(i int, opening string) (end int, private bool) {
	if t.at(i) != '-' || !t.has(i, opening) {
		return i, false
	}
	label := t.run(i+len(opening), upper|digit|blank, 48)
	return t.run(label, dash, 5), strings.Contains(t.s[i:label], "PRIVATE KEY")
}

// keyLines matches what is left of a private key that has lost its BEGIN line:
// pieces of base64 that begin as a key does, lead up to its END line, or include
// a whole line.
// The middle of a certificate looks the same, so only its END line spares it.
func (t *text) keyLines(i int) span {
	start, end := t.skipEscape(t.back(i, base64Digit)), t.pieceEnd(i)
	if end < start || !isPiece(t.s[start:end]) {
		return span{end: end}
	}
	found := span{start: start}
	if opensKey(t.s[start:end]) {
		found.kind = keyPart
	}
	for ; start < end; start, end = t.nextPiece(end) {
		found.end = end
		if found.kind == none && t.isKeyLine(start, end) {
			found.kind = keyPart
		}
	}
	switch end, private := t.boundary(start, "-----END "); {
	case private:
		found.end, found.kind = end, keyPart
	case end > start:
		found.kind = none
	}
	return found
}

// nextPiece returns the piece of base64 that follows the one that ends at i.
// Failing that it returns an empty one, which is at the END line if that is next.
func (t *text) nextPiece(i int) (start, end int) {
	const maxGap = 80
	// A new line may begin with a file's name or a number. Elsewhere only signs
	// come between pieces, and before END the key's last line, however short.
	newLine, words := strings.IndexByte("\r\n\\", t.at(i)) >= 0, 0
	for start = i; start < i+maxGap && words < 2 && t.at(start) != 0; start = max(end, start+1) {
		start = t.skipEscape(start)
		switch end = t.pieceEnd(start); {
		case t.has(start, "-----END "):
			return start, start
		case t.has(start, "-----BEGIN "):
			return i, i
		case words == 0 && isPiece(t.s[start:end]):
			return start, end
		case end > start && !newLine:
			words++
		}
	}
	return i, i
}

// pieceEnd returns the end of the base64 at i, with its padding.
func (t *text) pieceEnd(i int) int { return t.run(t.run(i, base64Digit, unbounded), padding, 2) }

// isPiece reports whether base64 is long enough to matter, and is neither a word
// nor a name in camel case. It then has the trigger of keyLines: a capital after
// something else.
func isPiece(s string) bool {
	const minPiece = 12
	if len(s) < minPiece {
		return false
	}
	var hump, odd bool
	for i := 1; i < len(s) && (!hump || !odd); i++ {
		capital, after := upper.has(s[i]), upper.has(s[i-1])
		hump, odd = hump || capital && !after, odd || capital && after || !letter.has(s[i])
	}
	return hump && odd
}

// opensKey reports whether base64 begins with a private key: in DER, in
// OpenSSH's format or, as Kubernetes keeps one, in PEM that is encoded again.
func opensKey(s string) bool {
	var buf [39]byte
	const head = len(buf) / 3 * 4
	if len(s) < head {
		return false
	}
	if _, err := b64.StdEncoding.Decode(buf[:], []byte(s[:head])); err != nil {
		return false
	}
	if buf[0] == 0x30 && buf[1] <= 0x82 { // a sequence and its length, and then version 0 or 1
		version := buf[2+max(0, int(buf[1])-0x80):]
		return version[0] == 2 && version[1] == 1 && version[2] <= 1
	}
	return bytes.HasPrefix(buf[:], []byte("openssh-key-")) || bytes.Contains(buf[:], []byte("PRIVATE KEY"))
}

// isKeyLine reports whether s[start:end] is a word as wide as the lines of PEM
// or OpenSSH, and as scrambled as no name, path, hash or gene is.
func (t *text) isKeyLine(start, end int) bool {
	line := t.s[start:end]
	if len(line)%2 == 1 {
		line = strings.TrimPrefix(line, "+") // as a diff has it
	}
	const joiner = dash | underscore | dot
	if len(line) != 64 && len(line) != 70 ||
		joiner.has(t.at(start-1)) && !t.startsWord(start-1) || joiner.has(t.at(end)) && alnum.has(t.at(end+1)) {
		return false
	}
	var seen [256]bool
	var distinct, capitals, small int
	for _, b := range []byte(line) {
		if !seen[b] {
			seen[b] = true
			distinct++
		}
		if upper.has(b) {
			capitals++
		} else if lower.has(b) {
			small++
		}
	}
	// Random lines have 40 distinct characters, give or take 2.5, and 26 of each case, give or take 4.
	return distinct >= 26 && capitals >= 12 && small >= 10
}
