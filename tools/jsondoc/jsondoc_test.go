package jsondoc

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/corpus"
)

type args = map[string]any

// call returns a tool's result as the model would get it.
func call(t testing.TB, documents map[string]string, name string, input args) (string, error) {
	t.Helper()
	return callThrough(t, agentFor(t, Tools(documents)), name, input)
}

func agentFor(t testing.TB, tools []reckon.Tool) *reckon.Agent {
	t.Helper()
	agent, err := reckon.New(reckon.Config{Tools: tools, BaseURL: "http://127.0.0.1:0"}) // no model is called
	if err != nil {
		t.Fatal(err)
	}
	return agent
}

func callThrough(t testing.TB, agent *reckon.Agent, name string, input args) (string, error) {
	raw, _ := json.Marshal(input)
	out, err := agent.CallTool(t.Context(), name, raw)
	return cmp.Or(out.Text, string(out.Value)), err
}

// run calls a tool that must succeed, and decodes its result.
func run[Result any](t testing.TB, documents map[string]string, name string, input args) Result {
	t.Helper()
	return must[Result](t, agentFor(t, Tools(documents)), name, input)
}

// saved writes a file and returns it as the document "doc".
func saved(t testing.TB, name, text string) map[string]string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return map[string]string{"doc": path}
}

func joined(n int, item func(i int) string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = item(i)
	}
	return strings.Join(items, ",")
}

var (
	theDocument = args{"document": "doc"}
	toolNames   = []string{"validate_json", "analyze_json_schema", "detect_cycles"}
)

func TestParsingSuite(t *testing.T) {
	var cases []struct {
		Name   string
		Valid  bool
		Base64 []byte
		Text   *string
	}
	if err := json.Unmarshal(corpus.Read(t, "data/json/json-parsing.json"), &cases); err != nil || len(cases) != 281 {
		t.Fatalf("%d cases, %v", len(cases), err)
	}
	for _, c := range cases {
		documents, inputs := saved(t, "case.json", string(c.Base64)), []args{theDocument}
		if c.Text != nil {
			inputs = append(inputs, args{"json_string": *c.Text})
		}
		for _, input := range inputs {
			if v := run[verdict](t, documents, "validate_json", input); v.Valid != c.Valid || v.Valid != (v.Line == 0) {
				t.Errorf("%s: got %+v", c.Name, v)
			}
		}
		for _, name := range toolNames[1:] {
			if _, err := call(t, documents, name, theDocument); (err == nil) != c.Valid {
				t.Errorf("%s: %s: got %v", c.Name, name, err)
			}
		}
	}
}

func TestSyntaxErrors(t *testing.T) {
	for _, c := range []struct{ text, place, cause string }{
		{"{\r\n  \"é\": 1,\r\n  \"ü\": tru\r\n}", "line 3, column 11", "in literal true"},
		{"[1,\r2 3]", "line 2, column 3", "invalid character '3'"},
		{`{"a": 1,}`, "line 1, column 8", "trailing comma"},
		{`[1, ]`, "line 1, column 3", "trailing comma"},
		{`{'a': 1}`, "line 1, column 2", "double quotes"},
		{"// note\n{}", "line 1, column 1", "no comments"},
		{"[NaN]", "line 1, column 2", "no NaN"},
		{"[-Infinity]", "line 1, column 3", "no NaN or Infinity"},
		{"```json\n{}\n```", "line 1, column 1", "Markdown fence"},
		{"{\"a\": [1\n", "line 1, column 9", "ends before"},
		{"{}\n{}", "line 2, column 1", ".jsonl"},
		{"", "line 1, column 1", "no value"},
		{"[\"caf\xe9\"]", "line 1, column 6", "not UTF-8"},
		{"[\x00]\x00", "line 1, column 2", "UTF-16"},
		{`{"a": {"b": 1, "\u0062": 2}}`, "line 1, column 16", `duplicate key "b"`},
	} {
		v := run[verdict](t, saved(t, "a.json", c.text), "validate_json", args{"document": "doc", "strict": true})
		if v.Valid || !strings.HasPrefix(*v.Error, c.place+":") || !strings.Contains(*v.Error, c.cause) {
			text, _ := json.Marshal(v)
			t.Errorf("%q: got %s, want %s and %s", c.text, text, c.place, c.cause)
		}
	}
}

