"""Local and remote files behind one small interface. Only URLs load fsspec."""

from __future__ import annotations

import itertools
import os
import posixpath
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from eventio.errors import InputError, LogNotFoundError, StorageError
from eventio.storage.base import File, Store
from eventio.storage.local import LocalStore
from eventio.text import describe

__all__ = [
    "ARCHIVE",
    "SCRATCH_PREFIX",
    "File",
    "PathLike",
    "StorageOptions",
    "Store",
    "join_path",
    "locate",
    "locate_file",
    "open_archive",
    "read_ahead",
    "write_file",
]

PathLike = str | os.PathLike[str]
StorageOptions = Mapping[str, Any] | None

SCRATCH_PREFIX = ".eventio-"  # of a folder in which an output is being made

_URL = re.compile(r"([a-z][a-z0-9+.-]*::)*[a-z][a-z0-9+.-]+://", re.IGNORECASE)
_FILE_URL = re.compile("^file://(localhost(?=/))?")
_FILE_URL_ON_WINDOWS = re.compile(_FILE_URL.pattern + "(/(?=[A-Za-z]:))?")
_IN_ARCHIVE = re.compile("(zip|tar)://(.*?)::(.+)", re.DOTALL)
ARCHIVE = re.compile(
    r"\.(?:zip|tar|tgz|taz|tb2|tbz2?|tz2|txz|tlz|tar\.(?:gz|bz2|xz|lzma))$", re.IGNORECASE
)


def locate(path: PathLike, storage_options: StorageOptions = None) -> tuple[Store, str]:
    """Return the store that holds a path or URL, and the path within it."""
    if not isinstance(path, str | bytes | os.PathLike):
        raise InputError(f"expected a path or a URL, got {describe(path)}")
    text = (_FILE_URL_ON_WINDOWS if sys.platform == "win32" else _FILE_URL).sub(
        "", os.fsdecode(path)
    )
    if "\0" in text:
        raise InputError("a path cannot hold a NUL character")
    if inside := _IN_ARCHIVE.fullmatch(text):
        from eventio.storage.archives import plain_name

        options = {key: x for key, x in (storage_options or {}).items() if key != inside[1]}
        return open_archive(locate_file(inside[3], options)), plain_name(inside[2])
    if _URL.match(text):
        return _locate_url(text, storage_options or {})
    return LocalStore(text), os.path.abspath(os.path.expanduser(text))


def _locate_url(text: str, storage_options: Mapping[str, Any]) -> tuple[Store, str]:
    from eventio.storage.copies import without_caching_layers
    from eventio.storage.hub import HubStore
    from eventio.storage.remote import RemoteStore
    from eventio.storage.web import WebStore

    url, options, copies = without_caching_layers(text, storage_options)
    classes: dict[str, type[RemoteStore]] = {"http": WebStore, "https": WebStore, "hf": HubStore}
    store = classes.get(url.partition("://")[0].lower(), RemoteStore)(url, options)
    store.copies = copies
    return store, store.root


def join_path(folder: PathLike, *names: str) -> str:
    """Join names onto a path or URL. A URL is joined with "/" on every OS."""
    text = os.fspath(folder)
    return posixpath.join(text, *names) if _URL.match(text) else os.path.join(text, *names)


def open_archive(file: File) -> Store:
    from eventio.storage.archives import ArchiveStore

    try:
        return ArchiveStore(file)
    except StorageError:
        raise
    except OSError as error:
        raise InputError(f"cannot open {file.name}: {error.strerror or error}") from None


def read_ahead(files: Iterable[File], size: int = 1 << 20) -> Iterator[File]:
    """Yield the files in order, while their stores fetch the first `size` bytes of later ones."""
    for store, group in itertools.groupby(files, lambda file: file.store):
        yield from store.read_ahead(group, size)


def locate_file(path: PathLike, storage_options: StorageOptions = None) -> File:
    store, root = locate(path, storage_options)
    if not store.exists(root):
        raise LogNotFoundError(f"{store.display(root)} does not exist")
    if not store.is_file(root):
        raise InputError(f"{store.display(root)} is a folder; name one file")
    return store.file(root)


def write_file(path: PathLike, data: bytes, storage_options: StorageOptions = None) -> None:
    store, target = locate(path, storage_options)
    with store.failures("write", target), store.create(target) as stream:
        stream.write(data)
