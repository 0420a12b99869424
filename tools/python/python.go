// Package python lets the model write Python that calls the agent's other tools.
//
// A script loops, filters and computes over tool results, and only what it
// prints returns to the model. It runs in real CPython, with whatever packages
// that has, in a process that has no network, sees none of the user's files or
// environment, and starts no other process. Each conversation has an
// interpreter of its own, so variables last from one script to the next.
package python

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/tools/internal/confine"
)

// Config sets up a [Sandbox]. The zero value runs the python3 on PATH, confined.
type Config struct {
	// Python is the interpreter to run, 3.9 or later.
	Python string
	// InstallDir, if set and Python is not, is where the first script has
	// [Install] prepare the pinned packages. Should that fail, as it does
	// offline, scripts run on python3 with the packages that it has.
	InstallDir string
	// Progress, if set, is told how that installation is going.
	Progress io.Writer
	// Out names the folder for a conversation's figures and files, which is
	// made when there is one. If it is nil, figures reach only the model.
	Out func(conversation string) string

	// Timeout bounds a script, less its waits for approval, and separately its
	// wait for an interpreter. The default is 2 minutes.
	Timeout time.Duration
	// Memory caps an interpreter's address space, in bytes. The default is
	// 4 GiB; pandas and matplotlib alone take about 600 MiB.
	Memory int64
	// Disk caps, in bytes, an interpreter's folder and what it saves to Out.
	// The default is 512 MiB.
	Disk int64
	// MaxInterpreters bounds the conversations that have one. When another
	// needs one, the longest idle loses its own. The default is 8.
	MaxInterpreters int
	// IdleTimeout ends an interpreter that has gone unused. The default is 30 minutes.
	IdleTimeout time.Duration

	// Unconfined lets scripts do all that this program's user can. It is for a
	// host that cannot confine them and is itself disposable.
	Unconfined bool

	without confine.Level // for tests
}

// A Sandbox runs scripts. It is safe for concurrent use by any number of agents.
type Sandbox struct {
	cfg   Config
	pool  *pool
	spare *spare

	ctx    context.Context // ends at Close
	cancel context.CancelFunc
	tasks  sync.WaitGroup

	mu      sync.Mutex
	finding *finding // of the Python to run; nil before the first and after a failure
}

var errClosed = errors.New("the Python sandbox is closed")

// New returns a sandbox. It starts nothing until a run does; use [Sandbox.Check]
// to learn at once whether scripts can run. If they cannot, the model is told
// to call tools directly, and the user why.
func New(cfg Config) (*Sandbox, error) {
	if min(int64(cfg.Timeout), cfg.Memory, cfg.Disk, int64(cfg.MaxInterpreters), int64(cfg.IdleTimeout)) < 0 {
		return nil, errors.New("python: a limit in Config is negative")
	}
	cfg.Timeout = cmp.Or(cfg.Timeout, 2*time.Minute)
	cfg.Memory = cmp.Or(cfg.Memory, 4<<30)
	cfg.Disk = cmp.Or(cfg.Disk, 512<<20)
	cfg.MaxInterpreters = cmp.Or(cfg.MaxInterpreters, 8)
	cfg.IdleTimeout = cmp.Or(cfg.IdleTimeout, 30*time.Minute)
	s := &Sandbox{cfg: cfg, pool: newPool(cfg.MaxInterpreters, cfg.IdleTimeout), spare: &spare{cfg: cfg}}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s, nil
}

// Tool returns run_python_code.
func (s *Sandbox) Tool() reckon.Tool {
	return reckon.Tool{
		Name:        "run_python_code",
		Description: s.describe(nil, 0),
		Schema:      json.RawMessage(`{"type":"object","properties":{"code":{"type":"string","description":"Python source"}},"required":["code"],"additionalProperties":false}`),
		Timeout:     s.cfg.Timeout,
		Callers:     reckon.DirectOnly,
		Describe:    s.describe,
		Warm:        s.warm,
		Run: func(ctx context.Context, input json.RawMessage) (any, error) {
			var in struct{ Code string }
			if err := json.Unmarshal(input, &in); err != nil {
				return nil, err
			}
			scope := reckon.ScopeOf(ctx)
			return s.run(ctx, turn{scope.Conversation, scope.Earlier}, scope, in.Code)
		},
	}
}

