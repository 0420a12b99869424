package market

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
)

const maxValues, maxMatches = 40, 30

type conceptInput struct {
	Symbol  string `json:"symbol" jsonschema:"ticker, such as NVDA"`
	Concept string `json:"concept" jsonschema:"an XBRL name such as InvestmentIncomeInterest, or words to find names by"`
}

type conceptResult struct {
	Symbol  string         `json:"symbol"`
	Concept string         `json:"concept,omitempty"`
	Values  []conceptValue `json:"values,omitempty" jsonschema:"newest first"`
	Matches []conceptMatch `json:"matches,omitempty" jsonschema:"in place of values, if no concept has that name"`
	provenance
}

type conceptValue struct {
	Start *string `json:"period_start"`
	End   string  `json:"period_end"`
	Value float64 `json:"value"`
	Unit  string  `json:"unit"`
	Form  string  `json:"form"`
	Filed string  `json:"filed"`
}

type conceptMatch struct {
	Concept string `json:"concept"`
	Label   string `json:"label"`
	Latest  string `json:"latest_period_end"`
}

func (sec *edgar) concept(ctx context.Context, in conceptInput) (conceptResult, error) {
	symbol, err := ticker(in.Symbol)
	if err != nil {
		return conceptResult{}, err
	}
	c, r, err := sec.company(ctx, symbol)
	if err != nil {
		return conceptResult{}, fmt.Errorf("filings of %s: %w", symbol, err)
	}
	result := conceptResult{Symbol: symbol, provenance: from(factsSource, r)}
	wanted := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(in.Concept)), gaap+":")
	for taxonomy, concepts := range c.taxonomies {
		for name, concept := range concepts {
			full := strings.TrimPrefix(taxonomy+":"+name, gaap+":")
			if strings.EqualFold(full, wanted) || strings.EqualFold(name, wanted) && result.Concept == "" {
				result.Concept, result.Values = full, concept.values()
			} else if hasWords(full+" "+concept.Label, wanted) {
				if values := concept.values(); len(values) > 0 {
					result.Matches = append(result.Matches, conceptMatch{full, concept.Label, values[0].End})
				}
			}
		}
	}
	if len(result.Values) > 0 {
		result.Matches = nil
		if len(result.Values) > maxValues {
			result.note("These are the latest %d of %d values.", maxValues, len(result.Values))
			result.Values = result.Values[:maxValues]
		}
		split, ratio := c.lastSplit()
		if slices.ContainsFunc(result.Values, func(v conceptValue) bool { return v.Filed < split && strings.HasSuffix(v.Unit, "shares") }) {
			result.note("Values filed before %s are not adjusted for splits. The last made about %.2g of each share.", split, ratio)
		}
		result.note("Periods overlap: a quarter, a year to date and a year can end on the same day.")
		return result, nil
	}
	if len(result.Matches) == 0 {
		return conceptResult{}, fmt.Errorf("%s files no standard concept like %.80q: try one word, such as \"debt\". A company's own concepts are not served", symbol, in.Concept)
	}
	slices.SortFunc(result.Matches, func(a, b conceptMatch) int {
		return cmp.Or(strings.Compare(b.Latest, a.Latest), strings.Compare(a.Concept, b.Concept))
	})
	if len(result.Matches) > maxMatches {
		result.note("These are the %d most recently filed of %d matches.", maxMatches, len(result.Matches))
		result.Matches = result.Matches[:maxMatches]
	}
	return result, nil
}

func hasWords(text, words string) bool {
	text = strings.ToLower(text)
	return !slices.ContainsFunc(strings.Fields(words), func(word string) bool { return !strings.Contains(text, word) })
}

// values returns the last filed value for each period and unit, newest first.
func (c concept) values() (values []conceptValue) {
	for unit, facts := range c.Units {
		seen := map[[2]string]bool{}
		for _, f := range slices.Backward(facts) {
			if dates := [2]string{f.Start, f.End}; !seen[dates] {
				seen[dates] = true
				v := conceptValue{End: f.End, Value: f.Val, Unit: unit, Form: f.Form, Filed: f.Filed}
				if f.Start != "" {
					v.Start = new(f.Start)
				}
				values = append(values, v)
			}
		}
	}
	start := func(v conceptValue) string { return *cmp.Or(v.Start, &v.End) }
	slices.SortFunc(values, func(a, b conceptValue) int {
		return cmp.Or(strings.Compare(b.End, a.End), strings.Compare(start(b), start(a)), strings.Compare(a.Unit, b.Unit))
	})
	return values
}
