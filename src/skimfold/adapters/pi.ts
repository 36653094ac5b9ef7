// skimfold's extension for pi. `skimfold install` writes this file, and `skimfold uninstall` removes it.
// It only carries requests to `skimfold hook pi`; whenever that gives no answer, pi's own tool does.

import { StringEnum } from "@earendil-works/pi-ai";
import {
	createGrepToolDefinition,
	createReadToolDefinition,
	type ExtensionAPI,
	type ExtensionContext,
} from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import { connect, restorations } from "./stream.js";

const COMMAND = ["skimfold", "hook", "pi"];
const FOLD_BYTES = 8 * 1024;
const ACTION_TIMEOUT_MS = 30_000; // the model asked for this work, so it may take longer than trimming
const HISTORY_TIMEOUT_MS = 15_000;
const RESERVE_TOKENS = 16_384; // pi's default: it summarises when fewer are free
const FULL_AFTER_FOLDING = 0.7; // of pi's limit; if more would be left, a summary is not put off for long
const NOTE_ENTRY = "skimfold-summary-note";
const INSTRUCTIONS = /(?:^|[/\\])(?:SKILL|AGENTS|CLAUDE)\.md$/i; // pi loads a skill by reading it

type Answer = { text?: string; error?: string };
type Content = { type: string; text?: string }[];

const count = (description: string, minimum: number) => Type.Optional(Type.Integer({ description, minimum }));
const MAX_BYTES = count("Most bytes in a folded reply (default 8000)", 500);
const READ_PARAMETERS = {
	action: Type.Optional(StringEnum(["exact", "outline", "symbol", "focus"])),
	symbol: Type.Optional(Type.String({ description: "For symbol: a name, such as Cart.total, also one that the file imports or inherits; or @LINE" })),
	pattern: Type.Optional(Type.String({ description: "For focus: a regular expression" })),
	context: count("For focus: lines around each match (default 2)", 0),
	maxMatches: count("For focus: most matches (default 20)", 1),
	literal: Type.Optional(Type.Boolean({ description: "For focus: pattern is plain text" })),
	ignoreCase: Type.Optional(Type.Boolean()),
	maxBytes: MAX_BYTES,
};
const GREP_PARAMETERS = {
	mode: Type.Optional(StringEnum(["smart", "exact"])),
	maxBytes: MAX_BYTES,
	maxPerFile: count("Most matches that an index shows for one file (default 3)", 1),
};

// pi overwrites its command line, so its options reach skimfold's processes this way. The prompt is left out.
const TAKES_A_VALUE = /^(-t|--tools|-xt|--exclude-tools|-e|--extension)$/;
process.env.SKIM_PI_OPTIONS = JSON.stringify(
	process.argv.filter((word, at, all) => /^-[\w-]+$/.test(word) || TAKES_A_VALUE.test(all[at - 1])),
);

const skimfold = connect(COMMAND);
const sessionOf = (ctx: ExtensionContext) => ctx.sessionManager.getSessionId();

function ask(tool: string, input: { path?: string; action?: string }, ctx: ExtensionContext, more = {}): Promise<Answer> {
	const request = { tool, input, cwd: ctx.cwd, session: sessionOf(ctx), ...more };
	return new Promise((resolve) => {
		const abort = () => resolve({}); // the user pressed Escape
		const { signal } = ctx;
		signal?.addEventListener("abort", abort);
		skimfold.ask(request, input.action ? ACTION_TIMEOUT_MS : 0).then((answer) => {
			signal?.removeEventListener("abort", abort);
			resolve(answer);
		});
	});
}

const say = (text: string) => ({ type: "text" as const, text });
const textOf = (content: Content) => content.map((block) => block.text ?? "").join("");
const isLong = (text: string) => Buffer.byteLength(text) > FOLD_BYTES;
// A script's calls have ids like `parent/1`. Their results go to its code, which needs them whole.
const isFromScript = (id: string) => /\/\d+$/.test(id);

function readTool(builtIn: ReturnType<typeof createReadToolDefinition>) {
	return {
		...builtIn,
		description: `${builtIn.description} For large files, action outline lists definitions with line ranges, symbol gives one definition, and focus gives the lines around a pattern.`,
		parameters: Type.Object({ ...builtIn.parameters.properties, ...READ_PARAMETERS }),
		async execute(id, input, signal, onUpdate, ctx) {
			const exactly = () => builtIn.execute(id, input, signal, onUpdate, ctx);
			if (input.action === "exact" || (!input.action && isFromScript(id))) return exactly();
			const { text, error } = await ask("read", input, ctx);
			if (error) throw new Error(error);
			if (text) return { content: [say(text)], details: undefined, structuredContent: text };
			const result = await exactly();
			if (input.action) result.content.push(say(`[skimfold gave no ${input.action}, so this is a plain read.]`));
			return result;
		},
	};
}

