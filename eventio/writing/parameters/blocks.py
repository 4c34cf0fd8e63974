"""The statistics of a tensor, put together from those of its blocks.

A device reduces each block of a tensor to one row of four numbers, and only the rows travel:

    largest     the largest finite magnitude
    scale       about that magnitude, but never zero
    squares     the sum of (x / scale) ** 2 over the finite values
    non-finite  how many values are NaN or infinite

Thanks to the scale, no square overflows or underflows. The host combines the rows in float64.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from eventio.arrays import Array

# The bounds of a scale are normal numbers, as are their inverses, which a compiler may multiply by.
_LARGEST_SCALE = {4: 2.0**96, 8: 2.0**768}  # by the bytes of a float


@dataclass(slots=True)
class Measured:
    """A tensor, or this rank's shard of one. `size` also counts the zeros of a sparse tensor."""

    size: int
    rank: int | None = None  # if it is a shard


@dataclass(slots=True)
class Rows:
    """The rows of one device. Each of `owners` has the next so many, as `counts` says."""

    fetch: Callable[[], Any]
    owners: list[int] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)
    is_awaited: bool = False  # whether `fetch` waits for a GPU, and may be called on any thread


def scale_bounds(float_bytes: int) -> tuple[float, float]:
    return 1 / _LARGEST_SCALE[float_bytes], _LARGEST_SCALE[float_bytes]


def row_of(magnitudes: Any, float_bytes: int, library: Any) -> Any:
    """Return the row of one block of absolute values, with a library that imitates NumPy."""
    is_finite = library.isfinite(magnitudes)
    finite = library.where(is_finite, magnitudes, library.zeros_like(magnitudes))
    largest = library.max(finite)
    scale = library.clip(largest, *scale_bounds(float_bytes))
    squares = library.sum(library.square(finite / scale))
    non_finite = library.sum(library.logical_not(is_finite))
    return library.stack(
        [library.array(x, finite.dtype) for x in (largest, scale, squares, non_finite)]
    )


def split(array: Any, most: int) -> Iterator[Any]:
    """Yield slices that cover an array, each of at most so many elements."""
    size = math.prod(array.shape)
    if size <= most:
        yield array
        return
    length = array.shape[0]
    if stride := most // (size // length):
        yield from (array[start : start + stride] for start in range(0, length, stride))
    else:
        for index in range(length):
            yield from split(array[index], most)


def combine(parts: list[Rows], sizes: list[int]) -> Array:
    """Return for each tensor its root mean square, largest magnitude and non-finite count.

    The first two are over the finite values, and are NaN if there are none.
    """
    rows = np.concatenate([np.asarray(x.fetch(), np.float64).reshape(-1, 4) for x in parts])
    owners = np.concatenate([np.repeat(np.array(x.owners, np.intp), x.counts) for x in parts])
    largest, scale = np.zeros(len(sizes)), np.zeros(len(sizes))
    np.maximum.at(largest, owners, rows[:, 0])
    np.maximum.at(scale, owners, np.where(rows[:, 0] > 0, rows[:, 1], 0))
    with np.errstate(all="ignore"):
        shares = np.where(rows[:, 0] > 0, rows[:, 2] * (rows[:, 1] / scale[owners]) ** 2, 0)
        non_finite = np.bincount(owners, rows[:, 3], len(sizes))
        finite = np.array(sizes) - non_finite
        rms = np.minimum(scale * np.sqrt(np.bincount(owners, shares, len(sizes)) / finite), largest)
    rms[finite <= 0] = largest[finite <= 0] = np.nan
    return np.stack([rms, largest, non_finite], axis=1)
