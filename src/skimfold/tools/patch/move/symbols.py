"""Moves top-level symbols from one module to another: in Python, JavaScript and TypeScript."""

import builtins
import re
from collections.abc import Iterator
from itertools import product

from tree_sitter import Node

from skimfold.core.errors import PatchError
from skimfold.core.outline import Symbol
from skimfold.core.wording import listed
from skimfold.references import values
from skimfold.references.scopes import Binding, Want, holds
from skimfold.repo.folders import folder_of
from skimfold.tools.patch.move.loading import Units, import_late, new_failure
from skimfold.tools.patch.move.modules import (
    doubt_aliases,
    doubt_own_place,
    importers,
    in_all,
    is_imported,
    is_module,
    is_program,
    is_public,
    mend_strings,
    module_name,
    other_paths,
    prune,
    requalify,
    through,
)
from skimfold.tools.patch.move.rewriting import WORD, Module, Tree
from skimfold.tools.patch.move.spelling import spell
from skimfold.tools.patch.move.statements import Import, is_for_type_checker, named

_MAX_LISTED = 6
_SETS_MEMBER = re.compile(rb"([\w$]+)\.[\w$.]+ *=(?!=)")
_MEMBERS = ("attribute", "member_expression", "nested_type_identifier", "nested_identifier", "member_type")
_RUNS = re.compile("decorator|(?:expression|for|for_in|while|with|if|try)_statement")
_EFFECT = re.compile(rb"""(?m)^(?:(?:await )?[\w.]+\(|import ["'])""")
_CHANGES_NOTHING = re.compile(rb"""[\w$]+\s*[:=]|["']|(?:module\.)?exports|if __name__""")
_DIRECTIVE = re.compile(rb"""(?m)^["'](use (?:client|server))["']""")
_LONE_NAME = re.compile(rb"""(?m)^__all__\b.*?= *\(?\s*["']\w+["'](?=\s*\)|$)""")  # a tuple needs its comma
_TYPES = ("interface_declaration", "type_alias_declaration")
_ASSIGNING = ("global_statement", "update_expression", "delete_statement")


class CycleError(PatchError):
    """One that more definitions moving along might avoid."""


