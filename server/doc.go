// Package server offers an agent to a team, through an HTTP API and a web page.
//
// A [Server] accepts runs and reports on them. A [Runner] carries them out.
// The two share nothing but the journal, which has each run's record, limits
// and files. By default a server drives its own runs; with a [Driver], runners
// in other processes do.
//
// # The API
//
// /openapi.json describes every route. An id names a conversation, and its result
// is that of the latest run. A run in the queue is running. A body with an unknown
// field is refused.
//
// An error has the status 400 for a bad request or file, 404 for another user's
// run, 409 for a run in the wrong state, 413 past a size or the quota, and 429 for
// a full queue or a spent cap. An Idempotency-Key that is repeated with another
// body gets 422. /healthz gives 503 while the server stops, or if the journal
// cannot be written.
//
// A further question gives up the calls that await approval. A cancel gives 202 if
// the run has not stopped within 5 seconds. A resume raises a lowered limit to the
// server's. A plan is taken up at once, unless the question has review_plan. With
// interactive, the model may ask a question, which waits as an approval does and
// takes an answer. In a rerun, each file replaces the upload of its name, or the
// one at its place in replaces.
//
// A client that reconnects during a reply gets no more of its deltas, while a new
// one gets them from the reply's start. A queued run sends a note with the topic
// waiting. A run never waits for a client.
//
// # The cache
//
// The runner that drove a run renews its prompt cache, by [reckon.Conversation.KeepWarm],
// while the run is parked. After an interactive question it also does so while its
// owner has the view open with stay, as the page has when it is in sight. A request
// that changes the conversation waits for a renewal in flight.
//
// # Files
//
// A request returns once its uploads are imported, and one that cannot be read
// starts nothing. What was assumed in reading comes as notes with the topic data.
// Every version of a file counts towards its user's quota. Working copies last
// until 10 minutes after their last use, and every process drops those of a deleted
// conversation within 5 seconds.
//
// The download of a whole table runs its query again, on the uploads as they were
// and on the operator's data as it is now. Downloads are redacted as the page is.
// In a CSV file, text that a spreadsheet would take for a formula gets an
// apostrophe in front.
//
// A notebook comes in a zip file with the conversation's latest uploads and the
// tables that its queries name. Its first cell warns if an upload was replaced or
// deleted. The operator's databases are left out, and so are those of the
// operator's tables that have something to redact or need approval to read;
// MISSING.txt lists them.
//
// # Guards
//
//   - DNS rebinding: It answers only to localhost, IP addresses and the names of
//     --host.
//   - Cross-site requests: A token counts only in its header. A browser's writes
//     from another origin are refused, and none may read.
//   - Markup in an answer, a result or a file name: It is shown as text. The
//     content security policy allows no inline script and no remote image.
//   - A file that a model made: It is sent as an attachment, with a policy that
//     lets it run nothing.
//
// # Fixed limits
//
//   - A JSON body: 1 MiB.
//   - Requests that bring or import files: 16 at once; 64 more of each user wait,
//     for up to 10 minutes.
//   - Messages that a run has yet to read: 100.
//   - An upload, unpacked: 8 times --max-upload, and at least 64 MiB; a quarter of
//     that for a workbook.
//   - The import of a request's files: 10 minutes.
//
// Each queue gives a free place to the user who holds the fewest, and keeps an
// eighth of its places from any one user. A full queue still takes the run of a
// user who has none in it.
//
// The page shows a run's last 100 rounds and a script's first 200 calls. The report
// has them all.
package server
