package python

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"sync"
	"time"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/fair"
	"github.com/reckon/reckon/tools/internal/confine"
)

// Config sets up a [Sandbox]. The zero value runs the python3 on PATH, confined.
type Config struct {
	// Python is the interpreter to run, 3.9 or later.
	Python string
	// InstallDir, if set and Python is not, is where the first script has
	// [Install] prepare the pinned packages. Should that fail, as it does
	// offline, scripts run on python3 with the packages that it has.
	// What any Python says of itself is remembered there too, which spares later
	// processes a wait before their first request.
	InstallDir string
	// Progress, if set, is told how that installation is going.
	Progress io.Writer
	// Out names the folder for a conversation's figures and files, which is
	// made when there is one. If it is nil, figures reach only the model.
	Out func(conversation string) string
	// Data has the paths of the files that scripts may read, by their names under
	// data/. A name may have slashes. Scripts see nothing beside these files.
	Data map[string]string
	// Skills is like Data, for the files of Agent Skills under skills/.
	Skills map[string]string

	// Timeout bounds a script, less its waits for approval, for an interpreter and
	// for an installation. The default is 2 minutes.
	Timeout time.Duration
	// Memory caps an interpreter's address space, in bytes. The default is
	// 4 GiB; pandas and matplotlib alone take about 600 MiB.
	Memory int64
	// Disk caps, in bytes, an interpreter's folder and what it saves to Out.
	// The default is 512 MiB.
	Disk int64
	// MaxInterpreters bounds the conversations that have one. When another needs
	// one, a conversation that is between runs loses its own; if there is none, the
	// script waits. The default is as many as fit in half of the memory of the
	// machine or container, which also bounds what they use together.
	MaxInterpreters int
	// IdleTimeout ends an interpreter that has gone unused. The default is 30 minutes.
	IdleTimeout time.Duration

	// Unconfined lets scripts do all that this program's user can. It is for a
	// host that cannot confine them and is itself disposable.
	Unconfined bool

	font       string        // the system's, for Chinese, Japanese and Korean; New finds it
	without    confine.Level // for tests
	poolMemory int64         // for tests
}

const (
	// typicalMemory is what an interpreter with pandas and matplotlib uses, beside what it shares.
	typicalMemory = 96 << 20
	// scriptsPerCore bounds the scripts that run at once, so that load does not time them all out.
	scriptsPerCore = 8
)

// memoryLimit returns half of the memory that this process may use.
func memoryLimit() int64 {
	total, err := memlimit.FromSystem()
	if err != nil {
		total = 8 << 30
	}
	if limit, err := memlimit.FromCgroup(); err == nil {
		total = min(total, limit)
	}
	return int64(total / 2)
}

// A Sandbox runs scripts. It is safe for concurrent use by any number of agents.
type Sandbox struct {
	cfg     Config
	pool    *pool
	scripts *fair.Queue
	spare   *spare

	ctx    context.Context // ends at Close
	cancel context.CancelFunc
	tasks  sync.WaitGroup

	mu     sync.Mutex
	search *search // for the Python to run; nil before the first and after a failure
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
	if cfg.poolMemory == 0 {
		cfg.poolMemory = memoryLimit()
	}
	cfg.MaxInterpreters = cmp.Or(cfg.MaxInterpreters, max(2, int(cfg.poolMemory/typicalMemory)))
	cfg.IdleTimeout = cmp.Or(cfg.IdleTimeout, 30*time.Minute)
	cfg.font = findFont()
	var badData, badSkills error
	cfg.Data, badData = absolute(cfg.Data)
	cfg.Skills, badSkills = absolute(cfg.Skills)
	if err := errors.Join(badData, badSkills); err != nil {
		return nil, err
	}
	s := &Sandbox{
		cfg: cfg, spare: &spare{cfg: cfg},
		pool:    newPool(cfg.MaxInterpreters, cfg.poolMemory, cfg.IdleTimeout),
		scripts: fair.New(scriptsPerCore * runtime.GOMAXPROCS(0)),
	}
	s.ctx, s.cancel = context.WithCancel(context.Background())
	return s, nil
}

// Tool returns run_python_code.
func (s *Sandbox) Tool() reckon.Tool { return s.tool(s.cfg.inputs(nil)) }

// ToolWith returns run_python_code for conversations that have more files than
// those of [Config.Data], such as one user's uploads. No other tool's scripts see them.
func (s *Sandbox) ToolWith(data map[string]string) (reckon.Tool, error) {
	data, err := absolute(data)
	if err != nil {
		return reckon.Tool{}, err
	}
	return s.tool(s.cfg.inputs(data)), nil
}

