"""The data reader's entry points."""

from skimfold.core.regions import Folding, Request
from skimfold.core.text import Place, Text


def fold_data(text: Text, file_name: str, request: Request) -> Folding | None:
    """Declines all text for now, which leaves it to the log reader."""
    return None


def resolve_data(anchor: str, text: Text, file_name: str) -> Place | None:
    return None
