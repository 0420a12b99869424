package python

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

// The names are those of the packages' folders of metadata.
var (
	// corePackages and laterPackages are those that the tool's description speaks of.
	corePackages  = []string{"pandas", "numpy", "matplotlib", "pyarrow", "openpyxl", "xlsxwriter", "python_docx", "jinja2", "tabulate"}
	laterPackages = []string{"scipy", "statsmodels", "scikit_learn", "seaborn"}
	// laterModules are the imports for which the pinned environment installs laterPackages.
	laterModules = []string{"scipy", "statsmodels", "sklearn", "seaborn", "joblib", "patsy", "formulaic", "threadpoolctl"}
	// otherPackages are worth a mention to the model where they are installed.
	otherPackages = []string{"polars", "duckdb", "sympy", "networkx", "xlrd", "pyyaml"}
)

// An installation is a Python on this machine, as locate.py reports it.
type installation struct {
	Executable string
	Version    []int
	Prefix     string
	Sites      []string
	Libraries  []string
	Packages   map[string]string
	Font       string // one with Chinese, Japanese and Korean, if there is one

	later laterPart // of the pinned environment, and otherwise empty
	notes []string  // for the user, on why this one is used
}

// locate asks the named Python about itself, which also sees through a shim.
func locate(ctx context.Context, python string) (*installation, error) {
	source, err := runner.ReadFile("runner/locate.py")
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, python, "-E", "-c", string(source))
	var stderr strings.Builder
	cmd.Stderr, cmd.WaitDelay = &stderr, time.Second
	out, err := cmd.Output()
	var py installation
	if err == nil {
		err = json.Unmarshal(out[bytes.LastIndexByte(out, '\n')+1:], &py)
	}
	if err != nil || len(py.Version) != 3 {
		return nil, fmt.Errorf("%s does not work as Python (%s); install Python 3.11 or later, or name one",
			python, strings.TrimSpace(fmt.Sprint(cmp.Or(err, errors.ErrUnsupported), " ", stderr.String())))
	}
	if !py.atLeast(3, 9) {
		return nil, fmt.Errorf("%s is Python %s; install 3.11 or later, or name one", python, py.version())
	}
	return &py, nil
}

func (py *installation) atLeast(version ...int) bool { return slices.Compare(py.Version, version) >= 0 }

func (py *installation) version() string {
	return fmt.Sprintf("%d.%d.%d", py.Version[0], py.Version[1], py.Version[2])
}

func (py *installation) have() (packages []string) {
	for _, name := range slices.Concat(corePackages, laterPackages, otherPackages) {
		if version, ok := py.Packages[name]; ok {
			packages = append(packages, strings.ReplaceAll(name, "_", "-")+" "+version)
		} else if py.later != "" && slices.Contains(laterPackages, name) {
			packages = append(packages, strings.ReplaceAll(name, "_", "-"))
		}
	}
	return packages
}

// missing returns the packages that the tool's description promises and this Python lacks.
func (py *installation) missing() (packages []string) {
	promised := corePackages
	if py.later == "" {
		promised = slices.Concat(corePackages, laterPackages)
	}
	for _, name := range promised {
		if py.Packages[name] == "" {
			packages = append(packages, strings.ReplaceAll(name, "_", "-"))
		}
	}
	return packages
}

func (py *installation) String() string {
	s := "Python " + py.version() + " with " + cmp.Or(strings.Join(py.have(), ", "), "the standard library")
	if missing := py.missing(); len(missing) > 0 {
		s += "; it lacks " + strings.Join(missing, ", ")
	}
	return s
}

// files returns what the interpreter reads. That is never its whole prefix,
// which may be a project's folder or a home.
func (py *installation) files() []string {
	files := slices.Concat(py.Libraries, py.Sites, []string{
		filepath.Join(py.Prefix, "pyvenv.cfg"), filepath.Join(py.Prefix, "share", "zoneinfo"), "/etc/mime.types", py.Font,
		// Debian's own NumPy and matplotlib reach these.
		"/etc/alternatives", "/etc/matplotlibrc", "/usr/share/matplotlib", "/usr/share/fonts/truetype/dejavu",
	})
	if runtime.GOOS == "darwin" { // Homebrew's Python links libraries of other formulae
		files = append(files, "/opt/homebrew/Cellar", "/usr/local/Cellar")
		if framework, _, ok := strings.Cut(py.Libraries[0], ".framework/"); ok {
			files = append(files, framework+".framework")
		}
	}
	return files
}

// A finding is one attempt to get the Python that scripts run on.
type finding struct {
	done chan struct{}
	py   *installation
	err  error
}

// python returns the Python that scripts run on. Finding it may take an
// installation, which outlives ctx.
func (s *Sandbox) python(ctx context.Context) (*installation, error) {
	s.mu.Lock()
	if s.ctx.Err() != nil {
		s.mu.Unlock()
		return nil, errClosed
	}
	f := s.finding
	if f == nil {
		f = &finding{done: make(chan struct{})}
		s.finding = f
		s.tasks.Go(func() {
			defer close(f.done)
			if f.py, f.err = s.find(); f.err != nil {
				s.mu.Lock()
				defer s.mu.Unlock()
				s.finding = nil
			}
		})
	}
	s.mu.Unlock()
	select {
	case <-f.done:
		return f.py, f.err
	case <-ctx.Done():
		return nil, fmt.Errorf("the script has not run, because Python is still being prepared; send it again: %w", context.Cause(ctx))
	}
}

func (s *Sandbox) find() (*installation, error) {
	if _, err := s.cfg.confinement(); err != nil {
		return nil, err
	}
	var notes []string
	if s.needsInstall() {
		if _, err := installCore(s.ctx, s.cfg.InstallDir, s.cfg.Progress); err != nil {
			notes = []string{"Scripts run on the system's Python, with the packages that it has: " + err.Error()}
		}
	}
	py, err := s.locate(s.ctx)
	if err != nil {
		return nil, err
	}
	py.notes = notes
	return py, nil
}

func (s *Sandbox) needsInstall() bool {
	return s.cfg.Python == "" && s.cfg.InstallDir != "" && !environmentIn(s.cfg.InstallDir).ready()
}

// locate returns the best Python that is there now.
func (s *Sandbox) locate(ctx context.Context) (*installation, error) {
	if s.cfg.Python != "" || s.cfg.InstallDir == "" || s.needsInstall() {
		return locate(ctx, cmp.Or(s.cfg.Python, "python3"))
	}
	dir, err := filepath.Abs(s.cfg.InstallDir)
	if err != nil {
		return nil, err
	}
	env := environmentIn(dir)
	py, err := locate(ctx, env.python())
	if err == nil {
		py.later = laterPart(env)
	}
	return py, err
}

// installLater installs the rest of the pinned packages, unless they are there.
func (s *Sandbox) installLater(ctx context.Context, py *installation, c caller) error {
	if py.later == "" || py.later.ready() {
		return nil
	}
	c.say("Installing " + laterNames)
	return py.later.install(ctx, cmp.Or(s.cfg.Progress, io.Discard))
}
