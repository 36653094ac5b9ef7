"""Moves symbols and files where each file is a module that others import: in Python, JavaScript and TypeScript."""

import builtins
import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal

from tree_sitter import Node

from skimfold.core.errors import PatchError
from skimfold.core.outline import Symbol
from skimfold.core.wording import listed
from skimfold.references import values
from skimfold.references.loading import Loading
from skimfold.references.resolver import Resolver
from skimfold.references.rewriting import WORD, Module, Tree
from skimfold.references.scopes import LINK_KINDS, Want, holds
from skimfold.references.statements import Import, named
from skimfold.repo.folders import folder_of

_MAX_LISTED = 6
_MAX_INNER_IMPORTS = 8  # functions that get one of their own, to keep a cycle from breaking
_OWN_PLACE = re.compile(rb"\b(?:__file__|__dirname|__filename|import\.meta\.(?:url|dirname|filename|glob))\b")
_MEMBERS = ("attribute", "member_expression", "nested_type_identifier", "nested_identifier", "member_type")
_TYPES = ("interface_declaration", "type_alias_declaration")
_ENTRIES = ("__init__", "index")


def module_name(path: str) -> str:
    """The word that every import of a file has, unless it comes from inside the file's own package."""
    stem = posixpath.basename(path).partition(".")[0]
    return posixpath.basename(posixpath.dirname(path)) or stem if stem in _ENTRIES else stem


def _is_entry(path: str) -> bool:
    return posixpath.basename(path).partition(".")[0] in _ENTRIES


def _importers(tree: Tree, path: str, *words: str) -> list[Module]:
    """The files that may import a module."""
    if _is_entry(path):
        words += ("import", "require", "export")
    return tree.holding(*WORD.findall(module_name(path))[:1] or ["import", "require"], *words)


def move_files(resolver: Resolver, tree: Tree) -> list[str]:
    for old in tree.moved:
        if old.endswith("__init__.py"):
            raise PatchError(f"{old} stands for its whole package, which cannot be moved. Move its symbols instead.")
        _doubt_own_place(tree.module(old), tree.moved[old], [(0, len(tree.module(old).data))])
    users = [*map(tree.module, tree.moved), *(one for old in tree.moved for one in _importers(tree, old))]
    for module in dict.fromkeys(users):
        _follow_files(resolver, module)
        for old, new in tree.moved.items():
            _mend_strings(module, old, new, "")
    if failure := Loading(tree).new_failure():
        raise PatchError(f"That makes an import cycle: {failure.where} would need {failure.name} before it is defined.")
    return []


def _follow_files(resolver: Resolver, module: Module) -> None:
    """Makes each import name what it named before."""
    tree, before = module.tree, module.before
    has_moved = folder_of(module.path) != folder_of(module.old_path)
    splices, regrouped = [], []
    for one in before.imports:
        meant = before.resolve(one) or _beside(before, one.source)
        inner = before.resolve(one, one.imported) if one.imported else meant
        if module.family == "python" and inner in tree.moved and (inner != meant or not one.imported):
            regrouped.append((one, inner))
        elif meant in tree.moved or (has_moved and meant and one.source.startswith(".")):
            source = module.spell(tree.moved.get(meant, meant), one.source, meant)
            if module.family == "python" or module.resolve(one) != tree.moved.get(meant, meant):
                splices.append((one.at.source.start_byte, one.at.source.end_byte, source))
    added = []
    for one, old in regrouped:  # the import binds the module's own name, which changes
        nodes = [
            node
            for node in _module_names(resolver, before, old)
            if before.file.spelling(node).partition(".")[0] == one.local
        ]
        new, qualifier = _whole_module(module, tree.moved[old], one)
        is_passed_on = not nodes or _is_entry(module.path) or any(before.file.region(node, "import") for node in nodes)
        if " as " in one.text or (qualifier != one.text and (is_passed_on or _is_taken(module, new))):
            if one.local != one.text and " as " not in one.text and (nodes or _is_taken(module, new)):
                raise PatchError(f"The name {new.local} is taken in {module.path}. Choose another path.")
            if one.local == one.text or " as " in one.text:
                new = new._replace(local=one.local, text=f"{new.imported or new.source} as {one.local}")
        else:
            splices += [(node.start_byte, node.end_byte, qualifier) for node in nodes]
        added.append((one, new))
    module.splice(splices)
    for one, new in added:
        source = next((text for start, _, text in splices if start == one.at.source.start_byte), one.source)
        module.replace(one._replace(source=source), new)


