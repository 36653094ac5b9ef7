"""What stands out in a report on many like things, such as a plan, a sync or a deployment."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from skimfold.readers.log.cues import QUIET
from skimfold.readers.log.lines import Excerpt, Line

_MIN_ALIKE_ENTRIES = 3
_ALIKE_ENTRY_SHARE = 0.25  # of the paragraphs at its indent start with the commonest heading
_COMMON_LINES = 12  # of one form
_COMMON_SHARE = 0.6  # of the text is in common forms, in a report whose other lines are its exceptions
_EXCEPTION_SHARE = 0.05  # of the text, for one form
_MAX_BODY_LINES = 10
_WORD = re.compile(r"[^\W\d]{2,}")
_UNDER_WAY = re.compile(r"\b[A-Za-z]+ing\b[\w ]*\.\.\.")  # "Refreshing state...", "Still creating..."


def is_chatter(line: Line, excerpt: Excerpt) -> bool:
    """Whether a line is one of many that only say that work is under way."""
    return excerpt.forms[line.form] >= _COMMON_LINES and _UNDER_WAY.search(line.words[:400]) is not None


def headings(excerpt: Excerpt) -> list[int]:
    """The first line of each paragraph, if many are worded alike. The rarest wordings come first."""
    lines = excerpt.lines
    starts = [at for at in range(1, len(lines)) if lines[at].has_text and not lines[at - 1].words]
    # Fewer words would also fit a comment's edge, or the hash above a commit.
    worded = Counter((lines[at].form, lines[at].indent) for at in starts if len(_WORD.findall(lines[at].form)) >= 3)
    for (_, indent), count in sorted(worded.items(), key=lambda pair: pair[0][1]):
        peers = [at for at in starts if lines[at].indent <= indent] if count >= _MIN_ALIKE_ENTRIES else []
        if peers and count >= _ALIKE_ENTRY_SHARE * len(peers):
            return _rarest_first(peers, excerpt)
    return []


def bodies_of_rare(heads: Sequence[int], excerpt: Excerpt) -> list[int]:
    """The lines under the headings that few others resemble."""
    lines, body = excerpt.lines, []
    for head in heads:
        is_rare = excerpt.forms[lines[head].form] <= max(2, _EXCEPTION_SHARE * len(heads))
        for index in range(head + 1, min(len(lines), head + 1 + _MAX_BODY_LINES)) if is_rare else ():
            if not lines[index].words:
                break
            body.append((index - head, index))
    return [index for _, index in sorted(body)]


def exceptions(excerpt: Excerpt) -> list[int]:
    """In a text that is mostly a few forms, the lines of the other forms. The rarest come first."""
    worded = [(index, line) for index, line in enumerate(excerpt.lines) if line.words]
    common = sum(excerpt.forms[line.form] >= _COMMON_LINES for _, line in worded)
    if common <= _COMMON_SHARE * len(worded):
        return []
    limit = max(2, _EXCEPTION_SHARE * max(excerpt.forms[line.form] for _, line in worded))
    rare = (
        index
        for index, line in worded
        if excerpt.forms[line.form] <= limit and " " in line.form and _WORD.search(line.form) and not line.cues & QUIET
    )
    return _rarest_first(rare, excerpt)


def _rarest_first(indexes: Iterable[int], excerpt: Excerpt) -> list[int]:
    """Among lines that are one of a kind, the least indented and the latest, since totals come at the end."""
    lines = excerpt.lines
    counts = excerpt.forms
    return sorted(indexes, key=lambda at: (n := counts[lines[at].form], lines[at].indent, -at if n == 1 else at))
