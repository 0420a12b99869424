package data

import (
	"context"
	"slices"
	"strings"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/tools/data/internal/table"
)

// A reader is what a conversation knows of the files. One that is forgotten
// still gets new files, and is told of them at its next question.
type reader struct {
	versions []string
	// asks is set if it has questions, before each of which the files are checked.
	// Its queries then share one version even of a file that keeps growing.
	asks bool
}

// versionsOf returns the versions of the files behind tables.
func versionsOf(tables []table.Table) (versions []string) {
	for _, t := range tables {
		if t.Version != "" && !slices.Contains(versions, t.Version) {
			versions = append(versions, t.Version)
		}
	}
	return versions
}

func (s *snapshot) tables() (tables []table.Table) {
	for _, d := range s.databases {
		tables = append(tables, d.tables...)
	}
	return tables
}

// state is the tool's State: the versions of the files, and how their tables
// differ from those in the description. told is its last text for the conversation.
func (db *DB) state(ctx context.Context, described *snapshot, told string) string {
	if db.Refresh(ctx) != nil {
		return told // the run is being cancelled
	}
	s := db.latest()
	versions := versionsOf(s.tables())
	db.readers.Put(reckon.ScopeOf(ctx).Conversation, reader{versions: versions, asks: true})
	news := s.news(versionsOf(described.tables()), described.omissions)
	if versions == nil && news == "" && told == "" {
		return ""
	}
	text := "The user's files are at these versions: " + strings.Join(versions, ", ") + "."
	if versions == nil {
		text = "None of the user's files can be queried now."
	}
	switch first, _, _ := strings.Cut(told, "\n"); {
	case first == text && strings.HasSuffix(told, news):
		return told
	case told != "":
		text += "\nA file has changed. Results and variables from any other version are out of date: query again, and tell the user if an earlier answer no longer holds."
	}
	if news != "" {
		text += "\nThis replaces what the description of query_database says:\n" + news
	}
	return text
}

// news describes the tables whose versions are not among those known, and the new omissions.
func (s *snapshot) news(known, omissions []string) string {
	var b strings.Builder
	for _, note := range s.omissions {
		if !slices.Contains(omissions, note) {
			b.WriteString(note + "\n")
		}
	}
	for _, d := range s.databases {
		changed := &database{name: d.name, dialect: d.dialect, lookUp: d.lookUp}
		for _, t := range d.tables {
			if t.Version != "" && !slices.Contains(known, t.Version) {
				changed.tables = append(changed.tables, t)
			}
		}
		if changed.tables != nil {
			text, _ := changed.describe("\nIn the database "+d.name, maxCatalog/2)
			b.WriteString(text)
		}
	}
	return table.Clip(strings.TrimSpace(b.String()), maxCatalog)
}

// changeNote tells a conversation of the files that have changed since it last
// heard of them: between two calls from outside, or in the middle of a question.
func (db *DB) changeNote(conversation string, s *snapshot) string {
	r, known := db.readers.Get(conversation)
	versions := versionsOf(s.tables())
	if known && slices.Equal(r.versions, versions) {
		return ""
	}
	db.readers.Put(conversation, reader{versions: versions, asks: r.asks})
	if !known {
		return ""
	}
	return strings.TrimSpace("A file has changed since the last query, so earlier results from it are out of date. " + table.Clip(s.news(r.versions, nil), maxHint))
}
