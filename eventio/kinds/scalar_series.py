"""A whole curve of scalars, encoded and framed as arrays."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from eventio.arrays import Array, to_numbers
from eventio.errors import InputError
from eventio.kinds import bulk_wire, scalar, wire
from eventio.kinds.base import Warn
from eventio.kinds.wall_time import array_to_seconds
from eventio.text import describe

_BATCH_BYTES = 1 << 20


def to_values(values: Any, double_precision: bool, warn: Warn) -> tuple[Array, bool]:
    """Return a float64 copy of the values, and whether they must be written as float64 too."""
    array = _one_dimensional(to_numbers(values), "values")
    numbers = array.astype(np.float64)
    if array.dtype.kind == "f":
        misfit = scalar.is_wide(numbers)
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
    return (
        _one_per_value(array, count, "wall times") if array.ndim else np.broadcast_to(array, count)
    )


def _one_dimensional(array: Array, what: str) -> Array:
    if array.squeeze().ndim > 1:
        raise InputError(f"{what} must be one-dimensional, got {describe(array)}")
    return array.reshape(-1)


def _one_per_value(array: Array, count: int, what: str) -> Array:
    array = _one_dimensional(array, what)
    if len(array) != count:
        raise InputError(f"got {count} values and {len(array)} {what}; give one for each")
    return array


class Columns(NamedTuple):
    tag: str
    values: Array
    steps: Array
    times: Array
    wide: bool


def records(curves: Iterable[Columns]) -> Iterator[bytes]:
    """Yield the curves as framed events, about a megabyte at a time. Short curves share a batch."""
    alike: dict[tuple[int, bool], list[tuple[bytes, Columns]]] = {}
    for curve in curves:
        body = wire.field(5, wire.summary_value(curve.tag, scalar.encode(0.0, wide=curve.wide)))
        alike.setdefault((len(body), curve.wide), []).append((body, curve))
    for (size, wide), members in alike.items():
        blanks = np.frombuffer(b"".join(body for body, _ in members), np.uint8).reshape(-1, size)
        ends = np.cumsum([len(curve.values) for _, curve in members])
        columns: list[list[Any]] = [[curve[n] for _, curve in members] for n in (1, 2, 3)]
        values, steps, times = (np.concatenate(x) if x[1:] else x[0] for x in columns)
        batch = max(_BATCH_BYTES // (size + 32), 1)
        for start in range(0, len(values), batch):
            part = slice(start, start + batch)
            places = np.arange(len(values[part]))
            bodies = blanks.take(ends.searchsorted(start + places, "right"), axis=0)
            if wide:
                bulk_wire.put(bodies, size - 8, values[part].astype("<f8"))
            with np.errstate(over="ignore"):
                single_at = size - 4 - wide * (len(scalar.EXACT_KEY) + 8)
                bulk_wire.put(bodies, single_at, values[part].astype("<f4"))
            parts = bulk_wire.events(places, times[part], steps[part], bodies)
            yield bulk_wire.joined(list(parts)).tobytes()
