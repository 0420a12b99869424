package settings

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

// A value is a flag's value that checks what it is given. Its text can be given again.
type value struct {
	set     func(string) error
	text    func() string
	clear   func()
	choices []string
	isList  bool // each use adds to it
}

func (v *value) Set(text string) error { return v.set(text) }
func (v *value) String() string        { return v.text() }
func (v *value) Type() string          { return "value" }

// Choices returns what a flag can be set to, for completion, or nil if it is not one of a list.
func Choices(flag *pflag.Flag) []string {
	if v, ok := flag.Value.(*value); ok {
		return v.choices
	}
	return nil
}

func oneOf(p *string, choices ...string) *value {
	return &value{choices: choices, clear: zero(p), text: func() string { return *p }, set: func(text string) error {
		if !slices.Contains(choices, text) {
			return errors.New("use " + either(choices))
		}
		*p = text
		return nil
	}}
}

func several(p *[]string, choices ...string) *value {
	return &value{choices: choices, isList: true, clear: zero(p), text: func() string { return strings.Join(*p, ",") }, set: func(text string) error {
		for _, item := range items(text) {
			if !slices.Contains(choices, item) {
				return errors.New("use " + either(choices))
			}
			*p = append(*p, item)
		}
		return nil
	}}
}

func pairs(p *map[string]float64, keys ...string) *value {
	*p = map[string]float64{}
	text := func() string {
		var all []string
		for _, key := range slices.Sorted(maps.Keys(*p)) {
			all = append(all, fmt.Sprint(key, "=", (*p)[key]))
		}
		return strings.Join(all, ",")
	}
	return &value{isList: true, clear: func() { clear(*p) }, text: text, set: func(text string) error {
		for _, item := range items(text) {
			key, number, _ := strings.Cut(item, "=")
			var n float64
			if !slices.Contains(keys, key) || Positive(&n).Set(number) != nil {
				return fmt.Errorf("use NAME=NUMBER, with a number above 0 and the name %s", either(keys))
			}
			(*p)[key] = n
		}
		return nil
	}}
}

// Positive returns a flag's value that refuses 0, which the library would take for
// its default: a cap of nothing must not become a cap of five dollars.
func Positive[T int | float64 | time.Duration](p *T) pflag.Value {
	text := func() string {
		if *p == 0 {
			return ""
		}
		return fmt.Sprint(*p)
	}
	return &value{clear: zero(p), text: text, set: func(text string) error {
		n, err := strconv.ParseFloat(text, 64)
		want := "a number above 0, such as 0.50"
		switch any(*p).(type) {
		case int:
			want = "a whole number above 0"
			if n != math.Trunc(n) {
				n = 0
			}
		case time.Duration:
			want, n = "a time such as 30s or 5m", n*float64(time.Second)
			if d, notTime := time.ParseDuration(text); notTime == nil {
				n, err = float64(d), nil
			}
		}
		if inRange := n > 0 && n < 1<<62; err != nil || !inRange || T(n) == 0 {
			return errors.New("use " + want)
		}
		*p = T(n)
		return nil
	}}
}

// timeOrOff takes a time above 0, or "off", for which the library has a negative time.
func timeOrOff(p *time.Duration) *value {
	length := Positive(p)
	text := func() string {
		if *p < 0 {
			return "off"
		}
		return length.String()
	}
	return &value{clear: zero(p), text: text, set: func(text string) error {
		if text == "off" {
			*p = -1
		} else if err := length.Set(text); err != nil {
			return fmt.Errorf("%w, or off", err)
		}
		return nil
	}}
}

// Refusal words the error that a flag gave for a value. Those of pflag's own types are not fit for a user.
func Refusal(flag *pflag.Flag, value string, err error) error {
	wanted := map[string]string{"bool": "true or false", "int": "a whole number", "float64": "a number", "duration": "a time such as 30s or 5m"}
	if want, ok := wanted[flag.Value.Type()]; ok {
		err = errors.New("use " + want)
	}
	return fmt.Errorf("%q will not do: %w", value, err)
}

// current returns a flag's value as texts that can be given to it again.
func current(flag *pflag.Flag) []string {
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		return slices.Clone(list.GetSlice())
	}
	return []string{flag.Value.String()}
}

func zero[T any](p *T) func() { return func() { *p = *new(T) } }

func items(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ' ' })
}

func either(choices []string) string {
	last := len(choices) - 1
	return strings.Join(choices[:last], ", ") + " or " + choices[last]
}

func isList(flag *pflag.Flag) bool {
	v, ours := flag.Value.(*value)
	_, slice := flag.Value.(pflag.SliceValue)
	return slice || ours && v.isList
}