def _beside(module: Module, source: str) -> str:
    """The path that a relative import stands for, where no file of the tree has it."""
    if not source.startswith("."):
        return ""
    if module.family == "python":
        rest = source.lstrip(".")
        source = "../" * (len(source) - len(rest) - 1) + (rest.replace(".", "/") or "__init__") + ".py"
    return posixpath.normpath(folder_of(module.path) + source)


def _module_names(resolver: Resolver, module: Module, path: str) -> Iterator[Node]:
    """The expressions that spell a Python module's own name: `cart` or `shop.cart`."""
    for _, node in module.file.occurrences(module_name(path)):
        is_member = "member" in module.file.roles(node)
        whole = node.parent if is_member and node.parent else node
        is_import = any(holds(one.at.statement, node) for one in module.imports)
        if not is_import and _is_module(resolver, module, whole, path):
            yield whole


def _is_module(resolver: Resolver, module: Module, node: Node, path: str) -> bool:
    found = resolver.value(module.file, node)
    return any(isinstance(one, values.Module) and one.scope and one.scope.file.path == path for one in found)


def _whole_module(module: Module, path: str, like: Import) -> tuple[Import, str]:
    """An import of a module itself in the style of another, and the way to refer to it."""
    name, source = module_name(path), module.spell(path, like.source, module.before.resolve(like))
    if module.family == "script":
        name = re.sub(r"\W+(\w?)", lambda found: found[1].upper(), name)
        text = name if like.verb == "require" else f"* as {name}"
        return like._replace(source=source, imported="", local=name, text=text, is_listed=False, nodes=None), name
    package = source.removesuffix(name)
    if package and (like.imported or " as " in like.text) and source.endswith(name):
        return named(package.removesuffix(".") if package.strip(".") else package, name, like.is_type), name
    source = ".".join(module.tree.dotted(path))
    return Import(source, "", source.partition(".")[0], source, is_type=like.is_type), source


def _is_taken(module: Module, new: Import) -> bool:
    is_there = any(
        one[:3] == new[:3] or (one.local == new.local and "." in one.text + new.text) for one in module.imports
    )
    return not is_there and any(module.bare(new.local))


def _mend_strings(module: Module, old: str, new: str, name: str) -> None:
    """Such as what `mock.patch` takes. A dotted name from the top of a package can mean nothing else."""
    if module.family != "python":
        return
    was, now = (
        ".".join(filter(None, [*tree.dotted(path), name]))
        for tree, path in ((module.tree.before, old), (module.tree, new))
    )
    if was.count(".") and not was.endswith(".py"):
        found = re.finditer(rb"""(?<=["'])""" + re.escape(was.encode()) + rb"""(?=[\w.:]*["'])(?!\w)""", module.data)
        module.splice((*one.span(), now) for one in found)


def _doubt_own_place(module: Module, target: str, extents: Sequence[tuple[int, int]]) -> None:
    for extent in extents if folder_of(module.old_path) != folder_of(target) else ():
        for found in _OWN_PLACE.finditer(module.data, *extent):
            module.doubt(found.start())


def move_symbols(resolver: Resolver, tree: Tree, target: str, symbols: list[Symbol]) -> list[str]:
    return _Move(resolver, tree, target, symbols).make()


