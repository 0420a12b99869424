package mcp

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/redact"
)

// A link keeps one server reachable. When its session has ended, the next request opens another.
type link struct {
	name    string
	server  Server
	opts    Options
	hide    *redact.Redactor // for errors and logs
	secrets *redact.Redactor // for the server's own words, in which an example path is no secret
	tokens  *tokenFile       // nil unless the server logs in
	browser chan struct{}    // held during a login; all links of a client share it
	listing listing

	life context.Context // ends with close
	end  context.CancelCauseFunc

	lock    chan struct{}           // held while the session is opened, examined or closed
	session atomic.Pointer[session] // the last that opened
	work    sync.WaitGroup          // the sessions' own goroutines
}

var errClosed = errors.New("the connection has been closed")

func newLink(name string, server Server, opts Options) *link {
	l := &link{name: name, server: server, opts: opts, lock: make(chan struct{}, 1)}
	l.hide = redact.New(redact.Config{Secrets: append(server.keysInAddresses(), server.credentials()...)})
	if server.logsIn() {
		l.tokens = newTokenFile(server, opts)
	}
	l.life, l.end = context.WithCancelCause(context.Background())
	return l
}

func (l *link) close() {
	l.end(errClosed)
	l.lock <- struct{}{}
	defer func() { <-l.lock }()
	l.work.Wait()
}

// current returns a live session.
func (l *link) current(ctx context.Context) (*session, error) {
	select {
	case l.lock <- struct{}{}:
		defer func() { <-l.lock }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if l.life.Err() != nil {
		return nil, errClosed
	}
	last := l.session.Load()
	if last != nil && last.life.Err() == nil {
		return last, nil
	}
	l.work.Wait() // the old program may hold what the new one needs
	ctx, cancel := l.startTimeout(ctx)
	defer cancel()

	// Every server answers the older greeting, if only to refuse it. Some crash or hang on the newer.
	s, err := l.open(ctx, "2025-11-25")
	if _, refused := errors.AsType[*jsonrpc.Error](err); refused && !errors.Is(err, ErrLoginRequired) {
		if newer, _ := l.open(ctx, ""); newer != nil {
			s, err = newer, nil
		}
	}
	if err != nil {
		return nil, err
	}
	l.session.Store(s)
	if last != nil {
		l.listing.invalidate() // the server may have been upgraded, or have forgotten what it added
	}
	return s, nil
}

func (l *link) startTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, l.opts.StartTimeout, fmt.Errorf("no answer within %v", l.opts.StartTimeout))
}

// A sender makes one request through the SDK.
type sender func(context.Context, *sdk.ClientSession) error

// call is [link.request] for a tool, whose user may have to log in or answer a question.
func (l *link) call(ctx context.Context, send sender) (result gjson.Result, err error) {
	err = l.withLogin(ctx, func() error {
		result, err = l.request(ctx, send)
		return err
	})
	// The notice of a change that the call made may come after its result, or not at all.
	if l.session.Load().toolsChange() {
		l.listing.invalidate()
	}
	return result, err
}

// request returns the result of send as the server wrote it.
func (l *link) request(ctx context.Context, send sender) (gjson.Result, error) {
	result, err := l.try(ctx, send)
	if errors.Is(err, sdk.ErrSessionMissing) { // the server has forgotten us, and did nothing
		result, err = l.try(ctx, send)
	}
	if err != nil {
		return result, l.failure(err)
	}
	return result, nil
}

func (l *link) failure(err error) error {
	return &serverError{l.hide.String(l.tokens.hide(fmt.Sprintf("MCP server %s: %v", l.name, err))), err}
}

func (l *link) try(ctx context.Context, send sender) (gjson.Result, error) {
	s, err := l.current(ctx)
	if err != nil {
		return gjson.Result{}, err
	}
	s.busy.Add(1)
	s.calls.Store(&send, ctx)
	result, err := s.exchange(ctx, send)
	s.calls.Delete(&send)
	others := s.busy.Add(-1)
	// A server that does one thing at a time may be silent because it works for another caller.
	if err != nil && ctx.Err() != nil && (others == 0 || errors.Is(context.Cause(ctx), context.DeadlineExceeded)) {
		l.examine(s)
	}
	return result, err
}

// examine ends the session, in the background, unless it answers a ping. New requests wait for the verdict.
func (l *link) examine(s *session) {
	if !s.examined.CompareAndSwap(false, true) {
		return
	}
	select {
	case l.lock <- struct{}{}:
	case <-s.life.Done():
		return
	}
	go func() {
		defer func() { <-l.lock }()
		defer s.examined.Store(false)
		ctx, cancel := context.WithTimeout(s.life, l.opts.PingTimeout)
		defer cancel()
		_, err := s.exchange(ctx, func(ctx context.Context, c *sdk.ClientSession) error { return c.Ping(ctx, nil) })
		if err != nil && ctx.Err() != nil {
			s.end(errors.New("it hung"))
		}
	}()
}

// A serverError has a text without secrets, and keeps its cause.
type serverError struct {
	text  string
	cause error
}

func (e *serverError) Error() string { return e.text }
func (e *serverError) Unwrap() error { return e.cause }
