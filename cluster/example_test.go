package cluster_test

import (
	"context"
	"log"
	"net/http"
	"os"
	"time"

	"go.temporal.io/sdk/client"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/cluster"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/server"
)

// One program is both the server and the worker, so they have the same agent.
func Example() {
	ctx := context.Background()
	store := must(journal.Open(ctx, os.Getenv("DATABASE_URL")))
	c := must(cluster.Join(ctx, cluster.Config{Temporal: client.Options{HostPort: "localhost:7233"}, Journal: store}))
	runner := must(server.NewRunner(server.RunnerConfig{
		Journal: store, Agent: reckon.Config{System: "Be brief."}, Dir: must(os.MkdirTemp("", "agent")),
	}))

	if os.Getenv("ROLE") == "worker" {
		log.Fatal(c.Work(ctx, cluster.WorkerConfig{Runner: runner, Drain: 20 * time.Second}))
	}
	s := must(server.New(server.Config{Runner: runner, Driver: c, Tokens: []server.Token{{Name: "team", Secret: os.Getenv("TOKEN")}}}))
	go c.Listen(ctx, s.Publish)
	log.Fatal(http.ListenAndServe("127.0.0.1:8080", s))
}

func must[T any](v T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return v
}
