"""Choosing the points of a curve for any chart: an even sample, and the peaks that stand out.

The guarantee, for a curve of any shape: a point is kept if it rises above everything else within 1%
of the curve's length, by half the height that the rest spans there. The same holds for a dip. On a
short curve, "within 1%" is within 256 points. A rise of under 1/100,000 of the level counts as
rounding.

To find such peaks, the curve is cut into columns as a picture is, and 16 columns make a block. A
block's *outline* is the top of its third highest column, which one or two peaks do not move. Its
*margin* is a share of the distance between its upper and its lower outline. A peak is a column that
rises a margin above the outline, and its *score* is by how many margins it does. That is done at
every zoom, from narrow columns up to one block for all. It finds more than the guarantee names:
wide peaks, peaks close together, and low ones on a curve that swings.

Each column's extremes would keep the peaks too, but draw noise as a band that no smoothing thins.
"""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from eventio.arrays import HUGE, Array, all_true
from eventio.queries.thinning import evenly

MOST_SPIKES = 2000

_BLOCK = 16  # columns
_ZOOM = 4  # from one width of columns to the next

# The guarantee rests on the visible columns, whose blocks are 1% of the curve, or 256 points.
_VISIBLE_COLUMNS, _LEAST_VISIBLE_WIDTH = 1600, 16
_PASSED_OVER = 2  # so many of a block's highest columns lie above its outline
# Narrower columns show only in a zoom. Their outlines waver more, so more is asked of a peak.
_PASSED_OVER_IN_ZOOM = 4
_IN_ZOOM = 2.6  # margins
_BESIDE = 2.5  # times as many margins, against the outline of the block beside it
_NEEDLE = 6  # times the usual change from one column to the next
# Once the curve is so few columns, a rise of this share of its whole height always stands out.
_WIDE_COLUMNS, _OF_THE_CHART = 256, 0.1
_LEAST_SHARE = 1e-5  # of its level; on a curve with no noise, rounding would stand out

# A peak with a low score may be only the tail of the noise, and would make the noise look wider.
# More even points make up for that.
_NO_TAIL, _NO_HEAVY_TAIL = 4, 12  # scores that normal noise and heavy-tailed noise do not reach
_ADDED_VARIANCE = 0.1  # the most that such tails may add to the sample's variance
_POINTS_PER_PEAK, _POINTS_PER_TAIL = 8, 30  # even points
_MOST_GROWTH = 5  # times the even points that were asked for
_AT_REST, _MANY_EVENTS = 0.8, 100  # a share of the values, and a count of the others
_GOLDEN = (5**0.5 - 1) / 2


class _Peaks(NamedTuple):
    rows: Array
    scores: Array  # by how many margins each stands out


def sample(values: Array, count: int, most_spikes: int = MOST_SPIKES) -> Array:
    """Return the rows to show, ascending. A peak or a gap keeps its neighbours."""
    if len(values) <= 2 * count:
        return np.arange(len(values))
    finite, gaps = np.isfinite(values), []
    if all_true(finite):
        peaks = _peaks(values, most_spikes)
        count = _even_count(values, peaks, count)
        spikes = _with_neighbours(peaks.rows, len(values))
    else:
        rows, changes = finite.nonzero()[0], (finite[1:] != finite[:-1]).nonzero()[0]
        peaks = _peaks(values[rows], most_spikes)
        count = _even_count(values[rows], peaks, count)
        spikes = rows[_with_neighbours(peaks.rows, len(rows))]
        changes = changes[evenly(len(changes), 2 * most_spikes)]
        gaps = [changes, changes + 1]
    return np.unique(np.concatenate([_even(len(values), count), spikes, *gaps]))


