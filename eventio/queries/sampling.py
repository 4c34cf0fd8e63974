"""Choosing the points of a curve for any chart: an even sample, and whatever stands out from it.

A point stands out if it is far from the level around it, as measured by the noise there. It also
does if it is far beyond the outline of the curve around it, which finds the spikes of a curve that
swings more than it is noisy.

Each stretch's extremes would keep the spikes too, but draw noise as a band that no smoothing thins.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from eventio.arrays import Array, all_true
from eventio.queries.thinning import evenly

MOST_SPIKES = 2000

_SIGMAS = 5.5  # by which a point stands out
_FAR = 8  # times as much, and it is no tail of the noise
_LEAST_SHARE = 1e-5  # of its level; on a curve with no noise, rounding would stand out
_NEIGHBOURS, _DENSITY = 64, 8  # the noise is judged over so many probes, by so many points of each
_LEAST_PROBES = 256
_OUTLINE_MARGIN = 12  # times the outline's own usual deviation
_OUTLINE_WINDOW, _NOISE_BLOCK = 9, 29  # stretches
_SHORTEST_STRETCH, _COARSER, _FEWEST_STRETCHES = 16, 4, 32
_GOLDEN = (5**0.5 - 1) / 2
# Each spike brings so many even points, or a heavy tail would pass for the bulk.
_POINTS_PER_SPIKE, _MOST_GROWTH = 8, 8


def sample(values: Array, count: int, most_spikes: int = MOST_SPIKES) -> Array:
    """Return the rows to show, ascending. A spike or a gap keeps its neighbours."""
    if len(values) <= 2 * count:
        return np.arange(len(values))
    most, finite, extra = most_spikes, np.isfinite(values), []
    if all_true(finite):
        spikes = _spikes(values, count, most)
    else:
        rows, changes = finite.nonzero()[0], (finite[1:] != finite[:-1]).nonzero()[0]
        spikes = rows[_spikes(values[rows], count, most)]
        changes = changes[evenly(len(changes), 2 * most)]
        extra = [changes, changes + 1]
    count = min(max(count, _POINTS_PER_SPIKE * len(spikes)), _MOST_GROWTH * count)
    return np.unique(np.concatenate([_even(len(values), count), spikes.ravel(), *extra]))


def sample_band(
    middle: Array,
    edges: Iterable[Array],
    runs: Array | None,
    count: int,
    most_spikes: int = MOST_SPIKES,
) -> Array:
    """Return the rows to show of a line with bands, and of how many `runs` each point is.

    A spike in one seed shows only at an edge, so the edges are sampled too.
    """
    parts = [sample(curve, count, most_spikes) for curve in (middle, *edges)]
    if runs is not None:
        changes = np.flatnonzero(np.diff(runs))
        changes = changes[evenly(len(changes), count)]
        parts += [changes, changes + 1]
    return np.unique(np.concatenate(parts)) if len(parts) > 1 else parts[0]


def spike_rows(values: Array, most: int = 200) -> Array:
    """Return the rows that stand out, with their neighbours."""
    finite = np.isfinite(values).nonzero()[0]
    return finite[_spikes(values[finite], _LEAST_PROBES, most).ravel()]


@functools.lru_cache(16)  # since the curves of a log have few different lengths
def _even(total: int, count: int) -> Array:
    """Return the ends, and one row of each stretch, at a place that falls in with no period."""
    if total <= count:
        return np.arange(total)
    bounds = np.arange(count + 1) * total // count
    rows: Array = bounds[:-1] + (np.arange(count) * _GOLDEN % 1 * np.diff(bounds)).astype(np.intp)
    rows[-1] = total - 1
    return rows


def _spikes(values: Array, count: int, most: int) -> Array:
    """Return four rows for each spike: before it, its peak, after its peak, and after it."""
    if len(values) < 6:
        return np.arange(len(values)).repeat(4).reshape(-1, 4)
    probes, found = _even(len(values), max(count, _LEAST_PROBES)), []
    level = _running_median(values[probes].clip(-1e300, 1e300), 5)  # a probe may hit a spike
    margins = np.maximum(_SIGMAS * _noise(values, len(probes)), _LEAST_SHARE * abs(level))
    following, sizes = np.append(level[1:], level[-1]), np.diff(probes, append=len(values))
    for sign, extreme in ((1, np.maximum), (-1, np.minimum)):
        outline = sign * extreme.reduceat(values, probes).clip(-1e300, 1e300)
        by_noise = sign * extreme(level, following) + margins
        limits = sign * np.minimum(by_noise, _outline_limits(outline, len(values)))
        if (outline > sign * limits).any():
            rows = (np.greater if sign > 0 else np.less)(values, limits.repeat(sizes)).nonzero()[0]
            stretch = probes.searchsorted(rows, "right") - 1
            with np.errstate(all="ignore"):
                heights = abs(values[rows] - level[stretch])
                found.append(_peaks(rows, sign * values[rows], heights, margins[stretch] + 1e-300))
    if not found:
        return np.empty((0, 4), np.intp)
    spikes, scores = (np.concatenate(x) for x in zip(*found, strict=True))
    kept = most
    if len(spikes) > most:  # the lesser of so many are the noise's own tail
        kept = min(max(int((scores > _FAR).sum()), most // 8, 1), most)
    chosen: Array = spikes[scores.argsort()[-kept:]].clip(0, len(values) - 1)
    return chosen


def _outline_limits(outline: Array, points: int) -> Array:
    """Return for each stretch the height from which a point is far above its neighbours' highest.

    Ever longer stretches are tried, since a swing's outline is flat only in those that hold it all.
    """
    limits, size = np.full(len(outline), np.inf), -(-_SHORTEST_STRETCH * len(outline) // points)
    floor = _running_median(outline, 3)  # which follows any slope, so that none is flagged
    while len(outline) >= size * _FEWEST_STRETCHES:
        tops = np.maximum.reduceat(outline, np.arange(0, len(outline), size))
        usual = _running_median(tops, _OUTLINE_WINDOW)
        # Second differences, since on a slope most stretches are their own median.
        deviation = _block_median(abs(np.diff(tops, 2)), _NOISE_BLOCK, len(tops)) / 2.5
        margin = np.maximum(_OUTLINE_MARGIN * deviation, _LEAST_SHARE * abs(usual))
        usual, margin = (x.repeat(size)[: len(outline)] for x in (usual, margin))
        limits = np.minimum(limits, np.maximum(usual, floor) + margin)
        size *= _COARSER
    return limits


def _running_median(values: Array, width: int) -> Array:
    windows = values.take(_windows(len(values), width))
    windows.sort()
    return windows[:, width // 2]


@functools.lru_cache(64)
def _windows(length: int, width: int) -> Array:
    """Return the rows of the window around each value, mirrored at the ends."""
    return sliding_window_view(np.pad(np.arange(length), width // 2, "symmetric"), width).copy()


def _block_median(values: Array, width: int, length: int) -> Array:
    """Return `length` numbers: for each value the median of its block, and then the last again."""
    blocks = np.sort(values[: len(values) // width * width].reshape(-1, width))
    return blocks[:, width // 2].take(np.arange(length) // width, mode="clip")


def _noise(values: Array, probes: int) -> Array:
    """Return the noise's deviation at each probe. Second differences leave the trend out."""
    lag = min(len(values) // probes, _DENSITY)
    dense = values[_even(len(values), lag * probes)].clip(-1e300, 1e300)
    bends = abs(dense[2 * lag :] - 2 * dense[lag:-lag] + dense[: -2 * lag])
    width, hop = min(_NEIGHBOURS * lag, len(bends)), _NEIGHBOURS // 2
    starts = (np.arange(0, probes, hop) * lag - width // 4).clip(0, len(bends) - width)
    medians = np.partition(sliding_window_view(bends, width)[starts], width // 2)[:, width // 2]
    deviations: Array = medians.repeat(hop)[:probes] / 1.65
    return deviations


def _peaks(rows: Array, values: Array, heights: Array, margins: Array) -> tuple[Array, Array]:
    """Adjacent rows are one spike, up to a further jump: all of a steep descent stands out."""
    begins = (np.diff(rows, prepend=-2) > 1) | (np.diff(values, prepend=values[0]) > margins)
    firsts = begins.nonzero()[0]
    lasts = np.append(firsts[1:], len(rows)) - 1
    peaks = np.lexsort((heights, begins.cumsum()))[lasts]
    around = rows[firsts] - 1, rows[peaks], rows[peaks] + 1, rows[lasts] + 1
    return np.column_stack(around), heights[peaks] / margins[peaks]
