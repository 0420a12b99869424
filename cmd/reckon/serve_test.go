package main

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon/cmd/reckon/internal/demo"
	"github.com/reckon/reckon/reckontest"
)

// A host is a process of reckon serve, seen by the bearer of one token.
type host struct {
	*exec.Cmd
	t          testing.TB
	url, token string
	log        string // the file that has its standard error
}

// serveCommand returns reckon serve with dir for its home.
func serveCommand(t testing.TB, dir, modelURL string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.Context(), "reckon", append([]string{"serve", "--addr", "127.0.0.1:0"}, args...)...)
	cmd.Dir, cmd.Env = dir, append(environment(dir, modelURL), "TMPDIR="+dir)
	return cmd
}

func startHost(t testing.TB, cmd *exec.Cmd) *host {
	t.Helper()
	log, err := os.CreateTemp(t.TempDir(), "")
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	if cmd.Stderr = log; cmd.Start() != nil {
		t.Fatal("reckon does not start")
	}
	t.Cleanup(func() { _ = cmd.Wait() }) // the test's context has killed it
	h := &host{Cmd: cmd, t: t, log: log.Name()}
	if !eventually(func() bool { h.url = h.printed(`Listening on (\S+)\n`); return h.url != "" }) {
		t.Fatalf("the server did not start: %s", h.printed(`(?s)(.*)`))
	}
	if !eventually(func() bool { status, _ := h.do("GET", "/healthz", "", nil); return status == http.StatusOK }) {
		t.Fatal("the server is not healthy")
	}
	return h
}

// printed returns the group of a pattern in what the server has printed.
func (h *host) printed(pattern string) string {
	text, _ := os.ReadFile(h.log)
	if m := regexp.MustCompile(pattern).FindSubmatch(text); m != nil {
		return string(m[1])
	}
	return ""
}

// signIn takes the token that the server made.
func (h *host) signIn() *host {
	eventually(func() bool { h.token = h.printed(`/#token=(\w+)\n`); return h.token != "" })
	return h
}

func (h *host) send(method, path, media string, body io.Reader) (*http.Response, error) {
	req, err := http.NewRequestWithContext(h.t.Context(), method, h.url+path, body)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+h.token)
	req.Header.Set("Content-Type", media)
	return http.DefaultClient.Do(req)
}

func (h *host) do(method, path, media string, body io.Reader) (status int, text string) {
	resp, err := h.send(method, path, media, body)
	if err != nil {
		return 0, err.Error()
	}
	defer resp.Body.Close()
	all, _ := io.ReadAll(resp.Body)
	return resp.StatusCode, string(all)
}

func (h *host) get(path string) string {
	h.t.Helper()
	status, text := h.do("GET", path, "", nil)
	if status != http.StatusOK {
		h.t.Fatalf("GET %s: %d %s", path, status, text)
	}
	return text
}

// ask sends a question with files, given as names and contents in turn, and returns the path of the run.
func (h *host) ask(path, question string, files ...string) string {
	h.t.Helper()
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	if question != "" {
		_ = form.WriteField("question", question)
	}
	for i := 0; i < len(files); i += 2 {
		part, _ := form.CreateFormFile("file", files[i])
		_, _ = io.WriteString(part, files[i+1])
	}
	form.Close()
	status, text := h.do("POST", path, form.FormDataContentType(), &body)
	if status != http.StatusAccepted {
		h.t.Fatalf("POST %s: %d %s", path, status, text)
	}
	return "/v1/runs/" + gjson.Get(text, "id").Str
}

// outcome waits for a run to end, and returns its result.
func (h *host) outcome(run string) gjson.Result {
	h.t.Helper()
	h.get(run + "/events")
	return gjson.Parse(h.get(run))
}

// relaying is a model that takes each question for a call, as "TOOL INPUT", and answers with its result.
func relaying(t testing.TB) *reckontest.Server {
	return reckontest.Start(t, reckontest.Script(func(r *reckontest.Request) reckontest.Turn {
		if tool, input, _ := strings.Cut(r.Question, " "); r.Round == 0 {
			return reckontest.Reply(reckontest.Call(tool, gjson.Get("["+input, "0").Raw)) // a note may follow
		}
		return reckontest.Say(r.Results[0].Text)
	}))
}

