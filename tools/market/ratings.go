package market

import (
	"context"
	"fmt"
	"math"
)

type ratingsInput struct {
	Symbol string `json:"symbol" jsonschema:"ticker, such as NVDA"`
}

type ratings struct {
	Symbol      string         `json:"symbol"`
	Name        string         `json:"name"`
	Consensus   *string        `json:"consensus"`
	MeanRating  *float64       `json:"mean_rating"`
	TargetPrice *float64       `json:"target_price"`
	Currency    string         `json:"currency"`
	Analysts    *int           `json:"analyst_count"`
	Buy         *int           `json:"buy" jsonschema:"with strong buy"`
	Hold        *int           `json:"hold"`
	Sell        *int           `json:"sell" jsonschema:"with strong sell"`
	Breakdown   map[string]int `json:"breakdown,omitempty"`
	provenance
}

// grades are scored 1 to 5.
var grades = [...]struct{ name, field string }{
	{"strong_buy", "AnalystRatingStrongBuy"},
	{"buy", "AnalystRatingBuy"},
	{"hold", "AnalystRatingHold"},
	{"sell", "AnalystRatingSell"},
	{"strong_sell", "AnalystRatingStrongSell"},
}

func (av *alphaVantage) ratings(ctx context.Context, in ratingsInput) (ratings, error) {
	symbol, err := ticker(in.Symbol)
	if err != nil {
		return ratings{}, err
	}
	o, reply, err := av.overview(ctx, symbol)
	if err != nil {
		return ratings{}, fmt.Errorf("ratings of %s: %w", symbol, err)
	}
	r := ratings{
		Symbol: symbol, Name: o.text("Name"), Currency: o.text("Currency"),
		TargetPrice: o.positive("AnalystTargetPrice"), provenance: from(av.name, reply),
	}
	counts, total, score := map[string]int{}, 0, 0
	for i, g := range grades {
		if n := o.number(g.field); n != nil {
			counts[g.name] = int(*n)
			total, score = total+int(*n), score+(i+1)*int(*n)
		}
	}
	if len(counts) < len(grades) || total <= 0 {
		r.note("Alpha Vantage has no count of ratings for %s.", symbol)
		return r, nil
	}
	mean := float64(score) / float64(total)
	// A mean halfway between two grades takes the one nearer to hold.
	fromHold := math.Copysign(min(math.Ceil(math.Abs(mean-3)-0.5), 2), mean-3)
	r.Consensus, r.MeanRating, r.Analysts, r.Breakdown = &grades[2+int(fromHold)].name, new(round(mean, 2)), &total, counts
	r.Buy, r.Hold, r.Sell = new(counts["strong_buy"]+counts["buy"]), new(counts["hold"]), new(counts["sell"]+counts["strong_sell"])
	r.note("consensus is the grade nearest to mean_rating, from 1 (strong buy) to 5 (strong sell). The source does not date its ratings.")
	return r, nil
}
