"""`Logs`, and the functions that load a table once."""

from __future__ import annotations

import collections
import threading
from collections.abc import ItemsView, Iterator, Mapping, Sequence, ValuesView
from concurrent.futures import Executor

from eventio.api.run import Run
from eventio.api.table import ScalarTable
from eventio.arrays import Array
from eventio.errors import OnDamage, UnknownNameError
from eventio.kinds.histogram import Histogram
from eventio.kinds.scalar import Scalar
from eventio.limits import DEFAULT_LIMITS, Limits
from eventio.loading.cache import CacheFolder
from eventio.loading.curves import as_arrays
from eventio.loading.holdings import Holdings
from eventio.loading.indexer import Request, Resume
from eventio.loading.loader import Tree
from eventio.loading.paths import Paths
from eventio.model import names as run_names
from eventio.model.names import HParamsByRun, run_order
from eventio.model.selection import Names, Selection, within
from eventio.model.series import Series
from eventio.queries.axes import Origin, Span
from eventio.queries.histograms import HistogramTable, histograms_in
from eventio.storage import StorageOptions
from eventio.text import count, no_such


class Logs(Mapping[str, Run]):
    """The runs under a path, by name. They are read once, and `refresh` reads what is new.

    Scalars are held, and of all other values only where they are. The arguments are those of
    `load_scalars`. Any thread may read while another refreshes.
    """

    def __init__(
        self,
        path: Paths,
        *,
        runs: Names = None,
        tags: Names = None,
        steps: range | None = None,
        resume: Resume = "latest",
        on_damage: OnDamage = "warn",
        executor: Executor | None = None,
        limits: Limits = DEFAULT_LIMITS,
        storage_options: StorageOptions = None,
        cache: CacheFolder = None,
    ) -> None:
        request = Request(Selection(runs, tags, None, steps), limits, resume, refreshable=True)
        self._tree = Tree(path, request, on_damage, executor, storage_options, cache)
        self._runs: dict[str, Run] = {}
        self._refreshing = threading.Lock()
        self.refresh()
        if self._tree.listed:
            self._tree.warn_if_unmatched(steps is None or any(run.tags for run in self.values()))

    def refresh(self) -> list[str]:
        """Read what is new. Gives the names of the runs that have come, changed or gone."""
        tree = self._tree
        with self._refreshing:
            try:
                collections.deque(tree.update(), maxlen=0)
            finally:
                self._runs = {x: self._runs.get(x) or Run(x, tree) for x in tree.runs}
            changed, tree.changed = tree.changed, set()
        return sorted(changed, key=run_order)

    def scalars(
        self, *, runs: Names = None, tags: Names = None, steps: range | None = None
    ) -> ScalarTable:
        """A table of the scalars as they are now, which later refreshes leave alone."""
        tree, selection = self._tree, Selection(runs, tags, Scalar, steps)
        with tree.lock:
            chosen = [run for name, run in tree.runs.items() if selection.runs(name)]
            builder = TableBuilder(tree, selection)
            for run in chosen:
                builder.add(run)
            table = builder.table()
            names = list(tree.runs)
            series = {x for run in chosen if selection.has_filters for x in run.series}
        tree.warn_of_restarts(builder.unmarked)
        if selection.has_filters:
            selection.warn_if_unmatched(names, series, bool(table))
        return table

    def histograms(
        self, *, runs: Names = None, tags: Names = None, quantiles: Sequence[float] = ()
    ) -> HistogramTable:
        """A table of the histograms as they are now, which this reads from their files."""
        tree, selection = self._tree, Selection(runs, tags, Histogram)
        with tree.lock:
            chosen = [run for name, run in tree.runs.items() if selection.runs(name)]
            found = [(run.name, *x) for run in chosen for x in histograms_in(run, selection.tags)]
            spans = {run.name: run.spans for run in chosen if run.spans}
            names, series = list(tree.runs), {x for run in chosen for x in run.series}
        table = HistogramTable(quantiles, Origin({}, spans, tree.source.folder_name))
        unmarked = collections.Counter[str]()
        for run, tag, values, replaced in found:
            table._add(run, tag, values)
            unmarked[run] += replaced
        tree.warn_of_restarts(unmarked)
        if selection.has_filters:
            selection.warn_if_unmatched(names, series, bool(table))
        return table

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
        return self._runs.values()

    def items(self) -> ItemsView[str, Run]:
        return self._runs.items()

    def __repr__(self) -> str:
        return f"Logs({self._tree.source.name!r}, {count(len(self), 'run')})"


