package eval

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/record"
	"github.com/reckon/reckon/redact"
)

// A Call is one that the model or its code made, redacted as events are.
// The calls of a subagent are its own, and are not among them.
type Call struct {
	reckon.Call
	Round  int    `json:"round"`
	Parent string `json:"parent,omitempty"` // the id of the script's call, if code made it
}

// callsIn returns the calls of a conversation, in the order in which they began.
func callsIn(entries []record.Entry, shown *redact.Redactor) (calls []Call) {
	replay, place := reckon.NewReplay("", shown), map[string]int{}
	for _, entry := range entries {
		e, _ := replay.Add(entry)
		if e.Kind != reckon.EventCall && e.Kind != reckon.EventOutput {
			continue
		}
		i, begun := place[e.Call.ID]
		if !begun {
			i, calls = len(calls), append(calls, Call{Round: e.Round, Parent: e.Parent})
			place[e.Call.ID] = i
		}
		calls[i].Call = *e.Call
	}
	return calls
}

// A CallCheck is a condition on the calls of a run. Tool, Input and Contains
// select calls. With none of Min, Max and After, one of those must succeed.
type CallCheck struct {
	// Tool is a tool's name. Empty selects the calls of every tool.
	Tool string
	// Input has fields that a call's input must have, with the same JSON values.
	Input map[string]any
	// Contains is text that some string in the input must have, in any case.
	Contains string

	// Min is the fewest selected calls that must succeed.
	Min *int
	// Max is the most that may be tried, including those that fail or are denied. Zero forbids them.
	Max *int
	// After names a tool whose result must have come before each selected call.
	After string
}

// callCheckOf reads a check from a suite file: a tool's name, or the fields.
func callCheckOf(value any) (c CallCheck, err error) {
	fields, ok := value.(map[string]any)
	if name, isName := value.(string); isName && name != "" {
		return CallCheck{Tool: name}, nil
	} else if !ok {
		return c, errors.New("each must be a tool's name, or have keys such as tool and max")
	} else if err := checkKeys(fields, "tool", "input", "contains", "min", "max", "after"); err != nil {
		return c, err
	}
	c = CallCheck{Tool: plain(fields["tool"]), Contains: plain(fields["contains"]), After: plain(fields["after"])}
	if c.Input, ok = fields["input"].(map[string]any); !ok && fields["input"] != nil {
		return c, errors.New("input must have the names and values of the tool's fields")
	}
	for key, bound := range map[string]**int{"min": &c.Min, "max": &c.Max} {
		if value, given := fields[key]; given {
			n, err := strconv.Atoi(plain(value))
			if err != nil {
				return c, fmt.Errorf("%s must be a whole number, not %q", key, plain(value))
			}
			*bound = &n
		}
	}
	return c, nil
}

// prepare refuses a check that no run could pass, and gives Input the types that JSON decodes to.
func (c *CallCheck) prepare() error {
	if c.least() < 0 || c.Max != nil && *c.Max < c.least() {
		return errors.New("min cannot be negative, nor max less than min")
	} else if c.After != "" && (c.Tool == "" || c.Tool == c.After) {
		return errors.New("after needs a tool, other than the one that it names")
	}
	text, err := json.Marshal(c.Input)
	value, _ := firstJSON(string(text))
	c.Input, _ = value.(map[string]any)
	return err
}

func (c *CallCheck) least() int {
	if c.Min != nil {
		return *c.Min
	} else if c.Max == nil && c.After == "" {
		return 1
	}
	return 0
}

// usable returns an error if the check could never see what it looks for, and so might pass in vain.
func (c *CallCheck) usable(tools []string, shown *redact.Redactor) error {
	for _, name := range []string{c.Tool, c.After} {
		if name != "" && !slices.Contains(tools, name) {
			return fmt.Errorf("it checks calls of %q, but the agent's tools are: %s", name, cmp.Or(strings.Join(tools, ", "), "none"))
		}
	}
	if input := plain(c.Input); string(shown.JSON([]byte(input))) != input || shown.String(c.Contains) != c.Contains {
		return errors.New("it checks calls for a secret, which redaction hides: check another field, or turn redaction off")
	}
	return nil
}

// lacks returns an error if the check asks for a call that cannot be made with those tools.
func (c *CallCheck) lacks(tools []string) error {
	for _, name := range []string{c.Tool, c.After} {
		if c.least() > 0 && (len(tools) == 0 || name != "" && !slices.Contains(tools, name)) {
			return fmt.Errorf("the task needs %s, which this mode goes without", cmp.Or(name, "a tool"))
		}
	}
	return nil
}

// fault says how the calls break the check, or returns "".
func (c *CallCheck) fault(calls []Call) string {
	var tried, succeeded int
	for i, call := range calls {
		if !c.selects(call) {
			continue
		}
		tried++
		if !call.IsError {
			succeeded++
		}
		if c.After != "" && !slices.ContainsFunc(calls[:i], func(before Call) bool {
			// The calls of one reply are all written before any has a result.
			return before.Tool == c.After && !before.IsError && (before.Round < call.Round || before.Parent != "" && before.Parent == call.Parent)
		}) {
			return fmt.Sprintf("%s was called before %s had a result", c.subject(), c.After)
		}
	}
	switch {
	case succeeded < c.least():
		return fmt.Sprintf("%s had %s, and needs at least %d", c.subject(), english.Plural(succeeded, "successful call", ""), c.least())
	case c.Max != nil && tried > *c.Max:
		return fmt.Sprintf("%s had %s, and may have at most %d", c.subject(), english.Plural(tried, "call", ""), *c.Max)
	}
	return ""
}

func (c *CallCheck) subject() string {
	text := cmp.Or(c.Tool, "the run")
	if len(c.Input) > 0 {
		text += " with " + plain(c.Input)
	}
	if c.Contains != "" {
		text += fmt.Sprintf(" with %q", c.Contains)
	}
	return text
}

func (c *CallCheck) selects(call Call) bool {
	if c.Tool != "" && call.Tool != c.Tool {
		return false
	}
	input, _ := firstJSON(string(call.Input))
	fields, _ := input.(map[string]any)
	for key, want := range c.Input {
		if !new(Task).sameJSON(fields[key], want) {
			return false
		}
	}
	return c.Contains == "" || mentions(input, strings.ToLower(c.Contains))
}

// mentions reports whether any string within a JSON value has that lower-case text.
func mentions(value any, text string) bool {
	switch value := value.(type) {
	case string:
		return strings.Contains(strings.ToLower(value), text)
	case []any:
		return slices.ContainsFunc(value, func(item any) bool { return mentions(item, text) })
	case map[string]any:
		for _, item := range value {
			if mentions(item, text) {
				return true
			}
		}
	}
	return false
}
