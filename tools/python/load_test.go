package python

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/internal/corpus"
	"github.com/reckon/reckon/reckontest"
)

// runsEachLine is a model that runs each line of the question as a script, in a round of its own, and answers with the last result.
func runsEachLine(r *reckontest.Request) reckontest.Turn {
	if lines := strings.Split(r.Question, "\n"); r.Round < len(lines) {
		return reckontest.Reply(code(lines[r.Round]))
	}
	return reckontest.Say(r.Results[0].Text)
}

func conversationOf(agent *reckon.Agent, user string) *reckon.Conversation {
	return agent.With(reckon.Options{User: user}).NewConversation()
}

// everyUser has users ask their questions, all at once, and checks the last answers.
func everyUser(t *testing.T, cfg Config, users int, questions ...string) {
	agent, _ := newAgent(t, newSandbox(t, cfg), reckon.Config{}, reckontest.Script(runsEachLine))
	conversations := make([]*reckon.Conversation, users)
	for i := range conversations {
		conversations[i] = conversationOf(agent, fmt.Sprint("user", i))
	}
	for n, question := range questions {
		var all sync.WaitGroup
		for i, conversation := range conversations {
			all.Go(func() {
				result, err := conversation.Run(t.Context(), strings.ReplaceAll(question, "USER", fmt.Sprint(i)))
				if err != nil || result.ToolErrors > 0 || n == len(questions)-1 && result.Answer != fmt.Sprint(i) {
					t.Errorf("user %d: %+v, %v", i, result, err)
				}
			})
		}
		all.Wait()
	}
}

func TestMoreUsersThanInterpretersKeepTheirStateInARun(t *testing.T) {
	everyUser(t, Config{MaxInterpreters: corpus.Size(2, 8)}, corpus.Size(6, 100), "x = USER\npass\nx")
}

func TestUsersKeepTheirStateBetweenQuestions(t *testing.T) {
	users, first := corpus.Size(10, 100), corpus.Size("x = USER", "import pandas, matplotlib.pyplot; x = USER")
	if memoryLimit() < int64(users)*typicalMemory {
		t.Skip("the machine has too little memory")
	}
	everyUser(t, Config{}, users, first, "x")
}

// BenchmarkLightUser times a run of print(1) while another user has 32 scripts that never stop computing.
func BenchmarkLightUser(b *testing.B) {
	box := newSandbox(b, Config{Timeout: time.Hour})
	agent, _ := newAgent(b, box, reckon.Config{}, reckontest.Script(runsEachLine))
	ctx, cancel := context.WithCancel(b.Context())
	var heavy sync.WaitGroup
	defer heavy.Wait()
	defer cancel()
	for range 32 {
		heavy.Go(func() { _, _ = conversationOf(agent, "heavy").Run(ctx, "while True: pass") })
	}
	eventually(b, "the heavy user's scripts are in", func() bool {
		held, waiting := box.scripts.Load("heavy")
		return held+waiting == 32
	})
	for b.Loop() {
		if result, err := conversationOf(agent, "light").Run(ctx, "print(1)"); err != nil || result.Answer != "1" {
			b.Fatal(result, err)
		}
	}
}
