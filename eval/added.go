package eval

import (
	"fmt"
	"slices"
	"strings"
)

const (
	askForLabel = "\n\nEnd your reply with a line that has ANSWER: and then "
	noTools     = "\n\nThis time you have no tools, so work the answer out yourself from what you are given."
)

// An Addition is text that the evaluation put in what the model reads. A report lists them all.
type Addition struct {
	To   string `json:"to"`
	Text string `json:"text"`
}

// request returns what is added to a task's question, so that its answer can be found in the reply.
func (c *Config) request(t *Task) string {
	if c.Verbatim || !t.isMatched() {
		return ""
	} else if t.Ordered && t.Match == Set {
		return askForLabel + forms[t.Match] + ", in order."
	}
	return askForLabel + forms[t.Match] + "."
}

// tag returns what gives the variant a cache of its own. Otherwise it would seem
// cheap because another had paid for its prompts.
func (v Variant) tag() string { return fmt.Sprintf("\n\nSession %.6s.", digest(v)) }

// needsTag reports whether another variant could share the cache of v.
func (c *Config) needsTag(v Variant, all []Variant) bool {
	return !c.Verbatim && slices.ContainsFunc(all, func(o Variant) bool { return o != v && o.Model == v.Model })
}

// additions returns each text that was, or will be, added for any of the trials.
func additions(trials []Trial) []Addition {
	all := []Addition{}
	add := func(to, text string) {
		if a := (Addition{to, strings.TrimSpace(text)}); text != "" && !slices.Contains(all, a) {
			all = append(all, a)
		}
	}
	for _, t := range trials {
		if t.State == Skipped {
			continue
		}
		add("the question", t.request)
		if t.Mode == Thinking {
			add("the system prompt in the mode thinking, before the data", noTools)
		}
		if t.tagged {
			add("the system prompt and the first tool's description, to keep the modes' caches apart", t.tag())
		}
	}
	return all
}

// AddedNotes says in a few lines what [Report.Added] has.
func (r *Report) AddedNotes() (notes []string) {
	for i, a := range r.Added {
		samePlace := func(o Addition) bool { return o.To == a.To }
		if slices.ContainsFunc(r.Added[:i], samePlace) {
			continue
		}
		note := fmt.Sprintf("Added to %s: %q", a.To, a.Text)
		if slices.ContainsFunc(r.Added[i+1:], samePlace) {
			note += " or the like"
		}
		notes = append(notes, note)
	}
	return notes
}
