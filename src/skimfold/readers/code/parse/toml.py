"""Names each entry of a TOML array of tables, such as a lock file's `[[package]]`, by its `name` key."""

import re

from skimfold.readers.code.parse.findings import Definition
from skimfold.readers.code.parse.source import Source

_LABEL = re.compile(rb"""(?:name|id)[ \t]*=[ \t]*(["'])([^"'\n]{1,120})\1""")


def name_entries(definitions: list[Definition], source: Source) -> None:
    entry: Definition | None = None
    prefix, has_own_keys = "", False
    for found in sorted(definitions, key=lambda found: found.start):
        if found.kind != "table":
            label = _LABEL.match(source.data, found.name_at)
            if entry and has_own_keys and label and not entry.owner and (name := source.words(*label.span(2))):
                entry.owner, entry.name = entry.name, name
                if source.line_at(found.name_at) == source.line_at(entry.name_at) + 1:
                    entry.signature = (entry.signature[0], label.end())
            if entry and entry.owner:
                found.kind = "field"  # so that a match is placed in the entry, and not in one of its keys
        elif entry and found.name.startswith(prefix):  # `[package.dependencies]` is part of the entry above it
            entry.stop, found.name, has_own_keys = found.stop, found.name.removeprefix(prefix), False
        else:
            entry = found if source.data.startswith(b"[[", found.signature[0]) else None
            prefix, has_own_keys = f"{found.name}.", True
