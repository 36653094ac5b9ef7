"""Finds the uses of a name that no plain identifier shows: in strings, in markup, and under a spelling made from it."""

import re
from collections.abc import Callable, Iterator

from tree_sitter import Node

from skimfold.core.terms import spaced
from skimfold.readers.code.source import Source
from skimfold.references.definitions import Definition, Definitions
from skimfold.references.resolver import Resolver
from skimfold.references.scopes import File, Want
from skimfold.references.syntax import Tokens, word_pattern
from skimfold.references.uses import Search, Site, possible_site
from skimfold.references.values import LOST, Meanings, Module

_CONTEXT_BYTES = 300
_SETTINGS = (".toml", ".cfg", ".ini", ".yaml", ".yml", ".json", "Procfile")  # these may hold Python's entry points
# `"shop.tax.levy"` or `pay = shop.cli:main`, up to the name and after it.
_PATH_BEFORE = re.compile(rb"""(?:["']|[\s=](?=[\w.]+:))((?:\w+[.:])+)$""")
_PATH_AFTER = re.compile(rb"""[\w.]*(?:["']|[ \t]*(?:\[|\n|--))""")
_FORMAT_MACRO = re.compile(
    rb"\b(?:\w*(?:print|write|format|assert)\w*|panic|todo|unimplemented|unreachable|trace|debug"
    rb"|info|warn|error|bail|ensure|anyhow)!\($"
)
_TAG = re.compile(rb"</?$")
# An open `{` or a Vue directive's value, then no quote, and no dot just before the name.
_EXPRESSION = re.compile(rb"""(?:\{|(?:[:@]|v-)[\w.:-]+=")[^{}"'`]*(?<![\w.$-])\$?$""")
_SHORTHAND = re.compile(rb"(?:<[\w.:-]+\s[^>]*(?<![=\"])|[=(,]\s?\{|[(,]\s?)\{[^(){}]*$")
# Around a plain word, these say that prose means the code.
_MARKED_BEFORE = re.compile(r"""(?:[`"'#$@\[]|["']<|\w\.|::|\{\{?\s?|@(?:link|see|linkplain) |^\s*// )$""")
_MARKED_AFTER = re.compile(r"[`(]|\.\w|::")


def is_distinctive(name: str) -> bool:
    """Whether it is unlikely to be a word of prose, or another program's name by chance."""
    return " " in spaced(name) or "_" in name