class _Move:
    def __init__(self, resolver: Resolver, tree: Tree, target: str, symbols: list[Symbol]) -> None:
        self._resolver, self._tree = resolver, tree
        self._source, self._target = tree.module(tree.origin), tree.module(target)
        self._old, self._is_python = self._source.before, self._source.family == "python"
        self._names = list(dict.fromkeys(symbol.name for symbol in symbols))
        self._symbols = symbols
        self._weaker: list[Import] = []
        self._extents = [self._old.extent(symbol.place) for symbol in symbols]
        self._users = [one for one in _importers(tree, tree.origin, *self._names) if one is not self._source]
        self._verb: Literal["import", "require"] = (
            "require" if any(one.verb in ("require", "exports") for one in self._old.imports) else "import"
        )
        if any(one.verb in ("import", "export") for one in self._old.imports):
            self._verb = "import"

    def make(self) -> list[str]:
        source, target = self._source, self._target
        self._check_forms()
        _doubt_own_place(source, target.path, self._extents)
        words = dict.fromkeys(WORD.findall(b"".join(self._old.data[slice(*one)] for one in self._extents).decode()))
        needed = [word for word in words if word not in self._names and any(map(self._is_moved, self._old.uses(word)))]
        imports, own = self._sort_out(needed)
        self._check_shared_state(own)
        exports = {name: _exported_as(self._old, name) for name in self._names}
        offered = {word: name for name, words in exports.items() for word in words}
        for user in self._users:
            self._mend_user(user, offered)
        self._carry(exports)
        for one in imports:
            self._import_too(one)
        crossing = [(source, self._taken_from(target, name, source)) for name in self._names if source.is_used(name)]
        crossing += [
            (source, self._taken_from(target, name, source)) for name in self._names if self._is_registered(name)
        ]
        crossing += [(target, self._taken_from(source, name, target)) for name in own]
        self._prune(source, needed)
        notes = self._link(crossing, own)
        self._pass_on(offered)
        for user in (*self._users, source, target):
            for name in (name for name in self._names if not any(one.local == name for one in source.imports)):
                _mend_strings(user, source.path, target.path, name)
        return notes

    def _is_moved(self, node: Node) -> bool:
        return any(start <= node.start_byte < stop for start, stop in self._extents)

    def _check_forms(self) -> None:
        old, target = self._old, self._target
        for module in (old, target):
            if module.tokens.markup or module.path.endswith((".pyi", ".d.ts")):
                raise PatchError(f"{module.path} is a component or a stub, which can only move as a whole file.")
        if not (self._is_python or old.imports or re.search(rb"(?m)^export\b", old.data) or old.path.endswith(".mjs")):
            raise PatchError(f"{old.path} has no import or export, so it may be a script whose names are global.")
        is_commonjs = target.path.endswith(".cjs") or any(one.verb in ("require", "exports") for one in target.imports)
        is_esm = target.path.endswith(".mjs") or any(one.verb in ("import", "export") for one in target.imports)
        if not self._is_python and (is_esm if self._verb == "require" else is_commonjs and not is_esm):
            raise PatchError(f"One of {old.path} and {target.path} is CommonJS, and the other is not.")
        for node in old.tokens.root.named_children:
            if not node.is_extra and any(node.start_byte < start < node.end_byte for start, _ in self._extents):
                raise PatchError(
                    f"The definition is inside the statement at {old.where(node)}, so it cannot move alone."
                )
        for name, bindings in old.file.module.names.items():
            inside = [self._is_moved(one.node) for one in bindings]
            if any(inside) and (name not in self._names or not all(inside)):
                raise PatchError(f"{name} is defined both with what moves and apart from it, in {old.path}.")
        for name in self._names:
            if name not in old.file.module.names:
                raise PatchError(f"{name} is not declared as a name of {old.path}, so it cannot be imported.")
            self._require_free(name)

    def _meaning(self, module: Module, word: str) -> set[object]:
        """What a word means at the top of a file before the move, in a form that two files can share."""
        file = module.before.file
        return {
            (one.bindings[0].file.path, one.bindings[0].name)
            if isinstance(one, values.Reference)
            else one.scope and one.scope.file.path
            if isinstance(one, values.Module)
            else one
            for one in self._resolver.names.lookup(file.module, len(file.source.data), Want(word))
        }

    def _require_free(self, word: str) -> bool:
        """Says whether the target has the word already, with the meaning that the moved code needs."""
        before = self._target.before
        is_bound = word in before.file.module.names
        is_relevant = (
            is_bound or before.uses(word) or (before.file.module.stars and word not in self._old.file.module.names)
        )
        if is_relevant and self._meaning(self._source, word) != self._meaning(self._target, word):
            raise PatchError(f"{word} means something else in {self._target.path}. Rename one, or choose another file.")
        return is_bound

    def _sort_out(self, needed: list[str]) -> tuple[list[Import], list[str]]:
        """The imports that the moved code needs, and the names that it needs of the file that it leaves."""
        old, own = self._old, []
        code = b"".join(old.data[slice(*one)] for one in self._extents)
        imports = [one for one in old.imports if one.source == "__future__" and re.search(rb"\w: *\w|->", code)]
        for word in [*needed, *(["React"] if re.search(rb"/>|</", code) and not self._is_python else [])]:
            top = [one for one in old.imports if one.local == word and one.source and one.verb == self._verb]
            top = [
                one for one in top if one.at.statement.parent == old.tokens.root or (self._is_python and one.is_type)
            ]
            is_there, bindings = self._require_free(word), old.file.module.names.get(word, [])
            if top and len(top) == len(bindings):
                dotted = [one for one in top if "." in one.text and " " not in one.text]
                fitting = [one for one in dotted if one.text.encode() in code] + [
                    one for one in top if one not in dotted
                ]
                if not is_there or dotted or self._drop_weaker(top[0]):
                    imports += fitting or top
            elif bindings:
                own += [word] if not is_there or self._drop_weaker(named("", word)) else []
            elif not is_there and old.file.module.stars and self._is_python and not hasattr(builtins, word):
                imports += [one for one in old.imports if one.imported == "*"]
        return imports, own

    def _drop_weaker(self, needed: Import) -> bool:
        """An import for the type checker alone gives way to a real one."""
        weaker = [one for one in self._target.imports if one.local == needed.local and one.is_type_only]
        self._weaker += weaker if not needed.is_type_only else []
        return bool(weaker) and not needed.is_type_only

    def _check_shared_state(self, own: list[str]) -> None:
        """An import copies a variable, or may not assign to it."""
        old = self._old
        for word in (*self._names, *own):
            uses = old.uses(word)
            is_split = word in own or not all(map(self._is_moved, uses))
            changes = [(old, node) for node in uses if _is_assigned(old, node)]
            if word in own and not self._is_python and self._verb == "import":  # an import follows its variable
                changes = [one for one in changes if self._is_moved(one[1])]
            for user in self._users if is_split and word.encode() else ():
                members = self._members(user, word) if word.encode() in user.data else []
                changes += [(user, node) for node in members if _is_assigned(user.before, node)]
                quoted = rf"""{re.escape(module_name(old.path))}(?:\.|,\s*["']){re.escape(word)}["']""".encode()
                for found in re.finditer(quoted, user.data):  # a test's stand-in would no longer be seen
                    user.doubt(found.start())
            if changes and is_split:
                module, node = changes[0]
                raise PatchError(f"{word} is assigned at {module.where(node)}, so it must stay with all that uses it.")

    def _members(self, user: Module, word: str) -> list[Node]:
        """Each `util.levy`, where `util` is the module that code leaves."""
        before, found = user.before, []
        for _, node in before.file.occurrences(word):
            role = before.file.roles(node).get("member")
            is_import = any(holds(one.at.statement, node) for one in before.imports if one.verb != "call")
            if (
                role
                and "object" in role
                and not is_import
                and _is_module(self._resolver, before, role["object"][0], self._old.path)
            ):
                if not node.parent or node.parent.type not in _MEMBERS:
                    raise PatchError(
                        f"{user.where(node)} takes {word} from its module in a form that cannot be mended."
                    )
                found.append(node.parent)
        return found

    def _mend_user(self, user: Module, offered: dict[str, str]) -> None:
        before, target = user.before, self._target
        ours = [one for one in before.imports if before.resolve(one, one.imported) == self._old.path]
        members = [(node, word) for word in offered for node in self._members(user, word)]
        splices, added = [], []
        for node, word in members:
            root = before.file.spelling(node).partition(".")[0]
            near = [one for one in before.imports if one.local == root and holds(one.at.statement.parent or node, node)]
            like = next(iter(near[::-1] or [one for one in before.imports if one.local == root]), None)
            if user is target:
                splices.append((node.start_byte, node.end_byte, offered[word]))
                continue
            if not like:
                raise PatchError(f"{user.where(node)} reaches {word} in a way that cannot be mended.")
            new, qualifier = _whole_module(user, target.path, like)
            if _is_taken(user, new) or qualifier in ("default", "new", "class"):
                new, qualifier = named(user.spell(target.path, like.source, self._old.path), word), ""
                new = new._replace(verb=like.verb)
                if _is_taken(user, new) and not any(one.local == word for one in ours):
                    raise PatchError(f"{user.path} has no free name for an import of {target.path}.")
            splices.append((node.start_byte, node.end_byte, f"{qualifier}.{word}".lstrip(".")))
            added.append((new, like))
        user.splice(splices)
        for new, like in added:
            user.add(new, like)
        for one in ours:
            spelled = user.spell(target.path, one.source, self._old.path)
            if one.imported in offered and user is target and one.verb != "export":
                if one.local != offered[one.imported]:
                    raise PatchError(f"{target.path} imports {one.imported} under another name, {one.local}.")
            elif one.imported in offered and user is target:
                user.replace(one, one._replace(source="") if one.local != one.imported else None)
            elif one.imported in offered and not (
                _is_entry(self._old.path) and not self._is_python and one.source[0] != "."
            ):
                user.replace(one, one._replace(source=spelled))
            elif one.imported == "*" and user is not target:
                self._mend_star(user, one, spelled, [word for word in offered if word != "default"])
            elif not one.imported and (one.verb == "export" or one.text in ("import", "require")):
                if one.verb == "export" or "default" in offered or any(word.encode() in user.data for word in offered):
                    self._unmendable(user, one, offered)
            elif one.verb == "call":
                user.doubt(one.at.source.start_byte)
        for one in before.imports if user is target else ():
            if one.local in self._names and one.source and one.verb != "export":
                user.drop(one)
        self._prune(user, [before.file.spelling(node).partition(".")[0] for node, _ in members])

    def _unmendable(self, user: Module, one: Import, offered: dict[str, str]) -> None:
        if offered and not _is_entry(self._old.path):
            raise PatchError(
                f"{user.where(one.at.statement)} takes {self._old.path} as a whole, in a form that cannot be mended."
            )

    def _mend_star(self, user: Module, star: Import, spelled: str, words: list[str]) -> None:
        """A star import may hand names on, so those that it brought stay at hand."""
        has_both = any(one.imported == "*" and user.resolve(one) == self._target.path for one in user.imports)
        if has_both and not self._is_python:
            return
        listing = re.search(rb"(?ms)^__all__.*?[\])]", self._old.data)
        for word in words:
            is_starred = not self._is_python or (word.encode() in listing[0] if listing else word[0] != "_")
            if is_starred and word not in user.file.module.names:
                new = named(spelled, word, star.is_type or self._is_type(word))
                user.add(new._replace(verb=star.verb), star)

    def _is_type(self, name: str) -> bool:
        return (
            all(one.declaration.type in _TYPES for one in self._old.file.module.names.get(name, ()) or ())
            and name in self._old.file.module.names
        )

    def _carry(self, exports: dict[str, list[str]]) -> None:
        source, target = self._source, self._target
        for one in self._weaker:
            target.drop(one)
        if folder_of(source.path) != folder_of(target.path):
            inner = [one for one in source.imports if one.source.startswith(".") and self._is_moved(one.at.source)]
            meant = [(one, source.resolve(one) or _beside(source, one.source)) for one in inner]
            source.splice(
                (one.at.source.start_byte, one.at.source.end_byte, target.spell(path, one.source, path))
                for one, path in meant
            )
        code = source.cut([symbol.place for symbol in self._symbols])
        if not target.data:
            target.set(self._old.common_header())
        if any(word in _offered_by(target.before) - set(self._names) for words in exports.values() for word in words):
            raise PatchError(f"{target.path} has an export of that name already.")
        target.paste(self._place_in_target(code), code)
        for one in [one for one in source.imports if not one.source and one.imported in self._names]:
            source.drop(one)
            target.add(one)
        for name in self._names if self._is_python and not _is_entry(source.path) else ():
            for node in [node for node in source.uses(name) if source.file.region(node, "import")][:1]:  # `__all__`
                string = source.tokens.root.named_descendant_for_byte_range(node.start_byte - 1, node.end_byte + 1)
                if string and string.parent and string.parent.named_child_count > 1:
                    source.drop_item(string)

    def _place_in_target(self, code: bytes) -> int:
        """At the end, or before the code that uses it, but after what it uses."""
        target = self._target
        statements = [node for node in target.tokens.root.named_children if not node.is_extra]
        uses = [
            node.start_byte
            for name in self._names
            for node in target.uses(name)
            if not target.file.region(node, "import")
        ]
        uses += [found.start() for found in re.finditer(rb"(?m)^(?:if __name__|module\.exports\b)", target.data)]
        names, words = target.file.module.names, set(WORD.findall(code.decode()))
        lowest = max((one.node.start_byte for word in words for one in names.get(word, ())), default=0)
        lowest = max(
            [lowest, *(one.at.statement.start_byte for one in target.imports if one.is_type or one in target.peers())]
        )
        for above, node in pairwise(statements):
            if node.end_byte > min(uses, default=len(target.data)) and node.start_byte > lowest:
                return target.line_end(above.end_byte)
        return len(target.data)

    def _import_too(self, one: Import) -> None:
        old, target = self._old, self._target
        meant = old.resolve(one) or _beside(old, one.source)
        if meant == target.path and one.imported and old.resolve(one, one.imported) == meant:
            if one.imported != "*":
                raise PatchError(f"{old.path} imports {one.imported} from {target.path} as {one.local}.")
            return
        if one.source.startswith(".") and folder_of(old.path) != folder_of(target.path):
            one = one._replace(source=target.spell(meant, one.source, meant))
        target.add(one._replace(nodes=None))

    def _taken_from(self, giver: Module, name: str, taker: Module) -> Import:
        """An import of a name, which is exported for that if need be."""
        if not _exported_as(giver, name):
            _export(giver, name, self._verb == "require")
        word = min(_exported_as(giver, name), key=lambda word: word != name)
        text = (
            name if word in (name, "default") else f"{word}: {name}" if self._verb == "require" else f"{word} as {name}"
        )
        return Import(taker.spell(giver.path), word, name, text, self._verb, self._is_type(name), word != "default")

    def _is_registered(self, name: str) -> bool:
        """Whether a decorator such as `@app.route` hands it to some object, so that it must still be loaded."""
        lines = b"".join(
            self._old.data[slice(*self._old.extent(place))]
            for one in self._symbols
            if one.name == name
            for place in one.decorators
        )
        owners = [word.decode() for word in re.findall(rb"(?m)^@(\w+)\.", lines)]
        return any(
            isinstance(one, tuple) and type(one) is tuple
            for word in owners
            for one in self._meaning(self._source, word)
        )

    def _prune(self, module: Module, words: list[str]) -> None:
        """Drops the imports that the move left unused, unless another file takes the name from this one."""
        had_guard = module.before.is_used("TYPE_CHECKING")
        for word in dict.fromkeys(
            [*words, *(["React"] if module.before.is_used("React") else []), *(["TYPE_CHECKING"] if had_guard else [])]
        ):
            found = [
                one for one in module.imports if one.local == word and one.source and one.verb in ("import", "require")
            ]
            found = [one for one in found if one.text != f"{word} as {word}"]
            if found and not module.is_used(word) and not self._is_handed_on(module, word):
                for one in found:
                    module.drop(one)

    def _is_handed_on(self, module: Module, word: str) -> bool:
        if not self._is_python:
            return False
        through = re.compile(rf"""\b{re.escape(module_name(module.path))}(?:\.|,\s*["']){word}\b""".encode())
        for other in (one.before for one in self._tree.holding(word) if one is not module):
            if _is_entry(module.path) or module_name(module.path).encode() in other.data:
                takes = (
                    one
                    for one in other.imports
                    if one.imported == word or (one.imported == "*" and word not in other.file.module.names)
                )
                if through.search(other.data) or any(other.resolve(one) == module.path for one in takes):
                    return True
        return _is_entry(module.path) and any(module.resolve(one) for one in module.imports if one.local == word)

    def _link(self, crossing: list[tuple[Module, Import]], own: list[str]) -> list[str]:
        """Makes the two files import from each other. In Python, a cycle is avoided by importing inside functions."""
        source, target, loading = self._source, self._target, Loading(self._tree)
        saved, failures = (source.data, target.data), []
        for late in (None, target, source) if self._is_python else (None,):
            source.set(saved[0])
            target.set(saved[1])
            waiting = [one for module, one in crossing if module is late]
            if late and not (
                waiting and _import_late(late, waiting, [one for one in self._names if self._is_registered(one)])
            ):
                continue
            for module, one in crossing:
                if module is not late:
                    module.add(one)
            if not (failure := loading.new_failure()):
                names = listed([one.local for one in waiting], _MAX_LISTED)
                return [f"{late.path} imports {names} where it uses them, to avoid an import cycle"] if late else []
            failures.append(failure)
        advice = f"Move {listed(own, _MAX_LISTED)} too, as edits of one call, or choose" if own else "Choose"
        raise PatchError(
            f"That makes an import cycle between {source.path} and {target.path}, in which {failures[0].name} "
            f"would be needed before it is defined. {advice} another file."
        )

    def _pass_on(self, offered: dict[str, str]) -> None:
        """A package's entry keeps offering what it did, since its users may be outside the tree."""
        source = self._source
        for word, name in offered.items() if _is_entry(source.path) and not self._is_python else ():
            new = named(source.spell(self._target.path), word, self._is_type(name))
            source.add(new._replace(verb="export"))
        if source.path.endswith((".ts", ".tsx")) and not re.search(rb"(?m)^(?:import|export)\b", source.data):
            source.paste(len(source.data), b"export {};\n")


