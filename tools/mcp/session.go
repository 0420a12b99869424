package mcp

import (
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
	conn, err := s.transport.Connect(s.life)
	if err != nil {
		s.end(err)
		return nil, err
	}
	s.Connection = conn
	l.work.Go(func() {
		<-s.life.Done()
		_ = conn.Close() // nothing more can be done about it
	})

	stop := context.AfterFunc(ctx, func() { s.end(context.Cause(ctx)) })
	defer stop()
	client := sdk.NewClient(identity(), &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}})
	if s.client, err = client.Connect(s.life, s, &sdk.ClientSessionOptions{ProtocolVersion: version}); err != nil {
		s.end(err)
		if cause := context.Cause(s.life); !errors.Is(cause, errHungUp) {
			err = cause
		}
		return nil, fmt.Errorf("cannot connect: %w%s", err, s.lastWords())
	}
	web.version.Store(s.client.InitializeResult().ProtocolVersion)
	return s, nil
}

var errHungUp = errors.New("the client hung up")

// exchange returns the result of one request. It returns when ctx or the session ends, whatever the server does.
func (s *session) exchange(ctx context.Context, send sender) (gjson.Result, error) {
	var response slot
	call, cancel := context.WithCancel(context.WithValue(ctx, slotKey{}, &response))
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	err := send(call, s.client)

	switch r := response.Load(); {
	case r != nil && r.Error != nil:
		return gjson.Result{}, r.Error
	case r != nil && gjson.GetBytes(r.Result, "resultType").Str != "input_required":
		return gjson.ParseBytes(r.Result), nil
	case ctx.Err() != nil:
		return gjson.Result{}, context.Cause(ctx)
	case errors.Is(err, sdk.ErrSessionMissing):
		s.end(err)
	case s.life.Err() != nil:
		err = fmt.Errorf("%w. The call may have taken effect. The next one gets a new session%s", context.Cause(s.life), s.lastWords())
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
	if request, ok := message.(*jsonrpc.Request); ok && request.IsCall() && ctx.Value(slotKey{}) != nil {
		s.waiting.Store(request.ID, ctx.Value(slotKey{}))
		context.AfterFunc(ctx, func() { s.waiting.Delete(request.ID) })
	}
	return s.Connection.Write(ctx, message)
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
			if gjson.GetBytes(response.Result, "content").IsArray() { // spare the SDK from decoding it
				return &jsonrpc.Response{ID: response.ID, Result: []byte("{}")}, nil
			}
		}
	}
	return message, err
}
