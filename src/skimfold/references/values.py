"""What an expression may be, and what standard libraries do with the types that they hold."""

import enum
import re
from collections.abc import Iterable
from typing import NamedTuple

from skimfold.references.scopes import Binding, Scope

# --- What an expression may be. Every answer is a tuple of alternatives, and an empty one adds none (as `None` does).

_MAX_ALTERNATIVES = 16


class Doubt(enum.Enum):
    UNKNOWN = enum.auto()  # a value of unknown type
    LOST = enum.auto()  # a name whose import could not be followed, though it may lead into the tree


class Class(NamedTuple):
    """A type that the tree declares, in one scope or several, or an instance of it."""

    scopes: tuple[Scope, ...]
    arguments: "tuple[Values, ...]" = ()
    is_instance: bool = True


class External(NamedTuple):
    """A type or module from outside the tree, or an instance of one. A package's dotted name is one too."""

    name: str
    arguments: "tuple[Values, ...]" = ()
    is_instance: bool = True
    depth: int = 0  # how many members away from its module it is

    @property
    def last_name(self) -> str:
        return self.name.rpartition(".")[2]


class Function(NamedTuple):
    overloads: tuple[Scope, ...]
    substitution: "Substitution" = ()


class Method(NamedTuple):
    """A method of an external type."""

    receiver: External
    name: str


class Variable(NamedTuple):
    """A type parameter, or for a class's scope, the type of `self`."""

    declared: Binding | Scope


class Both(NamedTuple):
    """A value with the members of several types: an intersection, or `super` in a class with several bases."""

    parts: "Values"


class Module(NamedTuple):
    scope: Scope | None  # None for a folder that has no file of its own
    folder: str | None = None  # where its submodules are


class Reference(NamedTuple):
    """A name, resolved to the declarations that together define one thing."""

    bindings: tuple[Binding, ...]
    substitution: "Substitution" = ()
    is_aliased: bool = False


Value = Doubt | Class | External | Function | Method | Variable | Both | Module
Values = tuple[Value, ...]
Meanings = tuple[Value | Reference, ...]
Substitution = tuple[tuple[Binding | Scope, Values], ...]

UNKNOWN: Values = (Doubt.UNKNOWN,)
LOST: Values = (Doubt.LOST,)


def union(alternatives: Iterable[Values]) -> Values:
    values = tuple(dict.fromkeys(value for some in alternatives for value in some))
    return values if len(values) <= _MAX_ALTERNATIVES else UNKNOWN


def instances(values: Values) -> Values:
    """What a variable holds whose annotation has these values."""
    return tuple(value._replace(is_instance=True) if isinstance(value, Class | External) else value for value in values)


def references_in(meanings: Meanings) -> list[Reference]:
    return [meaning for meaning in meanings if isinstance(meaning, Reference)]


def substitute(values: Values, substitution: Substitution) -> Values:
    if not substitution:
        return values
    table = dict(substitution)

    def replaced(value: Value) -> Values:
        if isinstance(value, Variable):
            return table.get(value.declared, (value,))
        if isinstance(value, Class | External) and value.arguments:
            return (value._replace(arguments=tuple(substitute(one, substitution) for one in value.arguments)),)
        if isinstance(value, Both):
            return (Both(substitute(value.parts, substitution)),)
        if isinstance(value, Function):
            inner = {key: substitute(known, substitution) for key, known in value.substitution}
            return (value._replace(substitution=tuple((table | inner).items())),)
        return (value,)

    return union(map(replaced, values))


# --- What standard libraries do with the types that they hold. The languages agree closely enough to share one table.


def _names(words: str) -> frozenset[str]:
    return frozenset(words.split())


# A value of these has the members of their first type argument.
WRAPPERS = _names(
    "Optional Final ClassVar Annotated Required NotRequired InitVar Readonly Partial NonNullable Omit Pick"
    " Awaited InstanceType Nullable Box Rc Arc Pin Cow Ref RefMut MutexGuard RwLockReadGuard RwLockWriteGuard"
)
CLASS_OBJECTS = _names("type Type")  # Python's `type[A]`
ANYTHING = _names("Any any unknown object dynamic")
COMPUTED = _names("ReturnType Parameters Extract Exclude")  # TypeScript works these out from other types
PROMISES = _names("Promise PromiseLike Task ValueTask Awaitable Future")
# Their type arguments are the types of their parameters, and then of any result.
CALLBACKS = re.compile(r"(?:Bi)?(?:Func(?:tion)?|Consumer|Predicate)|Action|Supplier|Callable|UnaryOperator")
# Too many library types have these for a use on an unknown receiver, or in a subclass of one, to say much.
COMMON_MEMBERS = _names(
    "add append clear close concat contains copy count equals filter find first format get hashCode index isEmpty"
    " iterator join keys last length map max min next open pop push put read reduce remove repeat replace reset reverse"
    " run set size sort split start then toString update values write"
)

