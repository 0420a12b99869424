// Package toolsearch finds the tools that fit a request.
//
// It ranks by BM25F over each tool's name, description and parameters. Words
// are stemmed, and everyday synonyms ("remove" for "delete") count for less
// than the word itself.
package toolsearch

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strings"
)

// A Doc describes a tool.
type Doc struct {
	Name, Description string
	Schema            []byte // JSON Schema of the input; ignored if it is not one
}

// The parts of a Doc, and what a word in each is worth.
const (
	nameField = iota
	descriptionField
	parameterField // names and enumerated values
	detailField    // descriptions of parameters
	fields
)

var weights = [fields]float64{nameField: 4, descriptionField: 1, parameterField: 0.6, detailField: 0.2}

const (
	saturation    = 1.5 // BM25's k1
	lengthPenalty = 0.6 // BM25's b
	synonymWeight = 0.6
)

// An Index searches a fixed list of tools. It is safe for concurrent use.
type Index struct {
	names    []string // in lower case
	postings map[string][]posting
}

// A posting is what a term adds to the score of one tool.
type posting struct {
	doc   int
	score float64
}

// New indexes docs.
func New(docs []Doc) *Index {
	x := &Index{postings: map[string][]posting{}}
	parts := make([][fields][]string, len(docs))
	var mean [fields]float64
	for i, d := range docs {
		x.names = append(x.names, strings.ToLower(d.Name))
		p := &parts[i]
		p[nameField], p[descriptionField] = Terms(d.Name), Terms(d.Description)
		var schema any
		if json.Unmarshal(d.Schema, &schema) == nil {
			addSchema(p, schema)
		}
		for f := range fields {
			mean[f] += float64(len(p[f])) / float64(len(docs))
		}
	}
	for i, p := range parts {
		frequency := map[string]float64{}
		for f, list := range p {
			for _, term := range list {
				frequency[term] += weights[f] / (1 - lengthPenalty + lengthPenalty*float64(len(list))/mean[f])
			}
		}
		for term, n := range frequency {
			x.postings[term] = append(x.postings[term], posting{i, n / (n + saturation)})
		}
	}
	for _, list := range x.postings {
		rarity := math.Log(1 + (float64(len(docs)-len(list))+0.5)/(float64(len(list))+0.5))
		for i := range list {
			list[i].score *= rarity
		}
	}
	return x
}

// addSchema adds the words of a schema's parameters, at any depth.
func addSchema(p *[fields][]string, schema any) {
	switch s := schema.(type) {
	case []any:
		for _, sub := range s {
			addSchema(p, sub)
		}
	case string: // a member of an enum
		p[parameterField] = append(p[parameterField], Terms(s)...)
	case map[string]any:
		description, _ := s["description"].(string)
		p[detailField] = append(p[detailField], Terms(description)...)
		for _, keyword := range []string{"properties", "$defs", "definitions"} {
			named, _ := s[keyword].(map[string]any)
			for name, sub := range named {
				p[parameterField] = append(p[parameterField], Terms(name)...)
				addSchema(p, sub)
			}
		}
		for _, keyword := range []string{"enum", "items", "anyOf", "oneOf", "allOf"} {
			addSchema(p, s[keyword])
		}
	}
}

// Search returns the positions, in the list given to [New], of at most n tools
// that fit the query, best first. Tools that the query names come before all
// others, and ties keep the list's order. A tool that shares no word with the
// query is never returned.
func (x *Index) Search(query string, n int) []int {
	scores := make([]float64, len(x.names))
	best := make([]float64, len(x.names)) // by one word or a synonym, whichever fits better
	for _, term := range slices.Compact(slices.Sorted(slices.Values(Terms(query)))) {
		clear(best)
		for _, p := range x.postings[term] {
			best[p.doc] = p.score
		}
		for _, synonym := range synonyms()[term] {
			for _, p := range x.postings[synonym] {
				best[p.doc] = max(best[p.doc], synonymWeight*p.score)
			}
		}
		for i, score := range best {
			scores[i] += score
		}
	}
	named := x.named(query)
	var found []int
	for i, score := range scores {
		if score > 0 || named[i] > 0 {
			found = append(found, i)
		}
	}
	slices.SortFunc(found, func(a, b int) int {
		return cmp.Or(named[b]-named[a], cmp.Compare(scores[b], scores[a]), a-b)
	})
	return found[:min(len(found), max(n, 0))]
}

// named returns 2 for each tool that the query names in full, 1 for one that it
// names without its server's prefix, and otherwise 0. Among other words, only
// one with _ or - is taken for a name: a tool may be called "search".
func (x *Index) named(query string) []int {
	rank := make([]int, len(x.names))
	words := strings.FieldsFunc(strings.ToLower(query), func(r rune) bool { return !isWordRune(r) && r != '_' && r != '-' })
	for _, w := range slices.Compact(slices.Sorted(slices.Values(words))) {
		compound := strings.ContainsAny(w, "_-")
		if !compound && len(words) > 1 {
			continue
		}
		for i, name := range x.names {
			if prefix, ok := strings.CutSuffix(name, w); ok && prefix == "" {
				rank[i] = 2
			} else if ok && compound && strings.HasSuffix(prefix, "_") {
				rank[i] = max(rank[i], 1)
			}
		}
	}
	return rank
}
