"""The text that compaction stores: a section for each prompt, reply, call or result.

A heading counts its section's lines, so no line of a result can pose as a heading, and pass for the user's words.
"""

import re

from skimfold.core.outline import Outline, Symbol
from skimfold.core.render import one_line
from skimfold.core.text import Place, Text

_HEADING = re.compile(r"=== (.*) \(\+(\d+)\)")


def section(heading: str, body: str) -> str:
    body += "\n" if body and not body.endswith("\n") else ""
    lines = body.count("\n")
    return f"=== {one_line(heading)} (+{lines})\n{body}"


def read_history(text: Text) -> Outline:
    symbols, line = [], 1
    while line <= text.line_count and (heading := _HEADING.fullmatch(text.line(line))):
        last = line + int(heading[2])
        symbols.append(Symbol(heading[1], "section", Place(line, last), line, line))
        line = last + 1
    return Outline("conversation", symbols)
