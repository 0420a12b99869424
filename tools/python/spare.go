package python

import (
	"sync"
	"time"
)

// maxExpected bounds the spares that are started in a row for runs that may never want one.
const maxExpected = 8

// A spare is an interpreter that imports its packages while the model thinks.
// It has run no script, so any conversation may have it.
type spare struct {
	cfg Config

	mu          sync.Mutex // held while one starts, so that a script waits for that one
	interpreter *interpreter
	expected    int // runs that have begun and may yet want one
	expiry      *time.Timer
	closed      bool
}

// expect notes that a run has begun.
func (s *spare) expect(py *installation) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expected = min(s.expected+1, maxExpected)
	s.fill(py)
}

func (s *spare) fill(py *installation) {
	if s.closed || s.expected == 0 {
		return
	}
	if s.interpreter == nil {
		s.interpreter, _ = start(s.cfg, py) // take meets the same error, and reports it
	}
	if s.expiry == nil {
		s.expiry = time.AfterFunc(s.cfg.IdleTimeout, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			_ = s.drop() // nobody is there to tell
		})
	}
	s.expiry.Reset(s.cfg.IdleTimeout)
}

// take returns the spare or else a new interpreter. It is replaced only if other
// runs are under way, so a lone script does not share the processor with that.
func (s *spare) take(py *installation) (*interpreter, error) {
	s.mu.Lock()
	if s.interpreter != nil && !s.interpreter.alive() {
		_ = s.drop() // the new one matters now
	}
	in := s.interpreter
	s.interpreter, s.expected = nil, max(s.expected-1, 0)
	s.mu.Unlock()
	go func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.fill(py)
	}()
	if in != nil {
		return in, nil
	}
	return start(s.cfg, py)
}

func (s *spare) drop() error {
	in := s.interpreter
	s.interpreter, s.expected = nil, 0
	if in == nil {
		return nil
	}
	return in.close()
}

func (s *spare) close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	if s.expiry != nil {
		s.expiry.Stop()
	}
	return s.drop()
}
