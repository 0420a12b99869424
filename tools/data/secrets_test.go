package data_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/tools/data"
)

func TestFilesOfSecretsAreUsedOnlyIfNamed(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "sales.csv", "n\n1\n")
	write(t, dir, "rules.yaml", "vat: 19\n")
	write(t, dir, "accounts.json", `[{"user": "al", "password": "hunter2"}]`)
	config := write(t, dir, "app/config.yaml", "db:\n  password: hunter2\n")
	names := func(files map[string]string) string { return fmt.Sprint(slices.Sorted(maps.Keys(files))) }

	db := open(t, data.Config{}, dir)
	documents, err := data.Documents(sources(t, dir))
	if got := names(db.Files()); got != "[rules.yaml sales.csv]" || len(db.Documents()) > 0 || len(documents) > 0 || err != nil {
		t.Errorf("the files are %s, and the JSON documents %v and %v: %v", got, db.Documents(), documents, err)
	}
	wantText(t, fmt.Sprint(db.Notes()), "passwords or keys", "accounts.json, app/config.yaml")
	wantRows(t, db, "SHOW TABLES", `[["sales"]]`)
	write(t, dir, "sales.csv", "n,api_key\n1,hunter2\n")
	wantError(t, db, "FROM sales", "passwords or keys", "sales.csv")

	db = open(t, data.Config{}, dir, config)
	if got := names(db.Files()); got != "[config.yaml rules.yaml]" || strings.Contains(fmt.Sprint(db.Notes()), "config.yaml") {
		t.Errorf("with one named, the files are %s and the notes %v", got, db.Notes())
	}
	write(t, dir, "app/limits.yaml", "cap: 5\n")
	if got := names(open(t, data.Config{}, filepath.Join(dir, "app/*.yaml")).Files()); got != "[limits.yaml]" {
		t.Errorf("a pattern gave %s", got)
	}

	only := filepath.Dir(write(t, t.TempDir(), "credentials.json", "{}"))
	_, err = data.Open(t.Context(), data.Config{Sources: sources(t, only), CacheDir: t.TempDir()})
	wantText(t, fmt.Sprint(err), "passwords or keys", "credentials.json")
}

func TestAConversationIsToldOfANewFileThatIsLeftOut(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "january.csv", "n\n1\n")
	db, scope := open(t, data.Config{}, dir), reckon.Scope{Conversation: "c"}
	queryAs(t, db, scope, "FROM january")
	write(t, dir, "february.csv", "n,password\n2,hunter2\n")
	wantText(t, fmt.Sprint(queryAs(t, db, scope, "FROM january").Notes), "passwords or keys", "february.csv")
}

func TestTablesAreSearchedAsTheyAreRead(t *testing.T) {
	const key, hash = "AKIA" + "IOSFODNN7EXAMPLE", "$2b$12$R9h/cIPz0gi.URNNX3kh2OPST9/PgBkqquzi.Ss7KIUgO2t0jWMUW"
	dir := t.TempDir()
	sheet := func(name string, rows ...[]any) {
		writeWorkbook(t, filepath.Join(dir, name), map[string][][]any{"Sheet1": rows})
	}
	database := func(name, script string) {
		fixture{admin: connect(t, "sqlite", filepath.Join(dir, name))}.exec(t, script)
	}
	header, usual := [][]any{{"id", "text"}}, slices.Repeat([][]any{{1, "Forgot password: cannot log in"}}, 600)

	sheet("far_down.xlsx", slices.Concat(header, usual, [][]any{{2, "use " + key}})...)
	sheet("title.xlsx", slices.Concat([][]any{{"Password: hunter2"}, {}}, header, usual)...)
	sheet("pairs.xlsx", []any{"Host", "db1"}, []any{"User", "al"}, []any{"DB password", "hunter2"})
	write(t, dir, "below_a_title.csv", "Our logins\n\nsite,n,password\nshop,1,hunter2\n")
	write(t, dir, "long.jsonl", strings.Repeat(`{"site": "shop", "api_key": "d41d8cd98f00"}`+"\n", 10_000))
	database("settings.db", "CREATE TABLE settings (id, name, value);\nINSERT INTO settings VALUES (1, 'smtp_password', 'hunter2')")

	database("long.db", "CREATE TABLE logins AS WITH RECURSIVE r(n) AS (SELECT 1 UNION SELECT n + 1 FROM r WHERE n < 2000) SELECT n, 'shop' site, 'hunter2' password FROM r")

	sheet("dictionary.xlsx", []any{"column", "type"}, []any{"password", "varchar(255)"}, []any{"api_key", "Identifies the caller, if any."})
	sheet("flags.xlsx", []any{"has_password", "token", "changed_password"}, []any{"Unknown", "9e107d9d372bb6826bd81d3542a419d6", "2024-01-01"})
	write(t, dir, "tickets.csv", "id,text\n1,use "+key+"\n"+strings.Repeat("2,thanks\n", 40_000))
	database("app.db", "CREATE TABLE users (name, password, photo);\nINSERT INTO users VALUES ('al', '"+hash+"', randomblob(5000)),"+
		"('bo', '!Xq3Zr8LwX0bVn5TyK2mHd7GsJ9cPf4AeU1oRi6Nx', NULL), ('cy', 'X03MO1qnZdYdgyfeuILPmQ==', NULL)")

	config := data.Config{CacheDir: t.TempDir()}
	for range 2 { // the second time, from the cache
		db := open(t, config, dir)
		if got := fmt.Sprint(slices.Sorted(maps.Keys(db.Files()))); got != "[app.db dictionary.xlsx flags.xlsx tickets.csv]" || len(db.Documents()) > 0 {
			t.Errorf("the files are %s, and the JSON documents %v", got, db.Documents())
		}
		wantText(t, fmt.Sprint(db.Notes()), "passwords or keys: 7 files")
		wantError(t, db, "FROM far_down", "passwords or keys")
		description := db.Tool().Description
		wantText(t, description, "'Unknown'", "'al'")
		if strings.Contains(description, key) || strings.Contains(description, hash[:20]) {
			t.Errorf("a secret is among the samples: %s", description)
		}
	}

	db := open(t, config, filepath.Join(dir, "title.xlsx"), filepath.Join(dir, "below_a_title.csv"))
	wantRows(t, db, "SELECT password FROM below_a_title", `[["hunter2"]]`)
	if description := db.Tool().Description; strings.Contains(description, "hunter2") {
		t.Errorf("a file that was named is described with its password: %s", description)
	}
}

