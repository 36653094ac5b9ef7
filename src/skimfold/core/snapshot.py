"""A snapshot: text frozen at one moment, and where it came from."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from skimfold.core.text import Text

# "archive" is the unpacked content of a gzip file; "output" is a command's, a pipe's or an upstream tool's.
# A "resource" is a file that an upstream tool sent, with its URI as the source.
# "read" is what a client's own tool showed of a file.
Kind = Literal["file", "archive", "output", "resource", "grep", "read"]
SEARCHED_IN = "\nsearched in "  # in the source of a search, before that path


class Origin(NamedTuple):
    kind: Kind
    source: str  # an absolute path, or the command, search or tool that gave the text
    label: str = ""  # what a header shows for anything but a file, such as "exit 1, 4.2 s"
    notes: tuple[str, ...] = ()  # what every reply about it must announce

    @property
    def on_disk(self) -> bool:
        return self.kind in ("file", "archive")

    @property
    def searched(self) -> str:
        """The absolute path that a search of skimfold's own covered, or nothing."""
        return self.source.rpartition(SEARCHED_IN)[2] if self.kind == "grep" and SEARCHED_IN in self.source else ""


@dataclass(frozen=True)
class Snapshot:
    handle: str
    origin: Origin
    title: str  # the origin as this process shows it: paths are relative to its working folder
    digest: str
    text: Text

    @property
    def name(self) -> str:
        """Its path, or the command, search or tool that gave it."""
        return self.title if self.origin.on_disk else self.origin.source.partition(SEARCHED_IN)[0]

    @property
    def file_name(self) -> str:
        """The name that tells readers what kind of text this is; empty when only the content can."""
        if self.origin.kind == "resource":
            return self.origin.source.partition("?")[0]
        if not self.origin.on_disk:
            return ""
        return self.origin.source.removesuffix(".gz") if self.origin.kind == "archive" else self.origin.source
