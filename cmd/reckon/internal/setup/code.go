package setup

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/reckon/reckon/cmd/reckon/internal/settings"
	"github.com/reckon/reckon/tools/python"
)

func (k *Kit) addCode(context.Context) error {
	k.Config.HostedCode = k.settings.Code == "hosted" && !k.settings.NoModel
	if k.Config.HostedCode || k.settings.Code == "off" {
		return nil
	}
	config := pythonConfig(k.settings)
	if _, err := exec.LookPath(config.Python); config.Python != "" && err != nil {
		return fmt.Errorf("--python or RECKON_PYTHON: %w", err)
	}
	config.Progress, config.Out = &sparse{to: k.report}, k.Config.OutDir
	config.Data, config.Skills = forScripts(k.files, k.library), k.skillFiles
	sandbox, err := python.New(config)
	if err != nil {
		return err
	}
	k.sandbox, k.closers = sandbox, append(k.closers, sandbox.Close)
	k.addBuiltIn(sandbox.Tool())
	return nil
}

// Drop ends a conversation's Python interpreter, with the files that it holds.
func (k *Kit) Drop(conversation string) {
	if k.sandbox != nil {
		k.sandbox.Drop(conversation)
	}
}

// pythonConfig returns how scripts are to run: on the user's Python, or else on a pinned one in their cache.
func pythonConfig(s *settings.Settings) python.Config {
	config := python.Config{Python: s.Python, Timeout: s.CodeTimeout, MaxInterpreters: s.Interpreters, Unconfined: s.Unconfined}
	if cache, err := os.UserCacheDir(); err == nil {
		config.InstallDir = filepath.Join(cache, "reckon", "python")
	}
	return config
}

// CheckPython runs a trial script, and installs nothing.
func CheckPython(ctx context.Context, s *settings.Settings) (python.Report, error) {
	sandbox, err := python.New(pythonConfig(s))
	if err != nil {
		return python.Report{}, err
	}
	defer sandbox.Close()
	return sandbox.Check(ctx)
}

// InstallPython prepares the pinned packages now, unless they are there.
func InstallPython(ctx context.Context, s *settings.Settings, progress io.Writer) error {
	_, err := python.Install(ctx, pythonConfig(s).InstallDir, &sparse{to: progress})
	return err
}

// sparse passes on a line every few seconds, which is enough to show that an
// installer is at work. If it fails, the error has what it said.
type sparse struct {
	to      io.Writer
	partial string
	last    time.Time
}

func (s *sparse) Write(p []byte) (int, error) {
	lines := strings.Split(s.partial+string(p), "\n")
	s.partial = lines[len(lines)-1]
	for _, line := range lines[:len(lines)-1] {
		line = strings.TrimSpace(line)
		if line != "" && time.Since(s.last) > 3*time.Second {
			s.last = time.Now()
			fmt.Fprintf(s.to, "%.240s\n", line)
		}
	}
	return len(p), nil
}
