"""One tag over one group of runs, position by position."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any, Literal

import numpy as np

from eventio.arrays import Array, all_true
from eventio.errors import InputError
from eventio.lazy import require
from eventio.queries.axes import Placed, interpolate
from eventio.queries.sampling import spike_rows
from eventio.text import describe, no_such

Band = Literal["std", "sem", "ci95", "iqr", "minmax"]
BAND_NAMES = {
    "std": "mean ± standard deviation",
    "sem": "mean ± standard error",
    "ci95": "mean, 95% interval (Student's t)",
    "iqr": "median, interquartile range",
    "minmax": "mean, lowest to highest",
}
DEFAULT_GRID = 200

# Runs that begin or end within this share of the span are taken to do so together.
_RAGGED_END = 0.02


@dataclass(frozen=True, eq=False, repr=False)
class Statistics:
    """`count` is how many runs have a number at each position `x`. `steps` is `x`, rounded.

    `std` is the sample standard deviation, so NaN for one run. `wall_times` is the mean time.
    """

    steps: Array
    wall_times: Array
    mean: Array
    std: Array
    min: Array
    max: Array
    median: Array
    count: Array
    x: Array
    _ranked: Array | None  # each position's numbers, ascending, one position after another

    def __setstate__(self, state: Any) -> None:
        if isinstance(state, list):  # from 0.1.0
            names = (field.name for field in fields(self))
            state = dict(zip(names, [*state, state[0], None], strict=True))
        vars(self).update(state)

    @property
    def sem(self) -> Array:
        """The standard error of the mean."""
        error: Array = self.std / np.sqrt(np.maximum(self.count, 1))
        return error

    @property
    def iqm(self) -> Array:
        """The mean without the lowest and the highest quarter of the runs, each rounded down."""
        ranked, firsts = self._numbers()
        cut, positions = self.count // 4, np.arange(len(firsts)).repeat(self.count)
        ranks = np.arange(len(ranked)) - firsts[positions]
        inner = (ranks >= cut[positions]) & (ranks < (self.count - cut)[positions])
        with np.errstate(all="ignore"):
            sums: Array = np.bincount(positions[inner], ranked[inner], len(firsts))
            means: Array = sums / (self.count - 2 * cut)
        return means

    def quantile(self, q: float) -> Array:
        """Interpolated linearly, as by NumPy."""
        if not 0 <= q <= 1:
            raise InputError(f"the quantile is {q}; use a number from 0 to 1")
        ranked, firsts = self._numbers()
        ranked, rank = np.append(ranked, np.nan), q * (self.count - 1)
        low, high = (
            ranked[np.where(self.count, firsts + rounded(rank).astype(np.intp), -1)]
            for rounded in (np.floor, np.ceil)
        )
        with np.errstate(all="ignore"):
            return np.where(low == high, low, low * (1 - rank % 1) + high * (rank % 1))

    def interval(self, confidence: float = 0.95) -> tuple[Array, Array]:
        """The confidence interval of the mean, by Student's t. It is NaN for one run."""
        if not 0 < confidence < 1:
            raise InputError(f"the confidence is {confidence}; use a share, such as 0.95")
        inverse = require("scipy.special", "stats").stdtrit
        factors = inverse(np.arange(-1, self.count.max(initial=0)), (1 + confidence) / 2)
        margin = factors[self.count] * self.sem
        return self.mean - margin, self.mean + margin

    def _numbers(self) -> tuple[Array, Array]:
        if self._ranked is None:
            raise InputError("a reduction from version 0.1.0 lacks the runs' values; reduce again")
        return self._ranked, self.count.cumsum() - self.count

    def __repr__(self) -> str:
        return f"Statistics({len(self.steps):,} steps, up to {self.count.max()} runs)"


def band_of(result: Statistics, band: str) -> tuple[Array, Array, Array]:
    """The middle, and the two edges."""
    if band not in BAND_NAMES:
        raise InputError(no_such("band", str(band), BAND_NAMES))
    if band == "iqr":
        return result.median, result.quantile(0.25), result.quantile(0.75)
    if band == "minmax":
        return result.mean, result.min, result.max
    if band == "ci95":
        return result.mean, *result.interval(0.95)
    with np.errstate(invalid="ignore"):
        return result.mean, result.mean - getattr(result, band), result.mean + getattr(result, band)


def are_aligned(curves: list[Placed]) -> bool:
    """Whether each has a point wherever another has one, between its own two ends."""
    if all(np.array_equal(curve.x, curves[0].x) for curve in curves[1:]):
        return True
    positions = np.concatenate([curve.x for curve in curves])
    positions.sort()
    positions = positions[np.append(True, positions[1:] != positions[:-1])]
    return all(np.ptp(positions.searchsorted(x.x[[0, -1]])) + 1 == len(x.x) for x in curves)


