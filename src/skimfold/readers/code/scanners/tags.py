"""The tree of elements in XML, HTML and templates. It takes any text, and marks the elements whose end is a guess."""

import re
from collections import Counter
from dataclasses import dataclass, field

from skimfold.readers.code.parse.findings import Definition, Findings
from skimfold.readers.code.parse.source import Extent, Source
from skimfold.readers.code.parse.trivia import Trivia

_BRACES = rb"\{(?:[^{}]|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\})*+\}"  # an expression of Svelte or a template
_TOKEN = re.compile(
    rb"(?P<comment><!--.*?(?:-->|\Z))|<!\[CDATA\[.*?(?:\]\]>|\Z)|<\?.*?(?:\?>|\Z)"
    rb"|<(?P<closes>/)?(?P<tag>[A-Za-z_\x80-\xff][\w:.\x80-\xff-]*+)"
    rb"""(?:=\s*+(?:"[^"]*+"|'[^']*+')|%b|<[?%%][^<>]*+>|[^<>])*+(?P<complete>>)?""" % _BRACES,
    re.DOTALL,
)
_ATTRIBUTE = re.compile(rb"""\s([^\s="'<>/]++)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|(%b|[^\s>]++)))?""" % _BRACES)
_VOID = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "param", "source", "track", "wbr"}
_RAW_TEXT = ("script", "style", "textarea")
# HTML's optional end tags: each element with the start tags that end it.
_ENDED_BY = {
    tag: enders.split()
    for tags, enders in {
        "p": "p div ul ol dl table pre form section article blockquote hr li dt dd tr td h1 h2 h3 h4 h5 h6",
        "li": "li",
        "option": "option optgroup",
        "head": "body",
        "dt dd": "dt dd",
        "td th": "td th tr tbody tfoot",
        "tr": "tr tbody tfoot",
        "thead tbody": "tbody tfoot",
        "html body tfoot": "",
    }.items()
    for tag in tags.split()
}
_MAX_DEPTH = 200  # deeper elements become siblings, so that walking the tree cannot overflow the stack


@dataclass(eq=False, slots=True)
class Element:
    tag: str
    start: int
    stop: int
    content: Extent  # between its tags
    children: list["Element"] = field(default_factory=list)
    is_closed: bool = True


class Tree:
    def __init__(self, source: Source, is_html: bool) -> None:
        self.source, self._is_html, self._trivia = source, is_html, Trivia(source)
        self.root = Element("", 0, len(source.data), (0, len(source.data)))
        self.findings = Findings()
        self._open = [self.root]
        self._open_tags: Counter[str] = Counter()
        self._unpaired_tags: set[str] = set()
        self._read()

    def attributes(self, element: Element) -> dict[str, str]:
        found = _ATTRIBUTE.findall(self.source.data, element.start, element.content[0])
        return {name.decode(errors="replace"): b"".join(value).decode(errors="replace") for name, *value in found}

    def define(self, element: Element, name: str, kind: str, owner: str = "") -> Definition:
        start = element.start
        definition = Definition(name, kind, start, start, element.stop, (start, element.content[0]), owner)
        definition.in_doubt = not element.is_closed or (element.tag in self._unpaired_tags and self._is_askew(element))
        self._trivia.attach(definition)
        self.findings.definitions.append(definition)
        return definition

    def _is_askew(self, element: Element) -> bool:
        """Where tags of its name do not pair, only its indentation shows that an element found its own end tag."""
        return self.source.indent_at(element.start) != self.source.indent_at(element.stop - 1)

    def _read(self) -> None:
        data, offset = self.source.data, 0
        while token := _TOKEN.search(data, offset):
            offset = token.end()
            if token["comment"]:
                self._trivia.add(*token.span())
            elif token["complete"]:
                tag = token["tag"].decode(errors="replace")
                if self._is_html and tag.isupper():  # in mixed case it is a component, such as `Input`
                    tag = tag.lower()
                if token["closes"]:
                    self._end_tag(tag, *token.span())
                else:
                    offset = self._start_tag(tag, *token.span())
        end = self.source.skip_space_back(len(data))  # once, since any number of elements may end there
        while len(self._open) > 1:
            self._abandon(end)

    def _start_tag(self, tag: str, start: int, stop: int) -> int:
        """Returns where the search for tags goes on."""
        while self._is_html and tag in _ENDED_BY.get(self._open[-1].tag, ()):
            self._abandon(self.source.skip_space_back(start))
        element = Element(tag, start, stop, (stop, stop))
        self._open[min(len(self._open), _MAX_DEPTH) - 1].children.append(element)
        if self.source.data.startswith(b"/>", stop - 2) or (self._is_html and tag in _VOID):
            return stop
        self._open.append(element)
        self._open_tags[tag] += 1
        if self._is_html and tag in _RAW_TEXT:
            end = re.compile(b"</%b" % tag.encode(), re.IGNORECASE).search(self.source.data, stop)
            return end.start() if end else len(self.source.data)
        return stop

    def _end_tag(self, tag: str, start: int, stop: int) -> None:
        if self._open_tags[tag]:
            end = self.source.skip_space_back(start)
            while self._open[-1].tag != tag:
                self._abandon(end)
            self._close(start, stop)
        elif not self._is_html or (tag not in _VOID and tag not in _ENDED_BY):
            self._unpaired_tags.add(tag)
            self.findings.error_lines.append(self.source.line_at(start))

    def _abandon(self, stop: int) -> None:
        """Ends the innermost element without its end tag."""
        element = self._close(stop, stop)
        if not self._is_html or element.tag not in _ENDED_BY:
            element.is_closed = False
            self._unpaired_tags.add(element.tag)
            self.findings.error_lines.append(self.source.line_at(element.start))

    def _close(self, content_stop: int, stop: int) -> Element:
        element = self._open.pop()
        element.content, element.stop = (element.content[0], content_stop), stop
        self._open_tags[element.tag] -= 1
        return element
