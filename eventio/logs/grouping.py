"""Collecting scalars from both paths in file order, and dealing them out by series."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import numpy as np

from eventio.arrays import Array
from eventio.scanning.rows import ScalarColumns

# Steps, wall times and values. A bytearray grows in place, and crosses to another process cheaply.
Buffers = tuple[bytearray, bytearray, bytearray]


class Points:
    def __init__(self) -> None:
        self.rows: list[tuple[int, int, int, float, float]] = []  # of `ScalarColumns`, as parsed
        self._parts: list[ScalarColumns] = []
        self._size = 0

    def __len__(self) -> int:
        return self._size + 16 * len(self.rows)  # a row takes that much more memory

    def add(self, columns: ScalarColumns | None) -> None:
        """Add `columns`, interleaved with the rows so far, which must be from the same batch."""
        if self.rows:
            parsed = ScalarColumns(*map(np.array, zip(*self.rows, strict=True)))
            self.rows = []
            if columns:
                both = ScalarColumns(*map(np.concatenate, zip(columns, parsed, strict=True)))
                parsed = both.take(both.records.argsort(kind="stable"))
            columns = parsed
        if columns:
            self._parts.append(columns)
            self._size += len(columns.steps)

    def deal(self, group_of_record: Array | None = None) -> Iterator[tuple[int, int, Buffers]]:
        """Give up the points so far, as those of each group of records and tag id."""
        self.add(None)
        parts, self._parts, self._size = self._parts, [], 0
        keys = np.concatenate([part.tag_ids for part in parts]) if parts else np.empty(0, int)
        if not len(keys):
            return
        tags = int(keys.max()) + 1
        if group_of_record is not None:
            keys += group_of_record[np.concatenate([part.records for part in parts])] * tags
        # NumPy sorts integers of up to 16 bits by radix, in linear time.
        keys = keys.astype(np.min_scalar_type(keys.max()))
        order = keys.argsort(kind="stable")
        keys = keys.take(order)
        steps, times, values = (
            np.concatenate([part[column] for part in parts]).take(order).data
            for column in (2, 3, 4)
        )
        firsts = [0, *(np.flatnonzero(keys[1:] != keys[:-1]) + 1).tolist()]
        bounds = itertools.pairwise([*firsts, len(keys)])
        for key, (a, b) in zip(keys[firsts].tolist(), bounds, strict=True):
            buffers = bytearray(steps[a:b]), bytearray(times[a:b]), bytearray(values[a:b])
            yield key // tags, key % tags, buffers


def extend(points: dict[str, Buffers], tag: str, addition: Buffers) -> None:
    if points.setdefault(tag, addition) is not addition:
        for buffer, more in zip(points[tag], addition, strict=True):
            buffer += more
