package datafile_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/reckon/reckon/internal/datafile"
)

func TestWalkThroughALink(t *testing.T) {
	files := fstest.MapFS{}
	for _, name := range []string{"A.CSV.gz", "b.db", "b.db-wal", "c.xlsx.gz", "sub/d.ndjson", "sub/~$e.xlsx", ".git/f.json", "reckon-out/g.csv"} {
		files[name] = new(fstest.MapFile)
	}
	dir, link := t.TempDir(), filepath.Join(t.TempDir(), "link")
	if err := os.CopyFS(dir, files); err != nil {
		t.Fatal(err)
	}
	if err := os.Symlink(dir, link); err != nil {
		t.Fatal(err)
	}
	got := map[string]datafile.Format{}
	err := datafile.Walk(link, func(path string, err error) error {
		got[path[len(link)+1:]], _ = datafile.FormatOf(path)
		return err
	})
	want := map[string]datafile.Format{"A.CSV.gz": datafile.CSV, "b.db": datafile.SQLite, "c.xlsx.gz": datafile.Unknown, "sub/d.ndjson": datafile.JSONLines}
	if err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}
