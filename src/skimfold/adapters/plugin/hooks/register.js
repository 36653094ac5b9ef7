// skimfold's mod for Claude Code. It only carries requests to `skimfold hook claude-code`; whenever that gives no
// answer, the client goes on as if there were no mod.

const COMMAND = ["skimfold", "hook", "claude-code", "--nudge", "subagents"];

const TIMEOUT_MS = 5_000;
// After a fault nothing is asked for a while, and for twice as long after the next, so a broken skimfold costs little.
const FIRST_PAUSE_MS = 10_000;
const MAX_PAUSE_MS = 600_000;
const MAX_REQUEST_CHARS = 1 << 20; // the client sends at most 4 MiB at once
const MAX_REMEMBERED = 2_000; // results; far more than skimfold's memory reaches
const HISTORY_MESSAGES = 400; // a result further back counts as gone
const TRIMMED = ["Read", "Bash", "PowerShell", "Grep", "Glob"];
const EDITS = ["Edit", "MultiEdit", "Write"];

const calls = new Map(); // each call's arguments and record, until its result is appended
const lengths = new Map(); // of each result as it was passed on
let child;
let queue = Promise.resolve({});
let pause = FIRST_PAUSE_MS;
let pausedUntil = 0;

function remember(map, key, value) {
  map.set(key, value);
  if (map.size > MAX_REMEMBERED) map.delete(map.keys().next().value);
}

const blocksOf = (content) => (typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []));
const textOf = (content) => blocksOf(content).reduce((text, block) => text + (block.text ?? ""), "");
const conversationOf = (session, agentId) => (agentId ? `${session} ${agentId}` : session);

async function exchange($, line) {
  child ??= await $.process.open({ argv: [...COMMAND, "--stream"], env: { CLAUDE_PROJECT_DIR: await $.session.root() } });
  const { token } = child;
  await $.process.send({ token, text: line });
  let answer = "";
  while (!answer.endsWith("\n")) {
    const piece = await $.process.read({ token });
    if (piece.exit) throw new Error("skimfold has ended");
    if (piece.stream === "stdout") answer += piece.text;
  }
  return answer;
}

async function answerTo($, request) {
  const line = `${JSON.stringify(request)}\n`;
  if (Date.now() < pausedUntil || line.length > MAX_REQUEST_CHARS) return {};
  let timer;
  try {
    const timeoutMs = Number(await $.env.get("SKIM_HOOK_TIMEOUT_MS")) || TIMEOUT_MS;
    const late = new Promise((_, reject) => (timer = setTimeout(reject, timeoutMs)));
    const answer = JSON.parse(await Promise.race([exchange($, line), late]));
    pause = FIRST_PAUSE_MS;
    return answer;
  } catch {
    // A late answer would be taken for the next request's, so the process goes too.
    if (child) $.process.close({ token: child.token }).catch(() => {});
    child = undefined;
    pausedUntil = Date.now() + pause;
    pause = Math.min(pause * 2, MAX_PAUSE_MS);
    return {};
  } finally {
    clearTimeout(timer);
  }
}

/** Never fails: on any fault or delay the answer is empty. */
function ask($, request) {
  queue = queue.then(() => answerTo($, request));
  return queue;
}

/** The calls whose results the model is still sent whole. This also finds a rewind, and results that were cleared. */
async function visibleCalls($, conversation, agentId) {
  const messages = await $.session.messages({ as: "api", agentId, last: HISTORY_MESSAGES }).catch(() => []);
  return (Array.isArray(messages) ? messages : [])
    .flatMap((message) => blocksOf(message.content))
    .filter((block) => textOf(block.content).length >= lengths.get(`${conversation} ${block.tool_use_id}`))
    .map((block) => block.tool_use_id);
}

async function trimmed($, block, agentId) {
  if (block.type !== "tool_result") return block;
  const id = block.tool_use_id;
  const isText = blocksOf(block.content).every((part) => part.type === "text");
  const call = (isText && calls.get(id)) || { name: "" };
  calls.delete(id);
  const session = await $.session.id();
  const conversation = conversationOf(session, agentId);
  const output = textOf(block.content);
  const visible = TRIMMED.includes(call.name) ? await visibleCalls($, conversation, agentId) : undefined;
  const failed = Boolean(block.is_error);
  const { text } = await ask($, { kind: "result", conversation, session, id, ...call, output, failed, visible });
  remember(lengths, `${conversation} ${id}`, (text ?? output).trim().length);
  return text ? { ...block, content: text } : block;
}

/** An outline with which to `deny` a Read, or a `command` that is piped to `fold`. */
async function adviceOn($, call, agentId) {
  const { name: tool, arguments: input } = call;
  if (tool === "Read") {
    const isWhole = input.offset === undefined && input.limit === undefined;
    if (!isWhole || !(agentId || (await $.env.get("SKIM_NUDGE")))) return {};
    // A mod runs before the permission check, so it shows nothing of a file that the client would ask about.
    if ((await $.tool.check({ tool, input })).decision !== "allow") return {};
  } else if (tool !== "Bash" || !COMMAND.includes("--fold-with")) {
    return {};
  }
  return ask($, { kind: "call", ...call, session: await $.session.id(), agent: agentId });
}

async function forget($, agentId) {
  return ask($, { kind: "forget", conversation: conversationOf(await $.session.id(), agentId) });
}

export function register(on) {
  on("session.start", ($, e, next) => {
    forget($).catch(() => {}); // it also starts the process, which the first prompt need not wait for
    return next(e);
  });

  on("session.compact", async ($, e, next) => {
    if (e.trigger !== "precompute") await forget($, e.agentId);
    return next(e);
  });

  on("session.end", { reason: ["clear", "resume"] }, async ($, e, next) => {
    await forget($);
    return next(e);
  });

  on("tool.call", { tool: [...TRIMMED, ...EDITS] }, async ($, e, next) => {
    const { tool, tool_use_id, agentId, requestMeta, ...input } = e;
    const call = { name: tool, arguments: input, cwd: await $.session.cwd() };
    const { deny, command } = await adviceOn($, call, agentId).catch(() => ({}));
    if (deny) return { deny };
    const outcome = await next(command ? { ...e, command } : e);
    const details = input.command && !outcome.isError ? outcome.result : undefined;
    remember(calls, tool_use_id, { ...call, details });
    return outcome;
  });

  on("session.append", { door: "tool-result" }, async ($, e, next) => {
    const content = [];
    for (const block of e.message.content) content.push(await trimmed($, block, e.agentId));
    const isSame = content.every((block, index) => block === e.message.content[index]);
    return next(isSame ? e : { ...e, message: { ...e.message, content } });
  });
}
