package schema

import (
	"errors"
	"fmt"
	"slices"
)

const (
	maxProblems = 20
	maxNesting  = 100_000 // rules applied within each other, well inside Go's stack
)

// A run is the state of one validation.
type run struct {
	schema *Schema
	size   int // of the text

	path       []step
	problems   []string
	count      int
	quiet      bool // only the verdict matters
	explaining int  // alternatives, within each other

	scope    []*resource // entered so far, outermost first
	nesting  int         // rules being applied
	hops     int         // references followed without moving into the value
	followed int         // references followed in all
	verdicts map[visit]bool
	abort    error
}

type visit struct {
	rule  *rule
	value *node
}

// fail records a problem at the current path, and returns false.
func (r *run) fail(format string, args ...any) bool {
	if r.explains() {
		r.problems = append(r.problems, place(r.path)+fmt.Sprintf(format, args...))
	}
	if !r.quiet {
		r.count++
	}
	return false
}

// explains reports whether the text of the next problem will be kept.
func (r *run) explains() bool { return !r.quiet && len(r.problems) < maxProblems }

// each reports whether f holds for all of 0 to n-1. It goes on after a failure
// unless only the verdict matters.
func (r *run) each(n int, f func(i int) bool) bool {
	ok := true
	for i := 0; i < n && (ok || !r.quiet); i++ {
		ok = f(i) && ok
	}
	return ok
}

func (r *run) apply(s *rule, v *node, seen []bool) bool {
	r.nesting++
	defer func() { r.nesting-- }()
	if !s.types.allows(v) {
		return r.fail("expected %s, got %s", s.types, v)
	}
	if r.schema.dynamic && !slices.Contains(r.scope, s.resource) {
		r.scope = append(r.scope, s.resource)
		defer func() { r.scope = r.scope[:len(r.scope)-1] }()
	}
	own := seen
	if s.unevaluated != nil {
		own = make([]bool, len(v.kids))
	}
	if !r.each(len(s.checks), func(i int) bool { return s.checks[i](r, v, own) }) {
		return false
	}
	if s.unevaluated == nil {
		return true
	}
	ok := r.each(len(s.unevaluated), func(i int) bool { return s.unevaluated[i](r, v, own) })
	mark(seen, own)
	return ok
}

// child applies s to a child of v.
func (r *run) child(s *rule, v *node, i int, seen []bool) bool {
	if seen != nil {
		seen[i] = true
	}
	hops := r.hops
	r.path, r.hops = append(r.path, step{v, i}), 0
	ok := r.apply(s, &v.kids[i], nil)
	r.path, r.hops = r.path[:len(r.path)-1], hops
	return ok
}

// try applies s where a failure is no problem, and leaves no mark of one.
func (r *run) try(s *rule, v *node, seen []bool) bool {
	own := slices.Clone(seen)
	ok := r.quietly(func() bool { return r.apply(s, v, own) })
	if ok {
		mark(seen, own)
	}
	return ok
}

func (r *run) quietly(f func() bool) bool {
	quiet := r.quiet
	r.quiet = true
	ok := f()
	r.quiet = quiet
	return ok
}

func mark(seen, more []bool) {
	for i := range seen {
		seen[i] = seen[i] || more[i]
	}
}

// follow applies the target of a reference. Only references can make the work
// endless or exponential. Once there are more than a plain schema would need,
// verdicts are remembered; where that cannot help, the run is given up.
func (r *run) follow(s *rule, v *node, seen []bool) bool {
	r.followed++
	switch {
	case r.abort != nil:
	case r.hops > r.schema.rules:
		r.abort = errors.New("invalid schema: it refers to itself without end")
	case r.nesting > maxNesting:
		r.abort = errors.New("the value is nested too deeply to be checked")
	case r.followed > 1<<20+r.schema.rules*r.size:
		r.abort = errors.New("the schema's references branch too often to be checked")
	}
	if r.abort != nil {
		return false
	}
	remember := r.followed > r.size && seen == nil && !r.schema.dynamic
	if remember {
		if ok, known := r.verdicts[visit{s, v}]; known && (ok || r.quiet) {
			return ok
		}
	}
	r.hops++
	ok := r.apply(s, v, seen)
	r.hops--
	if remember {
		if r.verdicts == nil {
			r.verdicts = map[visit]bool{}
		}
		r.verdicts[visit{s, v}] = ok
	}
	return ok
}
