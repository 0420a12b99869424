package setup

import (
	"context"
	"slices"
	"strings"

	"github.com/reckon/reckon/internal/spell"
	"github.com/reckon/reckon/server"
	"github.com/reckon/reckon/tools/data"
	"github.com/reckon/reckon/tools/documents"
)

// Describe lists the operator's data and a conversation's uploads together. It is for [server.RunnerConfig].
func (k *Kit) Describe(ctx context.Context, w server.Workspace) (c server.Catalog, err error) {
	if c.Definitions, err = Definitions(k.settings); err != nil {
		return c, err
	}
	db, library := k.settings.Data, k.library
	switch {
	case len(w.Files) > 0:
		var uploads []data.Source
		if db, uploads, err = k.openUploads(ctx, w); err != nil {
			return c, err
		}
		defer db.Close()
		library, _, err = k.libraryOf(ctx, db, uploads, w)
	case db == nil:
		return c, nil
	default:
		err = db.Refresh(ctx)
	}
	if err != nil {
		return c, err
	}
	for _, d := range db.Databases() {
		database := server.Database{Name: d.Name, Dialect: d.Dialect}
		if d.Dialect == "SQLite" {
			database.Path = d.Location
		}
		c.Databases = append(c.Databases, database)
	}
	c.Notes = db.Notes()
	for _, t := range db.Tables() {
		c.Tables = append(c.Tables, tableOf(t, len(c.Databases) > 1))
		c.Notes = slices.DeleteFunc(c.Notes, func(note string) bool {
			own, ok := strings.CutPrefix(note, t.Name+": ")
			return ok && slices.Contains(t.Notes, own)
		})
	}
	for _, d := range library.List() {
		c.Documents = append(c.Documents, documentOf(d))
	}
	return c, nil
}

func tableOf(t data.Table, nameDatabase bool) server.Table {
	var about []string
	if t.Rows >= 0 {
		about = append(about, spell.Count(int(t.Rows), "row"))
	}
	if nameDatabase {
		about = append(about, "in "+t.Database)
	}
	if t.Comment != "" {
		about = append(about, t.Comment)
	}
	table := server.Table{Name: t.Name, Database: t.Database, About: strings.Join(about, " · "), Notes: t.Notes}
	for _, column := range t.Columns {
		table.Columns = append(table.Columns, server.Column{Name: column.Name, Type: column.Type})
	}
	return table
}

func documentOf(d documents.Info) server.Document {
	document := server.Document{Name: d.Name, About: spell.Count(d.Lines, "line")}
	if d.Problem != "" {
		document.About = "not read: " + d.Problem
	} else if d.Pages > 0 {
		document.About = spell.Count(d.Pages, "page")
	}
	for _, heading := range d.Outline {
		if heading.Level <= 2 {
			document.Outline = append(document.Outline, heading.Title)
		}
	}
	return document
}
