package data_test

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/tools/data"
)

// A fixture is a database with the tables kinds and items, made for one test.
type fixture struct {
	engine string
	spec   string
	admin  *sql.DB // nil for files
	secret string  // the path of a file that no query may read
	target string  // a path that the engine's process could write, and no query may
}

const schema = `CREATE TABLE kinds (id INTEGER PRIMARY KEY, label VARCHAR(20));
CREATE TABLE items (id INTEGER PRIMARY KEY, kind INTEGER, price DECIMAL(10,2), FOREIGN KEY (kind) REFERENCES kinds (id));
INSERT INTO kinds VALUES (1, 'pen'), (2, 'ink');
INSERT INTO items VALUES (1, 1, 1.25), (2, 1, 2.25), (3, 2, NULL)`

func (f fixture) exec(t *testing.T, script string) {
	t.Helper()
	for statement := range strings.SplitSeq(script, ";\n") {
		if _, err := f.admin.ExecContext(context.WithoutCancel(t.Context()), statement); err != nil {
			t.Fatalf("%s: %v", statement, err)
		}
	}
}

func connect(t *testing.T, driver, dsn string) *sql.DB {
	db, err := sql.Open(driver, dsn)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db
}

func newFixture(t *testing.T, engine string) fixture {
	shared, err := os.MkdirTemp("", "reckon-test-") // open to the servers' own users
	if err != nil || os.Chmod(shared, 0o777) != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { os.RemoveAll(shared) })
	f := fixture{engine: engine, secret: filepath.Join(shared, "secret.csv"), target: filepath.Join(shared, "target")}
	if err := os.WriteFile(f.secret, []byte("secret\n42\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	switch engine {
	case "duckdb":
		f.spec = t.TempDir()
		write(t, f.spec, "kinds.csv", "id,label\n1,pen\n2,ink\n")
		write(t, f.spec, "items.csv", "id,kind,price\n1,1,1.25\n2,1,2.25\n3,2,\n")
		return f
	case "sqlite":
		f.spec = filepath.Join(t.TempDir(), "shop.db")
		f.admin = connect(t, "sqlite", f.spec)
	default:
		f.spec, f.admin = newServerDatabase(t, engine)
	}
	f.exec(t, schema)
	return f
}

func newServerDatabase(t *testing.T, engine string) (spec string, admin *sql.DB) {
	variable := "RECKON_TEST_" + strings.ToUpper(engine)
	if os.Getenv(variable) == "" {
		t.Skipf("needs a server: set %s, as .ci/databases does", variable)
	}
	u, err := url.Parse(os.Getenv(variable))
	if err != nil {
		t.Fatal(err)
	}
	dial := func() *sql.DB {
		if engine == "postgres" {
			return connect(t, "pgx", u.String())
		}
		return connect(t, "mysql", fmt.Sprintf("%s@tcp(%s)%s", u.User, u.Host, u.Path))
	}
	server, name := fixture{admin: dial()}, "shop_"+strings.ToLower(rand.Text())
	server.exec(t, "CREATE DATABASE "+name)
	t.Cleanup(func() { server.exec(t, "DROP DATABASE "+name+map[string]string{"postgres": " WITH (FORCE)"}[engine]) })
	u.Path = "/" + name
	return u.String(), dial()
}

func eachEngine(t *testing.T, test func(*testing.T, fixture)) {
	for _, engine := range []string{"duckdb", "sqlite", "postgres", "mysql"} {
		t.Run(engine, func(t *testing.T) { test(t, newFixture(t, engine)) })
	}
}

// counting returns a query of the numbers 1 to n, as column n.
func (f fixture) counting(n int) string {
	switch f.engine {
	case "postgres":
		return fmt.Sprintf("SELECT generate_series(1, %d) AS n", n)
	case "mysql":
		return fmt.Sprintf("SELECT seq AS n FROM seq_1_to_%d", n)
	case "duckdb":
		return fmt.Sprintf("SELECT range + 1 AS n FROM range(%d)", n)
	}
	return fmt.Sprintf("WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < %d) SELECT n FROM c", n)
}

