package reckontest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/internal/recording/events"
)

const (
	searchTool  = "web_search"
	advisorTool = "advisor"
)

// FindTools is a use of the API's tool search, and its result: the named tools,
// which the request must declare.
func FindTools(query string, names ...string) Part {
	return Part{write: func(r *reply, _ Part) error {
		tool, err := r.declared("tool_search_tool")
		if err != nil {
			return err
		}
		references := make([]string, len(names))
		for i, name := range names {
			if !r.HasTool(name) {
				return fmt.Errorf("the script finds the tool %s, which the request does not declare", name)
			}
			references[i] = `{"type":"tool_reference","tool_name":` + events.Quote(name) + "}"
		}
		id := r.serverCall(tool.Name, `{"query":`+events.Quote(query)+"}")
		r.serverResult("tool_search", id, `{"type":"tool_search_tool_search_result","tool_references":[`+strings.Join(references, ",")+"]}")
		return nil
	}}
}

// Advise is a use of the advisor, and its advice. The advisor's model reads the
// whole conversation, and is billed in a pass of its own.
func Advise(advice string) Part {
	return Part{write: func(r *reply, p Part) error {
		return r.limited(advisorTool, "{}", func(tool Tool) string {
			tokens := cmp.Or(p.tokens, r.parser.tokens(advice))
			if limit := gjson.Get(tool.JSON, "max_tokens"); present(limit) {
				tokens = min(tokens, int(limit.Int()))
			}
			r.passes = append(r.passes, Pass{"advisor_message", gjson.Get(tool.JSON, "model").Str, Usage{Input: r.context, Output: tokens}})
			return `{"type":"advisor_result","text":` + events.Quote(advice) + `,"stop_reason":"end_turn"}`
		})
	}}
}

// A Page is a result of a web search.
type Page struct{ URL, Title, Text string }

// WebSearch is a use of the API's web search, and its result. End the reply with
// Stop("pause_turn") to have the client continue the turn.
func WebSearch(query string, pages ...Page) Part {
	return Part{write: func(r *reply, _ Part) error {
		return r.limited(searchTool, `{"query":`+events.Quote(query)+"}", func(Tool) string {
			results := make([]string, len(pages))
			for i, page := range pages {
				results[i] = fmt.Sprintf(`{"type":"web_search_result",%s,"encrypted_content":%q,"page_age":null}`, page.members(), seal(page.Text))
			}
			return "[" + strings.Join(results, ",") + "]"
		})
	}}
}

// Cite is a text block that cites a page.
func Cite(text string, page Page) Part {
	return Raw(fmt.Sprintf(`{"citations":[{"type":"web_search_result_location","cited_text":%s,%s,"encrypted_index":%q}],"type":"text","text":%s}`,
		events.Quote(page.Text), page.members(), seal(page.URL), events.Quote(text)))
}

func (p Page) members() string {
	return `"url":` + events.Quote(p.URL) + `,"title":` + events.Quote(p.Title)
}

func (r *reply) declared(family string) (Tool, error) {
	i := slices.IndexFunc(r.Tools, func(t Tool) bool { return strings.HasPrefix(t.Type, family) })
	if i < 0 {
		return Tool{}, fmt.Errorf("the script uses %s, which the request does not declare", family)
	}
	return r.Tools[i], nil
}

// limited appends a call of a server tool that has max_uses, and its result.
func (r *reply) limited(name, input string, run func(Tool) string) error {
	tool, err := r.declared(name)
	if err != nil {
		return err
	}
	id := r.serverCall(name, input)
	if limit := gjson.Get(tool.JSON, "max_uses"); present(limit) && r.uses[name] >= int(limit.Int()) {
		r.serverResult(name, id, `{"type":"`+name+`_tool_result_error","error_code":"max_uses_exceeded"}`)
	} else if id != "" {
		r.uses[name]++
		r.serverResult(name, id, run(tool))
	}
	return nil
}

// serverCall appends a call of a server tool and returns its id, or "" if the
// output limit has cut it.
func (r *reply) serverCall(name, input string) string {
	id := r.id("srvtoolu_", len(r.blocks))
	r.use("server_tool_use", id, name, input, "")
	if r.stop != "" {
		return ""
	}
	return id
}

func (r *reply) serverResult(name, id, content string) {
	if id != "" {
		r.addWhole(fmt.Sprintf(`{"type":"%s_tool_result","tool_use_id":%q,"content":%s}`, name, id, content))
	}
}
