"""One curve."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from eventio.arrays import Array
from eventio.errors import InputError
from eventio.kinds.base import same
from eventio.queries.frames import to_pandas
from eventio.queries.thinning import check_limit, thinned_rows


@dataclass(slots=True, eq=False, repr=False)
class Series:
    """The scalars of one tag in one run, in the order written."""

    run: str
    tag: str
    steps: Array
    values: Array
    wall_times: Array
    _folder: str = field(default="", init=False)  # what to call the run "."

    def __setstate__(self, state: tuple[None, dict[str, Any]]) -> None:
        for name, value in ({"_folder": ""} | state[1]).items():  # which 0.1.0 lacked
            setattr(self, name, value)

    def __len__(self) -> int:
        return len(self.steps)

    def smooth(self, weight: float = 0.6) -> Series:
        """TensorBoard's smoothing: a debiased moving average that passes over NaN and infinity."""
        return _like(self, self.steps, smoothed(self.values, weight), self.wall_times)

    def thin(self, max_points: int) -> Series:
        """At most so many points: the first, the last and, from 4 up, each stretch's extremes."""
        check_limit(max_points)
        return take(self, thinned_rows(self.values, max_points))

    def plot(self, *, x: str = "step", smooth: float = 0, **style: Any) -> Any:
        """As `ScalarTable.plot`. `x` is "step" or "time"."""
        from eventio.showing import charts, figures

        return figures.draw(charts.of_series(self, x, smooth), **style)

    def to_pandas(self) -> Any:
        """Columns step, wall_time and value."""
        return to_pandas(
            {"step": self.steps, "wall_time": self.wall_times, "value": self.values}
        ).copy()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Series) and all(
            same(getattr(self, name), getattr(other, name))
            for name in ("run", "tag", "steps", "values", "wall_times")
        )

    def __repr__(self) -> str:
        last = f", last {self.values[-1]:.6g} at step {self.steps[-1]}" if len(self) else ""
        return f"Series(run={self.run!r}, tag={self.tag!r}, {len(self):,} points{last})"


def take(series: Series, rows: Array) -> Series:
    return _like(series, series.steps[rows], series.values[rows], series.wall_times[rows])


def _like(series: Series, *columns: Array) -> Series:
    other = Series(series.run, series.tag, *columns)
    other._folder = series._folder
    return other


def by_step(series: Series) -> Series:
    """Sorted by step, with the last value of a step that is repeated."""
    steps = series.steps
    if (steps[1:] > steps[:-1]).all():
        return series
    _, from_end = np.unique(steps[::-1], return_index=True)
    return take(series, len(steps) - 1 - from_end)


def smoothed(values: Array, weight: float) -> Array:
    if not 0 <= weight < 1:
        raise InputError(f"the smoothing weight is {weight}; use at least 0 and less than 1")
    finite = np.isfinite(values)
    average = values[finite] * (1 - weight)
    # Each round doubles how far back the average reaches, so there is no loop over points.
    reach = 1
    while reach < len(average) and (decay := weight**reach):
        average[reach:] += decay * average[:-reach]
        reach *= 2
    result = values.astype(np.float64)
    result[finite] = average / (1 - weight ** np.arange(1, len(average) + 1))
    return result
