package claude

import "github.com/tidwall/gjson"

// Usage counts tokens. Input, CacheRead and CacheWrite do not overlap.
type Usage struct {
	Input        int `json:"input_tokens"`
	Output       int `json:"output_tokens"`
	Thinking     int `json:"thinking_tokens"` // part of Output
	CacheRead    int `json:"cache_read_tokens"`
	CacheWrite   int `json:"cache_write_tokens"`
	CacheWrite1h int `json:"cache_write_1h_tokens,omitempty"` // part of CacheWrite
	WebSearches  int `json:"web_searches,omitempty"`
}

// Prompt returns all the tokens that were read, from the cache or not.
func (u Usage) Prompt() int { return u.Input + u.CacheRead + u.CacheWrite }

// HitRate returns the share of the prompt that came from the cache.
func (u Usage) HitRate() float64 { return float64(u.CacheRead) / float64(max(u.Prompt(), 1)) }

// Add returns the sum of u and v.
func (u Usage) Add(v Usage) Usage {
	return Usage{
		u.Input + v.Input, u.Output + v.Output, u.Thinking + v.Thinking, u.CacheRead + v.CacheRead,
		u.CacheWrite + v.CacheWrite, u.CacheWrite1h + v.CacheWrite1h, u.WebSearches + v.WebSearches,
	}
}

// Charges that do not depend on the model.
const (
	WebSearchPrice = 0.01 // dollars a search
	USOnlyFactor   = 1.1  // on tokens, when inference is kept in the United States
)

// Cost returns what the tokens of u cost, in dollars.
func (p *Price) Cost(u Usage) float64 {
	return (float64(u.Input)*p.Input + float64(u.Output)*p.Output + float64(u.CacheRead)*p.CacheRead +
		float64(u.CacheWrite-u.CacheWrite1h)*p.Write5m + float64(u.CacheWrite1h)*p.Write1h) / 1e6
}

// A Pass is one run of a model within a request. Server tools, an advisor and
// compaction each add passes.
type Pass struct {
	Model string // empty for the model of the request
	Main  bool   // it continued the conversation itself
	Usage Usage
}

// meter follows the usage fields of a stream, where each report replaces the
// counts that it names.
type meter struct {
	Usage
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
func (m *meter) usage(longCache bool) Usage {
	u := m.Usage
	if longCache {
		u.CacheWrite1h = max(u.CacheWrite-m.write5m, 0)
	}
	u.CacheWrite1h = min(u.CacheWrite1h, u.CacheWrite)
	return u
}
