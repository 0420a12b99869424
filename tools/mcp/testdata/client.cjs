// Drives a server with the official client, and prints what came back as JSON.
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");

async function main() {
  const { server, calls } = JSON.parse(process.argv[2]);
  const client = new Client({ name: "test", version: "1" });
  await client.connect(new StdioClientTransport(server));
  await client.ping();
  const { tools } = await client.listTools();
  const results = [];
  for (const call of calls) results.push(await client.callTool(call));
  await client.close();
  console.log(JSON.stringify({ tools, results }));
}

main();
