package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/audit"
	"github.com/reckon/reckon/cmd/reckon/internal/setup"
	"github.com/reckon/reckon/internal/notebook"
	"github.com/reckon/reckon/internal/outdir"
	"github.com/reckon/reckon/tools/data"
)

// notebook returns what writes a conversation as a notebook. The tables that
// reckon read from files are saved beside the run's other files, for it to query.
func (in *invocation) notebook(ctx context.Context, report *audit.Report) (func(io.Writer) error, error) {
	entries, err := in.store.Entries(ctx, report.ID, 0)
	if err != nil {
		return nil, err
	}
	changes, err := in.RestoreSources()
	if err != nil {
		return nil, misuse(err)
	}
	for _, change := range changes {
		in.screen.Note(change)
	}
	book := notebook.New(report, entries)
	if len(in.Sources) == 0 {
		return book.Write, nil
	}
	db, err := data.Open(ctx, data.Config{Sources: in.Sources})
	if err != nil {
		return nil, err
	}
	defer db.Close()
	agent, err := reckon.New(reckon.Config{Tools: []reckon.Tool{db.Tool()}})
	if err != nil {
		return nil, err
	}
	dir, saved := filepath.Join(setup.OutDir(in.Settings, report.ID), "tables"), map[string]string{}
	var needs []string
	for _, d := range db.Databases() {
		database := notebook.Database{Name: d.Name, Dialect: d.Dialect, Location: d.Location, Tables: map[string]string{}}
		if d.Location == "" {
			database.Tables = saved
		} else if d.Dialect == "SQLite" {
			database.Location = fromHere(d.Location)
		}
		for _, t := range db.Tables() {
			if t.Database != d.Name || !book.Mentions(strings.Trim(t.Name, `"`)) {
				continue
			}
			if d.Location != "" {
				database.Tables[t.Name] = ""
			}
			// The files come first, and a query of theirs can join a table of SQLite.
			if d.Location == "" || d.Dialect == "SQLite" && len(saved) > 0 && saved[t.Name] == "" {
				if saved[t.Name], err = saveTable(ctx, agent, t, dir); err != nil {
					return nil, fmt.Errorf("table %s: %w", t.Name, err)
				}
			}
		}
		if d.Dialect == "SQLite" && len(database.Tables) > 0 {
			needs = append(needs, database.Location)
		}
		book.Databases = append(book.Databases, database)
	}
	if len(saved) > 0 {
		needs = append(needs, fromHere(dir))
	}
	book.Files = db.Files()
	for name, path := range book.Files {
		book.Files[name] = fromHere(path)
		if book.Mentions("data/" + name) {
			needs = append(needs, book.Files[name])
		}
	}
	if len(needs) > 0 {
		slices.Sort(needs)
		in.screen.Say("Keep the notebook in this folder, or move it together with what it reads: " + strings.Join(slices.Compact(needs), ", "))
	}
	return book.Write, nil
}

// fromHere returns a path from the working folder, so that a notebook can move with its
// data and does not name the user's home. Where there is none, it returns the path as it is.
func fromHere(path string) string {
	here, _ := os.Getwd() // without it, Rel fails
	relative, err := filepath.Rel(here, path)
	if err == nil && !filepath.IsLocal(relative) {
		here, _ = filepath.EvalSymlinks(here) // .. leads out of the folder itself, not out of a link to it
		relative, err = filepath.Rel(here, path)
	}
	if err != nil {
		relative = path
	}
	return filepath.ToSlash(relative)
}

// saveTable writes a table as Parquet, and returns its path from the working folder.
func saveTable(ctx context.Context, agent *reckon.Agent, t data.Table, dir string) (string, error) {
	input, err := json.Marshal(map[string]string{"database": t.Database, "sql": "SELECT * FROM " + t.Name})
	if err != nil {
		return "", err
	}
	out, err := agent.NewConversation().CallForTable(ctx, "query_database", input)
	if err != nil {
		return "", err
	}
	defer os.Remove(out.Table)
	file, err := os.Open(out.Table)
	if err != nil {
		return "", err
	}
	defer file.Close()
	path, err := outdir.Save(dir, strings.Trim(t.Name, `"`)+".parquet", file)
	if err != nil {
		return "", err
	}
	return fromHere(path), nil
}
