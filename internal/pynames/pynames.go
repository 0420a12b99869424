// Package pynames finds what a Python script does with names, so that a value
// can be followed from one script to the next. It reads line by line, without a
// parser, and where that leaves doubt it reports a name that it need not have.
package pynames

import (
	"regexp"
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

var patterns = sync.OnceValue(func() (p struct{ name, assigned, declared, changed *regexp.Regexp }) {
	p.name = regexp.MustCompile(`\.?[\pL_][\pL\d_]*`)
	p.assigned = regexp.MustCompile(`^\s*([\pL\d_, ()*]+?)\s*(?::[^=]+)?=([^=].*)`)
	p.declared = regexp.MustCompile(`(?:\bdef|\bclass|\bas|\bglobal)\s+([\pL\d_]+)|\bfor\s+(.+?)\s+in\b|\bimport\s+(.+)|([\pL\d_]+)\s*:=`)
	p.changed = regexp.MustCompile(`^\s*(?:del\s+)?([\pL\d_]+)\s*(?:[-+*/|&]+=|[.\[].*(?:[^=!<>]=[^=]|\b(?:append|extend|update|insert|pop|remove|add|sort|fit|clear|setdefault)\())`)
	return p
})

// Read returns the names of a script.
func Read(code string) Names {
	s, p := Names{map[string]bool{}, map[string]bool{}, map[string]bool{}, map[string]bool{}, map[string]bool{}}, patterns()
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
				each(set, func(name string) { s.Assigns[name] = true })
			}
			for _, m := range p.declared.FindAllStringSubmatch(statement, -1) {
				names := strings.Join(m[1:], " ")
				if each(names, func(name string) { s.Binds[name] = true }); m[3] != "" || strings.Contains(m[0], "def ") {
					set, used = set+" "+names, strings.Replace(used, strings.TrimSpace(names), "", 1)
				}
			}
			if m := p.changed.FindStringSubmatch(statement); m != nil {
				s.Changes[m[1]] = true
			}
			each(used, func(name string) {
				if !s.Defines[name] {
					s.Free[name] = true
				}
			})
			each(set, func(name string) {
				if s.Binds[name] = true; top {
					s.Defines[name] = true
				}
			})
		}
	}
	return s
}

// isCall reports whether the text before an equals sign opens a call, whose keyword that is.
func isCall(before string) bool { return strings.Count(before, "(") > strings.Count(before, ")") }

// ReadsFile reports whether code may read a file, and does more than save it again.
func ReadsFile(code, file string) bool {
	for line := range strings.Lines(code) {
		if strings.Contains(line, file) && !strings.Contains(line, "savefig(") && !strings.Contains(line, ".to_") {
			return true
		}
	}
	return false
}
