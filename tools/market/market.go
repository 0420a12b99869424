package market

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/reckon/reckon"
)

// Config says how to reach the services. A tool whose key or contact is missing
// fails when it is called, and says how to set it.
type Config struct {
	// AlphaVantageKey is for prices and ratings.
	AlphaVantageKey string
	// SECContact is a name and an email address, such as "Acme ops@acme.example".
	// The SEC requires it of every program, and gets it as the User-Agent.
	SECContact string
	// AlphaVantageURL replaces https://www.alphavantage.co.
	AlphaVantageURL string
	// SECURL replaces both https://www.sec.gov and https://data.sec.gov.
	SECURL string
	// CacheDir, if set, is a folder that keeps replies for other processes too.
	CacheDir string
	// HTTPClient makes the requests. Nil means [http.DefaultClient].
	HTTPClient *http.Client
}

// ConfigFromEnv reads ALPHAVANTAGE_API_KEY, RECKON_SEC_CONTACT,
// RECKON_ALPHAVANTAGE_URL and RECKON_SEC_URL. It caches replies in the user's
// cache folder, since a free key allows only 25 requests a day.
func ConfigFromEnv() Config {
	c := Config{
		AlphaVantageKey: os.Getenv("ALPHAVANTAGE_API_KEY"),
		SECContact:      os.Getenv("RECKON_SEC_CONTACT"),
		AlphaVantageURL: os.Getenv("RECKON_ALPHAVANTAGE_URL"),
		SECURL:          os.Getenv("RECKON_SEC_URL"),
	}
	if dir, err := os.UserCacheDir(); err == nil {
		c.CacheDir = filepath.Join(dir, "reckon", "market")
	}
	return c
}

// Tools returns get_stock_data, get_financial_statements, get_analyst_ratings,
// calculate_valuation and get_filed_concept, which are read-only. They share one cache
// and one rate limit for each service, so make them once and give them to every agent.
func Tools(c Config) []reckon.Tool { return tools(newAlphaVantage(c), newEDGAR(c)) }

func tools(av *alphaVantage, sec *edgar) []reckon.Tool {
	const symbol = `"symbol":{"type":"string","description":"ticker, such as NVDA"}`
	stock := reckon.NewTool("get_stock_data",
		"Latest price of a stock, its dated closes over a period, P/E, 52-week range and moving averages, from Alpha Vantage.",
		av.stockData)
	stock.Schema = []byte(`{"type":"object","properties":{` + symbol +
		`,"period":{"type":"string","enum":["1m","3m","6m","1y","3y"],"default":"1y"}},"required":["symbol"],"additionalProperties":false}`)

	statements := reckon.NewTool("get_financial_statements",
		"A US-listed company's last five fiscal years or eight quarters, with its latest quarter and trailing twelve months, as last restated, from SEC filings. "+
			"Every statement has revenue, net_income, diluted_eps and debt_to_equity; income has operating_eps, balance_sheet net_cash, and cash_flow free_cash_flow. "+
			"Amounts are whole units of the currency.",
		sec.statement)
	statements.Schema = []byte(`{"type":"object","properties":{` + symbol +
		`,"statement_type":{"type":"string","enum":["income","balance_sheet","cash_flow"]},` +
		`"periods":{"type":"string","enum":["annual","quarters"],"default":"annual"}},"required":["symbol","statement_type"],"additionalProperties":false}`)
	statements.ResultSchema = withPeriods(statements.ResultSchema)

	all := []reckon.Tool{
		stock,
		statements,
		reckon.NewTool("get_analyst_ratings",
			"Analysts' consensus, target price and counts of buy, hold and sell ratings for a stock, from Alpha Vantage.",
			av.ratings),
		reckon.NewTool("calculate_valuation",
			"The value of a share as its discounted future earnings (give eps) or free cash flow (give free_cash_flow, shares and net_cash), "+
				"with the upside, a sensitivity table, P/E and enterprise value. Rates are fractions: 0.2 is 20%.",
			valuate),
		reckon.NewTool("get_filed_concept",
			"Every value that a US-listed company has filed with the SEC under one XBRL concept, for what the statements lack. "+
				"Given words in place of a name, it lists the concepts that match.",
			sec.concept),
	}
	for i := range all {
		all[i].ReadOnly = true
	}
	return all
}

// provenance ends every result that comes from a service.
type provenance struct {
	Notes     []string `json:"notes,omitempty"`
	Source    string   `json:"source"`
	Retrieved string   `json:"retrieved"`
}

func from(source string, r reply) provenance {
	return provenance{Source: source, Retrieved: r.retrieved.UTC().Format(time.RFC3339)}
}

func (p *provenance) note(format string, args ...any) {
	p.Notes = append(p.Notes, fmt.Sprintf(format, args...))
}

var tickerPattern = regexp.MustCompile(`^[A-Z0-9][A-Z0-9.:/-]{0,19}$`)

// ticker returns a symbol as the services spell it.
func ticker(symbol string) (string, error) {
	t := strings.ToUpper(strings.TrimPrefix(strings.TrimSpace(symbol), "$"))
	if !tickerPattern.MatchString(t) {
		return "", fmt.Errorf("%.40q is not a ticker such as NVDA or BRK-B", symbol)
	}
	return t, nil
}

func baseURL(given, otherwise string) string {
	return strings.TrimRight(cmp.Or(strings.TrimSpace(given), otherwise), "/")
}

func round(x float64, decimals int) float64 {
	scale := math.Pow10(decimals)
	return math.Round(x*scale)/scale + 0 // the sum turns -0 into 0
}
