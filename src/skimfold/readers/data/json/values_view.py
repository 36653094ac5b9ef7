"""The values that a `*` in a pointer stood for, each under its own pointer."""

from collections.abc import Sequence

from skimfold.core.outline import Symbol
from skimfold.core.regions import Folding, Item, Note
from skimfold.core.text import Text
from skimfold.core.tokens import MAX_TOKEN_BYTES
from skimfold.core.wording import plural
from skimfold.readers.data.entries import rows_of

_MAX_LABELLED = 20  # more short values than these are listed several to a note, at a third of the tokens
_MAX_SHORT_CHARS = 100
_VALUES_PER_NOTE = 20


def fold_values(text: Text, pointer: str, values: Sequence[Symbol], skipped: int, budget: int) -> Folding:
    """`skipped` values were on earlier pages."""
    page = values[skipped : skipped + budget]
    quoted = [text.read(value.place, _MAX_SHORT_CHARS) for value in page]
    is_list = len(values) > _MAX_LABELLED and all(
        value.place.first == value.place.last and len(chars) < _MAX_SHORT_CHARS
        for value, chars in zip(page, quoted, strict=True)
    )
    before, after = pointer.partition("*")[0], pointer.rpartition("*")[2]

    def items(level: int) -> list[Item]:
        shown: list[Item] = []
        if is_list:
            keys = [value.name.removeprefix(before).removesuffix(after).replace("~1", "/") for value in page[:level]]
            pairs = [f"{key}: {chars.strip()}" for key, chars in zip(keys, quoted, strict=False)]
            shown += [Note(", ".join(pairs[at : at + _VALUES_PER_NOTE])) for at in range(0, level, _VALUES_PER_NOTE)]
        for value in () if is_list else page[:level]:
            shown += [Note(value.name), *rows_of(text, value.place, budget, budget * MAX_TOKEN_BYTES)]
            if len(shown) > budget:  # no item takes less than a token, so this level is over the budget already
                break
        done = skipped + level
        if page and not level:
            shown.append(Note(f"{page[0].name} is too large for this list; expand it alone"))
            done += 1
        return [*shown, Note(f'continue with "{pointer} after {done}"')] if done < len(values) else shown

    return Folding(f"{plural(len(values), 'value')} of {pointer}", len(page), items)