func (f fixture) endless() string {
	return "SELECT max(n % 7) AS endless FROM (" + f.counting(1e12) + ") numbers"
}

func TestQueries(t *testing.T) {
	eachEngine(t, func(t *testing.T, f fixture) {
		db := open(t, data.Config{}, f.spec)
		wantRows(t, db, "SELECT label, count(*), min(price) FROM items i JOIN kinds k ON k.id = i.kind GROUP BY label ORDER BY 1 DESC",
			`[["pen",2,1.25],["ink",1,null]]`)
		wantRows(t, db, "-- first\nWITH a AS (SELECT 'drop table; --' AS s) SELECT s FROM a; -- last\n", `[["drop table; --"]]`)
		wantRows(t, db, "SELECT id FROM items UNION ALL SELECT 9 ORDER BY 1 DESC -- no line end", `[[9],[3],[2],[1]]`)
		if r := queryAs(t, db, reckon.Scope{}, "SELECT i.id, k.id FROM items i, kinds k WHERE 1 = 0"); fmt.Sprintf("%s %s", r.Columns, r.Rows) != "[id id] []" {
			t.Errorf("no rows gave %+v", r)
		}
		wantError(t, db, "SELECT cost FROM items", "cost", "The dialect is", "items (3 rows): id", "price")
		wantError(t, db, `SELECT * FROM itmes`, "itmes", "items kinds")

		description := db.Tool().Description
		wantText(t, description, "items (3 rows)", "['pen', 'ink']")
		if f.admin != nil {
			wantText(t, description, " PK", "-> kinds.id")
		}
		if again := open(t, data.Config{}, f.spec).Tool().Description; again != description {
			t.Errorf("the description changed from\n%s\nto\n%s", description, again)
		}

		var group sync.WaitGroup
		for i := range 12 {
			group.Go(func() {
				out, err := callAs(t.Context(), db, reckon.Scope{}, "", fmt.Sprint("SELECT count(*) + ", i, " FROM items"))
				if want := fmt.Sprintf("[[%d]]", 3+i); err != nil || !strings.Contains(string(out.Value), want) {
					t.Errorf("got %s, %v, want %s", out.Value, err, want)
				}
			})
		}
		group.Wait()
	})
}

