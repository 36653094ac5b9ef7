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
    def is_marked_destructive(self) -> bool:
        return (self.definition.get("annotations") or {}).get("destructiveHint") is True

    @property
    def is_for_model(self) -> bool:
        """False for a tool that only a server's own user interface may call."""
        meta = self._meta
        audience = meta["ui"].get("visibility") if isinstance(meta.get("ui"), dict) else None
        audience = [audience] if isinstance(audience, str) else audience
        return (not isinstance(audience, list) or "model" in audience) and meta.get("openai/visibility") != "private"

    @property
    def needs_user(self) -> bool:
        """Whether its server wants the user to allow each call, whatever the client's or our settings allow."""
        return self._meta.get("anthropic/requiresUserInteraction") is True

    @property
    def marks(self) -> dict[str, Any]:
        """Both restrictions as a `_meta` that is sure to be valid."""
        hidden: dict[str, Any] = {} if self.is_for_model else {"ui": {"visibility": ["app"]}}
        return hidden | ({"anthropic/requiresUserInteraction": True} if self.needs_user else {})

    @property
    def _meta(self) -> dict[str, Any]:
        meta = self.definition.get("_meta")
        return meta if isinstance(meta, dict) else {}

    @property
    def digest(self) -> str:
        """A hash of all that the model sees or the policy reads."""
        facts = json.dumps([self.description, self.schema, self.read_only], sort_keys=True)
        return hashlib.sha256(facts.encode()).hexdigest()[:32]