// Close ends every interpreter and any installation, and removes their folders.
func (s *Sandbox) Close() error {
	s.mu.Lock()
	s.cancel()
	s.mu.Unlock()
	s.tasks.Wait()
	return errors.Join(s.pool.close(), s.spare.close())
}

// warm starts a spare interpreter, unless that would take an installation:
// most questions need no code.
func (s *Sandbox) warm() {
	s.mu.Lock()
	needed := s.finding != nil
	s.mu.Unlock()
	if !needed && s.needsInstall() {
		return
	}
	if py, err := s.python(s.ctx); err == nil {
		s.spare.expect(py)
	}
}

func (s *Sandbox) run(ctx context.Context, t turn, door door, code string) (reckon.Output, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.ctx, func() { cancel(errClosed) })()

	// An installation is not the script's work, nor is the wait for other scripts.
	resume := reckon.ScopeOf(ctx).Pause()
	defer resume()
	py, err := s.python(ctx)
	if err != nil {
		return unavailable(ctx, err)
	}
	waiting, stopWaiting := context.WithTimeout(ctx, s.cfg.Timeout)
	defer stopWaiting()
	seat, err := s.pool.acquire(waiting, t)
	if err != nil {
		return reckon.Output{}, err
	}
	resume()
	defer s.pool.release(seat)

	r := &script{door: door}
	if seat.interpreter == nil {
		if seat.interpreter, err = s.spare.take(py); err != nil {
			return unavailable(ctx, err)
		}
		if t.earlier > 0 {
			r.remark("This is a new interpreter: the variables, imports and files of earlier scripts are gone.")
		}
		if !py.pinned() {
			r.remark("This is %s. Nothing can be installed.", py)
		}
		r.out.Notes = slices.Clone(py.notes)
	} else if seat.skipped {
		r.remark("Not every earlier script ran in this interpreter, so check the variables that you rely on.")
	}
	if s.cfg.Out != nil {
		r.outDir = func() string { return s.cfg.Out(t.conversation) }
	}
	return r.run(ctx, seat.interpreter, code)
}

// unavailable tells the model to do without code, and the user why.
func unavailable(ctx context.Context, err error) (reckon.Output, error) {
	if ctx.Err() != nil {
		return reckon.Output{}, err
	}
	return reckon.Output{Notes: []string{"Python code cannot run: " + err.Error()}},
		fmt.Errorf("code cannot run here, so do not try again: call the tools directly. The cause: %w", err)
}

// Confinement names the layers that confine scripts on this machine. Where there
// are none it returns an error that names the ways out.
func Confinement() (string, error) { return Config{}.confinement() }

func (c Config) confinement() (string, error) {
	level, err := confine.Policy{Without: c.without, Unconfined: c.Unconfined}.Level()
	if err != nil {
		return "", fmt.Errorf("%w. Otherwise use hosted code, turn code off or, on a machine that is itself disposable, let it run unconfined", err)
	}
	return level.String(), nil
}

// A Report says how scripts run on this machine.
type Report struct {
	Confinement string   // such as "Landlock, namespaces and seccomp"
	Python      string   // the interpreter's path
	Version     string   // such as "3.13.0"
	Packages    []string // those of use in analysis, such as "pandas 3.1.2"
	Missing     []string // of pandas, numpy, matplotlib and pyarrow
	// NeedsInstall is set if the first script will run [Install]. The other
	// fields then describe the Python that is used should that fail.
	NeedsInstall bool
}

// Check runs a trial script. It installs nothing. With an error it returns as
// much of the report as it could make.
func (s *Sandbox) Check(ctx context.Context) (Report, error) {
	report := Report{NeedsInstall: s.needsInstall()}
	var err error
	if report.Confinement, err = s.cfg.confinement(); err != nil {
		return report, err
	}
	py, err := locate(ctx, s.installedPython())
	if err != nil {
		return report, err
	}
	report.Python, report.Version = py.Executable, py.version()
	report.Packages, report.Missing = py.have(), py.missing()
	in, err := start(s.cfg, py)
	if err != nil {
		return report, err
	}
	_, err = (&script{door: reckon.Scope{}}).run(ctx, in, "pass")
	return report, errors.Join(err, in.close())
}
