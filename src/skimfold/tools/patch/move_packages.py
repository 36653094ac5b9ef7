"""Moves code where files share the names of their package: Go's symbols and files, and Java's files."""

import posixpath
import re
from collections.abc import Callable, Iterator

from tree_sitter import Node

from skimfold.core.errors import PatchError
from skimfold.core.outline import Symbol
from skimfold.references.resolver import Resolver
from skimfold.references.rewriting import WORD, Module, Splice, Tree
from skimfold.references.scopes import LINK_KINDS, Binding, package_name, takes
from skimfold.references.statements import Import
from skimfold.references.values import External, references_in
from skimfold.repo.folders import folder_of, folders_above

_IsMoved = Callable[[str, Node], bool]  # of a node, with the path that its file has now

_GO_PLATFORM = re.compile(
    r"(?:_(?:aix|android|darwin|dragonfly|freebsd|illumos|ios|js|linux|netbsd|openbsd|plan9|solaris|wasip1|windows|zos))?"
    r"(?:_(?:386|amd64|arm|arm64|loong64|mips\w*|ppc64(?:le)?|riscv64|s390x|wasm))?(?:_test)?\.go$"
)


def _package(module: Module) -> Node | None:
    """The name in a file's package clause."""
    clause = next((node for node in module.tokens.root.children if node.type.startswith("package_")), None)
    return clause and [node for node in clause.named_children if not node.is_extra][-1]


def _package_name(module: Module) -> str:
    return module.tokens.spelling(node) if (node := _package(module)) else ""


def _in_folder(tree: Tree, folder: str, ending: str) -> list[Module]:
    return [tree.module(path) for path in sorted(tree.sources.paths.by_folder.get(folder, ())) if path.endswith(ending)]


def _meant(resolver: Resolver, module: Module, node: Node) -> list[Binding]:
    return [
        binding for one in references_in(resolver.names.meaning(module.before.file, node)) for binding in one.bindings
    ]


def _require_reachable(
    resolver: Resolver, package: list[Module], is_moved: _IsMoved, is_hidden: Callable[[Binding], bool]
) -> None:
    """Refuses if a member that only its package may use would be used from another."""
    hidden: dict[str, list[Binding]] = {}
    for module in package:
        for binding in filter(is_hidden, module.before.file.bindings.values()):
            hidden.setdefault(binding.name, []).append(binding)
    for module in package:
        file = module.before.file
        for word in hidden.keys() & WORD.findall(module.old_data.decode()):
            for _, node in file.occurrences(word):
                side = is_moved(module.old_path, node)
                if not (across := [one for one in hidden[word] if is_moved(one.file.path, one.node) != side]):
                    continue
                if declared := file.bindings.get(node):
                    is_broken = declared.is_member and any(
                        resolver.members.are_related(declared, one) for one in across
                    )
                else:
                    meanings = resolver.names.meaning(file, node)
                    is_unknown = not references_in(meanings) and not any(isinstance(one, External) for one in meanings)
                    is_unknown = is_unknown and bool(file.roles(node).keys() & {"member", "label"})
                    is_broken = is_unknown or any(one in across for one in _meant(resolver, module, node))
                if is_broken:
                    raise _out_of_reach(word, module, node)


def _out_of_reach(word: str, module: Module, node: Node) -> PatchError:
    return PatchError(
        f"{word} is private to its package, and {module.where(node)} would use it from another. "
        "Export it first, or move both in one call."
    )


