package mcp

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

func readSaved(t *testing.T, path, text string) (Config, error) {
	t.Helper()
	_ = os.MkdirAll(filepath.Dir(path), 0o700)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return ReadConfig(path)
}

func TestConfigAsPeopleSaveIt(t *testing.T) {
	t.Setenv("SHOP_HOST", "shop.example")
	const servers = `{
		"files": {"command": "npx", "args": ["-y", "Données", "pa$$word"], "env": {"PORT": "8080"}, "trusted": true},
		"shop": {"url": "https://${SHOP_HOST}/mcp", "headers": {"X-Team": "${SHOP_TEAM:-sales}"}}}`
	plain := `{"mcpServers": ` + servers + "}"
	want := Config{
		"files": {Command: "npx", Args: []string{"-y", "Données", "pa$$word"}, Env: map[string]string{"PORT": "8080"}, Headers: map[string]string{}, Trusted: true},
		"shop":  {URL: "https://shop.example/mcp", Env: map[string]string{}, Headers: map[string]string{"X-Team": "sales"}},
	}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	edit := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(plain) }
	for name, text := range map[string]string{
		"plain":            plain,
		"Notepad":          "\uFEFF" + edit("\n", "\r\n"),
		"PowerShell":       wide,
		"comments":         "// mine\n" + edit("true}", "true, /* ours */}"),
		"Claude Desktop":   edit(`{"mcpServers"`, `{"globalShortcut": "", "mcpServers"`),
		"VS Code":          edit(`"mcpServers"`, `"inputs": [], "servers"`, `"command"`, `"type": "stdio", "command"`, `"url"`, `"type": "http", "url"`, "${SHOP_HOST}", "${input:shop-host}"),
		"VS Code settings": `{"editor.tabSize": 2, "mcp": {"servers": ` + servers + "}}",
		"Cursor":           edit("${SHOP_HOST}", "${env:SHOP_HOST}", `"8080"`, `8080, "UNSET": null`),
		"Cline":            edit(`"shop":`, `"old": {"disabled": true, "command": "${UNSET}"}, "shop":`, `"url"`, `"type": "streamableHttp", "autoApprove": ["buy"], "url"`),
		"Windsurf":         edit(`"url"`, `"serverUrl"`),
	} {
		if got, err := readSaved(t, filepath.Join(t.TempDir(), "mcp.json"), text); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestConfigKnowsItsWorkspace(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, ".env"), []byte("\uFEFFA=1\r\nB=\"two words\"\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	config, err := readSaved(t, filepath.Join(dir, ".vscode", "mcp.json"),
		`{"servers": {"s": {"command": "x", "cwd": "${workspaceFolder}", "envFile": ".env", "env": {"A": "3"}}}}`)
	if s := config["s"]; s.Dir != dir || !reflect.DeepEqual(s.Env, map[string]string{"A": "3", "B": "two words"}) {
		t.Errorf("got %+v, %v", s, err)
	}
}