func TestNoPasswordIsASample(t *testing.T) {
	eachEngine(t, func(t *testing.T, f fixture) {
		if f.admin == nil {
			f.spec = write(t, f.spec, "logins.csv", "site,password\nbakery,hunter2\n")
		} else {
			f.exec(t, "CREATE TABLE logins (site TEXT, password TEXT);\nINSERT INTO logins VALUES ('bakery', 'hunter2')")
		}
		if description := open(t, data.Config{}, f.spec).Tool().Description; strings.Contains(description, "hunter2") || !strings.Contains(description, "bakery") {
			t.Error(description)
		}
	})
}

func TestAPatternStacksNoStrayFileOfSecrets(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "tickets_1.csv", "id,text\n1,thanks\n")
	write(t, dir, "tickets_2.csv", "id,text\n2,my password: hunter2 please\n")
	write(t, dir, "tickets_3.csv", "id,text,agent\n3,thanks,al\n")
	write(t, dir, "users_1.csv", "name,password\nal,hunter2\n")
	users := write(t, dir, "users_2.csv", "name,password,age\nbo,hunter3,40\n")
	wantRows(t, open(t, data.Config{}, filepath.Join(dir, "tickets_*.csv")), "SELECT count(*) FROM tickets", "[[3]]")
	wantRows(t, open(t, data.Config{}, filepath.Join(dir, "users_*.csv")), "SELECT count(*) FROM users", "[[2]]")

	_, err := data.Open(t.Context(), data.Config{Sources: sources(t, filepath.Join(dir, "*.csv")), CacheDir: t.TempDir()})
	wantText(t, fmt.Sprint(err), "users_1.csv seems to hold passwords or keys", "narrow the pattern")
	wantRows(t, open(t, data.Config{}, "every="+filepath.Join(dir, "*[23].csv"), users), "SELECT count(*) FROM every", "[[3]]")
}

func TestAMonthWithANewColumnIsStackedUnlessThatHoldsSecrets(t *testing.T) {
	dir := t.TempDir()
	pattern := filepath.Join(dir, "tickets_*.csv")
	write(t, dir, "tickets_1.csv", "id,text\n1,thanks\n")
	write(t, dir, "tickets_2.csv", "id,text,agent\n2,my password: hunter2 please,al\n")
	wantRows(t, open(t, data.Config{}, pattern), "SELECT count(*) FROM tickets", "[[2]]")

	for _, stray := range []string{"id,text,password\n3,thanks,hunter2\n", "id,remark\n3,password: hunter2\n"} {
		write(t, dir, "tickets_3.csv", stray)
		_, err := data.Open(t.Context(), data.Config{Sources: sources(t, pattern), CacheDir: t.TempDir()})
		wantText(t, fmt.Sprint(err), "tickets_3.csv seems to hold passwords or keys")
	}
}
