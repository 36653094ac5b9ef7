// skimfold's mod for Claude Code. It carries results and histories to `skimfold hook claude-code`; whenever that gives
// no answer, the client goes on as if there were no mod.

const COMMAND = ["skimfold", "hook", "claude-code", "--nudge", "subagents"];

const TIMEOUT_MS = 5_000;
const HISTORY_PATIENCE = 1.6; // times as long, which is still within the 10 seconds that the client gives a hook
// After a fault nothing is asked for a while, and for twice as long after the next, so a broken skimfold costs little.
const FIRST_PAUSE_MS = 10_000;
const MAX_PAUSE_MS = 600_000;
const PIECE = /[^]{1,500000}/gu; // the client sends at most 4 MiB at once
const MAX_REMEMBERED = 4_096; // results; the client lists no more messages than that
const MAX_ORIGINALS = 32; // a summary keeps only the last round

const TRIMMED = ["Read", "Bash", "PowerShell", "Grep", "Glob"];
const EDITS = ["Edit", "MultiEdit", "Write", "NotebookEdit"];
const WATCHED = new RegExp(`^(${[...TRIMMED, ...EDITS].join("|")})$|skimfold__skim_`);
const STUB = /folded: skim_expand h[0-9a-f]{6,} L\d+-\d+/g;
const RESTORED = "~ results below that referred to earlier ones are now whole";
const TYPED_MID_TURN = /<system-reminder>\n(The user sent a new message[^]*?)<\/system-reminder>/g;

// A mod cannot start a compaction in a turn. It can lower the client's threshold, to a percentage that no user sets.
const OUR_PERCENT = "1.0017";
const SKIP = { skip: "skimfold had asked for it, and has nothing to fold here" };
const AGENTS_LAG_MS = 2_000; // an agent may have seen that threshold just before it was put back
const RETRY_TOKENS = 10_000; // of growth, before a history that was declined is offered again
const MIN_FREED_SHARE = 1 / 3; // of the context, for a fold to take a summary's place
const MIN_NEW_RESULTS = 12; // the client ends a turn in which the window fills quickly several times
const PROMPT_TOKENS = 15_000; // an agent's system prompt and tools, roughly

const calls = new Map(); // each call's arguments and record, until its result is appended
const lengths = new Map(); // of each result as it was passed on
const originals = new Map(); // of the latest that refer to others, in case skimfold is gone when those are summarised
const carried = new Map(); // the results that a compaction is about to append again, each with its new text, if any
const resultsAtFold = new Map(); // how many each conversation had when it was last folded
const deferred = new Map(); // the description of each of the client's tools that we put behind tool search
let child;
let queue = Promise.resolve({});
let pause = FIRST_PAUSE_MS;
let pausedUntil = 0;
let deferrable;
let recordedSession;
let announcement;
let planned; // the fold for which the threshold is lowered
let loweredUntil = 0;
let declinedAt; // the size of the context when a fold was last declined

function remember(map, key, value, most = MAX_REMEMBERED) {
  map.set(key, value);
  if (map.size > most) map.delete(map.keys().next().value);
}

const blocksOf = (content) => (typeof content === "string" ? [{ type: "text", text: content }] : (content ?? []));
const textOf = (content) => blocksOf(content).reduce((text, block) => text + (block.text ?? ""), "");
const isText = (block) => blocksOf(block.content).every((part) => part.type === "text");
const resultsOf = (rows) => rows.flatMap((row) => row.toolResults ?? []);
const keyOf = (agentId, id) => `${agentId ?? ""} ${id}`;

async function messagesOf($, options) {
  const messages = await $.session.messages(options);
  return Array.isArray(messages) ? messages : [];
}

async function exchange($, line) {
  const env = { CLAUDE_PROJECT_DIR: await $.session.root() };
  child ??= await $.process.open({ argv: [...COMMAND, "--stream"], env });
  const { token } = child;
  for (const text of line.match(PIECE)) await $.process.send({ token, text });
  let answer = "";
  while (!answer.endsWith("\n")) {
    const piece = await $.process.read({ token });
    if (piece.exit) throw new Error("skimfold has ended");
    if (piece.stream === "stdout") answer += piece.text;
  }
  return answer;
}

