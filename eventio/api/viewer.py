"""`view`, and the running server that it gives."""

from __future__ import annotations

import errno
import html
import ipaddress
import socket
import sys
import threading
import types
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from eventio.errors import InputError
from eventio.lazy import require
from eventio.loading.loader import Loader
from eventio.loading.options import Paths, ReadKeywords, ReadOptions, takes_read_keywords
from eventio.pickling import public
from eventio.queries.grouping import By
from eventio.queries.statistics import Band, check_band
from eventio.showing.charts import Drawing
from eventio.showing.viewer.live_logs import LiveLogs
from eventio.text import describe

if TYPE_CHECKING:
    from typing_extensions import Unpack

DEFAULT_HOST, DEFAULT_PORT, DEFAULT_POINTS = "127.0.0.1", 6006, 1000


@public
class Viewer:
    """A TensorBoard that runs at `url`, on threads of this process, until `close`."""

    def __init__(self, url: str, server: Any, logs: LiveLogs) -> None:
        self.url, self._server, self._logs = url, server, logs
        threading.Thread(target=server.serve_forever, name="eventio-server", daemon=True).start()

    def wait_until_loaded(self, timeout: float | None = None) -> bool:
        """Whether all that the logs held at the start has been read."""
        return self._logs.loaded.wait(timeout)

    def close(self) -> None:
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
        return f'<iframe src="{html.escape(self.url)}" width="100%" height="800"></iframe>'


@takes_read_keywords()
def view(
    path: Paths,
    *,
    host: str = DEFAULT_HOST,
    port: int = 0,
    allow_hosts: str | Iterable[str] = (),
    by: By = None,
    band: Band | None = None,
    points: int = DEFAULT_POINTS,
    **keywords: Unpack[ReadKeywords],
) -> Viewer:
    """Start TensorBoard on some logs, and return at once. It needs the `view` extra.

    `by` and `band` add each group's mean as a run. A curve is served as `points` even ones and all
    that stand out; 0 samples nothing. Port 0 is a free one. The rest is as for `Logs`.
    """
    if not isinstance(points, int) or points < 0 or points == 1:
        raise InputError(f"points is {describe(points)}; use a count from 2 up, or 0 for all")
    if band is not None:
        check_band(band)
    require("tensorboard", "view")

    options = ReadOptions.of(path, keywords, whole_trainings=True)
    logs = LiveLogs(Loader(options, refreshable=True), Drawing(by, band))
    with _listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        bound = ipaddress.ip_address(address)
        names = [allow_hosts] if isinstance(allow_hosts, str) else list(allow_hosts)
        welcome = {name.lower() for name in (host, *names)} if bound.is_loopback or names else None
        logs.start()
        try:
            from eventio.showing.viewer.application import application
            from eventio.showing.viewer.server import ViewerApp, make_server

            app = ViewerApp(application(logs, points), logs, welcome, samples=points > 0)
            server = make_server(listener, app)
        except BaseException:
            logs.close()
            raise
    name = socket.gethostname() if bound.is_unspecified else f"[{host}]" if ":" in host else host
    return Viewer(f"http://{name}:{port}/", server, logs)


def do_without_tensorflow() -> None:
    """Keep TensorBoard from loading TensorFlow. `tf.summary` fails in this process from then on."""
    if "tensorflow" not in sys.modules:  # TensorBoard takes this module as the word
        sys.modules.setdefault("tensorboard.compat.notf", types.ModuleType("notf"))


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, OverflowError, TypeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise InputError(f"port {port} is in use; name another, or 0 for a free one") from None
        raise InputError(f"cannot listen on {host!r}, port {port}: {error}") from None