def move_go(resolver: Resolver, tree: Tree, target_path: str, symbols: list[Symbol]) -> list[str]:
    """Without symbols, it moves the files that the tree has as moved."""
    source, target = tree.module(tree.origin), tree.module(target_path)
    old_folder, folder = folder_of(tree.origin), folder_of(target_path)
    if any((folder_of(old), folder_of(new)) != (old_folder, folder) for old, new in tree.moved.items()):
        raise PatchError("One call moves Go files from one folder to one folder.")
    for old, new in (tree.moved or {tree.origin: target_path}).items():
        is_built_alike = not symbols or not target.data or _build_line(source) == _build_line(target)
        if _GO_PLATFORM.findall(old) != _GO_PLATFORM.findall(new) or not is_built_alike:
            raise PatchError(f"{old} and {new} are not compiled under the same conditions (tests, systems or tags).")
    extents = [source.extent(symbol.place) for symbol in symbols]
    for node in source.tokens.root.named_children:
        if any(node.start_byte < start < node.end_byte for start, _ in extents):
            raise PatchError(f"That is one of the group at {source.where(node)}. Take it out of the group first.")
    if symbols and (odd := [one for one in source.imports if one.source == "C" or one.local == "."]):
        raise PatchError(f"{source.path} has import {odd[0].text}, whose names cannot be followed.")

    def is_moved(path: str, node: Node) -> bool:
        inside = path == tree.origin and any(start <= node.start_byte < stop for start, stop in extents)
        return inside or path in tree.moved

    package, is_apart = _package_name(source), folder != old_folder
    if is_apart:
        package = _cross_packages(resolver, tree, folder, is_moved, target if symbols else None)
    elif symbols and target.data and _package_name(target) != package:
        raise PatchError(f"{target.path} is in the package {_package_name(target)}, and not in {package}.")
    if symbols:
        _carry_go(source, target, symbols, package)
    for module in [one for one in tree.modules.values() if one.is_changed]:
        for one in module.imports:
            local = _go_name(module, one)
            if not module.is_used(local) and (module is target or module.before.is_used(local)) and local not in "._":
                module.drop(one)
        if is_apart:
            _require_no_cycle(module)
    return []


def _build_line(module: Module) -> list[bytes]:
    return re.findall(rb"(?m)^//go:build.*", module.data)


def _go_name(module: Module, one: Import) -> str:
    path = module.resolve(one) if one.text[0] in '"`' else ""
    return _package_name(module.tree.module(path)).removesuffix("main") or one.local if path else one.local


def _carry_go(source: Module, target: Module, symbols: list[Symbol], package: str) -> None:
    imports, names = source.imports, [_go_name(source, one) for one in source.imports]
    for one, name in zip(imports, names, strict=True):
        if name != "_" and not source.is_used(name) and source.before.find(one) and not source.before.is_used(name):
            raise PatchError(f"The name of the package {one.source} is not known. Give it one in its import.")
    used = [{node.start_point.row + 1 for node in source.uses(name)} for name in names]
    places = [symbol.place for symbol in symbols]
    shift = source.data.count(b"\n") - source.old_data.count(b"\n")  # imports may have been added above
    places = [place._replace(first=place.first + shift, last=place.last + shift) for place in places]
    code = source.cut(places)
    if not target.data:
        target.set(target.joined(source.before.common_header(), f"package {package}\n".encode()))
    for one, name, lines in zip(imports, names, used, strict=True):
        is_needed = any(place.first <= line <= place.last for place in places for line in lines)
        if is_needed or (one.source == "embed" and b"//go:embed" in code):
            _add_go(target, one._replace(nodes=None), name)
    target.paste(len(target.data), code)


def _add_go(module: Module, new: Import, name: str) -> None:
    same = [one for one in module.imports if _go_name(module, one) == name]
    if name != "_" and any(one.source != new.source for one in same):
        raise PatchError(f"{name} means another package in {module.path}.")
    if not any(one.source == new.source for one in same):
        module.add(new)


def _go_path(tree: Tree, folder: str) -> str:
    for above in folders_above(f"{folder}-"):
        if found := re.search(r'(?m)^module\s+"?([^\s"]+)', tree.sources.paths.read(f"{above}go.mod")):
            if not tree.origin.startswith(above):
                break
            return posixpath.join(found[1], folder[len(above) :]).rstrip("/")
    raise PatchError(f"{folder or 'The top folder'} is not in the Go module of {tree.origin}.")


