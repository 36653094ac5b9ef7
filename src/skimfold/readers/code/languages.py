"""The languages that have an outline, and how a file is known to be in one."""

import re
from typing import NamedTuple


class Language(NamedTuple):
    name: str
    extensions: str  # this and the next two are lists with spaces between, in lower case
    file_names: str = ""
    interpreters: str = ""
    grammar: str = ""  # "module" or "module.function", where it is not `tree_sitter_<name>.language`
    queries: str = ""  # the files in queries/, where it is not just `<name>.scm`; earlier patterns win
    scanner: str = ""  # a module in scanners/, for a language that is read without a grammar
    line_comment: str = "//"
    private_name: str = ""  # a pattern for the start of a private name
    private_head: str = r"\bprivate\b"  # a pattern for what stands before a private name


_UNDERSCORE = r"_(?!_\w+__$)"

LANGUAGES = (
    Language(
        "python", "py pyi pyw bzl", "sconstruct sconscript", "python pypy uv", line_comment="#", private_name=_UNDERSCORE
    ),
)

_BY_EXTENSION = {extension: language for language in LANGUAGES for extension in language.extensions.split()}
_BY_FILE_NAME = {name: language for language in LANGUAGES for name in language.file_names.split()}
_BY_INTERPRETER = {name: language for language in LANGUAGES for name in language.interpreters.split()}


def language_for(file_name: str, first_line: str = "") -> Language | None:
    """The language of a file, by its name, then its extension, then its shebang line."""
    name = file_name.replace("\\", "/").rpartition("/")[2].lower()
    _, dot, extension = name.rpartition(".")
    return _BY_FILE_NAME.get(name) or _BY_EXTENSION.get(extension if dot else "") or _by_shebang(first_line)


def _by_shebang(first_line: str) -> Language | None:
    if not first_line.startswith("#!"):
        return None
    # Any word may be the interpreter: `env` and its options can come first.
    programs = (re.sub(r"^.*/|[-\d.]*(?:\.exe)?$", "", word) for word in first_line[2:200].lower().split())
    return next((_BY_INTERPRETER[program] for program in programs if program in _BY_INTERPRETER), None)