func TestValidate(t *testing.T) {
	documents := saved(t, "schema.json", `{"items":{"maximum":9007199254740992}}`)
	const tooBig = `/1: expected at most 9007199254740992, got 9007199254740993`
	for want, input := range map[string]args{
		`{"valid":true,"error":null,"keys":["z","a"]}`: {"json_string": `{"z":"\ud800","a":{"b":1}}`, "schema": `{"type":"object"}`},
		`{"valid":true,"error":null,"keys":["a"],"notes":["line 1, column 8: duplicate key \"a\", near ` +
			"`{\\\"a\\\":1,\\\"a\\\":2}`" + `. Most parsers keep only the last value."]}`: {"json_string": `{"a":1,"a":2}`},
		`{"valid":false,"error":"valid JSON that does not fit the schema: ` + tooBig + `","problems":["` + tooBig + `"],"problem_count":1,"keys":[]}`: {
			"json_string": `[9007199254740992,9007199254740993]`, "schema": "doc.json"},
	} {
		if got, err := call(t, documents, "validate_json", input); got != want {
			t.Errorf("got  %s, %v\nwant %s", got, err, want)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = `[{"né":"😀","id":12345678901234567890},{"next":"ref:1"}]`
	utf16 := func(order unicode.Endianness) string {
		text, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(clean)
		return text
	}
	for _, name := range toolNames {
		want, _ := call(t, saved(t, "clean.json", clean), name, theDocument)
		for file, text := range map[string]string{
			"bom.json":    "\ufeff" + clean + "\r\n",
			"little.json": utf16(unicode.LittleEndian),
			"big.json":    utf16(unicode.BigEndian),
			"lines.JSONL": strings.Replace(clean[1:len(clean)-1], "},", "}\r\n\r\n", 1),
		} {
			if got, err := call(t, saved(t, file, text), name, theDocument); got != want || err != nil {
				t.Errorf("%s of %s: got %s, %v, want %s", name, file, got, err, want)
			}
		}
	}
	if v := run[verdict](t, saved(t, "a.ndjson", "1\n\n{\"a\":\n2"), "validate_json", theDocument); v.Line != 3 || v.Column != 6 {
		t.Errorf("got %+v", v)
	}
}

func TestRefusals(t *testing.T) {
	documents := saved(t, "huge.json", "")
	if err := os.Truncate(documents["doc"], maxBytes+1); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		tool  string
		input args
		want  string
	}{
		{"validate_json", theDocument, "limit of 256 MB"},
		{"validate_json", args{"json_string": strings.Repeat("[", 100_000)}, "limit of 1000 levels"},
		{"validate_json", args{}, "give one of json_string and document"},
		{"validate_json", args{"json_string": "1", "schema": args{"type": "int"}}, "invalid schema: /type"},
		{"validate_json", args{"json_string": "1", "schema": args{"$ref": "#"}}, "refers to itself"},
		{"detect_cycles", args{"data": 1, "document": "doc"}, "give one of data and document"},
		{"detect_cycles", args{"document": documents["doc"]}, "the documents are: doc"},
		{"detect_cycles", args{"data": "{"}, "not valid JSON: line 1, column 2"},
		{"analyze_json_schema", args{"data": "[[1]]", "pointer": "/0/1"}, `there is no "1"`},
		{"analyze_json_schema", args{"data": "[]", "pointer": "a.b"}, "not a JSON Pointer"},
	} {
		if _, err := call(t, documents, c.tool, c.input); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s: got %v, want %s", c.tool, err, c.want)
		}
	}
	deepest := strings.Repeat(`{"a":`, maxDepth) + "1" + strings.Repeat("}", maxDepth)
	if a := run[analysis](t, nil, "analyze_json_schema", args{"data": deepest}); a.Depth != maxDepth {
		t.Errorf("depth %d", a.Depth)
	}
}

func TestAnalyze(t *testing.T) {
	for _, c := range []struct {
		input args
		want  string
	}{
		{args{"data": json.RawMessage(`[{"id":9007199254740993,"tag":null,"p":1},{"id":2,"tag":"x","p":1.5,"more":[]}]`)},
			`{"schema":{"type":"array","minItems":2,"maxItems":2,"items":{"type":"object","count":2,"properties":{` +
				`"id":{"type":"integer","examples":[9007199254740993]},` +
				`"tag":{"type":["string","null"],"counts":{"null":1,"string":1},"examples":["x"]},` +
				`"p":{"type":"number","examples":[1]},` +
				`"more":{"type":"array","count":1,"optional":true,"minItems":0,"maxItems":0}},"required":["id","tag","p"]}},"depth":3,"key_count":7}`},
		{args{"data": `{"a/b":[0,{` + joined(9, func(i int) string { return fmt.Sprintf(`"2026-01-0%d":true`, i+1) }) + `}]}`, "pointer": "/a~1b/1"},
			`{"schema":{"type":"object","example_keys":["2026-01-01","2026-01-02","2026-01-03","2026-01-04","2026-01-05"],` +
				`"additionalProperties":{"type":"boolean"}},"depth":1,"key_count":9}`},
	} {
		if got, err := call(t, nil, "analyze_json_schema", c.input); got != c.want {
			t.Errorf("got  %s, %v\nwant %s", got, err, c.want)
		}
	}

	row := "{" + joined(300, func(i int) string { return fmt.Sprintf(`"column_%d":1`, i) }) + "}"
	wide := run[analysis](t, nil, "analyze_json_schema", args{"data": "[" + joined(3, func(int) string { return row }) + "]"})
	if !strings.Contains(string(wide.Schema), `"column_299":{`) {
		t.Errorf("a wide table lost its columns: %s", wide.Schema)
	}
}

