"""Objective-C's classes, protocols, methods and properties. The C or C++ around them goes to the C++ grammar.

Only heads and braces are read, so that Objective-C++ and unknown macros inside a method do no harm.
"""

import re
from collections.abc import Iterator

from skimfold.readers.code.brackets import Brackets, check_pairs
from skimfold.readers.code.preprocessor import Preprocessor
from skimfold.readers.code.source import Definition, Extent, Findings, Source, Trivia

_COMMENT = re.compile(rb"""(//.*|/\*(?s:.*?)(?:\*/|\Z))|"(?:[^"\\\n]|\\.)*+"?|'\\?.'""")
_IMPORT = re.compile(rb"^[ \t]*+(?:\#[ \t]*+|@)import\b.*", re.MULTILINE)
_PARENTHESES = rb"\((?:[^()]|\((?:[^()]|\([^()]*+\))*+\))*+\)"
_HEAD = re.compile(
    rb"@(?P<container>interface|implementation|protocol)\s++(?P<name>\w++)(?!\s*+[;,])"
    rb"(?:\s*+(?::\s*+\w++|<[^;{}@>]*+>|\(\s*+\w*+\s*+\)))*+"
    rb"|(?P<end>@end\b)"
    rb"|^[ \t]*+(?P<method>[-+])\s*+(?=[(\w])[^;{}@]*+"
    rb"|^[ \t]*+(?P<exported>[A-Z]\w*?_METHOD)\s*+%b\s*+"  # React Native's RCT_EXPORT_METHOD(add:(int)a) {
    rb"|(?P<property>@property)\b[^;{}@]*+;?"
    rb"|(?:typedef\s++)?\b(?:NS|CF)_(?:CLOSED_|ERROR_)?(?:ENUM|OPTIONS)\s*+\([^(),]*+,\s*+(?P<enum>\w++)\s*+\)\s*+"
    rb"|(?P<other>@(?:class|protocol|synthesize|dynamic|import)\b[^;@]*+;?|@[a-z]++|\bNS_ASSUME_NONNULL_\w++)"
    rb"|^(?P<macro>(?:[A-Z]\w*_[A-Z_]++\s*+%b;?|\w++%b)[ \t]*+$(?!\s*+[{:]))"  # a statement of its own
    rb"|(?P<body>\)\s*+(?:const\s*+)?(?=\{))" % ((_PARENTHESES,) * 3),
    re.MULTILINE,
)
_SELECTOR_PART = re.compile(rb"\b(\w++)\s*+:")
_WORD = re.compile(rb"\b[A-Za-z_]\w*+")
_BLOCK_NAME = re.compile(rb"\(\s*+\^\s*+(?:_\w++\s++)?(\w++)")
_ATTRIBUTES = re.compile(rb"%b|\b(?:[A-Z]{2,}_[A-Z_]++|__\w++)\b" % _PARENTHESES)
_MEMBER = re.compile(rb"(?<=[{,])\s*+(\w++)[^,{}]*+")
_BODY = re.compile(rb"[\s;]*+(?=\{)")
_KINDS = {b"interface": "interface", b"implementation": "class", b"protocol": "protocol"}


def scan(source: Source) -> Findings:
    return _Scanner(source).findings()


class _Scanner:
    def __init__(self, source: Source) -> None:
        self._source, self._trivia = source, Trivia(source)
        preprocessor = Preprocessor(source.data, "objc")
        self._code, self._hidden = preprocessor.code, preprocessor.hidden
        self._brackets = Brackets(source, self._code)
        self._container: Definition | None = None
        self._found = Findings(imports=[found.span() for found in _IMPORT.finditer(source.data)])
        for found in _COMMENT.finditer(source.data):
            if found[1]:
                self._trivia.add(found.start(), source.skip_space_back(found.end()))

    def findings(self) -> Findings:
        offset = 0
        for start, stop in sorted([*self._read(), *self._hidden, (len(self._code), len(self._code))]):
            self._found.embedded.append(("cpp", (offset, max(offset, start))))
            offset = max(offset, stop)
        check_pairs(self._found, self._brackets)
        return self._found

    def _read(self) -> Iterator[Extent]:
        """Defines what is Objective-C, and yields the extents that the C++ grammar should not see."""
        offset = 0
        while head := _HEAD.search(self._code, offset):
            start, offset = self._source.skip_space(head.start()), head.end()
            is_statement = head["end"] or head["property"] or head["other"] or head["macro"]
            brace = None if is_statement else _BODY.match(self._code, offset)
            if brace:
                offset = self._brackets.closers.get(brace.end(), brace.end() + 1)
            if head["body"] and brace:  # of a C function, which may send messages
                yield brace.end() + 1, max(brace.end() + 1, offset - 1)
                continue
            offset += self._code.startswith(b";", offset)
            self._read_head(head, start, start + len(self._code[start:offset].rstrip()))
            yield start, offset

    def _read_head(self, head: re.Match[bytes], start: int, stop: int) -> None:
        extent = (start, start + len(head[0].strip()))
        if head["container"]:
            self._container = self._define(head["name"], _KINDS[head["container"]], extent, stop)
            self._container.in_doubt = True  # until its `@end`
        elif head["end"] and self._container:
            self._container.stop, self._container.in_doubt = stop, False
            self._container = None
        elif head["method"] and self._container:
            self._define(_selector(head[0]), "function", extent, stop)
        elif head["exported"] and self._container:
            self._define(_selector(head[0].partition(b"(")[2]), "function", extent, stop)
        elif head["property"]:
            names = _BLOCK_NAME.findall(head[0]) or _WORD.findall(_ATTRIBUTES.sub(b" ", head[0]))[::-1]
            self._define(names[0], "field", extent, stop)
        elif head["enum"]:
            self._define(head["enum"], "enum", extent, stop)
            for member in _MEMBER.finditer(self._code, head.end(), stop):
                self._define(member[1], "field", member.span(1), member.start() + len(member[0].rstrip()))

    def _define(self, name: bytes, kind: str, head: Extent, stop: int) -> Definition:
        definition = Definition(name.decode(), kind, head[0], head[0], stop, head)
        self._trivia.attach(definition)
        self._found.definitions.append(definition)
        return definition


def _selector(head: bytes) -> bytes:
    """`- (void)add:(Item *)item count:(int)n` is `add:count:`."""
    words = re.sub(_PARENTHESES, b" ", head)
    return b"".join(part + b":" for part in _SELECTOR_PART.findall(words)) or next(iter(_WORD.findall(words)), b"?")
