package audit_test

import (
	"context"
	"encoding/json"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/audit"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/redact"
)

func TestAnAgentsPatternsHoldForWhoeverReadsItsRecord(t *testing.T) {
	const secret, text = "Zq7.given-9Xw2Lk", "EMP-42 has ROOM-7"
	ctx := t.Context()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	encoded := func(value any, err error) string {
		t.Helper()
		check(err)
		data, err := json.Marshal(value)
		check(err)
		return string(data)
	}
	store, err := journal.Open(ctx, filepath.Join(t.TempDir(), "journal.db"))
	check(err)
	defer store.Close()
	srv := reckontest.Start(t, reckontest.Reply(reckontest.Think(text), reckontest.Call("look", map[string]string{"at": text})), reckontest.Say(text))
	conversation := func(pattern string) *reckon.Conversation {
		agent, err := reckon.New(reckon.Config{
			BaseURL: srv.URL, APIKey: "dummy", Journal: store,
			Tools:  []reckon.Tool{{Name: "look", Description: "Looks.", Run: func(context.Context, json.RawMessage) (any, error) { return text, nil }}},
			Redact: redact.Config{Secrets: []string{secret}, Patterns: []*regexp.Regexp{regexp.MustCompile(pattern), regexp.MustCompile(regexp.QuoteMeta(secret))}},
		})
		check(err)
		return agent.Conversation("c")
	}

	check(conversation(`EMP-\d+`).Submit(ctx, "Where is EMP-42?"))
	if got := encoded(store.Get(ctx, "c")); !strings.Contains(got, "Where is [REDACTED_PATTERN]?") {
		t.Errorf("before it runs: %s", got)
	}
	_, err = conversation(`ROOM-\d+`).Resume(ctx) // by an agent that hides something else
	check(err)
	if got := encoded(audit.Load(ctx, store, "c", audit.Options{})); strings.Contains(got, "EMP-") || strings.Contains(got, "ROOM-") || !strings.Contains(got, "[REDACTED_PATTERN] has [REDACTED_PATTERN]") {
		t.Errorf("the report: %s", got)
	}
	if got := encoded(audit.Load(ctx, store, "c", audit.Options{Raw: true})); strings.Contains(got, "REDACTED") {
		t.Errorf("the raw report: %s", got)
	}
	if got := encoded(store.Entries(ctx, "c", 0)); strings.Contains(got, "9Xw2Lk") {
		t.Errorf("the record has the secret: %s", got)
	}
}
