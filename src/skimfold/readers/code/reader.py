"""Finds the outline of a file in any language of the table."""

from skimfold.core.outline import Outline
from skimfold.core.text import Text
from skimfold.readers.code import grammar
from skimfold.readers.code.captures import find_in_tree
from skimfold.readers.code.findings import build_outline
from skimfold.readers.code.languages import language_for
from skimfold.readers.code.source import Source


def read_code(text: Text, file_name: str) -> Outline | None:
    """The outline, or None for text in no known language. Raises `UnreadableError` past a limit."""
    language = language_for(file_name, text.line(1, 200) if text.line_count else "")
    if language is None:
        return None
    source = Source(text, language.line_comment)
    root = grammar.parse(source.data, language)
    findings = find_in_tree(root, source, language)
    stack = [root]
    while stack:
        node = stack.pop()
        if node.is_error or node.is_missing:
            findings.error_lines.append(source.line_at(node.start_byte))
        elif node.has_error:
            stack += node.children
    return build_outline(findings, source, language)
