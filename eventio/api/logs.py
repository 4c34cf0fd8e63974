"""`Logs`, which keeps up with some paths, and the functions that load a table once."""

from __future__ import annotations

import collections
import dataclasses
import functools
import threading
from collections.abc import Collection, ItemsView, Iterable, Iterator, Mapping, Sequence, ValuesView
from dataclasses import dataclass
from types import MappingProxyType
from typing import TYPE_CHECKING, NoReturn

from eventio.api.histograms import HistogramTable
from eventio.api.logged_tables import Tables
from eventio.api.table import ScalarTable
from eventio.errors import InputError, LogNotFoundError, RestartWarning, UnknownNameError, warn
from eventio.kinds.histogram import Histogram
from eventio.kinds.scalar import Scalar
from eventio.kinds.table import Table
from eventio.loading.loader import Loader
from eventio.loading.options import Paths, ReadKeywords, ReadOptions, takes_read_keywords
from eventio.model import run as model
from eventio.model.attempts import Attempt
from eventio.model.parts import HParams, HParamsByRun, hparams_of_some
from eventio.model.run import TagInfo
from eventio.model.selection import Names, Selection
from eventio.model.snapshot import Snapshot
from eventio.model.values import Values
from eventio.pickling import public
from eventio.queries.histograms import check_quantiles, measure_histograms
from eventio.queries.logged_tables import tables_in
from eventio.text import count, no_such

if TYPE_CHECKING:
    from typing_extensions import Unpack


@public
@dataclass(frozen=True, slots=True)
class Training:
    """One training, which may have left several folders. `Logs.trainings` has one for each.

    `runs` names all its runs, and `jobs` the folders in which it went on, one after another.
    `attempts` has each start of the program, and `hparams` its settings. `parent` names the
    training that it was forked from, or is None.
    """

    name: str
    runs: list[str]
    attempts: list[Attempt]
    hparams: HParams
    parent: str | None
    jobs: list[str]


@public
class Run:
    """The event files of one folder, as `Logs[name]` gives them.

    A `Run` stays up to date with each `Logs.refresh`. The tags and values that you have already
    taken from it do not change.
    """

    def __init__(self, name: str, logs: Logs) -> None:
        self.name, self._logs = name, logs

    @property
    def _run(self) -> model.Run | None:
        """The run as it is now, or None if it has gone."""
        return self._logs.snapshot.runs.get(self.name)

    @property
    def hparams(self) -> HParams:
        """The run's settings. One that has none takes those of the run whose folder it lies in."""
        return dict(self._logs.snapshot.settings(self.name))

    @property
    def tags(self) -> Mapping[str, TagInfo]:
        """A `TagInfo` for each tag. What has no tag, such as the run's graph, is under its kind."""
        return MappingProxyType(run.tags if (run := self._run) else {})

    def values(self, tag: str) -> Values:
        """Return a sequence of the tag's values, which reads each only when it is asked for."""
        run = self._run
        if run is None or tag not in run.tag_names:
            known = run.tag_names if run else ()
            raise UnknownNameError(f"in run {self.name!r}, {no_such('tag', str(tag), known)}")
        kind, own_tag = run.tag_names[tag]
        warn_of_restarts([run], [kind], Selection(tags=own_tag), self._logs._warned)
        return run.values(kind, own_tag)

    @property
    def attempts(self) -> list[Attempt]:
        """One attempt for each writer, in the order of their files."""
        snapshot = self._logs.snapshot
        if self.name not in snapshot.runs:
            return []
        return snapshot.jobs[snapshot.job_of(self.name)].attempts_in(self.name)

    def __repr__(self) -> str:
        return f"Run({self.name!r}, {count(len(self.tags), 'tag')})"


