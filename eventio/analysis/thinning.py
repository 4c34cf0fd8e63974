"""Choosing a few points of a curve, such that it keeps its ends, its peaks and its troughs."""

from __future__ import annotations

import numpy as np

from eventio.arrays import Array
from eventio.errors import InputError
from eventio.text import describe


def check_limit(limit: int) -> None:
    if not isinstance(limit, int | np.integer) or limit < 2:
        raise InputError(f"cannot thin to {describe(limit)} points; use a whole number from 2 up")


def evenly(total: int, limit: int) -> Array:
    return np.unique(np.linspace(0, total - 1, min(total, limit)).round().astype(np.int64))


class Thinner:
    """Cuts a curve into equal stretches and keeps the lowest and highest point of each.

    The values may be fed in pieces, so the curve need not fit in memory.
    """

    def __init__(self, total: int, limit: int) -> None:
        self._total, self._limit, self._seen = total, limit, 0
        self._stretches = (limit - 2) // 2 if total > limit else 0
        # A stretch of nothing but NaN keeps its first point.
        firsts = -(-np.arange(self._stretches) * total // max(self._stretches, 1))
        self._positions = np.array([firsts, firsts])
        self._lowest = np.full((2, self._stretches), np.inf)  # of the values, and of their negation

    def feed(self, values: Array) -> None:
        positions = np.arange(self._seen, self._seen + len(values))
        self._seen += len(values)
        if not (self._stretches and len(values)):
            return
        stretch = np.minimum(positions * self._stretches // self._total, self._stretches - 1)
        firsts = np.flatnonzero(np.diff(stretch, prepend=-1))
        for side, signed in enumerate((values, -values)):
            lowest, touched = self._lowest[side], stretch[firsts]
            lowest[touched] = np.fmin(lowest[touched], np.fmin.reduceat(signed, firsts))
            hits = signed == lowest[stretch]
            self._positions[side, stretch[hits]] = positions[hits]

    def chosen(self) -> Array:
        """The positions to keep, ascending."""
        if not self._stretches:
            return evenly(self._total, self._limit)
        return np.union1d(self._positions, [0, self._total - 1])
