// Package mcp joins reckon to the Model Context Protocol in both directions.
// [Connect] makes tools of what MCP servers offer, and [Serve] offers an
// agent's tools to MCP clients. Schemas, inputs and results stay raw JSON all
// the way, so no number is rounded.
//
// # Tools
//
//   - Names: The tool get-sum of the server math is math__get_sum, for the model
//     and in Python. A name that would pass 64 characters, or that two tools would
//     share, ends in a digest of the original.
//   - Schemas: One that the API would refuse is rewritten. Input is still checked
//     against the original.
//   - Results: The model reads the text and sees images and PDFs. It also reads a
//     structured result that the text does not repeat. Code gets the structured
//     result if there is one, else the text.
//   - Changes: A tool that a server adds is offered from the model's next request,
//     and one that it removes no longer runs.
//   - Instructions: A server's instructions are quoted in the system prompt, up to
//     8,000 characters.
//   - Resources: A server that has them also gets NAME__list_resources and
//     NAME__read_resource. Reading needs approval unless the server is trusted.
//
// A message may have 256 MB. The commands reckon eval and reckon mcp keep the list
// of tools that they began with.
//
// # Programs
//
// A program gets its env and, of reckon's environment, only PATH, HOME, USER,
// LOGNAME, LANG and TMPDIR (on Windows also PATHEXT, SYSTEMROOT, USERPROFILE,
// APPDATA, LOCALAPPDATA and TEMP).
//
// At the end, a program's input is closed. Its process group gets SIGTERM a second
// later, and SIGKILL after another. If reckon itself is killed, Linux kills the
// program too; its children, and programs on other systems, see the end of their
// input.
//
// # Failures
//
//   - It does not start, or list its tools within a minute: An error before any
//     request, with the last lines that it printed.
//   - It dies: Calls in progress get an error that says they may have taken effect.
//     They are not sent again. The next call restarts it.
//   - A call times out or is cancelled: The server is told, and pinged. If it is
//     silent for 5 seconds it is ended, and the next call restarts it.
//   - It has forgotten its HTTP session: A new session is opened and the call is
//     sent again.
//   - It prints other text on standard output: That counts as its log, also where
//     an answer follows on the same line.
package mcp
