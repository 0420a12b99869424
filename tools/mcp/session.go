package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"
)

// largestMessage is the most bytes of one message, in either direction.
const largestMessage = 256 << 20

// A session is one life of a server. It stands between the SDK and the
// transport to take results as they were written, because the SDK decodes
// their numbers as float64, and refuses a whole result for one odd part.
type session struct {
	sdk.Connection
	link      *link
	client    *sdk.ClientSession
	transport sdk.Transport

	life context.Context // its cause says why the session ended
	end  context.CancelCauseFunc

	waiting  sync.Map             // from a request's jsonrpc.ID to its *slot
	calls    sync.Map             // its values are the contexts of the requests in progress
	incoming chan jsonrpc.Message // from every stream of the server's
	busy     atomic.Int32
	examined atomic.Bool
}

// A slot takes the response to a request.
type slot = atomic.Pointer[jsonrpc.Response]

type slotKey struct{}

// exchangeKey marks the context of one request. The SDK's other contexts have
// the values of whichever call happened to open the session.
type exchangeKey struct{}

var errHungUp = errors.New("the connection was given up")

// open starts a session, asking for that version of the protocol, or for the newest.
func (l *link) open(ctx context.Context, version string) (*session, error) {
	s := &session{link: l, incoming: make(chan jsonrpc.Message)}
	s.life, s.end = context.WithCancelCause(l.life)
	web := &webServer{Server: l.server, next: l.opts.Transport, tokens: l.tokens}
	if l.server.URL != "" {
		s.transport = web.transport()
	} else {
		s.transport = &program{link: l}
	}
	stop := context.AfterFunc(ctx, func() { s.end(context.Cause(ctx)) })
	conn, err := s.transport.Connect(s.life)
	stop()
	if err != nil {
		s.end(err)
		return nil, fmt.Errorf("cannot connect: %w", context.Cause(s.life))
	}
	s.Connection = conn
	l.work.Go(func() {
		<-s.life.Done()
		_ = conn.Close() // nothing more can be done about it
	})
	l.work.Go(s.pump)

	options := &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}}
	if l.opts.Ask != nil {
		options.ElicitationHandler = s.answer
		options.Capabilities.Elicitation = &sdk.ElicitationCapabilities{Form: &sdk.FormElicitationCapabilities{}, URL: &sdk.URLElicitationCapabilities{}}
	}
	client := sdk.NewClient(identity(), options)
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
	if id := conn.SessionID(); id != "" && !l.server.SSE && (l.opts.Ask != nil || s.toolsChange()) {
		opening, opened := context.WithTimeout(ctx, time.Second) // some servers send no headers before the first event
		l.work.Go(func() { web.listen(s.life, id, opened, s.receive) })
		<-opening.Done()
	}
	return s, nil
}

// capabilities returns what the server said of itself.
func (s *session) capabilities() *sdk.ServerCapabilities {
	return cmp.Or(s.client.InitializeResult().Capabilities, &sdk.ServerCapabilities{})
}

func (s *session) toolsChange() bool {
	tools := s.capabilities().Tools
	return tools != nil && tools.ListChanged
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
	err := send(context.WithValue(call, exchangeKey{}, true), s.client)

	switch r := response.Load(); {
	case r != nil && r.Error != nil:
		return gjson.Result{}, r.Error
	case r != nil && gjson.GetBytes(r.Result, "resultType").Str != "input_required":
		return gjson.Parse(s.link.tokens.hide(string(r.Result))), nil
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

func (s *session) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case message := <-s.incoming:
		return message, nil
	case <-s.life.Done():
		return nil, context.Cause(s.life)
	}
}

// pump receives from the transport until it ends, and the session with it.
func (s *session) pump() {
	for {
		message, err := s.Connection.Read(context.WithoutCancel(s.life)) // closing the connection ends it
		if errors.Is(err, io.EOF) {
			err = errors.New("it closed the connection")
		}
		if err != nil {
			s.end(err)
			return
		}
		s.receive(message)
	}
}

// receive keeps a response for its request, and passes the message on to the SDK.
func (s *session) receive(message jsonrpc.Message) {
	switch m := message.(type) {
	case *jsonrpc.Request:
		if m.Method == "notifications/tools/list_changed" {
			s.link.listing.invalidate()
		}
	case *jsonrpc.Response:
		if waiter, ok := s.waiting.Load(m.ID); ok {
			waiter.(*slot).Store(m)
			message = &jsonrpc.Response{ID: m.ID, Error: m.Error, Result: s.forSDK(m.Result)}
		}
	}
	select {
	case s.incoming <- message:
	case <-s.life.Done():
	}
}

// forSDK returns as little of a result as the SDK needs, to spare it the decoding.
func (s *session) forSDK(result []byte) []byte {
	_, piped := s.transport.(*program) // over HTTP it needs the tools, for the headers that they ask for
	for _, list := range []string{"content", "contents", "resources", "resourceTemplates", "tools"} {
		switch {
		case !gjson.GetBytes(result, list).IsArray():
		case gjson.GetBytes(result, "resultType").Str == "input_required":
			return result
		case list == "tools" && !piped:
			uncached, _ := sjson.DeleteBytes(result, "ttlMs") // a list that the SDK kept would not pass through here again
			return uncached
		default:
			return []byte("{}")
		}
	}
	return result
}
