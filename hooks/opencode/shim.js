// Hands OpenCode's plugin hooks to `learnings hook opencode`, and its replies back. It decides nothing.
// OpenCode takes every export for a plugin, so there is just one.

export const Lessonbook = async ({ directory, client }) => {
  // By session: its parent, the agent's last words, and whether we have prolonged the turn.
  const sessions = new Map();
  const known = (id) => sessions.get(id) ?? sessions.set(id, {}).get(id);
  const forward = (id, payload) =>
    ask({ ...payload, ...known(id), cwd: directory }, payload.hook === "tool.execute.before");
  // An exception would fail the prompt or the tool.
  const safely = (hook) => (input, output) => hook(input, output).catch(() => {});

  return {
    "chat.message": safely(async (input, output) => {
      if (output.parts.some((part) => !part.synthetic)) known(input.sessionID).continued = false;
      const { text } = await forward(input.sessionID, { hook: "chat.message", input, output });
      const ids = { id: `${output.parts.at(-1).id}z`, sessionID: input.sessionID, messageID: output.message.id };
      if (text) output.parts.push({ ...ids, type: "text", text, synthetic: true });
    }),
    "tool.execute.before": async (input, output) => {
      const { text } = await forward(input.sessionID, { hook: "tool.execute.before", input, output });
      if (text) throw new Error(text);
    },
    "tool.execute.after": safely(async (input, output) => {
      const { text } = await forward(input.sessionID, { hook: "tool.execute.after", input, output });
      if (text && output.content) output.content.push({ type: "text", text });
      else if (text) output.output += `\n\n${text}`;
    }),
    "experimental.text.complete": safely(async (input, output) => {
      known(input.sessionID).said = output.text;
    }),
    event: safely(async ({ event }) => {
      const { sessionID: id, info, part } = event.properties;
      if (event.type === "session.deleted") sessions.delete(info.id);
      if (event.type === "session.created" || event.type === "session.updated") known(info.id).parent = info.parentID;
      const failed = event.type === "message.part.updated" && part.state?.status === "error";
      if (!failed && event.type !== "session.idle" && event.type !== "session.compacted") return;
      const { text } = await forward(id ?? part.sessionID, { hook: "event", event });
      if (!text) return;
      known(id).continued = true;
      await client.session.promptAsync({ path: { id }, body: { parts: [{ type: "text", text, synthetic: true }] } });
    }),
  };
};
