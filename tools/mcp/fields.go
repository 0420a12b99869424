package mcp

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
)

// fields reads the values of one server's entry, with their variables filled
// in. It keeps the first fault.
type fields struct {
	entry     gjson.Result
	workspace string
	secrets   []string
	err       error
}

func (f *fields) fail(format string, args ...any) {
	if f.err == nil {
		f.err = fmt.Errorf(format, args...)
	}
}

func (f *fields) text(key string) string { return f.scalar(key, f.entry.Get(key)) }

func (f *fields) flag(key string) bool {
	v := f.entry.Get(key)
	if v.Type != gjson.Null && !v.IsBool() {
		f.fail("%q must be true or false, without quotes", key)
	}
	return v.Type == gjson.True
}

func (f *fields) port(key string) int {
	port, err := strconv.ParseUint(cmp.Or(f.text(key), "0"), 10, 16)
	if err != nil {
		f.fail("%q must be the number of a port", key)
	}
	return int(port)
}

func (f *fields) list(key string) (list []string) {
	v := f.entry.Get(key)
	if v.Type != gjson.Null && !v.IsArray() {
		f.fail(`%q must be a list, such as ["-y", "name"]`, key)
	}
	for _, item := range v.Array() {
		list = append(list, f.scalar(key, item))
	}
	return list
}

func (f *fields) table(key string) map[string]string {
	v := f.entry.Get(key)
	if v.Type != gjson.Null && !v.IsObject() {
		f.fail(`%q must be an object, such as {"NAME": "value"}`, key)
	}
	table := map[string]string{}
	for name, item := range v.Map() {
		if item.Type != gjson.Null {
			table[name] = f.scalar(key, item)
		}
	}
	return table
}

// scalar takes a number or a Boolean for the text that it is written as.
func (f *fields) scalar(key string, v gjson.Result) string {
	switch v.Type {
	case gjson.String, gjson.Null:
		return f.expand(v.Str)
	case gjson.JSON:
		f.fail("%q has a list or an object where text belongs", key)
	}
	return v.Raw
}

// expand replaces each ${…}. Unlike os.Expand it leaves a bare $ alone, since passwords have them.
func (f *fields) expand(s string) string {
	var b strings.Builder
	for {
		before, rest, _ := strings.Cut(s, "${")
		name, after, closed := strings.Cut(rest, "}")
		if !closed {
			return b.String() + s
		}
		b.WriteString(before + f.variable(name))
		s = after
	}
}

func (f *fields) variable(name string) string {
	switch name {
	case "workspaceFolder":
		return f.workspace
	case "workspaceFolderBasename":
		return filepath.Base(f.workspace)
	case "pathSeparator", "/":
		return string(filepath.Separator)
	case "userHome":
		home, err := os.UserHomeDir()
		if err != nil {
			f.fail("${userHome}: %w", err)
		}
		return home
	}
	if id, ok := strings.CutPrefix(name, "input:"); ok { // VS Code would ask for it
		name = strings.ToUpper(identifier(id))
	}
	name, fallback, optional := strings.Cut(strings.TrimPrefix(name, "env:"), ":-")
	value, set := os.LookupEnv(name)
	switch {
	case optional && value == "":
		return fallback
	case !set:
		f.fail("set the environment variable %s", name)
	}
	f.secrets = append(f.secrets, secretsIn(name, value)...)
	return value
}
