package transcript

import (
	"encoding/json"
	"slices"

	"github.com/tidwall/sjson"

	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/internal/wire"
)

// hostedCode is the name of the server's tool that runs code.
const hostedCode = "code_execution"

// Withheld returns the names of the server's tools that requests leave out.
func (t *Transcript) Withheld() []string { return t.withheld }

// withhold leaves those tools of the server out of requests, and brings back any others.
func (t *Transcript) withhold(names []string) {
	before := prefixBound(t.prefix)
	t.withheld = names
	t.restrict()
	t.size.fresh += max(prefixBound(t.prefix)-before, 0)
}

// without returns p less those tools of the server. Without hosted code, no other tool may name it as a caller.
func without(p claude.Prefix, withheld []string) claude.Prefix {
	less := func(tools []json.RawMessage) (kept []json.RawMessage) {
		for _, tool := range tools {
			switch ours := !wire.IsServerTool(tool); {
			case ours && slices.Contains(withheld, hostedCode):
				direct, _ := sjson.DeleteBytes(tool, "allowed_callers") // the path is sound
				kept = append(kept, direct)
			case ours || !slices.Contains(withheld, wire.ToolName(tool)):
				kept = append(kept, tool)
			}
		}
		return kept
	}
	p.Tools, p.Deferred = less(p.Tools), less(p.Deferred)
	return p
}
