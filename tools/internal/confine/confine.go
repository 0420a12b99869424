// Package confine runs a child process that has no network, starts no process,
// signals nobody, and sees only the files and the environment that it is given.
//
// The child starts as a copy of this program. An init function here notices
// that, confines the process and replaces it with the real child, so main needs
// no special call. The child dies with its parent.
//
// Linux uses a seccomp allow-list and resource limits, with Landlock,
// namespaces or both. macOS uses sandbox-exec, which is untested. Other systems
// can only run a child [Policy.Unconfined].
package confine

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
)

// A Policy says what a child may do. It may always read its own executable, the
// list of its own mappings, and the system's shared libraries and time zones.
type Policy struct {
	// Read and Write are files and folders. Those that do not exist are left out.
	Read, Write []string
	// Scratch is a folder to write in whose content the parent does not need.
	// With [Namespaces] the child gets an empty private one of ScratchSize bytes
	// in its place. Without them it is one more entry of Write, of any size.
	Scratch     string
	ScratchSize int64
	// Links are symbolic links to make in Scratch, where the child can make none:
	// the target of each, by its relative path.
	Links map[string]string
	// Dir is the working folder, which Read, Write or Scratch must cover.
	Dir string
	// Env is the child's whole environment. Leave Cmd.Env alone.
	Env []string
	// ExtraFiles become descriptors 3 and up. Leave Cmd.ExtraFiles alone.
	ExtraFiles []*os.File
	// Memory caps, in bytes, a command's address space and a worker's writable
	// memory, since Go reserves far more than it uses. The second does not count
	// what is mapped over such a reservation, so watch a worker's resident size
	// too. Linux only; 0 is no cap.
	Memory int64
	// FileSize caps each file that the child writes, in bytes; 0 is no cap.
	FileSize int64
	// Without names layers to do without, as a host that lacks them would.
	Without Level
	// Unconfined drops all but Links, Dir, Env, ExtraFiles and the caps.
	Unconfined bool
}

// A Level is a set of layers of confinement. Any one of them is enough.
type Level uint8

// The layers. Each of the first two comes with the seccomp filter.
const (
	// Landlock refuses other files, but their names and sizes stay visible.
	Landlock Level = 1 << iota
	// Namespaces hide other files altogether and bound [Policy.Scratch].
	Namespaces
	// Seatbelt is the sandbox of macOS.
	Seatbelt
)

func (l Level) String() string {
	switch l {
	case Landlock | Namespaces:
		return "Landlock, namespaces and seccomp"
	case Landlock:
		return "Landlock and seccomp"
	case Namespaces:
		return "namespaces and seccomp"
	case Seatbelt:
		return "sandbox-exec (untested)"
	}
	return "none"
}

// ErrUnavailable is wrapped by the error of a host that can confine nothing.
var ErrUnavailable = errors.New("this machine cannot confine a process")

// Probe reports what this host can enforce, or an error that says how to get
// it. The first call finds out by confining a child, in a few milliseconds.
func Probe() (Level, error) {
	h, err := probed()
	return h.level, err
}

var probed = sync.OnceValues(probe)

// A host is what [Probe] found.
type host struct {
	level         Level
	userNamespace bool // needed in order to make the other namespaces
}

// Level reports the layers that a child of this policy gets.
func (p Policy) Level() (Level, error) {
	h, err := p.host()
	return h.level, err
}

func (p Policy) host() (host, error) {
	if p.Unconfined {
		return host{}, nil
	}
	h, err := probed()
	if h.level &^= p.Without; err == nil && h.level == 0 {
		err = fmt.Errorf("%w without %v", ErrUnavailable, p.Without)
	}
	return h, err
}

// Command prepares to run the executable at path under p. If confining it
// fails, it says why on its standard error and exits with status 126.
func Command(p Policy, path string, args ...string) (*exec.Cmd, error) {
	return launch{Policy: p, path: path, argv: append([]string{path}, args...)}.prepare()
}

// Worker prepares to run this program again under p, as the worker of that name.
// The package that owns the worker calls [Serve] from an init function.
func Worker(p Policy, name string, args ...string) (*exec.Cmd, error) {
	path, err := self()
	if err != nil {
		return nil, err
	}
	return launch{Policy: p, worker: true, path: path, argv: append([]string{workerName, name}, args...)}.prepare()
}

// Serve runs main and exits if this process is the [Worker] of that name.
// Otherwise it returns at once.
func Serve(name string, main func(args []string) error) {
	if len(os.Args) < 2 || os.Args[0] != workerName || os.Args[1] != name {
		return
	}
	if err := main(os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

// Start starts cmd and returns what stands for cmd.Wait, which may be called any
// number of times. The process is reaped as soon as it exits, so give it the ends
// of an [os.Pipe] rather than use cmd.StdoutPipe.
//
// Prefer it to cmd.Start: Linux kills the child when the thread that started it
// ends, and Start keeps that thread.
func Start(cmd *exec.Cmd) (wait func() error, err error) {
	started, exited := make(chan error), make(chan error, 1)
	go func() {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			exited <- cmd.Wait()
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return sync.OnceValue(func() error { return <-exited }), nil
}

// try confines a child that then does nothing.
func (h host) try() error {
	cmd, err := launch{}.command(h)
	if err != nil {
		return err
	}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	if err := cmd.Run(); err != nil {
		return errors.New(strings.TrimSpace(stderr.String() + " " + err.Error()))
	}
	return nil
}

// self returns a path that runs this program, on Linux even after an upgrade
// has replaced its file.
func self() (string, error) {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil
	}
	return os.Executable()
}
