"""Folds any text that no other reader took: a log, a command's output, or text of no known kind."""

from skimfold.core.regions import Folding, Note, Request, Style
from skimfold.core.terminal import on_screen
from skimfold.core.terms import best_lines, phrase_and_terms
from skimfold.core.text import Text
from skimfold.core.wording import plural
from skimfold.readers.log.cues import ALARMS, Cue
from skimfold.readers.log.excerpt import read_excerpt
from skimfold.readers.log.kinds import Kind, drops_timestamps, kind_of
from skimfold.readers.log.layout import Layout
from skimfold.readers.log.lines import Excerpt
from skimfold.readers.log.picking import Picker
from skimfold.readers.log.ranking import rank
from skimfold.readers.log.rows import Rows

_PASSING_BUDGET = 290


def fold_log(text: Text, file_name: str, request: Request) -> Folding:
    if not text.line_count:
        return Folding("empty", 0, lambda _: [])
    excerpt = read_excerpt(text, request)
    kind = kind_of(excerpt, file_name, request.failed)
    style = _style(excerpt, kind, file_name)
    terms = phrase_and_terms(request.query)
    texts = [on_screen(line.stored).lower() for line in excerpt.lines] if terms else []
    matching = best_lines({term: [at for at, each in enumerate(texts) if term in each] for term in terms}, len(texts))
    budget = min(request.budget, _PASSING_BUDGET) if kind is Kind.PASSING_RUN and not matching else request.budget

    request.check()
    ranking = rank(excerpt)
    picker = Picker(excerpt, ranking, Rows(style, budget, terms), budget)
    picker.add_answers(matching)
    if kind is Kind.OTHER:
        picker.add_in_order()
    else:
        picker.add_outcome()
        if not excerpt.cues[Cue.STEP_FAILED]:
            picker.add_rare()
        picker.add_by_value()

    request.check()
    layout = Layout(excerpt, ranking.values, picker.picks, in_order=kind is Kind.OTHER)
    notes = [Note("no line matches the query")] if terms and not matching else []
    if style == "unstamped":
        notes.append(Note("leading timestamps dropped"))
    return Folding(
        f"{plural(text.line_count, 'line')}, {_summary(excerpt, kind)}",
        layout.levels,
        lambda level: [*notes, *layout.items(level)],
        style,
        budget if budget < request.budget else None,
    )


def _style(excerpt: Excerpt, kind: Kind, file_name: str) -> Style:
    if kind is Kind.OTHER:
        return "exact" if file_name else "screen"
    return "unstamped" if drops_timestamps(excerpt) else "screen"


def _summary(excerpt: Excerpt, kind: Kind) -> str:
    if kind is Kind.PASSING_RUN:
        summary = "ends like a passing run" + (", but holds errors" if excerpt.share(*ALARMS) else "")
    else:
        summary = "log, folded" if kind is Kind.LOG else "text of no known kind, fallback to its start and end"
    if excerpt.sampled:
        summary += "; the middle was scanned for " + (
            "error words only" if excerpt.undercounted else "errors and rare lines"
        )
    return summary
