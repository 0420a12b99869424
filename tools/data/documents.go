package data

import (
	"path/filepath"
	"strings"

	"github.com/reckon/reckon/internal/datafile"
	"github.com/reckon/reckon/tools/data/internal/table"
)

// Files returns the path of each data file and document among the sources by its
// name. In a folder that is its path from there, after the folder's NAME if it was
// given one. A number tells apart files of one name.
func (db *DB) Files() map[string]string {
	files, namesByEnding := map[string]string{}, map[string]table.Names{}
	for _, l := range db.latest().listings {
		for _, f := range l.files {
			if f.secret {
				continue
			}
			base := filepath.Base(f.label)
			name, ending := f.name, strings.TrimPrefix(base, stem(base))
			if !f.optional {
				name = strings.TrimSuffix(f.label, ending)
			}
			if namesByEnding[ending] == nil {
				namesByEnding[ending] = table.Names{}
			}
			files[namesByEnding[ending].Take(name)+ending] = f.given
		}
	}
	return files
}

// Documents returns the path of each JSON or JSON Lines file among the sources
// by its name, whether or not it is valid or holds a table. It imports nothing.
func Documents(sources []Source) (map[string]string, error) {
	listings := list(distinct(sources))
	for _, l := range listings {
		if l.err != nil {
			return nil, l.err
		}
	}
	return documentsIn(listings), nil
}

// Documents is [Documents] for the DB's sources, without listing them again.
func (db *DB) Documents() map[string]string { return documentsIn(db.latest().listings) }

func documentsIn(listings []listing) map[string]string {
	documents, names := map[string]string{}, table.Names{}
	for _, l := range listings {
		for _, f := range l.files {
			// The reader of a document knows JSON Lines only by the name.
			if byName, _ := datafile.FormatOf(f.given); !f.zipped && !f.secret && (f.format == datafile.JSON || byName == datafile.JSONLines) {
				documents[names.Take(f.name)] = f.given
			}
		}
	}
	return documents
}
