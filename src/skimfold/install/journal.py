"""Changes to clients' files: planned in memory, written with a journal, and undone from it.

Every record may describe a change that was never made, or is already undone: undoing it again does nothing. So a
journal that is written before its file is right at whichever moment the process dies.
"""

import contextlib
import copy
import hashlib
import json
import os
import shutil
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, Protocol

from skimfold.core.decoding import detect_stream
from skimfold.core.errors import StoreError
from skimfold.install import editing, json_text
from skimfold.install.editing import merge, replaced
from skimfold.permissions.config import ConfigError, Format, Keys, ParseError, decode_config, find, parse, read_bytes
from skimfold.store.files import locked, private_folder, replace_file, store_failure, write_private
from skimfold.store.home import Home

FORMAT_VERSION = 1
_MAX_VERSIONS = 8  # the first, and the latest ones
_ATTEMPTS = 4
_RETRY_SECONDS = 0.2
_SHARED_MODE = 0o644  # of a new rules file; a new config file may come to hold secrets, and stays private


class _ChangedMeanwhileError(ConfigError):
    """Another program wrote a file between our reading and our writing it."""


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


def _save(home: Home, journal: Journal) -> None:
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


class _Syntax(Protocol):
    def line_of(self, text: str, keys: Keys) -> int: ...
    def source_of(self, text: str, keys: Keys) -> str: ...
    def put(self, text: str, keys: Keys, value: Any, source: str = "", after: str | None = None) -> str: ...
    def remove(self, text: str, keys: Keys) -> str: ...


class Document:
    """A file in memory. Each edit is made to both `text` and `value`, so that `check` can tell a splice gone wrong."""

    def __init__(self, path: Path, format: Format) -> None:
        self.path = path
        self.format = format
        self.original = read_bytes(path)
        self.text, self.value = decode_config(path, self.original, format)
        self._decoding = detect_stream(self.original or b"")

    @property
    def real_path(self) -> Path:
        return Path(os.path.realpath(self.path))

    def encoded(self) -> bytes:
        return self._decoding.mark + self._decoding.encode(self.text)

    def table(self, keys: Keys) -> dict[str, Any]:
        """The table at a path, empty if there is none. Anything else in its place is an error."""
        for depth in range(1, len(keys) + 1):
            self._expect(keys[:depth], dict, "an object")
        return find(self.value, keys) or {}

    def items(self, keys: Keys) -> list[Any]:
        self.table(keys[:-1])
        self._expect(keys, list, "a list")
        return find(self.value, keys) or []

    def source_of(self, keys: Keys) -> str:
        return self._syntax.source_of(self.text, keys)

    def put(self, keys: Keys, value: Any, source: str = "", after: str | None = None) -> None:
        self.table(keys[:-1])
        self.text = self._syntax.put(self.text, keys, value, source, after)
        self.value = replaced(self.value, keys, value)

    def remove(self, keys: Keys) -> None:
        if keys[-1] in self.table(keys[:-1]):
            self.text = self._syntax.remove(self.text, keys)
            self.value = replaced(self.value, keys, None)

    def append_item(self, keys: Keys, item: Any) -> None:
        items = [*self.items(keys), item]
        if find(self.value, keys) is None:
            self.put(keys, items)
        else:
            self.text = json_text.append_item(self.text, keys, item)
            self.value = replaced(self.value, keys, items)

    def remove_item(self, keys: Keys, position: int) -> None:
        items = self.items(keys)
        self.text = json_text.remove_item(self.text, keys, position)
        self.value = replaced(self.value, keys, items[:position] + items[position + 1 :])

    def means_the_same(self, text: str) -> bool:
        """Whether another text differs from this one in layout alone."""
        if self.format == "text":
            return text.split() == self.text.split()
        try:
            return _canonical(parse(text, self.format)) == _canonical(parse(self.text, self.format))
        except ParseError:
            return False

    def check(self) -> None:
        try:
            spliced, meant = map(_without_empty_tables, (parse(self.text, self.format), self.value))
            holds = _canonical(spliced) == _canonical(meant)
        except ParseError:
            holds = False
        if not holds:
            raise ConfigError(
                f"{self.path} is laid out in a way that skimfold cannot edit safely. It was left as it is."
            )

    @property
    def _syntax(self) -> _Syntax:
        if self.format == "toml":
            from skimfold.install import toml_text

            return toml_text
        return json_text

    def _expect(self, keys: Keys, kind: type, named: str) -> None:
        parent = find(self.value, keys[:-1]) or {}
        if keys[-1] in parent and not isinstance(parent[keys[-1]], kind):
            line = self._syntax.line_of(self.text, keys)
            raise ConfigError(f"{self.path}, line {line}: {'.'.join(keys)} must be {named}. It was left as it is.")


