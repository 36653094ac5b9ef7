"""What an expression may be. Every answer is a tuple of alternatives, and an empty one adds none (as `None` does)."""

import enum
from collections.abc import Iterable
from typing import NamedTuple

from skimfold.references.scopes import Binding, Scope

_MAX_ALTERNATIVES = 16


class Doubt(enum.Enum):
    UNKNOWN = enum.auto()  # a value of unknown type
    FOREIGN = enum.auto()  # one that came out of a library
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
FOREIGN: Values = (Doubt.FOREIGN,)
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
