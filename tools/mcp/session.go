package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
)

// largestMessage is the most bytes of one message, in either direction.
const largestMessage = 256 << 20

// A session is one life of a server. It stands between the SDK and the
// transport to take results as they were written, because the SDK decodes
// their numbers as float64, and refuses a whole result for one odd part.
type session struct {
	sdk.Connection
	client    *sdk.ClientSession
	transport sdk.Transport

	life context.Context // its cause says why the session ended
	end  context.CancelCauseFunc

	waiting  sync.Map // from a request's jsonrpc.ID to its *slot
	busy     atomic.Int32
	examined atomic.Bool
}

// A slot takes the response to a request.
type slot = atomic.Pointer[jsonrpc.Response]

type slotKey struct{}

var errHungUp = errors.New("the connection was given up")

// open starts a session, asking for that version of the protocol, or for the newest.
func (l *link) open(ctx context.Context, version string) (*session, error) {
	s := &session{}
	s.life, s.end = context.WithCancelCause(l.life)
	web := &webServer{Server: l.server, next: l.opts.Transport}
	if l.server.URL != "" {
		s.transport = web.transport()
	} else {
		s.transport = &program{link: l}
	}
	stop := context.AfterFunc(ctx, func() { s.end(context.Cause(ctx)) })
	conn, err := s.transport.Connect(s.life)
	if stop(); err != nil {
		s.end(err)
		return nil, fmt.Errorf("cannot connect: %w", context.Cause(s.life))
	}
	s.Connection = conn
	l.work.Go(func() {
		<-s.life.Done()
		_ = conn.Close() // nothing more can be done about it
	})

	client := sdk.NewClient(identity(), &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}})
	greeting, response, done := s.expect(ctx)
	defer done()
	if s.client, err = client.Connect(greeting, s, &sdk.ClientSessionOptions{ProtocolVersion: version}); err != nil {
		s.end(err)
		if r := response.Load(); r != nil && r.Error != nil {
			err = r.Error
		} else if cause := cmp.Or(context.Cause(ctx), context.Cause(s.life)); !errors.Is(cause, errHungUp) {
			err = cause
		}
		return nil, fmt.Errorf("cannot connect: %w%s", err, s.lastWords())
	}
	web.version.Store(s.client.InitializeResult().ProtocolVersion)
	return s, nil
}

// expect returns a context for a request, which also ends with the session, and the slot for its response.
func (s *session) expect(ctx context.Context) (_ context.Context, response *slot, done func()) {
	response = new(slot)
	ctx, cancel := context.WithCancel(context.WithValue(ctx, slotKey{}, response))
	stop := context.AfterFunc(s.life, cancel)
	return ctx, response, func() { stop(); cancel() }
}

// exchange returns the result of one request. It returns when ctx or the session ends, whatever the server does.
func (s *session) exchange(ctx context.Context, send sender) (gjson.Result, error) {
	call, response, done := s.expect(ctx)
	defer done()
	err := send(call, s.client)

	switch r := response.Load(); {
	case r != nil && r.Error != nil:
		return gjson.Result{}, r.Error
	case r != nil && gjson.GetBytes(r.Result, "resultType").Str != "input_required":
		return gjson.ParseBytes(r.Result), nil
	case ctx.Err() != nil:
		return gjson.Result{}, context.Cause(ctx)
	case s.life.Err() != nil: // not wrapped, so that no cause has it sent again
		err = errors.New(context.Cause(s.life).Error() + ". The call may have taken effect, so check before you repeat it" + s.lastWords())
	case err == nil:
		err = errors.New("it asks for input that only a person can give")
	}
	return gjson.Result{}, err
}

// lastWords returns what a program printed last, to go after an error.
func (s *session) lastWords() string {
	if p, ok := s.transport.(*program); ok {
		if words := p.log.tail(); words != "" {
			return ". It printed:\n" + words
		}
	}
	return ""
}

func (s *session) Connect(context.Context) (sdk.Connection, error) { return s, nil }

func (s *session) Close() error {
	s.end(errHungUp)
	return nil
}

func (s *session) Write(ctx context.Context, message jsonrpc.Message) error {
	request, _ := message.(*jsonrpc.Request)
	response, _ := ctx.Value(slotKey{}).(*slot)
	if request == nil || !request.IsCall() || response == nil {
		return s.Connection.Write(ctx, message)
	}
	response.Store(nil) // the SDK may ask twice
	s.waiting.Store(request.ID, response)
	context.AfterFunc(ctx, func() { s.waiting.Delete(request.ID) })
	err := s.Connection.Write(ctx, message)
	if err != nil && !errors.Is(err, context.Canceled) && !errors.Is(err, context.DeadlineExceeded) {
		response.Store(&jsonrpc.Response{Error: err})
		if _, rejected := errors.AsType[*jsonrpc.Error](err); !rejected {
			s.end(err) // as the SDK is about to
		}
	}
	return err
}

func (s *session) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := s.Connection.Read(ctx)
	if errors.Is(err, io.EOF) {
		s.end(errors.New("it closed the connection"))
	} else if err != nil {
		s.end(err)
	}
	if response, ok := message.(*jsonrpc.Response); ok {
		if waiter, ok := s.waiting.Load(response.ID); ok {
			waiter.(*slot).Store(response)
			// Spare the SDK from decoding it. Over HTTP it needs the tools, for the headers that they ask for.
			_, piped := s.transport.(*program)
			if piped && gjson.GetBytes(response.Result, "tools").IsArray() || gjson.GetBytes(response.Result, "content").IsArray() {
				return &jsonrpc.Response{ID: response.ID, Result: []byte("{}")}, nil
			}
		}
	}
	return message, err
}
