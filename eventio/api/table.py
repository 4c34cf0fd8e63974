"""`ScalarTable`: the curves of many runs."""

from __future__ import annotations

import functools
import itertools
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence, ValuesView
from types import MappingProxyType
from typing import Any

import numpy as np

from eventio.arrays import Array
from eventio.errors import AlignmentWarning, InputError, UnknownNameError, warn
from eventio.kinds.base import same
from eventio.kinds.scalar.series import Curve
from eventio.model import names as run_names
from eventio.model.names import HParamsByRun, settings_of
from eventio.model.selection import Names, Selection
from eventio.model.series import Series, by_step
from eventio.queries import frames, from_frames
from eventio.queries.axes import Origin
from eventio.queries.cells import Picker, directions
from eventio.queries.comparison import Comparison, compare, curves_by_run
from eventio.queries.conditions import Where, runs_where
from eventio.queries.frames import Columns, Gappy, free_name, joined, repeated
from eventio.queries.grouping import By, group_runs, hparam_names
from eventio.queries.reduction import Reduction, reduce
from eventio.queries.statistics import DEFAULT_GRID, Band
from eventio.storage import PathLike, StorageOptions
from eventio.text import count, describe, html_table, no_such, safe_folder, some

_ROWS_IN_NOTEBOOK = 30


