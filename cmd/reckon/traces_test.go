package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"strings"
	"testing"

	"github.com/reckon/reckon/reckontest"
)

func TestTracesAreSentBeforeTheExit(t *testing.T) {
	t.Parallel()
	spans := make(chan string, 10)
	collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); r.URL.Path == "/v1/traces" {
			spans <- string(body)
		}
	}))
	defer collector.Close()
	cmd := exec.Command("reckon", "ask", "--code", "off", "A private matter")
	cmd.Dir = t.TempDir()
	cmd.Env = append(environment(cmd.Dir, reckontest.Start(t, reckontest.Say("Yes.")).URL), "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL)
	if out, err := cmd.CombinedOutput(); err != nil || len(spans) == 0 {
		t.Fatalf("%d batches of spans, %v: %s", len(spans), err, out)
	}
	if got := <-spans; !strings.Contains(got, "chat claude-opus-5-5") || strings.Contains(got, "private") {
		t.Errorf("the collector got %q", got)
	}
}
