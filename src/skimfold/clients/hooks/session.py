"""The workspace of one hook run, and its line in the ledger."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

from skimfold.operations.call import Call, Reply
from skimfold.operations.workspace import Workspace
from skimfold.store.home import Home
from skimfold.store.settings import load_settings


class _NoAnswer(BaseException):
    """Not an `Exception`, which `Call.recorded` would write to the ledger as a failure."""


@contextlib.contextmanager
def open_workspace(client: str, session: str, folder: Path) -> Iterator[Workspace]:
    """With the deny rules that the client's own server has, in whichever of its profiles that is."""
    home = Home.find()
    settings = load_settings(home, folder)
    for profile in home.profiles.glob(f"{client}*.json"):
        own = load_settings(home, folder, profile=profile.stem).denied_paths
        settings.values["paths.deny"] = list(dict.fromkeys(settings.denied_paths + own))
    with contextlib.closing(Workspace(folder, settings=settings, session=session)) as workspace:
        workspace.ledger.client = client
        yield workspace


def recorded(workspace: Workspace, tool: str, work: Callable[[Call], str | None]) -> str | None:
    """What `work` gives. None leaves the client's own result in place, so it is not recorded."""
    call = Call(workspace)

    def reply() -> Reply:
        if (text := work(call)) is None:
            raise _NoAnswer
        return Reply(text)

    try:
        return call.recorded(tool, reply).text
    except _NoAnswer:
        return None
