package server

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/journal"
)

// Config describes a server. It needs Runner, and Tokens or Authenticate.
type Config struct {
	// Runner has the agent and the journal.
	Runner *Runner
	// Tokens say who may use the server.
	Tokens []Token
	// Authenticate returns who sent a request that has none of Tokens, or nil if
	// it does not know. It may go by a cookie: writes from other sites are refused before.
	Authenticate func(*http.Request) (*User, error)
	// SignIn, if set, serves /auth/. The page leads to /auth/sign-in, and posts to
	// /auth/sign-out. Package oidc has one, with its Authenticate.
	SignIn http.Handler
	// Hosts are the names, besides localhost and IP addresses, by which it is reached.
	Hosts []string
	// Suggestions are questions that the page offers to start with.
	Suggestions []string
	// Driver has runs driven elsewhere, and passes their events to
	// [Server.Publish]. By default they are driven in this process.
	Driver Driver

	// MaxRuns is how many runs this process drives at once. The default is 1,000.
	MaxRuns int
	// MaxQueue is how many more may have been accepted and not have ended. The default is 1,000.
	MaxQueue int
	// MaxUpload is the most bytes of one request with files. The default is [DefaultMaxUpload].
	MaxUpload int64
	// MaxStored is the most bytes of files, uploaded and made, that a token's name
	// may keep. Past it new questions are refused, but no run loses a file. The default is 10 GiB.
	MaxStored int64
	// Keep, if set, has a conversation deleted so long after its latest question, pinned or not.
	Keep time.Duration

	// Metrics, if set, are served at /metrics.
	Metrics prometheus.Gatherer
	// Log gets the faults that are the operator's to fix. The default is [slog.Default].
	Log *slog.Logger
}

// DefaultMaxUpload is the default of [Config.MaxUpload].
const DefaultMaxUpload = 256 << 20

// A Server is the [http.Handler] of the API and the page.
type Server struct {
	cfg     Config
	runner  *Runner
	driver  Driver
	local   *local // nil if the driver is another
	leave   func() // the journal, with local
	bearers bearers
	handler http.Handler
	feeds   feeds

	admitting atomic.Int64 // requests that may be about to add to the backlog
	uploads   uploadQueue
	probe     probe

	draining, closed context.Context
	drain, close     context.CancelFunc
	sweeping         sync.WaitGroup
}

// New returns a server, which at once resumes the runs that a server left
// unfinished in its journal. Without a Driver it needs the journal to itself
// until [Server.Shutdown], and the error is [journal.ErrInUse] if another has it.
func New(cfg Config) (*Server, error) {
	if cfg.Runner == nil {
		return nil, errors.New("a server needs a runner")
	}
	if len(cfg.Tokens) == 0 && cfg.Authenticate == nil {
		return nil, errors.New("a server needs a token, or another way to authenticate")
	}
	if cfg.MaxRuns < 0 || cfg.MaxQueue < 0 || cfg.MaxUpload < 0 || cfg.MaxStored < 0 || cfg.Keep < 0 {
		return nil, errors.New("a server's limits must be zero or more")
	}
	cfg.MaxRuns, cfg.MaxQueue = cmp.Or(cfg.MaxRuns, 1000), cmp.Or(cfg.MaxQueue, 1000)
	cfg.MaxUpload, cfg.MaxStored = cmp.Or(cfg.MaxUpload, DefaultMaxUpload), cmp.Or(cfg.MaxStored, 10<<30)
	cfg.Log = cmp.Or(cfg.Log, slog.Default())
	s := &Server{cfg: cfg, runner: cfg.Runner, driver: cfg.Driver, uploads: newUploadQueue()}
	var err error
	if s.bearers, err = newBearers(cfg.Tokens, cfg.Runner); err != nil {
		return nil, err
	}
	if s.driver == nil {
		if s.leave, err = s.runner.store.Serve(context.Background(), true); err != nil {
			return nil, err
		}
		s.local = newLocal(s)
		s.driver = s.local
	}
	s.handler = s.guard(s.mux())
	s.draining, s.drain = context.WithCancel(context.Background())
	s.closed, s.close = context.WithCancel(context.Background())
	s.sweeping.Go(s.sweep)
	if cfg.Keep > 0 {
		s.sweeping.Go(s.expire)
	}
	return s, nil
}

// ServeHTTP implements [http.Handler].
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.handler.ServeHTTP(w, r) }

// Publish takes an event of a run that is being driven. It never blocks. Deltas
// go to the run's clients. Of an event with a Seq only that and the Kind are
// used, to learn at once of what clients would else find in the journal within a second.
func (s *Server) Publish(id string, e reckon.Event) { s.feeds.publish(id, e) }

// wake has a conversation's clients look in the journal, which a request has changed.
func (s *Server) wake(id string) { s.Publish(id, reckon.Event{Kind: kindChanged}) }

// Shutdown refuses new runs and lets those in this process go on until ctx
// ends. It interrupts the rest, for the next server to resume, and ends every
// event stream. Call it before [http.Server.Shutdown].
func (s *Server) Shutdown(ctx context.Context) {
	s.drain()
	s.sweeping.Wait()
	if s.local != nil {
		s.local.stop(ctx)
		s.runner.StopRenewing()
		s.leave()
	}
	s.close()
}

// sweep hands the driver each job that nothing is driving: those that a restart
// left, and those whose first handing over was lost.
func (s *Server) sweep() {
	for tick := time.Tick(15 * time.Second); ; {
		jobs, err := s.runner.store.IdleJobs(s.draining)
		for i := 0; err == nil && i < len(jobs); i++ {
			err = s.driver.Start(s.draining, s.ticketOf(jobs[i]))
		}
		if err != nil && s.draining.Err() == nil {
			s.cfg.Log.Error("unfinished runs cannot be resumed yet", "error", err)
		}
		s.feeds.dropIdle()
		select {
		case <-tick:
		case <-s.draining.Done():
			return
		}
	}
}

func (s *Server) ticketOf(j journal.Job) Ticket { return Ticket{j.ID, j.Seq, s.queueKey(j.Owner)} }
