"""What the plain route, a client's own read or shell tool, would have put in context."""

from collections.abc import Sequence

from skimfold.core import tokens
from skimfold.core.errors import HandleError
from skimfold.core.snapshot import Snapshot
from skimfold.core.text import Place, Text
from skimfold.store.credits import Claim

# The most that clients show of one read, and of one command.
MAX_READ_TOKENS = 25_000
MAX_COMMAND_CHARS = 30_000

_ROUGH_CHARS_PER_TOKEN = 4
_MAX_COUNTED_CHARS = 200_000  # ordinary text reaches `MAX_READ_TOKENS` well within this
# Counting all of a folded file would add a third to the time of opening it.
_SAMPLES, _SAMPLE_BYTES = 16, 640


def count(text: str) -> int:
    """Exact once the table is loaded; the ledger alone is not worth loading it for."""
    return tokens.count(text) if tokens.is_warm() else -(-len(text) // _ROUGH_CHARS_PER_TOKEN)


def claims(snapshot: Snapshot, places: Sequence[Place] | None) -> list[Claim]:
    """For these places, counted exactly, or for the whole text, which is sampled if it is large."""
    text = snapshot.text
    source = snapshot.origin.source if snapshot.origin.on_disk else snapshot.handle
    try:
        # No read tool unpacks a gzip file, so its plain route is a command too.
        cap = MAX_READ_TOKENS if snapshot.origin.kind == "file" else _command_tokens(text)
        if places is not None:
            return _range_claims(source, text, places, cap)
        total = _file_tokens(text) if snapshot.origin.kind == "file" else _output_tokens(text, cap)
    except HandleError:  # a very large file was rotated just now; claiming nothing errs on the safe side
        return []
    return [Claim(source, 1, text.line_count, total, cap)]


def _range_claims(source: str, text: Text, places: Sequence[Place], cap: int) -> list[Claim]:
    found, total = [], 0
    for place in places:
        size = _count_to_cap(text.read(place, _MAX_COUNTED_CHARS))
        found.append(Claim(source, place.first, place.last, size, cap))
        if (total := total + size) >= cap:
            break
    return found


def _file_tokens(text: Text) -> int:
    return count(text.whole()) if text.size <= _SAMPLES * _SAMPLE_BYTES else _sampled_tokens(text)


def _command_tokens(text: Text) -> int:
    return count(text.read(text.everything, MAX_COMMAND_CHARS))


def _output_tokens(text: Text, shown_tokens: int) -> int:
    return shown_tokens if text.size <= MAX_COMMAND_CHARS else max(shown_tokens, _sampled_tokens(text))


def _count_to_cap(text: str) -> int:
    return tokens.count_up_to(text, MAX_READ_TOKENS) if tokens.is_warm() else count(text)


def _sampled_tokens(text: Text) -> int:
    step = text.size // _SAMPLES // 4 * 4  # whole UTF-16 and UTF-32 units
    samples = (text.read_bytes(number * step, number * step + _SAMPLE_BYTES) for number in range(_SAMPLES))
    return count(text.decoding.decode(b"".join(samples))) * text.size // (_SAMPLES * _SAMPLE_BYTES)
