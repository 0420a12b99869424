package wire

import (
	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/claude"
)

// A Pass is one run of a model within a request. Server tools, an advisor and
// compaction each add passes.
type Pass struct {
	Model string // empty for the model of the request
	Main  bool   // it continued the conversation itself
	Usage claude.Usage
}

// meter follows the usage fields of a stream, where each report replaces the
// counts that it names.
type meter struct {
	claude.Usage
	write5m int
}

func (m *meter) set(key string, v gjson.Result) {
	if v.Type == gjson.Null {
		return
	}
	switch key {
	case "input_tokens":
		m.Input = count(v)
	case "output_tokens":
		m.Output = count(v)
	case "cache_read_input_tokens":
		m.CacheRead = count(v)
	case "cache_creation_input_tokens":
		m.CacheWrite = count(v)
	case "cache_creation":
		m.write5m, m.CacheWrite1h = count(v.Get("ephemeral_5m_input_tokens")), count(v.Get("ephemeral_1h_input_tokens"))
	case "output_tokens_details":
		m.Thinking = count(v.Get("thinking_tokens"))
	case "server_tool_use":
		m.WebSearches = count(v.Get("web_search_requests"))
	}
}

func count(v gjson.Result) int { return int(min(max(v.Int(), 0), 1<<30)) }

// usage returns the counts. Only the first report splits cache writes by
// lifetime, so later writes are taken to have the lifetime that was asked for.
func (m *meter) usage(longCache bool) claude.Usage {
	u := m.Usage
	if longCache {
		u.CacheWrite1h = max(u.CacheWrite-m.write5m, 0)
	}
	u.CacheWrite1h = min(u.CacheWrite1h, u.CacheWrite)
	return u
}
