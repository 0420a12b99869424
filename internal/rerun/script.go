package rerun

import (
	"regexp"
	"strings"
	"sync"
)

// A script is what Python code does with names. It is read line by line, not
// parsed, and where that leaves doubt a script is run that need not have been.
type script struct {
	binds   map[string]bool // it may set these
	defines map[string]bool // it sets these for certain, at its top level
	changes map[string]bool // it may change these in place
	free    map[string]bool // it uses these before it has defined them
}

var patterns = sync.OnceValue(func() (p struct{ name, assigned, declared, changed *regexp.Regexp }) {
	p.name = regexp.MustCompile(`\.?[\pL_][\pL\d_]*`)
	p.assigned = regexp.MustCompile(`^\s*([\pL\d_, ()*]+?)\s*(?::[^=]+)?=([^=].*)`)
	p.declared = regexp.MustCompile(`(?:\bdef|\bclass|\bas|\bglobal)\s+([\pL\d_]+)|\bfor\s+(.+?)\s+in\b|\bimport\s+(.+)|([\pL\d_]+)\s*:=`)
	p.changed = regexp.MustCompile(`^\s*(?:del\s+)?([\pL\d_]+)\s*(?:[-+*/|&]+=|[.\[].*(?:[^=!<>]=[^=]|\b(?:append|extend|update|insert|pop|remove|add|sort|fit|clear|setdefault)\())`)
	return p
})

func readScript(code string) script {
	s, p := script{map[string]bool{}, map[string]bool{}, map[string]bool{}, map[string]bool{}}, patterns()
	each := func(text string, do func(name string)) {
		for _, name := range p.name.FindAllString(text, -1) {
			if name[0] != '.' {
				do(name)
			}
		}
	}
	for line := range strings.Lines(code) {
		top := line[0] != ' ' && line[0] != '\t'
		for statement := range strings.SplitSeq(line, "; ") {
			used, set := statement, ""
			if m := p.assigned.FindStringSubmatch(statement); m != nil && !isCall(m[1]) {
				set, used = m[1], m[2]
			}
			for _, m := range p.declared.FindAllStringSubmatch(statement, -1) {
				names := strings.Join(m[1:], " ")
				if each(names, func(name string) { s.binds[name] = true }); m[3] != "" || strings.Contains(m[0], "def ") {
					set, used = set+" "+names, strings.Replace(used, strings.TrimSpace(names), "", 1)
				}
			}
			if m := p.changed.FindStringSubmatch(statement); m != nil {
				s.changes[m[1]] = true
			}
			each(used, func(name string) { s.free[name] = s.free[name] || !s.defines[name] })
			each(set, func(name string) { s.binds[name], s.defines[name] = true, s.defines[name] || top })
		}
	}
	for _, names := range []map[string]bool{s.free, s.defines} {
		for name, holds := range names {
			if !holds {
				delete(names, name)
			}
		}
	}
	return s
}

// isCall reports whether the text before an equals sign opens a call, whose keyword that is.
func isCall(before string) bool { return strings.Count(before, "(") > strings.Count(before, ")") }

// isReadBy reports whether later code may read a file, and does more than save it again.
func isReadBy(code, file string) bool {
	for line := range strings.Lines(code) {
		if strings.Contains(line, file) && !strings.Contains(line, "savefig(") && !strings.Contains(line, ".to_") {
			return true
		}
	}
	return false
}
