// Package telemetry reports what agents do: as OpenTelemetry spans and metrics
// that follow the conventions for generative AI, and as slog records.
//
// [New] and [Log] return an [Observer] for reckon.Config.Observe. [Setup] is for
// programs that have no OpenTelemetry of their own: it exports as the standard
// OTEL_ variables say. Questions, answers, inputs and results are left out
// unless they are asked for.
//
// # Spans
//
//   - invoke_agent is a run, or the part since it was resumed. It has
//     gen_ai.conversation.id, gen_ai.usage.*, reckon.cost_usd, reckon.status,
//     reckon.depth and reckon.rounds. Its error.type is the status, unless the run
//     is done, cancelled, interrupted or awaits approval. Approvals, plans and
//     notes are its events.
//   - chat is one attempt at a request, with any tools that the API runs. It has
//     gen_ai.provider.name, gen_ai.request.model, gen_ai.request.reasoning.level,
//     gen_ai.response.id, gen_ai.response.finish_reasons, gen_ai.usage.* and
//     reckon.cost_usd. Its error.type is discarded if the reply was. One that
//     only renews the cache has reckon.renewal, and between runs is in no run's span.
//     Its error.type is not_renewed if it failed.
//   - execute_tool is a call. It has gen_ai.tool.name and gen_ai.tool.call.id. Its
//     error.type is tool_error, or abandoned if the run ended first.
//
// gen_ai.usage.input_tokens includes cached tokens. Spans are made from events, so
// a tool's context does not hold its call's span, and Conversation.CallTool makes
// none.
//
// # Metrics
//
// The names are those of version 0.1.0 of the conventions, which are still in
// development.
//
//   - gen_ai.invoke_agent.duration, .inference_calls, .tool_calls: Each run, by
//     agent, model and status.
//   - gen_ai.client.inference.duration, .time_to_first_chunk: Each request, by
//     provider and model. The first chunk is the first thought or word.
//   - gen_ai.client.inference.operation.input_tokens, .output_tokens: The size of
//     each request.
//   - gen_ai.client.inference.usage.input_tokens, .output_tokens,
//     .reasoning.output_tokens, .cache_read.input_tokens,
//     .cache_write.input_tokens: All tokens.
//   - gen_ai.execute_tool.duration: Each call, by tool.
//   - reckon.cost: The dollars of all requests, at list prices. Renewals of the
//     cache count here and in the tokens, but not in the durations and sizes.
//
// # Variables
//
// Setup reads these, and the SDK's usual variables for headers, TLS, timeouts,
// sampling and limits:
//
//   - OTEL_EXPORTER_OTLP_ENDPOINT, or its _TRACES_ and _METRICS_ forms: Turns
//     export on. The protocol is OTLP over HTTP; grpc is an error.
//   - OTEL_TRACES_EXPORTER, OTEL_METRICS_EXPORTER: otlp turns one signal on, by
//     default to "localhost:4318". none turns it off.
//   - "OTEL_SDK_DISABLED=true": Turns export off.
//   - "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true": Adds content.
//   - OTEL_SERVICE_NAME, OTEL_RESOURCE_ATTRIBUTES: Describe the service, whose name
//     is reckon by default. Each process has a random service.instance.id, unless
//     you set one.
//   - TRACEPARENT: Puts runs into the trace of whatever started the process.
package telemetry
