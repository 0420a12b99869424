package reckontest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reckon/reckon/claude"
)

// TB is the part of [testing.TB] that a server uses.
type TB interface {
	Helper()
	Errorf(format string, args ...any)
	Fatalf(format string, args ...any)
	Cleanup(func())
}

// A Config adjusts a server. Its zero value is what [Start] and [Listen] use.
type Config struct {
	// Addr is where to listen; by default, a free loopback port.
	Addr string
	// InMemory opens no socket: only [Server.Client] reaches the server. It can
	// then run inside [testing/synctest.Test], where waiting takes no real time.
	InMemory bool
	// Key is the only API key that is accepted. If empty, none is needed.
	Key string
	// Workspace, if set, is the id that each request must send as
	// anthropic-workspace-id, as with a key that is not scoped to one.
	Workspace string
	// Models are served beside, or in place of, the rows of [claude.Models].
	// One that is not Claude takes plain requests only: no betas, cache markers
	// or signed thinking.
	Models []claude.Model
	// Now is the clock for retirement, the cache, containers, limits, threads and
	// batches; by default, [time.Now]. See also [Server.Advance].
	Now func() time.Time

	// Limits are the rate limits; by default there are none.
	Limits Limits
	// BatchTime is how long a batch takes. With none, a batch has ended when it
	// is first looked at. What is not done in 24 hours expires.
	BatchTime time.Duration
	// BatchHitRate is the share of a batch's requests that can read the cache.
	// The default is 0.8; the API's is between 0.3 and 0.98.
	BatchHitRate float64

	// Without is what the server lacks, such as [Bedrock].
	Without Features
	// UnknownBetas makes the server a gateway with an older schema: it takes
	// these betas in the header, and refuses what they unlock.
	UnknownBetas []string
	// MaxOptional, if set, is how many optional fields strict schemas can have
	// before they are too complex to compile. The documented limit of 24 holds
	// anyway, but compiling has been seen to fail from 11.
	MaxOptional int

	// AllowRefusals lets a test go on when a request is refused. Without it, a
	// request that the API would refuse fails the test.
	AllowRefusals bool
	// These turn checks off, as replaying recorded traffic needs.
	SkipSignatures, SkipBetas, SkipRetirement bool

	// Seed chooses the size of a token, and the random faults.
	Seed uint64
	// BytesPerToken overrides the seed's choice, which is between 2 and 5.
	BytesPerToken float64
	// FaultRate is the share of replies that are lost to a random fault which
	// a retry can fix. Such an attempt does not use up its turn.
	FaultRate float64

	// Summarize answers compaction requests, which use up no turn. The text of
	// its reply becomes the summary. By default, that is one fixed sentence.
	Summarize func(*Request) Turn
	// Keep bounds [Server.Requests] to the latest so many; if negative, none
	// are kept. [Server.Billed] and [Server.Cost] always cover every request.
	Keep int
}

// A Server is a running stand-in. Its methods are safe for concurrent use.
type Server struct {
	// URL is the base URL for clients, such as http://127.0.0.1:41523.
	URL string

	config   Config
	fail     func(format string, args ...any)
	routes   *http.ServeMux
	http     *http.Server
	client   *http.Client
	closing  context.Context
	stop     context.CancelFunc
	handlers sync.RWMutex // read-locked by each running handler
	skew     atomic.Int64

	parser     parser
	script     script
	cache      cache
	ledger     ledger
	containers containers
	limiter    limiter
	threads    threads
	batches    batches
	files      sync.Map // id to File
	raw        sync.Map // digests of blocks that were sent with fields unknown here
	paused     sync.Map // digests of blocks that ended a paused turn
}

// Start starts a server that gives the turns in order, one to each request that
// it accepts, and closes it when the test ends. A refused request fails the
// test, as does one that finds the script used up. Turns that are left over do not.
func Start(t TB, turns ...Turn) *Server {
	t.Helper()
	return Config{}.Start(t, turns...)
}

// Listen is [Start] outside a test. The caller closes the server.
func Listen(turns ...Turn) (*Server, error) { return Config{}.Listen(turns...) }

// Start is the package's [Start] with this configuration.
func (c Config) Start(t TB, turns ...Turn) *Server {
	t.Helper()
	s, err := c.listen(t.Errorf, turns)
	if err != nil {
		t.Fatalf("%v", err)
	}
	t.Cleanup(s.Close)
	return s
}

// Listen is the package's [Listen] with this configuration.
func (c Config) Listen(turns ...Turn) (*Server, error) {
	return c.listen(func(string, ...any) {}, turns)
}

