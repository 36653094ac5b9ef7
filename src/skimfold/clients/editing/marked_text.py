"""skimfold's marked paragraph in a rules file."""

import re

from skimfold.clients.editing.layout import newline_of, with_paragraph, without_paragraph

_BEGIN, _END = "<!-- skimfold:begin -->", "<!-- skimfold:end -->"
# A beginning whose end was deleted must not claim the user's text up to the next end.
_BLOCK = re.compile(rf"^{_BEGIN}[ \t]*\r?\n((?:(?!{_BEGIN}).)*?)\s*^{_END}[ \t]*(?:\r?\n|\Z)", re.DOTALL | re.MULTILINE)


def read(text: str) -> str | None:
    block = _BLOCK.search(text)
    return block[1].replace("\r\n", "\n") if block else None


def put(text: str, body: str) -> str:
    if block := _BLOCK.search(text):
        return text[: block.start(1)] + body.replace("\n", newline_of(text)) + text[block.end(1) :]
    return with_paragraph(text, len(text), f"{_BEGIN}\n{body}\n{_END}")


def remove(text: str) -> str:
    block = _BLOCK.search(text)
    return without_paragraph(text, *block.span()) if block else text
