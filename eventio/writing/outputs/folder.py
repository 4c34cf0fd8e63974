"""A local log folder, written through."""

from __future__ import annotations

import contextlib
import functools
import os
import time
from collections.abc import Callable
from pathlib import Path

from eventio.kinds import wire
from eventio.storage import File
from eventio.storage.local import LocalStore
from eventio.tfrecord.framing import frame
from eventio.writing.naming import next_file_name
from eventio.writing.outputs import process
from eventio.writing.outputs.base import TOP_RUN, Output, Settings
from eventio.writing.outputs.event_file import EventFile, Mount

Namer = Callable[[str, str], str]  # names a new file, given its run and folder

_MOST_OPEN_SUB_RUNS = 32


class Folder(Output):
    def __init__(self, root: str, settings: Settings, propose_name: Namer | None = None) -> None:
        self._root, self._settings = root, settings
        self._propose_name = propose_name or functools.partial(_name_after, settings.suffix)
        self._store, self._mount = LocalStore(root), Mount()
        self._files: dict[str, EventFile] = {}
        self._open_sub_runs: dict[str, None] = {}  # least recently used first
        self.own_names: set[str] = set()

    @property
    def current_paths(self) -> set[str | None]:
        return {file.path for file in self._files.values()}

    def start_new_file(self, run: str) -> None:
        self._file(run).abandon()

    def appender(self, run: str) -> Callable[[bytes], None]:
        return self._file(run).write if run == TOP_RUN else functools.partial(self._append, run)

    def _append(self, run: str, records: bytes) -> None:
        recent = self._open_sub_runs
        recent.pop(run, None)
        recent[run] = None
        for stale in list(recent)[:-_MOST_OPEN_SUB_RUNS]:
            recent.pop(stale, None)
            self._file(stale).check()
            self._file(stale).release()
        self._file(run).write(records)

    def _file(self, run: str) -> EventFile:
        if run not in self._files:
            folder = os.path.normpath(os.path.join(self._root, run))
            # Neither function refers to `self`, so a dropped writer closes its files at once.
            name = functools.partial(_new_name, self._propose_name, run, folder, self.own_names)
            header = functools.partial(_header, self._settings.writer_id)
            self._files.setdefault(run, EventFile(folder, name, header, self._mount))
        return self._files[run]

    def open(self) -> None:
        self._file(TOP_RUN).open()

    def earlier_files(self, run: str) -> list[File]:
        files = self._store.children(self._store.join(self._root, run))
        return [file for file in files if file.base_name not in self.own_names]

    def earlier_names(self, run: str) -> list[str]:
        return self._store.names(self._store.join(self._root, run))

    def reserve(self, folder: str) -> bool:
        path = self._store.join(self._root, folder)
        with self._store.failures("create", path), contextlib.suppress(FileExistsError):
            os.makedirs(path)
            return True
        return False

    def read_side_file(self, name: str) -> bytes:
        path = self._store.join(self._root, name)
        return b"".join(self._store.file(path).chunks()) if os.path.exists(path) else b""

    def append_side_file(self, name: str, data: bytes) -> None:
        path = self._store.join(self._root, name)
        with self._store.failures("write", path):
            try:
                _append_whole(path, data)
            except PermissionError:  # a mounted object store, which can only replace a file
                Path(path).write_bytes(self.read_side_file(name) + data)

    @property
    def is_open(self) -> bool:
        return any(file.path for file in list(self._files.values()))

    def release(self) -> None:
        for file in list(self._files.values()):
            file.release()

    def end(self, mark: bytes, *, again: bool) -> None:
        """Append the end mark to each run. This ignores errors, and recreates no deleted folder."""

        def append(file: EventFile) -> None:
            file.check()
            if file.path or (again and os.path.isdir(file.folder)):
                file.write(mark)

        with contextlib.suppress(OSError):
            self._for_each_file(append)

    def flush(self) -> None:
        for run in [TOP_RUN, *self._open_sub_runs]:
            self._file(run).check()

    def sync(self) -> None:
        self._for_each_file(functools.partial(EventFile.check, sync=True))

    def close(self) -> None:
        self._for_each_file(EventFile.close)

    def _for_each_file(self, action: Callable[[EventFile], None]) -> None:
        """Apply an action to every file, and only then raise the first failure."""
        failures = []
        for run, file in list(self._files.items()):
            try:
                action(file)
            except OSError as error:
                failures.append(error)
            if run != TOP_RUN:
                file.release()
        if failures:
            raise failures[0]

    def after_fork(self) -> None:
        for file in self._files.values():
            file.after_fork()


def _append_whole(path: str, data: bytes) -> None:
    """Append all of the data or none, since half an entry would spoil the projector's config."""
    with open(path, "ab", buffering=0) as stream:
        size, rest = stream.tell(), memoryview(data)
        try:
            while rest:
                rest = rest[stream.write(rest) :]
        except BaseException:
            if stream.tell() > size:
                stream.truncate(size)
            raise


def _name_after(suffix: str, run: str, folder: str) -> str:
    return next_file_name(os.listdir(folder), suffix)


def _new_name(propose: Namer, run: str, folder: str, own_names: set[str]) -> str:
    own_names.add(name := propose(run, folder))
    return name


def _header(writer_id: str) -> bytes:
    process.watch_for_exit()
    if listener := process.on_new_file.get(writer_id):
        listener()
    return frame(wire.header_event(time.time(), writer_id))
