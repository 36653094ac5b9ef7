"""SQL, by its CREATE statements. No one grammar follows every dialect, but they agree on where a statement ends."""

import re
from collections.abc import Iterator

from skimfold.readers.code.source import Definition, Extent, Findings, Source, Trivia

_FLAGS = re.IGNORECASE | re.MULTILINE
_OPAQUE = re.compile(
    rb"(?P<comment>--.*|/\*(?s:.*?)(?:\*/|\Z)|^\#(?: .*)?$|^\\.*)"
    rb"|^(?P<delimiter>DELIMITER[ \t]+(?P<mark>\S+))"
    rb"|(?<![\w$])(?P<tag>\$(?:[a-z_]\w*)?\$)"
    rb"|\bE'(?:[^'\\]|\\(?s:.))*+'|'(?:\\'(?=[a-z])|[^'])*+'|(?P<name>\"[^\"\n]*\"|`[^`\n]*`)",
    _FLAGS,
)
_PART = rb'(?:"[^"\n]+"|`[^`\n]+`|\[[^\]\n]+\]|[\w$#@{}\x80-\xff-]+)'
_KINDS = (
    rb"table|view|index|function|procedure|proc|trigger|type|domain|sequence|schema|database|extension|aggregate"
    rb"|operator(?:\s+(?:class|family))?|policy|rule|role|user|event(?:\s+trigger)?|macro|package(?:\s+body)?"
    rb"|synonym|server|collation|dictionary|configuration|template|parser|method|publication|subscription"
)
_CREATE = re.compile(
    rb"(?:^|(?<=;))[ \t]*(?P<start>CREATE)\s+(?:[^\s;(]+\s+){0,6}?(?P<kind>%b)\s+"
    rb"(?:CONCURRENTLY\s+)?(?:IF\s+NOT\s+EXISTS\s+)?"
    rb"(?:(?P<owner>%b)\.)*(?!ON\s)(?P<name>%b|[^\s(;]+)" % (_KINDS, _PART, _PART),
    _FLAGS,
)
_STRUCTURE = re.compile(
    rb"[();,]|^[ \t]*(?P<batch>GO|/)[ \t]*$|^(?P<next>CREATE)\s|(?P<opens>\bBEGIN\b(?!\s*(?:;|TRAN|WORK))|\bCASE\b)"
    rb"|(?P<closes>\bEND\b(?!\s+(?:IF|LOOP|WHILE|REPEAT|FOR)\b)(?:\s+CASE\b)?)",
    _FLAGS,
)
_BODY = re.compile(rb"\b(?:AS|IS|BEGIN|RETURN|LANGUAGE)\b", _FLAGS)
_DECLARES = re.compile(rb"(?:AS|IS)\s+[\w@]", _FLAGS)
_BATCH_END = re.compile(rb"^[ \t]*(?:GO|/)[ \t]*$", _FLAGS)
_COLUMN = re.compile(
    rb"(?!(?:CONSTRAINT|PRIMARY|FOREIGN|UNIQUE|CHECK|KEY|INDEX|EXCLUDE|LIKE|FULLTEXT)\b)%b" % _PART, _FLAGS
)
_ROUTINES = ("function", "procedure", "proc", "trigger", "package", "event")


def scan(source: Source) -> Findings:
    return Findings(list(_Scanner(source).definitions()))


class _Scanner:
    def __init__(self, source: Source) -> None:
        self._source, self._trivia = source, Trivia(source)
        self._delimiters: list[tuple[int, bytes]] = [(0, b";")]  # MySQL scripts change it around their routines
        self._code = self._without_literals()
        self._has_batches = bool(_BATCH_END.search(self._code))

    def _without_literals(self) -> bytes:
        """The same offsets, with blanks for comments and zeros for strings."""
        data, code, offset = self._source.data, bytearray(self._source.data), 0
        while found := _OPAQUE.search(data, offset):
            start, offset = found.span()
            if found["delimiter"]:
                self._delimiters.append((offset, found["mark"]))
            elif found["comment"]:
                self._trivia.add(start, self._source.skip_space_back(offset))
                code[start:offset] = b" " * (offset - start)
            elif not found["name"] and found[0] != self._delimiters[-1][1]:
                if found["tag"] and (closing := data.find(found["tag"], offset)) >= 0:
                    offset = closing + len(found["tag"])
                code[start:offset] = b"0" * (offset - start)
        return bytes(code)

    def definitions(self) -> Iterator[Definition]:
        offset = 0
        while head := _CREATE.search(self._code, offset):
            kind, start = head["kind"].split()[0].decode().lower(), head.start("start")
            offset, columns = self._statement(head.end(), kind in _ROUTINES)
            body = _BODY.search(self._code, head.end(), offset) if kind in _ROUTINES else None
            signature = (start, self._trivia.skip_back(body.start()) if body else head.end())
            definition = Definition(self._name(head.span("name")), kind, head.start("name"), start, offset, signature)
            definition.owner = self._name(head.span("owner")) if head["owner"] else ""
            self._trivia.attach(definition)
            yield definition
            yield from self._fields(columns) if kind == "table" else ()

    def _statement(self, offset: int, is_routine: bool) -> tuple[int, list[Extent]]:
        """Where a statement stops, and the items of its first list in parentheses."""
        delimiter = next(mark for start, mark in reversed(self._delimiters) if start <= offset)
        if delimiter != b";" and (stop := self._code.find(delimiter, offset)) >= 0:
            return stop + len(delimiter), []
        items: list[Extent] = []
        parentheses, blocks, item_start, lists = 0, 0, offset, 0
        for mark in _STRUCTURE.finditer(self._code, offset):
            if mark["batch"] or (mark["next"] and not blocks):
                return self._trivia.skip_back(mark.start()), items
            if mark[0] == b";" and blocks <= 0 and not (is_routine and self._ends_with_batch(offset, mark.start())):
                return mark.end(), items
            blocks += is_routine * (bool(mark["opens"]) - bool(mark["closes"]))
            if parentheses == 1 and mark[0] in (b",", b")") and not lists:
                items.append((item_start, mark.start()))
                item_start, lists = mark.end(), mark[0] == b")"
            elif not parentheses and mark[0] == b"(":
                item_start, lists = mark.end(), lists or bool(self._code[offset : mark.start()].strip())
            parentheses += (mark[0] == b"(") - (mark[0] == b")")
        return self._trivia.skip_back(len(self._code)), items

    def _ends_with_batch(self, start: int, semicolon: int) -> bool:
        """In T-SQL and PL/SQL, a body may hold semicolons outside any BEGIN and END."""
        return self._has_batches and bool(_DECLARES.search(self._code, start, semicolon))

    def _fields(self, columns: list[Extent]) -> Iterator[Definition]:
        for start, stop in columns:
            start = self._trivia.skip(self._source.skip_space(start), stop)
            if name := _COLUMN.match(self._code, start, stop):
                yield Definition(
                    self._name(name.span()), "field", start, start, self._trivia.skip_back(stop), name.span()
                )

    def _name(self, extent: Extent) -> str:
        return self._source.words(*extent).strip('"`[]')
