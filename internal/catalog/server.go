package catalog

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/spend"
	"github.com/reckon/reckon/internal/wire"
)

const (
	advisorBeta   = "advisor-tool-2026-03-01"
	advisorUses   = 2
	advisorTokens = 4096
	// Allowances, in tokens, for results whose size the API does not bound.
	serverResult = 10_000
	webResult    = 20_000 // a recorded search has 17,000
	mostUses     = 100
)

// A serverUse is one use of the server's tool of that name.
type serverUse struct {
	spend.ServerUse
	tool string
}

// ServerUses returns the uses of server tools that a request without the withheld ones must be able to pay for.
func (c *Catalog) ServerUses(withheld []string) (uses []spend.ServerUse) {
	for _, use := range c.uses {
		if !slices.Contains(withheld, use.tool) {
			uses = append(uses, use.ServerUse)
		}
	}
	return uses
}

// addServerTools declares the tools that the API runs itself.
func (c *Catalog) addServerTools(cfg *Config, prefix *claude.Prefix) error {
	definitions := slices.Clone(cfg.ServerTools)
	if cfg.HostedCode {
		definitions = append(definitions, json.RawMessage(`{"type":"`+codeCaller+`","name":"code_execution"}`))
	}
	if cfg.Advisor != "" {
		definition, _ := Encode(map[string]any{"type": "advisor_20260301", "name": "advisor", "model": cfg.Advisor, "max_uses": advisorUses, "max_tokens": advisorTokens})
		definitions = append(definitions, definition)
	}
	for _, raw := range definitions {
		definition := jsontext.Value(slices.Clone(raw))
		d := gjson.ParseBytes(raw)
		kind, name := d.Get("type").Str, d.Get("name").Str
		if definition.Compact() != nil || kind == "" || d.Get("cache_control").Exists() {
			return fmt.Errorf("a server tool is a JSON object with a type and no cache_control, not %.60s", raw)
		}
		if name != "" && (c.byName[name] != nil || slices.Contains(c.server, name)) {
			return fmt.Errorf("two tools are named %s", name)
		}
		if strings.HasPrefix(kind, "web_fetch_") && !d.Get("max_content_tokens").Exists() {
			definition, _ = sjson.SetBytes(definition, "max_content_tokens", webResult) // it is an object
		}
		prefix.Tools = append(prefix.Tools, json.RawMessage(definition))
		c.server = append(c.server, name)

		use, uses := spend.ServerUse{Result: serverResult}, int(d.Get("max_uses").Int())
		switch {
		case strings.HasPrefix(kind, "advisor_"):
			advisor, _ := claude.Lookup(d.Get("model").Str, cfg.Models...)
			if advisor.Price == nil {
				return fmt.Errorf("the price of the advisor %q is unknown", d.Get("model").Str)
			}
			use.Advisor, use.Result = &advisor, int(d.Get("max_tokens").Int())
			if use.Result <= 0 {
				use.Result = advisor.MaxOutput
			}
			use.Caches = d.Get("caching").IsObject()
			if !slices.Contains(prefix.Betas, advisorBeta) {
				prefix.Betas = append(prefix.Betas, advisorBeta)
			}
		case strings.HasPrefix(kind, "web_search_"):
			use.Searches, use.Result = 1, webResult
		case strings.HasPrefix(kind, "web_fetch_"):
			use.Result = max(int(d.Get("max_content_tokens").Int()), webResult)
		default: // it has no limit of uses, so allow for one
			uses = 1
		}
		if uses < 1 || uses > mostUses {
			return fmt.Errorf("server tool %s needs a max_uses from 1 to %d, so that the cap can allow for it", kind, mostUses)
		}
		for i := range uses {
			if wire.IsWebTool(raw) {
				use.WebUse = i + 1
			}
			c.uses = append(c.uses, serverUse{use, name})
		}
	}
	return nil
}
