package python

import (
	"bufio"
	"bytes"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/tools/internal/confine"
)

//go:embed runner/*.py
var runner embed.FS

// boot imports the runner from the folder in its first argument. Collecting
// garbage less often speeds up imports and large results.
const boot = `import gc, json, sys; gc.set_threshold(50_000); sys.path.append(sys.argv[1]); from runner.main import main; sys.path.pop(); main(json.loads(sys.argv[2]))`

// runnerSettings are the second argument of boot.
type runnerSettings struct {
	Sites        []string `json:"sites"`
	Font         string   `json:"font"`
	Confined     bool     `json:"confined"`
	Later        string   `json:"later"`        // where the packages that are installed at first use go
	LaterModules []string `json:"laterModules"` // the imports that are such a use
}

// workFolder is the scripts' working directory, inside the scratch folder.
const workFolder = "work"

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
	stderr clip         // what bypassed sys.stdout; read it once the process has exited
	close  func() error // ends the process and removes its folder; every caller waits for that

	inputs  *inputFolder
	digests sync.Map // of the work folder's files as the host last saw them, by name

	broken atomic.Bool   // killed, or about to be
	tools  []reckon.Tool // of the last frameTools
	hiding bool          // the last watch found room in use that it could not measure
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
	in := &interpreter{cfg: cfg, scratch: filepath.Join(dir, "scratch"), exited: make(chan struct{})}
	in.close = sync.OnceValue(func() error {
		in.kill()
		<-in.exited
		return errors.Join(in.from.Close(), in.to.Close(), remove())
	})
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
	var readable []string
	if in.inputs, readable, err = newInputFolder(filepath.Join(dir, "inputs"), cfg.Data); err != nil {
		return nil, err
	}
	in.inputs.update(cfg.inputs(nil)) // ahead of the first script, which reports what fails
	links := map[string]string{filepath.Join(workFolder, dataFolder): filepath.Join(in.inputs.dir, dataFolder)}
	if len(cfg.Skills) > 0 {
		links[filepath.Join(workFolder, skillsFolder)] = filepath.Join(in.inputs.dir, skillsFolder)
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
		Read:    slices.Concat(py.files(), readable, []string{code, cfg.font}),
		Scratch: in.scratch, ScratchSize: cfg.Disk, Dir: in.scratch, Links: links,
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
	if !cfg.Unconfined {
		policy.Env = append(policy.Env, "JOBLIB_MULTIPROCESSING=0") // scikit-learn's n_jobs then starts no process
	}
	settings, err := json.Marshal(runnerSettings{py.Sites, cfg.font, !cfg.Unconfined, py.later.dir(), laterModules})
	if err != nil {
		return nil, err
	}
	if in.cmd, err = confine.Command(policy, py.Executable, "-I", "-B", "-X", "utf8", "-c", boot, code, string(settings)); err != nil {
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
		return !in.broken.Load()
	}
}

func (in *interpreter) kill() {
	_ = in.cmd.Process.Kill() // fails only if it has exited
}
