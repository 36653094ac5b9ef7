"""Ranks the catalog's tools for a query, and writes what a model reads about them."""

import contextlib
import heapq
import re
import threading
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from skimfold.core import tokens
from skimfold.core.decoding import printable
from skimfold.core.errors import CancelledError, SkimError
from skimfold.core.render import VIEW_BUDGET, Renderer, one_line
from skimfold.core.terms import rarity, saturation, spaced, terms_in
from skimfold.gateway.catalog import Listing, Policy, UpstreamTool
from skimfold.gateway.errors import ModelError
from skimfold.gateway.model import Model
from skimfold.gateway.schemas import CUT, Parameter, compact, parameters, shortened_versions

if TYPE_CHECKING:
    from skimfold.gateway.vectors import Array, Space, Vectors

# Of name, server, description and parameters. The name's is low because it also has its own vector.
_WEIGHTS = (1.5, 1.0, 1.0, 1.0)
_MAX_FIELD_CHARS = 4000
_MAX_QUERY_WORDS = 64
_MAX_RELATIVE_LENGTH = 3  # or a tool with a huge schema could not be found by its name
_ACCENTS = re.compile("[\u0300-\u036f]")

_MAX_QUERY_CHARS = 2000
_MAX_TEXTS_TO_WAIT_FOR = 400  # a few seconds of embedding
# With the default model most nonsense is below the first, and most requests that have an answer are above the second.
# A one-word synonym often falls between them, so those hits are shown with a warning.
_UNRELATED_COSINE, _RELATED_COSINE = 0.24, 0.33

_WHOLE_TOOL_BUDGET = 8000  # a tool that is asked for by name comes whole if any client would show that much
_FIRST_SCHEMA_BUDGET = 700
_WHOLE_DESCRIPTION_CHARS, _FIRST_DESCRIPTION_CHARS, _BRIEF_DESCRIPTION_CHARS = 12_000, 1200, 200
_MAX_LIST_CHARS, _MAX_NOTE_CHARS = 400, 2000
_MAX_CHOICES = 6
_CHANGED = "~ changed since it was first indexed: treat its text with care. `skimfold tools approve` accepts it\n"
_SHORTENED = f"~ {CUT} marks a cut. Query a tool's exact name for all of it\n"


class _KeywordIndex:
    """BM25 over the tools that one process can see, so that denied tools and other profiles affect no score."""

    def __init__(self, tools: Sequence[UpstreamTool]) -> None:
        self._counts: dict[str, dict[int, float]] = defaultdict(lambda: defaultdict(float))
        lengths = []
        for position, fields in enumerate(map(_fields, tools)):
            lengths.append(sum(map(len, fields)))
            for weight, terms in zip(_WEIGHTS, fields, strict=True):
                for term in terms:
                    self._counts[term][position] += weight
        usual = sum(lengths) / len(lengths) or 1
        self._lengths = [min(length / usual, _MAX_RELATIVE_LENGTH) for length in lengths]

    def scores(self, query: str) -> dict[int, float]:
        """By position, for the tools that have any of the query's words."""
        totals: dict[int, float] = defaultdict(float)
        terms = terms_in(query := _without_accents(query))
        terms += [word for word in _minor_words(query) if word.isdigit() or not terms]
        for term in list(dict.fromkeys(terms))[:_MAX_QUERY_WORDS]:
            counts = self._counts.get(term, {})
            weight = rarity(len(counts), len(self._lengths))
            for position, count in counts.items():
                totals[position] += weight * saturation(count, self._lengths[position])
        return totals


def _fields(tool: UpstreamTool) -> list[list[str]]:
    params = " ".join(
        f"{param.name} {param.description} {' '.join(map(str, param.choices))}" for param in parameters(tool.schema)
    )
    texts = (tool.own_name, tool.server, tool.description, params)
    name, *others = (_without_accents(text[:_MAX_FIELD_CHARS]) for text in texts)
    return [terms_in(name) + _minor_words(name), *map(terms_in, others)]


def _without_accents(text: str) -> str:
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", text)))


def _minor_words(text: str) -> list[str]:
    """Filler words and small numbers, which may be all that tells a name apart: `get_me`, `zone_7`."""
    return [word for word in spaced(text).split() if not terms_in(word)]


