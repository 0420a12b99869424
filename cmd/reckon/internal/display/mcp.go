package display

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/internal/schema"
	"github.com/reckon/reckon/tools/mcp"
)

// MCPOptions returns the options by which MCP servers reach the person at the
// terminal, for logins and questions. They are empty if nobody is there.
func (s *Screen) MCPOptions() mcp.Options {
	if !s.Interactive() {
		return mcp.Options{}
	}
	var one sync.Mutex // the fields of two questions must not mix
	return mcp.Options{
		OpenBrowser: func(server, url string) error {
			s.Say(fmt.Sprintf("The MCP server %s needs a login. If no browser opens, go to:\n%s", server, url))
			openBrowser(url)
			return nil
		},
		Ask: func(ctx context.Context, q mcp.Question) (map[string]any, error) {
			one.Lock()
			defer one.Unlock()
			return s.Reviewer(func() {}).answer(ctx, q) // Ctrl-C declines the question alone
		},
	}
}

// openBrowser tries to show a page whose address the user can also see.
func openBrowser(url string) {
	opener := "xdg-open"
	if runtime.GOOS == "darwin" {
		opener = "open"
	}
	go exec.Command(cmp.Or(os.Getenv("BROWSER"), opener), url).Run() //nolint:errcheck // the address is on the screen
}

var errDeclined = errors.New("the user declined")

// answer asks a server's question, one field at a time, with the required ones first.
func (r *Reviewer) answer(ctx context.Context, q mcp.Question) (map[string]any, error) {
	r.screen.Note(fmt.Sprintf("The MCP server %s asks: %s", q.Server, q.Message))
	offer := "Answer it?"
	if q.URL != "" {
		r.screen.Say(q.URL)
		offer = "Open this page?"
	}
	if choice, err := r.choose(ctx, offer, "yes", "no"); err != nil || choice == "no" {
		return nil, errDeclined
	} else if q.URL != "" {
		openBrowser(q.URL)
		return nil, nil
	}
	form, answer := gjson.ParseBytes(q.Schema), map[string]any{}
	for _, required := range []bool{true, false} {
		for name, field := range form.Get("properties").ForEach {
			if slices.ContainsFunc(form.Get("required").Array(), func(r gjson.Result) bool { return r.Str == name.Str }) != required {
				continue
			}
			if value, err := r.fill(ctx, name.Str, field, required); err != nil {
				return nil, err
			} else if value != nil {
				answer[name.Str] = value
			}
		}
	}
	return answer, nil
}

// fill asks for one field until it has a value that fits. That is nil if an optional field is skipped.
func (r *Reviewer) fill(ctx context.Context, name string, field gjson.Result, required bool) (any, error) {
	rules, err := schema.Compile([]byte(field.Raw))
	if err != nil {
		return nil, err
	}
	r.screen.Say(oneLine(cmp.Or(field.Get("title").Str, name) + hint(field, required)))
	for {
		text, err := r.ask(ctx, "› ")
		switch {
		case err != nil:
			return nil, err
		case text == "" && (!required || field.Get("default").Exists()):
			return field.Get("default").Value(), nil
		case text == "":
			continue
		}
		value := typed(text, field.Get("type").Str)
		encoded, _ := json.Marshal(value) // a number that cannot be encoded then fails the rules
		if err := rules.Validate(encoded); err != nil {
			r.screen.Note(err.Error())
			continue
		}
		return value, nil
	}
}

// hint says what a field is, and what it takes.
func hint(field gjson.Result, required bool) (text string) {
	if description := field.Get("description").Str; description != "" {
		text = ": " + description
	}
	var notes []string
	for _, choice := range field.Get("[enum,oneOf,items.enum,items.anyOf].@flatten").Array() {
		if choice.IsObject() {
			notes = append(notes, choice.Get("const").String()+" for "+choice.Get("title").Str)
		} else {
			notes = append(notes, choice.String())
		}
	}
	if note := map[string]string{"boolean": "yes or no", "array": "with commas between"}[field.Get("type").Str]; note != "" {
		notes = append(notes, note)
	}
	if usual := field.Get("default"); usual.Exists() {
		notes = append(notes, "Enter for "+usual.String())
	} else if !required {
		notes = append(notes, "Enter to skip")
	}
	if len(notes) > 0 {
		text += " (" + strings.Join(notes, ", ") + ")"
	}
	return text
}

// typed reads text as a value of a JSON type. What is no such value stays text.
func typed(text, kind string) any {
	switch kind {
	case "number", "integer":
		if whole, err := strconv.ParseInt(text, 10, 64); err == nil { // a float would round a long id
			return whole
		} else if n, err := strconv.ParseFloat(text, 64); err == nil {
			return n
		}
	case "boolean":
		for word, value := range map[string]bool{"yes": true, "no": false} {
			if text != "" && strings.HasPrefix(word, strings.ToLower(text)) {
				return value
			}
		}
	case "array":
		var items []any
		for item := range strings.SplitSeq(text, ",") {
			items = append(items, strings.TrimSpace(item))
		}
		return items
	}
	return text
}
