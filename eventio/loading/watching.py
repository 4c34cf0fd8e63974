"""Telling cheaply whether a refresh is worth its cost."""

from __future__ import annotations

import heapq
import os
import time

from eventio.loading.loader import Loader
from eventio.storage.local import LocalStore

INTERVAL = 0.8  # seconds between looks, at which a value shows within two
_REMOTE_INTERVAL = 5
# A full look finds what the quick one cannot: an edit, or a log in one of very many other folders.
_FULL_INTERVAL = 20
_MOST_OTHER_FOLDERS = 2000


class Watcher:
    """Notices changes to local logs with one `stat` for each file and folder, and no listing."""

    def __init__(self, loader: Loader) -> None:
        self._loader, self._looked_at = loader, time.monotonic()
        self._listed: object = None
        self._paths: list[str] = []
        self._stamps: list[object] | None = None

    def sees_change(self) -> bool:
        """Say whether to refresh now. The stamps are from before that, so no write is missed."""
        loader, waited = self._loader, time.monotonic() - self._looked_at
        if not loader.source.is_local:
            changed = waited >= _REMOTE_INTERVAL
        else:
            if self._listed is not loader.listed:
                self._listed, self._paths = loader.listed, self._paths_to_watch()
            before, self._stamps = self._stamps, list(map(_stamp, self._paths))
            changed = before != self._stamps or waited >= _FULL_INTERVAL or not loader.listed
        if changed:
            self._looked_at = time.monotonic()
        return changed

    def _paths_to_watch(self) -> list[str]:
        """Return each file, each folder between it and the top, and those that have no log yet."""
        paths = dict.fromkeys(root.path for root in self._loader.source.roots)
        for run in self._loader.listed.values():
            for path in (file.path for file in run.logs + run.configs if file.store.local):
                while path not in paths and path != (folder := os.path.dirname(path)):
                    paths[path], path = None, folder
        stores = (x.store for x in self._loader.source.roots if isinstance(x.store, LocalStore))
        others = [folder for x in stores for folder in x.walked_folders if folder not in paths]
        if len(others) > _MOST_OTHER_FOLDERS:  # as a data set has, which lie deeper
            others = heapq.nsmallest(_MOST_OTHER_FOLDERS, others, key=lambda x: x.count(os.sep))
        return [*paths, *others]


def _stamp(path: str) -> object:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
