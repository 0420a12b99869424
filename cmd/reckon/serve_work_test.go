package main

import (
	"archive/zip"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/reckontest"
)

func (h *host) post(path, body string) string {
	h.t.Helper()
	status, text := h.do("POST", path, "application/json", strings.NewReader(body))
	if status > http.StatusAccepted {
		h.t.Fatalf("POST %s: %d %s", path, status, text)
	}
	return text
}

func TestServeDescribesTheData(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeIn(t, dir, "prices.csv", "drink,price\ntea,2\n")
	writeIn(t, dir, "definitions.md", "## "+filepath.Join(dir, "prices.csv")+"\n\n- Prices are net.\n")
	model := relaying(t)
	h := startHost(t, serveCommand(t, dir, model.URL, "--data", "prices.csv", "--definitions", "definitions.md", "--code", "off")).signIn()
	run := h.ask("/v1/runs", `search_documents {"query":"refunds"}`, "orders.csv", "day;amount\n01.03.2026;1.000,50\n13.03.2026;2,50\n", "manual.md", "# Fees\n\nNone.\n", "terms.pdf", termsPDF)
	if answer := h.outcome(run).Get("answer").Str; !strings.Contains(answer, "Refunds take a week") || !strings.Contains(model.Last().Body(), "application/pdf") {
		t.Errorf("a PDF should be both searched and shown: %s", answer)
	}
	const parts = `[tables.#.[name,about,columns.#.name,notes.#],documents.#.[name,about,outline],definitions]`
	for path, want := range map[string]string{
		"/v1/data":    `[[["prices","1 row",["drink","price"]]],["Prices are net."]]`,
		run + "/data": `[[["prices","1 row",["drink","price"]],["orders","2 rows",["day","amount"],2]],[["manual.md","3 lines",["Fees"]],["terms.pdf","1 page"]],["Prices are net."]]`,
	} {
		if panel := h.get(path); gjson.Get(panel, parts).Raw != want || strings.Contains(panel, dir) {
			t.Errorf("%s has %s in %s", path, gjson.Get(panel, parts).Raw, panel)
		}
	}

	run = h.ask("/v1/runs", `query_database {"sql":"SELECT 1"}`, "prices.csv", "drink,price\ntea,3\n")
	if h.outcome(run); !strings.Contains(h.get(run+"/data"), "This is upload-0/prices.csv") {
		t.Errorf("an upload with the name of the operator's file: %s", h.get(run+"/data"))
	}
}

const termsPDF = `%PDF-1.4
1 0 obj <</Type /Catalog /Pages 2 0 R>> endobj
2 0 obj <</Type /Pages /Kids [3 0 R] /Count 1>> endobj
3 0 obj <</Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Contents 4 0 R /Resources <</Font <</F <</Type /Font /Subtype /Type1 /BaseFont /Helvetica>>>>>>>> endobj
4 0 obj <</Length 49>> stream
BT /F 12 Tf 50 700 Td (Refunds take a week) Tj ET
endstream endobj
trailer <</Root 1 0 R>>
%%EOF
`

func TestServeLetsTheModelAskOnlyWhereSomebodyIsThere(t *testing.T) {
	t.Parallel()
	model := reckontest.Start(t, reckontest.Script(func(r *reckontest.Request) reckontest.Turn {
		switch {
		case r.Round > 0:
			return reckontest.Say(r.Results[0].Text)
		case r.HasTool("ask_user"):
			return reckontest.Reply(reckontest.Call("ask_user", `{"question":"Net or gross?"}`).ID("toolu_a"))
		}
		return reckontest.Say("I assumed net.")
	}))
	h := startHost(t, serveCommand(t, t.TempDir(), model.URL, "--code", "off")).signIn()
	if r := h.outcome(h.ask("/v1/runs", "Revenue?")); r.Get("answer").Str != "I assumed net." {
		t.Errorf("a program's question: %s", r)
	}
	run := "/v1/runs/" + gjson.Get(h.post("/v1/runs", `{"question":"Revenue?","interactive":true}`), "id").Str
	h.outcome(run)
	h.post(run+"/approvals", `{"call":"toolu_a","approve":true,"answer":"Gross."}`)
	if r := h.outcome(run); r.Get("answer").Str != "Gross." {
		t.Errorf("a person's question: %s", r)
	}
}

func TestServeRepairsAnAnswerAndRerunsIt(t *testing.T) {
	t.Parallel()
	model := reckontest.Start(t,
		reckontest.Reply(reckontest.Call("query_database", `{"sql":"SELECT sum(amount) AS revenue FROM orders"}`)),
		reckontest.Say("Revenue was $9,999."), reckontest.Say("Revenue was $1,250."))
	h := startHost(t, serveCommand(t, t.TempDir(), model.URL, "--code", "off")).signIn()
	run := h.ask("/v1/runs", "Revenue?", "orders.csv", "amount\n1000\n250\n")
	if r := h.outcome(run); r.Get("figures.#.[text,traced]").Raw != `[["$1,250",true]]` {
		t.Errorf("result: %s", r)
	}
	if r := h.outcome(h.ask(run+"/reruns", "", "orders.csv", "amount\n1000\n400\n")); r.Get("rerun.changes.#.[was,now]").Raw != `[["$1,250","$1,400"]]` {
		t.Errorf("rerun: %s", r)
	}
}

