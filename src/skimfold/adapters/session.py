"""The workspace of one hook run, and its line in the ledger."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

from skimfold.store.home import Home
from skimfold.store.settings import load_settings
from skimfold.tools.call import Call, Reply, Workspace


@contextlib.contextmanager
def open_workspace(client: str, session: str, folder: Path) -> Iterator[Workspace]:
    """With the deny rules that the client's own server has, in whichever of its profiles that is."""
    home = Home.find()
    settings = load_settings(home, folder)
    for profile in home.profiles.glob(f"{client}*.json"):
        own = load_settings(home, folder, profile=profile.stem)
        settings.values["paths.deny"] = list(dict.fromkeys(settings.denied_paths + own.denied_paths))
        settings.rule_layers.extend(own.rule_layers)
    with contextlib.closing(Workspace(folder, settings=settings, session=session)) as workspace:
        workspace.ledger.client = client
        yield workspace


def recorded(workspace: Workspace, tool: str, work: Callable[[Call], Reply | None], subject: str) -> str | None:
    """The text of what `work` gives. None leaves the client's own result in place."""
    call = Call(workspace)
    reply = call.recorded(tool, lambda: work(call), subject)
    return reply.text if reply else None
