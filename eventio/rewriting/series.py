"""A run's rows with one for each stored value, grouped by series."""

from __future__ import annotations

import itertools
from typing import NamedTuple

import numpy as np

from eventio.arrays import Array
from eventio.errors import Damage
from eventio.kinds.decoding import ValueDecoder
from eventio.kinds.entry import Classifier, Entry
from eventio.kinds.registry import NO_VALUE
from eventio.proto.event_pb2 import Event
from eventio.scanning.rows import NO_SERIES, Key, Rows
from eventio.scanning.scanner import decode_row


class OnePerValue(Classifier):
    """A trace is also a graph; here it counts once, as a trace."""

    def entries(self, event: Event, only: int | None = None) -> list[Entry]:
        by_value = itertools.groupby(super().entries(event, only), lambda entry: entry.position)
        return [next(entries) for _, entries in by_value]


class Grouped(NamedTuple):
    series: dict[Key, Array]  # the rows of each. A damaged value is in none, and nor is a header
    sound: Array  # a bool for each row
    damage: list[Damage]


def group_by_series(rows: Rows, decoder: ValueDecoder, path: str) -> Grouped:
    numbers = np.array(rows.columns.series)
    sound, damage = np.ones(len(numbers), bool), []
    for row, entry in rows.entries.items():
        decoded = decode_row(decoder, rows, row, path) if entry.kind != NO_VALUE else []
        if decoded and isinstance(decoded[-1], Damage):
            damage.append(decoded[-1])
            sound[row], numbers[row] = False, 0
    order = numbers.astype(np.min_scalar_type(len(rows.keys))).argsort(kind="stable")
    numbers = numbers[order]
    starts = np.flatnonzero(np.diff(numbers, prepend=-1))
    groups = zip(numbers[starts].tolist(), np.split(order, starts[1:]), strict=True)
    series = {rows.keys[number]: members for number, members in groups}
    series.pop(NO_SERIES, None)
    return Grouped(series, sound, damage)