func TestNothingIsWrittenAndNoOtherFileRead(t *testing.T) {
	common := []string{
		"DELETE FROM items", "DELETE FROM items RETURNING id", "UPDATE items SET price = 0", "INSERT INTO kinds VALUES (9, 'x')",
		"DROP TABLE items", "CREATE TABLE more AS SELECT 1 AS n", "CREATE TEMPORARY TABLE more (n INTEGER)",
		"SELECT 1; DELETE FROM items", "SELECT 1; SELECT 2", "COMMIT; DELETE FROM items", "SELECT 1) SELECT (2", "-- nothing",
		"WITH w AS (INSERT INTO kinds VALUES (9, 'x') RETURNING id) SELECT * FROM w",
		"WITH w AS (SELECT 1) DELETE FROM items",
	}
	own := map[string][]string{
		"duckdb": {
			"COPY items TO 'TARGET'", "WITH w AS (COPY (SELECT 1) TO 'TARGET') FROM w", "WITH w AS (COPY (SELECT 1) TO 'here.csv') FROM w",
			"SELECT (WITH w AS (COPY (SELECT 1) TO 'here.csv') SELECT 1 FROM w)", "FROM query('WITH w AS (COPY (SELECT 1) TO ''here.csv'') FROM w')",
			"DESCRIBE WITH w AS (COPY (SELECT 1) TO 'here.csv') FROM w", "EXPLAIN ANALYZE COPY items TO 'here.csv'", "EXPORT DATABASE 'TARGET'",
			"FROM 'SECRET'", "FROM read_csv('SECRET')", "FROM read_text('SECRET')", "FROM query_table('SECRET')", "FROM histogram('SECRET', secret)",
			"ATTACH 'TARGET'", "SET enable_external_access = true", "PRAGMA enable_profiling", "FROM checkpoint()", "DROP VIEW items", "LOAD httpfs",
		},
		"sqlite": {
			"ATTACH 'TARGET' AS other", "VACUUM INTO 'TARGET'", "PRAGMA query_only = 0", "PRAGMA user_version = 7", "SELECT load_extension('SECRET')",
			"SELECT * FROM pragma_optimize(-1)", `SELECT "cost" FROM items`,
		},
		"postgres": {
			"COPY items TO 'TARGET'", "COPY (SELECT 1) TO PROGRAM 'touch TARGET'", "SELECT * INTO more FROM items", "DO $$ BEGIN DELETE FROM items; END $$",
			"SELECT wipe()", "SET TRANSACTION READ WRITE", "SELECT set_config('transaction_read_only', 'off', true), wipe()", "EXPLAIN ANALYZE DELETE FROM items",
			"SELECT pg_read_file('SECRET')", "SELECT lo_import('SECRET')", "SELECT lo_export(lo_from_bytea(0, 'x'), 'TARGET')",
			"SELECT set_config('role', 'none', true), query_to_xml('SELECT pg_read_file(''SECRET'')', true, true, '')",
		},
		"mysql": {
			"SELECT 1 INTO OUTFILE 'TARGET'", "SELECT 1 /*! INTO DUMPFILE 'TARGET' */", "SELECT 1) INTO OUTFILE 'TARGET' FROM (SELECT 1", "SELECT LOAD_FILE('SECRET')",
			"LOAD DATA LOCAL INFILE 'SECRET' INTO TABLE kinds", "SELECT wipe()", "SET SESSION TRANSACTION READ WRITE", "TRUNCATE items",
			"SET STATEMENT tx_read_only = 0 FOR DELETE FROM items", "BEGIN NOT ATOMIC DELETE FROM items; END", "EXECUTE IMMEDIATE 'DELETE FROM items'",
		},
	}
	eachEngine(t, func(t *testing.T, f fixture) {
		switch f.engine {
		case "postgres":
			f.exec(t, "CREATE FUNCTION wipe() RETURNS int SECURITY DEFINER LANGUAGE sql AS 'DELETE FROM items; SELECT 1'")
		case "mysql":
			f.exec(t, "CREATE FUNCTION wipe() RETURNS int BEGIN DELETE FROM items; RETURN 1; END")
		}
		db := open(t, data.Config{}, f.spec)
		for _, sql := range append(own[f.engine], common...) {
			sql = strings.NewReplacer("TARGET", f.target, "SECRET", f.secret).Replace(sql)
			for _, scope := range []reckon.Scope{{}, {FromCode: true, WantsTable: true}} {
				if out, err := callAs(t.Context(), db, scope, "", sql); err == nil {
					t.Errorf("%s was allowed: %s", sql, out.Value)
				}
			}
		}
		wantRows(t, db, "SELECT count(*), min(price), (SELECT count(*) FROM kinds) FROM items", "[[3,1.25,2]]")
		wantError(t, db, "SELECT * FROM more", "more")
		if _, err := os.Stat(f.target); err == nil {
			t.Error("a file was written")
		}
	})
}

func TestBounds(t *testing.T) {
	eachEngine(t, func(t *testing.T, f fixture) {
		db := open(t, data.Config{}, f.spec)
		if r := queryAs(t, db, reckon.Scope{}, f.counting(500)); r.Truncated {
			t.Error("500 rows were cut")
		}
		r := queryAs(t, db, reckon.Scope{}, f.counting(1e12))
		if !r.Truncated || !strings.HasSuffix(string(r.Rows), ",[500]]") || !strings.Contains(r.Notes[0], "Cut after 500 rows") {
			t.Errorf("an endless result gave %+v", r)
		}
		if r := queryAs(t, db, reckon.Scope{FromCode: true}, f.counting(20_000)); r.Truncated || !strings.HasSuffix(string(r.Rows), ",[20000]]") {
			t.Error("code got a cut result")
		}
		wantRows(t, frame(t, db, f.counting(20_000)), "SELECT count(*), sum(n) FROM frame", "[[20000,200010000]]")
		wantRows(t, frame(t, db, "SELECT id, id FROM items WHERE 1 = 0"), "SELECT column_name FROM (DESCRIBE frame)", `[["id"],["id_2"]]`)
		wantRows(t, frame(t, db, "SELECT price FROM items ORDER BY id"), "SELECT price::DOUBLE FROM frame", `[[1.25],[2.25],[null]]`)
	})
}

