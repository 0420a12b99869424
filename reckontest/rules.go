package reckontest

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/claude"
)

const (
	oldVersion = "2023-06-01"
	newVersion = "2026-10-21"

	betaInterleaved = "interleaved-thinking-2025-05-14"
	betaBinding     = "thinking-binding-controls-2026-08-01"
	betaEffort      = "mid-conversation-output-config-2026-07-01"
	betaClearAt     = "mid-conversation-system-clear-at-2026-08-21"
	betaToolChanges = "mid-conversation-tool-changes-2026-07-01"
	betaInlineTools = "inline-tools-2026-09-15"
	betaCompact     = "compact-2026-09-04"
	betaThreshold   = "compact-2026-01-12"
	betaEditing     = "context-management-2025-06-27"
	betaAdvisor     = "advisor-tool-2026-03-01"
	betaThreads     = "message-threads-2026-08-12"
)

// A gatedField is unknown without one of its betas.
type gatedField struct {
	path  string
	value string // the JSON that needs the beta; empty for any
	betas []string
}

var gatedFields = []gatedField{
	{"thinking.block_binding", "", []string{betaBinding}},
	{"thinking.display", `"updates"`, []string{"thinking-display-updates-2026-08-18"}},
	{"thinking.display", `"titles"`, []string{"thinking-display-titles-2026-12-01"}},
	{"output_config.task_budget", "", []string{"task-budgets-2026-03-13"}},
	{"compaction", "", []string{betaCompact}},
	{"context_management", "", []string{betaEditing, betaThreshold}},
	{"speed", `"fast"`, []string{"fast-mode-2026-02-01"}},
	{"thread", "", []string{betaThreads}},
	{"fallbacks", "", []string{"server-side-fallback-2026-07-01", "server-side-fallback-2026-06-01"}},
	{"mcp_servers", "", []string{"mcp-client-2025-04-04", "mcp-client-2025-11-20", "mcp-client-2026-09-15", "mcp-client-2026-11-21"}},
}

// otherBetas are known, and gate nothing or something other than a field.
var otherBetas = []string{
	betaInterleaved, betaEffort, betaClearAt, betaToolChanges, betaInlineTools, betaAdvisor, "output-300k-2026-03-24",
	"thinking-token-count-2026-05-13", "files-api-2025-04-14", "code-execution-2025-05-22",
	"structured-outputs-2025-11-13", "context-1m-2025-08-07", "output-128k-2025-02-19", "prompt-caching-2024-07-31",
	"extended-cache-ttl-2025-04-11", "cache-diagnosis-2026-04-07", "pdfs-2024-09-25", "token-counting-2024-11-01",
	"token-efficient-tools-2025-02-19", "model-context-window-exceeded-2025-08-26", "skills-2025-10-02",
	"computer-use-2025-01-24", "computer-use-2025-11-24", "fallback-credit-2026-07-01", "tool-search-tool-2025-10-19",
}

