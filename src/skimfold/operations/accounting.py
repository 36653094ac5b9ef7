"""What the plain route, a client's own read or shell tool, would have put in context."""

from collections.abc import Sequence

from skimfold.core import tokens
from skimfold.core.errors import HandleError
from skimfold.core.snapshot import Snapshot
from skimfold.core.text import Place, Text
from skimfold.store.ledger import Claim

# The most that clients show of one read, and of one command.
MAX_READ_TOKENS = 25_000
MAX_COMMAND_CHARS = 30_000

_SAMPLES, _SAMPLE_BYTES = 16, 512
_ROUGH_CHARS_PER_TOKEN = 4
_MAX_RANGE_CHARS = 200_000  # more than `MAX_READ_TOKENS` of any ordinary text


def count(text: str) -> int:
    """Exact once the table is loaded; the ledger alone is not worth loading it for."""
    return tokens.count(text) if tokens.is_warm() else -(-len(text) // _ROUGH_CHARS_PER_TOKEN)


def claims(snapshot: Snapshot, places: Sequence[Place] | None) -> list[Claim]:
    text, on_disk = snapshot.text, snapshot.origin.on_disk
    source = snapshot.origin.source if on_disk else snapshot.handle
    try:
        if places is not None:
            sizes = [(place, count(text.read(place, _MAX_RANGE_CHARS))) for place in places]
            return [Claim(source, place.first, place.last, size, MAX_READ_TOKENS) for place, size in sizes]
        total = _sampled_tokens(text)
    except HandleError:  # a very large file was rotated just now; claiming nothing errs on the safe side
        return []
    cap = MAX_READ_TOKENS if on_disk else total * MAX_COMMAND_CHARS // max(text.size, MAX_COMMAND_CHARS)
    return [Claim(source, 1, text.line_count, total, cap)]


def _sampled_tokens(text: Text) -> int:
    if text.size <= _SAMPLES * _SAMPLE_BYTES:
        return count(text.whole())
    step = text.size // _SAMPLES // 4 * 4  # whole UTF-16 and UTF-32 units
    samples = (text.read_bytes(number * step, number * step + _SAMPLE_BYTES) for number in range(_SAMPLES))
    return count(text.decoding.decode(b"".join(samples))) * text.size // (_SAMPLES * _SAMPLE_BYTES)
