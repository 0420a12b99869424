package journal_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/journal"
	"github.com/reckon/reckon/reckontest"
)

func Example() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	model, _ := reckontest.Listen(reckontest.Say("Paris."), reckontest.Say("About two million."))
	defer model.Close()

	store, err := journal.Open(ctx, filepath.Join(dir, "journal.db"))
	if err != nil {
		log.Panic(err)
	}
	defer store.Close()
	agent, err := reckon.New(reckon.Config{Journal: store, BaseURL: model.URL})
	if err != nil {
		log.Panic(err)
	}
	first, _ := agent.Run(ctx, "What is the capital of France?")

	// Any process that has the id can go on, at any later time.
	if _, err := agent.Conversation(first.ID).Run(ctx, "How many people live there?"); err != nil {
		log.Panic(err)
	}

	runs, _ := store.List(ctx, journal.Filter{})
	for _, run := range runs {
		fmt.Println(run.Status, run.Question, run.Answer)
	}
	// Output: done How many people live there? About two million.
}
