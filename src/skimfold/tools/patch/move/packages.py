"""Moves code where files share the names of their package: Go's symbols and files, and Java's files."""

import posixpath
import re
from collections.abc import Callable, Iterator

from tree_sitter import Node

from skimfold.core.errors import PatchError
from skimfold.core.outline import Symbol
from skimfold.core.text import Place
from skimfold.core.wording import listed
from skimfold.references.families import Families
from skimfold.references.scopes import LINK_KINDS, Binding, Want, holds, package_name, takes
from skimfold.references.values import Doubt, references_in
from skimfold.repo.folders import folder_of, folders_above
from skimfold.tools.patch.move.companions import Part, companions, names_of, parts_of
from skimfold.tools.patch.move.rewriting import WORD, Module, Tree
from skimfold.tools.patch.move.statements import Import

_MAX_LISTED = 12
_GO_CONDITIONS = re.compile(
    r"(?:_(?:aix|android|darwin|dragonfly|(?:free|net|open)bsd|illumos|ios|js|linux|plan9|solaris|wasip1|windows|zos))?"
    r"(?:_(?:386|amd64|arm|arm64|loong64|mips\w*|ppc64(?:le)?|riscv64|s390x|wasm))?(?:_test)?\.go$"
)
_GO_GROUP = re.compile(rb"(?m)^(?:const|var) \(\n[^`]*?^\)")
_JAVA_DECLARATION = re.compile("_declaration|enum_constant|program")


def _clause(module: Module) -> Node | None:
    """The name in a file's package clause."""
    clause = next((node for node in module.file.root.children if node.type.startswith("package_")), None)
    return clause and [node for node in clause.named_children if not node.is_extra][-1]


def _package_of(module: Module) -> str:
    return module.file.spelling(node) if (node := _clause(module)) else ""


def _in_folder(tree: Tree, folder: str, ending: str) -> list[Module]:
    """The files that were there."""
    return [tree.module(path) for path in sorted(tree.sources.paths.by_folder.get(folder, ())) if path.endswith(ending)]


def _meant(module: Module, node: Node) -> list[Binding]:
    meanings = module.tree.resolver.names.meaning(module.before.file, node)
    return [binding for one in references_in(meanings) for binding in one.bindings]


def _refuse_hidden(tree: Tree, advice: str) -> None:
    if names := [f"{word} ({place})" for word, place in tree.hidden.items()]:
        raise PatchError(f"Another package would use what is private: {listed(names, _MAX_LISTED)}. {advice}")


def _arity(binding: Binding) -> int | None:
    return len(binding.opens.parameters) if binding.opens else None


def _note_hidden(package: list[Module], side: Callable[[str, Node], object], hidden: list[Binding]) -> None:
    """Finds where what only its package may use would be used from another. `side` tells where a node will be."""
    by_name: dict[str, list[Binding]] = {}
    for binding in hidden:
        by_name.setdefault(binding.name, []).append(binding)
    for module in package:
        file, resolver = module.before.file, module.tree.resolver
        for word in filter(by_name.__contains__, module.before.words):
            for _, node in file.occurrences(word):
                across = [one for one in by_name[word] if side(one.file.path, one.node) != side(file.path, node)]
                if declared := file.bindings.get(node):  # it would stop overriding or implementing
                    bound = [one for one in across if declared.is_member and not _is_protected(one)]
                    bound = [one for one in bound if _arity(one) == _arity(declared)]
                    if any(Families(resolver).are_related(declared, one) for one in bound):
                        module.hide(word, node)
                elif across and (meant := _meant(module, node)):
                    receiver = file.roles(node).get("member", {}).get("object")
                    is_inherited = not receiver or file.spelling(receiver[0]) in ("this", "super")
                    if all(one in across and not (is_inherited and _is_protected(one)) for one in meant):
                        module.hide(word, node)
                elif across and Doubt.UNKNOWN in resolver.names.meaning(file, node):
                    module.doubt(node.start_byte)


