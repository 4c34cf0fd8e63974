"""The fast path over one batch: which records protobuf must parse, and the rows of them all."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from eventio.arrays import Array
from eventio.kinds.entry import Entry
from eventio.loading.scanning.family import UNKNOWN
from eventio.loading.scanning.rows import Columns
from eventio.loading.scanning.stamps import Stamps
from eventio.loading.scanning.templates import Templates
from eventio.proto.event_pb2 import Event
from eventio.tfrecord.splitter import Batch

# Unknown records are parsed in growing samples, each of which may explain many of the rest.
_FIRST_SAMPLE, _LARGEST_SAMPLE = 16, 1024


class Matcher:
    def __init__(self, batch: Batch, stamps: Stamps | None, templates: Templates) -> None:
        self._templates, self.stamps = templates, stamps or Stamps(batch)
        self.ids = np.full(len(batch), UNKNOWN)  # of each record's template
        self._learnt = True

    def unknown(self) -> Iterator[int]:
        """Yield the records that fit no template, in order. `learn` each before taking the next."""
        pending, sample_size = (
            np.arange(len(self.ids)),
            min(_FIRST_SAMPLE, len(self.ids) // 8 + 1),
        )
        while len(pending):
            if self._learnt:
                self._templates.identify(self.stamps, pending, self.ids)
                pending, self._learnt = self._still_unknown(pending), False
            yield from pending[:sample_size].tolist()
            pending, sample_size = pending[sample_size:], min(4 * sample_size, _LARGEST_SAMPLE)

    def _still_unknown(self, rows: Array) -> Array:
        ids = self.ids if len(rows) == len(self.ids) else self.ids.take(rows)
        unknown: Array = rows[ids == UNKNOWN]
        return unknown

    def learn(self, index: int, event: Event, entries: list[Entry]) -> None:
        self._learnt |= self._templates.learn(self.stamps, index, event, entries)

    def complete(
        self, indices: range, parsed: Columns, entries: dict[int, Entry]
    ) -> tuple[Columns, dict[int, Entry]]:
        """Put the rows of the matched records among the parsed ones."""
        matched = self._templates.gather(self.stamps, self.ids, indices)
        if matched is None:
            return parsed, entries
        if not parsed.records:
            return matched, entries
        both = [np.concatenate(pair) for pair in zip(parsed, matched, strict=True)]
        if parsed.records[-1] < matched.records[0]:  # as at the start of a file
            return Columns(*both), entries
        order = both[0].argsort(kind="stable")
        rows = (order < len(parsed.records)).nonzero()[0].tolist()
        merged = Columns(*[column.take(order) for column in both])
        return merged, {rows[row]: entry for row, entry in entries.items()}
