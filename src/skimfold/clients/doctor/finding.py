"""The result of one check."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    state: Literal["ok", "note", "fault"]  # a note is something missing that the user may not want
    text: str
    remedy: str = ""
