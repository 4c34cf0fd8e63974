"""The HTTP server in front of TensorBoard's application."""

from __future__ import annotations

import contextlib
import importlib.resources
import ipaddress
import json
import socket
import urllib.parse
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from werkzeug import serving
from werkzeug.wrappers import Request, Response

from eventio.showing.viewer.live_logs import LiveLogs
from eventio.showing.viewer.provider import unsampled

_FOREIGN = (
    "This viewer answers only to localhost, since a web page could otherwise read the logs.\n"
    "Behind a proxy, name its host with --allow-host.\n"
)


@dataclass(frozen=True, slots=True)
class ViewerApp:
    """Checks the Host header if `hosts` is given, and makes the page follow the logs."""

    tensorboard: Any
    logs: LiveLogs
    hosts: Collection[str] | None
    samples: bool

    def __call__(self, environ: dict[str, Any], start_response: Any) -> Any:
        return self._answer(Request(environ))(environ, start_response)

    def _answer(self, request: Request) -> Any:
        if not self._is_welcome(request.headers.get("Host", "")):
            return Response(_FOREIGN, 403)
        loading = not self.logs.loaded.is_set()
        if request.path == "/eventio/edition":
            state = json.dumps({"edition": self.logs.edition, "loading": loading})
            return Response(
                state, mimetype="application/json", headers={"Cache-Control": "no-store"}
            )
        if request.path == "/eventio/reload.js":
            script = importlib.resources.files(__package__) / "reload.js"
            return Response(script.read_bytes(), mimetype="text/javascript")
        if request.path == "/":
            state = f'data-edition="{self.logs.edition}" data-loading="{json.dumps(loading)}"'
            request.environ.pop("HTTP_ACCEPT_ENCODING", None)
            page = Response.from_app(self.tensorboard, request.environ, buffered=True)
            page.data += f'<script src="eventio/reload.js" {state}></script>'.encode()
            return page
        is_link = request.headers.get("Sec-Fetch-Mode") == "navigate"  # as for a JSON download
        unsampled.set(not self.samples or is_link or request.args.get("format") in ("csv", "json"))
        return self.tensorboard

    def _is_welcome(self, header: str) -> bool:
        """Return whether a Host header is allowed. Any port is, since ssh may forward another."""
        if self.hosts is None:
            return True
        with contextlib.suppress(ValueError):
            name = urllib.parse.urlsplit(f"//{header}").hostname or ""
            if name in self.hosts or name.rpartition(".")[2] == "localhost":
                return True
            return ipaddress.ip_address(name).is_loopback
        return False


class _QuietHandler(serving.WSGIRequestHandler):
    def log_request(self, code: Any = "-", size: Any = "-") -> None:
        pass


def make_server(listener: socket.socket, app: ViewerApp) -> serving.BaseWSGIServer:
    """Make a server on a bound socket, since Werkzeug would print and exit on a port in use."""
    host, port = listener.getsockname()[:2]
    return serving.make_server(
        host, port, app, threaded=True, request_handler=_QuietHandler, fd=listener.fileno()
    )
