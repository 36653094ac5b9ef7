"""Notes that say how often a shown line or block comes again."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from skimfold.core.wording import plural
from skimfold.readers.log.cues import ALARMS, Cue
from skimfold.readers.log.lines import Excerpt, Line
from skimfold.readers.log.reports import is_chatter

_MIN_BLOCK_LINES = 4  # distinct ones
_MIN_HIDDEN = 2
_BULK_SHARE = 0.05  # of the text; a count for less than this is given for errors only
_BLOCK_REACH = 30  # lines this close that come equally often belong to one block, and share one count
_PICKS_PER_NOTE = 20
_FREE_NOTES = 3
_NAMING = frozenset({Cue.FAILURE, Cue.FRAME})  # such lines share a form, and yet each says something else


class _Block(NamedTuple):
    first: int  # indexes into the excerpt
    last: int


class Repeats:
    def __init__(self, excerpt: Excerpt, in_order: bool) -> None:
        """Text that is read `in_order`, such as a listing, has lines that look alike and still each count."""
        self._excerpt = excerpt
        self._bulk = max(_MIN_HIDDEN, _BULK_SHARE * excerpt.lines[-1].number)
        self._in_order = in_order
        self._copies = _repeated_blocks(excerpt.lines)

    def notes(self, shown: Sequence[int]) -> dict[int, str]:
        """The most useful notes for the shown lines, by the line that each one follows."""
        if self._in_order:
            return self._gap_notes(shown)
        candidates = sorted(
            [*self._block_notes(shown), *self._count_notes(shown)], key=lambda note: note[0], reverse=True
        )
        notes: dict[int, str] = {}
        for _, index, note in candidates:
            if len(notes) < _FREE_NOTES + len(shown) // _PICKS_PER_NOTE:
                notes.setdefault(index, note)
        return notes

    def _gap_notes(self, shown: Sequence[int]) -> dict[int, str]:
        """Says where the reading from the start stops, and where lines were passed over for being identical."""
        lines = self._excerpt.lines
        notes: dict[int, str] = {}
        for index, following in pairwise(shown):
            first, last = lines[index].number + 1, lines[following].number - 1
            if first > last or not lines[index].words:
                continue
            gap = lines[index + 1 : following]
            is_whole = len(gap) == last - first + 1
            if is_whole and all(line.stored == lines[index].stored for line in gap):
                notes[index] = f"{plural(len(gap), 'more line')} the same"
            elif is_whole and gap[1:] and all(is_chatter(line, self._excerpt) for line in (lines[index], *gap)):
                notes[index] = f"{len(gap)} more of this form"
            elif last - first >= self._bulk:
                notes[index] = f"L{first}-{last} folded"
        return notes

    def _count_notes(self, shown: Sequence[int]) -> Iterator[tuple[tuple[bool, int], int, str]]:
        excerpt, lines = self._excerpt, self._excerpt.lines
        examples = [index for index in shown if lines[index].has_text and lines[index].column is None]
        templates = Counter(lines[index].template for index in examples)
        forms = Counter(lines[index].form for index in examples)
        counted_templates: set[bytes] = set()
        counted_forms: set[str] = set()
        noted: dict[int, int] = {}
        for index in sorted(examples, key=lambda index: (not lines[index].cues & ALARMS, -index)):
            line, is_alarm = lines[index], bool(lines[index].cues & ALARMS)
            if line.template in counted_templates or line.form in counted_forms:
                continue
            counted_templates.add(line.template)
            hidden, likeness = excerpt.templates[line.template] - templates[line.template], "like this"
            alike = excerpt.forms[line.form] - forms[line.form]
            if (
                not excerpt.sampled
                and not line.cues & _NAMING
                and alike > 2 * hidden
                and excerpt.rare_by_form[line.form] * 2 > alike
            ):
                hidden, likeness = alike, "of this form"
                counted_forms.add(line.form)
            in_noted_block = abs(index - noted.get(hidden, -_BLOCK_REACH - 1)) <= _BLOCK_REACH
            if hidden >= (_MIN_HIDDEN if is_alarm else self._bulk) and not in_noted_block:
                noted[hidden] = index
                yield (is_alarm, hidden), index, f"{'at least ' * excerpt.undercounted}{hidden} more {likeness}"

    def _block_notes(self, shown: Sequence[int]) -> Iterator[tuple[tuple[bool, int], int, str]]:
        lines = self._excerpt.lines
        noted: set[int] = set()
        for blocks in self._copies:
            example = max(blocks, key=lambda block: len(_inside(shown, block)))
            inside = _inside(shown, example)
            hidden = [block for block in blocks if len(_inside(shown, block)) * 2 < len(inside)]
            if len(inside) < 2 or not hidden or noted.intersection(inside):
                continue
            is_alarm = any(lines[index].cues & ALARMS for index in inside)
            size = len(hidden) * (example.last - example.first + 1)
            if is_alarm or size >= self._bulk:
                noted.update(inside)
                more = f", and {plural(len(hidden) - 1, 'more copy', 'more copies')}" if len(hidden) > 1 else ""
                yield (is_alarm, size), inside[-1], f"{self._anchor(hidden[0])} same as {self._anchor(example)}{more}"

    def _anchor(self, block: _Block) -> str:
        return f"L{self._excerpt.lines[block.first].number}-{self._excerpt.lines[block.last].number}"


def _inside(shown: Sequence[int], block: _Block) -> Sequence[int]:
    return shown[bisect_left(shown, block.first) : bisect_left(shown, block.last + 1)]


def _repeated_blocks(lines: Sequence[Line]) -> list[list[_Block]]:
    """Groups of runs of lines that are the same word for word, the group with the most lines first."""
    words = [line.words for line in lines]
    first_at: dict[tuple[str, ...], int] = {}
    copies: dict[_Block, list[_Block]] = defaultdict(list)
    index = 0
    while index + _MIN_BLOCK_LINES <= len(words):
        source = first_at.setdefault(tuple(words[index : index + _MIN_BLOCK_LINES]), index) if words[index] else index
        length = 0
        while (
            source + length < index and index + length < len(words) and words[source + length] == words[index + length]
        ):
            length += 1
        if length >= _MIN_BLOCK_LINES and len(set(words[index : index + length])) >= _MIN_BLOCK_LINES:
            blocks = [_Block(start, start + length - 1) for start in (source, index)]
            if all(lines[last].number - lines[first].number == last - first for first, last in blocks):
                copies[blocks[0]].append(blocks[1])
        index += max(1, length)
    groups = [[source, *later] for source, later in copies.items()]
    return sorted(groups, key=lambda group: len(group) * (group[0].first - group[0].last))