func writeIn(t testing.TB, dir, name, content string) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

func TestServeJoinsUploadsToTheOperatorsData(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeIn(t, dir, "prices.csv", "drink,price\ntea,2\ncoffee,3\n")
	writeIn(t, dir, "team.yaml", "ada: {token: token-of-ada-01234, daily-cost: 7}\nbob: {token: token-of-bob-01234}\n")
	h := startHost(t, serveCommand(t, dir, relaying(t).URL, "--data", "prices.csv", "--tokens", "team.yaml", "--daily-cost", "6", "--code", "off"))
	const total = `query_database {"sql":"SELECT sum(cups * price) FROM orders JOIN prices USING (drink)"}`

	h.token = "token-of-ada-01234"
	if r := h.outcome(h.ask("/v1/runs", total, "orders.csv", "drink,cups\ntea,10\ncoffee,100\n")); !strings.Contains(r.Get("answer").Str, "[[320]]") {
		t.Errorf("result: %s", r)
	}
	if r := h.outcome(h.ask("/v1/runs", `validate_json {"document":"a"}`, "a.json", `{"a":1}`)); !strings.Contains(r.Get("answer").Str, `"valid":true`) {
		t.Errorf("result: %s", r)
	}
	if me, metrics := h.get("/v1/me"), h.get("/metrics"); !strings.Contains(me, `"daily_usd":7`) || !strings.Contains(metrics, "gen_ai") {
		t.Errorf("account %s, metrics %.200s", me, metrics)
	}

	if imports, _ := filepath.Glob(filepath.Join(dir, "home", "cache", "reckon", "data", "import-*")); len(imports) != 1 {
		t.Errorf("the cache, which outlasts uploads, should have only the operator's file: %q", imports)
	}

	h.token = "token-of-bob-01234"
	if r := h.outcome(h.ask("/v1/runs", total)); r.Get("tool_errors").Int() != 1 {
		t.Errorf("another's upload was read: %s", r)
	}
	run := h.ask("/v1/runs", `query_database {"sql":"SELECT 'token-of-ada-01234'"}`)
	if events := h.get(run + "/events"); strings.Contains(events, "token-of-ada") || !strings.Contains(h.get("/v1/me"), `"daily_usd":6`) {
		t.Errorf("events: %s", events)
	}
}

func TestServeTakesAFileLaterAndKeepsWhatCodeMakes(t *testing.T) {
	t.Parallel()
	if interpreter() == "" {
		t.Skip("there is no Python")
	}
	dir := t.TempDir()
	h := startHost(t, serveCommand(t, dir, relaying(t).URL, "--confirm", "query_database")).signIn()
	run := h.ask("/v1/runs", `run_python_code {"code":"open('note.txt', 'w').write('kept')"}`)
	if r := h.outcome(run); r.Get("files").Raw != `["note.txt"]` || h.get(run+"/files/note.txt") != "kept" {
		t.Errorf("result: %s", r)
	}

	h.ask(run+"/messages", `query_database {"sql":"SELECT sum(n) FROM late"}`, "late.csv", "n\n20\n22\n")
	decision := `{"approve":true,"call":` + h.outcome(run).Get("pending.0.id").Raw + `}`
	if status, text := h.do("POST", run+"/approvals", "application/json", strings.NewReader(decision)); status != http.StatusOK {
		t.Fatalf("approving: %s", text)
	}
	if r := h.outcome(run); !strings.Contains(r.Get("answer").Str, "[[42]]") {
		t.Errorf("result: %s", r)
	}

	if err := h.Process.Signal(syscall.SIGTERM); err != nil || h.Wait() != nil {
		t.Errorf("the server did not stop cleanly: %s", h.printed(`(?s)(.*)`))
	}
	if left, _ := filepath.Glob(filepath.Join(dir, "reckon-*")); len(left) > 0 {
		t.Errorf("left behind: %q", left)
	}
}

