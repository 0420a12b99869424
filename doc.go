// Package reckon runs Claude agents that think, call tools and compute.
//
// Make tools of typed functions with [NewTool], give them to [New], and ask:
//
//	type quote struct {
//		Symbol string `json:"symbol" jsonschema:"ticker, such as NVDA"`
//	}
//	price := reckon.NewTool("get_price", "Latest price of a stock.",
//		func(ctx context.Context, in quote) (float64, error) { return lookUp(ctx, in.Symbol) })
//	agent, err := reckon.New(reckon.Config{Tools: []reckon.Tool{price}})
//	result, err := agent.Run(ctx, "Which is dearer, NVDA or AMD?")
//
// [Agent.Stream] lets you watch the work, and [Ask] returns a typed answer. A
// [Conversation] goes on over several questions and, with a [Journal], survives a crash.
//
// A run is one question and its rounds. It always ends with a [Result] that has
// a [Status], the work so far and its cost. By default a run uses
// claude-opus-5-5, thinks as deeply as the question seems to need, keeps the
// prompt cache warm, stops at 20 rounds or $5, redacts secrets from thinking and
// calls, and touches no file, process or network but the API.
//
// An application fits a run to its user with [Agent.With], checks it with
// [Hooks], and lets people take part through [Conversation.Steer] and [Conversation.Decide].
//
// Package reckontest is a stand-in for the API, to test agents without a key.
package reckon
