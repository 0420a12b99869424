package python

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"path/filepath"
)

// A search is one attempt to get the Python that scripts run on.
type search struct {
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
	f := s.search
	if f == nil {
		f = &search{done: make(chan struct{})}
		s.search = f
		s.tasks.Go(func() {
			defer close(f.done)
			f.py, f.err = s.find()
			if f.err != nil {
				s.mu.Lock()
				defer s.mu.Unlock()
				s.search = nil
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
		return locateCached(ctx, s.cfg.InstallDir, cmp.Or(s.cfg.Python, "python3"))
	}
	dir, err := filepath.Abs(s.cfg.InstallDir)
	if err != nil {
		return nil, err
	}
	env := environmentIn(dir)
	py, err := locateCached(ctx, dir, env.python())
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
