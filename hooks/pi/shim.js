// Hands pi's extension events to `learnings hook pi`, and its replies back. It decides nothing.

const note = (content) => ({ customType: "lessonbook", content, display: false });

export default function (pi) {
  let source, said, continued;

  function forward(event, ctx) {
    // These hold the whole conversation or the system prompt.
    const { systemPrompt, systemPromptOptions, context, entries, compactionEntry, images, ...small } = event;
    const session = ctx.sessionManager;
    const where = { cwd: ctx.cwd, sessionId: session.getSessionId(), sessionFile: session.getSessionFile() };
    return ask({ event: { source, said, continued, ...small }, ctx: where }, event.type === "tool_call");
  }

  // An exception would block a tool, and pi throws if a session was replaced in the meantime.
  function on(name, use = () => undefined) {
    pi.on(name, async (event, ctx) => {
      try {
        const reply = await forward(event, ctx);
        return reply.text ? use(reply, event) : undefined;
      } catch {
        return undefined;
      }
    });
  }

  pi.on("input", (event) => {
    source = event.source;
    continued = false;
  });
  pi.on("agent_end", (event) => {
    said = event.messages?.findLast((message) => message.role === "assistant")?.content;
  });
  on("before_agent_start", ({ text }) => ({ message: note(text) }));
  on("tool_call", ({ text }) => ({ block: true, reason: text }));
  on("tool_result", ({ text }, event) => ({ content: [...event.content, { type: "text", text }] }));
  on("agent_before_settle", ({ text }, event) => {
    continued = true;
    return { entries: [...event.entries, { type: "custom_message", ...note(text) }], continue: true };
  });
  on("session_compact");
  on("session_shutdown");
}
