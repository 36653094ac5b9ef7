"""Files in the course of a move. Each edit is made at once, and the next one sees the text parsed anew."""

import heapq
import posixpath
import re
import sys
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Literal

from tree_sitter import Node

from skimfold.core.edits import hunks, spare_blanks
from skimfold.core.errors import PatchError
from skimfold.core.text import Place, Text
from skimfold.readers.code.languages import BY_NAME, language_for
from skimfold.readers.code.source import Extent, Source
from skimfold.references.names import is_visible
from skimfold.references.resolver import Resolver
from skimfold.references.scopes import File
from skimfold.references.sources import MAX_SEARCHED_BYTES
from skimfold.references.syntax import COMPONENTS, word_pattern
from skimfold.repo import imports
from skimfold.repo.folders import folder_of, folders_above
from skimfold.tools.patch.draft import Draft
from skimfold.tools.patch.move.statements import Import, named, read_imports, written

Splice = tuple[int, int, str]  # slice bounds in `Module.data`, and what takes their place

WORD = re.compile(r"[^\W\d][\w$]*|\$[\w$]*")
_NOT_BARE = frozenset({"member", "key", "keyword", "ignore"})
_PYTHON_BLOCK = re.compile(rb"(?:#.*\n)*(?:def |class |async |@|if __name__)")
_FOR_THE_FILE = re.compile(rb"#!|#.*coding[:=]|///\s*<|/[/*]+\s*@(?:flow|jsx|ts-(?:no)?check)")
_FOR_EVERY_FILE = re.compile(rb"(?is)(?:#|/).*(?:copyright|licen[sc]e|spdx|go:build|@flow|@jsx|@ts-)|[\"']use \w+")
_ROSTER = re.compile(rb"""(?m)^\w+ = [\[(]((?:\s*["']\w+["'],?){2,})\s*[\])]""")  # like `__all__`
_JSX_MAKERS = ("React", "h", "jsx", "Fragment")
_MAX_EXAMPLES = 20
_LINE_CHARS, _WIDE_LINE_CHARS = 80, 120  # an import may be as wide as the file's widest line, within these


@lru_cache(maxsize=1 << 16)
def family(path: str) -> str:
    """`python`, `script`, `go` or `java`, or nothing for a file whose imports cannot be rewritten."""
    name = language.name if (language := language_for(path)) else ""
    if name in ("javascript", "typescript", "tsx", "vue", "svelte"):
        return "script"
    return name if name in ("python", "go", "java") else ""


