// Package cluster spreads a server's runs over worker processes, with Temporal
// to schedule them and to notice when a worker is lost.
//
// Each [server.Ticket] is one workflow, whose activity calls
// [server.Runner.Drive]. Temporal sees only tickets. The record, the limits and
// the files are in the PostgreSQL journal, whose claims keep a worker that has
// lost a run from going on with it.
//
// # How a run travels
//
// A server commits the question to the journal, then starts a workflow named
// ID/SEQ/QUEUE. Its activity claims the conversation, resumes it in the one loop,
// and sends a heartbeat every 2 s. A message that is typed during a run goes
// through the journal, where its worker looks between rounds. Temporal sees ids,
// positions and the text of faults, never the conversation, so its payload limits
// do not matter.
//
// A workflow ends when its run ends or parks. A run that awaits approval holds no
// workflow and no place on a worker, though the one that drove it renews its cache.
// An approval, a follow-up or a resume starts a new workflow, on any worker.
//
// Cancelling a workflow in Temporal cancels its run. Terminating one does not: a
// server starts it again. A run that a server accepted but did not hand to Temporal
// is started by any server within 15 s.
//
// A worker learns of a cancel at its next heartbeat. If Temporal returns after more
// than 8 s away, the runs in progress are interrupted and resumed. A takeover waits
// for Temporal to hand the runs out, which takes longer if it is short of CPU.
//
// Where a worker's limit on cost or rounds is lower than the run's, the lower
// holds. A run that names no limit, under no daily cap, gets its worker's.
//
// # Events
//
// Events that have an id come from the journal, so a client can reconnect to any
// server. Deltas and a subagent's events come from the workers by PostgreSQL's
// NOTIFY, in batches at least 20 ms apart. They can be lost while a connection to
// the database is down, and the reply then arrives whole. After a takeover, a
// client gets a discard for the reply that was lost, and then a resume.
//
// # What would limit 100,000 concurrent runs
//
// This is reasoning, not measurement. The Claude API's rate limits would come
// first. Next is the one PostgreSQL primary: each round takes a few commits, each
// process 18 connections, each accepted run a count of the unfinished ones, and
// each silent event stream a query a second. NOTIFY takes one lock for the whole
// database and sends every delta to every server, so at a million deltas a second
// it would have to give way to a broker that routes by run. Temporal would get
// 50,000 heartbeats a second, which calls for many history shards or a slower beat
// and so slower takeovers. Every server also offers Temporal each waiting run again
// every 15 s, so a long queue is expensive.
package cluster
