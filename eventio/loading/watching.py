"""Telling cheaply whether a refresh is worth its cost."""

from __future__ import annotations

import heapq
import itertools
import os
import time
from collections.abc import Iterator

from eventio.loading.loader import Loader
from eventio.storage.local import LocalStore

INTERVAL = 0.8  # seconds between looks, at which a value shows within two
_REMOTE_INTERVAL = 5
# A full look finds what the quick one cannot: an edit, or a log in one of very many other folders.
_FULL_INTERVAL = 20
_PATHS_PER_SECOND = 100  # of that interval, which so grows with the cost of a full look
_MOST_OTHER_FOLDERS = 2000
MOST_IN_TURN = 1500  # paths in one look
_ACTIVE_SECONDS = 3600  # after a change, during which a path is in every look


class Watcher:
    """Notices changes to local logs with one `stat` for each file and folder, and no listing.

    Of very many paths, those that have not been seen to change take turns.
    """

    def __init__(self, loader: Loader) -> None:
        self._loader, self._listed_at = loader, time.monotonic()
        self._listed: object = None
        self._run_of: dict[str, str | None] = {}  # by path: the run, if the path is one of its logs
        self._stamps: dict[str, object] = {}
        self._active: dict[str, float] = {}  # when each path last changed
        self._turns: Iterator[str] = iter(())
        # After `sees_change`: the logs that changed, by run, or None if anything may have.
        self.changed_logs: dict[str, list[str]] | None = None

    def sees_change(self) -> bool:
        """Say whether to refresh now. The stamps are from before that, so no write is missed."""
        loader, waited = self._loader, time.monotonic() - self._listed_at
        self.changed_logs = None
        if not loader.source.is_local:
            if waited < _REMOTE_INTERVAL:
                return False
        else:
            changed = self._changed_paths()
            is_due = waited >= max(_FULL_INTERVAL, len(self._run_of) / _PATHS_PER_SECOND)
            if loader.listed and not is_due and None not in changed:
                self.changed_logs = {run: paths for run, paths in changed.items() if run}
                return bool(changed)
        self._listed_at = time.monotonic()
        return True

    def _changed_paths(self) -> dict[str | None, list[str]]:
        """Return the logs that have changed by run, and under None any other paths that have."""
        now, new = time.monotonic(), list[str]()
        if self._listed is not self._loader.listed:
            self._listed, known = self._loader.listed, self._run_of
            self._run_of = self._paths_to_watch()
            if self._run_of.keys() != known.keys():
                self._stamps = {x: y for x, y in self._stamps.items() if x in self._run_of}
                self._turns = itertools.cycle(list(self._run_of))
                new = [path for path in self._run_of if path not in self._stamps]
        self._active = {
            path: when
            for path, when in self._active.items()
            if now < when + _ACTIVE_SECONDS and path in self._run_of
        }
        tops = (root.path for root in self._loader.source.roots)
        in_turn = itertools.islice(self._turns, min(len(self._run_of), MOST_IN_TURN))
        changed: dict[str | None, list[str]] = {}
        for path in {*itertools.islice(tops, MOST_IN_TURN), *new, *self._active, *in_turn}:
            stamp, is_known = _stamp(path), path in self._stamps
            if not is_known or stamp != self._stamps[path]:
                if is_known:
                    self._active[path] = now
                self._stamps[path] = stamp
                changed.setdefault(self._run_of[path], []).append(path)
        return changed

    def _paths_to_watch(self) -> dict[str, str | None]:
        """Return each file, each folder between it and the top, and those that have no log yet."""
        paths: dict[str, str | None] = dict.fromkeys(x.path for x in self._loader.source.roots)
        for name, run in self._loader.listed.items():
            logs = (x for x in run.logs if x.store.local)
            own = {file.path: None if file.path in paths else name for file in logs}
            own |= dict.fromkeys(file.path for file in run.configs if file.store.local)
            for path, owner in own.items():
                is_new = path not in paths
                paths[path] = owner
                while is_new and (path := os.path.dirname(path)) not in paths:
                    paths[path] = None
        stores = (x.store for x in self._loader.source.roots if isinstance(x.store, LocalStore))
        others = [folder for x in stores for folder in x.walked_folders if folder not in paths]
        if len(others) > _MOST_OTHER_FOLDERS:  # as a data set has, which lie deeper
            others = heapq.nsmallest(_MOST_OTHER_FOLDERS, others, key=lambda x: x.count(os.sep))
        return paths | dict.fromkeys(others)


def _stamp(path: str) -> object:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns
