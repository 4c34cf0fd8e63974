"""A run's rows with one for each stored value, and the numbers of their series."""

from __future__ import annotations

import itertools
from collections.abc import Callable

import numpy as np

from eventio.arrays import Array
from eventio.errors import Damage
from eventio.kinds.decoding import ValueDecoder
from eventio.kinds.entry import Classifier, Entry
from eventio.kinds.registry import NO_VALUE
from eventio.loading.scanning.rows import Keys, Rows
from eventio.loading.scanning.scanner import decode_row
from eventio.loading.scanning.templates import Templates
from eventio.model.contents import Key
from eventio.proto.event_pb2 import Event


class OnePerValue(Classifier):
    """Gives one entry for each stored value. A trace is also a graph, but counts as a trace."""

    def entries(self, event: Event, only: int | None = None) -> list[Entry]:
        by_value = itertools.groupby(super().entries(event, only), lambda entry: entry.position)
        return [next(entries) for _, entries in by_value]


class Catalogue:
    """Numbers for series that hold from one pass to the next, and from run to run."""

    def __init__(self) -> None:
        self.keys, self.templates = Keys(), Templates()
        self._theirs, self._ours = Keys(), np.empty(0, np.intp)

    def flags(self, test: Callable[[Key], bool]) -> Array:
        return np.frombuffer(self.keys.flags(test), bool)

    def series_of(self, rows: Rows) -> Array:
        """Return the number of each row's series."""
        if rows.keys is not self._theirs:
            self._theirs, self._ours = rows.keys, self._ours[:0]
        if new := [self.keys.number(*key) for key in rows.keys[len(self._ours) :]]:
            self._ours = np.append(self._ours, new)
        return self._ours.take(np.asarray(rows.columns.series))


def damage_in(rows: Rows, decoder: ValueDecoder, path: str) -> dict[int, Damage]:
    """Return the damage of each row whose value cannot be decoded."""
    damage = {}
    for row, entry in rows.entries.items():
        decoded = decode_row(decoder, rows, row, path) if entry.kind != NO_VALUE else []
        if decoded and isinstance(decoded[-1], Damage):
            damage[row] = decoded[-1]
    return damage


def grown(column: Array, size: int) -> Array:
    """Extend a column with zeros for the series that have turned up since it was made."""
    return (
        column
        if len(column) == size
        else np.append(column, np.zeros(size - len(column), column.dtype))
    )


def first_rows(series: Array, rows: Array, size: int) -> Array:
    """Return, for each series, the first of `rows` that belongs to it, or -1 if none does."""
    firsts = np.full(size, len(series))
    np.minimum.at(firsts, series.take(rows), rows)
    return np.where(firsts < len(series), firsts, -1)
