"""Bringing the seeds of a group to the same positions, so that each statistic is of all of them.

`reduce`, `plot`, `view` and `report` all align by one policy:

1. With a `grid`, every seed is interpolated onto it.
2. Seeds that have their points at the same positions are taken as they are. One may end early.
3. Any others are interpolated onto even positions, as many as the longest has points but between
   200 and 10,000. The positions of their spikes are added, which even ones would pass between.
"""

from __future__ import annotations

from dataclasses import fields
from typing import Any

import numpy as np

from eventio.arrays import Array
from eventio.counts import checked_count
from eventio.errors import InputError
from eventio.model.series import Series
from eventio.queries.axes import interpolate
from eventio.queries.sampling import spike_rows
from eventio.queries.statistics import Statistics, of_matrix, summarise
from eventio.text import describe

Grid = int | Array | None

_FEWEST_POSITIONS, _MOST_POSITIONS = 200, 10_000
_SPARE_POINTS = 2_000_000  # which a grid may add to all series together
_RAGGED_END = 0.02  # seeds that begin or end within this share of the span do so together


def checked_grid(grid: Any, series: list[Series]) -> Grid:
    """Check a grid for some series. It may not make them far larger than they are."""
    if grid is None:
        return None
    if isinstance(grid, int | np.integer):
        room = (_SPARE_POINTS + 2 * sum(map(len, series))) // max(len(series), 1)
        return checked_count("grid", grid, 2, max(room, _MOST_POSITIONS))
    positions = np.asarray(grid)
    is_row = positions.ndim == 1 and len(positions) and positions.dtype.kind in "iuf"
    if not (is_row and np.isfinite(positions).all() and (positions[1:] > positions[:-1]).all()):
        raise InputError(f"grid is {describe(grid)}; use a count from 2 up, or rising positions")
    return positions.astype(np.float64 if positions.dtype.kind == "f" else np.int64)


def align(seeds: list[Series], grid: Grid) -> tuple[Statistics, bool]:
    """Return the statistics of series that ascend, and whether they had to be interpolated."""
    if grid is None and _are_aligned(seeds):
        return _at_their_points(seeds), False
    if grid is None:
        grid = _default_grid(seeds)
    positions = _even_positions(seeds, grid) if isinstance(grid, int) else grid
    values = np.column_stack([interpolate(x.steps, x.values, positions) for x in seeds])
    times = np.column_stack([interpolate(x.steps, x.wall_times, positions) for x in seeds])
    with np.errstate(invalid="ignore"):
        mean_times = np.nansum(times, axis=1) / (times == times).sum(axis=1)
    return of_matrix(positions, mean_times, values), True


def _are_aligned(seeds: list[Series]) -> bool:
    """Whether each has a point wherever another has one, between its own two ends."""
    if all(np.array_equal(series.steps, seeds[0].steps) for series in seeds[1:]):
        return True
    positions = np.concatenate([series.steps for series in seeds])
    positions.sort()
    positions = positions[np.append(True, positions[1:] != positions[:-1])]
    return all(np.ptp(positions.searchsorted(x.steps[[0, -1]])) + 1 == len(x) for x in seeds)


def _default_grid(seeds: list[Series]) -> Array:
    count = min(max(_FEWEST_POSITIONS, *map(len, seeds)), _MOST_POSITIONS)
    even = _even_positions(seeds, count)
    spikes = np.concatenate([series.steps[spike_rows(series.values)] for series in seeds])
    spikes = spikes[(even[0] <= spikes) & (spikes <= even[-1])]
    if spikes.dtype.kind == "i":  # steps stay whole numbers
        even = even.round().astype(spikes.dtype)
    return np.union1d(even, spikes)


def _even_positions(seeds: list[Series], count: int) -> Array:
    """Return positions over the seeds' span.

    Seeds seldom end on the very same step. Where they nearly do, the span is cut to the part that
    they share, so that its end is not one seed alone. "Nearly" is within 2% of the span, and the
    same goes for their beginnings.
    """
    firsts, lasts = np.array([series.steps[[0, -1]] for series in seeds], float).T
    slack = _RAGGED_END * (lasts.max() - firsts.min())
    low, high = firsts[firsts <= firsts.min() + slack], lasts[lasts >= lasts.max() - slack]
    return np.unique(np.linspace(low.max(), high.min(), count))


def _at_their_points(seeds: list[Series]) -> Statistics:
    x = max((series.steps for series in seeds), key=len)
    starts = [int(x.searchsorted(series.steps[0])) for series in seeds]
    spans = [slice(start, start + len(y)) for start, y in zip(starts, seeds, strict=True)]
    is_dense = 2 * sum(map(len, seeds)) >= len(x) * len(seeds)
    if is_dense and all(np.array_equal(x[a], b.steps) for a, b in zip(spans, seeds, strict=True)):
        values, (times, runs) = np.full((len(seeds), len(x)), np.nan), np.zeros((2, len(x)))
        for row, span, series in zip(values, spans, seeds, strict=True):
            row[span] = series.values
            times[span] += series.wall_times
            runs[span] += 1
        return of_matrix(x.copy(), times / runs, values.T)
    x, values, times = _joined(seeds)
    order = np.lexsort((values, x))
    x = x[order]
    firsts = np.flatnonzero(np.append(True, x[1:] != x[:-1]))
    mean_times = np.add.reduceat(times[order], firsts) / np.diff(firsts, append=len(x))
    return summarise(x[firsts], mean_times, values[order], firsts)


def many_at_once(tags: list[list[Series]]) -> list[Statistics | None]:
    """Return the statistics of many tags that have as many seeds, all of one length.

    With thousands of short tags, NumPy's calls would cost more than its work, so they share them.
    A tag whose seeds are not at the same rising positions gets None.
    """
    joined = _joined([series for seeds in tags for series in seeds])
    x, values, times = (column.reshape(len(tags), len(tags[0]), -1) for column in joined)
    first = x[:, 0]
    fits = (x == first[:, None]).all(axis=(1, 2)) & (first[:, 1:] > first[:, :-1]).all(axis=1)
    whole = of_matrix(first.ravel(), times.mean(axis=1).ravel(), values.swapaxes(1, 2))
    *columns, ranked = (getattr(whole, field.name) for field in fields(whole))
    parts = np.split(ranked, whole.count.reshape(len(tags), -1).sum(axis=1).cumsum()[:-1])
    by_tag = zip(*(column.reshape(len(tags), -1) for column in columns), parts, strict=True)
    return [Statistics(*part) if fit else None for fit, part in zip(fits, by_tag, strict=True)]


def _joined(seeds: list[Series]) -> tuple[Array, Array, Array]:
    return (
        np.concatenate([series.steps for series in seeds]),
        np.concatenate([series.values for series in seeds]),
        np.concatenate([series.wall_times for series in seeds]),
    )
