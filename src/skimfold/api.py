"""The Python API. Import these names from `skimfold`."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

from skimfold.core.errors import SkimError
from skimfold.core.regions import Detail
from skimfold.tools.call import Call, Workspace
from skimfold.tools.open import fold
from skimfold.tools.table import TOOLS
from skimfold.tools.verify import Verdict, verify_file
from skimfold.trim.engine import Trimmer

__all__ = ["Reply", "Session", "SkimError", "Trimmer", "Verdict"]

StrPath = str | os.PathLike[str]


@dataclass(frozen=True)
class Reply:
    text: str
    exit_code: int | None = None  # of the command, for `run`

    @property
    def handle(self) -> str | None:
        """The handle in the first header; None for a reply that is only a note."""
        found = re.match(r"\[(h[0-9a-f]{6,}) ", self.text)
        return found[1] if found else None

    def __str__(self) -> str:
        return self.text


class Session:
    """The tools as methods, with the same arguments and replies. `None` means the tool's default.

    A method raises `SkimError` where the tool would answer with an error. Threads may share a session.
    """

    def __init__(self, cwd: StrPath | None = None, *, root: StrPath | None = None) -> None:
        self._workspace = Workspace(Path(cwd) if cwd else None, Path(root) if root else None)

    def open(
        self,
        path: StrPath,
        *,
        query: str | None = None,
        detail: Detail | None = None,
        encoding: str | None = None,
        budget: int | None = None,
    ) -> Reply:
        return self._invoke("open", locals())

    def expand(
        self, handle: StrPath, anchors: str | Sequence[str], *, numbered: bool = False, budget: int | None = None
    ) -> Reply:
        return self._invoke("expand", locals())

    def search(
        self,
        handle: StrPath,
        query: str,
        *,
        regex: bool = False,
        ignore_case: bool = False,
        context: int | None = None,
        max_matches: int | None = None,
        budget: int | None = None,
    ) -> Reply:
        return self._invoke("search", locals())

    def patch(
        self,
        handle: StrPath,
        anchor: str | None = None,
        new_text: str | None = None,
        *,
        old_text: str | None = None,
        all: bool = False,
        where: Literal["before", "after"] | None = None,
        rename: str | None = None,
        move: StrPath | None = None,
        edits: Sequence[Mapping[str, str | bool]] | None = None,
    ) -> Reply:
        return self._invoke("patch", locals())

    def run(
        self,
        command: str,
        *,
        cwd: StrPath | None = None,
        timeout: float | None = None,
        query: str | None = None,
        budget: int | None = None,
    ) -> Reply:
        return self._invoke("run", locals())

    def grep(
        self,
        pattern: str,
        path: StrPath | None = None,
        *,
        glob: str | None = None,
        ignore_case: bool = False,
        literal: bool = False,
        context: int | None = None,
        mode: Literal["auto", "exact"] | None = None,
        max_per_file: int | None = None,
        budget: int | None = None,
    ) -> Reply:
        return self._invoke("grep", locals())

    def repo(self, path: StrPath | None = None, query: str | None = None, *, budget: int | None = None) -> Reply:
        return self._invoke("repo", locals())

    def find(
        self,
        names: str | Sequence[str],
        path: StrPath | None = None,
        *,
        body: bool = False,
        only: Literal["subtypes", "callers", "callees"] | None = None,
        depth: int | None = None,
        budget: int | None = None,
    ) -> Reply:
        return self._invoke("find", locals())

    def fold(
        self, output: str | bytes, *, exit_code: int | None = None, query: str | None = None, budget: int | None = None
    ) -> Reply:
        """A view of output that something else made."""
        with self._workspace.store.spool() as spool:
            spool.write(output if isinstance(output, bytes) else output.encode("utf-8", "replace"))
            reply = fold(Call(self._workspace), spool, {"exit_code": exit_code, "query": query, "budget": budget})
        return Reply(reply.text, reply.exit_code)

    def verify(self, path: StrPath) -> Verdict:
        """Checks the promises on one file."""
        return verify_file(self._workspace, os.fspath(path))

    def close(self) -> None:
        self._workspace.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _invoke(self, name: str, given: Mapping[str, Any]) -> Reply:
        tool = TOOLS[name]
        values = {param.name: given[param.name] for param in tool.params}
        arguments = {
            key: os.fspath(value) if isinstance(value, os.PathLike) else value for key, value in values.items()
        }
        reply = tool.invoke(Call(self._workspace), arguments)
        return Reply(reply.text, reply.exit_code)