class ScalarTable(Mapping[tuple[str, str], Series]):
    """`table[run, tag]` is a `Series`.

    `hparams` is {run: {name: value}}. `superseded` counts the points that restarts replaced.
    """

    # These are on the class too, for the tables that 0.1.0 pickled.
    _owners: Mapping[str, str] = MappingProxyType({})  # of hparams that a filter left behind
    _abandoned: Mapping[tuple[str, str], Array] = MappingProxyType({})  # points, by a restart
    _weights: tuple[float, ...] = ()  # by which it was smoothed

    def __init__(self, curves: Iterable[Series], hparams: HParamsByRun, superseded: int) -> None:
        self._curves = {(series.run, series.tag): series for series in curves if len(series.steps)}
        self.hparams, self.superseded = hparams, superseded

    @classmethod
    def from_frame(
        cls,
        frame: Any,
        *,
        step: str | None = "step",
        run: str = "run",
        tag: str = "tag",
        value: str = "value",
        wall_time: str = "wall_time",
        hparams: str | Sequence[str] = (),
    ) -> ScalarTable:
        """From a dataframe of pandas, Polars or Arrow. The keywords name its columns.

        A frame with `tag` and `value` is long, and its other columns are hyperparameters. In a wide
        one, each other column is a tag, but for `hparams`. With `step=None`, rows are counted.
        """
        names = from_frames.Names(run, tag, step, wall_time, value)
        hparam_names = [hparams] if isinstance(hparams, str) else hparams
        return cls(*from_frames.read_frame(frame, names, hparam_names), 0)

    @property
    def runs(self) -> list[str]:
        return list(dict.fromkeys(run for run, _ in self))

    @property
    def tags(self) -> list[str]:
        return sorted({tag for _, tag in self})

    def __getitem__(self, key: tuple[str, str]) -> Series:
        if (series := self._curves.get(key)) is not None:
            return series
        if not isinstance(key, tuple) or len(key) != 2:
            raise UnknownNameError(f"a table is indexed as table[run, tag], not table[{key!r}]")
        tags = [tag for run, tag in self if run == key[0]]
        if tags:
            raise UnknownNameError(f"in run {key[0]!r}, {no_such('tag', str(key[1]), tags)}")
        raise UnknownNameError(no_such("run", str(key[0]), self.runs))

    def __contains__(self, key: object) -> bool:
        return key in self._curves

    def values(self) -> ValuesView[Series]:
        return self._curves.values()

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return iter(self._curves)

    def __len__(self) -> int:
        return len(self._curves)

    def to_pandas(self, *, wide: bool = False, hparams: bool = False) -> Any:
        """Columns run, tag, step, wall_time and value.

        `wide` gives a row per run and step and a column per tag, with the last value of a
        repeated step. `hparams` adds a column for each hyperparameter.
        """
        return frames.to_pandas(table_columns(self, wide, hparams))

    def to_polars(self, *, wide: bool = False, hparams: bool = False) -> Any:
        """As `to_pandas`."""
        return frames.to_polars(table_columns(self, wide, hparams))

    def to_arrow(self, *, wide: bool = False, hparams: bool = False) -> Any:
        """As `to_pandas`."""
        return frames.to_arrow(table_columns(self, wide, hparams))

    def write(self, path: PathLike, *, storage_options: StorageOptions = None) -> None:
        """Write a new log folder, with every digit. A point with no time gets the current one."""
        from eventio.storage.staging import staged_folder
        from eventio.writing.drafts import draft_writer
        from eventio.writing.methods.scalars import write_curves

        by_run: dict[str, list[Series]] = {run: [] for run in self.hparams}
        for series in self.values():
            by_run.setdefault(series.run, []).append(series)
        with staged_folder(path, storage_options) as draft:
            for run, curves in by_run.items():
                with draft_writer(draft / safe_folder(run)) as writer:
                    if run in self.hparams:
                        writer.add_hparams(self.hparams[run])
                    write_curves(writer, map(_as_written, curves))

    def select(
        self,
        *,
        runs: Names = None,
        tags: Names = None,
        where: Where = None,
        top: int | None = None,
        minimize: str | None = None,
        maximize: str | None = None,
        by: By = None,
    ) -> ScalarTable:
        """The curves of some runs and tags, which are named as when loading.

        `where` is a function of a run's hyperparameters, or {name: a value, a list or a function}.
        `top` keeps so many of the best runs, or with `by` groups, by one tag's best value.
        """
        selection, everything = Selection(runs, tags), dict.fromkeys([*self.runs, *self.hparams])
        selection.warn_if_unmatched(everything, {("scalar", tag) for _, tag in self}, True)
        named = {run: settings_of(run, self.hparams) for run in everything if selection.runs(run)}
        table = self._of_runs(runs_where(named, where) if named else [])
        if top is not None:
            table = table._of_runs(table._best_runs(top, minimize, maximize, by))
        return table._with([x for x in table.values() if selection.tags(x.tag)], table.hparams)

    def _of_runs(self, runs: list[str]) -> ScalarTable:
        hparams, owners = run_names.selected_hparams(runs, self._own_hparams, {})
        chosen = set(runs)
        table = self._with([x for x in self.values() if x.run in chosen], hparams)
        table._owners = owners
        return table

    def _best_runs(self, top: int, minimize: str | None, maximize: str | None, by: By) -> list[str]:
        """With their sub-runs."""
        if not (tag := minimize or maximize) or (minimize and maximize):
            raise InputError("top needs one tag, to minimize or to maximize")
        if not isinstance(top, int | np.integer) or top < 1:
            raise InputError(f"top is {describe(top)}; use a count from 1 up")
        ranking = self.compare(minimize=minimize, maximize=maximize, sort_by=tag, by=by)
        rows = [row for row in ranking.rows if row.get(tag, 0) is not None][:top]
        best = {row[ranking.columns[0]] for row in rows}
        if by is not None:
            groups = group_runs(self.runs, self._own_hparams, by)
            best = {run for group in best for run in groups[group]}
        owned = dict.fromkeys([*self.hparams, *(run for run, x in self if x == tag), *best])
        everything = dict.fromkeys([*self.runs, *self.hparams])
        return [run for run in everything if run_names.owner(run, owned) in best]

    def smooth(self, weight: float = 0.6) -> ScalarTable:
        """Each curve as `Series.smooth` gives it. Smooth before reducing, and not after."""
        table = self._with([series.smooth(weight) for series in self.values()], self.hparams)
        table._weights += (weight,)
        return table

    def reduce(self, by: By = None, *, grid: Any = None, x: str = "step") -> Reduction:
        """Statistics over runs at each position along `x`: "step", "time" or a tag.

        `by` groups the runs: by one or several hyperparameters, or by what a compiled pattern
        captures in their names. Without it, all runs are one group. `grid` is a number of evenly
        spaced positions, or the positions, onto which each run is interpolated.
        """
        reduction = self._reduce(by, grid, x)
        if tags := dict.fromkeys(tag for _, tag in reduction._misaligned):
            warn(
                AlignmentWarning(
                    f"the runs log {some(tags)} at different steps, so each statistic there is of "
                    f"only some of them; give a grid, as in grid={DEFAULT_GRID} or --grid "
                    f"{DEFAULT_GRID}, to interpolate"
                )
            )
        return reduction

    def _reduce(self, by: By, grid: Any, x: str, spikes: bool = False) -> Reduction:
        groups = group_runs(self.runs, self._own_hparams, by)
        return reduce(self._origin.place(self.values(), x), groups, grid, x, spikes)

    @property
    def _own_hparams(self) -> HParamsByRun:
        return {self._owners.get(run, run): values for run, values in self.hparams.items()}

    @functools.cached_property
    def _origin(self) -> Origin:
        return Origin(self._curves)

    def _with(self, curves: list[Series], hparams: HParamsByRun) -> ScalarTable:
        table = ScalarTable(curves, hparams, self.superseded)
        table._owners, table._abandoned = dict(self._owners), dict(self._abandoned)
        table._origin, table._weights = self._origin, self._weights
        return table

    def compare(
        self,
        *,
        minimize: Names = (),
        maximize: Names = (),
        sort_by: str | None = None,
        by: By = None,
        at: str | None = None,
        last: int | None = None,
    ) -> Comparison:
        """A row per run, with the hyperparameters that differ and each tag's last value.

        Tags named in `minimize` or `maximize` give their best value. With `at`, every tag is taken
        at the step where that one is best, and with `last` as the mean of so many last values.
        `by` gives a row per group, as in `reduce`. `sort_by` names a tag, even one that `select`
        has left out, or a hyperparameter; the order is ascending, or best first.
        """
        shown = curves_by_run(self.values(), self.hparams)
        by_run = shown
        if self._origin.curves is not self._curves:  # what `select` has left out may have a say
            everything = (
                functools.reduce(Series.smooth, self._weights, x) if x.tag in (at, sort_by) else x
                for x in self._origin.curves.values()
            )
            unselected = curves_by_run(everything, self.hparams)
            by_run = {run: unselected.get(run, {}) | curves for run, curves in shown.items()}
        tags, known = (sorted(set[str]().union(*y.values())) for y in (shown, by_run))
        if at is not None and at not in known:
            raise UnknownNameError(no_such("tag", at, known))
        picker = Picker(directions(known, minimize, maximize), at, last, self._abandoned)
        grouping = None
        if by is not None:
            runs = [run for run, curves in shown.items() if curves]
            grouping = group_runs(runs, self._own_hparams, by), hparam_names(by)
        comparison = compare(by_run, self.hparams, tags, picker, sort_by, grouping)
        comparison._folder = self._origin.folder or "."
        return comparison

    def plot(
        self,
        tags: Names = None,
        *,
        by: By = None,
        band: Band | None = None,
        x: str = "step",
        grid: Any = None,
        smooth: float = 0,
        ax: Any = None,
        output: PathLike | None = None,
        **style: Any,
    ) -> Any:
        """Draw a chart per tag in a new matplotlib figure, or all tags into `ax`. Gives the figure.

        With `by` or `band`, each group is drawn with a band: "std", "sem", "ci95", "iqr" or
        "minmax". `output` names a .png, .svg or .pdf. `style` takes log_y, log_x, xlim, ylim,
        xlabel, ylabel, title, size, together, and minimize or maximize to mark a tag's best value.
        """
        from eventio.showing import charts, figures

        return figures.draw(
            charts.of_table(self, tags, by, band, x, grid, smooth), ax, output, **style
        )

    def _summary(self) -> str:
        points = sum(map(len, self.values()))
        return ", ".join(
            map(count, (len(self.runs), len(self.tags), points), ("run", "tag", "point"))
        )

    def __repr__(self) -> str:
        return f"ScalarTable({self._summary()})"

    def _repr_html_(self) -> str:
        rows = (
            (x.run, x.tag, len(x), x.steps[0], x.steps[-1], float(x.values[-1]))
            for x in itertools.islice(self.values(), _ROWS_IN_NOTEBOOK)
        )
        shown = f"; the first {_ROWS_IN_NOTEBOOK} curves" if len(self) > _ROWS_IN_NOTEBOOK else ""
        header = ["run", "tag", "points", "first step", "last step", "last value"]
        return html_table(header, rows, self._summary() + shown)


