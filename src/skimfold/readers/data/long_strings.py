"""Pieces of a long JSON string, which is often a whole page or log that a tool has wrapped."""

from skimfold.core.regions import Note, Row
from skimfold.readers.data.document import Document, Member
from skimfold.readers.data.entries import Entry, Rank
from skimfold.readers.data.scalars import ALARM

_PIECE_CHARS = 300
_TOKENS_PER_PIECE = 60
_MAX_TELLING_PIECES = 3  # that come before the rest of the document


def is_long_string(member: Member) -> bool:
    return member.quoted.startswith('"') and member.stop - member.start > 2 * _PIECE_CHARS


def piece_entries(document: Document, member: Member, pointer: str, budget: int) -> list[Entry]:
    """Pieces that match the query or speak of a failure come first, and then those nearest to either end."""
    room, offsets = max(1, budget // _TOKENS_PER_PIECE), range(member.start, member.stop, _PIECE_CHARS)
    scores = {} if member.large else _scores(document, member)
    ends = [offset for pair in zip(offsets[:room], reversed(offsets), strict=False) for offset in pair]
    telling = sorted(scores, key=lambda offset: -scores[offset])[:_MAX_TELLING_PIECES]
    chosen = list(dict.fromkeys([*telling, *ends]))[:room]
    line, column = document.source.position(member.start)
    entries = [Entry(Rank.ODD if telling else Rank.EXTRA, "long string", [Note(f"pieces of {pointer}:")], -1)]
    for offset in sorted(chosen):
        start, stop = (column + at - member.start for at in (offset, min(offset + _PIECE_CHARS, member.stop)))
        rank = Rank.ODD if offset in telling else Rank.EXTRA
        entries.append(Entry(rank, "", [Row(line, columns=(start, stop))], chosen.index(offset)))
    return entries


def _scores(document: Document, member: Member) -> dict[int, int]:
    # Escapes become as many blanks, so that words stand apart and offsets hold.
    chars = document.source.read(member.start, member.stop).replace("\\n", "  ").replace("\\t", "  ").lower()
    scores = {}
    for at in range(0, len(chars), _PIECE_CHARS):
        piece = chars[at : at + _PIECE_CHARS]
        if score := 2 * document.query.score(piece) + bool(ALARM.search(piece.encode("utf-8", "replace"))):
            scores[member.start + at] = score
    return scores
