package python

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

func TestDataFollowsTheUsersFiles(t *testing.T) {
	dir := t.TempDir()
	sales := writeFile(t, filepath.Join(dir, "a.csv"), "first")
	c := newChat(t, Config{Data: map[string]string{"2024/sales.csv": sales}, Out: outIn(t.TempDir())})
	const read = "open('data/2024/sales.csv').read()"
	c.is(read, "first")
	writeFile(t, sales, "edited")
	c.is(read, "edited")
	if err := os.Rename(writeFile(t, filepath.Join(dir, "new"), "replaced"), sales); err != nil {
		t.Fatal(err)
	}
	c.is(read, "replaced")
	c.fails("open('data/out.csv', 'w')", "data/ is read-only")
	if err := os.Remove(sales); err != nil {
		t.Fatal(err)
	}
	c.fails(read, "FileNotFoundError", "data/2024/sales.csv cannot be read")
}

func TestUploadsStayInTheirConversation(t *testing.T) {
	a := newChat(t, Config{})
	a.ok("import os")
	a.uploads = map[string]string{"mine.txt": writeFile(t, filepath.Join(t.TempDir(), "upload"), "private")}
	a.is("open('data/mine.txt').read()", "private")
	b := a.other("second")
	b.is("import os; os.listdir('data')", "[]")
	b.fails("open('"+a.ok("os.path.realpath('data/mine.txt')").Text+"')", "Error")
	a.uploads = nil
	a.is("os.listdir('data')", "[]")

	if _, err := a.box.ToolWith(map[string]string{"../code/x.py": "x"}); err == nil {
		t.Error("a name may leave the folder")
	}
}

func TestASQLiteFileIsReadWholeOrNotAtAll(t *testing.T) {
	path := filepath.Join(t.TempDir(), "shop.db")
	owner := newChat(t, Config{Unconfined: true})
	owner.ok(fmt.Sprintf(`import sqlite3
def opened(): return sqlite3.connect(%q, isolation_level=None)
db = opened(); db.executescript('PRAGMA journal_mode=WAL; CREATE TABLE t AS SELECT 1'); db.close()`, path))
	c := newChat(t, Config{Data: map[string]string{"shop.db": path}})
	const count = "import sqlite3; sqlite3.connect('data/shop.db').execute('SELECT count(*) FROM t').fetchone()[0]"
	c.is(count, "1")
	owner.ok("db = opened(); db.execute('INSERT INTO t VALUES (2)')")
	c.fails(count, "only a query tool sees")
	owner.ok("db.close()")
	c.is(count, "2")
}
