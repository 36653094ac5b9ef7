"""What standard libraries do with the types that they hold. The languages agree closely enough to share one table."""

import contextlib
import functools
import io
import pathlib
import pkgutil
import re
from collections.abc import Collection

from skimfold.references.values import FOREIGN, UNKNOWN, External, Value, Values, instances, union


def _names(words: str) -> frozenset[str]:
    return frozenset(words.split())


# A value of these has the members of their first type argument.
WRAPPERS = _names(
    "Optional Final ClassVar Annotated Required NotRequired InitVar Readonly Partial NonNullable Omit Pick"
    " Awaited InstanceType Nullable Box Rc Arc Pin Cow Ref RefMut MutexGuard RwLockReadGuard RwLockWriteGuard"
)
CLASS_OBJECTS = _names("type Type")  # Python's `type[A]`
ANYTHING = _names("Any any unknown object dynamic _")
COMPUTED = _names("ReturnType Parameters Extract Exclude")  # TypeScript works these out from other types
PROMISES = _names("Promise PromiseLike Task ValueTask Awaitable Future")
CHARS: Values = (External("list", ((External("char"),),)),)  # what Rust's `chars` gives
# Their type arguments are the types of their parameters, and then of any result.
CALLBACKS = re.compile(r"(?:Bi)?(?:Func(?:tion)?|Consumer|Predicate)|Action|Supplier|Callable|UnaryOperator")
# Too many library types have these for a use on an unknown receiver, or in a subclass of one, to say much.
COMMON_MEMBERS = _names(
    "add append clear close concat contains copy count equals filter find first format get hashCode index isEmpty"
    " iterator join keys last length map max min next open pop push put read reduce remove repeat replace reset reverse"
    " run set size sort split start then toString update values write"
)
# With those, the members of the standard types that programs use most, without capitals or underscores.
_LIBRARY_MEMBERS = _names(
    "abs all any appendchild apply args asbytes at bind body bytes call cancel catch chars children classname clone"
    " code collect context data debug decode default delete done emit empty encode end endswith entries err error"
    " every exec exists extend fill finally flush from getattribute getkey getmessage getname getvalue group has"
    " hasnext headers id info insert into items iter json key kind len lines lock log lower match matches message name"
    " new now off ok on once parent parse path peek position readline search seek send setattribute shift skip slice"
    " some startswith status stop stream string strip style sum take target test text toarray tolist trim type upper"
    " url value wait warn"
).union(map(str.lower, COMMON_MEMBERS))
_MEMBERS_OUTSIDE_PYTHON = _names(
    "addall addeventlistener charat compareto containskey foreach hasownproperty includes indexof queryselector"
    " removeall removeeventlistener splice substring tolowercase touppercase unshift unwrap"
)
_PYTHON_TYPES = (str, bytes, list, dict, set, int, io.TextIOWrapper, pathlib.Path, re.Pattern, re.Match)
# All that some standard bases expect, by a pattern for their names.
_KNOWN_BASES = {
    r"Object|Cloneable|Serializable|(?:RW)?Mutex": "",
    r"\w*Error|\w*Exception": "name message stack cause getMessage getCause Message",
    r"I?Comparable|Comparator|IEquatable": "compare compareTo CompareTo",
    r"Iterable|Runnable|Callable|(?:Auto)?Closeable|IDisposable": "iterator forEach run call close Dispose",
}
# These are safe to import, so Python itself can say what their classes have.
_STANDARD_MODULES = re.compile(
    r"(?:abc|argparse|ast|asyncio|builtins|cmd|codecs|collections|concurrent|configparser|contextlib|datetime|decimal|enum|html"
    r"|http|importlib|io|json|logging|numbers|os|pathlib|pickle|queue|socketserver|string|textwrap|threading|typing"
    r"|unittest|urllib|weakref|xml)(?:\.[A-Za-z]\w*)+"
)
_PYTHON_TYPE_NAMES = _names("dict list set tuple mapping sequence dictionary")  # the last is a literal

_MAP = re.compile(r"(?i).*(?:map|mapping|dict|dictionary|record|hashtable)$")
_COLLECTIONS = _names("list set deque dict dictionary OrderedDict array")
_FIRST_OF_SEVERAL = _names("Result Generator AsyncGenerator")
_TAKING = _names(
    "get pop popleft shift at find findLast next peek poll first last getFirst getLast removeFirst removeLast take"
    " setdefault getOrDefault computeIfAbsent orElse orElseGet orElseThrow deref First FirstOrDefault Last"
    " LastOrDefault Single SingleOrDefault Find ElementAt Pop Peek Dequeue GetValueOrDefault unwrap expect unwrap_or"
    " unwrap_or_else unwrap_or_default borrow borrow_mut into_inner or_insert or_insert_with or_default"
)
_TAKING_OPTION = _names(
    "get get_mut nth pop pop_front pop_back first last first_mut last_mut front back next peek find remove take lock"
    " read write upgrade entry ok"
)
_KEEPING = _names(
    "copy filter slice concat sort reverse toSorted splice subList stream sorted distinct limit skip iterator findFirst"
    " findAny toList Where OrderBy OrderByDescending ThenBy Skip Take Distinct Reverse Concat ToList ToArray"
    " ConfigureAwait iter iter_mut into_iter rev clone cloned copied as_ref as_mut as_deref as_deref_mut as_slice"
    " to_vec to_owned drain peekable chain by_ref ok_or ok_or_else map_err"
)
MAPPING = _names("map Select")
_VISITING = _names(
    "forEach map flatMap filter find findLast findIndex some every sort anyMatch allMatch noneMatch removeIf ifPresent"
    " then ForEach Select SelectMany Where Any All Count First FirstOrDefault Last LastOrDefault Single SingleOrDefault"
    " OrderBy OrderByDescending ThenBy Sum Min Max GroupBy ToDictionary for_each filter_map flat_map find_map any all"
    " position retain and_then map_or map_or_else is_some_and sort_by sort_by_key"
)
_LISTING_FUNCTIONS = _names("list set frozenset tuple sorted reversed iter deque from asList unmodifiableList")
_PASSING_FUNCTIONS = _names("copy deepcopy partial append requireNonNull")
_HOLDING_FUNCTIONS = _names("Some Ok")
_MAKING_FUNCTIONS = _names("str bytes dict int open")
# The first few may give any of the tree's values.
KNOWN_FUNCTIONS = _names("getattr type max min filter map zip reduce enumerate next new with_capacity").union(
    _LISTING_FUNCTIONS, _PASSING_FUNCTIONS, _HOLDING_FUNCTIONS, _MAKING_FUNCTIONS
)
_HOLDERS = _names("Mutex RwLock RefCell Cell")


