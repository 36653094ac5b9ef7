"""The languages whose names are resolved: one row each, beside its file in `queries/`."""

from typing import Literal, NamedTuple


class Dialect(NamedTuple):
    queries: str  # files in queries/, with spaces between; earlier patterns win
    imports: str = ""  # the style in which `imports.resolver` reads the source of an import
    # Who sees a file's top-level names without an import: the files of its folder, or of its declared namespace.
    package: Literal["", "folder", "declared"] = ""
    # Where a bare name can mean a member: in the class body itself, or in its methods too.
    bare_members: Literal["", "body", "methods"] = ""
    is_static: bool = True  # a variable keeps the type that it starts with
    has_exports: bool = False  # other files see only what is exported
    has_globals: bool = False  # a name may come from another file with no trace of an import
    has_overloads: bool = False  # the number of arguments tells methods apart
    has_name_spaces: bool = False  # a type, a function and a variable of one name are three things
    has_impl_blocks: bool = False  # a type gets members from blocks in any file
    is_structural: bool = False  # a type implements an interface by having its members
    map_yields: Literal["key", "value", "pair"] = "pair"  # in a loop
    private_name: str = "(?!)"  # a pattern for names that cannot be used outside their folder
    # Patterns for what stands before a member's name on its line, or else after it. They spare parsing a file that has
    # the word only in prose, or as the name of something else.
    before_member: bytes = b""
    after_member: bytes = b""
    constructor: str = ""
    deref: str = ""  # the associated type whose members a type also has
    respell: tuple[tuple[bytes, bytes], ...] = ()  # replacements of equal length that help the grammar


_SCRIPT = Dialect(
    "jsx javascript ecmascript",
    "script",
    is_static=False,
    has_exports=True,
    has_globals=True,
    private_name="#",
    constructor="constructor",
)
_TYPESCRIPT = _SCRIPT._replace(queries="assertions typescript ecmascript", is_static=True, is_structural=True)
# Rust's grammar leaves a macro's arguments as tokens. These take expressions, so they are parsed as calls.
_CALL_MACROS = (
    rb"(?:debug_)?assert(?:_eq|_ne)?|e?print(?:ln)?|write(?:ln)?|format(?:_args)?|panic|unreachable|dbg"
    rb"|trace|debug|info|warn|error|bail|ensure|anyhow"
)

DIALECTS = {
    "python": Dialect(
        "python",
        "python",
        bare_members="body",
        is_static=False,
        map_yields="key",
        before_member=rb"(?:^|\.|\b(?:def|class|import|as|for))\s*$",
        after_member=rb"[\s\\]*(?:[:=]|,[\w\s,*()]*=)",
        constructor="__init__",
    ),
    "javascript": _SCRIPT,
    "typescript": _TYPESCRIPT,
    "tsx": _TYPESCRIPT._replace(queries="jsx typescript ecmascript"),
    "go": Dialect("go", "go", package="folder", is_structural=True, map_yields="value", private_name="[a-z_]"),
    "java": Dialect("java", package="declared", bare_members="methods", has_overloads=True, has_name_spaces=True),
    "csharp": Dialect("csharp", package="declared", bare_members="methods", has_overloads=True, has_globals=True),
    "rust": Dialect(
        "rust",
        "rust",
        has_name_spaces=True,
        has_impl_blocks=True,
        deref="Target",
        respell=((rb"\b(" + _CALL_MACROS + rb")!\(", rb"\1 ("), (rb"\bvec!\[", b"    [")),
    ),
}

# Languages that can use each other's names. Any other stands alone.
_FAMILIES = ("javascript typescript tsx vue svelte html", "java kotlin scala", "c cpp objc")
COMPONENTS = ("vue", "svelte", "html")  # their scripts are resolved, and the markup around them is matched by name


def family_of(language: str) -> frozenset[str]:
    return frozenset(next((names.split() for names in _FAMILIES if language in names.split()), [language]))
