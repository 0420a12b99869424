package figures

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A literal is a number in the input of a call.
type literal struct {
	value   float64
	shown   bool // it stands where it can become the output, as in SELECT 41.7 or x = 41.7
	divides bool
}

// inputs knows what the model wrote into its calls.
type inputs struct {
	sources  []Source
	literals map[int][]literal // of each source, once it is asked
}

func (t *inputs) of(source int) []literal {
	if _, ok := t.literals[source]; !ok {
		t.literals[source] = literalsOf(t.sources[source].Input)
	}
	return t.literals[source]
}

// scriptDivides reports whether the source's script works out a ratio, or, since variables last, an earlier one does.
func (t *inputs) scriptDivides(source int) bool {
	return slices.ContainsFunc(t.sources[:source+1], func(s Source) bool { return isScript(&s) && divides(s.Input) })
}

// typedBefore reports whether the model typed the claim into the source's call, or,
// since variables last, into an earlier script.
func (t *inputs) typedBefore(source int, c *claim) bool {
	typed := func(l literal) bool { return l.shown && c.standsFor(l.value) }
	if slices.ContainsFunc(t.of(source), typed) {
		return true
	}
	if s := &t.sources[source]; isScript(s) && (c.amount || c.digits > 2) {
		for i := range source {
			if t.sources[i].Tool == s.Tool && slices.ContainsFunc(t.of(i), typed) {
				return true
			}
		}
	}
	return false
}

// typedAnywhere reports whether some call that succeeded has the claim in its input.
func (t *inputs) typedAnywhere(c *claim) bool {
	for i := range t.sources {
		if !t.sources[i].Failed && slices.ContainsFunc(t.of(i), func(l literal) bool { return c.standsFor(l.value) || c.nextBand > 0 && l.value == c.nextBand }) {
			return true
		}
	}
	return false
}

// standsFor reports whether the claim is a way to write a literal. A whole number is not taken for a rounded one.
func (c *claim) standsFor(value float64) bool {
	r, ok := c.rangeOf(value)
	return ok && r.unit == 0
}

func isScript(s *Source) bool {
	return strings.Contains(s.Input, `"code"`) || strings.Contains(s.Input, `"command"`)
}

// literalsOf returns the numbers in a call's input, and in the code that its strings hold.
func literalsOf(input string) (all []literal) {
	var walk func(v gjson.Result, depth int)
	walk = func(v gjson.Result, depth int) {
		switch {
		case v.Type == gjson.Number:
			all = append(all, literal{value: max(v.Num, -v.Num), shown: true})
		case v.Type == gjson.String:
			all = append(all, literalsIn(v.Str)...)
		case v.Type == gjson.JSON && depth < deepestJSON:
			v.ForEach(func(_, inner gjson.Result) bool { walk(inner, depth+1); return true })
		}
	}
	walk(gjson.Parse(input), 0)
	return all
}

func literalsIn(code string) (all []literal) {
	code = withoutDigitSeparators(code)
	add := func(value float64, start, end int) {
		before := strings.TrimRight(code[:start], " -")
		all = append(all, literal{value, isShown(value, before, code[end:]), strings.HasSuffix(before, "/")})
	}
	eachNumber(code, 0, len(code), false, func(value float64, start, end int) {
		add(value, start, end)
		for part := range strings.SplitSeq(code[start:end], ",") { // 1,234 in code may be two numbers
			if len(part) < end-start && isDigit(at(part, 0)) {
				add(readNumeral(part, 0, false).readings[0].value, start, end)
			}
		}
	})
	return all
}

// withoutDigitSeparators turns Python's 1_000 into 1000.
func withoutDigitSeparators(code string) string {
	kept := make([]byte, 0, len(code))
	for i := range len(code) {
		if code[i] != '_' || !isDigit(at(code, i-1)) || !isDigit(at(code, i+1)) {
			kept = append(kept, code[i])
		}
	}
	return string(kept)
}

// isShown reports whether a literal can become output as it is. One that filters, counts or converts cannot.
// Small whole numbers do so many jobs in code that they count only where they are plainly the value.
func isShown(value float64, before, after string) bool {
	if endsWith(before, "<", ">", "<=", ">=", "==", "!=", "<>", "limit", "offset", "between", "and", "interval") {
		return false
	}
	if slices.Contains(powersOfTen[:], value) && (endsWith(before, "*", "/") || startsWith(after, "*", "/")) {
		return false
	}
	line := strings.ToLower(before[strings.LastIndexByte(before, '\n')+1:])
	if endsWith(before, "=") && slices.ContainsFunc([]string{"where", "having", "when", " and ", " or ", " on "}, func(s string) bool { return strings.Contains(line, s) }) {
		return false
	}
	if opens := strings.TrimRight(line, "0123456789.,-([ "); endsWith(opens, "in", "isin") && !strings.Contains(line, "for ") && startsWith(line[len(opens):], "(", "[") {
		return false
	}
	if value >= 100 || value != float64(int(value)) {
		return true
	}
	if value <= 1 && !endsWith(before, "select", "print(") { // flags and starting values, which sums are made of
		return false
	}
	assigned := strings.HasSuffix(line, "=") && !strings.Contains(line, "(") && startsWith(after+"\n", "\n", ";", "#")
	printed := strings.Contains(line, "print(") && (strings.HasSuffix(line, "print(") || endsWith(line, `",`, `',`) && startsWith(after, ")") && strings.Count(line, "(") == 1 ||
		(strings.Count(line, `"`)%2 == 1 || strings.Count(line, "'")%2 == 1) && strings.Count(line, "{") == strings.Count(line, "}") && strings.Count(line, "(") == 1)
	alone := strings.TrimSpace(line) == "" && strings.TrimSpace(after) == ""
	return assigned || printed || alone || endsWith(before, "select", "values (", "values(") && !startsWith(after, "*", "/") || wordAfter(after) == "as" && endsWith(before, ",")
}
