package display

import (
	"strings"
	"testing"
	"time"
)

// BenchmarkFrame times one of the 12 frames a second that show a streaming reply.
func BenchmarkFrame(b *testing.B) {
	p := &progress{Screen: New(false, false), started: time.Now()}
	p.thinking.WriteString(strings.Repeat("I need the next day's revenue. ", 10_000))
	p.words.WriteString(strings.Repeat("Revenue in the **north** fell by -4.5%, to `1,204`.\n\n", 10_000))
	for b.Loop() {
		p.live(100)
	}
}
