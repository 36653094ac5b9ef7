"""What the gateway needs to know of the client whose servers it runs, so that only their route changes."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, Protocol

from skimfold.gateway.tool import UpstreamTool


class Question(NamedTuple):
    """The client would have asked before a call, and may not have, since it saw only the gateway's tool."""

    why: str
    remedy: str  # what the user can do if the client cannot be made to ask
    is_certain: bool = True  # False where the client keeps its approvals out of sight
    may_last: bool = True  # whether the answer may hold for the session


class Host(Protocol):
    """Its methods read files, and follow changes to them."""

    profile: Path
    folder: Path  # where it starts a server, which need not be the project
    hides_approvals: bool

    def environment(self) -> Mapping[str, str]:
        """What the client gives a server, under the entry's own variables."""

    def check_server(self, id: str) -> None:
        """Raises `AccessError` if the client would not run it here."""

    def question(self, tool: UpstreamTool, route: str) -> Question | None:
        """`route` is the tool of ours that the client called. Raises `AccessError` if it would have refused."""
