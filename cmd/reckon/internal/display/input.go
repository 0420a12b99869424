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
	"unicode/utf8"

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
	typed   string // during a run, and not sent yet; guarded by the screen's lock

	interrupt func()             // set while keys are to be watched
	unwatch   func()             // set while they are
	steer     func(string) error // takes a line that is entered meanwhile; may be nil
	watched   atomic.Bool
}

func (in *input) watching() bool { return in.watched.Load() }

// unsent returns what has been typed during a run, less any keys such as the arrows.
func (in *input) unsent() string { return strings.TrimLeftFunc(ansi.Strip(in.typed), unicode.IsSpace) }

// Question reads a question, which may have several lines, with editing and
// history on a terminal. Tab asks complete. The end of the input
// is [io.EOF].
func (s *Screen) Question(ctx context.Context, complete Completer) (text string, err error) {
	s.update(s.space)
	err = s.withTerminal(func() error {
		l := line{prompt: questionPrompt, history: s.input.history, complete: complete}
		s.update(func() { l.text, s.input.typed = s.input.unsent(), "" })
		text, err = s.readLine(ctx, l)
		if strings.TrimSpace(text) != "" {
			s.Remember(text)
		}
		return err
	})
	return text, err
}

// Remember adds an earlier question to the history.
func (s *Screen) Remember(question string) { s.input.history = append(s.input.history, question) }

// withTerminal gives the terminal to ask. Lines that finish meanwhile wait.
func (s *Screen) withTerminal(ask func() error) error {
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

// Watch reads keys until stop is called: Ctrl-C calls interrupt, Ctrl-O folds and
// unfolds, and Enter gives the line to steer. A command, and a line that steer
// does not take, are kept for the next question. It does nothing without a terminal.
func (s *Screen) Watch(interrupt func(), steer func(line string) error) (stop func()) {
	set := func(interrupt func()) {
		s.input.mu.Lock()
		defer s.input.mu.Unlock()
		s.stopWatching()
		s.input.interrupt, s.input.steer = interrupt, steer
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
		in.unwatch = s.listen(in.interrupt, s.typeKey)
		in.watched.Store(in.unwatch != nil)
	}
}

func (s *Screen) stopWatching() {
	if in := &s.input; in.unwatch != nil {
		in.unwatch()
		in.unwatch = nil
		in.watched.Store(false)
	}
}

// forgetTyped discards what was typed ahead, which cannot be an answer to what has not been shown.
func (s *Screen) forgetTyped(interrupt func()) {
	if stop := s.listen(interrupt, func(rune) {}); stop != nil {
		time.Sleep(50 * time.Millisecond)
		stop()
	}
}

// listen reads single keys until stop is called, and gives typed those of text.
// If it cannot, stop is nil and Ctrl-C still arrives as a signal.
func (s *Screen) listen(interrupt func(), typed func(key rune)) (stop func()) {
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
	var reading sync.WaitGroup
	reading.Go(func() { s.readKeys(keys, interrupt, typed) })
	return func() {
		keys.Cancel()
		reading.Wait()
		keys.Close()
		_ = term.Restore(fd, before) // it fails only if the terminal has gone
	}
}

const ctrlC, ctrlO, ctrlU, backspace, enter = 0x03, 0x0f, 0x15, 0x7f, '\r'

func (s *Screen) readKeys(keys io.Reader, interrupt func(), typed func(key rune)) {
	for r := bufio.NewReader(keys); ; {
		switch key, _, err := r.ReadRune(); {
		case err != nil:
			return
		case key == ctrlC:
			interrupt()
		case key == ctrlO:
			s.Fold()
		case key == enter && r.Buffered() > 0: // within a paste
			typed('\n')
		default:
			typed(key)
		}
	}
}

// typeKey edits the line that is typed during a run.
func (s *Screen) typeKey(key rune) {
	in, entered := &s.input, ""
	s.update(func() {
		switch key {
		case enter:
			entered = strings.TrimSpace(in.unsent())
		case ctrlU:
			in.typed = ""
		case backspace:
			_, size := utf8.DecodeLastRuneInString(in.unsent())
			in.typed = in.unsent()[:len(in.unsent())-size]
		default:
			in.typed += string(key)
		}
	})
	if entered != "" && entered[0] != '/' && in.steer != nil && in.steer(entered) == nil {
		s.update(func() {
			in.typed = ""
			s.space()
			s.add(append(echo(questionPrompt, entered, s.width()), faint.of("  The model reads this after its present step."))...)
		})
	}
}
