"""`skimfold meter`."""

import argparse
import contextlib
import json
import sys

from skimfold.cli.parser import Commands, add_command
from skimfold.core.errors import UsageError
from skimfold.core.wording import plural, shorten
from skimfold.meter.figures import SESSIONS_PER_PAGE, SORT_KEYS, read_figures
from skimfold.store.database import Database
from skimfold.store.home import Home
from skimfold.store.ledger import archive, open_ledger

_DEFAULT_PORT, _MAX_PORT = 17321, 65535
_MAX_PRICE = 1_000_000
_PIPED_COLUMNS = 120


def register(commands: Commands) -> None:
    parser = add_command(commands, "meter", "show the tokens saved and lost, on a live page or in the terminal")
    parser.add_argument("--once", action="store_true", help="print the figures and exit")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON and exit")
    parser.add_argument("--clear", action="store_true", help="archive the calls so far, start from zero and exit")
    parser.add_argument(
        "--price-per-mtok", type=_price, metavar="N", help="also value the saving at N dollars a million tokens"
    )
    parser.add_argument(
        "--port",
        type=_port,
        default=_DEFAULT_PORT,
        metavar="N",
        help="the page's port on 127.0.0.1 (default %(default)s; 0 takes any free one)",
    )
    parser.add_argument("--session", metavar="ID", help="print this session's tools and calls alone")
    parser.add_argument(
        "--sort",
        choices=SORT_KEYS,
        default="last_active",
        metavar="KEY",
        help=f"order of the printed sessions: {', '.join(SORT_KEYS)}",
    )
    parser.add_argument("--ascending", action="store_true", help="print the least first")
    parser.add_argument(
        "--page", type=_page, default=1, metavar="N", help=f"which {SESSIONS_PER_PAGE} sessions to print"
    )
    parser.set_defaults(handler=_meter)


def _price(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= (price := float(text.removeprefix("$"))) <= _MAX_PRICE:
            return price
    raise argparse.ArgumentTypeError(f"give a number from 0 to {_MAX_PRICE}, such as 3 or 0.25")


def _port(text: str) -> int:
    with contextlib.suppress(ValueError):
        if 0 <= (port := int(text)) <= _MAX_PORT:
            return port
    raise argparse.ArgumentTypeError(f"give a whole number from 0 to {_MAX_PORT}")


def _page(text: str) -> int:
    if text.isascii() and text.isdecimal() and int(text) > 0:
        return int(text)
    raise argparse.ArgumentTypeError("give a whole number from 1")


def _meter(options: argparse.Namespace) -> int:
    with contextlib.closing(open_ledger(Home.find())) as ledger:
        if options.clear:
            message = f"Archived {plural(archive(ledger), 'call')} in {ledger.path}. The meter starts from zero."
            print(message, file=sys.stderr if options.json else sys.stdout)
        if options.once or options.json:
            _print(ledger, options)
        elif not options.clear:
            _serve(ledger, options)
    return 0


def _print(ledger: Database, options: argparse.Namespace) -> None:
    selected = {name: getattr(options, name) for name in ("session", "sort", "ascending", "page")}
    figures = read_figures(ledger, price_per_mtok=options.price_per_mtok, **selected)
    if options.session and not figures["session"]:
        raise UsageError(f"There is no session {shorten(options.session)!r}. `skimfold meter --json` has their ids.")
    if options.json:
        print(json.dumps(figures, indent=2))
        return
    from rich.console import Console

    from skimfold.meter.text import report

    is_listing = options.sort != "last_active" or options.ascending or options.page > 1
    Console(width=None if sys.stdout.isatty() else _PIPED_COLUMNS).print(report(figures, is_listing))


def _serve(ledger: Database, options: argparse.Namespace) -> None:
    from skimfold.meter.web import MeterServer

    with MeterServer(ledger, options.port, options.price_per_mtok) as server, contextlib.suppress(KeyboardInterrupt):
        print(f"The meter is at {server.url} (Ctrl+C stops it)", flush=True)
        server.serve_forever()
