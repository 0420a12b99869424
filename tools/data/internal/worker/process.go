package worker

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/reckon/reckon/tools/data/internal/engine"
	"github.com/reckon/reckon/tools/data/internal/table"
	"github.com/reckon/reckon/tools/internal/confine"
)

// maxFile caps each file that a process writes.
const maxFile = 20 << 30

type process struct {
	cmd      *exec.Cmd
	wait     func() error
	to, from *os.File
	encoder  *gob.Encoder
	decoder  *gob.Decoder
	stderr   bytes.Buffer // to be read after wait
	dir      string
	memory   int64
	dead     bool
	sqlite   string                 // the path of its database, if that is a SQLite file
	files    map[string]os.FileInfo // as they were at the start; nil if absent
}

// start starts a process, with a folder of its own in parent.
func start(d Database, memory int64, parent string) (_ *process, err error) {
	p := &process{memory: memory, sqlite: d.SQLite, files: map[string]os.FileInfo{}}
	if p.dir, err = os.MkdirTemp(parent, ""); err != nil {
		return nil, err
	}
	files := d.files()
	for _, path := range files {
		p.files[path], _ = os.Stat(path)
	}
	if d.Views, err = withPlainPaths(d.Views, p.dir); err != nil {
		return nil, err
	}
	copies := filepath.Join(parent, copiesName)
	policy := confine.Policy{
		Read: append(files, copies), Write: []string{p.dir}, Dir: p.dir, FileSize: maxFile,
		Env: []string{"TMPDIR=" + p.dir, "TZ=UTC", "MALLOC_ARENA_MAX=2"},
	}
	_, unavailable := confine.Probe()
	policy.Unconfined = unavailable != nil
	if p.cmd, err = confine.Worker(policy, name); err != nil {
		return nil, err
	}
	stdin, to, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	from, stdout, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, to.Close())
	}
	defer stdout.Close()
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = stdin, stdout, &p.stderr
	if p.wait, err = confine.Start(p.cmd); err != nil {
		return nil, errors.Join(err, to.Close(), from.Close())
	}
	p.to, p.from, p.encoder, p.decoder = to, from, gob.NewEncoder(to), gob.NewDecoder(from)
	// DuckDB spills to disk at its own limit, but does not count all that it uses.
	_ = p.encoder.Encode(setup{d, engine.Room{Memory: memory / 2, Dir: p.dir, Copies: copies}}) // a process that is gone says why when asked
	return p, nil
}

// withPlainPaths links to the files whose paths DuckDB would read a meaning into.
// Escaping a pattern will not do, as matching it needs to list the folder.
func withPlainPaths(views []engine.View, dir string) ([]engine.View, error) {
	views = slices.Clone(views)
	for i, v := range views {
		if strings.ContainsAny(v.Path, engine.PathMarks) {
			views[i].Path = fmt.Sprint(i, ".parquet") // in the working folder
			if err := os.Symlink(v.Path, filepath.Join(dir, views[i].Path)); err != nil {
				return nil, err
			}
		}
	}
	return views, nil
}

// outdated reports whether a file is no longer the one that the process has
// open and is allowed to read, as when a nightly export has replaced it.
func (p *process) outdated() bool {
	for path, then := range p.files {
		now, _ := os.Stat(path)
		sideFile := path != p.sqlite && p.sqlite != "" // whose writes SQLite notices by itself
		if (now != nil || then != nil) && (!os.SameFile(then, now) || !sideFile && !now.ModTime().Equal(then.ModTime())) {
			return true
		}
	}
	return false
}

// ask runs a request. If the process does not survive that, dead is set.
func (p *process) ask(ctx context.Context, asked request) (reply, error) {
	destination := asked.Parquet
	if destination != "" {
		asked.Parquet = filepath.Join(p.dir, "result.parquet")
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go p.watchMemory(ctx, cancel)
	disarm := context.AfterFunc(ctx, p.kill)
	var r reply
	err := p.encoder.Encode(asked)
	if err == nil {
		err = p.decoder.Decode(&r)
	}
	if killed := !disarm(); killed || err != nil {
		p.stop()
		if killed {
			return reply{}, context.Cause(ctx)
		}
		return reply{}, p.causeOfDeath()
	}
	switch {
	case isOutOfMemory(r.Error):
		p.stop() // it may not have got over that
		return r, p.outOfMemory()
	case r.Error != "":
		if r.Unusable || strings.HasPrefix(r.Error, "FATAL") || strings.HasPrefix(r.Error, "INTERNAL") {
			p.stop() // DuckDB refuses all work after these
		}
		return r, errors.New(r.Error)
	case destination != "":
		if err := os.Chmod(asked.Parquet, 0o600); err != nil { // before it leaves the private folder
			return r, err
		}
		return r, os.Rename(asked.Parquet, destination)
	}
	return r, nil
}

// watchMemory stops a query whose process grows too large. A resource limit
// cannot: DuckDB's allocator maps memory in a way that the limit does not stop.
func (p *process) watchMemory(ctx context.Context, stop context.CancelCauseFunc) {
	ticker := time.NewTicker(10 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		statm, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", p.cmd.Process.Pid)) // only Linux has it
		var size, resident, shared int64
		if _, err := fmt.Sscan(string(statm), &size, &resident, &shared); err != nil {
			return
		}
		if (resident-shared)*int64(os.Getpagesize()) > p.memory {
			stop(p.outOfMemory())
		}
	}
}

func (p *process) kill() { _ = p.cmd.Process.Kill() } // it may have exited

func (p *process) stop() {
	p.kill()
	_ = p.wait()
	p.to.Close()
	p.from.Close()
	p.dead = true
	_ = os.RemoveAll(p.dir) // or it goes with the pool's folder
}

func isOutOfMemory(message string) bool {
	message = strings.ToLower(table.Clip(message, 500))
	return strings.Contains(message, "out of memory") || strings.Contains(message, "cannot allocate memory") || strings.Contains(message, "bad_alloc")
}

func (p *process) outOfMemory() error {
	return fmt.Errorf("the query needed more than its %s of memory: filter or aggregate earlier, and check for a join without a condition", humanize.IBytes(uint64(p.memory)))
}

func (p *process) causeOfDeath() error {
	if isOutOfMemory(p.stderr.String()) {
		return p.outOfMemory()
	}
	message, _, _ := strings.Cut(p.stderr.String(), "\n")
	return fmt.Errorf("the SQL engine stopped (%w): %s", p.wait(), table.Clip(message, 500))
}