function grepTool(builtIn: ReturnType<typeof createGrepToolDefinition>) {
	return {
		...builtIn,
		description: `${builtIn.description} A result over 8KB becomes an index by file that links the exact result, unless mode is exact.`,
		parameters: Type.Object({ ...builtIn.parameters.properties, ...GREP_PARAMETERS }),
		async execute(id, input, signal, onUpdate, ctx) {
			const result = await builtIn.execute(id, input, signal, onUpdate, ctx);
			const output = textOf(result.content);
			if (input.mode === "exact" || isFromScript(id) || !isLong(output)) return result;
			const { text } = await ask("grep", input, ctx, { output });
			return text ? { ...result, content: [say(text)] } : result;
		},
	};
}

const isText = (content: Content) => content.every((block) => block.type === "text");
// Claude's thinking is bound to all that came before it. Other makers' is not, and some refuse a call without it.
const isClaudes = ({ api, model }) => /anthropic|bedrock/.test(api) || /claude/i.test(model);

/** Puts handles in place of a long conversation's old results, and adds one to each summary of pi's. */
function compactWith(pi: ExtensionAPI, nameOf: (tool: string, content: Content) => string) {
	function offer(messages, ctx: ExtensionContext, more) {
		const calls = messages.flatMap(({ role, content }) => (role === "assistant" ? content : []));
		const inputs = new Map(calls.map((block) => [block.id, block.arguments]));
		const lastReply = messages.findLastIndex(({ role }) => role === "assistant");
		const history = messages.flatMap((message, at) => {
			const { role, content = message.summary ?? `${message.command}\n${message.output}` } = message;
			if (role === "system" || message.excludeFromContext) return [];
			const text = typeof content === "string" ? content : textOf(content);
			if (role !== "toolResult") return [{ role: role === "assistant" ? role : "user", text }];
			// Results of our own actions are not trimmed, but they fold as any other read or search does.
			const { action, mode, ...input } = inputs.get(message.toolCallId) ?? {};
			const call = { id: message.toolCallId, name: nameOf(message.toolName, content), arguments: input };
			const keep = at > lastReply || INSTRUCTIONS.test(input.path ?? "");
			return [{ role: "call", ...call, output: text, failed: message.isError, keep }];
		});
		const request = { kind: "history", conversation: sessionOf(ctx), cwd: ctx.cwd, history, ...more };
		return skimfold.ask(request, HISTORY_TIMEOUT_MS);
	}

	/** A stub is of no use to a model that cannot expand it. */
	async function threshold(ctx: ExtensionContext) {
		if (!pi.getActiveTools().some((name) => name.endsWith("skim_expand"))) return;
		return (await skimfold.ask({ kind: "settings", cwd: ctx.cwd })).compact_at;
	}

	// pi takes edits to its history only here. After a reply with no call, the next thing is a prompt.
	pi.on("turn_end", async ({ outcome, toolResults, context, entries }, ctx) => {
		const { tokens, contextWindow } = ctx.getContextUsage() ?? {};
		const settings = pi.getSettings().compaction ?? {};
		if (outcome !== "completed" || !tokens || settings.enabled === false) return;
		const override = settings.modelOverrides?.[`${ctx.model?.provider}/${ctx.model?.id}`];
		const chosenReserve = override?.reserveTokens ?? settings.reserveTokens;
		const limit = contextWindow - (chosenReserve ?? RESERVE_TOKENS);
		const wouldSummarise = tokens > limit;
		if (!wouldSummarise && (toolResults.length || chosenReserve !== undefined)) return;
		const from = await threshold(ctx);
		if (!from || (!wouldSummarise && tokens < from)) return;

		const needed = wouldSummarise ? { min_freed: Math.ceil(tokens - limit * FULL_AFTER_FOLDING) } : {};
		const { outputs, tokens_before, tokens_after } = await offer(withNote(context.contextMessages, ctx), ctx, needed);
		if (!outputs) return;
		const edits = context.contextEntries.flatMap(({ sourceEntry, messages: [message] }) => {
			const edit = (content) => [
				{ type: "context_edit", targetId: sourceEntry.id, replacement: content.length ? { content } : null },
			];
			if (message?.role === "toolResult" && outputs[message.toolCallId]) return edit([say(outputs[message.toolCallId])]);
			if (message?.role !== "assistant" || !isClaudes(message)) return [];
			const said = message.content.filter((block) => block.type !== "thinking");
			return said.length < message.content.length ? edit(said) : [];
		});
		const [before, after] = [tokens, Math.max(0, tokens - tokens_before + tokens_after)];
		const line = `skimfold folded old results: ${before.toLocaleString("en")} tokens to about ${after.toLocaleString("en")}`;
		if (ctx.hasUI) ctx.ui.notify(line, "info");
		else console.error(line);
		return { entries: [...entries, ...edits] };
	});

	let note: string | undefined;
	pi.on("session_before_compact", async (_event, ctx) => {
		const messages = withNote(ctx.sessionManager.buildSessionProjection().messages, ctx);
		note = (await threshold(ctx)) ? (await offer(messages, ctx, { summarized: true })).text : undefined;
	});
	pi.on("session_compact", ({ compactionEntry }) => {
		if (note) pi.appendEntry(NOTE_ENTRY, { version: 1, compaction: compactionEntry.id, text: note });
		note = undefined;
	});

	pi.on("tool_call", async ({ toolName, input }, ctx) => {
		if (toolName !== "edit" && toolName !== "write") return;
		const text = [input, input.edits].flat().map((edit) => edit?.newText ?? edit?.content ?? "").join("\n");
		const { error } = text.includes("skim_expand") ? await ask(toolName, {}, ctx, { text }) : {};
		if (error) return { block: true, reason: error };
	});
}