func (s *Sandbox) tool(inputs map[string]string) reckon.Tool {
	return reckon.Tool{
		Name:        "run_python_code",
		Description: s.describe(nil, 0),
		Schema:      json.RawMessage(`{"type":"object","properties":{"code":{"type":"string","description":"Python source"}},"required":["code"],"additionalProperties":false}`),
		Timeout:     s.cfg.Timeout,
		Callers:     reckon.DirectOnly,
		Describe:    s.describe,
		Warm:        s.warm,
		State:       func(ctx context.Context, told string) string { return s.state(ctx, jobOf(ctx, inputs), told) },
		Run: func(ctx context.Context, input json.RawMessage) (any, error) {
			var in struct{ Code string }
			if err := json.Unmarshal(input, &in); err != nil {
				return nil, err
			}
			return s.run(ctx, jobOf(ctx, inputs), in.Code)
		},
	}
}

// A job is all that a script depends on, but for its code.
type job struct {
	caller
	toolbox toolbox
	inputs  map[string]string // the host's path for each file that the script may read
	made    func() []string   // the paths of the conversation's files so far; it may be nil
}

func jobOf(ctx context.Context, inputs map[string]string) job {
	scope := reckon.ScopeOf(ctx)
	from := caller{
		conversation: scope.Conversation, user: scope.User, earlier: scope.Earlier, subagent: scope.Subagent,
		afterRun: scope.AfterRun, progress: scope.Progress,
	}
	return job{caller: from, toolbox: scope, inputs: inputs, made: scope.Files}
}

// Drop ends a conversation's interpreter and removes its folder. If a script is
// running, it is stopped, and the folder goes when its call returns.
// The files under [Config.Out] are the caller's to remove.
func (s *Sandbox) Drop(conversation string) { s.pool.drop(conversation) }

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
	needed := s.search != nil
	s.mu.Unlock()
	if !needed && s.needsInstall() {
		return
	}
	if py, err := s.python(s.ctx); err == nil {
		s.spare.expect(py)
	}
}

func (s *Sandbox) run(ctx context.Context, j job, code string) (reckon.Output, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.ctx, func() { cancel(errClosed) })()

	// An installation is not the script's work, nor is the wait for other scripts.
	resume := reckon.ScopeOf(ctx).Pause()
	defer resume()
	if _, err := s.cfg.confinement(); err != nil { // first, so that nothing is installed in vain
		return unavailable(ctx, err)
	}
	py, err := s.python(ctx)
	if err != nil {
		return unavailable(ctx, err)
	}
	session, in, err := s.pool.acquire(ctx, j.caller)
	if err != nil {
		return reckon.Output{}, err
	}
	defer s.pool.release(session)
	release, err := j.wait(ctx, s.scripts, "Waiting for other scripts to finish")
	if err != nil {
		return reckon.Output{}, notRun(err)
	}
	defer release()

	r := &script{toolbox: j.toolbox, py: py, saved: &session.saved, install: func(ctx context.Context) error {
		defer reckon.ScopeOf(ctx).Pause()()
		return s.installLater(ctx, py, j.caller)
	}}
	if in == nil {
		if in, err = s.spare.take(py); err != nil {
			return unavailable(ctx, err)
		}
		s.pool.adopt(session, in)
		r.restore, r.out.Notes = s.restorable(j), slices.Clone(py.notes)
		if j.earlier > 0 {
			r.remark("This is a new interpreter: the variables and imports of earlier scripts are gone.%s", filesBack(r.restore))
		}
		if len(py.notes) > 0 { // the model expects the pinned packages
			r.describePython()
		}
	} else if session.skipped {
		r.remark("Not every earlier script ran in this interpreter, so check the variables that you rely on.")
	}
	for _, err := range in.inputs.update(j.inputs) {
		r.remark("%v.", err)
	}
	if s.cfg.Out != nil {
		r.outDir = func() string { return s.cfg.Out(j.conversation) }
	}
	resume()
	return r.run(ctx, in, code)
}

// unavailable tells the model to do without code, and the user why.
func unavailable(ctx context.Context, err error) (reckon.Output, error) {
	if ctx.Err() != nil {
		return reckon.Output{}, err
	}
	return reckon.Output{Notes: []string{"Python code cannot run: " + err.Error()}},
		fmt.Errorf("code cannot run here, so do not try again: call the tools directly. The cause: %w", err)
}
