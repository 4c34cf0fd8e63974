"""A run's series across its files, with restarts and the filter on steps applied."""

from __future__ import annotations

import heapq
import operator
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from eventio.arrays import Array, all_true
from eventio.kinds.scalar import Scalar
from eventio.loading.index import FileIndex, Track
from eventio.loading.scanning.rows import Key
from eventio.loading.stored import Address, Place
from eventio.model.restarts import Restarts
from eventio.model.selection import within

_PLACES = np.dtype("<i8, <i8, V4, <u4, <i4, <i4")  # as `index.PLACE` packs them
_PLACES.names = "offset", "size", "checksum", "position", "has_plugin", "count"


class Curve(NamedTuple):
    """A copy of one series."""

    steps: Array
    times: Array
    numbers: Array
    kept: Array | None = None  # which of the written rows these are; None if all
    replaced: int = 0
    unmarked: int = 0  # of those replaced, how many with no marker
    abandoned: Array | None = None  # which rows are of an attempt that a restart gave up


_columns_of = operator.attrgetter("steps", "times", "numbers")
_INTEGER = np.dtype(np.int64)


def as_arrays(steps: Any, times: Any, numbers: Any) -> tuple[Array, Array, Array]:
    if type(steps) is np.ndarray:
        return steps, times, numbers
    return np.frombuffer(steps, _INTEGER), np.frombuffer(times), np.frombuffer(numbers)


def join(
    key: Key,
    tracks: Sequence[tuple[int, Track]],
    restarts: Restarts | None,
    wanted_steps: range | None,
    *,
    copy: bool = True,
) -> Curve:
    """`tracks` come with their segments' numbers. Without `copy`, a lone one is shared."""
    if copy or len(tracks) > 1:
        columns = zip(*map(_columns_of, (track for _, track in tracks)), strict=True)
        steps, times, numbers = as_arrays(*map(bytearray().join, columns))
    else:
        steps, times, numbers = as_arrays(*_columns_of(tracks[0][1]))
    if restarts is None and wanted_steps is None:
        return Curve(steps, times, numbers)
    kept, unmarked, abandoned, order = np.ones(len(steps), bool), 0, None, None
    if restarts:
        kept, unmarked, abandoned = _apply(restarts, key, tracks, steps, times)
        if key.kind == Scalar.kind:
            order = _order_with_evaluations(restarts, tracks, steps, kept)
    replaced = len(kept) - int(np.count_nonzero(kept))
    if wanted_steps is not None:
        kept &= within(steps, wanted_steps)
    if order is None and all_true(kept):
        return Curve(steps, times, numbers, abandoned=abandoned)
    rows = kept if order is None else order[kept[order]]
    abandoned = None if abandoned is None else abandoned[rows]
    return Curve(steps[rows], times[rows], numbers[rows], kept, replaced, unmarked, abandoned)


def _order_with_evaluations(
    restarts: Restarts, tracks: Sequence[tuple[int, Track]], steps: Array, kept: Array
) -> Array | None:
    """The kept rows, with an evaluation's before the first at a higher step. None if as written."""
    left = steps[kept]
    if all_true(left[1:] >= left[:-1]):
        return None
    segments = np.repeat([segment for segment, _ in tracks], [x.rows for _, x in tracks])[kept]
    numbers, starts = np.unique(segments, return_index=True)
    by_segment = dict(zip(numbers.tolist(), np.split(left, starts[1:]), strict=True))
    late = np.isin(segments, list(restarts.evaluations(by_segment)))
    others, places = (~late).nonzero()[0], np.arange(len(left), dtype=float)
    higher = np.maximum.accumulate(left[others]).searchsorted(left[late], side="right")
    places[late] = np.append(others, len(left))[higher] - 0.5
    return kept.nonzero()[0][np.lexsort((left, places))]


def _apply(
    restarts: Restarts, key: Key, tracks: Sequence[tuple[int, Track]], steps: Array, times: Array
) -> tuple[Array, int, Array | None]:
    kept, abandoned = np.ones((2, len(steps)), bool)
    start = unmarked = 0
    for segment, track in tracks:
        rows = slice(start, start := start + track.rows)
        replaced, without_marker = restarts.replaced(segment, key, steps[rows])
        kept[rows], unmarked = ~replaced, unmarked + without_marker
        given_up = segment in restarts.rollbacks
        abandoned[rows] = given_up and restarts.abandoned(segment, steps[rows], times[rows])
    return kept, unmarked, abandoned if (abandoned & kept).any() else None


class EntryColumns(NamedTuple):
    """What is known of a tag's entries without reading them."""

    steps: Array
    times: Array
    magnitudes: Array  # of histograms
    counts: Array  # of the values that begin with each
    sizes: Array  # of their records
    offsets: Array  # of those, each in its own file


class Addresses:
    """Where each value of a tag is, for any kind but scalars. `curves` are its series' own."""

    def __init__(self, files: Sequence[FileIndex], curves: dict[Key, Curve]) -> None:
        self._keys = list(curves)
        parts = []
        for number, (key, curve) in enumerate(curves.items()):
            packed = [file.places.get(key, b"") for file in files]
            places = np.frombuffer(b"".join(packed), _PLACES)
            homes = np.arange(len(files)).repeat([len(x) // _PLACES.itemsize for x in packed])
            kept = slice(None) if curve.kept is None else curve.kept
            parts.append((places[kept], homes[kept], np.full(len(curve.steps), number), *curve[:3]))
        places, homes, numbers, steps, times, magnitudes = map(
            np.concatenate, zip(*parts, strict=True)
        )
        order = np.lexsort((places["position"], places["offset"], homes))
        # An entry with which no value begins is a mesh's further part, or else holds nothing.
        order = order[places["count"][order] >= (0 if self._keys[0].kind == "mesh" else 1)]
        self._places, self._homes, self._numbers = places[order], homes[order], numbers[order]
        counts = self._places["count"]
        self._firsts = np.append(counts.nonzero()[0], len(order))
        self._stops = counts[self._firsts[:-1]].cumsum()
        self.steps = steps[order].repeat(counts)
        extents = self._places["size"], self._places["offset"]
        self.entries = EntryColumns(steps[order], times[order], magnitudes[order], counts, *extents)

    def of(self, numbers: Sequence[int]) -> Iterator[Address]:
        for number in numbers:
            entry = int(self._stops.searchsorted(number, side="right"))
            rows = range(self._firsts[entry], self._firsts[entry + 1])
            yield list(map(self.place, rows)), number - int(self._stops[entry - 1] if entry else 0)

    def place(self, row: int) -> Place:
        offset, size, checksum, position, has_plugin, _ = self._places[row].item()
        key = self._keys[self._numbers[row]]
        return Place(int(self._homes[row]), offset, position, size, checksum, has_plugin, key)


def as_written(tags: Sequence[Addresses]) -> Iterator[Address]:
    return heapq.merge(*(addresses.of(range(len(addresses.steps))) for addresses in tags))