@public
class Logs(Mapping[str, Run]):
    """Opens the runs under a path, to look at values of any kind or to follow a live training.

    It is a read-only dict of `Run` objects by name. The files are read once, and `refresh` reads
    what is new. Scalars are held in memory, while images and other values are read when you ask for
    them. The arguments are those of `load_scalars`. Any thread may read while another refreshes.
    """

    @takes_read_keywords()
    def __init__(self, path: Paths, **keywords: Unpack[ReadKeywords]) -> None:
        self._open(ReadOptions.of(path, keywords))

    @classmethod
    def of_trainings(cls, path: Paths, keywords: ReadKeywords) -> Logs:
        """Open logs for a feature that works on trainings. There `runs` selects their parts too."""
        logs = cls.__new__(cls)
        logs._open(ReadOptions.of(path, keywords, whole_trainings=True))
        return logs

    def _open(self, options: ReadOptions) -> None:
        self.loader = Loader(options, refreshable=True)
        self._runs: dict[str, Run] = {}
        self._warned: set[str] = set()  # the runs whose restarts have been warned of
        self._lock, self._is_refreshing = threading.RLock(), False
        self.refresh()
        if self.snapshot.all_runs:
            runs = self.snapshot.runs.values()
            has_values = options.selection.steps is None or any(run.tags for run in runs)
            self.snapshot.warn_if_unmatched(has_values)

    @property
    def snapshot(self) -> Snapshot:
        return self.loader.snapshot

    def refresh(self) -> list[str]:
        """Read what is new, and return the names of the runs that have come, changed or gone."""
        return self.catch_up(None)

    def catch_up(self, changed_logs: Mapping[str, Collection[str]] | None) -> list[str]:
        """Refresh, given what a `Watcher` has seen."""
        with self._lock:
            if self._is_refreshing:  # on this thread, as from `on_damage` or a signal handler
                return []
            try:
                self._is_refreshing = True
                self.loader.refresh_files(changed_logs)
                return self.loader.take_changes()
            finally:
                self._is_refreshing = False
                self._runs = {x: self._runs.get(x) or Run(x, self) for x in self.snapshot.runs}

    @property
    def trainings(self) -> dict[str, Training]:
        """The trainings that the runs belong to, by name, as they are now."""
        return {
            name: Training(
                name,
                x.folder_runs,
                x.attempts,
                dict(x.hparams),
                x.lineage.parent,
                list(x.lineage.jobs),
            )
            for name, x in self.snapshot.trainings.items()
        }

    def scalars(
        self, *, runs: Names = None, tags: Names = None, steps: range | None = None
    ) -> ScalarTable:
        """Return a table of the scalars as they are now, which later refreshes leave alone."""
        snapshot, wanted = self.snapshot, Selection(runs, tags, Scalar, steps)
        chosen = snapshot.select_runs(wanted)
        table = snapshot.scalars(chosen, wanted)
        warn_of_restarts(chosen, [Scalar.kind], wanted, self._warned)
        snapshot.warn_if_unmatched(bool(table.series), wanted)
        return ScalarTable.wrapping(table)

    def histograms(
        self, *, runs: Names = None, tags: Names = None, quantiles: Sequence[float] = ()
    ) -> HistogramTable:
        """Return a table of the histograms as they are now, which this reads from their files."""
        check_quantiles(quantiles)
        snapshot, wanted = self.snapshot, Selection(runs, tags, Histogram)
        chosen = snapshot.select_runs(wanted)
        table = measure_histograms(snapshot, chosen, wanted, quantiles)
        warn_of_restarts(chosen, [Histogram.kind], wanted, self._warned)
        snapshot.warn_if_unmatched(bool(table.series), wanted)
        return HistogramTable(table, quantiles)

    def tables(self, *, runs: Names = None, tags: Names = None) -> Tables:
        """Return what `add_table` has logged so far, which this reads from the files."""
        snapshot, wanted = self.snapshot, Selection(runs, tags, Table)
        chosen = snapshot.select_runs(wanted)
        tables = Tables(tables_in(chosen, wanted))
        warn_of_restarts(chosen, [Table.kind], wanted, self._warned)
        snapshot.warn_if_unmatched(bool(tables), wanted)
        return tables

    def __getitem__(self, name: str) -> Run:
        runs = self._runs
        if name not in runs:
            raise UnknownNameError(no_such("run", str(name), runs))
        return runs[name]

    def __contains__(self, name: object) -> bool:
        return name in self._runs

    def __iter__(self) -> Iterator[str]:
        return iter(self._runs)

    def __len__(self) -> int:
        return len(self._runs)

    # A refresh puts a new dict in place, so these stay whole if a run goes meanwhile.
    def values(self) -> ValuesView[Run]:
        """Return the runs."""
        return self._runs.values()

    def items(self) -> ItemsView[str, Run]:
        """Return a pair of name and run for each run."""
        return self._runs.items()

    def __repr__(self) -> str:
        return f"Logs({self.snapshot.source!r}, {count(len(self), 'run')})"


def as_logs(path: Paths | Logs, keywords: ReadKeywords) -> Logs:
    """Open a path for a verdict on it. A folder with no logs must not pass for a healthy one."""
    if isinstance(path, Logs):
        for name in keywords:
            raise InputError(f"{name} applies to a path; give it to Logs instead")
        return path
    logs = Logs.of_trainings(path, keywords)
    if not logs:
        refuse_no_logs(logs.snapshot.source, has_other_runs=bool(logs.snapshot.all_runs))
    return logs


def refuse_no_logs(source: str, *, has_other_runs: bool) -> NoReturn:
    raise LogNotFoundError(f"{'no such run' if has_other_runs else 'no logs'} in {source}")