class Module:
    """`path` is where it will be, and `old_path` where it is now, if anywhere."""

    def __init__(self, tree: "Tree", path: str, old_path: str) -> None:
        self.tree, self.path, self.old_path, self.family = tree, path, old_path, family(path)
        text = tree.sources.text(old_path) if old_path else None
        self.data = self.old_data = Source(text, "").data if text and text.line_count else b""

    @property
    def before(self) -> "Module":
        return self.tree.before.module(self.old_path) if self.old_path else Module(self.tree, self.path, "")

    @property
    def is_changed(self) -> bool:
        return self.data != self.old_data or self.path != self.old_path

    def doubt(self, offset: int) -> None:
        """Notes a place in the old text that the move may break, for the caller to decide."""
        source = self.before.file.source
        self.tree.doubts.add((self.old_path, source.line_at(offset), source.column_at(offset)))

    def hide(self, name: str, node: Node) -> None:
        """Notes a use that the move would put out of a private name's reach."""
        self.tree.hidden.setdefault(name, self.where(node))

    def extent(self, place: Place) -> Extent:
        return self.file.source.starts[place.first - 1], self.file.source.starts[place.last]

    def set(self, data: bytes) -> None:
        self.tree.sources.check()
        self.data = data
        for name in ("file", "imports"):
            self.__dict__.pop(name, None)

    def splice(self, splices: Iterable[Splice]) -> None:
        data = self.data
        for start, stop, new in sorted(set(splices), reverse=True):
            data = data[:start] + new.encode() + data[stop:]
        if data != self.data:
            self.set(data)

    def record(self, draft: Draft, is_tidied: bool = False) -> None:
        """As changes of whole lines, so that all others keep their bytes. The writer may tidy up after deletions."""
        editor, old, new = draft.editor, *(data.decode().split("\n")[:-1] for data in (self.old_data, self.data))
        for old_start, old_stop, start, stop in hunks(old, new):
            # The parser's copy has lost any stray bytes and carriage returns.
            if any(draft.read.text.line(number + 1) != old[number] for number in range(old_start, old_stop)):
                raise PatchError(f"{draft.read.title} has bytes that are not valid text near L{old_start + 1}.")
            text, beside = "".join(f"{line}\n" for line in new[start:stop]), Place(max(1, old_start), max(1, old_start))
            if old_start < old_stop:
                change = editor.replace_place(Place(old_start + 1, old_stop), text)
                draft.changes.append(change._replace(is_tidied=is_tidied and not text))
            else:
                draft.changes.append(editor.insert(editor.bounds(beside), "after" if old_start else "before", text))

    @cached_property
    def file(self) -> File:
        if not self.is_changed:
            return self.tree.parsed(self.path)
        name = language.name if (language := language_for(self.path)) else ""
        is_same_kind = posixpath.splitext(self.path)[1] == posixpath.splitext(self.old_path)[1]
        grammar = self.before.file.language if is_same_kind else BY_NAME["typescript" if name in COMPONENTS else name]
        return File(self.path, Text.of(self.data), grammar, name in COMPONENTS)

    @cached_property
    def imports(self) -> list[Import]:
        return read_imports(self.file)

    def where(self, node: Node) -> str:
        return f"{self.old_path or self.path}:{node.start_point.row + 1}"

    @property
    def has_lazy_annotations(self) -> bool:
        return any(one[:2] == ("__future__", "annotations") for one in self.imports)

    @property
    def system(self) -> Literal["import", "require", ""]:
        """Whether a script is an ECMAScript module or a CommonJS one, if it shows that."""
        if self.family != "script":
            return ""
        if self.path.endswith((".mjs", ".mts")) or re.search(rb"(?m)^(?:import|export)\s", self.data):
            return "import"
        return "require" if self.path.endswith(".cjs") or re.search(rb"\brequire\(|\bexports\b", self.data) else ""

    @property
    def words(self) -> list[str]:
        return list(dict.fromkeys(WORD.findall(self.data.decode())))

    def statement_around(self, place: Place) -> Node | None:
        """The top-level statement that some lines are only a part of."""
        start = self.extent(place)[0]
        return next((node for node in self.file.root.named_children if node.start_byte < start < node.end_byte), None)

    def statement_of(self, node: Node) -> Node:
        return list(self.file.ancestors(node))[-2]

    def _is_bare(self, node: Node) -> bool:
        roles = self.file.roles(node)
        return "shorthand" in roles or not (roles.keys() & _NOT_BARE or self.file.region(node, "ignored"))

    def bare(self, word: str) -> list[Node]:
        """The identifiers that spell a word, and are no member's name."""
        return [node for _, node in self.file.occurrences(word) if self._is_bare(node)]

    def uses(self, word: str) -> list[Node]:
        return [node for _, node in self.file.occurrences(word) if self.is_use(node)]

    def is_use(self, node: Node) -> bool:
        """Whether an identifier means a name of the whole file, without declaring or importing it."""
        file, binding = self.file, self.file.bindings.get(node)
        is_declared = binding and binding.part("value") != node and binding.kind != "outer"
        if is_declared or node in file.imported or node.type.endswith("_statement") or not self._is_bare(node):
            return False
        scope = start = file.scope_at(node.start_byte)
        while scope.parent and node.type != "package_identifier":
            bindings = scope.names.get(file.spelling(node), ())
            if seen := [one for one in bindings if is_visible(one, scope, start, node.start_byte)]:
                return any("global" in one.captures for one in seen)
            scope = scope.parent
        return True

    def is_used(self, word: str) -> bool:
        markup = (self.data[start:stop] for start, stop in self.file.markup)
        return any([*self.uses(word), *map(word_pattern(word).search, markup)]) or self.implies(word, self.data)

    def implies(self, word: str, code: bytes) -> bool:
        """Whether some of its code needs a name with no identifier for it: JSX, a type in a comment, or a look-up."""
        name = re.escape(word.encode())
        if self.family == "python":
            rosters = (set(WORD.findall(found.decode())) for found in _ROSTER.findall(code))
            is_listed = any(word in names and names <= self.before.file.module.names.keys() for names in rosters)
            is_looked_up = b"globals()" in code and re.search(rb"""["'{(]%s["'})]""" % name, code)
            return bool(is_listed or is_looked_up or re.search(rb"# type: (?!ignore).*(?<![\w.])%s\b" % name, code))
        if word in _JSX_MAKERS and re.search(rb"/>|</", code) and not self.path.endswith(".ts"):
            return word == "React" or b"@jsx" in self.data or b"preact" in self.data
        is_typed = self.path.endswith((".js", ".jsx", ".mjs", ".cjs", ".java"))
        return is_typed and bool(re.search(rb"@\w+ +(?:{[^}\n]*)?(?<![\w$./'-])%s\b" % name, code))

    def cut(self, places: Sequence[Place]) -> bytes:
        """Takes whole lines out with the empty ones that they leave over, and gives them."""
        starts, data, taken, last_start = self.file.source.starts, self.data, b"", -1
        for place in sorted(set(places), reverse=True):
            start, stop = starts[place.first - 1], starts[place.last]
            piece = data[start:stop]
            taken, last_start = piece + taken if stop == last_start else self.joined(piece, taken), start
            above, below = spare_blanks(data[:start].decode(), piece.decode(), data[stop:].decode())
            data = data[: start - above] + data[stop + below :]
        self.set(data)
        return taken

    def paste(self, offset: int, text: bytes) -> None:
        """Between top-level statements, with the usual empty lines around it."""
        data = b""
        for piece in (self.data[:offset], text, self.data[offset:]):
            data = self.joined(data, piece)
        self.set(data)

    def joined(self, above: bytes, below: bytes) -> bytes:
        above, below = above.rstrip(b"\n"), below.lstrip(b"\n")
        if not above or not below:
            return above + b"\n" if above else below
        last = re.split(rb"\n(?=[^\s)])", above)[-1]
        is_wide = self.family == "python" and (_PYTHON_BLOCK.match(below) or _PYTHON_BLOCK.match(last))
        return above + (b"\n\n\n" if is_wide else b"\n\n") + below

    @property
    def header_end(self) -> int:
        """After the comments, docstring, directives and package clause that concern the whole file."""
        end = 0
        for node in self.file.root.children:
            is_string = node.type == "expression_statement" and node.children[0].type == "string"
            if "comment" in node.type and not _FOR_THE_FILE.match(self.data, node.start_byte):
                end = node.end_byte if self.data.startswith(b"\n\n", node.end_byte) else end
            elif is_string or re.match("comment|package|hash_bang", node.type):
                end = node.end_byte
            else:
                break
        return end and self.line_end(end)

    def common_header(self) -> bytes:
        """What a new file that takes some of this one's code should start with too."""
        paragraphs = self.data[: self.header_end].strip().split(b"\n\n")
        kept = (re.sub(rb"\A#!.*\n?|\n?package .*", b"", paragraph) for paragraph in paragraphs)
        return b"".join(paragraph + b"\n\n" for paragraph in kept if _FOR_EVERY_FILE.match(paragraph))[:-1]

    def find(self, one: Import) -> Import | None:
        """In the present text. A function may repeat an import of the file's, so the indentation counts too."""
        margin = one.nodes and one.at.statement.start_point.column
        alike = (other for other in self.imports if other.key == one.key)
        return min(alike, key=lambda other: other.at.statement.start_point.column != margin, default=None)

    def written(self, one: Import) -> str:
        examples = (
            module.file.spelling(other.at.statement)
            for module in self.tree.around(self)
            for other in sorted(module.imports, key=lambda other: (not other.is_listed, other.at.is_wrapped))
            if other.source and other.verb != "call"
        )
        return written(one, self.family, next(examples, ";") if self.family == "script" else "")

    def add(self, new: Import, beside: Import | None = None) -> None:
        """Among the imports at the top, or those around `beside`: in a statement that fits, or else in a new one."""
        beside = beside and self.find(beside)
        if self.family == "python" and new.is_type and not beside:
            guarded = (one for one in self.imports if self.statement_of(one.at.item).type == "if_statement")
            if not (beside := next((one for one in guarded if one.is_type), None)):
                return self._add_for_type_checker(new)
        if self.family == "go" and len(self.imports) == 1 and (old := self.imports[0]).at.statement != old.at.item:
            self.splice([(old.at.item.start_byte, old.at.item.end_byte, f"(\n\t{old.text}\n)")])
        peers = self.peers(beside) if new.source else [one for one in self.imports if not one.source]
        alike = [one for one in peers if (one.source, one.verb, one.is_type) == (new.source, new.verb, new.is_type)]
        if any((one.imported, one.local) == (new.imported, new.local) for one in alike):
            return None
        mates = [one for one in alike if one.is_listed and new.is_listed]
        if mates and not self._has_one_name_a_line():
            return self._join([one for one in mates if one.at.statement == mates[0].at.statement], new.text)
        if peers and new.source:
            return self._add_line(new, peers, beside)
        if new.source and self.file.markup:
            raise PatchError(f"{self.path} has no import to put a new one beside.")
        return self.paste(self.header_end if new.source else len(self.data), f"{self.written(new)}\n".encode())

    def _has_one_name_a_line(self) -> bool:
        for module in self.tree.around(self) if self.family == "python" else ():
            listed = [one for one in module.imports if one.is_listed and one.at.block == module.file.root]
            if len({one.source for one in listed}) < len(listed):
                return len({one.at.statement for one in listed}) == len(listed)
        return False

    def exported_as(self, name: str) -> list[str]:
        """The names under which other files can import one of this file's."""
        if self.family == "python":
            return [name]
        if name not in self.file.module.names:  # as in `exports.levy = function ...`
            return [name] if name in self.file.exports else []
        direct = [node for node in self._declarations(name) if node.type == "export_statement"]
        words = ["default" if any(child.type == "default" for child in node.children) else name for node in direct]
        return list(dict.fromkeys(words + [one.local for one in self.imports if one[:2] == ("", name)]))

    def export(self, name: str) -> None:
        heads = [next(one for one in node.children if one.type != "decorator") for node in self._declarations(name)]
        self.splice((node.start_byte, node.start_byte, "export ") for node in heads)

    def add_to_exports(self, new: Import) -> None:
        """In the file's own way, since assigning to CommonJS's `module.exports` drops what was there."""
        if any(one.verb == "exports" and one.is_listed for one in self.imports):
            text = new.local if new.local == new.imported else f"{new.local}: {new.imported}"
            new = new._replace(text=text, is_listed=True)
        elif (whole := re.search(rb"(?m)^module\.exports\s*=\s*(?!\s|{|class|function|async)([\w$]*)", self.data)) and (
            not any(one.opens for one in self.file.module.names.get(whole[1].decode(), ()))
        ):
            raise PatchError(f"{self.path} exports one value, which {new.local} would become a part of.")
        elif found := re.findall(rb"\b(module\.|)exports\s*[.=]", self.data):
            new = new._replace(text=f"{max(found).decode()}exports.{new.local} = {new.imported}", is_listed=False)
        self.add(new)

    def add_to_all(self, string: str) -> None:
        """At the end of Python's `__all__`, if the file has one."""
        if found := re.search(rb"""(?m)^__all__\b.*?= *[\[(](?:(?:\s|#.*)*(["']\w+["']),?)*""", self.data):
            start, stop = found.span(1) if found[1] else (found.end(),) * 2
            lead = self.data[self.file.source.line_start(start) : start].decode()
            added = f"{string}," if not found[1] else f",\n{lead}{string}" if lead.isspace() else f", {string}"
            self.splice([(stop, stop, added)])

    def _declarations(self, name: str) -> list[Node]:
        return list(dict.fromkeys(self.statement_of(one.node) for one in self.file.module.names.get(name, ())))

    def _add_for_type_checker(self, new: Import) -> None:
        modules = [one.local for one in self.peers() if one.source == "typing" and not one.imported]
        if not modules:
            self.add(named("typing", "TYPE_CHECKING"))
        block = f"if {'.'.join([*modules[:1], 'TYPE_CHECKING'])}:\n    {self.written(new)}\n"
        self.paste(self.line_end(self.peers()[-1].at.statement.end_byte), block.encode())

    def peers(self, beside: Import | None = None) -> list[Import]:
        """The run of import statements that holds one, or else the first run at the top level."""
        real = [one for one in self.imports if one.source and one.verb != "call"]
        if self.family in ("go", "java"):
            return real
        runs: list[list[Import]] = []
        for one in real:
            above = one.at.statement.prev_named_sibling
            while above and above.is_extra:
                above = above.prev_named_sibling
            if runs and runs[-1][-1].at.statement in (above, one.at.statement):
                runs[-1].append(one)
            else:
                runs.append([one])
        top = (run for run in runs if run[0].at.statement.parent == self.file.root)
        return next((run for run in runs if beside in run) if beside else top, [])

    def _join(self, mates: list[Import], text: str) -> None:
        words, last = [one.text for one in mates], mates[-1].at.item
        key = next((key for key in (str, str.lower) if words == sorted(words, key=key)), None)
        place = bisect_right(words, key(text), key=key) if key else len(words)
        source = self.file.source
        separator = f",\n{self.margin(last)}" if source.starts_line(last.start_byte) else ", "
        statement = mates[0].at.statement
        width = len(self.file.spelling(statement)) + statement.start_point.column + len(text) + 2
        widest = max(map(len, (self.old_data + self.tree.module(self.tree.origin).old_data).split(b"\n")))
        is_plain = mates[0].source and not mates[0].at.is_wrapped
        if is_plain and width > max(_LINE_CHARS, min(widest, _WIDE_LINE_CHARS)):
            self._wrap(mates, [*words[:place], text, *words[place:]])
        elif place < len(words):
            self.splice([(start := mates[place].at.item.start_byte, start, text + separator)])
        else:
            self.splice([(last.end_byte, last.end_byte, separator + text)])

    def _wrap(self, mates: list[Import], words: list[str]) -> None:
        """Writes a statement's list of names anew, one to a line."""
        margin, indented = self.margin(mates[0].at.statement), re.search(rb"(?m)^(?:\t| {2,4})(?=\w)", self.data)
        step = indented[0].decode() if indented else "    "
        lines = "".join(f"\n{margin}{step}{word}," for word in words) + f"\n{margin}"
        start, stop = mates[0].at.item.start_byte, mates[-1].at.item.end_byte
        if (holder := mates[0].at.item.parent) and self.family == "script":
            self.splice([(*holder.byte_range, f"{{{lines}}}")])
        else:
            self.splice([(start, stop, lines if self.data[start - 1 : start] == b"(" else f"({lines})")])

    def _add_line(self, new: Import, peers: list[Import], beside: Import | None) -> None:
        ranks, rank = [self._rank(one) for one in peers], self._rank(new)
        if ranks == sorted(ranks):
            place = bisect_right(ranks, rank)
        elif beside in peers:
            place = peers.index(beside) + 1
        else:
            place = max((number + 1 for number, other in enumerate(ranks) if other[0] <= rank[0]), default=0)
        groups = [other[0] for other in ranks]
        follows = place == len(peers) or (place and (groups[place - 1] == rank[0] or groups[place] != rank[0]))
        statement = peers[place - 1 if follows else place].at.statement
        if not self.file.source.starts_line(statement.start_byte):
            raise PatchError(f"The import at {self.where(statement)} shares its line with other code.")
        line = self.margin(statement) + (new.text if statement.type == "import_spec" else self.written(new))
        if beside:  # a linter's pragma, most likely
            rest = self.data[beside.at.statement.end_byte : self.line_end(beside.at.statement.end_byte) - 1].decode()
            line += rest if re.match(r"\s*(?:#|//)", rest) else ""
        is_apart = rank[0] not in groups and self.family in ("python", "go") and not beside
        gap = "\n" if is_apart else ""
        offset = self.line_end(statement.end_byte) if follows else self.file.source.line_start(statement.start_byte)
        self.splice([(offset, offset, f"{gap}{line}\n" if follows else f"{line}\n{gap}")])

    def _rank(self, one: Import) -> tuple[int, bool, int, str]:
        """Its group, and its place there, as isort and goimports have them."""
        first = one.source.partition("." if self.family == "python" else "/")[0]
        if self.family == "python":
            groups = [first == "__future__", first in sys.stdlib_module_names, not self.resolve(one), bool(first), True]
        elif self.family == "go":
            groups = ["." not in first and not self.resolve(one), True]
        else:
            groups = [one.text.startswith("static ") if self.family == "java" else not first.startswith("."), True]
        is_from = self.family == "python" and bool(one.imported)
        return groups.index(True), is_from, len(one.source.lstrip("./")) - len(one.source), one.source.lower()

    def replace(self, old: Import, new: Import) -> None:
        if old.key != new.key:
            self.add(new, old)
            self.drop(old)

    def drop(self, old: Import) -> None:
        if not (found := self.find(old)):
            return None
        statement, item, _ = found.at
        holder = item.parent
        if holder and holder.type == "named_imports" and holder.named_child_count == 1:
            item = holder
        is_list = holder and re.fullmatch("object|.*(?:variable|lexical)_declaration", holder.type)
        is_shared = holder and is_list and holder.named_child_count > 1
        if is_shared or sum(one.at.statement == statement for one in self.imports) > 1:
            return self.drop_item(item)
        block = statement.parent
        if block and block.type == "import_spec_list" and block.named_child_count == 1:
            statement = block.parent or statement
        elif block and block.type == "block" and sum(not one.is_extra for one in block.named_children) == 1:
            if not (block.parent and found.is_type and not block.parent.child_by_field_name("alternative")):
                return self.splice([(statement.start_byte, statement.end_byte, "pass")])
            statement = block.parent
        if not (place := self.file.source.place(statement.start_byte, statement.end_byte)).whole_lines:
            raise PatchError(f"The import at {self.where(statement)} shares its line with other code.")
        self.cut([place])
        return None

    def drop_item(self, item: Node) -> None:
        """From a list, with its comma, and with its line if it has one to itself."""
        start, stop, source = item.start_byte, item.end_byte, self.file.source
        is_joined = self.data[:start].rstrip().endswith(b"\\") or self.data.startswith(b";", stop)
        if (place := source.place(start, stop)).whole_lines and not is_joined:
            start, stop = source.starts[place.first - 1], source.starts[place.last]
        elif following := re.compile(rb"\s*,\s*(?=[^\s)\]}#/])").match(self.data, stop):
            stop = following.end()
        elif preceding := re.search(rb",[\s\\]*\Z", self.data[:start]):
            start = preceding.start()
        elif following := re.compile(rb"\s*,").match(self.data, stop):
            stop = following.end()
        self.splice([(start, stop, "")])

    def line_end(self, offset: int) -> int:
        return self.data.index(b"\n", offset - 1) + 1

    def margin(self, node: Node) -> str:
        start = self.file.source.line_start(node.start_byte)
        return self.data[start : start + self.file.source.indent_at(start)].decode()

    def resolve(self, one: Import, member: str = "") -> str:
        """The file that an import names, or for Go one of the package's. In Python, `member` may be a submodule."""
        name = f"python {one.source} {member or '*'}" if self.family == "python" else f"{self.family} {one.source}"
        return next(iter(self.tree.imports.files(name, self.path)), "") if one.source and self.family != "java" else ""

    def meant(self, one: Import) -> str:
        """Like `resolve`, but a relative import stands for a path even where the tree has no such file."""
        source = one.source
        if (found := self.resolve(one)) or not source.startswith("."):
            return found
        if self.family == "python":
            rest = source.lstrip(".")
            source = "../" * (len(source) - len(rest) - 1) + (rest.replace(".", "/") or "__init__") + ".py"
        return posixpath.normpath(folder_of(self.path) + source)