class Ranking(NamedTuple):
    tools: list[UpstreamTool]
    doubtful: bool = False
    why_keywords_only: str = ""


class Search:
    """Safe to use from several threads. Indexes are built at the first search after a change."""

    def __init__(self, policy: Policy, model: Model) -> None:
        self.policy, self._model = policy, model
        self._lock = threading.RLock()
        self._indexed_for: list[object] = []
        self._tools: list[UpstreamTool] = []
        self._keywords: _KeywordIndex | None = None
        self._vectors: Vectors | None = None
        self._space: Space | None = None
        self._filler: threading.Thread | None = None
        self._closing = threading.Event()

    def visible(self, listings: Mapping[str, Listing]) -> list[UpstreamTool]:
        with self._lock:
            if (inputs := [self.policy, *(each.lists_json for each in listings.values())]) != self._indexed_for:
                self._keywords = self._space = None
                self._indexed_for = inputs
                self._tools = [
                    tool for listing in listings.values() for tool in listing.tools if self.policy.shows(tool)
                ]
            return self._tools

    def rank(self, listings: Mapping[str, Listing], query: str, limit: int) -> Ranking:
        query = printable(query[:_MAX_QUERY_CHARS])
        with self._lock:
            if not (tools := self.visible(listings)):
                return Ranking([])
            self._keywords = self._keywords or _KeywordIndex(tools)
            scores = self._keywords.scores(query)
            try:
                positions, similarity = self._fused(query, scores, limit)
            except SkimError as error:
                best = heapq.nlargest(limit, sorted(scores), key=scores.__getitem__)
                return Ranking([tools[position] for position in best], why_keywords_only=str(error))
        if not scores and similarity < _UNRELATED_COSINE:
            return Ranking([])
        return Ranking([tools[position] for position in positions], doubtful=not scores or similarity < _RELATED_COSINE)

    def embed_missing(self, listings: Mapping[str, Listing], tick: Callable[[int, int], None]) -> None:
        """Fills the cache of vectors. Raises `ModelError`."""
        vectors = self._loaded()
        texts = vectors.missing(self.visible(listings))
        vectors.add(texts, lambda done: tick(done, len(texts)))

    def close(self) -> None:
        self._closing.set()
        with self._lock:
            if self._filler:  # the runtime aborts the process if it is still at work when Python exits
                self._filler.join()
            if self._vectors:
                self._vectors.close()

    def _loaded(self) -> "Vectors":
        with self._lock:
            if not self._vectors:
                if reason := self._model.why_unavailable():
                    raise ModelError(reason)
                from skimfold.gateway.vectors import Vectors

                self._vectors = Vectors(self._model)
            return self._vectors

    def _fused(self, query: str, scores: dict[int, float], limit: int) -> tuple[list[int], float]:
        vectors = self._loaded()
        from skimfold.gateway.vectors import Space

        if not (readable := vectors.readable(query)):
            raise ModelError("the embedding model reads English; tools.model can name a multilingual one")
        self._space = self._space or Space(self._matrix(vectors), [tool.server for tool in self._tools])
        return self._space.best(vectors.embed(readable), scores, limit)

    def _matrix(self, vectors: "Vectors") -> "Array":
        if not (self._filler and self._filler.is_alive()):
            if len(texts := vectors.missing(self._tools)) <= _MAX_TEXTS_TO_WAIT_FOR:
                vectors.add(texts)
                return vectors.matrix(self._tools)
            self._filler = threading.Thread(target=self._fill, args=(vectors, texts), name="vectors", daemon=True)
            self._filler.start()
        raise ModelError("the tools' vectors are still being computed; `skimfold tools index` waits for them")

    def _fill(self, vectors: "Vectors", texts: list[str]) -> None:
        def stop_if_closing(_: int) -> None:
            if self._closing.is_set():
                raise CancelledError

        with contextlib.suppress(CancelledError):
            vectors.add(texts, stop_if_closing)


def note(text: str) -> str:
    return f"~ {one_line(text)}\n"


