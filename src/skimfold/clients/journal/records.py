"""The journal of one file: what was added to it and taken from it, and by whom.

Every record may describe a change that was never made, or is already undone: undoing it again does nothing. So a
journal that is written before its file is right at whichever moment the process dies.
"""

import hashlib
import json
import os
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from skimfold.clients.editing.document import Format
from skimfold.core.errors import StoreError
from skimfold.store.files import store_failure, write_private
from skimfold.store.home import Home

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Addition:
    kind: Literal["member", "item", "paragraph", "file"]
    keys: list[str]  # of the member, or of the item's list
    value: Any
    shown: str  # how a preview names it; never a secret
    enforced: bool = True  # False leaves the user's edits to it alone, until it should hold something else
    adopts: bool = False  # what already stands in its place is ours, and goes with it
    owners: list[str] = field(default_factory=list)  # it goes when the last of them lets go
    previous: Any = None  # what stood in its place

    def is_same(self, other: "Addition") -> bool:
        return (self.kind, self.keys) == (other.kind, other.keys) and (self.kind != "item" or self.value == other.value)


@dataclass(frozen=True)
class Removal:
    keys: list[str]
    value: Any
    source: str  # as it was written
    after: str  # the key before it, or "" for the first
    owner: str
    details: dict[str, Any]  # the owner's own


@dataclass
class Journal:
    path: str
    format: Format
    additions: list[Addition] = field(default_factory=list)
    removals: list[Removal] = field(default_factory=list)
    containers: list[list[str]] = field(default_factory=list)  # objects and lists made for the additions
    created: list[str] = field(default_factory=list)  # the file and folders that did not exist, deepest first
    versions: list[str] = field(default_factory=list)  # earlier texts, for their layout; the last one we wrote
    facts: dict[str, Any] = field(default_factory=dict)

    @property
    def owners(self) -> set[str]:
        return {owner for each in self.additions for owner in each.owners} | {each.owner for each in self.removals}

    def with_records_of(self, old: "Journal") -> "Journal":
        """A journal that holds both before and after the file is written."""
        additions = []
        for addition in old.additions:
            later = [owner for each in self.additions if each.is_same(addition) for owner in each.owners]
            additions.append(replace(addition, owners=sorted({*addition.owners, *later})))
        additions += [each for each in self.additions if not any(map(each.is_same, old.additions))]
        taken = [each.keys for each in self.removals]
        return replace(
            self,
            additions=additions,
            removals=[each for each in old.removals if each.keys not in taken] + self.removals,
            containers=old.containers + [keys for keys in self.containers if keys not in old.containers],
            facts=old.facts | self.facts,
        )


def file_key(path: Path | str) -> str:
    """A short name that is the same for every way to write a file's path."""
    return hashlib.sha256(os.fsencode(os.path.normcase(os.path.realpath(path)))).hexdigest()[:16]


def load(home: Home, path: Path, format: Format) -> Journal:
    return next((each for each in load_all(home) if file_key(each.path) == file_key(path)), Journal(str(path), format))


def load_all(home: Home) -> list[Journal]:
    return [_read(location) for location in sorted(home.journals.glob("*.json"))]


def save(home: Home, journal: Journal) -> None:
    """A journal with nothing to undo is deleted."""
    # Named by the path as it was first written, which still leads to the file after it is moved behind a symlink.
    location = home.journals / f"{hashlib.sha256(os.fsencode(journal.path)).hexdigest()[:16]}.json"
    try:
        if journal.owners:
            content = {"version": FORMAT_VERSION, **asdict(journal)}
            write_private(location, json.dumps(content, indent=1, default=str).encode())
        else:
            location.unlink(missing_ok=True)
    except OSError as error:
        raise store_failure(location, error) from error


def _read(location: Path) -> Journal:
    try:
        content = json.loads(location.read_bytes())
        if content.pop("version") > FORMAT_VERSION:
            raise StoreError(f"{location} was written by a newer skimfold. Upgrade skimfold.")
        content["additions"] = [Addition(**each) for each in content["additions"]]
        content["removals"] = [Removal(**each) for each in content["removals"]]
        return Journal(**content)
    except OSError as error:
        raise store_failure(location, error) from error
    except (ValueError, TypeError, KeyError, AttributeError):
        raise StoreError(
            f"The journal {location} is damaged. Move it away; the backups folder beside its own has each file "
            "as it was before every change."
        ) from None
