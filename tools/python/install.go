package python

import (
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

// Install prepares pinned versions of pandas, numpy, matplotlib and pyarrow in a
// virtual environment under dir, unless they are there, and returns its Python.
// It uses uv if that is on PATH, and otherwise venv and pip of a Python 3.11 or
// later. Processes may call it at once: one installs and the others wait.
// Progress may be nil.
func Install(ctx context.Context, dir string, progress io.Writer) (string, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if progress == nil {
		progress = io.Discard
	}
	env := environmentIn(dir)
	if !env.ready() {
		if err := env.install(ctx, progress); err != nil {
			return "", fmt.Errorf("could not install pandas, numpy, matplotlib and pyarrow: %w", err)
		}
	}
	return env.python(), nil
}

func (e environment) install(ctx context.Context, progress io.Writer) error {
	lock, err := e.lock(ctx, progress)
	if err != nil {
		return err
	}
	defer lock.Close()
	if e.ready() {
		return nil
	}
	steps, err := e.steps(ctx)
	if err != nil {
		return err
	}
	if err := os.RemoveAll(string(e)); err != nil { // what an interrupted attempt left
		return err
	}
	fmt.Fprintf(progress, "Installing pandas, numpy, matplotlib and pyarrow in %s, once: about 120 MB to download and 450 MB on disk.\n", e)
	for _, step := range steps {
		var said clip
		cmd := exec.CommandContext(ctx, step[0], step[1:]...)
		cmd.Dir = filepath.Dir(string(e)) // away from any project's settings for uv
		cmd.Stdin = strings.NewReader(requirements)
		cmd.Stdout = io.MultiWriter(progress, &said)
		cmd.Stderr = cmd.Stdout
		cmd.ExtraFiles = []*os.File{lock} // if this process is killed, the installer keeps the lock
		cmd.WaitDelay = time.Second
		if err := cmd.Run(); err != nil {
			return errors.Join(fmt.Errorf("%s: %w: %s", filepath.Base(step[0]), err, said.lastLines(3)), os.RemoveAll(string(e)))
		}
	}
	return os.WriteFile(e.marker(), nil, 0o644)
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

// steps returns the commands that build the environment. They take only wheels,
// so that no package's build script runs, and compile them, since scripts cannot.
func (e environment) steps(ctx context.Context) ([][]string, error) {
	if uv, err := exec.LookPath("uv"); err == nil {
		return [][]string{
			{uv, "venv", "--quiet", "--no-project", "--python", ">=3.11", string(e)},
			{uv, "pip", "install", "--python", e.python(), "--only-binary", ":all:", "--compile-bytecode", "--requirement", "-"},
		}, nil
	}
	for _, name := range []string{"python3", "python3.14", "python3.13", "python3.12", "python3.11"} {
		if py, err := locate(ctx, name); err == nil && py.atLeast(3, 11) {
			return [][]string{
				{py.Executable, "-I", "-m", "venv", string(e)},
				{e.python(), "-I", "-m", "pip", "install", "--only-binary", ":all:", "--retries", "1", "--no-input",
					"--disable-pip-version-check", "--requirement", "/dev/stdin"},
			}, nil
		}
	}
	return nil, errors.New("that takes uv, or Python 3.11 or later, on PATH")
}
