"""Changes to one file and its journal, made in memory."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from skimfold.clients.editing.document import Document, Format
from skimfold.clients.editing.merging import merge
from skimfold.clients.editing.values import Keys, find
from skimfold.clients.journal import additions, records
from skimfold.clients.journal.records import Addition, Removal
from skimfold.store.home import Home

_MAX_VERSIONS = 8  # the first, and the latest ones


class Draft:
    def __init__(self, home: Home, path: Path, format: Format, moved_from: Path | None = None) -> None:
        self.document = Document(path, format)
        self.saved = records.load(home, moved_from or path, format)
        self.journal = copy.deepcopy(self.saved)
        if moved_from:
            self.journal.path = str(path)
        self.changes: list[str] = []  # for a preview
        self._found_text = self.document.text

    def settle(self, owner: str, wanted: Sequence[Addition]) -> None:
        """Makes these an owner's only additions to the file."""
        for held in self.journal.additions[::-1]:
            if owner in held.owners and not any(map(held.is_same, wanted)):
                self._release(owner, held)
        for addition in wanted:
            self._hold(owner, addition)

    def held(self, keys: Keys) -> Addition | None:
        return next((each for each in self.journal.additions if each.keys == list(keys)), None)

    def take(self, owner: str, keys: Keys, details: dict[str, Any]) -> None:
        """Moves a member from the file to the journal, in place of any earlier one of that name."""
        siblings = self.document.table(keys[:-1])
        position = list(siblings).index(keys[-1])
        after = list(siblings)[position - 1] if position else ""
        removal = Removal(list(keys), siblings[keys[-1]], self.document.source_of(keys), after, owner, details)
        self.journal.removals = [*(each for each in self.journal.removals if each.keys != removal.keys), removal]
        self.document.remove(keys)
        self.changes.append(f"- {'.'.join(keys)}")

    def give_back(self, removal: Removal, value: Any) -> bool:
        """Returns a member to the file. False if another one has taken its name, and keeps it."""
        self.journal.removals.remove(removal)
        present = self.document.table(removal.keys[:-1]).get(removal.keys[-1])
        if present is None:
            self.document.put(removal.keys, value, removal.source if value == removal.value else "", removal.after)
            self.changes.append(f"+ {'.'.join(removal.keys)}")
        return present in (None, value)

    def finish(self) -> bytes | None:
        """The file's new content, or None if it should not exist."""
        document = self.document
        self._prune()
        if document.text == self._found_text:
            return None if self._is_leftover() else document.original and document.encoded()
        document.check()
        versions = self._versions()
        # A splice cannot always be reversed to the byte. Where the file has meant this before, that layout returns.
        document.text = next(filter(document.means_the_same, reversed(versions)), document.text)
        versions = [*(text for text in versions if text != document.text), document.text]
        self.journal.versions = versions[:1] + versions[1:][1 - _MAX_VERSIONS :]
        return None if self._is_leftover() else document.encoded()

    def _hold(self, owner: str, addition: Addition) -> None:
        held = next(filter(addition.is_same, self.journal.additions), None)
        present = additions.present(self.document, addition)
        if held is None and present == addition.value and not addition.adopts:
            return  # the user's own, and not ours to remove
        edited = held and not addition.enforced and present is not None and held.value == addition.value
        if present != addition.value and not edited:
            self._note_containers(addition.keys if addition.kind == "item" else addition.keys[:-1])
            additions.write(self.document, addition, addition.value)
            self.changes.append(f"{'+' if present is None else '~'} {addition.shown}")
        if held:
            record = replace(addition, owners=sorted({*held.owners, owner}), previous=held.previous)
            self.journal.additions[self.journal.additions.index(held)] = record
        else:
            self.journal.additions.append(
                replace(addition, owners=[owner], previous=None if addition.adopts else present)
            )

    def _release(self, owner: str, held: Addition) -> None:
        held.owners.remove(owner)
        if held.owners:
            return
        self.journal.additions.remove(held)
        if additions.present(self.document, held) not in (None, held.previous):
            additions.write(self.document, held, held.previous)
            self.changes.append(f"- {held.shown}")

    def _note_containers(self, keys: Keys) -> None:
        for path in (list(keys[:depth]) for depth in range(1, len(keys) + 1)):
            if find(self.document.value, path) is None and path not in self.journal.containers:
                self.journal.containers.append(path)

    def _prune(self) -> None:
        for keys in sorted(self.journal.containers, key=len, reverse=True):
            if find(self.document.value, keys) in ({}, [], None):
                self.document.remove(keys)
                self.journal.containers.remove(keys)

    def _versions(self) -> list[str]:
        """What the file held before each of our writes, with the edits that others have made since."""
        versions, found = self.saved.versions, self._found_text
        if versions and found not in versions:
            merged = (merge(versions[-1], text, found) for text in versions[:-1])
            versions = [text for text in merged if text is not None]
        return list(dict.fromkeys([*versions, found]))

    def _is_leftover(self) -> bool:
        """Whether the file was made by us and holds nothing any more."""
        ours = str(self.document.real_path) in self.journal.created
        return ours and not self.journal.owners and self.document.text.strip() in ("", "{}")
