package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

// inherited is what a program needs of our environment to find and run itself.
var inherited = []string{
	"PATH", "HOME", "USER", "LOGNAME", "LANG", "TMPDIR",
	"PATHEXT", "SYSTEMROOT", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "TEMP",
}

// grace is how long a program has to leave at the end of its input, and again after SIGTERM.
const grace = time.Second

// A program is the transport to a server that runs as a child process. Unlike
// the SDK's, it skips lines that are not messages, never blocks a caller on a
// full pipe, and ends the program's own children too.
type program struct {
	link *link
	cmd  *exec.Cmd
	log  *logTail

	stdin    io.WriteCloser
	stdout   *os.File
	lines    *bufio.Scanner
	outgoing chan []byte
	exited   chan struct{} // closed once exit is set
	exit     error
	pipes    sync.WaitGroup

	replied atomic.Pointer[jsonrpc.Response] // our last answer to a request of the program's
	asked   jsonrpc.ID                       // its last request
}

func (p *program) Connect(context.Context) (sdk.Connection, error) {
	server := p.link.server
	if info, err := os.Stat(cmp.Or(server.Dir, ".")); err != nil || !info.IsDir() { // Start would blame the command
		return nil, fmt.Errorf(`its "cwd", %s, is not a folder`, server.Dir)
	}
	p.cmd = exec.Command(server.Command, server.Args...)
	p.cmd.Dir, p.cmd.Env, p.cmd.SysProcAttr = server.Dir, []string{}, ownGroup()
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok {
			p.cmd.Env = append(p.cmd.Env, name+"="+value)
		}
	}
	for name, value := range server.Env {
		p.cmd.Env = append(p.cmd.Env, name+"="+value)
	}
	p.log = &logTail{to: p.link.opts.Log, stream: p.link.hide.Stream()}
	p.cmd.Stderr, p.cmd.WaitDelay = p.log, grace/10

	// Wait would close a StdoutPipe before the last answer has been read.
	stdout, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	p.stdout, p.cmd.Stdout = stdout, theirs
	p.lines = scanLines(stdout)
	p.outgoing, p.exited = make(chan []byte), make(chan struct{})
	if p.stdin, err = p.cmd.StdinPipe(); err == nil {
		started := make(chan error)
		go p.run(started)
		err = <-started
	}
	if err != nil {
		stdout.Close()
		if strings.Contains(server.Command, " ") {
			err = fmt.Errorf(`%w. A "command" is only the program: its arguments go in "args"`, err)
		}
		return nil, err
	}
	p.pipes.Go(p.feed)
	return p, nil
}

// scanLines searches each byte once. A plain Scanner begins again at every read of a long line.
func scanLines(r io.Reader) *bufio.Scanner {
	lines, searched := bufio.NewScanner(r), 0
	lines.Buffer(make([]byte, 64<<10), largestMessage)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		if !atEOF && bytes.IndexByte(data[searched:], '\n') < 0 {
			searched = len(data)
			return 0, nil, nil
		}
		searched = 0
		return bufio.ScanLines(data, atEOF)
	})
	return lines
}

func (p *program) run(started chan<- error) {
	runtime.LockOSThread() // Linux signals the child when the thread that started it ends
	defer runtime.UnlockOSThread()
	err := p.cmd.Start()
	started <- err
	if err != nil {
		return
	}
	_ = p.cmd.Wait() // ProcessState says it all
	signalGroup(p.cmd.Process, syscall.SIGKILL)
	p.log.flush()
	p.exit = fmt.Errorf("it ended (%v)", p.cmd.ProcessState)
	close(p.exited)
}

func (p *program) feed() {
	for {
		select {
		case line := <-p.outgoing:
			_, _ = p.stdin.Write(line) // Read reports a program that has gone
		case <-p.exited:
			return
		}
	}
}

func (p *program) Write(ctx context.Context, message jsonrpc.Message) error {
	line, err := jsonrpc.EncodeMessage(message)
	if err != nil {
		return err
	}
	if response, ok := message.(*jsonrpc.Response); ok {
		p.replied.Store(response)
	}
	select {
	case p.outgoing <- append(line, '\n'):
	case <-p.exited:
	case <-ctx.Done():
		return ctx.Err()
	}
	return nil
}

func (p *program) Read(context.Context) (jsonrpc.Message, error) {
	for p.lines.Scan() {
		message, err := jsonrpc.DecodeMessage(slices.Clone(p.lines.Bytes()))
		if err != nil {
			var text []byte
			text, message = trailingMessage(p.lines.Bytes())
			if !p.isOwn(message) {
				text, message = p.lines.Bytes(), nil
			}
			fmt.Fprintf(p.log, "%s\n", text)
		}
		if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() {
			if request.ID == p.asked { // it logged the request, and then sent it
				continue
			}
			p.asked = request.ID
		}
		if message != nil {
			return message, nil
		}
	}
	if errors.Is(p.lines.Err(), bufio.ErrTooLong) {
		return nil, fmt.Errorf("it sent a message of over %d MB", largestMessage>>20)
	}
	if p.leaves() {
		return nil, p.exit
	}
	return nil, cmp.Or(p.lines.Err(), io.EOF)
}

// isOwn reports whether a message that follows log text is the program's own,
// and not one of ours that it logs.
func (p *program) isOwn(message jsonrpc.Message) bool {
	switch m := message.(type) {
	case *jsonrpc.Request:
		return m.Method == "elicitation/create" || m.Method == "notifications/tools/list_changed"
	case *jsonrpc.Response:
		ours := p.replied.Load()
		return ours == nil || ours.ID != m.ID || !repeats(string(ours.Result), gjson.ParseBytes(m.Result))
	}
	return false
}

// leaves reports whether the program has ended, or does so soon.
func (p *program) leaves() bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(grace):
		return false
	}
}

func (p *program) Close() error {
	p.stdin.Close()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		if !p.leaves() {
			signalGroup(p.cmd.Process, signal)
		}
	}
	<-p.exited
	p.pipes.Wait()
	return p.stdout.Close()
}

func (*program) SessionID() string { return "" }