def sample_at_most(values: Array, count: int) -> Array:
    """Return `count` rows, ascending, for a list that must not grow with the number of peaks.

    The ends, the first gap and the extremes come first. The highest peaks and further gaps get up
    to half of the rest, and even points fill it up.
    """
    if len(values) <= count:
        return np.arange(len(values))
    is_finite = np.isfinite(values)
    finite, gaps = is_finite.nonzero()[0], (is_finite[:-1] & ~is_finite[1:]).nonzero()[0] + 1
    wanted = [len(values) - 1, 0, *gaps[:1]]
    if len(finite):
        numbers = values[finite]
        wanted += [finite[numbers.argmax()], finite[numbers.argmin()]]
        peaks = _peaks(numbers, MOST_SPIKES)
        highest = finite[peaks.rows[np.argsort(-peaks.scores, kind="stable")]]
        wanted += [*highest, *gaps[1:]][: max(count - len(set(wanted)), 0) // 2]
    rows = np.array(list(dict.fromkeys(wanted))[:count], np.intp)
    others = np.delete(np.arange(len(values)), rows)
    missing = count - len(rows)
    return np.union1d(rows, others[np.arange(1, missing + 1) * len(others) // (missing + 1)])


def sample_for_smoothing(values: Array, count: int) -> Array:
    """Return the rows for a page that smooths what it is given, as TensorBoard does.

    A flag or a sparse reward rests at one value. Its events mean something by their rate, which
    keeping all of them would multiply. So if there are many, only the guarantee picks any out.
    """
    rows = sample(values, count)
    if len(rows) == len(values):
        return rows
    usual = values[_even(len(values), count)]
    rest = np.median(usual)
    if np.mean(usual == rest) < _AT_REST or not all_true(np.isfinite(values[rows])):
        return rows
    events = np.flatnonzero(values != rest)
    if len(events) <= _MANY_EVENTS:
        return rows
    picked = [x for x in _extremes_of_blocks(values) if _is_guaranteed(values, x)]
    spikes = _with_neighbours(np.array(picked, np.intp), len(values))
    return np.union1d(_even(len(values), _MOST_GROWTH * count), spikes)


def _reach(values: Array) -> int:
    return max(len(values) // 100, 256)


def _extremes_of_blocks(values: Array) -> list[int]:
    width = _reach(values)
    blocks = np.arange(-(-len(values) // width))
    return [row for sign in (1, -1) for row in _top_rows(values, blocks, width, sign).tolist()]


def _is_guaranteed(values: Array, row: int) -> bool:
    start = max(row - _reach(values), 0)
    others = np.delete(values[start : row + _reach(values) + 1], row - start).clip(-HUGE, HUGE)
    rise = max(values[row] - others.max(), others.min() - values[row])
    return bool(rise > 0 and rise >= np.ptp(others) / 2)


def _even_count(values: Array, peaks: _Peaks, count: int) -> int:
    """Return how many even points it takes for the peaks not to pass for the noise."""
    wanted = float(
        np.where(peaks.scores < _NO_HEAVY_TAIL, _POINTS_PER_TAIL, _POINTS_PER_PEAK).sum()
    )
    if len(tails := peaks.rows[peaks.scores < _NO_TAIL]):
        usual = values[_even(len(values), count)]
        with np.errstate(all="ignore"):
            shown = values[_with_neighbours(tails, len(values))]
            added = np.square(shown - usual.mean()).sum() / usual.var()
        wanted = max(wanted, added / _ADDED_VARIANCE)
    return int(min(max(count, wanted), _MOST_GROWTH * count))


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


def spike_rows(values: Array) -> Array:
    """Return the rows that stand out, with their neighbours."""
    finite = np.isfinite(values).nonzero()[0]
    return finite[_with_neighbours(_peaks(values[finite], MOST_SPIKES // 10).rows, len(finite))]


@functools.lru_cache(16)  # since the curves of a log have few different lengths
def _even(total: int, count: int) -> Array:
    """Return the ends, and one row of each stretch, at a place that falls in with no period."""
    if total <= count:
        return np.arange(total)
    bounds = np.arange(count + 1) * total // count
    rows: Array = bounds[:-1] + (np.arange(count) * _GOLDEN % 1 * np.diff(bounds)).astype(np.intp)
    rows[-1] = total - 1
    return rows


def _with_neighbours(rows: Array, total: int) -> Array:
    around: Array = (rows[:, None] + [-1, 0, 1]).ravel().clip(0, max(total - 1, 0))
    return around


def _peaks(values: Array, most: int) -> _Peaks:
    """Return the peaks and dips that stand out."""
    if len(values) < _BLOCK * _ZOOM:
        ends = np.array([values.argmin(), values.argmax()] if len(values) else [], np.intp)
        return _Peaks(ends, np.full(len(ends), np.inf))
    visible = max(len(values) // _VISIBLE_COLUMNS, _LEAST_VISIBLE_WIDTH)
    zooms = 2 if visible >= _ZOOM**3 else 1
    width = visible // _ZOOM**zooms
    tops, depths = _columns(values, width)
    height, found = tops.max() + depths.max(), []
    for sign, ours in (1, tops), (-1, depths):
        columns, scores = _needles(ours)
        found.append((_top_rows(values, columns, width, sign), scores, np.zeros(len(scores), bool)))
    while len(tops) >= _BLOCK:
        # The highest of more points lies further out in the noise, so a smaller margin does.
        share = 2 / math.log2(width)
        most_needed = _OF_THE_CHART * height if len(tops) <= _WIDE_COLUMNS else math.inf
        passed_over = _PASSED_OVER_IN_ZOOM if zooms > 0 else _PASSED_OVER
        upper, lower = _outlines(tops, passed_over), _outlines(depths, passed_over)
        margins = np.minimum(share * (upper + lower), most_needed)
        for sign, ours, outlines in ((1, tops, upper), (-1, depths, lower)):
            columns, scores = _standing_out(ours, outlines, margins, _IN_ZOOM if zooms > 0 else 1)
            rows = _top_rows(values, columns, width, sign)
            found.append((rows, scores, np.full(len(rows), zooms <= 0)))
        tops, depths = _widened(tops), _widened(depths)
        width, zooms = width * _ZOOM, zooms - 1
    rows, scores, is_visible = map(np.concatenate, zip(*found, strict=True))
    return _most_telling(rows, scores, is_visible, most)


def _columns(values: Array, width: int) -> tuple[Array, Array]:
    """Return the highest value of each column, and its lowest with the sign turned."""
    starts = np.arange(0, len(values), width)
    tops, bottoms = np.maximum.reduceat(values, starts), np.minimum.reduceat(values, starts)
    return tops.clip(-HUGE, HUGE), -bottoms.clip(-HUGE, HUGE)


def _widened(tops: Array) -> Array:
    padded = np.concatenate([tops, tops[-1:].repeat(-len(tops) % _ZOOM)])
    return functools.reduce(np.maximum, padded.reshape(-1, _ZOOM).T)


def _outlines(tops: Array, passed_over: int) -> Array:
    """Return the outline of each block. The last block is the last columns, to be a full one."""
    whole = tops[: (len(tops) - 1) // _BLOCK * _BLOCK]
    blocks = np.concatenate([whole, tops[-_BLOCK:]]).reshape(-1, _BLOCK)
    blocks.sort()
    return blocks[:, -1 - passed_over]


def _standing_out(
    tops: Array, outlines: Array, margins: Array, caution: float
) -> tuple[Array, Array]:
    """Return the columns that rise above an outline, and by how many margins each does.

    A block that holds a change of level has a tall outline, so the two beside it are tried too.
    """
    margins = np.maximum(margins, _LEAST_SHARE * abs(outlines)) + 1e-300
    lowest, beside = outlines + caution * margins, outlines + _BESIDE * caution * margins
    lowest[1:] = np.minimum(lowest[1:], beside[:-1])
    lowest[:-1] = np.minimum(lowest[:-1], beside[1:])
    columns = np.flatnonzero(tops >= lowest.repeat(_BLOCK)[: len(tops)])
    if not len(columns):
        return columns, np.empty(0)
    # A peak must rise above the columns on either side too, as the top of a slope does not.
    padded = np.concatenate([[-np.inf] * 2, tops, [-np.inf] * 2])
    before = np.minimum(padded[columns], padded[columns + 1])
    after = np.minimum(padded[columns + 3], padded[columns + 4])
    blocks = (columns[:, None] // _BLOCK + [0, -1, 1]).clip(0, len(outlines) - 1)
    bases = np.maximum(outlines[blocks], np.maximum(before, after)[:, None])
    with np.errstate(over="ignore"):
        scores = (tops[columns, None] - bases) / margins[blocks]
    stands_out = (scores >= caution * np.array([1, _BESIDE, _BESIDE])).any(axis=1)
    return columns[stands_out], scores[stands_out].max(axis=1)


def _needles(tops: Array) -> tuple[Array, Array]:
    """Return the columns that jump far above both neighbours, as one may on the steepest slope."""
    changes = np.diff(tops, prepend=tops[0])
    margins = _NEEDLE * _outlines(abs(changes), _PASSED_OVER_IN_ZOOM).repeat(_BLOCK)[: len(tops)]
    margins = np.maximum(margins, _LEAST_SHARE * abs(tops))[:-1] + 1e-300
    jumps = np.minimum(changes[:-1], -changes[1:])
    columns = np.flatnonzero(jumps >= margins)
    with np.errstate(over="ignore"):
        return columns, _IN_ZOOM * jumps[columns] / margins[columns]


def _top_rows(values: Array, columns: Array, width: int, sign: int) -> Array:
    """Return the row of each column's highest value, or with a `sign` of -1 its lowest."""
    find = np.ndarray.argmax if sign > 0 else np.ndarray.argmin
    starts = (columns * width).tolist()
    return np.array([start + find(values[start : start + width]) for start in starts], np.intp)


def _most_telling(rows: Array, scores: Array, is_visible: Array, most: int) -> _Peaks:
    """Keep each peak once: the visible ones, those far out, and the highest of the others.

    A heavy tail has thousands that show only in a zoom, and would crowd out the noise.
    """
    order = np.argsort(-scores)
    unique, firsts, inverse = np.unique(rows[order], return_index=True, return_inverse=True)
    scores, is_visible = scores[order][firsts], np.bincount(inverse, is_visible[order]) > 0
    sure = int((is_visible | (scores >= _NO_HEAVY_TAIL)).sum())
    kept = np.lexsort((-scores, ~is_visible))[: min(max(sure, most // 8), most)]
    return _Peaks(unique[kept], scores[kept])
