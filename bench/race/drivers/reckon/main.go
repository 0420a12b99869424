// reckon, through its public API. Only the limits are raised, the depth is
// fixed and compaction is off; pricing, caching and redaction stay on.
package main

import (
	"context"
	"flag"
	"fmt"

	"github.com/reckon/reckon"

	"race/drivers/contract"
)

var threads = flag.Bool("threads", false, "keep a long history in a message thread, as reckon does on Anthropic's own API")

func main() { contract.Main(setup) }

func setup(c contract.Config) (contract.Run, error) {
	lookup := reckon.NewTool(contract.ToolName, contract.ToolDescription,
		func(_ context.Context, in contract.Input) (string, error) { return contract.Lookup(in), nil })
	lookup.ReadOnly = true
	agent, err := reckon.New(reckon.Config{
		Model: contract.Model, BaseURL: c.BaseURL, APIKey: c.APIKey, HTTPClient: c.HTTP, Threads: threads,
		Tools: []reckon.Tool{lookup}, Depth: reckon.Deep, CompactAt: -1,
		MaxRounds: contract.MaxSteps, MaxCost: 1e6, MaxOutput: 1 << 22, MaxParallel: 32,
	})
	if err != nil {
		return nil, err
	}

	return func(ctx context.Context, prompt string, onDelta func(string)) (string, error) {
		var result *reckon.Result
		for event, err := range agent.Stream(ctx, prompt) {
			if err != nil {
				return "", err
			}
			if result = event.Result; event.Kind == reckon.EventThinking || event.Kind == reckon.EventText {
				onDelta(event.Text)
			}
		}
		if result.Status != reckon.Done {
			return "", fmt.Errorf("%s: %s", result.Status, result.Error)
		}
		return result.Answer, nil
	}, nil
}
