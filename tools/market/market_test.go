package market

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon"
)

const (
	testKey     = "DUMMY+KEY/42"
	testContact = "Acme ops@acme.example"
)

// A desk is the tools with a loopback server for both services.
type desk struct {
	testing.TB
	config Config
	agent  *reckon.Agent

	mu       sync.Mutex
	requests []string
	times    []time.Time
}

// newDesk serves replies by path or, for Alpha Vantage, by function and output
// size. A reply such as "403 text" has that status.
func newDesk(t testing.TB, replies map[string]string) *desk {
	d := &desk{TB: t}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name, q := r.URL.Path, r.URL.Query()
		if name == "/query" {
			name = strings.TrimSpace(q.Get("function") + " " + q.Get("outputsize"))
			if q.Get("apikey") != testKey {
				t.Errorf("key %q", q.Get("apikey"))
			}
		} else if r.UserAgent() != testContact || r.Header.Get("Accept-Encoding") != "gzip" || len(q) > 0 {
			t.Errorf("the SEC got %s with %v", r.URL, r.Header)
		}
		d.mu.Lock()
		d.requests, d.times = append(d.requests, name), append(d.times, time.Now())
		d.mu.Unlock()
		body, ok := replies[name]
		status := http.StatusOK
		if !ok {
			status = http.StatusNotFound
		} else if _, err := fmt.Sscanf(body, "%d ", &status); err == nil {
			w.Header().Set("Location", "/elsewhere")
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}))
	t.Cleanup(server.Close)
	d.config = Config{AlphaVantageKey: testKey, SECContact: testContact, AlphaVantageURL: server.URL, SECURL: server.URL + "/"}
	d.start(0)
	return d
}

// start makes new tools from the config, with a gap of its own between requests.
func (d *desk) start(gap time.Duration) {
	av, sec := newAlphaVantage(d.config), newEDGAR(d.config)
	av.gap, sec.gap = gap, gap
	var err error
	if d.agent, err = reckon.New(reckon.Config{Tools: tools(av, sec), BaseURL: d.config.SECURL}); err != nil { // no model is called
		d.Fatal(err)
	}
}

func (d *desk) run(ctx context.Context, name, input string) ([]byte, error) {
	out, err := d.agent.CallTool(ctx, name, []byte(input))
	return out.Value, err
}

// expect calls a tool. want has the JSON at each gjson path or, after "~", a part of it.
func (d *desk) expect(name, input string, want map[string]string) {
	d.Helper()
	text, err := d.run(d.Context(), name, input)
	if err != nil || strings.Contains(string(text), "DUMMY") {
		d.Errorf("%s %s: %s, %v", name, input, text, err)
		return
	}
	for path, want := range want {
		got := gjson.GetBytes(text, path).Raw
		if part, ok := strings.CutPrefix(want, "~"); got != want && (!ok || !strings.Contains(got, part)) {
			d.Errorf("%s %s: %s is %s, want %s", name, input, path, got, want)
		}
	}
}

func (d *desk) refuses(name, input, want string) {
	d.Helper()
	_, err := d.run(d.Context(), name, input)
	if text := fmt.Sprint(err); !strings.Contains(text, want) || strings.Contains(text, "DUMMY") {
		d.Errorf("%s %s: got %v, want %s", name, input, err, want)
	}
}

func (d *desk) requested(want ...string) {
	d.Helper()
	d.mu.Lock()
	defer d.mu.Unlock()
	if !slices.Equal(d.requests, want) {
		d.Errorf("requests: %q, want %q", d.requests, want)
	}
}

const (
	acme       = `{"symbol":"ACME"}`
	acmeIncome = `{"symbol":"ACME","statement_type":"income"}`
)

