// Package display is the command's face: the progress of a run, the rendered
// answer, and questions to the person at the terminal.
//
// Text from a model, a tool or a file is cleaned where it enters a line. Lines
// are always styled, and lose what their destination cannot show as they are written.
package display

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/colorprofile"
	"golang.org/x/term"

	"github.com/reckon/reckon/internal/termtext"
	"github.com/reckon/reckon/record"
)

// A stream is standard output or standard error.
type stream struct {
	file     *os.File
	terminal bool // it can move the cursor
	styled   *colorprofile.Writer
}

func newStream(f *os.File) stream {
	s := stream{file: f, styled: &colorprofile.Writer{Forward: f, Profile: colorprofile.NoTTY}}
	s.terminal = term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb"
	if s.terminal {
		s.styled.Profile = colorprofile.ANSI
		if os.Getenv("NO_COLOR") != "" {
			s.styled.Profile = colorprofile.ASCII
		}
	}
	return s
}

// size returns the columns that are safe to fill, and the rows. Both are 0 unless it is a terminal.
func (s stream) size() (width, height int) {
	if !s.terminal {
		return 0, 0
	}
	width, height, err := term.GetSize(int(s.file.Fd()))
	if err != nil || width == 0 {
		width, height = 80, 24
	}
	return width - 1, height
}

func (s stream) write(lines []string) error {
	_, err := s.styled.WriteString(strings.Join(lines, "\n") + "\n")
	return err
}

// A Screen writes answers to standard output and all else to standard error.
// On a terminal it keeps what is in progress below the finished lines. It is
// safe for concurrent use.
type Screen struct {
	in       *os.File
	out, err stream
	input    input

	mu      sync.Mutex
	quiet   bool
	verbose bool
	queue   []string // finished lines that are not written yet
	spaced  bool     // the last of them is blank, or there is none
	partial []byte   // of a line given to Write
	busy    string
	since   time.Time // that it is busy, or has last said so in a log
	run     *progress
	timer   *time.Timer // of the next frame
	drawn   bool        // something in progress is on the terminal
	held    bool        // a question has the terminal
}

// New returns a screen on the process's standard streams. It asks the terminal nothing.
func New(quiet, verbose bool) *Screen {
	return &Screen{in: os.Stdin, out: newStream(os.Stdout), err: newStream(os.Stderr), quiet: quiet, verbose: verbose, spaced: true}
}

// Interactive reports whether there is a person to ask.
func (s *Screen) Interactive() bool {
	return term.IsTerminal(int(s.in.Fd())) && term.IsTerminal(int(s.err.file.Fd()))
}

// Live reports whether progress is shown as it happens.
func (s *Screen) Live() bool { return s.err.terminal && !s.quiet }

// Asked shows a question as if it had been typed, unless the screen is quiet.
func (s *Screen) Asked(question string) {
	s.update(func() {
		if !s.quiet {
			s.space()
			s.add(echo(questionPrompt, question, s.width())...)
		}
	})
}

// Note shows something that the user should read, however quiet the screen is.
func (s *Screen) Note(text string) { s.update(func() { s.note(text) }) }

func (s *Screen) note(text string) { s.add(s.marked(yellow.of("!"), clean(text))...) }

// marked returns a paragraph of clean text that hangs from a mark of one column.
func (s *Screen) marked(mark, text string) []string {
	return hang(mark+" ", "  ", wrap(text, inset(prose(s.width()), 2)))
}

// Say shows a remark, as lines that are not broken, so that a command in it can be copied.
func (s *Screen) Say(text string) {
	s.update(func() { s.add(strings.Split(clean(text), "\n")...) })
}

// Aside shows a remark that matters little, unless the screen is quiet.
func (s *Screen) Aside(text string) {
	s.update(func() {
		if !s.quiet {
			s.add(faint.each(wrap(clean(text), prose(s.width())))...)
		}
	})
}

// Error shows why the command has failed.
func (s *Screen) Error(err error) {
	s.update(func() { s.add(hang(red.of("reckon:")+" ", "", strings.Split(clean(err.Error()), "\n"))...) })
}

