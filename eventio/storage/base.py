"""The interface that local and remote stores share."""

from __future__ import annotations

import abc
import contextlib
import io
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import IO, Any, Protocol

from eventio.errors import DamageHandler, StorageError

RANGE_SIZE = 8 << 20  # the most that is asked of a remote store at once


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


@dataclass(slots=True)
class File:
    store: Store
    path: str
    relative: str  # to the folder that was searched, with "/" on every OS
    size: int  # when it was listed, as are the next three
    version: object = None  # changes with the content, as far as the store can tell
    inode: int = 0  # stays through appends and renames
    fresh: bool = False  # written so recently that another write might not change `version`
    seekable: bool = True  # its middle is as cheap to read as its start
    head: bytes = b""  # its first bytes, if they were fetched ahead
    is_known: bool = False  # a cache has it, so fetching `head` would be a waste

    @property
    def name(self) -> str:
        """The file's name as messages show it."""
        return self.store.display(self.path)

    @property
    def folder(self) -> str:
        return self.relative.rpartition("/")[0] or "."

    @property
    def base_name(self) -> str:
        return self.relative.rpartition("/")[2]

    @property
    def key(self) -> tuple[Store, str, str]:
        """Its identity in a source. A path is not enough: packed or linked files can share one."""
        return self.store, self.path, self.relative

    @property
    def stamp(self) -> tuple[object, ...]:
        """A value that changes when the file does. It may miss a change to a `fresh` file."""
        return self.size, self.version, self.inode

    def open(self, offset: int = 0) -> contextlib.AbstractContextManager[Readable]:
        return self.store.open(self, offset)

    def read(self, offset: int, size: int) -> bytes:
        """Read `size` bytes from `offset`, or fewer if the file ends first."""
        if self.head and len(self.head) >= min(offset + size, self.size):
            return self.head[offset : offset + size]
        return self.store.fetch(self, offset, size)

    def chunks(self) -> Iterator[bytes]:
        with self.store.failures("read", self.path), self.open() as stream:
            while chunk := stream.read(1 << 20):
                yield chunk


class Store(abc.ABC):
    local: bool
    protocol: str

    @abc.abstractmethod
    def display(self, path: str) -> str:
        """Return a path as the user would spell it, without credentials."""

    @abc.abstractmethod
    def exists(self, path: str) -> bool: ...

    @abc.abstractmethod
    def is_file(self, path: str) -> bool: ...

    @abc.abstractmethod
    def file(self, path: str) -> File: ...

    @abc.abstractmethod
    def names(self, folder: str) -> list[str]:
        """Return the names of a folder's files and folders; none if it does not exist."""

    @abc.abstractmethod
    def children(self, folder: str) -> list[File]:
        """Return the files directly in a folder; none if the folder does not exist."""

    @abc.abstractmethod
    def walk(self, root: str, wanted: Callable[[str], bool], report: DamageHandler) -> list[File]:
        """Return the files below `root` whose base name is wanted, in no order."""

    @abc.abstractmethod
    def open(self, file: File, offset: int) -> contextlib.AbstractContextManager[Readable]: ...

    def open_seekable(self, file: File) -> IO[bytes]:
        return io.BufferedReader(_Seekable(file), 1 << 20)

    def fetch(self, file: File, offset: int, size: int) -> bytes:
        with self.failures("read", file.path), file.open(offset) as stream:
            return stream.read(size)

    def check_writable(self) -> None:  # noqa: B027
        """Raise if nothing can be written here."""

    def create(self, path: str) -> IO[bytes]:
        self.check_writable()
        raise NotImplementedError

    def read_ahead(self, files: Iterable[File], size: int) -> Iterator[File]:
        """Yield the files in order. A remote store meanwhile fetches the `head` of later ones."""
        return iter(files)

    def join(self, folder: str, relative: str) -> str:
        if relative == ".":
            return folder
        return f"{folder.rstrip('/')}/{relative}" if folder else relative

    @contextlib.contextmanager
    def failures(self, action: str, path: str) -> Iterator[None]:
        """Turn the store's errors into a `StorageError` that says what was being done."""
        try:
            yield
        except StorageError:
            raise
        except OSError as error:
            raise storage_error(action, self.display(path), error) from error


class _Seekable(io.RawIOBase):
    def __init__(self, file: File) -> None:
        self._file, self._offset = file, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        self._offset = max(offset + (0, self._offset, self._file.size)[whence], 0)
        return self._offset

    def readinto(self, buffer: Any) -> int:
        data = self._file.read(self._offset, len(buffer))
        buffer[: len(data)] = data
        self._offset += len(data)
        return len(data)


def storage_error(action: str, name: str, cause: OSError) -> StorageError:
    message = f"cannot {action} {name}: {cause.strerror or cause}"
    return StorageError(cause.errno, message) if cause.errno else StorageError(message)
