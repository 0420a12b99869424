package mcp

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"unicode"
)

// longestName is the least of the limits of the API, the clouds and other MCP clients.
const longestName = 64

// An origin is a tool as its server knows it.
type origin struct{ server, tool string }

// localNames returns a name for each tool that is legal for the API and in
// Python. Tools that would share a name all get a digest of their origin, so
// that no name depends on their order or passes from one tool to another.
func localNames(origins []origin) map[origin]string {
	uses := map[string]int{}
	for _, o := range origins {
		uses[o.plain()]++
		uses[o.digested()]++
	}
	names := make(map[origin]string, len(origins))
	for _, o := range origins {
		names[o] = o.plain()
		if uses[o.plain()] > 1 || len(o.plain()) > longestName {
			names[o] = o.digested()
		}
	}
	return names
}

func (o origin) plain() string {
	name := identifier(o.server) + "__" + identifier(o.tool)
	if !unicode.IsLetter(rune(name[0])) {
		return "mcp_" + name
	}
	return name
}

func (o origin) digested() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q%q", o.server, o.tool))
	name, suffix := o.plain(), fmt.Sprintf("_%x", sum[:4])
	return name[:min(len(name), longestName-len(suffix))] + suffix
}

// identifier replaces all but ASCII letters and digits by underscores.
func identifier(s string) string {
	return strings.Map(func(r rune) rune {
		if r <= unicode.MaxASCII && (unicode.IsLetter(r) || unicode.IsDigit(r)) {
			return r
		}
		return '_'
	}, s)
}
