package settings

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/reckon/reckon/tools/data"
)

// A record is what the journal keeps of the settings, so that a run can be
// resumed with them from any folder. It holds no password.
type record struct {
	Settings map[string][]string `json:"settings,omitempty"`
	Data     []recordedSource    `json:"data,omitempty"`
	// HadKey says that the base URL was given with more than is recorded.
	HadKey bool `json:"had_key,omitempty"`
	// Overruled names the settings whose variable lost to a flag. It loses again at a resume.
	Overruled []string `json:"overruled,omitempty"`
	// Dir is the working folder in which the conversation began.
	Dir string `json:"dir,omitempty"`
}

// A recordedSource is one --data.
type recordedSource struct {
	Name        string `json:"name"`
	Source      string `json:"source"`
	Fingerprint string `json:"fingerprint,omitempty"`
	HadPassword bool   `json:"had_password,omitempty"`
}

// Record returns the settings as JSON, for [reckon.Config.Meta].
func (s *Settings) Record() (json.RawMessage, error) {
	r := record{Settings: map[string][]string{}, Overruled: s.overruled, Dir: cmp.Or(s.recorded.Dir, anchor("", ".", "."))}
	s.flags.VisitAll(func(flag *pflag.Flag) {
		if !flag.Changed || !isRecorded(flag) {
			return
		}
		values := current(flag)
		if flag.Name == "base-url" {
			values[0] = withoutKeys(values[0])
			r.HadKey = values[0] != flag.Value.String() || s.Origin(flag.Name) == FromRecord && s.recorded.HadKey
		} else if marked(flag, pathMark) {
			for i, value := range values {
				values[i] = anchor(flag.Name, value, ".")
			}
		}
		r.Settings[flag.Name] = values
	})
	for _, source := range s.Sources[len(s.read):] { // once, since a later change is not read
		fingerprint, err := s.fingerprint(source)
		if err != nil {
			return nil, err
		}
		hadPassword := len(source.Secrets()) > 0 || slices.Contains(s.LostPasswords(), source.String())
		s.read = append(s.read, recordedSource{source.Name(), source.String(), fingerprint, hadPassword})
	}
	r.Data = s.read
	return json.Marshal(r)
}

func (s *Settings) fingerprint(source data.Source) (string, error) {
	if s.Data != nil {
		return s.Data.Fingerprint(source)
	}
	return source.Fingerprint()
}

func isRecorded(flag *pflag.Flag) bool {
	return slices.Contains(Agent, GroupOf(flag)) && !marked(flag, unrecordedMark)
}

// readRecord returns nothing for what another program has recorded.
func readRecord(meta json.RawMessage) (r record) {
	if json.Unmarshal(meta, &r) != nil {
		return record{}
	}
	return r
}

// FirstDir returns the working folder in which a resumed conversation began, or "" if that is this one or unknown.
func (s *Settings) FirstDir() string {
	if s.recorded.Dir == anchor("", ".", ".") {
		return ""
	}
	return s.recorded.Dir
}

// Patterns returns the recorded values of --redact.
func Patterns(meta json.RawMessage) []string { return readRecord(meta).Settings["redact"] }

// Restore gives each setting that is not set its recorded value, apart from those
// named in except, and adds the recorded sources that no --data of the same name
// replaces. It returns a note for each source that has changed.
func (s *Settings) Restore(meta json.RawMessage, except ...string) (notes []string, err error) {
	s.recorded = readRecord(meta)
	for _, name := range except {
		delete(s.recorded.Settings, name)
	}
	if err := s.layer(s.readRecorded); err != nil {
		return nil, err
	}
	if s.recorded.HadKey && s.Origin("base-url") == FromRecord {
		notes = append(notes, "the journal keeps no password or query of the base URL: if the server needs them, give --base-url again")
	}
	if err := s.settleThinking(); err != nil || s.flags.Lookup("data") == nil {
		return notes, err
	}
	changed, err := s.RestoreSources()
	return append(notes, changed...), err
}

