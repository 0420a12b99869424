package eval_test

import (
	"context"
	"fmt"
	"log"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/eval"
	"github.com/reckon/reckon/reckontest"
)

func Example() {
	srv, err := reckontest.Listen(reckontest.Rounds(reckontest.Say("ANSWER: 391")))
	if err != nil {
		log.Fatal(err)
	}
	defer srv.Close()

	suite := &eval.Suite{Name: "sums", Tasks: []eval.Task{
		{Question: "What is 17 × 23?", Answer: 391},
		{Question: "Which primes lie between 20 and 30?", Answer: []int{23, 29}},
	}}
	report, err := eval.Run(context.Background(), suite, eval.Config{
		Agent: reckon.Config{BaseURL: srv.URL, APIKey: "dummy"},
		Modes: []eval.Mode{eval.Tools, eval.Both},
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, mode := range report.Modes {
		fmt.Printf("%s: %d of %d\n", mode.Name, mode.Correct, mode.Tasks)
	}
	// Output:
	// tools: 1 of 2
	// both: 1 of 2
}
