"""XML, HTML, Vue and Svelte, by their elements."""

import html
import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise

from skimfold.readers.code.source import Definition, Extent, Findings, Source, Trivia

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
class _Element:
    tag: str
    start: int
    stop: int
    content: Extent  # between its tags
    children: list["_Element"] = field(default_factory=list)
    is_closed: bool = True


class _Tree:
    """The elements of any text. Those whose end is a guess are marked."""

    def __init__(self, source: Source, is_html: bool) -> None:
        self.source, self._is_html, self._trivia = source, is_html, Trivia(source)
        self.root = _Element("", 0, len(source.data), (0, len(source.data)))
        self.findings = Findings()
        self._open = [self.root]
        self._open_tags: Counter[str] = Counter()
        self._unpaired_tags: set[str] = set()
        self._read()

    def attributes(self, element: _Element) -> dict[str, str]:
        found = _ATTRIBUTE.findall(self.source.data, element.start, element.content[0])
        return {name.decode(errors="replace"): b"".join(value).decode(errors="replace") for name, *value in found}

    def define(self, element: _Element, name: str, kind: str, owner: str = "") -> Definition:
        start = element.start
        definition = Definition(name, kind, start, start, element.stop, (start, element.content[0]), owner)
        definition.in_doubt = not element.is_closed or (element.tag in self._unpaired_tags and self._is_askew(element))
        self._trivia.attach(definition)
        self.findings.definitions.append(definition)
        return definition

    def _is_askew(self, element: _Element) -> bool:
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
        element = _Element(tag, start, stop, (stop, stop))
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

    def _close(self, content_stop: int, stop: int) -> _Element:
        element = self._open.pop()
        element.content, element.stop = (element.content[0], content_stop), stop
        self._open_tags[element.tag] -= 1
        return element


_LANDMARK = re.compile("head|body|header|nav|main|aside|footer|section|article|form|table|dialog|template")
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_CODE_TAGS = ("script", "style")
_SCRIPT_LANGUAGES = {  # by `lang` or `type`
    **dict.fromkeys(("", "js", "jsx", "javascript", "module", "babel"), "javascript"),
    **dict.fromkeys(("ts", "typescript"), "typescript"),
    "tsx": "tsx",
}
_STYLE_LANGUAGES = ("", "css", "scss", "less", "postcss")
_MINIFIED_LINE_BYTES = 500  # on average
_MAX_TITLE_BYTES = 2000
_MAX_NAME_CHARS = 120
_MARKUP = re.compile(r"<[^<>]*>|[¶\u200b]")
_STATIC_LABEL = re.compile(rf"[^\s{{}}<>]{{1,{_MAX_NAME_CHARS}}}")
_SLOT = re.compile(r"(?:#|v-slot:)(.+)")
# Jinja's, Django's and Twig's blocks and macros, and Svelte's snippets.
_BLOCK_MARK = re.compile(
    rb"\{(?:%[-+]?\s*+(?:block|macro)|\#snippet)\s++(?P<name>[\w.-]++)|\{%[-+]?\s*+end(?:block|macro)\b[^%{]*+%\}|\{/snippet\}"
)


def scan_html(source: Source) -> Findings:
    return _Page(source, is_component=False).findings()


def scan_component(source: Source) -> Findings:
    return _Page(source, is_component=True).findings()