func TestAResultsFileIsPrivate(t *testing.T) {
	eachEngine(t, func(t *testing.T, f fixture) {
		out, err := callAs(t.Context(), open(t, data.Config{}, f.spec), reckon.Scope{FromCode: true, WantsTable: true}, "", "SELECT id FROM items")
		if err != nil {
			t.Fatal(err)
		}
		defer os.Remove(out.Table)
		if info, err := os.Stat(out.Table); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s, in the shared temporary folder, is %v: %v", out.Table, info.Mode(), err)
		}
	})
}

// Samples come from a query with the names as the description spells them, so each must have its own value.
func TestKeywordsAsColumnNames(t *testing.T) {
	var keywords [][]string
	if err := json.Unmarshal([]byte(rows(t, open(t, data.Config{}, "testdata/sales.csv"),
		"SELECT keyword_name FROM duckdb_keywords() WHERE keyword_category <> 'unreserved'")), &keywords); err != nil {
		t.Fatal(err)
	}
	names := slices.Concat(append(keywords, strings.Fields("add commit delete drop escape insert update current_timestamp localtime load long lock out release usage year_month"))...)
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	eachEngine(t, func(t *testing.T, f fixture) {
		mark := cmp.Or(map[string]string{"mysql": "`"}[f.engine], `"`)
		values := "SELECT 7 AS " + mark + strings.Join(names, mark+", 7 AS "+mark) + mark
		var db *data.DB
		if f.admin == nil {
			db = frame(t, open(t, data.Config{}, f.spec), values)
		} else {
			f.exec(t, "CREATE TABLE frame AS "+values)
			db = open(t, data.Config{}, f.spec)
		}
		if description := db.Tool().Description; strings.Count(description, "[7]") != min(len(names), 200) {
			t.Errorf("some of the %d columns lack their sample:\n%s", len(names), description)
		}
	})
}

func TestQueriesStop(t *testing.T) {
	running := map[string]string{
		"postgres": "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND state = 'active' AND query LIKE 'SELECT max%'",
		"mysql":    "SELECT count(*) FROM information_schema.processlist WHERE db = database() AND info LIKE 'SELECT max%'",
	}
	eachEngine(t, func(t *testing.T, f fixture) {
		wantError(t, open(t, data.Config{Timeout: 300 * time.Millisecond}, f.spec), f.endless(), "time limit of 300ms")

		db := open(t, data.Config{Timeout: time.Hour}, f.spec)
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(300*time.Millisecond, cancel)
		if _, err := callAs(ctx, db, reckon.Scope{}, "", f.endless()); !errors.Is(err, context.Canceled) {
			t.Errorf("after cancelling: %v", err)
		}
		wantRows(t, db, "SELECT count(*) FROM items", "[[3]]")

		time.AfterFunc(300*time.Millisecond, func() { db.Close() })
		wantError(t, db, f.endless(), "closed")
		wantError(t, db, "SELECT 1", "closed")

		for n, deadline := 1, time.Now().Add(20*time.Second); running[f.engine] != "" && n > 0; time.Sleep(20 * time.Millisecond) {
			if err := f.admin.QueryRow(running[f.engine]).Scan(&n); err != nil || time.Now().After(deadline) {
				t.Fatalf("%d queries still run on the server: %v", n, err)
			}
		}
	})
}

