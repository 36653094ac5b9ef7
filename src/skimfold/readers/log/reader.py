"""Folds any text that no other reader took: a log, a command's output, or text of no known kind."""

from skimfold.core.regions import Folding, Note, Request, Style
from skimfold.core.terms import phrase_and_terms
from skimfold.core.text import Text
from skimfold.core.wording import plural
from skimfold.readers.log.cues import ALARMS, Cue
from skimfold.readers.log.excerpt import read_excerpt
from skimfold.readers.log.findings import Findings, read_findings
from skimfold.readers.log.kinds import RECORD_SHARE, Kind, drops_timestamps, is_history, kind_of
from skimfold.readers.log.layout import Layout
from skimfold.readers.log.lines import Excerpt
from skimfold.readers.log.picking import Picker
from skimfold.readers.log.query import LogMatches, asks_for_the_failure, find_in_log
from skimfold.readers.log.ranking import rank
from skimfold.readers.log.rows import Rows

_PASSING_BUDGET = 290
_FAILURE_SHARE = 0.15  # of the budget, for a command's failure beside the answer to a query


def fold_log(text: Text, file_name: str, request: Request) -> Folding:
    if not text.line_count:
        return Folding("empty", 0, lambda _: [])
    excerpt = read_excerpt(text, request)
    kind = kind_of(excerpt, file_name, request.failed)
    style = _style(excerpt, kind, file_name)
    is_redundant = kind is Kind.LOG and asks_for_the_failure(request.query)
    terms = [] if is_redundant else phrase_and_terms(request.query)
    matches = find_in_log(excerpt, terms)
    findings = None if matches.best or kind is Kind.PASSING_RUN else read_findings(excerpt)
    budget = min(request.budget, _PASSING_BUDGET) if kind is Kind.PASSING_RUN and not matches.best else request.budget

    request.check()
    ranking = rank(excerpt)
    picker = Picker(excerpt, ranking, Rows(style, budget, terms), budget)
    if matches.best:
        _pick_answer(picker, matches.shown(budget), kind, is_output=not file_name)
    elif findings:
        picker.add_outcome()
        picker.add_findings(findings)
    else:
        _pick_overview(picker, excerpt, kind)

    request.check()
    answer = matches if matches.best else None
    layout = Layout(
        excerpt, ranking.values, picker.picks, in_order=kind is Kind.OTHER, findings=findings, matches=answer
    )
    notes = [Note("no line matches the query")] if terms and not answer else []
    if style == "unstamped":
        notes.append(Note("leading timestamps dropped"))
    return Folding(
        f"{plural(text.line_count, 'line')}, {_summary(excerpt, kind, findings, answer)}",
        layout.levels,
        lambda level: [*notes, *layout.items(level)],
        style,
        budget if budget < request.budget else None,
    )


def _pick_answer(picker: Picker, matches: list[int], kind: Kind, *, is_output: bool) -> None:
    """The model has not yet seen how a command ended, so no query may hide that."""
    if is_output and kind is not Kind.OTHER:
        picker.add_outcome()
    picker.add_matches(matches)
    if is_output and kind is not Kind.OTHER:
        picker.add_by_value(_FAILURE_SHARE, only_failures=True)


def _pick_overview(picker: Picker, excerpt: Excerpt, kind: Kind) -> None:
    if kind is Kind.OTHER:
        picker.add_ends()
    else:
        picker.add_outcome()
    if not excerpt.cues[Cue.STEP_FAILED]:
        # A plan or a listing is one whatever its exit code, which may only say that it found something.
        is_record = excerpt.share(Cue.LEVEL) >= RECORD_SHARE or is_history(excerpt)
        if kind is not Kind.PASSING_RUN and not is_record and not excerpt.cues[Cue.FAILURE]:
            picker.add_largest()
            if kind is Kind.OTHER or not excerpt.share(*ALARMS):
                picker.add_report()
        picker.add_rare()
    if kind is Kind.OTHER:
        picker.add_in_order()
    else:
        picker.add_by_value(only_failures=excerpt.is_failed_test_run)


def _style(excerpt: Excerpt, kind: Kind, file_name: str) -> Style:
    if kind is Kind.OTHER:
        return "exact" if file_name else "screen"
    return "unstamped" if drops_timestamps(excerpt) else "screen"


def _summary(excerpt: Excerpt, kind: Kind, findings: Findings | None, matches: LogMatches | None) -> str:
    if matches:
        count = f"{'at least ' * excerpt.sampled}{plural(len(matches.best), 'match', 'matches')}"
        return f"{count} for the query"
    if findings:
        return f"{findings.count} findings of {plural(findings.rule_count, 'kind')}, folded"
    if kind is Kind.PASSING_RUN:
        summary = "ends like a passing run" + (", but holds errors" if excerpt.share(*ALARMS) else "")
    else:
        summary = "log, folded" if kind is Kind.LOG else "text of no known kind, fallback to its start and end"
    if excerpt.sampled:
        summary += "; the middle was scanned for " + (
            "error words only" if excerpt.undercounted else "errors and rare lines"
        )
    return summary