class GoMove:
    """Of symbols, or without any, of the files that the tree has as moved."""

    def __init__(self, tree: Tree, target: str, symbols: list[Symbol]) -> None:
        self._tree, self._source, self._target = tree, tree.module(tree.origin), tree.module(target)
        self._old_folder, self._folder = folder_of(tree.origin), folder_of(target)
        self._package = _package_of(self._source)
        files = _in_folder(tree, self._old_folder, ".go")
        self._files = [one for one in files if _package_of(one) == self._package.removesuffix("_test")]
        self._along = self._companions([Part(self._source.before, symbol) for symbol in symbols])
        parts = [*(Part(self._source.before, symbol) for symbol in symbols), *self._along]
        self._pieces: dict[str, dict[Place, str]] = {part.module.path: {} for part in parts}
        for part in parts:
            self._pieces[part.module.path].update([_go_piece(part, parts)])
        self._needed: set[str] = set()  # of the package that the code leaves
        self._wanted: list[tuple[Module, Import]] = []

    def _companions(self, asked: list[Part]) -> list[Part]:
        """A type's methods in its file. To another package go all, and the private names that nothing else uses."""
        is_leaving = self._folder != self._old_folder
        files = [one.before for one in (self._files if is_leaving else [self._source])]
        parts = parts_of(one for one in files if _conditions(one) == _conditions(self._source))
        asked = asked or [one for found in parts.values() for one in found if one.module.path in self._tree.movers]
        methods = [one for name in names_of(asked) for one in parts.get(name, ()) if one.symbol.owner]
        private = {name: found for name, found in parts.items() if is_leaving and not name[0].isupper()}

        def uses(name: str) -> list[tuple[Module, Node]]:
            return [(one, node) for one in files if name.encode() in one.data for node, _ in _go_uses(one, {name})]

        found = methods + companions(asked + methods, private, uses)
        return [one for one in found if one.module.path not in self._tree.movers]

    def _is_moved(self, path: str, node: Node) -> bool:
        row = node.start_point.row + 1
        return path in self._tree.movers or any(one.first <= row <= one.last for one in self._pieces.get(path, ()))

    def make(self) -> list[str]:
        tree = self._tree
        self._check_forms()
        if self._folder != self._old_folder:
            self._cross_packages()
        for path, pieces in self._pieces.items():
            self._carry(tree.module(path), pieces)
        for module, new in self._wanted:
            name = _go_name(module, new)
            if any(one.source != new.source and _go_name(module, one) == name != "_" for one in module.imports):
                raise PatchError(f"{name} means another package in {module.path}.")
            module.add(new)
        changed = [module for module in tree.modules.values() if module.is_changed and module.family]
        for module in changed:
            prune_go(module)
        for module in changed if self._folder != self._old_folder else ():
            for one in module.imports:
                above, is_internal, _ = f"{one.source}/".rpartition("/internal/")
                if is_internal and not f"{_go_path(tree, folder_of(module.path))}/".startswith(f"{above}/"):
                    raise PatchError(f"{module.path} could not import the internal package {one.source}.")
            if chain := _cycle(module):
                more = f"Move {listed(sorted(self._needed), _MAX_LISTED)} too, as edits of one call, or keep"
                raise PatchError(f"That makes an import cycle: {chain}. {more if self._needed else 'Keep'} it here.")
        _refuse_hidden(tree, "Export that first with rename, or move its users too, as edits of one call.")
        names = names_of(self._along)
        return [f"{listed(names, _MAX_LISTED)} moved too, as nothing else needs that"] if names else []

    def _check_forms(self) -> None:
        tree, target = self._tree, self._target
        if any(
            (folder_of(old), folder_of(new)) != (self._old_folder, self._folder) for old, new in tree.movers.items()
        ):
            raise PatchError("One call moves Go files from one folder to one folder.")
        if not target.data:
            target.set(self._source.common_header())
        for old, new in (tree.movers | dict.fromkeys(self._pieces, target.path)).items():
            if _conditions(tree.before.module(old)) != _conditions(tree.module(new)):
                raise PatchError(f"{old} and {new} are not compiled under the same conditions: tests, systems or tags.")
        if self._folder == self._old_folder and target.old_data and _package_of(target) != self._package:
            raise PatchError(f"{target.path} is in the package {_package_of(target)}, and not in {self._package}.")
        for source in map(tree.module, self._pieces):
            for one in source.imports:
                # Go allows no unused import, so one that seems unused goes by some other name.
                if one.source == "C" or not (one.local == "_" or source.is_used(_go_name(source, one))):
                    raise PatchError(f"What {source.path} takes from import {one.text} cannot be told. Give it a name.")

    def _carry(self, source: Module, pieces: dict[Place, str]) -> None:
        target, code = self._target, b""
        for one in source.before.imports:
            uses = source.before.uses(_go_name(source, one))
            is_targets = source.resolve(one) and folder_of(source.resolve(one)) == self._folder
            if any(self._is_moved(source.path, node) for node in uses) and not is_targets:
                self._wanted.append((target, one))
        for place, keyword in sorted(pieces.items(), reverse=True):
            piece = source.cut([place])
            if keyword:
                piece = re.sub(rb"(?m)^\t", b"", piece, count=1 if b"`" in piece else 0)
                piece = re.sub(rb"(?m)^\t?(?!//)(\w+) *", keyword.encode() + rb" \1 ", piece, count=1)
                source.set(_GO_GROUP.sub(_realigned, source.data))
            code = target.joined(piece, code)
        if b"//go:embed" in code:
            self._wanted += [(target, one) for one in source.imports if one.text == '_ "embed"']
        if not _clause(target):
            target.paste(len(target.data), f"package {self._package}\n".encode())
        target.paste(len(target.data), code)

    def _cross_packages(self) -> None:
        """Qualifies the names that part company, and unqualifies those that meet."""
        tree, old_name, package = self._tree, self._package.removesuffix("_test"), self._files
        there = [one for one in _in_folder(tree, self._folder, ".go") if not _package_of(one).endswith("_test")]
        name = _package_of(there[0]) if there else re.sub(r"\W", "", package_name(_go_path(tree, self._folder)))
        is_whole = not there and all(one.old_path in tree.movers for one in package)
        is_same_name = self._folder.split("/")[-2:] == self._old_folder.split("/")[-2:]
        name = old_name if is_whole and (old_name == "main" or is_same_name) else name
        self._package = self._package.replace(old_name, name, 1)
        declared = [one for module in package for one in module.before.file.bindings.values()]
        top = [one for one in declared if one.scope.kind == "module" and one.kind not in LINK_KINDS and one.name != "_"]
        moved = {one.name for one in top if not one.is_member and self._is_moved(one.file.path, one.node)}
        taken = {word for module in there for word in module.file.module.names}
        if clash := moved & (taken if is_whole else taken | {"init", "main"}):
            raise PatchError(f"{min(clash)} cannot go to the package {name}: it is taken there, or is Go's own.")
        for twin in (one for one in top if one.name in moved - {"init"} and not one.is_member):
            if not self._is_moved(twin.file.path, twin.node):
                raise PatchError(f"{twin.name} is in {twin.file.path} too, for other builds. Move both files.")
        for method in (one for one in top if one.is_member):
            owner = re.findall(r"\w+", method.file.spelling(method.captures["owner"][0]))[0]
            if (owner in moved) != self._is_moved(method.file.path, method.node):
                raise PatchError(f"{owner}.{method.name} in {method.file.path} must stay with its type. Move the type.")
        for path in (*tree.movers, *self._pieces):
            if re.search(rb'//go:embed|import "C"', tree.module(path).data):
                raise PatchError(f"{path} embeds files or uses C, which ties it to its folder.")
        _note_hidden(package, self._is_moved, [one for one in declared if one.is_member and one.name[0].islower()])
        words = {one.name for one in top} | taken
        was, now = _go_path(tree, self._old_folder), _go_path(tree, self._folder)
        users = tree.holding(*moved, *WORD.findall(was)[-1:])
        for module in dict.fromkeys([*package, *map(tree.module, tree.movers), *users]):
            is_test = _package_of(module).endswith("_test")
            follows = [one for one in module.imports if is_whole and one.source == was]  # under its alias, if any
            splices = [(*one.at.source.byte_range, now) for one in follows]
            for node, binding in _go_uses(module, words if module in package else moved):
                user_goes = module in there or (self._is_moved(module.old_path, node) and not is_test)
                is_moved = self._is_moved(binding.file.path, binding.node)
                whole = node.parent if node.parent and "member" in module.before.file.roles(node) else node
                if user_goes and (is_moved or folder_of(binding.file.path) == self._folder):
                    splices += [(*whole.byte_range, self._bare(module, node))] if whole != node else []
                elif is_moved and follows and follows[0].text[0] != '"':
                    continue
                elif is_moved or (user_goes and whole == node):
                    home = (name, self._folder) if is_moved else (old_name, self._old_folder)
                    self._needed.update([] if is_moved else [binding.name])
                    splices.append((*whole.byte_range, self._qualified(module, node, *home)))
            if module.old_path in tree.movers and (clause := _clause(module)):
                splices.append((*clause.byte_range, f"{name}_test" if is_test else name))
            module.splice(splices)

    def _visible(self, module: Module, node: Node, word: str) -> list[Binding]:
        scope = module.before.file.scope_at(node.start_byte)
        found = references_in(self._tree.resolver.names.lookup(scope, node.start_byte, Want(word)))
        return [one.bindings[0] for one in found]

    def _bare(self, module: Module, node: Node) -> str:
        word = module.before.file.spelling(node)
        if any(one.scope.parent for one in self._visible(module, node, word)):
            raise PatchError(f"{word} means something else at {module.where(node)}.")
        return word

    def _qualified(self, module: Module, node: Node, package: str, folder: str) -> str:
        word, path = module.before.file.spelling(node), _go_path(self._tree, folder)
        is_leaving = self._is_moved(module.old_path, node)
        user = self._target if is_leaving and module.old_path in self._pieces else module
        if package == "main":
            raise PatchError(f"{module.where(node)} needs {word}, and cannot import it from a main package.")
        if not word[0].isupper():
            module.hide(word, node)
        new = next((one for one in user.imports if one.source == path), Import(path, "", package, f'"{path}"'))
        qualifier = package if new.text.startswith('"') else new.local
        if any(one.scope.parent or not is_leaving for one in self._visible(module, node, qualifier)):
            raise PatchError(f"The name {qualifier} is taken at {module.where(node)}, so it cannot stand for {path}.")
        self._wanted.append((user, new))
        return f"{qualifier}.{word}"


