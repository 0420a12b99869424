// Package claude describes Anthropic's models: what each accepts and costs, the
// usage and errors that the API reports, and the blocks that a record stores.
package claude

import (
	"slices"
	"strings"
	"time"
)

// A Mode is a value of the request's thinking.type.
type Mode string

// The thinking modes.
const (
	Adaptive     Mode = "adaptive"      // the model decides, guided by an [Effort]
	Enabled      Mode = "enabled"       // bounded by budget_tokens
	Disabled     Mode = "disabled"      // no thinking
	BetweenTools Mode = "between_tools" // thinking only after tool results
)

// An Effort is a value of the request's output_config.effort.
type Effort string

// The effort levels, lowest first.
const (
	Low    Effort = "low"
	Medium Effort = "medium"
	High   Effort = "high"
	XHigh  Effort = "xhigh"
	Max    Effort = "max"
)

// A Model says what one model accepts and what it costs. Its slices and
// prices are shared with the table: replace them, never edit them in place.
type Model struct {
	ID   string `json:"id"`
	Line string `json:"line,omitempty"` // fable, opus, sonnet or haiku; empty if it is not Claude

	Modes           []Mode   `json:"modes,omitempty"`
	ThinksByDefault bool     `json:"thinks_by_default,omitempty"` // with no thinking field; it can then be off only up to High
	Efforts         []Effort `json:"efforts,omitempty"`           // lowest first
	DefaultEffort   Effort   `json:"default_effort,omitempty"`
	HidesThinking   bool     `json:"hides_thinking,omitempty"` // unless a display is asked for
	Interleaves     bool     `json:"interleaves,omitempty"`    // in Enabled mode, with the beta
	BindsThinking   bool     `json:"binds_thinking,omitempty"` // a signature is checked against its prefix

	ForcedTools    bool `json:"forced_tools,omitempty"`    // tool_choice any and tool, outside Enabled mode
	Prefill        bool `json:"prefill,omitempty"`         // a request may end on assistant text
	SystemMessages bool `json:"system_messages,omitempty"` // role "system" inside messages
	MessageEffort  bool `json:"message_effort,omitempty"`  // effort can change without losing the cache
	HostedCode     bool `json:"hosted_code,omitempty"`     // programmatic tool calling
	Compaction     bool `json:"compaction,omitempty"`      // on demand

	Context   int `json:"context"`             // tokens in the window
	MaxOutput int `json:"max_output"`          // the largest max_tokens
	MinCache  int `json:"min_cache,omitempty"` // the shortest prefix that is cached; 0 if nothing is

	Price     *Price `json:"price,omitempty"`      // nil if unknown
	LongPrice *Price `json:"long_price,omitempty"` // for prompts over LongAbove tokens
	LongAbove int    `json:"long_above,omitempty"`

	Retires time.Time `json:"retires,omitzero"` // zero until a date is announced
}

// A Price is in US dollars per million tokens.
type Price struct {
	Input     float64 `json:"input"`
	Output    float64 `json:"output"`
	Write5m   float64 `json:"cache_write_5m"`
	Write1h   float64 `json:"cache_write_1h"`
	CacheRead float64 `json:"cache_read"`
}

// IsClaude reports whether m is one of Anthropic's models. Any other gets
// plain requests: no betas, cache markers or signed thinking.
func (m Model) IsClaude() bool { return m.Line != "" }

// Supports reports whether m accepts a thinking mode.
func (m Model) Supports(mode Mode) bool { return slices.Contains(m.Modes, mode) }

// Retired reports whether m is no longer served at time now.
func (m Model) Retired(now time.Time) bool { return !m.Retires.IsZero() && !now.Before(m.Retires) }

// PriceAt returns the price for a prompt of that many tokens, or nil if it is unknown.
func (m Model) PriceAt(prompt int) *Price {
	if m.LongPrice != nil && prompt > m.LongAbove {
		return m.LongPrice
	}
	return m.Price
}

// Models returns the built-in table, newest first within each line.
func Models() []Model { return slices.Clone(table) }

// Lookup finds a model's row in extra, then in the built-in table. Aliases, dated
// ids and those of the clouds and of gateways resolve to the row of the plain id.
func Lookup(id string, extra ...Model) (Model, bool) {
	for _, rows := range [][]Model{extra, table} {
		if i := slices.IndexFunc(rows, func(m Model) bool { return m.ID == id }); i >= 0 {
			return rows[i], true
		}
		if len(rows) == 0 {
			continue
		}
		plain := plainID(id)
		if i := slices.IndexFunc(rows, func(m Model) bool { return plainID(m.ID) == plain }); i >= 0 {
			return rows[i], true
		}
	}
	return Model{}, false
}

// Guess returns a row for a model that [Lookup] does not know: for Claude, the
// abilities of the newest model of its line that is no newer than the id says;
// otherwise those of a plain server. The price is unknown.
func Guess(id string) Model {
	name, ok := strings.CutPrefix(plainID(id), "claude-")
	if !ok {
		return Model{ID: id, Modes: []Mode{Enabled, Disabled}, Context: 32_768, MaxOutput: 8_192}
	}
	m, _ := Lookup(DefaultModel)
	line, wanted := strings.Replace(name, "mythos", "fable", 1), version(id)
	for _, row := range table {
		if strings.Contains(line, row.Line) {
			m = row
			if wanted == 0 || version(row.ID) <= wanted {
				break
			}
		}
	}
	m.ID, m.Price, m.LongPrice, m.Retires = id, nil, nil, time.Time{}
	return m
}

// Outranks reports whether m is of a more capable line than other or, as far
// as their ids show, newer within the same line.
func (m Model) Outranks(other Model) bool {
	if lines := []string{"haiku", "sonnet", "opus", "fable"}; m.Line != other.Line {
		return slices.Index(lines, m.Line) > slices.Index(lines, other.Line)
	}
	return version(other.ID) > 0 && version(m.ID) > version(other.ID)
}
