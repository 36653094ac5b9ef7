import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

const TIMEOUT_MS = Number(process.env.SKIM_HOOK_TIMEOUT_MS) || 5_000;
// After a fault nothing is asked for a while, and for twice as long after the next, so a broken skimfold costs little.
const FIRST_PAUSE_MS = 10_000;
const MAX_PAUSE_MS = 600_000;
const MAX_REMEMBERED = 2_000; // results; far more than skimfold's memory reaches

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
	const lengths = new Map(); // of each result as it was passed on

	return {
		ask,
		forget: (conversation) => ask({ kind: "forget", conversation }),
		/** The trimmed text, if any. `history` has the id and text of each result in the model's last request. */
		async trim(result, history) {
			const key = (id) => `${result.conversation} ${id}`;
			const visible = history?.filter(([id, text]) => text.length >= lengths.get(key(id))).map(([id]) => id);
			const { text } = await ask({ kind: "result", ...result, visible });
			lengths.set(key(result.id), (text ?? result.output).length);
			if (lengths.size > MAX_REMEMBERED) lengths.delete(lengths.keys().next().value);
			return text;
		},
		close() {
			child?.stdin.end();
			child = undefined;
			settle?.();
		},
	};
}
