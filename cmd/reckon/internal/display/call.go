package display

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/spell"
)

// A call is a use of a tool, with a count of the calls that it has made itself.
type call struct {
	reckon.Call
	done      bool
	announced bool // its opening is in the log
	nested    []tally
	progress  string // how far it has got, or a call that it has made
}

type tally struct {
	tool          string
	calls, failed int
}

func (c *call) count(inner *reckon.Call) {
	i := slices.IndexFunc(c.nested, func(t tally) bool { return t.tool == inner.Tool })
	if i < 0 {
		i, c.nested = len(c.nested), append(c.nested, tally{tool: inner.Tool})
	}
	c.nested[i].calls++
	if inner.IsError {
		c.nested[i].failed++
	}
}

func (c *call) mark() string {
	if c.IsError || !c.done {
		return red.of("✗")
	}
	return green.of("●")
}

// split parts an input into its SQL or code, if it has any, and a line of the rest.
func split(input []byte) (source, rest string) {
	var fields []string
	parsed := gjson.ParseBytes(input)
	if !parsed.IsObject() {
		return "", oneLine(string(input))
	}
	for key, value := range parsed.ForEach {
		if source == "" && value.Type == gjson.String && (key.Str == "sql" || key.Str == "code") {
			source = strings.Trim(clean(value.Str), "\n")
		} else {
			fields = append(fields, key.Str+": "+value.Raw)
		}
	}
	return source, oneLine(strings.Join(fields, ", "))
}

// opening returns the tool's name with its input.
func (c *call) opening(mark string, width int, whole bool) []string {
	source, rest := split(c.Input)
	head := mark + " " + bold.of(oneLine(c.Tool))
	if rest != "" {
		head += " " + faint.of(rest)
	}
	lines := []string{clip(head, width)}
	if whole {
		lines = hang("", "  ", wrap(head, inset(width, 2)))
	}
	if source == "" {
		return lines
	}
	// Code is often one long line of SQL, so it is wrapped, not cut.
	body := wrap(source, inset(width, 4))
	if !whole {
		body = clipEach(fold(body, 12), inset(width, 4))
	}
	return append(lines, hang(gutter, gutter, body)...)
}

var gutter = "  " + faint.of("│") + " "

// closing returns what became of the call.
func (c *call) closing(width int, whole bool) []string {
	lines := c.tallies()
	width = inset(width, 4)
	var body []string
	switch text := strings.TrimRight(clean(c.Output), "\n "); {
	case !c.done:
		return append(lines, faint.of("  └ unfinished"))
	case c.IsError && whole:
		body = red.each(wrap(text, width))
	case c.IsError:
		if strings.Contains(text, "Traceback (") { // its point comes last
			text = strings.Join(last(strings.Split(text, "\n"), 3), "\n")
		}
		body = clipEach(fold(red.each(wrap(clip(strings.ReplaceAll(text, "\n\n", "\n"), 2000), width)), 4), width)
	case whole:
		body = faint.each(chop(text, width))
	default:
		body = clipEach(fold(faint.each(gist(text)), 4), width)
	}
	took := spell.Duration(c.Took)
	if c.announced { // other lines may have come between
		took = oneLine(c.Tool) + " · " + took
	}
	if len(body) == 1 && !whole {
		return append(lines, "  "+faint.of("└ "+took+" · ")+clip(body[0], inset(width, len(took)+3)))
	}
	return append(append(lines, "  "+faint.of("└ "+took)), hang("    ", "    ", body)...)
}

// gist returns a result as lines, or only the shape of one that is a table.
func gist(output string) []string {
	columns, rows := gjson.Get(output, "columns"), gjson.Get(output, "rows")
	if !strings.HasPrefix(output, "{") || !columns.IsArray() || !rows.IsArray() {
		return strings.Split(output, "\n")
	}
	var names []string
	for _, name := range columns.ForEach {
		names = append(names, name.String())
	}
	size := spell.Count(int(rows.Get("#").Int()), "row")
	if gjson.Get(output, "truncated").Bool() {
		size += " (cut)"
	}
	return []string{size + " of " + oneLine(strings.Join(names, ", "))}
}

func (c *call) tallies() (lines []string) {
	for _, t := range c.nested {
		line := faint.of("  ├ " + spell.Count(t.calls, "call") + " of " + oneLine(t.tool))
		if t.failed > 0 {
			line += red.of(fmt.Sprintf(", %d failed", t.failed))
		}
		lines = append(lines, line)
	}
	return fold(lines, 5)
}

// running returns the call while it is in progress: with its code if it is alone.
func (c *call) running(width int, alone bool) []string {
	mark := faint.of("○")
	if c.done {
		mark = c.mark()
	}
	inner := c.tallies()
	if c.progress != "" && !c.done {
		inner = append(inner, faint.of(clip("  ├ "+c.progress, width)))
	}
	if alone {
		return append(c.opening(mark, width, false), inner...)
	}
	source, rest := split(c.Input)
	return append([]string{mark + " " + bold.of(oneLine(c.Tool)) + " " + faint.of(oneLine(rest+" "+source))}, inner...)
}

// inFull returns all of a call, with nothing folded or cut, for whoever must approve it.
func inFull(c reckon.Call, width int) []string {
	lines := []string{yellow.of("?") + " " + bold.of(oneLine(c.Tool)) + " needs approval"}
	for key, value := range gjson.ParseBytes(c.Input).ForEach {
		name, text := faint.of(oneLine(key.Str)+":"), " "+SafeJSON([]byte(value.Raw))
		if value.Type == gjson.String && strings.ContainsAny(value.Str, "\n\"") {
			// The indent keeps the value's lines from passing for other fields.
			text = "\n  " + strings.ReplaceAll(strings.TrimRight(clean(value.Str), "\n"), "\n", "\n  ")
		}
		lines = append(lines, hang(gutter, gutter, chop(reveal(name+clean(text)), inset(width, 4)))...)
	}
	return lines
}
