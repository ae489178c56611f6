// Hands OpenClaw's plugin hooks to `learnings hook openclaw`, and its replies back. It decides nothing.
// `setup` copies this file into a plugin, so that it outlives the skill's folder.

const EMPTY_THE_CONTEXT = ["after_compaction", "session_end"];
const HOOKS = ["before_tool_call", "before_agent_finalize", ...EMPTY_THE_CONTEXT];
const TIMEOUT_MS = 10000;
const WAIT_FOR_INNER_MS = 2000;
const MOST_REMEMBERED = 512;

// Tool hooks are not told the workspace or the sender, so each session's are kept from its prompt hook.
const origins = new Map();
// Calls that the middleware has reported. Older releases allow no middleware, and have only after_tool_call.
const reported = new Map();
// OpenClaw drops a prompt's context when the turn ends, so the lessons that each session was given are sent again.
const kept = new Map();
// By session, the reports of calls inside a code-mode cell. The host does not wait for them.
const pending = new Map();
// Calls that have begun and were not reported yet. On a busy machine a cell's result can overtake its calls' reports.
const begun = new Map();

function remember(map, key, value) {
  map.delete(key);
  map.set(key, value);
  if (map.size > MOST_REMEMBERED) map.delete(map.keys().next().value);
}

const lines = (...texts) => texts.filter(Boolean).join("\n");

// An inner call's ID holds that of its cell.
async function innerCallsReported(cell) {
  const deadline = Date.now() + WAIT_FOR_INNER_MS;
  while (Date.now() < deadline && [...begun.keys()].some((id) => id.includes(`:${cell}:`))) {
    await new Promise((resolve) => setTimeout(resolve, 20));
  }
}

// `argv` is the command that answers a payload on its standard input.
export function register(api, argv) {
  // It never throws, since OpenClaw blocks a tool whose hook does.
  async function forward(hook, event, ctx) {
    try {
      if (hook === "before_prompt_build") remember(origins, ctx?.sessionKey, ctx);
      const { senderId, channel, workspaceDir: earlier } = origins.get(ctx?.sessionKey) ?? {};
      const workspaceDir = ctx?.workspaceDir ?? earlier ?? api.config?.agents?.defaults?.workspace;
      const messages = Array.isArray(event?.messages) ? event.messages.slice(-2) : undefined;
      const owners = api.config?.commands?.ownerAllowFrom;
      const context = { senderId, channel, ...ctx, workspaceDir, owners };
      const input = JSON.stringify({ hook, event: { ...event, messages }, ctx: context });
      // Told the moment, the launcher answers by itself when nothing is guarded.
      const command = hook === "before_tool_call" ? [...argv, "-", "before-tool"] : argv;
      const done = await api.runtime.system.runCommandWithTimeout(command, { timeoutMs: TIMEOUT_MS, input });
      const reply = JSON.parse(done.stdout);
      return Object.keys(reply).length ? reply : undefined;
    } catch {
      return undefined;
    }
  }

  api.on("before_prompt_build", async (event, ctx) => {
    const earlier = kept.get(ctx?.sessionId);
    const reply = await forward("before_prompt_build", event, { ...ctx, hasKeptLessons: earlier !== undefined });
    remember(kept, ctx?.sessionId, lines(earlier, reply?.keep));
    const prependContext = lines(earlier, reply?.prependContext);
    return prependContext ? { prependContext } : undefined;
  });

  for (const hook of HOOKS) {
    api.on(hook, (event, ctx) => {
      if (EMPTY_THE_CONTEXT.includes(hook)) kept.delete(ctx?.sessionId ?? event?.sessionId);
      if (hook === "before_tool_call" && event?.toolCallId) remember(begun, event.toolCallId, true);
      return forward(hook, event, ctx);
    });
  }

  api.on("after_tool_call", async (event, ctx) => {
    begun.delete(event.toolCallId);
    if (reported.delete(event.toolCallId)) return;
    const report = Promise.resolve(pending.get(ctx?.sessionKey)).then(() => forward("after_tool_call", event, ctx));
    remember(pending, ctx?.sessionKey, report);
    await report;
  });

  api.registerAgentToolResultMiddleware?.(
    async (event, ctx) => {
      remember(reported, event.toolCallId, true);
      await innerCallsReported(event.toolCallId);
      await pending.get(ctx?.sessionKey);
      const text = (await forward("tool_result_middleware", event, ctx))?.appendContext;
      if (!text) return undefined;
      return { result: { ...event.result, content: [...(event.result?.content ?? []), { type: "text", text }] } };
    },
    { runtimes: ["openclaw", "codex"] },
  );
}
