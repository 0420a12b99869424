package reckon_test

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/reckontest"
)

// standIn starts a scripted model, so that the examples run without a key.
// With ANTHROPIC_API_KEY set, leave BaseURL out to ask Claude.
func standIn(turns ...reckontest.Turn) *reckontest.Server {
	srv, err := reckontest.Listen(turns...)
	if err != nil {
		panic(err)
	}
	return srv
}

func Example() {
	srv := standIn(
		reckontest.Reply(reckontest.Call("get_price", `{"symbol":"NVDA"}`), reckontest.Call("get_price", `{"symbol":"AMD"}`)),
		reckontest.Say("AMD is dearer."),
	)
	defer srv.Close()

	type quote struct {
		Symbol string `json:"symbol" jsonschema:"ticker, such as NVDA"`
	}
	price := reckon.NewTool("get_price", "Latest price of a stock.", func(_ context.Context, in quote) (float64, error) {
		return map[string]float64{"NVDA": 181, "AMD": 214}[in.Symbol], nil
	})
	agent, err := reckon.New(reckon.Config{Tools: []reckon.Tool{price}, BaseURL: srv.URL})
	if err != nil {
		panic(err)
	}
	result, err := agent.Run(context.Background(), "Which is dearer, NVDA or AMD?")
	if err != nil {
		panic(err)
	}
	fmt.Printf("%s, after %d calls: %s\n", result.Status, result.ToolCalls, result.Answer)
	// Output: done, after 2 calls: AMD is dearer.
}

func ExampleAgent_Stream() {
	srv := standIn(reckontest.Reply(reckontest.Think("Six sevens.\n"), reckontest.Text("It is 42.\n")))
	defer srv.Close()

	agent, err := reckon.New(reckon.Config{BaseURL: srv.URL})
	if err != nil {
		panic(err)
	}
	for event, err := range agent.Stream(context.Background(), "What is 6 times 7?") {
		if err != nil {
			panic(err)
		}
		switch event.Kind {
		case reckon.EventThinking, reckon.EventText:
			fmt.Print(event.Text)
		case reckon.EventDiscard: // the deltas since the last request are void
			fmt.Printf("\n[%s]\n", event.Text)
		case reckon.EventEnd:
			fmt.Println(event.Result.Status)
		}
	}
	// Output:
	// Six sevens.
	// It is 42.
	// done
}

func ExampleAsk() {
	srv := standIn(reckontest.Say(`{"name":"Canberra","founded":1913}`))
	defer srv.Close()

	type city struct {
		Name    string `json:"name"`
		Founded int    `json:"founded" jsonschema:"the year"`
	}
	agent, err := reckon.New(reckon.Config{BaseURL: srv.URL})
	if err != nil {
		panic(err)
	}
	capital, _, err := reckon.Ask[city](context.Background(), agent, "What is the capital of Australia?")
	if err != nil {
		panic(err)
	}
	fmt.Println(capital.Name, capital.Founded)
	// Output: Canberra 1913
}

func ExampleConversation() {
	srv := standIn(reckontest.Say("Canberra."), reckontest.Say("In 1913."))
	defer srv.Close()

	agent, err := reckon.New(reckon.Config{BaseURL: srv.URL})
	if err != nil {
		panic(err)
	}
	conv := agent.NewConversation()
	for _, question := range []string{"What is the capital of Australia?", "When was it founded?"} {
		result, err := conv.Run(context.Background(), question)
		if err != nil {
			panic(err)
		}
		fmt.Println(result.Answer)
	}
	// Output:
	// Canberra.
	// In 1913.
}

// Without Config.Approve, a run parks at a call that needs approval. With a
// journal, the decision can come days later, in another process.
func ExampleConversation_Approve() {
	srv := standIn(reckontest.Reply(reckontest.Call("refund", `{"usd":250}`)), reckontest.Say("The refund is on its way."))
	defer srv.Close()

	type payment struct {
		USD int `json:"usd"`
	}
	refund := reckon.NewTool("refund", "Refunds the order.", func(_ context.Context, in payment) (string, error) {
		fmt.Println("refunding", in.USD)
		return "refunded", nil
	})
	refund.NeedsApproval = func(input json.RawMessage) bool {
		var in payment
		return json.Unmarshal(input, &in) != nil || in.USD > 100
	}
	agent, err := reckon.New(reckon.Config{Tools: []reckon.Tool{refund}, BaseURL: srv.URL})
	if err != nil {
		panic(err)
	}

	ctx, conv := context.Background(), agent.NewConversation()
	result, err := conv.Run(ctx, "Refund my order.")
	if err != nil {
		panic(err)
	}
	fmt.Println(result.Status)
	calls, err := conv.Pending(ctx)
	if err != nil {
		panic(err)
	}
	for _, call := range calls {
		fmt.Printf("approving %s %s\n", call.Tool, call.Input)
		if err := conv.Approve(ctx, call.ID); err != nil {
			panic(err)
		}
	}
	if result, err = conv.Resume(ctx); err != nil {
		panic(err)
	}
	fmt.Println(result.Answer)
	// Output:
	// awaiting_approval
	// approving refund {"usd":250}
	// refunding 250
	// The refund is on its way.
}
