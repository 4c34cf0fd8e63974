"""Telling cheaply that a tree is worth a refresh."""

from __future__ import annotations

import os
import time

from eventio.loading.loader import Tree

INTERVAL = 0.8  # seconds between looks, at which a value shows within two
_REMOTE_INTERVAL = 5
# A full look finds what the quick one cannot: a log in a folder that had none, or an edit.
_FULL_INTERVAL = 20


class Lookout:
    """For local logs it takes one `stat` for each file and folder, and no listing."""

    def __init__(self, tree: Tree) -> None:
        self._tree, self._looked_at = tree, time.monotonic()
        self._listed: object = None
        self._paths: list[str] = []
        self._stamps: list[object] | None = None

    def sees_change(self) -> bool:
        """Refresh after each True. The stamps are from before that, so no write slips between."""
        waited = time.monotonic() - self._looked_at
        if not all(root.store.local for root in self._tree.source.roots):
            changed = waited >= _REMOTE_INTERVAL
        else:
            if self._listed is not self._tree.listed:
                self._listed, self._paths = self._tree.listed, self._paths_to_watch()
            before, self._stamps = self._stamps, list(map(_stamp, self._paths))
            changed = before != self._stamps or waited >= _FULL_INTERVAL or not self._tree.listed
        if changed:
            self._looked_at = time.monotonic()
        return changed

    def _paths_to_watch(self) -> list[str]:
        paths = dict.fromkeys(root.path for root in self._tree.source.roots)
        for run in self._tree.listed.values():
            for path in (file.path for file in run.logs + run.configs if file.store.local):
                while path not in paths and path != (folder := os.path.dirname(path)):
                    paths[path], path = None, folder
        return list(paths)


def _stamp(path: str) -> object:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
