package mcp

import (
	"io"
	"strings"
	"sync"

	"github.com/reckon/reckon/redact"
)

// A logTail takes what a program prints, redacts it, passes it on and keeps the end.
type logTail struct {
	mu     sync.Mutex
	to     io.Writer // may be nil
	stream redact.Stream
	end    string
}

func (t *logTail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.keep(t.stream.Write(string(p)))
	return len(p), nil
}

func (t *logTail) flush() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.keep(t.stream.Flush())
}

func (t *logTail) keep(text string) {
	const most = 2000
	if t.to != nil {
		_, _ = io.WriteString(t.to, text) // a broken log must not stop the server
	}
	t.end += text
	t.end = t.end[max(0, len(t.end)-most):]
}

func (t *logTail) tail() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return strings.ToValidUTF8(strings.TrimSpace(t.end), "")
}

// A lockedWriter lets several programs share a log.
type lockedWriter struct {
	mu sync.Mutex
	w  io.Writer
}

func (l *lockedWriter) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.w.Write(p)
}
