"""Tells from a command line, in a POSIX shell or PowerShell, what its output is. Nothing is run."""

import functools
import re
import time
from collections.abc import Iterator
from typing import Literal, NamedTuple

import tree_sitter

# "print" is a file's own text, and "diff" a comparison of files. "quiet" prints little or nothing.
Role = Literal["print", "diff", "search", "list", "test", "quiet", "other"]

_PRINTERS = {
    *("cat", "sed", "head", "tail", "nl", "tac", "less", "more", "bat", "zcat", "awk"),
    *("get-content", "gc", "type"),
}
_SEARCHERS = {"grep", "egrep", "fgrep", "rg", "ag", "ack", "ugrep", "select-string", "sls", "findstr"}
_ROLES: dict[str, Role] = {
    **dict.fromkeys(_PRINTERS, "print"),
    **dict.fromkeys(_SEARCHERS, "search"),
    **dict.fromkeys(("find", "fd", "ls", "get-childitem", "gci", "dir", "git ls-files", "git ls-tree"), "list"),
    **dict.fromkeys(("cd", "pushd", "popd", "set-location", "echo", "printf", "write-host", "write-output"), "quiet"),
    **dict.fromkeys(("export", "set", "true", "sleep", "mkdir", "rm", "mv", "cp", "touch", "test", "["), "quiet"),
    **dict.fromkeys(("git diff", "git show"), "diff"),
    **dict.fromkeys(("git blame", "git cat-file"), "print"),
    "git grep": "search",
    **dict.fromkeys(("git commit", "git push"), "test"),  # their hooks run tests
}
# These print a file's lines too, but may be asked for a whole data set, which is better folded.
_FILTERS = {"jq", "yq", "sort", "uniq", "cut", "tr", "column", "strings", "perl", "curl", "wget"}
# These run a command that their arguments name.
_WRAPPERS = {
    *("sudo", "env", "command", "time", "timeout", "nice", "xargs", "find", "fd", "do", "foreach-object", "%"),
    *("sh", "bash", "zsh", "ssh", "docker", "podman", "kubectl", "pwsh", "powershell", "cmd", "wsl"),
}
_WRAPPED = {*_PRINTERS, *_SEARCHERS, "git", "diff"}
_TAKE_PIPED_FILES = {"select-string", "sls", "get-content", "gc"}
_NAMES_ONLY = {"--stat", "--shortstat", "--numstat", "--name-only", "--name-status"}
_LIMITERS = _PRINTERS | {"select-object", "select"}
# A program, script or task that tests, builds or installs.
_TESTS = re.compile(
    r"(?:^|[^a-z])(?:(?:py|vi|unit|c|go|next)?tests?|r?spec|jest|mocha|ava|bats|tox|nox|phpunit|pester|playwright"
    r"|(?:type)?check|verify|ci|e2e|lint|clippy|(?:ms|xcode)?build|compile|assemble|package|cmake|ninja|install"
    r"|gotestsum|pre-commit)(?:$|[^a-z])"
)
_BUILDS_BY_DEFAULT = {"make", "gmake", "yarn", "rake"}  # with a task named, that decides
_SHOWS_PATCHES = re.compile(r"-[pu]|-[UL].*|--(?:patch|unified|word-diff|color-words|cc)\b.*")
_GIT_DIFFS = {"diff", "format-patch", "range-diff", "diff-tree", "diff-index", "diff-files"}
_INVERTS = re.compile(r"-[a-zA-Z]*v[a-zA-Z]*|--invert-match|(?i:/v|-NotMatch)")
_SED_PICKS = re.compile(r"-[Er]*n[Ere]*|--quiet|.*!d")
# Reading a file from inside a script or a PowerShell expression, where the shell's grammar does not look.
_READS_INLINE = re.compile(r"(?i)\bopen\(|read_text\(|readFile|File\.read|::ReadAll|Get-Content|\(gc ")
_PRINTS_INLINE = re.compile(r"(?i)print\(|console\.log|stdout\.write|Get-Content")
_WRITES_INLINE = re.compile(
    r"(?i)\.write\w*\(|writeFile|::WriteAll|Set-Content|Out-File|\b(?:sed|perl) -\w*i|\bskimfold patch"
)
_NUMBERS_LINES = re.compile(r"-[a-zA-Z]*n[a-zA-Z]*\d*|--line-number|/[nN]|nl|(?i:select-string|sls)")
_TASK_OR_SCRIPT = re.compile(r"[\w:-]+|.*\.(?:py|sh|[cm]?js|ts|rb|ps1|bat|cmd)")
_WORD = re.compile(r"""[^\s'";|&(){}]+""")
_MAX_PARSED_CHARS = 200_000
_MAX_PARSE_SECONDS = 1  # of processor time. Text that is not shell can take the parser quadratic time.
_CHUNK_BYTES = 4096


