package data

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"
	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/internal/datafile"
	"github.com/reckon/reckon/internal/safely"
	"github.com/reckon/reckon/tools/data/internal/engine"
	"github.com/reckon/reckon/tools/data/internal/table"
	"github.com/reckon/reckon/tools/data/internal/worker"
)

const (
	// searchedRows is the most that a short table has, and how many of a long one are searched for secrets.
	searchedRows = 1000
	// searchedBytes bounds the search of one table.
	searchedBytes = 4 << 20
	// verdictName is the file in an import that says whether it holds secrets.
	verdictName = "secret"
)

// holdsSecrets reports whether the tables of a file seem to hold passwords or keys,
// whatever its format. Rows that cannot be read are not searched until the next time.
func (l *loader) holdsSecrets(ctx context.Context, f file, i imported) (bool, error) {
	if i.Tables == nil {
		return false, nil
	}
	verdict := filepath.Join(i.dir, verdictName)
	saved, _ := os.ReadFile(verdict)
	if secret, err := strconv.ParseBool(string(saved)); err == nil {
		return secret, nil
	}
	secret, err := l.search(ctx, f, i)
	if err == nil {
		_ = os.WriteFile(verdict, strconv.AppendBool(nil, secret), 0o600) // at worst it is searched again
	}
	return secret, ctx.Err()
}

// search looks for any secret in a short table. A long one is data whatever a row may hold, so only its columns count.
func (l *loader) search(ctx context.Context, f file, i imported) (secret bool, failures error) {
	anyLong := slices.ContainsFunc(i.Tables, func(t table.Table) bool { return t.Rows > searchedRows && t.Name != cellsName })
	for n, t := range i.Tables {
		long := t.Rows > searchedRows && anyLong // the cells of short tables are many
		// A Parquet file may have nested columns, whose names only it knows.
		if t.View || long && f.format != datafile.Parquet && !datafile.MayNameSecrets(columnNames(t)) {
			continue
		}
		var rows [][]string
		var err error
		if f.format == datafile.SQLite {
			rows, err = firstRowsOfSQLite(ctx, l.sqlite, t)
			long = long || len(rows) > 1+searchedRows // not every table has been counted
		} else {
			limit := t.Rows
			if long {
				limit = searchedRows
			}
			rows, err = safely.Await(ctx, "reading Parquet", func() ([][]string, error) { return firstRows(i.path(n), limit) })
		}
		// A hash is no reason to lose a long table, or all the tables of a database.
		if (datafile.Table{Rows: rows, OnlyColumns: long, IgnoreHashes: long || f.format == datafile.SQLite}).HoldsSecrets() {
			return true, nil
		}
		failures = errors.Join(failures, err)
	}
	return false, failures
}

func columnNames(t table.Table) (names []string) {
	for _, c := range t.Columns {
		names = append(names, c.Name)
	}
	return names
}

// firstRows returns the names of a Parquet file's columns, and then its first rows. It takes only text and whole numbers.
func firstRows(path string, limit int64) (rows [][]string, err error) {
	in, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	file, err := parquet.OpenFile(in, stampOf(path).size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return nil, err
	}
	var header []string
	for _, path := range file.Schema().Columns() {
		header = append(header, path[len(path)-1])
	}
	rows = append(rows, header)
	reader := parquet.NewReader(file)
	defer reader.Close()
	for batch, size := make([]parquet.Row, 1), 0; int64(len(rows)) <= limit && size < searchedBytes; {
		if n, err := reader.ReadRows(batch); n == 0 && errors.Is(err, io.EOF) {
			break
		} else if n == 0 {
			return rows, err
		}
		cells, row := make([]strings.Builder, len(header)), make([]string, len(header))
		for _, v := range batch[0] {
			var text string
			if kind := v.Kind(); kind == parquet.Int32 || kind == parquet.Int64 || kind == parquet.ByteArray && utf8.Valid(v.ByteArray()) {
				text = v.String()
			}
			cells[v.Column()].WriteString(text + "\n") // a list has several values
			size += len(text) + 1
		}
		for n := range cells {
			row[n] = cells[n].String()
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// firstRowsOfSQLite is [firstRows] for a table of the pool's database. It takes one row more than a short table has.
func firstRowsOfSQLite(ctx context.Context, pool *worker.Pool, t table.Table) ([][]string, error) {
	limits := table.Limits{MaxRows: searchedRows + 1, MaxBytes: searchedBytes, MaxCell: modelLimits.MaxCell}
	page, err := pool.Answer(ctx, engine.Request{SQL: "SELECT * FROM " + t.Ref, Limits: limits})
	if err != nil {
		return nil, err
	}
	rows := [][]string{page.Columns}
	for _, values := range gjson.ParseBytes(page.Rows()).Array() {
		var row []string
		for _, v := range values.Array() {
			if v.IsObject() { // a blob
				v = gjson.Result{}
			}
			row = append(row, v.String())
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// checkStack refuses a file of secrets that a pattern has caught among files of another kind: they lack half
// of its columns, or one with a secret's name. If they all hold secrets too, it is what the user asked for.
func (l *loader) checkStack(ctx context.Context, files []file, imports []imported) error {
	columns := make([][]string, len(files))
	for n, i := range imports {
		for _, t := range i.Tables {
			for _, c := range t.Columns {
				if t.Name != cellsName { // every file's has the same columns
					columns[n] = append(columns[n], strings.ToLower(c.Name))
				}
			}
		}
	}
	if !slices.ContainsFunc(columns, func(own []string) bool { return !slices.Equal(own, columns[0]) }) {
		return nil
	}
	var suspects []int
	usual := map[string]bool{}
	for n, f := range files {
		secret, err := l.holdsSecrets(ctx, f, imports[n])
		if err != nil {
			return err
		} else if secret || datafile.IsNamedAsSecret(f.label) {
			suspects = append(suspects, n)
			continue
		}
		for _, name := range columns[n] {
			usual[name] = true
		}
	}
	for _, n := range suspects {
		own := slices.DeleteFunc(slices.Clone(columns[n]), func(name string) bool { return usual[name] })
		stray := 2*len(own) >= len(columns[n]) || slices.ContainsFunc(own, datafile.IsSecretColumn)
		if stray && len(usual) > 0 && !l.isNamed(files[n]) {
			return fmt.Errorf("%s seems to hold passwords or keys, and has columns that the other files lack: narrow the pattern, or name that file as a source too", files[n].label)
		}
	}
	return nil
}

// hideSecrets takes passwords and keys out of the samples and notes of tables, which the model gets without asking.
func hideSecrets(tables []table.Table) {
	for _, t := range tables {
		for n, c := range t.Columns {
			rows := [][]string{{c.Name}}
			for sample := range strings.SplitSeq(c.Samples, "', '") {
				rows = append(rows, []string{strings.Trim(sample, "'")})
			}
			if (datafile.Table{Rows: rows}).HoldsSecrets() {
				t.Columns[n].Samples = ""
			}
		}
		for n, note := range t.Notes {
			t.Notes[n] = datafile.WithoutSecrets(note)
		}
	}
}