class Tree:
    """A project as it will be, once some files have been moved (old path to new) or made."""

    def __init__(self, resolver: Resolver, origin: str, moved: dict[str, str], made: Sequence[str] = ()) -> None:
        """`origin` is a file that code leaves."""
        self.resolver, self.origin, self.moved = resolver, origin, moved
        self.movers = {old: new for old, new in moved.items() if family(old)}  # a folder has other files too
        sources = self.sources = resolver.sources
        self.paths = {moved.get(path, path) for path in sources.index.files} | set(made)
        self.imports = imports.Resolver(imports.Paths(sources.index.folder, self.paths))
        self.modules = {path: Module(self, path, "") for path in made}
        self.unparsed: set[str] = set()  # files that may be users
        self.doubts: set[tuple[str, int, int]] = set()  # path, line and column
        self.hidden: dict[str, str] = {}  # names, each with a place that could no longer use it
        self.python_root: Path | None = None  # where absolute names start, once that has been needed
        self.modules |= {new: Module(self, new, old) for old, new in moved.items()}

    @cached_property
    def before(self) -> "Tree":
        tree = Tree(self.resolver, self.origin, {})
        tree.before = tree
        return tree

    def undo(self) -> None:
        for module in self.modules.values():
            module.set(module.old_data)
        self.doubts.clear()

    def module(self, path: str) -> Module:
        """By its old path or its new one."""
        if (path := self.moved.get(path, path)) not in self.modules:
            self.modules[path] = Module(self, path, path)
        return self.modules[path]

    def holding(self, *words: str) -> list[Module]:
        """The files of the origin's language that had any of the words."""
        sources, wanted = self.sources, family(self.origin)
        paths = {path for word in words for path in sources.mentioning(word) if family(path) == wanted}
        found = [path for path in sorted(paths) if any(sources.has_word(path, word) for word in words)]
        self.unparsed.update(path for path in found if sources.can_search(path) and not sources.file(path))
        return [self.module(path) for path in found if path not in self.unparsed]

    def parsed(self, path: str) -> File:
        if not self.sources.can_search(path):
            raise PatchError(f"Over {MAX_SEARCHED_BYTES >> 20} MB of code may use that, which is too much to check.")
        if not (file := self.sources.file(path)):
            raise PatchError(f"{path} could not be parsed, so what the move would do to it is not known.")
        return file

    def around(self, module: Module) -> Iterator[Module]:
        """The files to take its style from, as they were: itself, the origin, and the nearest others."""
        yield module.before
        yield self.before.module(self.origin)
        alike = (path for path in self.before.paths if family(path) == module.family)
        folders = folders_above(module.path)
        nearest = heapq.nsmallest(_MAX_EXAMPLES, alike, key=lambda path: (-sum(map(path.startswith, folders)), path))
        yield from map(self.before.module, nearest)