def _canonical(value: dict[str, Any]) -> str:
    """Unlike `==`, this tells 1 from true, and finds a NaN equal to itself."""
    return json.dumps(value, sort_keys=True, default=str)


def _without_empty_tables(value: Any) -> Any:
    """TOML need not write them."""
    if not isinstance(value, dict):
        return value
    return {key: kept for key, item in value.items() if (kept := _without_empty_tables(item)) != {}}


def _present_value(document: Document, addition: Addition) -> Any:
    """What stands in an addition's place, or None."""
    match addition.kind:
        case "member":
            return document.table(addition.keys[:-1]).get(addition.keys[-1])
        case "item":
            return None if _position(document, addition) is None else addition.value
        case "paragraph":
            return editing.read_marked(document.text)
        case "file":
            return document.text or None


def _put(document: Document, addition: Addition, value: Any) -> None:
    """Puts a value in an addition's place. None empties the place."""
    match addition.kind:
        case "member" if value is None:
            document.remove(addition.keys)
        case "member":
            document.put(addition.keys, value)
        case "item" if value is not None:
            document.append_item(addition.keys, value)
        case "item" if (position := _position(document, addition)) is not None:
            document.remove_item(addition.keys, position)
        case "paragraph":
            document.text = (
                editing.remove_marked(document.text) if value is None else editing.put_marked(document.text, value)
            )
        case "file":
            document.text = value or ""


def _position(document: Document, addition: Addition) -> int | None:
    items = document.items(addition.keys)
    return max((index for index, item in enumerate(items) if _covers(item, addition.value)), default=None)


def _covers(found: Any, written: Any) -> bool:
    """Whether an item is still the one written, though it may have gained keys or had a number, a timeout, tuned."""
    if isinstance(found, dict) and isinstance(written, dict):
        return all(_covers(found.get(key), value) for key, value in written.items())
    if isinstance(found, list) and isinstance(written, list):
        return len(found) == len(written) and all(map(_covers, found, written))
    return isinstance(written, int | float) or bool(found == written)


class Draft:
    def __init__(self, home: Home, path: Path, format: Format, moved_from: Path | None = None) -> None:
        self.document = Document(path, format)
        self.saved = load(home, moved_from or path, format)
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
        present = _present_value(self.document, addition)
        if held is None and present == addition.value and not addition.adopts:
            return  # the user's own, and not ours to remove
        edited = held and not addition.enforced and present is not None and held.value == addition.value
        if present != addition.value and not edited:
            self._note_containers(addition.keys if addition.kind == "item" else addition.keys[:-1])
            _put(self.document, addition, addition.value)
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
        if _present_value(self.document, held) not in (None, held.previous):
            _put(self.document, held, held.previous)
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


class Plan:
    """Files are written in the order in which they were first opened. Nothing is written before `carry_out`."""

    def __init__(self, home: Home, *, is_undo: bool = False) -> None:
        self.home = home
        self.notes: list[str] = []
        self.is_undo = is_undo  # then its files' backups go, unless a file still has wrapped servers
        self.kept: dict[Path, bytes] = {}  # what the user wrote, and no file would hold any more
        self._drafts: dict[str, Draft] = {}
        self._moved: set[str] = set()  # the old paths of files that have moved

    @property
    def drafts(self) -> list[Draft]:
        return list(self._drafts.values())

    @property
    def has_work(self) -> bool:
        """A journal alone may be out of date, as after a kill."""
        return any(draft.changes or draft.journal != draft.saved for draft in self.drafts)

    def open(self, path: Path, format: Format) -> Draft:
        key = file_key(path)
        if key not in self._drafts:
            self._drafts[key] = Draft(self.home, path, format)
        return self._drafts[key]

    def follow(self, old: Path, new: Path, format: Format) -> None:
        """Opens a file with the journal that it had at another path."""
        self._moved.add(str(old))
        self._drafts[file_key(new)] = Draft(self.home, new, format, moved_from=old)

    def open_owned(self, owner: str) -> list[Draft]:
        """The files in which an owner has a record, on disk or in this plan."""
        for journal in load_all(self.home):
            if owner in journal.owners and journal.path not in self._moved:
                self.open(Path(journal.path), journal.format)
        return [draft for draft in self.drafts if owner in draft.journal.owners]

    def write_last(self, draft: Draft) -> None:
        key = file_key(draft.document.path)
        self._drafts[key] = self._drafts.pop(key)


