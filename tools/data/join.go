package data

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/reckon/reckon/tools/data/internal/engine"
	"github.com/reckon/reckon/tools/data/internal/lint"
	"github.com/reckon/reckon/tools/data/internal/table"
)

// howToJoin tells the model what it can do about tables in different databases.
func (s *snapshot) howToJoin() (text string) {
	if slices.ContainsFunc(s.databases, func(d *database) bool { return d.family == lint.SQLite }) {
		text = "A query on the database files, in DuckDB's dialect, can also join the tables of SQLite files: by name or, where two share one, as database_table. "
	}
	if slices.ContainsFunc(s.databases, func(d *database) bool { return d.pool == nil }) {
		text += "A server's tables cannot be joined with those of another database: fetch from each with query_database.df and join in Python."
	}
	return strings.TrimSpace(text)
}

// choose returns the database of that name or, without one, the database that
// has the tables which the query names. The name of a table counts as none:
// a file is one table, which a model easily takes for a database.
func (s *snapshot) choose(ctx context.Context, name, sql string) (*database, error) {
	if s.databases == nil {
		return nil, errors.New(strings.Join(append([]string{"there is no table to query."}, s.omissions...), " "))
	}
	unknown := name != "" && !slices.ContainsFunc(s.databases, func(d *database) bool { return strings.EqualFold(d.name, name) })
	if unknown && len(s.owners(lint.Name{Table: name})) > 0 {
		return s.choose(ctx, "", sql)
	}
	var names []string
	var fits []*database
	for _, d := range s.databases {
		names = append(names, strconv.Quote(d.name))
		if strings.EqualFold(d.name, name) || name == "" && (len(s.databases) == 1 || d.mentioned(sql) != nil) {
			fits = append(fits, d)
		}
	}
	if name == "" && len(fits) > 1 { // a column may have the name of another database's table
		read := s.tablesIn(ctx, sql)
		fits = slices.DeleteFunc(fits, func(d *database) bool {
			return !slices.ContainsFunc(read, func(n lint.Name) bool { return d.find(n) != nil })
		})
		if len(fits) > 1 && s.areApart(read) {
			return s.withCopies(ctx, sql)
		}
	}
	switch {
	case strings.EqualFold(name, filesName), len(fits) == 1 && fits[0] == s.files:
		return s.withCopies(ctx, sql)
	case len(fits) == 1:
		return fits[0], nil
	}
	problem := "set database to " + table.Clip(strings.Join(names, " or "), maxErrorBytes) + "."
	if unknown {
		problem = "no such database: " + problem
	}
	return nil, errors.New(strings.Join(append([]string{problem, s.howToJoin()}, fitNotes(s.omissions, maxHint/3)...), " "))
}

// areApart reports whether each name is that of at most one table, and none is on a server.
func (s *snapshot) areApart(names []lint.Name) bool {
	return !slices.ContainsFunc(names, func(n lint.Name) bool {
		owners := s.owners(n)
		return len(owners) > 1 || len(owners) == 1 && owners[0].pool == nil
	})
}

func (s *snapshot) owners(n lint.Name) []*database {
	return slices.DeleteFunc(slices.Clone(s.databases), func(d *database) bool { return d.find(n) == nil })
}

// find returns the table that a name in a query stands for, or nil.
func (d *database) find(n lint.Name) (found *table.Table) {
	if i, ok := d.aliases[strings.ToLower(n.Table)]; ok {
		return &d.tables[i]
	}
	for i := range d.tables {
		t := &d.tables[i]
		// On PostgreSQL, Ref has the schema of a table that needs one.
		if !strings.EqualFold(t.Name, n.Table) {
			continue
		} else if plain := strings.ReplaceAll(t.Ref, `"`, ""); strings.EqualFold(plain, n.Schema+"."+n.Table) {
			return t
		} else if found == nil && (d.family != lint.PostgreSQL || strings.EqualFold(plain, n.Table)) {
			found = t
		}
	}
	return found
}

// withCopies returns the database of files, with a copy of each table of a
// SQLite file that the query reads.
func (s *snapshot) withCopies(ctx context.Context, sql string) (*database, error) {
	sqlites := slices.DeleteFunc(slices.Clone(s.databases), func(d *database) bool { return d.family != lint.SQLite })
	if len(sqlites) == 0 {
		return s.files, nil
	}
	joined := &database{
		name: filesName, family: lint.DuckDB, dialect: s.files.dialect, lookUp: s.files.lookUp,
		tables: slices.Clone(s.files.tables), aliases: s.files.aliases, queue: s.files.queue, pool: s.files.pool,
	}
	var views []engine.View
	for _, n := range s.tablesIn(ctx, sql) {
		d, t, err := s.sqliteTable(sqlites, n)
		if err != nil {
			return nil, err
		} else if t == nil || joined.find(n) != nil {
			continue
		}
		path, err := s.copyTable(ctx, d, *t)
		if err != nil {
			return nil, fmt.Errorf("copying %s for the join: %w", t.Ref, err)
		}
		copied := *t
		copied.Name, copied.Ref = n.Table, engine.Ref(n.Table)
		joined.tables, views = append(joined.tables, copied), append(views, engine.View{Name: n.Table, Path: path})
	}
	if views == nil {
		return s.files, nil
	}
	joined.answer = func(ctx context.Context, r engine.Request) (*table.Page, error) {
		r.Views = views
		return s.files.answer(ctx, r)
	}
	return joined, nil
}

// sqliteTable returns the SQLite file and its table that a name in a query on files stands for, if any.
func (s *snapshot) sqliteTable(sqlites []*database, n lint.Name) (found *database, t *table.Table, err error) {
	for _, d := range sqlites {
		prefix := identifier(d.name) + "_"
		own := d.find(n)
		switch named := strings.EqualFold(n.Schema, d.name); {
		case own != nil && named && len(s.owners(n)) > 1, own != nil && !named && t != nil && s.files.find(n) == nil:
			// DuckDB finds a table by its last name alone.
			return nil, nil, fmt.Errorf("several databases have a table %s: for that of %s, write %s", own.Ref, d.name, engine.Ref(prefix+own.Name))
		case own == nil && len(n.Table) > len(prefix) && strings.EqualFold(n.Table[:len(prefix)], prefix):
			own = d.find(lint.Name{Table: n.Table[len(prefix):]})
		}
		if own != nil {
			found, t = d, own
		}
	}
	return found, t, nil
}

// copyTable returns a Parquet file with the rows that a table of SQLite has now.
func (s *snapshot) copyTable(ctx context.Context, d *database, t table.Table) (string, error) {
	dir, err := s.files.pool.Copies()
	if err != nil {
		return "", err
	}
	d.copying.Lock()
	defer d.copying.Unlock()
	path := filepath.Join(dir, fmt.Sprintf("%.8x.parquet", sha256.Sum256(fmt.Appendln(nil, d.name, t.Name))))
	now := d.file.stamped().stamp
	if then, ok := d.copies[t.Name]; ok && then == now && stampOf(path) != (stamp{}) {
		return path, nil
	}
	request := engine.Request{SQL: "SELECT * FROM " + t.Ref, Parquet: path}
	for _, c := range t.Columns {
		if c.HoldsDates() {
			request.Dates = append(request.Dates, c.Name)
		}
	}
	if _, err := d.answer(ctx, request); err != nil {
		return "", err
	}
	d.copies[t.Name] = now
	return path, nil
}
