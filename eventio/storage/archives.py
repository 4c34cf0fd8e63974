"""A zip or tar archive, in any store, as the folder inside it."""

from __future__ import annotations

import contextlib
import functools
import lzma
import posixpath
import tarfile
import tempfile
import threading
import weakref
import zipfile
import zlib
from collections.abc import Callable, Iterator
from typing import IO, Any

from eventio.errors import Damage, DamageHandler, InputError, Reason
from eventio.limits import DEFAULT_LIMITS, expands_too_far
from eventio.storage.base import File, Readable, Store

# zipfile raises the RuntimeError for a password, or for a method that it lacks.
_FAULTS = (EOFError, RuntimeError, lzma.LZMAError, tarfile.TarError, zipfile.BadZipFile, zlib.error)

_ZIP_MARKS = b"PK\3\4", b"PK\5\6"  # a member, and the end of an empty archive


@contextlib.contextmanager
def unpacking() -> Iterator[None]:
    try:
        yield
    except _FAULTS as error:
        raise OSError(f"cannot unpack it: {error}") from None


class ArchiveStore(Store):
    """An archive as a read-only store. Paths are members' names, with no "./" or "/" in front."""

    local, protocol = False, "archive"

    def __init__(self, archive: File) -> None:
        self._archive, self._lock = archive, threading.Lock()
        self._members: dict[str, tuple[int, object, Callable[[], Any]]] = {}  # size, version, open
        self._fault = ""  # the error that cut the list of members short, if any
        self._streams = contextlib.ExitStack()
        weakref.finalize(self, self._streams.close)
        with unpacking():
            stream = self._streams.enter_context(archive.store.open_seekable(archive))
            is_zip = stream.read(4) in _ZIP_MARKS or archive.path.lower().endswith(".zip")
            stream.seek(0)
            self._list_zip(stream) if is_zip else self._list_tar(stream)

    def _list_zip(self, stream: IO[bytes]) -> None:
        archive = zipfile.ZipFile(stream)
        for x in (x for x in archive.infolist() if not x.is_dir()):
            opener = functools.partial(archive.open, x)
            self._members[plain_name(x.filename)] = x.file_size, x.CRC, opener

    def _list_tar(self, stream: IO[bytes]) -> None:
        """List the members of a tar archive.

        Seeking back in a compressed one decompresses it from the start, so its logs are copied to a
        temporary file on the way.
        """
        archive = tarfile.open(fileobj=stream)  # noqa: SIM115
        spool = None
        if archive.fileobj is not stream:
            spool = self._streams.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        try:
            for x in archive:
                name = plain_name(x.name)
                if x.islnk() and (target := self._members.get(plain_name(x.linkname))):
                    self._members[name] = target
                elif x.isfile():
                    self._members[name] = x.size, x.mtime, functools.partial(archive.extractfile, x)
                if not x.isfile() or x.issparse() or "tfevents" not in posixpath.basename(name):
                    continue
                # A `_Section` reads what is left of a truncated log; tarfile would raise.
                source, start = (spool, spool.tell()) if spool else (stream, x.offset_data)
                if spool and expands_too_far(self._archive.size, start + x.size, DEFAULT_LIMITS):
                    continue
                section = functools.partial(_Section, source, start, x.size)
                self._members[name] = x.size, x.mtime, section
                if spool:
                    _copy(archive.fileobj, x.offset_data, x.size, spool)
        except _FAULTS as error:
            self._fault = f"cannot unpack the rest: {error}"

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopened, (self._archive,)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ArchiveStore) and self._archive.key == other._archive.key

    def __hash__(self) -> int:
        return hash(self._archive.key)

    def display(self, path: str) -> str:
        return f"{self._archive.name}/{path}" if path else self._archive.name

    def exists(self, path: str) -> bool:
        return not path or self.is_file(path) or bool(self._below(path))

    def is_file(self, path: str) -> bool:
        return path in self._members

    def file(self, path: str) -> File:
        with self.failures("read", path):
            if not self.is_file(path):
                raise FileNotFoundError("the archive has no such member")
        return self._file(path, posixpath.basename(path))

    def _file(self, path: str, relative: str) -> File:
        return File(self, path, relative, *self._members[path][:2], seekable=False)

    def _below(self, folder: str) -> list[str]:
        prefix = folder and f"{folder}/"
        return [name.removeprefix(prefix) for name in self._members if name.startswith(prefix)]

    def names(self, folder: str) -> list[str]:
        return list({name.partition("/")[0] for name in self._below(folder)})

    def children(self, folder: str) -> list[File]:
        return [self._file(self.join(folder, x), x) for x in self._below(folder) if "/" not in x]

    def walk(self, root: str, wanted: Callable[[str], bool], report: DamageHandler) -> list[File]:
        if self._fault:
            report(Damage(self._archive.name, 0, 0, Reason.UNREADABLE, self._fault))
        names = (name for name in self._below(root) if wanted(posixpath.basename(name)))
        return [self._file(self.join(root, name), name) for name in names]

    @contextlib.contextmanager
    def open(self, file: File, offset: int) -> Iterator[Readable]:
        with unpacking():
            with self._lock:
                stream = self._members[file.path][2]()
                stream.seek(offset)
            yield _LockedReader(stream, self._lock)

    def check_writable(self) -> None:
        raise InputError(f"{self._archive.name} is an archive, which is for reading only")


def _copy(source: Any, offset: int, size: int, target: IO[bytes]) -> None:
    source.seek(offset)
    while size and (data := source.read1(min(size, 1 << 20))):
        size -= target.write(data)


def plain_name(member: str) -> str:
    return posixpath.normpath(f"/{member}").lstrip("/")


_last_reopened: dict[object, ArchiveStore] = {}


def _reopened(archive: File) -> ArchiveStore:
    """Open an unpickled archive. The last is kept, as a worker gets it with task after task."""
    identity = archive.name, archive.path, archive.stamp
    if not (store := _last_reopened.get(identity)):
        _last_reopened.clear()
        store = _last_reopened[identity] = ArchiveStore(archive)
    return store


class _LockedReader:
    """A member's stream that reads under a lock, since all members share the archive's stream."""

    def __init__(self, stream: Readable, lock: threading.Lock) -> None:
        self._stream, self._lock = stream, lock

    def read(self, size: int, /) -> bytes:
        with self._lock:
            return self._stream.read(size)


class _Section:
    def __init__(self, stream: IO[bytes], start: int, size: int) -> None:
        self._stream, self._start, self._size, self._offset = stream, start, size, 0

    def seek(self, offset: int) -> None:
        self._offset = min(offset, self._size)

    def read(self, size: int, /) -> bytes:
        self._stream.seek(self._start + self._offset)
        data = self._stream.read(min(size, self._size - self._offset))
        self._offset += len(data)
        return data
