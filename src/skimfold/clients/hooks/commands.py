"""Tells from a shell command what its output is for."""

import re
from collections.abc import Iterator
from typing import Literal

import tree_sitter
import tree_sitter_bash

# "read" is text that was asked for line by line, so folding it would only cost another call.
Purpose = Literal["read", "search", "other"]

_READERS = {"cat", "sed", "head", "tail", "nl", "tac", "less", "more", "bat", "zcat", "awk", "diff"}
_READING_VERBS = {"git": {"show", "diff", "blame", "cat-file", "-p", "--patch"}, "gh": {"diff"}}
_SEARCHERS = {"grep", "egrep", "fgrep", "rg", "ag", "ack", "ugrep"}
# These run a command that their arguments name.
_WRAPPERS = {
    *("sudo", "env", "command", "time", "timeout", "nice", "xargs", "find", "fd"),
    *("sh", "bash", "zsh", "ssh", "docker", "podman", "kubectl"),
}


def purpose_of(command: str) -> Purpose:
    """One read anywhere in a pipeline or a list makes all of it a read."""
    purposes = {_purpose(words) for words in _simple_commands(command)}
    return "read" if "read" in purposes else "search" if "search" in purposes else "other"


def _purpose(words: list[str]) -> Purpose:
    programs = {_program(word) for word in (words if _program(words[0]) in _WRAPPERS else words[:1])}
    if "git" in programs and "grep" in words:
        programs = programs - {"git"} | {"grep"}
    if programs & _READERS or any(verbs & set(words) for name, verbs in _READING_VERBS.items() if name in programs):
        return "read"
    return "search" if programs & _SEARCHERS else "other"


def _program(word: str) -> str:
    return re.split(r"[/\\]", word)[-1].removesuffix(".exe")


def _simple_commands(command: str) -> Iterator[list[str]]:
    """The words of each command. Quotes are split too, since one may hold a wrapper's command."""
    parser = tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))
    nodes = [parser.parse(command.encode(errors="replace")).root_node]
    while nodes:
        node = nodes.pop()
        if node.type == "command" and (name := node.child_by_field_name("name")):
            text = (node.text or b"")[name.start_byte - node.start_byte :].decode(errors="replace")
            yield re.findall(r"""[^\s'";|&]+""", text) or [""]
        if node.type != "command_substitution":  # what that prints does not reach the model
            nodes += node.children
