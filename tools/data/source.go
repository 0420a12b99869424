package data

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// A Source is a file, a folder, a pattern of files, a pipe or a database server.
// Make one with [ParseSource].
// Printing or marshalling it never shows a password.
type Source struct {
	name     string // as given, or empty
	path     string // absolute
	pattern  bool   // path is one, of files to stack
	pipe     bool   // path is one, or is "-"
	location *url.URL
	cacheDir string
}

var (
	namePrefix = regexp.MustCompile(`^([A-Za-z_]\w*)=`)
	// otherDSN finds the connection strings that are not URLs.
	otherDSN = regexp.MustCompile(`(?i)(password|pwd)\s*=|^[^/\\]*:.*@`)

	errDSN = errors.New("a database must be given as a URL, such as postgres://user:password@host/name or mysql://user:password@host/name, " +
		"with any / ? # % or space in the password written as %2F %3F %23 %25 or %20")
)

// ParseSource reads "[NAME=]FILE", "[NAME=]FOLDER", "[NAME=]PATTERN" or
// "[NAME=]URL". The files of a pattern, such as orders_*.csv, are stacked into one
// table. A FILE may be a pipe, or "-" for standard input. A URL's scheme is
// postgres, postgresql, mysql, mariadb or sqlite. Files must exist, but nothing
// is read and no server is contacted.
func ParseSource(spec string) (Source, error) {
	var s Source
	location := spec
	if _, err := os.Stat(spec); err != nil { // a file may be called year=2024.csv
		if m := namePrefix.FindStringSubmatch(spec); m != nil {
			s.name, location = m[1], spec[len(m[0]):]
		}
	}
	if path, ok := strings.CutPrefix(location, "sqlite:"); ok {
		location = strings.TrimPrefix(path, "//")
	} else if strings.Contains(location, "://") {
		return s, s.parseURL(location)
	}
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(location, "~/") {
		location = home + location[1:] // a shell leaves it alone after NAME=
	}
	info, err := os.Stat(location)
	switch {
	case location == "-":
		s.path, s.pipe = location, true
		return s, nil
	case err != nil && hasMatches(location):
		s.pattern = true
		s.path, err = absolutePattern(location)
		return s, err
	case err != nil && otherDSN.MatchString(spec):
		return s, errDSN
	case errors.Is(err, fs.ErrNotExist):
		return s, fmt.Errorf("%q: %w", location, fs.ErrNotExist)
	case err != nil:
		return s, err
	}
	s.pipe = info.Mode()&fs.ModeNamedPipe != 0
	s.path, err = filepath.Abs(location)
	return s, err
}

// parseURL never quotes its input, in which a password could be anywhere.
func (s *Source) parseURL(location string) error {
	u, err := url.Parse(location)
	if err != nil || u.Fragment != "" || strings.Contains(u.Path, "@") || u.Path == "" && strings.Contains(u.RawQuery, "@") {
		return errDSN
	}
	switch u.Scheme {
	case "postgres", "postgresql", "mysql", "mariadb":
		if u.Host == "" && u.Path == "" {
			u.Path = "/" // or postgres://?service=shop would lose its slashes, and its parameters with them
		}
		s.location = u
		return nil
	case "http", "https":
		return errors.New("files are not fetched from the web: download it and give its path")
	}
	return errDSN
}

// Name returns the NAME that was given, else the stem of the file, or the name
// of the folder or the database. Standard input and a shell's <(…) are "stdin".
func (s Source) Name() string {
	switch {
	case s.name != "":
		return s.name
	case s.location != nil:
		return cmp.Or(strings.TrimPrefix(s.location.Path, "/"), s.location.Query().Get("dbname"), s.location.Scheme)
	case s.pattern:
		return patternName(s.path)
	case s.pipe && (s.path == "-" || strings.HasPrefix(s.path, "/dev/") || strings.HasPrefix(s.path, "/proc/")):
		return "stdin"
	}
	return stem(filepath.Base(s.path))
}

// String returns a form that [ParseSource] reads from any working folder. It
// has no password, so a server's must then come from PGPASSWORD, ~/.pgpass or
// MYSQL_PWD.
func (s Source) String() string {
	location := s.path
	if s.location != nil {
		u := *s.location
		if u.User != nil {
			u.User = url.User(u.User.Username())
		}
		query := u.Query()
		for _, name := range secretParameters {
			query.Del(name)
		}
		u.RawQuery = strings.ReplaceAll(query.Encode(), "+", "%20")
		location = u.String()
	}
	if s.name != "" {
		return s.name + "=" + location
	}
	return location
}

var secretParameters = []string{"password", "sslpassword"}

// Secrets returns the passwords in a server's URL, both plain and as a URL
// spells them, for a redactor.
func (s Source) Secrets() []string {
	if s.location == nil {
		return nil
	}
	password, _ := s.location.User.Password()
	plain := []string{password}
	for _, name := range secretParameters {
		plain = append(plain, s.location.Query()[name]...)
	}
	var secrets []string
	for _, p := range plain {
		if p == "" {
			continue
		}
		secrets = append(secrets, p)
		if escaped := strings.TrimPrefix(url.UserPassword("", p).String(), ":"); escaped != p {
			secrets = append(secrets, escaped)
		}
	}
	return secrets
}

// Fingerprint returns a short text that changes when the file changes, or any
// data file in the folder. It is empty for a server.
func (s Source) Fingerprint() (string, error) {
	if s.location != nil || s.pipe {
		return "", nil
	}
	l := s.list()
	for i := range l.files {
		if err := l.files[i].pin(); !l.files[i].optional {
			l.err = cmp.Or(l.err, err)
		}
	}
	return fingerprint(l.files), l.err
}

func fingerprint(pinned []file) string {
	hash := sha256.New()
	for _, f := range pinned {
		fmt.Fprintln(hash, f.label, f.version)
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:12])
}

// CachedIn returns the source with a folder of its own for its imports, in place
// of [Config.CacheDir], so that they can be removed when the source is.
func (s Source) CachedIn(dir string) Source {
	s.cacheDir = dir
	return s
}
