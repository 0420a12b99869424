package python

import (
	"bufio"
	"bytes"
	"embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/tools/internal/confine"
)

//go:embed runner/*.py
var runner embed.FS

// boot imports the runner from the folder in its first argument. Collecting
// garbage less often speeds up imports and large results.
const boot = `import gc, sys; gc.set_threshold(50_000); sys.path.append(sys.argv[1]); from runner.main import main; sys.path.pop(); main(sys.argv[2:])`

// An interpreter is a Python process and its folder. One script at a time uses it.
type interpreter struct {
	cfg     Config
	cmd     *exec.Cmd
	scratch string
	private bool // scratch is a file system of bounded size that only the process sees

	from, to *os.File
	frames   *frameReader
	sending  sync.Mutex
	w        *bufio.Writer

	exited chan struct{}
	stderr clip // what bypassed sys.stdout; read it once the process has exited
	remove func() error

	broken bool          // killed, or about to be
	tools  []reckon.Tool // of the last frameTools
	saved  savedFiles
	hiding bool // the last watch found room in use that it could not measure
}

// start starts an interpreter. It imports pandas and matplotlib until a script comes.
func start(cfg Config, py *installation) (_ *interpreter, err error) {
	if runtime.GOOS == "windows" {
		return nil, errors.New("the interpreter does not run on Windows; use WSL 2, or hosted code")
	}
	dir, remove, err := confine.TempDir("reckon-python-")
	if err != nil {
		return nil, err
	}
	in := &interpreter{cfg: cfg, scratch: filepath.Join(dir, "scratch"), exited: make(chan struct{}), remove: remove}
	defer func() {
		if err != nil {
			in.from.Close()
			in.to.Close()
			err = errors.Join(fmt.Errorf("start Python: %w", err), remove())
		}
	}()
	code := filepath.Join(dir, "code")
	if err := errors.Join(os.CopyFS(code, runner), os.Mkdir(in.scratch, 0o700)); err != nil {
		return nil, err
	}

	// Not standard output, where an init function or a .pth file may print.
	var childIn, childOut *os.File
	if childIn, in.to, err = os.Pipe(); err != nil {
		return nil, err
	}
	defer childIn.Close()
	if in.from, childOut, err = os.Pipe(); err != nil {
		return nil, err
	}
	defer childOut.Close()
	in.frames, in.w = newFrameReader(in.from), bufio.NewWriterSize(in.to, 64<<10)

	temp := filepath.Join(in.scratch, "tmp")
	policy := confine.Policy{
		Read:    append(py.files(), code),
		Scratch: in.scratch, ScratchSize: cfg.Disk, Dir: in.scratch,
		Memory: cfg.Memory, FileSize: cfg.Disk,
		ExtraFiles: []*os.File{childIn, childOut},
		Without:    cfg.without, Unconfined: cfg.Unconfined,
		Env: []string{
			"HOME=" + temp, "TMPDIR=" + temp, "LANG=C.UTF-8", "MPLBACKEND=agg",
			// Each of these would otherwise reserve much of the address space.
			"ARROW_DEFAULT_MEMORY_POOL=system", "MALLOC_ARENA_MAX=2", "OPENBLAS_NUM_THREADS=1",
			"OMP_NUM_THREADS=" + strconv.Itoa(min(runtime.NumCPU(), 4)),
		},
	}
	level, err := policy.Level()
	if err != nil {
		return nil, err
	}
	in.private = level&confine.Namespaces != 0
	args := append([]string{"-I", "-B", "-X", "utf8", "-c", boot, code}, py.Sites...)
	if in.cmd, err = confine.Command(policy, py.Executable, args...); err != nil {
		return nil, err
	}

	in.cmd.Stdout, in.cmd.Stderr = &in.stderr, &in.stderr
	in.cmd.WaitDelay = drainTime // an unconfined script's own children may hold the pipe
	wait, err := confine.Start(in.cmd)
	if err != nil {
		return nil, err
	}
	go func() {
		_ = wait() // ProcessState says how it ended
		close(in.exited)
	}()
	return in, nil
}

// send writes a frame. It is safe for concurrent use.
func (in *interpreter) send(kind byte, id uint32, body []byte) error {
	return in.stream(kind, id, int64(len(body)), bytes.NewReader(body))
}

func (in *interpreter) stream(kind byte, id uint32, size int64, body io.Reader) error {
	in.sending.Lock()
	defer in.sending.Unlock()
	return writeFrame(in.w, kind, id, size, body)
}

func (in *interpreter) alive() bool {
	select {
	case <-in.exited:
		return false
	default:
		return !in.broken
	}
}

func (in *interpreter) kill() {
	_ = in.cmd.Process.Kill() // fails only if it has exited
}

// close ends the process and removes its folder.
func (in *interpreter) close() error {
	in.kill()
	<-in.exited
	return errors.Join(in.from.Close(), in.to.Close(), in.remove())
}
