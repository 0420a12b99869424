package market

import (
	"bytes"
	"cmp"
	"context"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

const alphaVantageAge = time.Hour

var (
	errQuota   = errors.New("Alpha Vantage's rate limit is reached")          //nolint:staticcheck // a name
	errPremium = errors.New("Alpha Vantage gives this only to a premium key") //nolint:staticcheck // a name
)

type alphaVantage struct {
	*service
	base string
}

func newAlphaVantage(c Config) *alphaVantage {
	av := &alphaVantage{base: strings.TrimSuffix(baseURL(c.AlphaVantageURL, "https://www.alphavantage.co"), "/query")}
	av.service = newService(c, service{
		name: "Alpha Vantage", userAgent: "reckon", secret: strings.TrimSpace(c.AlphaVantageKey),
		gap: 1100 * time.Millisecond, screen: av.failure,
	})
	return av
}

// failure finds the errors that come with HTTP 200, as a JSON object of one key.
func (av *alphaVantage) failure(status int, body []byte) error {
	if status == http.StatusTooManyRequests {
		return fmt.Errorf("%w: %w", errQuota, errBusy)
	}
	var f struct {
		Error             string `json:"Error Message"`
		Information, Note string
	}
	_ = json.Unmarshal(body, &f) // prices are CSV
	text := cmp.Or(f.Error, f.Information, f.Note)
	says := func(words ...string) bool {
		return slices.ContainsFunc(words, func(w string) bool { return strings.Contains(strings.ToLower(text), w) })
	}
	switch said := av.scrub(text); {
	case text == "":
		return nil
	case f.Error != "" && says("apikey"), says("**demo**"):
		return fmt.Errorf("the key was refused: check ALPHAVANTAGE_API_KEY. Alpha Vantage says: %s", said)
	case f.Error != "":
		return fmt.Errorf("the symbol may be unknown. Alpha Vantage says: %s", said)
	case says("premium feature", "is a premium endpoint"): // rate limits mention premium plans too
		return errPremium
	case says("per second"):
		return fmt.Errorf("%w: %w. It says: %s", errQuota, errBusy, said)
	default:
		return fmt.Errorf("%w, so do not ask again now. It says: %s", errQuota, said)
	}
}

// query calls a function of the API. parameters start with the function's name.
func query[T any](ctx context.Context, av *alphaVantage, symbol, parameters string, parse func([]byte) (T, error)) (T, reply, error) {
	if av.secret == "" {
		var none T
		return none, reply{}, errors.New("prices and ratings need an Alpha Vantage key: get a free one at " +
			"https://www.alphavantage.co/support/#api-key and set ALPHAVANTAGE_API_KEY (in Go, market.Config.AlphaVantageKey)")
	}
	address := fmt.Sprintf("%s/query?function=%s&symbol=%s&apikey=%s", av.base, parameters, url.QueryEscape(symbol), url.QueryEscape(av.secret))
	return fetch(ctx, av.service, address, alphaVantageAge, parse)
}

// An overview is a company's figures. All are strings, and "None" or "-" if unknown.
type overview map[string]any

func (av *alphaVantage) overview(ctx context.Context, symbol string) (overview, reply, error) {
	o, r, err := query(ctx, av, symbol, "OVERVIEW", parseJSON[overview])
	if err == nil && o.text("Symbol") == "" {
		err = fmt.Errorf("there is no overview of %s at Alpha Vantage, which has none for funds and many listings outside the US", symbol)
	}
	return o, r, err
}

func parseJSON[T any](body []byte) (v T, err error) {
	err = json.Unmarshal(body, &v)
	return v, err
}

func (o overview) text(name string) string {
	s, _ := o[name].(string)
	return s
}

func (o overview) number(name string) *float64 { return number(o.text(name)) }

// positive is for figures of which 0 means "unknown".
func (o overview) positive(name string) *float64 {
	if x := o.number(name); x != nil && *x > 0 {
		return x
	}
	return nil
}

func number(text string) *float64 {
	x, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
		return nil
	}
	return &x
}

type closing struct {
	Date  string  `json:"date"`
	Close float64 `json:"close"`
}

func byDate(a, b closing) int { return strings.Compare(a.Date, b.Date) }

// A series is one of the API's price histories.
type series struct {
	parameters, column, meaning string
}

var (
	recentDays    = series{"TIME_SERIES_DAILY&outputsize=compact", "close", "daily, not adjusted for splits or dividends"}
	allDays       = series{"TIME_SERIES_DAILY&outputsize=full", recentDays.column, recentDays.meaning}
	adjustedWeeks = series{"TIME_SERIES_WEEKLY_ADJUSTED", "adjusted close", "weekly, adjusted for splits and dividends"}
)

// closes returns at least one close, oldest first.
func (av *alphaVantage) closes(ctx context.Context, symbol string, s series) ([]closing, reply, error) {
	return query(ctx, av, symbol, s.parameters+"&datatype=csv", func(body []byte) ([]closing, error) {
		rows, err := csv.NewReader(bytes.NewReader(body)).ReadAll()
		if err != nil || len(rows) < 2 || rows[0][0] != "timestamp" || !slices.Contains(rows[0], s.column) {
			return nil, errors.New("it is not a table of prices")
		}
		column := slices.Index(rows[0], s.column)
		var closes []closing
		for i, row := range rows[1:] {
			price := number(row[column])
			if _, err := time.Parse(time.DateOnly, row[0]); err != nil || price == nil || *price < 0 {
				return nil, fmt.Errorf("row %d has no date or no price", i+1)
			}
			if *price > 0 { // a day without trades
				closes = append(closes, closing{row[0], *price})
			}
		}
		if len(closes) == 0 {
			return nil, errors.New("all its prices are 0")
		}
		slices.SortFunc(closes, byDate)
		return closes, nil
	})
}
