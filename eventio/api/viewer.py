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
from concurrent.futures import Executor
from typing import Any

from eventio.errors import InputError, OnDamage
from eventio.lazy import require
from eventio.limits import DEFAULT_LIMITS, Limits
from eventio.loading.cache import CacheFolder
from eventio.loading.indexer import Request, Resume
from eventio.loading.loader import Tree
from eventio.loading.paths import Paths
from eventio.model.selection import Names, Selection
from eventio.queries.grouping import By
from eventio.queries.statistics import BAND_NAMES, Band
from eventio.showing.viewer.groups import Grouping
from eventio.showing.viewer.library import Library
from eventio.storage import StorageOptions
from eventio.text import describe, no_such

DEFAULT_HOST, DEFAULT_PORT, DEFAULT_POINTS = "127.0.0.1", 6006, 1000


class Viewer:
    """A TensorBoard that runs at `url`, on threads of this process, until `close`."""

    def __init__(self, url: str, server: Any, library: Library) -> None:
        self.url, self._server, self._library = url, server, library
        threading.Thread(target=server.serve_forever, name="eventio-server", daemon=True).start()

    def wait_until_loaded(self, timeout: float | None = None) -> bool:
        """Whether all that the logs held at the start has been read."""
        return self._library.loaded.wait(timeout)

    def close(self) -> None:
        self._library.close()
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


def view(
    path: Paths,
    *,
    host: str = DEFAULT_HOST,
    port: int = 0,
    allow_hosts: str | Iterable[str] = (),
    by: By = None,
    band: Band | None = None,
    points: int = DEFAULT_POINTS,
    runs: Names = None,
    tags: Names = None,
    steps: range | None = None,
    resume: Resume = "latest",
    on_damage: OnDamage = "warn",
    executor: Executor | None = None,
    limits: Limits = DEFAULT_LIMITS,
    storage_options: StorageOptions = None,
    cache: CacheFolder = None,
) -> Viewer:
    """Start TensorBoard on some logs, and return at once. It needs the `view` extra.

    `by` and `band` add each group's mean as a run. A curve is served as `points` even ones and all
    that stand out; 0 samples nothing. Port 0 is a free one. The rest is as for `Logs`.
    """
    if not isinstance(points, int) or points < 0 or points == 1:
        raise InputError(f"points is {describe(points)}; use a count from 2 up, or 0 for all")
    if band is not None and band not in BAND_NAMES:
        raise InputError(no_such("band", str(band), BAND_NAMES))
    if band == "ci95":
        require("scipy.special", "stats")
    require("tensorboard", "view")

    request = Request(Selection(runs, tags, None, steps), limits, resume, refreshable=True)
    tree = Tree(path, request, on_damage, executor, storage_options, cache)
    library = Library(tree, Grouping(by, band or "std") if by is not None or band else None)
    with _listen(host, port) as listener:
        address, port = listener.getsockname()[:2]
        bound = ipaddress.ip_address(address)
        names = [allow_hosts] if isinstance(allow_hosts, str) else list(allow_hosts)
        welcome = {name.lower() for name in (host, *names)} if bound.is_loopback or names else None
        library.start()
        try:
            from eventio.showing.viewer.application import application
            from eventio.showing.viewer.server import Gate, make_server

            gate = Gate(application(library, points), library, welcome, samples=points > 0)
            server = make_server(listener, gate)
        except BaseException:
            library.close()
            raise
    name = socket.gethostname() if bound.is_unspecified else f"[{host}]" if ":" in host else host
    return Viewer(f"http://{name}:{port}/", server, library)


def do_without_tensorflow() -> None:
    """Only for a process of our own: `tf.summary` would fail in it from then on."""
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