def _cross_packages(resolver: Resolver, tree: Tree, folder: str, is_moved: _IsMoved, target: Module | None) -> str:
    """Qualifies the names that part company, and unqualifies those that meet. Gives the new package's name."""
    old_folder, old_name = folder_of(tree.origin), _package_name(tree.module(tree.origin)).removesuffix("_test")
    package = [one for one in _in_folder(tree, old_folder, ".go") if _package_name(one) == old_name]
    there = [one for one in _in_folder(tree, folder, ".go") if not _package_name(one).endswith("_test")]
    name = _package_name(there[0]) if there else re.sub(r"\W", "", package_name(_go_path(tree, folder)))
    homes = {False: (old_name, _go_path(tree, old_folder)), True: (name, _go_path(tree, folder))}
    declared = [one for module in package for each in module.file.module.names.values() for one in each]
    declared = [one for one in declared if one.kind not in LINK_KINDS and one.name != "_"]
    moved = {one.name for one in declared if is_moved(one.file.path, one.node)}
    taken = {word for module in there for word in module.file.module.names}
    if clash := sorted(moved & (taken | {"init", "main"})):
        raise PatchError(f"{clash[0]} cannot go to the package {name}: the name is taken there, or ties it to its own.")
    for module in package:
        for method in (one for each in module.file.attached.values() for one in each):
            owner = WORD.findall(module.file.spelling(method.captures["owner"][0]))[0]
            if (owner in moved) != is_moved(module.old_path, method.node):
                raise PatchError(f"The method {method.name} at {module.where(method.node)} must stay with {owner}.")
        if re.search(rb"//go:embed|\"C\"", module.data) and module.old_path in (*tree.moved, tree.origin):
            raise PatchError(f"{module.old_path} embeds files or uses C, which ties it to its folder.")
    _require_reachable(resolver, package, is_moved, lambda one: one.is_member and not one.name[0].isupper())
    words = {one.name for one in declared}
    movers = [tree.module(path) for path in tree.moved]
    for module in dict.fromkeys([*package, *movers, *tree.holding(*moved)]):
        file, splices, wanted = module.before.file, [], {}
        for node, binding in _go_uses(resolver, module, words | taken if module in package else moved):
            side = is_moved(module.old_path, node)
            is_in_new = _package_name(module).removesuffix("_test") == _package_name(module) and (
                side or module in there
            )
            goes = is_moved(binding.file.path, binding.node) or folder_of(binding.file.path) == folder
            whole = node.parent if node.parent and "member" in file.roles(node) else node
            if goes and is_in_new:
                splices += [(whole.start_byte, whole.end_byte, binding.name)] if whole != node else []
            elif (binding.name in moved and is_moved(binding.file.path, binding.node)) or (
                is_in_new and whole == node and folder_of(binding.file.path) == old_folder
            ):
                qualifier, path = homes[goes]
                if (
                    not binding.name[0].isupper()
                    or qualifier == "main"
                    or (binding.file.path.endswith("_test.go") and module in package)
                ):
                    raise _out_of_reach(binding.name, module, node)
                qualifier = next((_go_name(module, one) for one in module.imports if one.source == path), qualifier)
                splices.append((whole.start_byte, whole.end_byte, f"{qualifier}.{binding.name}"))
                wanted[qualifier] = path
        if module in movers and (clause := _package(module)):
            splices.append((*clause.byte_range, file.spelling(clause).replace(old_name, name, 1)))
        _qualify(module, splices, wanted, words - moved)
    return name