func TestConfigFaultsAreNamed(t *testing.T) {
	server := func(fields string) string { return `{"mcpServers": {"s": {` + fields + "}}}" }
	for text, want := range map[string]string{
		"":                                   "line 1: unexpected end",
		"{\n// a\n\"mcpServers\" {}}":        "line 3",
		`{"s": {"command": "x"}}`:            `no "mcpServers"`,
		`{"mcpServers": []}`:                 "must be an object",
		server(""):                           `server "s": give either`,
		server(`"command": "caf` + "\xe9\""): "not UTF-8",
		server(`"command": "x"}, "s": {"command": "y"`):    "two servers",
		server(`"command": "x", "url": "http://a"`):        "give either",
		server(`"url": "example.com/mcp"`):                 "must begin with https://",
		server(`"command": ["npx", "x"]`):                  `"command" has a list`,
		server(`"command": "x", "args": "-y x"`):           `"args" must be a list`,
		server(`"command": "x", "env": ["A=1"]`):           `"env" must be an object`,
		server(`"command": "x", "trusted": "false"`):       "true or false",
		server(`"url": "http://a", "type": "ws"`):          `not "ws"`,
		server(`"command": "x", "envFile": "gone"`):        "no such file",
		server(`"command": "x", "args": ["${NEVER_SET}"]`): "set the environment variable NEVER_SET",
	} {
		if _, err := readSaved(t, filepath.Join(t.TempDir(), "mcp.json"), text); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "mcp.json") {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestCredentialsAreTheSecretsAlone(t *testing.T) {
	t.Setenv("SHOP_API_KEY", "from-a-variable-1")
	config, err := parseConfig([]byte(`{"mcpServers": {"s": {"command": "x",
		"args": ["--key=${SHOP_API_KEY}", "/srv/reports/2026", "postgres://app:in-a-url-2@db/shop", "--api-key", "after-a-flag-6", "--access-token=in-a-flag-7",
			"--header", "Authorization: Bearer in-a-line-8", "--header", "X-Api-Key:in-a-line-9", "-e", "SLACK_BOT_TOKEN=in-a-pair-10", "-e", "TZ=UTC", "-v", "/srv:/data"],
		"env": {"GITHUB_PERSONAL_ACCESS_TOKEN": "by-its-name-3", "AWS_REGION": "eu-central-1", "JIRA_PROJECT_KEY": "PLATFORM", "SITE": "https://example.com/a?b=c&d"},
		"headers": {"Authorization": "Bearer after-a-scheme-4", "X-Api-Key": "in-a-header-5", "Accept": "application/json"}}}}`), "")
	s := config["s"]
	got := slices.Compact(slices.Sorted(slices.Values(s.credentials())))
	if want := []string{"Authorization: Bearer in-a-line-8", "SLACK_BOT_TOKEN=in-a-pair-10", "X-Api-Key:in-a-line-9",
		"after-a-flag-6", "after-a-scheme-4", "by-its-name-3", "from-a-variable-1", "in-a-flag-7", "in-a-header-5", "in-a-line-8", "in-a-line-9", "in-a-pair-10", "in-a-url-2"}; !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

// The model must be able to read back a folder or a host that a server was given.
func TestPrivateSettingsAreNotCredentials(t *testing.T) {
	s := Server{
		Args: []string{"/home/me/reports", "/Users/me/Desktop", `C:\Users\me\Documents`, "--repository=/home/me/shop", "-v", "/home/me/data:/data"},
		Env:  map[string]string{"DB_HOST": "10.0.0.5", "SITE": "https://wiki.corp.internal/a", "DB": "postgres://db/shop", "KUBECONFIG": "/etc/kube/config"},
	}
	if got := s.credentials(); len(got) > 0 {
		t.Errorf("got %q", got)
	}
	for value, secret := range map[string]string{
		"https://me:dummy-pass-1@wiki.corp.internal/a":    "dummy-pass-1",
		"http://10.0.0.5/mcp?api_key=dummy-key-000002":    "dummy-key-000002",
		"mongodb://me:dummy-pass-3@a:1,b:2/shop":          "dummy-pass-3",
		"postgres://me:dummy#pass-4@db/shop":              "dummy#pass-4",
		"Server=10.0.0.5;User=me;Password=dummy-pass-5;":  "dummy-pass-5",
		"jdbc:postgresql://db/shop?password=dummy-pass-6": "dummy-pass-6",
	} {
		if got := secretsIn("DB", value); len(got) != 1 || !strings.Contains(got[0], secret) {
			t.Errorf("%s: got %q", value, got)
		}
	}
}

func TestNamesAreLegalUniqueAndFreeOfOrder(t *testing.T) {
	legal := regexp.MustCompile(`^[A-Za-z]\w{0,63}$`)
	word := rapid.OneOf(rapid.StringMatching(`[a1_.é-]{0,3}`), rapid.StringMatching(`a{58,70}[._]?`))
	pair := rapid.Custom(func(t *rapid.T) origin { return origin{word.Draw(t, "server"), word.Draw(t, "tool")} })
	rapid.Check(t, func(t *rapid.T) {
		origins := rapid.SliceOfDistinct(pair, rapid.ID).Draw(t, "origins")
		names, taken := localNames(origins), map[string]bool{}
		for _, name := range names {
			if taken[name] || !legal.MatchString(name) {
				t.Fatalf("%q is taken or not legal", name)
			}
			taken[name] = true
		}
		if slices.Reverse(origins); !reflect.DeepEqual(localNames(origins), names) {
			t.Fatal("the order matters")
		}
	})
}
