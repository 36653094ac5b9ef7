import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

const TIMEOUT_MS = Number(process.env.SKIM_HOOK_TIMEOUT_MS) || 5_000;
// After a fault nothing is asked for a while, and for twice as long after the next, so a broken skimfold costs little.
const FIRST_PAUSE_MS = 10_000;
const MAX_PAUSE_MS = 600_000;
const MAX_CONVERSATIONS = 100;
// What is put back after a summary must not fill the room that it made.
const MAX_RESTORED_CHARS = 60_000;
export const SOURCE_GONE = "~ the earlier result that this refers to is gone; expand the handle or repeat the call";

/** One long-lived `skimfold hook --stream`. `ask` never fails: on any fault or delay its answer is empty. */
export function connect(command) {
	let child;
	let settle; // ends the request under way, with a line or with nothing
	let queue = Promise.resolve({});
	let pause = FIRST_PAUSE_MS;
	let pausedUntil = 0;

	function start() {
		const options = { stdio: ["pipe", "pipe", "ignore"], windowsHide: true };
		const started = spawn(command[0], [...command.slice(1), "--stream"], options);
		const failed = () => child === started && giveUp();
		started.on("error", failed).on("exit", failed).stdin.on("error", failed);
		createInterface({ input: started.stdout }).on("line", (line) => child === started && settle?.(line));
		for (const handle of [started, started.stdin, started.stdout]) handle.unref?.(); // the client may exit
		return started;
	}

	// A late answer would be taken for the next request's, so the process goes too.
	function giveUp() {
		child?.kill("SIGKILL");
		child = undefined;
		pausedUntil = Date.now() + pause;
		pause = Math.min(pause * 2, MAX_PAUSE_MS);
		settle?.();
	}

	async function exchange(request, timeout) {
		if (Date.now() < pausedUntil) return {};
		const timer = setTimeout(giveUp, timeout);
		try {
			child ??= start();
			const line = await new Promise((resolve) => {
				settle = resolve;
				child.stdin.write(`${JSON.stringify(request)}\n`);
			});
			if (!line) return {};
			const answer = JSON.parse(line) ?? {};
			pause = FIRST_PAUSE_MS;
			return answer;
		} catch {
			giveUp();
			return {};
		} finally {
			clearTimeout(timer);
		}
	}

	const ask = (request, timeout = 0) => (queue = queue.then(() => exchange(request, Math.max(timeout, TIMEOUT_MS))));
	const conversations = new Map(); // in each, the length of every result that is as we passed it on

	return {
		ask,
		forget: (conversation) => ask({ kind: "forget", conversation }),
		/** Takes the `id` and `text` of each result in a request to the model. Memory reaches as far as these. */
		see(conversation, results) {
			const known = conversations.get(conversation) ?? new Map();
			const whole = results.filter(({ id, text }) => text.length >= known.get(id));
			conversations.delete(conversation);
			conversations.set(conversation, new Map(whole.map(({ id }) => [id, known.get(id)])));
			if (conversations.size > MAX_CONVERSATIONS) conversations.delete(conversations.keys().next().value);
		},
		/** The trimmed `text`, if any. If that refers to earlier results, also a `record` to keep for `restorations`. */
		async trim(result) {
			const lengths = conversations.get(result.conversation);
			const visible = lengths && [...lengths.keys()];
			lengths?.set(result.id, result.output.length); // at once, for a parallel call
			const { text, sources } = await ask({ kind: "result", ...result, visible });
			if (!text) return {};
			lengths?.set(result.id, text.length);
			if (!sources) return { text };
			const needed = sources.map((id) => [id, lengths?.get(id) ?? 0]);
			return { text, record: { version: 1, original: result.output, length: text.length, sources: needed } };
		},
		close() {
			child?.stdin.end();
			child = undefined;
			settle?.();
		},
	};
}

/**
 * Other text, by id, for those of a request's results that refer to one which a summary or a plugin has taken away.
 * It depends on the history alone, so every later request gets the same, after a restart too.
 */
export function restorations(results) {
	const lengths = new Map(results.map(({ id, text }) => [id, text.length]));
	const texts = new Map();
	let room = MAX_RESTORED_CHARS;
	for (const { id, text, record } of [...results].reverse()) {
		if (record?.version !== 1 || record.length !== text.length) continue;
		if (record.sources.every(([source, length]) => lengths.get(source) >= length)) continue;
		const fits = record.original.length <= room;
		if (fits) room -= record.original.length;
		texts.set(id, fits ? record.original : `${text.trimEnd()}\n${SOURCE_GONE}`);
	}
	return texts;
}