class SymbolMove:
    def __init__(self, tree: Tree, target: str, symbols: list[Symbol]) -> None:
        self._tree, self._symbols = tree, symbols
        self._source, self._target = tree.module(tree.origin), tree.module(target)
        old = self._old = self._source.before
        self._is_python = old.family == "python"
        self._names = list(dict.fromkeys(symbol.name for symbol in symbols))
        self._places = [symbol.place for symbol in symbols]
        ends = {symbol.place.last for symbol in symbols if symbol.is_value}
        for node in old.file.root.named_children:  # `Cart.prototype.total = ...` belongs to it, as a docstring does
            is_doc = node.start_point.row in ends and old.data.startswith(b'"""', node.start_byte)
            if is_doc or ((sets := _SETS_MEMBER.match(old.data, node.start_byte)) and sets[1].decode() in self._names):
                self._places.append(old.file.source.lines(*node.byte_range))
        self._extents = [old.extent(place) for place in self._places]
        self._code = b"".join(old.data[start:stop] for start, stop in self._extents)
        self._offered = {word: name for name in self._names for word in old.exported_as(name)}
        users = [*importers(tree, old.path), *tree.holding(*self._names)]
        self._users = [one for one in dict.fromkeys(users) if one is not self._source]
        # The old file keeps offering a name to users that cannot be mended. An entry's may be outside the tree.
        self._unmended = [one for one in (self._source, *self._users) if not self._is_python and self._takes_all(one)]
        is_page = "default" in self._offered and not is_imported(tree, old.path)  # which a framework loads
        self._is_public = is_page or is_public(tree, old.path)
        self._kept = [word for word in self._offered if self._unmended or (self._is_public and word[0] != "_")]
        self._loses_default = "default" in self._offered and "default" in self._target.file.exports
        self._exported: list[str] = []  # for the move's sake

    def _takes_all(self, user: Module) -> bool:
        """Whether a script may reach what moves through the module as an object, other than by `util.levy`."""
        before, old = user.before, self._old
        words = "|".join(map(re.escape, self._offered)).encode()
        if user is self._source or not words:
            own_use = rb"\b(?:exports|this)\.(?:%s)\b(?! *=[^=])" % words
            return bool(words and old.system == "require" and re.search(own_use, old.data))
        is_named = bool(re.search(rb"\b(?:%s)\b" % words, before.data))
        if is_named and any(before.resolve(one) == old.path for _, one in other_paths(before)):
            return True
        for one in (one for one in before.imports if before.resolve(one) == old.path):
            if one.verb == "call" and one.text in ("import", "require"):
                member = re.compile(rb"\.(?!then\b)([\w$]+)").match(before.data, one.at.item.end_byte)
                is_passed_on = "exports" in before.file.spelling(before.statement_of(one.at.item))
                is_whole = is_named or is_passed_on or "default" in self._offered
                if member[1].decode() in self._offered if member else is_whole:
                    return True
            elif one.imported == "default" and old.system == "require":
                return True
            elif one.local and not one.imported:
                holders = (node.parent for node in before.uses(one.local))
                if one.verb == "export" or any(node and node.type not in _MEMBERS for node in holders):
                    return True
        return False

    def make(self) -> list[str]:
        """Gives the notes for the reply."""
        source, target, old = self._source, self._target, self._old
        self._check_forms()
        words = dict.fromkeys(WORD.findall(self._code.decode()))
        needed = [word for word in words if any(map(self._is_moved, old.uses(word)))]
        needed += [word for word in old.file.module.names if word not in needed and old.implies(word, self._code)]
        needed = [word for word in needed if word not in self._names]
        for user in self._users:
            self._mend_user(user)
        imports, own = self._sort_out(needed)
        self._check_shared_state(own)
        self._carry()
        prune(source, [word for word in needed if word not in own])
        notes = self._link(own, [found for one in imports if (found := self._for_target(one))])
        notes += [f"newly exported: {listed(self._exported, _MAX_LISTED)}"] if self._exported else []
        if self._unmended:
            paths = listed([one.path for one in self._unmended], _MAX_LISTED)
            notes.append(f"{old.path} still exports it, for uses that cannot be mended in {paths}")
        for word in self._kept if old.system == "import" else ():
            new = named(spell(source, target.path), word, self._is_type(self._offered[word]))
            source.add(new._replace(verb="export"))
        if source.path.endswith((".ts", ".tsx")) and not source.system:
            source.paste(len(source.data), b"export {};\n")  # or else it would stop being a module
        for name in (name for name in self._names if name not in source.file.module.names):
            mend_strings([source, *self._users], source.path, target.path, name)
        self._note_doubts(needed, own)
        has_effects = any(one.decorators or (one.is_value and b"(" in self._code) for one in self._symbols)
        is_test = re.search("test|spec", target.path)
        if has_effects and not (is_test or is_imported(self._tree, target.path, source, *self._users)):
            notes.append(f"nothing imports {target.path}, so its code may not run")
        return notes

    def _note_doubts(self, needed: list[str], own: list[str]) -> None:
        old = self._old
        doubt_own_place(self._source, self._target.path, self._extents)
        for user in (one for one in self._users if self._offered.keys() & {"default", *one.before.words}):
            doubt_aliases(user, old.path)
            is_dynamic = b"getattr" in user.old_data and module_name(old.path) in user.before.words and not self._kept
            for found in re.finditer(rb"""["'](\w+)["']""", user.old_data) if is_dynamic else ():
                if found[1].decode() in self._names and not in_all(user.before, found[1].decode()):
                    user.doubt(found.start())
        for user, word in product(self._users, [*self._names, *needed]):
            for found in through(old.path, word).finditer(user.old_data) if word.encode() in user.old_data else ():
                # A test's stand-in may no longer be seen.
                if found[0].endswith((b'"', b"'")) and found[0] in user.data:
                    user.doubt(found.start())
        # What the old file does as it loads may now come too early for the moved code, or not at all for its users.
        runs_early = own and self._is_python and not re.match(rb"(?:[#@].*\n)*(?:async )?def ", self._code)
        has_users = any(user.is_changed for user in self._users if user.old_path)
        # Its users load the target now, and may no longer load the old file.
        for module in (self._source, self._target) if has_users else ():
            is_changed = not own if module is self._source else module.old_path and is_program(module)
            for found in _EFFECT.finditer(module.old_data) if is_changed else ():
                module.doubt(found.start())
        for top in old.file.root.named_children:
            node = top.children[0] if top.type == "decorated_definition" else top  # as in `@app.route`
            if _RUNS.fullmatch(node.type) and node.start_byte > self._extents[0][0] and not self._is_moved(node):
                is_change = not _CHANGES_NOTHING.match(old.data, node.start_byte)
                is_ours = has_users and any(holds(node, use) for name in self._names for use in old.uses(name))
                if (is_change and is_ours) or (runs_early and _SETS_MEMBER.match(old.data, node.start_byte)):
                    self._source.doubt(node.start_byte)

    def _is_moved(self, node: Node) -> bool:
        return any(start <= node.start_byte < stop for start, stop in self._extents)

    def _is_type(self, name: str) -> bool:
        """Whether only a type checker knows of a name that the old file defines."""
        file = self._old.file
        return name in file.module.names and all(
            any(node.type in _TYPES or is_for_type_checker(file, node) for node in file.ancestors(one.node))
            for one in file.module.names[name]
        )

    def _check_forms(self) -> None:
        old, target = self._old, self._target
        for module in (old, target):
            if module.file.markup or module.path.endswith((".pyi", ".d.ts")):
                raise PatchError(f"{module.path} is a component or a stub, in or out of which no symbol can move.")
            if module.file.root.is_error:
                raise PatchError(f"{module.path} has syntax that could not be parsed. Move the text with edits.")
        if not (self._is_python or old.system):
            raise PatchError(f"{old.path} has no import or export, so it may be a script whose names are global.")
        if not self._is_python and target.system not in ("", old.system):
            raise PatchError(f"One of {old.path} and {target.path} is CommonJS, and the other is not.")
        if target.data and (odd := set(_DIRECTIVE.findall(old.data)) ^ set(_DIRECTIVE.findall(target.data))):
            raise PatchError(f'Only one of the two files says "{min(odd).decode()}". Choose a new file.')
        for around in filter(None, (old.statement_around(symbol.place) for symbol in self._symbols)):
            raise PatchError(f"That is part of the statement at {old.where(around)}, so it cannot move alone.")
        for name, bindings in old.file.module.names.items():
            inside = [self._is_moved(one.node) for one in bindings]
            if any(inside) and (name not in self._names or not all(inside)):
                raise PatchError(f"{name} is defined both with what moves and apart from it, in {old.path}.")
        for name in self._names:
            is_lost = name in self._kept or re.search(rb"\bmodule\.exports\s*=", target.data)
            if name not in old.file.module.names and (is_lost or name not in self._offered):
                raise PatchError(f"{name} is only assigned to an object in {old.path}. Declare it first, then move it.")
            self._require_free(name)
        own = re.search(rb"(?m)^(?!(?:module\.)?exports|\s*(?://|/?\*)).*\b(exports[.\[][\w$]*)", self._code)
        if own and old.system == "require":
            raise PatchError(f"That code uses {own[1].decode()}, which would mean another module. Use the name itself.")
        for name in re.findall(r"(?m)^@(?:\w+\.)?fixture\b(?s:.*?)^(?:async )?def (\w+)", old.data.decode()):
            # pytest hands a fixture to the tests of its own file, or from conftest.py to all below that.
            giver, taker = (target, old) if name in self._names else (old, target)
            is_reached = giver.path.endswith("conftest.py") and taker.path.startswith(folder_of(giver.path))
            is_parted = any(self._is_moved(node) != (name in self._names) for node in old.bare(name))
            if not is_reached and (is_parted or (name in self._names and old.path.endswith("conftest.py"))):
                raise PatchError(f"Tests would no longer find the fixture {name}. Move it to a conftest.py above both.")
        if target in self._unmended:
            raise PatchError(f"{target.path} takes all of {old.path}, which cannot be mended.")
        taken = (self._offered.keys() - self._names) & target.file.exports.keys()
        is_by_name = not self._kept and not any(any(self._members(user, "default")) for user in self._users)
        if taken := taken - {"default"} if self._loses_default and is_by_name else taken:
            raise PatchError(f"{target.path} has an export called {min(taken)} already. Choose another file.")

    def _meaning(self, module: Module, word: str) -> set[object]:
        """What a word means at the top of a file before the move, in a form that two files can share."""
        file, meanings = module.before.file, set[object]()
        for one in self._tree.resolver.names.lookup(file.module, len(file.source.data), Want(word)):
            if isinstance(one, values.Reference):
                meanings.add(one.bindings[0])
            else:
                meanings.add(one.scope if isinstance(one, values.Module) else one)
        return meanings

    def _require_free(self, word: str) -> None:
        before = self._target.before
        if re.search(rb"(?m)^del .*\b%s\b" % re.escape(word.encode()), before.data):
            raise PatchError(f"{before.path} deletes the name {word}. Choose another file.")
        is_there = word in before.file.module.names or (before.uses(word) and word in self._old.file.module.names)
        is_starred = before.file.module.stars and word not in self._old.file.module.names
        if (is_there or is_starred) and self._meaning(self._source, word) != self._meaning(self._target, word):
            raise PatchError(f"{word} means something else in {self._target.path}. Rename one, or choose another file.")

    def _sort_out(self, needed: list[str]) -> tuple[list[Import], list[str]]:
        """The imports that the moved code needs, and the names that it needs of the file that it leaves."""
        old, target, own = self._old, self._target, []
        imports = [one for one in old.imports if one.source == "__future__" and re.search(rb"\w: *\w|->", self._code)]
        for word in needed:
            if all(re.search(rf"(?m)^{word} = .*\(__name__\)$", one.old_data.decode()) for one in (old, target)):
                continue  # each file has a logger of its own
            self._require_free(word)
            bindings = old.file.module.names.get(word, [])
            top = [one for one in old.imports if one.local == word and one.is_binding]
            top = [one for one in top if one.at.block == old.file.root or one.is_type]
            if not (top[0].is_type_only if top else bindings and self._is_type(word)):
                for weaker in [one for one in target.imports if one.local == word and one.is_type_only]:
                    target.drop(weaker)
            dotted = [one for one in top if "." in one.text and " " not in one.text]  # each brings its own submodule
            if word in target.file.module.names and not dotted:
                continue
            if top and len(top) == len(bindings):
                imports += [one for one in top if one not in dotted or one.text.encode() in self._code] or top
            elif bindings:
                statement = old.statement_of(bindings[0].node)
                is_unsure = statement.type in ("if_statement", "try_statement") and len(bindings) == 1
                if (is_unsure or statement.type == "ambient_declaration") and not self._is_type(word):
                    raise PatchError(f"{word} may not exist, at {old.where(statement)}, so it cannot be imported.")
                own.append(word)
            elif self._is_python and not hasattr(builtins, word) and not word.startswith("__"):
                stars = [one for one in old.imports if one.imported == "*"]
                givers = (one for one in reversed(stars) if old.resolve(one))
                known = [one for one in givers if word in self._tree.before.module(old.resolve(one)).file.module.names]
                imports += [named(known[0].source, word)] if known else stars
        return imports, own

    def _check_shared_state(self, own: list[str]) -> None:
        """An import copies a variable, or may not assign to it."""
        old = self._old
        for word in (*own, *(name for name in self._names if not all(map(self._is_moved, old.uses(name))))):
            changes = [(old, node) for node in old.uses(word)]
            if word in own and old.system == "import":  # such an import follows its variable
                changes = [one for one in changes if self._is_moved(one[1])]
            for user in (one for one in self._users if word.encode() in one.old_data and one not in self._unmended):
                changes += [(user, node) for node in self._members(user, word)]
            for module, node in changes:
                holder = node.parent or node
                is_target = "assignment" in holder.type and holder.child_by_field_name("left") == node
                if is_target or holder.type in _ASSIGNING:
                    raise PatchError(f"{word} is assigned at {module.where(node)}, so it must stay with what uses it.")

    def _members(self, user: Module, word: str) -> Iterator[Node]:
        """Each `util.levy`, where `util` is the module that code leaves."""
        before = user.before
        for _, node in before.file.occurrences(word):
            objects = before.file.roles(node).get("member", {}).get("object")
            if objects and is_module(before, objects[0], self._old.path):
                if not node.parent or node.parent.type not in _MEMBERS:
                    raise PatchError(f"{user.where(node)} takes {word} in a form that cannot be mended.")
                yield node.parent

    def _mend_user(self, user: Module) -> None:
        before, target = user.before, self._target
        is_left = user is not target and (self._is_public or user in self._unmended)
        words = [word for word in self._offered if not (is_left and word in self._kept)]
        members = [(node, word) for word in words if word.encode() in user.data for node in self._members(user, word)]
        if user is target:
            user.splice((*node.byte_range, self._offered[word]) for node, word in members)
            for one in before.imports:
                is_passed_on = one.verb == "export" and not one.source and self._offered.get(one.local) == one.imported
                if is_passed_on or (one.local in self._names and one.is_binding):
                    user.drop(one)
        else:
            for new, like in requalify(user, [(node.children[0], target.path) for node, _ in members], []):
                user.add(new, like)
        for one in before.imports if words else ():
            if before.resolve(one, one.imported) == self._old.path:
                self._mend_import(user, one, words)
        prune(user, [before.file.spelling(node).partition(".")[0] for node, _ in members])

    def _mend_import(self, user: Module, one: Import, words: list[str]) -> None:
        target = self._target
        if one.imported in words and user is target:
            if one.local != self._offered[one.imported]:
                raise PatchError(f"{user.path} imports {one.imported} under another name, {one.local}.")
            user.drop(one)
        elif one.imported in words:
            new = one
            if one.imported == "default" and self._loses_default:
                name = self._offered["default"]
                text = name if name == one.local else f"{name} as {one.local}"
                new = one._replace(imported=name, text=text, is_listed=True)
            user.replace(one, new._replace(source=spell(user, target.path, one.source, self._old.path)))
        elif one.imported == "*" and user is not target:
            stars = {user.resolve(each) for each in user.imports if each.local == "*" and not self._is_python}
            for word in () if target.path in stars else filter(self._is_starred, words):
                if word not in user.file.module.names:
                    is_type = one.is_type or self._is_type(self._offered[word])
                    new = named(spell(user, target.path, one.source, self._old.path), word, is_type)
                    user.add(new._replace(verb=one.verb), one)
        elif self._is_python and one.imported in ("", module_name(self._old.path)):  # it may be handed to a function
            left = rf"(?<!{re.escape(module_name(target.path))})\.(?:{'|'.join(words)})\b"
            for node in user.before.uses(one.local) if re.search(left.encode(), user.data) else ():
                if node.parent and node.parent.type not in _MEMBERS:
                    user.doubt(node.start_byte)
        elif one.verb == "call" and one.text not in ("import", "require"):  # a test's stand-in for the module
            user.doubt(one.at.source.start_byte)

    def _is_starred(self, word: str) -> bool:
        """Whether an import or an export of everything takes a name."""
        if not self._is_python:
            return word != "default"
        return bool(in_all(self._old, word)) if "__all__" in self._old.file.module.names else word[0] != "_"

    def _carry(self) -> None:
        source, target = self._source, self._target
        paths = [*other_paths(source), *((one.at.source.byte_range, one) for one in source.imports if one.source)]
        inner = [(span, one) for span, one in paths if any(low <= span[0] < high for low, high in self._extents)]
        splices = [(*span, self._respelled(one)) for span, one in inner]
        for word in set(WORD.findall(self._code.decode())) & target.before.file.module.names.keys():
            for node in (node.parent for _, node in source.file.occurrences(word) if self._is_moved(node)):
                is_targets = node and node.type in _MEMBERS and is_module(self._old, node.children[0], target.path)
                if node and is_targets and not any(map(self._is_moved, source.bare(word))):
                    splices.append((*node.byte_range, word))  # `tax.levy`, which is at home now
        source.splice(splices)
        code = source.cut(self._places)
        code = re.sub(rb"(?m)^export default ", b"export ", code) if self._loses_default else code
        if not target.data:
            target.set(self._old.common_header())
        target.paste(self._place_in_target(code), code)
        for one in [one for one in source.imports if not one.source and one.imported in self._names]:
            if not (self._loses_default and one.local == "default"):
                (target.add_to_exports if one.verb == "exports" else target.add)(one)
            if one.verb != "exports" or one.local not in self._kept:
                source.drop(one)
        if self._loses_default:
            self._taken_from(target, self._offered["default"], source)
        for name in (name for name in self._names if name not in self._kept):
            if string := in_all(source, name):
                source.drop_item(string)
                source.set(_LONE_NAME.sub(rb"\g<0>,", source.data))
                if not in_all(target, name):
                    target.add_to_all(self._old.file.spelling(in_all(self._old, name) or string))

    def _place_in_target(self, code: bytes) -> int:
        """At the end, or before the code that uses it, but after what it uses."""
        target = self._target
        found = (use.byte_range for name in self._names for use in target.uses(name))
        spots = (target.file.root.descendant_for_byte_range(*span) for span in found)
        uses = [node for node in spots if node and not target.file.region(node, "import")]
        ending = re.search(rb"(?m)^(?:if __name__|module\.exports\b)|\Z", target.data)
        first_use = min([*(node.start_byte for node in uses), ending.start() if ending else 0])
        used = [one.node for word in set(WORD.findall(code.decode())) for one in target.file.module.names.get(word, ())]
        used += [one.at.item for one in target.imports if one.is_type or one in target.peers()]
        lowest = max((node.start_byte for node in used), default=-1)
        offset = target.header_end
        for node in (node for node in target.file.root.named_children if not node.is_extra):
            if node.end_byte > first_use and node.start_byte > lowest:
                return offset
            offset = target.line_end(node.end_byte)
        return len(target.data)

    def _respelled(self, one: Import) -> str:
        """The source of one of the old file's imports, as the target has to write it."""
        meant = self._old.meant(one)
        is_same = not one.source.startswith(".") or folder_of(self._old.path) == folder_of(self._target.path)
        return one.source if is_same else spell(self._target, meant, one.source, meant)

    def _for_target(self, one: Import) -> Import | None:
        is_home = self._old.resolve(one, one.imported) == self._target.path
        if is_home and one.local != "*" and not self._target.is_used(one.local):
            return None
        if not is_home or not one.imported or self._old.resolve(one) != self._target.path:
            return one._replace(source=self._respelled(one))
        if one.imported != "*":
            raise PatchError(f"{self._old.path} imports from {self._target.path} under another name, {one.local}.")
        return None

    def _taken_from(self, giver: Module, name: str, taker: Module) -> Import:
        """An import of a name, which is exported for that if need be."""
        is_commonjs = self._old.system == "require"
        if not giver.exported_as(name):
            rivals = [one.path for one in self._tree.holding(name) if one.before.exported_as(name)]
            for user in self._users if rivals else ():
                starred = {user.resolve(one) for one in user.imports if one.local == "*"}
                if giver.path in starred and starred.intersection(rivals):
                    raise PatchError(f"{name} must be exported, and {user.path} passes on another. Rename one.")
            self._exported.append(f"{name} from {giver.path}")
            if is_commonjs:
                giver.add_to_exports(named("", name)._replace(verb="exports"))
            else:
                giver.export(name)
        word = min(giver.exported_as(name), key=lambda word: word != name)
        text = name if word in (name, "default") else f"{word}: {name}" if is_commonjs else f"{word} as {name}"
        verb = self._old.system or "import"
        return Import(spell(taker, giver.path), word, name, text, verb, self._is_type(name), word != "default")

    def _is_registered(self, symbol: Symbol) -> bool:
        """Whether a decorator such as `@app.route` hands it to some object of the tree, so it must still be loaded."""
        lines = b"".join(self._old.data[slice(*self._old.extent(place))] for place in symbol.decorators).decode()
        meanings = (one for word in re.findall(r"(?m)^@(\w+)\.", lines) for one in self._meaning(self._source, word))
        return any(isinstance(one, Binding) for one in meanings)

    def _link(self, own: list[str], copied: list[Import]) -> list[str]:
        """Gives both files their new imports. In Python, a cycle is avoided by importing inside functions."""
        source, target = self._source, self._target
        at_once = [symbol.name for symbol in self._symbols if self._is_registered(symbol)]
        at_once += self._kept if self._is_python else []
        kept = [name for name in self._names if name in at_once or source.is_used(name)]
        forth = [(source, self._taken_from(target, name, source)) for name in kept]
        back = [(target, self._taken_from(source, name, target)) for name in own]
        inner = [(target, one) for one in copied if one.is_listed and target.resolve(one)]
        if back and self._is_python and is_program(source):
            raise PatchError(
                f"{source.path} is a script, which an import would run again. "
                f"Put the code that makes {listed(own, _MAX_LISTED)} in another file first."
            )
        saved, failure = {source: source.data, target: target.data}, ""
        units: Units = {}
        choices = ([], back, forth, back + inner, back + inner + forth) if self._is_python else ([],)
        for choice in (one for number, one in enumerate(choices) if one not in choices[:number]):
            late = []
            for module, data in saved.items():
                module.set(data)
                waiting = [one for owner, one in choice if owner is module and one.local not in at_once]
                late += [(module, one) for one in import_late(module, waiting)] if waiting else []
            for module, one in (*((target, one) for one in copied), *back, *forth):
                if (module, one) not in late:
                    module.add(one)
            if not (missing := new_failure(self._tree, units)):
                names = listed([f"{one.local} in {module.path}" for module, one in late], _MAX_LISTED)
                return [f"to avoid a cycle, imported only in functions or for types: {names}"] if late else []
            failure = failure or missing
        raise CycleError(
            f"That makes an import cycle through {source.path} and {target.path}, in which {failure} "
            "would be needed before it is defined."
        )
