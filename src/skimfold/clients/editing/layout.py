"""The habits of a file that new text should follow."""

import re

_FIRST_INDENT = re.compile(r'^[ \t]+(?=")', re.MULTILINE)


def newline_of(text: str) -> str:
    return "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"


def indent_step(text: str) -> str:
    found = _FIRST_INDENT.search(text)
    return found[0] if found else "  "


def line_start(text: str, offset: int) -> int:
    return text.rfind("\n", 0, offset) + 1


def indent_at(text: str, offset: int) -> str:
    """The indentation of the line that holds an offset."""
    head = text[line_start(text, offset) : offset]
    return head[: len(head) - len(head.lstrip(" \t"))]


def with_paragraph(text: str, offset: int, paragraph: str) -> str:
    """Inserts lines at a line's start or the end of the text, after an empty line."""
    newline = newline_of(text)
    before = text[:offset]
    if before:
        before += newline if before.endswith("\n") else newline * 2
    return before + newline.join(re.split(r"\r?\n", paragraph.rstrip("\r\n"))) + newline + text[offset:]


def without_paragraph(text: str, start: int, end: int) -> str:
    """Cuts whole lines out, with the empty line before them."""
    return re.sub(r"(?<=\n)\r?\n\Z", "", text[:start]) + text[end:]