func (c Config) listen(fail func(string, ...any), turns []Turn) (*Server, error) {
	listener, transport, err := c.open()
	if err != nil {
		return nil, fmt.Errorf("reckontest: %w", err)
	}
	if c.Now == nil {
		c.Now = time.Now
	}
	if c.Summarize == nil {
		c.Summarize = func(*Request) Turn { return Say("The work so far, in brief.") }
	}
	s := &Server{URL: "http://" + listener.Addr().String(), config: c, fail: fail, routes: http.NewServeMux()}
	s.closing, s.stop = context.WithCancel(context.Background())
	s.parser.bytesPerToken = cmp.Or(c.BytesPerToken, 2+3*c.random(0).Float64())
	s.client, s.ledger.keep = &http.Client{Transport: transport}, c.Keep
	s.limiter.limits, s.limiter.models = c.Limits, map[string]*buckets{}
	s.Add(turns...)

	s.route("POST /v1/messages", s.messages)
	s.route("POST /v1/messages/count_tokens", s.countTokens)
	s.route("GET /v1/models", s.listModels)
	s.route("GET /v1/models/{id...}", s.getModel)
	s.route("GET /v1/files/{id}", s.describeFile)
	s.route("GET /v1/files/{id}/content", s.downloadFile)
	if s.lacks(Batches) {
		s.route("/v1/messages/batches", noBatches)
	} else {
		s.routeBatches()
	}
	s.route("/", func(*exchange) error { return refuse(http.StatusNotFound, "Not found") })

	s.http = &http.Server{Handler: s}
	go s.http.Serve(listener) //nolint:errcheck // it returns only once closed
	return s, nil
}

// open returns where the server listens, and a transport that reaches it.
func (c Config) open() (net.Listener, *http.Transport, error) {
	transport := &http.Transport{MaxIdleConnsPerHost: 1024}
	if c.InMemory {
		listener := newPipes()
		transport.DialContext = listener.dial
		return listener, transport, nil
	}
	listener, err := net.Listen("tcp", cmp.Or(c.Addr, "127.0.0.1:0"))
	return listener, transport, err
}

// ServeHTTP lets a test put the stand-in behind a server or proxy of its own.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.routes.ServeHTTP(w, r) }

// Close cuts every connection and waits for the handlers to return.
func (s *Server) Close() {
	s.stop()
	s.http.Close()
	s.client.CloseIdleConnections()
	s.handlers.Lock()
	defer s.handlers.Unlock()
	s.fail = func(string, ...any) {} // the test may be over
}

// Now returns the time by the server's clock.
func (s *Server) Now() time.Time { return s.config.Now().Add(time.Duration(s.skew.Load())) }

// Advance moves the server's clock forward.
func (s *Server) Advance(d time.Duration) { s.skew.Add(int64(d)) }

// Tokens returns how many tokens the server counts in text.
func (s *Server) Tokens(text string) int { return s.parser.tokens(text) }

// An exchange is one request on its way to an answer.
type exchange struct {
	*Request
	w      http.ResponseWriter
	http   *http.Request
	serial uint64
	logged *Request // the ledger's copy

	began   bool   // its reply has begun
	cold    bool   // it cannot read the cache
	link    *link  // that it continues, until it lets go
	metered *Usage // taken from the rate limits so far; nil if they do not apply
}

func (s *Server) route(pattern string, handle func(*exchange) error) {
	s.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		s.handlers.RLock()
		defer s.handlers.RUnlock()
		x := &exchange{w: w, http: r, serial: s.ledger.serial.Add(1), Request: &Request{
			Path: r.URL.Path, Header: r.Header, Time: s.Now(), Status: http.StatusOK,
		}}
		w.Header().Set("Request-Id", x.requestID())
		err := s.admit(x.Request)
		if err == nil {
			err = handle(x)
		}
		if err != nil {
			s.send(x, "application/json", s.reject(x, err).body(x))
		}
	})
}

// reject marks an exchange as refused, and fails the test if the client or the script is to blame.
func (s *Server) reject(x *exchange, err error) *apiError {
	e, refused := errors.AsType[*apiError](s.excuse(x.Request, err))
	if !refused {
		e = &apiError{status: http.StatusBadRequest, message: "reckontest: " + err.Error()}
		s.fail("reckontest: request %d: %v", x.serial, err)
	} else if !e.blameless && !s.config.AllowRefusals {
		s.fail("reckontest: the API would refuse request %d with %d: %s", x.serial, e.status, e.message)
	}
	x.Status, x.Refusal = e.status, e.message
	return e
}

// send logs an exchange and answers it in one piece.
func (s *Server) send(x *exchange, contentType, body string) {
	s.threads.leave(x)
	s.ledger.record(x)
	x.w.Header().Set("Content-Type", contentType)
	x.w.WriteHeader(x.Status)
	fmt.Fprint(x.w, body)
}

func (x *exchange) requestID() string {
	return fmt.Sprintf("req_01%016x000000", digest(x.serial).with(0))
}

// id returns the nth identifier of an exchange. It is the same in every run of a
// test, and unique in a conversation even if that moves between servers.
func (x *exchange) id(prefix string, n int) string {
	return fmt.Sprintf("%s01%016x%06x", prefix, digest(x.serial).with(x.prompt.prefix), n)
}
