"""Finds the members of a value, through its bases, its `impl` blocks and the methods that are declared outside it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator

from tree_sitter import Node

from skimfold.references.library import is_lacking
from skimfold.references.scopes import LINK_KINDS, Binding, File, Scope, Want, space_of
from skimfold.references.sources import Sources
from skimfold.references.values import (
    FOREIGN,
    UNKNOWN,
    Both,
    Class,
    Doubt,
    External,
    Function,
    Meanings,
    Method,
    Reference,
    Substitution,
    Value,
    Values,
    Variable,
    instances,
    references_in,
    substitute,
    union,
)
from skimfold.repo.folders import folder_of

_MAX_ANCESTORS = 200
_MAX_EXTERNAL_DEPTH = 2  # `os.path.join` is the library's, but `flask.g.user.save` may be ours


class Members:
    """Bases and owners are written as expressions, so it is given the means to evaluate one, and to follow a name."""

    def __init__(
        self,
        sources: Sources,
        value: Callable[[File, Node], Values],
        declared: Callable[[Binding], Meanings],
        grouped: Callable[[list[Binding], Want], Meanings],
    ) -> None:
        self._sources, self._value, self._declared, self._grouped = sources, value, declared, grouped

    def of(self, receiver: Value, want: Want, asker: File) -> Meanings:
        """What a name means as a member of a value."""
        if isinstance(receiver, Doubt):
            return (receiver,)
        if isinstance(receiver, Function | Method):
            return FOREIGN if isinstance(receiver, Method) and not receiver.receiver.arguments else UNKNOWN
        if want.name == "prototype" and isinstance(receiver, Class) and asker.dialect.has_exports:
            return instances((receiver,))
        if asker.dialect.imports == "python" and isinstance(receiver, External) and is_lacking(receiver, want.name):
            return UNKNOWN
        is_value = asker.dialect.has_impl_blocks and want.kind in ("method", "field")
        if is_value and isinstance(receiver, External) and not receiver.is_instance:
            return FOREIGN if receiver.depth else UNKNOWN  # a macro may have declared it
        found = self.inherited(receiver, want)
        if found == UNKNOWN and asker.dialect.imports == "python":
            return self._by_getattr(receiver, want, asker) or found
        may_be_extension = not references_in(found) and want.arguments is not None and asker.language.name == "csharp"
        return (self._extensions(receiver, want) or found) if may_be_extension else found

    def _by_getattr(self, receiver: Value, want: Want, asker: File) -> Meanings:
        """What a class's `__getattr__` gives: the same member of another value, or a value of its own."""

        def search() -> Meanings:
            found: Meanings = ()
            methods = references_in(self.inherited(receiver, Want("__getattr__")))
            for method in filter(None, (one.bindings[0].opens for one in methods)):
                file = method.file
                for result in method.results:
                    if file.spelling(result).startswith("getattr(") and (given := file.items(result, "arguments")):
                        found += tuple(one for to in self._value(file, given[0]) for one in self.of(to, want, asker))
                    else:
                        values = substitute(self._value(file, result), methods[0].substitution)
                        found += tuple(one for one in values if isinstance(one, Class)) or FOREIGN  # it takes any name
            is_open = found and isinstance(receiver, Variable)  # a subclass may still declare it
            return tuple(dict.fromkeys((*found, *(UNKNOWN if is_open else ()))))

        return self._sources.once(("getattr", receiver, want), search, (), UNKNOWN)

    def inherited(self, receiver: Value, want: Want) -> Meanings:
        """The nearest declaration among a type and its ancestors."""
        return self._sources.once(("inherited", receiver, want), lambda: self._inherited(receiver, want), (), UNKNOWN)

    def _inherited(self, receiver: Value, want: Want) -> Meanings:
        ancestors = self.lineage(receiver)
        declaring = [(one, own) for one in ancestors if isinstance(one, Class) and (own := self.own(one, want))]
        if not declaring:
            return self._undeclared(ancestors, want)
        # Assigning to `self.x` in a subclass declares nothing new.
        real = [pair for pair in declaring if any(binding.kind != "attribute" for binding in pair[1])]
        owner, bindings = real[0] if real else declaring[-1]
        found = self._bound(owner, bindings, want, receiver)
        if want.arguments is not None:  # the types of the arguments choose among overloads, and we do not compare them
            signatures = set(map(_signature, bindings))
            for other, overloads in declaring[1:]:
                if rivals := [one for one in overloads if _is_rival(one, signatures)]:
                    found += self._bound(other, rivals, want, receiver)
        return found

    def _bound(self, owner: Class, bindings: list[Binding], want: Want, receiver: Value) -> Meanings:
        """Each `impl` block declares a thing of its own, and one without a trait comes first."""
        blocks = [bindings]
        if owner.scopes[0].file.dialect.has_impl_blocks:
            inherent = [one for one in bindings if not one.scope.parts("base") or not one.scope.part("owner")]
            blocks = [inherent] if inherent else [[one] for one in bindings]
        return tuple(
            one._replace(substitution=self._substitution(owner, one.bindings[0], receiver))
            if isinstance(one, Reference)
            else one
            for block in blocks
            for one in self._grouped(block, want)
        )

    def _undeclared(self, ancestors: list[Value], want: Want) -> Meanings:
        first = ancestors[0] if ancestors else Doubt.UNKNOWN
        if isinstance(first, External) and not first.is_instance:
            is_near = first.depth < _MAX_EXTERNAL_DEPTH or first.last_name[:1].isupper()
            return (External(f"{first.name}.{want.name}", (), False, first.depth + 1),) if is_near else FOREIGN
        is_rusts = isinstance(first, Class) and first.scopes[0].file.dialect.has_impl_blocks
        if is_rusts and want.name in ("default", "from"):  # derived, or from a macro; calling a type makes one
            return (first,)
        externals = [one for one in ancestors if isinstance(one, External)]
        # Code that checks types as it runs may use a member that only a subclass or a mixin's host has.
        is_dynamic = isinstance(first, Class) and not first.scopes[0].file.dialect.is_static
        if want.name in ("name", "value") and any(one.name.startswith("enum.") for one in externals):
            is_dynamic = False
        if not externals or is_dynamic or any(isinstance(one, Doubt) for one in ancestors):
            return UNKNOWN
        return (Method(externals[0], want.name),)

    def _extensions(self, receiver: Value, want: Want) -> Meanings:
        """C#'s extension methods."""
        sources, lineage = self._sources, {_identity(one) for one in self.lineage(receiver)}
        paths = [path for path in sources.defining(want.name, "csharp") if sources.has_word(path, "this")]
        found: Meanings = ()
        for file in filter(None, map(sources.file, paths)):
            for binding in (one for scope in file.scopes.values() for one in scope.names.get(want.name, ())):
                if binding.opens and (extended := binding.opens.part("extends")) and want.admits(binding):
                    types = self._value(file, extended)
                    if any(isinstance(one, Variable) or _identity(one) in lineage for one in types):
                        found += self.declared(binding)
        return tuple(dict.fromkeys(found))

    def keyword(self, callees: Values, want: Want) -> Meanings:
        """A keyword argument names a field if its class has no constructor of its own, as a dataclass has none."""
        found: Meanings = ()
        for callee in callees or UNKNOWN:
            if isinstance(callee, Class | Variable):
                has_constructor = references_in(self.inherited(callee, Want("__init__")))
                found += (External(want.name),) if has_constructor else self.inherited(callee, want)
            else:
                found += (External(want.name),) if isinstance(callee, Function) else UNKNOWN
        return found

    def declared(self, binding: Binding) -> Meanings:
        """All the declarations of the member that a binding declares."""
        owners, want = self.owners(binding), Want(binding.name)
        own = [one for owner in owners if isinstance(owner, Class) for one in self.own(owner, want)]
        if binding not in own or binding.file.dialect.has_impl_blocks:
            own = binding.scope.names.get(want.name, []) if binding.scope.kind == "class" else [binding]
        same = (one for one in own if one.kind not in LINK_KINDS and space_of(one) == space_of(binding))
        return (Reference(tuple(same)),)

    def owners(self, binding: Binding) -> Values:
        """The type that has a member."""
        if owner := binding.part("owner"):
            return instances(self._value(binding.file, owner))
        return self.class_of(binding.scope)

    def ancestry(self, binding: Binding) -> list[Value]:
        """The type that has a member, and all its ancestors."""
        return [one for owner in self.owners(binding) for one in self.lineage(owner)]

    def class_of(self, scope: Scope) -> Values:
        """The type that a class's scope, or an `impl` block, is part of."""
        if owner := scope.part("owner"):
            return instances(self._value(scope.file, owner))
        declared = references_in(self._declared(scope.binding)) if scope.binding else []
        scopes = [one.opens for reference in declared for one in reference.bindings if one.kind == "class"]
        whole = Class(tuple(filter(None, scopes)) or (scope,))
        return (whole._replace(arguments=tuple((Variable(one),) for one in self._generics(scope))),)

    def own(self, owner: Class, want: Want) -> list[Binding]:
        """The declarations of a member in one type, without its bases."""
        scopes = [*owner.scopes, *self._blocks(owner)]
        found = [one for scope in scopes for one in scope.names.get(want.name, ()) if one.kind != "generic"]
        return list(filter(want.admits, [*found, *self._attached(owner, want.name)]))

    def _attached(self, owner: Class, name: str) -> list[Binding]:
        """Go's methods, and what JavaScript assigns to a prototype."""
        scope, sources = owner.scopes[0], self._sources
        files = [scope.file]
        if scope.binding and scope.file.dialect.package == "folder":
            paths = sources.defining(
                f"{scope.binding.name}.{name}", scope.file.language.name, folder_of(scope.file.path)
            )
            files = list(filter(None, map(sources.file, paths)))
        return [one for file in files for one in self._attached_in(file, name).get(scope, ())]

    def _attached_in(self, file: File, name: str) -> dict[object, list[Binding]]:
        """By their owners, since thousands of types may share a method's name."""

        def search() -> dict[object, list[Binding]]:
            found = defaultdict(list)
            for binding in file.attached[name]:
                for owner in self.owners(binding):
                    found[_identity(owner)].append(binding)
            return found

        return self._sources.table(("attached", file, name), search) if name in file.attached else {}

    def _blocks(self, owner: Class) -> list[Scope]:
        scope, sources = owner.scopes[0], self._sources
        if not scope.file.dialect.has_impl_blocks or not (binding := scope.binding):
            return []

        def search() -> list[Scope]:
            head = re.compile(rf"\bimpl\b[^{{;]{{0,500}}\b{re.escape(binding.name)}\b")
            paths = sorted(path for path in sources.mentioning(binding.name) if path.endswith(".rs"))
            files = filter(None, (sources.file(path) for path in paths if head.search(sources.text(path).whole())))
            blocks = [(one, one.part("owner")) for file in files for one in file.scopes.values() if one.kind == "class"]
            named = [one for one, node in blocks if node and binding.name in one.file.spelling(node)]
            return [one for one in named if scope in map(_identity, self.class_of(one))]

        return self._sources.once(("blocks", scope), search, [], [])

    def lineage(self, value: Value) -> list[Value]:
        """A type and all its ancestors, each before its own bases."""
        return self._sources.once(("lineage", value), lambda: self._lineage(value), [], [Doubt.UNKNOWN])

    def _lineage(self, value: Value) -> list[Value]:
        found: list[Value] = [] if isinstance(value, Variable | Both) else [value]
        for base in self.bases(value):
            found += self.lineage(base)
        # A base that two others share comes after both, as in Python's method order.
        last = {_identity(one): position for position, one in enumerate(found)}
        return [one for position, one in enumerate(found) if last[_identity(one)] == position][:_MAX_ANCESTORS]

    def bases(self, value: Value) -> Values:
        if isinstance(value, Variable):
            return self.class_of(value.declared) if isinstance(value.declared, Scope) else self._bounds(value.declared)
        if not isinstance(value, Class):
            return value.parts if isinstance(value, Both) else ()
        found: list[Value] = []
        for scope in (*value.scopes, *self._blocks(value)):
            nodes = scope.parts("base")
            for target in scope.names.get(scope.file.dialect.deref, ()):
                nodes = [*nodes, *target.captures.get("value", ())]
            bases = [base for node in nodes for base in instances(self._value(scope.file, node))]
            found += substitute(tuple(bases), self._arguments(value, scope)) if len(bases) < 16 else bases
        return tuple(found)

    def _bounds(self, generic: Binding) -> Values:
        """From its declaration, or from a `where` clause."""
        file, nodes = generic.file, generic.file.parts(generic.declaration, "bound")
        for clause in file.tests.get(generic.name, ()):
            nodes = [*nodes, *(clause.captures.get("type", ()) if clause.scope is generic.scope else ())]
        return union(instances(self._value(file, node)) for node in nodes) or UNKNOWN

    def is_open(self, scope: Scope) -> bool:
        """Whether a class may inherit members that the tree does not show."""
        return not all(isinstance(one, Class) for one in self.lineage(Variable(scope)))

    def _generics(self, scope: Scope) -> list[Binding]:
        """Python may name a class's type parameters only among its bases."""
        if scope.generics or scope.file.dialect.is_static:
            return scope.generics
        bases = [base for node in scope.parts("base") for base in self._value(scope.file, node)]
        bases.sort(key=lambda base: not (isinstance(base, External) and base.last_name in ("Generic", "Protocol")))
        return list(dict.fromkeys(one for base in bases for one in _variables(base) if isinstance(one, Binding)))

    def _arguments(self, owner: Class, scope: Scope) -> Substitution:
        """What the type parameters of one of a type's scopes stand for."""
        if written := scope.part("owner"):  # `impl<T> Stack<T>`
            types = [one for one in self._value(scope.file, written) if isinstance(one, Class)]
            pairs = zip(types[0].arguments if types else (), owner.arguments, strict=False)
            return tuple((one.declared, given) for named, given in pairs for one in named if isinstance(one, Variable))
        return tuple(zip(self._generics(scope), owner.arguments, strict=False))

    def _substitution(self, owner: Class, member: Binding, receiver: Value) -> Substitution:
        if member.scope.kind != "class":
            return ()
        return (*self._arguments(owner, member.scope), (member.scope, instances((receiver,))))

    def is_subtype(self, lower: Value, upper: Class) -> bool:
        if _identity(upper) in map(_identity, self.lineage(lower)):
            return True
        scope = upper.scopes[0]
        if not scope.file.dialect.is_structural or "interface" not in scope.captures or not isinstance(lower, Class):
            return False
        required = self.required(upper)
        return bool(required) and all(self.has(lower, one) for one in required)

    def required(self, interface: Class) -> list[Binding]:
        """The members that a type must have to implement an interface."""
        scopes = [scope for one in self.lineage(interface) if isinstance(one, Class) for scope in one.scopes]
        members = [bindings[0] for scope in scopes for bindings in scope.names.values()]
        return [one for one in members if one.kind != "generic" and "optional" not in one.captures]

    def has(self, owner: Class, member: Binding) -> bool:
        found = [one.bindings[0] for one in references_in(self.inherited(owner, Want(member.name)))]
        if found and member.file.dialect.package and member.opens and found[0].opens:  # Go's signatures must agree
            return _signature(found[0], is_exact=False) == _signature(member, is_exact=False)
        return bool(found)


