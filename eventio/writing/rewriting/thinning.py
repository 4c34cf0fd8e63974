"""Which values of a run stay when it is thinned. That takes knowing all of them beforehand."""

from __future__ import annotations

import pickle
import tempfile
from collections.abc import Iterator

import numpy as np

from eventio.arrays import Array
from eventio.queries.thinning import Thinner

_NOTES_IN_MEMORY = 16 << 20


class Notes:
    """The curves and numbers of a first pass, which are quicker to go over than the log."""

    def __init__(self) -> None:
        self._file, self._count = tempfile.SpooledTemporaryFile(_NOTES_IN_MEMORY), 0  # noqa: SIM115

    def add(self, curves: Array, values: Array) -> None:
        pickle.dump((curves.astype(np.int32), values), self._file, 5)
        self._count += 1

    def __iter__(self) -> Iterator[tuple[Array, Array]]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._count))

    def close(self) -> None:
        self._file.close()


class Thinning:
    """Chooses the rows to keep from the notes, and recognises them in the second pass."""

    def __init__(self, notes: Notes, limit: int, scalars: Array) -> None:
        """Choose at most `limit` rows of each curve. `scalars` marks the scalar curves."""
        totals = np.zeros(len(scalars), np.int64)
        for curves, _ in notes:
            totals += np.bincount(curves, minlength=len(scalars))
        self._thinner = thinner = Thinner(totals, limit, scalars)
        self._next = thinner.starts.copy()
        if thinner.wants_values.any():
            for curves, values in notes:
                rows, numbers, positions = self._placed(curves, thinner.wants_values)
                thinner.feed(values.take(rows), numbers, positions)
        self._next, self._chosen = thinner.starts.copy(), np.append(thinner.chosen(), -1)

    def _placed(self, curves: Array, wanted: Array) -> tuple[Array, Array, Array]:
        """Return the next rows of the wanted curves in order, with their curves and positions."""
        rows = curves.astype(np.min_scalar_type(len(wanted))).argsort(kind="stable")
        counts = np.bincount(curves, minlength=len(wanted))
        curves = np.arange(len(wanted)).repeat(counts)
        positions = (self._next - (counts.cumsum() - counts)).repeat(counts) + np.arange(len(rows))
        self._next += counts
        chosen = slice(None) if wanted[counts > 0].all() else wanted.take(curves)
        return rows[chosen], curves[chosen], positions[chosen]

    def keeps(self, curves: Array) -> Array:
        """Return which of the next rows stay, given their curves, numbered as in the notes."""
        known = (curves < len(self._next)).nonzero()[0]  # any other was not in the first pass
        rows, _, positions = self._placed(curves[known], self._thinner.is_long)
        stays = np.ones(len(curves), bool)
        stays[known[rows]] = (
            self._chosen.take(self._chosen[:-1].searchsorted(positions)) == positions
        )
        return stays