def at_their_points(curves: list[Placed]) -> Statistics:
    """For curves that ascend."""
    x = max((curve.x for curve in curves), key=len)
    starts = [int(x.searchsorted(curve.x[0])) for curve in curves]
    spans = [slice(a, a + len(curve.x)) for a, curve in zip(starts, curves, strict=True)]
    is_dense = 2 * sum(len(curve.x) for curve in curves) >= len(x) * len(curves)
    if is_dense and all(np.array_equal(x[a], b.x) for a, b in zip(spans, curves, strict=True)):
        values, (times, runs) = np.full((len(curves), len(x)), np.nan), np.zeros((2, len(x)))
        for row, span, curve in zip(values, spans, curves, strict=True):
            row[span] = curve.values
            times[span] += curve.wall_times
            runs[span] += 1
        return _of_matrix(x.copy(), times / runs, values.T)
    x, values, times = (np.concatenate([curve[n] for curve in curves]) for n in (1, 2, 3))
    order = np.lexsort((values, x))
    x = x[order]
    firsts = np.flatnonzero(np.append(True, x[1:] != x[:-1]))
    mean_times = np.add.reduceat(times[order], firsts) / np.diff(firsts, append=len(x))
    return _summarise(x[firsts], mean_times, values[order], firsts)


def all_at_once(tags: list[list[Placed]]) -> list[Statistics | None]:
    """For tags with as many curves, all as long. None for one whose positions are not alike."""
    shape = len(tags), len(tags[0]), -1
    x, values, times = (
        np.concatenate([curve[n] for curves in tags for curve in curves]).reshape(shape)
        for n in (1, 2, 3)
    )
    first = x[:, 0]
    fits = (x == first[:, None]).all(axis=(1, 2)) & (first[:, 1:] > first[:, :-1]).all(axis=1)
    whole = _of_matrix(first.ravel(), times.mean(axis=1).ravel(), values.swapaxes(1, 2))
    *columns, ranked = (getattr(whole, field.name) for field in fields(whole))
    parts = np.split(ranked, whole.count.reshape(len(tags), -1).sum(axis=1).cumsum()[:-1])
    by_tag = zip(*(column.reshape(len(tags), -1) for column in columns), parts, strict=True)
    return [Statistics(*part) if fit else None for fit, part in zip(fits, by_tag, strict=True)]


def _of_matrix(x: Array, times: Array, values: Array) -> Statistics:
    """The last axis of `values` is the runs."""
    values = np.array(values, float, order="C")
    values.sort()
    return _summarise(x, times, values.ravel(), np.arange(len(x)) * values.shape[-1])


def on_grid(curves: list[Placed], grid: int | Array) -> Statistics:
    x = _even_positions(curves, grid) if isinstance(grid, int) else grid
    values = np.column_stack([interpolate(curve.x, curve.values, x) for curve in curves])
    times = np.column_stack([interpolate(curve.x, curve.wall_times, x) for curve in curves])
    with np.errstate(invalid="ignore"):
        mean_times = np.nansum(times, axis=1) / (times == times).sum(axis=1)
    return _of_matrix(x, mean_times, values)


def on_grid_with_spikes(curves: list[Placed], count: int = DEFAULT_GRID) -> Statistics:
    """Even positions would pass between them."""
    even = _even_positions(curves, count)
    spikes = np.concatenate([curve.x[spike_rows(curve.values)] for curve in curves])
    spikes = spikes[(even[0] <= spikes) & (spikes <= even[-1])]
    return on_grid(
        curves,
        np.union1d(even.round().astype(spikes.dtype) if spikes.dtype.kind == "i" else even, spikes),
    )


def _even_positions(curves: list[Placed], count: int) -> Array:
    """Seeds seldom end on the very same step, and no end must be one of them alone."""
    firsts, lasts = np.array([curve.x[[0, -1]] for curve in curves], float).T
    slack = _RAGGED_END * (lasts.max() - firsts.min())
    low, high = firsts[firsts <= firsts.min() + slack], lasts[lasts >= lasts.max() - slack]
    return np.unique(np.linspace(low.max(), high.min(), count))


def checked_grid(grid: Any) -> int | Array:
    if isinstance(grid, int | np.integer) and grid >= 2:
        return int(grid)
    positions = np.asarray(grid)
    is_row = positions.ndim == 1 and len(positions) and positions.dtype.kind in "iuf"
    if not (is_row and np.isfinite(positions).all() and (positions[1:] > positions[:-1]).all()):
        raise InputError(f"grid is {describe(grid)}; use a count from 2 up, or rising positions")
    return positions.astype(np.float64 if positions.dtype.kind == "f" else np.int64)


def _summarise(x: Array, times: Array, values: Array, firsts: Array) -> Statistics:
    """The values of each position begin at one of `firsts`. They ascend, and NaN comes last."""
    sizes, known = np.diff(firsts, append=len(values)), ~np.isnan(values)
    gaps = None if all_true(known) else ~known
    count = sizes if gaps is None else np.add.reduceat(known, firsts, dtype=np.int64)
    last = np.maximum(count - 1, 0)

    def sums(terms: Array) -> Array:
        return np.add.reduceat(terms if gaps is None else np.where(gaps, 0, terms), firsts)

    with np.errstate(all="ignore"):
        mean = sums(values) / count
        deviations = mean.repeat(sizes)
        squares = sums(np.square(np.subtract(values, deviations, out=deviations), out=deviations))
        std = np.sqrt(squares / last)
        median = values[firsts + last // 2] / 2 + values[firsts + (last + 1) // 2] / 2
        steps = x if x.dtype.kind == "i" else x.round().astype(np.int64)
    low, high = values[firsts], values[firsts + last]
    return Statistics(
        steps,
        times,
        mean,
        std,
        low,
        high,
        median,
        count,
        x,
        values if gaps is None else values[known],
    )