// admit checks the headers, which every endpoint does.
func (s *Server) admit(r *Request) error {
	r.Betas = betasOf(r.Header)
	key := cmp.Or(r.Header.Get("X-Api-Key"), strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	switch {
	case s.config.Key != "" && key == "":
		return refuse(http.StatusUnauthorized, "x-api-key header is required")
	case s.config.Key != "" && key != s.config.Key:
		return refuse(http.StatusUnauthorized, "invalid x-api-key")
	case r.version() == "":
		return invalid("anthropic-version: header is required")
	case r.version() != oldVersion && r.version() != newVersion:
		return invalid("anthropic-version: %q is not a valid version", r.version())
	}
	for _, beta := range r.Betas {
		gates := func(f gatedField) bool { return slices.Contains(f.betas, beta) }
		if !s.config.SkipBetas && !slices.Contains(otherBetas, beta) && !slices.ContainsFunc(gatedFields, gates) {
			return invalid("Unexpected value(s) `%s` for the `anthropic-beta` header.", beta)
		}
	}
	return s.checkWorkspace(r)
}

func betasOf(h http.Header) (betas []string) {
	for _, list := range h.Values("Anthropic-Beta") {
		betas = append(betas, strings.Fields(strings.ReplaceAll(list, ",", " "))...)
	}
	return betas
}

func (r *Request) version() string { return r.Header.Get("Anthropic-Version") }

// unlocked reports whether a request may use what any of the betas gates.
func (s *Server) unlocked(r *Request, betas ...string) bool {
	return s.config.SkipBetas || slices.ContainsFunc(betas, func(beta string) bool {
		return slices.Contains(r.Betas, beta) && !slices.Contains(s.config.UnknownBetas, beta)
	})
}

func (s *Server) lookUp(r *Request, id string) (claude.Model, error) {
	model, ok := claude.Lookup(id, s.config.Models...)
	if !ok || model.Retired(r.Time) && !s.config.SkipRetirement {
		return model, refuse(http.StatusNotFound, "model: %s", id)
	}
	return model, nil
}

func (s *Server) checkModel(r *Request) (err error) {
	if r.model, err = s.lookUp(r, r.Model); err != nil {
		return err
	}
	switch {
	case r.MaxTokens > r.model.MaxOutput:
		return invalid("max_tokens: %d > %d, which is the maximum allowed number of output tokens for %s", r.MaxTokens, r.model.MaxOutput, r.Model)
	case r.model.IsClaude():
		return nil
	case len(r.Betas) > 0 || r.version() != oldVersion:
		return invalid("%s is not Claude: it takes version %s and no betas", r.Model, oldVersion)
	}
	return nil
}

func (s *Server) checkGates(r *Request) error {
	for _, f := range gatedFields {
		if v := r.get(f.path); present(v) && (f.value == "" || f.value == v.Raw) && !s.unlocked(r, f.betas...) {
			return extraInput(f.path)
		}
	}
	return nil
}

func checkSettings(r *Request) error {
	format, budget := r.get("output_config.format"), r.get("output_config.task_budget")
	switch {
	case r.get("container").IsObject() && !slices.Contains(r.Betas, "skills-2025-10-02"):
		return invalid("container: Input should be a valid string")
	case r.MaxTokens < 0:
		return invalid("max_tokens: Input should be greater than or equal to 0")
	case r.MaxTokens == 0 && !r.counting() && (r.Stream || r.Budget > 0 || present(format) || r.forcesTool()):
		return invalid("max_tokens: 0 cannot be used with streaming, a thinking budget, an output format or a forced tool")
	case present(budget) && budget.Get("total").Int() < 20_000:
		return invalid("output_config.task_budget.total: Input should be greater than or equal to 20000")
	}
	if present(format) {
		err := cmp.Or(checkFields(format, "type:s! schema:d!", false), oneOf("type", format.Get("type"), "json_schema"))
		if err != nil {
			return under("output_config.format", err)
		}
	}
	return under("output_config", checkFields(r.get("output_config"), "effort:s format:d task_budget:d", false))
}

// checkEdits checks context_management, which has no further effect here.
func (s *Server) checkEdits(r *Request) error {
	for i, edit := range r.get("context_management.edits").Array() {
		kind, beta := edit.Get("type").Str, betaEditing
		if kind == "compact_20260112" {
			beta = betaThreshold
		}
		switch trigger := edit.Get("trigger.value"); {
		case !s.unlocked(r, beta), beta == betaEditing && kind != "clear_tool_uses_20250919" && kind != "clear_thinking_20251015":
			return invalid("context_management.edits.%d: Input tag '%s' does not match any of the expected tags", i, kind)
		case kind == "clear_thinking_20251015" && i > 0:
			return invalid("context_management.edits.%d: %s must be the first edit", i, kind)
		case beta == betaThreshold && present(trigger) && trigger.Int() < 50_000:
			return invalid("context_management.edits.%d.trigger.value: Input should be greater than or equal to 50000", i)
		}
	}
	return nil
}

func (r *Request) forcesTool() bool {
	choice := r.get("tool_choice.type").Str
	return choice == "any" || choice == "tool"
}

// topEffort is the effort before any message changes it.
func (r *Request) topEffort() claude.Effort {
	return cmp.Or(claude.Effort(strings.Clone(r.get("output_config.effort").Str)), r.model.DefaultEffort)
}

func (s *Server) interleaves(r *Request) bool {
	return r.Thinking != claude.Enabled || !r.model.IsClaude() || r.model.Interleaves && s.unlocked(r, betaInterleaved)
}

func (s *Server) checkThinking(r *Request) error {
	r.Thinking, r.Effort = claude.Disabled, r.topEffort()
	if r.model.ThinksByDefault {
		r.Thinking = claude.Adaptive
	}
	if thinking := r.get("thinking"); present(thinking) {
		r.Thinking = claude.Mode(strings.Clone(thinking.Get("type").Str))
		if err := checkMode(r, thinking); err != nil {
			return err
		}
	}
	if present(r.get("output_config.effort")) {
		if err := checkEffort(r, r.Effort); err != nil {
			return err
		}
	}
	switch {
	case r.Thinking == claude.Enabled && r.Budget < 1024:
		return invalid("thinking.enabled.budget_tokens: Input should be greater than or equal to 1024")
	case r.Thinking == claude.Enabled && r.Budget >= r.MaxTokens && !r.counting() && !s.interleaves(r):
		return invalid("`max_tokens` must be greater than `thinking.budget_tokens`.")
	case r.forcesTool() && !r.model.ForcedTools:
		return invalid(`tool_choice: type "tool" and "any" are not supported for this model.`)
	case r.forcesTool() && r.Thinking == claude.Enabled:
		return invalid("Thinking may not be enabled when tool_choice forces tool use.")
	}
	return checkSampling(r)
}

func checkMode(r *Request, thinking gjson.Result) error {
	shape := "type:s!"
	switch r.Thinking {
	case claude.Adaptive:
		shape += " display:s block_binding:d"
	case claude.Enabled:
		shape += " display:s block_binding:d budget_tokens:i!"
	}
	err := cmp.Or(
		oneOf("type", thinking.Get("type"), "adaptive", "enabled", "disabled", "between_tools"),
		under(string(r.Thinking), checkFields(thinking, shape, false)),
		oneOf("display", thinking.Get("display"), "summarized", "omitted", "updates", "titles"),
		oneOf("block_binding.prefix_mismatch_behavior", thinking.Get("block_binding.prefix_mismatch_behavior"), "error", "drop_block"),
	)
	switch {
	case thinking.Get("display").Str == "titles" && release(r.model) < 56:
		return invalid(`thinking.display: "titles" is not supported for this model.`)
	case err != nil || r.model.Supports(r.Thinking):
		return under("thinking", err)
	case r.Thinking == claude.Adaptive:
		return invalid("adaptive thinking is not supported on this model")
	case r.Thinking == claude.Disabled && r.model.Supports(claude.BetweenTools):
		return invalid(`To turn thinking off on this model, send "thinking.type.between_tools".`)
	}
	return invalid(`"thinking.type.%s" is not supported for this model.`, r.Thinking)
}

func (r *Request) thinkingOff() bool {
	return r.Thinking == claude.Disabled || r.Thinking == claude.BetweenTools
}

func checkEffort(r *Request, effort claude.Effort) error {
	var levels []string
	for _, level := range r.model.Efforts {
		levels = append(levels, string(level))
	}
	slices.Sort(levels)
	switch {
	case len(levels) == 0:
		return invalid("This model does not support the effort parameter.")
	case !slices.Contains(r.model.Efforts, effort):
		return invalid("This model does not support effort level '%s'. Supported levels: %s.", effort, strings.Join(levels, ", "))
	// Of the models that think by default, only Sonnet 5 can be off at any effort.
	case r.thinkingOff() && r.model.ThinksByDefault && r.model.ID != "claude-sonnet-5" && (effort == claude.XHigh || effort == claude.Max):
		return invalid("Effort level '%s' is not supported when thinking is disabled on this model.", effort)
	}
	return nil
}

func checkSampling(r *Request) error {
	for _, name := range []string{"temperature", "top_p", "top_k"} {
		v := r.get(name)
		usual := name != "top_k" && v.Num == 1
		switch {
		case !present(v):
		case r.version() == newVersion:
			return extraInput(name)
		case name != "top_k" && (v.Num < 0 || v.Num > 1):
			return invalid("%s: range: 0..1", name)
		case !usual && r.model.IsClaude() && !r.model.Supports(claude.Enabled):
			return invalid("`%s` is not supported for this model.", name)
		case !usual && !r.thinkingOff() && (name != "top_p" || v.Num < 0.95):
			return invalid("`%s` may not be set to %s when thinking is enabled.", name, v.Raw)
		}
	}
	return nil
}
