"""Files on this machine."""

from __future__ import annotations

import collections
import contextlib
import os
import stat
from collections.abc import Callable
from typing import IO

from eventio.errors import Damage, DamageHandler, Reason
from eventio.storage.base import File, Store


class LocalStore(Store):
    """Paths are absolute, so that `os.chdir` moves nothing; messages spell them as given."""

    local = True
    protocol = "file"

    def __init__(self, given: str = ".") -> None:
        self._given = os.path.normpath(given)
        self._root = os.path.abspath(os.path.expanduser(given))

    def display(self, path: str) -> str:
        return self._given + path[len(self._root) :] if path.startswith(self._root) else path

    def exists(self, path: str) -> bool:
        return os.path.exists(path)

    def is_file(self, path: str) -> bool:
        return os.path.exists(path) and not os.path.isdir(path)  # pipes count

    def file(self, path: str) -> File:
        with self.failures("read", path):
            return File(self, path, os.path.basename(path), os.path.getsize(path), path)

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
        files: dict[str, File] = {}
        visited: set[str] = set()
        # Links wait until all else is done, so that a run keeps its own name and not a link's.
        queue = collections.deque([(root, "", os.path.realpath(root), True)])
        while queue:
            path, relative, real, is_folder = queue.popleft()
            if real in visited:
                continue
            visited.add(real)
            try:
                if not is_folder:
                    status = os.stat(path)
                    if not stat.S_ISREG(status.st_mode):
                        raise OSError("not a regular file")  # opening a pipe would hang
                    files[real] = File(self, path, relative[1:], status.st_size, real)
                    continue
                for entry in sorted(os.scandir(path), key=lambda entry: entry.name):
                    is_link = entry.is_symlink()
                    is_folder = os.path.isdir(entry.path) if is_link else entry.is_dir()
                    if is_folder or wanted(entry.name):
                        name = f"{relative}/{entry.name}"
                        if is_link:
                            queue.append((entry.path, name, os.path.realpath(entry), is_folder))
                        else:
                            target = f"{real}{os.sep}{entry.name}"
                            queue.appendleft((entry.path, name, target, is_folder))
            except OSError as error:
                cause = error.strerror or str(error)
                report(Damage(self.display(path), 0, 0, Reason.UNREADABLE, cause))
        return list(files.values())

    def open(self, file: File, offset: int) -> IO[bytes]:
        stream = open(file.path, "rb", buffering=0)  # noqa: SIM115
        if offset:
            stream.seek(offset)
        return stream

    def create(self, path: str) -> IO[bytes]:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        return open(path, "wb")