def _go_piece(part: Part, parts: list[Part]) -> tuple[Place, str]:
    """The lines that move for a symbol, and the keyword that they need if they leave a group."""
    source, place = part.module, part.symbol.place
    if not (group := source.statement_around(place)):
        return place, ""
    specs = [one for node in group.named_children for one in (node, *node.children) if one.type.endswith("_spec")]
    is_all = all(any(one.holds(source, spec) for one in parts) for spec in specs)
    # Constants that count with iota, or repeat the value above them, only make sense together.
    is_series = any(spec.type == "const_spec" and not spec.child_by_field_name("value") for spec in specs)
    if not (is_all or is_series or any(holds(group, node) for node in source.bare("iota"))):
        return place, group.children[0].type
    first = group
    while (above := first.prev_named_sibling) and above.is_extra and above.end_point.row + 1 == first.start_point.row:
        first = above
    return source.file.source.lines(first.start_byte, group.end_byte), ""


def _realigned(group: re.Match[bytes]) -> bytes:
    """As gofmt would have it, once the longest name of a paragraph has gone."""
    paragraphs = []
    for text in group[0].split(b"\n\n"):
        spare = min(map(len, re.findall(rb"(?m)^\t\w+ ( *)", text)), default=0)
        paragraphs.append(re.sub(rb"(?m)^(\t\w+ ) {%d}" % spare, rb"\1", text))
    return b"\n\n".join(paragraphs)


