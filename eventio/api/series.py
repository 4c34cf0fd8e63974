"""The public `Series`: the model's curve, with methods to smooth, thin, convert and draw it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from eventio.arrays import Array
from eventio.counts import checked_count
from eventio.kinds.base import same
from eventio.model import series as model
from eventio.model.table import Table
from eventio.pickling import Upgradable, public
from eventio.queries.frames import to_pandas
from eventio.queries.smoothing import smooth
from eventio.queries.thinning import thinned_rows


@public
@dataclass(slots=True, eq=False, repr=False)
class Series(Upgradable, model.Series):
    """The scalars of one tag, in the order written.

    `steps`, `values` and `wall_times` are arrays of equal length. `abandoned` is None, or marks the
    points that a restart went back past but has not logged again.
    """

    _folder: str = field(default="", init=False)  # what to call the run "."

    def smooth(self, weight: float = 0.6) -> Series:
        """Smooth as TensorBoard does: a debiased moving average, passing over NaN and infinity."""
        return smooth(self, weight)

    def thin(self, max_points: int) -> Series:
        """Return the curve with at most so many points, for drawing.

        Its ends are kept. From 4 points up, so are the lowest and the highest of each stretch.
        """
        max_points = checked_count("max_points", max_points, 2)
        return model.take(self, thinned_rows(self.values, max_points))

    def plot(self, *, x: str = "step", smooth: float = 0, **style: Any) -> Any:
        """Draw it as `ScalarTable.plot` does. `x` is "step" or "time"."""
        from eventio.showing import charts, figures

        table = Table({(self.run, self.tag): self}, {}, folder=self._folder or self.tag)
        how = charts.Drawing(x=x, smooth=smooth)
        return figures.draw(charts.of_scalars(table, None, how), **style)

    def to_pandas(self) -> Any:
        """Return a dataframe with the columns step, wall_time and value."""
        columns = {"step": self.steps, "wall_time": self.wall_times, "value": self.values}
        return to_pandas(columns).copy()  # type: ignore[arg-type]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Series) and all(
            same(getattr(self, name), getattr(other, name))
            for name in ("run", "tag", "steps", "values", "wall_times")
        )

    def __repr__(self) -> str:
        last = f", last {self.values[-1]:.6g} at step {self.steps[-1]}" if len(self) else ""
        return f"Series(run={self.run!r}, tag={self.tag!r}, {len(self):,} points{last})"


def for_users(series: model.Series, folder: str) -> Series:
    """Return a series that users may change. Arrays that a snapshot shares are copied."""
    columns = map(_writable, (series.steps, series.values, series.wall_times))
    own = Series(series.run, series.tag, *columns, abandoned=series.abandoned, part=series.part)
    own._folder = folder if series.run == "." else ""
    return own


def _writable(column: Array) -> Array:
    return column if column.flags.writeable else column.copy()
