// Package reckontest is a strict stand-in for Anthropic's Messages API: a
// loopback HTTP server whose model follows a script.
//
//	srv := reckontest.Start(t,
//		reckontest.Reply(reckontest.Think("I need the price."), reckontest.Call("get_price", `{"symbol":"NVDA"}`)),
//		reckontest.Say("NVDA costs $181."),
//	)
//	agent, err := reckon.New(reckon.Config{BaseURL: srv.URL, APIKey: "test", Tools: tools})
//
// After a run, [Server.Last] and [Server.Requests] show what the model was sent,
// such as the [Request.Results] of its calls.
//
// Any other client can use srv.URL too. The server streams as the API does, refuses
// what the API refuses, signs thinking and checks it when it comes back, keeps
// a prompt cache, threads and batches, bills tokens, enforces rate limits and can
// inject faults. Its token counts are its own, so a cost measured here is a simulation.
//
// # What is checked
//
//   - Envelope: The key, both API versions, unknown fields and betas, fields that
//     need a beta, broken Unicode, 32 MB.
//   - Models: Retirement, thinking modes, effort, budgets, sampling, forced tools,
//     prefill, max_tokens, the window.
//   - Messages: Calls and results in pairs, open server calls, empty text, what a
//     result may hold, the place of system messages, image and PDF limits with the
//     paths of the blocks at fault.
//   - Thinking: Signatures, their binding to the prefix and to earlier thinking,
//     drop_block. Any reckontest server can check another's.
//   - Tools: Names, schemas and their property names, the strict subset and its
//     limits, deferred tools and references, additions and removals, what hosted
//     code rules out.
//   - Other models: A model that is not Claude takes no betas, cache markers or
//     server tools, and only text, images, calls, results and thinking.
//   - Cache: Four breakpoints, the 20-position lookback, minimums, both lifetimes,
//     and what each change of settings loses.
//
// # What is simulated
//
//   - Cache: An entry can be read once the reply that writes it has begun; delay
//     that with ".Before(Sleep(d))". A read renews it, also by a request with
//     "max_tokens: 0", which uses no turn.
//   - Rate limits: Config.Limits gives each model buckets of
//     requests, input and output tokens a minute. "Burst: time.Second" enforces
//     them by the second. Responses have the API's rate headers, and a 429 has
//     retry-after and uses no turn. Cache reads do not count.
//   - Threads: The server holds the history for five minutes, and gives the API's
//     five thread errors. A script sees the whole conversation.
//   - Batches: A batch takes Config.BatchTime, with its requests spread over it in
//     a seeded order. Each takes a turn and is logged at half price; Fail makes it
//     errored and "Expire()" makes it expired. Config.BatchHitRate (0.8) of them
//     can read the cache. The work is done, and billed, when a client next asks
//     about any batch. Batches cannot be canceled or deleted.
//   - Hosted code: While code waits, a request must name its container and hold
//     only text results. It times out after 270 seconds. An hour after its last
//     reply a container gives a bare 500.
//   - Tokens: Each is a fixed number of bytes. An image has up to 1,600, and a page
//     of a PDF 2,000. Costs cover tokens only.
//
// # What is not
//
// Context editing, threshold compaction, fallbacks and cache diagnostics are
// accepted and have no effect. Async tool results are refused. Ramp and spend
// limits, and the limits of batches, are not modelled: script them with [Fail] and
// [Turn.ErrorCode]. There are no Bedrock or Vertex wire formats.
package reckontest
