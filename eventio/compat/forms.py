"""Logs as TensorBoard's accumulator sorts them: by the field that holds each value."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from eventio.arrays import Array
from eventio.kinds.entry import Classifier
from eventio.kinds.registry import EVENT_KINDS, NO_VALUE
from eventio.limits import DEFAULT_LIMITS
from eventio.loading.index import FileIndex
from eventio.loading.loader import Loader
from eventio.loading.options import ReadOptions
from eventio.loading.stored import EventReader
from eventio.model.contents import PLACE, Key
from eventio.model.run import as_arrays
from eventio.model.selection import Names, Selection
from eventio.model.values import Place
from eventio.proto.event_pb2 import Event
from eventio.proto.summary_pb2 import SummaryMetadata
from eventio.storage import File, PathLike

_KIND_OF_FORM: dict[str | None, str] = {
    "simple_value": "scalar",
    "histo": "histogram",
    "image": "image",
    "audio": "audio",
    "tensor": "tensor",
}
_PURGED_KINDS = frozenset(("scalar", "histogram", "image", "audio"))


class _ByForm(Classifier):
    @staticmethod
    def kinds(form: str | None, metadata: SummaryMetadata) -> tuple[str, ...]:
        formless = "hparams" if metadata.plugin_data.plugin_name == "hparams" else NO_VALUE
        return (_KIND_OF_FORM.get(form, formless),)


def loader_by_form(
    path: PathLike, kinds: Sequence[str] = EVENT_KINDS, runs: Names = None
) -> Loader:
    options = ReadOptions(path, Selection(runs, kinds=kinds), resume="all", cache=False)
    return Loader(options, refreshable=True, classifier=_ByForm)


class Accumulated:
    """Files read in order. With `purge`, a START marker drops earlier values from its step on."""

    def __init__(
        self, files: Sequence[File], indexes: Sequence[FileIndex], *, purge: bool = True
    ) -> None:
        self._files, self.indexes = files, indexes
        self._segments = [segment for index in indexes for segment in index.segments]
        marked = [x.marker.step if purge and x.marker else math.inf for x in self._segments[1:]]
        self._ceilings = [*itertools.accumulate(reversed(marked), min, initial=math.inf)][::-1]

    def tags(self, kind: str) -> list[str]:
        """Return a kind's tags, in the order that they first appear."""
        return list({key.tag: 0 for x in self._segments for key in x.tracks if key.kind == kind})

    def has(self, kind: str, tag: str) -> bool:
        return any((kind, tag, tag) in segment.tracks for segment in self._segments)

    def _rows(self, key: Key) -> tuple[Array, Array, Array, Array | slice]:
        """Return a series' steps, times and numbers, and which rows no marker has purged."""
        pairs = zip(self._segments, self._ceilings, strict=False)
        found = [(x.tracks[key], ceiling) for x, ceiling in pairs if key in x.tracks]
        columns = zip(*((x.steps, x.times, x.numbers) for x, _ in found), strict=True)
        steps, times, numbers = as_arrays(*map(bytearray().join, columns))
        if key.kind not in _PURGED_KINDS or all(x.highest_step < top for x, top in found):
            return steps, times, numbers, slice(None)
        lasts = [min(top - 1, x.highest_step) for x, top in found]
        return steps, times, numbers, steps <= np.repeat(lasts, [x.rows for x, _ in found])

    def scalars(self, tag: str) -> tuple[Array, Array, Array]:
        """Return times, steps and values, the last rounded to float32 as in other readers."""
        steps, times, numbers, kept = self._rows(Key("scalar", tag, tag))
        with np.errstate(over="ignore"):
            return times[kept], steps[kept], numbers[kept].astype(np.float32).astype(np.float64)

    def events(self, kind: str, tag: str) -> Iterator[tuple[Event, Any]]:
        """Read a series' events from the files, and yield each with its value, if it has one."""
        key = Key(kind, tag, tag)
        kept = self._rows(key)[-1]
        chosen = itertools.repeat(True) if isinstance(kept, slice) else iter(kept)
        for file, index in zip(self._files, self.indexes, strict=True):
            events = EventReader(file, index.compressed, DEFAULT_LIMITS)
            places = PLACE.iter_unpack(b"".join(x.places.get(key, b"") for x in index.segments))
            for offset, size, checksum, position, _, _ in itertools.compress(places, chosen):
                event = events.at(Place(0, offset, position, size, checksum, 0, key))
                yield event, event.summary.value[position] if event.summary.value else None
