package python

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reckon/reckon"
)

// drainTime is how long what a killed script had printed is still read.
const drainTime = 50 * time.Millisecond

// A script is one run of the model's code.
type script struct {
	toolbox toolbox
	py      *installation
	outDir  func() string // nil if files are not kept
	saved   *savedFiles
	restore []madeFile                  // for a new interpreter
	install func(context.Context) error // of the packages that wait for their first use

	in        *interpreter
	calls     *calls
	printed   clip
	notices   clip
	traceback clip
	remarks   []string // for the model, after what was printed
	files     int
	out       reckon.Output
}

// remark adds a remark unless it has been made, and reports whether it did.
func (s *script) remark(format string, args ...any) bool {
	remark := "[" + fmt.Sprintf(format, args...) + "]"
	fresh := !slices.Contains(s.remarks, remark)
	if fresh {
		s.remarks = append(s.remarks, remark)
	}
	return fresh
}

func (s *script) describePython() { s.remark("This is %s. Nothing can be installed.", s.py) }

// run runs code. If that does not end by itself, the interpreter is killed.
func (s *script) run(ctx context.Context, in *interpreter, code string) (reckon.Output, error) {
	s.in = in
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	killed := make(chan *snapshot, 1)
	cancelKill := context.AfterFunc(running, func() {
		var files *snapshot
		if s.outDir != nil && errors.Is(context.Cause(running), context.DeadlineExceeded) {
			files = in.freeze()
		}
		in.kill()
		killed <- files
		_ = in.from.SetReadDeadline(time.Now().Add(drainTime))
		_ = in.to.SetWriteDeadline(time.Now())
	})
	var watching, sending sync.WaitGroup
	watching.Go(func() {
		if err := in.watch(running); err != nil {
			stop(err)
		}
	})
	s.calls = newCalls(running, s.toolbox, in, stop)
	s.calls.install = s.install

	// Between scripts the process is stopped, so no thread of its works unwatched.
	pause(in.cmd.Process, false)
	sending.Go(func() { s.begin(code) }) // not here: the child may be waiting for its output to be read
	if err := s.read(in.frames); err != nil {
		stop(err)
	}
	s.finishCalls(running)
	sending.Wait()
	pause(in.cmd.Process, true)
	if !in.private && running.Err() == nil { // or many short scripts could fill the disk
		if err := in.overCap(); err != nil {
			stop(err)
		}
	}
	if !cancelKill() {
		in.broken.Store(true)
		s.afterKill(<-killed, context.Cause(running))
	}
	stop(nil)
	watching.Wait()
	return s.result(ctx)
}

// finishCalls ends the script's tool calls, and remarks on what the model should know of them.
func (s *script) finishCalls(running context.Context) {
	if left := s.calls.finish(); left > 0 && running.Err() == nil {
		s.remark("The script ended with %d tool calls under way. They were cancelled, and may or may not have had their effect.", left)
	}
	for _, warning := range s.calls.warnings {
		s.remark("%s", warning)
	}
	if s.calls.attached != "" {
		s.remark("%s also returned an image or a document, which a script does not get. To see it, call the tool directly.", s.calls.attached)
	}
}

// afterKill saves the finished files, if there is a snapshot, and tells the model what is lost.
func (s *script) afterKill(files *snapshot, cause error) {
	if files != nil {
		s.salvage(files)
	}
	lost := "variables, imports and files are gone."
	if s.outDir != nil {
		lost = "variables and imports are gone. The next script has only the files that were saved for the user."
	}
	s.remark("%s Its %s", s.explainEnd(cause), lost)
}

// begin sends the script. An error shows as the end of the child's frames.
func (s *script) begin(code string) {
	same := func(a, b reckon.Tool) bool { return a.Name == b.Name && bytes.Equal(a.Schema, b.Schema) }
	if tools := s.toolbox.Tools(); !slices.EqualFunc(tools, s.in.tools, same) {
		s.in.tools = tools
		_ = s.in.send(frameTools, 0, toolList(tools))
	}
	for _, file := range s.restore {
		s.in.restore(file)
	}
	_ = s.in.send(frameRun, 0, []byte(code))
}

// read acts on the child's frames until the script ends.
func (s *script) read(frames *frameReader) error {
	buf := make([]byte, 4<<10)
	for {
		f, err := frames.next()
		if err != nil {
			return err
		}
		switch f.kind {
		case framePrint:
			_, err = io.CopyBuffer(&s.printed, f.body, buf)
		case frameNotices:
			_, err = io.CopyBuffer(&s.notices, f.body, buf)
		case frameCall, frameCallForTable, frameInstall:
			err = s.calls.start(f)
		case frameFile:
			err = s.receiveFile(f)
		case frameFailed:
			_, err = io.CopyBuffer(&s.traceback, f.body, buf)
			return err
		case frameDone:
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// explainEnd says why the interpreter has ended.
func (s *script) explainEnd(cause error) string {
	if errors.Is(cause, context.DeadlineExceeded) || errors.Is(cause, context.Canceled) {
		return "The interpreter was stopped." // the agent says why
	}
	if !errors.Is(cause, io.EOF) && !errors.Is(cause, io.ErrUnexpectedEOF) {
		return fmt.Sprintf("The interpreter was stopped: %v.", cause)
	}
	select {
	case <-s.in.exited:
		return fmt.Sprintf("The interpreter crashed (%s); it may have run out of its %d MiB of memory.",
			strings.TrimSpace(s.in.cmd.ProcessState.String()+" "+s.in.stderr.lastLines(5)), s.in.cfg.Memory>>20)
	case <-time.After(3 * drainTime):
		return "The interpreter crashed."
	}
}

// refused matches the errors with which confinement refuses something.
var refused = regexp.MustCompile(`\[Errno (1|13|30|-[23])\]`)

// explainFailure says what in the sandbox is behind the script's exception, if anything is.
func (s *script) explainFailure() {
	switch last := s.traceback.lastLines(1); {
	case last == "MemoryError":
		s.remark("The interpreter has %d MiB of memory.", s.in.cfg.Memory>>20)
	case strings.HasPrefix(last, "ModuleNotFoundError"):
		s.describePython()
	case refused.MatchString(last) && !s.in.cfg.Unconfined:
		s.remark("A script has no network and can start no process. It can write only in its working directory, where %s/ is read-only.", dataFolder)
	}
}

func (s *script) result(ctx context.Context) (reckon.Output, error) {
	s.explainFailure()
	parts := append([]string{s.printed.String(), s.notices.String(), s.traceback.String()}, s.remarks...)
	text := strings.Join(slices.DeleteFunc(parts, func(p string) bool { return strings.TrimSpace(p) == "" }), "\n")
	if s.in.broken.Load() || s.traceback.total > 0 {
		return s.out, &failure{text, context.Cause(ctx)}
	}
	s.out.Text = cmp.Or(text, "[The script ran and printed nothing.]")
	return s.out, nil
}

// A failure is all that the model should read of a script that did not finish.
type failure struct {
	text  string
	cause error // set if it was cancelled or timed out
}

func (f *failure) Error() string { return f.text }
func (f *failure) Unwrap() error { return f.cause }
