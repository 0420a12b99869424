package python

import (
	"context"
	"errors"
	"fmt"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/tools/internal/confine"
)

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
	Missing     []string // of those that the tool's description promises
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
	py, err := s.locate(ctx)
	if err != nil {
		return report, err
	}
	report.Python, report.Version = py.Executable, py.version()
	report.Packages, report.Missing = py.have(), py.missing()
	in, err := start(s.cfg, py)
	if err != nil {
		return report, err
	}
	_, err = (&script{toolbox: reckon.Scope{}, py: py}).run(ctx, in, "pass")
	return report, errors.Join(err, in.close())
}
