package data

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/tools/data/internal/table"
)

// A reader is what a conversation knows of the files. One that is forgotten
// still gets new files, and is told of them at its next question.
type reader struct {
	versions, omissions []string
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

// versionOf names a version of a file. It goes into system messages, so it has room for no sentence.
func versionOf(name, checksum string) string {
	const most = 40
	return strings.TrimSuffix(table.Clip(identifier(name), most), "…") + "@" + checksum
}

var versionInText = regexp.MustCompile(`[^\s]+@[0-9a-f]{8}`)

// namesOf returns the names of the files that have a version in some but not in others.
func namesOf(some, others []string) string {
	var names []string
	for _, version := range some {
		if !slices.Contains(others, version) {
			names = append(names, version[:strings.LastIndex(version, "@")])
		}
	}
	return strings.Join(names, ", ")
}

// state is the tool's State: the versions of the files, and which have changed
// since told. It quotes nothing from them, so their new columns and notes come with the next result.
func (db *DB) state(ctx context.Context, described *snapshot, told string) string {
	if db.Refresh(ctx) != nil {
		return told // the run is being cancelled
	}
	versions, conversation := db.latest().versions, reckon.ScopeOf(ctx).Conversation
	r, known := db.readers.Get(conversation)
	if !known {
		r = reader{versions: described.versions, omissions: described.omissions}
	}
	r.asks = true
	db.readers.Put(conversation, r)

	text := "The user's files are at these versions: " + cmp.Or(strings.Join(versions, ", "), "none") + "."
	if first, _, _ := strings.Cut(told, "\n"); first == text || told == "" && versions == nil && described.versions == nil {
		return told
	}
	if names := namesOf(versionInText.FindAllString(told, -1), versions); names != "" {
		text += "\nChanged or gone since you were last told: " + names + ". Results and variables from them are out of date: " +
			"query again, and tell the user if an earlier answer no longer holds."
	}
	if !slices.Equal(versions, described.versions) {
		text += "\nThe description of query_database is older than these files, so do not rely on its sizes, dates or columns. The next result's notes bring it up to date."
	}
	return text
}

// news tells a conversation, once, how the files differ from what it knows: in
// short for its user, and with the changed tables in full for its model.
func (db *DB) news(conversation string, s *snapshot) (forUser []string, forModel string) {
	r, known := db.readers.Get(conversation)
	if known && slices.Equal(r.versions, s.versions) && slices.Equal(r.omissions, s.omissions) {
		return nil, ""
	}
	db.readers.Put(conversation, reader{versions: s.versions, omissions: s.omissions, asks: r.asks})
	if !known {
		return nil, ""
	}
	if names := namesOf(s.versions, r.versions); names != "" {
		forUser = append(forUser, "The data has changed, and was read again: "+names+".")
	}
	forUser = append(forUser, slices.DeleteFunc(slices.Clone(s.omissions), func(note string) bool { return slices.Contains(r.omissions, note) })...)
	forModel = strings.Join(append([]string{"Earlier results from a file that has changed are out of date."}, forUser...), " ")
	for _, d := range s.databases {
		changed := &database{name: d.name, lookUp: d.lookUp}
		for _, t := range d.tables {
			if t.Version != "" && !slices.Contains(r.versions, t.Version) {
				changed.tables, forUser = append(changed.tables, t), append(forUser, notesOf(t)...)
			}
		}
		if changed.tables != nil {
			text, _ := changed.describe("\nNow in the database "+d.name, maxHint)
			forModel += strings.TrimSuffix(text, "\n")
		}
	}
	return fitNotes(forUser, maxNotesBytes), table.Clip(forModel, maxNotesBytes)
}
