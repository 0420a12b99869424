package pynames_test

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/reckon/reckon/internal/pynames"
)

func TestRead(t *testing.T) {
	// Only the names a, b and c are compared: Free also has keywords and builtins.
	list := func(names map[string]bool) string {
		return strings.Join(slices.DeleteFunc(slices.Sorted(maps.Keys(names)), func(name string) bool { return len(name) > 1 || name > "c" }), "")
	}
	for code, want := range map[string]string{ // binds, defines, changes, free
		"a = b + 1\nc = a":                        "ac|ac||b",
		"a, (b, *c) = x":                          "abc|abc||",
		"a: list[int] = [b]":                      "a|a||b",
		"a = b = 0":                               "ab|ab||",
		"a = 1;b = c":                             "ab|ab||c",
		"a = lambda b=1: b":                       "a|a||b",
		"a *= 2":                                  "||a|a",
		"a %= 2; b.append(1); c['k'] = 1":         "||abc|abc",
		"print(a, b=1)":                           "|||ab",
		"print(a,\nb=1)":                          "|||ab",
		"if x:\n    a = 1":                        "a|||",
		"if a: b = 1":                             "b|||a",
		"for a in b[1:]: c += a":                  "a||c|abc",
		"with open('x: y') as x: a = x.read()":    "a|||",
		"import x as a\nfrom x import (y,\n  b)":  "ab|ab||",
		"def a(x): return b":                      "a|a||b",
		"x = '''\nWHERE a = 1\n'''\nprint(a)":     "|||a",
		"print('import a by month', f'{b}')":      "|||ab",
		"x = 1  # it's a note (\na = 2  # or b\n": "a|a||",
	} {
		n := pynames.Read(code)
		if got := strings.Join([]string{list(n.Binds), list(n.Defines), list(n.Changes), list(n.Free)}, "|"); got != want {
			t.Errorf("%q: got %s, want %s", code, got, want)
		}
	}
}

func TestReadsFile(t *testing.T) {
	for code, want := range map[string]bool{
		"pd.read_csv('a.csv')":                 true,
		"pd.read_csv('a.csv').to_string()":     true,
		"pd.read_csv('a.csv').to_csv('a.csv')": true,
		"df.to_csv('a.csv', index=False)":      false,
		"plt.savefig(\n    'a.csv')":           false,
		"pd.read_csv('b.csv')":                 false,
	} {
		if got := pynames.ReadsFile(code, "a.csv"); got != want {
			t.Errorf("%q: got %v", code, got)
		}
	}
}

// FuzzRead checks that any text can be read, and that what a script does with
// names is not changed by a comment before it.
func FuzzRead(f *testing.F) {
	f.Add("import x as a\nfor b in a[1:]: c += f'{b}'  # it's (\nd, (e, *f) = '''\n'''; del d.x")
	f.Fuzz(func(t *testing.T, code string) {
		n := pynames.Read(code)
		for name := range n.Defines {
			if !n.Binds[name] {
				t.Errorf("%q defines %s and does not bind it", code, name)
			}
		}
		if !reflect.DeepEqual(n, pynames.Read("# z = 'y' (\n"+code)) {
			t.Errorf("a comment changes the names of %q", code)
		}
	})
}