func TestServeTellsOfACorrectedUploadAndForgetsADeletedOne(t *testing.T) {
	t.Parallel()
	if interpreter() == "" {
		t.Skip("there is no Python")
	}
	dir, model := t.TempDir(), relaying(t)
	h := startHost(t, serveCommand(t, dir, model.URL)).signIn()
	script := func(path, code string, files ...string) (run, answer string) {
		run = h.ask(path, `run_python_code {"code":"`+code+`"}`, files...)
		return run, h.outcome(run).Get("answer").Str
	}
	const read = `kept = open('data/sales.csv').read().split()[1], (await query_database(sql='SELECT sum(n) FROM sales'))['rows']; kept`
	const stale = "out of date"
	run, _ := script("/v1/runs", read, "sales.csv", "n\n111\n", "sales.json", `[{"n": 5}]`)
	if script(run+"/messages", "1"); strings.Contains(model.Last().Body(), stale) {
		t.Errorf("nothing has changed, and the model was told %s", gjson.Get(model.Last().Body(), "messages"))
	}
	if _, answer := script(run+"/messages", read, "sales.csv", "n\n222\n"); !strings.Contains(answer, "('222', [[222]])") {
		t.Errorf("after the correction: %s", answer)
	}
	if !strings.Contains(model.Last().Body(), stale) {
		t.Errorf("the model was told %s", gjson.Get(model.Last().Body(), "messages"))
	}

	if status, text := h.do("DELETE", run+"/files", "", nil); status != http.StatusOK {
		t.Fatal(text)
	}
	_ = filepath.WalkDir(dir, func(path string, _ os.DirEntry, _ error) error {
		if strings.HasPrefix(filepath.Base(path), "sales.") {
			t.Errorf("%s is left", path)
		}
		return nil
	})
	if _, answer := script(run+"/messages", "import glob; glob.glob('data/*'), 'kept' in globals()"); !strings.Contains(answer, "([], False)") {
		t.Errorf("after the deletion: %s", answer)
	}
}

func TestServeGivesANotebookThatRunsWithItsData(t *testing.T) {
	t.Parallel()
	if interpreter() == "" || os.Getenv("RECKON_TEST_NOTEBOOK") == "" {
		t.Skip("set RECKON_TEST_NOTEBOOK to a folder with nbclient, ipykernel and duckdb")
	}
	dir := t.TempDir()
	writeIn(t, dir, "prices.csv", "drink,price\ntea,2\n")
	writeIn(t, dir, "logins.csv", "name,password\nann,x9!kQ2-vv81-Lm0z\n")
	python := func(dir, code string) string {
		cmd := exec.CommandContext(t.Context(), interpreter(), "-c", code)
		cmd.Dir, cmd.Env = dir, append(environment(dir, ""), "PYTHONPATH="+os.Getenv("RECKON_TEST_NOTEBOOK"))
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return string(out)
	}
	python(dir, `import sqlite3; sqlite3.connect("shop.sqlite").executescript("CREATE TABLE staff (name); INSERT INTO staff VALUES ('Ann')")`)
	shop, _ := os.ReadFile(filepath.Join(dir, "shop.sqlite"))
	h := startHost(t, serveCommand(t, dir, relaying(t).URL, "--data", "prices.csv", "--data", "logins.csv")).signIn()
	const code = `r = await query_database(sql='SELECT sum(cups * price) FROM orders, prices'); s = await query_database(sql='SELECT name FROM staff'); print(r['rows'], s['rows'], len(open('data/orders.csv').read()))`
	run := h.ask("/v1/runs", `run_python_code {"code":"`+code+`"}`, "orders.csv", "cups\n21\n", "shop.sqlite", string(shop))
	h.outcome(run)
	unpack := func() string {
		text, to := h.get(run+"/notebook"), t.TempDir()
		archive, err := zip.NewReader(strings.NewReader(text), int64(len(text)))
		if err == nil {
			err = os.CopyFS(to, archive)
		}
		if err != nil {
			t.Fatal(err)
		}
		return to
	}
	const execute = `import nbclient, nbformat; print(nbclient.execute(nbformat.read("notebook.ipynb", 4)).cells[4].outputs)`
	if out := python(unpack(), execute); !strings.Contains(out, "[[42]] [['Ann']] 8") {
		t.Errorf("the notebook printed %s", out)
	}

	h.ask(run+"/messages", `query_database {"sql":"SELECT name FROM logins"}`)
	h.outcome(run)
	to := unpack()
	missing, _ := os.ReadFile(filepath.Join(to, "MISSING.txt"))
	book, _ := os.ReadFile(filepath.Join(to, "notebook.ipynb"))
	if tables, _ := os.ReadDir(filepath.Join(to, "tables")); len(tables) != 2 || !strings.Contains(string(missing), "logins") || strings.Contains(string(book), dir) {
		t.Errorf("the archive has the tables %v, lacks %q, and has the notebook %.900s", tables, missing, book)
	}
}
