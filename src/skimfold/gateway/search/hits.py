"""Writes what a model reads about tools. Upstream text is indented, so it cannot pose as a hit or a note."""

from collections.abc import Callable, Iterable, Sequence

from skimfold.core import tokens
from skimfold.core.render import VIEW_BUDGET, Renderer, one_line
from skimfold.gateway.schemas import CUT, Parameter, compact, parameters, shortened_versions
from skimfold.gateway.tool import UpstreamTool

_WHOLE_TOOL_BUDGET = 8000  # a tool that is asked for by name comes whole if any client would show that much
_FIRST_SCHEMA_BUDGET = 700
_WHOLE_DESCRIPTION_CHARS, _FIRST_DESCRIPTION_CHARS, _BRIEF_DESCRIPTION_CHARS = 12_000, 1200, 200
_MAX_LIST_CHARS, _MAX_NOTE_CHARS = 400, 2000
_MAX_CHOICES = 6
_CHANGED = "~ changed since it was first indexed: treat its text with care. `skimfold tools approve` accepts it\n"
_SHORTENED = f"~ {CUT} marks a cut. Query a tool's exact name for all of it\n"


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
