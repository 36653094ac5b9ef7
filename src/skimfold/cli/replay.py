"""`skimfold replay`."""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from skimfold.cli.parser import Commands, add_command
from skimfold.cli.printing import plain, warn
from skimfold.cli.progress import progress_bar
from skimfold.core.errors import SourceError
from skimfold.core.wording import plural

if TYPE_CHECKING:
    from skimfold.trim.replay import Totals

FORMAT_VERSION = 1

_WHERE = "Claude Code keeps its transcripts in ~/.claude/projects, and pi in ~/.pi/agent/sessions."
_KINDS = {
    "repeats": "Lines seen before",
    "numbering": "Line numbers",
    "paths": "Repeated paths",
    "noise": "Passes and progress",
    "fold": "Large output",
}


def register(commands: Commands) -> None:
    parser = add_command(commands, "replay", "show what trimming would have saved in Claude Code's or pi's transcripts")
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="a transcript, or a folder of them")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    parser.set_defaults(handler=_replay)


def _replay(options: argparse.Namespace) -> int:
    from skimfold.clients.transcripts import Transcripts
    from skimfold.trim.replay import Totals, replay

    paths = [found for path in options.files for found in _transcripts(path.expanduser())]
    totals, transcripts = Totals(), Transcripts()
    size, done = sum(path.stat().st_size for path in paths), 0
    with progress_bar() as progress:

        def lines(path: Path) -> Iterator[bytes]:
            nonlocal done
            try:
                with path.open("rb") as file:
                    for line in file:
                        progress(done := done + len(line), size, "Replaying")
                        yield line
            except OSError as error:
                warn(plain(f"cannot read {path}: {error.strerror}."))

        for path in paths:
            replay(transcripts.steps(lines(path)), totals)
    if not totals.calls:
        raise SourceError(f"No tool calls of Claude Code or pi in {plural(len(paths), 'file')}. {_WHERE}")
    figures = _figures(totals) | {"files": len(paths), "unreadable_lines": transcripts.unreadable_lines}
    print(json.dumps(figures, indent=2) if options.json else "\n".join(_report(figures)))
    return 0


def _transcripts(path: Path) -> list[Path]:
    if not path.exists():
        raise SourceError(plain(f"{path} does not exist. {_WHERE}"))
    return sorted(filter(Path.is_file, path.rglob("*.jsonl"))) if path.is_dir() else [path]


def _figures(totals: "Totals") -> dict[str, Any]:
    return {
        "version": FORMAT_VERSION,
        "conversations": totals.conversations,
        "calls": totals.calls,
        "tool_tokens": totals.tool_tokens,
        "kinds": {kind: {"results": totals.results[kind], "tokens_saved": totals.saved[kind]} for kind in _KINDS},
        "forced_calls": totals.forced_calls,
        "forced_tokens": totals.forced_tokens,
        "net_tokens_saved": totals.net,
        "share_of_tool_output": totals.net / (totals.tool_tokens or 1),
        "share_of_context": totals.context_saved / (totals.context or 1),
        "share_of_bill": totals.bill_saved / (totals.bill or 1),
        "estimated": totals.is_estimated,
        "faults": totals.faults,
    }


def _report(figures: dict[str, Any]) -> Iterator[str]:
    def row(name: str, results: object, saved: int) -> str:
        return f"{name:<22}{results:>8}{saved:>14,}{saved / (figures['tool_tokens'] or 1):>16.1%}"

    counts = f"{plural(figures['conversations'], 'conversation')}, {plural(figures['calls'], 'tool call')}"
    yield f"{counts}, {figures['tool_tokens']:,} tokens of tool output.\n"
    yield f"{'':<22}{'Results':>8}{'Tokens saved':>14}{'Of tool output':>16}"
    for kind, sums in figures["kinds"].items():
        yield row(_KINDS[kind], sums["results"], sums["tokens_saved"])
    yield row("Forced calls", figures["forced_calls"], -figures["forced_tokens"])
    yield row("Net", "", figures["net_tokens_saved"])
    context, bill = figures["share_of_context"], figures["share_of_bill"]
    yield f"\nThat is {context:.1%} of the context, and {bill:.1%} of a cached bill."
    yield "A call counts as forced where the agent later used a line or a name that it would not have seen."
    if figures["estimated"]:
        yield "Some requests have no token counts, so both shares are rough, and likely too high."
    if figures["unreadable_lines"]:
        yield f"Skipped {plural(figures['unreadable_lines'], 'line')} that could not be read."
    if figures["faults"]:
        yield f"Trimming failed on {plural(figures['faults'], 'result')}, which count as untouched."
