"""One upstream tool."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any

from skimfold.gateway.config.ids import join_name


@dataclass(frozen=True, slots=True, eq=False)
class UpstreamTool:
    server: str
    definition: dict[str, Any]  # in the protocol's own form

    @property
    def own_name(self) -> str:
        return str(self.definition["name"])

    @property
    def name(self) -> str:
        return join_name(self.server, self.own_name)

    @property
    def description(self) -> str:
        return str(self.definition.get("description") or self.definition.get("title") or "")

    @property
    def schema(self) -> dict[str, Any]:
        return dict(self.definition["inputSchema"])

    @property
    def read_only(self) -> bool:
        """An unmarked tool counts as writing, and so does one whose marks contradict each other."""
        hints = self.definition.get("annotations") or {}
        return hints.get("readOnlyHint") is True and hints.get("destructiveHint") is not True

    @property
    def digest(self) -> str:
        """A hash of all that the model sees or the policy reads."""
        facts = json.dumps([self.description, self.schema, self.read_only], sort_keys=True)
        return hashlib.sha256(facts.encode()).hexdigest()[:32]
