"""One quick pass over a large text, to count its templates and to find the lines that deserve a closer look.

The work is done on whole blocks of bytes. Python code runs for a line only when its template is new.
"""

import functools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

from skimfold.core.text import Block, Text
from skimfold.readers.log.cues import ALARM_WORDS, ALARMS, FATAL_WORDS, Cue, cues_of
from skimfold.readers.log.lines import byte_pattern, template_of, words_of

_MAX_NEW_PER_BLOCK = 150  # with more new templates than this, being new says little and words must find the errors
_MAX_TEMPLATE_BYTES = 16 << 20  # held in all
_ENTRY_BYTES = 100  # what a table entry costs besides its key
_RETRY_BLOCKS = 16  # how often counting is tried again in text where hardly a line repeats
_MAX_HITS = 1500  # of each grade
_MAX_HITS_PER_TERM = 20
_MAX_KEPT_BYTES = 1000  # a longer line is read again if it is chosen
_MAX_WINDOWS = 24
_MAX_SINGLES = 400
_LINES_BEFORE, _LINES_AFTER = 12, 60

_ASKED, _FATAL, _ALARM, _TROUBLE, _PLAIN = range(5)


class Scan(NamedTuple):
    templates: Counter[bytes]
    undercounted: bool
    windows: list[range]  # lines around the most important hits
    lines: dict[int, str | None]  # the other hits, with their text if it was kept


class _Hit(NamedTuple):
    grade: int
    number: int
    template: bytes | None
    data: bytes | None


def scan(text: Text, terms: Sequence[str], check: Callable[[], None]) -> Scan:
    scanner = _Scanner(terms)
    for block in text.blocks:
        check()
        scanner.read(block, text.utf8(block))
    counts = scanner.templates
    hits = sorted(scanner.hits, key=lambda hit: (hit.grade, counts.get(hit.template or b"\n", 1), hit.number))
    common = [hit for hit in hits if counts[hit.template or b"\n"] * 100 > text.line_count]  # for their examples
    best = sorted(hit.number for hit in hits[:_MAX_WINDOWS] if hit.grade < _PLAIN)
    singles = sorted([*hits[:_MAX_SINGLES], *common], key=lambda hit: hit.number)
    return Scan(
        counts,
        scanner.undercounted,
        [range(number - _LINES_BEFORE, number + _LINES_AFTER) for number in best],
        {hit.number: None if hit.data is None else _decode(hit.data) for hit in singles},
    )


def alarm_pattern() -> Any:
    return _pattern(ALARM_WORDS)


def _pattern(words: str) -> Any:
    return byte_pattern(words.encode())


def _find_pattern(pattern: Any, data: bytes, start: int) -> int:
    match = pattern.search(data, start)
    return int(match.start()) if match else -1


def _decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogateescape").removesuffix("\r")