@takes_read_keywords()
def load_scalars(path: Paths, **keywords: Unpack[ReadKeywords]) -> ScalarTable:
    """Load the curves of some logs into a `ScalarTable`, with every point.

    - `path` is a file, a run's folder, a tree of runs, an archive or a URL. It may also be a list
      of those, or a dict whose keys go in front of the runs' names.
    - `runs` and `tags` choose what to load, by one or several names, globs or compiled patterns.
      `steps` is a `range`.
    - `resume="latest"` drops the points that a restart replaced, and "all" keeps them.
    - `join` says which folders are the jobs of one training. None joins what is recorded or
      evident, and False joins nothing. A compiled pattern also joins the runs in whose names it
      captures the same text.
    - `on_damage` is "warn", "raise", "ignore", or a function that is given each `Damage`.
    - `executor` is a `concurrent.futures` executor on which to read files in parallel.
    - `limits` bounds the size of what is read, and `storage_options` go to a URL's file system.
    - `cache` names a folder in which to keep what was read, for the next process. The default is
      the variable `EVENTIO_CACHE`, and False turns it off.
    """
    return load_table(ReadOptions.of(path, keywords, Scalar))


def load_table(options: ReadOptions) -> ScalarTable:
    snapshot = Loader(options).refresh(required=True)
    runs = collections.deque(snapshot.runs.values())
    warn_of_restarts(runs, [Scalar.kind])
    has_values = options.selection.steps is None and any(run.keys for run in runs)
    snapshot.warn_if_unmatched(has_values or any(any(x.all_series(Scalar.kind)) for x in runs))
    table = snapshot.empty_table(snapshot.runs)
    if snapshot.joined:
        table.whole_runs = functools.partial(snapshot.joined_scalars, list(runs))
    del snapshot  # so that each run's columns are freed as soon as they have been joined
    while runs:
        table.add_scalars(runs.popleft())
    return ScalarTable.wrapping(table)


@takes_read_keywords()
def load_histograms(
    path: Paths, *, quantiles: Sequence[float] = (), **keywords: Unpack[ReadKeywords]
) -> HistogramTable:
    """Load a row of statistics for each histogram. The keywords are those of `load_scalars`."""
    check_quantiles(quantiles)
    snapshot = Loader(ReadOptions.of(path, keywords, Histogram)).refresh(required=True)
    runs = list(snapshot.runs.values())
    table = measure_histograms(snapshot, runs, Selection(), quantiles)
    warn_of_restarts(runs, [Histogram.kind])
    snapshot.warn_if_unmatched(bool(table.series))
    return HistogramTable(table, quantiles)


@takes_read_keywords()
def load_tables(path: Paths, **keywords: Unpack[ReadKeywords]) -> Tables:
    """Load what `add_table` has logged. The keywords are those of `load_scalars`."""
    snapshot = Loader(ReadOptions.of(path, keywords, Table)).refresh(required=True)
    runs = list(snapshot.runs.values())
    tables = Tables(tables_in(runs, Selection()))
    warn_of_restarts(runs, [Table.kind])
    snapshot.warn_if_unmatched(bool(tables))
    return tables


@takes_read_keywords(but="tags steps resume join")
def load_hparams(path: Paths, **keywords: Unpack[ReadKeywords]) -> HParamsByRun:
    """Load each run's hyperparameters, as {run: {name: value}}."""
    options = dataclasses.replace(
        ReadOptions.of(path, keywords, kinds=()), resume="all", join=False
    )
    snapshot = Loader(options).refresh(required=True)
    snapshot.warn_if_unmatched(bool(snapshot.runs))
    return hparams_of_some(snapshot.runs, snapshot.hparams, snapshot.parts)


def warn_of_restarts(
    runs: Iterable[model.Run],
    kinds: Collection[str],
    wanted: Selection | None = None,
    warned: set[str] | None = None,
) -> None:
    """Warn of the values that were replaced although no marker asked for it, once for each run."""
    warned = set() if warned is None else warned
    restarted = (run for run in runs if run.restarts and run.name not in warned)
    unmarked = {run.name: x for run in restarted if (x := run.replaced(kinds, wanted).unmarked)}
    warned.update(unmarked)
    warn_of_replaced(unmarked)


def warn_of_replaced(unmarked: Mapping[str, int]) -> None:
    """Give that warning, given how many such values each run has."""
    if unmarked := {run: points for run, points in unmarked.items() if points}:
        first, *others = unmarked
        more = f" and {count(len(others), 'more run')}" if others else ""
        what = f"{count(sum(unmarked.values()), 'point')} in run {first!r}{more}"
        warn(
            RestartWarning(f'a later restart replaced {what}; resume="all" keeps what is left out')
        )
