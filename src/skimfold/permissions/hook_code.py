"""Tells from a hook's code that it can only watch. Whatever is not plainly so may refuse a call or change a result."""

import contextlib
import functools
import os
import re
import shlex
import sys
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
    *("rustfmt", "clang-format", "shfmt", "swiftformat", "rubocop", "stylua", "ktlint", "fmt", "format", "lint"),
)
_RUNNER = re.compile(
    r"\A(?:(?:xargs(?: -I ?\S+| -\w+)*|npx(?: -\S+)*|bunx|uvx|(?:uv|poetry|npm|pnpm|yarn|bun)(?: run| exec)?"
    r"|make|just|cargo|go|dotnet|deno|terraform|mix|python[\d.]* -m) )*"
)
_FAILS_ON_PURPOSE = re.compile(
    r"jq\b.*(?:\berror\b|halt|--exit-status| -\w*e)|curl\b.*(?: -\w*f|--fail)|display (?:dialog|alert)"
)
_SUBSTITUTION = re.compile(r"\$\([^()]*\)")
_KEYWORD = re.compile(r"\A(?:(?:if|then|elif|else|fi|while|do|done|!|\{|\})(?: |$))*")
_TEST = re.compile(r"(?:\[\[?|test|read|grep -\w*q\w*) |cd \$\{?\w+_PROJECT_DIR\}?$")
# In Python or JavaScript: a field of an answer, a way to fail, or another program that might have either.
_ANSWERS = re.compile(
    r"decision|deny|block|updated_?(?:input|\w*output)|modified|hookSpecific|[\"']continue|continue *:|permission"
    r"|exit(?:code)? *(?:\((?!0?\))|=)|\b(?:raise|assert|throw)\b|subprocess\.|from subprocess|os\.system|popen|spawn"
    r"|\bexec|\beval\b|importlib|runpy|stdout|(?:print|console\.log)\((?!f?[\"'][^{]|.*stderr)",
    re.IGNORECASE,
)
_RUNS_A_NOTIFIER = re.compile(
    rf"(?:subprocess\.\w+|os\.system|(?:exec|spawn)\w*)\(\s*\[?\s*f?[\"'`](?:{'|'.join(_NOTIFIERS)})\b"
)
_MAX_SCRIPT_BYTES = 16 << 10
_BEFORE_A_SCRIPT = re.compile(
    r"(?:(?:ba|z)?sh|python[\d.]*|uv|node|bun|deno|npx|tsx|ruby|perl|pwsh)(?:\.exe)?|run|--script|-[uq]"
)

_SOURCES = (".js", ".ts", ".mjs", ".mts", ".cjs", ".jsx", ".tsx")
_MAX_PLUGIN_BYTES = 32 << 20
_MAX_PLUGIN_FILES = 5000
_QUOTED = re.compile(r"""["'`]([A-Za-z_]{2,20})["'`]""")
_IMPORTED = re.compile(r"""(?:\bfrom|\bimport\s*\(?|\brequire\s*\()\s*["']([^"'\n]+)["']""")
_PLAIN_MODULES = re.compile(
    r"node:|(?:fs|path|os|util|child_process|typebox)\b|@opencode|@earendil-works|@mariozechner"
)
_MAY_REFUSE = re.compile(r"throw|reject|block|deny|abort|assign|\bawait \$|exec\w*\(|\.\.\.\w|(?:\.\w+|\]) *\+?=[^=>]")
_MAY_REWRITE = re.compile(r"\.output\b|\bcontent\b|\bresult\b|assign|\.\.\.\w|\w\[|\{[^}]*\boutput\b[^}]*\} *[=)]")


