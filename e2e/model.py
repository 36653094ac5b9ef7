"""A model on loopback that makes the tool calls which a test tells it to."""

import itertools
import json
import queue
import re
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

_ENDING = "<summary>done</summary>"  # it also serves as the summary that a compaction asks for
# Some clients leave their tools in the request for a summary, and say so at its end.
_ASKS_FOR_SUMMARY = re.compile(
    "Do NOT call any tools|Tools are unavailable in this step|Do not continue the task or call tools"
)
THOUGHT = "Let me weigh that."
_THINKING = (
    {"type": "thinking", "thinking": "", "signature": ""},
    {"type": "thinking_delta", "thinking": THOUGHT},
    {"type": "signature_delta", "signature": "c2lnbmVk"},
)
OVERFLOW = {"type": "invalid_request_error", "message": "prompt is too long: 1000900 tokens > 1000000 maximum"}


class ToolCall(NamedTuple):
    id: str
    name: str  # without one, the turn ends
    arguments: dict
    context_tokens: int = 1  # the usage that the model reports with it


class Result(NamedTuple):
    text: str
    is_error: bool


class Messages:
    """Anthropic's API, which every client but Codex speaks."""

    @staticmethod
    def block(call):
        """How it starts, and its delta."""
        if not (call and call.name):
            text = call.arguments.get("text", _ENDING) if call else _ENDING
            return {"type": "text", "text": ""}, {"type": "text_delta", "text": text}
        block = {"type": "tool_use", "id": call.id, "name": call.name, "input": {}}
        return block, {"type": "input_json_delta", "partial_json": json.dumps(call.arguments)}

    @classmethod
    def events(cls, *calls, thinks=False):
        """The calls of one reply. None is its closing text."""
        last = calls[-1]
        usage = {"input_tokens": last.context_tokens if last else 1, "output_tokens": 1}
        message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": "m"}
        blocks = [*([_THINKING] if thinks else []), *map(cls.block, calls)]
        events = [{"type": "message_start", "message": message | {"content": [], "usage": usage}}]
        for index, (block, *deltas) in enumerate(blocks):
            events.append({"type": "content_block_start", "index": index, "content_block": block})
            events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
            events.append({"type": "content_block_stop", "index": index})
        stop = {"stop_reason": "tool_use" if last and last.name else "end_turn"}
        return [*events, {"type": "message_delta", "delta": stop, "usage": usage}, {"type": "message_stop"}]

    @staticmethod
    def results(request):
        blocks = [
            block for turn in request["messages"] if isinstance(turn["content"], list) for block in turn["content"]
        ]
        answers = [block for block in blocks if "tool_use_id" in block]
        return {each["tool_use_id"]: Result(_text(each["content"]), each.get("is_error", False)) for each in answers}

    @classmethod
    def result(cls, request, call):
        return cls.results(request)[call.id]


class Responses:
    """OpenAI's API, which Codex speaks."""

    @staticmethod
    def item(call):
        namespace, _, name = call.name.rpartition("__")
        item = {"type": "function_call", "call_id": call.id, "namespace": namespace, "name": name}
        return item | {"arguments": json.dumps(call.arguments)}

    @classmethod
    def events(cls, call, thinks=False):
        ending = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "done"}]}
        item = cls.item(call) if call and call.name else ending
        return [
            {"type": "response.created", "response": {"id": "r"}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": "r"}},
        ]

    @staticmethod
    def result(request, call):
        (item,) = [item for item in request["input"] if item.get("call_id") == call.id and "output" in item]
        return Result(_text(item["output"]), False)


class ResponsesWithCode(Responses):
    """Codex's code mode, in which its own models call tools from JavaScript."""

    @staticmethod
    def item(call):
        code = f"text((await tools.{call.name}({json.dumps(call.arguments)})).content[0].text)"
        return {"type": "custom_tool_call", "call_id": call.id, "name": "exec", "input": code}


def offered_tools(request):
    added = [item for item in request.get("input", ()) if item.get("type") == "additional_tools"]
    return [tool for holder in (request, *added) for tool in holder.get("tools") or ()]


def _text(content):
    return content if isinstance(content, str) else "\n".join(block.get("text", "") for block in content)


class Model(ThreadingHTTPServer):
    """Each request that offers tools appears in `requests`, and waits for an item of `calls`.

    None ends the turn, and `OVERFLOW` refuses the request. Requests for a summary collect in `summaries`.
    """

    daemon_threads = True

    def __init__(self, api):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.api, self.url = api, f"http://127.0.0.1:{self.server_port}"
        self.requests, self.calls = queue.Queue(), queue.Queue()
        self.summary, self.summaries, self.thinks = _ENDING, [], False
        self.numbers = itertools.count(1)  # for ids, which a resumed conversation must not repeat
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if "count_tokens" in self.path:
            return self._send("application/json", json.dumps({"input_tokens": 1}))
        call = None
        if _ASKS_FOR_SUMMARY.search(json.dumps(request.get("messages", [])[-2:])):
            self.server.summaries.append(request)
            call = ToolCall("", "", {"text": self.server.summary})
        elif offered_tools(request):
            self.server.requests.put(request)
            call = self.server.calls.get()
        if call is OVERFLOW:
            return self._send("application/json", json.dumps({"type": "error", "error": OVERFLOW}), 400)
        answer = self.server.api.events(*call if isinstance(call, list) else [call], thinks=self.server.thinks)
        events = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in answer)
        return self._send("text/event-stream", "".join(events))

    def _send(self, kind, text, status=200):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass
