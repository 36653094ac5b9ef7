"""Moves whole files of Python, JavaScript and TypeScript, and mends the code that names a module."""

import posixpath
import re
from collections.abc import Iterable, Iterator

from tree_sitter import Node

from skimfold.core.errors import PatchError
from skimfold.references import values
from skimfold.references.scopes import holds
from skimfold.repo.folders import folder_of, folders_above
from skimfold.tools.patch.move.loading import new_failure
from skimfold.tools.patch.move.rewriting import WORD, Module, Splice, Tree, family
from skimfold.tools.patch.move.spelling import dotted, spell
from skimfold.tools.patch.move.statements import Import, named

_OWN_PLACE = re.compile(
    rb"(?<![\w'\"])(?:__file__|__dirname|__filename|import\.meta\.(?:url|dirname|filename|glob)|globals(?=\(\)))\b"
)
_OTHER_PATHS = re.compile(
    rb"""(?:declare module |new URL\(|<reference path=|\bimport\(|@import .* from )["']([.@~#$][^"'\n]*[^"'/\n])["']"""
)


def module_name(path: str) -> str:
    """The word that every import of a file has, unless it comes from inside the file's own package."""
    folder, name = posixpath.split(path)
    return (is_entry(path) and posixpath.basename(folder)) or name.partition(".")[0]


def is_entry(path: str) -> bool:
    return posixpath.basename(path).partition(".")[0] in ("__init__", "index")


def importers(tree: Tree, path: str) -> list[Module]:
    """The files that may import a module."""
    words = [] if is_entry(path) else WORD.findall(module_name(path))[:1]
    return tree.holding(*words or ("import", "require", "export"))


def is_public(tree: Tree, path: str) -> bool:
    """Whether a file is a way into its package, which code outside the tree may take."""
    manifests = (tree.sources.paths.read(f"{folder}package.json") for folder in folders_above(path))
    entry = rf'"(?:main|module|types|import|require|default|\.[^"]*)": *"(?:[^"]*/)?{re.escape(module_name(path))}\.'
    return is_entry(path) or (family(path) == "script" and bool(re.search(entry, next(filter(None, manifests), ""))))


def doubt_aliases(user: Module, path: str) -> None:
    """A bundler may know aliases that we do not, so an import that leads nowhere may mean the file."""
    for one in user.before.imports if user.family == "script" and user.old_path else ():
        head, _, name = one.source.rpartition("/")
        is_alike = head and name.partition(".")[0] == module_name(path) and (head[0] != "." or "?" in name)
        if is_alike and not user.before.resolve(one) and (not head[0].isalnum() or posixpath.basename(head) in path):
            user.doubt(one.at.source.start_byte)


def move_files(tree: Tree) -> None:
    for old, new in tree.movers.items():
        doubt_own_place(tree.module(old), new, [(0, len(tree.module(old).data))])
    users = [*map(tree.module, tree.movers), *(one for old in tree.moved for one in importers(tree, old))]
    for module in dict.fromkeys(users):
        _follow_files(module)
    for old, new in tree.movers.items():
        mend_strings(importers(tree, old), old, new)
        for module in importers(tree, old):
            doubt_aliases(module, old)
    if name := new_failure(tree, {}):
        raise PatchError(f"That makes an import cycle, in which {name} would be needed before it is defined.")


def _follow_files(module: Module) -> None:
    """Makes each import name what it named before."""
    moved, before = module.tree.moved, module.before
    splices, renamed, kept = [], [], set()
    for one in before.imports:
        meant, inner = before.meant(one), before.resolve(one, one.imported)
        respelled = one
        if meant in moved or (one.source.startswith(".") and module.path != module.old_path):
            goal = moved.get(meant, meant)
            is_right = module.family == "script" and module.meant(one) == goal
            if not is_right and (one.imported or module.family == "script"):
                respelled = one._replace(source=spell(module, goal, one.source, meant))
                splices.append((*one.at.source.byte_range, respelled.source))
        if module.family == "python" and inner in moved and (inner != meant or not one.imported):
            # It binds the module's own name, which changes unless other files may take it from this one.
            new, uses = _whole_module(module, moved[inner], one)[0], before.uses(one.local)
            is_passed_on = not uses or is_entry(module.path) or in_all(before, one.local)
            is_needed = " as " in one.text or is_passed_on or _is_taken(module, new)
            if is_needed and one.text.split()[-1] == one.local and new.text != one.local:
                new = new._replace(local=one.local, text=f"{new.text} as {one.local}")
                kept.add(one.local)
            renamed.append((respelled, new))
    for span, one in other_paths(before):
        if module.meant(one) != (goal := moved.get(meant := before.meant(one), meant)):
            splices.append((*span, spell(module, goal, one.source, meant)))
    spelled = [(node, new) for old, new in moved.items() for node in _module_names(before, old)]
    wholes = {node for node, _ in spelled}  # `shop.cart`, and not `shop` in it too
    spelled = [one for one in spelled if one[0].parent not in wholes]
    added = requalify(module, [one for one in spelled if before.file.spelling(one[0]) not in kept], splices)
    for old_import, new in renamed:
        module.replace(old_import, new)
        if (root := old_import.local) not in module.file.module.names and module.is_used(root):
            module.add(Import(root, "", root, root))  # `import shop.cart` also brought `shop`
    for new, like in added:
        if all(new.key != other.key for _, other in renamed):
            module.add(new, like)


