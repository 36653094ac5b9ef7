"""What other code puts into an untyped parameter, a macro's parameter, or a name that starts empty.

That takes a search for each one, so only a rename asks. Whatever may have been missed is `UNKNOWN`.
"""

import itertools
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from tree_sitter import Node

from skimfold.references.names import Names, Types
from skimfold.references.scopes import Binding, File, holds
from skimfold.references.sources import Sources
from skimfold.references.syntax import family_of
from skimfold.references.values import UNKNOWN, Class, Doubt, External, Values, Variable, references_in, union

_MAX_FILES, _MAX_USES = 40, 24  # for one name
_MAX_DEPTH = 2
_SHARE = 0.25  # of what one call may parse; the uses need the rest
_ADDED = re.compile(rb"\.(append|appendleft|add|insert|push|unshift)\(")
_STORED = re.compile(rb"\[[^\n=]*\] *= ")
_ASSIGNED = re.compile(rb" *= ")
_HEAD_BYTES = 400
_DECORATED = re.compile(rb"(?m)^\s*@(?!(?:static|class)method\b).*\s*\Z|^\s*\)\s*\Z")
_OWN_CLASS_CALLED = re.compile(r"\b(?:cls|type\(self\)|__class__|new this(?:\.constructor)?)\(")


class _Use(NamedTuple):
    file: File
    node: Node