def _is_assigned(module: Module, node: Node) -> bool:
    holder = node.parent
    if not holder:
        return False
    if holder.type in ("global_statement", "update_expression", "delete_statement"):
        return True
    return "assignment" in holder.type and holder.child_by_field_name("left") == node


def _declarations(module: Module, name: str) -> list[Node]:
    """The top-level statements that declare a name."""
    bindings = [one for one in module.file.module.names.get(name, ()) if one.kind not in LINK_KINDS]
    return list(dict.fromkeys(list(module.file.ancestors(one.node))[-2] for one in bindings))


def _exported_as(module: Module, name: str) -> list[str]:
    if module.family == "python":
        return [name]
    direct = [node for node in _declarations(module, name) if node.type == "export_statement"]
    words = ["default" if any(child.type == "default" for child in node.children) else name for node in direct]
    return list(dict.fromkeys(words + [one.local for one in module.imports if not one.source and one.imported == name]))


def _offered_by(module: Module) -> set[str]:
    return set(module.file.exports)


def _export(module: Module, name: str, is_commonjs: bool) -> None:
    listing = next((one for one in module.imports if not one.source and one.is_listed), None)
    if is_commonjs and not listing and re.search(rb"\bexports\b", module.data):
        if re.search(rb"\bmodule\.exports\s*=", module.data):
            raise PatchError(f"{module.path} assigns to module.exports in a form that cannot take {name}.")
        module.add(Import("", name, name, f"exports.{name} = {name}", "exports"))
    elif is_commonjs or not (declarations := _declarations(module, name)):
        module.add(Import("", name, name, name, "exports" if is_commonjs else "export", is_listed=True))
    else:
        starts = [
            next(child for child in node.children if child.type != "decorator").start_byte for node in declarations
        ]
        module.splice((start, start, "export ") for start in starts)


