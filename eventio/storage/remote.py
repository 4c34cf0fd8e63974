"""Object stores and servers, through fsspec."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import functools
import inspect
import os
import posixpath
import re
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import IO, Any

from eventio.errors import (
    Damage,
    DamageHandler,
    EventIOError,
    InputError,
    MissingExtraError,
    Reason,
    StorageError,
)
from eventio.lazy import require
from eventio.storage.base import RANGE_SIZE, File, Readable, Store
from eventio.storage.copies import Copies
from eventio.storage.credentials import secrets_in, without_credentials

Info = dict[str, Any]

_SFTP = "sftp", "ssh"
_FILES_AHEAD = 16
_MOST_FAILED_REMOVALS = 10  # in a row, after which the store is taken to be down
_VERSION_KEYS = (
    *("ETag", "etag", "generation", "blob_id", "xet_hash"),
    *("mtime", "modify", "created", "Last-Modified"),
)
_EXTRAS = {"s3": "s3", "s3a": "s3", "gs": "gcs", "gcs": "gcs", "sftp": "sftp", "ssh": "sftp"}


class RemoteStore(Store):
    """A store that is reached through fsspec.

    Only an asynchronous, local or in-memory file system serves several threads at once. Any other
    has a single connection, so the store opens its own and guards it with a lock.
    """

    local = False
    copies: Copies | None = None  # which a caching layer in the URL asks for

    def __init__(self, url: str, options: Mapping[str, Any]) -> None:
        require("fsspec", "remote")
        self._url, self._options = url, dict(options)
        self._protocols = [re.split(":", part)[0].lower() for part in url.split("::")]
        self.protocol = self._protocols[0]
        self._secrets = secrets_in(url, options)
        self._connect()

    def _connect(self) -> None:
        from fsspec import get_filesystem_class
        from fsspec.core import url_to_fs

        try:
            first = get_filesystem_class(self.protocol)
            safe_bases = tuple(map(get_filesystem_class, ("file", "memory")))
            is_chain = len(self._protocols) > 1
            self._concurrent = issubclass(first, safe_bases) or (first.async_impl and not is_chain)
            options = self._chained_options(first) if is_chain else self._options
            own = {} if self._concurrent else {"skip_instance_cache": True}
            self._fs, root = url_to_fs(self._url, **(own | options))
        except ImportError as error:
            extra = _EXTRAS.get(self._protocols[-1])
            advice = f"install eventio-tb with its [{extra}] extra" if extra else str(error)
            raise MissingExtraError(
                f"{self._protocols[-1]}:// needs another package: {advice}"
            ) from None
        except Exception as error:
            kind = StorageError if isinstance(error, OSError) else InputError
            raise kind(self._censor(f"cannot open {self._url}: {error}")) from None
        self.root: str = root.rstrip("/")
        self._pid = os.getpid()
        self._turn = contextlib.nullcontext() if self._concurrent else threading.RLock()
        if loop := getattr(getattr(self._fs, "fs", self._fs), "loop", None):
            _give_lasting_pool(loop)

    def _chained_options(self, first: Any) -> dict[str, Any]:
        """Assign the storage options to the links of a chained URL.

        fsspec gives options that name no protocol to the first link. Those that it does not accept
        go to the last link instead.
        """
        bases = (inspect.signature(base.__init__).parameters for base in first.__mro__)
        known = {*self._protocols, *(name for names in bases for name in names)}
        bare = {key: x for key, x in self._options.items() if key not in known}
        last = self._protocols[-1]
        options = {key: x for key, x in self._options.items() if key in known}
        return options | {last: bare | options.get(last, {})}

    @property
    def fs(self) -> Any:
        if sys.is_finalizing() and not self._fs.local_file:  # a request would hang for ever
            raise OSError("the interpreter has stopped the threads that reach it")
        return self._fs

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._url, self._options), {"copies": self.copies}

    def display(self, path: str) -> str:
        first, chain, rest = without_credentials(self._url).partition("::")
        below = path.removeprefix(self.root).lstrip("/")
        if below and not first.endswith("/"):
            first += "/"
        return first + below + chain + rest

    def _censor(self, message: str) -> str:
        message = without_credentials(message)
        for secret in self._secrets:
            message = message.replace(secret, "***")
        return message

    @contextlib.contextmanager
    def failures(self, action: str, path: str) -> Iterator[None]:
        if self._pid != os.getpid():  # fsspec's connections do not survive a fork
            self._connect()
        try:
            yield
        except EventIOError:
            raise
        except Exception as error:  # each backend has exceptions of its own
            cause = self._censor(f"{type(error).__name__}: {error}")
            # Not chained: a traceback would show the uncensored message.
            raise StorageError(f"cannot {action} {self.display(path)}: {cause}") from None

    @contextlib.contextmanager
    def _request(self, action: str, path: str) -> Iterator[Any]:
        """Yield the file system for one request, and turn its errors into `StorageError`.

        Its cache is dropped before a look-up or a listing, or a follower would never see new data.
        """
        with self.failures(action, path), self._turn:
            if action in ("reach", "list"):
                self._forget_listings()
            try:
                yield self.fs
            except (FileNotFoundError, PermissionError):
                raise
            except BaseException:
                if not self._concurrent:  # reconnect: the connection may be broken or out of step
                    self._pid = 0
                raise

    def _forget_listings(self) -> None:
        self.fs.invalidate_cache()

    def _info(self, path: str) -> Info | None:
        with self._request("reach", path) as fs, contextlib.suppress(FileNotFoundError):
            return dict(fs.info(path))
        return None

    def exists(self, path: str) -> bool:
        return self._info(path) is not None

    def is_file(self, path: str) -> bool:
        """Return whether a path is a file, and not an empty object that marks a folder."""
        info = self._info(path)
        if info and info["type"] == "file" and not info["size"] and self._fs.async_impl:
            return not any(x["name"].startswith(f"{path}/") for x in self._list(f"{path}/"))
        return bool(info and info["type"] == "file")

    def file(self, path: str) -> File:
        with self._request("read", path) as fs:
            return self._file(path, path.rpartition("/")[2], fs.info(path))

    def names(self, folder: str) -> list[str]:
        return [_base_name(info) for info in self._list(folder)]

    def children(self, folder: str) -> list[File]:
        return self._files(folder, self._list(folder))

    def _list(self, folder: str) -> list[Info]:
        with self._request("list", folder) as fs, contextlib.suppress(FileNotFoundError):
            return list(fs.ls(folder or "/", detail=True))
        return []

    def walk(self, root: str, wanted: Callable[[str], bool], report: DamageHandler) -> list[File]:
        if self._concurrent:
            with self._request("list", root) as fs:
                found = list(fs.find(root, detail=True).values())
        else:
            found = self._descend(root, wanted, report)
        return [file for file in self._files(root, found) if wanted(file.base_name)]

    def _descend(
        self, root: str, wanted: Callable[[str], bool], report: DamageHandler
    ) -> list[Info]:
        """List the wanted files below `root`, folder by folder.

        fsspec's `find` would silently skip links, and folders that it may not list.
        """
        found, pending, visited = [], self._list(root), [self._real_path(root)]
        while pending:
            info = pending.pop()
            try:
                if info["type"] == "link":
                    info = self._info(info["name"]) or {"type": "broken"}
                    if info["type"] == "directory":
                        real = self._real_path(info["name"])
                        if any(f"{real}/".startswith(f"{x}/") for x in visited):
                            continue
                        visited.append(real)
                if info["type"] == "directory":
                    pending += self._list(info["name"])
                elif info["type"] == "file" and wanted(_base_name(info)):
                    found.append(info)
            except StorageError as error:
                report(Damage(self.display(info["name"]), 0, 0, Reason.UNREADABLE, str(error)))
        return found

    def _real_path(self, path: str) -> str:
        if self.protocol not in _SFTP:
            return path
        with self._request("reach", path) as fs, contextlib.suppress(FileNotFoundError):
            return str(fs.ftp.normalize(path or "/")).rstrip("/")
        return path

    def _files(self, root: str, infos: Iterable[Info]) -> list[File]:
        """Convert a listing to files. Objects whose names end in "/" mark folders: skip them."""
        files = {x["name"]: x for x in infos if x["type"] == "file" and x["name"][-1] != "/"}
        return [
            self._file(path, path.removeprefix(root).lstrip("/"), info)
            for path, info in files.items()
            if path != root
        ]

    def _file(self, path: str, relative: str, info: Info) -> File:
        version = next((info[key] for key in _VERSION_KEYS if key in info), None)
        return File(self, path, relative, info["size"], version)

    def open(self, file: File, offset: int) -> contextlib.AbstractContextManager[Readable]:
        return contextlib.nullcontext(_Ranges(self, file, offset))

    def fetch(self, file: File, offset: int, size: int) -> bytes:
        if (size := min(size, file.size - offset)) <= 0:
            return b""
        with self.failures("read", file.path):
            if self.copies:
                return self.copies.read(file, offset, size, self._fetch)
            return self._fetch(file, offset, size)

    def _fetch(self, file: File, offset: int, size: int) -> bytes:
        """Ask the store for a stretch that lies within the file."""
        with self._request("read", file.path) as fs:
            if self.protocol not in _SFTP:
                return bytes(fs.cat_file(file.path, start=offset, end=offset + size))
            with fs.open(file.path) as stream:  # `read` would wait for each 32 KiB in turn
                return b"".join(stream.readv([(offset, size)]))

    def read_ahead(self, files: Iterable[File], size: int) -> Iterator[File]:
        if not self._concurrent:
            yield from files
            return
        with _LastingPool(_FILES_AHEAD) as pool:
            ahead: collections.deque[Future[File]] = collections.deque()
            for file in files:
                ahead.append(pool.submit(self._with_head, file, size))
                if len(ahead) > _FILES_AHEAD:
                    yield ahead.popleft().result()
            while ahead:
                yield ahead.popleft().result()

    def _with_head(self, file: File, size: int) -> File:
        try:
            return file if file.is_known else dataclasses.replace(file, head=file.read(0, size))
        except StorageError:
            return file  # the read itself tries again, and reports

    def create(self, path: str) -> IO[bytes]:
        with self._request("create", path) as fs:
            self.check_writable()
            self._make_parent(path)
            stream: IO[bytes] = fs.open(path, "wb")
        return stream

    def put(self, path: str, data: bytes) -> None:
        """Write a whole object in one request."""
        with self._request("upload", path) as fs:
            self._make_parent(path)
            fs.pipe_file(path, data)

    def upload(self, local_path: str, path: str) -> None:
        with self._request("upload", path) as fs:
            self._make_parent(path)
            fs.put_file(local_path, path)

    def upload_all(self, local_paths: Mapping[str, str]) -> None:
        """Upload a local file to each of some new paths. A failure leaves none of them."""
        files, folders = list[str](), dict[str, bool]()  # with whether each folder is new
        try:
            for path, local_path in local_paths.items():
                folder = posixpath.dirname(path)
                while self._has_folders and folder.strip("/") and folder not in folders:
                    folders[folder] = not self.exists(folder)
                    folder = posixpath.dirname(folder) if folders[folder] else folder
                files.append(path)  # even one that fails may have arrived, or a part of it
                self.upload(local_path, path)
        except BaseException:
            self._remove(files, [folder for folder, is_new in folders.items() if is_new])
            raise

    def _remove(self, files: list[str], empty_folders: list[str]) -> None:
        """Remove what can be removed, one by one. fsspec's `rm` would take each name for a glob."""
        removals = [("rm_file", path) for path in files]
        removals += [("rmdir", path) for path in sorted(empty_folders, reverse=True)]
        failures_in_a_row = 0
        for method, path in removals:
            try:
                with self._request("remove", path) as fs:
                    getattr(fs, method)(path)
                failures_in_a_row = 0
            except StorageError:  # the failure that led here is the one to report
                failures_in_a_row += 1
                if failures_in_a_row == _MOST_FAILED_REMOVALS:
                    return

    @property
    def _has_folders(self) -> bool:
        """Whether folders must be made. Object stores, the asynchronous ones, have only buckets."""
        return not getattr(self.fs, "fs", self.fs).async_impl

    def _make_parent(self, path: str) -> None:
        if self._has_folders:
            self.fs.makedirs(path.rpartition("/")[0], exist_ok=True)


