// Investment writes a note on a stock: it plans, then looks at the trend, the
// fundamentals and the ratings, values the share and recommends. It needs
// ALPHAVANTAGE_API_KEY and RECKON_SEC_CONTACT.
//
//	go run ./examples/investment NVDA
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/reckon/reckon"
	"github.com/reckon/reckon/tools/market"
)

const brief = `You are an investment analyst. Cover the price trend, the fundamentals, the
analysts' ratings and a valuation, then recommend buy, hold or sell, with the main risks.
Take every figure from a tool, with its date, and say which rates you assumed.`

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: investment SYMBOL")
	}
	if err := research(context.Background(), os.Stdout, market.ConfigFromEnv(), os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func research(ctx context.Context, w io.Writer, services market.Config, symbol string) error {
	agent, err := reckon.New(reckon.Config{
		System:  brief,
		Tools:   market.Tools(services),
		Depth:   reckon.Deep,
		Plan:    true,
		MaxCost: 2,
	})
	if err != nil {
		return err
	}
	result, err := agent.Run(ctx, "Is "+symbol+" a good investment at today's price?")
	if err != nil {
		return err
	} else if result.Status != reckon.Done {
		return errors.New(result.Error)
	}
	_, err = fmt.Fprintf(w, "%s\n\n%s\n\n%d calls, $%.2f\n", result.Plan, result.Answer, result.ToolCalls, *result.CostUSD)
	return err
}
