"""What the calls of one session share, and one call: its cancellation, its reply and its line in the ledger."""

import os
import threading
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from skimfold.core import tokens
from skimfold.core.errors import CancelledError, HandleError, SourceError
from skimfold.core.regions import Snapshot
from skimfold.core.render import Rendered
from skimfold.core.text import Place, Text
from skimfold.core.wording import Progress, unreported
from skimfold.store.home import Home
from skimfold.store.labels import lasting_source
from skimfold.store.ledger import Claim, Entry, Ledger, Outcome
from skimfold.store.settings import Settings, load_settings
from skimfold.store.snapshots import Store
from skimfold.tools.access import Access

# The most that clients show of one read, and of one command, and so the most that a reply can save.
MAX_READ_TOKENS = 25_000
MAX_COMMAND_CHARS = 30_000

_ROUGH_CHARS_PER_TOKEN = 4
_MAX_COUNTED_CHARS = 200_000  # ordinary text reaches `MAX_READ_TOKENS` well within this
# Counting all of a folded file would add a third to the time of opening it.
_SAMPLES, _SAMPLE_BYTES = 16, 640


def working_folder() -> Path:
    try:
        return Path.cwd()
    except OSError as error:
        raise SourceError(f"The working folder cannot be used: {error.strerror}. Change to another.") from None


class Workspace:
    """Safe to use from several threads. Nothing is written until the first call."""

    def __init__(
        self, cwd: Path | None = None, root: Path | None = None, settings: Settings | None = None, session: str = ""
    ) -> None:
        cwd = cwd or working_folder()
        self.home = Home.find()
        self._root = root
        self.enter(cwd, settings or load_settings(self.home, cwd))
        self.store = Store(self.home, self.settings.limits, lambda path: self.access.title(path))
        session = session or f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(3).hex()}"
        self.ledger = Ledger(self.home, session, self.cwd.name)

    def enter(self, cwd: Path, settings: Settings, *, is_project: bool = True) -> None:
        """Sets the working folder, which a server may learn only from its client."""
        self.access = Access(cwd, self._root, settings, self.home.path, is_project)
        self.settings, self.cwd = settings, self.access.cwd

    def close(self) -> None:
        self.store.close()
        self.ledger.close()


class Reply(NamedTuple):
    """What an operation showed, and what the ledger needs to know about it."""

    shown: Rendered
    # "whole" and "view" (something was folded) stand in for a client's own read or command. "other" saves nothing.
    outcome: Outcome = "other"
    replaced: Sequence[Place] | None = None  # the lines that the client's own tool would have shown; None for all
    origin: str = ""  # what the call was about, if that is not the snapshot in its first header
    asked: str = ""  # the lines; the ledger drops any other anchor
    exit_code: int | None = None
    printed: str = ""  # what the client's own search would have printed, if the reply shows no snapshot of that

    @property
    def text(self) -> str:
        return self.shown.text


_Answer = TypeVar("_Answer", bound=Reply | None)


class Call:
    def __init__(self, workspace: Workspace, progress: Progress | None = None) -> None:
        self.workspace = workspace
        self.progress: Progress = progress or unreported
        self.cancelled = threading.Event()

    def check(self) -> None:
        """Slow work calls this now and then."""
        if self.cancelled.is_set():
            raise CancelledError("The call was cancelled.")

    def recorded(self, tool: str, work: Callable[[], _Answer], subject: str = "") -> _Answer:
        """Does the work and records its reply, or its error under `subject`. Work that gives None is not recorded."""
        ledger, started = self.workspace.ledger, time.perf_counter()
        try:
            reply = work()
        except Exception as error:
            record(ledger, tool, Reply(Rendered(str(error)), "error", origin=subject), time.perf_counter() - started)
            raise
        if isinstance(reply, Reply):
            outcome = "other" if self.cancelled.is_set() else reply.outcome  # it may never arrive, and save nothing
            record(ledger, tool, reply._replace(outcome=outcome), time.perf_counter() - started)
        return reply