def _identity(value: Value) -> object:
    """A type without its arguments."""
    return value.scopes[0] if isinstance(value, Class) else value.last_name if isinstance(value, External) else value


def _variables(value: Value) -> Iterator[Binding | Scope]:
    if isinstance(value, Variable):
        yield value.declared
    elif isinstance(value, Class | External):
        yield from (one for argument in value.arguments for inner in argument for one in _variables(inner))


def _signature(function: Binding, is_exact: bool = True) -> tuple[str, ...]:
    """Its parameters' types as they are written, or without `is_exact`, the last word of each distinct one."""
    parameters = function.opens.parameters if function.opens else []
    types = [function.file.spelling(one["type"][0]) if "type" in one else "" for one in parameters]
    return tuple(types) if is_exact else tuple(dict.fromkeys(one.rpartition(".")[2].lstrip("*[]") for one in types))


def _is_rival(overload: Binding, signatures: set[tuple[str, ...]]) -> bool:
    """Whether a base's method is not overridden by any with these signatures. A type parameter matches any type."""
    generics = {one.name for scope in (overload.scope, overload.opens) if scope for one in scope.generics}
    own = [None if generics.intersection(re.findall(r"\w+", one)) else one for one in _signature(overload)]
    return overload.kind == "function" and not any(
        len(other) == len(own) and all(mine in (None, theirs) for mine, theirs in zip(own, other, strict=True))
        for other in signatures
    )
