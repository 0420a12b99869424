package python

import (
	"fmt"
	"strings"

	"github.com/reckon/reckon/internal/cut"
)

// How much of a script's output the model reads.
const clipHead, clipTail = 16_000, 8_000

// A clip keeps the start and the end of what is written to it.
type clip struct {
	head, tail []byte
	total      int64
}

func (c *clip) Write(p []byte) (int, error) {
	c.total += int64(len(p))
	n := min(len(p), clipHead-len(c.head))
	c.head = append(c.head, p[:n]...)
	c.tail = append(c.tail, p[max(n, len(p)-clipTail):]...)
	if len(c.tail) > 2*clipTail {
		c.tail = append(c.tail[:0], c.tail[len(c.tail)-clipTail:]...)
	}
	return len(p), nil
}

func (c *clip) String() string {
	head, tail := string(c.head), string(c.tail[max(0, len(c.tail)-clipTail):])
	var gap string
	if c.total > int64(len(head)+len(tail)) {
		head, tail = cut.Head(head), cut.Tail(tail)
		lost := c.total - int64(len(head)+len(tail))
		gap = fmt.Sprintf("\n[%d bytes of output are left out here. Print less: filter or summarize in code.]\n", lost)
	}
	return strings.TrimRight(strings.ToValidUTF8(head+gap+tail, "\uFFFD"), "\n")
}

func (c *clip) lastLines(n int) string {
	lines := strings.Split(c.String(), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}
