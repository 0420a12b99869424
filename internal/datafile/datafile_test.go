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
	const hash = "9e107d9d372bb6826bd81d3542a419d6"
	const id = "q3Zr8LwX0bVn5TyK2mHd7GsJ9cPf4AeU1oRi6NxBzQ+lWkYvM/tDgEaShCjFuOpI"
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
		"readme.md":          "api_key: YOUR_KEY\nPassword: swordfish\nAsk Al for more.",
		"wifi.md":            "Password: hunter2 since May",
		"phrase.yaml":        "password: correct horse battery",
		"bot.json":           `{"token": "` + hash + `"}`,
		"pin.json":           `[{"user": "al", "password": "letmein"}]`,
		"hosts.jsonl":        `{"host": "a", "db_password": "hunter2"}`,
		"env.json":           `[{"name": "DB_PASSWORD", "value": "hunter2"}]`,
		"chat.csv":           "id,text\n1,my password: hunter2 please\n",
		"large.csv":          "site,password\n" + strings.Repeat("shop,hunter2\n", 30_000),
		"logins.md":          "| Site | User | Password |\n|---|---|---|\n| shop | al | `hunter2` |\n",
		"pairs.md":           "| Host | db1 |\n| **Password** | hunter2 |\n",
		"logins.csv":         "password;site\nletmein;shop\n",
		"inline.md":          "Password: swordfish User name: al",
		"reset.md":           "Reset password: Welcome1",
		"chinese.md":         "密码：hunter2，请保密",
		"link.md":            "https://api.example/v1?token=" + hash,
		"azure.csv":          "name,AccountKey\nlogs," + id + id[:22] + "==\n",
		"phrases.csv":        "host,db_password\ndb1,correct-horse-battery\n",
		"pem.csv":            "id,text\n1,\"-----BEGIN PRIVATE KEY-----\n" + id + "\n" + id + "\"\n",
		"logins.tsv":         "site\tapi_key\tnote\nshop\t" + hash + "\tnew\n",
	}
	harmless := map[string]string{
		"dbt.yml":             "host: db.internal\nip: 10.0.0.7\npath: /home/al/x\nurl: postgres://al@db/shop\npassword: ${DB_PASSWORD}\n",
		"schema.json":         `{"properties": {"password": {"type": "string"}, "token": null}}`,
		"connect.py":          `connect(password=os.environ["PW"])`,
		"password_resets.csv": "user,has_password,token\nal,true,Bitcoin\n",
		"hashes.csv":          "key,token,password_reset\n" + hash + "," + hash + ",2024-01-01\n",
		"hashes.json":         ` [{"CUSTOMER_KEY": "` + hash + `", "token": "` + hash + `"}]`,
		"users.jsonl":         `{"has_password": "yes", "forgot_password": 12, "subject": "Forgot password: cannot log in"}`,
		"users.csv":           "has_password,changed_password,PWD,subject\nUnknown,2024-01-01,Visual,Forgot password: cannot log in\n",
		"manual.md":           "Set `api_key=YOUR_API_KEY`, or send `Authorization: Bearer YOUR_TOKEN` to postgres://user:password@host/db.",
		"policy.md":           "**Password:** must have 12 characters\n- api_key: Identifies the caller\n",
		"example.py":          `Client(api_key="your-api-key", password="…", secret_key="xxxxxxxx")`,
		"accounts.csv":        "user,password\n" + strings.Repeat("al,"+hash+"\n", 30_000),
		"fields.md":           "| Field | Type |\n|---|---|\n| password | varchar(64) |\n| api_key | 32 letters |\n\n| Role | Password |\n| admin | expires |\n",
		"lengths.md":          "Password: 12 characters minimum\nPassword: 8-64 characters\nPassword: mindestens 12 Zeichen",
		"help.md":             "To reset your password: Open Settings, then Account.\nForgot password: Call IT on 4400.\nThe password is case-sensitive.\nTo change your password: 1. Open the app",
		"glossary.md":         "Access token: Short-lived credential.\n密码：至少12位，包含字母和数字",
		"form.md":             "Password: ____________\nNew password: ..........",
		"minutes.md":          "Join https://meet.example/j/123456?pwd=aB3dE5fG7hJ9kL1m",
		"topics.md":           "| Subject | Ticket |\n|---|---|\n| Forgot password | INC0012346 |\n",
		"orders.csv":          "id,note\n1,Forgot password: resolved\n2,https://shop.example/track?token=a8f3k2m9x7q1z5b4\n" + id + ",fine\n",
		"warehouse.csv":       "account_key,SubscriptionKey,amount\nACC-1000," + hash + ",5\n",
		"usage.csv":           "api_key,PWD,Reset Password\nprod-backend,Not Applicable,Self-service\n",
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
