package journal

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"

	"github.com/reckon/reckon"
)

// ErrInUse means that another server, or a cluster, has the journal. Each would
// show the other's runs, and resume them with its own tools and data.
var ErrInUse = errors.New("the journal is in use")

// Serve enters the caller among those that accept or drive the journal's jobs,
// until it calls leave or its claims would end. Either one does so alone, or
// any number do as a cluster; the error is [ErrInUse] for whoever would mix them.
func (s Jobs) Serve(ctx context.Context, alone bool) (leave func(), err error) {
	if err := s.joinOnce(ctx); err != nil {
		return nil, err
	}
	// Each enters before it looks, so of two that come at once at least one sees the other.
	token := newToken()
	leave = sync.OnceFunc(func() { _ = s.do(s.open, `DELETE FROM servers WHERE token = $1`, token) }) // else it goes with the holder
	err = s.do(ctx, `INSERT INTO servers VALUES ($1, $2, $3)`, token, s.holder, alone)
	if err == nil {
		err = s.checkServers(ctx, token, alone)
	}
	if err == nil {
		err = s.dropUnasked(ctx)
	}
	if err == nil {
		err = s.listEarlier(ctx)
	}
	if err != nil {
		leave()
		return nil, err
	}
	return leave, nil
}

func (d *database) checkServers(ctx context.Context, token int64, alone bool) error {
	type server struct {
		head
		alone bool
	}
	others, err := collect(ctx, d.pool, `SELECT token, holder, alone FROM servers WHERE token <> $1`, []any{token},
		func(scan scanner, s *server) error { return scan(&s.token, &s.heldBy, &s.alone) })
	for i := 0; err == nil && i < len(others); i++ {
		var lives bool
		switch lives, err = d.claimed(ctx, &others[i].head); {
		case err != nil:
		case !lives:
			err = d.do(ctx, `DELETE FROM servers WHERE token = $1`, others[i].token)
		case others[i].alone:
			err = fmt.Errorf("%w by a server that drives its own runs", ErrInUse)
		case alone:
			err = fmt.Errorf("%w by a cluster", ErrInUse)
		}
	}
	return err
}

// Probe returns an error if the journal cannot be written. It writes as much
// as a large entry, since a full disk can still take a change of a few bytes.
func (s Jobs) Probe(ctx context.Context) error {
	data := make([]byte, 64<<10)
	_, _ = rand.Read(data) // it never fails; zeros would be compressed
	var b batch
	b.do(`DELETE FROM probe`)
	b.do(`INSERT INTO probe VALUES ($1)`, data)
	return s.write(ctx, b.run)
}

// dropUnasked removes the uploads of first questions that a crash kept from being recorded, which nobody could see or delete.
func (d *database) dropUnasked(ctx context.Context) error {
	heads, err := d.heads(ctx, `WHERE status = '' AND seq = 0`)
	for i := 0; err == nil && i < len(heads); i++ {
		if err = d.delete(ctx, heads[i]); errors.Is(err, reckon.ErrBusy) {
			err = nil
		}
	}
	return err
}