def _base_name(info: Info) -> str:
    return str(info["name"]).rstrip("/").rpartition("/")[2]


class _LastingPool(ThreadPoolExecutor):
    """A thread pool that runs tasks in the caller once Python's own would refuse them.

    That happens when the main thread has ended.
    """

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        with contextlib.suppress(RuntimeError):
            return super().submit(fn, *args, **kwargs)
        future: Future[Any] = Future()
        try:
            future.set_result(fn(*args, **kwargs))
        except Exception as error:
            future.set_exception(error)
        return future


@functools.cache
def _give_lasting_pool(loop: Any) -> None:
    """Keep fsspec's loop, which resolves hosts in a pool, working after the main thread ends."""
    loop.set_default_executor(_LastingPool(thread_name_prefix="asyncio"))


class _Ranges:
    """Reads an object in large ranges, up to the size that it was listed with."""

    def __init__(self, store: RemoteStore, file: File, offset: int) -> None:
        self._store, self._file, self._offset = store, file, offset
        self._fetched = memoryview(file.head)[offset:]

    def read(self, size: int, /) -> bytes:
        if not self._fetched:
            self._fetched = memoryview(self._store.fetch(self._file, self._offset, RANGE_SIZE))
        data, self._fetched = bytes(self._fetched[:size]), self._fetched[size:]
        self._offset += len(data)
        return data
