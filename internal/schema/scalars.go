package schema

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dlclark/regexp2"
	"github.com/go-json-experiment/json/jsontext"
)

// A typeSet has a bit for each of typeNames.
type typeSet uint8

const (
	objectType typeSet = 1 << iota
	arrayType
	stringType
	numberType
	integerType
	booleanType
	nullType
)

var typeNames = []string{"object", "array", "string", "number", "integer", "boolean", "null"}

func typeOf(kind jsontext.Kind) typeSet {
	switch kind {
	case '{':
		return objectType
	case '[':
		return arrayType
	case '"':
		return stringType
	case '0':
		return numberType
	case 'n':
		return nullType
	}
	return booleanType
}

func (t typeSet) allows(v *node) bool {
	return t == 0 || t&typeOf(v.kind) != 0 || t&integerType != 0 && v.kind == '0' && IsInteger(v.text)
}

func (t typeSet) String() string {
	var names []string
	for i, name := range typeNames {
		if t&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, " or ")
}

func (c *compiler) types(k *node) (t typeSet) {
	for _, name := range k.strs() {
		i := slices.Index(typeNames, name)
		if i < 0 {
			t = 0
			break
		}
		t |= 1 << i
	}
	if t == 0 {
		c.fail(k, "expected %s, or a list of these, got %s", strings.Join(typeNames, ", "), k.brief())
	}
	return t
}

func oneOfValues(values []node) check {
	keys := make(map[string]bool, len(values))
	var types typeSet
	for i := range values {
		keys[values[i].key()] = true
		types |= typeOf(values[i].kind)
	}
	return func(r *run, v *node, _ []bool) bool {
		if types.allows(v) && keys[v.key()] {
			return true
		}
		var want string
		if r.explains() {
			want = listOf(len(values), func(i int) string { return values[i].brief() })
		}
		if len(values) == 1 {
			return r.fail("expected %s, got %s", want, v)
		}
		return r.fail("expected one of [%s], got %s", want, v)
	}
}

func (c *compiler) numberBound(k *node) check {
	if !c.want(k, '0') {
		return nil
	}
	bound := parseDecimal(k.text)
	var words string
	var holds func(decimal) bool
	switch k.name {
	case "minimum":
		words, holds = "at least", func(d decimal) bool { return d.compare(bound) >= 0 }
	case "maximum":
		words, holds = "at most", func(d decimal) bool { return d.compare(bound) <= 0 }
	case "exclusiveMinimum":
		words, holds = "more than", func(d decimal) bool { return d.compare(bound) > 0 }
	case "exclusiveMaximum":
		words, holds = "less than", func(d decimal) bool { return d.compare(bound) < 0 }
	default:
		words, holds = "a multiple of", func(d decimal) bool { return d.multipleOf(bound) }
		if bound.sign <= 0 || len(bound.digits) > 1000 {
			c.fail(k, "expected a positive number of up to 1000 digits, got %s", k)
		}
	}
	return func(r *run, v *node, _ []bool) bool {
		return v.kind != '0' || holds(parseDecimal(v.text)) || r.fail("expected %s %s, got %s", words, k, v)
	}
}

// count reads a keyword that is a size. k may be nil.
func (c *compiler) count(k *node, otherwise int) int {
	if k == nil {
		return otherwise
	}
	if k.kind != '0' || !IsInteger(k.text) || parseDecimal(k.text).sign < 0 {
		c.fail(k, "expected a whole number of 0 or more, got %s", k)
	}
	f, _ := strconv.ParseFloat(k.text, 64)
	return int(min(f, math.MaxInt32))
}

func (c *compiler) sizeBound(k *node, kind jsontext.Kind, unit string) check {
	bound, lower := c.count(k, 0), strings.HasPrefix(k.name, "min")
	return func(r *run, v *node, _ []bool) bool {
		if v.kind != kind {
			return true
		}
		size := len(v.kids)
		if kind == '"' {
			size = utf8.RuneCountInString(v.str())
		}
		if lower {
			return size >= bound || r.fail("expected at least %d %s, got %d", bound, unit, size)
		}
		return size <= bound || r.fail("expected at most %d %s, got %d", bound, unit, size)
	}
}

func (c *compiler) pattern(k *node) check {
	c.want(k, '"')
	matches, shown := c.matcher(k, k.str()), clip(k.str(), 200)
	return func(r *run, v *node, _ []bool) bool {
		return v.kind != '"' || matches(r, v.str()) || r.fail("expected a match of %#q, got %s", shown, v)
	}
}

// matcher compiles a pattern for Go's linear-time engine if it can. Lookaround
// and backreferences need the backtracking one, which is given a time limit.
func (c *compiler) matcher(at *node, pattern string) func(*run, string) bool {
	if re, err := regexp.Compile(pattern); err == nil {
		return func(_ *run, s string) bool { return re.MatchString(s) }
	}
	re, err := regexp2.Compile(pattern, regexp2.ECMAScript|regexp2.Unicode)
	if err != nil {
		c.fail(at, "%#q is not a regular expression", clip(pattern, 200))
		return nil
	}
	re.MatchTimeout = time.Second
	return func(r *run, s string) bool {
		if r.abort != nil {
			return false
		}
		ok, err := re.MatchString(s)
		if err != nil {
			r.abort = fmt.Errorf("%sthe pattern %#q takes too long to match", place(r.path), clip(pattern, 200))
		}
		return ok
	}
}
