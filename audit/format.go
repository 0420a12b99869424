package audit

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
	"github.com/tidwall/gjson"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/spell"
	"github.com/reckon/reckon/record"
)

// The wording that every form of a report shares.

func number(n int) string { return humanize.Comma(int64(n)) }

func cost(s record.Spend) string {
	if s.Unpriced {
		return "price unknown"
	}
	return spell.Cost(s.USD, s.Estimated)
}

func date(t time.Time) string { return t.Format("2 Jan 2006, 15:04:05 MST") }

// words turns an identifier, such as a status, into prose.
func words[S ~string](s S) string { return strings.ReplaceAll(string(s), "_", " ") }

// join lists the facts that are not empty.
func join(facts ...string) string {
	return strings.Join(slices.DeleteFunc(facts, func(s string) bool { return s == "" }), " · ")
}

// when returns text if ok.
func when(ok bool, text string) string {
	if ok {
		return text
	}
	return ""
}

// cut returns at most n characters, the last of them a mark if text had more.
func cut(text string, n int) string {
	const mark = " [cut]"
	if utf8.RuneCountInString(text) <= n {
		return text
	}
	return fmt.Sprintf("%.*s", n-len(mark), text) + mark
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// excerpt returns the start of text, and says how much it leaves out.
func excerpt(text string, lines int) string {
	text = strings.Trim(text, "\r\n")
	all := strings.SplitN(text, "\n", lines+1)
	start := fmt.Sprintf("%.*s", lines*100, strings.Join(all[:min(lines, len(all))], "\n"))
	if len(start) == len(text) {
		return text
	}
	return start + "\n[" + spell.Count(utf8.RuneCountInString(text[len(start):]), "more character") + "]"
}

// A fact is one figure of a run.
type fact struct{ Name, Value, Detail string }

func (r *Run) spend() record.Spend {
	s := record.Spend{Usage: r.Usage, SavedUSD: r.SavedUSD, Estimated: r.CostEstimated, Unpriced: r.CostUSD == nil}
	if r.CostUSD != nil {
		s.USD = *r.CostUSD
	}
	return s
}

func (r *Run) facts() []fact {
	u := r.Usage
	saved := "saved " + spell.Dollars(r.SavedUSD)
	if r.SavedUSD < 0 {
		saved = "cost " + spell.Dollars(-r.SavedUSD) + " extra"
	}
	return []fact{
		{"Cost", cost(r.spend()), when(r.CostUSD != nil && r.UnconfirmedUSD > 0, spell.Dollars(r.ConfirmedUSD())+" confirmed")},
		{"Time", spell.Duration(r.Took), spell.Count(r.Rounds, "round")},
		{"Calls", number(r.ToolCalls), when(r.ToolErrors > 0, number(r.ToolErrors)+" failed")},
		{"Tokens in", number(u.Prompt()), when(u.CacheWrite > 0, number(u.CacheWrite)+" to cache")},
		{"Tokens out", number(u.Output), when(u.Thinking > 0, number(u.Thinking)+" thinking")},
		{"Cache hits", spell.Percent(r.CacheHitRate), when(r.SavedUSD != 0, saved)},
	}
}

func (r *Run) describe() string {
	return join(r.Model, when(r.Depth != "", "depth "+string(r.Depth)), date(r.Started))
}

func (r *Report) describe() string {
	return join(spell.Count(len(r.Runs), "run"), cost(r.Total), tokens(r.Total.Usage))
}

func tokens(u claude.Usage) string {
	return number(u.Prompt()) + " in" + when(u.CacheRead > 0, " ("+spell.Percent(u.HitRate())+" cached)") + " · " + number(u.Output) + " out"
}

func (r *Round) title() string {
	switch {
	case r.Discarded != "":
		return "Discarded attempt"
	case r.Compaction:
		return "Summary of the conversation"
	}
	return "Round " + number(r.Number)
}

func (r *Round) describe() string {
	if len(r.requests) == 0 {
		return "no reply yet"
	}
	unusual := r.StopReason != claude.StopToolUse && r.StopReason != claude.StopEndTurn
	return join(when(r.Took > 0, spell.Duration(r.Took)), tokens(r.Spend.Usage), cost(r.Spend), when(unusual, words(r.StopReason)))
}

func (c *Call) describe() string {
	state := words(c.State)
	switch c.State {
	case CallDone:
		state = ""
	case CallBegun:
		state = "no result yet"
	case CallAwaiting:
		if c.External {
			state = "awaiting an answer"
		}
	}
	var subagents string
	if c.Subagents > 1 { // one has its own lines
		subagents = spell.Count(c.Subagents, "subagent")
		if c.Spend != nil {
			subagents = join(subagents, cost(*c.Spend))
		}
	}
	return join(state, when(c.Approval == record.Approved, "approved"), when(c.OnServer, "on the server"), subagents,
		when(len(c.Calls) > 0, spell.Count(len(c.Calls), "call")), when(c.Took > 0, spell.Duration(c.Took)))
}

// A source is text in a language, which may be "".
type source struct{ Language, Text string }

// sources returns the input of a call as people would write it: SQL or code by
// itself, and then the rest as JSON.
func (c *Call) sources() (all []source) {
	var rest []string
	input := gjson.ParseBytes(c.Input)
	if !input.IsObject() {
		return []source{{"json", string(c.Input)}}
	}
	input.ForEach(func(key, value gjson.Result) bool {
		if language := map[string]string{"sql": "sql", "code": "python"}[key.Str]; language != "" && strings.TrimSpace(value.Str) != "" {
			all = append(all, source{language, strings.Trim(value.Str, "\r\n")})
		} else {
			rest = append(rest, key.Raw+": "+value.Raw)
		}
		return true
	})
	if len(rest) > 0 {
		all = append(all, source{"json", "{" + strings.Join(rest, ", ") + "}"})
	}
	return all
}

// gist returns the start of the input, on one line.
func (c *Call) gist() string {
	return oneLine(fmt.Sprintf("%.200s", append(c.sources(), source{})[0].Text))
}

func (r *Run) answerTitle() string {
	return "Answer" + when(r.Status != reckon.Done, " so far")
}
