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
import { connect } from "./stream.js";

const COMMAND = ["skimfold", "hook", "pi"];
const FOLD_BYTES = 8 * 1024;
const ACTION_TIMEOUT_MS = 30_000; // the model asked for this work, so it may take longer than trimming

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
	const path = input.path?.replace(/^@/, ""); // pi ignores the @ of a mention
	const request = { tool, input: { ...input, path }, cwd: ctx.cwd, session: sessionOf(ctx), ...more };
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

export default function (pi: ExtensionAPI) {
	const isBuiltIn = (name: string) =>
		pi.getAllTools().some((tool) => tool.name === name && tool.sourceInfo.source === "builtin");
	const taken = new Set<string>();
	let history: [string, string][] | undefined; // the results in the model's last request, until they are reported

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
	pi.on("context_with_system", ({ messages }) => {
		const results = messages.filter((message) => message.role === "toolResult");
		history = results.map((result) => [result.toolCallId, textOf(result.content)]);
	});

	pi.on("tool_result", async (event, ctx) => {
		if (isFromScript(event.toolCallId)) return;
		const isKnown = taken.has(event.toolName) || isBuiltIn(event.toolName);
		const output = textOf(event.content);
		const kept = event.details?.truncation?.content;
		const result = {
			conversation: sessionOf(ctx),
			cwd: ctx.cwd,
			id: event.toolCallId,
			name: isKnown && event.content.every((block) => block.type === "text") ? event.toolName : "",
			arguments: event.input,
			output,
			failed: event.isError,
			details: { changed: Boolean(kept) && !output.startsWith(kept) },
		};
		const answer = skimfold.trim(result, history);
		history = undefined;
		const text = await answer;
		if (text) return { content: [say(text)], structuredContent: event.structuredContent };
	});
}
