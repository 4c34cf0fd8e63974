"""Many scalars as parallel arrays."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from eventio.arrays import Array


class Tally(NamedTuple):
    """A summary of one tag's scalars."""

    points: int
    lowest_step: int
    highest_step: int
    last_record: int
    last_value: float


class ScalarColumns(NamedTuple):
    """Scalars in file order."""

    records: Array  # indices into the batch
    tag_ids: Array
    steps: Array
    wall_times: Array
    values: Array

    def take(self, rows: Array | slice) -> ScalarColumns:
        return ScalarColumns(*(column[rows] for column in self))

    def tally(self) -> dict[int, Tally]:
        """By tag id."""
        if not len(self.tag_ids):
            return {}
        counts = np.bincount(self.tag_ids)
        order = self.tag_ids.astype(np.min_scalar_type(len(counts))).argsort(kind="stable")
        present = counts.nonzero()[0]
        stops = counts[present].cumsum()
        firsts, lasts, steps = stops - counts[present], order[stops - 1], self.steps.take(order)
        columns = (
            counts[present],
            np.minimum.reduceat(steps, firsts),
            np.maximum.reduceat(steps, firsts),
            self.records[lasts],
            self.values[lasts],
        )
        tallies = map(Tally, *(column.tolist() for column in columns))
        return dict(zip(present.tolist(), tallies, strict=True))
