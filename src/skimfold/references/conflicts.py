"""Why a rename would break the program: the name is not the tree's to change, or the new one is taken or hidden."""

import itertools
import re
from collections.abc import Iterator

from tree_sitter import Node

from skimfold.references.finder import Finder
from skimfold.references.library import is_library_member, members_of
from skimfold.references.renaming import Renaming
from skimfold.references.scopes import Binding, File, Scope, Want
from skimfold.references.syntax import Tokens
from skimfold.references.values import Class, External, Meanings, Method, Module, Value, Values, references_in

# Names that a language or its runtime calls by itself: of members, and at the top level.
_SCRIPT_NAMES = ("constructor|toString|toLocaleString|toJSON|valueOf|then|prototype", "default|exports|new")
_LANGUAGE_NAMES = {
    "python": (r"__\w+__|_(?:missing|generate_next_value|repr_\w+)_", r"__\w+__|pytest_\w+|pytestmark"),
    **dict.fromkeys(("javascript", "typescript", "tsx"), _SCRIPT_NAMES),
    "go": ("", "main|init|TestMain"),
    "java": ("main|toString|equals|hashCode|finalize|serialVersionUID|(?:read|write)(?:Object|Resolve|Replace)", ""),
    "csharp": ("Main|ToString|Equals|GetHashCode|GetEnumerator|GetAwaiter|Deconstruct", ""),
    "rust": ("", "main"),
    "ruby": ("initialize|to_s|to_str|inspect|each|method_missing|respond_to_missing[?]",) * 2,
    **dict.fromkeys(("c", "cpp", "kotlin", "scala", "dart", "swift"), ("main", "main")),
}
# Go's types never name the standard interfaces that they implement, so these go by the signature.
_GO_STANDARD = re.compile(
    r"(?:(?:Go)?String|Error)\(\) \(?(?:\w+ )?string|(?:Close|Unwrap)\(\) \(?(?:\w+ )?(?:\[\])?error"
    r"|(?:Read|Write)(?:At)?\((?:\w+ )?\[\]byte|(?:ReadFrom|WriteTo)\((?:\w+ )?io\.|Seek\((?:\w+ )?int64"
    r"|(?:Unm|M)arshal(?:JSON|Text|Binary|XML|YAML)\(|ServeHTTP\(|RoundTrip\(|Format\((?:\w+ )?fmt\.State"
    r"|Value\(\) \(driver\.|Scan\((?:\w+ )?(?:any|interface)|Is\((?:\w+ )?error|Set\((?:\w+ )?string\) error"
)
_GO_SORTING = ("Len", "Less", "Swap", "Push", "Pop")
_GO_ENCODERS = re.compile(rb'"encoding/(?:json|xml|gob)"|[/.-](?:yaml|toml)(?:[./]v\d)?"|`(?:json|xml|yaml|toml):"')
_GO_ENCODING = re.compile(rb"(?:arshal(?:Indent)?|\)\.(?:En|De)code|JSON|XML|YAML)$")
_TEST_PREFIX = re.compile(r"test|Test|Benchmark|Example|Fuzz")
_CONTAINER_BASES = re.compile(
    r".*(?:Map|Set|List|Array|Collection|Queue|Itera\w+|Enumera\w+|Stream|Reader|Writer|Record)"
)
# What frameworks and standard interfaces commonly call on a subclass.
_HOOKS = re.compile(
    r"run|call|apply|accept|test|close|Dispose|render|save|delete|clean|handle"
    r"|forward|dispatch|get|post|put|state|props|Meta|Config|get_(?:queryset|context_data|object)|form_(?:in)?valid"
    r"|(?:setUp|tearDown|component(?:Did|Will)|shouldComponent|getDerived|ngOn|ngAfter)\w*|\w+edCallback"
    r"|_(?:read|write|transform|flush|final|destroy)"
)
_ITERATOR_METHODS = re.compile("chain|collect|count|enumerate|filter|fold|last|map|max|min|rev|skip|sum|take|zip")
_DISPATCHED = re.compile(r"(?:visit|do|help|complete)_")  # by `ast`, `cmd` and `http.server`
_OVERRIDE_MARK = re.compile(rb"@(?:\w+\.)?[Oo]verride\b|\boverride\s")
_STAR = re.compile(rb"(?:import|export)\s*\*\s*(?!\s|as\b)|::\*")


