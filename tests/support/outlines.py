"""Reads source text and describes its outline, for tests of the code reader."""

from skimfold.core.anchors import format_place
from skimfold.core.text import Text
from skimfold.readers.code.reader import read_code


def read(file_name, source):
    return read_code(Text.of(source), file_name)


def described(file_name, source):
    """A line for each symbol: its anchor, kind and qualified name."""
    text = Text.of(source)
    symbols = read_code(text, file_name).symbols
    return "".join(f"{format_place(symbol.place, text)} {symbol.kind} {symbol.qualified}\n" for symbol in symbols)
