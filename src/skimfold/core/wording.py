"""Small helpers for what is told to people and models: notes, error messages and progress."""

from collections.abc import Callable, Sequence

# --- Small helpers for the text of notes and error messages.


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


# --- How slow work tells how far it is.

Progress = Callable[[float, float | None, str], None]  # done, total if known, message


def unreported(done: float, total: float | None, message: str) -> None:
    """The progress of work that nobody watches."""