def _import_late(module: Module, imports: list[Import], registered: list[str]) -> bool:
    """Imports names inside the functions that use them, or for the type checker. False if one is needed sooner."""
    file, inner, typed = module.file, dict[Node, dict[Import, None]](), dict[Import, None]()
    is_lazy = any(one[:2] == ("__future__", "annotations") for one in module.imports)
    for one in imports:
        for node in module.uses(one.local):
            place = file.root.named_descendant_for_byte_range(*node.byte_range)
            around = list(file.ancestors(place))
            functions = [up for up in around if up.type == "function_definition"]
            body = functions[-1].children[-1] if functions else None
            if body and holds(body, node) and body.start_point.row > functions[-1].start_point.row:
                inner.setdefault(body, {})[one] = None
            elif functions and any(up.type == "type" for up in around) and (is_lazy or place != node):
                # A framework's decorator may look the annotation up.
                if functions[-1].parent and re.search(
                    r"(?m)^\s*@[\w.]+\(", file.spelling(functions[-1].parent).partition("def ")[0]
                ):
                    return False
                typed[one] = None
            else:
                return False
    if len(inner) > _MAX_INNER_IMPORTS or any(one.local in registered for one in imports):
        return False
    splices = []
    for body, wanted in inner.items():
        code = [child for child in body.named_children if not child.is_extra]
        has_doc = len(code) > 1 and code[0].type == "expression_statement" and code[0].children[0].type == "string"
        offset = module.line_end(code[0].end_byte if has_doc else (body.prev_sibling or body).end_byte)
        line = (
            f"{module.margin(code[0])}from {imports[0].source} import {', '.join(sorted(one.text for one in wanted))}\n"
        )
        splices.append((offset, offset, line if module.data.startswith(b"\n", offset) else f"{line}\n"))
    module.splice(splices)
    for one in typed:
        module.add(one._replace(is_type=True))
    return True