class _Page:
    """Headings, landmarks and components. Scripts and styles go to their own languages' readers."""

    def __init__(self, source: Source, is_component: bool) -> None:
        self._source, self._tree, self._is_component = source, _Tree(source, is_html=True), is_component

    def findings(self) -> Findings:
        self._define_children(self._tree.root)
        self._define_blocks()
        if self._is_component and not any(child.tag == "template" for child in self._tree.root.children):
            self._define_bare_template()
        return self._tree.findings

    def _define_children(self, parent: _Element) -> None:
        sections: list[tuple[str, Definition]] = []  # those still open, each with its heading's tag
        for element in parent.children:
            if element.tag in _CODE_TAGS:
                self._define_code(element)
                continue
            if heading := self._as_heading(element):
                self._define_section(element, heading, parent, sections)
                continue
            self._define_element(element)
            self._define_children(element)

    def _define_element(self, element: _Element) -> None:
        tag, attributes = element.tag, self._tree.attributes(element)
        slots = (found[1] for name in attributes if (found := _SLOT.fullmatch(name)))
        label = attributes.get("id") or next(slots, "") or attributes.get("ref", "")
        is_long = self._source.line_at(element.start) < self._source.line_at(element.stop - 1)
        if _STATIC_LABEL.fullmatch(label):
            definition = self._tree.define(element, label, "element" if is_long else "field")
            head = self._source.data[element.start : element.content[0]]
            name_at = element.start + max(0, *(head.find(mark + label.encode()) for mark in (b'="', b"#")))
        elif (_LANDMARK.fullmatch(tag) or "-" in tag or not tag.islower()) and (is_long or tag == "template"):
            definition, name_at = self._tree.define(element, tag, "element"), element.start
        else:
            return
        definition.signature = (element.start, name_at + 1)  # attributes can fill a page

    def _as_heading(self, element: _Element) -> _Element | None:
        """The heading that an element is, or that it only wraps."""
        if self._is_component:  # there a heading is a bound value, and opens no section
            return None
        while len(element.children) == 1 and element.tag == "div" and self._is_bare_wrapper(element):
            element = element.children[0]
        return element if element.tag in _HEADINGS and self._title(element) else None

    def _is_bare_wrapper(self, element: _Element) -> bool:
        (start, stop), child = element.content, element.children[0]
        return self._source.skip_space(start) == child.start and self._source.skip_space(child.stop) == stop

    def _define_section(
        self, element: _Element, heading: _Element, parent: _Element, sections: list[tuple[str, Definition]]
    ) -> None:
        """A section runs to the next heading of its level, or else to the end of the element that holds it."""
        section = self._tree.define(element, self._title(heading), "section")
        section.signature = (element.start, heading.stop)
        section.stop = self._source.skip_space_back(parent.content[1])
        while sections and sections[-1][0] >= heading.tag:
            sections.pop()[1].stop = self._source.skip_space_back(section.start)
        sections.append((heading.tag, section))

    def _title(self, heading: _Element) -> str:
        start, stop = heading.content
        words = _MARKUP.sub(
            "", html.unescape(_MARKUP.sub("", self._source.words(start, min(stop, start + _MAX_TITLE_BYTES))))
        )
        return " ".join(words.split()).strip("# ")[:_MAX_NAME_CHARS]

    def _define_code(self, element: _Element) -> None:
        attributes, (start, stop) = self._tree.attributes(element), element.content
        if "src" in attributes:
            self._tree.findings.imports.append((element.start, element.stop))
            return
        self._tree.define(element, attributes.get("id", "").strip() or element.tag, "block")
        dialect = (attributes.get("lang") or attributes.get("type", "")).rpartition("/")[2].lower()
        # SCSS takes in CSS, and its scanner has no grammar to stumble over a framework's extensions.
        language = _SCRIPT_LANGUAGES.get(dialect) if element.tag == "script" else dialect in _STYLE_LANGUAGES and "scss"
        if language and stop - start < _MINIFIED_LINE_BYTES * (1 + self._source.data.count(b"\n", start, stop)):
            self._tree.findings.embedded.append((language, element.content))

    def _define_blocks(self) -> None:
        unclosed: list[re.Match[bytes]] = []
        for mark in _BLOCK_MARK.finditer(self._source.data):
            if mark["name"]:
                unclosed.append(mark)
            elif unclosed:
                head = unclosed.pop()
                block = Definition(
                    head["name"].decode(), "element", head.start(), head.start(), mark.end(), head.span()
                )
                self._tree.findings.definitions.append(block)

    def _define_bare_template(self) -> None:
        """Svelte's markup has no tag of its own: it is whatever lies outside the scripts and styles."""
        code = [found for found in self._tree.findings.definitions if found.kind == "block"]
        top = {child.start for child in self._tree.root.children}
        edges = [0, *(edge for block in code if block.name_at in top for edge in (block.start, block.stop))]
        for after, before in zip(edges[::2], [*edges[1::2], len(self._source.data)], strict=True):
            start, stop = self._source.skip_space(after), self._source.skip_space_back(before)
            if start < stop and not self._source.data.startswith(b"<svelte:options", start):
                self._tree.findings.definitions.append(
                    Definition("template", "block", start, start, stop, (start, start + 1))
                )


