package datafile_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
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

func TestHoldsSecrets(t *testing.T) {
	const key = `-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7\n-----END PRIVATE KEY-----\n`
	secret := map[string]string{
		"project-3f9a.json":  `{"type": "service_account", "private_key": "` + key + `"}`,
		"settings.json":      `{"db":{"user":"al","password":"hunter2"}}`,
		"php.json":           `{"url":"mysql:\/\/al:hunter2@db\/shop"}`,
		"compose.yaml":       "environment:\n  - POSTGRES_PASSWORD=hunter2\n",
		"profiles.toml":      `url = "postgresql+psycopg://al:hunter2@db/shop"`,
		"load.py":            `client = Client(api_key="d41d8cd98f00")`,
		"notes.txt":          strings.Repeat("Nothing here.\n", 30_000) + "AKIA" + "IOSFODNN7EXAMPLE",
		"utf16.txt":          "\xff\xfe" + strings.Join(strings.Split("password: hunter2", ""), "\x00"),
		"export.csv":         "name,url,username,password\nbank,https://bank.example,al,\nshop,https://shop.example,al,hunter2\n",
		"vault.csv":          "\ufeff\"Password\",\"Site\"\r\nshort\r\n\"hunter2\",5\" disk\r\n",
		"credentials.json":   `{"id": "a", "key": "b"}`,
		"My Passwords.xlsx":  "",
		"secrets/db_url.txt": "hunter2",
	}
	harmless := map[string]string{
		"dbt.yml":             "host: db.internal\nip: 10.0.0.7\npath: /home/al/x\nurl: postgres://al@db/shop\npassword: ${DB_PASSWORD}\n",
		"schema.json":         `{"properties": {"password": {"type": "string"}, "token": null}}`,
		"connect.py":          `connect(password=os.environ["PW"])`,
		"password_resets.csv": "user,has_password,token\nal,true,Bitcoin\n",
		"secretary.md":        "Change your password every year.",
		"tickets.csv":         "id,text\n1,password: forgotten\n" + strings.Repeat("2,thanks\n", 30_000),
	}
	dir := t.TempDir()
	for want, files := range map[bool]map[string]string{true: secret, false: harmless} {
		for label, content := range files {
			path := filepath.Join(dir, filepath.Base(label))
			if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
				t.Fatal(err)
			}
			if got, err := datafile.HoldsSecrets(path, label); got != want || err != nil {
				t.Errorf("%s: got %v, %v", label, got, err)
			}
		}
	}
}
