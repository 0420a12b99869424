// Package reckon runs Claude agents that think, call tools and compute.
//
// Make tools of typed functions with [NewTool], give them to [New], and ask
// with [Agent.Run], or with [Agent.Stream] to watch the work. [Ask] returns a
// typed answer. A [Conversation] goes on over several questions and, with a
// [Journal], survives a crash.
//
// A run is one question and its rounds. It always ends with a [Result] that has
// a [Status], the work so far and its cost. By default a run uses
// claude-opus-5-5, thinks as deeply as the question seems to need, keeps the
// prompt cache warm, stops at 20 rounds or $5, redacts secrets from what people
// see, and touches no file, process or network but the API.
//
// Package reckontest is a stand-in for the API, to test agents without a key.
package reckon
