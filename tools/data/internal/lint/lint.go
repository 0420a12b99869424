// Package lint finds queries that run but mislead.
//
// DuckDB's parser, which descends from PostgreSQL's, reads all four dialects. Its
// tree only raises a suspicion: each finding is then confirmed by a probe, a small
// query that is put together from the original's own text and run on the same
// database. A false alarm costs the model a round, so a query that cannot be
// parsed, a name that cannot be resolved and a probe that fails all give no note.
package lint

import (
	"regexp"
	"slices"
	"strings"

	"github.com/reckon/reckon/tools/data/internal/table"
)

// A Dialect is a family of SQL.
type Dialect uint8

// MySQL includes MariaDB.
const (
	DuckDB Dialect = iota
	SQLite
	PostgreSQL
	MySQL
)

// A Name is that of a table, as a query has it.
type Name struct{ Schema, Table string }

// A Database is what a query has run on.
type Database struct {
	// Table returns the table of a name, or nil.
	Table func(Name) *table.Table
	// Probe runs a query, and returns the first value of each of its first few rows.
	Probe func(sql string) ([]string, error)
}

const (
	maxSQL    = 32 << 10
	maxProbes = 24
	maxNotes  = 5
)

var suspect = regexp.MustCompile(`(?is)['"/]|\bnot\b|\ball\b|\b(sum|total|avg|mean|count)\s*\(`)

// Worthwhile reports whether a query could have a finding, without parsing it.
func Worthwhile(sql string) bool { return len(sql) <= maxSQL && suspect.MatchString(sql) }

// Tables returns the names that the query reads from, less those of its own WITH clauses.
func (q *Query) Tables() (names []Name) {
	q.root.walk(func(n *node) {
		if n.is("BASE_TABLE") && n.commonTable() == nil {
			names = append(names, n.tableName())
		}
	})
	return names
}

// A checker checks one query.
type checker struct {
	*Query
	db     Database
	scopes map[*node]*scope
	probes map[string]answer
	notes  []string
}

type answer struct {
	values []string
	ok     bool
}

// Check returns a note for each way in which the query misleads.
func (q *Query) Check(db Database) []string {
	c := &checker{Query: q, db: db, scopes: map[*node]*scope{}, probes: map[string]answer{}}
	for _, check := range []func(*node){c.repeatedRows, c.integerDivision, c.notInNull, c.dayBound, c.nearMiss} {
		q.root.walk(check)
	}
	return c.notes
}

func (c *checker) note(text string) {
	if text = "Check this query: " + text; len(c.notes) < maxNotes && !slices.Contains(c.notes, text) {
		c.notes = append(c.notes, text)
	}
}

// probe runs a query, unless it has been run before or too many have.
func (c *checker) probe(sql string) (values []string, ok bool) {
	a, asked := c.probes[sql]
	if !asked && len(c.probes) < maxProbes {
		values, err := c.db.Probe(sql)
		a = answer{values, err == nil}
		c.probes[sql] = a
	}
	return a.values, a.ok
}

// finds reports whether a query runs and has a row.
func (c *checker) finds(sql string) bool {
	values, _ := c.probe(sql)
	return len(values) > 0
}

// excerpt returns the text of a node, fit for a note.
func (c *checker) excerpt(n *node) string {
	return table.Clip(strings.Join(strings.Fields(c.text(n)), " "), 120)
}
