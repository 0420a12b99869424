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
//
// # Many tools
//
// Above [Config.DeferAbove], the system prompt lists only the tools' names, if
// those fit in 8,000 bytes. Claude loads the five best definitions with
// search_tools. Another model reads them with search_tools and calls one with
// use_tool. A script can call any tool, found or not. After a summary, the model
// must search again.
//
// # Hosted code
//
// A reply that writes hosted code is a round, and a pause for further calls is not.
// A call that takes over about four minutes raises TimeoutError in the script. The
// container is kept across questions and resumes. If it has expired, the model is
// told what was lost and which calls had finished.
//
// # What the cap sets aside
//
// A prompt counts as the size that the API last reported, plus a token for each new
// byte, with the surcharge for inference in the US. The least useful reply is 1,024
// tokens, or 2,048 with a thinking budget. Each use of a server tool adds a further
// pass of the model and its result: 20,000 tokens for a search, max_content_tokens
// (by default 20,000) for a fetch, its max_tokens (4,096 with [Config.Advisor]) for
// the advisor, and 10,000 for any other. Where a server cannot count tokens, a page
// of a PDF counts as 8,000.
//
// A reply that breaks off is charged its prompt, a token for each byte received and
// 500 for each second, up to its limit. An HTTP error costs nothing.
package reckon
