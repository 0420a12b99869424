package doctor

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/claude"
	"github.com/reckon/reckon/reckontest"
)

func TestServerThatDropsTools(t *testing.T) {
	sound := reckontest.Config{Models: []claude.Model{claude.Guess("local")}}.Start(t)
	blind := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"input_tokens":37}`) }))
	defer blind.Close()
	for url, want := range map[string]State{sound.URL: Works, blind.URL: Limited} {
		c := reckon.Config{Model: "local", BaseURL: url, APIKey: "dummy"}
		if got := model(t.Context(), c); got.State != want {
			t.Errorf("%+v, want %s", got, want)
		}
	}
}

func TestARefusedCountIsNoBrokenSetUp(t *testing.T) {
	srv := reckontest.Config{Without: reckontest.CountedServerTools}.Start(t)
	search := []json.RawMessage{[]byte(`{"type":"web_search_20250305","name":"web_search","max_uses":1}`)}
	if got := model(t.Context(), reckon.Config{BaseURL: srv.URL, APIKey: "dummy", ServerTools: search, HostedCode: true}); got.State != Works {
		t.Errorf("with server tools: %+v", got)
	}
	cloud := &claude.Platform{Name: "a cloud", CountTokens: true}
	for _, c := range []struct {
		platform *claude.Platform
		status   int
		body     string
		want     State
	}{
		{nil, 404, `{"detail":"Not Found"}`, Limited},
		{nil, 404, `{"error":{"type":"not_found_error","message":"model: claude-opus-5-5"}}`, Broken},
		{nil, 400, `{"error":{"message":"Your credit balance is too low"}}`, Broken},
		{cloud, 400, `{"message":"The provided model doesn't support counting tokens."}`, Limited},
		{cloud, 403, `{"message":"User is not authorized to perform: bedrock:CountTokens"}`, Limited},
		{cloud, 403, `{"message":"The security token included in the request is invalid."}`, Broken},
	} {
		refuser := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { http.Error(w, c.body, c.status) }))
		if got := model(t.Context(), reckon.Config{BaseURL: refuser.URL, APIKey: "dummy", Platform: c.platform}); got.State != c.want {
			t.Errorf("%s: %+v, want %s", c.body, got, c.want)
		}
		refuser.Close()
	}
}
