"""The HTTP server in front of TensorBoard's application."""

from __future__ import annotations

import importlib.resources
import json
import socket
import urllib.parse
from dataclasses import dataclass
from typing import Any

from werkzeug import serving
from werkzeug.wrappers import Request, Response

from eventio.model.selection import NameFilter
from eventio.showing.viewer.access import Access
from eventio.showing.viewer.live_logs import LiveLogs
from eventio.showing.viewer.provider import unsampled

_FIRST_WAIT = 2  # seconds, so that small logs open with all their tabs
_PINNABLE = "scalars", "histograms"
_MOST_PINS = 30  # which must fit into an address


@dataclass(frozen=True, slots=True)
class Opening:
    """How the page opens: with its smoothing set, and the cards of some tags pinned."""

    smooth: float | None
    pins: NameFilter | None

    def query(self, logs: LiveLogs) -> dict[str, str]:
        query = {} if self.smooth is None else {"smoothing": f"{self.smooth:g}"}
        if self.pins and (cards := self._cards(self.pins, logs)):
            query["pinnedCards"] = json.dumps(cards[:_MOST_PINS], separators=(",", ":"))
        return query

    @staticmethod
    def _cards(pins: NameFilter, logs: LiveLogs) -> list[dict[str, str]]:
        """Return a card for each scalar that is named, and for each run's histogram."""
        cards = {}
        for run, served in logs.served.items():
            for plugin in _PINNABLE:
                for tag in filter(pins, served.labels(plugin)):
                    of_run = {} if plugin == "scalars" else {"runId": f"defaultExperimentId/{run}"}
                    cards[(tag, *of_run.values())] = {"plugin": plugin, "tag": tag, **of_run}
        return [cards[key] for key in sorted(cards)]


@dataclass(frozen=True, slots=True)
class ViewerApp:
    """Decides who is answered, serves under a prefix, and makes the page follow the logs."""

    tensorboard: Any
    logs: LiveLogs
    access: Access
    opening: Opening
    path_prefix: str
    samples: bool

    def __call__(self, environ: dict[str, Any], start_response: Any) -> Any:
        return self._answer(environ)(environ, start_response)

    def _answer(self, environ: dict[str, Any]) -> Any:
        request = Request(environ)
        if refusal := self.access.refusal(dict(request.headers), environ["werkzeug.socket"]):
            return Response(refusal, 403)
        if not request.path.startswith(f"{self.path_prefix}/"):
            if request.path in ("/", self.path_prefix):
                return _redirect(f"{urllib.parse.quote(self.path_prefix)}/")
            return Response(f"This viewer is under {self.path_prefix}/\n", 404)
        prefix = self.path_prefix.encode().decode("latin-1")  # as WSGI has a path
        environ |= {"SCRIPT_NAME": prefix, "PATH_INFO": environ["PATH_INFO"][len(prefix) :]}
        return self._route(Request(environ))

    def _route(self, request: Request) -> Any:
        if request.path == "/":
            return self._page(request)
        if request.path == "/eventio/edition":
            state = {"edition": self.logs.edition, "loading": not self.logs.loaded.is_set()}
            headers = {"Cache-Control": "no-store"}
            return Response(json.dumps(state), mimetype="application/json", headers=headers)
        if request.path == "/eventio/page.js":
            script = importlib.resources.files(__package__) / "page.js"
            return Response(script.read_bytes(), mimetype="text/javascript")
        unsampled.set(not self.samples or _is_download(request))
        return self.tensorboard

    def _page(self, request: Request) -> Response:
        is_loading = not self.logs.loaded.wait(_FIRST_WAIT)
        wanted = self.opening.query(self.logs)
        if wanted and not wanted.keys() & request.args.keys():
            return _redirect(f"?{urllib.parse.urlencode(request.args.to_dict() | wanted)}")
        state = f'data-edition="{self.logs.edition}" data-loading="{json.dumps(is_loading)}"'
        request.environ.pop("HTTP_ACCEPT_ENCODING", None)
        page = Response.from_app(self.tensorboard, request.environ, buffered=True)
        page.data += f'<script src="eventio/page.js" {state}></script>'.encode()
        return page


def _redirect(location: str) -> Response:
    """The location stays relative, since a proxy may have another host and path."""
    return Response(status=302, headers={"Location": location})


def _is_download(request: Request) -> bool:
    """Whether a link was followed. Under a host name, only `Accept` tells that."""
    return (
        request.args.get("format") in ("csv", "json")
        or request.headers.get("Sec-Fetch-Mode") == "navigate"
        or "text/html" in request.headers.get("Accept", "")
    )


class _QuietHandler(serving.WSGIRequestHandler):
    def log_request(self, code: Any = "-", size: Any = "-") -> None:
        pass


def make_server(listener: socket.socket, app: ViewerApp) -> serving.BaseWSGIServer:
    """Make a server on a bound socket, since Werkzeug would print and exit on a port in use."""
    host, port = listener.getsockname()[:2]
    return serving.make_server(
        host, port, app, threaded=True, request_handler=_QuietHandler, fd=listener.fileno()
    )
