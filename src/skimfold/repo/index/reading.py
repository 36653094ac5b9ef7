"""A consistent, read-only view of the index, limited to the files that the caller may see."""

import sqlite3
from collections import defaultdict
from functools import cached_property
from pathlib import Path

from skimfold.core.decoding import detect_file
from skimfold.core.outline import Outline
from skimfold.core.text import Text
from skimfold.repo.index import postings, tables
from skimfold.repo.index.contents import MAX_CODE_BYTES, content_key, read_limited
from skimfold.repo.index.extract import Kind, is_parsed_early, unpack_outline
from skimfold.repo.index.tables import File


class Index:
    """Every answer comes from `files` alone, so other rows of the database never reach a reply or a score."""

    def __init__(
        self,
        connection: sqlite3.Connection,
        folder: Path,
        files: dict[str, File],
        unreadable: dict[str, str],
        secrets: set[str],
    ) -> None:
        self._connection = connection
        self.folder, self.unreadable, self.secrets = folder, unreadable, secrets
        skipped = Kind.TOO_LARGE
        self.files = {path: file for path, file in files.items() if file.kind < skipped}  # those that are text
        self.too_large = [path for path, file in files.items() if file.kind == skipped]

    @cached_property
    def _by_content(self) -> dict[int, str]:
        return {file.content: path for path, file in self.files.items()}

    @cached_property
    def _copies(self) -> dict[int, list[str]]:
        """The other paths of duplicated contents. Kept apart because a list for every file is slow to build."""
        copies = defaultdict(list)
        for path, file in self.files.items() if len(self._by_content) < len(self.files) else ():
            if self._by_content[file.content] != path:
                copies[file.content].append(path)
        return copies

    @cached_property
    def _by_id(self) -> dict[int, str]:
        return {file.id: path for path, file in self.files.items()}

    def counts(self, field: str, term: str) -> dict[str, int]:
        """How often each file has a term in one of the fields of `postings`."""
        if field == postings.PATH:
            found = postings.look_up(self._connection, tables.PATH_TERMS, field, term)
            return {path: count for count, ids in found for path in map(self._by_id.get, ids) if path}
        found = postings.look_up(self._connection, tables.CONTENT_TERMS, field, term)
        return {path: count for count, ids in found for path in self._paths_of(ids)}

    def defined_names(self) -> set[str]:
        """Each name that a parsed file defines, alone and after its parent's."""
        found = postings.terms_of(self._connection, tables.CONTENT_TERMS, postings.DEFINES)
        return {bytes.fromhex(term).decode() for term, content in found if content in self._by_content}

    def _paths_of(self, contents: list[int]) -> list[str]:
        copies = [path for content in filter(self._copies.__contains__, contents) for path in self._copies[content]]
        return [*filter(None, map(self._by_content.get, contents)), *copies]

    def read(self, path: str) -> Text:
        """Empty if the file can no longer be read."""
        try:
            data = read_limited(self.folder, path).data
        except OSError:
            data = b""
        return Text.of(data, detect_file(data))

    def outline(self, path: str, text: Text) -> Outline | None:
        """None for a file that is not parsed early, or that has changed in the moment since it was indexed."""
        if not is_parsed_early(self.files[path].role) or text.size > MAX_CODE_BYTES:
            return None
        sql = "SELECT outline FROM contents JOIN details USING (id) WHERE key = ?"
        known = self._connection.execute(sql, (content_key(path, text.read_bytes(0, text.size), True),)).fetchone()
        return unpack_outline(known[0]) if known else None

    def imports(self) -> dict[str, list[str]]:
        """What each file's import statements name."""
        rows = self._connection.execute("SELECT id, imports FROM details WHERE imports != ''")
        return {path: names.split("\n") for content, names in rows for path in self._paths_of([content])}

    def imports_of(self, path: str) -> list[str]:
        sql = "SELECT imports FROM details WHERE id = ?"
        return str(self._connection.execute(sql, (self.files[path].content,)).fetchone()[0]).splitlines()
