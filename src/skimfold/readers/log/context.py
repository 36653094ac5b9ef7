"""The lines that say where another line belongs."""

from collections.abc import Iterator, Sequence

from skimfold.readers.log.cues import QUIET, Cue
from skimfold.readers.log.lines import Line

_HEADING_REACH = 300
_LOCATION_REACH = 8
_PARAGRAPH_REACH = 40


def error_context(lines: Sequence[Line], index: int) -> Iterator[int]:
    """For an error: the test and the heading that it stands under, and the first place in the project after it."""
    line = lines[index]
    for above in nearby(lines, index, -_HEADING_REACH):
        if Cue.FAILURE in line.cues or lines[above].cues & {Cue.PASSED, Cue.STEP_START}:
            break
        if Cue.FAILURE in lines[above].cues:
            yield above
            break
    for above in nearby(lines, index, -_HEADING_REACH) if line.indent else ():
        if lines[above].words and lines[above].indent < line.indent:
            if not lines[above].cues & QUIET:
                yield above
            break
    for below in nearby(lines, index, _LOCATION_REACH) if Cue.LOCATION not in line.cues else ():
        if Cue.LOCATION in lines[below].cues and not lines[below].cues & {Cue.LIBRARY, Cue.WARNING}:
            yield below
            break


def paragraph_start(lines: Sequence[Line], index: int) -> list[int]:
    """The first line after the blank one above, if that is near."""
    for above in nearby(lines, index, -_PARAGRAPH_REACH):
        if not lines[above].words:
            return [above + 1]
    return []


def nearby(lines: Sequence[Line], index: int, reach: int) -> Iterator[int]:
    """Indexes going away from a line, upwards for a negative reach, until a part that was not read."""
    step = 1 if reach > 0 else -1
    for other in range(index + step, index + reach + step, step):
        if not 0 <= other < len(lines) or abs(lines[other].number - lines[other - step].number) > 1:
            return
        yield other


def last_before(lines: Sequence[Line], index: int, cue: Cue) -> list[int]:
    """The nearest line above that has a cue, if there is one."""
    return next(([above] for above in range(index, -1, -1) if cue in lines[above].cues), [])
