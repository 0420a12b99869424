package display

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"github.com/muesli/cancelreader"
	"golang.org/x/term"
	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// ErrInterrupt is what Ctrl-C at a prompt gives.
var ErrInterrupt = errors.New("interrupted")

// input is the state of standard input.
type input struct {
	mu      sync.Mutex  // held by whoever asks, or starts or stops the watch
	lines   chan string // read by a goroutine, where there is no editor
	history []string
	typed   string // during a run, for the next question

	interrupt func()        // set while keys are to be watched
	unwatch   func() string // set while they are
	watched   atomic.Bool
}

func (in *input) watching() bool { return in.watched.Load() }

// Question reads a question, which may have several lines, with editing and
// history on a terminal. Tab completes a word of commands. The end of the input
// is [io.EOF].
func (s *Screen) Question(ctx context.Context, commands []string) (text string, err error) {
	s.update(s.space)
	err = s.converse(func() error {
		in := &s.input
		text, err = s.readLine(ctx, line{prompt: questionPrompt, text: in.typed, history: in.history, commands: commands})
		if in.typed = ""; strings.TrimSpace(text) != "" {
			s.Remember(text)
		}
		return err
	})
	return text, err
}

// Remember adds an earlier question to the history.
func (s *Screen) Remember(question string) { s.input.history = append(s.input.history, question) }

// converse gives the terminal to ask. Lines that finish meanwhile wait.
func (s *Screen) converse(ask func() error) error {
	s.input.mu.Lock()
	defer s.input.mu.Unlock()
	s.stopWatching()
	defer s.startWatching()

	s.mu.Lock()
	run := s.run
	s.run = nil
	s.draw()
	s.run, s.held = run, true
	s.mu.Unlock()
	defer s.update(func() { s.held, s.spaced = false, false })
	return ask()
}

func (s *Screen) hasEditor() bool { return s.err.terminal && s.Interactive() }

func (s *Screen) readLine(ctx context.Context, l line) (string, error) {
	if s.hasEditor() {
		return s.edit(ctx, l)
	}
	if s.Interactive() {
		_, _ = s.err.styled.WriteString(l.prompt) // there is nowhere to report it
	}
	if s.input.lines == nil {
		s.input.lines = make(chan string)
		go func() {
			defer close(s.input.lines)
			r := bufio.NewReader(s.in)
			if !s.Interactive() { // or a short line would wait for the rest of a mark
				r.Reset(Decoded(s.in))
			}
			for text, _ := r.ReadString('\n'); text != ""; text, _ = r.ReadString('\n') {
				s.input.lines <- strings.TrimRight(text, "\r\n")
			}
		}()
	}
	select {
	case text, ok := <-s.input.lines:
		if !ok {
			return "", io.EOF
		}
		return text, nil
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// Decoded reads text as its byte order mark says, if it has one.
func Decoded(r io.Reader) io.Reader {
	return transform.NewReader(r, encoding.BOMOverride(transform.Nop))
}

// Watch reads keys until stop is called: Ctrl-C calls interrupt, Ctrl-O folds
// and unfolds, and words are kept for the next question. It does nothing without a terminal.
func (s *Screen) Watch(interrupt func()) (stop func()) {
	set := func(interrupt func()) {
		s.input.mu.Lock()
		defer s.input.mu.Unlock()
		s.stopWatching()
		s.input.interrupt = interrupt
		s.startWatching()
	}
	set(interrupt)
	return func() { set(nil) }
}

// Fold switches between showing all thinking, code and results and showing
// their start. It reports whether they are now folded.
func (s *Screen) Fold() (folded bool) {
	s.update(func() { folded, s.verbose = s.verbose, !s.verbose })
	return folded
}

func (s *Screen) startWatching() {
	if in := &s.input; in.interrupt != nil {
		in.unwatch = s.listen(in.interrupt)
		in.watched.Store(in.unwatch != nil)
	}
}

func (s *Screen) stopWatching() {
	if in := &s.input; in.unwatch != nil {
		in.typed += in.unwatch()
		in.unwatch = nil
		in.watched.Store(false)
	}
}

// forgetTyped discards what was typed ahead, which cannot be an answer to what has not been shown.
func (s *Screen) forgetTyped(interrupt func()) {
	if stop := s.listen(interrupt); stop != nil {
		time.Sleep(50 * time.Millisecond)
		stop()
	}
}

// listen reads single keys until stop is called, which returns the text that
// was typed. If it cannot, stop is nil and Ctrl-C still arrives as a signal.
func (s *Screen) listen(interrupt func()) (stop func() string) {
	if !s.hasEditor() {
		return nil
	}
	keys, err := cancelreader.NewReader(s.in)
	if err != nil {
		return nil
	}
	fd := int(s.in.Fd())
	before, err := term.MakeRaw(fd)
	if err != nil {
		keys.Close()
		return nil
	}
	typed := make(chan string)
	go func() { typed <- s.readKeys(keys, interrupt) }()
	return func() string {
		keys.Cancel()
		text := <-typed
		keys.Close()
		_ = term.Restore(fd, before) // it fails only if the terminal has gone
		return text
	}
}

// readKeys returns the text that was typed.
func (s *Screen) readKeys(keys io.Reader, interrupt func()) string {
	const ctrlC, ctrlO, backspace = 0x03, 0x0f, 0x7f
	var typed []rune
	for r := bufio.NewReader(keys); ; {
		switch key, _, err := r.ReadRune(); {
		case err != nil:
			return strings.TrimLeftFunc(ansi.Strip(string(typed)), unicode.IsSpace)
		case key == ctrlC:
			interrupt()
		case key == ctrlO:
			s.Fold()
		case key == backspace:
			typed = typed[:max(len(typed)-1, 0)]
		default:
			typed = append(typed, key)
		}
	}
}