def load_scalars(
    path: Paths,
    *,
    runs: Names = None,
    tags: Names = None,
    steps: range | None = None,
    resume: Resume = "latest",
    on_damage: OnDamage = "warn",
    executor: Executor | None = None,
    limits: Limits = DEFAULT_LIMITS,
    storage_options: StorageOptions = None,
    cache: CacheFolder = None,
) -> ScalarTable:
    """Load the scalars in a file, a run, a tree of runs or several of those, as arrays.

    `resume="latest"` drops the points that a restart replaced; "all" keeps every point. `cache`
    names a folder in which to keep what was read, for the next process; by default $EVENTIO_CACHE.
    """
    request = Request(Selection(runs, tags, Scalar, steps), limits, resume)
    tree = Tree(path, request, on_damage, executor, storage_options, cache)
    builder = TableBuilder(tree, Selection())
    for run in tree.update(required=True):
        builder.add(run, keep=False)
    table = builder.table()
    tree.warn_of_restarts(builder.unmarked)
    tree.warn_if_unmatched(bool(table))
    return table


def load_histograms(
    path: Paths,
    *,
    quantiles: Sequence[float] = (),
    runs: Names = None,
    tags: Names = None,
    steps: range | None = None,
    resume: Resume = "latest",
    on_damage: OnDamage = "warn",
    executor: Executor | None = None,
    limits: Limits = DEFAULT_LIMITS,
    storage_options: StorageOptions = None,
    cache: CacheFolder = None,
) -> HistogramTable:
    """A row of statistics for each histogram. The other arguments are those of `load_scalars`."""
    request = Request(Selection(runs, tags, Histogram, steps), limits, resume)
    tree = Tree(path, request, on_damage, executor, storage_options, cache)
    table = HistogramTable(quantiles, Origin({}, {}, tree.source.folder_name))
    unmarked = collections.Counter[str]()
    for run in tree.update(required=True, hparams=False):
        for tag, values, replaced in histograms_in(run, request.selection.tags):
            table._add(run.name, tag, values)
            unmarked[run.name] += replaced
        table._origin.spans |= {run.name: run.spans} if run.spans else {}
        run.drop_columns()
    tree.warn_of_restarts(unmarked)
    tree.warn_if_unmatched(bool(table))
    return table


def load_hparams(
    path: Paths,
    *,
    runs: Names = None,
    on_damage: OnDamage = "warn",
    executor: Executor | None = None,
    limits: Limits = DEFAULT_LIMITS,
    storage_options: StorageOptions = None,
    cache: CacheFolder = None,
) -> HParamsByRun:
    """Each run's hyperparameters, as {run: {name: value}}."""
    return load_scalars(
        path,
        runs=runs,
        tags=(),
        on_damage=on_damage,
        executor=executor,
        limits=limits,
        storage_options=storage_options,
        cache=cache,
    ).hparams


class TableBuilder:
    """Collects the scalars of a tree's runs, with a further selection."""

    def __init__(self, tree: Tree, selection: Selection) -> None:
        self._tree, self._selection = tree, selection
        self._runs: list[str] = []
        self._curves: list[Series] = []
        self._abandoned: dict[tuple[str, str], Array] = {}
        self._superseded = 0
        self._spans: dict[str, list[Span]] = {}
        self.unmarked: collections.Counter[str] = collections.Counter()  # replaced with no marker

    def add(self, run: Holdings, *, keep: bool = True) -> None:
        """Without `keep`, the run gives its columns up, which spares a copy."""
        name, selection = run.name, self._selection
        self._runs.append(name)
        if spans := run.spans:
            self._spans[name] = spans
        if not keep and (segment := run.lone_segment):  # the usual run, in few calls
            tracks = {k.tag: x for k, x in segment.tracks.items() if k.kind == Scalar.kind}
            for tag in sorted(tracks):
                if (x := tracks[tag]).steps is not None:
                    steps, times, numbers = as_arrays(x.steps, x.times, x.numbers)
                    self._curves.append(Series(name, tag, steps, numbers, times))
            return
        for tag, curve in run.scalars(selection.tags, keep=keep):
            steps, times, numbers, _, replaced, unmarked, abandoned = curve
            if selection.steps is not None:
                rows = within(steps, selection.steps)
                steps, times, numbers = steps[rows], times[rows], numbers[rows]
                abandoned = None if abandoned is None else abandoned[rows]
            self._curves.append(Series(name, tag, steps, numbers, times))
            if replaced:
                self._superseded += replaced
                self.unmarked[name] += unmarked
            if abandoned is not None and abandoned.any():
                self._abandoned[name, tag] = abandoned

    def table(self) -> ScalarTable:
        hparams, owners = run_names.selected_hparams(
            self._runs, self._tree.hparams, self._tree.adopted
        )
        folder = self._tree.source.folder_name
        for series in self._curves if "." in self._runs else ():
            series._folder = folder if series.run == "." else ""
        table = ScalarTable(self._curves, hparams, self._superseded)
        table._owners, table._abandoned = owners, self._abandoned
        table._origin = Origin(table._curves, self._spans, folder)
        return table
