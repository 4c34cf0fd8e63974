"""Appending records to a run's local files, so that what a call has written survives a kill."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Callable
from time import monotonic

from eventio.errors import StorageError, warn
from eventio.storage.base import storage_error
from eventio.tfrecord.framing import whole_records_size

_APPEND = os.O_RDWR | os.O_APPEND | getattr(os, "O_BINARY", 0)
_CHECK_INTERVAL = 1.0
_CLOSED = -1


class WriteError(StorageError):
    """A write failed, after `kept` bytes of whole records had reached the file."""

    kept = 0


class EventFile:
    """The current file of one run. When it cannot go on, a new one takes its place.

    `next_name` names a new file, and `header` gives the records that open it.
    """

    def __init__(
        self, folder: str, next_name: Callable[[], str], header: Callable[[], bytes]
    ) -> None:
        self._fd = _CLOSED
        self.folder = folder
        self.path: str | None = None
        self._next_name, self._header = next_name, header
        # Re-entrant, because a signal handler may log while its thread is in the middle of a call.
        self._lock = threading.RLock()
        self._check_at = 0.0
        self._checked_size = self._creations = 0

    def write(self, records: bytes) -> None:
        with self._lock:
            if monotonic() >= self._check_at:
                self.open()
            try:
                written = os.write(self._fd, records)
            except OSError as error:
                if self._fd == _CLOSED:  # a signal handler closed it under us
                    return self.write(records)
                raise self._failure(error, kept=0) from error
            if written < len(records):
                self._finish(records, written)
        return None

    def open(self) -> None:
        """Make sure that a file is open, and that it is still in its folder."""
        with self._lock:
            try:
                rescued = self._rescue_if_deleted()
                while self._fd == _CLOSED:
                    if self.path:
                        self._fd = os.open(self.path, _APPEND)
                    else:
                        self._create()
                self._checked_size = os.fstat(self._fd).st_size
            except OSError as error:
                raise self._failure(error, kept=0) from error
            self._check_at = monotonic() + _CHECK_INTERVAL
            if rescued is not None:
                if rescued:
                    self.write(rescued)
                warn(f"the log in {self.folder} was deleted; logging goes on in a new file")

    def check(self) -> None:
        """Notice a deletion now, and not at some later write."""
        with self._lock:
            if self._fd != _CLOSED:
                self.open()

    def sync(self) -> None:
        with self._lock:
            if self.path:
                self.open()
                try:
                    os.fsync(self._fd)
                except OSError as error:
                    raise self._failure(error, kept=0) from error

    def release(self) -> None:
        """Give up the descriptor, and reopen the same file at the next write."""
        with self._lock:
            self._check_at = 0.0
            fd, self._fd = self._fd, _CLOSED
            if fd != _CLOSED:
                with contextlib.suppress(OSError):
                    os.close(fd)

    def abandon(self) -> None:
        """Start a new file at the next write."""
        with self._lock:
            self.path = None
            self.release()

    def close(self) -> None:
        with self._lock:
            try:
                self.sync()
            finally:
                self.abandon()

    def after_fork(self) -> None:
        self._lock = threading.RLock()  # its holder may be a thread that the child does not have
        self.abandon()

    def __del__(self) -> None:
        if self._fd != _CLOSED:
            with contextlib.suppress(Exception):
                os.close(self._fd)

    def _create(self) -> None:
        self._creations = attempt = self._creations + 1
        os.makedirs(self.folder, exist_ok=True)
        while True:
            path = os.path.join(self.folder, self._next_name())
            with contextlib.suppress(FileExistsError):
                fd = os.open(path, _APPEND | os.O_CREAT | os.O_EXCL, 0o666)
                break
        try:
            header = self._header()
            while header:
                header = header[_write_some(fd, header) :]
        except BaseException:
            os.close(fd)
            os.unlink(path)  # or a full disk would collect an empty file for each call
            raise
        if attempt == self._creations:
            self._fd, self.path = fd, path
        else:  # a signal handler has begun another file meanwhile, which this one may precede
            os.close(fd)
            os.unlink(path)

    def _finish(self, records: bytes, written: int) -> None:
        """After a short write. Until the record is whole, nothing else may be appended."""
        fd, path = self._fd, self.path
        self._fd, self.path, self._check_at = _CLOSED, None, 0.0
        try:
            while written < len(records):
                written += _write_some(fd, memoryview(records)[written:])
            if self.path is None:  # unless a signal handler has started another file meanwhile
                self._fd, self.path, fd = fd, path, _CLOSED
        except OSError as error:
            raise self._failure(error, kept=whole_records_size(records, written)) from error
        finally:
            if fd != _CLOSED:
                os.close(fd)

    def _failure(self, cause: OSError, kept: int) -> WriteError:
        """TensorBoard reads nothing after a torn record, so the file is not used again."""
        self.abandon()
        error = WriteError(*storage_error("write to", self.folder, cause).args)
        error.kept = kept
        return error

    def _rescue_if_deleted(self) -> bytes | None:
        """None while the file is in place. Otherwise what may have been written since it went."""
        if self.path is None:
            return None
        held = None if self._fd == _CLOSED else os.fstat(self._fd)
        safe_size = self._checked_size
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            if os.path.samestat(found := os.stat(self.path), held or found):
                return None
            safe_size = found.st_size  # a copy has taken its place, as after rsync
        rescued = b""
        # Deleting a file sets its ctime alone; a write after that sets its mtime too.
        if held and not held.st_nlink and held.st_mtime_ns >= held.st_ctime_ns:
            with open(self._fd, "rb", closefd=False) as stream:
                stream.seek(self._checked_size)
                rescued = stream.read()
            copied = min(safe_size - self._checked_size, len(rescued))
            rescued = rescued[whole_records_size(rescued, copied) :]
        self.abandon()
        return rescued


def _write_some(fd: int, data: bytes | memoryview) -> int:
    written = os.write(fd, data)
    if not written:
        raise OSError("the disk accepts no more bytes")
    return written
