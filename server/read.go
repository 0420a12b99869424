package server

import (
	"cmp"
	"errors"
	"net/http"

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

// A runList is a page of runs.
type runList struct {
	Runs []*reckon.Result `json:"runs"`
	Next string           `json:"next,omitempty" jsonschema:"gets the next page as before; absent on the last"`
}

var errBadCursor = refuse(http.StatusBadRequest, "before must be the next of an earlier page")

func (s *Server) list(c *call) error {
	limit, err := number("limit", c.FormValue("limit"), 50, 1, 200)
	if err != nil {
		return err
	}
	runs, err := c.store.List(c.Context(), journal.Filter{Limit: limit + 1, Before: c.FormValue("before")})
	if errors.Is(err, journal.ErrBadCursor) {
		return errBadCursor
	} else if err != nil {
		return err
	}
	page := runList{Runs: runs[:min(limit, len(runs))]}
	if len(runs) > limit {
		page.Next = journal.Cursor(runs[limit-1])
	}
	for _, r := range page.Runs {
		served(r)
	}
	return c.reply(page)
}

// An account is what a user may do.
type account struct {
	Name        string   `json:"name"`
	MaxCost     float64  `json:"max_cost" jsonschema:"dollars for one run"`
	MaxRounds   int      `json:"max_rounds"`
	MaxUpload   int64    `json:"max_upload" jsonschema:"bytes of one request with files"`
	MaxStored   int64    `json:"max_stored" jsonschema:"bytes of files, uploaded and made"`
	Stored      int64    `json:"stored"`
	DailyUSD    *float64 `json:"daily_usd" jsonschema:"null if there is no daily cap"`
	SpentUSD    float64  `json:"spent_today_usd" jsonschema:"since midnight UTC"`
	Estimated   bool     `json:"spent_estimated,omitempty" jsonschema:"spent_today_usd is a ceiling"`
	SetAsideUSD float64  `json:"set_aside_usd" jsonschema:"of the daily cap, for runs in progress"`

	Depth       reckon.Depth `json:"depth" jsonschema:"of a question that names none"`
	Plan        bool         `json:"plan" jsonschema:"whether such a question has a plan first"`
	Suggestions []string     `json:"suggestions,omitempty" jsonschema:"questions to start with"`
	KeepDays    float64      `json:"keep_days,omitempty" jsonschema:"after its latest question a conversation is deleted"`
	SignIn      bool         `json:"sign_in,omitempty" jsonschema:"the server has /auth/sign-out"`
	Queued      int          `json:"queued_uploads,omitempty" jsonschema:"the user's requests with files that wait for their turn on this server"`
}

func (s *Server) me(c *call) error {
	r := s.runner
	day, err := c.store.Spending(c.Context(), r.cfg.Agent.Now())
	if err != nil {
		return err
	}
	a := account{
		Name: c.user.Name, MaxCost: r.maxCost(), MaxRounds: r.maxRounds(), MaxUpload: s.cfg.MaxUpload, MaxStored: s.cfg.MaxStored,
		SpentUSD: day.Spent, Estimated: day.Estimated, SetAsideUSD: day.SetAside,
		Depth: cmp.Or(r.cfg.Agent.Depth, reckon.Auto), Plan: r.cfg.Agent.Plan, Suggestions: s.cfg.Suggestions,
		KeepDays: s.cfg.Keep.Hours() / 24, SignIn: s.cfg.SignIn != nil, Queued: s.uploads.waitingOf(c.user.Name),
	}
	if c.user.Daily > 0 {
		a.DailyUSD = &c.user.Daily
	}
	if a.Stored, err = c.store.Stored(c.Context()); err != nil {
		return err
	}
	return c.reply(a)
}