func (s *Settings) readRecorded() error {
	for name, values := range s.recorded.Settings {
		flag := s.flags.Lookup(name)
		if flag == nil || !isRecorded(flag) {
			continue
		}
		if s.Origin(name) == FromVariable && slices.Contains(s.recorded.Overruled, name) && !marked(flag, additiveMark) {
			s.unset(flag)
			s.overruled = append(s.overruled, name)
		}
		if isSettled(flag) {
			continue
		}
		if err := s.set(flag, values, FromRecord); err != nil {
			return fmt.Errorf("the recorded --%s: %w", name, err)
		}
	}
	return nil
}

// RestoreSources restores the sources alone. [Settings.Restore] does so only for a command that has --data.
func (s *Settings) RestoreSources() (notes []string, err error) {
	given := s.Sources
	if s.Origin("data") == FromVariable && slices.Contains(s.recorded.Overruled, "data") {
		given, s.overruled = nil, append(s.overruled, "data")
	}
	s.Sources = nil
	for _, old := range s.recorded.Data {
		i := slices.IndexFunc(given, func(g data.Source) bool { return g.String() == old.Source })
		if i < 0 {
			i = slices.IndexFunc(given, func(g data.Source) bool {
				return g.Name() == old.Name && !slices.ContainsFunc(s.recorded.Data, func(r recordedSource) bool { return r.Source == g.String() })
			})
		}
		var source data.Source
		if i >= 0 {
			if source, err = inPlaceOf(old, given[i]); err != nil {
				return nil, err
			}
			given = slices.Delete(given, i, i+1)
		} else if source, err = data.ParseSource(old.Source); errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("the run's data is gone: %w. If it has moved, add --data with its new path", err)
		} else if err != nil {
			return nil, err
		}
		if fingerprint, err := source.Fingerprint(); err != nil {
			return nil, err
		} else if fingerprint != old.Fingerprint {
			notes = append(notes, source.String()+" has changed since the run last read it, so earlier results may no longer hold")
		}
		s.Sources = append(s.Sources, source)
	}
	s.Sources = append(s.Sources, given...)
	return notes, nil
}

// inPlaceOf returns the source that replaces a recorded one. A NAME on a folder is a prefix of its
// tables, so one that only says which source is replaced is dropped: the old queries must still run.
func inPlaceOf(old recordedSource, source data.Source) (data.Source, error) {
	path, named := strings.CutPrefix(source.String(), old.Name+"=")
	if info, err := os.Stat(path); err == nil && info.IsDir() && named && !strings.HasPrefix(old.Source, old.Name+"=") {
		return data.ParseSource(path)
	}
	return source, nil
}

// LostPasswords returns the restored sources that were first given with a password, and now have none.
func (s *Settings) LostPasswords() (sources []string) {
	for _, source := range s.Sources {
		had := slices.ContainsFunc(s.recorded.Data, func(r recordedSource) bool { return r.HadPassword && r.Source == source.String() })
		if had && len(source.Secrets()) == 0 {
			sources = append(sources, source.String())
		}
	}
	return sources
}

// withoutKeys returns a base URL without its user and its query, where gateways take a key under any name.
func withoutKeys(location string) string {
	u, err := url.Parse(location)
	if err != nil || u.User == nil && u.RawQuery == "" {
		return location
	}
	kept := url.Values{"api-version": u.Query()["api-version"]}
	u.User, u.RawQuery = nil, kept.Encode()
	return u.String()
}

// WithoutPassword returns a URL with no password in it, and any other text as it is.
func WithoutPassword(location string) string {
	u, err := url.Parse(location)
	if err != nil || u.Scheme == "" || u.Opaque != "" {
		return location
	}
	if u.User != nil {
		u.User = url.User(u.User.Username())
	}
	query := u.Query()
	query.Del("password")
	query.Del("sslpassword")
	u.RawQuery = query.Encode()
	return u.String()
}

// RecordedNames returns the names of the sources that [Settings.Restore] found in the record.
func (s *Settings) RecordedNames() (names []string) {
	for _, source := range s.recorded.Data {
		names = append(names, source.Name)
	}
	return names
}
