"""Reads a server's messages, repairing what the SDK would refuse."""

import contextlib
import re

from mcp import types

MAX_MESSAGE_BYTES = 256 << 20

_MAX_NESTING = 150  # the SDK's parser refuses a whole message at 200
_STRING_OR_BRACKET = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[\[\]{}]')
_ESCAPE = re.compile(r"\\ud[89ab]\w\w\\ud[c-f]\w\w|(\\ud[89a-f]\w\w)|\\.", re.IGNORECASE)


def parse_message(line: bytes) -> types.JSONRPCMessage | None:
    """None for a line that is no message."""
    with contextlib.suppress(ValueError):
        return types.jsonrpc_message_adapter.validate_json(line, by_name=False)
    # One bad byte or one schema nested too deeply must not cost the whole answer.
    text = _ESCAPE.sub(lambda found: "\ufffd" if found[1] else found[0], line.decode("utf-8-sig", "replace"))
    with contextlib.suppress(ValueError):
        return types.jsonrpc_message_adapter.validate_json(_shallow(text), by_name=False)
    return None


def _shallow(text: str) -> str:
    kept, start, depth = [], 0, 0
    for token in _STRING_OR_BRACKET.finditer(text):
        if token[0] in "[{":
            depth += 1
            if depth == _MAX_NESTING:
                kept += [text[start : token.start()], '"(cut by skimfold: nested too deeply)"']
        elif token[0] in "]}":
            if depth == _MAX_NESTING:
                start = token.end()
            depth -= 1
    return "".join([*kept, text[start:]])
