"""Object stores and servers, through fsspec."""

from __future__ import annotations

import collections
import contextlib
import dataclasses
import functools
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from typing import IO, Any

from eventio.errors import DamageHandler, EventIOError, InputError, MissingExtraError, StorageError
from eventio.lazy import require
from eventio.storage.base import File, Readable, Store
from eventio.storage.credentials import secrets_in, without_credentials

_RANGE_SIZE = 8 << 20
_FILES_AHEAD = 16
_VERSION_KEYS = ("ETag", "etag", "generation", "mtime", "modify", "created", "CRC")
_EXTRAS = {"s3": "s3", "s3a": "s3", "gs": "gcs", "gcs": "gcs"}


class RemoteStore(Store):
    local = False

    def __init__(self, url: str, options: Mapping[str, Any]) -> None:
        require("fsspec", "remote")
        self._url, self._options = url, dict(options)
        self.protocol = re.split(":", url)[0].lower()
        self._secrets = secrets_in(url, options)
        self._connect()

    def _connect(self) -> None:
        from fsspec.core import url_to_fs

        try:
            self._fs, root = url_to_fs(self._url, **self._options)
        except ImportError as error:
            extra = _EXTRAS.get(self.protocol)
            advice = f"install eventio-tb with its [{extra}] extra" if extra else str(error)
            raise MissingExtraError(f"{self.protocol}:// needs another package: {advice}") from None
        except Exception as error:
            kind = StorageError if isinstance(error, OSError) else InputError
            raise kind(self._censor(f"cannot open {self._url}: {error}")) from None
        self.root: str = root.rstrip("/")
        self._pid = os.getpid()
        if self._fs.async_impl:
            _give_lasting_pool(self._fs.loop)

    @property
    def fs(self) -> Any:
        if sys.is_finalizing() and not self._fs.local_file:  # it would wait for them for ever
            raise OSError("the interpreter has stopped the threads that reach it")
        if self._pid != os.getpid():  # fsspec's connections do not survive a fork
            self._connect()
        return self._fs

    def __reduce__(self) -> tuple[Any, ...]:
        return RemoteStore, (self._url, self._options)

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
        try:
            yield
        except EventIOError:
            raise
        except Exception as error:  # each backend has exceptions of its own
            cause = self._censor(f"{type(error).__name__}: {error}")
            # Not chained: a traceback would show the uncensored message.
            raise StorageError(f"cannot {action} {self.display(path)}: {cause}") from None

    def _info(self, path: str) -> dict[str, Any] | None:
        with self.failures("reach", path), contextlib.suppress(FileNotFoundError):
            self.fs.invalidate_cache()
            return dict(self.fs.info(path))
        return None

    def exists(self, path: str) -> bool:
        return self._info(path) is not None

    def is_file(self, path: str) -> bool:
        return (self._info(path) or {}).get("type") == "file"

    def file(self, path: str) -> File:
        with self.failures("read", path):
            return self._file(path, path.rpartition("/")[2], self.fs.info(path))

    def names(self, folder: str) -> list[str]:
        return [info["name"].rstrip("/").rpartition("/")[2] for info in self._list(folder)]

    def children(self, folder: str) -> list[File]:
        return self._files(folder, self._list(folder))

    def _list(self, folder: str) -> list[dict[str, Any]]:
        with self.failures("list", folder), contextlib.suppress(FileNotFoundError):
            self.fs.invalidate_cache()
            return list(self.fs.ls(folder, detail=True))
        return []

    def walk(self, root: str, wanted: Callable[[str], bool], report: DamageHandler) -> list[File]:
        with self.failures("list", root):
            self.fs.invalidate_cache()  # or a follower would never see anything new
            found = self._files(root, self.fs.find(root, detail=True).values())
        return [file for file in found if wanted(file.base_name)]

    def _files(self, root: str, infos: Iterable[dict[str, Any]]) -> list[File]:
        files = {info["name"]: info for info in infos if info["type"] == "file"}
        return [
            self._file(path, path.removeprefix(root).lstrip("/").removeprefix("./"), info)
            for path, info in files.items()
        ]

    def _file(self, path: str, relative: str, info: dict[str, Any]) -> File:
        version = next((info[key] for key in _VERSION_KEYS if key in info), None)
        return File(self, path, relative, info["size"], version)

    def open(self, file: File, offset: int) -> contextlib.AbstractContextManager[Readable]:
        return contextlib.nullcontext(_Ranges(self, file, offset))

    def fetch(self, file: File, offset: int, size: int) -> bytes:
        end = min(offset + size, file.size)
        if end <= offset:
            return b""
        with self.failures("read", file.path):
            return bytes(self.fs.cat_file(file.path, start=offset, end=end))

    def read_ahead(self, files: Iterable[File], size: int) -> Iterator[File]:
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
            return dataclasses.replace(file, head=file.read(0, size))
        except StorageError:
            return file  # the read itself tries again, and reports

    def create(self, path: str) -> IO[bytes]:
        self._make_parent(path)
        stream: IO[bytes] = self.fs.open(path, "wb")
        return stream

    def put(self, path: str, data: bytes) -> None:
        """Write a whole object in one request."""
        with self.failures("upload", path):
            self._make_parent(path)
            self.fs.pipe_file(path, data)

    def upload(self, local_path: str, path: str) -> None:
        with self.failures("upload", path):
            self._make_parent(path)
            self.fs.put_file(local_path, path)

    def _make_parent(self, path: str) -> None:
        # Object stores, which are the asynchronous ones, have no folders: this would make a bucket.
        if not self.fs.async_impl:
            self.fs.makedirs(path.rpartition("/")[0], exist_ok=True)


class _LastingPool(ThreadPoolExecutor):
    """Python's own refuses work once the main thread has ended. Then the caller does it."""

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
    """fsspec's loop looks up hosts in a pool."""
    loop.set_default_executor(_LastingPool(thread_name_prefix="asyncio"))


class _Ranges:
    """Reads an object in large ranges, up to the size that it was listed with."""

    def __init__(self, store: RemoteStore, file: File, offset: int) -> None:
        self._store, self._file, self._offset = store, file, offset
        self._fetched = memoryview(file.head)[offset:]

    def read(self, size: int, /) -> bytes:
        if not self._fetched:
            self._fetched = memoryview(self._store.fetch(self._file, self._offset, _RANGE_SIZE))
        data, self._fetched = bytes(self._fetched[:size]), self._fetched[size:]
        self._offset += len(data)
        return data