func TestTheDemosPagePromisesNothingLasting(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	cmd := exec.CommandContext(t.Context(), "reckon", "demo", "--web", "--code", "off")
	cmd.Dir, cmd.Env = dir, append(environment(dir, ""), "TMPDIR="+dir, "RECKON_TOKEN=that-of-a-real-server")
	h := startHost(t, cmd).signIn()
	if r := h.outcome(h.ask("/v1/runs", demo.Question)); !strings.Contains(r.Get("answer").Str, "Outerwear") {
		t.Errorf("result: %s", r)
	}
	if err := h.Process.Signal(syscall.SIGTERM); err != nil || h.Wait() != nil || h.printed(`(RECKON_TOKEN|next start)`) != "" {
		t.Errorf("it printed: %s", h.printed(`(?s)(.*)`))
	}
}

func TestServeResumesAfterAKill(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	model := reckontest.Start(t, reckontest.Reply(reckontest.Text("Half"), reckontest.Stall()), reckontest.Say("Whole."))
	first := startHost(t, serveCommand(t, dir, model.URL, "--code", "off")).signIn()
	run := first.ask("/v1/runs", "q")
	if !eventually(func() bool { return len(model.Requests()) == 1 }) || first.Process.Kill() != nil || first.Wait() == nil {
		t.Fatal("the server was not killed during its reply")
	}
	second := startHost(t, serveCommand(t, dir, model.URL, "--code", "off")).signIn()
	if r := second.outcome(run); r.Get("answer").Str != "Whole." || second.token == first.token {
		t.Errorf("result: %s", r)
	}

	third := serveCommand(t, dir, model.URL, "--code", "off")
	if out, _ := third.CombinedOutput(); third.ProcessState.ExitCode() != exitUsage || !bytes.Contains(out, []byte("name another --journal")) {
		t.Errorf("another server on the journal: %s", out)
	}
	if left, _ := filepath.Glob(filepath.Join(dir, "reckon-serve-*")); len(left) != 1 {
		t.Errorf("want only the folder of the server that lives: %q", left)
	}
}

// beside runs a command in the folder of a server, and so on its journal.
func (h *host) beside(args ...string) string {
	cmd := exec.CommandContext(h.t.Context(), "reckon", args...)
	cmd.Dir, cmd.Env = h.Dir, h.Env
	out, _ := cmd.CombinedOutput()
	return string(out)
}

func TestTheCommandLeavesAServersRunsAlone(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	writeIn(t, dir, "team.yaml", "ada: {token: weak}")
	const query = `{"sql":"SELECT 'EMP-42 is weak'"}`
	model := reckontest.Start(t, reckontest.Reply(reckontest.Call("query_database", query).ID("toolu_a"), reckontest.Call("query_database", query)))
	h := startHost(t, serveCommand(t, dir, model.URL, "--code", "off", "--tokens", "team.yaml", "--confirm", "query_database", "--redact", `EMP-\d+`))
	h.token = "weak"
	run := h.ask("/v1/runs", query)
	if r := h.outcome(run); strings.Contains(r.Raw, "is weak") {
		t.Errorf("a weak token is shown: %s", r)
	}
	// After a decision that leaves another open, the result is worked out from the record.
	if status, text := h.do("POST", run+"/approvals", "application/json", strings.NewReader(`{"call":"toolu_a","approve":false}`)); status != http.StatusOK {
		t.Fatal(text)
	}
	for command, want := range map[string]string{
		"runs --delete last":           "no run has been recorded",
		"resume last":                  "no run has been recorded",
		"resume " + filepath.Base(run): "belongs to a server",
		"chat " + filepath.Base(run):   "belongs to a server",
		"runs --json":                  "REDACTED_PATTERN",
	} {
		if out := h.beside(strings.Fields(command)...); !strings.Contains(out, want) || strings.Contains(out, "EMP-42") {
			t.Errorf("reckon %s: %s", command, out)
		}
	}
}

