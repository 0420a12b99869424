package python

import (
	"bytes"
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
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
	Watched    []string // the folders that packages are installed in, or would be

	later laterPart // of the pinned environment, and otherwise empty
	notes []string  // for the user, on why this one is used
}

//go:embed runner/locate.py
var locateScript string

// locate asks the named Python about itself, which also sees through a shim.
func locate(ctx context.Context, python string) (*installation, error) {
	cmd := exec.CommandContext(ctx, python, "-E", "-c", locateScript)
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
		filepath.Join(py.Prefix, "pyvenv.cfg"), filepath.Join(py.Prefix, "share", "zoneinfo"), "/etc/mime.types",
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
