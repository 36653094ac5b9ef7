"""HTML, Vue and Svelte: headings, landmarks and components. Scripts and styles go to their own languages' readers."""

import html
import re

from skimfold.readers.code.parse.findings import Definition, Findings
from skimfold.readers.code.parse.source import Source
from skimfold.readers.code.scanners.tags import Element, Tree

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


def scan(source: Source) -> Findings:
    return _Page(source, is_component=False).findings()


def scan_component(source: Source) -> Findings:
    return _Page(source, is_component=True).findings()


class _Page:
    def __init__(self, source: Source, is_component: bool) -> None:
        self._source, self._tree, self._is_component = source, Tree(source, is_html=True), is_component

    def findings(self) -> Findings:
        self._define_children(self._tree.root)
        self._define_blocks()
        if self._is_component and not any(child.tag == "template" for child in self._tree.root.children):
            self._define_bare_template()
        return self._tree.findings

    def _define_children(self, parent: Element) -> None:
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

    def _define_element(self, element: Element) -> None:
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

    def _as_heading(self, element: Element) -> Element | None:
        """The heading that an element is, or that it only wraps."""
        if self._is_component:  # there a heading is a bound value, and opens no section
            return None
        while len(element.children) == 1 and element.tag == "div" and self._is_bare_wrapper(element):
            element = element.children[0]
        return element if element.tag in _HEADINGS and self._title(element) else None

    def _is_bare_wrapper(self, element: Element) -> bool:
        (start, stop), child = element.content, element.children[0]
        return self._source.skip_space(start) == child.start and self._source.skip_space(child.stop) == stop

    def _define_section(
        self, element: Element, heading: Element, parent: Element, sections: list[tuple[str, Definition]]
    ) -> None:
        """A section runs to the next heading of its level, or else to the end of the element that holds it."""
        section = self._tree.define(element, self._title(heading), "section")
        section.signature = (element.start, heading.stop)
        section.stop = self._source.skip_space_back(parent.content[1])
        while sections and sections[-1][0] >= heading.tag:
            sections.pop()[1].stop = self._source.skip_space_back(section.start)
        sections.append((heading.tag, section))

    def _title(self, heading: Element) -> str:
        start, stop = heading.content
        words = _MARKUP.sub(
            "", html.unescape(_MARKUP.sub("", self._source.words(start, min(stop, start + _MAX_TITLE_BYTES))))
        )
        return " ".join(words.split()).strip("# ")[:_MAX_NAME_CHARS]

    def _define_code(self, element: Element) -> None:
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
