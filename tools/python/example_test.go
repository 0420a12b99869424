package python_test

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/reckontest"
	"github.com/reckon/reckon/tools/python"
)

func Example() {
	type quote struct {
		Symbol string `json:"symbol"`
	}
	price := reckon.NewTool("get_price", "Latest price of a stock.", func(_ context.Context, in quote) (float64, error) {
		return map[string]float64{"NVDA": 181, "AMD": 214.5}[in.Symbol], nil
	})

	// A stand-in for Claude, which writes one script and answers with its first line of output.
	model, err := reckontest.Listen(
		reckontest.Reply(reckontest.Call("run_python_code", map[string]string{
			"code": `max([(await get_price(symbol=s), s) for s in ("NVDA", "AMD")])`,
		})),
		reckontest.Script(func(r *reckontest.Request) reckontest.Turn {
			line, _, _ := strings.Cut(r.Results[0].Text, "\n")
			return reckontest.Say(line)
		}),
	)
	if err != nil {
		log.Panic(err)
	}
	defer model.Close()

	sandbox, err := python.New(python.Config{})
	if err != nil {
		log.Panic(err)
	}
	defer sandbox.Close()
	agent, err := reckon.New(reckon.Config{Tools: []reckon.Tool{price, sandbox.Tool()}, BaseURL: model.URL})
	if err != nil {
		log.Panic(err)
	}
	result, err := agent.Run(context.Background(), "Which is dearer, NVDA or AMD?")
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(result.Answer)
	// Output: (214.5, 'AMD')
}
