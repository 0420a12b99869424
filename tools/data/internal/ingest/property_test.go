package ingest

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/dustin/go-humanize"
	"pgregory.net/rapid"

	"github.com/reckon/reckon/internal/corpus"
	"github.com/reckon/reckon/tools/data/internal/layout"
	"github.com/reckon/reckon/tools/data/internal/table"
)

// TestSplitUndoesEncodingCSV also puts the edge of a block at every place in a row.
func TestSplitUndoesEncodingCSV(t *testing.T) {
	value := rapid.StringOfN(rapid.RuneFrom([]rune("ab,;\"\\\n é")), 0, 6, -1)
	rapid.Check(t, func(t *rapid.T) {
		records := rapid.SliceOfN(rapid.SliceOfN(value, 2, 4), 1, 5).Draw(t, "records")
		var file strings.Builder
		w := csv.NewWriter(&file)
		w.UseCRLF = rapid.Bool().Draw(t, "crlf")
		if err := w.WriteAll(records); err != nil {
			t.Fatal(err)
		}
		padding := strings.Repeat("x", blockSize-1-rapid.IntRange(0, file.Len()).Draw(t, "edge")) + "\n"
		var got [][]string
		s := splitter{delimiter: ','}
		if err := s.split(io.MultiReader(strings.NewReader(padding), strings.NewReader(file.String())), func(r layout.Row) error {
			got = append(got, nil)
			for _, c := range r.Cells {
				got[len(got)-1] = append(got[len(got)-1], c.Text)
			}
			return nil
		}); err != nil {
			t.Fatal(err)
		}
		if !slices.EqualFunc(got[1:], records, func(got, want []string) bool {
			return slices.EqualFunc(got, want, func(got, want string) bool { return got == strings.TrimSpace(want) })
		}) {
			t.Fatalf("got %q", got[1:])
		}
	})
}

// TestRightOrFlagged writes a table in some country's way. Each value must come
// back as it was meant, or as text with a note on its column.
func TestRightOrFlagged(t *testing.T) {
	path, o := save(t, "t.csv", ""), options(t)
	rapid.Check(t, func(t *rapid.T) {
		way := rapid.SampledFrom([]struct{ delimiter, number, date string }{
			{",", "####.##", time.DateOnly}, {",", "#,###.##", "1/2/2006"}, {"\t", "#,###.##", "02/01/2006"}, {"|", "####.##", "2 Jan 2006"},
			{";", "#.###,##", "02.01.2006"}, {";", "#\u202f###,##", "02/01/2006"}, {";", "#'###.##", "2.1.2006"}, {",", "#.###,##", "02-01-2006"},
		}).Draw(t, "way")
		file := rapid.SampledFrom([]string{"", "Report\n", "Report\n\nAs of today\n\n"}).Draw(t, "title")
		file += strings.Join([]string{"item", "day", "count", "amount"}, way.delimiter) + "\n"
		var want [][2]string // of each cell, as meant and as written
		for i := range rapid.IntRange(2, 8).Draw(t, "rows") {
			day := time.Date(2020, 1, rapid.IntRange(1, 2000).Draw(t, "day"), 0, 0, 0, 0, time.UTC)
			count, amount := rapid.IntRange(1, 3_000_000).Draw(t, "count"), float64(rapid.IntRange(-900_000, 900_000).Draw(t, "cents"))/100
			cells := [][2]string{
				{fmt.Sprint("item ", i), fmt.Sprint("item ", i)},
				{day.Format(time.DateOnly), day.Format(way.date)},
				{strconv.Itoa(count), humanize.FormatInteger(strings.TrimSuffix(way.number, "##"), count)},
				{fmt.Sprint(amount), humanize.FormatFloat(way.number, amount)},
			}
			for j, c := range cells {
				file += `"` + c[1] + `"` + []string{way.delimiter, "\n"}[j/3]
			}
			want = append(want, cells...)
		}
		file += rapid.SampledFrom([]string{"", "\nSource: us\n"}).Draw(t, "footer")
		if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
			t.Fatal(err)
		}
		read, err := CSV(t.Context(), path, o)
		if err != nil {
			t.Fatal(err)
		}
		got, notes := slices.Concat(draw(t, read.Tables[0]).rows...), strings.Join(read.Tables[0].Notes, "\n")
		if len(got) != len(want) {
			t.Fatalf("%d cells, want %d, from\n%s", len(got), len(want), file)
		}
		for i, c := range got {
			if x, err := strconv.ParseFloat(c.Text, 64); err == nil && c.Kind != table.Text {
				c.Text = strconv.FormatFloat(x, 'f', -1, 64)
			}
			if c.Text != want[i][0] && (c.Kind != table.Text || c.Text != want[i][1] || !strings.Contains(notes, "kept as text")) {
				t.Fatalf("%q was read as %q from\n%s\n%s", want[i][1], c.Text, file, notes)
			}
		}
	})
}

// TestWikipediaTables reads untidy tables that no rule here was made for.
func TestWikipediaTables(t *testing.T) {
	var sources []struct {
		Table   string
		Columns []string
		Rows    [][]string
	}
	if err := json.Unmarshal(corpus.Read(t, "data/questions/wikitablequestions-subset.json"), &sources); err != nil {
		t.Fatal(err)
	}
	for _, source := range sources {
		var file strings.Builder
		if err := csv.NewWriter(&file).WriteAll(append([][]string{source.Columns}, source.Rows...)); err != nil {
			t.Fatal(err)
		}
		read, err := CSV(t.Context(), save(t, "t.csv", file.String()), options(t))
		if err != nil {
			t.Fatal(err)
		}
		got := read.Tables[0]
		notes := strings.Join(got.Notes, "\n")
		if len(read.Tables) > 1 || !strings.HasPrefix(got.Place, "lines 1 ") || int(got.Rows) != len(source.Rows) && !strings.Contains(notes, "Left out") {
			t.Errorf("%s: %d tables, the first in %s, %d of %d rows: %s", source.Table, len(read.Tables), got.Place, got.Rows, len(source.Rows), notes)
		}
	}
}

// FuzzCSV checks that any file is read or refused, and that what is written can be read.
func FuzzCSV(f *testing.F) {
	for _, seed := range []string{
		"Title\n\na;b;c\n,kg,\n\"1.234,5\";(3 €);31.01.24 8:26 PM\nTotal;;\n", "a,b\n=\"1\",Wed May 1st 2024 10:00:00.5+01\n1e5,\"\\\"\n\n* x",
		"k,n\nNorth,579\na,123\nb,456\nSouth,9\nc,9\nGrand Total,588\nAverage,3\n", "a,k,n\nN,a,$1.200\n,b,$950\nN Total,,$2.150\nS,a,4\n,b,3\n,,7\n",
	} {
		f.Add(seed)
	}
	path, o := save(f, "t.csv", ""), options(f)
	f.Fuzz(func(t *testing.T, file string) {
		if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
			t.Fatal(err)
		}
		read, err := CSV(t.Context(), path, o)
		if errors.Is(err, errChanged) {
			t.Fatal(err)
		} else if err != nil {
			return
		}
		for _, tab := range read.Tables {
			if rows := draw(t, tab).rows; len(rows) != int(tab.Rows) {
				t.Errorf("%d rows were written, and %d counted", len(rows), tab.Rows)
			}
		}
	})
}
