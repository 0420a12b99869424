package server

import (
	"errors"
	"net/http"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/journal"
)

// served returns a result as a client sees it. A run that nothing drives just now is waiting its turn.
func served(r *reckon.Result) *reckon.Result {
	if r.Status == reckon.Interrupted {
		r.Status = reckon.Running
	}
	return r
}

func (s *Server) get(c *call) error {
	result, err := c.store.Get(c.Context(), c.id)
	if err != nil {
		return err
	}
	return c.reply(served(result))
}

// A listing is a page of runs.
type listing struct {
	Runs []*reckon.Result `json:"runs"`
	Next string           `json:"next,omitempty" jsonschema:"gets the next page as before; absent on the last"`
}

func (s *Server) list(c *call) error {
	limit, err := number("limit", c.FormValue("limit"), 50, 1, 200)
	if err != nil {
		return err
	}
	runs, err := c.store.List(c.Context(), journal.Filter{Limit: limit + 1, Before: c.FormValue("before")})
	if errors.Is(err, journal.ErrBadCursor) {
		return refuse(http.StatusBadRequest, "before must be the next of an earlier page")
	} else if err != nil {
		return err
	}
	page := listing{Runs: runs[:min(limit, len(runs))]}
	if len(runs) > limit {
		page.Next = journal.Cursor(runs[limit-1])
	}
	for _, r := range page.Runs {
		served(r)
	}
	return c.reply(page)
}

// An account is what a token may do.
type account struct {
	Name        string   `json:"name"`
	MaxCost     float64  `json:"max_cost" jsonschema:"dollars for one run"`
	MaxRounds   int      `json:"max_rounds"`
	MaxUpload   int64    `json:"max_upload" jsonschema:"bytes of one request with files"`
	MaxStored   int64    `json:"max_stored" jsonschema:"bytes of files, uploaded and made"`
	Stored      int64    `json:"stored"`
	DailyUSD    *float64 `json:"daily_usd" jsonschema:"null if there is no daily cap"`
	SpentUSD    float64  `json:"spent_today_usd" jsonschema:"since midnight UTC"`
	SetAsideUSD float64  `json:"set_aside_usd" jsonschema:"of the daily cap, for runs in progress"`
}

func (s *Server) me(c *call) (err error) {
	r := s.runner
	a := account{Name: c.name, MaxCost: r.maxCost(), MaxRounds: r.maxRounds(), MaxUpload: s.cfg.MaxUpload, MaxStored: s.cfg.MaxStored}
	if c.daily > 0 {
		a.DailyUSD = &c.daily
	}
	if a.SpentUSD, a.SetAsideUSD, err = c.store.Spending(c.Context(), r.cfg.Agent.Now()); err != nil {
		return err
	}
	if a.Stored, err = c.store.Stored(c.Context()); err != nil {
		return err
	}
	return c.reply(a)
}

type health struct {
	Status string `json:"status"`
}

func (s *Server) health(c *call) error {
	if s.draining.Err() != nil {
		return errDraining
	}
	if _, err := s.runner.store.Job(c.Context(), ""); !errors.Is(err, reckon.ErrNotFound) {
		return refuse(http.StatusServiceUnavailable, "the journal cannot be read")
	}
	return c.reply(health{"ok"})
}

func (s *Server) metrics(c *call) error {
	if s.cfg.Metrics == nil {
		return refuse(http.StatusNotFound, "this server keeps no metrics")
	}
	// A worker of another version may describe a metric otherwise, which must not hide the rest.
	promhttp.HandlerFor(s.cfg.Metrics, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}).ServeHTTP(c.w, c.Request)
	return nil
}
