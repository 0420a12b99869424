package main

import (
	"strings"
	"testing"
)

func TestServeKeepsAnUploadedDocumentToItsConversation(t *testing.T) {
	t.Parallel()
	if interpreter() == "" {
		t.Skip("there is no Python")
	}
	dir := t.TempDir()
	writeIn(t, dir, "common.md", "Fees are in euros.")
	h := startHost(t, serveCommand(t, dir, relaying(t).URL, "--data", "common.md")).signIn()
	const look = `run_python_code {"code":"import os; sorted(os.listdir('data')), [p['document'] for p in (await search_documents(query='fees'))['passages']]"}`
	expect := func(run, want string) {
		t.Helper()
		if answer := h.outcome(run).Get("answer").Str; !strings.Contains(answer, want) {
			t.Errorf("got %q, want %q", answer, want)
		}
	}
	const without = "(['common.md'], ['common.md'])"
	run := h.ask("/v1/runs", look)
	expect(run, without)
	h.ask(run+"/messages", look, "mine.md", "Fees, fees, fees.")
	expect(run, "(['common.md', 'mine.md'], ['mine.md', 'common.md'])")
	expect(h.ask("/v1/runs", look), without)
}