class Conflicts:
    """Each answer is words for a refusal, or None."""

    def __init__(self, finder: Finder, renaming: Renaming, new: str) -> None:
        self._finder, self._renaming, self._new = finder, renaming, new
        self._names, self._members = finder.resolver.names, finder.resolver.members
        self._definition, self._old = renaming.definition, renaming.definition.name
        self._family = set(self._definition.bindings)
        self._sites: list[tuple[File, Node]] = []  # the identifiers that are to change
        for site in renaming.changed if self._family else ():
            file, stop = finder.sources.file(site.path), site.offset + len(self._old.encode())
            if file and site.spell is str and (node := file.node_at(site.offset, stop)) and file.is_name(node):
                self._sites.append((file, node))
        self._ancestors = dict.fromkeys(one for owner in renaming.types for one in self._members.lineage(owner))
        self._bases = list({one.name: one for one in self._ancestors if isinstance(one, External)}.values())

    def owner(self) -> str | None:
        """What outside the tree depends on the old name."""
        if self._is_the_languages(self._old):
            return "the language itself calls it by that name"
        head = self._finder.text(self._definition.path).line(self._definition.line).encode("utf-8", "replace")
        if not self._family and _OVERRIDE_MARK.search(head):
            return "it overrides a member, and in this language that cannot be followed"
        if not self._family and self._definition.path.endswith(".rs") and self._is_in_trait_impl():
            return "a macro's body implements a trait with it, and the tree does not show that trait"
        for one in self._assigned_on():
            if isinstance(one, External) or _HOOKS.fullmatch(self._old) or re.fullmatch("on[a-z]+", self._old):
                return "it is set on an object from outside the tree, which may call it by that name"
        reasons = (reason for one in self._definition.bindings for reason in self._owners(one))
        return next(reasons, None) or next(self._computed(), None)

    def taken(self) -> str | None:
        """What has the new name already: a place in the tree, or words."""
        if self._is_the_languages(self._new):
            return "by the language itself"
        if base := next((one for one in self._bases if _library_has(one, self._new)), None):
            return f"by {base.name}"
        if any(map(self._is_hidden_by_iterator, self._definition.bindings)):
            return "by Iterator"
        if self._family:
            places = itertools.chain(self._in_types(), self._at_sites(), self._captured(), self._through_stars())
            return next((f"at {_where(*place)}" for place in places), None)
        # Where names are only matched, any identifier beside a changed one would be confused with it.
        files = filter(None, (self._finder.sources.tokens(site.path) for site in self._renaming.presumed))
        used = (_where(file, node) for file in dict.fromkeys(files) for _, node in file.occurrences(self._new))
        path, sibling = self._definition.path, self._definition.qualified.removesuffix(self._old) + self._new
        defined = (f"{path}:{one.line}" for one in self._finder.outline(path).symbols if one.qualified == sibling)
        return next((f"at {place}" for place in itertools.chain(defined, used)), None)

    def hidden(self) -> str | None:
        """Why some use could no longer reach it."""
        old, new = self._old, self._new
        for file, node in self._sites:
            target, where = self._definition.bindings[0], _where(file, node)
            if file.dialect.package == "folder" and old[0].isupper() and not new[0].isupper():
                if file.module.namespace != target.file.module.namespace:
                    return f"it would not be exported, and another package has it at {where}"
            elif file.dialect.imports == "python" and new.startswith("_"):
                if _is_mangled(new) and _class_around(file, node) is not (target.scope if target.is_member else None):
                    return f"Python would mangle it, so it would be another name at {where}"
                if self._is_starred(file, node) and b"__all__" not in target.file.source.data:
                    return f"`import *` would skip it, and that is how it comes to {where}"
            elif new[0].islower() and (tag := file.parent(node)) and re.fullmatch(r"jsx_\w+_element", tag.type):
                return f"JSX would take it for an HTML tag at {where}"
        return None

    def unknown_bases(self) -> list[str]:
        """The ancestors outside the tree of which we cannot tell what they expect."""
        return [one.name for one in self._bases if members_of(one) is None]

    def _assigned_on(self) -> Values:
        """For a script's `port.onmessage = ...` that no type declares, the object."""
        file = None if self._family else self._finder.sources.file(self._definition.path)
        for at, node in file.occurrences(self._old) if file and file.dialect.has_exports else ():
            if file and file.source.line_at(at) == self._definition.line and "member" in file.roles(node):
                return self._names.receivers_of(file, node)
        return ()

    def _is_in_trait_impl(self) -> bool:
        """By the indentation, since a macro's body is only tokens."""
        own, *above = map(self._finder.text(self._definition.path).line, range(self._definition.line, 0, -1))
        inner = own[: len(own) - len(own.lstrip())]
        outer = next((line for line in above if line.strip() and not line.startswith(inner)), "")
        return bool(re.search(r"\bimpl\b.*\bfor\b", outer))

    def _is_the_languages(self, name: str) -> bool:
        language = self._finder.sources.language(self._definition.path)
        of_members, of_modules = _LANGUAGE_NAMES.get(language.name if language else "", ("", ""))
        is_member = any(one.is_member for one in self._family) or bool(self._assigned_on())
        return bool(re.fullmatch(of_members if is_member else of_modules, name))

    def _owners(self, binding: Binding) -> Iterator[str]:
        file, name, where = binding.file, self._old, _where(binding.file, binding.node)
        head = _head(binding)
        prefix = _TEST_PREFIX.match(name) if "test" in file.path.lower() and b"@Test" not in head else None
        if prefix and not self._new.startswith(prefix[0]) and self._is_unused():
            yield f"the test runner finds it by the prefix {prefix[0]}"
        if binding.kind == "module" and not binding.opens and file.dialect.has_impl_blocks:
            yield "it is the name of a file"
        if binding.declaration.type == "associated_type":
            yield "it is a trait's associated type, whose uses cannot be followed"
        if not binding.is_member:
            return
        if "interface" in binding.scope.captures and file.dialect.imports == "python":
            yield from self._foreign_implementations(binding.scope)
            if all("interface" in one.scope.captures for one in self._family) and not self._is_unused():
                yield "no class in the tree has this member of a protocol, so what is called would keep the old name"
        if name == "value" and binding.scope.node.type == "annotation_type_declaration":
            yield "an annotation's `value` is implied wherever it is given without a name"
        if _is_mangled(name) and file.dialect.imports == "python" and len({one.scope for one in self._family}) > 1:
            yield f"Python mangles it, so each class has one of its own, as at {where}"
        if file.dialect.package == "folder":
            yield from self._go_owners(binding)
        elif file.dialect.has_impl_blocks:
            for trait in self._finder.families.traits(binding):
                if isinstance(trait, External):
                    yield f"it implements {trait.name}, from outside the tree, at {where}"
            if binding.kind == "field" and re.search(rb"(?:Des|S)erialize", _head(binding.scope.binding or binding)):
                yield from () if b"rename" in head else ["serde writes it under its name: add #[serde(rename)] first"]
        elif _OVERRIDE_MARK.search(head) and not self._overrides_ours(binding):
            yield f"it overrides a member from outside the tree, at {where}"
        elif "key" in file.roles(binding.node):
            for one in self._names.keyed(file, binding.node) or ():
                if isinstance(one, Method) and not _CONTAINER_BASES.fullmatch(one.receiver.last_name):
                    yield f"it is a member of {one.receiver.name}, from outside the tree, at {where}"
        elif name == "next" and re.search(rb"Symbol\.(?:asyncI|i)terator", _text(file, binding.scope.node)):
            yield "the language itself calls it by that name"
        if binding is self._definition.bindings[0]:
            yield from self._base_owners()

    def _foreign_implementations(self, protocol: Scope) -> Iterator[str]:
        """A library's object is given for a protocol, as in `codec: Codec = json`."""
        name = protocol.binding.name if protocol.binding else ""
        for file in self._finder.families.files(self._definition, name):
            for binding in file.bindings.values():
                declared, field = binding.part("type"), binding.declaration.child_by_field_name
                if declared and name in file.spelling(declared) and (given := field("right") or field("value")):
                    is_typed = any(_is_class(one, protocol) for one in self._finder.resolver.value(file, declared))
                    for one in self._finder.resolver.value(file, given) if is_typed else ():
                        if isinstance(one, External):
                            yield f"{one.name}, from outside the tree, serves as {name} at {_where(file, given)}"

    def _overrides_ours(self, binding: Binding) -> bool:
        count = len(binding.opens.parameters) if binding.opens and binding.file.dialect.has_overloads else None
        uppers = (one for one in self._finder.families.line(binding) if one.scope is not binding.scope)
        return any(map(Want(self._old, arguments=count).admits, uppers))

    def _base_owners(self) -> Iterator[str]:
        is_method = any(one.kind in ("function", "property") for one in self._family)
        for base in self._bases:
            is_hook = is_method and self._is_unused() and not _TEST_PREFIX.match(self._old)
            is_hook = is_hook and (members_of(base) is None or bool(_DISPATCHED.match(self._old)))
            if _library_has(base, self._old) or self._calls_base():
                yield f"it overrides a member of {base.name}, from outside the tree"
            elif is_hook and not self._definition.bindings[0].file.dialect.has_overloads:
                yield f"nothing in the tree calls it, so its base {base.name}, from outside the tree, may"

    def _calls_base(self) -> bool:
        """Whether a declaration hands on to `super`, with none of ours above it."""
        call = re.compile(rb"\b(?:super|base)(?:\([^()]*\))?\." + re.escape(self._old.encode()) + rb"\b")
        tops = (one for one in self._family if not self._overrides_ours(one) and not one.file.dialect.has_overloads)
        return any(call.search(_text(one.file, one.declaration)) for one in tops)

    def _is_unused(self) -> bool:
        return all(site.role == "definition" for site in self._renaming.references.sites)

    def _go_owners(self, binding: Binding) -> Iterator[str]:
        file, owners = binding.file, self._members.owners(binding)
        rest = file.source.data[binding.node.start_byte : binding.declaration.end_byte].decode("utf-8", "replace")
        if binding.kind == "function":
            is_sorted = self._old in _GO_SORTING and references_in(self._names.member(owners, Want("Less"), file))
            if _GO_STANDARD.match(rest) or is_sorted:
                yield f"it implements an interface of the standard library, at {_where(file, binding.node)}"
            owner = file.spelling(binding.part("owner") or binding.node).lstrip("*")
            promise = re.search(rf"\b_ +(\w+\.\w+) *=.*\b{re.escape(owner)}\b", file.source.data.decode())
            if promise and self._old[0].isupper() and len(self._family) == 1 and self._is_unused():
                yield f"nothing in the tree calls it, so {promise[1]}, which its type implements, may have it"
        elif (holder := binding.scope.binding) and (self._old[0].isupper() or self._new[0].isupper()):
            is_tagged = re.search(r'`[^`]*\w:"[^,"]', rest) and self._old[0].isupper() == self._new[0].isupper()
            if not is_tagged and self._is_encoded(holder):
                yield f'an encoder may use the field\'s name: keep it exported, and tag it `json:"{self._old}"` first'

    def _is_encoded(self, struct: Binding) -> bool:
        """Whether a file that uses an encoder names a Go type, or gives the encoder a value that holds it."""
        resolver, values = self._finder.resolver, []
        package = struct.file.module.namespace.rpartition("/")[2] or struct.name
        for file in self._finder.families.files(self._definition, package):
            if _GO_ENCODERS.search(file.source.data) and any(file.occurrences(struct.name)):
                return True
            calls = (
                one for one in file.calls(file.root) if _GO_ENCODING.search(_text(file, file.parts(one, "function")[0]))
            )
            values += [
                one for call in calls for node in file.items(call, "arguments") for one in resolver.value(file, node)
            ]
        seen: set[Scope] = set()
        for value in values:
            values += [one for some in value.arguments for one in some] if isinstance(value, External) else []
            if isinstance(value, Class) and (scope := value.scopes[0]) not in seen:
                seen.add(scope)
                values += [
                    one
                    for fields in scope.names.values()
                    for one in resolver.of_meanings(self._names.declared(fields[0]))
                ]
        return struct.opens in seen

    def _computed(self) -> Iterator[str]:
        """A name that is put together as the program runs, as in `getattr(self, "visit_" + kind)`."""
        prefix = re.match(r"_*[a-z]+(?:_|(?=[A-Z]))", self._old)
        start = prefix and rf"""(?:getattr\([^()\n]*|\w\[)\w?["'`]{prefix[0]}(?:["']\s*\+|\$?\{{|%s)"""
        lines = (
            self._finder.text(site.path).line(site.line) for site in self._renaming.left if site.path.endswith(".py")
        )
        is_quoted = any(re.search(rf"""^(?!.*attr\().*["']{re.escape(self._old)}["']""", line) for line in lines)
        inner = re.compile(rf"\b(?:self|cls)\.[\w.]+\.{re.escape(self._old)}\(")
        wrappers = [one for one in self._family if inner.search(one.file.spelling(one.declaration))]
        for scope in (scope for one in self._ancestors if isinstance(one, Class) for scope in one.scopes):
            body, where = scope.file.spelling(scope.node), _where(scope.file, scope.node)
            if prefix and start and re.search(start, body):
                yield f"{where} puts names together from {prefix[0]!r} as it runs"
            if is_quoted and re.search(r"(?:getattr|__getattribute__)\(self, \w+[,)]", body):
                yield f"{where} looks its members up by name as it runs, and strings have this one"
            if wrappers and any(
                "getattr(" in scope.file.spelling(one.declaration) for one in scope.names.get("__getattr__", ())
            ):
                yield f"{where} forwards the names that it lacks, so calls meant for what it wraps would pass this by"

    def _is_hidden_by_iterator(self, member: Binding) -> bool:
        """Rust prefers a trait's method that takes `self` to a type's own that borrows it."""
        if not (member.is_member and member.file.dialect.has_impl_blocks and _ITERATOR_METHODS.fullmatch(self._new)):
            return False
        return any(isinstance(one, External) and one.last_name == "Iterator" for one in self._members.ancestry(member))

    def _in_types(self) -> Iterator[tuple[File, Node]]:
        """A member that a type with ours has or inherits, as from a mixin."""
        own = (one for member in self._definition.bindings if member.is_member for one in self._members.owners(member))
        for owner in (*self._renaming.types, *own):
            yield from _places(self._members.of(owner, Want(self._new), self._definition.bindings[0].file))

    def _at_sites(self) -> Iterator[tuple[File, Node]]:
        """What goes by the new name where an identifier is to take it."""
        for file, node in self._sites:
            binding = file.bindings.get(node)
            if "member" in file.roles(node):
                yield from _places(self._names.respelled(file, node, self._new))
            if binding and binding.kind == "export":
                yield from ((file, one.node) for one in file.exports.get(self._new, ()))
            if not (binding or _is_bare(file, node)) or (binding and binding.is_member and binding.kind != "shared"):
                continue
            start = binding.scope if binding and binding.kind != "shared" else file.scope_at(node.start_byte)
            scope: Scope | None = start
            while scope:  # an import from outside the tree takes the name too
                if scope.kind != "class":
                    yield from ((file, one.node) for one in scope.names.get(self._new, ()))
                is_last = self._old in scope.names or "sealed" in scope.captures
                scope = None if is_last else scope.parent
            want = self._names.want(file, node)._replace(name=self._new)
            yield from _places(self._names.lookup(start, node.start_byte, want))

    def _captured(self) -> Iterator[tuple[File, Node]]:
        """A use of the new name that would come to mean ours: a built-in, or what a file imports."""
        target = self._definition.bindings[0]
        for file in self._finder.families.files(self._definition, self._new):
            if file.dialect.package == "folder" and target.scope.kind == "module":
                is_beside = file.module.namespace == target.scope.namespace  # Go refuses even an unused import
                yield from ((file, one.node) for one in file.module.names.get(self._new, ()) if is_beside)
            for _, node in file.occurrences(self._new):
                is_rusts = file.dialect.has_impl_blocks and "member" in file.roles(node)  # a trait may give it
                if node in file.bindings or not (is_rusts or _is_bare(file, node)) or "ignore" in file.roles(node):
                    continue
                ours = references_in(self._names.respelled(file, node, self._old))
                theirs = [one.bindings[0] for one in references_in(self._names.used(file, node))]
                is_nearer = any(one.scope.kind in ("function", "block") for one in theirs)
                if not is_nearer and any(self._is_ours(one.bindings) and not one.is_aliased for one in ours):
                    yield file, node

    def _through_stars(self) -> Iterator[tuple[File, Node]]:
        """A module that passes on all the names of ours, and has the new one too."""
        sources, target = self._finder.sources, self._definition.bindings[0]
        if target.scope.kind != "module" or not any(self._finder.families.files(self._definition, self._new)):
            return
        languages = self._finder.languages(self._definition)
        paths = (path for path in sources.index.files if sources.is_in(path, languages) and sources.can_search(path))
        for file in filter(None, (sources.file(path) for path in paths if _STAR.search(sources.utf8(path)))):
            old, new = (self._names.member((Module(file.module),), Want(one), file) for one in (self._old, self._new))
            if any(self._is_ours(one.bindings) and not one.is_aliased for one in references_in(old)):
                yield from _places(new)

    def _is_ours(self, bindings: tuple[Binding, ...]) -> bool:
        return not self._family.isdisjoint(bindings)

    def _is_starred(self, file: File, node: Node) -> bool:
        """Whether a use reaches the definition through `import *`."""
        link = file.imported.get(node)
        module = self._names.modules.imported(file, file.spelling(link.captures["source"][0])) if link else ()
        if "member" in (roles := file.roles(node)):
            module = self._names.receivers(file, node, roles["member"])
        if module:
            return any(isinstance(one, Module) and one.scope and self._old not in one.scope.names for one in module)
        scopes = (file.scopes.get(one) for one in file.ancestors(node))
        return _is_bare(file, node) and not any(one and self._old in one.names for one in (*scopes, file.module))


