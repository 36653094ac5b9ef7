"""Views of logs and diffs, straight from the reader, with their rows checked against the source."""

from skimfold.core import tokens
from skimfold.core.decoding import printable
from skimfold.core.regions import Origin, Request, Snapshot
from skimfold.core.render import Renderer
from skimfold.core.text import Text, on_screen, without_timestamp
from skimfold.readers.diff_view import fold_diff
from skimfold.readers.log.reader import fold_log
from skimfold.tools.verify import parse_reply

_WORDS = ("amber", "birch", "coral", "dune", "ember", "frost", "grove", "heron", "ivory", "juniper", "kelp", "lotus")


def name(number):
    """A name that differs from every other by more than its digits."""
    return "_".join(_WORDS[number // len(_WORDS) ** place % len(_WORDS)] for place in range(4))


def passes(count, start=0):
    return [f"tests/test_shop.py::test_{name(number)} PASSED" for number in range(start, start + count)]


def requests(count, start=0):
    return [
        f"2026-03-01 10:{number // 60 % 60:02}:{number % 60:02} INFO GET /items/{number} 200 {number % 90 + 10}ms"
        for number in range(start, start + count)
    ]


def view(source, *, file_name="", budget=2000, **request):
    content = source if isinstance(source, str | bytes) else "\n".join(source) + "\n"
    text = Text.of(content)
    snapshot = Snapshot("h123456", Origin("file" if file_name else "output", file_name), "test", "digest", text)
    wanted = Request(budget, **request)
    folding = fold_diff(snapshot, wanted) or fold_log(text, file_name, wanted)
    reply = Renderer(min(budget, folding.budget or budget)).view(snapshot, folding).text
    assert tokens.count(reply) <= budget
    (part,) = parse_reply(reply, text.newline)
    places = [(row.line, row.columns or ()) for row in part.rows]
    assert places == sorted(set(places))
    for row in part.rows:
        stored = printable(text.line(row.line)[slice(*row.columns or (None,))])
        allowed = [stored] if folding.style == "exact" else [on_screen(stored), without_timestamp(on_screen(stored))]
        assert row.text in allowed
    return reply