def _conditions(module: Module) -> tuple[object, ...]:
    """Under which a file is compiled."""
    return *_GO_CONDITIONS.findall(module.path), *re.findall(rb"(?m)^//go:build.*", module.data)


def prune_go(module: Module) -> None:
    for one in module.before.imports:
        if module.before.is_used(name := _go_name(module.before, one)) and not module.is_used(name):
            module.drop(one)
    if b"//go:embed" in module.old_data and b"//go:embed" not in module.data:
        module.drop(Import("embed", "", "_", '_ "embed"'))


def _go_name(module: Module, one: Import) -> str:
    """What a file calls a package that it imports."""
    path = module.resolve(one) if one.text[0] in '"`' else ""
    return (path and _package_of(module.tree.module(path)).removesuffix("main")) or one.local


def _go_path(tree: Tree, folder: str) -> str:
    for above in folders_above(f"{folder}-"):
        if found := re.search(r'(?m)^module\s+"?([^\s"]+)', tree.sources.paths.read(f"{above}go.mod")):
            if tree.origin.startswith(above):
                return posixpath.join(found[1], folder[len(above) :]).rstrip("/")
            break
    raise PatchError(f"{folder or 'The top folder'} is not in the Go module of {tree.origin}.")


def _go_uses(module: Module, words: set[str]) -> Iterator[tuple[Node, Binding]]:
    """The identifiers that mean a top-level name of some package."""
    file = module.before.file
    packages = {_go_name(module.before, one) for one in module.before.imports}
    for word in filter(words.__contains__, module.before.words):
        for _, node in file.occurrences(word):
            roles, own = file.roles(node), file.bindings.get(node)
            is_use = (not own or own.kind in LINK_KINDS) and not file.region(node, "ignored")
            for one in _meant(module, node)[:1] if is_use else ():
                # An embedded field goes by the name of its type.
                is_key = "label" in roles and one.kind in ("class", "alias")
                is_field = "member" in roles and file.spelling(roles["member"]["object"][0]) not in packages
                if one.scope.kind == "module" and not (one.is_member or is_key or is_field):
                    yield node, one


