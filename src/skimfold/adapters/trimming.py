"""Carries an adapter's requests to the `Trimmer`."""

import contextlib
import importlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from skimfold.adapters.hook import adapter_package, debug
from skimfold.adapters.others import hooks_on
from skimfold.adapters.results import ToolResult, Translation, previews, untouched
from skimfold.store.files import private_folder
from skimfold.store.home import Home
from skimfold.trim.engine import Trimmer

_KINDS = {"read": "read", "search": "read", "list": "read", "shell": "run"}  # a tool of `trim`, as hooks are told apart


class Relay:
    """With `persist`, memory is kept on disk, for a client that starts a process for each call."""

    def __init__(self, client: str, *, persist: bool) -> None:
        tools = importlib.import_module(f"{adapter_package(client)}.tools")
        self._translate: Callable[[ToolResult], Translation] = tools.translate
        self._trimmer = Trimmer(client, covered=getattr(tools, "covered", None), persist=persist)
        self._client, self._stamp = client, stamp_file(Home.find(), client)

    def answer(self, request: dict[str, Any]) -> dict[str, Any]:
        self._leave_stamp()
        place = {name: request.get(name) for name in ("conversation", "session", "cwd")}
        if request["kind"] == "forget":
            return self._trimmer.answer(place | {"forget": True}, debug)
        given: dict[str, Any] = {name: request[name] for name in ToolResult._fields if request.get(name) is not None}
        translation = self._translate(result := ToolResult(**given))
        if self._must_stand_back(translation.events[0], request.get("cwd") or "."):
            translation = untouched(result)
        translation.events[0]["visible"] = request.get("visible")
        answers = [self._trimmer.answer(place | event, debug) for event in translation.events]
        return {"text": translation.around(answers[-1]["text"])} if answers[-1] else {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._trimmer.close()

    def _must_stand_back(self, event: dict[str, Any], cwd: str) -> bool:
        """Whether a handle, or the client's saved copy, might hold what a hook of the user's keeps from the model."""
        if not (kind := _KINDS.get(event["tool"])):
            return False
        if event.get("saved_output") and not previews(event["output"], Path(event["saved_output"])):
            return True  # something that we did not find has changed it
        for hook in hooks_on(kind, self._client, Path(cwd)):
            if not hook.is_before and (event.get("saved_output") or not hook.precedes_us):
                return True
            if event["tool"] == "read" and kind not in hook.sees_ours:  # the server would refuse to expand its handle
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
