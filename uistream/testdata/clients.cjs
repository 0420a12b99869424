// Plays a user of one real client, and prints what it holds after each action, as lines of text.
// Usage: node clients.cjs aisdk|agui URL ACTIONS
const [protocol, url, plan] = process.argv.slice(2);

function aiSDK() {
  const { AbstractChat, DefaultChatTransport, getToolName, isToolUIPart } = require("ai");
  const state = {
    status: "ready",
    messages: [],
    pushMessage: (m) => state.messages.push(m),
    popMessage: () => state.messages.pop(),
    replaceMessage: (i, m) => (state.messages[i] = m),
    snapshot: structuredClone,
  };
  const chat = new (class extends AbstractChat {})({ id: "one", state, transport: new DefaultChatTransport({ api: url }) });
  const call = (name) => chat.lastMessage.parts.findLast((p) => isToolUIPart(p) && getToolName(p) === name);
  const line = (role, p) =>
    isToolUIPart(p)
      ? `${getToolName(p)}(${JSON.stringify(p.input)}) ${{ "approval-requested": "asks", "input-available": "open", "output-denied": "denied" }[p.state] ?? p.errorText ?? JSON.stringify(p.output)}`
      : p.text && `${p.type === "reasoning" ? "reasoning" : role}: ${p.text}`;
  return {
    async act({ say, image, decide = [], answer }) {
      for (const { tool, approved, reason } of decide) await chat.addToolApprovalResponse({ id: call(tool).approval.id, approved, reason });
      if (answer) await chat.addToolOutput({ tool: answer.tool, toolCallId: call(answer.tool).toolCallId, output: answer.text });
      const files = image && [{ type: "file", mediaType: "image/png", url: "data:image/png;base64," + image }];
      await chat.sendMessage(say && { text: say, files });
      return chat.error ? "error: " + chat.error.message : "status: " + chat.lastMessage.metadata.status;
    },
    lines: () => chat.messages.flatMap((m) => m.parts.map((p) => line(m.role, p))),
  };
}

function agUI() {
  const { HttpAgent } = require("@ag-ui/client");
  const agent = new HttpAgent({ url, threadId: "one" });
  const call = (name) => agent.messages.flatMap((m) => m.toolCalls ?? []).findLast((c) => c.function.name === name);
  let asked = [];
  const outcome = (c) => {
    const results = agent.messages.filter((m) => m.toolCallId === c.id).map((m) => m.content);
    return results.join(" and ") || (asked.some((i) => i.toolCallId === c.id) ? "asks" : "open");
  };
  return {
    async act({ say, image, decide = [], answer }) {
      const resume = decide.map(({ tool, ...payload }) => ({ interruptId: asked.find((i) => i.toolCallId === call(tool).id).id, status: "resolved", payload }));
      const content = image ? [{ type: "text", text: say }, { type: "image", source: { type: "data", value: image, mimeType: "image/png" } }] : say;
      if (say) agent.addMessage({ id: crypto.randomUUID(), role: "user", content });
      if (answer) agent.addMessage({ id: crypto.randomUUID(), role: "tool", toolCallId: call(answer.tool).id, content: answer.text });
      let ending;
      await agent.runAgent(resume.length ? { resume } : {}, {
        onRunFinishedEvent: ({ event }) => void ((asked = event.outcome.interrupts ?? []), (ending = "status: " + event.result.status)),
        onRunErrorEvent: ({ event }) => void (ending = "error: " + event.message),
      });
      return ending;
    },
    lines: () =>
      agent.messages.flatMap((m) => [
        m.role !== "tool" && m.content && `${m.role}: ${m.content[0].text ?? m.content}`,
        ...(m.toolCalls ?? []).map((c) => `${c.function.name}(${c.function.arguments}) ${outcome(c)}`),
      ]),
  };
}

(async () => {
  const client = protocol === "aisdk" ? aiSDK() : agUI();
  const seen = [];
  for (const action of JSON.parse(plan)) {
    const ending = await client.act(action);
    seen.push([...client.lines().filter(Boolean), ending].join("\n"));
  }
  console.log(JSON.stringify(seen));
})();
