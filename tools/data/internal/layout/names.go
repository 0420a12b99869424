package layout

import (
	"cmp"
	"slices"

	"github.com/reckon/reckon/tools/data/internal/literal"
)

// names returns the names of the columns, with their groups in front as far as
// is needed to tell them apart, and how many of the header's top lines it did without.
func (s *section) names(h header) (names []string, unused int) {
	lines, width := s.lines[h.top:h.bottom], 0
	for _, l := range lines {
		width = max(width, l.Width())
	}
	names, level := make([]string, width), make([]int, width) // from which each name comes
	for n, l := range lines {
		for i, c := range l.Cells[:l.Width()] {
			if c.Text != "" {
				names[i], level[i] = c.Text, n
			}
		}
	}
	// Below the details of a series, "Date" may stand alone.
	if l := s.lines[h.data-1]; h.data > h.bottom && l.Filled == 1 && l.First < width && timeName().MatchString(l.Label()) {
		names[l.First] = l.Label()
	}
	unused = len(lines) - 1
	for i, name := range names {
		if name != "" {
			unused = min(unused, level[i])
		}
	}
	for n := len(lines) - 2; n >= 0; n-- {
		from := s.firstToQualify(names, h.top+n)
		if from < 0 {
			continue
		}
		for i, group := range spread(lines[n].texts(width), names, from) {
			if level[i] > n && group != "" && group != names[i] {
				names[i], unused = group+" "+names[i], min(unused, n)
			}
		}
	}
	return names, unused
}

// firstToQualify returns the column from which on names need the groups of line i, or -1.
// They do where they repeat, and where either the groups or the names are periods.
func (s *section) firstToQualify(names []string, i int) int {
	if from := repeatAt(names); from >= 0 {
		return from
	}
	if s.isPeriods(i) || s.lines[i].Filled > s.lines[i+1].Filled && s.isPeriods(i+1) {
		return s.key + 1 + slices.IndexFunc(s.afterKey(), func(c literal.Class) bool { return c != literal.Text })
	}
	return -1
}

// spread returns the group of each column. A group is named above its first
// column or, where the names below it repeat from some column on, above any one.
func spread(groups, names []string, from int) []string {
	if byRepeat := spreadByRepeat(groups, names, from); byRepeat != nil && groups[from] == "" {
		return byRepeat
	}
	first := from
	for first > 1 && first < len(groups) && groups[first] == "" {
		first--
	}
	clear(groups[:min(first, len(groups))])
	for i := first + 1; i < len(groups); i++ {
		groups[i] = cmp.Or(groups[i], groups[i-1])
	}
	return groups
}

// spreadByRepeat returns nil unless each round of names has one group above it.
func spreadByRepeat(groups, names []string, from int) []string {
	spread := make([]string, len(groups))
	for start, end := from, from; start < len(groups); start = end {
		for seen := map[string]bool{}; end < len(groups) && (!seen[names[end]] || names[end] == ""); end++ {
			seen[names[end]] = true
		}
		labels := slices.Compact(slices.DeleteFunc(slices.Clone(groups[start:end]), func(s string) bool { return s == "" }))
		if len(labels) != 1 {
			return nil
		}
		copy(spread[start:], slices.Repeat(labels, end-start))
	}
	if from >= len(groups) {
		return nil
	}
	return spread
}
