"""Reads source text and describes its outline, for tests of the code reader."""

import re
from pathlib import Path

from skimfold.core.outline import format_place
from skimfold.core.text import Text
from skimfold.readers.code.languages import look_up
from skimfold.readers.code.reader import read_code


def example(language):
    """A language's example: its file name, source, outline and imports."""
    text = (Path(__file__).parents[1] / "readers/code/languages" / f"{language}.txt").read_text(encoding="utf-8")
    _, file_name, source, _, outline, _, imports = re.split(r"^==== (.*)\n", text, flags=re.MULTILINE)
    return file_name, source, outline, imports.split()


def read(file_name, source):
    return read_code(Text.of(source), file_name)


def described(file_name, source):
    """A line for each symbol: its anchor, kind and qualified name."""
    text = Text.of(source)
    symbols = read_code(text, file_name).symbols
    return "".join(f"{format_place(symbol.place, text)} {symbol.kind} {symbol.qualified}\n" for symbol in symbols)


def spans(file_name, source, anchor, strict=False):
    """The text of each definition that an anchor names."""
    text = Text.of(source)
    return [text.read(symbol.place) for symbol in look_up(anchor, read_code(text, file_name), text, strict)]