/** A summary cannot be edited, so our note on it is an entry of its own, which every request adds to it. */
function withNote(messages, ctx: ExtensionContext) {
	return messages.map((message) => {
		if (message.role !== "compactionSummary") return message;
		const branch = ctx.sessionManager.getBranch();
		const { id } = branch.findLast((entry) => entry.type === "compaction") ?? {};
		const note = branch.findLast((entry) => entry.customType === NOTE_ENTRY && entry.data.compaction === id);
		return note ? { ...message, summary: `${message.summary}\n\n${note.data.text}` } : message;
	});
}

export default function (pi: ExtensionAPI) {
	const isBuiltIn = (name: string) =>
		pi.getAllTools().some((tool) => tool.name === name && tool.sourceInfo.source === "builtin");
	const taken = new Set<string>();
	// Another extension's tool may have a built-in's name and do something else.
	const isKnown = (tool: string) => taken.has(tool) || tool.includes("skimfold") || isBuiltIn(tool);
	const nameOf = (tool: string, content: Content) => (isKnown(tool) && isText(content) ? tool : "");
	compactWith(pi, nameOf);

	// Not until now is it known which names other extensions have taken, and which tools the user has switched off.
	pi.on("session_start", (_event, ctx) => {
		skimfold.forget(sessionOf(ctx)); // it also starts the process, which the first prompt need not wait for
		const active = pi.getActiveTools();
		const mayRead = active.includes("read") && isBuiltIn("read");
		const autoResizeImages = pi.getSettings().images?.autoResize;
		if ((mayRead || active.includes("grep")) && isBuiltIn("grep")) {
			pi.registerTool(grepTool(createGrepToolDefinition(ctx.cwd)));
			pi.setActiveTools([...new Set([...active, "grep"])]);
			taken.add("grep");
		}
		if (mayRead) {
			pi.registerTool(readTool(createReadToolDefinition(ctx.cwd, { autoResizeImages })));
			taken.add("read");
		}
	});
	pi.on("session_compact", (_event, ctx) => void skimfold.forget(sessionOf(ctx)));
	pi.on("session_tree", (_event, ctx) => void skimfold.forget(sessionOf(ctx)));
	pi.on("session_shutdown", () => skimfold.close());

	// This comes after `context`, where other extensions drop old results.
	pi.on("context_with_system", ({ messages }, ctx) => {
		const results = messages
			.filter((message) => message.role === "toolResult")
			.map(({ toolCallId, content, details }) => ({ id: toolCallId, text: textOf(content), record: details?.skimfold }));
		skimfold.see(sessionOf(ctx), results);
		const restored = restorations(results);
		const restore = (message) =>
			restored.has(message.toolCallId) ? { ...message, content: [say(restored.get(message.toolCallId))] } : message;
		return { messages: withNote(messages.map(restore), ctx) };
	});

	pi.on("tool_result", async (event, ctx) => {
		const inScript = isFromScript(event.toolCallId);
		if (inScript && !/(?:edit|write|skim_patch)$/.test(event.toolName)) return;
		const output = inScript ? "" : textOf(event.content);
		const kept = event.details?.truncation?.content;
		const result = {
			conversation: sessionOf(ctx),
			cwd: ctx.cwd,
			id: event.toolCallId,
			name: nameOf(event.toolName, event.content),
			arguments: inScript ? { path: event.input.path } : event.input, // the model may not have seen its text
			output,
			failed: event.isError,
			details: { changed: Boolean(kept) && !output.startsWith(kept) },
		};
		const { text, record } = await skimfold.trim(result);
		if (!text || inScript) return;
		const details = record && { details: { ...event.details, skimfold: record } };
		return { content: [say(text)], structuredContent: event.structuredContent, ...details };
	});
}
