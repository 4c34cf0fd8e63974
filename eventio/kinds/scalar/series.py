"""A whole curve of scalars, encoded and framed as arrays."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from eventio.arrays import Array, to_numbers
from eventio.errors import InputError
from eventio.kinds import scalar, wire
from eventio.kinds.base import Warn
from eventio.kinds.wall_time import array_to_seconds
from eventio.text import describe
from eventio.tfrecord.bulk import frame_rows
from eventio.tfrecord.framing import frame

_BATCH_BYTES = 1 << 20
_SHORTEST_STRETCH = 128  # below this, encoding points one by one is quicker
_VARINT_BOUNDS = np.array([1 << 7 * size for size in range(10)], np.uint64)


def to_values(values: Any, double_precision: bool, warn: Warn) -> tuple[Array, bool]:
    """A float64 copy, and whether the series needs the wide form."""
    array = _one_dimensional(to_numbers(values), "values")
    numbers = array.astype(np.float64)
    if array.dtype.kind == "f":
        size = np.abs(numbers)
        too_small = (size < scalar.FLOAT32_TINY) & (size > 0)
        misfit = too_small | ((size > scalar.FLOAT32_MAX) & (size < np.inf))
        if isinstance(values, list | tuple) and int in set(map(type, values)):
            misfit |= any(scalar.to_float(x, warn)[1] for x in values if type(x) is int)
    else:
        misfit = numbers.astype(np.float32) != numbers
        if any(float(number) != number for number in array[np.abs(numbers) >= 2**53].tolist()):
            warn("integers beyond 2**53 are rounded to float64")
    return numbers, double_precision or bool(misfit.any())


def to_steps(steps: Any, count: int, warn: Warn) -> Array:
    if isinstance(steps, range) and max(abs(steps.start), abs(steps.stop)) < wire.STEP_MAX:
        steps = np.arange(steps.start, steps.stop, steps.step)
    array = _one_per_value(to_numbers(steps), count, "steps")
    if count and not wire.STEP_MIN <= array.min().item() <= array.max().item() <= wire.STEP_MAX:
        raise InputError("steps must be finite and fit in int64")
    whole = array.astype(np.int64)
    if array.dtype.kind == "f" and (whole != array).any():
        warn("fractional steps are cut to whole ones")
    return whole


def to_times(times: Any, count: int) -> Array:
    array: Array = array_to_seconds(times)
    if not np.isfinite(array).all():
        raise InputError("wall times must be finite, and not NaT")
    return array if array.ndim == 0 else _one_per_value(array, count, "wall times")


def _one_dimensional(array: Array, what: str) -> Array:
    if array.squeeze().ndim > 1:
        raise InputError(f"{what} must be one-dimensional, got {describe(array)}")
    return array.reshape(-1)


def _one_per_value(array: Array, count: int, what: str) -> Array:
    array = _one_dimensional(array, what)
    if len(array) != count:
        raise InputError(f"got {count} values and {len(array)} {what}; give one for each")
    return array


def records(tag: str, values: Array, steps: Array, times: Array, wide: bool) -> Iterator[bytes]:
    """The framed events, about a megabyte at a time. `times` may be one time for all."""
    entry = wire.summary_value(tag, scalar.encode(0.0, wide=wide))
    batch = max(_BATCH_BYTES // (len(entry) + 32), 1)
    for start in range(0, len(values), batch):
        part = slice(start, start + batch)
        part_times = times[part] if times.ndim else times
        yield b"".join(_stretches(tag, values[part], steps[part], part_times, wide))


def _stretches(tag: str, values: Array, steps: Array, times: Array, wide: bool) -> Iterator[bytes]:
    """Records whose steps take the same number of bytes share one template."""
    sizes = _VARINT_BOUNDS.searchsorted(steps.view(np.uint64), side="right")
    bounds = [0, *(np.flatnonzero(np.diff(sizes)) + 1).tolist(), len(steps)]
    for start, stop in itertools.pairwise(bounds):
        when = times[start:stop] if times.ndim else times
        if stop - start >= _SHORTEST_STRETCH:
            yield _frame_alike(tag, values[start:stop], steps[start:stop], when, wide)
            continue
        for index in range(start, stop):
            entry = wire.summary_value(tag, scalar.encode(float(values[index]), wide=wide))
            wall_time = float(times[index] if times.ndim else times)
            yield frame(wire.summary_event(wall_time, int(steps[index]), entry))


def _frame_alike(tag: str, values: Array, steps: Array, times: Array, wide: bool) -> bytes:
    wall_time, step = 0.0 if times.ndim else float(times), int(steps[0])
    entry = wire.summary_value(tag, scalar.encode(0.0, wide=wide))
    template = bytearray(wire.summary_event(wall_time, step, entry))
    columns: dict[int, Array] = {}

    def place(position: int, numbers: Array) -> None:
        as_bytes = numbers.view(np.uint8).reshape(len(numbers), -1)
        columns.update(enumerate(as_bytes.T, position))

    if times.ndim:
        place(1, times.astype("<f8"))
    step_bytes = range(len(wire.event_head(0.0, 1)) - 1, len(wire.event_head(0.0, step)))
    for index, position in enumerate(step_bytes):
        more = np.uint8(template[position] & 0x80)
        columns[position] = (steps.view(np.uint64) >> np.uint64(7 * index)).astype(np.uint8) & 0x7F
        columns[position] |= more
        template[position] = 0

    end = len(template)
    if wide:
        place(end - 8, values.astype("<f8"))
        end -= len(scalar.EXACT_KEY) + 8
    with np.errstate(over="ignore"):
        place(end - 4, values.astype("<f4"))
    return frame_rows(bytes(template), columns)
