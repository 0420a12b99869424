package columnar_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reckon/reckon/tools/data/internal/columnar"
	"github.com/reckon/reckon/tools/data/internal/engine"
	"github.com/reckon/reckon/tools/data/internal/table"
)

// TestDuckDBReadsWhatWasWritten has more than one group of rows, and text that outgrows its dictionary.
func TestDuckDBReadsWhatWasWritten(t *testing.T) {
	const rows = 130_000
	r := rand.New(rand.NewPCG(1, 2))
	digits := func(n int) string {
		s := fmt.Sprintf("%d%018d%018d%d", 1+r.IntN(9), r.Int64N(1e18), r.Int64N(1e18), r.IntN(10))
		return []string{"", "-"}[r.IntN(2)] + s[:1+r.IntN(n)]
	}
	moment := func(layout string) func() string {
		return func() string { return time.UnixMicro(r.Int64N(8e15) - 4e15).UTC().Format(layout) }
	}
	columns := []struct {
		table.Field
		value func() string
	}{
		{table.Field{Name: "z", Kind: table.Int, Digits: 9}, func() string { return digits(9) }},
		{table.Field{Name: "a.b", Kind: table.Int, Digits: 18}, func() string { return digits(18) }},
		{table.Field{Name: "d9", Kind: table.Decimal, Digits: 9, Places: 2}, func() string { return fmt.Sprintf("%s.%02d", digits(7), r.IntN(100)) }},
		{table.Field{Name: "d18", Kind: table.Decimal, Digits: 10, Places: 4}, func() string { return fmt.Sprintf("-0.%04d", 1+r.IntN(9999)) }},
		{table.Field{Name: "d38", Kind: table.Decimal, Digits: 38, Places: 1}, func() string { return digits(37) + ".5" }},
		{table.Field{Name: "float", Kind: table.Float}, func() string { return digits(9) + ".25" }},
		{table.Field{Name: "ok", Kind: table.Bool}, func() string { return fmt.Sprint(r.IntN(2) == 0) }},
		{table.Field{Name: "day", Kind: table.Date}, moment(time.DateOnly)},
		{table.Field{Name: "clock", Kind: table.Time}, moment("15:04:05.999999")},
		{table.Field{Name: "at", Kind: table.Timestamp}, moment("2006-01-02 15:04:05.999999")},
		{table.Field{Name: "zoned", Kind: table.Instant}, moment("2006-01-02 15:04:05.999999-07")},
		{table.Field{Name: "few", Kind: table.Text}, func() string { return strings.Repeat("é", r.IntN(4)) }},
		{table.Field{Name: "many", Kind: table.Text}, func() string { return digits(38) }},
	}
	var fields []table.Field
	for _, c := range columns {
		fields = append(fields, c.Field)
	}
	path := filepath.Join(t.TempDir(), "t.parquet")
	w, err := columnar.Create(path, fields)
	if err != nil {
		t.Fatal(err)
	}
	want, negative := make([][]table.Cell, rows), make([]int, len(columns))
	for n := range want {
		want[n] = make([]table.Cell, len(columns))
		for i, c := range columns {
			if r.IntN(10) > 0 {
				if want[n][i] = (table.Cell{Kind: c.Kind, Text: c.value()}); strings.HasPrefix(want[n][i].Text, "-") {
					negative[i]++
				}
			}
		}
		if err := w.Row(want[n]); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Close(); err != nil {
		t.Fatal(err)
	}

	s, err := engine.OpenDuckDB(t.Context(), engine.Room{Memory: 1 << 30, Dir: t.TempDir()}, []engine.View{{Name: "t", Path: path}})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	query := func(sql string) (got table.Strings) {
		if err := s.Query(t.Context(), sql, 0, &got); err != nil {
			t.Fatal(err)
		}
		return got
	}
	got, described := query("FROM t"), query("SELECT column_name, replace(column_type, ' WITH TIME ZONE', 'TZ') FROM (DESCRIBE t)")
	for i, c := range columns {
		if described[i][0] != c.Name || described[i][1] != columnar.TypeName(c.Field) {
			t.Errorf("%s of type %s is %v", c.Name, columnar.TypeName(c.Field), described[i])
		}
		for n := range want {
			if got[n][i] != want[n][i].Text {
				t.Fatalf("%s in row %d: got %s, want %s", c.Name, n, got[n][i], want[n][i].Text)
			}
		}
		// A filter skips groups by their least and greatest values.
		if negative[i] > 0 && c.Kind != table.Text {
			if got := query(fmt.Sprintf("SELECT count(*) FROM t WHERE %q < 0", c.Name))[0][0]; got != fmt.Sprint(negative[i]) {
				t.Errorf("%s has %d negative values, and DuckDB finds %s", c.Name, negative[i], got)
			}
		}
	}
}

func TestAValueIsNeverCut(t *testing.T) {
	for text, field := range map[string]table.Field{
		"3000000000": {Kind: table.Int, Digits: 9}, "1.25": {Kind: table.Decimal, Digits: 2, Places: 1}, "2023-02-29": {Kind: table.Date},
	} {
		field.Name = "v"
		w, err := columnar.Create(filepath.Join(t.TempDir(), "t.parquet"), []table.Field{field})
		if err != nil {
			t.Fatal(err)
		}
		if errors.Join(w.Row([]table.Cell{{Kind: field.Kind, Text: text}}), w.Close()) == nil {
			t.Errorf("%s was taken for %s", text, columnar.TypeName(field))
		}
	}
}
