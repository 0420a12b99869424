package eval

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// A log keeps every run of a folder, a line each, so that none is paid for twice.
type log struct {
	file   *os.File // nil if nothing is kept
	scored map[string]attempt
	spent  float64
}

// An attempt is a line of the log. It has the reply and not the score, so that
// an expected answer can be corrected for free.
type attempt struct {
	Key string `json:"key"`
	Outcome
	Reply string `json:"reply"`
}

func openLog(dir string) (*log, error) {
	l := &log{scored: map[string]attempt{}}
	if dir == "" {
		return l, nil
	}
	err := os.MkdirAll(filepath.Join(dir, "runs"), 0o755)
	if err == nil {
		l.file, err = os.OpenFile(filepath.Join(dir, "log.jsonl"), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	}
	if err == nil {
		err = l.read()
	}
	if err != nil {
		l.close()
		return nil, err
	}
	return l, nil
}

func (l *log) read() error {
	text, err := io.ReadAll(l.file)
	if err != nil {
		return err
	}
	whole, number := text[:bytes.LastIndexByte(text, '\n')+1], 0
	for line := range bytes.Lines(whole) {
		var a attempt
		number++
		if err := json.Unmarshal(line, &a); err != nil {
			return fmt.Errorf("%s is damaged at line %d, which you can delete: %w", l.file.Name(), number, err)
		}
		l.note(a)
	}
	if len(whole) < len(text) { // a crash cut the last line
		return os.Truncate(l.file.Name(), int64(len(whole)))
	}
	return nil
}

func (l *log) note(a attempt) {
	if a.State == Scored {
		l.scored[a.Key] = a
	}
	if a.CostUSD != nil {
		l.spent += *a.CostUSD
	}
}

func (l *log) add(a attempt) error {
	if l.note(a); l.file == nil {
		return nil
	}
	return json.NewEncoder(l.file).Encode(a)
}

func (l *log) close() {
	if l.file != nil {
		l.file.Close()
	}
}