func TestValuesKeepTheirMeaning(t *testing.T) {
	// Each is an expression, what the model reads, and the type and text in Parquet.
	values := map[string][][3]string{
		"duckdb": {
			{"12345678901234567890.123", "12345678901234567890.123", `"DECIMAL(23,3)","12345678901234567890.123"`},
			{"9007199254740993::HUGEINT", "9007199254740993", `"BIGINT","9007199254740993"`},
			{"99999999999999999999999::HUGEINT", "99999999999999999999999", `"DECIMAL(38,0)","99999999999999999999999"`},
			{"'nan'::DOUBLE", `"nan"`, `"DOUBLE","nan"`},
			{"-0.5::DECIMAL(1,1)", `-0.5`, `"DECIMAL(1,1)","-.5"`},
			{"DATE '2024-01-31'", `"2024-01-31"`, `"DATE","2024-01-31"`},
			{"TIMESTAMPTZ '2024-01-31 23:30:00.25-05'", `"2024-02-01 04:30:00.25+00"`, `"TIMESTAMP WITH TIME ZONE","2024-02-01 04:30:00.25+00"`},
			{"INTERVAL 90 MINUTE", `"01:30:00"`, `"VARCHAR","01:30:00"`},
			{`'\x00\xff'::BLOB`, `{"hex":"00ff"}`, `"BLOB","\\x00\\xFF"`},
			{"{days: [DATE '2024-01-31', NULL]}", `{"days":["2024-01-31",null]}`, `"STRUCT(\"days\" DATE[])","{'days': [2024-01-31, NULL]}"`},
		},
		"sqlite": {
			{"9007199254740993", "9007199254740993", `"BIGINT","9007199254740993"`},
			{"0.1 + 0.2", "0.30000000000000004", `"DOUBLE","0.30000000000000004"`},
			{"9e999", `"+Inf"`, `"DOUBLE","inf"`},
			{"x'00ff22'", `{"hex":"00ff22"}`, `"BLOB","\\x00\\xFF\\x22"`},
			{"x''", `{"hex":""}`, `"BLOB",""`},
			{"''", `""`, `"VARCHAR",""`},
			{`'a,"b"' || char(13, 10) || 'é'`, `"a,\"b\"\r\né"`, `"VARCHAR","a,\"b\"\r\né"`},
			{"NULL", "null", `"VARCHAR",null`},
		},
		"postgres": {
			{"12345678901234567890.123", "12345678901234567890.123", `"DECIMAL(23,3)","12345678901234567890.123"`},
			{"9007199254740993", "9007199254740993", `"BIGINT","9007199254740993"`},
			{"'NaN'::numeric", `"NaN"`, `"DOUBLE","nan"`},
			{"true", "true", `"BOOLEAN","true"`},
			{"DATE '2024-01-31'", `"2024-01-31"`, `"DATE","2024-01-31"`},
			{"'infinity'::date", `"infinity"`, `"VARCHAR","infinity"`},
			{"TIMESTAMP '2024-01-31 23:30:00.25'", `"2024-01-31 23:30:00.25"`, `"TIMESTAMP","2024-01-31 23:30:00.25"`},
			{`'\x00ff'::bytea`, `{"hex":"00ff"}`, `"BLOB","\\x00\\xFF"`},
			{`'{"n": 9007199254740993}'::jsonb`, `{"n":9007199254740993}`, `"JSON","{\"n\": 9007199254740993}"`},
			{"NULL::int", "null", `"BIGINT",null`},
		},
		"mysql": {
			{"12345678901234567890.123", "12345678901234567890.123", `"DECIMAL(23,3)","12345678901234567890.123"`},
			{"18446744073709551615", "18446744073709551615", `"DECIMAL(20,0)","18446744073709551615"`},
			{"DATE '2024-01-31'", `"2024-01-31"`, `"DATE","2024-01-31"`},
			{"DATE '0000-00-00'", `"0000-00-00"`, `"VARCHAR","0000-00-00"`},
			{"TIME '100:30:00'", `"100:30:00"`, `"VARCHAR","100:30:00"`},
			{"x'00ff'", `{"hex":"00ff"}`, `"BLOB","\\x00\\xFF"`},
			{"'é😀'", `"é😀"`, `"VARCHAR","é😀"`},
			{"(SELECT length(group_concat(repeat('x', 999))) FROM seq_1_to_2000)", "1999999", `"BIGINT","1999999"`},
		},
	}
	eachEngine(t, func(t *testing.T, f fixture) {
		db := open(t, data.Config{}, f.spec)
		for _, v := range values[f.engine] {
			sql := "SELECT " + v[0] + " AS v"
			wantRows(t, db, sql, "[["+v[1]+"]]")
			wantRows(t, frame(t, db, sql), "SELECT typeof(v), v::VARCHAR FROM frame", "[["+v[2]+"]]")
		}
	})
}

