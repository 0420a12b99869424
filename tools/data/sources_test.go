package data_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/tools/data"
)

func TestAPatternStacksFiles(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a [folder]")
	write(t, dir, "orders_01.csv", "id,amount,tip\n1,10,\n2,20,\n")
	write(t, dir, "orders_02.csv", "Amount;id;tip;code\n2,55;3;1;x\n")
	write(t, dir, "other.csv", "id\n9\n")
	t.Chdir(dir)
	db := open(t, data.Config{}, "orders_*.csv")
	r := queryAs(t, db, reckon.Scope{}, "FROM orders")
	if got := fmt.Sprintf("%s %s", r.Columns, r.Rows); got != `[id amount tip code file] [[1,10.00,null,null,"orders_01.csv"],[2,20.00,null,null,"orders_01.csv"],[3,2.55,1,"x","orders_02.csv"]]` {
		t.Errorf("got %s", got)
	}
	wantText(t, strings.Join(r.Notes, "\n"), `In orders_01.csv: There is no column "code"`, "In orders_02.csv: ", "decimal comma")

	write(t, dir, "orders_03.csv", "id,amount,file\nA4,100,f\n")
	r = queryAs(t, db, reckon.Scope{}, "SELECT sum(amount), max(file), max(file_2) FROM orders")
	wantText(t, fmt.Sprintf("%s %s", r.Rows, r.Notes), `[[132.55,"f","orders_03.csv"]]`, `"id" is text here`)
	write(t, dir, "orders_04.csv", "")
	wantError(t, db, "SELECT sum(amount) FROM orders", "orders_04.csv: the file is empty")

	s := sources(t, "all=o*_0[12].csv")[0]
	t.Chdir(t.TempDir())
	wantRows(t, open(t, data.Config{}, s.String()), `SELECT count(*) FROM "all"`, "[[3]]")
	if _, err := data.ParseSource("none_*.csv"); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("a pattern without a file gave %v", err)
	}
}

func TestPipes(t *testing.T) {
	piped := func(content string) data.Source {
		path := filepath.Join(t.TempDir(), "pipe")
		if err := unix.Mkfifo(path, 0o600); err != nil {
			t.Fatal(err)
		}
		go os.WriteFile(path, []byte(content), 0o600) //nolint:errcheck // the rows show a failure
		return sources(t, "t="+path)[0]
	}
	for _, content := range []string{
		"[id],n\n1,2\n2,3\n", gzipped("id\tn\n1\t5\n"), `[{"n":2},{"n":3}]`, "\ufeff{\"n\":2}\n{\"n\":3}\n", gzipped("{\"n\":2}\n{\"n\":3}\n"),
	} {
		wantRows(t, open(t, data.Config{Sources: []data.Source{piped(content)}}), "SELECT sum(n) FROM t", "[[5]]")
	}
	_, err := data.Open(t.Context(), data.Config{Sources: []data.Source{piped("")}, CacheDir: t.TempDir()})
	wantText(t, fmt.Sprint(err), "nothing came through the pipe")

	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	defer w.Close()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := data.Open(ctx, data.Config{Sources: sources(t, fmt.Sprint("/dev/fd/", r.Fd())), CacheDir: t.TempDir()}); !errors.Is(err, context.Canceled) {
		t.Errorf("waiting for a silent pipe: %v", err)
	}
}

func TestAQueryJoinsSQLiteWithFiles(t *testing.T) {
	f, dir := newFixture(t, "sqlite"), t.TempDir()
	f.exec(t, "CREATE TABLE \"Day Log\" (at DATETIME, kinds INTEGER);\nINSERT INTO \"Day Log\" VALUES ('2024-01-31 08:00:00.000', 1)")
	db := open(t, data.Config{}, f.spec, write(t, dir, "goals.csv", "kind,goal\n1,10\n2,20\n"), write(t, dir, "kinds.csv", "id,label\n1,own\n"))
	const join = "SELECT goal, sum(price) FROM items JOIN goals USING (kind) GROUP BY 1 ORDER BY 1"
	if r := queryAs(t, db, reckon.Scope{}, join); string(r.Rows) != "[[10,3.5],[20,null]]" || len(r.Versions) != 2 {
		t.Errorf("got %s, %v", r.Rows, r.Versions)
	}
	f.exec(t, "UPDATE items SET price = 4 WHERE id = 3")
	wantRows(t, frame(t, db, join), "FROM frame", "[[10,3.5],[20,4.0]]")
	wantRows(t, db, `SELECT month("at"), goal FROM "day log" JOIN goals ON kind = kinds`, "[[1,10]]")
	wantRows(t, db, `SELECT typeof(kinds) FROM "Day Log"`, `[["integer"]]`)
	wantFindings(t, db, map[string]string{"SELECT sum(goal) FROM goals JOIN items USING (kind)": repeated})

	onFiles := func(sql string) string {
		out, err := callAs(t.Context(), db, reckon.Scope{}, "files", sql)
		return fmt.Sprint(string(out.Value), err)
	}
	wantError(t, db, "SELECT * FROM kinds, goals", "set database")
	wantText(t, onFiles("SELECT a.label, b.label, count(*) FROM kinds a JOIN shop_kinds b USING (id) JOIN shop.items i ON i.kind = a.id GROUP BY ALL"), `[["own","pen",2]]`)
	wantText(t, onFiles("FROM shop.kinds"), "write shop_kinds")
	wantText(t, onFiles("DESCRIBE items"), "price")
	wantText(t, onFiles("SHOW TABLES"), `[["goals"],["kinds"]]`)

	other := newFixture(t, "sqlite")
	other.exec(t, "DROP TABLE items;\nDROP TABLE kinds;\nCREATE TABLE stock (id);\nINSERT INTO stock VALUES (2)")
	wantRows(t, open(t, data.Config{}, f.spec, "store="+other.spec), "SELECT price FROM items JOIN stock USING (id)", "[[2.25]]")
}

func TestDocumentsAreFilesWithoutTables(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "notes/manual.md", "# Fees\n")
	specs := []string{"docs=" + dir, write(t, t.TempDir(), "a.pdf", "%PDF"), write(t, t.TempDir(), "a.pdf", "%PDF"), "t=" + write(t, t.TempDir(), "sales.csv", "n\n1\n")}
	db := open(t, data.Config{}, specs...)
	if names := slices.Sorted(maps.Keys(db.Files())); fmt.Sprint(names) != "[a.pdf a_2.pdf docs/notes/manual.md sales.csv]" {
		t.Errorf("the files are %v", db.Files())
	}
	if len(db.Notes()) > 0 || len(db.Tables()) != 1 {
		t.Errorf("notes are %v and tables %v", db.Notes(), db.Tables())
	}
	folder := sources(t, specs[0])[0]
	opened, _ := db.Fingerprint(folder)
	before, _ := folder.Fingerprint()
	write(t, dir, "notes/manual.md", "# Other fees\n")
	if after, _ := folder.Fingerprint(); opened != before || after == before {
		t.Errorf("the fingerprints are %s, %s and %s", opened, before, after)
	}
}

func TestAURLOfParametersAloneStaysAURL(t *testing.T) {
	if got := sources(t, "postgres://?service=shop")[0].String(); got != "postgres:///?service=shop" {
		t.Errorf("got %s", got)
	}
}
