package python

import (
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

//go:embed requirements.txt
var requirements string

// An environment is the folder of a virtual environment with the pinned packages.
type environment string

// environmentIn names the folder after the pins, so that versions of reckon can share dir.
func environmentIn(dir string) environment {
	sum := sha256.Sum256([]byte(requirements))
	return environment(filepath.Join(dir, fmt.Sprintf("env-%x", sum[:6])))
}

func (e environment) python() string { return filepath.Join(string(e), "bin", "python") }

// marker is written last.
func (e environment) marker() string { return filepath.Join(string(e), "installed") }

// ready is also false once the Python that the environment links to has gone.
func (e environment) ready() bool {
	_, noMarker := os.Stat(e.marker())
	_, noPython := os.Stat(e.python())
	return noMarker == nil && noPython == nil
}

// The pinned packages come in two parts, so that most questions wait only for the first.
const (
	coreNames  = "pandas, matplotlib and the packages for workbooks and documents"
	laterNames = "scipy, statsmodels, scikit-learn and seaborn"
)

var corePins, laterPins, _ = strings.Cut(requirements, "# Installed when")

// Install prepares all the pinned packages in a virtual environment under dir,
// unless they are there, and returns its Python. It uses uv if that is on PATH,
// and otherwise venv and pip of a Python 3.11 or later. Processes may call it at
// once: one installs and the others wait. Progress may be nil.
func Install(ctx context.Context, dir string, progress io.Writer) (string, error) {
	env, err := installCore(ctx, dir, progress)
	if err == nil {
		err = laterPart(env).install(ctx, cmp.Or(progress, io.Discard))
	}
	if err != nil {
		return "", err
	}
	return env.python(), nil
}

func installCore(ctx context.Context, dir string, progress io.Writer) (environment, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	e, progress := environmentIn(dir), cmp.Or(progress, io.Discard)
	return e, e.once(ctx, coreNames, progress, e.ready, func(run runStep) error {
		create, err := e.createCommand(ctx)
		if err != nil {
			return err
		}
		if err := os.RemoveAll(string(e)); err != nil { // what an interrupted attempt left
			return err
		}
		fmt.Fprintf(progress, "Installing %s in %s, once: about 125 MB to download and 480 MB on disk.\n", coreNames, e)
		if err = run(create, ""); err == nil {
			err = run(e.installCommand(), corePins)
		}
		if err != nil {
			return errors.Join(err, os.RemoveAll(string(e)))
		}
		return os.WriteFile(e.marker(), nil, 0o644)
	})
}

// A laterPart is an environment's second part. Its folder is under lib, which
// interpreters may read from their start, and appears only when it is whole.
type laterPart environment

func (l laterPart) dir() string {
	if l == "" {
		return ""
	}
	return filepath.Join(string(l), "lib", "statistics")
}

func (l laterPart) ready() bool {
	_, err := os.Stat(l.dir())
	return err == nil
}

func (l laterPart) install(ctx context.Context, progress io.Writer) error {
	e, partial := environment(l), l.dir()+".partial"
	return e.once(ctx, laterNames, progress, l.ready, func(run runStep) error {
		if err := errors.Join(os.RemoveAll(partial), os.MkdirAll(partial, 0o755)); err != nil {
			return err
		}
		fmt.Fprintf(progress, "Installing %s, once: about 60 MB to download and 280 MB on disk.\n", laterNames)
		if err := run(append(e.installCommand(), "--target", partial), "#"+laterPins); err != nil {
			return errors.Join(err, os.RemoveAll(partial))
		}
		// With this file, the environment's Python finds them wherever it is used.
		sites, _ := filepath.Glob(filepath.Join(string(e), "lib", "python*", "site-packages"))
		err := os.Rename(partial, l.dir())
		for _, site := range sites {
			err = errors.Join(err, os.WriteFile(filepath.Join(site, "statistics.pth"), []byte("../../statistics\n"), 0o644))
		}
		return err
	})
}

// A runStep runs one command of an installation, with input.
type runStep func(command []string, input string) error

// once calls install with the environment locked, unless done says that there is no need.
func (e environment) once(ctx context.Context, what string, progress io.Writer, done func() bool, install func(runStep) error) (err error) {
	if done() {
		return nil
	}
	defer func() {
		if err != nil {
			err = fmt.Errorf("could not install %s: %w", what, err)
		}
	}()
	lock, err := e.lock(ctx, progress)
	if err != nil {
		return err
	}
	defer lock.Close()
	if done() {
		return nil
	}
	return install(func(command []string, input string) error {
		var said clip
		cmd := exec.CommandContext(ctx, command[0], command[1:]...)
		cmd.Dir = filepath.Dir(string(e)) // away from any project's settings for uv
		cmd.Stdin = strings.NewReader(input)
		cmd.Stdout = io.MultiWriter(progress, &said)
		cmd.Stderr = cmd.Stdout
		cmd.ExtraFiles = []*os.File{lock} // if this process is killed, the installer keeps the lock
		cmd.WaitDelay = time.Second
		if err := cmd.Run(); err != nil {
			return fmt.Errorf("%s: %w: %s", filepath.Base(command[0]), err, said.lastLines(3))
		}
		return nil
	})
}

func (e environment) lock(ctx context.Context, progress io.Writer) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(string(e)), 0o755); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(string(e)+".lock", os.O_CREATE|os.O_RDWR, 0o644)
	if err != nil {
		return nil, err
	}
	for waited := false; ; waited = true {
		locked, err := tryLock(f)
		if locked {
			return f, nil
		}
		if err = errors.Join(err, ctx.Err()); err != nil {
			f.Close()
			return nil, err
		}
		if !waited {
			fmt.Fprintln(progress, "Waiting for another process that is installing Python's packages.")
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// createCommand returns the command that makes the environment, empty.
func (e environment) createCommand(ctx context.Context) ([]string, error) {
	if uv, err := exec.LookPath("uv"); err == nil {
		return []string{uv, "venv", "--quiet", "--no-project", "--python", ">=3.11", string(e)}, nil
	}
	for _, name := range []string{"python3", "python3.14", "python3.13", "python3.12", "python3.11"} {
		if py, err := locate(ctx, name); err == nil && py.atLeast(3, 11) {
			return []string{py.Executable, "-I", "-m", "venv", string(e)}, nil
		}
	}
	return nil, errors.New("that takes uv, or Python 3.11 or later, on PATH")
}

// installCommand returns the command that installs the pins on its input, and nothing else. It takes
// only wheels, so that no package's build script runs, and compiles them, since scripts cannot.
func (e environment) installCommand() []string {
	if uv, err := exec.LookPath("uv"); err == nil {
		return []string{uv, "pip", "install", "--python", e.python(), "--only-binary", ":all:", "--no-deps", "--compile-bytecode", "--requirement", "-"}
	}
	return []string{e.python(), "-I", "-m", "pip", "install", "--only-binary", ":all:", "--no-deps", "--retries", "1", "--no-input",
		"--disable-pip-version-check", "--requirement", "/dev/stdin"}
}
