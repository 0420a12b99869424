// Package pynames finds what a Python script does with names, so that a value
// can be followed from one script to the next. It matches each statement against
// patterns, and where that leaves doubt it reports a name that it need not have.
package pynames

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Names are those that a script sets and uses.
type Names struct {
	Binds   map[string]bool // it may set these, in any way
	Assigns map[string]bool // it may set these with an equals sign
	Defines map[string]bool // it sets these for certain, at its top level
	Changes map[string]bool // it may change these in place
	Free    map[string]bool // it uses these before it has defined them
}

var patterns = sync.OnceValue(func() (p struct{ token, header, name, assigned, declared, changed, saving *regexp.Regexp }) {
	const target = `[(*\s]*[\pL_][\pL\d_]*[)\s]*`
	p.token = regexp.MustCompile(`(?s)'''.*?'''|""".*?"""|'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*"|#[^\n]*|\\\r?\n|:=|[^'"#\\:;\n()\[\]{}]+|.`)
	p.header = regexp.MustCompile(`^\s*(?:async|if|elif|else|for|while|with|try|except|finally|def|class)\b`)
	p.name = regexp.MustCompile(`\.?[\pL_][\pL\d_]*`)
	p.assigned = regexp.MustCompile(`^(` + target + `(?:,` + target + `)*,?[)\s]*)(?::[^=]+)?=([^=].*)`)
	p.declared = regexp.MustCompile(`(?:\bdef|\bclass|\bas|\bglobal)\s+([\pL\d_]+)|\bfor\s+(.+?)\s+in\b|\bimport\s+(.+)|([\pL\d_]+)\s*:=`)
	p.changed = regexp.MustCompile(`^\s*(?:del\s+)?([\pL\d_]+)\s*(?:[-+*/%^|&]+=|[.\[].*(?:[^=!<>]=[^=]|\b(?:append|extend|update|insert|pop|remove|add|sort|fit|clear|setdefault)\())`)
	p.saving = regexp.MustCompile(`(?:savefig|\.to_\w+)\([^()]*$`)
	return p
})

// Read returns the names of a script.
func Read(code string) Names {
	n := Names{map[string]bool{}, map[string]bool{}, map[string]bool{}, map[string]bool{}, map[string]bool{}}
	for _, s := range statements(code) {
		n.read(s)
	}
	return n
}

func (n Names) read(s statement) {
	p := patterns()
	used, set := s.code, ""
	for m := p.assigned.FindStringSubmatch(used); m != nil; m = p.assigned.FindStringSubmatch(used) {
		set, used = set+" "+m[1], m[2]
	}
	add(n.Assigns, set)
	for _, m := range p.declared.FindAllStringSubmatch(s.code, -1) {
		declared := strings.Join(m[1:], " ")
		add(n.Binds, declared)
		if imported := m[3] != ""; imported || strings.HasPrefix(m[0], "def") {
			set, used = set+" "+declared, strings.Replace(used, m[0], "", 1)
		}
	}
	if m := p.changed.FindStringSubmatch(s.code); m != nil {
		n.Changes[m[1]] = true
	}
	for _, name := range namesIn(used + s.quoted) { // an f-string or a query may use a variable
		if !n.Defines[name] {
			n.Free[name] = true
		}
	}
	add(n.Binds, set)
	if !s.nested {
		add(n.Defines, set)
	}
}

// namesIn returns the names in text, apart from attributes.
func namesIn(text string) []string {
	return slices.DeleteFunc(patterns().name.FindAllString(text, -1), func(name string) bool { return name[0] == '.' })
}

func add(names map[string]bool, text string) {
	for _, name := range namesIn(text) {
		names[name] = true
	}
}

// A statement is a simple one, or the header of a block.
type statement struct {
	code   string // on one line, with its strings emptied
	quoted string // those strings
	nested bool   // in a block, so it may not run
}

func statements(script string) (all []statement) {
	var code, quoted strings.Builder
	var depth int // of brackets
	var nested bool
	end := func() {
		all = append(all, statement{code.String(), quoted.String(), nested})
		code.Reset()
		quoted.Reset()
	}
	startsLine := true
	for _, token := range patterns().token.FindAllString(script, -1) {
		if startsLine {
			nested, startsLine = token[0] == ' ' || token[0] == '\t', false
		}
		switch first := token[0]; {
		case first == '\'' || first == '"':
			code.WriteString("''")
			quoted.WriteString(" " + token)
		case depth == 0 && (first == '\n' || first == ';'):
			end()
			startsLine = first == '\n'
		case depth == 0 && token == ":" && patterns().header.MatchString(code.String()):
			end()
			nested = true
		case first == '#' || first == '\\' || first == '\n':
			code.WriteString(" ")
		default:
			switch first {
			case '(', '[', '{':
				depth++
			case ')', ']', '}':
				depth = max(0, depth-1)
			}
			code.WriteString(token)
		}
	}
	end()
	return all
}

// ReadsFile reports whether code may read a file, and does more than save it again.
func ReadsFile(code, file string) bool {
	parts := strings.Split(code, file)
	leads := parts[:max(0, len(parts)-1)] // what comes before each mention
	return slices.ContainsFunc(leads, func(lead string) bool { return !patterns().saving.MatchString(lead) })
}
