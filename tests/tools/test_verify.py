"""`verify` must catch each way in which a renderer could break a promise."""

import gzip
import itertools

import pytest
from support.samples import CART

from skimfold import SkimError
from skimfold.core import paging, render, tokens

COUNTER = itertools.count()


def altered_rows(monkeypatch):
    row_text = render.row_text
    monkeypatch.setattr(render, "row_text", lambda *args: row_text(*args).strip())


def altered_spans(monkeypatch):
    span = render.Renderer._span
    monkeypatch.setattr(render.Renderer, "_span", lambda *args: span(*args).replace("\r\n", "\n"))


def a_line_lost_between_pages(monkeypatch):
    parts = paging.Pager._parts

    def skipping(self, shown, rest, with_paths):
        late = [(snapshot, place._replace(first=min(place.last, place.first + 1))) for snapshot, place in rest]
        return parts(self, shown, late, with_paths)

    monkeypatch.setattr(paging.Pager, "_parts", skipping)


def undercounting(monkeypatch):
    monkeypatch.setattr(tokens, "count_up_to", lambda text, limit: len(text) // 8)


def a_varying_header(monkeypatch):
    monkeypatch.setattr(render.Renderer, "_title", lambda *_: f"cart{next(COUNTER)}.py")


@pytest.fixture
def module(write):
    return write("cart.py", "".join(CART.replace("Cart", f"Cart{n}") for n in range(60)).replace("\n", "\r\n"))


def test_a_sound_renderer_passes_with_the_tokens_before_and_after(session, module):
    verdict = session.verify(module)
    assert verdict.ok and verdict.tokens_after == tokens.count(session.open(module).text)
    assert verdict.tokens_before == pytest.approx(tokens.count(module.read_bytes().decode()), rel=0.01)


@pytest.mark.parametrize(
    ("damage", "problem"),
    [
        (altered_rows, "is shown as"),
        (altered_spans, "does not expand to the file's bytes"),
        (a_line_lost_between_pages, "does not expand to the file's bytes"),
        (undercounting, "over its budget"),
        (a_varying_header, "differs when asked for again"),
    ],
)
def test_a_broken_renderer_is_caught(session, module, monkeypatch, damage, problem):
    damage(monkeypatch)
    assert problem in " ".join(session.verify(module).problems)


@pytest.mark.parametrize(
    "content", [gzip.compress(CART.encode())[:-12], CART.encode("utf-16")[:-1]], ids=["gzip", "wide"]
)
def test_a_file_that_is_cut_short_is_named_as_the_cause(session, write, content):
    with pytest.raises(SkimError, match="cut short"):
        session.verify(write("cut.txt", content))
