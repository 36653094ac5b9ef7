"""Small helpers for what is told to people and models: notes, error messages and progress."""

import re
from collections.abc import Callable, Iterable, Sequence

Progress = Callable[[float, float | None, str], None]  # done, total if known, message

# What stands for a result that compaction has folded: its handle, and its first and last line there.
STUB = re.compile(r"(?:~ )?(?:failed(?:, exit \d+)?; )?folded: skim_expand (h[0-9a-f]{6,}) L(\d{1,9})-(\d{1,9})")

# Comparing spellings is quadratic in their length.
_MAX_COMPARED_CHARS = 200


def shorten(text: str, max_chars: int = 80) -> str:
    """Cuts the middle out of text that a message or note quotes, so that any input leaves it short."""
    if len(text) <= max_chars:
        return text
    half = (max_chars - 1) // 2
    return f"{text[:half]}…{text[-half:]}"


def plural(count: int, noun: str, many: str = "") -> str:
    return f"{count} {noun if count == 1 else many or noun + 's'}"


def listed(words: Sequence[str], limit: int) -> str:
    """The first words, and a count of the rest."""
    return ", ".join(words[:limit]) + (f" and {len(words) - limit} more" if len(words) > limit else "")


def nearest(wanted: str, names: Iterable[str], limit: int = 5, cutoff: float = 0.5, *, parts: bool = True) -> list[str]:
    """The names that `wanted` may have been meant for, best first, whatever their letter case.

    Those spelled at least `cutoff` alike come first. With `parts`, those that hold `wanted` follow.
    """
    import difflib

    wanted = wanted[:_MAX_COMPARED_CHARS].casefold()
    by_spelling: dict[str, str] = {}
    for name in names:
        by_spelling.setdefault(name[:_MAX_COMPARED_CHARS].casefold(), name)
    near = difflib.get_close_matches(wanted, by_spelling, limit, cutoff)
    if parts:
        near += [spelling for spelling in by_spelling if wanted in spelling and spelling not in near]
    return [by_spelling[spelling] for spelling in near[:limit]]


def stub_refusal(new_text: str) -> str:
    """Why an edit must not be made, if it would write a stub: a model may take one for the text that it stands for."""
    if not (stub := STUB.search(new_text)):
        return ""
    return (
        f"The new text holds {stub[0]!r}, which only stands for an old result. Nothing was written. "
        "Expand that or read the file again, and write the real text."
    )


def unreported(done: float, total: float | None, message: str) -> None:
    """The progress of work that nobody watches."""