// fitsOwnSchema checks the analysis of a document against the document.
func fitsOwnSchema(t *testing.T, documents map[string]string) analysis {
	t.Helper()
	a := run[analysis](t, documents, "analyze_json_schema", theDocument)
	if v := run[verdict](t, documents, "validate_json", args{"document": "doc", "schema": a.Schema}); !v.Valid {
		t.Fatalf("%s\nschema: %.2000s", *v.Error, a.Schema)
	}
	return a
}

func TestRandomDocumentsFitTheirSchemas(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var value func(budget int) string
	value = func(budget int) string {
		n := min(budget, []int{0, 1, 2, 3, 10, 1100}[random.IntN(6)])
		child := func(int) string { return value(budget / (n + 1)) }
		switch random.IntN(4) {
		case 0:
			return []string{"null", "true", "1", "1.0", "-2.5", `"a"`, `""`}[random.IntN(7)]
		case 1:
			return "[" + joined(n, child) + "]"
		}
		prefix := []string{"", "field_"}[random.IntN(2)]
		return "{" + joined(n, func(i int) string { return fmt.Sprintf(`"%s%d":%s`, prefix, random.IntN(9*n), child(i)) }) + "}"
	}
	for range corpus.Size(40, 2000) {
		fitsOwnSchema(t, saved(t, "a.json", value(5000)))
	}
}

func TestRealDocumentsAreSummarized(t *testing.T) {
	for name, want := range map[string]string{
		"sec/company_tickers.json":            `"additionalProperties":{"type":"object","count":9610,"properties":{"cik_str"`,
		"sec/companyfacts-CIK0001045810.json": `"additionalProperties":{"type":"object","count":50,"properties":{"label"`,
		"mcp/tool-catalogs.json":              `"inputSchema"`,
		"json/json-schema-draft2020-12.json":  `"remotes"`,
	} {
		documents := map[string]string{"doc": corpus.Path(t, "data/"+name)}
		a := fitsOwnSchema(t, documents)
		if !strings.Contains(string(a.Schema), want) || len(a.Schema) > 25_000 {
			t.Errorf("%s: %d bytes: %.2000s", name, len(a.Schema), a.Schema)
		}
		if v := run[verdict](t, documents, "validate_json", theDocument); len(v.Keys) == 0 || len(v.Keys) > maxListed {
			t.Errorf("%s: %d keys", name, len(v.Keys))
		}
	}
}

func TestDetectCycles(t *testing.T) {
	for data, want := range map[string]string{
		`{"a":{"b":{"c":"ref:a"}},"d":{"e":"ref:d"}}`:                         "/a/b/c; /d/e; unresolved:",
		`{"a":{"x":"ref:b"},"b":["ref:c[0]"],"c":["ref:a"]}`:                  "/a/x /b/0 /c/0; unresolved:",
		`{"a":"ref:c","b":"ref:c","c":{"d":"ref:e"},"e":1,"f":"ref: memo"}`:   "unresolved:",
		`{"a":{"x":"ref:a","y":"ref:a"},"ab":"ref:a"}`:                        "/a/x; /a/y; unresolved:",
		`{"z":"ref:a.b","a":{"b":{"up":"ref:a"}}}`:                            "/a/b/up; unresolved:",
		`{"a/b c":{"next":{"$ref":"#/a~1b%20c"}},"top":{"$ref":"#"}}`:         "/a~1b c/next/$ref; /top/$ref; unresolved:",
		`[{"$id":"1","boss":{"$ref":"1"}},{"$anchor":"n","a":{"$ref":"#n"}}]`: "/0/boss/$ref; /1/a/$ref; unresolved:",
		`{"a":"ref:a.b","b":{"$ref":"other.json#/b"},"c":{"$ref":{}}}`:        "unresolved: /a /b/$ref",

		// In a bundle of schemas, pointers, anchors and addresses start from the nearest $id.
		`{"n":1,"s":{"n":{"next":{"$ref":"#/n"}},"$id":"https://x.example/s"}}`:                      "/s/n/next/$ref; unresolved:",
		`{"n":{"$id":"n.json","a":{"$ref":"#/n"}}}`:                                                  "unresolved: /n/a/$ref",
		`{"$id":"https://x.example/a/r","b":{"$id":"b","up":{"$ref":"../a/r#/b"}}}`:                  "/b/up/$ref; unresolved:",
		`[{"$id":"a","k":{"$anchor":"n","x":{"$ref":"#n"}}},{"$id":"b","k":{"$anchor":"n"}}]`:        "/0/k/x/$ref; unresolved:",
		`{"a":{"$id":"#/a","b":{"$ref":"#/a"}},"c":{"$id":"#old","d":{"$ref":"#old"}}}`:              "/a/b/$ref; /c/d/$ref; unresolved:",
		`{"$id":"users/1","boss":{"$id":"users/2","staff":[{"$ref":"users/1"},{"$ref":"users/3"}]}}`: "/boss/staff/0/$ref; unresolved: /boss/staff/1/$ref",
	} {
		report := run[cycleReport](t, nil, "detect_cycles", args{"data": data})
		places := func(steps []step) (s string) {
			for _, step := range steps {
				s += " " + step.At
			}
			return s
		}
		var got []string
		for _, c := range report.Cycles {
			got = append(got, places(c.References)[1:])
		}
		if got := strings.Join(append(got, "unresolved:"+places(report.Unresolved)), "; "); got != want {
			t.Errorf("%s: got %s, want %s", data, got, want)
		}
	}
}

