"""Tells what a text is, which decides what its view is for."""

import re
from enum import Enum, auto

from skimfold.core.terminal import TIMESTAMP, on_screen
from skimfold.readers.log.cues import ALARMS, Cue
from skimfold.readers.log.lines import Excerpt


class Kind(Enum):
    LOG = auto()  # show what went wrong or stands out
    PASSING_RUN = auto()  # show the summary, and any error that it hides
    OTHER = auto()  # the text is itself the answer


_LOG_NAME = re.compile(r"(?:\.|\b)(?:logs?|out|err|output)\b[^/\\]*$|(?:syslog|messages)[^/\\]*$", re.IGNORECASE)
_NO_TELLING_NAME = re.compile(r"(?:\.txt|(?:^|[/\\])[^./\\]*)(?:\.gz)?$", re.IGNORECASE)
_HISTORY = re.compile(r"(?:\* )?(?:commit )?[0-9a-f]{7,64}(?: |$)")
_SUMMARY_LINES = 12
_MAX_HIDDEN_ERRORS = 3  # with more kinds of error and no exit code, a green summary is not believed
_RECORD_SHARE = 0.3  # of lines with a time or a level, in a service's log
_WORK_SHARE, _WORK_AND_WARNING_SHARE = 0.15, 0.35  # of lines, in a build or test run that prints no summary
_STAMP_SAMPLE = 200


def kind_of(excerpt: Excerpt, file_name: str, failed: bool | None) -> Kind:
    if failed:
        return Kind.LOG
    if all(_HISTORY.match(line.words) for line in excerpt.lines[:1]) and not excerpt.share(Cue.LEVEL) > _RECORD_SHARE:
        return Kind.OTHER  # commit messages speak of errors all the time
    ending = [excerpt.lines[index].cues for index in excerpt.last_lines(_SUMMARY_LINES)]
    ends_badly = any(cues & {Cue.TALLY, Cue.FAILURE} for cues in ending)
    may_be_output = not file_name or bool(_LOG_NAME.search(file_name) or _NO_TELLING_NAME.search(file_name))
    if may_be_output and (ends_badly or excerpt.cues[Cue.STEP_FAILED]):
        return Kind.LOG
    errors = len({line.template for line in excerpt.lines if line.cues & ALARMS})
    believable = failed is False or errors <= (0 if file_name else _MAX_HIDDEN_ERRORS)
    if may_be_output and believable and any(Cue.SUCCESS in cues for cues in ending):
        return Kind.PASSING_RUN
    is_run = excerpt.share(Cue.PASSED, Cue.PROGRESS) >= _WORK_SHARE and (
        excerpt.share(Cue.PASSED, Cue.PROGRESS, Cue.WARNING) >= _WORK_AND_WARNING_SHARE
    )
    if is_run and failed is False:
        return Kind.PASSING_RUN
    if (
        is_run
        or _LOG_NAME.search(file_name)
        or excerpt.share(Cue.LEVEL) >= _RECORD_SHARE
        or _stamped_share(excerpt) > 0.5
    ):
        return Kind.LOG
    return Kind.LOG if may_be_output and failed is None and errors else Kind.OTHER


def drops_timestamps(excerpt: Excerpt) -> bool:
    """Whether a runner has stamped every message. A service's times are part of what it says, so they stay."""
    has_steps = excerpt.cues[Cue.STEP_START] or excerpt.cues[Cue.STEP_FAILED]
    if not has_steps and not (excerpt.cues[Cue.PASSED] or excerpt.cues[Cue.TALLY] or excerpt.cues[Cue.SUCCESS]):
        return False
    # A message of several lines carries its stamp on the first alone.
    ends = [0, *excerpt.last_lines(1)]
    return all(TIMESTAMP.match(on_screen(excerpt.lines[index].stored)) for index in ends)


def _stamped_share(excerpt: Excerpt) -> float:
    sample = excerpt.lines[:_STAMP_SAMPLE]
    return sum(bool(TIMESTAMP.match(on_screen(line.stored))) for line in sample) / len(sample)
