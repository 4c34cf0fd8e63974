"""The job that a writer goes on from, as `resume_from` or `fork_from` names it."""

from __future__ import annotations

import contextlib
import os
import posixpath

from eventio.errors import warn
from eventio.kinds import wire
from eventio.storage import File, PathLike, locate
from eventio.writing.outputs.base import Settings


class EarlierJob:
    def __init__(self, settings: Settings, path: PathLike, is_fork: bool) -> None:
        self._is_fork, options = is_fork, settings.storage_options
        own_store, own_root = locate(settings.location, options)
        self._store, self._root = locate(path, options if "://" in os.fsdecode(path) else None)
        if self._store.local and not os.path.isdir(self._root):
            warn(
                f"the earlier job {os.fsdecode(path)} is no folder, so its history will be missing"
            )
        self._link = self._root if self._store.local else self._store.display(self._root)
        if own_store.local and self._store.local:
            with contextlib.suppress(ValueError):  # another drive of Windows
                self._link = os.path.relpath(self._root, own_root).replace(os.sep, "/")
        elif own_store.protocol == self._store.protocol:
            self._link = posixpath.relpath(f"/{self._root}", f"/{own_root}")

    def note(self) -> bytes:
        return wire.link_note(os.fsencode(self._link), self._is_fork)

    def files(self, run: str) -> list[File]:
        """Return the event files in one of its runs. A job that cannot be read has none."""
        with contextlib.suppress(OSError):
            files = self._store.children(self._store.join(self._root, run))
            return [file for file in files if "tfevents" in file.base_name]
        return []