class Command(NamedTuple):
    roles: frozenset[Role] = frozenset()  # of the programs whose output reaches the model
    is_limited: bool = False  # piped to `tail` or the like: the agent has chosen how much it wants
    is_picked: bool = False  # by `grep` or the like: the agent has chosen these very lines
    numbers_matches: bool = False  # every search in it prints line numbers
    numbers_lines: bool = False  # as `cat -n` does
    writes: bool = False  # it edits a file, as far as the command line tells
    words: tuple[str, ...] = ()

    @property
    def shows_files(self) -> bool:
        return bool(self.roles & {"print", "diff", "search"})


def parse_command(text: str) -> Command:
    if len(text) > _MAX_PARSED_CHARS or not (root := _parse(text.encode(errors="replace"))):
        return Command(frozenset({"print"}), words=tuple(_WORD.findall(text)))  # the role that loses nothing
    stages = list(_stages(root))
    written = {target for stage in stages for target in stage.targets}
    sources: list[tuple[Role, _Stage]] = []
    for stage in stages:
        program, role = _role(stage.words)
        roles = {role for role, _ in sources[-1:]}
        files = {word for word in stage.words[1:] if not word.startswith("-") and not word.lstrip("+").isdecimal()}
        # A printer may write a file instead, or show the log that a test in this same command wrote.
        is_not_a_file = role == "print" and (stage.targets or (files and files <= written and "test" in roles))
        if role != "quiet" and not is_not_a_file and not _is_filter(stage, program, follows_listing="list" in roles):
            sources.append((role, stage))
    roles = {role for role, _ in sources}
    writes = bool(_WRITES_INLINE.search(text) or ("<<" in text and written))
    if not roles or (_READS_INLINE.search(text) and (not writes or _PRINTS_INLINE.search(text))):
        roles.add("print")
    return Command(
        frozenset(roles),
        is_limited=any(stage.is_piped and _program(stage.words[0]) in _LIMITERS for stage in stages),
        is_picked=any(map(_picks_lines, stages)),
        numbers_matches=all(_asks_numbers(stage) for role, stage in sources if role == "search"),
        numbers_lines=any(_program(stage.words[0]) in ("cat", "nl") and _asks_numbers(stage) for stage in stages),
        writes=writes,
        words=tuple(word for stage in stages for word in stage.words),
    )


def _is_filter(stage: "_Stage", program: str, follows_listing: bool) -> bool:
    """Whether it only works on the text piped to it. `xargs`, and some of PowerShell's, take that text for files."""
    takes_files = _program(stage.words[0]) in _WRAPPERS or (follows_listing and program in _TAKE_PIPED_FILES)
    return stage.is_piped and not takes_files and program != "diff"


def _picks_lines(stage: "_Stage") -> bool:
    if (program := _program(stage.words[0])) in _SEARCHERS:
        return not any(map(_INVERTS.fullmatch, stage.words))
    is_picking_sed = program == "sed" and any(map(_SED_PICKS.fullmatch, stage.words))
    return stage.is_piped and (is_picking_sed or program in ("awk", "gawk", "perl", "where-object", "where", "?"))


def _asks_numbers(stage: "_Stage") -> bool:
    return any(_NUMBERS_LINES.fullmatch(word) for word in stage.words)


def _role(words: list[str]) -> tuple[str, Role]:
    program = _program(words[0])
    if program in _WRAPPERS:
        inner = (n for n, word in enumerate(words) if n and not word.startswith("-") and _program(word) in _WRAPPED)
        if start := next(inner, 0):
            return _role(words[start:])
    if program in ("git", "gh"):
        return _role_in_git(program, words[1:])
    if program in _ROLES:
        return program, "quiet" if program == "sed" and "-i" in words else _ROLES[program]
    # A task's or a script's name says what is run. Any other file's name, such as tests/expected.txt, does not.
    names = [program, *(_program(word) for word in words[1:7] if _TASK_OR_SCRIPT.fullmatch(word))]
    if program.endswith("diff") or "diff" in words[1:2]:
        return program, "diff"
    if program in _BUILDS_BY_DEFAULT and all(word[0] in "-0123456789" or word == "all" for word in words[1:]):
        return program, "test"
    return program, "test" if program not in _FILTERS and any(map(_TESTS.search, names)) else "other"


def _role_in_git(program: str, arguments: list[str]) -> tuple[str, Role]:
    verbs = [word for before, word in zip(["", *arguments], arguments, strict=False) if before not in ("-C", "-c")]
    verbs = [word for word in verbs if not word.startswith("-")]
    name = " ".join([program, *verbs[:1]])
    if name == "git show" and any(":" in word.strip(":") and "%" not in word for word in verbs):
        return name, "print"
    if name in ("git diff", "git show") and _NAMES_ONLY & set(arguments) and not {"-p", "--patch"} & set(arguments):
        return name, "list"
    is_history = name in ("git log", "git whatchanged", "git reflog", "git stash")
    if _GIT_DIFFS & {*verbs[:2]} or (is_history and any(map(_SHOWS_PATCHES.fullmatch, arguments))):
        return name, "diff"
    is_ci_log = name == "gh run" and any(word.startswith("--log") for word in arguments)
    return name, "test" if is_ci_log else _ROLES.get(name, "other")


def _program(word: str) -> str:
    name = word.replace("\\", "/").rpartition("/")[2].lower()
    return name[:-4] if name.endswith((".exe", ".cmd", ".bat")) else name


class _Stage(NamedTuple):
    words: list[str]  # quotes are split too, since one may hold a wrapper's command
    is_piped: bool  # it reads what the stage before it prints
    targets: list[str]  # the files that its output goes to


def _parse(data: bytes) -> tree_sitter.Node | None:
    """None if it takes too long."""
    end = time.thread_time() + _MAX_PARSE_SECONDS
    try:  # only a parse through a callback can be stopped
        tree = tree_sitter.Parser(_bash()).parse(
            lambda offset, _: data[offset : offset + _CHUNK_BYTES],
            progress_callback=lambda *_: time.thread_time() > end,
        )
    except ValueError:
        return None
    return tree.root_node


def _stages(root: tree_sitter.Node) -> Iterator[_Stage]:
    """Each simple command, in order. PowerShell's pipelines are close enough to be read by the same grammar."""
    pending: list[tuple[tree_sitter.Node, bool, list[str]]] = [(root, False, [])]
    while pending:
        node, is_piped, targets = pending.pop()
        if node.type == "command" and (name := node.child_by_field_name("name")):
            words = _WORD.findall(_text(node, name.start_byte - node.start_byte)) or [""]
            copies = words[1:] if _program(words[0]) in ("tee", "tee-object") else []
            yield _Stage(words, is_piped, targets + copies)
        elif node.type != "command_substitution":  # what that prints does not reach the model
            # `prev_sibling` would search from the root each time, and a list of commands is as deep as it is long.
            pairs = zip([node, *node.children], node.children, strict=False)
            children = [(child, before.type in ("|", "|&")) for before, child in pairs if child.is_named]
            for index, (child, follows_pipe) in reversed(list(enumerate(children))):
                if node.type == "redirected_statement":
                    redirected = [] if index else _targets(node)
                else:  # the grammar hangs a redirection on the whole list, though it is the last command's
                    redirected = targets if index == len(children) - 1 else []
                pending.append((child, follows_pipe or (is_piped and node.type != "while_statement"), redirected))


def _targets(statement: tree_sitter.Node) -> list[str]:
    redirects = [inner for child in statement.children[1:] for inner in (child, *child.children)]
    found = (
        re.match(r"[1&*]?>>?\s*(?!/dev/(?:std|tty))([^&\s].*)", _text(node))
        for node in redirects
        if node.type == "file_redirect"
    )
    return [word for target in found if target for word in _WORD.findall(target[1])[:1]]


def _text(node: tree_sitter.Node, start: int = 0) -> str:
    return (node.text or b"")[start:].decode(errors="replace")


@functools.cache
def _bash() -> tree_sitter.Language:
    import tree_sitter_bash  # slow, for a process that takes one event

    return tree_sitter.Language(tree_sitter_bash.language())
