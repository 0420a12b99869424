package claude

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
	BatchFactor    = 0.5  // on tokens, in a Message Batch
	USOnlyFactor   = 1.1  // on tokens, when inference is kept in the United States
)

// Cost returns what the tokens of u cost, in dollars.
func (p *Price) Cost(u Usage) float64 {
	return (float64(u.Input)*p.Input + float64(u.Output)*p.Output + float64(u.CacheRead)*p.CacheRead +
		float64(u.CacheWrite-u.CacheWrite1h)*p.Write5m + float64(u.CacheWrite1h)*p.Write1h) / 1e6
}
