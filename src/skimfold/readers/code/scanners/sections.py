"""From a document's headings to its sections."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from skimfold.readers.code.parse.findings import Definition
from skimfold.readers.code.parse.source import Source

_LEAD = re.compile(rb"(?:\s|<[^<>]*+>)*+(?!```|~~~|\.\. )(\S)")  # past any tags, and not code or a directive


class Heading(NamedTuple):
    """Its lines are counted from 0."""

    level: int
    name: str
    first: int  # with any label or overline
    title: int
    after_title: int
    after: int  # any underline too


def sections(source: Source, headings: Iterable[Heading]) -> list[Definition]:
    """Each runs to the next heading of its level or above. Its doc is its first line of text."""
    found: list[Definition] = []
    unclosed: list[tuple[int, Definition]] = []
    end = source.skip_space_back(len(source.data))
    for level, name, *lines in headings:
        start, title, after_title, after = (source.starts[line] for line in lines)
        if found and found[-1].doc and found[-1].doc[0] >= start:
            found[-1].doc = None
        while unclosed and unclosed[-1][0] >= level:
            unclosed.pop()[1].stop = source.skip_space_back(start)
        section = Definition(name, "section", title, start, end, (title, source.skip_space_back(after_title)))
        if lead := _LEAD.match(source.data, after):
            section.doc = lead.span(1)
        found.append(section)
        unclosed.append((level, section))
    return found
