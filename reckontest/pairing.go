package reckontest

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// pairing follows calls and their results through a conversation.
type pairing struct {
	*Request
	seen    map[string]seenCall
	calls   []*Block // of the last reply
	answers []*Block // to those calls
	open    []*Block // server calls without a result
	askedAt int
}

type seenCall struct {
	*Block
	at       int // the index of its message
	answered bool
}

// checkPairs applies the rules for calls and results. As in the API, neighbouring
// messages of one role are merged before they are numbered.
func checkPairs(r *Request) error {
	p := pairing{Request: r, seen: make(map[string]seenCall, len(r.Messages)/2)}
	role, i, j := "", -1, 0
	for _, m := range r.Messages {
		if len(m.Blocks) == 0 {
			continue
		}
		if m.Role != role {
			role, i, j = m.Role, i+1, 0
			if role == "assistant" {
				if err := p.unanswered(); err != nil {
					return err
				}
				p.calls, p.answers, p.askedAt = p.calls[:0], p.answers[:0], i
			}
		}
		for k := range m.Blocks {
			if err := p.add(role, &m.Blocks[k], i, j); err != nil {
				return err
			}
			j++
		}
	}
	if err := p.unanswered(); err != nil {
		return err
	}
	return p.conclude()
}

func (p *pairing) add(role string, b *Block, i, j int) error {
	here := func() string { return fmt.Sprintf("messages.%d.content.%d", i, j) }
	call := p.seen[b.ID]
	same := func(other *Block) bool { return other.ID == b.ID }
	switch {
	case b.Type == "tool_use" || b.isServerCall():
		if call.Block != nil {
			return invalid("%s: `tool_use` ids must be unique", here())
		}
		p.seen[b.ID] = seenCall{Block: b, at: i}
		if b.isServerCall() {
			p.open = append(p.open, b)
		} else {
			p.calls = append(p.calls, b)
		}
	case b.isServerResult():
		if !slices.ContainsFunc(p.open, same) {
			return invalid("%s: unexpected `tool_use_id` found in `%s` blocks: %s.", here(), b.Type, b.ID)
		}
		p.open = slices.DeleteFunc(p.open, same)
	case b.Type == "tool_result":
		switch {
		case call.Block == nil || call.at != p.askedAt || call.isServerCall():
			return invalid("%s: unexpected `tool_use_id` found in `tool_result` blocks: %s. "+
				"Each `tool_result` block must have a corresponding `tool_use` block in the previous message.", here(), b.ID)
		case call.answered:
			return invalid("%s: each tool_use must have a single result. Found multiple `tool_result` blocks with id: %s", here(), b.ID)
		case b.rich && call.caller != "":
			return invalid("%s: the result of a call from code execution may hold only text", here())
		}
		p.answers, p.seen[b.ID] = append(p.answers, b), seenCall{call.Block, call.at, true}
	case role != "assistant":
		if err := p.unanswered(); err != nil || len(p.open) == 0 {
			return err
		}
		if len(p.calls) > 0 {
			return invalid("%s: only `tool_result` blocks may be sent while the `%s` call %s is pending", here(), p.open[0].Name, p.open[0].ID)
		}
		return invalid("messages.%d: `%s` tool use with id `%s` was found without a corresponding result block", p.askedAt, p.open[0].Name, p.open[0].ID)
	}
	return nil
}

func (p *pairing) unanswered() error {
	if len(p.answers) == len(p.calls) {
		return nil
	}
	var ids []string
	for _, call := range p.calls {
		if !p.seen[call.ID].answered {
			ids = append(ids, call.ID)
		}
	}
	err := refuse(http.StatusBadRequest, "messages.%d: `tool_use` ids were found without `tool_result` blocks immediately after: %s. "+
		"Each `tool_use` block must have a corresponding `tool_result` block in the next message.", p.askedAt, strings.Join(ids, ", "))
	if p.Compact {
		err.code = "compaction_incomplete_turn"
	}
	return err
}

// conclude tells the request of its last results and of code that waits for them.
func (p *pairing) conclude() error {
	for _, b := range p.answers {
		call := p.seen[b.ID]
		p.Results = append(p.Results, Result{
			ID: b.ID, Name: call.Name, Input: gjson.Get(call.JSON, "input").Raw,
			Text: b.Text, IsError: gjson.Get(b.JSON, "is_error").Bool(), Images: b.media.images, FromCode: call.caller != "",
		})
	}
	for _, call := range p.open {
		if call.Name == codeTool {
			p.code = call.ID
		}
		if call.Type == "server_tool_use" && !p.declares(call.Name) {
			return invalid("tools: the `%s` call %s is pending, so the request must declare that tool", call.Name, call.ID)
		}
	}
	if p.Compact && len(p.open) > 0 {
		return coded("compaction_incomplete_turn", "compaction: the `%s` call %s has no result", p.open[0].Name, p.open[0].ID)
	}
	return nil
}

// declares reports whether the request has the server tool that a call names.
// Code also runs for tools that it may call, and for the web tools that filter.
func (r *Request) declares(name string) bool {
	if strings.HasPrefix(name, "tool_search_tool") { // a replayed recording may have used the other kind
		return r.HasTool("tool_search_tool_regex") || r.HasTool("tool_search_tool_bm25")
	}
	return r.HasTool(name) || strings.HasSuffix(name, codeTool) &&
		(r.toolset.hosted || r.HasTool(codeTool) || r.HasTool(searchTool) || r.HasTool("web_fetch"))
}
