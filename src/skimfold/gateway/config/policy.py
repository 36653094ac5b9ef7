"""Which tools may be found and called, by the user's settings."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from skimfold.core.errors import AccessError
from skimfold.core.wording import shorten
from skimfold.gateway.config.ids import SEPARATOR, join_name, split_name
from skimfold.gateway.tool import UpstreamTool
from skimfold.store.settings import Settings


class Policy:
    def __init__(self, settings: Settings) -> None:
        self.mode: str = settings.values.get("tools.mode", "allow")
        self._allow, self._deny, self.pins = (
            [pattern.lower() for pattern in settings.values.get(f"tools.{key}", [])] for key in ("allow", "deny", "pin")
        )

    def denies(self, name: str) -> bool:
        return _matches(name, self._deny) or (bool(self._allow) and not _matches(name, self._allow))

    def shows(self, tool: UpstreamTool) -> bool:
        return tool.is_for_model and not self.denies(tool.name) and (self.mode != "readonly" or tool.read_only)

    def denies_server(self, id: str) -> bool:
        """Whether the rules shut out a server as a whole, and with it its prompts and resources."""
        id = id.lower()
        if _matches(join_name(id, "*"), self._deny):
            return True
        return bool(self._allow) and all(
            SEPARATOR in pattern and not fnmatchcase(id, split_name(pattern)[0]) for pattern in self._allow
        )

    def is_pinned(self, name: str) -> bool:
        return SEPARATOR in name and _matches(name, self.pins)

    def check_name(self, name: str) -> None:
        if self.denies(name):
            raise AccessError(f"{shorten(name)} is denied by the user's tools.allow and tools.deny settings.")

    def check_tool(self, tool: UpstreamTool) -> None:
        if not tool.is_for_model:
            raise AccessError(f"{tool.name} is not for the model: its server keeps it for its own user interface.")
        if self.mode == "readonly" and not tool.read_only:
            raise AccessError(f"{tool.name} is not marked read-only, and the user has set tools.mode to readonly.")


def _matches(name: str, patterns: Sequence[str]) -> bool:
    """A pattern without `__` may also be a tool's own name or a server's id."""
    if not patterns:
        return False
    name = name.lower()
    server, own_name = split_name(name)
    return any(
        fnmatchcase(name, pattern)
        or (SEPARATOR not in pattern and (pattern == server or fnmatchcase(own_name, pattern)))
        for pattern in patterns
    )
