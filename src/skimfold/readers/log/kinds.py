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


_LOG_NAME = re.compile(
    r"\.(?:log|out|err)(?:[.-]?\d[\d-]*)?$|(?:^|[/\\._-])(?:logs?|output|syslog)(?:\.txt)?$", re.IGNORECASE
)
_NO_TELLING_NAME = re.compile(r"(?:\.txt|(?:^|[/\\])[^./\\]*)$", re.IGNORECASE)
_HISTORY = re.compile(r"(?:\* )?(?:commit )?(?=\d*[a-f])[0-9a-f]{7,64}(?: |$)")
_SUMMARY_LINES = 12
_ENDING_LINES = 2
_MAX_HIDDEN_ERRORS = 3  # with more kinds of error and no exit code, a green summary is not believed
RECORD_SHARE = 0.3  # of lines with a time or a level, in a service's log
_WORK_SHARE, _WORK_AND_WARNING_SHARE = 0.15, 0.35  # of lines, in a build or test run that prints no summary
_STAMP_SAMPLE = 200


def kind_of(excerpt: Excerpt, file_name: str, failed: bool | None) -> Kind:
    named_log = bool(_LOG_NAME.search(file_name))
    may_be_output = named_log or not file_name or bool(_NO_TELLING_NAME.search(file_name))
    has_records = excerpt.share(Cue.LEVEL) >= RECORD_SHARE or _stamped_share(excerpt) >= RECORD_SHARE
    if failed or (may_be_output and excerpt.cues[Cue.STEP_FAILED]):
        return Kind.LOG
    if is_history(excerpt) and not has_records:
        return Kind.OTHER  # commit messages speak of errors all the time
    if may_be_output and (kind := _kind_of_run(excerpt, file_name, failed)):
        return kind
    return Kind.LOG if named_log or has_records else Kind.OTHER


def is_history(excerpt: Excerpt) -> bool:
    return bool(_HISTORY.match(excerpt.lines[0].words))


def _kind_of_run(excerpt: Excerpt, file_name: str, failed: bool | None) -> Kind | None:
    """An exit code of 0 proves little: a pipe or a later command may have hidden the failure."""
    ending = [excerpt.lines[index].cues for index in excerpt.last_lines(_SUMMARY_LINES)]
    counts_failures = excerpt.cues[Cue.FAILURE_COUNT] and excerpt.cues[Cue.FAILURE]
    if counts_failures or any(cues & {Cue.FAILURE_COUNT, Cue.FAILURE} for cues in ending):
        return Kind.LOG
    errors = len({line.template for line in excerpt.lines if line.cues & ALARMS})
    ends_in_error = any(cues & ALARMS for cues in ending[:_ENDING_LINES])
    believable = failed is False or errors <= (0 if file_name else _MAX_HIDDEN_ERRORS)
    if believable and not ends_in_error and any(Cue.SUCCESS in cues for cues in ending):
        return Kind.PASSING_RUN
    work = excerpt.share(Cue.PASSED, Cue.PROGRESS)
    if work >= _WORK_SHARE and work + excerpt.share(Cue.WARNING) >= _WORK_AND_WARNING_SHARE:
        return Kind.PASSING_RUN if failed is False and not errors else Kind.LOG
    has_findings = excerpt.cues[Cue.FRAME] or any({Cue.ERROR, Cue.DIAGNOSTIC} <= line.cues for line in excerpt.lines)
    is_repetitive = failed is None and len(excerpt.forms) * 2 < len(excerpt.lines)
    return Kind.LOG if errors and (ends_in_error or has_findings or is_repetitive) else None


def drops_timestamps(excerpt: Excerpt) -> bool:
    """Whether a runner has stamped every message. A service's times are part of what it says, so they stay."""
    has_steps = excerpt.cues[Cue.STEP_START] or excerpt.cues[Cue.STEP_FAILED]
    if not has_steps and not (excerpt.cues[Cue.PASSED] or excerpt.cues[Cue.FAILURE_COUNT] or excerpt.cues[Cue.SUCCESS]):
        return False
    # A message of several lines carries its stamp on the first alone.
    ends = [0, *excerpt.last_lines(1)]
    return all(TIMESTAMP.match(on_screen(excerpt.lines[index].stored)) for index in ends)


def _stamped_share(excerpt: Excerpt) -> float:
    sample = excerpt.lines[:_STAMP_SAMPLE]
    return sum(bool(TIMESTAMP.match(on_screen(line.stored))) for line in sample) / len(sample)
