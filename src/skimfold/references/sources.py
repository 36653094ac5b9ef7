"""What one call knows of a tree: its files, found by a word or by an import and parsed once, and its answers."""

import contextlib
import itertools
import os
import posixpath
import re
import sys
import threading
from collections import OrderedDict
from collections.abc import Callable, Collection, Hashable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

from skimfold.core.errors import UnreadableError
from skimfold.core.outline import Outline
from skimfold.core.terms import terms_in
from skimfold.core.text import Text
from skimfold.readers.code.languages import BY_NAME, Language, language_for
from skimfold.readers.code.reader import by_content
from skimfold.references.scopes import Binding, File, Scope
from skimfold.references.syntax import COMPONENTS, DIALECTS, Tokens, word_pattern
from skimfold.references.values import LOST, External, Module, Values
from skimfold.repo import extract
from skimfold.repo.extract import Kind, is_parsed_early, try_outline
from skimfold.repo.folders import folder_of, folders_above
from skimfold.repo.imports import Resolver
from skimfold.repo.index import Index

K = TypeVar("K")
T = TypeVar("T")

# Both count source text, and a parsed file takes about 40 times as much memory.
MAX_SEARCHED_BYTES = 16 << 20  # in one call; the definitions that those files lead to come on top
_MAX_CACHED_BYTES = 4 << 20  # between calls
_CONTEXT_BYTES = 400  # on each side of a word
_ROLE_ORDER = ("source", "example", "test", "stub", "docs", "data", "generated", "vendored")
_FOLDER_MODULES = ("__init__.py", "__init__.pyi", "mod.rs", "lib.rs", "main.rs")
_PATH_ATTRIBUTE = re.compile(rb'#\[path *= *"([^"]+)"\](?:\s*#\[.*\])*\s*$')
_MAX_DEPTH = 60  # of questions that wait for each other, which keeps within Python's stack
_MAX_STEPS = 20_000  # for one question from outside; real code takes a few hundred


class _Cache:
    """The files that were used last, by path and content."""

    def __init__(self) -> None:
        self._files: OrderedDict[tuple[str, bytes], Tokens] = OrderedDict()
        self._size, self._lock = 0, threading.Lock()

    def get(self, path: str, data: bytes, parse: Callable[[], Tokens]) -> Tokens:
        with self._lock:
            if known := self._files.get((path, data)):
                self._files.move_to_end((path, data))
                return known
        parsed = parse()
        with self._lock:
            self._size += 0 if (path, data) in self._files else len(data)
            self._files[path, data] = parsed
            while self._size > _MAX_CACHED_BYTES:
                self._size -= len(self._files.popitem(last=False)[0][1])
        return parsed


_cache = _Cache()


class _Memo:
    """Questions about names and types lead to each other, in circles too."""

    def __init__(self) -> None:
        self._answers: dict[Hashable, Any] = {}
        self._open: dict[Hashable, int] = {}  # the questions being answered, with their depth
        self._cycle_depth = _MAX_DEPTH  # the outermost of them that was asked again
        self._steps = 0

    def once(self, key: Hashable, work: Callable[[], T], in_a_cycle: T, too_hard: T) -> T:
        """The answer to a question. One that depends on a question still open is provisional, so it is not kept."""
        if key in self._answers:
            answer: T = self._answers[key]
            return answer
        if key in self._open:
            self._cycle_depth = min(self._cycle_depth, self._open[key])
            return in_a_cycle
        depth = len(self._open)
        self._steps = self._steps + 1 if depth else 0
        if depth >= _MAX_DEPTH or self._steps > _MAX_STEPS:
            self._cycle_depth = 0
            return too_hard
        self._open[key] = depth
        try:
            answer = work()
        except RecursionError:
            answer = too_hard
        finally:
            del self._open[key]
        if self._cycle_depth >= depth:
            self._cycle_depth, self._answers[key] = _MAX_DEPTH, answer
        return answer


