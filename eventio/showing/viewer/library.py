"""The logs behind a viewer, which a thread loads and keeps up to date."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Mapping

from eventio.errors import EventIOError, warn
from eventio.loading.holdings import Holdings
from eventio.loading.loader import Tree
from eventio.loading.watching import INTERVAL, Lookout
from eventio.showing.viewer.groups import Grouping, GroupShelf
from eventio.showing.viewer.shelves import RunShelf, Shelf
from eventio.text import encodable

_GROWTH = 1.05  # of the runs, between two editions of a first load


class Library:
    """`shelves` is replaced and never changed, so any thread may use it. `edition` counts that."""

    def __init__(self, tree: Tree, grouping: Grouping | None) -> None:
        self.tree, self._grouping = tree, grouping
        self.shelves: Mapping[str, Shelf] = {}
        self.adopters: Mapping[str, str] = {}  # the sub-run that has each run's hparams
        self.edition = 0
        self.loaded, self._closed = threading.Event(), threading.Event()
        self._trouble = ""
        self._thread = threading.Thread(target=self._follow, name="eventio-view", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def close(self) -> None:
        self._closed.set()

    def _follow(self) -> None:
        lookout, failed = Lookout(self.tree), not self._attempt()
        self.loaded.set()
        while not self._closed.wait(INTERVAL):
            if lookout.sees_change() or failed:
                failed = not self._attempt()

    def _attempt(self) -> bool:
        """The page goes on with what it has, while the logs cannot be read."""
        try:
            self._update()
        except Exception as error:
            if str(error) != self._trouble:
                self._trouble = str(error)
                with contextlib.suppress(Warning):
                    warn(self._trouble)
            return not isinstance(error, OSError)
        self._trouble = ""
        return True

    def _update(self) -> None:
        tree, first = self.tree, not self.loaded.is_set()
        early: dict[str, Shelf] = {}
        for run in tree.update():
            if self._closed.is_set():
                return
            if first and run.files:
                early[run.name] = RunShelf(run, tree)
                if len(early) > len(self.shelves) * _GROWTH:
                    self._publish(early)
        if first or tree.changed or not self._is_current():
            tree.changed.clear()
            self.adopters = {run: child for child, run in tree.adopted.items()}
            runs = {name: self._shelf(run) for name, run in tree.runs.items() if run.files}
            try:
                groups = self._groups(runs)
            except EventIOError:
                self._publish(runs)
                raise
            self._publish({**groups, **runs})
        if first and tree.listed:
            tree.warn_if_unmatched(True)

    def _is_current(self) -> bool:
        shelves = (x for x in self.shelves.values() if isinstance(x, RunShelf))
        return all(self.tree.runs.get(x.run.name) is x.run for x in shelves)

    def _shelf(self, run: Holdings) -> RunShelf:
        known = self.shelves.get(encodable(run.name))
        return (
            known if isinstance(known, RunShelf) and known.run is run else RunShelf(run, self.tree)
        )

    def _groups(self, runs: dict[str, RunShelf]) -> dict[str, GroupShelf]:
        if not (self._grouping and runs):
            return {}
        made = self._grouping.shelves(runs, self.tree)
        known = {name: x for name, x in self.shelves.items() if isinstance(x, GroupShelf)}
        return {
            name: known[name] if name in known and known[name].members == x.members else x
            for name, x in made.items()
        }

    def _publish(self, shelves: Mapping[str, Shelf]) -> None:
        self.shelves = {encodable(name): shelf for name, shelf in shelves.items()}
        self.edition += 1
