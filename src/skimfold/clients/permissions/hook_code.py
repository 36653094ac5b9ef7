"""Tells from a hook's code that it can only watch. Whatever is not plainly so may refuse a call or change a result."""

import contextlib
import functools
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

# A client hears a hook through its exit code and through JSON on its output. These programs say nothing by either.
_NOTIFIERS = (
    *("notify-send", "terminal-notifier", "osascript", "say", "spd-say", "afplay", "aplay", "paplay", "play"),
    *("tput", "logger", "date", "true", ":", "sleep", "mkdir", "touch"),
)
_PRINTERS = ("echo", "printf", "cat", "tee", "jq", "curl", "cut", "tr", "head", "tail", "basename", "pwd")
# They may fail, which refuses a call that has yet to run, but changes no result.
_FORMATTERS = (
    *("prettier", "eslint", "biome", "dprint", "tsc", "black", "ruff", "isort", "mypy", "gofmt", "goimports"),
    *("rustfmt", "clang-format", "shfmt", "swiftformat", "rubocop", "stylua", "ktlint", "fmt", "format"),
)
_RUNNER = re.compile(
    r"\A(?:(?:xargs(?: -I ?\S+| -\w+)*|npx(?: -\S+)*|bunx|uvx|(?:uv|poetry|npm|pnpm|yarn|bun)(?: run| exec)?"
    r"|cargo|go|dotnet|deno|terraform|mix|python[\d.]* -m) )*"
)
_FAILS_ON_PURPOSE = re.compile(r"jq\b.*(?:\berror\b|halt|--exit-status| -\w*e)|curl\b.*(?: -\w*f|--fail)")
_SUBSTITUTION = re.compile(r"\$\([^()]*\)")
_SHELLS = ("sh", "bash", "zsh")
_MAX_SCRIPT_BYTES = 16 << 10
_MAX_WORDS_TO_A_SCRIPT = 4
_INTERPRETERS = re.compile(r"(?:(?:ba|z)?sh|python[\d.]*|uv|node|bun|deno|npx|tsx|ruby|perl|pwsh)(?:\.exe)?")

_SOURCES = (".js", ".ts", ".mjs", ".mts", ".cjs", ".jsx", ".tsx")
_MAX_PLUGIN_BYTES = 32 << 20
_MAX_PLUGIN_FILES = 5000
_QUOTED = re.compile(r"""["'`]([A-Za-z_]{2,20})["'`]""")
_IMPORTED = re.compile(r"""(?:\bfrom|\bimport\s*\(?|\brequire\s*\()\s*["']([^"'\n]+)["']""")
_PLAIN_MODULES = re.compile(
    r"node:|(?:fs|path|os|util|child_process|typebox)\b|@opencode|@earendil-works|@mariozechner"
)
_MAY_REFUSE = re.compile(r"throw|reject|block|deny|abort|assign|\bawait \$|exec\w*\(|(?:args|input)\b\S* *\+?=[^=>]")
_MAY_REWRITE = re.compile(r"\.output\b|\bcontent\b|\bresult\b|assign|\w\[|\{[^}]*\boutput\b[^}]*\} *[=)]")


def only_watches(command: str, is_before: bool, folder: Path, *, in_script: bool = False) -> bool:
    """For a shell command made of known programs, and for a short shell script of them in or from `folder`."""
    if "`" in command or "<<" in command or "<(" in command:
        return False
    try:
        steps = list(_steps(_SUBSTITUTION.sub("$_", command)))
    except ValueError:
        return False
    for words, is_heard in steps:
        line = " ".join(words)
        program = os.path.basename(words[0])
        formatter = _RUNNER.sub("", line).partition(" ")[0]
        if program in _NOTIFIERS or line in ("exit 0", "exit") or (len(words) == 1 and re.match(r"\w+=", line)):
            continue
        if program in _PRINTERS and not (is_before and _FAILS_ON_PURPOSE.search(line)):
            if not is_heard or (program in ("echo", "printf") and not re.search(r"[{$]|\\[x0-9]", line)):
                continue
        elif not is_before and os.path.basename(formatter) in _FORMATTERS:
            continue
        script = "" if in_script else _script(words, folder)
        if not (script and only_watches(script, is_before, folder, in_script=True)):
            return False
    # What a substitution prints goes to the shell, but its failure can be the hook's.
    inner = (found[2:-1] for found in _SUBSTITUTION.findall(command))
    return all(only_watches(f"{each} >_", is_before, folder, in_script=True) for each in inner)


def _steps(command: str) -> Iterator[tuple[list[str], bool]]:
    """Each simple command, and whether its output reaches the client. Raises `ValueError` for other syntax."""
    for line in command.replace("\\\n", " ").splitlines():
        lexer = shlex.shlex("" if line.lstrip().startswith("#") else line, posix=True, punctuation_chars=True)
        lexer.whitespace_split, lexer.commenters = True, ""
        words, is_heard = list[str](), True
        for word in (tokens := iter([*lexer, ";"])):
            if word in (";", "&&", "||", "|", "&"):
                if words:
                    yield words, is_heard and word != "|"
                words, is_heard = [], True
            elif word in (">", ">>", "&>", "&>>", ">&"):
                stream = words.pop() if words[-1:] in (["1"], ["2"]) else "1"
                target = next(tokens, "1")
                is_heard &= stream == "2" or target in ("1", "/dev/stdout", "/dev/fd/1")
            elif re.fullmatch(r"[();<>|&]+", word):
                raise ValueError(word)
            else:
                words.append(word)


def _script(words: list[str], folder: Path) -> str:
    has_shell = os.path.basename(words[0]) in _SHELLS and len(words) > 1
    path = _file(words[has_shell], folder)
    if not (has_shell or "/" in words[0]) or not os.path.isfile(path) or path.stat().st_size > _MAX_SCRIPT_BYTES:
        return ""
    text = _text(path)
    return text if has_shell or re.match(rf"#!.*\b(?:{'|'.join(_SHELLS)})\b", text) else ""


def scripts_of(command: str, folder: Path) -> list[Path]:
    """The files that a command runs, or hands to a program such as `python3` or `uv run`."""
    with contextlib.suppress(ValueError):
        words = shlex.split(command.replace("\\", "/"))
        words = words if words and _INTERPRETERS.fullmatch(os.path.basename(words[0])) else words[:1]
        return [path for word in words[:_MAX_WORDS_TO_A_SCRIPT] if os.path.isfile(path := _file(word, folder))]
    return []


def _file(word: str, folder: Path) -> Path:
    written = re.sub(r"\$\{?\w+_(?:PROJECT_DIR|PLUGIN_ROOT)\}?", ".", word)
    return folder / os.path.expanduser(os.path.expandvars(written))


class PluginCode(NamedTuple):
    """What the JavaScript of a plugin mentions. It can only subscribe to an event by naming it."""

    is_before: bool = True
    is_after: bool = True
    names: frozenset[str] = frozenset()  # its short strings, among which are the tools that it singles out
    may_refuse: bool = True
    may_rewrite: bool = True


def read_plugin(path: Path, before: str, after: str) -> PluginCode:
    """A file or a package, and a pattern for each kind of event. One that cannot be read may do anything."""
    try:
        return _read_plugin(path, before, after, path.stat().st_mtime_ns)
    except OSError:
        return PluginCode()


@functools.lru_cache(maxsize=256)
def _read_plugin(path: Path, before: str, after: str, _changed: int) -> PluginCode:
    texts, size = dict[Path, str](), 0
    waiting = list(_sources(path))
    for source in waiting:
        if source in texts:
            continue
        size += source.stat().st_size
        if size > _MAX_PLUGIN_BYTES or len(texts) > _MAX_PLUGIN_FILES:
            return PluginCode()
        texts[source] = _text(source)
        for name in _IMPORTED.findall(texts[source]) if path.is_file() else ():
            if name.startswith("."):
                target = Path(os.path.abspath(source.parent / name))
                near = [each for each in target.parent.glob("*") if each.stem in (target.stem, target.name)]
                waiting += [file for each in near for file in _sources(each)]
    text = "\n".join(texts.values())
    packages = [name for name in _IMPORTED.findall(text) if not (name.startswith(".") or _PLAIN_MODULES.match(name))]
    is_before, is_after = bool(re.search(before, text)), bool(re.search(after, text))
    if not texts or (path.is_file() and packages and re.search(r"export\s*(?:\*|\{[^}]*\})\s*from\s*[\"'][^.]", text)):
        return PluginCode(bool(texts), bool(texts))  # nothing to run, or a stub for code that lies elsewhere
    # In a larger plugin, a tool's name in one place says nothing of what a handler in another leaves alone.
    is_small = size <= _MAX_SCRIPT_BYTES and not packages
    if not is_small:
        return PluginCode(is_before, is_after)
    names = frozenset(name.lower() for name in _QUOTED.findall(text))
    is_inverted = re.search(
        r"!==?\s*[\"'`]\w+[\"'`](?![^\n]*\breturn\b)|===?\s*[\"'`]\w+[\"'`]\)\s*return\s*[;}\n]", text
    )
    return PluginCode(
        is_before,
        is_after,
        frozenset() if is_inverted else names,
        bool(_MAY_REFUSE.search(text)),
        bool(_MAY_REWRITE.search(text)),
    )


def _sources(path: Path) -> Iterator[Path]:
    if path.is_file() and path.suffix in _SOURCES:
        yield path
    for folder, below, names in os.walk(path):
        below[:] = [name for name in below if name not in ("node_modules", ".git", "test", "tests")]
        yield from (Path(folder, name) for name in names if name.endswith(_SOURCES) and not name.endswith(".d.ts"))


def _text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")
