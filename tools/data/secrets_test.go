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
