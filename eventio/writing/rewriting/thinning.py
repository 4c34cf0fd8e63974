"""Which values of a run stay when it is thinned. That takes knowing all of them beforehand."""

from __future__ import annotations

import pickle
import tempfile
from collections.abc import Callable, Iterator

import numpy as np

from eventio.arrays import Array
from eventio.queries.thinning import Thinner
from eventio.writing.rewriting.series import first_rows, grown

_NOTES_IN_MEMORY = 16 << 20

# Given a segment's number, and the series and steps of some rows: which of them are replaced.
Replaced = Callable[[int, Array, Array], Array]


class Notes:
    """The series, steps and numbers of a first pass, which are quicker to go over than the log."""

    def __init__(self) -> None:
        self._file, self._count = tempfile.SpooledTemporaryFile(_NOTES_IN_MEMORY), 0  # noqa: SIM115

    def add(self, segment: int, series: Array, steps: Array, values: Array) -> None:
        pickle.dump((segment, series.astype(np.int32), steps, values), self._file, 5)
        self._count += 1

    def __iter__(self) -> Iterator[tuple[int, Array, Array, Array]]:
        self._file.seek(0)
        return (pickle.load(self._file) for _ in range(self._count))

    def close(self) -> None:
        self._file.close()


class Thinning:
    """A series has two strands, so that what a restart replaced displaces none of the rest."""

    def __init__(
        self, notes: Notes, limit: int, scalars: Array, replaced: Replaced, *, with_replaced: bool
    ) -> None:
        """`scalars` says of each series whether it is one."""
        self._with_replaced, size = with_replaced, 2 * len(scalars)

        def strands_and_values() -> Iterator[tuple[Array, Array]]:
            for segment, series, steps, values in notes:
                gone = replaced(segment, series, steps)
                rows = slice(None) if with_replaced else ~gone
                yield (2 * series + gone)[rows], values[rows]

        totals = np.zeros(size, np.int64)
        for strands, _ in strands_and_values():
            totals += np.bincount(strands, minlength=size)
        self._thinner = thinner = Thinner(totals, limit, scalars.repeat(2))
        self._next = thinner.starts.copy()
        for strands, values in strands_and_values() if thinner.wants_values.any() else ():
            rows, strands, positions = self._placed(strands, thinner.wants_values)
            thinner.feed(values.take(rows), strands, positions)
        self._next, self._chosen = thinner.starts.copy(), np.append(thinner.chosen(), -1)
        self._begun = np.zeros(0, bool)

    def _placed(self, strands: Array, wanted: Array) -> tuple[Array, Array, Array]:
        """The rows of the wanted strands in the order of their positions, and both of those."""
        rows = strands.astype(np.min_scalar_type(len(wanted))).argsort(kind="stable")
        counts = np.bincount(strands, minlength=len(wanted))
        strands = np.arange(len(wanted)).repeat(counts)
        positions = (self._next - (counts.cumsum() - counts)).repeat(counts) + np.arange(len(rows))
        self._next += counts
        chosen = slice(None) if wanted[counts > 0].all() else wanted.take(strands)
        return rows[chosen], strands[chosen], positions[chosen]

    def begin_file(self) -> None:
        self._begun = self._begun[:0]

    def drops(self, series: Array, replaced: Array, rows: Array) -> Array:
        """Which of the next `rows` go. They are those that the notes were taken of."""
        size = len(self._next) // 2
        rows = rows[series.take(rows) < size]  # any other was not there in the first pass
        strands = (2 * series + replaced).take(rows)
        long, _, positions = self._placed(strands, self._thinner.is_long)
        going = np.zeros(len(series), bool)
        going[rows.take(long)] = (
            self._chosen.take(self._chosen[:-1].searchsorted(positions)) != positions
        )
        # A writer's first point of a tag tells what it replaced, so it has to stay.
        self._begun = grown(self._begun, size)
        if self._with_replaced and len(new := rows[~self._begun.take(strands >> 1)]):
            firsts = first_rows(series, new, size)
            going[firsts[firsts >= 0]] = False
            self._begun |= firsts >= 0
        return going