async function answerTo($, agentId, request) {
  if (Date.now() < pausedUntil) return {};
  let timer;
  try {
    const session = await $.session.id();
    const place = { session, conversation: agentId ? `${session} ${agentId}` : session, cwd: await $.session.cwd() };
    const line = `${JSON.stringify({ ...place, agent: agentId, ...request })}\n`;
    const usual = Number(await $.env.get("SKIM_HOOK_TIMEOUT_MS")) || TIMEOUT_MS;
    const timeoutMs = request.history ? usual * HISTORY_PATIENCE : usual;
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
function ask($, agentId, request) {
  queue = queue.then(() => answerTo($, agentId, request));
  return queue;
}

/** The calls whose results the model is still sent whole. This also finds a rewind, and results that were cleared. */
async function visibleCalls($, agentId) {
  return (await messagesOf($, { as: "api", agentId }).catch(() => []))
    .flatMap((message) => blocksOf(message.content))
    .filter((block) => textOf(block.content).length >= lengths.get(keyOf(agentId, block.tool_use_id)))
    .map((block) => block.tool_use_id);
}

/** A result's new text, if it gets one. */
async function replacementFor($, block, agentId) {
  const id = block.tool_use_id;
  const key = keyOf(agentId, id);
  if (carried.has(key)) {
    const text = carried.get(key);
    carried.delete(key);
    if (key === announcement?.after) $.ui.log(announcement.line);
    return isText(block) && text;
  }
  const call = (isText(block) && calls.get(id)) || { name: "" };
  calls.delete(id);
  const output = textOf(block.content);
  const visible = TRIMMED.includes(call.name) ? await visibleCalls($, agentId) : undefined;
  const result = { kind: "result", id, ...call, output, failed: block.is_error, visible };
  const { text, sources } = await ask($, agentId, result);
  if (sources) remember(originals, id, output, MAX_ORIGINALS);
  remember(lengths, key, (text ?? output).trim().length);
  return text;
}

/** An outline with which to `deny` a Read, or a `command` that is piped to `fold`. */
async function adviceOn($, id, call, agentId) {
  const { name: tool, arguments: input } = call;
  if (tool === "Read") {
    const isWhole = input.offset === undefined && input.limit === undefined;
    if (!isWhole || !(agentId || (await $.env.get("SKIM_NUDGE")))) return {};
    // A mod runs before the permission check, so it shows nothing of a file that the client would ask about.
    if ((await $.tool.check({ tool, input })).decision !== "allow") return {};
  } else if (tool !== "Bash" || !COMMAND.includes("--fold-with")) {
    return {};
  }
  // A script's call, in Code Mode, is in no message. Its result goes to code, which needs it whole.
  const rows = await messagesOf($, { agentId, last: 100 });
  if (!rows.some((row) => row.toolUses.some((use) => use.tool_use_id === id))) return {};
  return ask($, agentId, { kind: "call", ...call });
}

/** Refuses an edit that would write one of this conversation's stubs to a file, in place of the text behind it. */
async function refusalOf($, input, agentId) {
  const stubsIn = (text) => String(text ?? "").match(STUB) ?? [];
  const added = (input.edits ?? [input]).flatMap((edit) =>
    stubsIn(edit.new_string ?? edit.content ?? edit.new_source).filter((stub) => !edit.old_string?.includes(stub)),
  );
  if (!added.length) return {};
  const ours = resultsOf(await messagesOf($, { agentId })).flatMap(({ text }) => stubsIn(text.split("\n", 1)[0]));
  const stub = added.find((each) => ours.includes(each));
  return { deny: stub && `Nothing was written: "${stub}" stands for an old result. Expand it, and use that text.` };
}

/** The client's rows as skimfold takes them. `typed` has the prompts that came during a call, by the call's id. */
function historyOf(rows, typed = new Map()) {
  const uses = new Map(rows.flatMap((row) => row.toolUses).map((use) => [use.tool_use_id, use]));
  const lastReply = rows.findLastIndex((row) => row.role === "assistant");
  return rows.flatMap((row, index) => [
    ...(row.toolResults ?? []).flatMap(({ tool_use_id: id, text: output, isError: failed }) => {
      const { tool: name = "", input } = uses.get(id) ?? {};
      const call = { role: "call", id, name, arguments: input, output, failed, keep: index > lastReply };
      return [call, ...(typed.get(id) ?? []).map((text) => ({ role: "user", text }))];
    }),
    ...(row.text ? [{ role: row.role, text: row.text }] : []),
  ]);
}

/** No row shows these, but the API's form has them after a result's own text. */
async function promptsTypedMidTurn($, agentId) {
  const blocks = (await messagesOf($, { as: "api", agentId })).flatMap((message) => blocksOf(message.content));
  const promptsIn = (block) => [...textOf(block.content).matchAll(TYPED_MID_TURN)].map((found) => found[1]);
  return new Map(blocks.map((block) => [block.tool_use_id, promptsIn(block)]));
}

/** The API refuses thinking whose history has changed. Its rows are empty, as are those of the API's own tools. */
async function withoutThinking($, rows, agentId) {
  const empty = rows.filter((row) => row.role === "assistant" && !row.text && !row.toolUses.length);
  const kinds = (await messagesOf($, { as: "api", agentId }))
    .flatMap((message) => (message.role === "assistant" ? blocksOf(message.content) : []))
    .map((block) => block.type)
    .filter((kind) => kind !== "text" && kind !== "tool_use");
  const thoughts = new Set(kinds.length === empty.length ? empty.filter((_, at) => /thinking/.test(kinds[at])) : empty);
  return rows.filter((row) => !thoughts.has(row));
}

/**
 * A row that a hook edits loses its images, and the hidden rows after it: skills, CLAUDE.md, prompts typed mid-turn.
 * So rows go back untouched, and get their new text as the client appends them again.
 */
function carry(rows, agentId, outputs) {
  for (const { tool_use_id: id } of resultsOf(rows)) carried.set(keyOf(agentId, id), outputs[id]);
}

async function contextOf($) {
  return (await $.session.usage({ breakdown: "summary" })).context.breakdown;
}

async function offer($, agentId, rows, options) {
  if (!(await $.tool.list()).some(({ name }) => name.endsWith("skimfold__skim_expand"))) return undefined;
  const fold = await ask($, agentId, { kind: "history", history: historyOf(rows), ...options });
  return fold.outputs && fold;
}

/** The fold is made before the client is told to compact, so that a fault or a refusal changes nothing. */
async function planFold($) {
  await dropPlan($);
  const { tokens } = (await $.session.usage()).context; // none while a compaction appends the old prompts again
  if (!tokens || Math.abs(tokens - declinedAt) < RETRY_TOKENS) return;
  const { compact_at: threshold } = await ask($, undefined, { kind: "settings" });
  if (!threshold || tokens < threshold || (await $.env.get("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE"))) return;
  const { isAutoCompactEnabled, autocompactSource, autoCompactThreshold, totalTokens } = await contextOf($);
  if (!isAutoCompactEnabled || ["env", "settings"].includes(autocompactSource)) return;
  if (totalTokens >= autoCompactThreshold) return; // the client is about to ask, and needs more room than this may give
  planned = await offer($, undefined, await messagesOf($, {}));
  declinedAt = planned ? undefined : tokens;
  if (!planned) return;
  loweredUntil = Infinity;
  await $.env.set("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", OUR_PERCENT);
}

/** Whether the threshold was lowered. The variable tells, since it outlives this module and reaches children. */
async function restoreThreshold($) {
  if ((await $.env.get("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE")) !== OUR_PERCENT) return false;
  await $.env.set("CLAUDE_AUTOCOMPACT_PCT_OVERRIDE", undefined);
  loweredUntil = Date.now() + AGENTS_LAG_MS;
  return true;
}

async function dropPlan($) {
  planned = undefined;
  await restoreThreshold($);
}

/** The tokens of the whole request. The client counts only the main conversation's. */
async function sizeOf($, { agentId, messages }) {
  const estimate = PROMPT_TOKENS + JSON.stringify(historyOf(messages)).length / 4;
  return Math.round(agentId ? estimate : (await contextOf($)).totalTokens);
}

/** A fold that leaves as much room as the client needs, if there is one. */
async function foldInPlace($, e) {
  const newResults = resultsOf(e.messages).length - resultsAtFold.get(e.agentId);
  if (e.instructions?.trim() || (e.trigger === "auto" && newResults < MIN_NEW_RESULTS)) return undefined;
  return offer($, e.agentId, e.messages, { min_freed: Math.round((await sizeOf($, e)) * MIN_FREED_SHARE) });
}

async function folded($, e, fold) {
  const messages = await withoutThinking($, e.messages, e.agentId);
  const tokensBefore = await sizeOf($, e);
  const tokensAfter = Math.max(tokensBefore - fold.tokens_before, 0) + fold.tokens_after;
  const inThousands = (tokens) => `${Math.round(tokens / 1000)}k`;
  const change = `${inThousands(tokensBefore)} to about ${inThousands(tokensAfter)} tokens`;
  const line = `Folded ${e.agentId ? "an agent's " : ""}old results and dropped thinking: ${change}`;
  // The client draws the conversation again, which would push a line that we logged now out of sight.
  announcement = { line, after: keyOf(e.agentId, resultsOf(messages).at(-1)?.tool_use_id) };
  carry(messages, e.agentId, fold.outputs);
  resultsAtFold.set(e.agentId, resultsOf(messages).length);
  return { messages, tokensBefore, tokensAfter };
}

/** The client's summary, with a note of where all of it is kept. Results after it get back what they referred to. */
async function annotated($, { agentId, messages }, typed, summary) {
  const [first, ...kept] = summary.messages;
  const restored = await ask($, agentId, { kind: "restore", history: historyOf(kept).filter(({ id }) => id) });
  const outputs = restored.outputs ?? Object.fromEntries(originals);
  const stored = await ask($, agentId, { kind: "history", history: historyOf(messages, typed), summarized: true });
  resultsAtFold.delete(agentId);
  announcement = undefined;
  // The client appends the kept rows again only if a hook has changed the list, so restoring one takes a note.
  const text = stored.text ?? (resultsOf(kept).some(({ tool_use_id: id }) => outputs[id]) && RESTORED);
  if (!text) return summary;
  carry(kept, agentId, outputs);
  return { ...summary, messages: [first, { role: "user", text, toolUses: [] }, ...kept] };
}

async function recordDeferral($) {
  const session = await $.session.id();
  if (!deferred.size || recordedSession === session) return;
  recordedSession = session;
  if (!(await $.tool.list()).some(({ name }) => name === "ToolSearch")) return; // the client then defers nothing
  await ask($, undefined, { kind: "deferral", descriptions: [...deferred.values()] });
}

export function register(on) {
  on("session.start", async ($, e, next) => {
    ask($, undefined, { kind: "forget" }); // it also starts the process, which the first prompt need not wait for
    await restoreThreshold($);
    return next(e);
  });

  on("session.end", { reason: ["clear", "resume"] }, async ($, e, next) => {
    resultsAtFold.clear();
    await ask($, undefined, { kind: "forget" });
    return next(e);
  });

  on("tool.describe", async ($, e, next) => {
    const described = await next(e);
    deferrable ??= ask($, undefined, { kind: "deferrable" }); // once, since a later change would void the cache
    const { ours = [], theirs = [] } = await deferrable;
    if (ours.some((name) => e.tool.endsWith(`skimfold__${name}`))) return { ...described, isDeferred: true };
    if (!theirs.includes(e.tool) || e.isDeferred || described.isDeferred !== undefined) return described;
    if (!deferred.has(e.tool)) deferred.set(e.tool, described.description);
    return { ...described, isDeferred: true };
  });

  // The client waits for this hook, as it does not for `turn.start`.
  on("session.append", { door: "prompt" }, async ($, e, next) => {
    if (!e.agentId) await planFold($);
    return next(e);
  });

  // Where the client did not compact after all, it must not do so later, in the middle of a tool round.
  on("session.append", { door: "response" }, async ($, e, next) => {
    if (!e.agentId) await Promise.all([dropPlan($), recordDeferral($)]);
    return next(e);
  });

  on("turn.complete", async ($, e, next) => {
    if (!e.agentId) await dropPlan($);
    return next(e);
  });

  on("session.compact", async ($, e, next) => {
    if (e.trigger === "precompute") return Date.now() < loweredUntil ? SKIP : next(e);
    if (e.agentId && Date.now() < loweredUntil) return SKIP;
    const wasLowered = !e.agentId && (await restoreThreshold($));
    if (wasLowered && e.trigger === "auto") return planned ? folded($, e, planned) : SKIP;
    const fold = await foldInPlace($, e);
    if (fold) return folded($, e, fold);
    const typed = await promptsTypedMidTurn($, e.agentId);
    const summary = await next(e);
    return summary.messages ? annotated($, e, typed, summary) : summary;
  }).catch(($, e, next) => (planned && !next.called ? SKIP : next(e)));

  on("tool.call", { tool: WATCHED }, async ($, e, next) => {
    const { tool, tool_use_id, agentId, requestMeta, ...input } = e;
    const call = { name: tool, arguments: input, cwd: await $.session.cwd() };
    const advice = EDITS.includes(tool) ? refusalOf($, input, agentId) : adviceOn($, tool_use_id, call, agentId);
    const { deny, command } = await advice.catch(() => ({}));
    if (deny) return { deny };
    const outcome = await next(command ? { ...e, command } : e);
    const details = input.command && !outcome.isError ? outcome.result : undefined;
    remember(calls, tool_use_id, { ...call, details });
    return outcome;
  });

  on("session.append", { door: "tool-result" }, async ($, e, next) => {
    const content = [];
    for (const block of e.message.content) {
      const text = block.type === "tool_result" && (await replacementFor($, block, e.agentId));
      content.push(text ? { ...block, content: text } : block);
    }
    const isSame = content.every((block, index) => block === e.message.content[index]);
    return next(isSame ? e : { ...e, message: { ...e.message, content } });
  });
}
