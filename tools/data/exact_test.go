package data_test

import (
	"strings"
	"testing"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/tools/data"
)

func TestAmountsAreExact(t *testing.T) {
	dir := t.TempDir()
	db := open(t, data.Config{},
		write(t, dir, "ledger.csv", "amount\n"+strings.Repeat("0.10\n0.20\n-0.30\n", 1000)),
		write(t, dir, "long.csv", "held,lost\n0.30000000000000004,0.12345678901234567\n"))
	wantRows(t, db, "SELECT sum(amount), sum(amount) = 0, sum(abs(amount)) FROM ledger", `[[0.00,true,600.00]]`)
	wantRows(t, db, "SELECT *, typeof(held) FROM long", `[[0.30000000000000004,0.12345678901234567,"DOUBLE"]]`)
}

func TestMediansOfDecimalsAreNotCut(t *testing.T) {
	db := open(t, data.Config{}, write(t, t.TempDir(), "t.csv", "x,the day,k\n3.5,2024-01-01,it's\n4.0,2024-01-03,it's\n"))
	for sql, want := range map[string]string{
		"SELECT median(x), MAD(x), quantile_cont(x, 0.25), quantile_cont(x, [0.5]) FROM t":                 `[[3.75,0.25,3.625,[3.75]]]`,
		"SELECT percentile_cont(0.25) WITHIN GROUP (ORDER BY x DESC) FROM t":                               `[[3.875]]`,
		"SELECT DISTINCT median(x) OVER (PARTITION BY k) FROM t":                                           `[[3.75]]`,
		`SELECT median("the day")::DATE, median(x), median(k) FROM t`:                                      `[["2024-01-02",3.75,"it's"]]`,
		"SELECT median(x) FILTER (k = 'it''s'), 9007199254740993, 0.1 FROM t HAVING median(x) > 3.72":      `[[3.75,9007199254740993,0.1]]`,
		"WITH m AS (SELECT k, median(x + (SELECT median(x) - 3.75 FROM t)) m FROM t GROUP BY ALL) FROM m;": `[["it's",3.75]]`,
	} {
		wantRows(t, db, sql, want)
	}
	if got := queryAs(t, db, reckon.Scope{}, "SELECT median(x) FROM t").Columns[0]; got != "median(x)" {
		t.Errorf("the column is named %s", got)
	}
	wantRows(t, frame(t, db, "SELECT median(x), INTERVAL 3 DAY FROM t"), "FROM frame", `[[3.75,"3 days"]]`)
}
