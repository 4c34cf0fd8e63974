"""Choosing a few points of a curve, such that it keeps its ends, its peaks and its troughs."""

from __future__ import annotations

import numpy as np

from eventio.arrays import Array


def evenly(total: int, limit: int) -> Array:
    return np.unique(np.linspace(0, total - 1, min(total, limit)).round().astype(np.int64))


def thinned_rows(values: Array, limit: int) -> Array:
    """Return the rows to keep of one curve, ascending."""
    if len(values) <= limit:
        return np.arange(len(values))
    thinner = Thinner(np.array([len(values)]), limit, np.ones(1, bool))
    thinner.feed(values, np.zeros(len(values), np.intp), np.arange(len(values)))
    return thinner.chosen()


class Thinner:
    """Cuts long curves into equal stretches, and keeps the lowest and highest point of each.

    Positions count through all curves, one after another. Values may be fed in pieces, so they need
    not fit in memory. A curve that has no `numbers` keeps even positions.
    """

    def __init__(self, totals: Array, limit: int, numbers: Array) -> None:
        self._totals, self._limit = totals, limit
        self._stretches = count = (limit - 2) // 2
        self.starts, self.is_long = totals.cumsum() - totals, totals > limit
        self.wants_values = self.is_long & numbers & bool(count)
        self._first_stretches = (self.wants_values.cumsum() - 1) * count
        starts, sizes = (x[self.wants_values, None] for x in (self.starts, totals))
        # A stretch of nothing but NaN keeps its first point.
        stretches = np.arange(count if len(sizes) else 0)
        firsts = (starts - -stretches * sizes // max(count, 1)).ravel()
        self._positions = np.array([firsts, firsts])
        self._lowest = np.full((2, len(firsts)), np.inf)  # of the values, and of their negation

    def feed(self, values: Array, curves: Array, positions: Array) -> None:
        """Take in values of the wanted curves. Positions ascend within each call and curve."""
        if not (self._stretches and len(values)):
            return
        within = (
            (positions - self.starts.take(curves)) * self._stretches // self._totals.take(curves)
        )
        stretch = self._first_stretches.take(curves) + within
        firsts = np.flatnonzero(np.diff(stretch, prepend=-1))
        for side, signed in enumerate((values, -values)):
            lowest, touched = self._lowest[side], stretch[firsts]
            lowest[touched] = np.fmin(lowest[touched], np.fmin.reduceat(signed, firsts))
            hits = (signed == lowest.take(stretch)).nonzero()[0]
            self._positions[side, stretch[hits]] = positions[hits]

    def chosen(self) -> Array:
        """Return the positions to keep of the long curves, ascending."""
        starts, totals, wanted = self.starts, self._totals, self.wants_values
        others = np.flatnonzero(self.is_long & ~wanted)
        even = (starts[curve] + evenly(totals[curve], self._limit) for curve in others)
        ends = starts[wanted], (starts + totals - 1)[wanted]
        positions = np.sort(np.concatenate([*self._positions, *ends, *even]))
        return positions[np.diff(positions, prepend=-1) > 0]
