"""From rows to the typed values that a selection asks for."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from eventio.arrays import Array, all_true
from eventio.errors import Damage, DamageHandler
from eventio.kinds.base import Value
from eventio.kinds.decoding import ValueDecoder
from eventio.kinds.registry import EMBEDDING, NO_VALUE
from eventio.kinds.scalar import Scalar
from eventio.loading import projector
from eventio.loading.projector import ListedEmbedding
from eventio.loading.scanning.rows import Keys, Rows
from eventio.loading.scanning.scanner import decode_row
from eventio.model.selection import Selection, within
from eventio.storage import File

_LARGEST_GROUP = 1 << 13


@dataclass(slots=True)
class Scalars:
    """Adjacent scalars, as values or as columns. `tags` is by the number of a series."""

    run: str
    tags: list[str]
    series: Array
    steps: Array
    times: Array
    values: Array

    def __iter__(self) -> Iterator[Value]:
        tags = map(self.tags.__getitem__, self.series.tolist())
        columns = (column.tolist() for column in (self.steps, self.times, self.values))
        return map(Scalar, itertools.repeat(self.run), tags, *columns)


class Picker:
    """Gives values in groups of many, so that most of them pass through no Python generator."""

    def __init__(self, selection: Selection, report: DamageHandler) -> None:
        self.selection, self._report = selection, report
        self.media = not selection.kinds.isdisjoint({"image", "audio"})
        self.series: set[tuple[str, str]] = set()  # the kinds and tags met, if there is a filter
        self.any_value = False
        self._keys = Keys()
        self._tags: list[str] = []  # this and the next by the number of a key
        self._is_wanted_scalar = bytearray()

    def pick(
        self, rows: Rows, file: File, decoder: ValueDecoder, only: Array | None = None
    ) -> Iterator[Iterable[Value]]:
        """Take the selected values out of scanned rows. `only` has a bool for each row."""
        selection = self.selection
        chosen, columns = self._scalars(rows, only)
        done = 0

        def scalars(start: int, stop: int) -> Iterator[Scalars]:
            for first in range(start, stop, _LARGEST_GROUP):
                part = slice(first, min(first + _LARGEST_GROUP, stop))
                yield Scalars(file.folder, self._tags, *(column[part] for column in columns))

        for due, (row, entry) in zip(
            chosen.searchsorted(list(rows.entries)).tolist(), rows.entries.items(), strict=True
        ):
            wanted = selection.has_series(entry.kind, entry.tag) and selection.has_step(entry.step)
            if wanted and (only is None or only[row]):
                yield from scalars(done, due)
                done, self.any_value = due, True
                for value in decode_row(decoder, rows, row, file.name):
                    if isinstance(value, Damage):
                        self._report(value)
                    else:
                        yield (value,)
        yield from scalars(done, len(chosen))

    def _scalars(self, rows: Rows, only: Array | None) -> tuple[Array, list[Array]]:
        """Return the rows of the selected scalars, and their columns."""
        self._meet(rows.keys)
        if (
            len(rows.entries) == len(rows.columns.records)
            or Scalar.kind not in self.selection.kinds
        ):
            return np.empty(0, int), []
        columns = list(map(np.asarray, rows.columns[1:]))
        wanted = np.frombuffer(self._is_wanted_scalar, bool).take(columns[0])
        if self.selection.steps is not None:
            wanted &= within(columns[1], self.selection.steps)
        if only is not None:
            wanted &= only
        chosen = wanted.nonzero()[0]
        self.any_value |= bool(len(chosen))
        return chosen, [x if all_true(wanted) else x.take(chosen) for x in columns]

    def _meet(self, keys: Keys) -> None:
        if keys is not self._keys:
            self._keys, self._tags, self._is_wanted_scalar = keys, [], bytearray()
        for kind, tag, _ in keys[len(self._tags) :]:
            self._tags.append(tag)
            self._is_wanted_scalar.append(kind == Scalar.kind and self.selection.tags(tag))
            if self.selection.has_filters and kind != NO_VALUE:
                self.series.add((kind, tag))

    def pick_embeddings(self, listed: list[ListedEmbedding]) -> Iterator[Value]:
        self.series |= {(EMBEDDING, x.tag) for x in listed}
        wanted = self.selection
        chosen = [x for x in listed if wanted.tags(x.tag) and wanted.has_step(x.step)]
        self.any_value |= bool(chosen)
        return projector.load_all(chosen, self._report)
