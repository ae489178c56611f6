// What the single-file plugins share. `setup` joins `const ARGV`, this file and a host's shim into one.
import { execFile } from "node:child_process";

const TIMEOUT_MS = 10000;

// Resolves to Lessonbook's reply, or to {} if it is gone or broken. It never rejects: that would block a tool.
function ask(payload, beforeTool = false) {
  return new Promise((resolve) => {
    const input = JSON.stringify(payload);
    const words = [...ARGV.slice(1), ...(beforeTool ? ["-", "before-tool"] : [])];
    const child = execFile(ARGV[0], words, { timeout: TIMEOUT_MS }, (_, stdout) => resolve(stdout));
    child.stdin.on("error", () => {});
    child.stdin.end(input);
  })
    .then((stdout) => JSON.parse(stdout))
    .catch(() => ({}));
}