class Spellings:
    def __init__(self, resolver: Resolver, definitions: Definitions, definition: Definition, search: Search) -> None:
        self._resolver, self._sources, self._definitions = resolver, resolver.sources, definitions
        self._definition, self._name, self._search = definition, definition.name, search
        self._target = definition.bindings[0]

    def in_file(self, file: File) -> Iterator[Site]:
        """In a file that is searched for the name itself."""
        data = file.source.data
        for found in word_pattern(self._name).finditer(data):
            start, stop = found.span()
            if any(first <= start < last for first, last in file.markup):
                site = self._in_markup(file, start, self._name, str)
            elif data[start - 1 : start] == b"$" and file.path.endswith(".svelte"):  # a store's value
                site = self._site(file, start, self._lookup(file, start))
            elif data[start - 1 : start] in b"\"'`.:{" and (node := file.string_at(start, stop)):
                is_whole = data[start - 1] == data[stop] and data[stop] in b"\"'`" and node.end_byte - stop < 2
                site = self._quoted(file, start, node) if is_whole else self._in_string(file, start)
            else:
                continue
            yield from filter(None, [site])

    def elsewhere(self) -> Iterator[Site]:
        """In settings, and under other spellings."""
        by_language = {"python": self._in_python, "csharp": self._as_attribute, "java": self._as_property}
        search = (
            self._as_tag if self._target.file.dialect.has_exports else by_language.get(self._target.file.language.name)
        )
        return filter(None, search() if search else ())

    def _in_python(self) -> Iterator[Site | None]:
        """Entry points, and `_Cart__total` for `Cart.__total`."""
        if (holder := self._target.scope.binding) and self._name.startswith("__"):
            yield from self._matched(f"_{holder.name.lstrip('_')}{self._name}", (".py",))
        for path in sorted(one for one in self._sources.mentioning(self._name) if one.endswith(_SETTINGS)):
            source = Source(self._sources.text(path), "")
            for found in word_pattern(self._name).finditer(source.data):
                yield self._in_path(path, source, found.start())

    def _as_attribute(self) -> Iterator[Site | None]:
        """C#'s `[Audited]` means `AuditedAttribute`."""
        short = _without_attribute(self._name)
        for file in self._parsed(short, (".cs",)) if short != self._name else ():
            for offset, node in file.occurrences(short):
                if isinstance(file, File) and file.region(node, "attribute"):
                    meanings = self._resolver.names.respelled(file, node, self._name)
                    yield self._site(file, offset, meanings, _without_attribute)

    def _as_tag(self) -> Iterator[Site | None]:
        """Vue's `<user-card :first-name>` means `UserCard` and `firstName`."""
        dashed = _kebab(self._name)
        for file in self._parsed(dashed, (".vue", ".html")) if "-" in dashed else ():
            for found in re.finditer(rf"(?<=[</:@ ]){re.escape(dashed)}(?=[\s/>=])".encode(), file.source.data):
                yield self._in_markup(file, found.start(), dashed, _kebab) if isinstance(file, File) else None

    def _as_property(self) -> Iterator[Site | None]:
        """Kotlin's `total` means Java's `getTotal` and `setTotal`."""
        word = re.sub(r"^[gs]et([A-Z])", lambda accessor: accessor[1].lower(), self._name)
        return self._matched(word, (".kt", ".kts") if word != self._name else ())

    def _matched(self, word: str, endings: tuple[str, ...]) -> Iterator[Site]:
        for file in self._parsed(word, endings) if endings else ():
            yield from (possible_site(file.path, file.source, offset, word) for offset, _ in file.occurrences(word))

    def _parsed(self, word: str, endings: tuple[str, ...]) -> Iterator[Tokens]:
        paths = (path for path in self._definitions.candidates(self._definition, word) if path.endswith(endings))
        return filter(None, map(self._sources.tokens, paths))

    def _site(self, file: File, offset: int, meanings: Meanings, spell: Callable[[str], str] = str) -> Site | None:
        site = possible_site(file.path, file.source, offset, spell(self._name))._replace(spell=spell)
        return self._search.resolved(site, meanings)

    def _lookup(self, file: File, offset: int) -> Meanings:
        return self._resolver.names.lookup(file.scope_at(offset), offset, Want(self._name))

    def _quoted(self, file: File, start: int, node: Node) -> Site | None:
        """A string that is the name and no more, as in `getattr(cart, "total")`."""
        site = possible_site(file.path, file.source, start, self._name)
        if file.region(node, "fixtures"):
            return site._replace(kind="certain") if self._search.serves(file) else None
        if captures := file.region(node, "naming"):
            receivers = self._resolver.names.receivers(file, node, captures)
            meanings = self._resolver.names.member(receivers, Want(self._name), file)
            return self._search.resolved(site, meanings, node)
        return site if is_distinctive(self._name) else None

    def _in_string(self, file: File, start: int) -> Site | None:
        data, name = file.source.data, re.escape(self._name.encode())
        if file.language.name == "python":
            return self._in_path(file.path, file.source, start)
        if file.language.name != "rust" or not re.compile(rb"(?<!\{\{)(?<=\{)" + name + rb"[:}]").match(data, start):
            return None
        lists = (
            one for one in file.ancestors(file.node_at(start, start + 1)) if one.type in ("arguments", "token_tree")
        )
        if not (call := next(lists, None)) or re.search(rb",\s*" + name + rb"\s*=[^=]", data[start : call.end_byte]):
            return None  # the call gives that name a value of its own
        site = self._site(file, start, self._lookup(file, start))
        is_format = _FORMAT_MACRO.search(_before(data, call.start_byte + 1))
        return site and (site if is_format else site._replace(kind="possible"))

    def _in_path(self, path: str, source: Source, start: int) -> Site | None:
        """A Python object's dotted path, as `mock.patch` and entry points take it."""
        before = _PATH_BEFORE.search(_before(source.data, start))
        if not before or not _PATH_AFTER.match(source.data, start):
            return None
        names, asker = self._resolver.names, self._sources.file(path) if path.endswith(".py") else None
        asker, parts = asker or self._target.file, [*re.findall(r"\w+", before[1].decode()), self._name]
        for count in range(len(parts) - 1, 0, -1):
            found: Meanings = names.modules.imported(asker, ".".join(parts[:count]), LOST)
            if isinstance(found[0], Module):
                for part in parts[count:]:
                    found = names.member(self._resolver.of_meanings(found), Want(part), asker)
                return self._search.resolved(possible_site(path, source, start, self._name), found)
        return None

    def _in_markup(self, file: File, start: int, written: str, spell: Callable[[str], str]) -> Site | None:
        """The markup of Svelte, and of Vue's `<script setup>`, sees the script's names. Any other match may be one."""
        data, site = file.source.data, possible_site(file.path, file.source, start, written)
        before, after = _before(data, start), data[start + len(written.encode()) :][:1]
        is_tag = _TAG.search(before) and (written[0].isupper() or "-" in written)
        is_value = written == self._name and _EXPRESSION.search(before) and not _SHORTHAND.search(before)
        sees_script = file.path.endswith(".svelte") or re.search(rb"<script[^>]*\bsetup\b", data)
        if not sees_script or not (is_tag or (is_value and after not in (b":", b"-"))):
            return site
        meanings = self._resolver.names.lookup(file.module, len(data), Want(self._name))
        return self._site(file, start, meanings, spell) or site


def mentions(path: str, source: Source, name: str, code: Tokens | None) -> Iterator[Site]:
    """The name in comments, strings and prose. A plain word counts only where it is written as code is."""
    identifiers = {offset for offset, _ in code.occurrences(name)} if code else set()
    for found in word_pattern(name).finditer(source.data):
        before = _before(source.data, found.start()).rpartition(b"\n")[2].decode("utf-8", "replace")
        after = source.data[found.end() : found.end() + 2].decode("utf-8", "replace")
        is_marked = is_distinctive(name) or _MARKED_BEFORE.search(before) or _MARKED_AFTER.match(after)
        if is_marked and found.start() not in identifiers:
            yield possible_site(path, source, found.start(), name)._replace(kind="mention")


def _before(data: bytes, offset: int) -> bytes:
    return data[max(0, offset - _CONTEXT_BYTES) : offset]


def _kebab(name: str) -> str:
    return spaced(name).replace(" ", "-") if name.isalnum() else name


def _without_attribute(name: str) -> str:
    return name.removesuffix("Attribute") or name
