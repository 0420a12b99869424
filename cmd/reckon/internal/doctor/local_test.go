package doctor

import (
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
		a, err := reckon.New(c)
		if err != nil {
			t.Fatal(err)
		}
		if got := model(t.Context(), a, c); got.State != want {
			t.Errorf("%+v, want %s", got, want)
		}
	}
}
