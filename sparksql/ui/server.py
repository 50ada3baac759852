"""Serves the pages and their JSON on loopback, to whoever has the token."""

from __future__ import annotations

import contextlib
import hmac
import json
import re
import secrets
import socket
import socketserver
import sys
import threading
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from importlib import resources
from typing import Any

from sparksql.core.runtime import Runtime
from sparksql.settings import ui
from sparksql.ui.reports import Reports
from sparksql.ui.streams import StreamLog

_HOST = "127.0.0.1"
_MOST_CONNECTIONS = 64
_IDLE_SECONDS = 10
# Any port will do, since a tunnel may have its own. Another name means that some site has pointed its name at us.
_OWN_NAME = re.compile(r"(?:127\.0\.0\.1|localhost|\[::1\])(?::\d{1,5})?", re.IGNORECASE)
_API = re.compile(r"api/([a-z]+)(?:/(\d{1,18})(/cancel)?)?", re.ASCII)
_CONTENT_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = _IDLE_SECONDS
    server_version, sys_version = "sparksql", ""

    def _answer(self) -> None:
        token, slash, path = self.path.partition("?")[0].removeprefix("/").partition("/")
        if not _OWN_NAME.fullmatch(self.headers.get("Host", "")):
            self._refuse(HTTPStatus.FORBIDDEN, "Only requests for 127.0.0.1 or localhost are answered.")
        elif not hmac.compare_digest(token.encode(), self.server.token.encode()):
            self._refuse(HTTPStatus.FORBIDDEN, "Use the whole URL that the application printed, or sc.uiWebUrl.")
        elif not slash:
            self._send(HTTPStatus.FOUND, "text/plain", b"", Location=f"/{token}/")
        else:
            self._route(path or "index.html")

    do_GET = do_POST = _answer

    def _route(self, path: str) -> None:
        match, reports = _API.fullmatch(path), self.server.reports
        kind, number, cancels = match.groups() if match else (None, None, None)
        method = "POST" if cancels else "GET"
        if self.command != method:
            self._refuse(HTTPStatus.METHOD_NOT_ALLOWED, f"This takes only {method}.", Allow=method)
        elif path in self.server.files:
            self._send(HTTPStatus.OK, _CONTENT_TYPES[path.rpartition(".")[2]], self.server.files[path])
        elif kind is None or kind not in (reports.cancels if cancels else reports.details if number else reports.lists):
            self._refuse(HTTPStatus.NOT_FOUND, "There is no such page.")
        elif number is None:
            self._send_json(HTTPStatus.OK, reports.lists[kind]())
        elif cancels and not reports.can_cancel:
            self._refuse(HTTPStatus.FORBIDDEN, f"{ui.KILL_ENABLED.key} is false.")
        elif (found := (reports.cancels if cancels else reports.details)[kind](int(number))) is None:
            self._refuse(HTTPStatus.NOT_FOUND, f"Number {number} is not among the {kind} that are remembered.")
        else:
            self._send_json(HTTPStatus.OK, found)

    def _refuse(self, status: HTTPStatus, reason: str, **headers: str) -> None:
        self._send_json(status, {"error": reason}, **headers)

    def _send_json(self, status: HTTPStatus, value: object, **headers: str) -> None:
        self._send(status, "application/json", json.dumps(value).encode(), **headers)

    def _send(self, status: HTTPStatus, content_type: str, body: bytes, **headers: str) -> None:
        self.send_response(status)
        headers |= {"Content-Type": f"{content_type}; charset=utf-8", "Content-Length": str(len(body))}
        for name, value in (_HEADERS | headers).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """A log would put the token, and noise, on the user's terminal."""


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = _MOST_CONNECTIONS

    def __init__(self, port: int, reports: Reports) -> None:
        super().__init__((_HOST, port), _Handler)
        self.token, self.reports = secrets.token_hex(16), reports
        folder = resources.files("sparksql.ui") / "static"
        self.files = {file.name: file.read_bytes() for file in folder.iterdir()}
        self._connections: set[object] = set()

    def verify_request(self, request: Any, client_address: Any) -> bool:
        self._connections.add(request)
        return len(self._connections) <= _MOST_CONNECTIONS

    def close_request(self, request: Any) -> None:
        self._connections.discard(request)
        super().close_request(request)

    def handle_error(self, request: Any, client_address: Any) -> None:
        if not isinstance(sys.exception(), OSError):  # which is a browser that has gone
            super().handle_error(request, client_address)


class WebUI:
    def __init__(self, runtime: Runtime) -> None:
        reports = Reports(runtime)
        try:
            self._server = _Server(runtime.settings[ui.PORT], reports)
        except OSError:
            self._server = _Server(0, reports)
        self.running, self.streams = reports.queries.running, StreamLog(runtime.settings)
        reports.lists["streams"], reports.details["streams"] = self.streams.all, self.streams.one
        self.url = f"http://{_HOST}:{self._server.server_address[1]}/{self._server.token}/"
        self._is_stopping = False
        self._thread = threading.Thread(target=self._serve, name="sparksql-ui", daemon=True)
        self._thread.start()

    def _serve(self) -> None:
        """Unlike `serve_forever`, it does not poll, and it ends at once."""
        with self._server:
            while not self._is_stopping:
                self._server.handle_request()

    def stop(self) -> None:
        if not self._is_stopping:
            self._is_stopping = True
            with contextlib.suppress(OSError):
                socket.create_connection((_HOST, self._server.server_address[1]), timeout=1).close()
            self._thread.join(timeout=1)