def is_library_member(name: str, is_python: bool = False) -> bool:
    """Whether a value of unknown type is likely enough to have this member from a standard library."""
    word = name[:1].lower() + name[1:].replace("_", "").lower()  # `_new` is private, and not a library's `new`
    is_listed = word in _LIBRARY_MEMBERS or (word in _MEMBERS_OUTSIDE_PYTHON and not is_python)
    return is_listed or bool(python_types_with([name]))


@functools.cache
def rust_members() -> frozenset[str]:
    """Of Rust's common standard types, as `get/1` with the number of arguments, and its macros, as `write!`."""
    return _names((pathlib.Path(__file__).parent / "rust-members.txt").read_text(encoding="utf-8"))


def python_types_with(names: Collection[str]) -> list[type]:
    return [one for one in _PYTHON_TYPES if all(hasattr(one, name) for name in names)]


def members_of(base: External) -> Collection[str] | None:
    """Those of a standard class, if we know it."""
    if _STANDARD_MODULES.fullmatch(name := base.name if "." in base.name else f"builtins.{base.name}"):
        with contextlib.suppress(ImportError, AttributeError):
            return dir(pkgutil.resolve_name(name))
    return next((names.split() for known, names in _KNOWN_BASES.items() if re.fullmatch(known, base.last_name)), None)


def is_lacking(receiver: External, name: str) -> bool:
    """Whether one of Python's own types has no such member, so that the value must be of a subclass."""
    return receiver.last_name.lower() in _PYTHON_TYPE_NAMES and not python_types_with([name])


def list_of(item: Values, name: str = "list") -> Values:
    return (External(name, (instances(item),)),)


def is_empty(value: Value) -> bool:
    """Whether it is a collection of which no item is known."""
    is_collection = isinstance(value, External) and value.last_name in _COLLECTIONS
    return is_collection and isinstance(value, External) and value.arguments in ((), (UNKNOWN,))


def _is_map(value: External) -> bool:
    return len(value.arguments) == 2 and bool(_MAP.match(value.name))


def is_container(value: External) -> bool:
    return bool(value.arguments) and value.last_name not in ("Generic", "Protocol", "Comparable", "IEquatable")


def element(value: External) -> Values:
    """What indexing or unwrapping gives."""
    if value.last_name.lower() == "tuple":
        return union(value.arguments)
    if _is_map(value):
        return value.arguments[1]
    is_plain = len(value.arguments) == 1 or (value.arguments and value.last_name in _FIRST_OF_SEVERAL)
    return value.arguments[0] if is_plain else UNKNOWN


def iterated(value: External, map_yields: str) -> Values:
    if not _is_map(value) or map_yields == "value":
        return element(value)
    return value.arguments[0] if map_yields == "key" else (External("tuple", value.arguments),)


def attribute(value: External, name: str) -> Values | None:
    """A property of a library type, or with a call, the method of the same name."""
    if _is_map(value) and name in ("Keys", "Values"):
        return list_of(value.arguments[name == "Values"])
    if name in ("Key", "Value", "Result", "current") and value.arguments:
        return value.arguments[0 if name == "Key" else -1]
    return None


def method_result(receiver: External, name: str, mapped: Values, has_options: bool) -> Values:
    """`mapped` is what the call's callback returns, if the method needs that."""
    if name in MAPPING:
        return list_of(mapped)
    if name == "chars":
        return CHARS
    if not receiver.arguments:
        return FOREIGN
    if name in ("err", "unwrap_err") and len(receiver.arguments) == 2:
        return list_of(receiver.arguments[1], "Option") if name == "err" else receiver.arguments[1]
    if name in ("getKey", "getValue"):
        return receiver.arguments[0 if name == "getKey" else -1]
    if _is_map(receiver) and name in ("items", "entries", "entrySet"):
        return list_of((External("tuple", receiver.arguments),))
    if _is_map(receiver) and name in ("keys", "keySet"):
        return list_of(receiver.arguments[0])
    if name in ("values", "values_mut"):
        return list_of(element(receiver))
    if name == "enumerate":
        return _numbered(iterated(receiver, "pair"))
    if has_options and name in _TAKING_OPTION:
        return list_of(element(receiver), "Option")
    return element(receiver) if name in _TAKING else (receiver,) if name in _KEEPING else UNKNOWN


def visited(receiver: External, name: str, position: int) -> Values:
    """What a method passes to its callback."""
    if name not in _VISITING or (position and not name.startswith("sort")) or _is_map(receiver):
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
