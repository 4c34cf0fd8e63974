"""Encoding thousands of events at once, as rows of bytes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from eventio.arrays import Array, all_true, view_at_every_byte
from eventio.tfrecord.bulk import frame_rows
from eventio.tfrecord.framing import FOOTER_SIZE, HEADER_SIZE

_VARINT_BOUNDS = np.array([1 << 7 * size for size in range(10)], np.uint64)
_TIME_KEY, _STEP_KEY = 0x09, 0x10


class Part(NamedTuple):
    """Records of one size, a row each. `places` are their ascending indices in the output."""

    places: Array
    records: Array


def grouped(labels: Array) -> Iterator[tuple[int, Array]]:
    """Yield each distinct label with the indices of the rows that have it."""
    if len(labels) and all_true(labels == labels[0]):
        yield int(labels[0]), np.arange(len(labels))
    elif len(labels):
        small = labels - labels.min()
        order = small.astype(np.min_scalar_type(small.max())).argsort(kind="stable")
        for rows in np.split(order, np.diff(small.take(order)).nonzero()[0] + 1):
            yield int(labels[rows[0]]), rows


def stretches(buffer: bytes, starts: Array, size: int) -> Array:
    """Return a matrix with a row for each start: the `size` bytes of `buffer` from there."""
    rows: Array = view_at_every_byte(buffer, f"V{size}")[starts].view(np.uint8)
    return rows.reshape(-1, size)


def put(rows: Array, position: int, values: Array) -> None:
    """Copy the bytes of `values[i]`, a value or a row of them, into `rows[i]` at `position`."""
    cells = np.ascontiguousarray(values).view(np.uint8).reshape(len(rows), -1)
    whole = f"V{cells.shape[1]}"  # or NumPy would copy byte by byte
    rows[:, position : position + cells.shape[1]].view(whole)[:] = cells.view(whole)


def events(places: Array, times: Array, steps: Array, bodies: Array) -> Iterator[Part]:
    """Yield framed events, grouped by size. Each row of `bodies` is all that follows the step."""
    unsigned = steps.view(np.uint64)
    for width, rows in grouped(_VARINT_BOUNDS.searchsorted(unsigned, side="right")):
        chosen = slice(None) if len(rows) == len(places) else rows
        step_at = HEADER_SIZE + 9
        body_at = step_at + (width and width + 1)
        records = np.empty((len(rows), body_at + bodies.shape[1] + FOOTER_SIZE), np.uint8)
        records[:, HEADER_SIZE], records[:, step_at] = _TIME_KEY, _STEP_KEY
        put(records, HEADER_SIZE + 1, times[chosen].astype("<f8", copy=False))
        for index in range(width):
            group = (unsigned[chosen] >> np.uint64(7 * index)).astype(np.uint8)
            records[:, step_at + 1 + index] = group | 0x80 if index < width - 1 else group
        put(records, body_at, bodies[chosen])
        frame_rows(records)
        yield Part(places[chosen], records)


def joined(parts: Sequence[Part]) -> Array:
    """Join all records into one array of bytes, ordered by place. Each part's places ascend."""
    if len(parts) == 1:
        return parts[0].records.ravel()
    sizes = np.zeros(max((int(x.places[-1]) + 1 for x in parts), default=0), np.intp)
    for places, records in parts:
        sizes[places] = records.shape[1]
    starts, output = sizes.cumsum() - sizes, np.empty(sizes.sum(), np.uint8)
    for places, records in parts:
        whole = f"V{records.shape[1]}"
        view_at_every_byte(output, whole)[starts[places]] = records.view(whole)[:, 0]
    return output
