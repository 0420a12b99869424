package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/reckon/reckon/journal"
	rt "github.com/reckon/reckon/reckontest"
)

// serve starts the service on a scripted model, and returns a function that posts to it.
func serve(t *testing.T, model *rt.Server) func(user, path, body string) string {
	t.Setenv("ANTHROPIC_BASE_URL", model.URL)
	t.Setenv("ANTHROPIC_API_KEY", "dummy")
	store, err := journal.Open(t.Context(), filepath.Join(t.TempDir(), "support.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { store.Close() })
	agent, err := newAgent(store)
	if err != nil {
		t.Fatal(err)
	}
	service := routes(agent, store)
	return func(user, path, body string) string {
		r, w := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/chats/"+path, strings.NewReader(body)), httptest.NewRecorder()
		r.Header.Set("X-User", user)
		service.ServeHTTP(w, r)
		return fmt.Sprint(w.Code, " ", w.Body)
	}
}

func has(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in %s", part, text)
		}
	}
}

func TestARefund(t *testing.T) {
	model := rt.Start(t)
	post := serve(t, model)
	typing := rt.Do(func() {
		has(t, post("c2", "a/messages", "Send it to me."), "404")
		has(t, post("c1", "a/messages", "To card 4111 1111 1111 1111."), `"running"`)
	})
	model.Add(
		rt.Reply(rt.Think("Look first."), typing, rt.Call("list_orders", nil)),
		rt.Reply(rt.Call("ask_customer", `{"question":"Why?"}`).ID("toolu_why")),
		rt.Reply(rt.Call("refund", order{1001, 9999}), rt.Call("refund", order{2001, 900})),
		rt.Fail(529, "Overloaded"), rt.Say("I guarantee it by Monday."), rt.Say("Refunded."), rt.Say("Order 1002 it is."),
	)
	has(t, post("c1", "a/messages", "Please refund order 1001."), "awaiting_approval", "Why?")
	has(t, model.Last().Body(), "business plan", "To card [card number].", `"user_id":"c1"`)
	has(t, post("c2", "a/answers/toolu_why", "Because."), "404")

	has(t, post("c1", "a/answers/toolu_why", "It was broken."), `"done"`, "Refunded.")
	has(t, model.Last().Body(), "claude-haiku-5-5", "It was broken.", "refunded 4900 cents", "no such order", "the policy forbids")

	branch := regexp.MustCompile(`"chat":"(\w+)"`).FindStringSubmatch(post("c1", "a/forks/1", ""))[1]
	has(t, post("c1", branch+"/messages", "And the other one?"), "Order 1002")
	has(t, model.Last().Body(), "claude-sonnet-5-5", "It was broken.")
}

func TestTheFreePlanGetsNoRefund(t *testing.T) {
	model := rt.Start(t, rt.Reply(rt.Call("refund", order{2001, 900})), rt.Say("I cannot."))
	has(t, serve(t, model)("c2", "b/messages", "Refund it."), "I cannot.")
	has(t, model.Last().Results[0].Text, "not available")
}