_MAP = re.compile(r"(?i).*(?:map|mapping|dict|dictionary|record|hashtable)$")
_FIRST_OF_SEVERAL = _names("Result Generator AsyncGenerator")
_TAKING = _names(
    "get pop popleft shift at find findLast next peek poll first last getFirst getLast removeFirst removeLast take"
    " setdefault getOrDefault computeIfAbsent orElse orElseGet orElseThrow deref First FirstOrDefault Last"
    " LastOrDefault Single SingleOrDefault Find ElementAt Pop Peek Dequeue GetValueOrDefault unwrap expect unwrap_or"
    " unwrap_or_else unwrap_or_default borrow borrow_mut into_inner or_insert or_insert_with or_default"
)
_TAKING_OPTION = _names(
    "get get_mut pop pop_front pop_back first last first_mut last_mut front back next peek find remove take lock read"
    " write upgrade entry ok"
)
_KEEPING = _names(
    "copy filter slice concat sort reverse toSorted splice subList stream sorted distinct limit skip iterator findFirst"
    " findAny toList Where OrderBy OrderByDescending ThenBy Skip Take Distinct Reverse Concat ToList ToArray"
    " ConfigureAwait iter iter_mut into_iter rev clone cloned copied as_ref as_mut as_deref as_deref_mut as_slice"
    " to_vec to_owned drain peekable chain by_ref ok_or ok_or_else map_err"
)
_MAPPING = _names("map Select")
_VISITING = _names(
    "forEach map flatMap filter find findLast findIndex some every sort anyMatch allMatch noneMatch removeIf ifPresent"
    " then ForEach Select SelectMany Where Any All Count First FirstOrDefault Last LastOrDefault Single SingleOrDefault"
    " OrderBy OrderByDescending ThenBy Sum Min Max GroupBy ToDictionary for_each filter_map flat_map find_map any all"
    " position retain and_then map_or map_or_else is_some_and sort_by sort_by_key"
)
_LISTING_FUNCTIONS = _names("list set frozenset tuple sorted reversed iter deque from asList unmodifiableList")
_PASSING_FUNCTIONS = _names("copy deepcopy append requireNonNull")
_HOLDING_FUNCTIONS = _names("Some Ok")
_MAKING_FUNCTIONS = _names("str bytes dict int open")
_KNOWN_FUNCTIONS = _names("enumerate next new with_capacity").union(
    _LISTING_FUNCTIONS, _PASSING_FUNCTIONS, _HOLDING_FUNCTIONS, _MAKING_FUNCTIONS
)
_HOLDERS = _names("Mutex RwLock RefCell Cell")


def list_of(item: Values, name: str = "list") -> Values:
    return (External(name, (instances(item),)),)


def is_map(value: External) -> bool:
    return len(value.arguments) == 2 and bool(_MAP.match(value.name))


def is_container(value: External) -> bool:
    return bool(value.arguments) and value.last_name not in ("Generic", "Protocol", "Comparable", "IEquatable")


def is_known_function(function: External) -> bool:
    return function.last_name in _KNOWN_FUNCTIONS


def element(value: External) -> Values:
    """What indexing or unwrapping gives."""
    if value.last_name.lower() == "tuple":
        return union(value.arguments)
    if is_map(value):
        return value.arguments[1]
    is_plain = len(value.arguments) == 1 or (value.arguments and value.last_name in _FIRST_OF_SEVERAL)
    return value.arguments[0] if is_plain else UNKNOWN


def iterated(value: External, map_yields: str) -> Values:
    if not is_map(value) or map_yields == "value":
        return element(value)
    return value.arguments[0] if map_yields == "key" else (External("tuple", value.arguments),)


def attribute(value: External, name: str) -> Values | None:
    """A property of a library type, or with a call, the method of the same name."""
    if is_map(value) and name in ("Keys", "Values"):
        return list_of(value.arguments[name == "Values"])
    if name in ("Key", "Value", "Result", "current") and value.arguments:
        return value.arguments[0 if name == "Key" else -1]
    return None


def method_result(receiver: External, name: str, mapped: Values, has_options: bool) -> Values:
    """`mapped` is what the call's callback returns, if the method needs that."""
    if name in _MAPPING:
        return list_of(mapped)
    if not receiver.arguments:
        return UNKNOWN
    if name in ("getKey", "getValue"):
        return receiver.arguments[0 if name == "getKey" else -1]
    if is_map(receiver) and name in ("items", "entries", "entrySet"):
        return list_of((External("tuple", receiver.arguments),))
    if is_map(receiver) and name in ("keys", "keySet"):
        return list_of(receiver.arguments[0])
    if name in ("values", "values_mut"):
        return list_of(element(receiver))
    if name == "enumerate":
        return _numbered(iterated(receiver, "pair"))
    if has_options and name in _TAKING_OPTION:
        return list_of(element(receiver), "Option")
    return element(receiver) if name in _TAKING else (receiver,) if name in _KEEPING else UNKNOWN


def maps_items(name: str) -> bool:
    return name in _MAPPING


def visited(receiver: External, name: str, position: int) -> Values:
    """What a method passes to its callback."""
    if name not in _VISITING or (position and not name.startswith("sort")) or is_map(receiver):
        return UNKNOWN
    return element(receiver)


def function_result(function: External, argument: Values, items: Values) -> Values:
    """For a call with a first argument, and what a loop over that would give."""
    *_, holder, name = ["", *function.name.split(".")]
    if name in _PASSING_FUNCTIONS or (name == "new" and holder in WRAPPERS):
        return argument
    if name in _HOLDING_FUNCTIONS or (name == "new" and holder in _HOLDERS):
        return list_of(argument, "Option")
    if name in _LISTING_FUNCTIONS and (name != "from" or holder == "Array"):
        return list_of(items)
    if name == "enumerate":
        return _numbered(items)
    if name == "next":
        return items
    if name in ("new", "with_capacity"):
        return (External(holder),) if holder[:1].isupper() else UNKNOWN
    return (function._replace(is_instance=True),) if name in _MAKING_FUNCTIONS else UNKNOWN


def _numbered(items: Values) -> Values:
    return list_of((External("tuple", ((External("int"),), items)),))
