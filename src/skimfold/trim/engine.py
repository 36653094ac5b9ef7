"""The `Trimmer`: every adapter, `skimfold trim`, `skimfold replay` and the Python API go through it."""

import functools
import os
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

from skimfold.core import tokens
from skimfold.core.decoding import Decoding, detect_stream
from skimfold.core.errors import HandleError, SkimError, UsageError
from skimfold.core.regions import Origin, Snapshot
from skimfold.core.render import Rendered
from skimfold.store.blobs import CHUNK_BYTES
from skimfold.store.files import keep_traceback
from skimfold.store.home import Home
from skimfold.store.ledger import Ledger, Outcome
from skimfold.store.snapshots import Store
from skimfold.tools.call import Reply, record
from skimfold.trim.compaction import Compaction, Shelf, compact, summary_note
from skimfold.trim.events import Event, field, path_key, relative, split_path
from skimfold.trim.memory import InProcess, Memory, OnDisk
from skimfold.trim.policy import Covered, Policy
from skimfold.trim.result import REPEATED, Trimmed, restore, trim_event


class Trimmer:
    """Trims tool results before a model first sees them. Threads may share one.

    `client` names the agent in the meter. `covered(folder, files)` says whether the agent's own rules guard any of the
    files, whose text is then never stored. With `persist`, memory is kept on disk, for a process that takes one event.
    """

    def __init__(self, client: str = "", *, covered: Covered | None = None, persist: bool = False) -> None:
        self._client, self._covered, self._home = client, covered, Home.find()
        self._lock = threading.Lock()
        self._conversations = OnDisk(self._home) if persist else InProcess()
        self._loaded: tuple[Policy, Store] | None = None
        self._folded: set[tuple[str, str]] = set()  # conversations and files, until each is read again
        self._ledger = Ledger(self._home, "")
        self._ledger.client = client
        if not persist:
            tokens.warm()

    def trim(
        self,
        conversation: str,
        tool: Literal["read", "shell", "search", "list", "edit", "other"],
        input: Mapping[str, Any],
        output: str,
        *,
        exit_code: int | None = None,
        cwd: str | os.PathLike[str] | None = None,
        numbering: str = "\t",
    ) -> str:
        """The text to show the model: trimmed, or on any fault `output` itself. Raises `SkimError` for a bad call."""
        message: dict[str, Any] = {"conversation": conversation, "tool": tool, "input": input, "output": output}
        message |= {"exit_code": exit_code, "cwd": os.fspath(cwd or os.getcwd()), "numbering": numbering}
        Event.parse(message)
        return str(self.answer(message).get("text", output))

    @property
    def compact_at(self) -> int | None:
        """The tokens of context from which to offer the history, by the user's settings. None if compaction is off."""
        with self._lock:
            return self._settings()[0].settings.compact_at

    def compact(
        self,
        conversation: str,
        history: Sequence[Mapping[str, Any]],
        *,
        min_freed: int | None = None,
        cwd: str | os.PathLike[str] | None = None,
    ) -> dict[str, str]:
        """New text for some results, by call id; none if too little would be gained. Raises `SkimError`."""
        return dict(self._offer(conversation, history, cwd, min_freed=min_freed).get("outputs", {}))

    def summarized(
        self, conversation: str, history: Sequence[Mapping[str, Any]], *, cwd: str | os.PathLike[str] | None = None
    ) -> str:
        """A note to put after your own summary of a history, with a handle to all of it. Raises `SkimError`."""
        return str(self._offer(conversation, history, cwd, summarized=True).get("text", ""))

    def forget(self, conversation: str) -> None:
        """Call it whenever the model may no longer see what came before."""
        self.answer({"conversation": conversation, "forget": True})

    def answer(self, message: object, on_fault: Callable[[str], None] = lambda _: None) -> dict[str, Any]:
        """The answer to one event of `skimfold trim`. It never raises: `on_fault` is told why a result passed."""
        try:
            with self._lock:
                return self._answer(message, time.time())
        except SkimError as error:
            on_fault(str(error))
        except Exception as error:
            on_fault(f"trimming failed ({type(error).__name__}); see {keep_traceback(error)}")
        return {}

    def close(self) -> None:
        with self._lock:
            self._conversations.close()
            self._ledger.close()
            self._unload()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _answer(self, message: object, now: float) -> dict[str, Any]:
        if not isinstance(message, dict) or not field(message, "conversation", str):
            raise UsageError("An event is a JSON object that names its conversation.")
        if "history" in message:
            return self._take_history(message, now)
        if "restore" in message:
            self._conversations.use(message["conversation"], now, Memory.clear)
            return self._restore(message)
        if not (trimmed := self._process(message, now)) or not trimmed.text:
            return {}
        return {"text": trimmed.text, "sources": trimmed.sources} if trimmed.sources else {"text": trimmed.text}

    def _process(self, message: Mapping[str, Any], now: float) -> Trimmed | None:
        def work(memory: Memory) -> Trimmed | None:
            started = time.perf_counter()
            if message.get("forget"):
                memory.clear()
            if (visible := field(message, "visible", list)) is not None:
                memory.keep_only(set(map(str, visible)))
            if "tool" not in message:
                return None
            event, memory.used, (policy, store) = Event.parse(message), now, self._settings()
            if visible is None and event.tool not in ("edit", "other"):
                memory.keep_only(None)
            trimmed = trim_event(memory, event, policy, functools.partial(self._keep, store))
            if policy.kinds and event.output:
                self._record(message, event, trimmed, time.perf_counter() - started)
            return trimmed

        return self._conversations.use(message["conversation"], now, work)

    def _restore(self, message: Mapping[str, Any]) -> dict[str, Any]:
        entries = field(message, "restore", list) or []
        if not all(isinstance(entry, dict) for entry in entries):
            raise UsageError("restore must be a list of calls.")
        events = [Event.parse({"cwd": message.get("cwd"), **entry}) for entry in entries]
        load = self._settings()[1].load
        outputs = {event.id: text for event in events if (text := restore(event, load)) != event.output}
        return {"outputs": outputs} if outputs else {}

    def _offer(self, conversation: str, history: Sequence[object], cwd: object, **more: object) -> dict[str, Any]:
        message = {"conversation": conversation, "history": list(history), "cwd": str(cwd or os.getcwd()), **more}
        with self._lock:
            return self._answer(message, time.time())

    def _take_history(self, message: Mapping[str, Any], now: float) -> dict[str, Any]:
        started, (policy, store) = time.perf_counter(), self._settings()
        shelf = Shelf(functools.cache(functools.partial(self._load, store)), functools.partial(self._keep, store))
        forget = functools.partial(self._conversations.use, message["conversation"], now, Memory.clear)
        is_wanted = policy.settings.compact_at and message["history"]
        if field(message, "summarized", bool):
            forget()
            return {"text": summary_note(message, policy, shelf)} if is_wanted else {}
        if not is_wanted or not (done := compact(message, policy, shelf)):
            return {}
        forget()
        self._folded |= {(message["conversation"], file) for file in done.files}
        self._record_compaction(message, done, time.perf_counter() - started)
        return {"outputs": done.outputs, "tokens_before": done.tokens_before, "tokens_after": done.tokens_after}

    def _ledger_for(self, message: Mapping[str, Any]) -> Ledger:
        self._ledger.session = field(message, "session", str) or message["conversation"]
        self._ledger.folder = split_path((field(message, "cwd", str) or "").rstrip("/\\"))[1]
        return self._ledger

    def _record_compaction(self, message: Mapping[str, Any], done: Compaction, seconds: float) -> None:
        changes = {"compaction": done.tokens_before - done.tokens_after, "recached": -done.tokens_after}
        record(
            self._ledger_for(message), "compaction", Reply(Rendered("")), seconds, handle=done.handle, trimmed=changes
        )

    def _load(self, store: Store, handle: str) -> Snapshot:
        return store.load(handle)

    def _unload(self) -> None:
        if self._loaded:
            self._loaded[1].close()
        self._loaded = None

    def _settings(self) -> tuple[Policy, Store]:
        """This process may live as long as the agent does, and a new rule must not wait for a restart."""
        if not self._loaded or self._loaded[0].is_stale():
            self._unload()
            policy = Policy(self._home, self._client, self._covered)
            self._loaded = policy, Store(self._home, policy.settings.limits, str)
        return self._loaded

    def _keep(self, store: Store, origin: Origin, content: str | Path) -> Snapshot:
        if isinstance(content, str):
            return store.save(origin, content.encode(errors="replace"), Decoding())
        if not content.is_file():
            raise UsageError(f"saved_output is not a file: {content}")
        with store.spool() as spool, content.open("rb") as file:
            while data := file.read(CHUNK_BYTES):
                spool.write(data)
            return store.save_spool(origin, spool, detect_stream(spool.head))

    def _record(self, message: Mapping[str, Any], event: Event, trimmed: Trimmed, seconds: float) -> None:
        subject = event.argument("command") if event.tool == "shell" else relative(event.cwd, event.path)
        outcome: Outcome = "view" if trimmed.handle else "other" if trimmed.savings else "whole"
        asked = "again" if REPEATED in trimmed.savings else ""
        savings, read = trimmed.savings, (message["conversation"], path_key(event.path))
        if event.tool == "read" and read in self._folded:  # it might have been read again anyway, but count it
            self._folded.remove(read)
            savings = {**savings, "refetched": -trimmed.tokens_out}
        record(
            self._ledger_for(message),
            f"trim {event.tool}",
            Reply(Rendered(""), outcome, origin=subject, asked=asked),
            seconds,
            handle=trimmed.handle,
            source_tokens=trimmed.tokens_in,
            tokens_in=trimmed.tokens_in,
            tokens_out=trimmed.tokens_out,
            trimmed=savings,
            estimated=trimmed.is_estimated,
            exit_code=event.exit_code if event.tool == "shell" else None,
        )


class DryRun(Trimmer):
    """Trims as ever, on a recorded clock, but writes nothing and hides no fault."""

    def __init__(self) -> None:
        super().__init__()
        self._snapshots: dict[str, Snapshot] = {}
        # An error in the settings is reported here, and not for each result.
        self.deferred_tools = self._settings()[0].settings.deferred_tools

    def process(self, message: Mapping[str, Any], now: float) -> Trimmed | None:
        return self._process(message, now)

    def _keep(self, store: Store, origin: Origin, content: str | Path) -> Snapshot:
        snapshot = store.unsaved(origin, str(content).encode(errors="replace"), Decoding())
        return self._snapshots.setdefault(snapshot.handle, snapshot)

    def _load(self, store: Store, handle: str) -> Snapshot:
        if handle not in self._snapshots:
            raise HandleError(f"{handle} was made before the replay.")
        return self._snapshots[handle]

    def _record_compaction(self, message: Mapping[str, Any], done: Compaction, seconds: float) -> None:
        pass

    def _record(self, message: Mapping[str, Any], event: Event, trimmed: Trimmed, seconds: float) -> None:
        pass
