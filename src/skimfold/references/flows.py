"""What other code puts into an untyped parameter, a macro's parameter, or a name that starts empty.

That takes a search for each one, so only a rename asks. The answers are never all that a name may hold.
"""

import itertools
import re
from collections.abc import Callable, Iterator

from tree_sitter import Node

from skimfold.references.names import Names, Types
from skimfold.references.scopes import Binding, File, holds
from skimfold.references.sources import Sources
from skimfold.references.values import UNKNOWN, Class, External, Values, Variable, references_in, union

_MAX_FILES, _MAX_USES = 40, 24  # for one name
_MAX_DEPTH = 2
_SHARE = 0.25  # of what one call may parse; the uses need the rest
_ADDED = re.compile(rb"\.(append|appendleft|add|insert|push|unshift)\(")
_STORED = re.compile(rb"\[[^\n=]*\] *= ")
_ASSIGNED = re.compile(rb" *= ")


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
        function = parameter.scope.binding
        if function and function.name == function.file.dialect.constructor:
            function = function.scope.binding
        found = []
        for file, node in self._uses(function) if function else ():
            arguments = file.items(call, "arguments") if (call := file.applied(node)) else []
            if function and function.is_member and self._is_unbound(file, node, function):
                arguments = arguments[1:]
            plain = itertools.takewhile(lambda one: not re.search("keyword|splat|spread", one.type), arguments)
            named = (one.named_children[-1] for one in arguments if _is_keyword(file, one, parameter.name))
            given = next(itertools.chain(named, itertools.islice(plain, position, None)), None)
            found += [self._types.value(file, given)] if given else []
        return union([*found, UNKNOWN])

    def _is_unbound(self, file: File, node: Node, method: Binding) -> bool:
        """Whether a call names the class, and gives `self` as its first argument."""
        captures = file.roles(node).get("member")
        receivers = self._names.receivers(file, node, captures) if captures else ()
        takes_self = re.match(rb"\(\s*self\b", method.file.source.data[method.node.end_byte :][:80])
        return bool(takes_self) and any(isinstance(one, Class) and not one.is_instance for one in receivers)

    def _added(self, variable: Binding) -> Values:
        added, stored = [], []
        for file, node in self._uses(variable, _ADDED, _STORED):
            if method := _ADDED.match(file.source.data, node.end_byte):
                call = (name := file.node_at(*method.span(1))) and file.applied(name)
                added += [self._types.value(file, one) for one in (file.items(call, "arguments") if call else [])[-1:]]
            elif statement := _assignment_around(file, node):
                stored.append(self._types.value(file, statement.child_by_field_name("right")))
        if stored:
            return (External("dict", (UNKNOWN, union([*stored, UNKNOWN]))),)
        return (External("list", (union([*added, UNKNOWN]),)),) if added else ()

    def _assigned(self, member: Binding) -> Values:
        """To a member by subclasses, and from outside its class."""
        found = []
        for file, node in self._occurrences(member):
            statement = _ASSIGNED.match(file.source.data, node.end_byte) and _assignment_around(file, node)
            if statement and node != member.node and self._is_same_member(member, file, node):
                found.append(self._types.value(file, statement.child_by_field_name("right")))
        return union([*found[:_MAX_USES], UNKNOWN])

    def _is_same_member(self, member: Binding, file: File, node: Node) -> bool:
        if (other := file.bindings.get(node)) and other.scope.kind == "class":
            ancestors = self._names.members.lineage(Variable(other.scope))
            return any(isinstance(one, Class) and member.scope in one.scopes for one in ancestors)
        return any(member in one.bindings for one in references_in(self._names.meaning(file, node)))

    def substituted(self, file: File, variable: Node) -> Values:
        """For `$x` in a Rust macro, where commas part the arguments and that one is a plain name."""
        rule = next((one for one in file.ancestors(variable) if one.type == "macro_rule"), None)
        name = rule and rule.parent and rule.parent.child_by_field_name("name")
        if not (rule and name and (macro := file.bindings.get(name))):
            return UNKNOWN
        starts = [file.spelling(one[0]).partition(":")[0] for one in by_commas(rule.named_children[0])]
        position = starts.index(file.spelling(variable)) if file.spelling(variable) in starts else len(starts)
        found = []
        for user, node in self._occurrences(macro):
            mark = node.next_sibling
            if mark and mark.type == "!" and mark.next_sibling and not holds(rule, node):
                for tokens in by_commas(mark.next_sibling)[position:][:1]:
                    named = [one for one in tokens if one.type not in ("&", "mutable_specifier")]
                    found += [self._types.value(user, named[0])] if len(named) == 1 else []
        return union([*found[:_MAX_USES], UNKNOWN])

    def _uses(self, binding: Binding, *before: re.Pattern[bytes]) -> Iterator[tuple[File, Node]]:
        """Those that stand before one of some patterns, if any are given."""
        meant = (
            (file, node)
            for file, node in self._occurrences(binding)
            if node not in file.bindings
            and (not before or any(one.match(file.source.data, node.end_byte) for one in before))
            and any(binding in one.bindings for one in references_in(self._names.used(file, node)))
        )
        return itertools.islice(meant, _MAX_USES)

    def _occurrences(self, binding: Binding) -> Iterator[tuple[File, Node]]:
        sources, name, own = self._sources, binding.name, binding.file
        is_shared = binding.is_member or binding.scope.kind == "module"
        paths = sorted(sources.mentioning(name) - {own.path}) if is_shared else []
        kin = (path for path in paths if sources.language(path) == own.language and sources.has_word(path, name))
        others = (sources.file(path) for path in itertools.islice(kin, _MAX_FILES) if sources.can_search(path, _SHARE))
        for file in filter(None, itertools.chain([own], others)):
            yield from ((file, node) for _, node in file.occurrences(name))


def _assignment_around(file: File, node: Node) -> Node | None:
    return next((one for one in file.ancestors(node) if "assignment" in one.type), None)


def _is_keyword(file: File, argument: Node, name: str) -> bool:
    return file.form(argument) == "keyword" and file.spelling(argument.named_children[0]) == name


def by_commas(tokens: Node) -> list[list[Node]]:
    """What stands between a token tree's brackets."""
    groups = itertools.groupby(tokens.children[1:-1], lambda one: one.type == ",")
    return [list(group) for is_comma, group in groups if not is_comma]
