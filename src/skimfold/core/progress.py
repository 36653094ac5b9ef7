"""How slow work tells how far it is."""

from collections.abc import Callable

Progress = Callable[[float, float | None, str], None]  # done, total if known, message


def unreported(done: float, total: float | None, message: str) -> None:
    """The progress of work that nobody watches."""
