package ingest

import (
	"strings"

	"golang.org/x/text/width"
)

// maxCategories is how many different values a column of categories may have.
const maxCategories = 300

// categories are the values of a column of text, while they are few.
type categories struct {
	seen  map[string]int // the number of each, from 1
	order []string
	many  bool
}

func (c *categories) add(s string) {
	if c.many || c.seen[s] > 0 {
		return
	}
	if len(c.order) == maxCategories || len(s) > 200 {
		*c = categories{many: true}
		return
	}
	if c.seen == nil {
		c.seen = make(map[string]int, 16) // a smaller map is searched key by key, which is slower
	}
	s = strings.Clone(s)
	c.seen[s], c.order = len(c.order)+1, append(c.order, s)
}

// twins returns two values that a person would take for one and SQL would not.
func (c *categories) twins() (first, second string, found bool) {
	firsts := map[string]string{}
	for _, s := range c.order {
		s = plainText(s)
		key := strings.ToLower(strings.Join(strings.Fields(width.Fold.String(strings.TrimSuffix(s, "."))), " "))
		if first, ok := firsts[key]; ok && first != s {
			return first, s, true
		}
		firsts[key] = s
	}
	return "", "", false
}