def other_paths(module: Module) -> list[tuple[tuple[int, int], Import]]:
    """Where a script names a file outside its imports, as in JSDoc."""
    known = {one.at.source.start_byte for one in module.imports}
    found = _OTHER_PATHS.finditer(module.data) if module.family == "script" else ()
    return [(one.span(1), named(one[1].decode(), "")) for one in found if one.start(1) not in known]


def _module_names(module: Module, path: str) -> Iterator[Node]:
    """The expressions that spell a Python module's own name: `cart` or `shop.cart`."""
    for _, node in module.file.occurrences(module_name(path)) if module.family == "python" else ():
        whole = node.parent if node.parent and "member" in module.file.roles(node) else node
        is_variable = values.references_in(module.tree.resolver.names.meaning(module.file, node))  # that holds it
        if not is_variable and is_module(module, whole, path):
            yield whole


def is_module(module: Module, node: Node, path: str) -> bool:
    """Outside the statements that import it."""
    imports = (one for one in module.imports if one.is_binding)
    if any(holds(one.at.statement if one.imported or one.verb == "import" else one.at.item, node) for one in imports):
        return False
    found = module.tree.resolver.value(module.file, node)
    return any(isinstance(one, values.Module) and one.scope and one.scope.file.path == path for one in found)


def requalify(module: Module, nodes: list[tuple[Node, str]], splices: list[Splice]) -> list[tuple[Import, Import]]:
    """Makes expressions stand for other modules. Gives each import that this takes, and the one that it is like."""
    added = []
    for node, path in nodes:
        root = module.before.file.spelling(node).partition(".")[0]
        near = [one for one in module.before.imports if one.local == root and one.is_binding]
        near = [one for one in near if holds(one.at.block, node)] or near
        if not near:
            raise PatchError(f"{module.where(node)} reaches its module in a form that cannot be mended.")
        new, qualifier = _whole_module(module, path, near[-1])
        if _is_taken(module, new) and node.parent and not module.tree.moved:  # the member's own name may be free
            node = node.parent
            qualifier = module.before.file.spelling(node.children[-1])
            new = named(spell(module, path, near[-1].source), qualifier)._replace(verb=near[-1].verb)
        if _is_taken(module, new):
            raise PatchError(f"The name {new.local} is taken in {module.path}, so it cannot be imported from {path}.")
        splices.append((*node.byte_range, qualifier))
        added.append((new, near[-1]))
    module.splice(splices)
    return added


def _whole_module(module: Module, path: str, like: Import) -> tuple[Import, str]:
    """An import of a module itself in the style of another, and the way to refer to it."""
    name, source = module_name(path), spell(module, path, like.source, module.before.resolve(like))
    if module.family == "script":
        name = re.sub(r"\W+(\w?)", lambda found: found[1].upper(), name)
        text = name if like.verb == "require" else f"* as {name}"
        return Import(source, "", name, text, like.verb, like.is_type), name
    if like.imported and source != name and source.endswith(name):
        package = source.removesuffix(name)
        return named(package[:-1] if package.strip(".") else package, name, like.is_type), name
    source = ".".join(dotted(module.tree, path))
    return Import(source, "", source.partition(".")[0], source, is_type=like.is_type), source


