"""Serves the page to a browser on this computer, and carries its messages over HTTP.

It listens only on the loopback address, and answers only requests that have the token in the printed URL.
"""

import hmac
import secrets
import sys
import threading
import webbrowser
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

from .session import LONGEST_MESSAGE, Sessions, page


class Server(ThreadingHTTPServer):
    """Serves the page at `url`. With port 0, it takes any port that is free."""

    allow_reuse_address = sys.platform != "win32"  # On Windows it would let two servers have one port.

    def __init__(self, sessions: Sessions, port: int = 0) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.sessions, self.token, self.page = sessions, secrets.token_urlsafe(24), page("served.js", "'self'").encode()
        self.hosts = {f"{name}:{self.server_address[1]}".removesuffix(":80") for name in ("127.0.0.1", "localhost")}
        self.url = f"http://127.0.0.1:{self.server_address[1]}/?token={self.token}"

    def run(self, opens_browser: bool) -> None:
        """Print the URL, and answer until Ctrl-C."""
        with self, suppress(KeyboardInterrupt):
            print(self.url, flush=True)
            print("The playground is at that address. Press Ctrl-C to stop.", file=sys.stderr, flush=True)
            if opens_browser:  # A browser that runs in the terminal does not return until it is closed.
                threading.Thread(target=webbrowser.open, args=[self.url], daemon=True).start()
            self.serve_forever(0.1)
        self.sessions.close()

    def handle_error(self, request: object, client_address: object) -> None:
        """Report an error, unless it is only that a tab closed in the middle of a reply."""
        if not isinstance(sys.exception(), ConnectionError | TimeoutError):
            super().handle_error(request, client_address)  # type: ignore[arg-type]


class _Handler(BaseHTTPRequestHandler):
    server: Server
    protocol_version, disable_nagle_algorithm, timeout = "HTTP/1.1", True, 60

    def do_GET(self) -> None:
        if self._is_allowed("/"):
            self._send(HTTPStatus.OK, self.server.page, "text/html")

    def do_POST(self) -> None:
        if not self._is_allowed("/message"):
            return
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or len(length) > 9 or int(length) > LONGEST_MESSAGE:
            return self._refuse(
                HTTPStatus.REQUEST_ENTITY_TOO_LARGE, "The message is too long, or does not give its length."
            )
        self._send(
            HTTPStatus.OK, self.server.sessions.answer(self.rfile.read(int(length))).encode(), "application/json"
        )

    def _is_allowed(self, path: str) -> bool:
        """Whether the request may be answered. If not, this sends the refusal.

        The check of the host stops a site that points its own name at this computer. That of the origin stops the rest.
        """
        host, address = self.headers.get("Host"), urlsplit(self.path)
        token = parse_qs(address.query).get("token", [""])[0]
        if host not in self.server.hosts or self.headers.get("Origin", f"http://{host}") != f"http://{host}":
            self._refuse(HTTPStatus.FORBIDDEN, "The playground answers only its own page, on this machine.")
        elif not hmac.compare_digest(token.encode(), self.server.token.encode()):
            self._refuse(HTTPStatus.FORBIDDEN, "The token is wrong. Open the whole URL that the playground printed.")
        elif address.path != path:
            self._refuse(HTTPStatus.NOT_FOUND, "There is nothing here.")
        else:
            return True
        return False

    def _refuse(self, status: HTTPStatus, reason: str) -> None:
        self.close_connection = True  # The request's body has not been read.
        self._send(status, reason.encode(), "text/plain")

    def _send(self, status: HTTPStatus, body: bytes, kind: str) -> None:
        self.send_response(status)
        headers = {
            "Content-Type": f"{kind}; charset=utf-8",
            "Content-Length": str(len(body)),
            "Cache-Control": "no-store",
            "Referrer-Policy": "same-origin",
            "X-Content-Type-Options": "nosniff",
            "X-Frame-Options": "DENY",
        }
        if self.close_connection:
            headers["Connection"] = "close"
        for header in headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *arguments: object) -> None:
        """Log nothing, since there are thirty requests a second and each has the token."""
