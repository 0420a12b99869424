package main

import (
	"bufio"
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"log/slog"
	"mime/multipart"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"go.temporal.io/sdk/client"
	temporallog "go.temporal.io/sdk/log"
	"go.temporal.io/sdk/testsuite"

	"github.com/reckon/reckon/reckontest"
)

// A file is uploaded to a server and queried by a worker, which shares no folder with it.
func TestCluster(t *testing.T) {
	program, err := exec.LookPath("temporal")
	database := os.Getenv("RECKON_TEST_POSTGRES")
	if err != nil || database == "" {
		t.Skip("needs temporal on the PATH, and RECKON_TEST_POSTGRES")
	}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	temporal, err := testsuite.StartDevServer(t.Context(), testsuite.DevServerOptions{
		ExistingPath: program, Stdout: io.Discard, LogLevel: "never",
		ClientOptions: &client.Options{Namespace: "team", Logger: temporallog.NewStructuredLogger(slog.New(slog.DiscardHandler))},
		ExtraArgs:     []string{"--disable-config-file", "--disable-config-env"},
	})
	check(err)
	t.Cleanup(func() { _ = temporal.Stop() })
	schema := "command_" + strings.ToLower(rand.Text())
	conn, err := pgx.Connect(t.Context(), database)
	check(err)
	t.Cleanup(func() {
		defer conn.Close(context.Background())
		_, err := conn.Exec(context.Background(), `DROP SCHEMA IF EXISTS `+schema+` CASCADE`)
		check(err)
	})
	journal, err := url.Parse(database)
	check(err)
	journal.RawQuery += "&search_path=" + schema
	model := reckontest.Config{Key: testKey}.Start(t, turns("call query_database {\"sql\": \"SELECT sum(n) FROM numbers\"}\n\nsay {results}")...)

	// start returns what follows some words in a process's output, and interrupts it when the test ends.
	start := func(words string, args ...string) string {
		dir := t.TempDir()
		cmd := exec.Command("reckon", append(args, "--temporal", temporal.FrontendHostPort(), "--journal", journal.String(), "--code", "off")...)
		cmd.Dir, cmd.Env = dir, append(environment(dir, model.URL), "TEMPORAL_NAMESPACE=team", "RECKON_TOKEN=token-for-tests")
		out, err := cmd.StderrPipe()
		check(err)
		check(cmd.Start())
		t.Cleanup(func() {
			_ = cmd.Process.Signal(os.Interrupt)
			if rest, _ := io.ReadAll(out); cmd.Wait() != nil {
				t.Errorf("%s ended with %v: %s", args[0], cmd.ProcessState, rest)
			}
		})
		for lines := bufio.NewScanner(out); lines.Scan(); t.Log(lines.Text()) {
			if rest, ok := strings.CutPrefix(lines.Text(), words); ok {
				return rest
			}
		}
		t.Fatalf("%s did not start", args[0])
		return ""
	}
	site := start("Listening on ", "serve", "--addr", "127.0.0.1:0")
	send := func(method, path, kind string, body io.Reader) (http.Header, string) {
		req, err := http.NewRequestWithContext(t.Context(), method, site+path, body)
		check(err)
		req.Header = http.Header{"Authorization": {"Bearer token-for-tests"}, "Content-Type": {kind}}
		resp, err := http.DefaultClient.Do(req)
		check(err)
		defer resp.Body.Close()
		text, err := io.ReadAll(resp.Body)
		if check(err); resp.StatusCode > 299 {
			t.Fatalf("%s: %s", path, text)
		}
		return resp.Header, string(text)
	}

	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	check(form.WriteField("question", "What is the sum?"))
	file, err := form.CreateFormFile("file", "numbers.csv")
	check(err)
	_, err = io.WriteString(file, "n\n40\n2\n")
	check(err)
	check(form.Close())
	header, _ := send(http.MethodPost, "/v1/runs", form.FormDataContentType(), &body)
	start("Taking runs", "worker")
	var result string
	if !eventually(func() bool {
		_, result = send(http.MethodGet, header.Get("Location"), "", nil)
		return strings.Contains(result, "[[42]]")
	}) {
		t.Errorf("the run stands at %s", result)
	}
	if _, events := send(http.MethodGet, header.Get("Location")+"/events", "", nil); strings.Contains(events, `"topic":"tools"`) {
		t.Errorf("the worker's tools differ from the server's: %s", events)
	}
	counted := regexp.MustCompile(`gen_ai_invoke_agent_duration_seconds_count{.*reckon_status="done",worker="\d+@.*"} 1\n`)
	if !eventually(func() bool { _, result = send(http.MethodGet, "/metrics", "", nil); return counted.MatchString(result) }) {
		t.Errorf("the server's metrics lack the worker's run: %s", result)
	}
}
