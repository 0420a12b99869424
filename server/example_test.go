package server_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/server"
)

func Example() {
	ctx := context.Background()
	model := must(reckontest.Listen(reckontest.Say("Hello, team.")))
	defer model.Close()
	dir := must(os.MkdirTemp("", "example"))
	defer os.RemoveAll(dir)

	store := must(journal.Open(ctx, filepath.Join(dir, "journal.db")))
	defer store.Close()
	runner := must(server.NewRunner(server.RunnerConfig{Journal: store, Dir: dir, Agent: reckon.Config{BaseURL: model.URL}}))
	handler := must(server.New(server.Config{Runner: runner, Tokens: []server.Token{{Name: "ada", Secret: "a-long-random-secret", Daily: 20}}}))
	web := httptest.NewServer(handler)
	defer web.Close()
	defer handler.Shutdown(ctx)

	send := func(method, path, body string) gjson.Result {
		req := must(http.NewRequest(method, web.URL+path, strings.NewReader(body)))
		req.Header.Set("Authorization", "Bearer a-long-random-secret")
		resp := must(http.DefaultClient.Do(req))
		defer resp.Body.Close()
		return gjson.ParseBytes(must(io.ReadAll(resp.Body)))
	}
	run := "/v1/runs/" + send("POST", "/v1/runs", `{"question": "Say hello."}`).Get("id").Str
	send("GET", run+"/events", "") // ends with the run
	fmt.Println(send("GET", run, "").Get("answer"))
	// Output: Hello, team.
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
