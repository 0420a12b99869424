package server

import (
	"math"
	"net/http"
	"strings"
)

// A Catalog tells a user what the agent has to work with.
type Catalog struct {
	Tables    []Table    `json:"tables,omitempty"`
	Documents []Document `json:"documents,omitempty"`
	// Notes say what was assumed or left out in reading, beyond those of each table.
	Notes []string `json:"notes,omitempty"`
	// Definitions are what people have had the agent remember.
	Definitions []string `json:"definitions,omitempty"`
}

// A Table is one that the agent can query.
type Table struct {
	Name string `json:"name"`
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
		if s.runner.cfg.Describe == nil {
			return nil
		}
		if p.Catalog, err = s.runner.cfg.Describe(c.Context(), w); err != nil {
			return refuse(http.StatusConflict, "the data cannot be read: %s", s.runner.reword(err.Error()))
		}
		return nil
	}
	var err error
	if c.id == "" {
		err = describe(Workspace{Note: func(string) {}})
	} else {
		err = s.withWorkspace(c, math.MaxInt, describe)
	}
	if err != nil {
		return err
	}
	p.Notes, p.Definitions = s.runner.rewordAll(p.Notes), s.runner.rewordAll(p.Definitions)
	for i, t := range p.Tables {
		p.Tables[i].About, p.Tables[i].Notes = s.runner.reword(t.About), s.runner.rewordAll(t.Notes)
	}
	var html strings.Builder
	if err := draw("catalog", p.Catalog)(&html); err != nil {
		return err
	}
	p.HTML = html.String()
	return c.reply(p)
}

func (r *Runner) rewordAll(texts []string) (fit []string) {
	for _, text := range texts {
		fit = append(fit, r.reword(text))
	}
	return fit
}
