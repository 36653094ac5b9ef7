"""How a view that answers a query accounts for the lines that it leaves out."""

from collections.abc import Sequence

from skimfold.core.regions import Note
from skimfold.core.wording import plural


def unshown_matches(good_lines: Sequence[int], weaker: int) -> list[Note]:
    parts = [f"{len(good_lines)} more as good from L{good_lines[0]} (skim_search lists them)"] if good_lines else []
    parts += [plural(weaker, "weaker match", "weaker matches")] if weaker else []
    return [Note(f"not shown: {', '.join(parts)}")] if parts else []