class Sources:
    def __init__(self, index: Index, check: Callable[[], None]) -> None:
        self.index, self.check, self.once = index, check, _Memo().once
        self.paths = index.paths
        self.imports = Resolver(self.paths)
        self._texts: dict[str, Text] = {}
        self._outlines: dict[str, Outline] = {}
        self._parsed: dict[str, Tokens | None] = {}
        self._coming: dict[str, Future[Tokens | None]] = {}
        self._parsed_bytes = 0
        self._mentions: dict[str, set[str]] = {}
        self._definers: dict[tuple[str, str], list[str]] = {}

    def table(self, key: Hashable, make: Callable[[], dict[K, T]]) -> dict[K, T]:
        """Made once, for the many questions that would each go through the same declarations."""
        nothing: dict[K, T] = {}
        return self.once(key, make, nothing, nothing)

    def text(self, path: str) -> Text:
        if path not in self._texts:
            self.check()
            self._texts[path] = self.index.read(path)
        return self._texts[path]

    def outline(self, path: str) -> Outline:
        if path not in self._outlines:
            text = self.text(path)
            self._outlines[path] = self.index.outline(path, text) or try_outline(text, path)[0] or Outline("", [])
        return self._outlines[path]

    def order(self, path: str) -> tuple[int, str]:
        """Sorts source before tests."""
        return _ROLE_ORDER.index(self.index.files[path].role), path

    def language(self, path: str) -> Language | None:
        if "." in os.path.basename(path):
            return language_for(path)
        text = self.text(path)
        return language_for(path, text.line(1, 200) if text.line_count else "")

    def is_in(self, path: str, languages: Collection[str]) -> bool:
        return bool((language := self.language(path)) and language.name in languages)

    def tokens(self, path: str) -> Tokens | None:
        """None for a file that has no grammar, or is past a limit."""
        if path not in self._parsed:
            coming = self._coming.pop(path, None)
            self._parsed_bytes += self.text(path).size if self.language(path) else 0
            self._parsed[path] = coming.result() if coming and not coming.cancel() else self._parse(path)
        return self._parsed[path]

    @contextlib.contextmanager
    def parsing_ahead(self, paths: list[str]) -> Iterator[None]:
        """A second thread takes the files from the last one on, since a parse does not hold the interpreter's lock."""
        paths = [path for path in paths if path not in self._parsed and self._is_tried(path)]
        sizes = itertools.accumulate(self.text(path).size for path in paths)
        near = [path for path, size in zip(paths, sizes, strict=True) if size < _MAX_CACHED_BYTES]
        with ThreadPoolExecutor(1) as pool:
            self._coming = {path: pool.submit(self._parse, path) for path in reversed(near)}
            try:
                yield
            finally:
                pool.shutdown(cancel_futures=True)
                self._coming = {}

    def _is_tried(self, path: str) -> bool:
        file = self.index.files[path]
        return is_parsed_early(file.role) and file.kind == Kind.CODE

    def can_search(self, path: str, share: float = 1) -> bool:
        return path in self._parsed or self._parsed_bytes < MAX_SEARCHED_BYTES * share

    def file(self, path: str) -> File | None:
        """None too if the names of its language are not resolved."""
        parsed = self.tokens(path)
        return parsed if isinstance(parsed, File) else None

    def _parse(self, path: str) -> Tokens | None:
        text, language = self.text(path), self.language(path)
        if not language:
            return None
        data = text.read_bytes(0, text.size)
        meant = by_content(language, path, data) or language
        if meant.name in COMPONENTS or (meant != language and meant.name == "javascript"):  # the second is Flow
            meant = BY_NAME["tsx" if meant.name == "javascript" else "typescript"]
        if meant.scanner:
            return None
        kind, is_component = File if meant.name in DIALECTS else Tokens, language.name in COMPONENTS
        try:
            return _cache.get(path, data, lambda: kind(path, text, meant, is_component, self._is_tried(path)))
        except UnreadableError:
            return None

    def mentioning(self, word: str) -> set[str]:
        """The files that may hold a word, by the index alone. That has no entry for a word such as `of`."""
        if word not in self._mentions:
            holders = [set(self.index.counts(extract.BODY, term)) for term in set(terms_in(word))]
            self._mentions[word] = set.intersection(*holders) if holders else set(self.index.files)
        return self._mentions[word]

    def has_word(self, path: str, word: str) -> bool:
        return bool(word_pattern(word).search(self.utf8(path)))

    def utf8(self, path: str) -> bytes:
        text = self.text(path)
        return b"".join(map(text.utf8, text.blocks))

    def may_name_member(self, path: str, word: str) -> bool:
        """False where the text around each occurrence of the word rules that out."""
        language = self.language(path)
        if not language or not (dialect := DIALECTS.get(language.name)) or not dialect.before_member:
            return True
        data = self.utf8(path)
        for found in word_pattern(word).finditer(data):
            start, stop = found.span()
            before = data[max(0, start - _CONTEXT_BYTES) : start].rpartition(b"\n")[2]
            after = data[stop : stop + _CONTEXT_BYTES]
            if re.search(dialect.before_member, before) or re.match(dialect.after_member, after):
                return True
        return False

    def defining(self, name: str, language: str, folder: str = "") -> list[str]:
        """The files that may define a name, below a folder. The index knows that only for those that it parsed."""
        if (name, language) not in self._definers:
            files, sure = self.index.files, self.index.counts(extract.DEFINES, extract.exactly(name))
            unsure = (
                path
                for path in self.mentioning(name.rpartition(".")[2])
                if not is_parsed_early(files[path].role) or files[path].kind in (Kind.UNPARSED, Kind.GENERATED)
            )
            found = {*sure, *unsure}
            self._definers[name, language] = sorted(
                path for path in found if not language or self.is_in(path, [language])
            )
        return [path for path in self._definers[name, language] if path.startswith(folder)]

    def declares_type(self, path: str, name: str) -> bool:
        """A quick test that spares parsing each file that only uses a type of Java or C#."""
        keyword = r"\b(?:class|interface|enum|record|struct|delegate\s[^;(]{1,200}?)\s+"
        whole = self.text(path).whole()
        return name in whole and bool(re.search(keyword + re.escape(name) + r"\b", whole))


