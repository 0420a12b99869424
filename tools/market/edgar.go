package market

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const contactAdvice = `set RECKON_SEC_CONTACT (in Go, market.Config.SECContact) to your name and email address, such as "Acme ops@acme.example"`

type edgar struct {
	*service
	files, data string // base URLs
}

func newEDGAR(c Config) *edgar {
	// The SEC allows a user ten requests a second over all machines. This takes half.
	s := service{name: "SEC EDGAR", userAgent: strings.Join(strings.Fields(c.SECContact), " "), gap: 200 * time.Millisecond, screen: edgarFailure}
	return &edgar{newService(c, s), baseURL(c.SECURL, "https://www.sec.gov"), baseURL(c.SECURL, "https://data.sec.gov")}
}

var errNotFiled = errors.New("SEC EDGAR has no such file")

func edgarFailure(status int, body []byte) error {
	switch {
	case status == http.StatusTooManyRequests, status == http.StatusForbidden && bytes.Contains(body, []byte("Request Rate Threshold")):
		until := time.Now().Add(10 * time.Minute)
		return &blocked{until, "SEC EDGAR's rate limit is exceeded; it will not be asked again until " + until.UTC().Format("15:04 UTC")}
	case status == http.StatusForbidden:
		return errors.New("SEC EDGAR refused the request, as it does for an undeclared program: " + contactAdvice)
	case status == http.StatusNotFound:
		return errNotFiled
	}
	return nil
}

// cik returns the SEC's number for a ticker, or the one after "CIK". A bare
// number is not taken for one, since Tokyo and Hong Kong have such tickers.
func (sec *edgar) cik(ctx context.Context, symbol string) (int, error) {
	if digits, ok := strings.CutPrefix(symbol, "CIK"); ok {
		if n, err := strconv.Atoi(digits); err == nil && n > 0 {
			return n, nil
		}
	}
	type list map[string]struct {
		CIK    int    `json:"cik_str"`
		Ticker string `json:"ticker"`
	}
	companies, _, err := fetch(ctx, sec.service, sec.files+"/files/company_tickers.json", maxCacheAge, parseJSON[list])
	if err != nil {
		return 0, fmt.Errorf("list of tickers: %w", err)
	}
	dashed := strings.NewReplacer(".", "-", "/", "-").Replace(symbol) // as in BRK-B
	for _, c := range companies {
		if c.Ticker == dashed {
			return c.CIK, nil
		}
	}
	return 0, errors.New("the SEC lists no such ticker: give a US ticker, not a name, or the company's number at the SEC, as in CIK1045810")
}

func (sec *edgar) company(ctx context.Context, symbol string) (*company, reply, error) {
	if !strings.Contains(sec.userAgent, "@") {
		return nil, reply{}, errors.New("the SEC requires a contact address: " + contactAdvice)
	}
	cik, err := sec.cik(ctx, symbol)
	if err != nil {
		return nil, reply{}, err
	}
	c, r, err := fetch(ctx, sec.service, fmt.Sprintf("%s/api/xbrl/companyfacts/CIK%010d.json", sec.data, cik), 6*time.Hour, parseCompany)
	if errors.Is(err, errNotFiled) {
		err = fmt.Errorf("the SEC has no financial data for CIK %d, as for most funds", cik)
	}
	if err != nil {
		return nil, r, err
	}
	c.cik = cik
	return c, r, nil
}