def _cycle(start: Module) -> str:
    tree, own, seen = start.tree, folder_of(start.path), set()
    waiting = [] if _package_of(start).endswith("_test") else [[start]]
    for route in waiting:  # the list grows
        for folder in (folder_of(path) for path in map(route[-1].resolve, route[-1].imports) if path):
            if folder == own:
                return ", which imports ".join([*(module.path for module in route), "the package of the first"])
            if folder not in seen:
                seen.add(folder)
                files = (one for one in tree.paths if folder_of(one) == folder and re.search(r"(?<!_test)\.go$", one))
                waiting += [[*route, tree.module(one)] for one in sorted(files)]
    return ""


def move_java(tree: Tree) -> None:
    homes = {old: _java_package(tree, old, new) for old, new in tree.movers.items()}

    def home(path: str) -> str:
        return homes.get(path) or _package_of(tree.before.module(path))

    movers = [module for module in map(tree.module, homes) if homes[module.old_path] != _package_of(module)]
    classes = {
        word: module.before
        for module in movers
        for word, bindings in module.file.module.names.items()
        if bindings[0].kind == "class"
    }
    packages = {_package_of(module) for module in movers}
    beside = [one for module in movers for one in _in_folder(tree, folder_of(module.old_path), ".java")]
    users = list(dict.fromkeys([*movers, *tree.holding(*classes)]))
    package = [one for one in dict.fromkeys([*beside, *users]) if _package_of(one) in packages]
    hidden = [one for module in package for one in module.before.file.bindings.values() if _is_package_private(one)]
    _note_hidden(package, lambda path, _: home(path), hidden)
    emptied = {f"{name}.*" for name in packages - {home(one.old_path) for one in beside}}
    for user in users:
        own = home(user.old_path)
        wanted = sorted(set(_java_imports(user, home, user.before.words if user in movers else list(classes))))
        for word, module in classes.items():
            full = rf"(?<![\w.]){re.escape(_package_of(module))}(?=\.{re.escape(word)}\b)"
            found = re.finditer(full.encode(), user.data) if _package_of(module) else ()
            user.splice((*one.span(), home(module.path)) for one in found)
        if user in movers and (clause := _clause(user)):
            user.splice([(*clause.byte_range, own)])
        elif user in movers:
            user.paste(user.header_end, f"package {own};\n".encode())
        for name in wanted:
            user.add(Import(name, "", name.rpartition(".")[2], name))
        for one in user.imports:
            is_needless = one.text == f"{own}.{one.local}" and (user in movers or one.local in classes)
            if is_needless or one.text in emptied:
                user.drop(one)
    _refuse_hidden(tree, "Make that public first, or move those files too, as edits of one call.")


