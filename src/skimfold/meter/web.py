"""Serves the page and its figures to this machine's own browser."""

import json
import re
import secrets
import select
import socket
import socketserver
import sys
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib import resources
from typing import Any
from urllib.parse import parse_qsl

from skimfold.core.errors import SkimError, StoreError
from skimfold.meter.figures import SORT_KEYS, WINDOW_SECONDS, Watcher
from skimfold.store.database import Database
from skimfold.store.ledger import archive

_ADDRESS = "127.0.0.1"
# Another site can point its own name at this address, but cannot send one of these. A tunnel may change the port.
_OWN_HOST = re.compile(r"(?:127\.0\.0\.1|localhost)(?::\d+)?", re.IGNORECASE)
_FILES = {
    "/": ("index.html", "text/html"),
    "/icon.svg": ("icon.svg", "image/svg+xml"),
    "/meter.css": ("meter.css", "text/css"),
    **{f"/{name}.js": (f"{name}.js", "text/javascript") for name in ("meter", "chart", "tables", "format")},
}
_CHOICES = {"window": list(WINDOW_SECONDS), "sort": list(SORT_KEYS), "order": ["desc", "asc"]}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class MeterServer(socketserver.ThreadingTCPServer):
    """Not `HTTPServer`, which looks up the machine's name in DNS as it starts. Port 0 takes any free one."""

    daemon_threads = True
    allow_reuse_address = sys.platform != "win32"  # there it would let two servers share the port
    request_queue_size = 64  # a browser asks for all of the page's files at once

    def __init__(self, ledger: Database, port: int, price_per_mtok: float | None = None) -> None:
        self.ledger, self.watcher = ledger, Watcher(ledger, price_per_mtok)
        self.token = secrets.token_urlsafe(16)  # every user of the machine can reach the port
        try:
            super().__init__((_ADDRESS, port), _Handler)
        except OSError as error:
            raise SkimError(
                f"Cannot listen on {_ADDRESS}:{port}: {error.strerror}. "
                "If a meter is running there, open the address that it printed; otherwise choose another --port."
            ) from None

    @property
    def url(self) -> str:
        return f"http://{_ADDRESS}:{self.server_address[1]}/{self.token}/"


class _Handler(BaseHTTPRequestHandler):
    server: MeterServer
    timeout = 30  # seconds; browsers open spare connections and leave them idle

    def handle(self) -> None:
        try:
            super().handle()
        except StoreError as error:
            self._send(HTTPStatus.SERVICE_UNAVAILABLE, str(error))
        except ConnectionError:  # the tab was closed
            return

    def parse_request(self) -> bool:
        if not super().parse_request():
            return False
        token, slash, rest = self.path[1:].partition("/")
        has_token = slash and secrets.compare_digest(token.encode(), self.server.token.encode())
        if not has_token or not _OWN_HOST.fullmatch(self.headers.get("Host", "")):
            self._send(HTTPStatus.FORBIDDEN, "Open the whole address that `skimfold meter` last printed.")
            return False
        self.path = f"/{rest}"
        return True

    def do_GET(self) -> None:
        path, _, query = self.path.partition("?")
        if path == "/figures.json":
            self._send_figures(dict(parse_qsl(query)))
        elif path in _FILES:
            name, kind = _FILES[path]
            self._send(HTTPStatus.OK, (resources.files(__package__) / "page" / name).read_text("utf-8"), kind)
        else:
            self._send(HTTPStatus.NOT_FOUND, "No such page.")

    def do_POST(self) -> None:
        # Browsers name the sender of every POST, and no page can forge that.
        if self.headers.get("Origin") != f"http://{self.headers['Host']}":
            self._send(HTTPStatus.FORBIDDEN, "Only the meter's own page may do that. Try: skimfold meter --clear")
        elif self.path != "/clear":
            self._send(HTTPStatus.NOT_FOUND, "No such action.")
        elif not self._has_hung_up():
            self._send(HTTPStatus.OK, json.dumps({"archived": archive(self.server.ledger)}), "application/json")

    def _has_hung_up(self) -> bool:
        """A request waits while the meter is suspended. If the page gave up on it, it said that nothing was done."""
        readable, _, _ = select.select([self.connection], [], [], 0)
        return bool(readable) and not self.connection.recv(1, socket.MSG_PEEK)

    def log_message(self, format: str, *args: Any) -> None:
        """The page asks every second, which would flood the terminal."""

    def _send_figures(self, query: dict[str, str]) -> None:
        chosen = {name: query[name] for name in _CHOICES if name in query}
        if wrong := next((name for name, value in chosen.items() if value not in _CHOICES[name]), None):
            self._send(HTTPStatus.BAD_REQUEST, f"{wrong} must be one of: {', '.join(_CHOICES[wrong])}.")
            return
        if not re.fullmatch(r"[1-9][0-9]{0,8}", page := query.get("page", "1")):
            self._send(HTTPStatus.BAD_REQUEST, "page must be a whole number from 1.")
            return
        ascending = chosen.pop("order", "desc") == "asc"
        figures = self.server.watcher.figures(
            **chosen, ascending=ascending, page=int(page), session=query.get("session")
        )
        self._send(HTTPStatus.OK, json.dumps(figures), "application/json")

    def _send(self, status: HTTPStatus, text: str, kind: str = "text/plain") -> None:
        body = text.encode(errors="replace")
        self.send_response(status)
        for name, value in {**_HEADERS, "Content-Type": f"{kind}; charset=utf-8", "Content-Length": len(body)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)