func TestSQLiteWithAWriter(t *testing.T) {
	f := newFixture(t, "sqlite")
	f.exec(t, "PRAGMA journal_mode = wal;\nCREATE TABLE log (at DATETIME, v);\nINSERT INTO log VALUES ('2024-01-31T08:00', 1), (NULL, 'x');\n"+
		"CREATE VIRTUAL TABLE words USING fts5(body);\nINSERT INTO words VALUES ('red pen');\nCREATE VIEW broken AS SELECT * FROM gone")
	f.admin.Close()
	db := open(t, data.Config{}, f.spec)
	wantRows(t, db, "SELECT at, v FROM log", `[["2024-01-31T08:00",1],[null,"x"]]`)
	wantRows(t, frame(t, db, "SELECT v FROM log"), "FROM frame", `[["1"],["x"]]`)
	wantRows(t, db, "SELECT body FROM words WHERE words MATCH 'pen'", `[["red pen"]]`)
	wantText(t, strings.Join(db.Notes(), "\n"), "broken: It cannot be read")

	f.admin = connect(t, "sqlite", f.spec)
	f.exec(t, "INSERT INTO log VALUES (NULL, 3)")
	wantRows(t, db, "SELECT count(*) FROM log", "[[3]]")
}

func TestPasswordsStayHidden(t *testing.T) {
	for _, engine := range []string{"postgres", "mysql"} {
		t.Run(engine, func(t *testing.T) {
			f := newFixture(t, engine)
			u, _ := url.Parse(f.spec)
			password, _ := u.User.Password()
			if text := open(t, data.Config{}, f.spec).Tool().Description; password != "" && strings.Contains(text, password) {
				t.Errorf("the password is in %s", text)
			}
			u.User = url.UserPassword(u.User.Username(), "wrong/hunter2")
			for _, spec := range []string{u.String(), strings.Split(u.String(), "?")[0] + "?sslmode=no&password=hunter2"} {
				if got := openError(t, spec); strings.Contains(got, "hunter2") || !strings.Contains(got, "cannot connect to shop_") {
					t.Errorf("got %s", got)
				}
			}
			// Masking the user's name would show that it is also the password.
			u.User = url.UserPassword("analyst", "analyst")
			wantText(t, openError(t, u.String()), "analyst")
		})
	}
}

func TestPostgresRoles(t *testing.T) {
	f := newFixture(t, "postgres")
	u, _ := url.Parse(f.spec)
	role := u.Path[1:]
	f.exec(t, fmt.Sprintf(`CREATE ROLE %s LOGIN PASSWORD 'reader';
CREATE SCHEMA "Sales";
CREATE TABLE "Sales"."Order" ("Total" int);
GRANT USAGE ON SCHEMA "Sales" TO %[1]s;
GRANT SELECT ON kinds, "Sales"."Order" TO %[1]s;
ALTER TABLE items ENABLE ROW LEVEL SECURITY`, role))
	t.Cleanup(func() { f.exec(t, fmt.Sprintf("DROP OWNED BY %s;\nDROP ROLE %[1]s", role)) })
	// A superuser steps down, which must not turn into a count of zero.
	wantError(t, open(t, data.Config{}, f.spec), "SELECT count(*) FROM items", "row-level security")

	u.User = url.UserPassword(role, "reader")
	db := open(t, data.Config{}, u.String())
	wantText(t, db.Tool().Description, "2 tables", `"Sales"."Order" (0 rows): "Total" integer`)
	wantRows(t, db, "SELECT count(*) FROM kinds", "[[2]]")
}
