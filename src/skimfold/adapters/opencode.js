// skimfold's plugin for OpenCode 1 and 2. `skimfold install` writes this file, and `skimfold uninstall` removes it.
// It only carries results to `skimfold hook opencode`; whenever that gives no answer, they stay as they are.

import { connect, restorations, SOURCE_GONE } from "./stream.js";

const COMMAND = ["skimfold", "hook", "opencode"];
const OURS = "skimfold_";
const REFERENCE = /^~ (?:L\d+-\d+|\d+ lines?) as .*/gm;

function start(cwd) {
	const skimfold = connect(COMMAND);
	skimfold.forget("start"); // so that the first result does not wait for Python
	return {
		...skimfold,
		trim: (conversation, result) => skimfold.trim({ conversation, cwd, ...result }),
		/** The server cannot tell which agent calls, and `install` does not know every project's agents. */
		async check(agent, tool) {
			const { error } = tool.startsWith(OURS) ? await skimfold.ask({ kind: "call", cwd, agent, tool }) : {};
			if (error) throw new Error(error);
		},
	};
}

/** OpenCode 1. */
async function server({ directory }) {
	const skimfold = start(directory);
	const callsIn = (messages) => messages.flatMap(({ parts }) => parts.filter((part) => part.type === "tool"));
	const resultsIn = (messages) =>
		callsIn(messages)
			.filter(({ state }) => state.status === "completed" && !state.time?.compacted)
			.map(({ callID, state }) => ({ id: callID, text: state.output, record: state.metadata?.skimfold, state }));
	// Each session's last request to the model. It is read at the next result, after other plugins have pruned it.
	const requests = new Map();
	const agents = new Map();

	async function trim({ tool, sessionID, callID, args }, result) {
		const messages = requests.get(sessionID)?.messages;
		requests.delete(sessionID);
		if (messages) skimfold.see(sessionID, resultsIn(messages));
		// No hook fires for a call that fails, and a failed edit matters to the next read.
		for (const { tool: name, callID: id, state } of callsIn(messages?.slice(-1) ?? [])) {
			if (state.status !== "error") continue;
			skimfold.trim(sessionID, { name, id, arguments: state.input, output: state.error ?? "", failed: true });
		}
		const call = { name: tool, id: callID, arguments: args };
		// The result of an MCP tool, such as skim_patch, has no text yet.
		if (typeof result?.output !== "string") return void skimfold.trim(sessionID, { ...call, output: "" });
		const { exit, outputPath } = result.metadata ?? {};
		const details = { exit, outputPath };
		const { text, record } = await skimfold.trim(sessionID, { ...call, output: result.output, details });
		if (text) result.output = text;
		if (record) result.metadata = { ...result.metadata, skimfold: record };
	}

	return {
		"chat.params": async ({ sessionID, agent }) => void (agent === "title" || agents.set(sessionID, agent)),
		"tool.execute.before": ({ sessionID, tool }) => skimfold.check(agents.get(sessionID), tool),
		"tool.execute.after": (call, result) => trim(call, result).catch(() => {}),
		"experimental.chat.messages.transform": async (_, request) => {
			requests.set(request.messages.at(-1)?.info.sessionID, request);
			const results = resultsIn(request.messages);
			const restored = restorations(results);
			for (const { id, text, state } of results) state.output = restored.get(id) ?? text;
		},
		event: async ({ event: { type, properties } }) => {
			if (type === "session.idle") for (const each of [requests, agents]) each.delete(properties.sessionID);
			if (type === "session.compacted" || type === "message.removed") skimfold.forget(properties.sessionID);
		},
		dispose: async () => skimfold.close(),
	};
}

/** OpenCode 2. The first version calls this too, with no hooks to offer. */
async function setup(ctx) {
	if (!ctx.tool?.hook || !ctx.session?.hook) return;
	const skimfold = start(ctx.location.directory);
	const requests = new Map();
	const scripts = new Set(); // the running calls of `execute`, whose own calls have the same id
	const textOf = ({ value }) => (typeof value === "string" ? value : (value?.[0]?.text ?? ""));

	/** Reads a session's last request, once other plugins have pruned it. */
	function look(sessionID) {
		const parts = requests.get(sessionID)?.messages.flatMap(({ content }) => content);
		requests.delete(sessionID);
		const results = parts?.filter((part) => part.type === "tool-result");
		if (results) skimfold.see(sessionID, results.map((part) => ({ id: part.id, text: textOf(part.result) })));
	}

	async function trim(event) {
		const { tool, id, sessionID, input, result } = event;
		if (tool === "execute") scripts.delete(id);
		look(sessionID);
		const call = { name: tool, id, arguments: input, output: "", failed: event.status === "error" };
		// A script's results go to its code, which needs them whole. Only its edits matter to us.
		if (scripts.has(id)) {
			if (/(?:edit|write|patch)$/.test(tool)) skimfold.trim(sessionID, { ...call, arguments: { path: input.path } });
			return;
		}
		// A command's exit code is a block of its own.
		const [first, ...rest] = result?.content ?? [];
		if (first?.type !== "text") return void skimfold.trim(sessionID, call);
		const { exit, outputPath, status, truncated } = result.metadata ?? {};
		const details = { exit, outputPath, status, truncated };
		const { text } = await skimfold.trim(sessionID, { ...call, output: first.text, details });
		if (text) event.result = { ...result, content: [{ ...first, text }, ...rest] };
	}

	await ctx.tool.hook("execute.before", async ({ tool, id, agent }) => {
		if (tool === "execute") scripts.add(id);
		await skimfold.check(agent, tool);
	});
	await ctx.tool.hook("execute.after", (event) => trim(event).catch(() => {}));
	await ctx.session.hook("context", (request) => {
		// No event says that a session is idle, and this process may serve for weeks.
		for (const other of requests.keys()) look(other);
		requests.set(request.sessionID, request);
		// After a summary, the newest results stand in its message as plain text, with no record of ours.
		const checkpoint = request.messages[0]?.content?.[0];
		if (checkpoint?.text?.includes("<recent-context>") && checkpoint.text.search(REFERENCE) >= 0) {
			const text = checkpoint.text.replace(REFERENCE, `$&\n${SOURCE_GONE}`);
			const [message] = request.messages;
			request.messages[0] = { ...message, content: [{ ...checkpoint, text }, ...message.content.slice(1)] };
		}
	});
	return () => skimfold.close();
}

export default { id: "skimfold", server, setup };