func TestShowReadsAServersFilesFromTheJournal(t *testing.T) {
	t.Parallel()
	if interpreter() == "" {
		t.Skip("there is no Python")
	}
	const made, local = "GIF89a-by-the-run", "GIF89a-of-the-operator" // no model can see these
	dir := t.TempDir()
	writeIn(t, dir, "chart.gif", local)
	h := startHost(t, serveCommand(t, dir, relaying(t).URL)).signIn()
	run := h.ask("/v1/runs", `run_python_code {"code":"open('chart.gif', 'w').write('`+made+`')"}`)
	h.outcome(run)
	page := h.beside("show", "--html", filepath.Base(run))
	embeds := func(content string) bool {
		return strings.Contains(page, base64.StdEncoding.EncodeToString([]byte(content)))
	}
	if !embeds(made) || embeds(local) {
		t.Errorf("the page has the run's file: %v, and the operator's: %v", embeds(made), embeds(local))
	}
}

func TestServeBoundsWhatAnUploadUnpacksTo(t *testing.T) {
	t.Parallel()
	h := startHost(t, serveCommand(t, t.TempDir(), relaying(t).URL, "--code", "off", "--max-upload", "1")).signIn()
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	_ = form.WriteField("question", "q")
	part, _ := form.CreateFormFile("file", "a.csv.gz")
	zipped, _ := gzip.NewWriterLevel(part, gzip.BestSpeed)
	_, _ = io.WriteString(zipped, "a,b\n"+strings.Repeat(strings.Repeat("x", 1<<10)+",1\n", 65<<10))
	zipped.Close()
	form.Close()
	if status, text := h.do("POST", "/v1/runs", form.FormDataContentType(), &body); status != http.StatusBadRequest || !strings.Contains(text, "limit of 64 MiB") {
		t.Errorf("%d %s", status, text)
	}
}

func TestServeRefusesBadTokens(t *testing.T) {
	t.Parallel()
	for tokens, want := range map[string]string{
		"ada: my-secret-token":                         "must have a line for each name",
		"ada: {token: my-secret-token, daily: 5}":      "must have a line for each name",
		"ada: {token: my-secret-token, daily-cost: 0}": "above 0",
		"ada@example.com: {daily-cost: 5}":             "only with --oidc-issuer",
		"ada: {daily-cost: 5}":                         "the token of ada",
	} {
		dir := t.TempDir()
		writeIn(t, dir, "team.yaml", tokens)
		cmd := serveCommand(t, dir, reckontest.Start(t).URL, "--tokens", "team.yaml", "--code", "off")
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != exitUsage || !bytes.Contains(out, []byte(want)) || bytes.Contains(out, []byte("my-secret")) {
			t.Errorf("%s: %s", tokens, out)
		}
	}
	t.Run("short", func(t *testing.T) {
		dir := t.TempDir()
		writeIn(t, dir, "team.yaml", "ada: {token: short}")
		f := serveFlags{tokens: filepath.Join(dir, "team.yaml")}
		if _, _, err := f.readUsers(t.Context(), false); err == nil || !strings.Contains(err.Error(), "16 characters") {
			t.Errorf("beyond loopback: %v", err)
		}
	})
}

func TestServeEndsTheLongestIdleInterpreterAndSaysSo(t *testing.T) {
	t.Parallel()
	if interpreter() == "" {
		t.Skip("there is no Python")
	}
	h := startHost(t, serveCommand(t, t.TempDir(), relaying(t).URL, "--interpreters", "2")).signIn()
	script := func(path, code string) (run, answer string) {
		run = h.ask(path, `run_python_code {"code":"`+code+`"}`)
		return run, h.outcome(run).Get("answer").Str
	}
	var runs []string
	for n := range 3 {
		run, _ := script("/v1/runs", fmt.Sprint("open('made.txt', 'w').close(); mine = 100 + ", n))
		runs = append(runs, run)
	}
	if _, answer := script(runs[1]+"/messages", "mine"); answer != "101" {
		t.Errorf("the second conversation got %q", answer)
	}
	if _, answer := script(runs[0]+"/messages", "open('made.txt'); mine"); !strings.Contains(answer, "NameError") || !strings.Contains(answer, "This is a new interpreter") {
		t.Errorf("the first conversation got %q", answer)
	}
}
