package data

import (
	"slices"

	"github.com/reckon/reckon/tools/data/internal/table"
)

// Documents returns the path of each JSON or JSON Lines file among the sources
// by its name, whether or not it is valid or holds a table. It imports nothing.
func Documents(sources []Source) (map[string]string, error) {
	documents, names := map[string]string{}, table.Names{}
	for i, s := range sources {
		if s.path == "" || slices.Index(sources, s) < i {
			continue
		}
		files, _, err := s.files()
		if err != nil {
			return nil, err
		}
		for _, f := range files {
			// The reader of a document knows JSON Lines only by the name.
			if named, _ := formatOf(f.path); !f.zipped && (f.format == jsonFormat || named == jsonLines) {
				documents[names.Take(f.name)] = f.path
			}
		}
	}
	return documents, nil
}
