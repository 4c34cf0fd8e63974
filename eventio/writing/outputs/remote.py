"""A log folder in an object store, which cannot append.

Records are written through to a local spool, and a thread mirrors the spool. A run's newest file is
sent whole each time; once it passes `SEGMENT_BYTES` a new one is begun. So an upload repeats at
most that much, an outage costs disk and no memory, and sending twice does no harm.
"""

from __future__ import annotations

import contextlib
import functools
import os
import shutil
import tempfile
import threading
import time
from collections.abc import Callable

from eventio.errors import StorageError, warn
from eventio.kinds.registry import PROJECTOR_CONFIG
from eventio.lazy import own_threads
from eventio.storage import File
from eventio.storage.local import LocalStore
from eventio.storage.remote import RemoteStore
from eventio.writing.naming import next_file_name
from eventio.writing.outputs import process
from eventio.writing.outputs.base import TOP_RUN, Output, Settings
from eventio.writing.outputs.folder import Folder

SEGMENT_BYTES = 256 << 10
LONGEST_INTERVAL = 30.0

_LARGEST_SEGMENT = 32 << 20
_ATTEMPTS_AT_CLOSE = 3


class RemoteFolder(Output):
    spools = True

    def __init__(self, store: RemoteStore, settings: Settings) -> None:
        self._remote, self._settings = store, settings
        self.after_fork()

    def after_fork(self) -> None:
        self._root = os.path.join(tempfile.gettempdir(), f"eventio-spool-{os.urandom(8).hex()}")
        self._store = LocalStore(self._root)
        self._folder = Folder(self._root, self._settings, self._next_name)
        self._writing = threading.RLock()
        self._uploading = threading.RLock()
        self._last_names: dict[str, list[str]] = {}  # by run
        self._sizes: dict[str, int] = {}  # of each run's newest file
        self._sent: dict[str, int] = {}  # by the file's path in the spool
        self._changed = self._failing = self._thread_running = self._open = False

    def appender(self, run: str) -> Callable[[bytes], None]:
        return functools.partial(self._spool, run)

    def _spool(self, run: str, records: bytes) -> None:
        self._list_once(run)
        with self._writing:
            if self._sizes.get(run, 0) > _LARGEST_SEGMENT:
                self._seal(run)
            self._make_spool()
            self._folder.appender(run)(records)
            self._sizes[run] = self._sizes.get(run, 0) + len(records)
        self._schedule()

    def _make_spool(self) -> None:
        with self._store.failures("create", self._root):
            os.makedirs(self._root, mode=0o700, exist_ok=True)

    def _seal(self, run: str) -> None:
        self._folder.start_new_file(run)
        self._sizes[run] = 0

    def _list_once(self, run: str) -> None:
        """Learn which names a new file must sort after."""
        if run not in self._last_names:
            files = [] if self._failing else self.earlier_files(run)
            self._last_names[run] = [file.base_name for file in files]

    def _next_name(self, run: str, folder: str) -> str:
        # A store cannot create exclusively, and containers share host names and process ids.
        suffix = f".{os.urandom(4).hex()}{self._settings.suffix}"
        self._last_names[run] = [next_file_name(self._last_names.get(run, ()), suffix)]
        return self._last_names[run][0]

    def open(self) -> None:
        self._spool(TOP_RUN, b"")

    def earlier_files(self, run: str) -> list[File]:
        try:
            files = self._remote.children(self._remote_path(run))
        except StorageError as error:
            self._note_failure(error, "earlier logs there cannot be consulted")
            return []
        return [file for file in files if file.base_name not in self._folder.own_names]

    def earlier_names(self, run: str) -> list[str]:
        with contextlib.suppress(StorageError):  # `earlier_files` has told of it
            return self._remote.names(self._remote_path(run))
        return []

    def reserve(self, folder: str) -> bool:
        with contextlib.suppress(StorageError):
            if self._remote.exists(self._remote_path(folder)):
                return False
        self._make_spool()
        return self._folder.reserve(folder)

    def read_side_file(self, name: str) -> bytes:
        with contextlib.suppress(StorageError):
            return self._earlier_content(name) + self._folder.read_side_file(name)
        return self._folder.read_side_file(name)

    def append_side_file(self, name: str, data: bytes) -> None:
        with self._writing:
            self._folder.append_side_file(name, data)
        self._schedule()

    def _earlier_content(self, name: str) -> bytes:
        path = self._remote_path(name)
        return b"".join(self._remote.file(path).chunks()) if self._remote.exists(path) else b""

    def _remote_path(self, name: str) -> str:
        return self._remote.join(self._remote.root, name)

    def _schedule(self) -> None:
        self._changed = self._open = True
        if not (self._thread_running or process.exiting):
            self._thread_running = True
            with contextlib.suppress(RuntimeError):  # some versions of Python, once exit has begun
                threading.Thread(target=self._mirror, name="eventio-upload", daemon=True).start()

    def _mirror(self) -> None:
        own_threads.add(threading.get_ident())
        while self._changed:
            try:
                self._upload()
            except StorageError as error:
                with contextlib.suppress(Warning):
                    self._note_failure(error, f"uploads are retried, and wait in {self._root}")
            time.sleep(min(max(self._settings.flush_secs, 0.1), LONGEST_INTERVAL))
        self._thread_running = False
        if self._changed:
            self._schedule()
        own_threads.discard(threading.get_ident())

    def _note_failure(self, error: StorageError, consequence: str) -> None:
        if not self._failing:
            self._failing = True
            warn(f"{error}; {consequence}")

    def _upload(self) -> None:
        """Send what the store lacks, each run's files in order."""
        with self._uploading:
            with self._writing:  # so that the sizes end at whole records
                self._changed = False
                for run in [run for run, size in self._sizes.items() if size > SEGMENT_BYTES]:
                    self._seal(run)
                growing = self._folder.current_paths
                spooled = self._store.walk(self._root, bool, lambda damage: None)
            try:
                # Side files go before the config that names them, which is nearer the top.
                for file in sorted(spooled, key=lambda x: (-x.relative.count("/"), x.relative)):
                    self._send(file, complete=file.path not in growing)
            except BaseException:
                self._changed = True
                raise
            self._failing = False

    def _send(self, file: File, complete: bool) -> None:
        if file.size > self._sent.get(file.path, 0):
            with self._store.failures("read", file.path), open(file.path, "rb") as stream:
                data = stream.read(file.size)
            if file.base_name == PROJECTOR_CONFIG:
                data = _with_entries(self._earlier_content(file.relative), data)
            self._remote.put(self._remote_path(file.relative), data)
            self._sent[file.path] = file.size
        if complete and file.base_name in self._folder.own_names:
            with self._store.failures("remove", file.path):
                os.unlink(file.path)
            self._sent.pop(file.path, None)

    @property
    def is_open(self) -> bool:
        return bool(self._sizes)

    def end(self, mark: bytes, *, again: bool) -> None:
        with contextlib.suppress(StorageError):
            for run in list(self._last_names if again else self._sizes):
                self._spool(run, mark)

    def flush(self) -> None:
        """Do nothing: the spool has every record, and the thread uploads it in its next round."""

    def sync(self) -> None:
        self._upload()

    def close(self) -> None:
        with self._uploading:
            with self._writing:
                for run in list(self._sizes):
                    self._seal(run)
                    self._sizes.pop(run, None)
            for attempts_left in reversed(range(_ATTEMPTS_AT_CLOSE)):
                try:
                    self._upload()
                    break
                except StorageError as error:
                    if not attempts_left:
                        self._open = False
                        raise StorageError(
                            f"{error}. What is missing is in {self._root}: copy that folder's "
                            f"contents into {self._remote.display(self._remote.root)}"
                        ) from None
                    time.sleep(0.5)
            with self._writing:
                if not self._changed:
                    shutil.rmtree(self._root, ignore_errors=True)
                    self._sent.clear()
                    self._open = False

    def at_exit(self) -> None:
        if self._open:
            self.close()


def _with_entries(config: bytes, ours: bytes) -> bytes:
    """Return the store's projector config, plus those of our entries that it lacks.

    It may hold other writers' entries too. Blank lines separate the entries.
    """
    entries = (entry.strip() for entry in ours.split(b"\n\n"))
    return config + b"".join(b"\n%s\n" % entry for entry in entries if entry not in config)
