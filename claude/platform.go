package claude

import "github.com/anthropics/anthropic-sdk-go/v2/option"

// A Platform is a cloud that serves Claude, and what it offers beyond plain messages.
type Platform struct {
	Name    string
	Options []option.RequestOption // the SDK's endpoint and credentials for it
	Keys    []string               // those credentials that are known, to keep out of records

	HostedCode  bool // programmatic tool calling
	ToolChanges bool // a system message can add a tool
	Compaction  bool // on demand
	Advisor     bool
	ModelsAPI   bool
	CountTokens bool

	NoWebTools bool // it has neither web search nor web fetch
	NoPings    bool // a reply can be silent for as long as the model thinks
	Regional   bool // the endpoint keeps requests in one area, which costs more
}
