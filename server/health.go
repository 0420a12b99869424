package server

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
)

type health struct {
	Status string `json:"status"`
}

// A probe is the last try to write to the journal. Anyone may ask for /healthz, so its outcome stands for a second.
type probe struct {
	sync.Mutex
	at  time.Time
	err error
}

func (s *Server) health(c *call) error {
	if s.draining.Err() != nil {
		return errDraining
	}
	if s.probeJournal() != nil {
		return refuse(http.StatusServiceUnavailable, "the journal cannot be written, and the server's log says why")
	}
	return c.reply(health{"ok"})
}

func (s *Server) probeJournal() error {
	p := &s.probe
	p.Lock()
	defer p.Unlock()
	if time.Since(p.at) > time.Second {
		ctx, cancel := context.WithTimeout(s.closed, 10*time.Second)
		defer cancel()
		err := s.runner.store.Probe(ctx)
		if err != nil && p.err == nil {
			s.cfg.Log.Error("the journal cannot be written", "error", err)
		}
		p.at, p.err = time.Now(), err
	}
	return p.err
}

func (s *Server) metrics(c *call) error {
	if s.cfg.Metrics == nil {
		return refuse(http.StatusNotFound, "this server keeps no metrics")
	}
	// A worker of another version may describe a metric otherwise, which must not hide the rest.
	promhttp.HandlerFor(s.cfg.Metrics, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}).ServeHTTP(c.w, c.Request)
	return nil
}
