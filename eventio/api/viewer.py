"""`view`, and the running server that it gives."""

from __future__ import annotations

import errno
import ipaddress
import math
import socket
import threading
import urllib.parse
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from eventio.counts import checked_count, checked_number
from eventio.errors import InputError
from eventio.lazy import require
from eventio.loading.loader import Loader
from eventio.loading.options import Paths, ReadKeywords, ReadOptions, takes_read_keywords
from eventio.model.selection import NameFilter, Names
from eventio.pickling import public
from eventio.queries.axes import is_tag
from eventio.queries.conditions import Where, names_in
from eventio.queries.grouping import By
from eventio.queries.smoothing import check_weight
from eventio.queries.statistics import Band, check_band
from eventio.showing.charts import Drawing
from eventio.showing.viewer import notebook
from eventio.showing.viewer.access import Access, can_tell_users
from eventio.showing.viewer.choice import Choice
from eventio.showing.viewer.live_logs import LiveLogs

if TYPE_CHECKING:
    from typing_extensions import Unpack

DEFAULT_HOST, DEFAULT_PORT, DEFAULT_POINTS = "127.0.0.1", 6006, 1000


@public
class Viewer:
    """A TensorBoard that runs at `url`, on threads of this process, until `close`."""

    def __init__(self, url: str, server: Any, logs: LiveLogs, *, is_on_loopback: bool) -> None:
        self.url, self._server, self._logs = url, server, logs
        self._is_on_loopback = is_on_loopback
        threading.Thread(target=server.serve_forever, name="eventio-server", daemon=True).start()

    def wait_until_loaded(self, timeout: float | None = None) -> bool:
        """Wait until all that the logs held at the start has been read.

        Return True, or False if `timeout` seconds pass first.
        """
        if timeout is not None:
            seconds = checked_number("timeout", timeout, -math.inf)
            timeout = min(max(seconds, 0), threading.TIMEOUT_MAX)
        return self._logs.loaded.wait(timeout)

    def close(self) -> None:
        """Stop the server."""
        self._logs.close()
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self) -> Viewer:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Viewer({self.url!r})"

    def _repr_html_(self) -> str:
        return notebook.frame(self.url, is_on_loopback=self._is_on_loopback)


@takes_read_keywords()
def view(
    path: Paths,
    *,
    host: str = DEFAULT_HOST,
    port: int = 0,
    allow_hosts: str | Iterable[str] = (),
    share: bool = False,
    path_prefix: str = "",
    where: Where = None,
    top: int | None = None,
    minimize: Names = (),
    maximize: Names = (),
    by: By = None,
    band: Band | None = None,
    x: str = "step",
    smooth: float | None = None,
    pin: Names = None,
    points: int = DEFAULT_POINTS,
    **keywords: Unpack[ReadKeywords],
) -> Viewer:
    """Start TensorBoard on some logs, and return a `Viewer` at once. It needs the `view` extra.

    - `host` and `port` say where it listens. Port 0 is any free one.
    - `share` lets the machine's other users in. Without it, a server on loopback answers only you
      and root, on Linux.
    - `path_prefix` and `allow_hosts` are for serving behind a proxy: its path, and further host
      names to answer to.
    - `where` and `top` choose trainings, as in `ScalarTable.select`.
    - `minimize` and `maximize` put a tag's best value into the table of hyperparameters.
    - `by` and `band` add each group's mean as a run.
    - `x` is the axis along which scalars are drawn.
    - `smooth` and `pin` set the smoothing and the pinned tags with which the page opens.
    - `points` is how many evenly spaced points of a curve are served, besides all that stand out.
      With 0, every point is served.

    The other arguments are those of `load_scalars`.
    """
    port = checked_count("port", port, 0, 65535)
    if (points := checked_count("points", points, 0)) == 1:
        raise InputError("points is 1; use a count from 2 up, or 0 for all")
    if band is not None:
        check_band(band)
    if smooth is not None:
        check_weight(smooth)
    require("tensorboard", "view")

    choice, prefix = (
        Choice(where, top, minimize, maximize, by),
        f"/{path_prefix.strip('/')}".rstrip("/"),
    )
    pins, tags = (
        None if pin is None else NameFilter(pin, "pin"),
        NameFilter(keywords.get("tags"), "tags"),
    )
    if not tags.everything:
        ranked = (
            name for names in (minimize, maximize) for name in NameFilter(names or (), "tags").given
        )
        keywords["tags"] = [*tags.given, *ranked, *([x] if is_tag(x) else [])]
    options = ReadOptions.of(path, keywords, whole_trainings=True)
    asked = options.selection
    if not tags.everything:  # a name in `where` may be a tag, and is no mistake if it is not
        keywords["tags"] = [*asked.tags.given, *names_in(where)]
        options = ReadOptions.of(path, keywords, whole_trainings=True)
    logs = LiveLogs(Loader(options, refreshable=True), Drawing(by, band, x), choice, asked)
    with _listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        bound = ipaddress.ip_address(address)
        names = [allow_hosts] if isinstance(allow_hosts, str) else list(allow_hosts)
        access = Access(
            hosts=_known_hosts(host, port, names, is_on_loopback=bound.is_loopback),
            owner_only=bound.is_loopback and not share and can_tell_users(listener),
            expects_proxy=bool(prefix) and not names,
        )
        logs.start()
        try:
            from eventio.showing.viewer.application import application
            from eventio.showing.viewer.server import Opening, ViewerApp, make_server

            tensorboard, opening = application(logs, points), Opening(smooth, pins)
            app = ViewerApp(tensorboard, logs, access, opening, prefix, samples=points > 0)
            server = make_server(listener, app)
        except BaseException:
            logs.close()
            raise
    name = socket.gethostname() if bound.is_unspecified else f"[{host}]" if ":" in host else host
    url = f"http://{name}:{port}{urllib.parse.quote(prefix)}/"
    return Viewer(url, server, logs, is_on_loopback=bound.is_loopback)


def _known_hosts(
    host: str, port: int, allowed: list[str], *, is_on_loopback: bool
) -> set[str] | None:
    """Return the names that the viewer answers to beside loopback's, or None for any."""
    of_proxy = notebook.proxy_hosts(port)
    if not allowed and (of_proxy is None or not is_on_loopback):
        return None
    return {name.lower() for name in (host, *allowed, *(of_proxy or ()))}


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise InputError(f"port {port} is in use; name another, or 0 for a free one") from None
        raise InputError(f"cannot listen on {host!r}, port {port}: {error}") from None
