// skimfold's plugin for OpenCode. `skimfold install` writes this file, and `skimfold uninstall` removes it.
// It only carries results to `skimfold hook opencode`; whenever that gives no answer, they stay as they are.

import { connect } from "./stream.js";

const COMMAND = ["skimfold", "hook", "opencode"];

const isWhole = ({ state }) => state.status === "completed" && !state.time?.compacted;
const callsIn = (messages) => messages.flatMap(({ parts }) => parts.filter((part) => part.type === "tool"));

export const Skimfold = async ({ directory }) => {
	const skimfold = connect(COMMAND);
	// Each session's last request to the model. It is read at the next result, after other plugins have pruned it.
	const requests = new Map();
	skimfold.forget("start"); // so that the first result does not wait for Python

	async function trim({ tool, sessionID, callID, args }, result) {
		const place = { conversation: sessionID, cwd: directory };
		const messages = requests.get(sessionID)?.messages;
		requests.delete(sessionID);
		// No hook fires for a call that fails, and a failed edit matters to the next read.
		for (const { tool: name, callID: id, state } of callsIn(messages?.slice(-1) ?? [])) {
			if (state.status !== "error") continue;
			skimfold.trim({ ...place, name, id, arguments: state.input, output: state.error ?? "", failed: true });
		}
		if (typeof result?.output !== "string") return;
		const calls = messages && callsIn(messages).filter(isWhole);
		const history = calls?.map((call) => [call.callID, call.state.output]);
		const { exit, outputPath } = result.metadata ?? {};
		const call = { name: tool, id: callID, arguments: args, output: result.output, details: { exit, outputPath } };
		result.output = (await skimfold.trim({ ...place, ...call }, history)) ?? result.output;
	}

	return {
		"tool.execute.after": (call, result) => trim(call, result).catch(() => {}),
		"experimental.chat.messages.transform": async (_, request) => {
			requests.set(request.messages.at(-1)?.info.sessionID, request);
		},
		event: async ({ event: { type, properties } }) => {
			if (type === "session.idle") requests.delete(properties.sessionID);
			if (type === "session.compacted" || type === "message.removed") skimfold.forget(properties.sessionID);
		},
		dispose: async () => skimfold.close(),
	};
};
