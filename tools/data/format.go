package data

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// importVersion must change whenever the same file would be read otherwise.
const importVersion = 6

type format uint8

const (
	unknown format = iota
	csvFormat
	jsonFormat
	jsonLines
	workbook
	parquet
	sqliteFormat
)

var formats = map[string]format{
	".csv": csvFormat, ".tsv": csvFormat, ".tab": csvFormat, ".psv": csvFormat,
	".json": jsonFormat, ".jsonl": jsonLines, ".ndjson": jsonLines,
	".xlsx": workbook, ".xlsm": workbook, ".xls": workbook, ".ods": workbook,
	".parquet": parquet, ".pq": parquet,
	".sqlite": sqliteFormat, ".sqlite3": sqliteFormat, ".db": sqliteFormat, ".db3": sqliteFormat,
}

const formatNames = "CSV, TSV, JSON, JSON Lines, xlsx, xls, ods, Parquet or SQLite"

func formatOf(path string) (f format, zipped bool) {
	path, zipped = strings.CutSuffix(strings.ToLower(path), ".gz")
	if f = formats[filepath.Ext(path)]; zipped && f > jsonLines {
		return unknown, zipped
	}
	return f, zipped
}

// sniff finds the format of a file whose name does not give it.
func sniff(path string) (format, error) {
	r, err := os.Open(path)
	if err != nil {
		return unknown, err
	}
	defer r.Close()
	start, err := io.ReadAll(io.LimitReader(r, 16))
	switch ext := filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz")); {
	case string(start) == "SQLite format 3\x00":
		return sqliteFormat, nil
	case strings.HasPrefix(string(start), "PAR1"):
		return parquet, nil
	case ext == ".txt", ext == ".dat", ext == ".log", ext == "":
		return csvFormat, err
	case ext == ".xlsb", ext == ".numbers":
		return unknown, fmt.Errorf("%s workbooks cannot be read: save it as xlsx or CSV", ext)
	}
	return unknown, fmt.Errorf("its name does not show it to be a %s file", formatNames)
}