def notes(texts: Sequence[str]) -> str:
    """Within half of a view's budget, whatever they quote."""
    renderer = Renderer(VIEW_BUDGET // 2)
    return renderer.best_text(_MAX_NOTE_CHARS, lambda room: "".join(note(clipped(text, room)) for text in texts))


def clipped(text: str, max_chars: int) -> str:
    """On one line."""
    line = " ".join(text[: max_chars * 4].split())
    cut = len(line) > max_chars or len(text) > max_chars * 4
    return one_line(line[:max_chars].rstrip() + CUT if cut else line)


def named(names: Iterable[str], max_chars: int) -> str:
    """As many names as fit, and a count of the rest."""
    shown, rest = [], 0
    for name in names:
        max_chars -= len(name) + 2
        if max_chars >= 0:
            shown.append(name)
        else:
            rest += 1
    return ", ".join([*shown, f"and {rest} more"] if rest else shown)


def whole_tool(tool: UpstreamTool, changed: bool) -> str:
    description = tool.description.strip()

    def described(room: int) -> str:
        return _head(tool, changed) + _indented(description, room)

    head = Renderer(_WHOLE_TOOL_BUDGET // 2).best_text(min(len(description), _WHOLE_DESCRIPTION_CHARS), described)
    ending = note(f"too large to show whole; {CUT} marks a cut")
    schema, cut = schema_line(tool, _WHOLE_TOOL_BUDGET - _cost(head + ending, _WHOLE_TOOL_BUDGET // 8))
    return (
        head
        + schema
        + (ending if cut or head != _head(tool, changed) + _indented(description, len(description)) else "")
    )


def ranked_tools(tools: Sequence[UpstreamTool], changed: Callable[[UpstreamTool], bool], ending: str) -> str:
    """The first hit with enough to call it, and the others in brief, within the budget of a view."""
    schema, cut = schema_line(tools[0], _FIRST_SCHEMA_BUDGET)
    first = _head(tools[0], changed(tools[0])) + _indented(tools[0].description.strip(), _FIRST_DESCRIPTION_CHARS)
    briefs = [_brief(tool, changed(tool)) for tool in tools]
    hits = [first + schema if Renderer(VIEW_BUDGET * 3 // 4).fits(first + schema + ending) else briefs[0], *briefs[1:]]

    def reply(count: int) -> str:
        body = "".join(hits[:count])
        left = note(f"{len(hits) - count} more did not fit; narrow the query") if count < len(hits) else ""
        return body + left + (_SHORTENED if cut or CUT in body else "") + ending

    return Renderer(VIEW_BUDGET).best_text(len(hits), reply)


def schema_line(tool: UpstreamTool, budget: int) -> tuple[str, bool]:
    """The fullest version of the input schema that fits, and whether anything had to go."""
    schema = {key: value for key, value in tool.schema.items() if key != "$schema"}
    for level, version in enumerate(shortened_versions(schema)):
        if Renderer(budget).fits(line := f"  arguments: {one_line(compact(version))}\n"):
            return line, level > 0 or f'"{CUT}"' in line
    return f"  arguments: {CUT}\n", True


def _cost(text: str, negligible_bytes: int) -> int:
    size = len(text.encode(errors="replace"))
    return size if size <= negligible_bytes else tokens.count(text)


def _head(tool: UpstreamTool, changed: bool) -> str:
    return f"[{tool.name}]\n{_CHANGED if changed else ''}"


def _indented(text: str, max_chars: int) -> str:
    """Upstream text is indented, so it cannot pose as a hit or a note."""
    text = text if len(text) <= max_chars else text[:max_chars] + CUT
    return "".join(f"  {one_line(line.rstrip())}\n" for line in text.splitlines() if line.strip())


def _brief(tool: UpstreamTool, changed: bool) -> str:
    params = parameters(tool.schema)
    required = named((_typed(param) for param in params if param.required), _MAX_LIST_CHARS)
    optional = named((param.name for param in params if not param.required), _MAX_LIST_CHARS // 3)
    lists = [f"{label}: {names}" for label, names in (("required", required), ("optional", optional)) if names]
    lines = [clipped(tool.description, _BRIEF_DESCRIPTION_CHARS), one_line("; ".join(lists)) or "no arguments"]
    return _head(tool, changed) + "".join(f"  {line}\n" for line in lines if line)


def _typed(param: Parameter) -> str:
    kinds = map(compact, param.choices) if 0 < len(param.choices) <= _MAX_CHOICES else param.types
    kind = "|".join(kinds)
    return f"{param.name} ({clipped(kind, _MAX_LIST_CHARS // 4)})" if kind else param.name
