package scrub_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/scrub"
	rt "github.com/reckon/reckon/reckontest"
)

func TestAWeakPasswordNeitherLeaksNorChangesData(t *testing.T) {
	for _, password := range []string{"postgres", "sales2024", "Portland", "12345678"} {
		data := "SELECT * FROM " + password
		secrets := "PGPASSWORD=" + password + " or https://app:" + password + "@db"
		var input string
		query := reckon.NewTool("query", "Reads "+password+".", func(_ context.Context, in struct{ SQL string }) (string, error) {
			input = in.SQL
			return data + "; " + secrets, nil
		})
		srv := rt.Start(t, rt.Reply(rt.Call("query", map[string]string{"SQL": data})), rt.Say(data+"; "+secrets))
		agent, err := reckon.New(reckon.Config{BaseURL: srv.URL, APIKey: "dummy", Tools: []reckon.Tool{query}, Credentials: []string{password}})
		if err != nil {
			t.Fatal(err)
		}
		conversation := agent.NewConversation()
		result, err := conversation.Run(t.Context(), data+"; "+secrets)
		if err != nil || input != data {
			t.Fatalf("the tool got %q, and the run %v", input, err)
		}
		entries, _ := json.Marshal(conversation.Entries())
		for where, text := range map[string]string{"answer": result.Answer, "request": srv.Last().Body(), "record": string(entries)} {
			if !strings.Contains(text, data) || strings.Contains(text, "="+password) || strings.Contains(text, password+"@") {
				t.Errorf("the %s is %s", where, text)
			}
		}
	}
}

func TestAStrongPasswordIsRemovedEverywhere(t *testing.T) {
	for _, password := range []string{"hunter22", "Sales2024!", "xKqPzLmN", "correcthorsebattery"} {
		if got := scrub.New([]string{password}).String("see " + password); strings.Contains(got, password) {
			t.Error(got)
		}
	}
}
