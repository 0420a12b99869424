package ingest

import (
	"errors"
	"fmt"
	"io"
	"math/big"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/reckon/reckon/tools/data/internal/table"
)

// A sketch keeps a table in the form in which tests spell it:
// the names, then each row, with bars between cells. Text is in single quotes,
// so that it differs from a number or a date, and NULL is empty.
type sketch struct {
	lines []string
	rows  [][]table.Cell
}

func (s *sketch) String() string { return strings.Join(s.lines, " / ") }

type fataler interface{ Fatal(...any) }

// draw reads a table's file back with parquet-go, which did not write it.
func draw(t fataler, tab *Table) *sketch {
	file, err := os.Open(tab.Path)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	var names []string
	for _, c := range tab.Columns {
		names = append(names, c.Name)
	}
	s, r := sketch{lines: []string{strings.Join(names, "|")}}, parquet.NewReader(file)
	for rows := make([]parquet.Row, 1); ; {
		if n, err := r.ReadRows(rows); n == 0 && errors.Is(err, io.EOF) {
			return &s
		} else if n == 0 {
			t.Fatal(err)
		}
		cells, texts := make([]table.Cell, len(names)), make([]string, len(names))
		for i, v := range rows[0] {
			if cells[i] = cellOf(v, tab.Columns[i].Type); cells[i].Kind == table.Text {
				texts[i] = "'" + cells[i].Text + "'"
			} else {
				texts[i] = cells[i].Text
			}
		}
		s.lines, s.rows = append(s.lines, strings.Join(texts, "|")), append(s.rows, cells)
	}
}

// cellOf spells a number in its shortest form, as a Float.
func cellOf(v parquet.Value, sqlType string) table.Cell {
	layouts := map[string]string{"TIME": "15:04:05.999999", "TIMESTAMP": "2006-01-02 15:04:05.999999", "TIMESTAMPTZ": "2006-01-02 15:04:05.999999Z07"}
	switch {
	case v.IsNull():
		return table.Cell{}
	case sqlType == "VARCHAR":
		return table.Cell{Kind: table.Text, Text: v.String()}
	case sqlType == "JSON", sqlType == "BOOLEAN":
		return table.Cell{Kind: table.JSON, Text: v.String()}
	case sqlType == "DOUBLE":
		return table.Cell{Kind: table.Float, Text: strconv.FormatFloat(v.Double(), 'f', -1, 64)}
	case sqlType == "DATE":
		return table.Cell{Kind: table.Date, Text: time.Unix(int64(v.Int32())*86400, 0).UTC().Format(time.DateOnly)}
	case layouts[sqlType] != "":
		return table.Cell{Kind: table.Timestamp, Text: time.UnixMicro(v.Int64()).UTC().Format(layouts[sqlType])}
	}
	text := v.String()
	if v.Kind() == parquet.FixedLenByteArray {
		text = new(big.Int).SetBytes(v.ByteArray()).String() // no test has a wide one below zero
	}
	var digits, places int
	_, _ = fmt.Sscanf(sqlType, "DECIMAL(%d,%d)", &digits, &places)
	if x, _ := new(big.Rat).SetString(fmt.Sprint(text, "e-", places)); places > 0 {
		text = strings.TrimSuffix(strings.TrimRight(x.FloatString(places), "0"), ".")
	}
	return table.Cell{Kind: table.Float, Text: text}
}

func save(t testing.TB, name, content string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func options(t testing.TB) Options { return Options{Dir: t.TempDir(), Limit: 1 << 40} }

// An example is a file, the tables in it, and a piece of their notes. An example
// without that must have no notes. Tables are parted by " // ", and all but the
// main one start with their name and a colon.
type example struct{ name, file, want, note string }

func (e example) check(t *testing.T, f *File, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	var tables, allNotes []string
	for _, tab := range f.Tables {
		tables, allNotes = append(tables, strings.TrimPrefix(tab.Block+": "+draw(t, tab).String(), ": ")), append(allNotes, tab.Notes...)
		if tab.Totals != nil {
			tables = append(tables, "totals: "+draw(t, tab.Totals).String())
		}
	}
	got, notes := strings.Join(tables, " // "), strings.Join(allNotes, "\n")
	if end, ok := strings.CutPrefix(e.want, "…"); ok && strings.HasSuffix(got, end) && len(tables) == 1+strings.Count(end, " // ") {
		got = e.want
	}
	if got != e.want {
		t.Errorf("table:\n got %s\nwant %s\n%s", got[max(0, len(got)-500):], e.want, notes)
	}
	if !strings.Contains(notes, e.note) || e.note == "" && notes != "" {
		t.Errorf("notes:\n got %s\nwant %s", notes, e.note)
	}
}

func checkCSV(t *testing.T, examples []example) {
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			f, err := CSV(t.Context(), save(t, "t.csv", e.file), options(t))
			e.check(t, f, err)
		})
	}
}
