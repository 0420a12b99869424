package mcp

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/reckon/reckon/redact"
)

// credentials returns the secrets among the server's settings.
func (s *Server) credentials() []string {
	found := slices.Concat(s.secrets, secretsIn("", s.URL))
	for _, table := range []map[string]string{s.Env, s.Headers} {
		for name, value := range table {
			found = append(found, secretsIn(name, value)...)
		}
	}
	flag := ""
	for _, arg := range s.Args {
		if name, value, joined := strings.Cut(arg, "="); joined && strings.HasPrefix(name, "-") {
			flag, arg = name, value
		}
		if strings.HasPrefix(arg, "-") {
			flag = arg
			continue
		}
		found, flag = append(found, secretsIn(flag, arg)...), ""
	}
	return found
}

// secretsIn returns what is secret in a setting, judged by its name and its
// form. Other values, such as paths and regions, must not count: credentials
// are cut out of every result.
func secretsIn(name, value string) (found []string) {
	setting, _ := json.Marshal(map[string]string{name: value})
	if string(redact.New(redact.Config{}).JSON(setting)) == string(setting) {
		return nil
	}
	if u, err := url.Parse(value); err == nil && u.Host != "" {
		if password, ok := u.User.Password(); ok {
			found = append(found, password)
		}
		for key, values := range u.Query() {
			found = append(found, secretsIn(key, values[0])...)
		}
		if found != nil {
			return found
		}
	}
	if words := strings.Fields(value); len(words) == 2 && strings.HasSuffix(strings.ToLower(name), "authorization") {
		return words[1:] // after the scheme, such as Bearer
	}
	return []string{value}
}
