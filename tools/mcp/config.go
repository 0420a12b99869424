package mcp

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/joho/godotenv"
	"github.com/tidwall/gjson"
	"github.com/tidwall/pretty"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A Config names the servers to use.
type Config map[string]Server

// A Server says how to reach one MCP server. It has a Command or a URL.
type Server struct {
	// Command is a program that speaks MCP on its standard input and output.
	Command string
	Args    []string
	// Env is its environment, beside PATH, HOME and a few like them.
	Env map[string]string
	// Dir is its working folder. The default is that of this process.
	Dir string

	// URL is an endpoint of streamable HTTP or, with SSE, of the older transport.
	URL     string
	Headers map[string]string
	SSE     bool
	// OAuth adjusts the login, which a server that has no Authorization header may ask for.
	OAuth OAuth

	// Trusted believes the server when it marks a tool read-only. Such a tool
	// needs no approval and may start early. Every other tool needs approval.
	Trusted bool

	secrets []string // that variables put into any field
}

// ReadConfig reads the servers from a JSON file as Claude Desktop, Claude Code,
// Cursor or VS Code write it, and fills in its ${VARIABLES}. It leaves out
// servers that are marked disabled, and ignores the settings of other programs.
//
// The servers may be under mcpServers, servers or mcp.servers. Comments and
// trailing commas are allowed. serverUrl means url, and "enabled": false means
// disabled. type is stdio, http or sse, and is needed only for SSE at a URL that
// does not end in /sse. env overrides envFile, whose path is relative to the
// workspace folder. Any value may have:
//
//   - "${NAME}", "${env:NAME}": The environment variable. It is an error if that is
//     unset.
//   - "${NAME:-default}": The variable, or the default if it is unset or empty.
//   - "${input:api-key}": The variable API_KEY, where VS Code would ask.
//   - "${workspaceFolder}": The file's folder, or the one above .vscode or .cursor.
//   - "${userHome}", "${workspaceFolderBasename}", "${pathSeparator}": As in VS
//     Code.
func ReadConfig(path string) (Config, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	config, err := parseConfig(text, workspace(path))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return config, nil
}

func readText(path string) ([]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err != nil || !utf8.Valid(data) {
		return nil, fmt.Errorf("%s is not UTF-8 text: save it as that", path)
	}
	return data, nil
}

// workspace returns the folder that a file is for: its own, or the one above an editor's.
func workspace(path string) string {
	dir, _ := filepath.Abs(filepath.Dir(path))
	if base := filepath.Base(dir); base == ".vscode" || base == ".cursor" {
		return filepath.Dir(dir)
	}
	return dir
}

func parseConfig(text []byte, workspace string) (Config, error) {
	text = pretty.Spec(text) // blanks out comments and trailing commas
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok {
		return nil, fmt.Errorf("line %d: %w", 1+strings.Count(string(text[:max(syntax.Offset-1, 0)]), "\n"), syntax)
	}
	var lists []gjson.Result
	for key, value := range gjson.ParseBytes(text).ForEach {
		switch key.Str {
		case "mcpServers", "servers":
			lists = append(lists, value)
		case "mcp": // among the other settings of VS Code
			if servers := value.Get("servers"); servers.Exists() {
				lists = append(lists, servers)
			}
		}
	}
	if len(lists) == 0 {
		return nil, errors.New(`there is no "mcpServers": write {"mcpServers": {"NAME": {"command": "PROGRAM"}}}`)
	}
	config := Config{}
	for _, list := range lists {
		if !list.IsObject() {
			return nil, errors.New("the servers must be an object, with a key for each name")
		}
		for name, entry := range list.ForEach {
			if entry.Get("disabled").Bool() || entry.Get("enabled").Type == gjson.False {
				continue
			}
			if _, taken := config[name.Str]; taken {
				return nil, fmt.Errorf("two servers are named %q", name.Str)
			}
			server, err := parseServer(entry, workspace)
			if err != nil {
				return nil, fmt.Errorf("server %q: %w", name.Str, err)
			}
			config[name.Str] = server
		}
	}
	return config, nil
}

func parseServer(entry gjson.Result, workspace string) (Server, error) {
	f := fields{entry: entry, workspace: workspace}
	s := Server{
		Command: f.text("command"), Args: f.list("args"), Env: f.table("env"), Dir: f.text("cwd"),
		URL: cmp.Or(f.text("url"), f.text("serverUrl")), Headers: f.table("headers"), Trusted: f.flag("trusted"),
	}
	switch kind := f.text("type"); strings.ToLower(kind) {
	case "sse":
		s.SSE = true
	case "":
		s.SSE = strings.HasSuffix(s.URL, "/sse")
	case "stdio", "http", "streamable-http", "streamable_http", "streamablehttp":
	default:
		f.fail(`"type" must be stdio, http or sse, not %q`, kind)
	}
	if path := f.text("envFile"); path != "" && f.err == nil {
		if !filepath.IsAbs(path) {
			path = filepath.Join(workspace, path)
		}
		s.Env, f.err = addEnvFile(s.Env, path)
	}
	if oauth := entry.Get("oauth"); oauth.IsObject() {
		s.OAuth = OAuth{ClientID: f.text("oauth.clientId"), ClientSecret: f.text("oauth.clientSecret"), CallbackPort: f.port("oauth.callbackPort")}
		if oauth.Get("scopes").IsArray() {
			s.OAuth.Scopes = f.list("oauth.scopes")
		} else if scopes := f.text("oauth.scopes"); scopes != "" {
			s.OAuth.Scopes = strings.Fields(scopes)
		}
	}
	s.secrets = f.secrets
	return s, cmp.Or(f.err, s.check())
}

// addEnvFile returns the variables of a dotenv file, overridden by env.
func addEnvFile(env map[string]string, path string) (map[string]string, error) {
	text, err := readText(path)
	if err != nil {
		return nil, err
	}
	all, err := godotenv.UnmarshalBytes(text)
	if err != nil { // which would quote the file's secrets
		return nil, fmt.Errorf("%s must have lines of NAME=value", path)
	}
	maps.Copy(all, env)
	return all, nil
}

// logsIn reports whether the server's credential is for a login to give.
func (s *Server) logsIn() bool {
	for name := range s.Headers {
		if strings.EqualFold(name, "Authorization") {
			return false
		}
	}
	u, err := url.Parse(s.URL)
	return s.URL != "" && err == nil && u.User == nil
}

func (s *Server) check() error {
	if (s.Command == "") == (s.URL == "") {
		return errors.New(`give either a "command" or a "url"`)
	}
	if s.URL != "" && !isWebAddress(s.URL) {
		return errors.New(`"url" must begin with https:// or http:// and a host`)
	}
	return nil
}
