package worker

import (
	"context"
	"errors"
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

// Answer runs a request. Its Parquet file must be in [os.TempDir].
func (p *Pool) Answer(ctx context.Context, request engine.Request) (*table.Page, error) {
	process, err := p.take()
	if err != nil {
		return nil, err
	}
	defer p.release(process)
	return process.ask(ctx, request)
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
		if p.idle = p.idle[:last]; !process.outdated() {
			return process, nil
		}
		process.stop()
	}
	return p.start()
}

func (p *Pool) start() (_ *process, err error) {
	if p.closed {
		return nil, errors.New("the database is closed")
	}
	if p.dir == "" {
		if p.dir, p.remove, err = confine.TempDir("reckon-sql-"); err != nil {
			return nil, err
		}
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
	if p.idle, p.closed = nil, true; p.remove == nil {
		return nil
	}
	return p.remove()
}