def _java_package(tree: Tree, old: str, new: str) -> str:
    if posixpath.basename(old) != posixpath.basename(new):
        raise PatchError(f"A Java file is named for its class. Keep the name {posixpath.basename(old)}, or use rename.")
    there = [one for one in _in_folder(tree, folder_of(new), ".java") if not one.is_changed]
    if there and _package_of(there[0]):
        return _package_of(there[0])
    was = _package_of(tree.module(old))
    root = folder_of(old).removesuffix(f"{was.replace('.', '/')}/") if was else folder_of(old)
    inside = folder_of(new).removeprefix(root) if new.startswith(root) else folder_of(new).rpartition("java/")[2]
    if not re.fullmatch(r"(?:[^\W\d]\w*/)+", inside) or (was and root == folder_of(old)):
        raise PatchError(f"It is not clear which Java package {folder_of(new) or 'the top folder'} stands for.")
    return inside[:-1].replace("/", ".")


def _modifiers(binding: Binding) -> str:
    holder = next(node for node in binding.file.ancestors(binding.node) if _JAVA_DECLARATION.search(node.type))
    around = binding.scope.node.type
    if holder.type == "enum_constant" or binding.kind == "component" or around.startswith(("interface", "annotation")):
        return "public"
    return "".join(binding.file.spelling(node) for node in holder.children if node.type == "modifiers")


def _is_protected(binding: Binding) -> bool:
    return binding.file.language.name == "java" and "protected" in _modifiers(binding)


def _is_package_private(binding: Binding) -> bool:
    """Or protected, which only a subclass can use from another package."""
    is_visible = binding.is_member or (binding.kind == "class" and binding.scope.kind == "module")
    return is_visible and binding.kind != "generic" and not re.search(r"\b(?:public|private)\b", _modifiers(binding))


def _java_imports(user: Module, home: Callable[[str], str], words: list[str]) -> Iterator[str]:
    """The classes that a file names without an import, and that will be in another package than itself."""
    before = user.before
    for node in (node for each in words if each[0].isupper() for node in before.bare(each)):
        word = before.file.spelling(node)
        for one in _meant(user, node)[:1]:
            was, now = one.file.module.namespace, home(one.file.path)
            is_parted = now != home(before.path) and (was != now or was == _package_of(before))
            if one.kind == "class" and one.scope.kind == "module" and is_parted:
                _note_constructor(user, node, one)
                if not now:
                    raise PatchError(f"{word} is in the default package, from which Java cannot import.")
                if not any(each.local == word for each in before.imports):
                    yield f"{now}.{word}"


def _note_constructor(user: Module, node: Node, made: Binding) -> None:
    file = user.before.file
    call, is_extended = file.applied(node), any(one.type == "superclass" for one in file.ancestors(node))
    found = [one for one in made.file.scopes.values() if "constructor" in one.captures and one.parent is made.opens]
    if not is_extended:
        found = [one for one in found if call and takes(one, len(file.items(call, "arguments")))]
    allowed = r"\b(?:public|protected)\b" if is_extended else r"\bpublic\b"
    if found and not any(re.search(allowed, made.file.spelling(one.node.children[0])) for one in found):
        user.hide(f"the constructor of {made.name}", node)
