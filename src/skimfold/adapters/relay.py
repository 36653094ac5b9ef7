"""Carries a client's requests through its adapter to the `Trimmer`."""

import contextlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Self

from skimfold.adapters.protocol import Adapter, Json, ToolResult, event, untouched
from skimfold.core.text import ESCAPE
from skimfold.permissions.user_hooks import hooks_on
from skimfold.store.files import private_folder
from skimfold.store.home import Home
from skimfold.trim.engine import Trimmer

_KINDS = {"read": "read", "search": "read", "list": "read", "shell": "run"}  # a tool of `trim`, as hooks are told apart
_OWN_TOOL = re.compile(r"skimfold[_.-]+skim_(\w+)$")
_OWN_KINDS = {"open": "read", "expand": "read", "run": "shell", "patch": "edit"} | dict.fromkeys(
    ("search", "grep", "repo", "find"), "search"
)
_PREVIEW = re.compile(
    r"^Preview \(first [^)]*\):\n(.*?)\n?(?:\.\.\.)?\s*(?:</persisted-output>)?\Z", re.DOTALL | re.MULTILINE
)
_PREVIEWED_BYTES = 64 << 10


def adapter_for(client: str, fold_with: str = "") -> Adapter:
    """Only the one that is asked for is imported, since a hook pays for its start on every call."""
    match client:
        case "claude-code":
            from skimfold.adapters.claude_code import ClaudeCode

            return ClaudeCode(fold_with)
        case "pi":
            from skimfold.adapters.pi import Pi

            return Pi()
        case "opencode":
            from skimfold.adapters.opencode import OpenCode

            return OpenCode()
        case "copilot":
            from skimfold.adapters.copilot import Copilot

            return Copilot()
    raise ValueError(f"{client} has no adapter")


class Relay:
    """With `persist`, memory is kept on disk, for a client that starts a process for each call."""

    def __init__(self, client: str, fold_with: str = "", *, persist: bool, warn: Callable[[str], None]) -> None:
        self._client, self._adapter, self._warn = client, adapter_for(client, fold_with), warn
        self._trimmer = Trimmer(client, covered=self._adapter.covers, persist=persist)
        self._stamp = stamp_file(Home.find(), client)

    def answer(self, request: Json) -> Json:
        place = {name: request.get(name) for name in ("conversation", "session", "cwd")}
        match request.get("kind"):
            case "forget":
                return self._trim(place | {"forget": True})
            case "result":
                return self._answer_result(request, place)
            case "history" | "restore" as kind:
                options = {name: request.get(name) for name in ("summarized", "min_freed")}
                return self._trim(place | options | {kind: self._entries(request["history"], request["cwd"])})
            case "settings":
                return {"compact_at": self._trimmer.compact_at}
        return self._adapter.answer(request, self.answer)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._trimmer.close()

    def _answer_result(self, request: Json, place: Json) -> Json:
        result = _result_in(request)
        if own := _own_call(result):  # it has a row in the ledger already, and only an edit changes what we remember
            if own["tool"] == "edit":
                self._trim(place | own | {"output": ""})
            return {}
        translation = self._adapter.translate(result)
        if self._must_stand_back(translation.events[0], request.get("cwd") or "."):
            translation = untouched(result)
        state = {name: request.get(name) for name in ("visible", "may_compact")}
        *earlier, last = translation.events
        for each in earlier:
            self._trim(place | state | each | {"output": ""})
        answer = self._trim(place | state | last)
        return answer and answer | {"text": translation.around(answer["text"])}

    def _entries(self, history: list[Json], cwd: str) -> list[Json]:
        """A conversation in the terms of `trim`. Each result is as it was shown, so the user's hooks have seen it."""
        hides_files = any("read" not in hook.sees_ours for hook in hooks_on("read", self._client, Path(cwd)))

        def entry(given: Json) -> Json:
            result = _result_in(given)
            call = (own := _own_call(result)) or self._adapter.translate(result).events[0]
            if call["tool"] == "other":
                call["input"] = {"tool": result.name} | {key: str(value) for key, value in result.arguments.items()}
            # A call that never ran may have been refused by the user, in their own words.
            keep = bool(given.get("keep") or (result.failed and (own or call["tool"] != "shell")))
            is_private = hides_files and call["tool"] == "read"  # the server would refuse to show that file
            shown = {"output": result.output, "saved_output": None}
            return call | shown | {"role": "call", "keep": keep, "private": is_private}

        return [entry(given) if given["role"] == "call" else given for given in history]

    def _trim(self, event: Json) -> Json:
        self._leave_stamp()
        return self._trimmer.answer(event, self._warn)

    def _must_stand_back(self, call: Json, cwd: str) -> bool:
        """Whether a handle, or the client's saved copy, might hold what a hook of the user's keeps from the model."""
        if not (kind := _KINDS.get(call["tool"])):
            return False
        if call.get("saved_output") and not _previews(call["output"], Path(call["saved_output"])):
            return True  # something that we did not find has changed it
        for hook in hooks_on(kind, self._client, Path(cwd)):
            if not hook.is_before and (call.get("saved_output") or not hook.precedes_us):
                return True
            if call["tool"] == "read" and kind not in hook.sees_ours:  # the server would refuse to expand its handle
                return True
        return False

    def _leave_stamp(self) -> None:
        with contextlib.suppress(OSError):
            try:
                os.utime(self._stamp)
            except FileNotFoundError:
                private_folder(self._stamp.parent)
                self._stamp.touch(0o600)


def stamp_file(home: Home, client: str) -> Path:
    """An empty file whose date is when the client last sent a request: the proof that it loads the adapter."""
    return home.path / "hooks" / client


def _result_in(request: Json) -> ToolResult:
    given: Json = {name: request[name] for name in ToolResult._fields if request.get(name) is not None}
    return ToolResult(**given)


def _own_call(result: ToolResult) -> Json | None:
    """The event for a call of one of skimfold's readers, which every client names in its own way."""
    if not (name := _OWN_TOOL.search(result.name)) or name[1] not in _OWN_KINDS:
        return None
    given = {key: str(value) for key, value in result.arguments.items()}
    path, pattern = given.get("path") or given.get("handle"), given.get("pattern") or given.get("query")
    return event(result, _OWN_KINDS[name[1]], given | {"path": path, "pattern": pattern})


def _previews(output: str, saved: Path) -> bool:
    """False if the output has a preview of the saved copy's start, and that shows a word which is not there."""
    if not (preview := _PREVIEW.search(output)):
        return True
    with saved.open("rb") as file:
        start = file.read(_PREVIEWED_BYTES).decode(errors="replace")
    start += ESCAPE.sub("", start)
    return all(word.rstrip("\ufffd") in start for word in preview[1].split())
