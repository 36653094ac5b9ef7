"""Works out the type of an expression from annotations, constructors, assignments and the results of calls."""

from collections.abc import Iterator, Sequence

from tree_sitter import Node

from skimfold.references import library
from skimfold.references.fixtures import fixture_for
from skimfold.references.flows import Flows
from skimfold.references.names import Names
from skimfold.references.scopes import (
    Binding,
    File,
    Scope,
    Step,
    Want,
    holds,
    narrowing,
    reaching,
    receiver_class,
    takes,
)
from skimfold.references.sources import Sources, module_of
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
    Module,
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

_MAX_ITEMS = 12  # of a literal list or tuple
_MAX_ASSIGNMENTS = 50  # to one attribute; each use has to look at all of them
_SCOPED = ("property", "class", "function")


class Resolver:
    """For one call: the types of expressions, and through `names` and `members`, what an identifier means."""

    def __init__(self, sources: Sources) -> None:
        self.sources, self.names = sources, Names(sources, self)
        self.members = self.names.members
        self._flows: Flows | None = None

    def follow_flows(self) -> None:
        """From now on, also searches for what other code puts into a name that has no type."""
        self._flows = Flows(self.sources, self.names, self)

    def value(self, file: File, node: Node | None) -> Values:
        """What an expression may be, or the type that an annotation names."""
        return self.sources.once(node, lambda: self._value(file, node), (), UNKNOWN) if node else UNKNOWN

    def _typed(self, file: File, node: Node | None) -> Values:
        return instances(self.value(file, node))

    def _value(self, file: File, node: Node) -> Values:
        form, modules = file.form(node), self.names.modules
        if file.exports and file.spelling(node) in ("exports", "module.exports") and "exports" not in file.module.names:
            return (module_of(file.module),)  # CommonJS's name for the file itself
        if not form:
            return self._plain(file, node)
        inner, scope = file.part(node, "value"), file.scope_at(node.start_byte)
        match form:
            case "same":
                return union(self.value(file, one) for one in file.parts(node, "value"))
            case "both":
                return (Both(union(self._typed(file, one) for one in file.parts(node, "value"))),)
            case "cast":
                return self._typed(file, file.part(node, "type"))
            case "call" | "new":
                return self._call(file, node)
            case "generic":
                if aliased := self._generic_alias(file, node):
                    return aliased
                return union(self._indexed(file, node, one) for one in self.value(file, inner))
            case "list":
                items = file.parts(node, "item")[:_MAX_ITEMS]
                return library.list_of(union(self.value(file, one) for one in items) or UNKNOWN)
            case "tuple" | "map":
                items = [one for one in file.parts(node, "item") if not one.is_extra]
                return (External(form, tuple(self._typed(file, one) for one in items[:_MAX_ITEMS])),)
            case "item":
                position = file.spelling(file.parts(node, "position")[0])
                return self._item(self.value(file, inner), int(position), file) if position.isdecimal() else UNKNOWN
            case "unwrap":
                return self._elements(self.value(file, inner))
            case "await":
                return union(map(_awaited, self.value(file, inner)))
            case "self" if (parent := file.parent(node)) and node.type == "self" and "scoped" in parent.type:
                return (module_of(scope.nearest("module") or file.module),)
            case "self" | "super":
                return self._self(scope, form == "super")
            case "above" | "root":
                starts = [one.scope for one in self.value(file, inner) if isinstance(one, Module)] if inner else [scope]
                module = starts[0].nearest("module") if starts and starts[0] else None
                return modules.relative(module, form) if module else UNKNOWN
            case "module":
                return self.of_meanings(modules.imported(file, file.spelling(file.parts(node, "source")[0])))
            case "quoted":
                code = file.unquoted(node)
                return self.value(file, code) if code else (External("str"),)
            case "substituted" if self._flows:
                return self._flows.substituted(file, node)
            case "expected":
                return self.expected(file, node)
            case "literal":
                return (External(file.spelling(node) if "type" in node.type else node.type),)
        return () if form == "none" else UNKNOWN

    def _plain(self, file: File, node: Node) -> Values:
        """A name, a pattern, or a function or class that is written in place."""
        if scope := file.scopes.get(node):
            if scope.kind == "class":
                return (Class((scope,), is_instance="body" not in scope.captures),)
            return (Function((scope,)),) if scope.kind == "function" else UNKNOWN
        if pattern := file.patterns.get(node):
            return self._assigned(pattern)
        if not file.is_name(node):
            return UNKNOWN
        if tested := narrowing(file, node):
            return self._typed(file, tested)
        names, roles = self.names, file.roles(node)
        meanings = names.used(file, node) if "shorthand" in roles else names.meaning(file, node)
        is_local = "member" not in roles and all(one.bindings[0].file is file for one in references_in(meanings))
        return self.of_meanings(meanings, node if is_local else None)

    def _self(self, scope: Scope, is_super: bool) -> Values:
        function = scope.nearest("function")
        while function and "rebinds" not in function.captures and not function.part("owner"):
            function = function.parent.nearest("function") if function.parent else None
        if function and (owner := function.part("owner") or function.part("this")):
            return self._typed(scope.file, owner)
        if not (holder := receiver_class(scope)):
            return UNKNOWN
        if not is_super:
            return (Variable(holder),)
        bases = union(self.members.bases(one) for one in self.members.class_of(holder))
        return (Both(bases),) if len(bases) > 1 else bases or (External("object"),)

    def of_meanings(self, meanings: Meanings, use: Node | None = None) -> Values:
        return union(
            substitute(self._of_reference(one, use), one.substitution) if isinstance(one, Reference) else _plainly(one)
            for one in meanings
        )

    def _of_reference(self, reference: Reference, use: Node | None) -> Values:
        bindings, first = reference.bindings, reference.bindings[0]
        if len(bindings) > _MAX_ASSIGNMENTS and first.kind == "attribute":
            return UNKNOWN
        scopes = {kind: tuple(filter(None, (one.opens for one in bindings if one.kind == kind))) for kind in _SCOPED}
        if scopes["property"]:
            return self._result(scopes["property"][0])
        if scopes["class"]:
            return (Class(scopes["class"], is_instance=False),)
        if scopes["function"] and all(one.kind != "variable" for one in bindings):
            return (Function(scopes["function"]),)
        if first.kind == "generic":
            return (Variable(first),)
        if first.kind == "module":
            if first.opens:
                return (module_of(first.opens),)
            return union(map(self.names.modules.declared, bindings))  # each `cfg` may have a file of its own
        if annotated := next((one for one in bindings if "type" in one.captures), None):
            declared = self._assigned(annotated)
            if first.file.dialect.is_static or len(declared) == 1 or not use:
                return declared
            # An assignment picks one side of a union.
            assigned = union(map(self._assigned, reaching(bindings, use)))
            return declared if any(isinstance(one, Doubt) for one in assigned) else assigned
        values = union(map(self._assigned, reaching(bindings, use) if use else bindings))
        if first.name in first.file.updates and not (values and first.file.dialect.is_static):
            later = self.sources.once(("later", first), lambda: union(self._assignments(first)), (), UNKNOWN)
            values = union([values, later])
        return UNKNOWN if first.is_member and any(map(self._is_descriptor, values)) else values

    def _assignments(self, binding: Binding) -> Iterator[Values]:
        for update in binding.file.updates[binding.name]:
            meanings = self.names.used(update.file, update.node)
            if any(binding in one.bindings for one in references_in(meanings)):
                yield self._assigned(update)

    def _is_descriptor(self, value: Value) -> bool:
        is_python = isinstance(value, Class) and value.scopes[0].file.language.name == "python"
        return bool(is_python and self._special(value, "__get__"))

    def _assigned(self, binding: Binding) -> Values:
        """The value that one declaration gives its name."""
        return self.sources.once(binding, lambda: self._from_declaration(binding), (), UNKNOWN)

    def _from_declaration(self, binding: Binding) -> Values:
        file, part = binding.file, binding.part
        if binding.opens and binding.kind == "function":
            return (Function((binding.opens,)),)
        if part("type"):
            values = self._typed(file, part("type"))
            values = library.list_of(values) if part("rest") else values
        elif part("each"):
            values = self._iterated(self.value(file, part("each")), file)
        elif part("entered"):
            values = union(map(self._entered, self.value(file, part("entered"))))
        elif part("value"):
            values = self.value(file, part("value"))
            if self._flows and not file.dialect.is_static and all(map(library.is_empty, values)):
                values = self._flows.filled(binding, values)
        elif binding.kind == "parameter":
            values = self._parameter(binding)
        else:
            values = () if part("unset") else UNKNOWN
        for step in binding.steps:
            values = self._step(values, step, file)
        return values

    def _parameter(self, binding: Binding) -> Values:
        """An untyped parameter is known if it is the receiver or a fixture, or if its function's type is expected."""
        function, file = binding.scope, binding.file
        if "receiver" in binding.captures:
            return self._self(function, False) if function.parent and function.parent.kind == "class" else UNKNOWN
        if fixture := fixture_for(binding, self.sources):
            return self._elements(self._result(fixture)) if fixture.yields else self._result(fixture)
        listed = (holds(one["parameter"][0], binding.node) for one in function.parameters)
        position = next((number for number, is_it in enumerate(listed) if is_it), 0)
        if self._flows and function.binding and not file.dialect.is_static:
            return self._flows.passed(binding, position)
        return union(self._passed(one, position, file) for one in self.expected(file, function.node)) or UNKNOWN

    def _passed(self, callback: Value, position: int, file: File) -> Values:
        """What a callback of this type gets as one of its arguments."""
        if isinstance(callback, Method):
            return library.visited(callback.receiver, callback.name, position)
        if isinstance(callback, Function):
            return substitute(self._parameter_type(callback.overloads[0], position), callback.substitution)
        if isinstance(callback, External) and library.CALLBACKS.fullmatch(callback.last_name):
            return (
                callback.arguments[position]
                if position < len(callback.arguments) and file.dialect.is_static
                else UNKNOWN
            )
        if isinstance(callback, Class) and file.dialect.has_overloads:  # a Java interface with one method
            methods = [one for one in self.members.required(callback) if one.kind == "function"]
            if len(methods) == 1:
                found = self.of_meanings(self.names.member((callback,), Want(methods[0].name), file))
                return union(self._passed(one, position, file) for one in found if isinstance(one, Function))
        return () if isinstance(callback, Class | External) else UNKNOWN

    def _parameter_type(self, function: Scope, position: int) -> Values:
        parameters = function.parameters
        if position >= len(parameters) or "rest" in parameters[position] or "type" not in parameters[position]:
            return UNKNOWN
        return self._typed(function.file, parameters[position]["type"][0])

    def expected(self, file: File, node: Node) -> Values:
        """The type that the code around an expression asks for."""
        return self.sources.once(("expected", node), lambda: self._expected(file, node), UNKNOWN, UNKNOWN)

    def _expected(self, file: File, node: Node) -> Values:
        roles, parent = file.roles(node), file.parent(node)
        if captures := roles.get("typed"):
            if "entry" in captures:
                return self.of_meanings(self.names.keyed(file, captures["entry"][0]) or UNKNOWN)
            return self._typed(file, captures["like"][0])
        if captures := roles.get("element"):
            return self._elements(self.expected(file, captures["container"][0]))
        if "returned" in roles and parent and (function := file.scope_at(parent.start_byte).nearest("function")):
            if declared := function.part("returns"):
                return union(map(_awaited, self._typed(file, declared)))
            return union(self._called(one, file) for one in self.expected(file, function.node))
        if parent and file.form(parent) == "same" and node in file.parts(parent, "value"):
            return self.expected(file, parent)
        call = parent and file.parent(parent)
        if not call or node not in (arguments := file.items(call, "arguments")):
            return UNKNOWN
        callees = self._callees(file, call)
        return union(self._argument_type(one, arguments, arguments.index(node), file) for one in callees) or UNKNOWN

    def properties(self, file: File, component: Node) -> Values:
        """The type of a JSX element's attributes."""
        functions = self.value(file, component)
        return union(self._passed(one, 0, file) if isinstance(one, Function) else UNKNOWN for one in functions)

    def _argument_type(self, callee: Value, arguments: list[Node], position: int, file: File) -> Values:
        if isinstance(callee, Method):
            return (callee,)
        if isinstance(callee, Class):
            constructors = self._constructors(callee, file)
            return union(self._argument_type(one, arguments, position, file) for one in constructors) or UNKNOWN
        if not isinstance(callee, Function):
            return UNKNOWN
        return union(
            substitute(self._parameter_type(one, position), self._solved(callee, one, arguments[:position], file))
            for one in _fitting(callee, len(arguments))
        )

    def _constructors(self, owner: Class, file: File) -> Values:
        if file.dialect.constructor:
            return self._special(owner, file.dialect.constructor)
        scopes = [one for one in owner.scopes[0].file.scopes.values() if one.parent in owner.scopes]
        own = tuple(one for one in scopes if "constructor" in one.captures)
        return (Function(own),) if own else ()

    def _callees(self, file: File, call: Node) -> Values:
        callees = self.value(file, file.part(call, "function"))
        return (
            union(self._applied(one, file, types) for one in callees)
            if (types := file.items(call, "types"))
            else callees
        )

    def _call(self, file: File, call: Node) -> Values:
        callees, arguments = self._callees(file, call), file.items(call, "arguments")
        if file.form(call) == "new":
            made = (Class(one.overloads) if isinstance(one, Function) else one for one in callees)
            return instances(tuple(made))
        name = file.name_in(file.parts(call, "function")[0])
        if (
            name
            and file.dialect.has_name_spaces
            and any(one.bindings[0].kind == "component" for one in references_in(self.names.used(file, name)))
        ):
            return callees  # a record's accessor
        return union(self._called(one, file, arguments) for one in callees)

    def _called(self, callee: Value, file: File, arguments: Sequence[Node] = ()) -> Values:
        if isinstance(callee, Function):
            return union(
                substitute(self._result(one), self._solved(callee, one, arguments, file))
                for one in _fitting(callee, len(arguments))
            )
        if isinstance(callee, Method):
            callbacks = self.value(file, arguments[0]) if arguments and callee.name in library.MAPPING else UNKNOWN
            mapped = union(self._called(one, file) for one in callbacks)
            return library.method_result(callee.receiver, callee.name, mapped, file.dialect.has_impl_blocks)
        if isinstance(callee, External):
            return self._called_external(callee, file, arguments)
        if isinstance(callee, Class | Variable):
            if isinstance(callee, Class) and callee.is_instance and (special := self._special(callee, "__call__")):
                return union(self._called(one, file, arguments) for one in special)
            # Calling a class constructs it or converts to it, except where that takes `new`.
            return UNKNOWN if file.dialect.has_exports or file.dialect.has_overloads else instances((callee,))
        return (callee,) if callee is Doubt.FOREIGN else UNKNOWN

    def _called_external(self, callee: External, file: File, arguments: Sequence[Node]) -> Values:
        if callee.is_instance and callee.last_name in library.CLASS_OBJECTS:
            return library.element(callee)
        if callee.is_instance:
            return (
                callee.arguments[-1] if callee.arguments and library.CALLBACKS.fullmatch(callee.last_name) else UNKNOWN
            )
        if file.dialect.imports == "python" and callee.last_name[:1].isupper():
            return instances((callee,))
        if callee.last_name not in library.KNOWN_FUNCTIONS:
            return FOREIGN
        first = self.value(file, arguments[0]) if arguments else UNKNOWN
        return library.function_result(callee, first, self._iterated(first, file))

    def _result(self, function: Scope) -> Values:
        if declared := function.part("returns"):
            return self._typed(function.file, declared)
        if function.yields:
            return library.list_of(union(self._yielded(function.file, one) for one in function.yields), "Iterator")
        return union(self.value(function.file, one) for one in function.results) if function.results else UNKNOWN

    def _yielded(self, file: File, node: Node) -> Values:
        is_delegated = node.prev_sibling and node.prev_sibling.type == "from"
        return self._iterated(self.value(file, node), file) if is_delegated else self.value(file, node)

    def _solved(self, callee: Function, function: Scope, arguments: Sequence[Node], file: File) -> Substitution:
        """The callee's type parameters, with those that its arguments settle."""
        solved = dict(callee.substitution)
        for position, argument in enumerate(arguments if function.generics or not file.dialect.is_static else ()):
            for declared in self._parameter_type(function, position):
                if _has_variables(declared) and file.form(argument) != "keyword":
                    self._unify(declared, self.value(file, argument), solved, file)
        return tuple(solved.items())

    def _unify(self, declared: Value, given: Values, solved: dict[Binding | Scope, Values], file: File) -> None:
        if isinstance(declared, Variable):
            if given and not any(isinstance(one, Doubt) for one in given):
                solved.setdefault(declared.declared, instances(given))
        elif isinstance(declared, Function):
            for result in filter(_has_variables, self._result(declared.overloads[0])):
                self._unify(result, union(self._called(one, file) for one in given), solved, file)
        elif isinstance(declared, Class | External):
            for one in given:
                if (
                    type(one) is type(declared)
                    and isinstance(one, Class | External)
                    and (isinstance(one, External) or one[0] == declared[0])
                ):
                    for inner, known in zip(declared.arguments, one.arguments, strict=False):
                        for variable in inner:
                            self._unify(variable, known, solved, file)

    def _indexed(self, file: File, node: Node, value: Value) -> Values:
        """`a[b]` applies a generic type or function, or takes an element."""
        if types := file.items(node, "types"):
            return self._applied(value, file, types)
        items = file.parts(node, "item")
        if isinstance(value, Function) or (isinstance(value, Class | External) and not value.is_instance):
            return self._applied(value, file, items)
        if len(items) == 1 and (position := file.spelling(items[0])).isdecimal():
            return self._item((value,), int(position[:9]), file)
        return self._elements((value,))

    def _generic_alias(self, file: File, node: Node) -> Values:
        """`Result<T>`, after `type Result<T> = ...`."""
        name, types = file.name_in(node), file.items(node, "types")
        for reference in references_in(self.names.used(file, name)) if name and types else ():
            if (alias := reference.bindings[0]).kind == "alias" and alias.opens:
                given = (self._typed(file, one) for one in types if file.form(one) != "lifetime")
                return substitute(self._assigned(alias), tuple(zip(alias.opens.generics, given, strict=False)))
        return ()

    def _applied(self, generic: Value, file: File, nodes: list[Node]) -> Values:
        arguments = tuple(self._typed(file, node) for node in nodes if file.form(node) != "lifetime")
        if isinstance(generic, Function):
            given = (pair for one in generic.overloads for pair in zip(one.generics, arguments, strict=False))
            return (generic._replace(substitution=(*generic.substitution, *given)),)
        if isinstance(generic, External) and generic.last_name == "Chars":
            return library.CHARS
        if isinstance(generic, External) and arguments:
            if generic.last_name in library.WRAPPERS:
                return arguments[0]
            if generic.last_name == "Union":
                return union(arguments)
            if generic.last_name in library.COMPUTED:
                return UNKNOWN
        if isinstance(generic, Class | External) and not generic.is_instance:
            return (generic._replace(arguments=arguments),)
        return (generic,)

    def _special(self, owner: Value, name: str) -> Values:
        """A method that the language calls by itself, if a class has it."""
        return self.of_meanings(tuple(references_in(self.members.inherited(owner, Want(name)))))

    def _special_result(self, owner: Value, *names: str) -> Values:
        methods = next(filter(None, (self._special(owner, name) for name in names)), ())
        return union(self._called(one, one.overloads[0].file) for one in methods if isinstance(one, Function))

    def _container(self, value: Value) -> External | None:
        """The library type that a value is, or extends."""
        lineage = self.members.lineage(value)
        return next((one for one in lineage if isinstance(one, External) and library.is_container(one)), None)

    def _elements(self, values: Values) -> Values:
        def of(value: Value) -> Values:
            container = self._container(value)
            return self._special_result(value, "__getitem__", "this") or (
                library.element(container) if container else UNKNOWN
            )

        return union(map(of, values))

    def _iterated(self, values: Values, file: File) -> Values:
        makers = ["next"] if file.dialect.has_impl_blocks else ["__iter__", "__aiter__"]  # each gives a container

        def of(value: Value) -> Values:
            own = self._special_result(value, *makers)
            container = self._container(own[0] if own else value)
            return library.iterated(container, file.dialect.map_yields) if container else UNKNOWN

        return union(map(of, values))

    def _entered(self, value: Value) -> Values:
        if isinstance(value, External):
            return library.element(value) if value.arguments else (value,)
        return self._special_result(value, "__enter__", "__aenter__") or UNKNOWN

    def _item(self, values: Values, position: int, file: File) -> Values:
        def of(value: Value) -> Values:
            if isinstance(value, External) and value.last_name.lower() == "tuple" and () not in value.arguments[1:2]:
                return value.arguments[position] if position < len(value.arguments) else UNKNOWN
            if isinstance(value, Variable):
                return self._item(self.members.bases(value), position, file)
            if isinstance(value, Class) and position < len(fields := value.scopes[0].parts("field")):
                return self._typed(value.scopes[0].file, fields[position])
            return self._elements((value,))

        return union(map(of, values))

    def _step(self, values: Values, step: Step, file: File) -> Values:
        """The part of a value that a pattern takes."""
        match step.kind:
            case "same" | "fields" | "rest":
                return values
            case "tuple":
                return self._item(values, step.position, file)
            case "results":  # Go's `value, ok := ...`
                is_tuple = all(isinstance(one, External) and one.name == "tuple" for one in values)
                return self._item(values, step.position, file) if is_tuple else UNKNOWN if step.position else values
            case "field" if step.node:
                return self.of_meanings(self.names.keyed(file, step.node) or UNKNOWN)
            case "variant" if step.node:
                if file.spelling(step.node) in ("Some", "Ok"):
                    return self._elements(values)
                if file.spelling(step.node) == "Err":
                    return union(map(_error_of, values))
                variants = tuple(
                    one if isinstance(one, Class) else Doubt.UNKNOWN for one in self.value(file, step.node)
                )
                return self._item(variants, step.position, file)
        return UNKNOWN


def _plainly(value: Value) -> Values:
    """A member of a library type is a method, unless we know it as a property."""
    if isinstance(value, Method):
        return library.attribute(value.receiver, value.name) or (value,)
    return UNKNOWN if isinstance(value, External) and value.last_name in library.ANYTHING else (value,)


def _awaited(value: Value) -> Values:
    return library.element(value) if isinstance(value, External) and value.last_name in library.PROMISES else (value,)


def _error_of(result: Value) -> Values:
    return result.arguments[1] if isinstance(result, External) and len(result.arguments) == 2 else UNKNOWN


def _fitting(callee: Function, count: int) -> Sequence[Scope]:
    """The overloads that a call may mean. An implementation that follows declared ones is not among them."""
    overloads = callee.overloads
    if len(overloads) > 1 and not overloads[0].file.dialect.has_name_spaces and not overloads[0].file.dialect.package:
        overloads = overloads[:-1]
    return [one for one in overloads if takes(one, count)] or overloads if len(overloads) > 1 else overloads


def _has_variables(value: Value) -> bool:
    if isinstance(value, Class | External):
        return any(_has_variables(one) for argument in value.arguments for one in argument)
    return isinstance(value, Variable | Function)