def carry_out(home: Home, make_plan: Callable[[], Plan]) -> None:
    """Plans from the files as they are now, and writes them. Starts again if a client writes one meanwhile."""
    with locked(home, home.journals):
        for _ in range(_ATTEMPTS - 1):
            with contextlib.suppress(_ChangedMeanwhileError):
                _commit(make_plan())
                return
            time.sleep(_RETRY_SECONDS)
        _commit(make_plan())


def _commit(plan: Plan) -> None:
    contents = [(draft, draft.finish()) for draft in plan.drafts]
    for draft, content in contents:
        if content != draft.document.original:
            _check_writable(draft.document)
    for path, kept in plan.kept.items():
        _write_copy(path, kept)
    for draft, content in contents:
        if content != draft.document.original:
            _write(plan.home, draft, content)
        if not draft.journal.owners:
            _remove_empty_folders(draft.journal.created)
        if draft.journal != draft.saved:
            _save(plan.home, draft.journal)
        if draft.journal.path != draft.saved.path:
            _save(plan.home, Journal(draft.saved.path, draft.saved.format))
    for draft in plan.drafts:
        if not draft.journal.owners or (plan.is_undo and not draft.journal.removals):
            for path in (draft.document.real_path, Path(draft.saved.path)):
                shutil.rmtree(_backups_of(plan.home, path), ignore_errors=True)


def _check_writable(document: Document) -> None:
    """A rename would get round the mode of a file that its owner made read-only."""
    folder = next(folder for folder in document.real_path.parents if folder.exists())
    for path in (folder, document.real_path):
        if path.exists() and not os.access(path, os.W_OK):
            raise ConfigError(f"{path} is read-only, so nothing was changed. Make it writable and try again.")


def _write(home: Home, draft: Draft, content: bytes | None) -> None:
    document, target = draft.document, draft.document.real_path
    if document.original is None:
        ours = {path for journal in load_all(home) for path in journal.created}  # the last file out removes it
        draft.journal.created = [
            str(path) for path in (target, *target.parents) if not path.exists() or str(path) in ours
        ]
    else:
        _back_up(home, target, document.original)
    _save(home, replace(draft.journal.with_records_of(draft.saved), path=draft.saved.path))
    try:
        _replace(home, document, content)
    except ConfigError:
        _save(home, draft.saved)
        raise


def _replace(home: Home, document: Document, content: bytes | None) -> None:
    target = document.real_path

    def check_unchanged() -> None:
        if read_bytes(target) != document.original:
            raise _ChangedMeanwhileError(f"Another program keeps writing {document.path}. Close it and try again.")

    try:
        if content is None:
            check_unchanged()
            target.unlink()
            return
        if document.path.is_relative_to(home.path):
            private_folder(target.parent)
        target.parent.mkdir(parents=True, exist_ok=True)
        replace_file(target, content, check_unchanged)
        if document.original is None and document.format == "text":
            target.chmod(_SHARED_MODE)
    except OSError as error:
        raise ConfigError(f"Cannot write {document.path}: {error.strerror}. It was left as it is.") from None


def _backups_of(home: Home, target: Path) -> Path:
    return home.backups / f"{target.name.lstrip('.')}-{file_key(target)[:8]}"


def _back_up(home: Home, target: Path, content: bytes) -> None:
    folder, stamp = _backups_of(home, target), time.strftime("%Y%m%d-%H%M%S")
    _write_copy(folder / f"{len(list(folder.glob('[0-9]*'))) + 1:03}-{stamp}{target.suffix}", content)


def _write_copy(path: Path, content: bytes) -> None:
    try:
        write_private(path, content)
    except OSError as error:
        raise store_failure(path.parent, error) from error


def _remove_empty_folders(created: list[str]) -> None:
    for folder in created[1:]:
        with contextlib.suppress(OSError):
            os.rmdir(folder)