class Modules:
    """Finds the module that an import, a path or a Rust `super` stands for."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources

    def imported(self, file: File, source: str, otherwise: Values = ()) -> Values:
        """The module that an import names."""
        style = file.dialect.imports
        statement = f"python {source} *" if style == "python" else f"{style} {source}"
        if paths := self._sources.imports.files(statement, file.path):
            return self._package_at(paths) if file.dialect.package else self.at(paths[0])
        parts = re.split("[.]" if style == "python" else "/", source)
        is_standard = parts[0] in sys.stdlib_module_names if style == "python" else style == "go" and len(parts) == 1
        may_be_ours = source.startswith((".", "@/", "~", "#")) or (
            not is_standard and parts[-1] in self._sources.paths.stems
        )
        return otherwise or (LOST if may_be_ours else (External(source, is_instance=False),))

    def at(self, path: str) -> Values:
        file = self._sources.file(path)
        return (module_of(file.module),) if file else LOST

    def _package_at(self, paths: list[str]) -> Values:
        files = filter(
            None, map(self._sources.file, sorted(paths, key=lambda path: self._sources.index.files[path].terms))
        )
        named = next((file for file in files if not file.module.namespace.endswith("/main")), None)
        return (Module(named.module),) if named else LOST

    def submodule(self, folder: str, name: str, extension: str) -> Values:
        own = [f"{folder}{name}/{file}" for file in _FOLDER_MODULES if file.endswith(extension)]
        if paths := self._sources.paths.first([*own, folder + name + extension]):
            return self.at(paths[0])
        return (Module(None, f"{folder}{name}/"),) if f"{folder}{name}/" in self._sources.paths.by_folder else LOST

    def declared(self, module: Binding) -> Values:
        """The file of Rust's `mod name;`."""
        before = module.file.source.data[: module.declaration.start_byte][-_CONTEXT_BYTES:]
        if given := _PATH_ATTRIBUTE.search(before):
            path = posixpath.normpath(folder_of(module.file.path) + given[1].decode("utf-8", "replace"))
            return self.at(path) if path in self._sources.index.files else LOST
        return self.submodule(module_of(module.scope).folder or "", module.name, ".rs")

    def relative(self, module: Scope, which: str) -> Values:
        """Rust's `super` and `crate`."""
        if which == "above" and module.parent:
            return (module_of(module.parent.nearest("module") or module),)
        own = module.file.path
        if which == "root" and (own.endswith(("/lib.rs", "/main.rs")) or own in ("lib.rs", "main.rs")):
            return (module_of(module.file.module),)
        folders = folders_above(folder_of(own) if which == "above" and own.endswith("mod.rs") else own)
        if which == "root":
            paths = self._sources.paths.first(folder + name for folder in folders for name in ("lib.rs", "main.rs"))
        else:
            names = ("mod.rs", "lib.rs", "main.rs")
            paths = self._sources.paths.first([f"{folders[0][:-1]}.rs", *(folders[0] + name for name in names)])
        return self.at(paths[0]) if paths else LOST


def module_of(scope: Scope) -> Module:
    if scope.parent:
        above = module_of(scope.parent.nearest("module") or scope.file.module).folder
        return Module(scope, f"{above}{scope.binding.name}/" if scope.binding and above is not None else None)
    path = scope.file.path
    if os.path.basename(path) in _FOLDER_MODULES:
        return Module(scope, folder_of(path))
    return Module(scope, f"{path.removesuffix('.rs')}/" if path.endswith(".rs") else None)
