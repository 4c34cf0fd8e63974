"""What a URL such as `simplecache::s3://bucket/runs` asks for: local copies of remote files.

fsspec's caching layers know a copy by its path, so they go on serving it after the file has
changed, as a log does all the time. They also read a name as a glob when they write. So eventio
takes them out of the URL, talks to the store itself, and keeps copies that are known by version.
"""

from __future__ import annotations

import contextlib
import inspect
import os
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from eventio.errors import InputError
from eventio.lazy import require
from eventio.storage.base import RANGE_SIZE, File
from eventio.text import digest

Fetch = Callable[[File, int, int], bytes]  # given an offset and a size

_LAYERS = "simplecache", "filecache", "blockcache", "cached"


def without_caching_layers(
    url: str, options: Mapping[str, Any]
) -> tuple[str, dict[str, Any], Copies | None]:
    """Return the URL and options of the store behind any caching layers, and the copies to keep.

    Without a `cache_storage` there are none, since nothing could find them again.
    """
    links, others = url.split("::"), dict(options)
    layers = [x for x in links if x.lower().partition("://")[0] in _LAYERS]
    if not layers:
        return url, others, None
    layer_class = require("fsspec.implementations.cached", "remote").CachingFileSystem
    own_names = inspect.signature(layer_class.__init__).parameters
    own = {name: others.pop(name) for name in own_names if name in others}
    for layer in _LAYERS:
        own |= others.pop(layer, {})
    kept = [link for link in links if link not in layers]
    if not kept:  # as in filecache://bucket/runs, with the store named by an option
        if not (target := own.get("target_protocol")):
            raise InputError(f"{layers[0].partition(':')[0]} needs a store, as in ::s3://bucket")
        kept = [f"{target}://{layers[-1].partition('://')[2]}"]
    others |= own.get("target_options") or {}
    if sum("://" in link for link in kept) == 1:
        others |= others.pop(kept[0].partition("://")[0].lower(), {})
    folder = own.get("cache_storage", "TMP")
    folder = folder[-1] if isinstance(folder, list | tuple) else folder  # the one to write to
    return "::".join(kept), others, None if folder == "TMP" else Copies(folder)


class Copies:
    """Whole copies of remote files in a local folder, the latest version of each."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._folder = Path(folder).expanduser().absolute() / "eventio-copies"
        self._first_stamps: dict[str, object] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Copies, (self._folder.parent,)

    def read(self, file: File, offset: int, size: int, fetch: Fetch) -> bytes:
        """Read from a file's copy, which is made first if there is none of this version.

        A file that changes while it is followed is read from the store, which sends only what is
        new. So is one that has no version to know it by.
        """
        is_live = self._first_stamps.setdefault(file.path, file.stamp) != file.stamp
        if is_live or file.version is None:
            return fetch(file, offset, size)
        copy = self._folder / digest(file.name) / digest(repr(file.stamp))
        if not copy.exists():
            _download(file, copy, fetch)
        with contextlib.suppress(FileNotFoundError), copy.open("rb") as stream:
            stream.seek(offset)
            return stream.read(size)
        return fetch(file, offset, size)  # the file has changed since it was listed


def _download(file: File, copy: Path, fetch: Fetch) -> None:
    """Make a copy that appears whole or not at all, in place of those of other versions."""
    copy.parent.mkdir(0o700, parents=True, exist_ok=True)
    descriptor, draft = tempfile.mkstemp(".draft", dir=copy.parent)
    try:
        with open(descriptor, "wb") as stream:
            for offset in range(0, file.size, RANGE_SIZE):
                stream.write(fetch(file, offset, min(RANGE_SIZE, file.size - offset)))
        if os.path.getsize(draft) == file.size:
            os.replace(draft, copy)
    finally:
        Path(draft).unlink(missing_ok=True)
    for other in copy.parent.iterdir():
        if other != copy and not other.suffix:
            with contextlib.suppress(OSError):  # another process may be reading it
                other.unlink()