def _library_has(base: External, name: str) -> bool:
    if (members := members_of(base)) is not None:
        return name in members
    return bool(_HOOKS.fullmatch(name) or (_CONTAINER_BASES.fullmatch(base.last_name) and is_library_member(name)))


def _head(binding: Binding) -> bytes:
    """What stands before a declaration's name: its decorators, attributes and modifiers."""
    node = binding.declaration
    while (before := node.prev_named_sibling) and before.type in ("decorator", "attribute_item"):
        node = before
    return binding.file.source.data[node.start_byte : binding.node.start_byte]


def _text(file: File, node: Node) -> bytes:
    return file.source.data[node.start_byte : node.end_byte]


def _is_bare(file: File, node: Node) -> bool:
    return not file.roles(node).keys() & {"member", "key", "keyword", "label"} and node not in file.imported


def _is_class(value: Value, scope: Scope) -> bool:
    return isinstance(value, Class) and scope in value.scopes


def _is_mangled(name: str) -> bool:
    return name.startswith("__") and not name.endswith("__")


def _class_around(file: File, node: Node) -> Scope | None:
    return file.scope_at(node.start_byte).nearest("class")


def _where(file: Tokens, node: Node) -> str:
    return f"{file.path}:{file.source.line_at(node.start_byte)}"


def _places(meanings: Meanings) -> Iterator[tuple[File, Node]]:
    return ((one.bindings[0].file, one.bindings[0].node) for one in references_in(meanings))
