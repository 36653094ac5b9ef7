"""The languages that have an outline, how a file is known to be in one, and how each spells a name."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from skimfold.core.outline import Outline, Symbol, find_symbols
from skimfold.core.text import Text


class Language(NamedTuple):
    name: str
    extensions: str  # this and the next two are lists with spaces between, in lower case
    file_names: str = ""
    interpreters: str = ""
    grammar: str = ""  # "module" or "module.function", where it is not `tree_sitter_<name>.language`
    queries: str = ""  # the files in queries/, where it is not just `<name>.scm`; earlier patterns win
    scanner: str = ""  # in place of a grammar: "module" or "module.function" in scanners/
    comment: str = "//"  # the marks that start a comment to the end of the line
    private_name: str = ""  # a pattern for the start of a private name
    private_head: str = r"\bprivate\b"  # a pattern for the modifiers of a private definition
    has_clauses: bool = False  # consecutive definitions of one name are clauses of one function


LANGUAGES = (
    Language(
        "python", "py pyi pyw bzl", "sconstruct sconscript", "python pypy uv", comment="#", private_name=r"_(?!_\w+__$)"
    ),
    Language(
        "javascript",
        "js jsx mjs cjs",
        "jakefile",
        "node nodejs bun",
        queries="ecmascript javascript",
        private_name="[_#]",
    ),
    Language(
        "typescript", "ts mts cts", "", "deno ts-node tsx", "typescript.language_typescript", "ecmascript typescript"
    ),
    Language("tsx", "tsx", grammar="typescript.language_tsx", queries="ecmascript typescript"),
    Language("go", "go", private_name="[a-z_]"),
    Language("rust", "rs", private_head=r"^(?:async |const |unsafe )*(?:fn|mod)\b"),
    Language("java", "java"),
    Language("c", "c h", private_head=r"\bstatic\b"),
    Language("cpp", "cc cpp cxx c++ hh hpp hxx h++ ipp tpp tcc inl cu cuh ino", queries="cpp c"),
    Language("csharp", "cs csx", grammar="c_sharp"),
    Language("ruby", "rb rake gemspec ru", "rakefile gemfile podfile vagrantfile fastfile", "ruby jruby", comment="#"),
    Language("php", "php phtml", "", "php", "php.language_php", comment="// #"),
    Language("kotlin", "kt kts", "", "kotlin"),
    Language("swift", "swift", "", "swift", private_head=r"\b(?:file)?private\b(?!\()"),
    Language("scala", "scala sc sbt", "", "scala"),
    Language(
        "shell",
        "sh bash zsh ksh",
        ".bashrc .bash_profile .profile .zshrc pkgbuild",
        "sh bash dash ash ksh zsh",
        "bash",
        comment="#",
    ),
    Language("lua", "lua", "", "lua luajit", comment="--", private_head=r"^local\b"),
    Language(
        "make",
        "mk mak make",
        "makefile gnumakefile makefile.am makefile.in",
        "make",
        scanner="builds.scan_make",
        comment="#",
    ),
    Language("powershell", "ps1 psm1", "", "pwsh powershell", comment="#"),
    Language("elixir", "ex exs", "", "elixir", comment="#", private_head=r"^def\w*p\b"),
    Language("zig", "zig", private_head=r"^(?:inline )?(?:fn|test)\b"),
    Language("haskell", "hs", "", "runhaskell runghc stack", comment="--", has_clauses=True),
    Language("sql", "sql ddl pgsql psql", scanner="sql", comment="--"),
    Language("hcl", "hcl tf tfvars nomad", comment="# //"),
    Language("css", "css", comment=""),
    Language("r", "r", ".rprofile", "rscript", scanner="r", comment="#", private_name=r"\."),
    Language("markdown", "md markdown mdx mdc rmd qmd", scanner="prose.scan_markdown", comment=""),
    Language(
        "yaml",
        "yaml yml",
        ".clang-format citation.cff yarn.lock pubspec.lock pixi.lock chart.lock",
        scanner="yaml",
        comment="#",
    ),
    Language("toml", "toml", "pipfile cargo.lock poetry.lock uv.lock pdm.lock", comment="#"),
    Language("dart", "dart", "", "dart", private_name="_"),
    Language("objc", "m mm", scanner="objc"),
    Language("vue", "vue", scanner="markup.scan_component", private_name="[_#]"),
    Language("svelte", "svelte", scanner="markup.scan_component", private_name="[_#]"),
    Language("html", "html htm xhtml", scanner="markup.scan_html"),
    Language(
        "xml",
        "xml xsd xsl xslt wsdl pom csproj fsproj vbproj vcxproj props targets nuspec resx xaml plist xlf xliff",
        "app.config web.config packages.config nuget.config",
        scanner="markup.scan_xml",
        comment="",
    ),
    Language("rst", "rst", scanner="prose.scan_rst", comment=""),
    Language("scss", "scss less", scanner="statements.scan_styles"),
    Language("protobuf", "proto", scanner="statements.scan_protobuf"),
    Language("graphql", "graphql graphqls gql", scanner="statements.scan_graphql", comment="#"),
    Language(
        "dockerfile",
        "dockerfile containerfile",
        "dockerfile containerfile",
        scanner="builds.scan_dockerfile",
        comment="",
    ),
)

MAX_SHEBANG_CHARS = 200
# Such as Dockerfile.dev.
_DOCKERFILE_VARIANT = re.compile(r"(?:docker|container)file(?:[_-][^.]*$|\.(?!.*(?:ignore|json|log)$))")
BY_NAME = {language.name: language for language in LANGUAGES}
_BY_EXTENSION = {extension: language for language in LANGUAGES for extension in language.extensions.split()}
_BY_FILE_NAME = {name: language for language in LANGUAGES for name in language.file_names.split()}
_BY_INTERPRETER = {name: language for language in LANGUAGES for name in language.interpreters.split()}

_ROUTE = re.compile(r"([A-Za-z]+) +(/.*)")
_OBJC_METHOD = re.compile(r"[-+]?\[(\w+) ([\w:]+)\]")
DATA_LANGUAGES = ("xml", "yaml", "toml")
_MAX_CHARS = 500  # that are read of a decorator or a tag


def language_for(file_name: str, first_line: str = "") -> Language | None:
    """The language of a file, by its name, then its extension, then its first line."""
    name = file_name.replace("\\", "/").rpartition("/")[2].lower()
    _, dot, extension = name.rpartition(".")
    language = _BY_FILE_NAME.get(name) or _BY_EXTENSION.get(extension if dot else "") or _by_shebang(first_line)
    if first_line.startswith("<?xml ") and (not language or extension == "ts"):  # Qt's translations are `.ts`
        return BY_NAME["xml"]
    return language or (BY_NAME["dockerfile"] if _DOCKERFILE_VARIANT.match(name) else None)


def _by_shebang(first_line: str) -> Language | None:
    if not first_line.startswith("#!"):
        return None
    # Any word may be the interpreter: `env` and its options can come first.
    programs = (
        re.sub(r"^.*/|[-\d.]*(?:\.exe)?$", "", word) for word in first_line[2:MAX_SHEBANG_CHARS].lower().split()
    )
    return next((_BY_INTERPRETER[program] for program in programs if program in _BY_INTERPRETER), None)


def look_up(anchor: str, outline: Outline, text: Text, strict: bool) -> list[Symbol]:
    """Every definition that an anchor means. `strict` is for edits, and leaves out near misses."""
    if found := find_symbols(anchor, outline, strict=strict):
        return found
    for spelling in _respellings(anchor, outline.language):
        # As a view spells it, which `find_symbols` refuses for an edit if it ends in a separator: `Cart.add:count:`.
        exact = [
            one for one in outline.symbols if one.name in spelling and f".{one.qualified}".endswith(f".{spelling}")
        ]
        if found := exact or find_symbols(spelling, outline, strict=strict):
            return found
    return [symbol for symbol in outline.symbols if _is_known_as(anchor, symbol, outline.language, text, strict)]


def _respellings(anchor: str, language: str) -> Iterator[str]:
    yield " ".join(anchor.strip("\"'`").split())  # names are kept without quotes and with single spaces
    if route := _ROUTE.fullmatch(anchor):
        yield f"{route[1].upper()}.{route[2]}"
    if method := _OBJC_METHOD.fullmatch(anchor):
        yield f"{method[1]}.{method[2]}"
    if language in DATA_LANGUAGES and "/" in anchor:
        yield anchor.strip("/").replace("/", ".")
    if language in ("html", "vue", "svelte") and anchor.startswith("#"):  # an id or a slot
        yield anchor[1:]


def _is_known_as(anchor: str, symbol: Symbol, language: str, text: Text, strict: bool) -> bool:
    """`left-pad@1.3.0` by its package, every `plugin` by its tag, or a handler by the path in its decorator."""
    if language in DATA_LANGUAGES:
        return symbol.owner == anchor or symbol.name.lstrip("/").startswith((f"{anchor}@", f"{anchor}["))
    if symbol.kind == "rule":
        return not strict and anchor in symbol.name.split(", ")
    if language == "html":
        return symbol.kind == "section" and f'id="{anchor.removeprefix("#")}"' in text.line(symbol.line, _MAX_CHARS)
    if language == "objc":
        return not strict and symbol.name.startswith(f"{anchor}:")
    decorators = (text.read(place)[:_MAX_CHARS] for place in symbol.decorators if anchor.startswith("/"))
    return any(f'"{anchor}"' in chars or f"'{anchor}'" in chars for chars in decorators)
