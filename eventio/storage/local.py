"""Files on this machine."""

from __future__ import annotations

import collections
import contextlib
import io
import os
import stat
import time
from collections.abc import Callable, Iterator
from typing import IO

from eventio.errors import Damage, DamageHandler, InputError, Reason
from eventio.storage.base import File, Store, storage_error

_COARSEST_CLOCK = 2.0  # seconds between the modification times that a file system can tell apart


_Found = tuple[str, str, str, bool]  # path, relative path, real path, and whether it is a folder


class LocalStore(Store):
    """The local disk. Paths are absolute, to survive `os.chdir`; messages spell them as given."""

    local = True
    protocol = "file"

    def __init__(self, given: str = ".") -> None:
        self._given = os.path.normpath(given)
        self._root = os.path.abspath(os.path.expanduser(given))
        self.walked_folders: list[str] = []  # by the latest walk, whether or not they hold a log
        self._drained: set[str] = set()  # pipes that have been read already

    def display(self, path: str) -> str:
        return self._given + path[len(self._root) :] if path.startswith(self._root) else path

    def exists(self, path: str) -> bool:
        return os.path.exists(path)

    def is_file(self, path: str) -> bool:
        return os.path.exists(path) and not os.path.isdir(path)  # pipes count

    def file(self, path: str) -> File:
        with self.failures("read", path):
            return self._file(path, os.path.basename(path))

    def names(self, folder: str) -> list[str]:
        with self.failures("list", folder), contextlib.suppress(FileNotFoundError):
            return os.listdir(folder)
        return []

    def children(self, folder: str) -> list[File]:
        files = []
        for name in self.names(folder):
            with contextlib.suppress(OSError):  # it vanished
                if os.path.isfile(path := os.path.join(folder, name)):
                    files.append(self.file(path))
        return files

    def walk(self, root: str, wanted: Callable[[str], bool], report: DamageHandler) -> list[File]:
        """Return the wanted files below `root`, following symbolic links.

        A file inside the tree is listed once, under its own name. A file outside it is listed under
        each link that leads to it.
        """
        files: list[File] = []
        in_tree: set[str] = set()
        self.walked_folders = folders = []

        def visit(start: _Found, visited: set[str]) -> list[_Found]:
            """Collect the files at and below `start`, and return the links that were met."""
            links: list[_Found] = []
            pending = [start]
            while pending:
                path, relative, real, is_folder = place = pending.pop()
                if real in visited or real in in_tree:
                    continue
                visited.add(real)
                try:
                    if is_folder:
                        folders.append(path)
                        for child, is_link in _children(place, wanted):
                            (links if is_link else pending).append(child)
                    elif (file := self._file(path, relative[1:])).seekable:
                        files.append(file)
                    else:
                        raise OSError("not a regular file")  # opening a pipe would hang
                except OSError as error:
                    if not isinstance(error, FileNotFoundError) or os.path.islink(path):
                        cause = error.strerror or str(error)
                        report(Damage(self.display(path), 0, 0, Reason.UNREADABLE, cause))
            return sorted(links)

        for link in visit((root, "", os.path.realpath(root), True), in_tree):
            visited: set[str] = set()
            queue = collections.deque([link])
            while queue:
                queue += visit(queue.popleft(), visited)
        return files

    def _file(self, path: str, relative: str) -> File:
        status = os.stat(path)
        fresh = abs(time.time() - status.st_mtime) < _COARSEST_CLOCK
        stamp = status.st_size, status.st_mtime_ns, status.st_ino
        return File(self, path, relative, *stamp, fresh, stat.S_ISREG(status.st_mode))

    def open(self, file: File, offset: int) -> IO[bytes]:
        if not file.seekable:
            if file.path in self._drained:
                raise InputError(f"{file.name} is a pipe, and can be read only once; save it first")
            self._drained.add(file.path)
        stream = io.FileIO(file.path)
        if offset:
            stream.seek(offset)
        return stream

    def fetch(self, file: File, offset: int, size: int) -> bytes:
        try:  # `failures` would cost as much as reading a small file
            with file.open(offset) as stream:
                return stream.read(size)
        except OSError as error:
            raise storage_error("read", file.name, error) from error

    def open_seekable(self, file: File) -> IO[bytes]:
        return open(file.path, "rb")

    def create(self, path: str) -> IO[bytes]:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        return open(path, "wb")


def _children(folder: _Found, wanted: Callable[[str], bool]) -> Iterator[tuple[_Found, bool]]:
    """Yield the folders and wanted files in a folder, each with whether it is a link."""
    path, relative, real_folder, _ = folder
    for entry in os.scandir(path):
        is_link = entry.is_symlink()
        is_folder = os.path.isdir(entry.path) if is_link else entry.is_dir()
        if is_folder or wanted(entry.name):
            real = os.path.realpath(entry) if is_link else f"{real_folder}{os.sep}{entry.name}"
            yield (entry.path, f"{relative}/{entry.name}", real, is_folder), is_link
