package worker

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"

	"github.com/reckon/reckon/tools/data/internal/engine"
	"github.com/reckon/reckon/tools/data/internal/table"
	"github.com/reckon/reckon/tools/internal/confine"
)

// A Pool keeps the processes of one database. It starts one whenever none is
// idle, so its user must bound how many queries run at once.
type Pool struct {
	Database Database
	Memory   int64 // of each process, in bytes; on Linux it is killed beyond that

	mu     sync.Mutex
	idle   []*process
	dir    string
	remove func() error
	closed bool
}

// Answer runs a request. Its Parquet file must be in [os.TempDir], and its views in [Pool.Copies].
func (p *Pool) Answer(ctx context.Context, query engine.Request) (*table.Page, error) {
	r, err := p.ask(ctx, request{Request: query})
	return r.Page, err
}

// Tables returns the tables of the pool's SQLite file.
func (p *Pool) Tables(ctx context.Context) ([]table.Table, error) {
	r, err := p.ask(ctx, request{List: true})
	return r.Tables, err
}

// ask tries again if a request fails while the files change under it.
func (p *Pool) ask(ctx context.Context, asked request) (reply, error) {
	const attempts = 3
	for attempt := 1; ; attempt++ {
		process, err := p.take()
		if err != nil {
			return reply{}, err
		}
		r, err := process.ask(ctx, asked)
		again := err != nil && ctx.Err() == nil && attempt < attempts && process.outdated()
		p.release(process)
		if !again {
			return r, err
		}
	}
}

// Copies returns a folder that the processes may read, and that goes with the pool.
func (p *Pool) Copies() (string, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	err := p.makeFolders()
	return filepath.Join(p.dir, copiesName), err
}

const copiesName = "copies"

func (p *Pool) makeFolders() (err error) {
	if p.closed {
		return errors.New("the database is closed")
	}
	if p.dir == "" {
		if p.dir, p.remove, err = confine.TempDir("reckon-sql-"); err != nil {
			return err
		}
	}
	// A cleaner of temporary files may have removed them since.
	return os.MkdirAll(filepath.Join(p.dir, copiesName), 0o700)
}

// Warm starts a process if none has been started yet.
func (p *Pool) Warm() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.dir != "" {
		return
	}
	if process, err := p.start(); err == nil { // the first query reports a failure
		p.idle = append(p.idle, process)
	}
}

func (p *Pool) take() (*process, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for len(p.idle) > 0 {
		last := len(p.idle) - 1
		process := p.idle[last]
		p.idle = p.idle[:last]
		if !process.outdated() {
			return process, nil
		}
		process.stop()
	}
	return p.start()
}

func (p *Pool) start() (*process, error) {
	if err := p.makeFolders(); err != nil {
		return nil, err
	}
	return start(p.Database, p.Memory, p.dir)
}

func (p *Pool) release(process *process) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !process.dead {
		p.idle = append(p.idle, process)
	}
}

// Close ends the processes and removes their files. No query may be running.
func (p *Pool) Close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, process := range p.idle {
		process.stop()
	}
	p.idle, p.closed = nil, true
	if p.remove == nil {
		return nil
	}
	return p.remove()
}
