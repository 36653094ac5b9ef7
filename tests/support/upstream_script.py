"""A stdio MCP server of the handshake era that misbehaves on request. It imports no SDK, so it starts at once.

TOOLS names a JSON file with more tools, LOG a file for what happens, and MANNER how it starts and stops.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

MANNER = os.environ.get("MANNER", "")
PAGE = 4
NAMED = {"type": "object", "properties": {"who": {"type": "string"}}, "required": ["who"]}
TOOLS = [
    {"name": "hello", "description": "Salute a person", "inputSchema": NAMED, "annotations": {"readOnlyHint": True}},
    *(
        {"name": name, "description": description, "inputSchema": {"type": "object"}}
        for name, description in {
            "reply": "Send back the given result",
            "whereabouts": "Tell the process id, folder, arguments and variables",
            "dawdle": "Take some seconds, with or without progress",
            "die": "Exit in the middle of a call",
            "learn": "Add a tool to the list",
            "spawn": "Start a process of its own",
        }.items()
    ),
]
writing = threading.Lock()


def send(**message):
    write(json.dumps({"jsonrpc": "2.0", **message}))


def write(line):
    with writing:
        sys.stdout.buffer.write(line.encode() + b"\n")
        sys.stdout.buffer.flush()


def log(event):
    with open(os.environ.get("LOG", os.devnull), "a", encoding="utf-8") as file:
        print(event, file=file)


def list_tools(id, cursor):
    """The file's tools are the last page, spliced in as text: some are beyond any parser."""
    start, more = int(cursor or 0), os.environ.get("TOOLS")
    if MANNER == "blank-cursor":
        page = {"tools": TOOLS[:PAGE], "nextCursor": ""} if cursor is None else {"tools": TOOLS[PAGE:]}
        return send(id=id, result=page)
    if MANNER == "blank-end" or (MANNER == "blank-end-refused" and cursor is None):
        return send(id=id, result={"tools": TOOLS, "nextCursor": ""})
    if MANNER == "blank-end-refused":
        return send(id=id, error={"code": -32602, "message": "Invalid cursor"})
    if start >= len(TOOLS):
        page = Path(more).read_text(encoding="utf-8") if more else "[]"
        return write(f'{{"jsonrpc": "2.0", "id": {json.dumps(id)}, "result": {{"tools": {page}}}}}')
    following = "0" if MANNER == "circling" and start else str(start + PAGE)
    return send(id=id, result={"tools": TOOLS[start : start + PAGE], "nextCursor": following})


def call(id, name, arguments, meta):
    log(f"call {name}")
    text = f"ran {name}"
    if name == "reply":
        return send(id=id, **arguments)
    if name == "hello":
        if not isinstance(arguments["who"], str):
            return send(id=id, error={"code": -32602, "message": "who is no string"})
        text = f"hello {arguments['who']}"
    elif name == "whereabouts":
        facts = {"pid": os.getpid(), "cwd": os.getcwd(), "args": sys.argv[1:], "env": dict(os.environ), "meta": meta}
        text = json.dumps(facts)
    elif name == "dawdle":
        for step in range(arguments["steps"]):
            time.sleep(arguments["pause"])
            if arguments.get("progress"):
                send(method="notifications/progress", params={"progressToken": meta["progressToken"], "progress": step})
    elif name == "die":
        print(f"panic: bad key {os.environ.get('API_KEY')}", file=sys.stderr, flush=True)
        os._exit(3)
    elif name == "learn":
        TOOLS.insert(0, {"inputSchema": {"type": "object"}, **arguments})
        send(method="notifications/tools/list_changed")
    elif name == "spawn":
        text = str(subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"]).pid)
    return send(id=id, result={"content": [{"type": "text", "text": text}]})


def answer(id, method, params):
    if method == "initialize":
        info = {"name": os.environ.get("NAME", "scripted"), "version": "1"}
        send(id=id, result={"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": info})
    elif method == "tools/list":
        list_tools(id, params.get("cursor"))
    elif method == "tools/call":
        details = (id, params["name"], params["arguments"], params.get("_meta", {}))
        threading.Thread(target=call, args=details, daemon=True).start()
    elif method == "notifications/cancelled":
        log("cancelled")
    elif method == "server/discover" and MANNER == "brittle":
        sys.exit(1)
    elif id is not None:
        send(id=id, error={"code": -32601, "message": "No such method"})


def main():
    log("started")
    if MANNER == "broken":
        sys.exit("cannot find module 'left-pad'")
    if MANNER == "clinging":
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
    write("a banner on the wrong stream")
    for line in sys.stdin.buffer:
        request = json.loads(line)
        if MANNER != "silent":
            answer(request.get("id"), request.get("method"), request.get("params") or {})
    time.sleep(60 if MANNER == "clinging" else 0)


if __name__ == "__main__":
    main()
