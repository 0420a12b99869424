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
	s.normalize()
	if err := s.layer(s.readVariables); err != nil {
		return err
	}
	if err := s.layer(func() error { return s.readAgentFile(known) }); err != nil {
		return err
	}
	if err := s.settleThinking(); err != nil {
		return err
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

// layer reads a place that is weaker than those read so far. Its --allow does
// not free a tool that one of those has named in --confirm.
func (s *Settings) layer(read func() error) error {
	confirmed, hadAllow := slices.Clone(s.Confirm), s.flags.Changed("allow")
	if err := read(); err != nil {
		return err
	}
	s.normalize()
	if !hadAllow {
		s.Allow = slices.DeleteFunc(s.Allow, func(tool string) bool { return slices.Contains(confirmed, tool) })
	}
	return nil
}

// normalize drops the spaces of a list such as "a, b", and expands a ~ that no shell has.
func (s *Settings) normalize() {
	for _, names := range [][]string{s.Confirm, s.Allow, s.Secrets, s.Fallback} {
		for i, name := range names {
			names[i] = strings.TrimSpace(name)
		}
	}
	s.flags.VisitAll(func(flag *pflag.Flag) {
		if !flag.Changed || !marked(flag, pathMark) {
			return
		}
		paths := current(flag)
		for i, path := range paths {
			paths[i] = ExpandHome(path)
		}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			_ = list.Replace(paths) // a flag for paths takes any text
		} else {
			_ = flag.Value.Set(paths[0])
		}
	})
}

// ExpandHome returns a path with the user's home folder in place of a leading ~/.
func ExpandHome(path string) string {
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(path, "~/") {
		return home + path[1:]
	}
	return path
}

func (s *Settings) readVariables() (errs error) {
	s.flags.VisitAll(func(flag *pflag.Flag) {
		text := os.Getenv(Variable(flag.Name))
		if text == "" || !IsSetting(flag) {
			return
		}
		if isSettled(flag) {
			s.overruled = append(s.overruled, flag.Name)
			return
		}
		values := []string{text}
		if isList(flag) {
			values = strings.FieldsFunc(text, func(r rune) bool { return r == '\n' })
		}
		if err := s.set(flag, values, FromVariable); err != nil {
			errs = errors.Join(errs, fmt.Errorf("%s: %w", Variable(flag.Name), err))
		}
	})
	return errs
}

// Variable returns the name of a setting's environment variable.
func Variable(name string) string {
	return "RECKON_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}

// An Origin is where a setting has its value from. An earlier one beats a later.
type Origin int

// The origins.
const (
	FromChange Origin = iota // see [Settings.Change]
	FromFlag
	FromVariable
	FromFile
	FromRecord
	FromDefault
)

// Origin returns the strongest place that has given a setting a value.
func (s *Settings) Origin(name string) Origin {
	if s.flags == nil || !s.flags.Changed(name) {
		return FromDefault
	}
	if origin, ok := s.origins[name]; ok {
		return origin
	}
	return FromFlag
}

// isSettled reports whether a flag takes nothing from a weaker place. An additive list does, unless it was given empty.
func isSettled(flag *pflag.Flag) bool {
	return flag.Changed && (!marked(flag, additiveMark) || strings.Join(current(flag), "") == "")
}

func (s *Settings) set(flag *pflag.Flag, values []string, from Origin) error {
	if len(values) != 1 && !isList(flag) {
		return errors.New("it takes one value")
	}
	for _, v := range values {
		if marked(flag, additiveMark) && slices.Contains(current(flag), v) {
			continue
		}
		if err := flag.Value.Set(v); err != nil {
			return Refusal(flag, v, err)
		}
	}
	s.origins[flag.Name] = min(from, s.Origin(flag.Name))
	flag.Changed = true
	return nil
}

// settleThinking keeps the strongest of the three settings that say how much
// to think, so that --depth on the command line beats effort in a file.
func (s *Settings) settleThinking() error {
	given := slices.DeleteFunc([]string{"depth", "effort", "budget"}, func(name string) bool { return !s.flags.Changed(name) })
	if len(given) < 2 {
		return nil
	}
	slices.SortStableFunc(given, func(a, b string) int { return int(s.Origin(a) - s.Origin(b)) })
	if s.Origin(given[0]) == s.Origin(given[1]) {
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

// Change gives a setting a new value, as a flag would have.
func (s *Settings) Change(name, value string) error {
	if err := s.set(s.flags.Lookup(name), []string{value}, FromChange); err != nil {
		return err
	}
	return s.settleThinking()
}