def record(ledger: Ledger, tool: str, reply: Reply, seconds: float = 0, **known: Any) -> None:
    """The one way into the ledger. `known` are fields of the entry that the caller has counted itself."""
    estimated, snapshot, tokens_out = not tokens.is_warm(), reply.shown.snapshot, _count(reply.text)
    claims = claims_of(reply)
    if reply.outcome == "whole" and not snapshot:  # a result that was passed on costs what it would have anyway
        claims = [Claim("", 1, 1, tokens_out, tokens_out)]
    if snapshot and snapshot.origin.kind == "file" and reply.outcome == "view" and reply.replaced is None:
        estimated |= _is_sampled(snapshot.text)
    origin, handle = reply.origin or (lasting_name(snapshot) if snapshot else ""), snapshot.handle if snapshot else ""
    source_tokens = sum(claim.tokens for claim in claims)
    entry = Entry(
        tool, origin, handle, reply.asked, source_tokens, tokens_out, seconds * 1000, reply.outcome, estimated
    )
    if snapshot and snapshot.origin.kind == "history":
        entry = entry._replace(trimmed={"refetched": -tokens_out})
    ledger.record(entry._replace(**{"exit_code": reply.exit_code, **known}), claims)


def lasting_name(snapshot: Snapshot) -> str:
    """Its name without the arguments of a command or a search."""
    return snapshot.title if snapshot.origin.on_disk else lasting_source(snapshot.origin)


def claims_of(reply: Reply) -> list[Claim]:
    """What a client's own read or shell tool would have put in context instead. A large folded text is sampled."""
    snapshot, places = reply.shown.snapshot, reply.replaced
    if reply.printed and reply.outcome == "whole":
        size = _count(reply.printed[:MAX_COMMAND_CHARS])
        return [Claim("", 1, 1, size, size)]
    if not snapshot or reply.outcome not in ("whole", "view"):
        return []
    if places is None and reply.outcome == "whole":  # a sample could turn that small loss into a saving
        places = [snapshot.text.everything]
    text = snapshot.text
    source = snapshot.origin.source if snapshot.origin.on_disk else ""
    try:
        # No read tool unpacks a gzip file, so its plain route is a command too.
        is_read = snapshot.origin.kind == "file"
        cap = MAX_READ_TOKENS if is_read else _count(text.read(text.everything, MAX_COMMAND_CHARS))
        if places is not None:
            return _range_claims(source, text, places, cap)
        if is_read:
            total = _sampled_tokens(text) if _is_sampled(text) else _count(text.whole())
        else:
            total = cap if text.size <= MAX_COMMAND_CHARS else max(cap, _sampled_tokens(text))
    except HandleError:  # a very large file was rotated just now; claiming nothing errs on the safe side
        return []
    return [Claim(source, 1, text.line_count, total, cap)]


def _range_claims(source: str, text: Text, places: Sequence[Place], cap: int) -> list[Claim]:
    found, total = [], 0
    for place in places:
        chars = text.read(place, _MAX_COUNTED_CHARS)
        size = tokens.count_up_to(chars, MAX_READ_TOKENS) if tokens.is_warm() else _count(chars)
        found.append(Claim(source, place.first, place.last, size, cap))
        if (total := total + size) >= cap:
            break
    return found


def _is_sampled(text: Text) -> bool:
    return text.size > _SAMPLES * _SAMPLE_BYTES


def _sampled_tokens(text: Text) -> int:
    step = text.size // _SAMPLES // 4 * 4  # whole UTF-16 and UTF-32 units
    samples = (text.read_bytes(number * step, number * step + _SAMPLE_BYTES) for number in range(_SAMPLES))
    return _count(text.decoding.decode(b"".join(samples))) * text.size // (_SAMPLES * _SAMPLE_BYTES)


def _count(text: str) -> int:
    """Exact once the table is loaded; the ledger alone is not worth loading it for."""
    return tokens.count(text) if tokens.is_warm() else -(-len(text) // _ROUGH_CHARS_PER_TOKEN)
