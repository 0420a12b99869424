package datafile

import (
	"path/filepath"
	"strings"
)

// A Format is a kind of data file.
type Format uint8

// The formats. Those of text come first.
const (
	Unknown Format = iota
	CSV
	JSON
	JSONLines
	Workbook
	Parquet
	SQLite
)

var formats = map[string]Format{
	".csv": CSV, ".tsv": CSV, ".tab": CSV, ".psv": CSV,
	".json": JSON, ".jsonl": JSONLines, ".ndjson": JSONLines,
	".xlsx": Workbook, ".xlsm": Workbook, ".xls": Workbook, ".ods": Workbook,
	".parquet": Parquet, ".pq": Parquet,
	".sqlite": SQLite, ".sqlite3": SQLite, ".db": SQLite, ".db3": SQLite,
}

// FormatOf returns the format that a file's name gives, and whether the name
// ends in .gz. Only text may be compressed.
func FormatOf(name string) (f Format, zipped bool) {
	name, zipped = strings.CutSuffix(strings.ToLower(name), ".gz")
	if f = formats[filepath.Ext(name)]; zipped && !f.IsText() {
		return Unknown, zipped
	}
	return f, zipped
}

// IsText reports whether the format is CSV, JSON or JSON Lines.
func (f Format) IsText() bool { return f >= CSV && f <= JSONLines }