class _Scanner:
    def __init__(self, terms: Sequence[str]) -> None:
        self.templates: Counter[bytes] = Counter()
        self.hits: list[_Hit] = []
        self.undercounted = False
        self._found: set[bytes] = set()
        self._grades: Counter[int] = Counter()
        self._hits_left = dict.fromkeys(terms, _MAX_HITS_PER_TERM)
        self._held_bytes = 0
        self._blocks_to_skip = 0
        self._commonest = b""

    def read(self, block: Block, data: bytes) -> None:
        self._find_terms(block, data)
        if block.column or b"\n" not in data:  # inside a line that is longer than a block
            if alarm_pattern().search(data[: data.find(b"\n")]):
                self._add(_Hit(_ALARM, block.line, None, None))
            if b"\n" not in data:
                return
            block, data = block._replace(line=block.line + 1), data.partition(b"\n")[2]
        if self._blocks_to_skip:
            self._blocks_to_skip -= 1
            self.undercounted = True
            self._find_words(block, data)
        else:
            self._find_new_templates(block, data)

    def _find_new_templates(self, block: Block, data: bytes) -> None:
        shaped = template_of(data)
        counts = self._count(shaped)
        new = [template for template in counts if template not in self.templates]
        if len(new) > _MAX_NEW_PER_BLOCK:
            self._find_words(block, data)
            self._blocks_to_skip = _RETRY_BLOCKS if len(new) * 4 > counts.total() else 0
        if new:
            lines, shapes = data.split(b"\n"), shaped.split(b"\n")
            first_at = dict(zip(reversed(shapes), reversed(range(len(shapes))), strict=True))
            for template in new[:_MAX_NEW_PER_BLOCK]:
                self._consider(block.line + first_at[template], lines[first_at[template]])
        for template in new:
            self._held_bytes += len(template) + _ENTRY_BYTES
            if self._held_bytes > _MAX_TEMPLATE_BYTES:
                self.undercounted = True
                del counts[template]
        self.templates.update(counts)

    def _count(self, shaped: bytes) -> Counter[bytes]:
        """How many lines of each template a block has."""
        repeats = len(shaped) // (len(self._commonest) + 1)
        if shaped == (self._commonest + b"\n") * repeats:  # a program that is stuck in a loop prints nothing else
            return Counter({self._commonest: repeats} if repeats else {})
        counts = Counter(shaped.removesuffix(b"\n").split(b"\n"))
        self._commonest = max(counts, key=counts.__getitem__)
        return counts

    def _find_words(self, block: Block, data: bytes) -> None:
        """Looks for the fatal words on their own when a block has too many errors to consider them all."""
        for words in (ALARM_WORDS, FATAL_WORDS) if self._grades[_ALARM] < _MAX_HITS else (FATAL_WORDS,):
            hits = _lines_found(data, functools.partial(_find_pattern, _pattern(words), data))
            taken = list(islice(hits, _MAX_NEW_PER_BLOCK))
            for offset, line in taken:
                self._consider(block.line + offset, line)
            if len(taken) < _MAX_NEW_PER_BLOCK:
                return

    def _find_terms(self, block: Block, data: bytes) -> None:
        if not any(self._hits_left.values()):
            return
        lowered = data.lower() if data.isascii() else data.decode("utf-8", "replace").lower().encode()
        for term, left in self._hits_left.items():
            find = functools.partial(lowered.find, term.encode("utf-8", "replace"))
            for offset, _ in islice(_lines_found(lowered, find), left):
                self._hits_left[term] -= 1
                self._add(_Hit(_ASKED, block.line + offset, None, None))

    def _consider(self, number: int, line: bytes) -> None:
        start = line[:_MAX_KEPT_BYTES]
        if (template := template_of(start)) in self._found:
            return
        cues = cues_of(words_of(_decode(start)).encode("utf-8", "replace"))
        if cues & ALARMS or (line != start and alarm_pattern().search(line)):
            grade = _FATAL if Cue.STEP_FAILED in cues or _pattern(FATAL_WORDS).search(line) else _ALARM
        else:
            grade = _TROUBLE if cues & {Cue.TROUBLE, Cue.WARNING} else _PLAIN
        if self._add(_Hit(grade, number, template, line if line == start else None)):
            self._found.add(template)

    def _add(self, hit: _Hit) -> bool:
        self._grades[hit.grade] += 1
        if has_room := self._grades[hit.grade] <= _MAX_HITS:
            self.hits.append(hit)
        return has_room


def _lines_found(data: bytes, find: Callable[[int], int]) -> Iterator[tuple[int, bytes]]:
    """Each line in which `find` stops, with the number of lines before it."""
    offset = counted = position = 0
    while position < len(data) and (hit := find(position)) >= 0:
        start, stop = data.rfind(b"\n", 0, hit) + 1, data.find(b"\n", hit)
        stop = len(data) if stop < 0 else stop
        offset, counted, position = offset + data.count(b"\n", counted, start), start, stop + 1
        yield offset, data[start:stop]
