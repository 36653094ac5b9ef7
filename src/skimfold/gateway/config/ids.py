"""Server ids, and the `server__tool` names that are built from them."""

import re

ID_RULE = "letters, digits, '-' and '_', with no '__' and no final '_'"
SEPARATOR = "__"


def is_valid_id(id: str) -> bool:
    """The rule makes the first `__` of a name the end of the id, whatever a server calls its tools."""
    return bool(re.fullmatch(r"[a-zA-Z0-9_-]+", id)) and SEPARATOR not in id and not id.endswith("_")


def join_name(server: str, name: str) -> str:
    return f"{server}{SEPARATOR}{name}"


def split_name(namespaced: str) -> tuple[str, str]:
    server, _, name = namespaced.partition(SEPARATOR)
    return server, name
