package data_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reckon/reckon/tools/data"
)

func gzipped(text string) string {
	var out strings.Builder
	w := gzip.NewWriter(&out)
	_, _ = io.WriteString(w, text)
	w.Close()
	return out.String()
}

func TestAFileThatUnpacksToTooMuchIsRefused(t *testing.T) {
	dir := t.TempDir()
	var sparse strings.Builder // each record stands for a row of 1,500 cells
	for i := range 1500 {
		fmt.Fprintf(&sparse, "{\"k%d\":1}\n", i)
	}
	write(t, dir, "sparse.jsonl", sparse.String())
	write(t, dir, "rows.csv.gz", gzipped("n\n"+strings.Repeat("1234567\n", 200_000)))
	write(t, dir, "blank.json.gz", gzipped(`[{"n":1}`+strings.Repeat(" ", 2<<20)+"]"))
	writeWorkbook(t, filepath.Join(dir, "rows.xlsx"), map[string][][]any{"Data": slices.Repeat([][]any{{1}}, 10_000)})
	writeWorkbook(t, filepath.Join(dir, "shared.xlsx"), map[string][][]any{"Data": slices.Repeat([][]any{{strings.Repeat("x", 30_000)}}, 20)})
	for name, limit := range map[string]string{
		"sparse.jsonl": "1.0 MiB", "rows.csv.gz": "1.0 MiB", "blank.json.gz": "1.0 MiB", "rows.xlsx": "256 KiB", "shared.xlsx": "256 KiB",
	} {
		path := filepath.Join(dir, name)
		_, err := data.Open(t.Context(), data.Config{Sources: sources(t, path), CacheDir: t.TempDir(), MaxUnpacked: 1 << 20})
		if want := name + ": it unpacks to more than the limit of " + limit; err == nil || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	wantRows(t, open(t, data.Config{MaxUnpacked: 2 << 20}, filepath.Join(dir, "rows.csv.gz")), "SELECT count(*) FROM rows", "[[200000]]")
}