def _as_written(series: Series) -> Curve:
    times = np.where(np.isfinite(series.wall_times), series.wall_times, time.time())
    with np.errstate(over="ignore"):
        wide = not same(series.values.astype(np.float32), series.values)
    return Curve(series.tag, series.values, series.steps.astype(np.int64, copy=False), times, wide)


def table_columns(table: ScalarTable, wide: bool, with_hparams: bool) -> Columns:
    columns, runs, counts = _wide(table) if wide else _long(table)
    if with_hparams:
        settings = [settings_of(run, table.hparams) for run in runs]
        for name in sorted({name for values in settings for name in values}):
            cells = [values.get(name) for values in settings]
            columns[free_name(name, columns, "hparams/")] = repeated(cells, counts)
    return columns


def _long(table: ScalarTable) -> tuple[Columns, list[str], Array]:
    """The columns, and the run and length of each stretch of rows."""
    curves = list(table.values())
    runs, counts = [x.run for x in curves], np.array([len(x) for x in curves], np.intp)
    columns = {
        "run": repeated(runs, counts),
        "tag": repeated([x.tag for x in curves], counts),
        "step": joined([x.steps for x in curves], np.int64),
        "wall_time": joined([x.wall_times for x in curves], np.float64),
        "value": joined([x.values for x in curves], np.float64),
    }
    return columns, runs, counts


def _wide(table: ScalarTable) -> tuple[Columns, list[str], Array]:
    by_run: dict[str, list[Series]] = {}
    for series in table.values():
        by_run.setdefault(series.run, []).append(by_step(series))
    steps = [_all_steps(curves) for curves in by_run.values()]
    counts = np.array([len(run_steps) for run_steps in steps], np.intp)
    size = int(counts.sum())
    values = {tag: Gappy(np.zeros(size), np.ones(size, bool)) for tag in table.tags}
    for curves, run_steps, stop in zip(by_run.values(), steps, counts.cumsum(), strict=True):
        for series in curves:
            rows = run_steps.searchsorted(series.steps) + (stop - len(run_steps))
            values[series.tag].values[rows], values[series.tag].missing[rows] = series.values, False
    columns: Columns = {"run": repeated(list(by_run), counts), "step": joined(steps, np.int64)}
    for tag, column in values.items():
        columns[free_name(tag, {*columns, *values}, "tags/") if tag in columns else tag] = column
    return columns, list(by_run), counts


def _all_steps(curves: list[Series]) -> Array:
    first = curves[0].steps
    others = [x.steps for x in curves[1:] if not np.array_equal(x.steps, first)]
    return np.unique(np.concatenate([first, *others])) if others else first
