package audit_test

import (
	"context"
	"fmt"
	"log"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/audit"
	"github.com/reckon/reckon/reckontest"
)

func Example() {
	model, _ := reckontest.Listen(reckontest.Reply(
		reckontest.Think("The host is 10.0.3.7, so this is staging.").Tokens(120),
		reckontest.Text("It is the staging server."),
	))
	defer model.Close()
	agent, err := reckon.New(reckon.Config{BaseURL: model.URL, Depth: reckon.Deep})
	if err != nil {
		log.Panic(err)
	}
	chat := agent.NewConversation()
	if _, err := chat.Run(context.Background(), "Which server is this?"); err != nil {
		log.Panic(err)
	}

	// With a journal: audit.Load(ctx, store, id, audit.Options{})
	report := audit.New(chat.ID(), chat.Entries(), audit.Options{})
	for _, thought := range report.Runs[0].Thinking.Log {
		fmt.Println(thought.Position, thought.Tokens, thought.Preview)
	}
	// Output: before_answer 120 The host is [REDACTED_IP], so this is staging.
}
