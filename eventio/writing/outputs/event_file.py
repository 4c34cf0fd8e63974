"""Appending records to a run's local files, so that what a call has written survives a kill."""

from __future__ import annotations

import contextlib
import errno
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from time import monotonic

from eventio.errors import StorageError, warn
from eventio.locks import lendable_lock, locked
from eventio.storage.base import storage_error
from eventio.tfrecord.framing import whole_records_size

if sys.platform == "darwin":
    import fcntl

_APPEND = os.O_RDWR | os.O_APPEND | getattr(os, "O_BINARY", 0)
_CHECK_INTERVAL = 1.0
# After a pause this long, a write checks cheaply that the file still exists. The full check is
# rarer, since it can make a network file system write back its cache.
_PAUSE = 25e-6
_CLOSED = -1
_NO_ROOM = errno.ENOSPC, errno.EDQUOT, errno.EFBIG


class WriteError(StorageError):
    """A write failed, after `kept` bytes of whole records had reached the file."""

    kept = 0


@dataclass(slots=True)
class Mount:
    """Whether a file system can append to a closed file.

    A mounted object store cannot, and is slow to say so, so the answer is remembered.
    """

    appends: bool = True


@dataclass(slots=True)
class _Opened:
    """A descriptor, which stays open as long as any call holds it."""

    fd: int
    path: str
    token: object
    checked_size: int = 0  # its size when it was last seen in its folder
    reopened_at: int = -1  # its size when it was reopened

    def __del__(self, close: Callable[[int], None] = os.close) -> None:  # `os` may have gone
        # The garbage collector may finalize this before the writer, which then reopens the file.
        fd, self.fd = self.fd, -1
        if fd >= 0:
            try:  # noqa: SIM105
                close(fd)
            except OSError:
                pass


class EventFile:
    """The current file of one run. When it cannot go on, a new one takes its place.

    `next_name` names a new file, and `header` gives the records that open it.

    A signal handler may call in at any line. So a call works on an `_Opened` of its own, and a file
    is current only while it has the latest token, which each new file and each `abandon` replace.
    """

    def __init__(
        self, folder: str, next_name: Callable[[], str], header: Callable[[], bytes], mount: Mount
    ) -> None:
        self.folder, self._next_name, self._header = folder, next_name, header
        self._mount, self._lock = mount, lendable_lock()
        self._opened = _Opened(_CLOSED, "", None)
        self._token = object()
        self._check_at = self._paused_from = 0.0
        self._unsynced_folders: dict[str, None] = {}
        self._was_deleted = False  # until the user has been told

    @property
    def path(self) -> str | None:
        opened = self._opened
        return opened.path if opened.token is self._token else None

    @locked
    def write(self, records: bytes) -> None:
        opened, now = self._opened, monotonic()
        if (
            now >= self._check_at
            or opened.token is not self._token
            or opened.fd == _CLOSED
            or (now >= self._paused_from and not os.access(opened.path, os.F_OK))
        ):
            opened = self.open()
        self._paused_from = now + _PAUSE
        try:
            written = os.write(opened.fd, records)
        except OSError as error:
            failure = self._failure(error, kept=0)
            if error.errno not in _NO_ROOM and _has_never_appended(opened):
                self._mount.appends = False
                return self.write(records)
            raise failure from error
        if written < len(records):
            self._finish(opened, records, written)
        return None

    @locked
    def open(self) -> _Opened:
        """Make sure that a file is open, and that it is still in its folder."""
        try:
            while not (opened := self._current(goes_on=True)):
                self._create()
        except OSError as error:
            raise self._failure(error, kept=0) from error
        self._check_at = monotonic() + _CHECK_INTERVAL
        if self._was_deleted:
            self._was_deleted = False
            warn(f"the log in {self.folder} was deleted; logging goes on in a new file")
        return opened

    def check(self, *, sync: bool = False) -> None:
        """Notice a deletion now, and not at some later write."""
        self._check(sync)

    @locked
    def _check(self, sync: bool) -> None:
        try:
            if (opened := self._current(goes_on=False)) and sync:
                _sync_file(opened.fd)
                for folder in list(self._unsynced_folders):
                    _sync_folder(folder)
                self._unsynced_folders = {}
        except OSError as error:
            raise self._failure(error, kept=0) from error

    @locked
    def release(self) -> None:
        """Give up the descriptor, and reopen the same file at the next write."""
        opened = self._opened
        self._opened = _Opened(_CLOSED, opened.path, opened.token)

    def abandon(self) -> None:
        """Start a new file at the next write."""
        self._token = object()
        self.release()

    @locked
    def close(self) -> None:
        try:
            self.check(sync=True)
        finally:
            self.abandon()

    def after_fork(self) -> None:
        self._lock = lendable_lock()  # its holder may be a thread that the child does not have
        self.abandon()

    def _current(self, *, goes_on: bool) -> _Opened | None:
        """Return the current file, open, or None if a new one is needed.

        If it was deleted, any records written since are rescued into a new file first.
        """
        opened = self._opened
        if opened.token is not self._token:
            return None
        try:
            found = os.stat(opened.path)
        except (FileNotFoundError, NotADirectoryError):
            found = None
        if found and opened.fd == _CLOSED:
            opened = self._reopen(opened)
            if opened.fd == _CLOSED:
                self.abandon()
                return None
        if found and os.path.samestat(found, held := os.fstat(opened.fd)):
            opened.checked_size = held.st_size
            return opened
        self._was_deleted = True
        self.abandon()
        if rescued := _written_since_deletion(opened, found, goes_on=goes_on):
            self.write(rescued)
            return self._current(goes_on=goes_on)
        return None

    def _reopen(self, opened: _Opened) -> _Opened:
        if self._mount.appends:
            with contextlib.suppress(OSError):
                size, fd = os.path.getsize(opened.path), os.open(opened.path, _APPEND)
                self._opened = opened = _Opened(fd, opened.path, opened.token, reopened_at=size)
        return opened

    def _create(self) -> None:
        self._token = token = object()
        # A new entry is durable once the folder that lists it has been synced.
        self._unsynced_folders |= dict.fromkeys(_up_to_a_folder(self.folder))
        os.makedirs(self.folder, exist_ok=True)
        while True:
            path = os.path.join(self.folder, self._next_name())
            with contextlib.suppress(FileExistsError):
                opened = _Opened(
                    os.open(path, _APPEND | os.O_CREAT | os.O_EXCL, 0o666), path, token
                )
                break
        installed = False
        try:
            header = self._header()
            while header:
                header = header[_write_some(opened.fd, header) :]
            if installed := token is self._token:
                self._opened = opened
        finally:
            if not installed:  # or a full disk would collect an empty file for each call
                del opened
                os.unlink(path)

    def _finish(self, opened: _Opened, records: bytes, written: int) -> None:
        """Write the rest after a short write. Until then, nothing else may go into the file."""
        self._token = token = object()
        try:
            while written < len(records):
                written += _write_some(opened.fd, memoryview(records)[written:])
        except OSError as error:
            raise self._failure(error, kept=whole_records_size(records, written)) from error
        if token is self._token:
            opened.token = token

    def _failure(self, cause: OSError, kept: int) -> StorageError:
        """Abandon the file and return the error: TensorBoard reads nothing after a torn record."""
        self.abandon()
        error = WriteError(*storage_error("write to", self.folder, cause).args)
        error.kept = kept
        return error


