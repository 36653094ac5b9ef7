"""XML, by its elements. One of several alike goes by what identifies it, such as a dependency by its artifactId."""

from collections import Counter
from itertools import pairwise

from skimfold.readers.code.parse.findings import Findings
from skimfold.readers.code.parse.source import Source
from skimfold.readers.code.scanners.tags import Element, Tree

_LABEL_ATTRIBUTES = ("id", "name", "key", "include", "update")  # best first; the last two are MSBuild's
_LABEL_CHILDREN = ("artifactid", "id", "name", "key", "title")
_MIN_RECORDS = 10  # among so many alike, a first value says more than a position
_MAX_LABEL_BYTES = 120
_MAX_SIGNATURE_LINES = 4  # a signature runs on to the child that gives the name, if that is this near


def scan(source: Source) -> Findings:
    tree = Tree(source, is_html=False)
    _define_children(tree, tree.root)
    tree.findings.unread_lines = list(tree.findings.error_lines)
    return tree.findings


def _define_children(tree: Tree, parent: Element) -> None:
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


def _define_property_list(tree: Tree, dictionary: Element) -> None:
    """In Apple's property lists, a `key` and the element after it are one entry."""
    for key, value in pairwise(dictionary.children):
        if key.tag == "key" and (name := tree.source.words(*key.content)[:_MAX_LABEL_BYTES]):
            tree.define(key, name, "element").stop = value.stop
            _define_children(tree, value)


def _local(name: str) -> str:
    return name.rpartition(":")[2].lower()


def _label_attribute(tree: Tree, element: Element) -> str:
    values = {_local(name): value for name, value in tree.attributes(element).items()}
    label = next((values[name] for name in _LABEL_ATTRIBUTES if values.get(name)), "")
    return " ".join(label.removeprefix("@+id/").split()) if len(label) <= _MAX_LABEL_BYTES else ""


def _label_child(tree: Tree, element: Element, is_record: bool) -> Element | None:
    leaves = {
        _local(child.tag).rpartition("-")[2]: child  # `servlet-name` is a name
        for child in reversed(element.children)
        if not child.children and child.stop - child.start < 2 * _MAX_LABEL_BYTES and tree.source.words(*child.content)
    }
    first = min(leaves.values(), key=lambda leaf: leaf.start, default=None) if is_record else None
    return next((leaves[name] for name in _LABEL_CHILDREN if name in leaves), first)