def _is_taken(module: Module, new: Import) -> bool:
    before = module.before
    for one in (one for one in before.imports if one.local == new.local):
        is_same_package = not one.imported and not new.imported and "." in one.text + new.text
        if is_same_package or one[:2] == new[:2] or before.resolve(one, one.imported) in module.tree.moved:
            return False
    return any(before.bare(new.local))


def mend_strings(modules: list[Module], old: str, new: str, *name: str) -> None:
    """As in `mock.patch`, a docstring or generated code. A dotted name from the top can mean nothing else."""
    if modules and family(old) == "python" and "." in (was := ".".join([*dotted(modules[0].tree.before, old), *name])):
        pattern = rb"""(?:(?<=["'`~])|(?<=["'>] from )|(?<=["']from ))%s(?!\w|\.py\b)(?=[\w.:]*(?:["'`]| import ))"""
        for module in (one for one in modules if was.encode() in one.data):
            found = re.finditer(pattern % re.escape(was.encode()), module.data)
            module.splice((*one.span(), ".".join([*dotted(module.tree, new), *name])) for one in found)


def doubt_own_place(module: Module, target: str, extents: Iterable[tuple[int, int]]) -> None:
    for found in (found for extent in extents for found in _OWN_PLACE.finditer(module.old_data, *extent)):
        if not module.tree.moved if found[0] == b"globals" else folder_of(module.old_path) != folder_of(target):
            module.doubt(found.start())


def in_all(module: Module, name: str) -> Node | None:
    """The string for a name in Python's `__all__`."""
    for use in module.uses(name) if module.family == "python" else ():
        string = module.file.root.descendant_for_byte_range(use.start_byte - 1, use.end_byte)
        if string and string.type == "string" and module.file.region(string, "import"):
            return string
    return None


def through(path: str, word: str) -> re.Pattern[bytes]:
    """`util.levy`, `"shop.util.levy"` or `util, "levy"`."""
    return re.compile(rf"""\b{re.escape(module_name(path))}(?:\.|,\s*["']){re.escape(word)}\b["']?""".encode())


def prune(module: Module, words: list[str]) -> None:
    """Drops the imports that the move left unused."""
    names = {one.local for one in module.imports} & {*words, "TYPE_CHECKING"} if words else set()
    for word in sorted(names, key=lambda word: (word in ("TYPE_CHECKING", "typing", "t"), word)):  # guards go last
        found = [one for one in module.imports if one.local == word and one.is_binding]
        found = [one for one in found if not _must_stay(module, one)]
        if found and module.is_used(word):  # of `import a.b` and `import a.c`, one may be left over
            dotted = [one for one in found if "." in one.text and len(found) > 1]
            texts = {one: one.text.encode() for one in dotted}
            found = [one for one, text in texts.items() if module.old_data.count(text) > 1 == module.data.count(text)]
        if found and module.before.is_used(word) and not is_taken_from(module, word):
            for one in found:
                module.drop(one)


def _must_stay(module: Module, one: Import) -> bool:
    """Whether an import is conditional, a function's own or a component's, or is marked as one that may be unused."""
    lines = module.data[one.at.statement.start_byte : module.line_end(one.at.statement.end_byte)]
    is_marked = one.text == f"{one.local} as {one.local}" or re.search(rb"noqa(?!:)|F401|unused-", lines)
    return bool(is_marked or module.file.markup or not (one.is_type or one.at.block == module.file.root))


def is_taken_from(module: Module, word: str) -> bool:
    """Whether other files use a name of a Python module's, which may be one that it imports."""
    if module.family != "python":
        return False
    if is_entry(module.path) and any(module.resolve(one) for one in module.imports if one.local == word):
        return True
    for other in (one.before for one in importers(module.tree, module.path) if word.encode() in one.old_data):
        imports = (one for one in other.imports if one.imported in (word, "*") and other.resolve(one) == module.path)
        is_taken = any(one.imported == word or word not in other.file.module.names for one in imports)
        if is_taken or through(module.path, word).search(other.data):
            return True
    return False


def is_program(module: Module) -> bool:
    """Whether a file does something when it is run, and no other imports it."""
    is_run = re.search(rb"(?m)^(?:if __name__|(?:await )?[\w.]+\()", module.old_data) and not is_entry(module.path)
    return bool(is_run) and not is_imported(module.tree.before, module.path)


def is_imported(tree: Tree, path: str, *others: Module) -> bool:
    users = (*others, *importers(tree, path))
    return any(user.resolve(one, one.imported) == path for user in users for one in user.imports)
