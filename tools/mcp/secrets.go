package mcp

import (
	"net/url"
	"slices"
	"strings"

	"github.com/reckon/reckon/redact"
)

// credentials returns the secrets among the server's settings.
func (s *Server) credentials() []string {
	found := slices.Concat(s.secrets, secretsIn("", s.URL))
	if s.OAuth.ClientSecret != "" {
		found = append(found, s.OAuth.ClientSecret)
	}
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
		if i := strings.IndexAny(arg, "=:"); i > 0 && !strings.Contains(arg, "://") { // as in -e NAME=value and --header "Name: value"
			found = append(found, secretsIn(arg[:i], strings.TrimSpace(arg[i+1:]))...)
		}
	}
	return found
}

// keysInAddresses returns the parts of the server's URLs that are long enough to
// be keys, which some services put there under any name or none. They may also
// be a project's name, so they are hidden in errors and logs but not in results.
func (s *Server) keysInAddresses() (found []string) {
	const shortest = 16
	for _, address := range append([]string{s.URL}, s.Args...) {
		if u, err := url.Parse(address); err == nil && u.Host != "" {
			parts := strings.FieldsFunc(u.RequestURI(), func(r rune) bool { return strings.ContainsRune("/?&=", r) })
			found = append(found, slices.DeleteFunc(parts, func(part string) bool { return len(part) < shortest })...)
		}
	}
	return found
}

// secretsIn returns what is secret in a setting, going by its name and its
// form. Other values, such as paths, hosts and regions, must not count: credentials
// are cut out of every result.
func secretsIn(name, value string) (found []string) {
	if u, err := url.Parse(value); err == nil && u.Host != "" {
		if password, ok := u.User.Password(); ok && password != "" {
			found = append(found, password)
		}
		for key, values := range u.Query() {
			found = append(found, secretsIn(key, values[0])...)
		}
		if found != nil {
			return found
		}
	}
	opens := func(k redact.Kind) bool { // the other kinds are only private, such as a home folder
		return k == redact.Credential || k == redact.PrivateKey || k == redact.ConnectionString && strings.ContainsAny(value, "@=")
	}
	if !slices.ContainsFunc(redact.New(redact.Config{}).Kinds(name, value), opens) {
		return nil
	}
	if words := strings.Fields(value); len(words) == 2 && strings.HasSuffix(strings.ToLower(name), "authorization") {
		return words[1:] // after the scheme, such as Bearer
	}
	return []string{value}
}
