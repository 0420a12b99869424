package main

import (
	"net/http"
	"path"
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

func TestServeKeepsNoTextOfADeletedConversationsPDF(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	h := startHost(t, serveCommand(t, dir, relaying(t).URL, "--code=off")).signIn()
	run := h.ask("/v1/runs", `read_document {"document":"terms.pdf"}`, "terms.pdf", pdfOf("Refunds take 30 days."))
	const extracted = `"Text":"Refunds take`
	if answer := h.outcome(run).Get("answer").Str; !strings.Contains(answer, "30 days") || holding(dir, extracted) == nil {
		t.Fatalf("the text was not kept, and the answer is %q", answer)
	}
	if status, text := h.do("DELETE", "/v1/conversations/"+path.Base(run), "", nil); status != http.StatusOK {
		t.Fatalf("%d %s", status, text)
	}
	if !eventually(func() bool { return holding(dir, extracted) == nil }) {
		t.Errorf("%s outlives the conversation", holding(dir, extracted))
	}
}
