"""`ScalarTable`: the curves of many runs."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from eventio.api.comparison import Comparison
from eventio.api.reduction import Reduction
from eventio.api.series import Series, for_users
from eventio.api.tabular import KeyedTable, table_from, table_state
from eventio.errors import UnknownNameError
from eventio.model.parts import HParamsByRun
from eventio.model.selection import Names
from eventio.model.table import Table
from eventio.pickling import State, public, restored, stored
from eventio.queries import frames, from_frames, selecting
from eventio.queries.comparison import compare
from eventio.queries.conditions import Where
from eventio.queries.grouping import By
from eventio.queries.reduction import reduce
from eventio.queries.smoothing import smooth_table
from eventio.queries.speed import speed_table
from eventio.queries.statistics import Band
from eventio.storage import PathLike, StorageOptions
from eventio.text import count, html_table, no_such

_ROWS_IN_NOTEBOOK = 30


@public
class ScalarTable(KeyedTable[Series]):
    """The curves of many runs, as `load_scalars` returns them. `table[run, tag]` is a `Series`."""

    def __init__(self, curves: Iterable[Series], hparams: HParamsByRun, superseded: int) -> None:
        self.data = Table.of(curves, hparams, superseded)

    @classmethod
    def wrapping(cls, data: Table) -> ScalarTable:
        table = cls.__new__(cls)
        table.data = data
        return table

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
        """Make a table from a dataframe of pandas, Polars or Arrow. The keywords name its columns.

        A frame that has the columns `tag` and `value` is long: each row is one point, and its other
        columns are hyperparameters. In any other frame, each further column is a tag, except those
        that `hparams` names. With `step=None`, the steps count the rows.
        """
        names = from_frames.Names(run, tag, step, wall_time, value)
        hparam_names = [hparams] if isinstance(hparams, str) else hparams
        return cls.wrapping(Table.of(*from_frames.read_frame(frame, names, hparam_names)))

    @property
    def runs(self) -> list[str]:
        return self.data.runs

    @property
    def tags(self) -> list[str]:
        return self.data.tags

    @property
    def hparams(self) -> HParamsByRun:
        """The hyperparameters, as {run: {name: value}}."""
        return self.data.hparams

    @hparams.setter
    def hparams(self, hparams: HParamsByRun) -> None:
        self.data.hparams = hparams

    @property
    def superseded(self) -> int:
        """How many points restarts have replaced."""
        return self.data.replaced

    def trainings(self) -> ScalarTable:
        """Return the same scalars by training. A part's tag is there as `<part>/<tag>`."""
        return self.wrapping(self.data.by_training())

    def __getitem__(self, key: tuple[str, str]) -> Series:
        if (series := self.data.series.get(key)) is not None:
            if not isinstance(series, Series):  # which is made only now, since most never are
                series = self.data.series[key] = for_users(series, self.data.folder)
            return series
        if not isinstance(key, tuple) or len(key) != 2:
            raise UnknownNameError(f"a table is indexed as table[run, tag], not table[{key!r}]")
        tags = [tag for run, tag in self if run == key[0]]
        if tags:
            raise UnknownNameError(f"in run {key[0]!r}, {no_such('tag', str(key[1]), tags)}")
        raise UnknownNameError(no_such("run", str(key[0]), self.runs))

    def __contains__(self, key: object) -> bool:
        return key in self.data.series

    def __iter__(self) -> Iterator[tuple[str, str]]:
        return iter(self.data.series)

    def __len__(self) -> int:
        return len(self.data.series)

    def _columns(self) -> frames.Columns:
        return frames.table_columns(self.data, wide=False, with_hparams=False)

    def to_pandas(self, *, wide: bool = False, hparams: bool = False) -> Any:
        """Return a dataframe with the columns run, tag, step, wall_time and value.

        `wide` gives a row per run and step and a column per tag, with the last value of a
        repeated step. `hparams` adds a column for each hyperparameter.
        """
        return frames.to_pandas(frames.table_columns(self.data, wide, hparams))

    def to_polars(self, *, wide: bool = False, hparams: bool = False) -> Any:
        """Return the columns of `to_pandas` as a Polars dataframe."""
        return frames.to_polars(frames.table_columns(self.data, wide, hparams))

    def to_arrow(self, *, wide: bool = False, hparams: bool = False) -> Any:
        """Return the columns of `to_pandas` as an Arrow table."""
        return frames.to_arrow(frames.table_columns(self.data, wide, hparams))

    def write(self, path: PathLike, *, storage_options: StorageOptions = None) -> None:
        """Write a new log folder, with every digit. A point with no time gets the current one."""
        from eventio.storage.staging import staged_folder
        from eventio.writing.results import write_table

        with staged_folder(path, storage_options) as draft:
            write_table(self.data, draft)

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
        """Return the curves of some runs and tags, which are named as when loading.

        `where` is a condition on a training's hyperparameters: {name: a value, a list or a
        function}, text such as "lr<0.1", or a function of all of them. A name that is no
        hyperparameter is a tag, as in "val/loss<0.3", and stands for its last value. `top` keeps so
        many of the best trainings, or with `by` groups, by one tag's best value.
        """
        table = selecting.select(self.data, runs, where)
        if top is not None:
            table = selecting.best(table, top, minimize, maximize, by)
        return self.wrapping(selecting.select_tags(table, tags, self.data))

    def smooth(self, weight: float = 0.6) -> ScalarTable:
        """Smooth each curve as `Series.smooth` does. Smooth before reducing, and not after."""
        return self.wrapping(smooth_table(self.data, weight))

    def steps_per_second(self) -> ScalarTable:
        """Return each training's speed as a curve, from the wall times of its main curve."""
        return self.wrapping(speed_table(self.data))

    def reduce(self, by: By = None, *, grid: Any = None, x: str = "step") -> Reduction:
        """Return a `Reduction`: the mean and other statistics over seeds, along each curve.

        - `by` groups the trainings by one or several hyperparameters, or by what a compiled pattern
          captures in their names. Without it, all are one group. Each part gets a group of its own.
        - `x` is the axis: "step", "time" or a tag.
        - `grid` gives the positions along that axis, or how many evenly spaced ones there are.

        Seeds that log at different positions are interpolated.
        """
        return Reduction(reduce(self.data, by, grid, x))

    def compare(
        self,
        *,
        minimize: Names = (),
        maximize: Names = (),
        sort_by: str | None = None,
        by: By = None,
        at: str | None = None,
        last: int | None = None,
        baseline: str | None = None,
        columns: Names = None,
    ) -> Comparison:
        """Return a `Comparison`: a row for each training, with the settings that differ and its
        results.

        By default, a result is the tag's last value.

        - `minimize` and `maximize` name tags that give their lowest or highest value instead.
        - `at` names a tag, and every tag is taken at the step where that one is best.
        - `last` takes the mean of so many last values.
        - `by` gives a row for each group of seeds, as in `reduce`.
        - `sort_by` names a hyperparameter or a tag, even one that `select` has left out. The order
          is ascending, or best first.
        - `baseline` names a group, as in "optimizer=adam", against which each other one is tested.
        - `columns` names the settings to show, in place of those that differ.
        """
        ranking = {
            "minimize": minimize,
            "maximize": maximize,
            "sort_by": sort_by,
            "baseline": baseline,
            "columns": columns,
        }
        return Comparison(**vars(compare(self.data, by=by, at=at, last=last, **ranking)))  # type: ignore[arg-type]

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
        """Draw a chart per tag in a new matplotlib figure, or all tags into `ax`, and return it.

        With `by` or `band`, each group is drawn with a band: "std", "sem", "ci95", "iqr" or
        "minmax". `output` names a .png, .svg or .pdf. `style` takes log_y, log_x, xlim, ylim,
        xlabel, ylabel, title, size, together, and minimize or maximize to mark a tag's best value.
        """
        from eventio.showing import charts, figures

        how = charts.Drawing(by, band, x, grid, smooth)
        return figures.draw(charts.of_scalars(self.data, tags, how), ax, output, **style)

    def __getstate__(self) -> State:
        return stored(table_state(self.data))

    def __setstate__(self, state: Any) -> None:
        self.data = table_from(restored("ScalarTable", state))

    def _summary(self) -> str:
        sizes = len(self.runs), len(self.tags), sum(map(len, self.data.series.values()))
        return ", ".join(map(count, sizes, ("run", "tag", "point")))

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