_LABEL_ATTRIBUTES = ("id", "name", "key", "include", "update")  # best first; the last two are MSBuild's
_LABEL_CHILDREN = ("artifactid", "id", "name", "key", "title")
_MIN_RECORDS = 10  # among so many alike, a first value says more than a position
_MAX_LABEL_BYTES = 120
_MAX_SIGNATURE_LINES = 4  # a signature runs on to the child that gives the name, if that is this near


def scan_xml(source: Source) -> Findings:
    """One of several elements alike goes by what identifies it, such as a dependency by its artifactId."""
    tree = _Tree(source, is_html=False)
    _define_children(tree, tree.root)
    tree.findings.unread_lines = list(tree.findings.error_lines)
    return tree.findings


def _define_children(tree: _Tree, parent: _Element) -> None:
    if parent.tag == "dict" and parent.children and parent.children[0].tag == "key":
        _define_property_list(tree, parent)
        return
    counts, seen = Counter(child.tag for child in parent.children), Counter[str]()
    for element in parent.children:
        tag = element.tag
        seen[tag] += 1
        is_listed = counts[tag] > 1 or (parent.tag.endswith("s") and parent.tag.startswith(tag[:-1]))
        if parent.tag and (label := _label_attribute(tree, element)):
            tree.define(element, label, "element", tag)
        elif not element.children:
            tree.define(element, tag, "field")
        elif is_listed and (child := _label_child(tree, element, counts[tag] >= _MIN_RECORDS)):
            definition = tree.define(element, tree.source.words(*child.content), "element", tag)
            if tree.source.line_at(child.stop) - tree.source.line_at(element.start) < _MAX_SIGNATURE_LINES:
                definition.signature = (element.start, child.stop)
        else:  # counted from 1, as XPath does
            tree.define(element, f"{tag}[{seen[tag]}]" if counts[tag] > 1 else tag, "element")
        if element.children:
            _define_children(tree, element)


def _define_property_list(tree: _Tree, dictionary: _Element) -> None:
    """In Apple's property lists, a `key` and the element after it are one entry."""
    for key, value in pairwise(dictionary.children):
        if key.tag == "key" and (name := tree.source.words(*key.content)[:_MAX_LABEL_BYTES]):
            tree.define(key, name, "element").stop = value.stop
            _define_children(tree, value)


def _local(name: str) -> str:
    return name.rpartition(":")[2].lower()


def _label_attribute(tree: _Tree, element: _Element) -> str:
    values = {_local(name): value for name, value in tree.attributes(element).items()}
    label = next((values[name] for name in _LABEL_ATTRIBUTES if values.get(name)), "")
    return " ".join(label.removeprefix("@+id/").split()) if len(label) <= _MAX_LABEL_BYTES else ""


def _label_child(tree: _Tree, element: _Element, is_record: bool) -> _Element | None:
    leaves = {
        _local(child.tag).rpartition("-")[2]: child  # `servlet-name` is a name
        for child in reversed(element.children)
        if not child.children and child.stop - child.start < 2 * _MAX_LABEL_BYTES and tree.source.words(*child.content)
    }
    first = min(leaves.values(), key=lambda leaf: leaf.start, default=None) if is_record else None
    return next((leaves[name] for name in _LABEL_CHILDREN if name in leaves), first)
