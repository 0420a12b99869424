package settings

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/reckon/reckon/tools/data"
)

// Resolve gives each setting that has no flag on the command line its value
// from the environment, or else from the agent file. known lists the settings
// of all commands, since one agent file serves them all.
func (s *Settings) Resolve(known []string) error {
	var errs []error
	s.flags.VisitAll(func(flag *pflag.Flag) {
		switch text := os.Getenv(Variable(flag.Name)); {
		case text == "" || !IsSetting(flag):
		case flag.Changed:
			s.overruled = append(s.overruled, flag.Name)
		default:
			values := []string{text}
			if isList(flag) {
				values = strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
			}
			if err := s.set(flag, values, fromVariable); err != nil {
				errs = append(errs, fmt.Errorf("%s: %w", Variable(flag.Name), err))
			}
		}
	})
	if err := errors.Join(errs...); err != nil {
		return err
	}
	if s.Agent != "" {
		if err := s.readAgentFile(known); err != nil {
			return err
		}
	}
	if err := s.settleThinking(); err != nil {
		return err
	}
	for _, names := range [][]string{s.Confirm, s.Allow, s.Secrets} {
		for i, name := range names {
			names[i] = strings.TrimSpace(name) // of "a, b"
		}
	}
	for _, spec := range s.data {
		source, err := data.ParseSource(spec)
		if errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("--data %w", err)
		} else if err != nil {
			return fmt.Errorf("--data: %w", err)
		}
		s.Sources = append(s.Sources, source)
	}
	return nil
}

// Variable returns the name of a setting's environment variable.
func Variable(name string) string {
	return "RECKON_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}

// An origin is where a value came from. An earlier one beats a later.
type origin int

const (
	fromChange origin = iota - 1
	fromFlag
	fromVariable
	fromFile
	fromRecord
)

func (s *Settings) set(flag *pflag.Flag, values []string, from origin) error {
	if len(values) != 1 && !isList(flag) {
		return errors.New("it takes one value")
	}
	for _, v := range values {
		if err := flag.Value.Set(v); err != nil && flag.Value.Type() == "bool" {
			return fmt.Errorf("%q will not do: use true or false", v)
		} else if err != nil {
			return fmt.Errorf("%q will not do: %w", v, err)
		}
	}
	flag.Changed, s.origins[flag.Name] = true, from
	return nil
}

// settleThinking keeps the strongest of the three settings that say how much
// to think, so that --depth on the command line beats effort in a file.
func (s *Settings) settleThinking() error {
	given := slices.DeleteFunc([]string{"depth", "effort", "budget"}, func(name string) bool { return !s.flags.Changed(name) })
	if len(given) < 2 {
		return nil
	}
	slices.SortStableFunc(given, func(a, b string) int { return int(s.origins[a] - s.origins[b]) })
	if s.origins[given[0]] == s.origins[given[1]] {
		return fmt.Errorf("--%s and --%s both say how much to think: give one of them", given[0], given[1])
	}
	for _, name := range given[1:] {
		s.unset(s.flags.Lookup(name))
	}
	return nil
}

func (s *Settings) unset(flag *pflag.Flag) {
	flag.Changed = false
	switch v := flag.Value.(type) {
	case *value:
		v.clear()
	case pflag.SliceValue:
		_ = v.Replace(nil) // no item, so no error
	default:
		_ = v.Set(flag.DefValue) // the flag's own default
	}
}

// FromVariable reports whether a setting has its value from the environment.
func (s *Settings) FromVariable(name string) bool { return s.origins[name] == fromVariable }

// Change gives a setting a new value, as a flag would have.
func (s *Settings) Change(name, value string) error {
	if err := s.set(s.flags.Lookup(name), []string{value}, fromChange); err != nil {
		return err
	}
	return s.settleThinking()
}

// WithoutModel readies the settings for a command that only calls tools. It adds
// built-in sets, and drops or replaces what only the API can run.
func (s *Settings) WithoutModel(sets ...string) {
	s.Tools = append(slices.DeleteFunc(s.Tools, func(set string) bool { return set == "web" }), sets...)
	if s.Code == "hosted" {
		s.Code = "local"
	}
}
