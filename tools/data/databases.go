package data

import "strings"

// A Database is what one query can reach.
type Database struct {
	Name    string
	Dialect string // DuckDB for the tables of files; else SQLite, or a server's name and version
	// Location is the path of a SQLite file, or a server's URL without its password. It is empty for DuckDB.
	Location string
}

// Databases returns the databases that [DB.Tables] names.
func (db *DB) Databases() (all []Database) {
	for _, d := range db.latest().databases {
		location := d.file.path
		for source, server := range db.servers {
			if server == d {
				location = strings.TrimPrefix(source.String(), source.name+"=")
			}
		}
		all = append(all, Database{d.name, d.dialect, location})
	}
	return all
}
