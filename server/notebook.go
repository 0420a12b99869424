package server

import (
	"archive/zip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/audit"
	"github.com/reckon/reckon/internal/notebook"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/redact"
	"github.com/reckon/reckon/server/internal/sheet"
)

// notebook sends a conversation as a notebook, in an archive with the data that it reads.
func (s *Server) notebook(c *call) error {
	entries, err := c.store.Entries(c.Context(), c.id, 0)
	if err != nil {
		return err
	}
	book := notebook.New(audit.New(c.id, entries, s.auditOptions()), entries)
	files, err := c.store.Files(c.Context(), c.id)
	if err != nil {
		return err
	}
	return s.sendMade(c, "reckon-"+c.id+".zip", "application/zip", func(out io.Writer) error {
		return s.withWorkspace(c, math.MaxInt, func(w Workspace) error {
			agent, release, err := s.runner.equip(c.Context(), w, false)
			if err != nil {
				return refuse(http.StatusConflict, "%s", s.runner.reword(err.Error()))
			}
			defer release()
			book.Cautions = s.runner.changesToData(w, files, questionsOf(entries))
			a := archive{Writer: zip.NewWriter(out), runner: s.runner, book: book, agent: agent.With(reckon.Options{User: s.queueKey(c.user.Name)})}
			return a.write(c.Context(), w)
		})
	})
}

// changesToData says which uploads are no longer those that some of a conversation's questions had.
func (r *Runner) changesToData(w Workspace, files []journal.File, asked []int) (changes []string) {
	if w.purged {
		changes = append(changes, "The conversation's files were deleted. Cells that read a deleted upload will fail, or read a later one of its name.")
	}
	for _, f := range r.sourcesAt(files, math.MaxInt) {
		if isReplacement(f, files) {
			earlier, _ := slices.BinarySearch(asked, f.Seq+1)
			changes = append(changes, fmt.Sprintf("%s was replaced at question %d. Cells before that will read the new version.", f.Name, earlier+1))
		}
	}
	return changes
}

// An archive has a notebook, the uploads under data/, and the tables that its queries name under tables/.
// Of the operator's data it has only what a download of a table would give.
type archive struct {
	*zip.Writer
	runner  *Runner
	agent   *reckon.Agent
	book    *notebook.Notebook
	tables  int      // that have been given a file
	missing []string // what the notebook needs and the archive lacks, each with the reason
}

func (a *archive) write(ctx context.Context, w Workspace) error {
	a.book.Files = map[string]string{}
	for _, path := range w.Files {
		name := filepath.Base(path)
		a.book.Files[name] = "data/" + name
		if err := a.addFile("data/"+name, path); err != nil {
			return err
		}
	}
	if err := a.addDatabases(ctx, w); err != nil {
		return err
	}
	if len(a.missing) > 0 {
		note := "The notebook needs these too. Its first cell says where it looks for them.\n\n- " + strings.Join(a.missing, "\n- ") + "\n"
		if err := a.add("MISSING.txt", func(out io.Writer) error { _, err := io.WriteString(out, note); return err }); err != nil {
			return err
		}
	}
	return errors.Join(a.add("notebook.ipynb", a.book.Write), a.Close())
}

func (a *archive) addDatabases(ctx context.Context, w Workspace) error {
	operators, err := a.runner.describe(ctx, noUploads)
	if err != nil {
		return err
	}
	all, err := a.runner.describe(ctx, w)
	if err != nil {
		return err
	}
	for _, d := range all.Databases {
		database := notebook.Database{Name: d.Name, Dialect: d.Dialect, Tables: map[string]string{}}
		ofFiles := strings.HasPrefix(d.Dialect, "DuckDB")
		for _, t := range all.Tables {
			name := strings.Trim(t.Name, `"`)
			if t.Database != d.Name || !a.book.Mentions(name) {
				continue
			}
			database.Tables[t.Name] = ""
			if !ofFiles {
				continue
			}
			a.tables++
			path := fmt.Sprintf("tables/%d.parquet", a.tables) // a table's name may be no file's
			database.Tables[t.Name] = path
			shared := slices.ContainsFunc(operators.Tables, func(o Table) bool { return o.Name == t.Name && o.Database == t.Database })
			if err := a.addTable(ctx, path, t, shared); err != nil {
				return err
			}
		}
		if slices.Contains(w.Files, d.Path) {
			database.Location = "data/" + filepath.Base(d.Path)
		} else if !ofFiles && len(database.Tables) > 0 {
			database.Location = "ask the operator"
			a.missing = append(a.missing, fmt.Sprintf("The database %s, which only the server's operator can give access to.", d.Name))
		}
		a.book.Databases = append(a.book.Databases, database)
	}
	return nil
}

// addTable adds a table as Parquet, or says why it is missing. One that all users share must have nothing to redact.
func (a *archive) addTable(ctx context.Context, path string, t Table, shared bool) error {
	input, err := json.Marshal(map[string]string{"database": t.Database, "sql": "SELECT * FROM " + t.Name})
	if err != nil {
		return err
	}
	out, err := a.agent.NewConversation().CallForTable(ctx, "query_database", input)
	if err == nil {
		defer os.Remove(out.Table)
		if shared {
			err = checkNothingHidden(sheet.FromParquet(out.Table), a.runner.shown)
		}
	}
	if err != nil {
		a.missing = append(a.missing, fmt.Sprintf("The table %s, as %s: %s.", t.Name, path, a.runner.reword(err.Error())))
		return ctx.Err()
	}
	return a.addFile(path, out.Table)
}

// checkNothingHidden returns an error if the page would hide any part of the rows.
func checkNothingHidden(rows sheet.Rows, shown *redact.Redactor) error {
	var original []sheet.Cell
	kept := func(yield func([]sheet.Cell, error) bool) {
		rows(func(row []sheet.Cell, err error) bool {
			original = append(original[:0], row...)
			return yield(row, err)
		})
	}
	for row, err := range redacted(kept, shown) {
		if err != nil {
			return err
		} else if !slices.Equal(row, original) {
			return errors.New("it has values that this server hides")
		}
	}
	return nil
}

func (a *archive) addFile(name, path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	return a.add(name, func(out io.Writer) error { _, err := io.Copy(out, f); return err })
}

func (a *archive) add(name string, write func(io.Writer) error) error {
	out, err := a.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Deflate, Modified: time.Now()})
	if err != nil {
		return err
	}
	return write(out)
}
