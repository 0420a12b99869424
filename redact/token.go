package redact

import "strings"

// A provider describes keys that have a prefix, and then at least length bytes
// of a class.
type provider struct {
	prefix string
	length int
	body   class
	random bool // words may begin so too, so the body must look random
}

// providers are grouped by how the prefix ends, which keeps the filter sharp.
var providers = [...][]provider{
	dashRule: {
		{"sk-ant-", 8, base64URL, false}, // Anthropic
		{"sk-", 20, base64URL, true},     // OpenAI, OpenRouter, DeepSeek and others
		{"xai-", 32, alnum, false},
		{"pplx-", 32, alnum, false},     // Perplexity
		{"glpat-", 20, hostname, false}, // GitLab
		{"xoxb-", 10, base64URL, true},  // Slack
		{"xoxp-", 10, base64URL, true},
		{"xoxa-", 10, base64URL, true},
		{"xoxs-", 10, base64URL, true},
		{"xoxr-", 10, base64URL, true},
		{"xapp-", 20, base64URL, true},
		{"pypi-", 50, base64URL, true},
		{"GOCSPX-", 20, base64URL, false}, // Google OAuth
		{"AGE-SECRET-KEY-", 40, alnum, false},
	},
	underscoreRule: {
		{"ghp_", 20, alnum, false}, // GitHub
		{"gho_", 20, alnum, false},
		{"ghu_", 20, alnum, false},
		{"ghs_", 20, hostname, true},
		{"ghr_", 20, alnum, false},
		{"github_pat_", 20, base64URL, true},
		{"sk_live_", 10, alnum, false}, // Stripe
		{"sk_test_", 16, alnum, false},
		{"rk_live_", 10, alnum, false},
		{"rk_test_", 16, alnum, false},
		{"whsec_", 20, base64, false},
		{"hf_", 30, alnum, false},  // Hugging Face
		{"gsk_", 30, alnum, false}, // Groq
		{"npm_", 30, alnum, false},
		{"dop_v1_", 30, alnum, false},      // DigitalOcean
		{"shpat_", 30, alnum, false},       // Shopify
		{"dckr_pat_", 20, base64URL, true}, // Docker
	},
	otherTokenRule: {
		{"AKIA", 16, upper | digit, false}, // AWS
		{"ASIA", 16, upper | digit, true},
		{"ABSK", 60, base64, false},    // Bedrock
		{"AIza", 30, base64URL, false}, // Google
		{"ya29.", 20, hostname, false},
		{"SG.", 40, hostname, true},   // SendGrid
		{"hvs.", 24, base64URL, true}, // Vault
		{"dapi", 32, hex, false},      // Databricks
		{"hooks.slack.com/services/", 20, base64, false},
	},
}

// token matches a key whose prefix ends at i.
func (t *text) token(i int, list []provider) span {
	for _, p := range list {
		start := i - len(p.prefix)
		if start < 0 || t.s[start] != p.prefix[0] || t.s[start:i] != p.prefix || !t.startsWord(start) {
			continue
		}
		head := t.s[i:t.run(i, p.body, glance)]
		if len(head) >= p.length && (!p.random || looksRandom(head)) {
			return span{start, t.trim(i, t.run(i, p.body, unbounded)), credential}
		}
	}
	return span{}
}

// jwt matches a JSON Web Token, whose first part is base64 for `{"…`.
func (t *text) jwt(i int) span {
	start := i - len("eyJ")
	if !t.has(start, "eyJ") || !t.startsWord(start) {
		return span{}
	}
	header := t.run(i, base64URL, unbounded)
	if header-i < 7 || t.at(header) != '.' {
		return span{end: header}
	}
	end := t.trim(i, t.run(header, base64URL|dot, unbounded))
	if end-header < 4 {
		return span{end: header}
	}
	return span{start, end, credential}
}

// bearer matches the token after "Bearer", but not the bonds.
func (t *text) bearer(i int) span {
	if !t.hasFold(i-len("bearer"), "bearer") {
		return span{}
	}
	start := t.run(i, blank, 8)
	if start == i {
		return span{}
	}
	end := t.trim(start, t.tokenEnd(start))
	if end-start < 6 || !looksRandom(t.s[start:end]) {
		return span{}
	}
	return span{start, end, credential}
}

// tokenEnd returns the end of the token of an Authorization header at i.
func (t *text) tokenEnd(i int) int {
	for {
		i = t.run(i, hostname|base64Sign, unbounded)
		if strings.IndexByte("~:%|", t.at(i)) < 0 && !t.has(i, `\/`) {
			return i
		}
		i++
	}
}
