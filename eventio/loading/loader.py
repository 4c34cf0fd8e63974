"""The runs under some paths. One `update` serves the first load and each refresh.

After an update, every run is as a first load would have found it.
"""

from __future__ import annotations

import dataclasses
import functools
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor

from eventio.errors import Damage, OnDamage, RestartWarning, damage_handler, warn
from eventio.kinds.registry import EMBEDDING
from eventio.loading.cache import CacheFolder, open_cache
from eventio.loading.changes import Change, find_changes, read_changes
from eventio.loading.discovery import RunFiles, Source
from eventio.loading.holdings import Holdings
from eventio.loading.index import FileIndex, hparams_in
from eventio.loading.indexer import Request, index_whole
from eventio.loading.parallel import map_files
from eventio.loading.paths import Paths
from eventio.loading.scanning.rows import Key
from eventio.loading.scanning.templates import Templates
from eventio.loading.small_files import index_files
from eventio.model import names as run_names
from eventio.model.names import HParamsByRun
from eventio.model.selection import Selection
from eventio.storage import File, StorageOptions
from eventio.text import count


class Tree:
    """`lock` is held to change a run, or to copy from it. No file is read meanwhile."""

    def __init__(
        self,
        paths: Paths,
        request: Request,
        on_damage: OnDamage,
        executor: Executor | None,
        storage_options: StorageOptions,
        cache: CacheFolder = False,
    ) -> None:
        self.report, self._executor = damage_handler(on_damage), executor
        self.source = Source(paths, storage_options, request.limits)
        opened = open_cache(cache, self.source.roots, request.limits)
        self.request = dataclasses.replace(request, cache=opened)
        self.lock = threading.RLock()
        self.listed: dict[str, RunFiles] = {}
        self.runs: dict[str, Holdings] = {}  # the selected ones; a new dict whenever they change
        self.hparams: HParamsByRun = {}  # by the run that has them, selected or not
        self.adopted: dict[str, str] = {}
        self.changed: set[str] = set()  # until the caller clears it
        self._unselected: dict[str, Holdings] = {}  # read for their hparams alone
        self._listing_faults: list[Damage] = []
        self._told_of_restarts: set[str] = set()
        self._templates = Templates()

    def update(self, *, required: bool = False, hparams: bool = True) -> Iterator[Holdings]:
        """Read what is new. Yields each selected run once it is up to date."""
        selection, faults = self.request.selection, list[Damage]()
        configs = EMBEDDING in selection.kinds
        cache = None if self.listed else self.request.cache
        self.listed = self.source.runs(
            faults.append,
            configs=configs,
            required=required,
            meet=cache.spare_fetching if cache else None,
        )
        known, self._listing_faults = self._listing_faults, faults
        self._report_new(faults, known)

        runs, found = {name: x for name, x in self.runs.items() if name in self.listed}, None
        try:
            for before, run in self._read(selection.runs, runs, self.request):
                self._report_new(run.damage, before.damage)
                yield run
            found = self._find_hparams(runs) if hparams else {}
        finally:  # after an error, the next update goes on from here
            with self.lock:
                runs = {name: runs[name] for name in self.listed if name in runs}
                self.changed |= self.runs.keys() ^ runs.keys()
                if found is not None:
                    self._set_hparams(found)
                self.runs = runs

    @property
    def damage(self) -> list[Damage]:
        return self._listing_faults + [item for run in self.runs.values() for item in run.damage]

    def _read(
        self, wanted: Callable[[str], bool], runs: dict[str, Holdings], request: Request
    ) -> Iterator[tuple[Holdings, Holdings]]:
        """Update `runs`. Yields each as it was and as it is."""
        chosen, nothing = self.source.select(wanted, self.listed), Holdings("", request)
        befores = [runs.get(files.name, nothing) for files in chosen]
        plans = [
            find_changes(a.logs, b.files, b.indexes, request.limits)
            for a, b in zip(chosen, befores, strict=True)
        ]
        unknown = [change.file for changes in plans for change in changes if not change.known]
        new = map_files(
            functools.partial(index_files, request=request, idle=[]), unknown, self._executor
        )
        for files, before, changes in zip(chosen, befores, plans, strict=True):
            read_changes(changes, new, request, self._templates)
            runs[files.name] = run = self._apply(files, changes, before, request)
            changes.clear()
            yield before, run
        next(new, None)  # an executor tells of its failures last

    def _apply(
        self, files: RunFiles, changes: list[Change], before: Holdings, request: Request
    ) -> Holdings:
        projector = before.projector.updated(files.configs)
        untouched = projector is before.projector and not any(x.read for x in changes)
        if untouched and _names(files.logs) == _names(before.files):
            return before
        with self.lock:
            grown = any(change.grown and change.latest.records for change in changes)
            indexes = [change.apply() for change in changes]
            run = Holdings(files.name, request, files.logs, indexes, projector)
            if run.name in self.runs:
                self.runs[run.name] = run
                if grown or not run.holds_the_same_as(before):
                    self.changed.add(run.name)
            wanted = set(run.cut_curves_without_columns())
        for number, key in wanted:
            self._add_columns(run.files[number], run.indexes[number], key)
        return run

    def _add_columns(self, file: File, index: FileIndex, key: Key) -> None:
        selection = Selection(tags=key.tag, kinds=key.kind)
        request = Request(selection, self.request.limits, cache=self.request.cache)
        again = index_whole(file, request, self._templates, index.inherited)
        with self.lock:
            for old, new in zip(index.segments, again.segments, strict=False):
                if (a := old.tracks.get(key)) and (b := new.tracks.get(key)) and a.rows == b.rows:
                    a.steps, a.times, a.numbers = b.buffers()

    def _find_hparams(self, runs: dict[str, Holdings]) -> HParamsByRun:
        """Filters apply last, so this also reads the runs that the selected ones inherit from."""
        found = _own_hparams(runs.values())
        if not self.request.selection.runs.everything:
            wanted = run_names.hparams_sources(runs, found, self.listed)
            self._unselected = {name: x for name, x in self._unselected.items() if name in wanted}
            request = dataclasses.replace(self.request, selection=Selection(kinds=()))
            found |= _own_hparams(
                x for _, x in self._read(wanted.__contains__, self._unselected, request)
            )
        return found

    def _set_hparams(self, found: HParamsByRun) -> None:
        before, self.adopted = self.hparams, run_names.adoptions(found, self.listed)
        self.hparams = {self.adopted.get(x, x): found[x] for x in self.listed if x in found}
        for name in self.runs:
            old, new = (run_names.settings_of(name, x) for x in (before, self.hparams))
            if old is not new and repr(old) != repr(new):  # under which NaN is equal, and 1 no True
                self.changed.add(name)

    def _report_new(self, damage: list[Damage], known: list[Damage]) -> None:
        """A damaged stretch at a file's end may have grown."""
        reported = {dataclasses.replace(item, size=0) for item in known}
        for item in damage:
            if not reported or dataclasses.replace(item, size=0) not in reported:
                self.report(item)

    def warn_if_unmatched(self, any_value: bool) -> None:
        if self.request.selection.has_filters:
            series = {x for run in self.runs.values() for x in run.all_series()}
            self.request.selection.warn_if_unmatched(self.listed, series, any_value)

    def warn_of_restarts(self, unmarked: dict[str, int]) -> None:
        """Given how many values of each run were replaced with no marker. Each is told once."""
        news = {run: x for run, x in unmarked.items() if x and run not in self._told_of_restarts}
        self._told_of_restarts.update(news)
        if news:
            more = f" and {count(len(news) - 1, 'more run')}" if len(news) > 1 else ""
            what = f"{count(sum(news.values()), 'point')} in run {next(iter(news))!r}{more}"
            warn(
                RestartWarning(
                    f'a later restart replaced {what}; resume="all" keeps what is left out'
                )
            )


def _names(files: Iterable[File]) -> list[object]:
    return [(file.key, file.inode) for file in files]


def _own_hparams(runs: Iterable[Holdings]) -> HParamsByRun:
    return {run.name: x for run in runs if (x := hparams_in(run.indexes)) is not None}
