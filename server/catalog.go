package server

import (
	"context"
	"math"
	"net/http"
	"slices"
	"strings"
)

// A Catalog tells a user what the agent has to work with.
type Catalog struct {
	Tables    []Table    `json:"tables,omitempty"`
	Databases []Database `json:"databases,omitempty"`
	Documents []Document `json:"documents,omitempty"`
	// Notes say what was assumed or left out in reading, beyond those of each table.
	Notes []string `json:"notes,omitempty"`
	// Definitions are what people have had the agent remember.
	Definitions []string `json:"definitions,omitempty"`
}

// A Database is what one call of the tool query_database can reach.
type Database struct {
	Name string `json:"name"`
	// Dialect begins with DuckDB, SQLite, PostgreSQL, MySQL or MariaDB.
	Dialect string `json:"dialect"`
	// Path is that of its file, if it has one. Users are not shown it.
	Path string `json:"-"`
}

// A Table is one that the agent can query.
type Table struct {
	Name     string `json:"name"`
	Database string `json:"database,omitempty"`
	// About says a few words on it, such as its source and size.
	About   string   `json:"about,omitempty"`
	Columns []Column `json:"columns,omitempty"`
	Notes   []string `json:"notes,omitempty"`
}

// A Column is one of a [Table].
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// A Document is one that the agent can read.
type Document struct {
	Name    string   `json:"name"`
	About   string   `json:"about,omitempty"`
	Outline []string `json:"outline,omitempty"`
}

// A panel is a catalog with the page's drawing of it.
type panel struct {
	Catalog
	HTML string `json:"html"`
}

// data describes the operator's data and, with an id, that conversation's uploads.
func (s *Server) data(c *call) error {
	var p panel
	describe := func(w Workspace) (err error) {
		p.Catalog, err = s.runner.describe(c.Context(), w)
		return err
	}
	var err error
	if c.id == "" {
		err = describe(noUploads)
	} else {
		err = s.withWorkspace(c, math.MaxInt, describe)
	}
	if err != nil {
		return err
	}
	p.Notes, p.Definitions = s.runner.rewordAll(p.Notes), s.runner.rewordAll(p.Definitions)
	p.Tables, p.Documents = slices.Clone(p.Tables), slices.Clone(p.Documents) // which may be Describe's own
	for i, t := range p.Tables {
		p.Tables[i].About, p.Tables[i].Notes = s.runner.reword(t.About), s.runner.rewordAll(t.Notes)
	}
	for i, d := range p.Documents {
		p.Documents[i].About, p.Documents[i].Outline = s.runner.reword(d.About), s.runner.rewordAll(d.Outline)
	}
	var html strings.Builder
	if err := draw("catalog", p.Catalog)(&html); err != nil {
		return err
	}
	p.HTML = html.String()
	return c.reply(p)
}

var noUploads = Workspace{Note: func(string) {}}

func (r *Runner) describe(ctx context.Context, w Workspace) (c Catalog, err error) {
	if r.cfg.Describe == nil {
		return c, nil
	}
	if c, err = r.cfg.Describe(ctx, w); err != nil {
		return c, refuse(http.StatusConflict, "the data cannot be read: %s", r.reword(err.Error()))
	}
	return c, nil
}

func (r *Runner) rewordAll(texts []string) (fit []string) {
	for _, text := range texts {
		fit = append(fit, r.reword(text))
	}
	return fit
}