// Busy says what is taking time, or with "" that nothing is. What is soon over is not shown.
func (s *Screen) Busy(text string) {
	s.update(func() {
		if s.busy == "" {
			s.since = time.Now()
		} else if text != "" && !s.err.terminal && !s.quiet && time.Since(s.since) > 2*time.Second {
			s.since = time.Now()
			s.add(oneLine(text))
		}
		s.busy = text
	})
}

// Write shows another program's output, line by line.
func (s *Screen) Write(p []byte) (int, error) {
	s.update(func() {
		lines := bytes.Split(append(s.partial, p...), []byte("\n"))
		s.partial = bytes.Clone(lines[len(lines)-1])
		for _, line := range lines[:len(lines)-1] {
			s.add(faint.of(clean(string(line))))
		}
	})
	return len(p), nil
}

// Print writes text to standard output, safely and ending in a newline.
func (s *Screen) Print(text string) error {
	_, err := io.WriteString(s.out.file, strings.TrimSuffix(termtext.Clean(text), "\n")+"\n")
	return err
}

// Answer writes Markdown to standard output: rendered on a terminal, and otherwise as it is.
func (s *Screen) Answer(text string, all []record.Figure) error {
	s.update(s.space)
	if json.Valid([]byte(text)) { // a typed answer is no Markdown
		return s.Print(SafeJSON([]byte(text)))
	} else if !s.out.terminal {
		return s.Print(text)
	}
	width, _ := s.out.size()
	err := s.out.write(markdown(text, width, all...))
	s.update(func() { s.spaced = false })
	return err
}

// Interim shows Markdown among the progress, where standard output is kept for what follows.
func (s *Screen) Interim(text string) {
	s.update(func() {
		if !s.quiet {
			s.space()
			s.add(s.render(text)...)
		}
	})
}

// update makes a change under the lock, and shows the outcome.
func (s *Screen) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	s.draw()
}

func (s *Screen) width() int {
	width, _ := s.err.size()
	return width
}

func (s *Screen) add(lines ...string) {
	if len(lines) > 0 {
		s.queue, s.spaced = append(s.queue, lines...), lines[len(lines)-1] == ""
	}
}

// space sets what follows apart, on a terminal.
func (s *Screen) space() {
	if s.err.terminal && !s.spaced {
		s.add("")
	}
}

const frameTime = 80 * time.Millisecond

// draw writes the finished lines, and under them what is in progress. It leaves
// the cursor on a blank line between the two, so that erasing needs no count of
// rows, which a resize or a typed newline would upset.
func (s *Screen) draw() {
	if s.held {
		return
	}
	var frame strings.Builder
	newline := "\n"
	if s.err.terminal {
		newline = "\r\n" // it may be in raw mode
	}
	if s.drawn {
		frame.WriteString("\r\x1b[J")
	}
	for _, line := range s.queue {
		frame.WriteString(line + newline)
	}
	live := s.live()
	s.queue, s.drawn = nil, len(live) > 0
	if s.drawn {
		fmt.Fprintf(&frame, "\r\n%s\r\x1b[%dA", strings.Join(live, "\r\n"), len(live))
	}
	if frame.Len() > 0 {
		_, _ = s.err.styled.WriteString(frame.String()) // there is nowhere to report it
	}
	if s.timer == nil && s.animated() {
		s.timer = time.AfterFunc(frameTime, func() { s.update(func() { s.timer = nil }) })
	}
}

func (s *Screen) animated() bool {
	return s.Live() && !s.held && (s.run != nil || s.busy != "")
}

func (s *Screen) live() (lines []string) {
	if !s.animated() {
		return nil
	}
	width, height := s.err.size()
	if s.run != nil {
		lines = s.run.live(width)
	} else if time.Since(s.since) > 2*frameTime {
		lines = []string{spinner() + " " + oneLine(s.busy)}
	}
	return clipEach(last(lines, max(height-2, 1)), width)
}

func spinner() string {
	frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	return cyan.of(string(frames[time.Now().UnixNano()/int64(frameTime)%int64(len(frames))]))
}