func TestMissingSettings(t *testing.T) {
	d := newDesk(t, nil)
	d.config.AlphaVantageKey, d.config.SECContact = "", "no address"
	d.start(0)
	d.refuses("get_stock_data", acme, "set ALPHAVANTAGE_API_KEY")
	d.refuses("get_analyst_ratings", acme, "set ALPHAVANTAGE_API_KEY")
	d.refuses("get_financial_statements", acmeIncome, "set RECKON_SEC_CONTACT")
	d.refuses("get_stock_data", `{"symbol":"A&function=X"}`, "is not a ticker")
	d.requested()
}

func TestConfigFromEnv(t *testing.T) {
	t.Setenv("ALPHAVANTAGE_API_KEY", "k")
	t.Setenv("RECKON_SEC_CONTACT", "c")
	t.Setenv("RECKON_ALPHAVANTAGE_URL", "a")
	t.Setenv("RECKON_SEC_URL", "s")
	got := ConfigFromEnv()
	if want := (Config{"k", "c", "a", "s", got.CacheDir, nil}); got != want {
		t.Errorf("got %+v", got)
	}
}

func TestAlphaVantageFailures(t *testing.T) {
	for _, c := range []struct {
		reply, want string
		requests    int
	}{
		{`{"Error Message":"the parameter apikey is invalid or missing."}`, "check ALPHAVANTAGE_API_KEY", 1},
		{`{"Error Message":"Invalid API call."}`, "symbol may be unknown", 1},
		{`{"Information":"Your key ` + testKey + ` has 25 requests per day. See the premium plans."}`, "do not ask again now. It says: Your key [key]", 1},
		{`{"Note":"5 calls per minute"}`, "rate limit", 1},
		{`{"Information":"1 request per second. Premium plans unlock all premium endpoints"}`, "try again shortly", 2},
		{"503 down", "HTTP 503", 2},
		{"302 moved", "HTTP 302", 1},
		{"<html>" + testKey, "cannot be read", 1},
	} {
		d := newDesk(t, map[string]string{"OVERVIEW": c.reply})
		d.refuses("get_analyst_ratings", acme, c.want)
		d.refuses("get_analyst_ratings", acme, c.want) // a failure is not cached
		d.requested(slices.Repeat([]string{"OVERVIEW"}, 2*c.requests)...)
	}

	d := newDesk(t, nil)
	dropping := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer dropping.Close()
	for _, base := range []string{dropping.URL, dropping.URL + "/%zz"} {
		d.config.AlphaVantageURL = base
		d.start(0)
		d.refuses("get_analyst_ratings", acme, "cannot reach Alpha Vantage")
	}
}

func TestCacheAndSpacing(t *testing.T) {
	const gap = 30 * time.Millisecond
	d := newDesk(t, map[string]string{"OVERVIEW": `{"Symbol":"ACME"}`})
	d.config.CacheDir = t.TempDir()
	d.start(gap)
	var calls sync.WaitGroup
	for i := range 8 {
		calls.Go(func() { d.expect("get_analyst_ratings", fmt.Sprintf(`{"symbol":"A%d"}`, i%2), nil) })
	}
	calls.Wait()
	d.requested("OVERVIEW", "OVERVIEW")
	if apart := d.times[1].Sub(d.times[0]); apart < gap {
		t.Errorf("requests were %v apart", apart)
	}

	d.start(0) // as another process would
	d.expect("get_analyst_ratings", `{"symbol":"a0"}`, nil)
	d.requested("OVERVIEW", "OVERVIEW")

	files, _ := filepath.Glob(filepath.Join(d.config.CacheDir, "*"))
	for _, file := range files {
		if err := os.Chtimes(file, time.Time{}, time.Now().Add(-2*maxCacheAge)); err != nil {
			t.Fatal(err)
		}
	}
	d.start(time.Hour)
	d.expect("get_analyst_ratings", `{"symbol":"A0"}`, nil)
	if files, _ = filepath.Glob(filepath.Join(d.config.CacheDir, "*")); len(files) != 1 {
		t.Errorf("the cache has %q", files)
	}

	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := d.run(ctx, "get_analyst_ratings", acme); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a waiting call ended with %v", err)
	}
	d.requested("OVERVIEW", "OVERVIEW", "OVERVIEW")
}