class Flows:
    def __init__(self, sources: Sources, names: Names, types: Types) -> None:
        self._sources, self._names, self._types = sources, names, types
        self._answers: dict[Binding, Values] = {}
        self._depth = 0

    def passed(self, parameter: Binding, position: int) -> Values:
        """By the calls of its function, or for a constructor, of its class."""
        return self._once(parameter, lambda: self._passed(parameter, position), UNKNOWN)

    def filled(self, variable: Binding, empty: Values) -> Values:
        """For a name that starts as `None` or as an empty collection."""
        if not empty:
            return self._once(variable, lambda: self._assigned(variable), UNKNOWN) if variable.is_member else ()
        return self._once(variable, lambda: self._added(variable) or empty, empty)

    def _once(self, binding: Binding, search: Callable[[], Values], otherwise: Values) -> Values:
        """Flows run in circles, and each leads to many. So the first answer stands, and only a few may be open."""
        if binding not in self._answers and self._depth < _MAX_DEPTH:
            self._answers[binding], self._depth = otherwise, self._depth + 1
            try:
                self._answers[binding] = search()
            finally:
                self._depth -= 1
        return self._answers.get(binding, otherwise)

    def _passed(self, parameter: Binding, position: int) -> Values:
        if not (function := parameter.scope.binding):
            return UNKNOWN
        is_decorated = _DECORATED.search(function.file.source.data[: function.declaration.start_byte][-_HEAD_BYTES:])
        found = [UNKNOWN] if is_decorated else []
        if function.name == function.file.dialect.constructor and (made := function.scope.binding):
            found += [UNKNOWN] if _OWN_CLASS_CALLED.search(made.file.spelling(made.declaration)) else []
            function = made
        for use in self._uses(function):
            if use and (call := use.file.applied(use.node)):
                found.append(self._argument(use, call, parameter, position))
            elif not (use and use.file.region(use.node, "quoting")):  # it is handed on or extended, and not a type
                found.append(UNKNOWN)
        return union(found) or UNKNOWN

    def _argument(self, use: _Use, call: Node, parameter: Binding, position: int) -> Values:
        file, function = use.file, parameter.scope.binding
        arguments = file.items(call, "arguments")[bool(function and self._is_unbound(*use, function)) :]
        plain = itertools.takewhile(lambda one: file.form(one) != "keyword" and not _is_spread(one), arguments)
        named = (one.named_children[-1] for one in arguments if _is_keyword(file, one, parameter.name))
        if given := next(itertools.chain(named, itertools.islice(plain, position, None)), None):
            return self._types.value(file, given)
        holder = parameter.file.parent(parameter.node)
        default = holder and (holder.child_by_field_name("value") or holder.child_by_field_name("right"))
        return UNKNOWN if any(map(_is_spread, arguments)) else self._types.value(parameter.file, default)

    def _is_unbound(self, file: File, node: Node, method: Binding) -> bool:
        """Whether a call names the class, and gives `self` as its first argument."""
        receivers = self._names.receivers_of(file, node)
        takes_self = re.match(rb"\(\s*self\b", method.file.source.data[method.node.end_byte :][:80])
        is_named = file.spelling(node) == method.name  # and not the class, for its constructor
        return (
            bool(takes_self) and is_named and any(isinstance(one, Class) and not one.is_instance for one in receivers)
        )

    def _added(self, variable: Binding) -> Values:
        """Never all that it holds, since a collection is filled in many ways."""
        added, stored = [], []
        for file, node in filter(None, self._uses(variable, _ADDED, _STORED)):
            if method := _ADDED.match(file.source.data, node.end_byte):
                call = (name := file.node_at(*method.span(1))) and file.applied(name)
                added += [self._types.value(file, one) for one in (file.items(call, "arguments") if call else [])[-1:]]
            else:
                stored.append(self._types.value(file, _assigned_around(file, node)))
        if stored:
            return (External("dict", (UNKNOWN, union([*stored, UNKNOWN]))),)
        return (External("list", (union([*added, UNKNOWN]),)),) if added else ()

    def _assigned(self, member: Binding) -> Values:
        """To a member by subclasses, and from outside its class."""
        uses = self._uses(member, _ASSIGNED)
        return union(self._types.value(use.file, _assigned_around(*use)) if use else UNKNOWN for use in uses) or UNKNOWN

    def substituted(self, file: File, variable: Node) -> Values:
        """For `$x` in a Rust macro, where commas part the arguments and every rule has it in one place."""
        macro = next((one for one in file.ancestors(variable) if one.type == "macro_definition"), None)
        if not (macro and (binding := file.bindings.get(macro.named_children[0]))):
            return UNKNOWN
        rules = (by_commas(one.named_children[0]) for one in macro.named_children if one.type == "macro_rule")
        starts = [[file.spelling(tokens[0]).partition(":")[0] for tokens in rule] for rule in rules]
        places = {rule.index(name) for rule in starts if (name := file.spelling(variable)) in rule}
        if len(places) != 1 or not all(file.spelling(variable) in rule for rule in starts):
            return UNKNOWN
        position, found = places.pop(), []
        for use in self._occurrences(binding):
            mark = use and use.node.next_sibling
            if not use or (mark and mark.type == "!" and not holds(macro, use.node)):
                given = by_commas(mark.next_sibling)[position:][:1] if mark and mark.next_sibling else []
                named = [one for tokens in given for one in tokens if one.type not in ("&", "mutable_specifier")]
                found.append(self._types.value(use.file, named[0]) if use and len(named) == 1 else UNKNOWN)
        return union(found) or UNKNOWN

    def _uses(self, binding: Binding, *before: re.Pattern[bytes]) -> Iterator[_Use | None]:
        """Those that stand before one of some patterns, if any are given. None stands for any that may be missed."""
        count = 0
        for use in self._occurrences(binding):
            if not use or count > _MAX_USES:
                yield None
                return
            file, node = use
            if node == binding.node or (
                before and not any(one.match(file.source.data, node.end_byte) for one in before)
            ):
                continue
            if link := file.imported.get(node):
                yield from [None] if link.name != binding.name else []
                continue
            meanings = self._names.meaning(file, node)
            others = [one for reference in references_in(meanings) for one in reference.bindings]
            if binding in others or any(self._overrides(one, binding) for one in others):
                count += 1
                yield use
            elif any(isinstance(one, Doubt) for one in meanings) or any(
                self._overrides(binding, one) for one in others
            ):
                yield None

    def _overrides(self, lower: Binding, upper: Binding) -> bool:
        ancestors = self._names.members.lineage(Variable(lower.scope)) if lower.scope.kind == "class" else []
        return any(isinstance(one, Class) and upper.scope in one.scopes for one in ancestors)

    def _occurrences(self, binding: Binding) -> Iterator[_Use | None]:
        """Of its name. They end in None if some files were not searched."""
        sources, name, own = self._sources, binding.name, binding.file
        is_shared = binding.is_member or binding.scope.kind == "module"
        paths = sorted(sources.mentioning(name) - {own.path}) if is_shared else []
        kin = (path for path in paths if sources.is_in(path, family_of(own.language.name)))
        for number, path in enumerate(itertools.chain([own.path], (one for one in kin if sources.has_word(one, name)))):
            if not (file := number < _MAX_FILES and sources.can_search(path, _SHARE) and sources.file(path)):
                yield None
                return
            yield from (_Use(file, node) for _, node in file.occurrences(name))


def _assigned_around(file: File, node: Node) -> Node | None:
    statement = next((one for one in file.ancestors(node) if "assignment" in one.type), None)
    return statement and statement.child_by_field_name("right")


def _is_spread(argument: Node) -> bool:
    return "splat" in argument.type or "spread" in argument.type


def _is_keyword(file: File, argument: Node, name: str) -> bool:
    return file.form(argument) == "keyword" and file.spelling(argument.named_children[0]) == name


def by_commas(tokens: Node) -> list[list[Node]]:
    """What stands between a token tree's brackets."""
    groups = itertools.groupby(tokens.children[1:-1], lambda one: one.type == ",")
    return [list(group) for is_comma, group in groups if not is_comma]
