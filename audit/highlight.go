package audit

import (
	"html/template"
	"regexp"
	"strings"
	"sync"
)

// A lexer colours one language. The general ones cost every start of the
// command several milliseconds, and these three languages are what tools take.
type lexer struct {
	token    *regexp.Regexp // its groups are a comment, a string, a number and a word
	keywords map[string]bool
	fold     bool // keywords may be in any case
}

// An unclosed comment or string matches to the end, which keeps the time linear.
var lexers = sync.OnceValue(func() map[string]lexer {
	define := func(comment, text, keywords string, fold bool) lexer {
		l := lexer{regexp.MustCompile(`(` + comment + `)|(` + text + `)|(\d[\d_]*(?:\.\d+)?(?:[eE][-+]?\d+)?)|([\pL_][\pL\d_]*)`), map[string]bool{}, fold}
		for word := range strings.FieldsSeq(keywords) {
			l.keywords[word] = true
		}
		return l
	}
	const quoted = `"(?:[^"\\\n]|\\.)*"?`
	return map[string]lexer{
		"json": define(`[^\s\S]`, quoted, "true false null", false),
		"python": define(`#.*`, `"""(?s:.*?)(?:"""|$)|'''(?s:.*?)(?:'''|$)|'(?:[^'\\\n]|\\.)*'?|`+quoted, `False None True and as assert async await
			break class continue def del elif else except finally for from global if import in is lambda nonlocal not or pass raise return try while with yield`, false),
		"sql": define(`--.*|/\*(?s:.*?)(?:\*/|$)`, `'[^']*'?|"[^"]*"?`, `all and as asc between by case cast create cross delete desc describe distinct drop
			else end except exists explain false filter from full group having ilike in inner insert intersect interval into is join lateral left like limit not null
			nulls offset on or order outer over partition pivot qualify recursive right select set table then true union update using values when where window with`, true),
	}
})

// mostHighlighted is the longest text that is coloured, in bytes.
const mostHighlighted = 20_000

func highlight(s source) template.HTML {
	l, ok := lexers()[s.Language]
	if !ok || len(s.Text) > mostHighlighted {
		return template.HTML(template.HTMLEscapeString(s.Text))
	}
	var out strings.Builder
	from := 0
	for _, m := range l.token.FindAllStringSubmatchIndex(s.Text, -1) {
		token, after := s.Text[m[0]:m[1]], s.Text[m[1]:]
		var class string
		switch {
		case m[2] >= 0:
			class = "comment"
		case m[4] >= 0 && s.Language == "json" && strings.HasPrefix(after, ":"):
			class = "name"
		case m[4] >= 0:
			class = "string"
		case m[6] >= 0:
			class = "number"
		case l.keywords[token] || l.fold && l.keywords[strings.ToLower(token)]:
			class = "keyword"
		case strings.HasPrefix(after, "("):
			class = "name"
		default:
			continue
		}
		out.WriteString(template.HTMLEscapeString(s.Text[from:m[0]]) + `<span class="` + class + `">` + template.HTMLEscapeString(token) + `</span>`)
		from = m[1]
	}
	return template.HTML(out.String() + template.HTMLEscapeString(s.Text[from:]))
}
