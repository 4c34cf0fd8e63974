"""TFRecord files on a disk or in a store."""

from __future__ import annotations

import io
import sys
import zlib
from collections.abc import Iterator
from typing import Literal

from eventio import progress
from eventio.errors import Damage, InputError, OnDamage, Reason, StorageError, damage_handler
from eventio.limits import DEFAULT_LIMITS, LimitError, Limits, check_size, expands_too_far
from eventio.storage import File, PathLike, StorageOptions, locate, locate_file
from eventio.tfrecord.compression import WINDOW_BITS, StreamSplitter
from eventio.tfrecord.framing import frame
from eventio.tfrecord.splitter import Batch


class RecordCursor:
    """One pass over a file's records, from an `offset` at which one ended in an earlier pass.

    With `as_listed`, what has been appended since the file was listed is left for a later pass.
    """

    def __init__(
        self,
        file: File,
        limits: Limits,
        *,
        bulk: bool = True,
        offset: int = 0,
        as_listed: bool = False,
    ) -> None:
        self.file, self.name = file, file.name
        self.splitter = StreamSplitter(self.name, limits, bulk=bulk, offset=offset)
        self.records = 0
        self.failed = False  # reading raised an OSError, which may be temporary
        self.finishing = False  # at the end: what follows could change if the file grows
        self._stop = file.size if as_listed and file.seekable else sys.maxsize

    def to_end(self) -> Iterator[Batch | Damage]:
        for item in self._split():
            self.records += len(item) if isinstance(item, Batch) else 0
            yield item

    def _split(self) -> Iterator[Batch | Damage]:
        splitter = self.splitter
        try:
            with self.file.open(splitter.consumed) as stream:
                again = 0
                while not splitter.abandoned and (
                    chunk := stream.read(min(splitter.read_size, self._stop - splitter.consumed))
                ):
                    progress.advance(len(chunk) - again)
                    yield from splitter.feed(chunk)
                    again = 0
                    is_on_disk = self.file.seekable and isinstance(stream, io.FileIO)
                    if is_on_disk and (again := splitter.give_back(len(chunk))):
                        stream.seek(-again, io.SEEK_CUR)  # type: ignore[attr-defined]
        except OSError as error:
            self.failed = True
            cause = error.strerror or str(error)
            yield Damage(self.name, splitter.consumed, 0, Reason.UNREADABLE, cause)
        self.finishing = True
        yield from splitter.finish()


def read_records(
    path: PathLike,
    *,
    on_damage: OnDamage = "warn",
    limits: Limits = DEFAULT_LIMITS,
    storage_options: StorageOptions = None,
) -> Iterator[bytes]:
    """Stream the payload of each intact record in a file. Compression is detected."""
    report = damage_handler(on_damage)
    cursor = RecordCursor(locate_file(path, storage_options), limits)

    def payloads() -> Iterator[bytes]:
        for item in cursor.to_end():
            if isinstance(item, Damage):
                report(item)
            else:
                yield from map(bytes, map(item.payload, range(len(item))))

    return payloads()


class RecordWriter:
    """Writes a new TFRecord file. An existing one is an error, unless `overwrite` is set."""

    def __init__(
        self,
        path: PathLike,
        compression: Literal["gzip", "zlib"] | None = None,
        *,
        overwrite: bool = False,
        limits: Limits = DEFAULT_LIMITS,
        storage_options: StorageOptions = None,
    ) -> None:
        if compression is not None and compression not in WINDOW_BITS:
            raise InputError(f"compression is {compression!r}; use 'gzip', 'zlib' or None")
        self._limits = limits
        self._deflater = zlib.compressobj(wbits=WINDOW_BITS[compression]) if compression else None
        self._framed = self._written = 0
        self._store, self._path = locate(path, storage_options)
        if not overwrite and self._store.exists(self._path):
            name = self._store.display(self._path)
            raise InputError(f"{name} exists; pass overwrite=True to replace it")
        with self._store.failures("create", self._path):
            self._stream = self._store.create(self._path)
        self._torn = False

    def write(self, payload: bytes) -> None:
        """Append the bytes as one record."""
        if not isinstance(payload, bytes | bytearray | memoryview):
            raise InputError(f"a record is bytes, not {type(payload).__name__}")
        self._check_open()
        check_size("a record", memoryview(payload).nbytes, self._limits)
        payload = bytes(payload)
        record = frame(payload)
        if self._deflater:
            if expands_too_far(self._written, self._framed + len(payload), self._limits):
                raise LimitError(
                    f"these records compress more than {self._limits.expansion}-fold, which "
                    "readers refuse; Limits(expansion=...) raises the limit"
                )
            self._framed += len(record)
            record = self._deflater.compress(record)
        self._append(record)

    def flush(self) -> None:
        """Hand all records so far to the OS. An object store gets them at `close`."""
        self._check_open()
        self._append(self._deflater.flush(zlib.Z_SYNC_FLUSH) if self._deflater else b"")
        with self._store.failures("write", self._path):
            self._stream.flush()

    def close(self) -> None:
        """Finish the file."""
        if self._stream.closed:
            return
        with self._store.failures("write", self._path), self._stream:
            if self._deflater and not self._torn:
                self._stream.write(self._deflater.flush())

    def _check_open(self) -> None:
        if self._stream.closed:
            raise InputError("the RecordWriter is closed")
        if self._torn:
            raise StorageError("an earlier write failed, and records after it would be unreadable")

    def _append(self, data: bytes) -> None:
        self._torn = True
        with self._store.failures("write", self._path):
            self._stream.write(data)
        self._torn = False
        self._written += len(data)

    def __enter__(self) -> RecordWriter:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