def only_watches(command: str, is_before: bool, folder: Path | None) -> bool:
    """For a shell command made of known programs. With a `folder` to start from, it may also run a short script."""
    if "`" in command or "<<" in command or "<(" in command:
        return False
    try:
        steps = list(_steps(_SUBSTITUTION.sub("$_", command)))
    except ValueError:
        return False
    # What a substitution prints goes to the shell, but its failure can be the hook's.
    inner = (found[2:-1] for found in _SUBSTITUTION.findall(command))
    return all(only_watches(f"{each} >_", is_before, None) for each in inner) and all(
        _is_silent(words, is_heard, is_before) or (folder and _is_watching_script(words, is_before, folder))
        for words, is_heard in steps
    )


def _is_silent(words: list[str], is_heard: bool, is_before: bool) -> bool:
    line = " ".join(words) if is_before else _KEYWORD.sub("", " ".join(words))
    program = os.path.basename(line.partition(" ")[0])
    if is_before and _FAILS_ON_PURPOSE.search(line):
        return False
    if program in _NOTIFIERS or line in ("exit 0", "exit", "") or (len(words) == 1 and re.match(r"\w+=", line)):
        return True
    if program in _PRINTERS:
        return not is_heard or (program in ("echo", "printf") and not re.search(r"[{$]|\\[x0-9]", line))
    formatter = os.path.basename(_RUNNER.sub("", line).partition(" ")[0])
    return not is_before and (formatter in _FORMATTERS or bool(_TEST.match(line)))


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


def _is_watching_script(words: list[str], is_before: bool, folder: Path) -> bool:
    script = script_of(shlex.join(words), folder)
    if not script or not os.access(script, os.R_OK) or script.stat().st_size > _MAX_SCRIPT_BYTES:
        return False
    text = _text(script)
    language = " ".join([os.path.basename(words[0]), script.suffix, *re.findall(r"\A#!.*", text)])
    if re.search(r"python|\.py\b", language):
        modules = re.findall(r"(?:^|[;:])\s*(?:from (\S+) import|import ([\w., ]+))", text, re.MULTILINE)
        names = {part.split()[0].split(".")[0] for pair in modules for part in "".join(pair).split(",") if part.strip()}
        is_alone = names <= sys.stdlib_module_names
    elif re.search(r"node|\.[cm]?[jt]s\b", language):
        is_alone = all(map(_PLAIN_MODULES.match, _IMPORTED.findall(text)))
    else:
        return bool(re.search(r"\b(?:ba|z)?sh\b", language)) and only_watches(text, is_before, None)
    return is_alone and not _ANSWERS.search(_RUNS_A_NOTIFIER.sub("", text))


def script_of(command: str, folder: Path) -> Path | None:
    """The file that a command runs, or hands to a program such as `python3` or `uv run`."""
    with contextlib.suppress(ValueError, IndexError):
        words = shlex.split(command.replace("\\", "/"))
        word = next((word for word in words if not _BEFORE_A_SCRIPT.fullmatch(os.path.basename(word))), "")
        if (word != words[0] or "/" in word) and os.path.isfile(path := _file(word, folder)):
            return path
    return None


def _file(word: str, folder: Path) -> Path:
    written = re.sub(r"\$\{?\w+_(?:PROJECT_DIR|PLUGIN_ROOT)\}?", ".", word)
    return folder / os.path.expanduser(os.path.expandvars(written))


class PluginCode(NamedTuple):
    """What the JavaScript of a plugin mentions. It can only subscribe to an event by naming it."""

    is_before: bool = True
    is_after: bool = True
    names: frozenset[str] = frozenset()  # of the tools that it singles out, among other words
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
    lines = [line for line in text.splitlines() if re.search(r"\btool(?:Name)?\b(?!\.execute|\.call)", line)]
    names = frozenset(name.lower() for line in lines for name in _QUOTED.findall(line))
    has_one_handler = len(re.findall(f"{before}|{after}", text)) == 1
    is_inverted = re.search(
        r"!==?\s*[\"'`]\w+[\"'`](?![^\n]*\breturn\b)|===?\s*[\"'`]\w+[\"'`]\)\s*return\s*[;}\n]", text
    )
    return PluginCode(
        is_before,
        is_after,
        names if has_one_handler and not is_inverted else frozenset(),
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
