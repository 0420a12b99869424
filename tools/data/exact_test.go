package data_test

import (
	"fmt"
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

func TestNothingIsRoundedUnasked(t *testing.T) {
	db := open(t, data.Config{}, write(t, t.TempDir(), "t.csv", "i,x,n,the day,k\n1,3.5,3,2024-01-01,it's\n2,,,,\n3,4.0,4,2024-01-03,it's\n"))
	for sql, want := range map[string]string{
		"SELECT median(x), MAD(x), quantile_cont(x, 0.25), quantile_cont(x, [0.5]) FROM t":                                                                          `[[3.75,0.25,3.625,[3.75]]]`,
		"SELECT percentile_cont(0.25) WITHIN GROUP (ORDER BY x DESC) FROM t":                                                                                        `[[3.875]]`,
		"SELECT DISTINCT median(x) OVER (PARTITION BY k) FROM t WHERE i <> 2":                                                                                       `[[3.75]]`,
		`SELECT median("the day")::DATE, median(x), median(k), sum(x) FROM t`:                                                                                       `[["2024-01-02",3.75,"it's",7.5]]`,
		"SELECT median(x) FILTER (k = 'it''s'), 9007199254740993, 0.1 FROM t HAVING median(x) > 3.72":                                                               `[[3.75,9007199254740993,0.1]]`,
		"WITH m AS (SELECT k, median(x + (SELECT median(x) - 3.75 FROM t)) m FROM t GROUP BY ALL) FROM m WHERE m > 0;":                                              `[["it's",3.75]]`,
		"SELECT x.median(), t.x.quantile_cont(0.25), (x + 0).mad(), main.median(x) FROM t":                                                                          `[[3.75,3.625,0.25,3.75]]`,
		"SELECT list_median(l), l.list_mad(), list_aggregate(l, 'median'), aggregate(l, 'quantile_cont', 0.25), list_aggr(l, 'sum') FROM (SELECT list(x) l FROM t)": `[[3.75,0.25,3.75,3.625,7.5]]`,
		"SELECT fill(x) OVER w, fill(n) OVER w FROM t WINDOW w AS (ORDER BY i) QUALIFY fill(i) OVER w = 2":                                                          `[[3.75,3.5]]`,
		"SELECT lag(x, 1, 0.55) OVER w, lead(n, 9, 1 / 4) OVER w, lag(n, 1, 0.0) OVER w FROM t WINDOW w AS (ORDER BY i) ORDER BY i LIMIT 1":                         `[[0.55,0.25,0]]`,
		"SELECT list_resize([x], 2, 0.55), histogram(n, [2.6, 3.6]) FROM t WHERE i = 1 GROUP BY x":                                                                  `[[[3.5,0.55],{"2.6":0,"3.6":1}]]`,
		"SELECT x = '3.54', x > '3.46', n > '2.6', x = '3.50', k = '1.25' FROM t WHERE i = 1":                                                                       `[[false,true,true,true,false]]`,
		"SELECT 'net', sum(x) FROM t UNION ALL SELECT 'tax', sum(x * 0.075) FROM t UNION ALL SELECT 'fee', 0.25 ORDER BY 2":                                         `[["fee",0.25],["tax",0.5625],["net",7.5]]`,
		"SELECT least(sum(x), 0.55), CASE WHEN sum(x) > 5 THEN sum(x) * 0.95 ELSE sum(x) END, [sum(x), 0.05], sum(n) // 2 FROM t":                                   `[[0.55,7.125,[7.5,0.05],3]]`,
		"SELECT CASE WHEN sum(n) > 9 THEN sum(n) * 0.5 ELSE sum(n) * 0.25 END FROM t":                                                                               `[[1.75]]`,
		"SELECT coalesce(sum(x) FILTER (i = 2), 1::DECIMAL(3,2) * 0.25) FROM t":                                                                                     `[[0.25]]`,
		"SELECT sum(CASE WHEN i = 1 THEN n * x * 0.875 ELSE n * x END) FROM t":                                                                                      `[[25.1875]]`,
		"UNPIVOT (SELECT sum(x) a, sum(x * 0.01) b FROM t) ON a, b":                                                                                                 `[["a",7.5],["b",0.075]]`,
		"WITH RECURSIVE r AS (SELECT 0 AS y, k, x, n FROM t WHERE i = 1 UNION ALL SELECT y + 1, k, x * 1.5, n * 1.5 FROM r WHERE y < 3) FROM r WHERE y = 3":         `[[3,"it's",11.8125,10.125]]`,

		// What is asked for stays.
		"SELECT (x * 1.05)::DECIMAL(9,1), round(x * 1.05, 1), CAST(x AS INTEGER), '3.54'::DECIMAL(9,1), median(x::DOUBLE) FROM t WHERE i = 1 GROUP BY x": `[[3.7,3.7,4,3.5,3.5]]`,
		"WITH RECURSIVE r AS (SELECT x FROM t WHERE i = 1 UNION ALL SELECT (x * 1.5)::DECIMAL(9,1) FROM r WHERE x < 7) SELECT max(x) FROM r":             `[[8.0]]`,
		`SELECT "the day" + INTERVAL (x) DAY, [1, 2, 3][1:n / 2] FROM t ORDER BY i LIMIT (SELECT count(*) * 0.4 FROM t)`:                                 `[["2024-01-04 00:00:00",[1,2]]]`,
		"SELECT null_percentage FROM (SUMMARIZE t) WHERE column_name = 'x'":                                                                              `[[33.33]]`,
		"SELECT sum(count) FROM (FROM histogram(t, x) UNION ALL FROM histogram(t, n))":                                                                   `[[4]]`,
	} {
		t.Run("", func(t *testing.T) { wantRows(t, db, sql, want) })
	}
	wantError(t, db, "WITH RECURSIVE r AS (SELECT * FROM (SELECT x FROM t) UNION ALL SELECT x * 1.01 FROM r WHERE x < 4) FROM r", "rounded to 1 decimal place", "DOUBLE")
	if got := queryAs(t, db, reckon.Scope{}, "SELECT median(x) FROM t").Columns[0]; got != "median(x)" {
		t.Errorf("the column is named %s", got)
	}
	wantRows(t, frame(t, db, "SELECT median(x), INTERVAL 3 DAY FROM t"), "FROM frame", `[[3.75,"3 days"]]`)
}

// Each form must get past the check for rounding, and mean the same once a median has it rewritten.
func TestFormsOfQuery(t *testing.T) {
	db := open(t, data.Config{}, write(t, t.TempDir(), "t.csv", "i,x,d,k\n1,3.5,2024-01-01,a\n2,4.0,2024-02-03,b\n3,1.5,2024-02-04,b\n"))
	for _, sql := range []string{
		"PIVOT t ON k IN ('a', 'b') USING sum(x) GROUP BY i",
		"FROM t a ASOF LEFT JOIN t b ON a.d > b.d", "FROM t a POSITIONAL JOIN t b", "FROM t a FULL JOIN t b USING (k) ANTI JOIN t c ON c.i = a.i + 1",
		"FROM t, LATERAL (SELECT sum(x) FROM t u WHERE u.i <= t.i) WHERE EXISTS (FROM t v WHERE v.x > t.x) OR x > ALL (SELECT 3.75)",
		"SELECT k, month(d), sum(x), grouping(k) FROM t GROUP BY ROLLUP (k, month(d))",
		"SELECT DISTINCT ON (k) * EXCLUDE (d) REPLACE (x * 2 AS x) FROM t ORDER BY k, i DESC", "SELECT max(COLUMNS('i|x')) FROM t",
		"FROM t USING SAMPLE 3 ROWS (reservoir, 1)", "(FROM t LIMIT 100%) UNION ALL BY NAME SELECT 0.125 AS x", "SELECT x FROM t EXCEPT SELECT 3.5 INTERSECT SELECT 3.5",
		"SELECT avg(x) OVER (ORDER BY d RANGE BETWEEN INTERVAL 7 DAYS PRECEDING AND CURRENT ROW), ntile(2) OVER (ORDER BY i), x - lag(x) OVER (ORDER BY i) FROM t",
		"SELECT unnest([i, x]), [v * 2 FOR v IN [i, x] IF v > 1], {a: x}.a, map([k], [x])[k], list_reduce([x, x], lambda a, b: a / b) FROM t",
		`SELECT key, value->>'a' FROM json_each('[{"a": 1}]'), range(1), generate_series(DATE '2024-01-01', DATE '2024-01-01', INTERVAL 1 DAY)`,
		`SELECT strftime(d, '%Y\'), date_trunc('quarter', d), d AT TIME ZONE 'Asia/Tokyo', k ILIKE 'A%', regexp_extract(k, '\w'), k COLLATE nocase = 'A', e'a\nb' FROM t`,
		"SELECT string_agg(k, ', ' ORDER BY x DESC), count(DISTINCT k), arg_max(k, x), mode() WITHIN GROUP (ORDER BY k), TRY_CAST('x' AS DECIMAL), 1e-3, -0.10 FROM t",
		"FROM (VALUES (1, 0.5), (2.25, 3)) v(a, b) WHERE b BETWEEN 0.25 AND 3.125 AND a IN (1, 2.25)",
		"SUMMARIZE t", "DESCRIBE t", "SHOW TABLES", "SHOW ALL TABLES", "FROM pragma_table_info('t')", "SELECT view_name FROM duckdb_views() WHERE NOT internal",
		"SELECT table_name FROM information_schema.tables", "SELECT name FROM sqlite_master", "SELECT count(*) > 0 FROM pg_timezone_names(), duckdb_keywords()",
	} {
		t.Run("", func(t *testing.T) {
			const sorted = "FROM (%s), (SELECT %s FROM t WHERE i < 3) ORDER BY ALL"
			wantRows(t, db, fmt.Sprintf(sorted, sql, "median(x)"), rows(t, db, fmt.Sprintf(sorted, sql, "avg(x)")))
		})
	}
}

func TestSmallTypesDoNotOverflow(t *testing.T) {
	db := open(t, data.Config{}, write(t, t.TempDir(), "My t.csv", "n,price\n900000000,9999999.99\n"))
	const narrow = `[["n","INTEGER"],["price","DECIMAL(9,2)"]]`
	for _, c := range [][2]string{
		{"SELECT n * n, n + n + n, n = '3000000000' FROM my_t", `[[810000000000000000,2700000000,false]]`},
		{"SELECT column_name, column_type FROM (DESCRIBE my_t)", narrow},
		{`SELECT price * price * price FROM "My t"`, `[[999999997000000002999.999999]]`},
		{"SELECT column_name, data_type FROM information_schema.columns", narrow},
		{"SELECT TRY(n * 1000), median(price * 0.5) FROM main.my_t GROUP BY 1", `[[900000000000,4999999.995]]`},
		{"SELECT median(price) FROM files.my_t", `[[9999999.99]]`},
		{"SELECT typeof(t.n), DATE '2024-01-01' + n % 7 FROM my_t t", `[["INTEGER","2024-01-05"]]`},
	} {
		wantRows(t, db, c[0], c[1])
	}
	wantError(t, db, "SELECT n * n * n FROM my_t", "Overflow")
	wantRows(t, frame(t, db, "SELECT n FROM my_t"), "SELECT typeof(n) FROM frame", `[["BIGINT"]]`)
}
