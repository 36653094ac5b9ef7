"""Shows what a command would change in clients' files, asks, and then makes the changes."""

import argparse
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Generic, Protocol, TypeVar

from skimfold.cli import prompts
from skimfold.cli.printing import plain, warn
from skimfold.clients.descriptions.known import CLIENTS
from skimfold.clients.descriptions.places import shown
from skimfold.core.errors import SkimError, UsageError
from skimfold.store.home import Home

if TYPE_CHECKING:
    from skimfold.clients.journal.plan import Plan


class _Titled(Protocol):
    @property
    def title(self) -> str: ...


Target = TypeVar("Target", bound=_Titled)


def add_change_options(parser: argparse.ArgumentParser) -> None:
    add_client_option(parser)
    parser.add_argument("--print-only", action="store_true", help="show the changes and make none")
    parser.add_argument("--yes", "-y", action="store_true", help="make the changes without asking")


def add_client_option(parser: argparse.ArgumentParser) -> None:
    summary = f"only this client; may be repeated ({', '.join(CLIENTS)})"
    parser.add_argument("--client", action="append", default=[], choices=list(CLIENTS), metavar="NAME", help=summary)


def is_asking(options: argparse.Namespace) -> bool:
    return not options.yes and not options.print_only and prompts.can_ask()


@dataclass
class Changes(Generic[Target]):
    """A fault in one client's files is reported, and does not hold up the others."""

    home: Home
    options: argparse.Namespace
    make_plan: "Callable[[Target], Plan]"
    done: list[Target] = field(default_factory=list)
    exit_code: int = 0

    def choose(self, targets: Sequence[Target], heading: str) -> list[Target]:
        pending = [target for target in targets if self._preview(target)]
        if not pending or self.options.print_only:
            return []
        if self.options.yes:
            return pending
        if not prompts.can_ask():
            raise UsageError("Nothing was changed: there is no terminal to confirm in. Add --yes to go ahead.")
        chosen = [pending[at] for at in prompts.checklist(heading, [target.title for target in pending])]
        if not chosen:
            print("Nothing was changed.")
        return chosen

    def make(self, targets: Sequence[Target], verb: str) -> None:
        from skimfold.clients.journal.plan import carry_out

        for target in targets:
            try:
                carry_out(self.home, partial(self.make_plan, target))
            except SkimError as error:
                self._fail(error)
            else:
                self.done.append(target)
        if self.done:
            print(f"{verb} {', '.join(target.title for target in self.done)}. Restart any that is running.")

    def _preview(self, target: Target) -> bool:
        try:
            plan = self.make_plan(target)
        except SkimError as error:
            self._fail(error)
            return False
        lines = [target.title + ("" if plan.has_work else ": nothing to change")]
        for draft in (draft for draft in plan.drafts if draft.changes):
            lines.append(f"  {shown(draft.document.path)}{' (new)' * (draft.document.original is None)}")
            lines += [f"    {change}" for change in draft.changes]
        lines += [f"  note: {note}" for note in dict.fromkeys(plan.notes)]
        print(*map(plain, lines), sep="\n", end="\n\n")
        return plan.has_work

    def _fail(self, error: SkimError) -> None:
        sys.stdout.flush()
        warn(plain(str(error)))
        self.exit_code = 1