def _has_never_appended(opened: _Opened) -> bool:
    with contextlib.suppress(OSError):
        return os.fstat(opened.fd).st_size <= opened.reopened_at
    return False


def _written_since_deletion(
    opened: _Opened, copy: os.stat_result | None, *, goes_on: bool
) -> bytes:
    """Return the records that may have been written to a file after it was deleted.

    `copy` is a file that has taken its place, as after rsync. What that holds is left out.

    Deleting a file sets its ctime alone, and a write after that sets its mtime too. Within one tick
    of the clock that tells nothing, so a folder is made again for it only if logging `goes_on`.
    """
    if opened.fd == _CLOSED:
        return b""
    held, start = os.fstat(opened.fd), opened.checked_size
    deleted_by = os.stat(_up_to_a_folder(opened.path)[-1]).st_mtime_ns
    if held.st_nlink or held.st_mtime_ns < held.st_ctime_ns:
        return b""
    if not (goes_on or copy or held.st_mtime_ns > deleted_by):
        return b""
    with open(opened.fd, "rb", closefd=False) as stream:
        stream.seek(start)
        rescued = stream.read()
    copied = min(copy.st_size - start, len(rescued)) if copy else 0
    return rescued[whole_records_size(rescued, copied) :]


def _up_to_a_folder(path: str) -> list[str]:
    """Return the path and its parents, up to the first that is an existing folder."""
    parent = os.path.dirname(path)
    return [path] if os.path.isdir(path) or parent == path else [path, *_up_to_a_folder(parent)]


def _sync_file(fd: int) -> None:
    if sys.platform == "darwin":  # whose fsync leaves the data in the drive's cache
        with contextlib.suppress(OSError):  # which some file systems cannot empty
            fcntl.fcntl(fd, fcntl.F_FULLFSYNC)
            return
    os.fsync(fd)


def _sync_folder(path: str) -> None:
    with contextlib.suppress(OSError):  # Windows cannot, nor can some network file systems
        fd = os.open(path, os.O_RDONLY)
        try:
            os.fsync(fd)
        finally:
            os.close(fd)


def _write_some(fd: int, data: bytes | memoryview) -> int:
    written = os.write(fd, data)
    if not written:
        raise OSError("the disk accepts no more bytes")
    return written
