package data

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/reckon/reckon/internal/datafile"
)

// importVersion must change whenever the same file would be read, or searched for secrets, otherwise.
const importVersion = 13

const formatNames = "CSV, TSV, JSON, JSON Lines, xlsx, xls, ods, Parquet or SQLite"

// sniff finds the format of a file whose name does not give it.
func sniff(path string) (datafile.Format, error) {
	r, err := os.Open(path)
	if err != nil {
		return datafile.Unknown, err
	}
	defer r.Close()
	start, err := io.ReadAll(io.LimitReader(r, 16))
	switch ext := filepath.Ext(strings.TrimSuffix(strings.ToLower(path), ".gz")); {
	case string(start) == "SQLite format 3\x00":
		return datafile.SQLite, nil
	case strings.HasPrefix(string(start), "PAR1"):
		return datafile.Parquet, nil
	case ext == ".txt", ext == ".dat", ext == ".log", ext == "":
		return datafile.CSV, err
	case ext == ".xlsb", ext == ".numbers":
		return datafile.Unknown, fmt.Errorf("%s workbooks cannot be read: save it as xlsx or CSV", ext)
	}
	return datafile.Unknown, fmt.Errorf("its name does not show it to be a %s file", formatNames)
}
