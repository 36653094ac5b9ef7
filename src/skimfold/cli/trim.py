"""`skimfold trim`, `replay` and `hook`."""

import argparse
import contextlib
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from skimfold.adapters import hook
from skimfold.cli.parser import Commands, add_command
from skimfold.cli.terminal import plain, progress_bar, warn
from skimfold.core.errors import SourceError
from skimfold.core.wording import plural
from skimfold.permissions.clients import CLIENTS

if TYPE_CHECKING:
    from skimfold.trim.replay import Totals


def _register_trim(commands: Commands) -> None:
    parser = add_command(commands, "trim", "trim tool results: one JSON event a line in, one answer a line out")
    parser.add_argument("--client", default="", metavar="NAME", help="the agent's name, for the meter and its rules")
    parser.add_argument("--persist", action="store_true", help="keep memory on disk, if each event has its own process")
    parser.set_defaults(handler=_trim)


def _trim(options: argparse.Namespace) -> int:
    from skimfold.trim.engine import Trimmer

    with Trimmer(options.client, persist=options.persist) as trimmer:
        for line in sys.stdin.buffer:
            message = None
            with contextlib.suppress(ValueError, RecursionError):
                message = json.loads(line.decode("utf-8-sig", "surrogateescape"))
            print(json.dumps(trimmer.answer(message, warn)), flush=True)
    return 0


FORMAT_VERSION = 1

_WHERE = "Claude Code keeps its transcripts in ~/.claude/projects, and pi in ~/.pi/agent/sessions."
_KINDS = {
    "repeats": "Lines seen before",
    "numbering": "Line numbers",
    "paths": "Repeated paths",
    "noise": "Passes and progress",
    "fold": "Large output",
}
_PARTS = {
    "trimming": "Trimming",
    "compaction": "Compaction",
    "recaching": "  caching anew",
    "refetching": "  fetching again",
    "deferral": "Deferred tools",
    "footprint": "skimfold's own tools",
}


def _register_replay(commands: Commands) -> None:
    parser = add_command(commands, "replay", "show what skimfold would have saved in Claude Code's or pi's transcripts")
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE", help="a transcript, or a folder of them")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    parser.set_defaults(handler=_replay)


def _replay(options: argparse.Namespace) -> int:
    from skimfold.adapters.transcripts import Transcripts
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
        "conversations": totals.bill.conversations,
        "calls": totals.calls,
        "tool_tokens": totals.tool_tokens,
        "kinds": {kind: {"results": totals.results[kind], "tokens_saved": totals.saved[kind]} for kind in _KINDS},
        "forced_calls": totals.forced_calls,
        "forced_tokens": totals.forced_tokens,
        "net_tokens_saved": totals.net,
        "share_of_tool_output": totals.net / (totals.tool_tokens or 1),
        "share_of_context": totals.context_saved / (totals.context or 1),
        "share_of_bill": totals.bill.share("trimming"),
        "compactions": totals.compactions,
        "refetches": totals.refetches,
        "shares_of_bill": {part: totals.bill.share(part) for part in _PARTS},
        "net_share_of_bill": totals.bill.share(),
        "by_length": [
            {
                "from_tokens": length,
                "conversations": bill.conversations,
                "part_of_bill": bill.paid / (totals.bill.paid or 1),
                "net_share_of_bill": bill.share(),
            }
            for length, bill in totals.by_length.items()
        ],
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
    yield f"That is {figures['share_of_context']:.1%} of the context.\n"
    yield f"{'':<22}{'Saved, of a cached bill':>38}"
    for part, share in figures["shares_of_bill"].items():
        yield f"{_PARTS[part]:<22}{share:>38.1%}"
    yield f"{'Net':<22}{figures['net_share_of_bill']:>38.1%}\n"
    yield f"{'Largest context':<16}{'Conversations':>14}{'Of the bill':>14}{'Saved, net':>16}"
    for group in figures["by_length"]:
        if group["conversations"]:
            shares = f"{group['part_of_bill']:>14.0%}{group['net_share_of_bill']:>16.1%}"
            yield f"from {group['from_tokens']:<11,}{group['conversations']:>14}{shares}"
    fetched = plural(figures["refetches"], "folded result")
    yield f"\n{plural(figures['compactions'], 'compaction')}, which also drop old thinking; {fetched} fetched again."
    yield "A call is charged wherever the agent later used a line or a name that it would not have seen."
    if figures["estimated"]:
        yield "Some requests have no token counts, so the shares are rough, and likely too high."
    if figures["unreadable_lines"]:
        yield f"Skipped {plural(figures['unreadable_lines'], 'line')} that could not be read."
    if figures["faults"]:
        yield f"Trimming failed on {plural(figures['faults'], 'result')}, which count as untouched."


def _register_hook(commands: Commands) -> None:
    """The forms that clients use are answered before argparse, by `skimfold.cli.main`."""
    parser = add_command(commands, "hook", "answer one event from a client, given as JSON on standard input")
    parser.add_argument("client", choices=[name for name in CLIENTS if CLIENTS[name].hooks], help="who sent the event")
    parser.add_argument(
        "--fold-with", default="", metavar="COMMAND", help="pipe Claude Code's test and build commands through this"
    )
    parser.add_argument("--nudge", default="", metavar="VALUE", help="what SKIM_NUDGE is, unless it is set")
    parser.add_argument("--stream", action="store_true", help="answer each line of the input with one line")
    parser.set_defaults(handler=lambda given: hook.main(given.client, given.fold_with, given.nudge, given.stream))


def register(commands: Commands) -> None:
    _register_trim(commands)
    _register_replay(commands)
    _register_hook(commands)