def _go_uses(resolver: Resolver, module: Module, words: set[str]) -> Iterator[tuple[Node, Binding]]:
    """The identifiers that mean a top-level name of some package."""
    file = module.before.file
    for word in sorted(words.intersection(WORD.findall(module.old_data.decode()))):
        for _, node in file.occurrences(word):
            roles, own = file.roles(node), file.bindings.get(node)
            for one in _meant(resolver, module, node)[:1] if not own or own.kind in LINK_KINDS else ():
                # An embedded field goes by the name of its type.
                is_field = "label" in roles and one.kind in ("class", "alias")
                is_field = is_field or (
                    "member" in roles
                    and not any(
                        file.spelling(roles["member"]["object"][0]) == _go_name(module.before, each)
                        for each in module.before.imports
                    )
                )
                if one.scope.kind == "module" and not one.is_member and not is_field:
                    yield node, one


def _qualify(module: Module, splices: list[Splice], wanted: dict[str, str], neighbours: set[str]) -> None:
    for path in wanted.values():
        above, is_internal, _ = f"{path}/".rpartition("/internal/")
        if is_internal and not f"{_go_path(module.tree, folder_of(module.path))}/".startswith(f"{above}/"):
            raise PatchError(f"{module.path} may not import {path}, which is internal.")
    module.splice(splices)
    for qualifier, path in wanted.items():
        hidden = set(module.bare(qualifier)) - set(module.uses(qualifier))
        if qualifier in neighbours or any(
            node.next_sibling
            and node.next_sibling.type == "."
            and any(node.parent and module.file.spelling(node.parent) == text for _, _, text in splices)
            for node in hidden
        ):
            raise PatchError(f"The name {qualifier} is taken in {module.path}, so it cannot stand for {path}.")
        _add_go(module, Import(path, "", qualifier, f'"{path}"'), qualifier)


def _require_no_cycle(start: Module) -> None:
    tree, own, seen = start.tree, folder_of(start.path), set()
    waiting = [] if _package_name(start).endswith("_test") else [(start, [start.path])]
    for module, route in waiting:  # the list grows
        for path in filter(None, map(module.resolve, module.imports)):
            if (folder := folder_of(path)) == own:
                raise PatchError(f"That makes an import cycle: {' imports '.join(route)}, which imports {own or '.'}.")
            if folder not in seen:
                seen.add(folder)
                files = (one for one in tree.paths if folder_of(one) == folder and re.search(r"(?<!_test)\.go$", one))
                waiting += [(tree.module(one), [*route, one]) for one in sorted(files)]


def move_java(resolver: Resolver, tree: Tree) -> list[str]:
    homes = {old: (_package_name(tree.module(old)), _java_package(tree, old, new)) for old, new in tree.moved.items()}
    homes = {old: names for old, names in homes.items() if names[0] != names[1]}
    edits: dict[Module, set[str]] = {}
    for old, (was, now) in homes.items():
        module = tree.module(old)
        classes = [word for word, each in module.file.module.names.items() if each[0].kind == "class"]
        package = [
            one for one in tree.holding(*classes, *filter(None, was.split(".")[-1:])) if _package_name(one) == was
        ]
        package += [one for one in _in_folder(tree, folder_of(old), ".java") if one not in package]
        _require_reachable(resolver, package, lambda path, _: homes.get(path, ("", was))[1] == now, _is_package_private)  # noqa: B023
        for user in dict.fromkeys([module, *tree.holding(*classes)]):
            edits.setdefault(user, set()).update(
                _java_imports(resolver, user, homes, None if user is module else classes)
            )
    for module, wanted in edits.items():
        for old, (was, now) in homes.items():
            names = "|".join(
                word for word, each in tree.module(old).before.file.module.names.items() if each[0].kind == "class"
            )
            found = re.finditer(rf"(?<![\w.]){re.escape(was)}(?=\.(?:{names})\b)".encode(), module.data) if was else ()
            module.splice((*one.span(), now) for one in found)
        own = homes[module.old_path][1] if module.old_path in homes else _package_name(module)
        if module.old_path in homes and (clause := _package(module)):
            module.splice([(*clause.byte_range, own)])
        elif module.old_path in homes:
            module.paste(module.header_end, f"package {own};\n".encode())
        for name in sorted(wanted):
            module.add(Import(name, "", name.rpartition(".")[2], name))
        remaining = {
            _package_name(one)
            for old in homes
            for one in _in_folder(tree, folder_of(old), ".java")
            if one.old_path not in homes
        }
        gone = {f"{was}.*" for was, _ in homes.values() if was not in remaining}
        for one in module.imports:
            is_new = module.old_path in homes or not module.before.find(one)
            if (is_new and one.text == f"{own}.{one.local}") or one.text in gone:
                module.drop(one)
    return []


