"""Counting finite values into buckets. Each holds its left edge; the last holds both."""

from __future__ import annotations

import functools
from typing import Any

import numpy as np

from eventio.arrays import Array, to_numbers
from eventio.errors import InputError
from eventio.text import describe

Bins = str | int | Array | None
Buckets = tuple[Array, Array]  # k + 1 edges and k counts

_RULES = ("auto", "fd", "doane", "scott", "stone", "rice", "sturges", "sqrt")
_MOST_BUCKETS = 1 << 22
_BLOCK = 1 << 16  # values at a time, so that temporaries stay in the cache
_ONES = np.ones(8192)  # few enough that BLAS does not wake its threads
_KEPT_MANTISSA_BITS = 3  # eight buckets to each power of two, so at most 12.5% wide


def check_bins(bins: Any) -> Bins:
    if bins is None:
        return None
    if isinstance(bins, str):
        if bins == "tensorflow" or bins in _RULES:
            return bins
    else:
        array = to_numbers(bins)
        if array.ndim == 0 and 1 <= array <= _MOST_BUCKETS and array % 1 == 0:
            return int(array)
        if array.ndim == 1 and len(array) > 1 and (array[1:] >= array[:-1]).all():
            return array.astype(np.float64)
    raise InputError(
        f"bins is {describe(bins)}; use a count, ascending edges, 'tensorflow', "
        f"or one of NumPy's rules: {', '.join(_RULES)}"
    )


def count(values: Array, low: float, high: float, bins: Bins) -> Buckets:
    """Bucket one or more floats that range from `low` to `high`."""
    if isinstance(bins, np.ndarray):
        return bins, np.histogram(values.astype(np.float64, copy=False), bins)[0]
    if low == high:
        return np.array([low, high]), np.array([len(values)])
    if bins is None:
        edges, counts = _logarithmic(values)
    elif bins == "tensorflow":
        edges, counts = _geometric(values)
    else:
        edges, counts = _even(values.astype(np.float64, copy=False), low, high, bins)
    edges[0], edges[-1] = low, high
    return edges, counts


def _logarithmic(values: Array) -> Buckets:
    """Count values into buckets whose width grows with their magnitude.

    A float's leading bits are its bucket's key, so this needs no search and no logarithm.
    """
    signed, unsigned, shift, edges = _logarithmic_grid(values.dtype)
    bits, half = values.view(unsigned), len(edges) // 2

    def tally(start: int) -> Array:
        block = bits[start : start + _BLOCK]
        keys = block - (block >> 8 * block.itemsize - 1)  # a negative edge joins the bucket above
        keys >>= shift
        return np.bincount(keys.view(signed), minlength=2 * half)

    by_key = functools.reduce(np.add, map(tally, range(0, len(bits), _BLOCK)))
    counts = np.concatenate((by_key[: half - 1 : -1], by_key[:half]))
    counts[half] += counts[-1]  # the subtraction has sent -0.0 to the far end
    counts[-1] = 0

    # An edge stays if a bucket beside it is used, which merges the empty stretches.
    used = counts != 0
    used[1:] |= used[:-1].copy()
    kept = used.nonzero()[0]
    return edges.take(kept), counts.take(kept[:-1])


@functools.cache
def _logarithmic_grid(dtype: np.dtype[Any]) -> tuple[np.dtype[Any], np.dtype[Any], int, Array]:
    """Return a float dtype's signed and unsigned types, the bits to drop, and the left edges."""
    signed, unsigned = np.dtype(f"i{dtype.itemsize}"), np.dtype(f"u{dtype.itemsize}")
    shift = np.finfo(dtype).nmant - _KEPT_MANTISSA_BITS
    keys = np.arange(1 << 8 * dtype.itemsize - 1 - shift, dtype=signed)
    with np.errstate(invalid="ignore"):  # the last keys are those of NaN, and stay unused
        positive = (keys << shift).view(dtype).astype(np.float64)
    return signed, unsigned, shift, np.concatenate(([np.nan], -positive[:0:-1], positive))


@functools.cache
def _tensorflow_edges() -> Array:
    positive = [1e-12]
    while (edge := positive[-1] * 1.1) < 1e20:
        positive.append(edge)
    return np.array([-np.inf, *(-edge for edge in reversed(positive)), 0, *positive, np.inf])


def _geometric(values: Array) -> Buckets:
    edges = _tensorflow_edges()
    counts = np.histogram(values, edges)[0]
    first, last = counts.nonzero()[0][[0, -1]]
    return edges[first : last + 2].copy(), counts[first : last + 1]


def _even(values: Array, low: float, high: float, bins: str | int) -> Buckets:
    if isinstance(bins, str):
        try:
            with np.errstate(all="ignore"):
                bins = min(len(np.histogram_bin_edges(values, bins)) - 1, _MOST_BUCKETS)
        except (ValueError, MemoryError, OverflowError):
            bins = int(np.sqrt(len(values))) + 1  # an outlier made the rule ask for billions
    # Halving is exact, and keeps the width of the widest range finite.
    edges = (np.linspace(low / 2, high / 2, bins + 1) * 2).clip(low, high)
    edges[0], edges[-1] = low, high
    return edges, np.histogram(values, edges)[0]


def merge_down(buckets: Buckets, most: float) -> Buckets:
    """Join neighbours until there are no more than `most` buckets."""
    edges, counts = buckets
    if len(counts) <= most:
        return buckets
    firsts = np.arange(0, len(counts), -(-len(counts) // int(most)))
    return np.append(edges[firsts], edges[-1]), np.add.reduceat(counts, firsts)


def sums(values: Array) -> tuple[float, float]:
    """Return the sum and the sum of squares, computed in float64."""
    total = squares = 0.0
    for start in range(0, len(values), len(_ONES)):
        block = values[start : start + len(_ONES)].astype(np.float64, copy=False)
        total += float(np.vdot(block, _ONES[: len(block)]))
        squares += float(np.vdot(block, block))
    return total, squares