func TestADamagedCacheIsFetchedAgain(t *testing.T) {
	d := newDesk(t, map[string]string{"OVERVIEW": `{"Symbol":"ACME"}`})
	d.config.CacheDir = t.TempDir()
	for range 2 {
		d.start(0)
		d.expect("get_analyst_ratings", acme, nil)
		files, _ := filepath.Glob(filepath.Join(d.config.CacheDir, "*"))
		if err := os.Truncate(files[0], 0); err != nil {
			t.Fatal(err)
		}
	}
	d.requested("OVERVIEW", "OVERVIEW")
}

func TestValuation(t *testing.T) {
	d := newDesk(t, nil)
	input := func(changes string) string {
		values := map[string]float64{"current_price": 175, "eps": 4.5, "growth_rate": 0.2, "discount_rate": 0.1}
		if err := json.Unmarshal([]byte("{"+changes+"}"), &values); err != nil {
			t.Fatal(err)
		}
		text, _ := json.Marshal(values)
		return string(text)
	}
	d.expect("calculate_valuation", input(""), map[string]string{
		"[pe_ratio,forecast_present_value,terminal_present_value,total_value,upside_percent]": "[38.89,29.43,102.3,131.74,-24.7]",
		"sensitivity.#": "9", "sensitivity.4": `{"growth_rate":0.2,"discount_rate":0.1,"total_value":131.74}`,
	})
	// Without growth it is a perpetuity, whatever the number of years.
	d.expect("calculate_valuation", input(`"growth_rate":0,"terminal_growth":0,"years":17`), map[string]string{"total_value": "45"})
	d.expect("calculate_valuation", input(`"discount_rate":0.04`), map[string]string{"sensitivity.#": "6"})
	d.expect("calculate_valuation", input(`"eps":-1`), map[string]string{"[pe_ratio,total_value]": "[null,null]", "notes": "~not meaningful"})
	for changes, want := range map[string]string{
		`"growth_rate":20`:     "growth_rate must be a fraction between -1 and 1: for 20%, give 0.2",
		`"discount_rate":10`:   "for 10%, give 0.1",
		`"terminal_growth":3`:  "for 3%, give 0.03",
		`"discount_rate":0.03`: "must be above terminal_growth",
		`"years":0`:            "from 1 to 50",
		`"current_price":0`:    "must be above 0",
	} {
		d.refuses("calculate_valuation", input(changes), want)
	}
}

func TestValueFromFreeCashFlow(t *testing.T) {
	d := newDesk(t, nil)
	const rates = `{"current_price":20,"growth_rate":0,"terminal_growth":0,"discount_rate":0.1`
	// 2 a share for ever is worth 20 at 10%, and the net debt takes off 3.
	d.expect("calculate_valuation", rates+`,"free_cash_flow":200,"shares":100,"net_cash":-300,"eps":4}`, map[string]string{
		"[basis,total_value,upside_percent,pe_ratio]":        `["free_cash_flow",17,-15,5]`,
		"[market_cap,enterprise_value,ev_to_free_cash_flow]": "[2000,2300,11.5]",
		"sensitivity.4.total_value":                          "17",
	})
	d.expect("calculate_valuation", rates+`,"eps":2,"shares":100,"net_cash":500}`, map[string]string{"[total_value,enterprise_value]": "[20,1500]"})
	d.expect("calculate_valuation", rates+`,"free_cash_flow":-1,"shares":100,"net_cash":0}`, map[string]string{"total_value": "null"})
	d.refuses("calculate_valuation", rates+`,"free_cash_flow":200,"shares":100}`, "also needs shares and net_cash")
	d.refuses("calculate_valuation", rates+`}`, "give eps")
}
