// Package worker runs queries on local files in confined processes. A process
// can read the files of its database and no others, has no network, and runs
// one query at a time, so that killing it is how a query is stopped.
package worker

import (
	"context"
	"encoding/gob"
	"errors"
	"io"
	"os"

	"github.com/reckon/reckon/tools/data/internal/engine"
	"github.com/reckon/reckon/tools/data/internal/table"
	"github.com/reckon/reckon/tools/internal/confine"
)

// A Database is either views of Parquet files, for DuckDB, or a SQLite file.
type Database struct {
	Views  []engine.View
	SQLite string
}

// setup is the first message to a process. Each later one is a request, which
// it answers with a reply.
type setup struct {
	Database
	engine.Room
}

type reply struct {
	Page   *table.Page
	Tables []table.Table
	Error  string
	// Unusable is set if the database could not be opened.
	Unusable bool
}

// A request is a query, or else asks for the tables of a SQLite file.
type request struct {
	engine.Request
	List bool
}

const name = "sql"

func init() { confine.Serve(name, serve) }

func serve([]string) error {
	ctx, in, out := context.Background(), gob.NewDecoder(os.Stdin), gob.NewEncoder(os.Stdout)
	var s setup
	if err := in.Decode(&s); err != nil {
		return err
	}
	session, unusable := s.open(ctx)
	for {
		var asked request
		if err := in.Decode(&asked); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		r, err := reply{}, unusable
		if err == nil && asked.List {
			r.Tables, err = session.(*engine.SQLite).Tables(ctx)
		} else if err == nil {
			r.Page, err = engine.Answer(ctx, session, asked.Request)
		}
		if err != nil {
			r = reply{Error: err.Error(), Unusable: unusable != nil}
		}
		if err := out.Encode(r); err != nil {
			return err
		}
	}
}

func (s setup) open(ctx context.Context) (engine.Session, error) {
	if s.SQLite != "" {
		return engine.OpenSQLite(ctx, s.SQLite)
	}
	return engine.OpenDuckDB(ctx, s.Room, s.Views)
}

func (d Database) files() []string {
	if d.SQLite != "" {
		return []string{d.SQLite, d.SQLite + "-wal", d.SQLite + "-shm", d.SQLite + "-journal"}
	}
	var files []string
	for _, v := range d.Views {
		files = append(files, v.Path)
	}
	return files
}