def _java_package(tree: Tree, old: str, new: str) -> str:
    if posixpath.basename(old) != posixpath.basename(new):
        raise PatchError(f"A Java file is named for its class. Keep the name {posixpath.basename(old)}, or use rename.")
    if there := [one for one in _in_folder(tree, folder_of(new), ".java") if one.old_path == one.path]:
        return _package_name(there[0])
    was = _package_name(tree.module(old))
    root = folder_of(old).removesuffix(f"{was.replace('.', '/')}/") if was else folder_of(old)
    inside = folder_of(new).removeprefix(root) if new.startswith(root) else folder_of(new).rpartition("java/")[2]
    if not re.fullmatch(r"(?:[^\W\d]\w*/)+", inside) or (was and root == folder_of(old)):
        raise PatchError(f"It is not clear which Java package {folder_of(new) or 'the top folder'} stands for.")
    return inside[:-1].replace("/", ".")


def _is_package_private(binding: Binding) -> bool:
    """Or protected, which a move may put out of reach as well."""
    holder = next(
        node for node in binding.file.ancestors(binding.node) if re.search("_declaration|constant|program", node.type)
    )
    modifiers = "".join(binding.file.spelling(node) for node in holder.children if node.type == "modifiers")
    is_implied = (
        holder.type == "enum_constant"
        or binding.kind == "component"
        or binding.scope.node.type in ("interface_declaration", "annotation_type_declaration")
    )
    is_visible = binding.is_member or (binding.kind == "class" and binding.scope.kind == "module")
    return (
        is_visible
        and binding.kind != "generic"
        and not is_implied
        and not re.search(r"\b(?:public|private)\b", modifiers)
    )


def _java_imports(
    resolver: Resolver, user: Module, homes: dict[str, tuple[str, str]], words: list[str] | None
) -> Iterator[str]:
    """The classes that a file names without an import, and that will be in another package than itself."""
    before = user.before
    own = homes[user.old_path][1] if user.old_path in homes else _package_name(before)
    for word in words or sorted({word for word in WORD.findall(before.data.decode()) if word[0].isupper()}):
        for node in before.bare(word):
            for one in _meant(resolver, user, node)[:1]:
                was = one.file.module.namespace
                now = homes.get(one.file.path, ("", was))[1]
                is_parted = one.file.path in homes or was == _package_name(before)
                if one.kind == "class" and one.scope.kind == "module" and now != own and is_parted:
                    _require_public_constructor(before, node, one)
                    if not now:
                        raise PatchError(f"{word} is in the default package, from which Java cannot import.")
                    if not any(each.local == word for each in before.imports):
                        yield f"{now}.{word}"


def _require_public_constructor(user: Module, node: Node, made: Binding) -> None:
    call = user.file.applied(node)
    is_extended = any(up.type == "superclass" for up in user.file.ancestors(node))
    constructors = [
        one for one in made.file.scopes.values() if "constructor" in one.captures and one.parent is made.opens
    ]
    fitting = [
        one for one in constructors if is_extended or (call and takes(one, len(user.file.items(call, "arguments"))))
    ]
    allowed = r"\b(?:public|protected)\b" if is_extended else r"\bpublic\b"
    if fitting and not any(re.search(allowed, made.file.spelling(one.node.children[0])) for one in fitting):
        raise _out_of_reach(f"The constructor of {made.name}", user, node)