// chain returns n records, each of which refers to the next and to the first.
func chain(n int) string {
	return "{" + joined(n, func(i int) string {
		return fmt.Sprintf(`"n%d":{"name":"record %d","price":%d.25,"next":"ref:n%d","first":{"$ref":"#/n0"}}`, i, i, i, i+1)
	}) + "}"
}

func TestManyLongCycles(t *testing.T) {
	r := run[cycleReport](t, saved(t, "a.json", chain(20_000)), "detect_cycles", theDocument)
	if r.CycleCount != 20_000 || r.UnresolvedCount != 1 || !r.Truncated || len(r.Cycles) != maxListed ||
		r.Cycles[0].Length != 20_000 || len(r.Cycles[0].References) != maxShownSteps {
		t.Errorf("got %.500s", fmt.Sprintf("%+v", r))
	}
}

func TestCodeGetsWholeResults(t *testing.T) {
	fromCode := func(text, name string) (string, error) {
		script := reckon.Tool{Name: "script", Run: func(ctx context.Context, input json.RawMessage) (any, error) {
			return reckon.ScopeOf(ctx).Call(ctx, name, input)
		}, Describe: func([]reckon.Tool, int) string { return "Calls one tool." }}
		return callThrough(t, agentFor(t, append(Tools(saved(t, "a.json", text)), script)), "script", theDocument)
	}
	deep := strings.Repeat(`{"a":1,"b":`, 400) + `{"last":1}` + strings.Repeat("}", 400)
	for _, c := range []struct{ text, tool, want string }{
		{chain(100), "validate_json", `"n99"]}`},
		{chain(100), "detect_cycles", `{"length":1,"references":[{"at":"/n0/first/$ref"`},
		{deep, "analyze_json_schema", `"last"`},
	} {
		forModel, _ := call(t, saved(t, "a.json", c.text), c.tool, theDocument)
		if got, err := fromCode(c.text, c.tool); !strings.Contains(got, c.want) || strings.Contains(forModel, c.want) {
			t.Errorf("%s: only code should get %s; it got %.200s, %v", c.tool, c.want, got, err)
		}
	}
	longKey := `{"` + strings.Repeat("k", 1<<20) + `":[` + joined(10_000, func(int) string { return `"ref:x"` }) + "]}"
	if _, err := fromCode(longKey, "detect_cycles"); !strings.Contains(fmt.Sprint(err), "too many to list") {
		t.Errorf("got %v", err)
	}
}

// BenchmarkTools has a document with two references in each record, and a table with none.
func BenchmarkTools(b *testing.B) {
	table := func(n int) string {
		return "[" + joined(n, func(i int) string {
			return fmt.Sprintf(`{"id":%d,"customer":"Customer %d","paid":true,"lines":[{"sku":"A-%d","price":%d.25}]}`, i, i%977, i%89, i%500)
		}) + "]"
	}
	for _, c := range []struct {
		name string
		make func(int) string
	}{{"references", chain}, {"table", table}} {
		for _, n := range []int{20_000, 200_000} {
			text := c.make(n)
			documents := saved(b, "a.json", text)
			for _, name := range toolNames {
				b.Run(fmt.Sprintf("%s/%s/%dMB", name, c.name, len(text)/1e6), func(b *testing.B) {
					b.SetBytes(int64(len(text)))
					for b.Loop() {
						run[struct{}](b, documents, name, theDocument)
					}
				})
			}
		}
	}
}
