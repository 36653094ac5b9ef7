"""Reads the transcripts that Claude Code and pi write, as steps for `trim.replay`."""

import contextlib
import json
import re
from collections.abc import Iterable, Iterator
from datetime import datetime

from skimfold.adapters import protocol
from skimfold.adapters.claude_code import ClaudeCode
from skimfold.adapters.pi import Pi
from skimfold.adapters.protocol import Adapter, Json, ToolResult
from skimfold.core import tokens
from skimfold.trim.replay import Deferrable, Forget, Prompt, Request, Result, Said, Step

_OLD_NUMBERING = re.compile(r"^ *(\d+)→", re.MULTILINE)
_MAX_TOKENS = 10**9
_PI_FORGETS = ("compaction", "branch_summary", "context_edit")


class Transcripts:
    """Reads one file after another. A forked or resumed session repeats its past, which counts only once."""

    def __init__(self) -> None:
        self.unreadable_lines = 0
        self._seen: set[int] = set()

    def steps(self, lines: Iterable[bytes]) -> Iterator[tuple[str, Step]]:
        """Each step with its conversation. None at all for a file that neither client wrote."""
        reader: _ClaudeCode | _Pi | None = None
        for line in filter(bytes.strip, lines):
            try:
                entry = json.loads(line.decode("utf-8-sig", "replace"))
                reader = reader or (_Pi() if entry.get("type") == "session" else _ClaudeCode())
                steps = list(reader.read(entry))
                identity = hash((entry.get("uuid") or entry.get("id"), entry.get("timestamp")))
            except (ValueError, LookupError, TypeError, AttributeError, RecursionError, OverflowError):
                self.unreadable_lines += 1  # cut short, or another shape
                continue
            if steps and identity not in self._seen:
                self._seen.add(identity)
                yield from ((f"agent {entry.get('agentId')}" if entry.get("isSidechain") else "main", s) for s in steps)


class _ClaudeCode:
    def __init__(self) -> None:
        self._calls: dict[str, Json] = {}
        self._requests: set[str] = set()  # a reply takes one entry for each of its blocks
        self._prompted: set[str] = set()  # the entries that a prompt has followed

    def read(self, entry: Json) -> Iterator[Step]:
        if entry.get("subtype") in ("compact_boundary", "microcompact_boundary"):
            yield Forget()
        elif entry.get("type") == "assistant":
            message = entry["message"]
            self._calls |= {block["id"]: block for block in _blocks(message) if block["type"] == "tool_use"}
            if (request := f"{entry.get('requestRef')} {message.get('id')}") not in self._requests:
                self._requests.add(request)
                names = ("cache_read_input_tokens", "cache_creation_input_tokens", "input_tokens", "output_tokens")
                yield _request(message, *names)
            yield _said(message)
        elif entry.get("type") == "api-request-shape":
            loaded = {tool["name"]: tool for tool in entry["shape"]["tools"] if not tool.get("defer_loading")}
            if "ToolSearch" in loaded:
                yield Deferrable({name: tokens.count(json.dumps(tool)) for name, tool in loaded.items()})
        elif entry.get("type") == "user":
            yield from self._from_user(entry)

    def _from_user(self, entry: Json) -> Iterator[Step]:
        answers = [block for block in _blocks(entry["message"]) if block["type"] == "tool_result"]
        if not answers:
            if (parent := entry.get("parentUuid")) and parent in self._prompted:  # the user went back
                yield Forget()
            self._prompted.add(parent or "")
            yield Prompt(_text(entry["message"]), starts_turn=not entry.get("isMeta"))
        for answer in answers:
            call, details = self._calls.pop(answer["tool_use_id"], {}), entry.get("toolUseResult")
            output = _text(answer)
            if call.get("name") == "Read":  # today's client numbers lines more cheaply, and that saving is not ours
                output = _OLD_NUMBERING.sub("\\1\t", output)
            result = ToolResult(
                call.get("name", ""),
                call.get("input", {}),
                output,
                bool(answer.get("is_error")),
                answer["tool_use_id"],
                details if isinstance(details, dict) else {},
            )
            yield _result(ClaudeCode(), result, answer, entry, entry.get("cwd"))


class _Pi:
    def __init__(self) -> None:
        self._calls: dict[str, Json] = {}
        self._cwd = self._last = None

    def read(self, entry: Json) -> Iterator[Step]:
        if entry["type"] == "session":
            self._cwd = entry.get("cwd")
            return
        last, self._last = self._last, entry.get("id")
        if entry["type"] in _PI_FORGETS or entry.get("parentId") != last:  # the second is a move to another branch
            yield Forget()
        message = entry["message"] if entry["type"] == "message" else {}
        if message.get("role") == "assistant":
            self._calls |= {block["id"]: block for block in _blocks(message) if block["type"] == "toolCall"}
            yield _request(message, "cacheRead", "cacheWrite", "input", "output")
            yield _said(message)
        elif message.get("role") == "user":
            yield Prompt(_text(message))
        elif message.get("role") == "toolResult":
            arguments = self._calls.pop(message["toolCallId"], {}).get("arguments", {})
            result = ToolResult(message["toolName"], arguments, _text(message), bool(message.get("isError")))
            yield _result(Pi(), result, message, entry, self._cwd)


def _blocks(message: Json) -> list[Json]:
    content = message.get("content") or ""
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(content)


def _text(message: Json) -> str:
    return "\n".join(block["text"] for block in _blocks(message) if block["type"] == "text")


def _said(message: Json) -> Said:
    """A transcript may hold only a summary of the thinking, or none, so dropping it frees at least this much."""
    thoughts = (block.get("thinking") or "" for block in _blocks(message) if block["type"] == "thinking")
    return Said(_text(message), tokens.count("".join(thoughts)))


def _request(message: Json, *names: str) -> Request:
    cached, written, plain, output = (int((message.get("usage") or {}).get(name) or 0) for name in names)
    if not all(0 <= count <= _MAX_TOKENS for count in (cached, written, plain, output)):
        raise ValueError("not a count of tokens")
    return Request(cached, written + plain, output)


def _result(adapter: Adapter, result: ToolResult, message: Json, entry: Json, cwd: object) -> Result:
    translation = adapter.translate(result)
    is_text = all(block["type"] == "text" for block in _blocks(message))
    # The client's file of a long output is not part of the transcript, so its preview counts as it was shown.
    if not is_text or translation.events[-1].get("saved_output"):
        translation = protocol.untouched(result)
    time = 0.0
    with contextlib.suppress(ValueError, OverflowError, OSError):
        time = datetime.fromisoformat(entry.get("timestamp") or "").timestamp()
    return Result([event | {"cwd": cwd} for event in translation.events], time, str(result.name))
